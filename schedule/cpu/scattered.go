package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// maxRuns is how many runs of points a tile remembers. The last one takes in all that are left.
const maxRuns = 32

// shortlist holds the values of a scattered stage's first index whose points may fall into one tile during
// one pass, so that the tile looks at all of its sources or receivers once, and not at every step.
type shortlist struct {
	// runs holds the start and the end of each of count runs.
	runs, count *ir.Expr
}

func (l *timeLoop) scattered(s *lower.Stage) bool {
	return slices.ContainsFunc(l.cut, func(g int) bool { return s.Places[g].Kind == lower.Scattered })
}

// staysPut reports whether s is scattered over the same places at every step.
func (l *timeLoop) staysPut(s *lower.Stage) bool {
	exprs := ir.Bounds(s.Sweep.Ranges[:pass.Box(s.Sweep)])
	for _, g := range l.cut {
		exprs = append(exprs, s.Places[g].At)
	}
	return l.scattered(s) && slices.Contains(l.Repeat.Body, ir.Stmt(s.Sweep)) && !slices.ContainsFunc(exprs, l.Varies)
}

// shortlist finds the points of s that a tile may meet in a pass, which starts after before steps.
func (w *wavefront) shortlist(b *lower.Block, s *lower.Stage, tile []ir.Range, before *ir.Expr) *shortlist {
	near := ir.Truth(true)
	for _, g := range w.cut {
		at := s.Places[g].At
		lo := b.Let(w.axisName(g)+"_least", ir.Sub(tile[g].Lo, w.skews[g].total(w.depth)))
		if period := w.Axes[g].Period; period != nil {
			past := ir.Mod(ir.Sub(at, ir.Add(lo, w.origin(g, before))), period)
			near = ir.All(near, ir.Any(w.lone(g), ir.Less(past, ir.Sub(tile[g].Hi, lo))))
		} else {
			near = ir.All(near, atLeast(at, lo), ir.Less(at, tile[g].Hi))
		}
	}
	box := w.nests[s.Sweep].box
	point := box[0].Index.Ref()
	runs, count := b.Array("runs", ir.I64, 2*maxRuns, false), b.Variable("run_count", ir.Int(0))
	end := b.Variable("run_end", ir.Plus(box[0].Lo, -1))
	b.Ranges(box, func(b *lower.Block) {
		b.If(near, func(b *lower.Block) {
			b.If(ir.All(ir.Less(end.Ref(), point), ir.Less(count.Ref(), ir.Int(maxRuns))), func(b *lower.Block) {
				b.Store(runs, ir.Mul(ir.Int(2), count.Ref()), point)
				b.Assign(count, ir.Plus(count.Ref(), 1))
			})
			b.Assign(end, ir.Plus(point, 1))
			b.Store(runs, ir.Plus(ir.Mul(ir.Int(2), count.Ref()), -1), end.Ref())
		})
	})
	return &shortlist{runs, count.Ref()}
}

// each visits the runs, as parts of box. A nil list is the whole box.
func (s *shortlist) each(b *lower.Block, box []ir.Range, visit func(*lower.Block, []ir.Range)) {
	box = slices.Clone(box)
	if s == nil {
		visit(b, box)
		return
	}
	b.For("run", ir.Int(0), s.count, nil, func(b *lower.Block, run *ir.Expr) {
		first := ir.Mul(ir.Int(2), run)
		box[0].Lo, box[0].Hi = loop.At(s.runs, first), loop.At(s.runs, ir.Plus(first, 1))
		visit(b, box)
	})
}
