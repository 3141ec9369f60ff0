package cpu

import (
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// run lays the points of some constant ranges, in row-major order, in the lanes of vectors.
type run struct {
	ranges   []ir.Range
	segments []segment
}

// segment is the points of a run that one vector holds. Their count is a power of two.
type segment struct{ first, count int }

// lanes is 0 for a single point, which is a scalar.
func (p segment) lanes() int { return p.count &^ 1 }

func (p segment) halves() (low, high segment) {
	return segment{p.first, p.count / 2}, segment{p.first + p.count/2, p.count / 2}
}

// cut covers the points of ranges with vectors of at most width lanes, the widest first.
func cut(ranges []ir.Range, width int) *run {
	r := &run{ranges: ranges}
	for first, end := 0, analysis.Cells(ranges); first < end; first += width {
		for width > end-first {
			width /= 2
		}
		r.segments = append(r.segments, segment{first, width})
	}
	return r
}

func (r *run) has(index *ir.Var) bool { return slices.Contains(ir.Indices(r.ranges), index) }

// place is how far an index of the run is from the start of its range at a point.
func (r *run) place(index *ir.Var, point int) int {
	i := slices.Index(ir.Indices(r.ranges), index)
	return point / analysis.Cells(r.ranges[i+1:]) % analysis.Cells(r.ranges[i:i+1])
}

// at returns the Rewriter that gives the run's indices their values at a point.
func (r *run) at(point int) ir.Rewriter {
	values := map[*ir.Var]*ir.Expr{}
	for _, each := range r.ranges {
		values[each.Index] = ir.Plus(each.Lo, r.place(each.Index, point))
	}
	return ir.Substitute(values)
}

// consecutive reports whether subs name consecutive cells of f at the points of p.
func (r *run) consecutive(f *ir.Field, subs []*ir.Expr, p segment) bool {
	distances := make([]int64, p.count)
	for _, each := range r.ranges {
		step, constant := stride(f, subs, each.Index)
		for lane := range distances {
			moved := r.place(each.Index, p.first+lane) - r.place(each.Index, p.first)
			if distances[lane] += step * int64(moved); moved != 0 && !constant {
				return false
			}
		}
	}
	for lane, d := range distances {
		if d != int64(lane) {
			return false
		}
	}
	return true
}

// pick returns the lanes of v with the given numbers, as a scalar if there is one. v itself may be a scalar.
func pick(v *ir.Expr, lanes []int) *ir.Expr {
	args, same := []*ir.Expr{v, v}, len(lanes) == v.Lanes
	for i, lane := range lanes {
		args, same = append(args, ir.Int(lane)), same && lane == i
	}
	switch {
	case same:
		return v
	case v.Lanes == 0:
		return lower.Splat(v, segment{count: len(lanes)}.lanes())
	case len(lanes) == 1:
		return loop.Intrinsic(loop.Lane, v.Type, 0, args[1:]...)
	case len(lanes) > 2*v.Lanes: // GCC goes through memory to widen by more
		return pick(joined(v, v), lanes)
	}
	return loop.Intrinsic(loop.Shuffle, v.Type, len(lanes), args...)
}

// joined returns the lanes of a and then those of b, which has as many. Both may be scalars.
func joined(a, b *ir.Expr) *ir.Expr {
	args := []*ir.Expr{a, b}
	if a.Lanes == 0 {
		return loop.Intrinsic(loop.Pack, a.Type, 2, args...)
	}
	for lane := range 2 * a.Lanes {
		args = append(args, ir.Int(lane))
	}
	return loop.Intrinsic(loop.Shuffle, a.Type, 2*a.Lanes, args...)
}

// lanesOf returns count lanes of v, from first on.
func lanesOf(v *ir.Expr, first, count int) *ir.Expr {
	lanes := make([]int, count)
	for i := range lanes {
		lanes[i] = first + i
	}
	return pick(v, lanes)
}

// foldInto adds up the vectors of a longer run, which repeats r, so that they fit r. r's length is a power of two.
func (r *run) foldInto(vectors []*ir.Expr) []*ir.Expr {
	narrow := func(v *ir.Expr, lanes int) *ir.Expr {
		for v.Lanes > lanes {
			v = ir.New(ir.OpAdd, v.Type, lanesOf(v, 0, v.Lanes/2), lanesOf(v, v.Lanes/2, v.Lanes/2))
		}
		return v
	}
	totals := slices.Clone(vectors[:len(r.segments)])
	for i, v := range vectors[len(totals):] {
		total := &totals[i%len(totals)]
		*total = ir.New(ir.OpAdd, v.Type, narrow(*total, v.Lanes), v)
	}
	for i, p := range r.segments {
		totals[i] = narrow(totals[i], p.lanes())
	}
	return totals
}

func isPowerOfTwo(n int) bool { return bits.OnesCount(uint(n)) == 1 }
