package analysis

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// Extremes returns bounds, both included, on the I64 e while its indices run over ranges, which must not
// be empty. The bounds use none of those indices. They are reached if e is linear in the indices and no
// range has a step or uses another's index. It fails if e depends on the indices in some way that it
// cannot follow, such as through a field.
func (f Facts) Extremes(e *ir.Expr, ranges ...ir.Range) (lo, hi *ir.Expr, ok bool) {
	lo, hi = e, e
	for i, r := range slices.Backward(ranges) {
		s := &sweeper{facts: f.With(ranges[:i+1]...), over: r, done: map[*ir.Expr]interval{}}
		if lo, hi = s.interval(lo).lo, s.interval(hi).hi; lo == nil || hi == nil {
			return nil, nil, false
		}
	}
	return lo, hi, true
}

// interval holds bounds that are both included. They are nil if unknown.
type interval struct{ lo, hi *ir.Expr }

// sweeper finds the intervals that expressions cover as one index runs over its range.
type sweeper struct {
	facts Facts
	over  ir.Range
	done  map[*ir.Expr]interval
}

func (s *sweeper) interval(e *ir.Expr) interval {
	if known, ok := s.done[e]; ok {
		return known
	}
	linear := ir.LinearOf(e)
	sum := interval{ir.Int(linear.Const), ir.Int(linear.Const)}
	for _, t := range linear.Terms {
		part := s.scaled(s.atom(t.Atom), ir.Int(t.Coef))
		if part.lo == nil {
			sum = part
			break
		}
		sum = interval{ir.Add(sum.lo, part.lo), ir.Add(sum.hi, part.hi)}
	}
	s.done[e] = sum
	return sum
}

func (s *sweeper) scaled(v interval, by *ir.Expr) interval {
	if v.lo == nil {
		return v
	}
	a, b := ir.Mul(v.lo, by), ir.Mul(v.hi, by)
	switch {
	case s.facts.Proves(ir.Compare(ir.OpGe, by, ir.Int(0))):
		return interval{a, b}
	case s.facts.Proves(ir.Compare(ir.OpLe, by, ir.Int(0))):
		return interval{b, a}
	}
	return interval{ir.Min(a, b), ir.Max(a, b)}
}

func (s *sweeper) atom(e *ir.Expr) interval {
	if !ir.Uses(e, s.over.Index) {
		return interval{e, e}
	}
	switch e.Op {
	case ir.OpVar:
		return interval{s.over.Lo, ir.Plus(s.over.Hi, -1)}
	case ir.OpLookup:
		if lo, hi, ok := tableExtremes(e); ok {
			return interval{ir.Int(lo), ir.Int(hi)}
		}
	case ir.OpMul, ir.OpDiv, ir.OpMod, ir.OpWrap, ir.OpClamp, ir.OpMirror:
		return s.byInvariant(e.Op, e.Args[0], e.Args[1])
	case ir.OpMin, ir.OpMax, ir.OpSelect:
		a, b := s.interval(e.Args[len(e.Args)-2]), s.interval(e.Args[len(e.Args)-1])
		switch {
		case a.lo == nil || b.lo == nil:
		case e.Op == ir.OpMin:
			return interval{ir.Min(a.lo, b.lo), ir.Min(a.hi, b.hi)}
		case e.Op == ir.OpMax:
			return interval{ir.Max(a.lo, b.lo), ir.Max(a.hi, b.hi)}
		default:
			return interval{ir.Min(a.lo, b.lo), ir.Max(a.hi, b.hi)}
		}
	}
	return interval{}
}

// byInvariant bounds op applied to a and b, where only one of the two varies.
func (s *sweeper) byInvariant(op ir.Op, a, b *ir.Expr) interval {
	if op == ir.OpMul && ir.Uses(b, s.over.Index) {
		a, b = b, a
	}
	switch {
	case ir.Uses(b, s.over.Index):
		return interval{}
	case op == ir.OpMul:
		return s.scaled(s.interval(a), b)
	case !op.IsRule() && !s.facts.Proves(ir.Less(ir.Int(0), b)):
		return interval{}
	case op != ir.OpDiv:
		return interval{ir.Int(0), ir.Plus(b, -1)}
	}
	v := s.interval(a)
	if v.lo == nil {
		return v
	}
	return interval{ir.Div(v.lo, b), ir.Div(v.hi, b)}
}

// tableExtremes returns the least and greatest integer that a lookup can give.
func tableExtremes(lookup *ir.Expr) (lo, hi int64, ok bool) {
	lo, hi = math.MaxInt64, math.MinInt64
	for _, n := range reachable(lookup) {
		lo, hi = min(lo, n), max(hi, n)
	}
	return lo, hi, lo <= hi && isExact(lookup.Type)
}

// reachable lists the integers of a table that agree with the constant subscripts of lookup.
func reachable(lookup *ir.Expr) []int64 {
	var values []int64
entries:
	for at, v := range lookup.Table.Values {
		rest := int64(at)
		for axis, extent := range slices.Backward(lookup.Table.Shape) {
			if n, fixed := lookup.Args[axis].Int(); fixed && n != rest%extent {
				continue entries
			}
			rest /= extent
		}
		values = append(values, v.Int)
	}
	return values
}
