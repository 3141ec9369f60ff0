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
		work = ir.Mul(work, l.longest)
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
