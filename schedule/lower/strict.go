package lower

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// Strict returns the nodes that every evaluation of roots reaches.
func Strict(roots ...*ir.Expr) map[*ir.Expr]bool {
	return strict(roots, func(*ir.Expr) bool { return false })
}

// strict is Strict, looking no further than the nodes that leaf accepts.
func strict(roots []*ir.Expr, leaf func(*ir.Expr) bool) map[*ir.Expr]bool {
	var reach func(set map[*ir.Expr]bool, e *ir.Expr, intoArms bool) map[*ir.Expr]bool
	reach = func(set map[*ir.Expr]bool, e *ir.Expr, intoArms bool) map[*ir.Expr]bool {
		if e == nil || set[e] {
			return set
		}
		set[e] = true
		if leaf(e) {
			return set
		}
		for _, a := range certainOperands(e) {
			reach(set, a, intoArms)
		}
		if e.Op == ir.OpSelect && intoArms {
			other := reach(map[*ir.Expr]bool{}, e.Args[2], false)
			for n := range reach(map[*ir.Expr]bool{}, e.Args[1], false) {
				if other[n] {
					reach(set, n, true)
				}
			}
		}
		return set
	}
	set := map[*ir.Expr]bool{}
	for _, e := range roots {
		reach(set, e, true)
	}
	return set
}

// certainOperands lists the operands that evaluating e always evaluates.
func certainOperands(e *ir.Expr) []*ir.Expr {
	switch {
	case e.Op.IsReduction():
		return ir.Bounds(e.Ranges[:1])
	case e.Op.IsLazy() && e.Args[0].Lanes == 0:
		return e.Args[:1]
	}
	return e.Args
}

// Harmless reports whether e's own operation may be carried out on any arguments, even where the program
// would not have reached it.
func Harmless(e *ir.Expr) bool {
	switch e.Op {
	case ir.OpLoad, ir.OpLookup, ir.OpAt, ir.OpAddress, ir.OpFault, ir.OpIntrinsic, ir.OpWrap, ir.OpMirror:
		return false
	case ir.OpDiv, ir.OpMod:
		n, ok := e.Args[1].Int()
		return ok && n > 0
	case ir.OpPow:
		return !e.Type.IsInteger()
	}
	return !e.Op.IsReduction()
}

// AllHarmless reports whether every operation of exprs is [Harmless].
func AllHarmless(exprs ...*ir.Expr) bool {
	harmful := func(e *ir.Expr) bool { return !Harmless(e) }
	return !slices.ContainsFunc(exprs, func(root *ir.Expr) bool { return ir.Contains(root, harmful) })
}

// CanFault reports whether evaluating e may report a fault.
func CanFault(e *ir.Expr) bool {
	return ir.Contains(e, ir.IsFault)
}

// hasEffect reports whether evaluating e may do more than give a value.
func hasEffect(e *ir.Expr) bool {
	return CanFault(e) || e.Op == ir.OpIntrinsic && e.Lanes == 0
}

// Varying returns the nodes under roots that use any of vars.
func Varying(roots []*ir.Expr, vars ...*ir.Var) map[*ir.Expr]bool {
	varying := map[*ir.Expr]bool{}
	for e := range ir.Walk(roots...) {
		if slices.Contains(vars, e.Var) || slices.ContainsFunc(e.Operands(), func(a *ir.Expr) bool { return varying[a] }) {
			varying[e] = true
		}
	}
	return varying
}

// Hoist keeps the costly parts of roots that use none of vars and that every evaluation reaches, ahead of
// a loop over vars that runs at least once. Cheap arithmetic is left to the target's compiler.
func (b *Block) Hoist(roots []*ir.Expr, vars ...*ir.Var) {
	roots = b.canon.List(roots)
	varying, reached := Varying(roots, vars...), Strict(roots...)
	var costly []*ir.Expr
	for e := range ir.Walk(roots...) {
		if reached[e] && !varying[e] && b.lookup(e) == nil && (!Harmless(e) || ir.OpSqrt <= e.Op && e.Op <= ir.OpHypot) {
			costly = append(costly, e)
		}
	}
	b.Keep(costly...)
}
