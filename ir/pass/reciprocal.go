package pass

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// minSharedDivisions is how many divisions by one value make its reciprocal pay.
const minSharedDivisions = 3

// useReciprocals multiplies by the reciprocal of a divisor that is constant, shared, or fixed along a row.
func useReciprocals(k *ir.Kernel, _ Options) {
	replaceEach(k, func(s *ir.Sweep, _ facts) []ir.Stmt {
		if !anyNode(func(e *ir.Expr) bool { return e.Op == ir.OpQuo }, s.Exprs()...) {
			return block(s)
		}
		s = ir.Share().Sweep(s)
		d := &divider{
			kept: delicate(s), users: map[*ir.Expr]int{}, factors: map[*ir.Expr][]*ir.Expr{},
			free: ir.FreeVars{}, rows: ir.Indices(s.Ranges[:max(Box(s)-1, 0)]),
		}
		for e := range ir.Walk(s.Exprs()...) {
			if e.Op == ir.OpQuo && !d.kept[e] {
				d.users[e.Args[1]]++
			}
		}
		s = rewriting(d.rewrite).Sweep(s)
		return append(d.lets, s)
	})
}

type divider struct {
	kept map[*ir.Expr]bool
	// users counts the divisions by each divisor, and factors holds what takes their place.
	users   map[*ir.Expr]int
	factors map[*ir.Expr][]*ir.Expr
	free    ir.FreeVars
	// rows lists the indices that are fixed along a row.
	rows []*ir.Var
	lets []ir.Stmt
}

func (d *divider) varies(e *ir.Expr) bool {
	return slices.ContainsFunc(d.free.Of(e), func(v *ir.Var) bool { return v.Role == ir.Index && !slices.Contains(d.rows, v) })
}

func (d *divider) rewrite(original *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
	e := rewrite.Operands(original)
	if e.Op != ir.OpQuo || d.kept[original] {
		return e
	}
	switch x, divisor := e.Args[0], e.Args[1]; {
	case divisor.Op == ir.OpConst:
		if isNormal(e.Type, 1/divisor.Value.Re) {
			return like(e, scaled(1/divisor.Value.Re, x))
		}
	case d.varies(x) && (!d.varies(divisor) || d.users[original.Args[1]] >= minSharedDivisions):
		for _, factor := range d.inverse(divisor) {
			x = mul(x, factor)
		}
		return like(e, x)
	}
	return e
}

// inverse returns factors whose product is 1 over divisor. The reciprocal of a subnormal number overflows,
// so a divisor that may be one is first scaled up.
func (d *divider) inverse(divisor *ir.Expr) []*ir.Expr {
	if factors, ok := d.factors[divisor]; ok {
		return factors
	}
	ahead := func(name string, e *ir.Expr) *ir.Expr {
		if !isHostValue(e) || anyNode(restsOnFacts, e) {
			return e.Named(name)
		}
		l := let(name, e)
		d.lets = append(d.lets, l)
		return l.Var.Ref()
	}
	t, safe := divisor.Type, divisor
	if mayBeSubnormal(divisor) {
		scale := ahead("scale", ir.Select(compare(ir.OpLt, abs(divisor), smallestNormal(t)), realConst(t, 0x1p60), realConst(t, 1)))
		d.factors[divisor], safe = []*ir.Expr{scale}, mul(divisor, scale)
	}
	d.factors[divisor] = append(d.factors[divisor], ahead("inverse", quo(realConst(t, 1), safe)))
	return d.factors[divisor]
}

func mayBeSubnormal(e *ir.Expr) bool {
	switch e.Op {
	case ir.OpSqrt:
		return false
	case ir.OpConvert:
		return e.Args[0].Type.Size() > e.Type.Size() && e.Args[0].Type.IsReal()
	case ir.OpAdd, ir.OpSub: // a sum is zero, or at least the last digit of either term
		return !slices.ContainsFunc(e.Args, func(a *ir.Expr) bool { return a.Op == ir.OpConst && math.Abs(a.Value.Re) >= 0x1p-64 })
	}
	return true
}
