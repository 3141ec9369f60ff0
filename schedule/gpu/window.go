package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/schedule/lower"
)

// A thread takes windowPoints points of a sweep with a window, whose terms have at most windowNodes nodes in all,
// and up to windowTaps taps at a time.
const windowPoints, windowNodes, windowTaps = 8, 48, 8

// window describes reductions over cells that move with the point, such as a convolution or a running maximum
// whose size is known only at run time. A thread takes several points along one range, which share their
// weights. If it also takes several taps along that range at a time, they share most of their cells.
type window struct {
	// along is the place of that range in the box.
	along int
	// taps holds the indices of reductions that are added to its index.
	taps []*ir.Var
}

// windowOf returns the window of s, or nil.
func (t *Target) windowOf(s *ir.Sweep) *window {
	indices, open, nodes := ir.Indices(s.Ranges), openRanges(s), 0
	if t.plain || t.choices.Terms > 0 || t.hardware.LacksF64 || !mayBackUp(s) {
		return nil
	}
	for e := range ir.Walk(s.PointExprs()...) {
		if !e.Op.IsReduction() {
			continue
		}
		nodes += len(slices.Collect(ir.Walk(e.Args[0])))
		uneven := func(bound *ir.Expr) bool {
			return !harmless(bound) || ir.Uses(bound, slices.Concat(indices, ir.Indices(e.Ranges))...)
		}
		if nodes > windowNodes || hasReduction(e.Args[0]) || slices.ContainsFunc(ir.Bounds(e.Ranges), uneven) {
			return nil
		}
	}
	for _, i := range slices.Backward(open) {
		if taps := tapsAlong(s, indices[i]); len(taps) > 0 {
			return &window{i, taps}
		}
	}
	if len(tapsAlong(s, indices[len(indices)-1])) > 0 {
		return &window{along: open[len(open)-1]}
	}
	return nil
}

// tapsAlong lists the indices of reductions that a subscript of s adds to index, or takes from it.
func tapsAlong(s *ir.Sweep, index *ir.Var) (taps []*ir.Var) {
	for _, read := range analysis.Reads(s) {
		for _, sub := range read.Subs {
			moves := func(v *ir.Var) bool {
				pace, _, linear := ir.LinearOf(ir.Unruled(sub)).Split(v)
				return linear && pace != 0 && max(pace, -pace) <= 2
			}
			for _, r := range read.Ranges {
				if r.Step == nil && moves(index) && moves(r.Index) {
					taps = append(taps, r.Index)
				}
			}
		}
	}
	return taps
}

// reduce is the [reducer] for a thread's points. It has a nest for whole runs of taps, and one for each number
// that may be left over.
func (w *window) reduce(k *lower.Block, group []*ir.Expr) []*ir.Expr {
	const run = windowTaps
	i := slices.IndexFunc(group[0].Ranges, func(r ir.Range) bool { return slices.Contains(w.taps, r.Index) })
	if i < 0 {
		return nil
	}
	tap, others := group[0].Ranges[i], slices.Delete(slices.Clone(group[0].Ranges), i, i+1)
	totals := k.Totals(group)
	gather := func(k *lower.Block, first *ir.Expr, taps int) {
		parts := make([]*ir.Expr, len(group))
		for n := range taps {
			at, tidy := ir.Substitute(map[*ir.Var]*ir.Expr{tap.Index: ir.Plus(first, n)}), lower.Shift(nil)
			for i, e := range group {
				parts[i] = joined(e, parts[i], tidy(at(narrowTerm(e))))
			}
		}
		if len(others) == 0 {
			accumulate(k, group, totals, parts)
			return
		}
		runs := make([]*ir.Expr, len(group))
		for i, e := range group {
			runs[i] = e.With(parts[i])
		}
		last := len(others) - 1
		k.Ranges(others[:last], func(k *lower.Block) { k.Gather(runs, totals, others[last]) })
	}
	k.Emit(rolled(k.Build(func(k *lower.Block) {
		k.For(tap.Index.Name, tap.Lo, ir.Plus(tap.Hi, 1-run), ir.Int(run), func(k *lower.Block, first *ir.Expr) { gather(k, first, run) })
		left := k.Let(tap.Index.Name+"_left", ir.Mod(tap.Count(), ir.Int(run)))
		for n := 1; n < run; n++ {
			k.If(ir.Compare(ir.OpEq, left, ir.Int(n)), func(k *lower.Block) { gather(k, k.Let(tap.Index.Name, ir.Plus(tap.Hi, -n)), n) })
		}
	}))...)
	return finished(group, totals)
}
