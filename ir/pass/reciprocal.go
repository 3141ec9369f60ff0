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
	k.Body = replaceBlocks(k.Body, facts{}, func(body []ir.Stmt, _ facts) []ir.Stmt {
		var result []ir.Stmt
		d := &divider{free: ir.FreeVars{}}
		for _, s := range body {
			known := len(d.lets)
			if sweep, ok := s.(*ir.Sweep); ok && ir.AnyNode(func(e *ir.Expr) bool { return e.Op == ir.OpQuo }, sweep.Exprs()...) {
				s = d.sweep(ir.Share().Sweep(sweep))
			}
			result = append(append(result, asStatements(d.lets[known:])...), s)
		}
		return result
	})
}

// divider rewrites the sweeps of one block.
type divider struct {
	free ir.FreeVars
	// lets lists the factors that the host computes.
	lets []*ir.Let

	// Of the sweep in hand: its delicate nodes, the number of divisions by each divisor, and the indices
	// that are fixed along a row.
	kept  map[*ir.Expr]bool
	users map[*ir.Expr]int
	rows  []*ir.Var
}

func (d *divider) sweep(s *ir.Sweep) *ir.Sweep {
	d.kept, d.users, d.rows = delicate(s), map[*ir.Expr]int{}, ir.Indices(s.Ranges[:max(Box(s)-1, 0)])
	for e := range ir.Walk(s.Exprs()...) {
		if e.Op == ir.OpQuo && !d.kept[e] {
			d.users[e.Args[1]]++
		}
	}
	return rewriting(d.rewrite).Sweep(s)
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
	t := divisor.Type
	var factors []*ir.Expr
	if mayBeSubnormal(divisor) {
		scale := d.ahead("scale", ir.Select(compare(ir.OpLt, abs(divisor), smallestNormal(t)), realConst(t, 0x1p60), realConst(t, 1)))
		factors, divisor = []*ir.Expr{scale}, mul(divisor, scale)
	}
	return append(factors, d.ahead("inverse", quo(realConst(t, 1), divisor)))
}

// ahead has the host compute e, if it can.
func (d *divider) ahead(name string, e *ir.Expr) *ir.Expr {
	if !isHostValue(e) || ir.AnyNode(restsOnFacts, e) {
		return e.Named(name)
	}
	i := slices.IndexFunc(d.lets, func(l *ir.Let) bool { return ir.Equal(l.Value, e) })
	if i < 0 {
		i, d.lets = len(d.lets), append(d.lets, let(name, e))
	}
	return d.lets[i].Var.Ref()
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
