package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// checkAhead takes out of loops the guards that their first and last points decide. Those of a sweep become
// asserts before it, and those of a reduction become part of its bound.
func checkAhead(k *ir.Kernel, o Options) {
	replaceEach(k, func(original *ir.Sweep, known facts) []ir.Stmt {
		if !canFault(original.Exprs()...) {
			return block(original)
		}
		s := original
		if o.window(s) == nil { // a window's bounds stay constant
			s = ir.Rewrite(checkedReduction).Sweep(s)
		}
		var asserts []*ir.Assert
		if ranges := s.Ranges; Box(s) == len(ranges) {
			var passed ir.Rewriter
			asserts, passed = checksOver(ranges, everyPointRoots(s), func(exprs ...*ir.Expr) bool { return all(exprs, isHostValue) })
			s = passed.Sweep(s)
			s.Ranges = ranges
		}
		return newSimplifier().block(append(asStatements(asserts), s), known)
	})
}

func faultless(exprs ...*ir.Expr) bool {
	return !ir.AnyNode(func(e *ir.Expr) bool { return ir.IsFault(e) || ir.IsReduction(e) }, exprs...)
}

// checkedReduction moves what checks it can from the body of e into its first bound. If one fails, the
// range is empty.
func checkedReduction(e *ir.Expr) *ir.Expr {
	if !ir.IsReduction(e) || !rectangular(e.Ranges) || !faultless(ir.Bounds(e.Ranges)...) {
		return e
	}
	asserts, passed := checksOver(e.Ranges, e.Args, func(exprs ...*ir.Expr) bool {
		return faultless(exprs...) && !uses(ir.Indices(e.Ranges), exprs...)
	})
	if len(asserts) == 0 {
		return e
	}
	first := e.Ranges[0]
	count := ir.Sub(first.Hi, first.Lo)
	for _, a := range slices.Backward(asserts) {
		fault := &ir.Expr{Op: ir.OpFault, Type: ir.I64, Fault: a.Fault, Pos: a.Fault.Pos}
		if a.Value != nil {
			fault.Args = []*ir.Expr{a.Value}
		}
		count = ir.Select(a.Cond, count, fault)
	}
	first.Hi = ir.Add(first.Lo, count)
	e = e.With(passed(e.Args[0]))
	e.Ranges = append([]ir.Range{first}, e.Ranges[1:]...)
	return e
}

// checksOver returns asserts for the checks that roots make at each point of ranges, as far as they can be
// made of expressions that are outside. The Rewriter takes those checks to have passed.
func checksOver(ranges []ir.Range, roots []*ir.Expr, outside func(...*ir.Expr) bool) ([]*ir.Assert, ir.Rewriter) {
	var asserts []*ir.Assert
	passed := map[*ir.Expr]*ir.Expr{}
	_, checks := evaluated(roots...)
	for _, e := range checks {
		if passed[e.Args[0]] != nil {
			continue
		}
		fault := e.Args[len(e.Args)-1]
		check := &ir.Assert{Cond: e.Args[0], Fault: fault.Fault}
		if len(fault.Args) > 0 {
			check.Value = fault.Args[0]
		}
		for _, a := range atEnds(check, ranges, outside) {
			a.Cond = ir.Any(ir.Not(occupied(ranges)), a.Cond)
			asserts, passed[check.Cond] = append(asserts, a), ir.Truth(true)
		}
	}
	return asserts, replacing(passed)
}

// atEnds returns asserts that all hold just if a holds at each point of ranges, which must have one and no
// step. Their conditions are made of expressions that are outside. It returns nil if there are none such.
func atEnds(a *ir.Assert, ranges []ir.Range, outside func(...*ir.Expr) bool) []*ir.Assert {
	first := map[*ir.Var]*ir.Expr{}
	for _, r := range ranges {
		first[r.Index] = r.Lo
	}
	if outside(a.Cond) {
		if !faultless(a.Value) {
			return nil
		}
		return []*ir.Assert{{Cond: a.Cond, Value: ir.Substitute(first)(a.Value), Fault: a.Fault}}
	}
	var idle *ir.Expr
	test := a.Cond
	if test.Op == ir.OpOrElse {
		idle, test = test.Args[0], test.Args[1]
	}
	if test.Op != ir.OpInside || a.Value == nil {
		return nil
	}
	extent := test.Args[1]
	for _, r := range ranges {
		coef, rest, ok := ir.LinearOf(test.Args[0]).Split(r.Index)
		if !ok || coef == 0 || !outside(idle, rest.Expr(), extent, r.Lo, r.Hi) {
			continue
		}
		check := func(index, value *ir.Expr) *ir.Assert {
			return &ir.Assert{Cond: ir.Any(idle, ir.Inside(ir.Add(ir.Mul(ir.Int(coef), index), rest.Expr()), extent)), Value: value, Fault: a.Fault}
		}
		last := ir.Plus(r.Hi, -1)
		asserts := []*ir.Assert{check(r.Lo, ir.Substitute(first)(a.Value)), check(last, ir.Substitute(map[*ir.Var]*ir.Expr{r.Index: last})(a.Value))}
		switch {
		case coef == 1 && ir.Equal(a.Value, test.Args[0]):
			asserts[1].Value = extent // the first subscript to fail
		case coef*coef != 1:
			// More points than cells cannot fit, even if the last subscript wraps around into the axis.
			asserts[1].Cond = ir.Any(idle, ir.All(ir.Inside(ir.Sub(last, r.Lo), extent), check(last, nil).Cond))
		}
		return asserts
	}
	return nil
}
