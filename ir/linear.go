package ir

import "slices"

// Linear is an I64 expression as a constant plus a sum of terms, no two of which have equal atoms.
type Linear struct {
	Terms []Term
	Const int64
}

// Term is a nonzero multiple of an expression that is not itself a sum or a multiple.
type Term struct {
	Coef int64
	Atom *Expr
}

// linearDepth bounds how far LinearOf looks, and with that its time on a graph with much sharing.
const linearDepth = 12

// LinearOf splits e into terms, in order of first appearance.
func LinearOf(e *Expr) Linear { return linearOf(e, linearDepth) }

func linearOf(e *Expr, depth int) Linear {
	if n, ok := e.Int(); ok {
		return Linear{Const: n}
	}
	if e.Type == I64 && e.Lanes == 0 && depth > 0 {
		arg := func(i int) Linear { return linearOf(e.Args[i], depth-1) }
		switch e.Op {
		case OpNeg:
			return arg(0).Scale(-1)
		case OpAdd:
			return arg(0).Add(arg(1))
		case OpSub:
			return arg(0).Sub(arg(1))
		case OpMul:
			a, b := arg(0), arg(1)
			if len(a.Terms) == 0 {
				return b.Scale(a.Const)
			}
			if len(b.Terms) == 0 {
				return a.Scale(b.Const)
			}
		}
	}
	return Linear{Terms: []Term{{1, e}}}
}

// Add returns l + m.
func (l Linear) Add(m Linear) Linear {
	sum := Linear{append(make([]Term, 0, len(l.Terms)+len(m.Terms)), l.Terms...), l.Const + m.Const}
	for _, t := range m.Terms {
		if i := slices.IndexFunc(sum.Terms, func(s Term) bool { return Equal(s.Atom, t.Atom) }); i >= 0 {
			sum.Terms[i].Coef += t.Coef
		} else {
			sum.Terms = append(sum.Terms, t)
		}
	}
	sum.Terms = slices.DeleteFunc(sum.Terms, func(t Term) bool { return t.Coef == 0 })
	return sum
}

// Sub returns l - m.
func (l Linear) Sub(m Linear) Linear { return l.Add(m.Scale(-1)) }

// Scale returns l * c.
func (l Linear) Scale(c int64) Linear {
	scaled := Linear{Const: l.Const * c}
	for _, t := range l.Terms {
		if t.Coef*c != 0 {
			scaled.Terms = append(scaled.Terms, Term{t.Coef * c, t.Atom})
		}
	}
	return scaled
}

// Split returns coef and rest such that l is coef*v + rest. It fails if rest would still use v.
func (l Linear) Split(v *Var) (coef int64, rest Linear, ok bool) {
	rest.Const = l.Const
	for _, t := range l.Terms {
		switch {
		case t.Atom.Op == OpVar && t.Atom.Var == v:
			coef = t.Coef
		case Uses(t.Atom, v):
			return 0, Linear{}, false
		default:
			rest.Terms = append(rest.Terms, t)
		}
	}
	return coef, rest, true
}

// Expr builds the expression as a person would write it: added terms, subtracted terms, the constant.
func (l Linear) Expr() *Expr {
	var sum *Expr
	join := func(coef int64, atom *Expr) {
		op := OpAdd
		if coef < 0 && sum != nil {
			op, coef = OpSub, -coef
		}
		switch {
		case atom == nil:
			atom = Int(coef)
		case coef == -1:
			atom = New(OpNeg, I64, atom)
		case coef != 1:
			atom = New(OpMul, I64, Int(coef), atom)
		}
		if sum != nil {
			atom = New(op, I64, sum, atom)
		}
		sum = atom
	}
	for _, t := range l.Terms {
		if t.Coef > 0 {
			join(t.Coef, t.Atom)
		}
	}
	constant := l.Const
	if sum == nil && constant > 0 {
		join(constant, nil)
		constant = 0
	}
	for _, t := range l.Terms {
		if t.Coef < 0 {
			join(t.Coef, t.Atom)
		}
	}
	if sum == nil || constant != 0 {
		join(constant, nil)
	}
	return sum
}

// Distance returns a - b if both are I64 scalars and that is a constant.
func Distance(a, b *Expr) (int64, bool) {
	if a.Type != I64 || b.Type != I64 || a.Lanes > 0 || b.Lanes > 0 {
		return 0, false
	}
	l, m := LinearOf(a), LinearOf(b)
	d := l.Sub(m)
	overflows := (l.Const < m.Const) != (d.Const < 0)
	return d.Const, len(d.Terms) == 0 && !overflows
}
