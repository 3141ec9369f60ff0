package gpu

import (
	"cmp"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// launchPlan is the host's values that a blocked kernel takes.
type launchPlan struct {
	// tiles is the number of work-groups along each axis, and chunk the planes that each streams through.
	tiles []*ir.Expr
	chunk *ir.Expr
	// start is the number of the launch's first step, and steps how many it takes.
	start, steps *ir.Var
	// from and to stand for the two buffers of each written field.
	from, to map[*ir.Field]*ir.Field
}

// narrowLimit bounds the numbers that a blocked kernel keeps in 32 bits, so that their sums fit too.
const narrowLimit = 1 << 29

// grid returns the work-groups along each axis of a launch: the last takes all but the grid's last two.
func (p launchPlan) grid() [3]*ir.Expr {
	grid := [3]*ir.Expr{ir.Int(1), ir.Int(1), ir.Int(1)}
	for a, n := range p.tiles {
		axis := min(len(p.tiles)-1-a, 2)
		grid[axis] = ir.Mul(grid[axis], n)
	}
	return grid
}

// tileNumbers returns the work-group's number along each axis.
func (p launchPlan) tileNumbers() []*ir.Expr {
	numbers := digits(ir.U32, wide(groupID(2)), p.tiles[:max(len(p.tiles)-2, 0)])
	for axis := min(len(p.tiles), 2) - 1; axis >= 0; axis-- {
		numbers = append(numbers, wide(groupID(axis)))
	}
	return numbers
}

// tile emits the kernel that takes one tile through the steps of a pipeline.
type tile struct {
	*tiling
	launchPlan
	b   *lower.Builder
	top *lower.Block // the kernel's body, where all that is the same in every turn is computed

	thread *ir.Expr
	// place is the thread's place in the work-group. corner is the coordinates of the tile's first cell and
	// origin those of the thread's, which may lie outside the grid.
	place, corner, origin [maxAxes]*ir.Expr
	mine                  region

	// queues holds each value's cells from one turn back, two turns back and so on. held holds the next turn's.
	queues map[*value][][]*ir.Var
	held   map[*value][]*ir.Var
	hits   map[*list]hits
	exchange
	hot []loop.Stmt
}

// emit returns the body of the kernel, and that of one turn on the usual path.
func (t *tiling) emit(b *lower.Builder, plan launchPlan) (body *lower.Block, hot []loop.Stmt) {
	k := &tile{tiling: t, launchPlan: plan, b: b, top: b.NewBlock(), queues: map[*value][][]*ir.Var{}, held: map[*value][]*ir.Var{}, hits: map[*list]hits{}}
	k.locateTile()
	k.share()
	for _, s := range t.stages {
		if s.list != nil {
			k.hits[s.list] = k.scan(s.list)
		}
	}
	if t.streams {
		k.stream()
	} else {
		k.choose(k.top, k.clear(), func(block *lower.Block, v variant) { k.turn(block, v, nil, i32(0)) })
	}
	return k.top, k.hot
}

// locateTile finds the cells of the work-group and of the thread.
func (k *tile) locateTile() {
	k.thread, k.mine.when = k.top.Let("thread", threadID()), ir.Truth(true)
	for a, n := range k.top.Values(k.tileNumbers()...) {
		axis, name := k.axes[a], k.axes[a].coord.Name
		size := ir.Int(k.own[a])
		if a < k.first() {
			size = k.chunk
		}
		lo := k.top.Let(name+"_lo", ir.Mul(n, size))
		hi := ir.Min(ir.Add(lo, size), axis.extent)
		if a >= k.first() {
			if axis.period == nil && k.above[a] > 0 { // nothing lies beyond the last tile, so it owns its halo
				hi = ir.Select(ir.Less(ir.Plus(lo, k.own[a]+k.above[a]), axis.extent), ir.Add(lo, size), axis.extent)
			}
			place := ir.Convert(ir.U32, k.thread)
			if k.pitch(a) > 1 {
				place = ir.New(ir.OpDiv, ir.U32, place, ir.Number(ir.U32, int64(k.pitch(a))))
			}
			if k.pitch(a-1) < k.groupThreads() {
				place = ir.New(ir.OpMod, ir.U32, place, ir.Number(ir.U32, int64(k.threads[a])))
			}
			k.place[a], k.corner[a] = k.top.Let("thread_"+name, ir.Convert(ir.I32, place)), ir.Plus(lo, -k.below[a])
			k.origin[a] = k.top.Let(name, ir.Add(k.corner[a], ir.Mul(ir.Int(k.cells[a]), wide(k.place[a]))))
		}
		k.mine.spans = append(k.mine.spans, span{lo, k.top.Let(name+"_hi", hi)})
	}
}

// at returns the Rewriter that puts an expression of the step into one of the launch's steps.
func (k *tile) at(level int) ir.Rewriter {
	return ir.Substitute(map[*ir.Var]*ir.Expr{k.number: ir.Plus(k.start.Ref(), level), k.due: ir.Less(i32(level), k.steps.Ref())})
}

// in returns r in one of the launch's steps.
func (k *tile) in(r region, level int) region {
	put := k.at(level)
	in := region{when: put(r.when)}
	for _, s := range r.spans {
		in.spans = append(in.spans, span{put(s.lo), put(s.hi)})
	}
	return in
}

// window is the coordinates that the work-group touches along an axis.
func (k *tile) window(a int) span {
	if a < k.first() {
		return span{ir.Plus(k.mine.spans[a].lo, -k.lead-k.trail), ir.Plus(k.mine.spans[a].hi, k.trail+k.round())}
	}
	return span{k.corner[a], ir.Plus(k.corner[a], k.extent(a))}
}

// clear returns where the work-group may use the interior variant: only a streamed axis is left to test.
func (k *tile) clear() region {
	inner := region{when: ir.All(ir.Truth(k.peel), ir.AtMost(i32(k.depth), k.steps.Ref()))}
	for _, a := range k.axes {
		inner.spans = append(inner.spans, a.clear)
	}
	for _, t := range k.tasks {
		if t.stage == nil || t.stage.marginal || t.stage.helper {
			continue
		}
		r, misses := k.in(t.stage.region, t.level), ir.Truth(false)
		if t.stage.list != nil {
			misses = ir.Not(k.hits[t.stage.list].near)
		}
		for a, s := range r.spans {
			if t.stage.local {
				misses = ir.Any(misses, ir.AtMost(s.hi, k.window(a).lo), ir.AtMost(k.window(a).hi, s.lo))
			} else {
				inner.spans[a] = inner.spans[a].meet(s)
			}
		}
		if t.stage.local {
			inner.when = ir.All(inner.when, misses)
		}
	}
	for a := k.first(); a <= k.last(); a++ {
		inner.when = ir.All(inner.when, ir.AtMost(inner.spans[a].lo, k.window(a).lo), ir.AtMost(k.window(a).hi, inner.spans[a].hi))
	}
	inner.when = k.top.Let("interior", inner.when)
	return inner
}

// choose emits body for the interior, under the condition of inner, and for anywhere else.
func (k *tile) choose(block *lower.Block, inner region, body func(*lower.Block, variant)) {
	block.IfElse(inner.when, func(block *lower.Block) { body(block, interior) }, func(block *lower.Block) { body(block, anywhere) })
}

// variables returns a new variable for each of the thread's cells of v.
func (k *tile) variables(block *lower.Block, v *value, suffix string) []*ir.Var {
	vars := make([]*ir.Var, len(k.places))
	for i := range vars {
		vars[i] = block.Variable(v.name+suffix, filler(v.elem))
	}
	return vars
}

// stream emits the loop over the turns.
func (k *tile) stream() {
	name := k.axes[0].coord.Name
	first := k.top.Let(name+"_first", ir.Convert(ir.I32, ir.Plus(k.mine.spans[0].lo, -k.lead)))
	end := k.top.Let(name+"_end", ir.Convert(ir.I32, ir.Plus(k.mine.spans[0].hi, k.trail)))
	for _, v := range k.values {
		for age := 0; age < v.kept() && !k.stashed(v); age++ {
			k.queues[v] = append(k.queues[v], k.variables(k.top, v, "_past"))
		}
		if v.task.load != nil && !k.copied(v) {
			k.held[v] = k.variables(k.top, v, "_next")
		}
	}
	k.newTurn(k.top, anywhere, first, i32(0)).prime()
	inner := k.clear()
	planes := k.narrow(span{ir.Plus(inner.spans[0].lo, k.trail), ir.Plus(inner.spans[0].hi, 1-k.round()-max(k.ahead, k.staged, 1))})
	count := k.top.Variable("turn", i32(0))
	k.top.For(name, first, end, i32(k.round()), func(block *lower.Block, plane *ir.Expr) {
		k.choose(block, region{when: ir.All(inner.when, planes.holds(plane))}, func(block *lower.Block, v variant) {
			block.For("ahead", i32(0), i32(k.round()), nil, func(block *lower.Block, i *ir.Expr) {
				k.turn(block, v, block.Let("newest", ir.Add(plane, i)), block.Let("this_turn", ir.Add(count.Ref(), i)))
			}).Unroll = k.unroll[v]
		})
		block.Assign(count, ir.Plus(count.Ref(), k.round()))
	}).Unroll = 1
}

// narrow returns a span of planes in 32 bits.
func (k *tile) narrow(s span) span {
	bound := func(e *ir.Expr) *ir.Expr {
		e = ir.Convert(ir.I32, ir.Between(e, ir.Int(-2*narrowLimit), ir.Int(2*narrowLimit))).Named(k.axes[0].coord.Name + "_bound")
		k.top.Keep(e)
		return e
	}
	return span{bound(s.lo), bound(s.hi)}
}

// turn emits one turn: every task once, on the plane that lies its lag behind newest.
func (k *tile) turn(block *lower.Block, v variant, newest, count *ir.Expr) {
	u := k.newTurn(block, v, newest, count)
	start := len(block.Stmts)
	u.run()
	if v == interior || k.hot == nil {
		k.hot = block.Stmts[start:]
	}
}

func (k *tile) newTurn(block *lower.Block, v variant, newest, count *ir.Expr) *turn {
	return &turn{tile: k, Block: block, variant: v, newest: newest, count: count, fresh: map[*value][]*ir.Expr{}, found: map[source]*ir.Expr{}}
}

// wrapped returns the coordinate on the grid that at stands for along an axis.
func (k *tile) wrapped(a int, at *ir.Expr) *ir.Expr {
	if period := k.axes[a].period; period != nil {
		at = ir.New(ir.OpWrap, ir.I64, at, period)
		if a >= k.first() {
			k.top.Keep(at)
		}
	}
	return at
}

// mask returns a word with the bit of each of the thread's cells that lies in spans, along the axes
// that are not streamed. It is computed once, so a turn tests a cell with one instruction.
func (k *tile) mask(spans []span, wraps bool) *ir.Expr {
	var mask *ir.Expr
	for a := k.first(); a <= k.last(); a++ {
		if !wraps || !k.axes[a].circles(spans[a]) {
			mask = bitwise(ir.OpAnd, mask, k.cellsWhere(a, wraps, spans[a].holds))
		}
	}
	if mask == nil {
		return ir.Number(ir.U32, -1)
	}
	return k.once("cells", mask)
}

// cellsWhere returns a word with the bit of each of the thread's cells whose coordinate along an axis passes a test.
func (k *tile) cellsWhere(a int, wraps bool, passes func(*ir.Expr) *ir.Expr) *ir.Expr {
	var mask *ir.Expr
	for i := range k.cells[a] {
		bits := int64(0)
		for n, cell := range k.places {
			if cell[a] == i {
				bits |= 1 << n
			}
		}
		at := ir.Plus(k.origin[a], i)
		if wraps {
			at = k.wrapped(a, at)
		}
		mask = bitwise(ir.OpOr, mask, ir.Select(passes(at), ir.Number(ir.U32, bits), ir.Number(ir.U32, 0)))
	}
	return mask
}

// once returns a 32-bit value that is the same in every turn, and that stays in a register.
func (k *tile) once(name string, e *ir.Expr) *ir.Expr {
	if len(e.Args) == 0 {
		return e
	}
	if k.streams {
		e = eager(e)
	}
	e = e.Named(name)
	k.top.Keep(e)
	return e
}

func eager(e *ir.Expr) *ir.Expr { return loop.Intrinsic(loop.Eager, e.Type, 0, e) }

// bitwise applies op to two words, of which the first may be missing.
func bitwise(op ir.Op, a, b *ir.Expr) *ir.Expr {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return ir.New(op, ir.U32, a, b)
}
