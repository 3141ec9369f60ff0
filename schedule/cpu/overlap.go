package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// overlap is a range of a reduction along which neighbouring rows read the same cells, as j is in
// sum(w[j, i] * a[y+j, x+i] for j, i). A block of rows takes the terms of all its rows in one loop, each row some
// steps behind the one before, so that a load serves them all. A row sits out the steps outside its own range.
type overlap struct {
	// place is that of the range, and lag how far its index falls back with each row.
	place int
	lag   int64
}

// overlapOf returns the overlap of the reduction e along an outer index, if it has one.
func (r *rows) overlapOf(e *ir.Expr, outer *ir.Var) (overlap, bool) {
	if !e.Op.IsReduction() || r.single.byLane[e] || ir.Contains(e.Args[0], ir.IsReduction) || lower.CanFault(e) ||
		slices.ContainsFunc(ir.Bounds(e.Ranges), func(bound *ir.Expr) bool { return ir.Contains(bound, ir.IsIndex) }) {
		return overlap{}, false
	}
	cells := slices.DeleteFunc(slices.Collect(ir.Walk(e.Args[0])), func(n *ir.Expr) bool {
		return !ir.IsLoad(n) || !ir.Uses(n, r.in.x) || !ir.Uses(n, outer)
	})
	for place, terms := range e.Ranges {
		for _, lag := range []int64{1, -1} {
			here, next := lower.Shift(nil), lower.Shift(map[*ir.Var]int64{outer: 1, terms.Index: -lag})
			if terms.Step == nil && slices.ContainsFunc(cells, func(cell *ir.Expr) bool { return ir.Equal(here(cell), next(cell)) }) {
				return overlap{place, lag}, true
			}
		}
	}
	return overlap{}, false
}

// overlapped returns s with its reductions as they are for one row of blk, which lies at the given offsets.
func (r *rows) overlapped(s *ir.Sweep, blk *block, offsets []int) *ir.Sweep {
	if r.plain || !r.single.reduces() {
		return s
	}
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		for axis, row := range slices.Backward(offsets) {
			if o, ok := r.overlapOf(e, r.box[axis].Index); ok && blk.shape[axis] > 1 {
				blk.overlaps = true
				return o.row(e, int64(row), int64(blk.shape[axis]))
			}
		}
		return e
	}).Sweep(s)
}

// row returns the reduction e for one of some rows, over the range of them all.
func (o overlap) row(e *ir.Expr, row, rows int64) *ir.Expr {
	own := e.Ranges[o.place]
	behind, index := lower.Shift(map[*ir.Var]int64{own.Index: -o.lag * row}), ir.Plus(own.Index.Ref(), -o.lag*row)
	inside := ir.Inside(ir.Sub(index, own.Lo), ir.Sub(own.Hi, own.Lo))
	lagging := e.With(ir.Select(inside, behind(e.Args[0]), ir.Identity(e.Op, e.Type)))
	lagging.Ranges = slices.Clone(e.Ranges)
	all, extra := &lagging.Ranges[o.place], ir.Select(ir.Less(own.Lo, own.Hi), ir.Int(rows-1), ir.Int(0))
	if o.lag > 0 {
		all.Hi = ir.Add(own.Hi, extra)
	} else {
		all.Lo = ir.Sub(own.Lo, extra)
	}
	return lagging
}

// wideRows is the height of a wide block. Taller ones spend too many steps with some of their rows idle.
const wideRows = 3

// widened returns a block for long rows whose running sums keep the multipliers busy, if blk overlaps and has too few.
func (r *rows) widened(blk *block) *block {
	last := len(blk.shape) - 1
	sums := len(slices.DeleteFunc(slices.Clone(r.single.vector), func(e *ir.Expr) bool { return !e.Op.IsReduction() }))
	if !blk.overlaps || len(r.Unroll) > 0 || r.roams || len(r.single.byLane) > 0 {
		return nil
	}
	shape := slices.Repeat([]int{1}, last+1)
	for axis, rows := range slices.Backward(blk.shape) {
		if rows > 1 {
			shape[axis] = wideRows
			break
		}
	}
	if shape[last] = min(maxRows, (r.registers-1)/(wideRows*sums+1)); shape[last] < 2 || arith.Product(shape)*len(r.single.vector) > largeBlock {
		return nil
	}
	if wide := r.blockOf(shape); wide.overlaps && r.distinct(wide) {
		return wide
	}
	return nil
}
