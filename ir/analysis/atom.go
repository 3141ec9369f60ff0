package analysis

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// atom is an integer that is not a polynomial of others: a variable, a quotient, a load and so on.
type atom struct {
	// expr is the first expression that was found to have this value, and op what it computes from args.
	expr *ir.Expr
	op   ir.Op
	args []poly
	// level is the place among the facts of the innermost index that the atom uses, and depth how deeply
	// it nests other atoms. Proofs remove the atom that is highest in these first.
	level, depth int
	// learned lists polynomials that are not negative and have this as their highest atom.
	learned []poly
	// equal, if known is set, is a polynomial of lower atoms with the same value.
	equal poly
	known bool
}

// maxAtoms bounds the time spent on a large expression.
const maxAtoms = 1024

// poly returns the integer e as a polynomial.
func (p *prover) poly(e *ir.Expr) poly {
	result, ok := p.polys[e]
	if ok || p.overflowed {
		return result
	}
	result = p.expand(e)
	if p.overflowed && len(p.atoms) < maxAtoms {
		p.overflowed = false
		result = p.opaque(e)
	}
	p.polys[e] = result
	return result
}

func (p *prover) expand(e *ir.Expr) poly {
	if n, ok := e.Int(); ok && (n >= 0 || e.Type.IsSigned()) {
		return p.checked(constant(n))
	}
	switch {
	case e.Op == ir.OpVar:
		return p.variable(e)
	case e.Op == ir.OpLoad:
		return p.intern(e, e.Op, p.arguments(e)...)
	case e.Op == ir.OpLookup:
		return p.lookup(e, p.arguments(e))
	case e.Op == ir.OpConvert && e.Type == ir.I64 && isExact(e.Args[0].Type):
		return p.poly(e.Args[0])
	case e.Type != ir.I64 && (e.Type != ir.I32 || e.Op != ir.OpAnd) || e.Lanes > 0: // a mask cannot overflow
		return p.opaque(e)
	}
	switch e.Op {
	case ir.OpNeg:
		return p.poly(e.Args[0]).negated()
	case ir.OpSelect:
		return p.intern(e, e.Op, p.opaque(e.Args[0]), p.poly(e.Args[1]), p.poly(e.Args[2]))
	case ir.OpAbs:
		a := p.poly(e.Args[0])
		return p.intern(e, ir.OpAbs, a, a.negated())
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpMod, ir.OpWrap, ir.OpAnd, ir.OpShl, ir.OpShr,
		ir.OpXor, ir.OpPow, ir.OpMin, ir.OpMax, ir.OpClamp, ir.OpMirror:
		return p.binary(e, p.poly(e.Args[0]), p.poly(e.Args[1]))
	}
	return p.opaque(e)
}

// isExact reports whether I64 holds every value of t.
func isExact(t ir.Type) bool { return t == ir.Bool || t.IsInteger() && t != ir.U64 }

func (p *prover) binary(e *ir.Expr, a, b poly) poly {
	remainder := func(m poly) poly { return p.sub(a, p.mul(m, p.intern(e, ir.OpDiv, a, m))) }
	n, fixed := b.value()
	shift := fixed && 0 <= n && n < 32
	switch {
	case e.Op == ir.OpAdd:
		return p.add(a, b)
	case e.Op == ir.OpSub:
		return p.sub(a, b)
	case e.Op == ir.OpMul:
		return p.mul(a, b)
	case e.Op == ir.OpMod || e.Op == ir.OpWrap:
		return remainder(b)
	case e.Op == ir.OpAnd && fixed && n > 0 && n&(n+1) == 0:
		return remainder(constant(n + 1))
	case e.Op == ir.OpDiv && fixed && n == 1:
		return a
	case e.Op == ir.OpShr && shift:
		return p.intern(e, ir.OpDiv, a, constant(1<<n))
	case e.Op == ir.OpShl && shift:
		return p.mul(a, constant(1<<n))
	case e.Op == ir.OpShl && p.lenient:
		return p.mul(a, p.intern(e, ir.OpPow, constant(2), b))
	}
	return p.intern(e, e.Op, a, b)
}

// lookup returns the entry of a table if its place is known, and otherwise an atom.
func (p *prover) lookup(e *ir.Expr, subs []poly) poly {
	var at int64
	for axis, extent := range e.Table.Shape {
		n, fixed := subs[axis].value()
		if !fixed || n < 0 || n >= extent {
			return p.intern(e, e.Op, subs...)
		}
		at = at*extent + n
	}
	return p.poly(ir.Const(e.Type, e.Table.Values[at]))
}

func (p *prover) arguments(e *ir.Expr) []poly {
	args := make([]poly, len(e.Args))
	for i, a := range e.Args {
		args[i] = p.poly(a)
	}
	return args
}

// variable returns the value of a let, the start of a range plus a number of steps, or an atom.
func (p *prover) variable(e *ir.Expr) poly {
	f := p.bound[e.Var]
	switch {
	case f.fact != nil && f.let != nil:
		return p.poly(f.let.Value)
	case f.fact != nil && f.Step != nil:
		return p.add(p.poly(f.Lo), p.mul(p.poly(f.Step), p.intern(e, ir.OpVar)))
	}
	return p.intern(e, ir.OpVar)
}

// opaque returns an atom for an expression of which nothing is known but its type.
func (p *prover) opaque(e *ir.Expr) poly { return p.intern(e, ir.OpIntrinsic) }

// intern returns the atom for op applied to args, or the polynomial that it is known to equal.
func (p *prover) intern(e *ir.Expr, op ir.Op, args ...poly) poly {
	for id := 1; id < len(p.atoms); id++ {
		a := p.atoms[id]
		if a.op != op || a.expr.Var != e.Var || a.expr.Field != e.Field || a.expr.Table != e.Table ||
			!slices.EqualFunc(a.args, args, slices.Equal) || op == ir.OpIntrinsic && !ir.Equal(a.expr, e) {
			continue
		}
		return p.resolved(single(atomID(id)))
	}
	if len(p.atoms) >= maxAtoms {
		p.overflowed = true
		return nil
	}
	a := &atom{expr: e, op: op, args: args, level: p.bound[e.Var].level}
	if op == ir.OpIntrinsic {
		a.level, a.depth = math.MaxInt, 1
	}
	for _, arg := range args {
		for _, x := range arg.atoms() {
			a.level, a.depth = max(a.level, p.atoms[x].level), max(a.depth, p.atoms[x].depth+1)
		}
	}
	p.atoms = append(p.atoms, a)
	return single(atomID(len(p.atoms) - 1))
}

// resolved replaces the atoms of q that are known to equal something else.
func (p *prover) resolved(q poly) poly {
	for _, x := range q.atoms() {
		if a := p.atoms[x]; a.known {
			coef, rest := q.split(x)
			return p.resolved(p.add(p.mul(coef, a.equal), rest))
		}
	}
	return q
}

// inherent lists polynomials that are not negative because of what the atom x computes.
func (p *prover) inherent(x atomID) []poly {
	a, self := p.atoms[x], single(x)
	between := func(lo, hi poly) []poly { return []poly{p.sub(self, lo), p.sub(hi, self)} }
	switch a.op {
	case ir.OpVar:
		if f := p.bound[a.expr.Var]; a.expr.Var.Role == ir.Size || f.fact != nil && f.Step != nil {
			return []poly{self}
		}
	case ir.OpMin:
		return []poly{p.sub(a.args[0], self), p.sub(a.args[1], self)}
	case ir.OpMax:
		return []poly{p.sub(self, a.args[0]), p.sub(self, a.args[1])}
	case ir.OpAbs:
		return []poly{self, p.sub(self, a.args[0]), p.sub(self, a.args[1])}
	case ir.OpDiv:
		return p.quotientBounds(self, a.args[0], a.args[1])
	case ir.OpClamp, ir.OpMirror:
		if p.positive(a.args[1]) {
			return between(nil, p.plus(a.args[1], -1))
		}
	case ir.OpAnd:
		if i := slices.IndexFunc(a.args, p.nonnegative); i >= 0 {
			return between(nil, a.args[i])
		}
	case ir.OpShr:
		if p.nonnegative(a.args[0]) {
			return between(nil, a.args[0])
		}
	case ir.OpPow:
		if p.lenient && p.positive(a.args[0]) {
			return []poly{p.plus(self, -1)}
		}
	case ir.OpLookup:
		if lo, hi, ok := tableExtremes(a.expr); ok && max(width(lo), width(hi)) < maxCoefBits {
			return between(constant(lo), constant(hi))
		}
	}
	switch a.expr.Type {
	case ir.Bool:
		return between(nil, constant(1))
	case ir.U8:
		return between(nil, constant(math.MaxUint8))
	case ir.U32:
		return []poly{self}
	}
	return nil
}

func (p *prover) quotientBounds(q, dividend, divisor poly) []poly {
	if !p.positive(divisor) {
		return nil
	}
	remainder := p.sub(dividend, p.mul(q, divisor))
	bounds := []poly{remainder, p.sub(p.plus(divisor, -1), remainder)}
	if p.nonnegative(dividend) {
		bounds = append(bounds, q)
	}
	return bounds
}

// choices lists polynomials of which the atom is sure to equal one.
func (a *atom) choices() []poly {
	switch a.op {
	case ir.OpMin, ir.OpMax, ir.OpAbs:
		return a.args
	case ir.OpSelect:
		return a.args[1:]
	}
	return nil
}
