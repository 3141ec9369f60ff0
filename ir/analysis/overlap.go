package analysis

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// Overlap says at which points of a sweep two accesses may touch one cell.
type Overlap uint8

// The overlaps, from the least to the most.
const (
	Never     Overlap = iota
	SamePoint         // only when both are made by one point
	AnyPoints
)

// Access is a read or a write that each point of a sweep may make.
type Access struct {
	Field *ir.Field
	// Subs name the cell, with any boundary rule applied.
	Subs []*ir.Expr
	// Ranges are those of its indices that are not the sweep's: a store's own, or those of reductions.
	Ranges []ir.Range
	// When, if set, holds whenever the access is made.
	When *ir.Expr
}

// Overlap tells whether a and b may touch one cell, each at some point of ranges.
func (f Facts) Overlap(ranges []ir.Range, a, b Access) Overlap {
	return f.meeting(ranges, a, b).solve(false)
}

// meeting is the system of equations that holds when two accesses touch one cell. The second access has
// indices of its own.
type meeting struct {
	facts Facts
	// equal lists pairs that are equal, and indices the pairs that are equal if the two points are one.
	equal, indices [][2]*ir.Expr
	// ranges holds the ranges of both accesses.
	ranges []ir.Range
}

func (f Facts) meeting(ranges []ir.Range, a, b Access) meeting {
	if a.Field != b.Field {
		return meeting{equal: [][2]*ir.Expr{{ir.Int(0), ir.Int(1)}}}
	}
	second := slices.Concat(ranges, b.Ranges)
	renamed := map[*ir.Var]*ir.Expr{}
	for i, r := range second {
		index := *r.Index
		second[i].Index, renamed[r.Index] = &index, index.Ref()
	}
	rename := ir.Substitute(renamed)
	m := meeting{ranges: slices.Concat(ranges, a.Ranges, rename.Ranges(second))}
	m.facts = f.With(m.ranges...).Assume(a.When).Assume(rename(b.When))
	for _, r := range ranges {
		m.indices = append(m.indices, [2]*ir.Expr{r.Index.Ref(), renamed[r.Index]})
	}
	for i := range a.Subs {
		m.equal = append(m.equal, [2]*ir.Expr{a.Subs[i], rename(b.Subs[i])})
	}
	for _, x := range zeros(a.When, maxConditions) {
		for _, y := range zeros(b.When, maxConditions) {
			m.equal = append(m.equal, [2]*ir.Expr{x, rename(y)})
		}
	}
	return m
}

// zeros lists up to limit I64 expressions that are zero when cond holds.
func zeros(cond *ir.Expr, limit int) []*ir.Expr {
	switch {
	case cond == nil || limit == 0:
	case cond.Op == ir.OpAndAlso:
		return append(zeros(cond.Args[0], limit/2), zeros(cond.Args[1], limit/2)...)
	case !cond.Op.IsComparison() || cond.Args[0].Type != ir.I64:
	case cond.Op == ir.OpEq:
		return []*ir.Expr{ir.Sub(cond.Args[0], cond.Args[1])}
	case cond.Op == ir.OpNe && isBit(cond.Args[0]) && isBit(cond.Args[1]):
		return []*ir.Expr{ir.Add(cond.Args[0], cond.Args[1], ir.Int(-1))}
	}
	return nil
}

func isBit(e *ir.Expr) bool {
	return e.Is(0) || e.Is(1) || e.Op == ir.OpMod && e.Args[1].Is(2) || e.Op == ir.OpAnd && e.Args[1].Is(1)
}

// maxCases bounds how many combinations of table rows are tried one by one.
const maxCases = 1024

// solve finds the overlap. If reasoning alone fails, it tries each value of the indices that select from tables.
func (m meeting) solve(lenient bool) Overlap {
	overlap := m.solver(lenient, nil).run()
	if overlap != AnyPoints {
		return overlap
	}
	cases := m.cases()
	if len(cases) <= 1 {
		return AnyPoints
	}
	overlap = Never
	for _, values := range cases {
		if overlap = max(overlap, m.solver(lenient, values).run()); overlap == AnyPoints {
			break
		}
	}
	return overlap
}

// cases lists the combinations of values of the indices that select from tables and have constant ranges.
func (m meeting) cases() [][]*ir.Let {
	var lookups []*ir.Expr
	for _, pair := range m.equal {
		for e := range ir.Walk(pair[:]...) {
			if e.Op == ir.OpLookup {
				lookups = append(lookups, e)
			}
		}
	}
	cases := [][]*ir.Let{nil}
	for _, r := range m.ranges {
		lo, fixed := r.Lo.Int()
		count, counted := r.Count().Int()
		if !fixed || !counted || r.Step != nil || !slices.ContainsFunc(lookups, func(e *ir.Expr) bool { return ir.Uses(e, r.Index) }) {
			continue
		}
		if count > int64(maxCases/max(len(cases), 1)) {
			return nil
		}
		var more [][]*ir.Let
		for _, c := range cases {
			for i := range count {
				more = append(more, append(slices.Clip(c), &ir.Let{Var: r.Index, Value: ir.Int(lo + i)}))
			}
		}
		cases = more
	}
	return cases
}

// solver draws conclusions from a meeting, each of which is that an atom equals something else.
type solver struct {
	*prover
	equal, indices [][2]*ir.Expr
	// implied lists further polynomials that are zero.
	implied []poly
}

func (m meeting) solver(lenient bool, values []*ir.Let) *solver {
	s := &solver{prover: newProver(m.facts), equal: m.equal, indices: m.indices}
	s.lenient = lenient
	for _, let := range values {
		s.bound[let.Var] = binding{fact: &fact{let: let}}
	}
	return s
}

func (s *solver) run() Overlap {
	studied := false
	for range maxSteps {
		equations := s.differences(s.equal)
		for _, q := range s.implied {
			equations = append(equations, s.resolved(q))
		}
		// Most systems are settled without the facts, so those are learned only when needed.
		if s.absurd || slices.ContainsFunc(equations, s.impossible) {
			return s.unlessOverflowed(Never)
		}
		switch {
		case slices.ContainsFunc(equations, s.matchDigits), studied && slices.ContainsFunc(equations, s.eliminate):
			clear(s.polys)
			studied = false
		case !studied:
			s.study()
			studied = true
		case !slices.ContainsFunc(s.differences(s.indices), func(d poly) bool { return !isAmong(d, equations) }):
			return s.unlessOverflowed(SamePoint)
		default:
			return AnyPoints
		}
	}
	return AnyPoints
}

// isAmong reports whether one of equations, none of which is impossible, says that d is zero.
func isAmong(d poly, equations []poly) bool {
	return slices.ContainsFunc(equations, func(q poly) bool {
		q = q.tightened()
		return slices.Equal(q, d) || slices.Equal(q, d.negated())
	})
}

func (s *solver) unlessOverflowed(o Overlap) Overlap {
	if s.overflowed {
		return AnyPoints
	}
	return o
}

// differences lists the differences of the pairs that are not plainly equal.
func (s *solver) differences(pairs [][2]*ir.Expr) []poly {
	var all []poly
	for _, pair := range pairs {
		if d := s.sub(s.poly(pair[0]), s.poly(pair[1])); len(d) > 0 {
			all = append(all, d)
		}
	}
	return all
}

func (s *solver) impossible(equation poly) bool {
	s.fuel = maxSteps
	return s.nonzero(equation)
}

// matchDigits looks for two atoms such that the equation is c*(x - y) + rest = 0 with rest smaller than c,
// as with the digits of a number. It concludes that they are equal.
func (s *solver) matchDigits(equation poly) bool {
	atoms := equation.atoms()
	slices.SortFunc(atoms, s.compare)
	for i, x := range atoms {
		for _, y := range atoms[:i] {
			c, rest := equation.split(x)
			d, rest := rest.split(y)
			s.fuel = maxSteps
			if len(d) > 0 && slices.Equal(c, d.negated()) && (s.exceeds(c, rest) || s.exceeds(d, rest)) {
				s.identify(x, y)
				return true
			}
		}
	}
	return false
}

// exceeds reports whether c is sure to be greater than the magnitude of rest, or nonzero if there is no rest.
func (s *solver) exceeds(c, rest poly) bool {
	if len(rest) > 0 {
		return s.positive(s.sub(c, rest)) && s.positive(s.add(c, rest))
	}
	// A sweep that divides by zero stops, so to a lenient solver every divisor is nonzero.
	return s.nonzero(c) || s.lenient && slices.ContainsFunc(s.atoms[1:], func(a *atom) bool {
		return a.op == ir.OpDiv && slices.Equal(a.args[1].tightened(), c.tightened())
	})
}

// identify records that x equals y, and so that their arguments are equal if they apply one injective function.
func (s *solver) identify(x, y atomID) {
	a, b := s.atoms[x], s.atoms[y]
	a.equal, a.known = single(y), true
	if a.op != b.op || a.expr.Table != b.expr.Table {
		return
	}
	switch {
	case a.op == ir.OpXor && (slices.Equal(a.args[0], b.args[0]) || slices.Equal(a.args[1], b.args[1])):
	case a.op == ir.OpLookup && distinctEntries(a.expr, b.expr):
	default:
		return
	}
	for i := range a.args {
		s.implied = append(s.implied, s.sub(a.args[i], b.args[i]))
	}
}

// distinctEntries reports whether two lookups select from the same entries, of which no two are equal.
func distinctEntries(a, b *ir.Expr) bool {
	values := reachable(a)
	sameEntries := slices.EqualFunc(a.Args, b.Args, func(x, y *ir.Expr) bool {
		return x.Op != ir.OpConst && y.Op != ir.OpConst || ir.Equal(x, y)
	})
	slices.Sort(values)
	return sameEntries && len(values) == len(slices.Compact(values))
}

// eliminate solves the equation for its highest variable, if that has a coefficient of 1 or -1.
func (s *solver) eliminate(equation poly) bool {
	if n, _ := equation.value(); len(equation.atoms()) == 0 || n%equation.stride() != 0 {
		return false
	}
	equation = equation.tightened()
	x := s.highest(equation)
	coef, rest := equation.split(x)
	n, fixed := coef.value()
	if s.atoms[x].op != ir.OpVar || !fixed || n*n != 1 {
		return false
	}
	s.atoms[x].equal, s.atoms[x].known = s.mul(rest, constant(-n)), true
	return true
}
