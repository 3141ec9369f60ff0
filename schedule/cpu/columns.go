package cpu

import (
	"cmp"
	"maps"
	"math"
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
// expressions must be shared. Sums of bytes count only if bytes is set.
func byColumns(x *ir.Var, varying map[*ir.Expr]bool, bytes bool) ir.Rewriter {
	done := map[*ir.Expr]*ir.Expr{nil: nil}
	var rewrite ir.Rewriter
	rewrite = func(e *ir.Expr) *ir.Expr {
		if result, ok := done[e]; ok {
			return result
		}
		var terms []term
		if (e.Type.IsReal() || bytes && e.Type == ir.I32) && varying[e] && expand(e, term{weight: 1}, varying, &terms) && len(terms) >= minColumnTerms {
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
	case ir.OpLoad, ir.OpConvert:
		if !ir.IsLoad(loadOf(e)) || e.Op == ir.OpConvert && (e.Type != ir.I32 || math.Abs(scale.weight) > math.MaxUint16) {
			return false
		}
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
				return expand(e.Args[1-i], term{scale.weight * (factor.Value.Re + float64(factor.Value.Int)), scale.factor, nil}, varying, terms)
			case !varying[factor] && scale.factor == nil && e.Type.IsReal():
				return expand(e.Args[1-i], term{scale.weight, factor, nil}, varying, terms)
			}
		}
	}
	return false
}

// loadOf returns the load of a cell that may have been converted.
func loadOf(cell *ir.Expr) *ir.Expr {
	if cell.Op == ir.OpConvert {
		return cell.Args[0]
	}
	return cell
}

// offsets lists the constant parts of a cell's subscripts.
func offsets(cell *ir.Expr) []int64 {
	cell = loadOf(cell)
	all := make([]int64, len(cell.Args))
	for i, sub := range cell.Args {
		all[i] = ir.LinearOf(ir.Unruled(sub)).Const
	}
	return all
}

func regroup(terms []term, x *ir.Var) *ir.Expr {
	slices.SortStableFunc(terms, func(a, b term) int {
		return cmp.Or(cmp.Compare(loadOf(a.cell).Field.Name, loadOf(b.cell).Field.Name), slices.Compare(offsets(a.cell), offsets(b.cell)))
	})
	columns := map[int64][]term{}
	for _, t := range terms {
		axis := slices.IndexFunc(loadOf(t.cell).Args, func(sub *ir.Expr) bool { return ir.Uses(sub, x) })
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
		if !sum.Type.IsReal() {
			scale = ir.Number(sum.Type, int64(first.weight))
		}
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
