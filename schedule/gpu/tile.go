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
	// start is the number of the launch's first step.
	start *ir.Var
	// from and to stand for the two buffers of each written field.
	from, to map[*ir.Field]*ir.Field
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
	exchange
	hot []loop.Stmt
}

// emit returns the body of the kernel, and that of one turn on the usual path.
func (t *tiling) emit(b *lower.Builder, plan launchPlan) (body *lower.Block, hot []loop.Stmt) {
	k := &tile{tiling: t, launchPlan: plan, b: b, top: b.NewBlock(), queues: map[*value][][]*ir.Var{}, held: map[*value][]*ir.Var{}}
	k.locateTile()
	k.share()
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
	for a, n := range k.top.Values(digits(ir.U32, wide(groupID(0)), k.tiles)...) {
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
	return ir.Substitute(map[*ir.Var]*ir.Expr{k.step.number: ir.Plus(k.start.Ref(), level)})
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
		return span{ir.Plus(k.mine.spans[a].lo, -k.lead-k.trail), ir.Plus(k.mine.spans[a].hi, k.trail+k.unroll)}
	}
	return span{k.corner[a], ir.Plus(k.corner[a], k.extent(a))}
}

// clear returns where the work-group may use the interior variant: only a streamed axis is left to test.
func (k *tile) clear() region {
	clear := region{when: ir.All(ir.Truth(k.peel), atMost(ir.Plus(k.start.Ref(), k.depth), k.end.Ref()))}
	for _, a := range k.axes {
		clear.spans = append(clear.spans, a.clear)
	}
	for _, t := range k.tasks {
		if t.stage == nil || t.stage.marginal || t.stage.helper {
			continue
		}
		r, misses := k.in(t.stage.region, t.level), ir.Truth(false)
		for a, s := range r.spans {
			if t.stage.local {
				misses = ir.Any(misses, atMost(s.hi, k.window(a).lo), atMost(k.window(a).hi, s.lo))
			} else {
				clear.spans[a] = clear.spans[a].meet(s)
			}
		}
		if t.stage.local {
			clear.when = ir.All(clear.when, misses)
		}
	}
	for a := k.first(); a <= k.last(); a++ {
		clear.when = ir.All(clear.when, atMost(clear.spans[a].lo, k.window(a).lo), atMost(k.window(a).hi, clear.spans[a].hi))
	}
	clear.when = k.top.Let("interior", clear.when)
	return clear
}

// choose emits body for the interior, under the condition of clear, and for anywhere else.
func (k *tile) choose(block *lower.Block, clear region, body func(*lower.Block, variant)) {
	block.IfElse(clear.when, func(block *lower.Block) { body(block, interior) }, func(block *lower.Block) { body(block, anywhere) })
}

// stream emits the loop over the turns.
func (k *tile) stream() {
	// Cells that are never loaded hold ones, which keep divisions off their slow path.
	cells := func(v *value, suffix string) []*ir.Var {
		vars := make([]*ir.Var, len(k.places))
		for i := range vars {
			vars[i] = k.top.Variable(v.name+suffix, ir.Number(v.elem, 1))
		}
		return vars
	}
	name := k.axes[0].coord.Name
	first, end := k.top.Let(name+"_first", ir.Plus(k.mine.spans[0].lo, -k.lead)), k.top.Let(name+"_end", ir.Plus(k.mine.spans[0].hi, k.trail))
	for _, v := range k.values {
		for age := 0; age < v.kept() && !k.stashed(v); age++ {
			k.queues[v] = append(k.queues[v], cells(v, "_past"))
		}
		if v.task.load != nil && k.hold {
			k.held[v] = cells(v, "_next")
			(&turn{tile: k, Block: k.top, newest: first}).load(v.task, 0, k.held[v])
		}
	}
	clear, count := k.clear(), k.top.Variable("turn", i32(0))
	planes := span{k.top.Let(name+"_clear_lo", ir.Plus(clear.spans[0].lo, k.trail)), k.top.Let(name+"_clear_hi", ir.Plus(clear.spans[0].hi, -k.unroll-max(k.ahead, 1)+1))}
	k.top.For(name, first, end, ir.Int(k.unroll), func(block *lower.Block, plane *ir.Expr) {
		k.choose(block, region{when: ir.All(clear.when, planes.holds(plane))}, func(block *lower.Block, v variant) {
			one := func(block *lower.Block, plane *ir.Expr) {
				k.turn(block, v, plane, count.Ref())
				block.Assign(count, ir.Plus(count.Ref(), 1))
			}
			switch {
			case k.unroll == 1:
				one(block, plane)
			case v == interior || !k.peel:
				block.For("ahead", ir.Int(0), ir.Int(k.unroll), nil, func(block *lower.Block, i *ir.Expr) { one(block, ir.Add(plane, i)) }).Unroll = k.unroll
			default:
				block.For("plane", plane, ir.Min(ir.Plus(plane, k.unroll), end), nil, one).Unroll = 1
			}
		})
	}).Unroll = 1
}

// turn emits one turn: every task once, on the plane that lies its lag behind newest.
func (k *tile) turn(block *lower.Block, v variant, newest, count *ir.Expr) {
	u := &turn{tile: k, Block: block, variant: v, newest: newest, count: count, fresh: map[*value][]*ir.Expr{}, found: map[source]*ir.Expr{}}
	start := len(block.Stmts)
	u.run()
	if v == interior || k.hot == nil {
		k.hot = block.Stmts[start:]
	}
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
		var along *ir.Expr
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
			along = bitwise(ir.OpOr, along, ir.Select(spans[a].holds(at), ir.Number(ir.U32, bits), ir.Number(ir.U32, 0)))
		}
		mask = bitwise(ir.OpAnd, mask, along)
	}
	mask = mask.Named("cells")
	k.top.Keep(mask)
	return mask
}

// bitwise applies op to two words, of which the first may be missing.
func bitwise(op ir.Op, a, b *ir.Expr) *ir.Expr {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return ir.New(op, ir.U32, a, b)
}
