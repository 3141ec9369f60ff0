package cpu

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// minColumnTerms is the fewest weighted cells for which a sum is worth regrouping.
const minColumnTerms = 6

// term is weight * factor * cell, where factor is the same along the row and may be nil.
type term struct {
	weight       float64
	factor, cell *ir.Expr
}

// byColumns returns a Rewriter that regroups each weighted sum of cells by their offsets along x. The
// columns of a symmetric stencil are then shifts of each other, which windows compute only once. The
// expressions must be shared.
func byColumns(x *ir.Var, varying map[*ir.Expr]bool) ir.Rewriter {
	done := map[*ir.Expr]*ir.Expr{nil: nil}
	var rewrite ir.Rewriter
	rewrite = func(e *ir.Expr) *ir.Expr {
		if result, ok := done[e]; ok {
			return result
		}
		var terms []term
		if e.Type.IsReal() && varying[e] && expand(e, term{weight: 1}, varying, &terms) && len(terms) >= minColumnTerms {
			done[e] = regroup(terms, x)
		} else {
			done[e] = rewrite.Operands(e)
		}
		return done[e]
	}
	return rewrite
}

// expand appends the terms of scale * e, and reports whether e is a weighted sum of distinct cells.
func expand(e *ir.Expr, scale term, varying map[*ir.Expr]bool, terms *[]term) bool {
	negated := term{-scale.weight, scale.factor, nil}
	switch e.Op {
	case ir.OpLoad:
		scale.cell = e
		repeated := slices.ContainsFunc(*terms, func(t term) bool { return t.cell == e })
		*terms = append(*terms, scale)
		return varying[e] && !repeated
	case ir.OpNeg:
		return expand(e.Args[0], negated, varying, terms)
	case ir.OpAdd:
		return expand(e.Args[0], scale, varying, terms) && expand(e.Args[1], scale, varying, terms)
	case ir.OpSub:
		return expand(e.Args[0], scale, varying, terms) && expand(e.Args[1], negated, varying, terms)
	case ir.OpMul:
		for i, factor := range e.Args {
			switch {
			case factor.Op == ir.OpConst:
				return expand(e.Args[1-i], term{scale.weight * factor.Value.Re, scale.factor, nil}, varying, terms)
			case !varying[factor] && scale.factor == nil:
				return expand(e.Args[1-i], term{scale.weight, factor, nil}, varying, terms)
			}
		}
	}
	return false
}

// offsets lists the constant parts of a cell's subscripts.
func offsets(cell *ir.Expr) []int64 {
	all := make([]int64, len(cell.Args))
	for i, sub := range cell.Args {
		all[i] = ir.LinearOf(ir.Unruled(sub)).Const
	}
	return all
}

func regroup(terms []term, x *ir.Var) *ir.Expr {
	slices.SortStableFunc(terms, func(a, b term) int {
		return cmp.Or(cmp.Compare(a.cell.Field.Name, b.cell.Field.Name), slices.Compare(offsets(a.cell), offsets(b.cell)))
	})
	columns := map[int64][]term{}
	for _, t := range terms {
		axis := slices.IndexFunc(t.cell.Args, func(sub *ir.Expr) bool { return ir.Uses(sub, x) })
		offset := offsets(t.cell)[axis]
		columns[offset] = append(columns[offset], t)
	}
	var sums []*ir.Expr
	for _, offset := range slices.Sorted(maps.Keys(columns)) {
		sums = append(sums, weighted(columns[offset]))
	}
	return ir.Add(sums[0], sums[1:]...)
}

// weighted adds up terms, with one product for each weight.
func weighted(terms []term) *ir.Expr {
	var total *ir.Expr
	for len(terms) > 0 {
		first := terms[0]
		var cells []*ir.Expr
		terms = slices.DeleteFunc(terms, func(t term) bool {
			alike := t.weight == first.weight && t.factor == first.factor
			if alike {
				cells = append(cells, t.cell)
			}
			return alike
		})
		sum := byPlanes(cells)
		scale := ir.Const(sum.Type, ir.Value{Re: first.weight})
		if first.factor != nil {
			scale = ir.Mul(first.factor, scale)
		}
		if !scale.Is(1) {
			sum = ir.Mul(scale, sum)
		}
		if total != nil {
			sum = ir.Add(total, sum)
		}
		total = sum
	}
	return total
}

// byPlanes adds up sorted cells, first those of each plane, whose sums neighbouring planes need too.
func byPlanes(cells []*ir.Expr) *ir.Expr {
	var planes []*ir.Expr
	for i, cell := range cells {
		if i > 0 && offsets(cell)[0] == offsets(cells[i-1])[0] {
			planes[len(planes)-1] = ir.Add(planes[len(planes)-1], cell)
		} else {
			planes = append(planes, cell)
		}
	}
	return ir.Add(planes[0], planes[1:]...)
}
