package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// defaultGrain is the work that takes about as long as waking a few threads.
	defaultGrain = 14000
	// nearGrain is how many times less work is shared beside a sweep that is.
	nearGrain = 8
	// evenSlices is how many rows for each thread make slices even enough.
	evenSlices = 8
	// sharedCells is how many cells of a row count as one row.
	sharedCells = 64
	// busThreads is about how many threads saturate the memory bus. Fewer are faster with ordinary stores.
	busThreads = 6
)

// Sweep implements [lower.Target].
func (t *target) Sweep(b *lower.Builder, s *ir.Sweep) {
	if t.contract(b, s) {
		return
	}
	if !t.plain {
		s = b.JoinTerms(s)
	}
	t.sweep(b, windowLast(s))
}

// sweep runs one sweep on all threads, each with a slice of the box.
func (t *target) sweep(b *lower.Builder, s *ir.Sweep) {
	if t.shareReductions(b, s) {
		return
	}
	if len(s.Stores) > 0 && s.Stores[0].Accumulate && t.accumulate(b, s) {
		return
	}
	if t.reduceDownwards(b, s) {
		return
	}
	t.fewPoints(b, s, func(b *lower.Builder) { t.inSlices(b, s) })
}

func (t *target) inSlices(b *lower.Builder, s *ir.Sweep) {
	n := t.newNest(b, s, b.Facts, true)
	n.describe(b, n.run(b))
}

// run has each thread take a slice of the box, and returns what the model should know of that.
func (n *nest) run(b *lower.Builder) (how loop.Nest) {
	if len(n.box) == 0 {
		n.call(b.Block, n.best, nil, nil)
		return how
	}
	b.If(lower.NonEmpty(n.box), func(block *lower.Block) {
		b := b.In(block)
		tile, streams := n.cacheTile(b), n.streams(b)
		with := func(worker *loop.Func) {
			n.inParallel(b, n.splitAxis(b), func(b *lower.Block, box []ir.Range) {
				inTiles(b, box, tile, func(b *lower.Block, box []ir.Range) {
					b.IfElse(streams,
						func(b *lower.Block) { n.call(b, n.streaming, box, map[*ir.Var]*ir.Expr{n.stream: ir.Truth(true)}) },
						func(b *lower.Block) { n.call(b, worker, box, nil) })
				})
			})
		}
		if c := n.ribbon(); c != nil {
			c.withTables(b, with)
		} else {
			with(n.best)
		}
		how = loop.Nest{Tile: wholeWhereOpen(tile, n.box), Streams: streams}
	})
	return how
}

// threadsFor is how many threads share some work: one or all, since OpenMP is slow to change their number.
func (t *target) threadsFor(work *ir.Expr) *ir.Expr {
	limit := intrinsic(loop.ThreadLimit)
	least := given(ir.Int(t.Grain), ir.Mul(ir.Int(defaultGrain), ir.Plus(ir.Div(limit, ir.Int(4)), 2)))
	return ir.Select(ir.Less(work, least), ir.Int(1), limit)
}

// threadsBeside is threadsFor a sweep that has others around it. One that is a little too small is shared if
// any of them is, or the cells that they have in common would change cores at every sweep.
func (t *target) threadsBeside(b *lower.Builder, work *ir.Expr) *ir.Expr {
	return t.threadsFor(ir.Max(work, ir.Min(ir.Mul(ir.Int(nearGrain), work), b.Peak("most_work", work))))
}

// slice returns part number part of parts even parts of r.
func slice(r ir.Range, part, parts *ir.Expr) ir.Range {
	count := r.Count()
	r.Lo, r.Hi = ir.Add(r.Lo, ir.Div(ir.Mul(count, part), parts)), ir.Add(r.Lo, ir.Div(ir.Mul(count, ir.Plus(part, 1)), parts))
	return r
}

// splitAxis is the axis of the box along which threads get their slices.
func (n *nest) splitAxis(b *lower.Builder) *ir.Expr {
	if n.thin() {
		return ir.Int(max(0, slices.IndexFunc(n.box, func(r ir.Range) bool { return !n.short(r) })))
	}
	return b.Let("axis", bestToShare(counts(n.box)))
}

// counts lists the lengths of a box that is not empty.
func counts(box []ir.Range) []*ir.Expr {
	all := make([]*ir.Expr, len(box))
	for i, r := range box {
		all[i] = ir.Sub(r.Hi, r.Lo)
	}
	return all
}

// bestToShare is the place of the axis, of those with the given counts, along which threads get their slices:
// the first that they can share evenly, or else the longest. The last counts for much less than its length,
// since threads that share a row share cache lines.
func bestToShare(counts []*ir.Expr) *ir.Expr {
	last, threads := len(counts)-1, intrinsic(loop.ThreadLimit)
	counts = append(slices.Clone(counts[:last]), ir.Div(counts[last], ir.Int(sharedCells)))
	longest, axis := ir.Max(counts[0], counts[1:]...).Named("longest"), ir.Int(last)
	for i := last - 1; i >= 0; i-- {
		idle := ir.Mod(ir.Sub(ir.Int(0), counts[i]), threads)
		even := ir.Less(ir.Mul(ir.Int(evenSlices-1), idle), ir.Plus(counts[i], 1))
		axis = ir.Select(ir.Any(even, atLeast(counts[i], longest)), ir.Int(i), axis)
	}
	return axis
}

// inSlice runs one of some slices of the box along axis, unless it is empty.
func (n *nest) inSlice(b *lower.Block, axis, part, parts *ir.Expr, run func(*lower.Block, []ir.Range)) {
	box := slices.Clone(n.box)
	for i, r := range box {
		own := ir.Compare(ir.OpEq, axis, ir.Int(i))
		if own.Is(0) {
			continue
		}
		count, cuts := ir.Sub(r.Hi, r.Lo), b.Let(r.Index.Name+"_parts", ir.Select(own, parts, ir.Int(1)))
		at := b.Let(r.Index.Name+"_part", ir.Select(own, part, ir.Int(0)))
		box[i].Lo = b.Let(r.Index.Name+"_lo", ir.Add(r.Lo, ir.Div(ir.Mul(count, at), cuts)))
		box[i].Hi = b.Let(r.Index.Name+"_hi", ir.Add(r.Lo, ir.Div(ir.Mul(count, ir.Plus(at, 1)), cuts)))
	}
	b.If(lower.NonEmpty(box), func(b *lower.Block) { run(b, box) })
}

// inParallel has each thread run its slices, along axis, of a box that is not empty.
func (n *nest) inParallel(b *lower.Builder, axis *ir.Expr, run func(*lower.Block, []ir.Range)) {
	thread, threads := intrinsic(loop.Thread), intrinsic(loop.Threads)
	b.Emit(&loop.Parallel{Threads: b.Value(n.threadsBeside(b, n.work())), Body: b.Build(func(b *lower.Block) {
		if !n.uneven() {
			n.inSlice(b, axis, thread, threads, run)
			return
		}
		parts := b.Let("parts", ir.Mul(ir.Int(evenSlices), threads))
		b.For("part", thread, parts, threads, func(b *lower.Block, i *ir.Expr) { n.inSlice(b, axis, i, parts, run) })
	})})
}

// uneven reports whether some points take longer than others.
func (n *nest) uneven() bool {
	bounds := ir.Bounds(n.sweep.Ranges[len(n.box):])
	for e := range ir.Walk(n.sweep.PointExprs()...) {
		bounds = append(bounds, ir.Bounds(e.Ranges)...)
	}
	return slices.ContainsFunc(bounds, func(e *ir.Expr) bool { return ir.Uses(e, ir.Indices(n.box)...) })
}

// inTiles visits box in tiles. A nil size leaves its axis whole.
func inTiles(b *lower.Block, box []ir.Range, sizes []*ir.Expr, visit func(*lower.Block, []ir.Range)) {
	axis := slices.IndexFunc(sizes, func(size *ir.Expr) bool { return size != nil })
	if axis < 0 {
		visit(b, box)
		return
	}
	r, size := box[axis], sizes[axis]
	b.For(r.Index.Name+"_tile", r.Lo, r.Hi, size, func(b *lower.Block, lo *ir.Expr) {
		box, sizes := slices.Clone(box), slices.Clone(sizes)
		box[axis].Lo, box[axis].Hi, sizes[axis] = lo, ir.Min(ir.Add(lo, size), r.Hi), nil
		inTiles(b, box, sizes, visit)
	})
}

// wholeWhereOpen fills in the axes that sizes leaves whole. It returns nil if that is all of them.
func wholeWhereOpen(sizes []*ir.Expr, box []ir.Range) []*ir.Expr {
	if !slices.ContainsFunc(sizes, func(size *ir.Expr) bool { return size != nil }) {
		return nil
	}
	sizes = slices.Clone(sizes)
	for i, size := range sizes {
		if size == nil {
			sizes[i] = box[i].Count()
		}
	}
	return sizes
}

// streams is the condition under which the nest stores past the caches: its data would not stay in them
// anyway, and the memory bus is what limits it.
func (n *nest) streams(b *lower.Builder) *ir.Expr {
	switch {
	case n.streaming == nil:
		return ir.Truth(false)
	case n.Stream == lower.On:
		return ir.Truth(true)
	}
	last := len(n.box) - 1
	bytes := ir.Mul(ir.Int(footprintOf(n.box, n.sweep).bytes), lower.Volume(n.box))
	crowded := atLeast(intrinsic(loop.ThreadLimit), ir.Int(busThreads))
	return b.Setting("streams", ir.All(crowded, ir.Less(lastCache(), bytes), ir.Less(ir.Int(16*n.lanes), n.box[last].Count())))
}
