package infer

import (
	"cmp"
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// limit is the bound that one subscript sets on an index.
type limit struct {
	subscript
	bound *ir.Expr
}

// side holds the limits on one end of a range.
type side struct {
	upper  bool
	limits []limit
}

// tighter reports whether the bound a is sure to allow no more than b does.
func (s side) tighter(a, b *ir.Expr) bool {
	if s.upper {
		return atMost(a, b)
	}
	return atMost(b, a)
}

func atMost(a, b *ir.Expr) bool {
	if d, ok := ir.Distance(a, b); ok {
		return d <= 0
	}
	return analysis.Facts{}.Proves(ir.Compare(ir.OpLe, a, b))
}

// binding returns the limits that no other makes redundant.
func (s side) binding() []limit {
	var kept []limit
	for _, l := range s.limits {
		if !slices.ContainsFunc(kept, func(k limit) bool { return s.tighter(k.bound, l.bound) }) {
			kept = append(slices.DeleteFunc(kept, func(k limit) bool { return s.tighter(l.bound, k.bound) }), l)
		}
	}
	return kept
}

func (s side) bound() *ir.Expr {
	var bounds []*ir.Expr
	for _, l := range s.binding() {
		bounds = append(bounds, l.bound)
	}
	if s.upper {
		return ir.Min(bounds[0], bounds[1:]...)
	}
	return ir.Max(bounds[0], bounds[1:]...)
}

// limits returns what the subscripts of x allow.
func (sv *solver) limits(x *index) (lower, upper side) {
	upper.upper = true
	// require adds the limit under which slack is not negative.
	require := func(s subscript, slack *ir.Expr) {
		switch c, rest, _ := ir.LinearOf(slack).Split(x.Index); {
		case c > 0:
			lower.limits = append(lower.limits, limit{s, floorDiv(ir.Linear{Const: c - 1}.Sub(rest), c)})
		case c < 0:
			upper.limits = append(upper.limits, limit{s, floorDiv(rest.Add(ir.Linear{Const: -c}), -c)})
		}
	}
	for _, s := range x.limiting {
		lo, hi := sv.extremes(s.value, x)
		if lo != nil {
			require(s, lo)
		}
		if hi != nil {
			require(s, ir.Sub(ir.Plus(s.extent, -1), hi))
		}
	}
	return lower, upper
}

// floorDiv returns l / c rounded down, with the terms that c divides taken out of the division.
func floorDiv(l ir.Linear, c int64) *ir.Expr {
	whole, rest := ir.Linear{}, ir.Linear{Const: l.Const}
	for _, t := range l.Terms {
		if t.Coef%c == 0 {
			whole.Terms = append(whole.Terms, ir.Term{Coef: t.Coef / c, Atom: t.Atom})
		} else {
			rest.Terms = append(rest.Terms, t)
		}
	}
	return ir.Add(whole.Expr(), ir.Div(rest.Expr(), ir.Int(c)))
}

// extremes returns the least and greatest value of e over every index but keep. Either is nil if it is unknown.
func (sv *solver) extremes(e *ir.Expr, keep *index) (lo, hi *ir.Expr) {
	var ranges []ir.Range
	for _, x := range sv.behind(e) {
		switch {
		case x == keep:
		case x.Lo == nil:
			return nil, nil
		default:
			ranges = append(ranges, x.Range)
		}
	}
	foreign := func(v *ir.Var) bool { return v.Role == ir.Index && sv.indices[v] == nil }
	if slices.ContainsFunc(append(ir.Bounds(ranges), e), func(b *ir.Expr) bool { return slices.ContainsFunc(sv.free.Of(b), foreign) }) {
		return nil, nil
	}
	var fixed, varying ir.Linear
	linear := ir.LinearOf(e)
	for _, t := range linear.Terms {
		if ir.Uses(t.Atom, ir.Indices(ranges)...) {
			varying.Terms = append(varying.Terms, t)
		} else {
			fixed.Terms = append(fixed.Terms, t)
		}
	}
	fixed.Const = linear.Const
	if lo, hi = span(varying, ranges); lo == nil {
		return nil, nil
	}
	return ir.Add(fixed.Expr(), lo), ir.Add(fixed.Expr(), hi)
}

// span returns the least and greatest value of l over ranges, or nils.
func span(l ir.Linear, ranges []ir.Range) (lo, hi *ir.Expr) {
	e := l.Expr()
	if slices.ContainsFunc(l.Terms, func(t ir.Term) bool { return t.Atom.Op != ir.OpVar }) {
		if lo, hi, ok := enumerate(e, ranges); ok {
			return ir.Int(lo), ir.Int(hi)
		}
	}
	dense := slices.Clone(ranges)
	for i, r := range dense {
		if r.Step != nil {
			steps := ir.Div(ir.Plus(ir.Sub(r.Hi, r.Lo), -1), r.Step)
			dense[i].Hi, dense[i].Step = ir.Plus(ir.Add(r.Lo, ir.Mul(steps, r.Step)), 1), nil
		}
	}
	if lo, hi, ok := (analysis.Facts{}).Extremes(e, dense...); ok {
		return lo, hi
	}
	if analysis.ReadsField(e) || slices.ContainsFunc(ir.Bounds(ranges), usesAnIndex) {
		return nil, nil
	}
	return search(ir.OpLeast, e, ranges), search(ir.OpGreatest, e, ranges)
}

func usesAnIndex(e *ir.Expr) bool {
	return ir.Contains(e, func(n *ir.Expr) bool { return n.Op == ir.OpVar && n.Var.Role == ir.Index })
}

// search returns the expression that finds an extreme of e at run time, and gives 0 if there is none.
func search(op ir.Op, e *ir.Expr, ranges []ir.Range) *ir.Expr {
	fresh := map[*ir.Var]*ir.Expr{}
	reduction := &ir.Expr{Op: op, Type: ir.I64, Ranges: slices.Clone(ranges)}
	var nonempty []*ir.Expr
	for i, r := range ranges {
		reduction.Ranges[i].Index = new(*r.Index)
		fresh[r.Index] = reduction.Ranges[i].Index.Ref()
		nonempty = append(nonempty, ir.Less(r.Lo, r.Hi))
	}
	return ir.Select(ir.All(nonempty...), reduction.With(ir.Substitute(fresh)(e)), ir.Int(0))
}

// maxEnumerated is the number of points up to which an offset's extremes are found by trying them all.
const maxEnumerated = 4096

// enumerate evaluates e at each point of ranges, if they are constant and small and e uses nothing else.
func enumerate(e *ir.Expr, ranges []ir.Range) (lo, hi int64, ok bool) {
	points := int64(1)
	for _, r := range ranges {
		n, constant := r.Count().Int()
		if !constant || r.Lo.Op != ir.OpConst || n == 0 || n > maxEnumerated/points {
			return 0, 0, false
		}
		points *= n
	}
	lo, hi = math.MaxInt64, math.MinInt64
	values, known := map[*ir.Var]int64{}, true
	for point := range points {
		for _, r := range ranges {
			n, step := r.Count().Value.Int, cmp.Or(r.Step, ir.Int(1)).Value.Int
			values[r.Index], point = r.Lo.Value.Int+point%n*step, point/n
		}
		v, err := ir.Eval(e, func(leaf *ir.Expr) (ir.Value, error) {
			n, found := values[leaf.Var]
			known = known && found
			return ir.Value{Int: n}, nil
		})
		if !known {
			return 0, 0, false
		}
		if err == nil { // a point that faults reads no cell
			lo, hi = min(lo, v.Int), max(hi, v.Int)
		}
	}
	return lo, hi, lo <= hi
}
