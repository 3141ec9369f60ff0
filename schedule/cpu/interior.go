package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/schedule/lower"
)

// interior is the part of a row, along index x, in which no boundary rule acts and no check fails.
// Code for it needs none of them; general code does the rest of the row.
type interior struct {
	x     *ir.Var
	facts analysis.Facts
	// In the interior x is at least each of lo and below each of hi. A row has one only if guard holds.
	lo, hi []*ir.Expr
	guard  *ir.Expr
	// bound holds the ranges of the reductions in the row's expressions.
	bound map[*ir.Var]ir.Range
}

func newInterior(x *ir.Var, facts analysis.Facts, roots []*ir.Expr) *interior {
	in := &interior{x: x, facts: facts, guard: ir.Truth(true), bound: map[*ir.Var]ir.Range{}}
	for e := range ir.Walk(roots...) {
		for _, r := range e.Ranges {
			if other, ok := in.bound[r.Index]; ok {
				r.Lo, r.Hi = ir.Min(r.Lo, other.Lo), ir.Max(r.Hi, other.Hi)
			}
			in.bound[r.Index] = r
		}
	}
	return in
}

// whole reports whether every row is all interior.
func (in *interior) whole() bool { return len(in.lo)+len(in.hi) == 0 && in.guard.Is(1) }

// simplify returns a Rewriter that drops rules and checks, narrowing the interior as that requires.
func (in *interior) simplify() ir.Rewriter {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Op.IsRule() && ir.Uses(e.Args[0], in.x) && in.require(e.Args[0], e.Args[1]):
			return e.Args[0]
		case e.Op == ir.OpInside && ir.Uses(e.Args[0], in.x) && in.require(e.Args[0], e.Args[1]):
			return ir.Truth(true)
		case e.Op == ir.OpSelect && e.Args[2].Op == ir.OpFault:
			return ir.Select(in.expect(e.Args[0]), e.Args[1], e.Args[2])
		case e.Op == ir.OpOrElse && e.Args[1].Op == ir.OpFault:
			return ir.Any(in.expect(e.Args[0]), e.Args[1])
		}
		return decided(e)
	})
}

// decided returns e without the conditions in it that are constant.
func decided(e *ir.Expr) *ir.Expr {
	switch {
	case e.Op == ir.OpSelect && e.Args[0].Op == ir.OpConst:
		return ir.Select(e.Args[0], e.Args[1], e.Args[2])
	case e.Op == ir.OpAndAlso:
		return ir.All(e.Args...)
	case e.Op == ir.OpOrElse:
		return ir.Any(e.Args...)
	}
	return e
}

// expect makes what it can of a check's condition hold in the interior, and returns the rest.
func (in *interior) expect(cond *ir.Expr) *ir.Expr {
	return ir.All(slices.DeleteFunc(conjuncts(cond), func(c *ir.Expr) bool {
		return c.Op == ir.OpInside && in.require(c.Args[0], c.Args[1]) || in.assume(c)
	})...)
}

// assume makes cond part of the guard, if it can be evaluated once for a row.
func (in *interior) assume(cond *ir.Expr) bool {
	if !in.perRow(cond) {
		return false
	}
	if !in.facts.Proves(cond) && !slices.ContainsFunc(conjuncts(in.guard), func(c *ir.Expr) bool { return ir.Equal(c, cond) }) {
		in.guard = ir.All(in.guard, cond)
	}
	return true
}

// require narrows the interior until sub is inside 0..extent, and reports whether that was possible.
func (in *interior) require(sub, extent *ir.Expr) bool {
	var inner []ir.Range
	for e := range ir.Walk(sub) {
		if r, ok := in.bound[e.Var]; ok && !slices.Contains(inner, r) {
			inner = append(inner, r)
		}
	}
	if !in.perRow(extent) || slices.ContainsFunc(ir.Bounds(inner), func(e *ir.Expr) bool { return !in.perRow(e) }) {
		return false
	}
	if in.facts.With(inner...).Proves(ir.Inside(sub, extent)) {
		return true
	}
	coef, rest, ok := ir.LinearOf(sub).Split(in.x)
	if !ok {
		return false
	}
	least, most := rest.Expr(), rest.Expr()
	if len(inner) > 0 {
		if least, most, ok = in.facts.Extremes(least, inner...); !ok {
			return false
		}
	}
	if !in.perRow(least) || !in.perRow(most) {
		return false
	}
	if coef == 0 {
		return in.assume(atLeast(least, ir.Int(0))) && in.assume(ir.Less(most, extent))
	}
	// -least <= coef*x <= extent-1-most
	from, to := ir.Sub(ir.Int(0), least), ir.Sub(ir.Plus(extent, -1), most)
	if coef < 0 {
		coef, from, to = -coef, ir.Sub(ir.Int(0), to), least
	}
	in.lo = append(in.lo, ir.CeilDiv(from, ir.Int(coef)))
	in.hi = append(in.hi, ir.Plus(ir.Div(to, ir.Int(coef)), 1))
	return true
}

// perRow reports whether e is the same all along a row, and safe to evaluate before it.
func (in *interior) perRow(e *ir.Expr) bool {
	return !ir.Contains(e, func(n *ir.Expr) bool {
		_, bound := in.bound[n.Var]
		return n.Var == in.x || bound || !in.harmless(n, func(sub, extent *ir.Expr) bool { return in.facts.Proves(ir.Inside(sub, extent)) })
	})
}

// harmless is [lower.Harmless], extended to the loads and rules whose subscripts fit.
func (in *interior) harmless(e *ir.Expr, fits func(sub, extent *ir.Expr) bool) bool {
	switch e.Op {
	case ir.OpLoad, ir.OpLookup:
		for axis, sub := range e.Args {
			if !fits(sub, extentOf(e, axis)) {
				return false
			}
		}
		return true
	case ir.OpWrap, ir.OpMirror:
		return fits(ir.Int(0), e.Args[1])
	}
	return lower.Harmless(e)
}

func extentOf(read *ir.Expr, axis int) *ir.Expr {
	if read.Op == ir.OpLookup {
		return ir.Int(read.Table.Shape[axis])
	}
	return read.Field.Axes[axis].Extent
}

// speculable returns a test of whether an expression may be evaluated all over the interior, even where a
// mask or a condition would skip it. The test narrows the interior if that makes it so. The nodes in
// reached are evaluated anyway.
func (in *interior) speculable(reached map[*ir.Expr]bool) func(*ir.Expr) bool {
	known := map[*ir.Expr]bool{}
	fits := func(sub, extent *ir.Expr) bool {
		if sub.Op.IsRule() && ir.Equal(sub.Args[1], extent) {
			sub = ir.Int(0)
		}
		return in.facts.Proves(ir.Inside(sub, extent)) || in.require(sub, extent)
	}
	var safe func(e *ir.Expr) bool
	safe = func(e *ir.Expr) bool {
		result, ok := known[e]
		if !ok {
			result = reached[e] || !slices.ContainsFunc(e.Operands(), func(a *ir.Expr) bool { return !safe(a) }) &&
				(e.Op.IsReduction() || in.harmless(e, fits))
			known[e] = result
		}
		return result
	}
	return safe
}

// across returns the interior that several rows have in common. Each of rows moves an expression to one of them.
func (in *interior) across(rows []ir.Rewriter) *interior {
	common := &interior{x: in.x}
	var guards []*ir.Expr
	for _, row := range rows {
		common.lo, common.hi = append(common.lo, row.List(in.lo)...), append(common.hi, row.List(in.hi)...)
		for _, c := range row.List(conjuncts(in.guard)) {
			if !slices.ContainsFunc(guards, func(g *ir.Expr) bool { return ir.Equal(g, c) }) {
				guards = append(guards, c)
			}
		}
	}
	common.guard = ir.All(guards...)
	return common
}

// bounds defines the ends of the interior of the row lo..hi. One that is shorter than least becomes empty.
func (in *interior) bounds(b *lower.Block, lo, hi *ir.Expr, least int) (from, to *ir.Expr) {
	from, to = ir.Max(lo, in.lo...), ir.Min(hi, in.hi...)
	if in.whole() && least <= 1 {
		return lo, hi
	}
	first, end := b.Variable(in.x.Name+"_from", from), b.Variable(in.x.Name+"_to", to)
	b.If(ir.Any(ir.Less(ir.Sub(end.Ref(), first.Ref()), ir.Int(least)), ir.Not(in.guard)), func(b *lower.Block) {
		b.Assign(first, hi)
		b.Assign(end, hi)
	})
	return first.Ref(), end.Ref()
}
