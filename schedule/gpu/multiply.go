package gpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// The threads of a warp form a patch of this shape, which makes their reads of shared memory overlap most.
const warpRows, warpColumns = 4, 8

// multiplier emits the kernel of a product.
//
// While the threads multiply one slab of terms from shared memory, their loads of the next are under way, and
// while they multiply one term, so are their reads of the next. The slabs end with the terms, so only the first
// can be short, and nothing in the main loop tests a bound.
type multiplier struct {
	product
	profile
	host     *lower.Builder
	partials *lower.Partials

	// The thread belongs to a slice, in which it has a rank, and whose terms of each slab start at ownTerm.
	thread, slice, rank, ownTerm *ir.Expr
	// terms is the work-group's part, and start the place of its first slab, which may lie before that.
	terms    span
	start    *ir.Expr
	operands [2]*operand
	// shared holds the buffers. current is the offset of the one in use, and spare of the one used before.
	shared         *ir.Expr
	current, spare *ir.Var
	sums           []*ir.Var
	hot            []loop.Stmt
}

func (m *multiplier) body() *lower.Block {
	k := m.host.NewBlock()
	m.shared = k.Array("slabs", m.Type(), m.sharedCells(), true)
	m.current, m.spare = k.Variable("current", i32(0)), k.Variable("spare", i32((m.buffers-1)*m.bufferCells()))
	m.place(k)
	for range m.registers[0] * m.registers[1] {
		m.sums = append(m.sums, k.Variable("sum", ir.Number(m.Type(), 0)))
	}
	for _, o := range m.operands {
		o.prepare(k)
	}
	if m.shares() {
		m.prime(k)
		m.each(func(o *operand) { o.hold(k, o.read(k, m.start, i32(0))) })
		k.For("slab", m.start, m.terms.hi, ir.Int(m.depth()), m.turn).Unroll = 1
	} else {
		k.If(ir.All(m.operands[0].isNeeded(), m.operands[1].isNeeded()), m.alone)
	}
	m.finish(k)
	return k
}

// alone emits the loop of a thread that shares nothing with the others.
func (m *multiplier) alone(k *lower.Block) {
	m.hot = k.For("term", m.terms.lo, m.terms.hi, nil, func(k *lower.Block, term *ir.Expr) {
		m.each(func(o *operand) { o.hold(k, o.read(k, term, i32(0))) })
		m.multiply(k, 0)
	}).Body
}

// prime brings in the first slab, and starts to copy those that the main loop expects to be under way.
func (m *multiplier) prime(k *lower.Block) {
	k.IfElse(ir.Less(m.start, m.terms.lo), func(k *lower.Block) {
		m.each(func(o *operand) { o.requestShort(k) })
	}, func(k *lower.Block) { m.request(k, m.start, i32(0)) })
	m.each(func(o *operand) { o.share(k) })
	for i := 1; i < m.ahead(); i++ {
		m.awaitCopies(k)
		m.requestAny(k, ir.Plus(m.start, i*m.depth()), i32(i*m.bufferCells()))
	}
	m.awaitCopies(k)
	barrier(k)
}

// ahead is how many slabs are under way while one is multiplied.
func (m *multiplier) ahead() int { return max(m.buffers-1, 1) }

// request starts to bring in the next slab, which starts at a term: into a buffer, or else into registers.
func (m *multiplier) request(k *lower.Block, slab, buffer *ir.Expr) {
	m.each(func(o *operand) { o.request(k, slab, buffer) })
}

// requestAny is request for a slab that may lie past the end.
func (m *multiplier) requestAny(k *lower.Block, slab, buffer *ir.Expr) {
	k.If(ir.Less(slab, m.terms.hi), func(k *lower.Block) { m.request(k, slab, buffer) })
}

// awaitCopies waits for the oldest slab, once as many are under way as should be.
func (m *multiplier) awaitCopies(k *lower.Block) {
	if m.direct {
		k.Do(loop.Intrinsic(loop.AwaitCopies, ir.Void, 0, i32(m.ahead()-1)))
	}
}

func (m *multiplier) each(do func(*operand)) {
	for _, o := range m.operands {
		do(o)
	}
}

// place finds the work-group's tile and terms, and the thread's place in the tile.
func (m *multiplier) place(k *lower.Block) {
	tiles := m.tiles(m.profile)
	for i, n := range tiles {
		tiles[i] = m.host.Let("tiles", n)
	}
	at := k.Values(digits(ir.U32, wide(groupID(0)), tiles)...)
	for i, r := range m.Batch {
		define(k, m.Batch[i:i+1], []*ir.Expr{nth(r, at[i])})
	}
	part := m.partials.Parts
	define(k, []ir.Range{part}, []*ir.Expr{wide(groupID(1))})
	m.terms.lo = k.Let("first", ir.Mul(part.Index.Ref(), m.partials.Span))
	m.terms.hi = k.Let("end", ir.Min(ir.Add(m.terms.lo, m.partials.Span), m.Terms.Hi))
	m.start = k.Let("start", ir.Sub(m.terms.hi, lower.RoundUp(ir.Sub(m.terms.hi, m.terms.lo), ir.Int(m.depth()))))

	m.thread = k.Let("thread", wide(threadID()))
	if m.slice, m.rank = ir.Int(0), m.thread; m.slices > 1 {
		slice, rank := divide(ir.U32, m.thread, ir.Int(m.sliceThreads()))
		m.slice, m.rank = k.Let("slice", slice), k.Let("rank", rank)
	}
	m.ownTerm = ir.Mul(m.slice, ir.Int(m.slab))
	item := digits(ir.U32, m.rank, []*ir.Expr{ir.Int(m.items[0]), ir.Int(m.items[1])})
	if m.items[0]%warpRows == 0 && m.items[1]%warpColumns == 0 {
		d := digits(ir.U32, m.rank, []*ir.Expr{ir.Int(m.items[0] / warpRows), ir.Int(m.items[1] / warpColumns), ir.Int(warpRows), ir.Int(warpColumns)})
		item = []*ir.Expr{ir.Add(ir.Mul(d[0], ir.Int(warpRows)), d[2]), ir.Add(ir.Mul(d[1], ir.Int(warpColumns)), d[3])}
	}
	for side, r := range []ir.Range{m.Rows, m.Columns} {
		m.operands[side] = &operand{
			multiplier: m, side: side, along: r, value: []*ir.Expr{m.Left, m.Right}[side], run: m.runAlong(side),
			corner: k.Let(r.Index.Name+"_tile", ir.Add(r.Lo, ir.Mul(at[len(m.Batch)+side], ir.Int(m.extent(side))))),
			item:   k.Let(r.Index.Name+"_item", item[side]),
		}
	}
}

// turn multiplies the slab that starts at a term, and brings in the next.
func (m *multiplier) turn(k *lower.Block, slab *ir.Expr) {
	m.requestAny(k, ir.Plus(slab, m.ahead()*m.depth()), m.spare.Ref())
	bite := m.bite()
	inner := k.For("term", i32(0), i32(m.slab-bite), i32(bite), func(k *lower.Block, term *ir.Expr) {
		for i := range bite {
			if m.step(k, i, slab, ir.Plus(term, i+1)); i == 0 {
				m.hot = slices.Clip(k.Stmts)
			}
		}
	})
	inner.Unroll = max(cmp.Or(m.choices.Unroll, m.slab)/bite, 1)
	for i := range bite - 1 {
		m.step(k, i, slab, i32(m.slab-bite+i+1))
	}
	if m.buffers == 1 {
		barrier(k)
	} else {
		next := ir.Plus(m.current.Ref(), m.bufferCells())
		k.Assign(m.spare, m.current.Ref())
		k.Assign(m.current, ir.Select(ir.Less(next, i32(m.buffers*m.bufferCells())), next, i32(0)))
	}
	m.awaitCopies(k)
	m.each(func(o *operand) { o.share(k) })
	barrier(k)
	m.step(k, bite-1, ir.Plus(slab, m.depth()), i32(0))
}

// step multiplies the nth term of a bite. An operand that holds no more takes the given term of a slab next.
func (m *multiplier) step(k *lower.Block, n int, slab, term *ir.Expr) {
	var next [2][][]*ir.Expr
	m.each(func(o *operand) {
		if (n+1)%len(o.held) == 0 {
			next[o.side] = o.read(k, slab, term)
		}
	})
	m.multiply(k, n)
	m.each(func(o *operand) { o.hold(k, next[o.side]) })
}

// multiply adds the nth term of a bite to the thread's sums.
func (m *multiplier) multiply(k *lower.Block, n int) {
	lefts, rights := m.operands[0].held, m.operands[1].held
	left, right := lefts[n%len(lefts)], rights[n%len(rights)]
	for i, a := range left {
		for j := range right {
			if i%2 == 1 { // to and fro, so that each product has a register in common with the one before
				j = len(right) - 1 - j
			}
			sum := m.sums[i*len(right)+j]
			k.Assign(sum, ir.Add(sum.Ref(), ir.Mul(a.Ref(), right[j].Ref())))
		}
	}
}

// inVectors is the condition that the cells of f at subs are aligned vectors along one index, wherever another is.
// The first is where corner puts the two.
func (m *multiplier) inVectors(f *ir.Field, subs []*ir.Expr, corner ir.Rewriter, along, across *ir.Var, lanes int) *ir.Expr {
	if !runsAlong(f, subs, along, lanes) || ir.Uses(subs[len(subs)-1], across) {
		return ir.Truth(false)
	}
	return ir.All(ir.Compare(ir.OpEq, ir.Mod(lower.RowLength(f), ir.Int(lanes)), ir.Int(0)),
		isAligned(loop.Address(m.host.Pointer(f).Ref(), lower.Offset(f, corner.List(subs))), lanes))
}

// runsAlong reports whether the cells of f at subs, for so many values of index, could be one vector.
func runsAlong(f *ir.Field, subs []*ir.Expr, index *ir.Var, lanes int) bool {
	last := len(subs) - 1
	if lanes < 2 || lanes&(lanes-1) != 0 || last < 0 || f.Elem.Size() < 4 || f.Elem.Size()*lanes > vectorBytes {
		return false
	}
	coef, _, ok := ir.LinearOf(subs[last]).Split(index)
	return ok && coef == 1 && !slices.ContainsFunc(subs[:last], func(sub *ir.Expr) bool { return ir.Uses(sub, index) })
}

func isAligned(pointer *ir.Expr, lanes int) *ir.Expr {
	return ir.Compare(ir.OpEq, misalignment(pointer, lanes), ir.Int(0))
}
