package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// containing returns a test for whether any node under an expression satisfies match. The test remembers
// its answers, and is false for nil.
func containing(match func(*ir.Expr) bool) func(*ir.Expr) bool {
	known := map[*ir.Expr]bool{nil: false}
	var contains func(*ir.Expr) bool
	contains = func(e *ir.Expr) bool {
		result, ok := known[e]
		if !ok {
			result = match(e) || slices.ContainsFunc(e.Operands(), contains)
			known[e] = result
		}
		return result
	}
	return contains
}

// rewriting returns a Rewriter that passes each node once through rule, which rewrites the operands itself.
func rewriting(rule func(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr) ir.Rewriter {
	done := map[*ir.Expr]*ir.Expr{}
	var rewrite ir.Rewriter
	rewrite = func(e *ir.Expr) *ir.Expr {
		if done[e] == nil {
			done[e] = rule(e, rewrite)
		}
		return done[e]
	}
	return rewrite
}

// replacing returns a Rewriter that puts other nodes in the place of the keys of replacements.
func replacing(replacements map[*ir.Expr]*ir.Expr) ir.Rewriter {
	return rewriting(func(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
		if other, ok := replacements[e]; ok {
			return other
		}
		return rewrite.Operands(e)
	})
}

// isImpure reports whether e is something that an expression of scalars alone does not hold.
func isImpure(e *ir.Expr) bool { return ir.IsFault(e) || ir.IsLoad(e) || ir.IsReduction(e) }

// isCheck reports whether e is a value that is guarded by a fault.
func isCheck(e *ir.Expr) bool {
	return (e.Op == ir.OpSelect || e.Op == ir.OpOrElse) && ir.IsFault(e.Args[len(e.Args)-1])
}

// onlyChecks reports whether guard holds unless it faults.
func onlyChecks(guard *ir.Expr) bool {
	return guard == nil || guard.Op == ir.OpOrElse && isCheck(guard) || guard.Op == ir.OpAndAlso && all(guard.Args, onlyChecks)
}

func canFault(roots ...*ir.Expr) bool { return ir.AnyNode(ir.IsFault, roots...) }

func uses(vars []*ir.Var, roots ...*ir.Expr) bool {
	return len(vars) > 0 && ir.AnyNode(func(e *ir.Expr) bool { return e.Op == ir.OpVar && slices.Contains(vars, e.Var) }, roots...)
}

func size(roots ...*ir.Expr) int {
	n := 0
	for range ir.Walk(roots...) {
		n++
	}
	return n
}

// evaluated returns the nodes that are sure to be evaluated with roots, unless a fault comes first, and
// those of them that are checks, in the order in which they are made.
func evaluated(roots ...*ir.Expr) (sure map[*ir.Expr]bool, checks []*ir.Expr) {
	sure = map[*ir.Expr]bool{}
	var mark func(operands ...*ir.Expr)
	mark = func(operands ...*ir.Expr) {
		for _, e := range operands {
			if e == nil || sure[e] {
				continue
			}
			switch sure[e] = true; {
			case isCheck(e):
				mark(e.Args[0])
				checks = append(checks, e)
				mark(e.Args[1 : len(e.Args)-1]...)
			case e.Op.IsLazy() && !onlyChecks(e):
				mark(e.Args[0])
			case e.Op.IsReduction():
				mark(boundsOf(e.Ranges[0])...)
			default:
				mark(e.Args...)
			}
		}
	}
	mark(roots...)
	return sure, checks
}

// sureRoots lists the expressions that stores evaluate at each point that is not masked.
func sureRoots(stores []ir.Store) []*ir.Expr {
	var roots []*ir.Expr
	for _, st := range stores {
		if len(st.Ranges) > 0 {
			continue
		}
		if roots = append(roots, st.Guard); onlyChecks(st.Guard) {
			roots = append(append(roots, st.Subs...), st.Value)
		}
	}
	return roots
}

// everyPointRoots lists the expressions that s evaluates at each point of its ranges.
func everyPointRoots(s *ir.Sweep) []*ir.Expr {
	if s.Mask != nil {
		return []*ir.Expr{s.Mask}
	}
	return append(sureRoots(s.Stores), s.Values...)
}

// restsOnFacts reports whether e is an operation that is valid only for some operands.
func restsOnFacts(e *ir.Expr) bool {
	return e.Op == ir.OpLookup || e.Op.IsRule() || len(e.Args) == 2 && ir.CheckOf(e) != nil && e.Args[1].Op != ir.OpConst
}

// trimmed returns s without the values that cannot fault or that a store evaluates, and nothing if
// s is then left with nothing to do.
func trimmed(s *ir.Sweep) []*ir.Sweep {
	if len(s.Values) > 0 {
		sure, _ := evaluated(sureRoots(s.Stores)...)
		faults := containing(ir.IsFault)
		s = clone(s)
		s.Values = filter(s.Values, func(e *ir.Expr) bool { return !sure[e] && faults(e) })
	}
	if len(s.Stores) == 0 && !canFault(s.Exprs()...) {
		return nil
	}
	return []*ir.Sweep{s}
}

// sequence returns an expression with the value of e that evaluates first too, for the sake of its faults.
func sequence(first, e *ir.Expr) *ir.Expr {
	return ir.New(ir.OpSelect, e.Type, ir.New(ir.OpEq, ir.Bool, first, first), e, e)
}

func binary(op ir.Op, a, b *ir.Expr) *ir.Expr { return ir.New(op, a.Type, a, b) }

func unary(op ir.Op, a *ir.Expr) *ir.Expr { return ir.New(op, a.Type, a) }

func realConst(t ir.Type, x float64) *ir.Expr { return ir.Const(t, ir.Value{Re: x}) }

func zeroOf(t ir.Type) *ir.Expr { return ir.Number(t, 0) }

// like returns e with the name and place of the source expression that it stands for.
func like(source, e *ir.Expr) *ir.Expr {
	switch {
	case source.Name != "" && e.Name == "" && len(e.Operands()) > 0:
		e = e.Named(source.Name)
	case ir.IsReduction(e) && e.Pos.Line == 0:
		e = clone(e)
	default:
		return e
	}
	e.Pos = source.Pos
	return e
}

// balanced joins values, of which there is at least one, in a tree of the least depth.
func balanced[T any](values []T, join func(a, b T) T) T {
	if len(values) == 1 {
		return values[0]
	}
	half := (len(values) + 1) / 2
	return join(balanced(values[:half], join), balanced(values[half:], join))
}

// maxPower is the greatest constant exponent that is turned into multiplications.
const maxPower = 32

// power raises x to n, which is at least 1, by repeated squaring.
func power[T any](x T, n int64, times func(a, b T) T) T {
	if n == 1 {
		return x
	}
	root := power(x, n/2, times)
	if n%2 == 0 {
		return times(root, root)
	}
	return times(times(root, root), x)
}

// reduce returns the reduction op of body over ranges. One of the same kind directly inside it joins it.
func reduce(op ir.Op, ranges []ir.Range, body *ir.Expr) *ir.Expr {
	if len(ranges) == 0 {
		return body
	}
	// An inner min or max must not lose the fault of a row that is empty.
	if body.Op == op && (op <= ir.OpProduct || !uses(ir.Indices(ranges), ir.Bounds(body.Ranges)...)) &&
		!slices.ContainsFunc(body.Ranges, func(r ir.Range) bool { return slices.Contains(ir.Indices(ranges), r.Index) }) {
		ranges, body = slices.Concat(ranges, body.Ranges), body.Args[0]
	}
	return &ir.Expr{Op: op, Type: body.Type, Args: []*ir.Expr{body}, Ranges: ranges}
}

func boundsOf(r ir.Range) []*ir.Expr { return ir.Bounds([]ir.Range{r}) }

// rectangular reports whether no bound of ranges uses one of their indices.
func rectangular(ranges []ir.Range) bool { return !uses(ir.Indices(ranges), ir.Bounds(ranges)...) }

// occupied returns the condition that ranges hold at least one point.
func occupied(ranges []ir.Range) *ir.Expr {
	if last := len(ranges) - 1; !rectangular(ranges) {
		return ir.Less(ir.Int(0), reduce(ir.OpSum, ranges[:last], ir.Convert(ir.I64, occupied(ranges[last:]))))
	}
	conditions := make([]*ir.Expr, len(ranges))
	for i, r := range ranges {
		conditions[i] = ir.New(ir.OpLt, ir.Bool, r.Lo, r.Hi)
	}
	return ir.All(conditions...)
}

// condition returns cond for use as a mask or guard: nil if it always holds.
func condition(cond *ir.Expr) *ir.Expr {
	if cond == nil || cond.Is(1) {
		return nil
	}
	return cond
}

func sameExprs(a, b []*ir.Expr) bool { return slices.EqualFunc(a, b, ir.Equal) }

// aligned returns the Rewriter that puts the indices of to in the place of those of from, if the two
// have the same bounds, and otherwise nil.
func aligned(from, to []ir.Range) ir.Rewriter {
	if len(from) != len(to) {
		return nil
	}
	indices := map[*ir.Var]*ir.Expr{}
	for i, r := range from {
		indices[r.Index] = to[i].Index.Ref()
	}
	rename := ir.Substitute(indices)
	if !slices.EqualFunc(rename.Ranges(from), to, func(a, b ir.Range) bool { return sameExprs(boundsOf(a), boundsOf(b)) }) {
		return nil
	}
	return rename
}
