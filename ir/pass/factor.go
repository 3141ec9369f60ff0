package pass

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// maxFactorDepth bounds how far a product is taken apart, since shared nodes can double its length at each level.
const maxFactorDepth = 12

// FactorSums returns k with the costly factors of its sums moved out of the loops that they do not vary in,
// as [Run] does. It takes any valid kernel, and does not change it.
func FactorSums(k *ir.Kernel) *ir.Kernel {
	k = detach(k)
	for _, callee := range k.Reachable() {
		factorSums(callee, Options{})
	}
	return k
}

// factorSums turns sum(f(i) * g(j) for i, j) into sum(f(i) for i) * sum(g(j) for j), and likewise
// wherever a costly factor does not use one of the indices.
func factorSums(k *ir.Kernel, o Options) {
	free := ir.FreeVars{}
	replaceEach(k, func(s ir.Stmt, _ facts) []ir.Stmt {
		if !ir.AnyNode(ir.IsReduction, ir.ExprsOf(s)...) {
			return block(s)
		}
		return block(mapExprs(s, ir.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op != ir.OpSum || !e.Type.IsReal() || !rectangular(e.Ranges) || ir.AnyNode(isImpure, ir.Bounds(e.Ranges[1:])...) {
				return e
			}
			f := &factoring{free: free}
			value := f.sum(e)
			if !f.gains {
				return e
			}
			o.notef(e.Pos, "this sum is factored, since parts of its terms do not use all its indices")
			return like(e, ir.Select(occupied(e.Ranges), value, zeroOf(e.Type)))
		})))
	})
}

// factor is a part of a product.
type factor struct {
	*ir.Expr
	divides bool
	indices []*ir.Var // those that it uses
}

func (x factor) sameIndices(y factor) bool {
	return len(x.indices) == len(y.indices) && all(x.indices, func(v *ir.Var) bool { return slices.Contains(y.indices, v) })
}

// costly reports whether x takes much longer than a multiplication, even in a loop that it does not vary in.
func (x factor) costly() bool {
	return len(x.indices) > 0 && (x.divides || ir.AnyNode(func(e *ir.Expr) bool {
		return ir.IsReduction(e) || ir.OpSqrt <= e.Op && e.Op <= ir.OpHypot
	}, x.Expr))
}

// factoring is the work on one sum.
type factoring struct {
	free ir.FreeVars
	// gains is set once a costly factor has left a loop.
	gains bool
}

func (f *factoring) whole(e *ir.Expr) factor {
	return factor{Expr: e, indices: filter(f.free.Of(e), func(v *ir.Var) bool { return v.Role == ir.Index })}
}

// split takes the product e apart, as far as its parts use different indices.
func (f *factoring) split(e *ir.Expr, depth int) []factor {
	var parts []factor
	switch {
	case depth == maxFactorDepth:
	case e.Op == ir.OpMul || e.Op == ir.OpQuo:
		parts = f.split(e.Args[0], depth+1)
		for _, x := range f.split(e.Args[1], depth+1) {
			x.divides = x.divides != (e.Op == ir.OpQuo)
			parts = append(parts, x)
		}
	case e.Op == ir.OpPow && e.Args[1].Is(2):
		for _, x := range f.split(e.Args[0], depth+1) {
			x.Expr = mul(x.Expr, x.Expr)
			parts = append(parts, x)
		}
	}
	if all(parts, func(x factor) bool { return x.sameIndices(parts[0]) }) {
		return []factor{f.whole(e)}
	}
	return parts
}

// sum returns the value of e for ranges that are not empty. It removes one index after another, from the
// innermost out, by summing only the factors that use it.
func (f *factoring) sum(e *ir.Expr) *ir.Expr {
	factors := f.split(e.Args[0], 0)
	var last *ir.Expr // the latest sum
	for _, r := range slices.Backward(e.Ranges) {
		varies := func(x factor) bool { return slices.Contains(x.indices, r.Index) }
		inner := filter(factors, varies)
		factors = slices.DeleteFunc(factors, varies)
		f.gains = f.gains || slices.ContainsFunc(factors, factor.costly)
		ranges, term := []ir.Range{r}, multiplied(e.Type, inner)
		if term == last {
			ranges, term = append(ranges, last.Ranges...), last.Args[0]
		}
		last = reduce(ir.OpSum, ranges, term)
		last.Pos = e.Pos
		factors = append(factors, f.whole(last))
	}
	return multiplied(e.Type, factors)
}

// multiplied returns the product of factors, starting with those that use the fewest indices and so vary least.
func multiplied(t ir.Type, factors []factor) *ir.Expr {
	slices.SortStableFunc(factors, func(x, y factor) int { return cmp.Compare(len(x.indices), len(y.indices)) })
	result := realConst(t, 1)
	for i, x := range factors {
		switch {
		case x.divides:
			result = quo(result, x.Expr)
		case i == 0:
			result = x.Expr
		default:
			result = mul(result, x.Expr)
		}
	}
	return result
}
