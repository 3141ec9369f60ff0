package pass

import (
	"cmp"
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// term is a constant multiple of an expression, or a constant if that is nil.
type term struct {
	coef float64
	atom *ir.Expr
}

// regrouper rebuilds sums: like coefficients share a product, terms that several sums have in common are
// added first, and chains become trees.
//
// It takes apart no sum that has a name or a second use, and no plain difference, and it leaves alone a sum
// in which terms may cancel. That is how programs keep rounding errors in hand.
type regrouper struct {
	kept  map[*ir.Expr]bool
	users map[*ir.Expr]int
	// terms holds the terms of each sum that is to be rebuilt, and homes the sums in which each term is.
	terms map[*ir.Expr][]term
	homes map[term][]*ir.Expr
}

func sums(s *ir.Sweep) ir.Rewriter {
	g := &regrouper{kept: delicate(s), users: map[*ir.Expr]int{}, terms: map[*ir.Expr][]term{}, homes: map[term][]*ir.Expr{}}
	nodes := slices.Collect(ir.Walk(s.Exprs()...))
	for _, e := range s.Exprs() {
		g.users[e]++
	}
	for _, e := range nodes {
		for _, a := range e.Operands() {
			g.users[a]++
		}
	}
	absorbed := map[*ir.Expr]bool{}
	for _, e := range slices.Backward(nodes) {
		if g.isSum(e) && !absorbed[e] {
			g.record(e, g.flatten(nil, e, 1, absorbed))
		}
	}
	return rewriting(func(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
		if terms := g.terms[e]; len(terms) > 2 {
			return like(e, g.rebuild(terms, builder{e.Type, rewrite}))
		}
		return rewrite.Operands(e)
	})
}

func (g *regrouper) isSum(e *ir.Expr) bool {
	return (e.Op == ir.OpAdd || e.Op == ir.OpSub) && e.Type.IsReal() && !g.kept[e]
}

func termOf(e *ir.Expr) term {
	switch {
	case e.Op == ir.OpConst:
		return term{e.Value.Re, nil}
	case e.Op == ir.OpMul && e.Args[0].Op == ir.OpConst && isNormal(e.Type, e.Args[0].Value.Re):
		return term{e.Args[0].Value.Re, e.Args[1]}
	}
	return term{1, e}
}

// flatten appends the terms of the sum e, times sign, and adds the sums that it takes apart to absorbed.
func (g *regrouper) flatten(terms []term, e *ir.Expr, sign float64, absorbed map[*ir.Expr]bool) []term {
	for i, a := range e.Args {
		if i == 1 && e.Op == ir.OpSub {
			sign = -sign
		}
		plainDifference := a.Op == ir.OpSub && all(a.Args, func(x *ir.Expr) bool { return termOf(x).atom == x || x.Op == ir.OpConst })
		if g.isSum(a) && g.users[a] == 1 && a.Name == "" && !plainDifference {
			absorbed[a], terms = true, g.flatten(terms, a, sign, absorbed)
		} else {
			t := termOf(a)
			terms = append(terms, term{sign * t.coef, t.atom})
		}
	}
	return terms
}

// record notes the terms of the sum e with equal atoms joined, unless some of them cancel.
func (g *regrouper) record(e *ir.Expr, terms []term) {
	var joined []term
	places := map[*ir.Expr]int{}
	for _, t := range terms {
		i, seen := places[t.atom]
		switch {
		case !seen:
			places[t.atom], joined = len(joined), append(joined, t)
		case (t.coef < 0) != (joined[i].coef < 0):
			return
		default:
			joined[i].coef += t.coef
		}
	}
	if !all(joined, func(t term) bool { return isNormal(e.Type, t.coef) }) {
		return
	}
	g.terms[e] = joined
	for _, t := range joined {
		g.homes[t] = append(g.homes[t], e)
	}
}

// rebuild adds first the terms that the most sums have in common, and then those that fewer of them have.
func (g *regrouper) rebuild(terms []term, b builder) *ir.Expr {
	terms = slices.Clone(terms)
	slices.SortStableFunc(terms, func(s, t term) int { return cmp.Compare(len(g.homes[t]), len(g.homes[s])) })
	var total signed
	var within []*ir.Expr
	for len(terms) > 0 {
		homes := g.homes[terms[0]]
		together := func(t term) bool { return slices.Equal(g.homes[t], homes) }
		common := filter(terms, together)
		if len(homes) == 1 || within == nil && len(common) == 1 ||
			within != nil && !all(homes, func(e *ir.Expr) bool { return slices.Contains(within, e) }) {
			break
		}
		total, within, terms = b.sum(total, common), homes, slices.DeleteFunc(terms, together)
	}
	if total = b.sum(total, terms); total.negative {
		return negated(total.Expr)
	}
	return total.Expr
}

type builder struct {
	t       ir.Type
	rewrite ir.Rewriter
}

// maxChain is the most products that are added one after another, where each can fuse with its addition.
const maxChain = 6

// sum adds terms to start, which may be empty.
func (b builder) sum(start signed, terms []term) signed {
	var weights []float64
	groups := map[float64][]signed{}
	for _, t := range terms {
		weight, x := math.Abs(t.coef), signed{realConst(b.t, math.Abs(t.coef)), t.coef < 0}
		if t.atom != nil {
			x.Expr = b.rewrite(t.atom)
		} else {
			weight = 1
		}
		if groups[weight] == nil && weight != 1 {
			weights = append(weights, weight)
		}
		groups[weight] = append(groups[weight], x)
	}
	chain, products := []signed{start}, []signed(nil)
	var plain []signed
	for _, x := range groups[1] {
		if x.Op == ir.OpMul {
			products = append(products, x)
		} else {
			plain = append(plain, x)
		}
	}
	chain = append(chain, tree(plain))
	for _, weight := range weights {
		x := tree(groups[weight])
		chain = append(chain, signed{scaled(weight, x.Expr), x.negative})
	}
	var chains []signed
	for links := range slices.Chunk(append(chain, products...), maxChain+2) {
		var total signed
		for _, x := range links {
			total = total.plus(x)
		}
		chains = append(chains, total)
	}
	return tree(chains)
}

// tree adds the positive values and the negative ones in balanced trees, and subtracts.
func tree(values []signed) signed {
	var total signed
	for _, negative := range []bool{false, true} {
		if side := filter(values, func(x signed) bool { return x.negative == negative }); len(side) > 0 {
			total = total.plus(balanced(side, signed.plus))
		}
	}
	return total
}

func (x signed) plus(y signed) signed {
	switch {
	case x.Expr == nil:
		return y
	case y.Expr == nil:
		return x
	case x.negative == y.negative:
		return signed{add(x.Expr, y.Expr), x.negative}
	case x.negative:
		x, y = y, x
	}
	return signed{sub(x.Expr, y.Expr), false}
}
