package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// inSlabs runs count steps after the first done, with each thread on a slab of its own.
func (l *timeLoop) inSlabs(host *lower.Builder, work, done, count *ir.Expr) {
	host.Comment("Each thread keeps a slab of the grid in its own cache.")
	extents := make([]*ir.Expr, len(l.cut))
	for i, g := range l.cut {
		extents[i] = l.extent(g)
	}
	axis := host.Let("axis", bestToShare(extents))
	meet := l.meetings()
	if len(meet) > 0 {
		// Meeting costs less than waking, but the cells at a slab's edges change cores at every step.
		edges := ir.Int(0)
		for i, g := range l.cut {
			layer := ir.Div(l.cells(), ir.Max(extents[i], ir.Int(1)))
			bytes := ir.Mul(ir.Int(2*l.skews[g].perStep), l.cell, layer)
			edges = ir.Select(ir.Compare(ir.OpEq, axis, ir.Int(i)), bytes, edges)
		}
		work = ir.Mul(ir.Sub(work, edges), ir.Int(2))
	} else {
		work = ir.Select(l.sharesPages(axis), ir.Int(0), ir.Mul(work, l.longest))
	}
	l.team(host, l.threadsFor(work), func(b *lower.Block) {
		region := make([]ir.Range, len(l.Axes))
		thread, threads := intrinsic(loop.Thread), intrinsic(loop.Threads)
		for i, g := range l.cut {
			own, name := slice(ir.Range{Lo: ir.Int(0), Hi: extents[i]}, thread, threads), l.axisName(g)
			other := ir.Compare(ir.OpNe, axis, ir.Int(i))
			region[g].Lo = b.Let(name+"_from", ir.Select(ir.Any(other, ir.Compare(ir.OpEq, thread, ir.Int(0))), ir.Int(-far), own.Lo))
			region[g].Hi = b.Let(name+"_to", ir.Select(ir.Any(other, ir.Compare(ir.OpEq, ir.Plus(thread, 1), threads)), ir.Int(far), own.Hi))
		}
		own := l.pointers(host, b)
		b.For("step", done, ir.Add(done, count), nil, func(b *lower.Block, step *ir.Expr) {
			l.step(host, b, step, own, func(b *lower.Block, stage int) {
				if meet[stage] {
					effect(b, loop.Rendezvous)
				}
				l.within(b, stage, l.nests[l.Stages[stage].Sweep].box, region, own)
			})
		})
	})
}

// sharesPages is the condition that slabs along an axis would cut the rows of a cached recurrence into parts of less
// than a page. Each core's prefetcher would then take the other cores' lines from them at every step.
func (l *timeLoop) sharesPages(axis *ir.Expr) *ir.Expr {
	const pageBytes = 4096
	main, last := l.nests[l.Main.Sweep], len(l.Axes)-1
	if l.Grain > 0 || main.stepAxis() < 0 || main.strided() || !slices.Contains(l.cut, last) {
		return ir.Truth(false)
	}
	part := ir.Div(ir.Mul(l.extent(last), ir.Int(l.Main.Sweep.Stores[0].Field.Elem.Size())), intrinsic(loop.ThreadLimit))
	return ir.All(ir.Compare(ir.OpEq, axis, ir.Int(slices.Index(l.cut, last))), ir.Less(part, ir.Int(pageBytes)),
		ir.Less(ir.Mul(l.cell, l.cells(), l.steps), lastCache()))
}

// meetings returns the stages before which threads on different slabs must wait for each other.
func (l *timeLoop) meetings() map[int]bool {
	crosses := func(from, to int) bool {
		return slices.ContainsFunc(slices.Concat(l.links...), func(k link) bool {
			return k.from == from && k.to == to && k.steps == 0 && (k.ahead != 0 || k.behind != 0)
		})
	}
	meet := map[int]bool{}
	if !slices.ContainsFunc(slices.Concat(l.links...), func(k link) bool { return k.ahead != 0 || k.behind != 0 }) {
		return meet
	}
	// Where a stage may be skipped, so may its meeting, and then every stage needs its own.
	branches := slices.ContainsFunc(l.Stages[:l.regular], func(s *lower.Stage) bool { return !slices.Contains(l.Repeat.Body, ir.Stmt(s.Sweep)) })
	since := 0
	for stage := range l.Stages {
		meet[stage] = stage == 0 || branches
		for from := since; from < stage; from++ {
			meet[stage] = meet[stage] || crosses(from, stage)
		}
		if meet[stage] {
			since = stage
		}
	}
	return meet
}
