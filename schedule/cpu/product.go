package cpu

import (
	"cmp"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// maxTileRows and maxTileVectors bound the size of the code.
	maxTileRows, maxTileVectors = 32, 8
	// runTerms is how many terms a register adds up before they join a total in memory, and totalRuns how many
	// such runs an F32 total takes. Longer sums are split, and their parts joined in F64.
	runTerms, totalRuns = 256, 128
	// blockRows is the most rows that share one packing of the right operand, and fairRows as many as repay it.
	blockRows, fairRows = 2048, 128
	// deepBlock is the most terms in a block, and packedBlock the most if the left operand is packed too.
	deepBlock, packedBlock = 4096, 512
	// The least rows, terms, and products of vectors for which packing is faster than an ordinary sweep.
	fewestRows, fewestTerms, fewestProducts = 4, 16, 2048
	// An ordinary sweep is faster too for few dot products, if they are long.
	fewDots, longDot = 256, 256
	// scalarSide is the least rows and columns that repay packing one cell at a time.
	scalarSide = 256
)

// product lowers a contraction.
//
// A block of the right operand is packed into panels, which stay in the second cache. Strips of the left
// operand, each in the first cache, pass over them, and a strip and a panel make a tile of sums in registers.
// Threads take equal runs of strips, and never wait for each other.
type product struct {
	*target
	*lower.Contraction
	host *lower.Builder
	// A tile has so many rows and vectors.
	rows, vectors, lanes int
	// packs says that the left operand is packed, and not read where it is.
	packs bool

	threads *ir.Expr
	// ahead says that tiles prefetch the right operand.
	ahead *ir.Expr
	// A block has at most so many rows, columns and terms.
	height, width, depth *ir.Expr
	partials             *lower.Partials
	// Each thread has its own cells of these fields: a band of strips, the panels, and a block's tiles.
	band, panels, tiles *ir.Field
	hot                 []loop.Stmt
}

// contract lowers s if it is a contraction, and reports whether it is. Small ones stay ordinary sweeps.
func (t *target) contract(b *lower.Builder, s *ir.Sweep) bool {
	if t.vectorBytes == 0 || t.Contract == lower.Off || t.plain && t.Contract == lower.Auto {
		return false
	}
	c := lower.FindContraction(s)
	if c == nil {
		return false
	}
	p := &product{
		target: t, Contraction: c, lanes: t.vectorBytes / c.Type().Size(),
		rows: cmp.Or(along(t.Registers, 0, 2), 6), vectors: cmp.Or(along(t.Registers, 1, 2), t.registers/8),
		packs: t.Pack == lower.On || t.Pack == lower.Auto && !isRowOf(c.Left, c.Terms.Index) && !isRowOf(c.Left, c.Rows.Index),
	}
	pays := p.pays()
	if pays.Is(0) {
		return false
	}
	b.Note(s.Pos, "this sum is a product of matrices, computed in tiles of %d by %d unless it is small", p.rows, p.tileWidth())
	b.IfElse(pays, func(block *lower.Block) {
		p.host = b.In(block)
		p.lower(pays)
	}, func(block *lower.Block) { t.sweep(b.In(block), s) })
	return true
}

// isRowOf reports whether e is a load whose cell moves on by one with index.
func isRowOf(e *ir.Expr, index *ir.Var) bool {
	if e.Op != ir.OpLoad {
		return false
	}
	step, ok := stride(e.Field, e.Args, index)
	return ok && step == 1
}

// isStraight reports whether the subscripts of a load are linear in each of indices, so that they can be carried past their ranges.
func isStraight(load *ir.Expr, indices ...*ir.Var) bool {
	for _, sub := range load.Args {
		for _, index := range indices {
			if _, _, ok := ir.LinearOf(sub).Split(index); !ok {
				return false
			}
		}
	}
	return true
}

// streamsRight reports whether the right operand is a matrix whose memory runs along the columns.
func (p *product) streamsRight() bool {
	return isRowOf(p.Right, p.Columns.Index) && isStraight(p.Right, p.Columns.Index, p.Terms.Index)
}

// waitsForRight is the condition that packing the right operand would wait for memory about as long as the few rows take.
func (p *product) waitsForRight() *ir.Expr {
	if !p.streamsRight() {
		return ir.Truth(false)
	}
	cached := ir.Div(ir.Div(lastCache(), ir.Int(2*p.Type().Size())), ir.Max(p.Terms.Hi, ir.Int(1)))
	return ir.All(ir.Less(p.Rows.Count(), ir.Int(fairRows)), ir.Less(cached, p.Columns.Count()))
}

func (p *product) tileWidth() int { return p.vectors * p.lanes }

// bandRows is the number of rows that are packed at once: whole strips, and whole vectors.
func (p *product) bandRows() int {
	n := p.rows
	for p.packs && n%p.lanes != 0 {
		n += p.rows
	}
	return n
}

// keepsColumns reports whether the left operand's memory runs along the rows, and so does that of a band.
func (p *product) keepsColumns() bool { return isContiguous(p.Left, p.Rows.Index) }

// pays is the condition under which the product is large enough for tiles.
func (p *product) pays() *ir.Expr {
	m, n, k := p.Rows.Count(), p.Columns.Count(), p.Terms.Hi
	filled := ir.All(lower.NonEmpty(p.Source.Ranges), ir.Less(ir.Int(0), k))
	if p.Contract == lower.On {
		return filled
	}
	terms, products, dots := fewestTerms, fewestProducts, ir.Truth(false)
	if !isContiguous(p.Right, p.Columns.Index) { // an ordinary sweep would have no vectors of columns
		terms, products = 2, fewestProducts/fewestTerms
		few := ir.Any(ir.Less(n, ir.Int(p.lanes)), ir.Less(ir.Mul(m, n), ir.Int(fewDots)))
		dots = ir.All(ir.Truth(isContiguous(ir.Mul(p.Left, p.Right), p.Terms.Index)), atLeast(k, ir.Int(longDot)), few)
	}
	rows, columns := fewestRows, 2
	if !p.packsInVectors(p.Left, p.Rows) || !p.packsInVectors(p.Right, p.Columns) {
		rows, columns = scalarSide, scalarSide
	}
	return ir.All(filled, atLeast(m, ir.Int(rows)), atLeast(n, ir.Int(columns)), atLeast(k, ir.Int(terms)),
		atLeast(p.products(), ir.Int(products)), ir.Not(dots))
}

func (p *product) packsInVectors(operand *ir.Expr, side ir.Range) bool {
	return isContiguous(operand, side.Index) || isContiguous(operand, p.Terms.Index)
}

// isContiguous reports whether each load under e that varies with index moves on by one cell.
func isContiguous(e *ir.Expr, index *ir.Var) bool {
	return !ir.Contains(e, func(n *ir.Expr) bool { return n.Op == ir.OpLoad && ir.Uses(n, index) && !isRowOf(n, index) })
}

// products is the number of products of vectors for each point of the batch, up to a bound that is far from overflow.
func (p *product) products() *ir.Expr {
	most := ir.Int(1 << 14)
	return ir.Mul(ir.Min(p.Rows.Count(), most), ir.Min(ir.CeilDiv(p.Columns.Count(), ir.Int(p.lanes)), most), ir.Min(p.Terms.Hi, most))
}

func (p *product) lower(when *ir.Expr) {
	b := p.host
	p.size()
	p.band = p.scratch("band", ir.Int(p.bandRows()), ir.Plus(p.depth, p.lanes))
	if p.keepsColumns() {
		p.band = p.scratch("band", p.depth, ir.Int(p.bandRows()))
	}
	p.panels = p.scratch("panels", p.depth, p.width)
	p.tiles = p.scratch("tiles", b.Let("kept", ir.Select(p.revisits(), ir.Mul(p.height, p.keptWidth()), ir.Int(p.rows*p.tileWidth()))))
	fields := []*ir.Field{p.panels, p.tiles}
	if p.packs {
		fields = append(fields, p.band)
	}
	worker, own := p.worker(), map[*ir.Var]*ir.Expr{}
	for _, f := range fields {
		all := &ir.Var{Name: "all_" + f.Name, Type: f.Elem, Role: ir.Pointer}
		b.Emit(&loop.Alloc{Var: all, Extents: b.Values(p.threads, f.Cells())})
		own[b.Pointer(f)] = loop.Address(all.Ref(), ir.Mul(intrinsic(loop.Thread), f.Cells()))
	}
	b.Emit(&loop.Alloc{Var: b.Pointer(p.partials.Field), Extents: b.Values(p.partials.Extents()...)})
	b.Emit(&loop.Parallel{Threads: p.threads, Body: b.Build(func(b *lower.Block) {
		mine := slice(ir.Range{Lo: ir.Int(0), Hi: ir.Mul(lower.Volume(worker.groups), p.strips())}, intrinsic(loop.Thread), intrinsic(loop.Threads))
		own[worker.first], own[worker.end] = mine.Lo, mine.Hi
		b.Call(worker.Func, own)
	})})
	p.report(worker.Func, when)
	b.If(p.partials.Used, func(block *lower.Block) {
		joiner := *p.target
		joiner.plain, joiner.Unroll = p.plain || p.Alone, nil
		joiner.Sweep(b.In(block), p.partials.Join())
	})
	for range len(fields) + 1 {
		b.Emit(&loop.Release{})
	}
}

func (p *product) scratch(name string, extents ...*ir.Expr) *ir.Field {
	f := &ir.Field{Name: name, Elem: p.Type()}
	for _, n := range extents {
		f.Axes = append(f.Axes, ir.Axis{Extent: n})
	}
	return f
}

func (p *product) strips() *ir.Expr { return ir.CeilDiv(p.Rows.Count(), ir.Int(p.rows)) }

// keptWidth is the width of a block in whole tiles. Blocks are only cut at vectors, so that threads get equal shares.
func (p *product) keptWidth() *ir.Expr { return lower.RoundUp(p.width, ir.Int(p.tileWidth())) }

// revisits is the condition that a tile's terms span several blocks, between which its sums must be kept.
func (p *product) revisits() *ir.Expr { return ir.Less(p.depth, p.partials.Span) }

// size chooses the threads, the parts of the sum and the shape of a block.
func (p *product) size() {
	b, m, n, k := p.host, p.Rows.Count(), p.Columns.Count(), p.Terms.Hi
	one, batches, wide := ir.Int(1), lower.Volume(p.Batch), ir.Int(p.tileWidth())
	p.threads = b.Setting("threads", p.threadsFor(ir.Div(ir.Mul(p.products(), ir.Min(batches, ir.Int(1<<14))), ir.Int(2))))
	// With few rows, threads divide the columns among themselves, and with few of those too the terms.
	cuts := b.Setting("cuts", ir.Min(ir.Div(ir.Mul(p.threads, ir.Int(fairRows)), ir.Mul(m, batches)), p.threads))
	parts := ir.Between(ir.Div(cuts, ir.CeilDiv(n, wide)), one, ir.Div(k, ir.Int(runTerms)))
	parts = p.dial("split", p.Split, parts)
	if p.Type() == ir.F32 {
		parts = ir.Max(parts, ir.CeilDiv(k, ir.Int(runTerms*totalRuns)))
	}
	p.partials = p.InParts(b, parts, ir.Int(p.lanes))

	// The panels take half of the second cache, which they share with the next block if that is fetched ahead.
	p.ahead = b.Setting("fetches_ahead", p.waitsForRight())
	span, room := p.partials.Span, ir.Max(ir.Div(cache(2), ir.Mul(ir.Select(p.ahead, ir.Int(4), ir.Int(2)), ir.Int(p.Type().Size()))), ir.Int(runTerms))
	widest := ir.Min(ir.Div(room, ir.Min(span, ir.Int(runTerms))), ir.CeilDiv(n, ir.Max(ir.Div(cuts, p.partials.Parts.Hi), one)))
	p.width = b.Setting("block_width", evenSize(n, lower.RoundUp(p.dial("block_width", along(p.Block, 1, 3), widest), wide), ir.Int(p.lanes)))
	deepest := ir.Int(deepBlock)
	switch {
	case p.packs:
		deepest = ir.Int(packedBlock)
	case p.keepsColumns(): // each term takes a line of the first cache, which the next strips read too
		deepest = ir.Int(runTerms)
	}
	deepest = ir.Between(ir.Div(room, ir.Min(p.width, n)), ir.Int(runTerms), deepest)
	p.depth = b.Setting("block_depth", evenSize(span, p.dial("block_depth", along(p.Block, 2, 3), deepest), ir.Int(p.lanes)))
	tallest := ir.Select(p.revisits(), ir.Int(blockRows), m)
	p.height = b.Setting("block_height", evenSize(m, p.dial("block_height", along(p.Block, 0, 3), tallest), ir.Int(p.rows)))
}

// dial returns a choice that needs no code of its own, or the model's value if it is open.
func (p *product) dial(name string, choice int, model *ir.Expr) *ir.Expr {
	return given(p.host.Dial("given_"+name, choice), model)
}

// evenSize returns the size, a multiple of unit, that cuts n into as few and as even pieces as most allows.
func evenSize(n, most, unit *ir.Expr) *ir.Expr {
	return lower.RoundUp(ir.CeilDiv(n, ir.CeilDiv(n, lower.RoundUp(most, unit))), unit)
}

// report tells the model and the printed schedule about the product.
func (p *product) report(worker *loop.Func, when *ir.Expr) {
	b := p.host
	// A report may evaluate these for a product that is empty, where they would divide by zero.
	sized := func(e *ir.Expr) *ir.Expr { return ir.Select(when, e, ir.Int(1)) }
	block := ir.Rewriter(sized).List([]*ir.Expr{p.height, p.width, p.depth})
	b.Choose(loop.Choice{Key: "registers", Values: []*ir.Expr{ir.Int(p.rows), ir.Int(p.vectors)}, When: when})
	b.Choose(loop.Choice{Key: "block", Values: block, When: when})
	b.Choose(loop.Choice{Key: "pack", Word: map[bool]string{true: "on", false: "off"}[p.packs], When: when})
	b.Choose(loop.Choice{Key: "split", Values: []*ir.Expr{sized(p.partials.Parts.Hi)}, When: when})
	p.record(b)
	nest := p.Nest(worker, p.hot, [2]int{p.rows, p.tileWidth()}, block[0], block[1])
	nest.Tile = append(nest.Tile, block[2])
	b.Describe(nest)
}
