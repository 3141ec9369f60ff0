package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// A thread takes windowRows points down the rows, and as many taps at a time.
	windowRows = 8
	// In a block it also takes blockColumns points along each row, and blockTaps taps.
	blockColumns, blockTaps = 2, 3
	// The terms of a window have at most windowNodes nodes in all, and those of a block blockNodes.
	windowNodes, blockNodes = 48, 24
	// blockTerms is how many terms a block may add up in their own type. In F32 the error then stays below 1e-5.
	blockTerms = 256
)

// window describes reductions over cells that move with the point, such as a convolution or a running maximum
// whose size is known only at run time. A thread takes several points along one range, which share their
// weights. If it also takes several taps along that range at a time, they share most of their cells.
type window struct {
	// along is the place of that range in the box.
	along int
	// rows is how many points a thread takes along it, and how many taps.
	rows int
	// down holds the indices of reductions that are added to its index. In a block, across holds those that
	// are added to the last one.
	down, across []*ir.Var

	reductions []*ir.Expr
	nodes      int
}

// windowOf returns the window of s, or nil.
func (t *Target) windowOf(s *ir.Sweep) *window {
	if t.plain || t.choices.Terms > 0 || t.hardware.LacksF64 || !mayBackUp(s) {
		return nil
	}
	indices, open := ir.Indices(s.Ranges), openRanges(s)
	w := &window{along: open[len(open)-1], rows: windowRows}
	if len(t.choices.Points) > 0 && t.choices.Points[0] > 0 {
		w.rows = min(t.choices.Points[0], windowRows)
	} else if t.hardware.Processor { // whose compiler would take many seconds
		w.rows = 2
	}
	for e := range ir.Walk(s.PointExprs()...) {
		if !e.Op.IsReduction() {
			continue
		}
		w.reductions, w.nodes = append(w.reductions, e), w.nodes+len(slices.Collect(ir.Walk(e.Args[0])))
		uneven := func(bound *ir.Expr) bool {
			return !lower.AllHarmless(bound) || ir.Uses(bound, slices.Concat(indices, ir.Indices(e.Ranges))...)
		}
		if w.nodes > windowNodes || hasReduction(e.Args[0]) || slices.ContainsFunc(ir.Bounds(e.Ranges), uneven) {
			return nil
		}
	}
	for _, i := range slices.Backward(open) {
		if w.down = tapsAlong(s, indices[i]); len(w.down) > 0 {
			w.along = i
			return w
		}
	}
	if len(tapsAlong(s, indices[len(indices)-1])) > 0 {
		return w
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

// variants returns the layouts for the window of s, the quickest first. Instructions limit them all, and a block
// needs the fewest. But it has no registers for totals that are wider than their terms, so its sums must be short.
func (w *window) variants(s *ir.Sweep, threads int) []variantLayout {
	last := len(s.Ranges) - 1
	column := variantLayout{layout: onePoint(last+1, threads), when: ir.Truth(true)}
	column.window, column.points[w.along], column.registers, column.backsUp = w, w.rows, 64, last > 0
	block := *w
	if block.across = tapsAlong(s, s.Ranges[last].Index); last == 0 || len(block.across) == 0 || w.nodes > blockNodes {
		return []variantLayout{column}
	}
	best := column
	best.window, best.points, best.row = &block, slices.Clone(column.points), column.row/blockColumns
	best.points[last] = blockColumns
	for _, e := range w.reductions {
		if best.registers = max(best.registers, 64*wordsOf(narrowTerm(e, blockTerms).Type)); e.Op == ir.OpSum && (e.Type == ir.F32 || e.Type == ir.I64) {
			best.when = ir.All(best.when, ir.AtMost(lower.Volume(e.Ranges), ir.Int(blockTerms)))
		}
	}
	if best.when.Is(1) {
		return []variantLayout{best}
	}
	return []variantLayout{best, column}
}

// split returns the range of a reduction that goes down the rows, the one that goes across them, and the others.
// Either of the first two may be nil.
func (w *window) split(ranges []ir.Range) (down, across *ir.Range, others []ir.Range) {
	for _, r := range ranges {
		switch {
		case down == nil && slices.Contains(w.down, r.Index):
			down = &r
		case across == nil && slices.Contains(w.across, r.Index):
			across = &r
		default:
			others = append(others, r)
		}
	}
	return down, across, others
}

// reduce is the [reducer] for a thread's points. It has a nest for whole runs of taps down the rows, and one for each
// number that may be left over.
func (w *window) reduce(k *lower.Block, group []*ir.Expr) []*ir.Expr {
	down, across, others := w.split(group[0].Ranges)
	if down == nil && across == nil {
		return nil
	}
	terms, totals := make([]*ir.Expr, len(group)), make([]*ir.Var, len(group))
	for i, e := range group {
		t := lower.Accumulator(e)
		if terms[i] = narrowTerm(e, blockTerms); across != nil {
			t = terms[i].Type
		}
		totals[i] = k.Variable("total", ir.Identity(e.Op, t))
	}
	// gather joins the terms of some taps down the rows to the totals, over the other ranges.
	gather := func(k *lower.Block, taps [][]*ir.Expr) {
		if across != nil {
			k.Ranges(others, func(k *lower.Block) { gatherBlock(k, group, totals, taps, *across) })
		} else {
			gatherColumn(k, group, totals, taps, others)
		}
	}
	k.Emit(rolled(k.Build(func(k *lower.Block) {
		if down == nil {
			gather(k, [][]*ir.Expr{terms})
			return
		}
		name := down.Index.Name
		k.For(name, down.Lo, ir.Plus(down.Hi, 1-w.rows), ir.Int(w.rows), func(k *lower.Block, first *ir.Expr) {
			gather(k, tapsFrom(terms, down.Index, first, w.rows))
		})
		left := k.Let(name+"_left", ir.Mod(down.Count(), ir.Int(w.rows)))
		for n := 1; n < w.rows; n++ {
			k.If(ir.Compare(ir.OpEq, left, ir.Int(n)), func(k *lower.Block) { gather(k, tapsFrom(terms, down.Index, k.Let(name, ir.Plus(down.Hi, -n)), n)) })
		}
	}))...)
	return finished(group, totals)
}

// tapsFrom returns terms for each of n values of index, from first on.
func tapsFrom(terms []*ir.Expr, index *ir.Var, first *ir.Expr, n int) (taps [][]*ir.Expr) {
	for tap := range n {
		taps = append(taps, lower.Shift(nil).List(ir.Substitute(map[*ir.Var]*ir.Expr{index: ir.Plus(first, tap)}).List(terms)))
	}
	return taps
}

// gatherColumn makes one term of the taps of each reduction, and joins that to its total over ranges.
func gatherColumn(k *lower.Block, group []*ir.Expr, totals []*ir.Var, taps [][]*ir.Expr, ranges []ir.Range) {
	runs := make([]*ir.Expr, len(group))
	for i, e := range group {
		var run *ir.Expr
		for _, terms := range taps {
			run = joined(e, run, terms[i])
		}
		runs[i] = e.With(run)
	}
	if last := len(ranges) - 1; last < 0 {
		accumulate(k, runs, totals, termsOf(runs))
	} else {
		k.Ranges(ranges[:last], func(k *lower.Block) { k.Gather(runs, totals, ranges[last]) })
	}
}

// gatherBlock joins taps to the totals over r: blockTaps values at a time, and the rest singly. It goes from
// tap to tap, so that only the rows which the present one reaches are in registers.
func gatherBlock(k *lower.Block, group []*ir.Expr, totals []*ir.Var, taps [][]*ir.Expr, r ir.Range) {
	over := func(lo, hi *ir.Expr, n int) {
		k.For(r.Index.Name, lo, hi, ir.Int(n), func(k *lower.Block, first *ir.Expr) {
			for _, row := range taps {
				for _, terms := range tapsFrom(row, r.Index, first, n) {
					k.Keep(slices.DeleteFunc(strictNodes(terms), func(e *ir.Expr) bool { return !isRead(e) && e.Op != ir.OpSelect })...)
					accumulate(k, group, totals, terms)
				}
			}
		})
	}
	rest := k.Let(r.Index.Name+"_rest", ir.Sub(r.Hi, ir.Mod(r.Count(), ir.Int(blockTaps))))
	over(r.Lo, rest, blockTaps)
	over(rest, r.Hi, 1)
}
