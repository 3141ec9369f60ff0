package infer

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// noteTests records in tested the unresolved indices whose values e computes with, as opposed to those that
// only choose its cells, and notes e if it is a choice on any. It must see operands first.
func (sv *solver) noteTests(e *ir.Expr, tested map[*ir.Expr][]*ir.Var) {
	switch e.Op {
	case ir.OpLoad, ir.OpLookup, ir.OpInside, ir.OpFault:
		return
	case ir.OpVar:
		if x := sv.indices[e.Var]; x != nil && x.pending() {
			tested[e] = []*ir.Var{e.Var}
		}
	case ir.OpSelect:
		for _, v := range tested[e.Args[0]] {
			sv.choices[v] = append(sv.choices[v], e)
		}
	}
	for _, a := range e.Args {
		for _, v := range tested[a] {
			if !slices.Contains(tested[e], v) && !slices.Contains(ir.Indices(e.Ranges), v) {
				tested[e] = append(tested[e], v)
			}
		}
	}
}

// checkChoices refuses a bound of x that only an arm of a choice on x sets: whoever writes
// x > 0 ? a[x-1] : 0 means x to reach 0.
func (sv *solver) checkChoices(x *index, s side) {
	if len(sv.choices[x.Index]) == 0 {
		return
	}
	for _, l := range s.binding() {
		if sv.alwaysLimited(x, s, l.bound) || !sv.hasWiderBound(x, s, l.bound) {
			continue
		}
		holds := func(choice *ir.Expr) bool { return ir.Contains(choice, func(e *ir.Expr) bool { return e == l.node }) }
		choices := sv.choices[x.Index]
		name := x.Index.Name
		x.fail(x.Index.Pos, "index %s needs a written range, as in forall %s in 0..N: the ?: at %s tests it, but reading %s in an arm would cut it short",
			name, name, choices[max(0, slices.IndexFunc(choices, holds))].Pos, l.array)
		return
	}
}

// hasWiderBound reports whether x would get some other bound on side s, were bound not set.
func (sv *solver) hasWiderBound(x *index, s side, bound *ir.Expr) bool {
	if slices.ContainsFunc(s.limits, func(l limit) bool { return sv.alwaysLimited(x, s, l.bound) }) {
		return true
	}
	return slices.ContainsFunc(x.ruled, func(r subscript) bool {
		if s.upper {
			return !s.tighter(r.extent, bound)
		}
		return !s.tighter(ir.Int(0), bound)
	})
}

// alwaysLimited reports whether x is kept within bound whichever arms the choices on it take.
func (sv *solver) alwaysLimited(x *index, s side, bound *ir.Expr) bool {
	limited := map[*ir.Expr]bool{}
	for _, l := range s.limits {
		limited[l.node] = limited[l.node] || s.tighter(l.bound, bound)
	}
	isLimited := func(e *ir.Expr) bool { return limited[e] }
	for e := range ir.Walk(sv.roots...) {
		if e.Op == ir.OpSelect && slices.Contains(sv.choices[x.Index], e) {
			limited[e] = limited[e.Args[0]] || limited[e.Args[1]] && limited[e.Args[2]]
		} else if slices.ContainsFunc(e.Operands(), isLimited) {
			limited[e] = true
		}
	}
	return slices.ContainsFunc(sv.roots, isLimited)
}
