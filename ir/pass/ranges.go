package pass

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// Box returns how many of the leading ranges of s have bounds that the host can compute: they use no index,
// read no field and cannot fault. The points of those ranges may be visited in any order.
func Box(s *ir.Sweep) int {
	for i, r := range s.Ranges {
		if !isHostRange(r) {
			return i
		}
	}
	return len(s.Ranges)
}

func isHostRange(r ir.Range) bool { return all(boundsOf(r), isHostValue) }

func isHostValue(e *ir.Expr) bool {
	return !ir.AnyNode(func(e *ir.Expr) bool { return isImpure(e) || ir.IsIndex(e) }, e)
}

// nameBounds computes ahead of a sweep the bounds that use none of its indices, but read fields or may fault.
func nameBounds(k *ir.Kernel, _ Options) {
	replaceEach(k, func(s *ir.Sweep, known facts) []ir.Stmt {
		var body []ir.Stmt
		var outer []ir.Range
		s = clone(s)
		s.Ranges = slices.Clone(s.Ranges)
		for i, r := range s.Ranges {
			if uses(ir.Indices(s.Ranges), boundsOf(r)...) {
				continue
			}
			s.Ranges[i] = ir.Rewriter(func(bound *ir.Expr) *ir.Expr {
				if !ir.AnyNode(isImpure, bound) {
					return bound
				}
				if bound = simplified(bound, known); canFault(bound) {
					bound = ir.Select(occupied(outer), bound, ir.Int(1))
				} else if !ir.AnyNode(isImpure, bound) {
					return bound
				}
				l := let(r.Index.Name+"_bound", bound)
				body = append(body, l)
				return l.Var.Ref()
			}).Ranges([]ir.Range{r})[0]
			outer = append(outer, s.Ranges[i])
		}
		return append(body, s)
	})
}

// removeSteps gives every range of a sweep or reduction a step of 1.
func removeSteps(k *ir.Kernel, _ Options) {
	reductions := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if !slices.ContainsFunc(e.Ranges, hasStep) {
			return e
		}
		ranges, substitute := unitRanges(e.Ranges)
		return like(e, reduce(e.Op, ranges, substitute(e.Args[0])))
	})
	replaceEach(k, func(original *ir.Sweep, known facts) []ir.Stmt {
		if !slices.ContainsFunc(original.Ranges, hasStep) &&
			!ir.AnyNode(func(e *ir.Expr) bool { return slices.ContainsFunc(e.Ranges, hasStep) }, original.Exprs()...) {
			return block(original)
		}
		s := reductions.Sweep(original)
		var parities []*ir.Expr
		for i, r := range s.Ranges {
			if hasStep(r) && r.Step.Is(2) && Box(s) == len(s.Ranges) && skipsCells(s, r.Index) {
				parities = append(parities, ir.Compare(ir.OpEq, ir.Mod(ir.Sub(r.Index.Ref(), r.Lo), r.Step), ir.Int(0)))
				s.Ranges[i].Step = nil
			}
		}
		ranges, substitute := unitRanges(s.Ranges)
		s = substitute.Sweep(s)
		s.Ranges, s.Mask = ranges, condition(ir.All(append(parities, s.Mask)...))
		return newSimplifier().sweep(s, known)
	})
}

// skipsCells reports whether the stores of s follow index cell by cell, and none fills the gaps of another.
func skipsCells(s *ir.Sweep, index *ir.Var) bool {
	return all(s.Stores, func(st ir.Store) bool {
		axis := axisOf(index, st.Subs)
		return axis >= 0 && all(storesTo(s, st.Field), func(other ir.Store) bool { return ir.Equal(other.Subs[axis], st.Subs[axis]) })
	})
}

func hasStep(r ir.Range) bool { return r.Step != nil }

// unitRanges returns ranges without steps, and the Rewriter that computes the old indices from the new.
func unitRanges(ranges []ir.Range) ([]ir.Range, ir.Rewriter) {
	values := map[*ir.Var]*ir.Expr{}
	ranges = slices.Clone(ranges)
	for i := range ranges {
		r := ir.Substitute(values).Ranges(ranges[i : i+1])[0]
		if hasStep(r) {
			count := clone(r.Index)
			values[r.Index] = ir.Add(r.Lo, ir.Mul(r.Step, count.Ref()))
			// Rounding up in this way cannot overflow, however large the step.
			r = ir.Range{Index: count, Lo: ir.Int(0), Hi: ir.Plus(ir.Div(ir.Plus(ir.Sub(r.Hi, r.Lo), -1), r.Step), 1)}
		}
		ranges[i] = r
	}
	return ranges, ir.Substitute(values)
}

// axisOf returns the last of subs that moves by one cell with index, or -1.
func axisOf(index *ir.Var, subs []*ir.Expr) int {
	for axis, sub := range slices.Backward(subs) {
		if sub.Op.IsRule() {
			sub = sub.Args[0]
		}
		if coef, _, ok := ir.LinearOf(sub).Split(index); ok && (coef == 1 || coef == -1) {
			return axis
		}
	}
	return -1
}

// orderRanges puts a sweep's box first, in the order of its stores' axes, and the ranges of a reduction in
// the order of its loads' axes.
func orderRanges(k *ir.Kernel, _ Options) {
	reductions := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if len(e.Ranges) < 2 || !rectangular(e.Ranges) || ir.AnyNode(isImpure, ir.Bounds(e.Ranges)...) {
			return e
		}
		e = clone(e)
		e.Ranges = inMemoryOrder(e.Ranges, widestLoad(e.Args[0], ir.Indices(e.Ranges)))
		return e
	})
	replaceEach(k, func(s *ir.Sweep, _ facts) []ir.Stmt {
		s = reductions.Sweep(s)
		box := filter(s.Ranges, isHostRange)
		if len(s.Stores) > 0 {
			st := slices.MaxFunc(s.Stores, func(a, b ir.Store) int { return cmp.Compare(len(a.Subs), len(b.Subs)) })
			box = inMemoryOrder(box, st.Subs)
		}
		checks := boundChecks(s)
		s.Ranges = slices.Concat(box, filter(s.Ranges, func(r ir.Range) bool { return !isHostRange(r) }))
		return append(checks, s)
	})
}

// boundChecks returns statements that report the faults of the bounds of s, in case a later range that is
// moved ahead of them is empty.
func boundChecks(s *ir.Sweep) []ir.Stmt {
	for i, r := range slices.Backward(s.Ranges) {
		if moved := filter(s.Ranges[i:], isHostRange); len(moved) > 0 && canFault(boundsOf(r)...) {
			prefix := &ir.Sweep{Ranges: s.Ranges[:i+1], Pos: s.Pos}
			return block(&ir.If{Cond: ir.Not(occupied(moved)), Then: block(prefix), Pos: s.Pos})
		}
	}
	return nil
}

// widestLoad returns the subscripts of the first load under e that uses the most of indices.
func widestLoad(e *ir.Expr, indices []*ir.Var) []*ir.Expr {
	var subs []*ir.Expr
	most := 0
	for load := range ir.Walk(e) {
		if ir.IsLoad(load) {
			if n := len(filter(indices, func(v *ir.Var) bool { return axisOf(v, load.Args) >= 0 })); n > most {
				subs, most = load.Args, n
			}
		}
	}
	return subs
}

// inMemoryOrder sorts ranges by the last axis of subs along which each moves. Those that pick cells only
// through data, or not at all, come first.
func inMemoryOrder(ranges []ir.Range, subs []*ir.Expr) []ir.Range {
	place := map[*ir.Var]int{}
	for _, index := range ir.Indices(ranges) {
		place[index] = 2*axisOf(index, subs) + 1
		for axis, sub := range subs {
			if ir.Uses(sub, index) && !ir.AnyNode(ir.IsLoad, sub) {
				place[index] = max(place[index], 2*axis)
			}
		}
	}
	ranges = slices.Clone(ranges)
	slices.SortStableFunc(ranges, func(a, b ir.Range) int { return cmp.Compare(place[a.Index], place[b.Index]) })
	return ranges
}
