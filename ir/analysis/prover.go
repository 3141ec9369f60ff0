package analysis

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// prover answers one question by Fourier-Motzkin elimination over polynomials: it removes the highest
// atom of an inequality with the help of that atom's bounds, until a constant is left.
type prover struct {
	ring
	facts []*fact
	bound map[*ir.Var]binding
	atoms []*atom
	polys map[*ir.Expr]poly
	// lenient takes powers and left shifts not to overflow, which is no ground for dropping a guard.
	lenient bool
	// absurd is set once the facts are found to contradict each other.
	absurd bool
	// distinct lists polynomials that are not zero.
	distinct []poly
	// fuel is the number of steps left for the task in hand, and goals counts the tasks.
	fuel, goals int
}

// binding is the fact that introduces a variable, and its place among the facts, counted from 1.
type binding struct {
	*fact
	level int
}

// Limits on the work for one fact or one goal, and on how many of the latest conditions are used.
const (
	maxSteps      = 200
	maxConditions = 48
)

func newProver(f Facts) *prover {
	p := &prover{facts: f.list(), bound: map[*ir.Var]binding{}, atoms: []*atom{nil}, polys: map[*ir.Expr]poly{}}
	for i, f := range p.facts {
		if f.let != nil {
			p.bound[f.let.Var] = binding{f, i + 1}
		} else if f.Index != nil {
			p.bound[f.Index] = binding{f, i + 1}
		}
	}
	return p
}

// study learns the facts afresh.
func (p *prover) study() {
	clear(p.polys)
	p.distinct = nil
	for _, a := range p.atoms[1:] {
		a.learned = nil
	}
	for i, f := range p.facts {
		p.fuel = maxSteps
		switch {
		case f.Index != nil:
			index := p.poly(f.Index.Ref())
			if f.Step != nil {
				p.learn(p.plus(p.poly(f.Step), -1))
			}
			p.learn(p.sub(index, p.poly(f.Lo)))
			p.learn(p.sub(p.poly(f.Hi), p.plus(index, 1)))
		case f.cond != nil && len(p.facts)-i <= maxConditions:
			p.assume(f.cond, true)
		}
	}
}

// relation is a condition on integers: all of atLeast are not negative, and unequal is not zero.
type relation struct {
	atLeast []poly
	unequal poly
}

// relationOf returns what it means for cond to have the given truth, if it compares integers.
func (p *prover) relationOf(cond *ir.Expr, truth bool) (relation, bool) {
	if len(cond.Args) != 2 || !isExact(cond.Args[0].Type) || cond.Args[0].Lanes > 0 {
		return relation{}, false
	}
	op := cond.Op
	switch {
	case op == ir.OpInside && truth:
		i := p.poly(cond.Args[0])
		return relation{atLeast: []poly{i, p.sub(p.poly(cond.Args[1]), p.plus(i, 1))}}, true
	case !op.IsComparison():
		return relation{}, false
	case !truth:
		op = [...]ir.Op{ir.OpNe, ir.OpEq, ir.OpGe, ir.OpGt, ir.OpLe, ir.OpLt}[op-ir.OpEq]
	}
	d := p.sub(p.poly(cond.Args[0]), p.poly(cond.Args[1]))
	if op == ir.OpLt || op == ir.OpLe {
		d = d.negated()
	}
	switch {
	case op == ir.OpEq:
		return relation{atLeast: []poly{d, d.negated()}}, true
	case op == ir.OpNe && len(d) > 0:
		return relation{unequal: d}, true
	case op == ir.OpLe || op == ir.OpGe:
		return relation{atLeast: []poly{d}}, true
	}
	return relation{atLeast: []poly{p.plus(d, -1)}}, true
}

// isConjunction reports whether cond has the given truth only if both of its arguments have.
func isConjunction(cond *ir.Expr, truth bool) bool {
	return cond.Op == ir.OpAndAlso && truth || cond.Op == ir.OpOrElse && !truth
}

func (p *prover) assume(cond *ir.Expr, truth bool) {
	if p.fuel--; p.fuel < 0 {
		return
	}
	switch r, ok := p.relationOf(cond, truth); {
	case cond.Op == ir.OpNot:
		p.assume(cond.Args[0], !truth)
	case isConjunction(cond, truth):
		p.assume(cond.Args[0], truth)
		p.assume(cond.Args[1], truth)
	case ok && r.unequal == nil:
		for _, q := range r.atLeast {
			p.learn(q)
		}
	case ok:
		p.distinct = append(p.distinct, r.unequal, r.unequal.negated())
		for _, d := range []poly{r.unequal, r.unequal.negated()} {
			if p.nonnegative(d) {
				p.learn(p.plus(d, -1))
			}
		}
	}
}

// proves reports whether cond is sure to have the given truth.
func (p *prover) proves(cond *ir.Expr, truth bool) bool {
	if p.goals++; p.absurd || p.goals > maxSteps {
		return p.absurd
	}
	p.fuel = maxSteps
	switch r, ok := p.relationOf(cond, truth); {
	case cond.Op == ir.OpConst:
		return cond.Is(1) == truth
	case cond.Op == ir.OpNot:
		return p.proves(cond.Args[0], !truth)
	case isConjunction(cond, truth):
		return p.proves(cond.Args[0], truth) && p.proves(cond.Args[1], truth)
	case isConjunction(cond, !truth):
		return p.proves(cond.Args[0], truth) || p.proves(cond.Args[1], truth)
	case cond.Op == ir.OpInside && !truth:
		i := p.poly(cond.Args[0])
		return p.refutes(i) || p.nonnegative(p.sub(i, p.poly(cond.Args[1])))
	case ok && r.unequal != nil:
		return p.nonzero(r.unequal)
	case ok:
		return !slices.ContainsFunc(r.atLeast, func(q poly) bool { return !p.nonnegative(q) })
	}
	return false
}

func (p *prover) nonnegative(q poly) bool { return p.refutes(p.plus(q.negated(), -1)) }

func (p *prover) positive(q poly) bool { return p.refutes(q.negated()) }

func (p *prover) nonzero(q poly) bool {
	n, _ := q.value()
	if g := q.stride(); g > 1 && n%g != 0 {
		return true
	}
	return slices.ContainsFunc(p.distinct, func(d poly) bool { return slices.Equal(d, q) }) || p.refutes(q) || p.positive(q)
}

// highest returns the atom of q that is to be removed first.
func (p *prover) highest(q poly) atomID { return slices.MaxFunc(q.atoms(), p.compare) }

func (p *prover) compare(x, y atomID) int {
	a, b := p.atoms[x], p.atoms[y]
	return cmp.Or(cmp.Compare(a.level, b.level), cmp.Compare(a.depth, b.depth), cmp.Compare(x, y))
}

// learn records that q is not negative, and what follows from that for lower atoms.
func (p *prover) learn(q poly) {
	q = q.tightened()
	if n, fixed := q.value(); fixed {
		p.absurd = p.absurd || n < 0
		return
	}
	x := p.highest(q)
	a := p.atoms[x]
	if slices.ContainsFunc(a.learned, func(l poly) bool { return slices.Equal(l, q) }) {
		return
	}
	a.learned = append(a.learned, q)
	if p.fuel--; p.fuel > 0 {
		for _, next := range p.without(x, q) {
			p.learn(next)
		}
	}
}

// refutes reports whether q is sure to be negative.
func (p *prover) refutes(q poly) bool {
	q = q.tightened()
	if n, fixed := q.value(); fixed {
		return n < 0
	}
	if p.fuel--; p.fuel < 0 {
		return false
	}
	x := p.highest(q)
	if slices.ContainsFunc(p.without(x, q), p.refutes) {
		return true
	}
	choices := p.atoms[x].choices()
	coef, rest := q.split(x)
	return choices != nil && !slices.ContainsFunc(choices, func(c poly) bool { return !p.refutes(p.add(p.mul(coef, c), rest)) })
}

// without lists polynomials of a lower degree in x that are not negative if q is not.
func (p *prover) without(x atomID, q poly) []poly {
	coef, rest := q.split(x)
	rising := p.nonnegative(coef)
	if !rising {
		if coef = coef.negated(); !p.nonnegative(coef) {
			return nil
		}
	}
	var results []poly
	for _, bound := range slices.Concat(p.inherent(x), p.atoms[x].learned) {
		scale, limit := bound.split(x)
		if rising {
			scale = scale.negated()
		}
		switch {
		case slices.Contains(scale.atoms(), x):
		case slices.Equal(scale, coef):
			results = append(results, p.add(rest, limit))
		case p.nonnegative(scale):
			results = append(results, p.add(p.mul(scale, rest), p.mul(coef, limit)))
		}
	}
	return results
}
