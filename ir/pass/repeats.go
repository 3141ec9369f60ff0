package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// leastRepeats is how many checks must repeat others before all are made first. Fewer cost little where they
// stand, and targets have their own ways with them.
const leastRepeats = 16

// checkOnce makes the checks that unrolled reads and stores share once, ahead of them all. Those of a point
// become part of the mask, and those of an arm or a term enclose it. Otherwise each read has branches of
// its own, which keep it from sharing its subscripts, and which compilers take minutes over.
func checkOnce(k *ir.Kernel, o Options) {
	replaceEach(k, func(s *ir.Sweep, _ facts) []ir.Stmt {
		if !canFault(s.PointExprs()...) || o.window(s) != nil {
			return block(s)
		}
		s = ir.Share().Sweep(s)
		roots := func() []*ir.Expr { return append(sureRoots(s.Stores), s.Values...) }
		guarded := filter(s.Stores, func(st ir.Store) bool { return st.Guard != nil && onlyChecks(st.Guard) })
		checks, passed := repeatedChecks(roots(), nil, leastRepeats-len(guarded)) // each such store has a branch too
		ranges, mask := s.Ranges, s.Mask
		for _, c := range checks {
			mask = ir.All(mask, ir.Any(c.cond, c.report(ir.Bool)))
		}
		s = passed.Sweep(s)
		sure, _ := evaluated(roots()...)
		s = ir.Rewrite(checkingInside(sure)).Sweep(s)
		s.Ranges, s.Mask = ranges, mask
		for i, st := range s.Stores {
			s.Stores[i].Guard = condition(st.Guard)
		}
		return asStatements(trimmed(s))
	})
}

// checkingInside returns the rule that gives each arm or term its checks first, but for those of shared nodes.
func checkingInside(shared map[*ir.Expr]bool) func(*ir.Expr) *ir.Expr {
	faults := containing(ir.IsFault)
	enclose := func(e *ir.Expr) *ir.Expr {
		if !faults(e) {
			return e
		}
		checks, passed := repeatedChecks([]*ir.Expr{e}, shared, leastRepeats)
		e = passed(e)
		for _, c := range slices.Backward(checks) {
			e = ir.Select(c.cond, e, c.report(e.Type))
		}
		return e
	}
	return func(e *ir.Expr) *ir.Expr {
		args := slices.Clone(e.Args)
		switch {
		case ir.IsReduction(e):
			args[0] = enclose(args[0])
		case e.Op == ir.OpSelect && !isCheck(e):
			args[1], args[2] = enclose(args[1]), enclose(args[2])
		}
		if slices.Equal(args, e.Args) {
			return e
		}
		return e.With(args...)
	}
}

// An early check may be made once those before it have passed.
type earlyCheck struct{ cond, fault *ir.Expr }

func (c earlyCheck) report(t ir.Type) *ir.Expr {
	fault := clone(c.fault)
	fault.Type = t
	return fault
}

// repeatedChecks returns the distinct checks that roots are sure to make, or none if fewer than least repeat.
// The Rewriter takes them to have passed. It leaves shared nodes alone, and reductions, whose indices may hide others.
func repeatedChecks(roots []*ir.Expr, shared map[*ir.Expr]bool, least int) ([]earlyCheck, ir.Rewriter) {
	_, all := evaluated(roots...)
	all = slices.DeleteFunc(all, func(e *ir.Expr) bool { return shared[e] })
	distinct := map[*ir.Expr]bool{}
	for _, e := range all {
		distinct[e.Args[0]] = true
	}
	if len(all)-len(distinct) < least {
		return nil, func(e *ir.Expr) *ir.Expr { return e }
	}
	made := map[*ir.Expr]bool{}
	passed := rewriting(func(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
		switch {
		case shared[e] || ir.IsReduction(e):
			return e
		case e.Op == ir.OpAndAlso:
			return ir.All(rewrite.List(e.Args)...)
		case !isCheck(e) || !made[e.Args[0]]:
			return rewrite.Operands(e)
		case e.Op == ir.OpOrElse:
			return ir.Truth(true)
		}
		return like(e, rewrite(e.Args[1]))
	})
	var checks []earlyCheck
	for _, e := range all {
		if cond := e.Args[0]; !made[cond] {
			checks = append(checks, earlyCheck{passed(cond), passed(e.Args[len(e.Args)-1])})
			made[cond] = true
		}
	}
	return checks, passed
}
