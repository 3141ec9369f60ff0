package ir

import "slices"

// FreeVars remembers the variables that expressions read and do not themselves bind.
type FreeVars map[*Expr][]*Var

// Of lists the free variables of e, in order of first use. The caller must not change the list.
func (f FreeVars) Of(e *Expr) []*Var {
	free, ok := f[e]
	if ok {
		return free
	}
	add := func(operand *Expr, bound []Range) {
		for _, v := range f.Of(operand) {
			if !slices.Contains(free, v) && !slices.ContainsFunc(bound, func(r Range) bool { return r.Index == v }) {
				free = append(free, v)
			}
		}
	}
	if e.Op == OpVar {
		free = []*Var{e.Var}
	}
	for i := range e.Ranges {
		for _, bound := range Bounds(e.Ranges[i : i+1]) {
			add(bound, e.Ranges[:i])
		}
	}
	for _, a := range e.Args {
		add(a, e.Ranges)
	}
	f[e] = free
	return free
}
