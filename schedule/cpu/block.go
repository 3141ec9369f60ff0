package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// block is what one pass of a vector loop computes: the sweep unrolled over some rows and vectors, so that
// they share what they have in common.
type block struct {
	// shape counts rows along the outer axes, and vectors along the last.
	shape   []int
	vectors int
	// rows moves an expression from the block's first row to each of its rows.
	rows    []ir.Rewriter
	stores  []ir.Store
	survey  *survey
	windows []*window
	// inner holds, for each axis, the part of a worker's range in which no rule acts across the rows of a block.
	inner []ir.Range
	// transposes says that its rows are the lanes of the vectors that it loads.
	transposes bool
	// overlaps says that its rows share the loads of a reduction.
	overlaps bool
	// cycles is the model's time for each vector of points.
	cycles float64
}

// blockOf unrolls the interior to shape, in the cheaper of its forms.
func (r *rows) blockOf(shape []int) *block {
	pays := !r.plain && (r.single.small != ir.U16 || r.vectorBytes != 32) // AVX2 loads and widens bytes in fewer instructions than it slides them
	slides := r.roams && shape[len(shape)-1] == 1 && r.Slide != lower.Off && (r.Slide == lower.On || pays)
	plain := r.unrolled(r.inner, shape, slides)
	if !slides {
		return plain
	}
	regrouped := byColumns(r.in.x, lower.Varying(values(r.inner.Stores), r.in.x), r.single.small == ir.U16).Sweep(r.inner)
	if slices.Equal(values(regrouped.Stores), values(r.inner.Stores)) {
		return plain
	}
	if columns := r.unrolled(regrouped, shape, true); columns.cycles < worthUnrolling*plain.cycles {
		return columns
	}
	return plain
}

func (r *rows) unrolled(s *ir.Sweep, shape []int, slides bool) *block {
	last := len(shape) - 1
	blk := &block{shape: shape, vectors: shape[last], inner: slices.Clone(r.part)}
	share, unruled := ir.Share(), r.acrossRows(blk)
	for vector := range blk.vectors {
		for _, offsets := range grid(shape[:last]) {
			by := map[*ir.Var]int64{r.in.x: int64(vector * r.lanes)}
			for axis, offset := range offsets {
				by[r.box[axis].Index] = int64(offset)
			}
			moved := lower.Shift(by)
			shift := ir.Rewriter(func(e *ir.Expr) *ir.Expr { return moved(unruled(e)) })
			if vector == 0 {
				blk.rows = append(blk.rows, shift)
			}
			blk.stores = append(blk.stores, share.Sweep(shift.Sweep(r.overlapped(s, blk, offsets))).Stores...)
		}
	}
	// What may run unconditionally is the same in every row, so the first row's answers carry over.
	unsafe := map[*ir.Expr]bool{}
	for e := range ir.Walk(values(s.Stores)...) {
		if e.Op.IsLazy() && ir.Uses(e, r.in.x) {
			for _, arm := range e.Args[1:] {
				for _, row := range blk.rows {
					if !r.safe(arm) {
						unsafe[share(row(arm))] = true
					}
				}
			}
		}
	}
	blk.survey = r.single.of(values(blk.stores), func(e *ir.Expr) bool { return !unsafe[e] })
	if slides {
		blk.windows = findWindows(blk.survey, values(blk.stores), share, r.lanes, r.Slide == lower.On || r.vectorBytes >= 32)
	}
	blk.cycles = r.cycles(blk)
	return blk
}

// acrossRows returns the Rewriter that drops the rules along the axes in which blk has several rows, which can
// then share their loads. It narrows the block's ranges as that requires.
func (r *rows) acrossRows(blk *block) ir.Rewriter {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if r.plain || !e.Op.IsRule() && e.Op != ir.OpInside {
			return decided(e)
		}
		for axis, rows := range blk.shape[:len(blk.shape)-1] {
			if rows > 1 && keepInside(&blk.inner[axis], e.Args[0], e.Args[1]) {
				if e.Op == ir.OpInside {
					return ir.Truth(true)
				}
				return e.Args[0]
			}
		}
		return e
	})
}

// keepInside narrows r until sub is inside an extent, and reports whether sub follows its index so that it could.
func keepInside(r *ir.Range, sub, extent *ir.Expr) bool {
	d, ok := ir.Distance(sub, r.Index.Ref())
	if ok = ok && max(d, -d) <= maxFace && onHost(extent); ok {
		r.Lo, r.Hi = ir.Max(r.Lo, ir.Int(-d)), ir.Min(r.Hi, ir.Plus(extent, -d))
	}
	return ok
}

// grid lists the points of a box of the given shape.
func grid(shape []int) [][]int {
	if len(shape) == 0 {
		return [][]int{nil}
	}
	var points [][]int
	for _, p := range grid(shape[:len(shape)-1]) {
		for i := range shape[len(shape)-1] {
			points = append(points, append(slices.Clone(p), i))
		}
	}
	return points
}

// choose returns the block that the schedule asks for. Along the axes that it leaves open, the block doubles
// while the model finds that faster: along one axis for a stencil, whose other neighbours are in the first
// cache anyway, and along all for a reduction.
func (r *rows) choose(single *block) *block {
	if square := r.square(); square != nil {
		return square
	}
	last := len(r.box) - 1
	shape := slices.Clone(single.shape)
	var open []int
	for axis := range shape {
		asked := along(r.Unroll, axis, len(shape))
		switch {
		case r.skip != nil || r.onlyCopies() || axis == last && len(single.survey.byLane) > 0:
		case asked > 0:
			shape[axis] = asked
		case !r.plain && len(single.survey.packed) == 0 && axis >= last-2 && (axis < last || !r.roams && single.survey.reduces()):
			open = append(open, axis)
		}
	}
	best := single
	if arith.Product(shape) > 1 {
		if asked := r.blockOf(shape); r.distinct(asked) {
			best = asked
		}
	}
	for _, axis := range open {
		if axis == last && best.overlaps {
			break // which leaves short rows a block, beside the wide one
		}
		for best.shape[axis] < maxRows && 2*len(best.survey.vector) <= largeBlock {
			shape := slices.Clone(best.shape)
			shape[axis] *= 2
			larger := r.blockOf(shape)
			if larger.cycles > worthUnrolling*best.cycles || !r.distinct(larger) {
				break
			}
			best = larger
		}
		if best.shape[axis] > 1 && !single.survey.reduces() {
			break
		}
	}
	return best
}

// square returns the block that is as tall as it is wide, if a field is read across its rows, or else nil.
func (r *rows) square() *block {
	axis := r.crossAxis()
	if axis < 0 || len(r.single.packed) == 0 || r.skip != nil || len(r.single.byLane) > 0 || len(r.single.vector)*r.lanes > 2*largeBlock {
		return nil
	}
	shape := slices.Repeat([]int{1}, len(r.box))
	shape[axis] = r.lanes
	blk := r.blockOf(shape)
	if blk.transposes = true; !r.distinct(blk) {
		return nil
	}
	return blk
}

// distinct reports whether blk's rows are different cells. They are not if it is taller than a constant extent.
func (r *rows) distinct(blk *block) bool { return groupStores(blk.stores, r.in.x) != nil }

// onlyCopies reports whether the sweep moves cells and computes nothing, which no block does faster.
func (r *rows) onlyCopies() bool {
	return !slices.ContainsFunc(values(r.inner.Stores), func(e *ir.Expr) bool { return e.Op != ir.OpLoad && e.Op != ir.OpConst })
}
