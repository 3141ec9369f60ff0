package pass

import (
	"math"

	"github.com/stencilc/stencilc/ir"
)

// fold applies to e the rules that hold anywhere. Its operands are simplified, and it evaluates them all.
func (s *simplifier) fold(e *ir.Expr) *ir.Expr {
	if len(e.Args) == 0 || isImpure(e) {
		return e
	}
	if constant := evaluate(e); constant != nil {
		return constant
	}
	a, b := e.Args[0], e.Args[len(e.Args)-1]
	switch {
	case e.Op == ir.OpNot:
		return ir.Not(a)
	case e.Op == ir.OpConvert:
		return convert(e.Type, a)
	case e.Op == ir.OpWrap:
		return e.With(unwrapped(a, b), b)
	case e.Type == ir.I64 && ir.OpNeg <= e.Op && e.Op <= ir.OpMul:
		if linear := ir.LinearOf(e).Expr(); s.faults(linear) == s.faults(e) {
			return linear
		}
	case e.Op == ir.OpPow && e.Type.IsReal() && b.Op == ir.OpConst && (!b.Is(0) || !s.faults(a)):
		return constantPower(e)
	}
	return withoutIdentity(e, a, b)
}

// evaluate returns the value of e if it is arithmetic on constants that does not fault, and otherwise nil.
func evaluate(e *ir.Expr) *ir.Expr {
	if len(e.Args) == 0 || isImpure(e) || e.Op.IsLazy() || !all(e.Args, func(a *ir.Expr) bool { return a.Op == ir.OpConst }) {
		return nil
	}
	values := make([]ir.Value, len(e.Args))
	for i, a := range e.Args {
		values[i] = a.Value
	}
	v, err := ir.Apply(e, values)
	if err != nil {
		return nil
	}
	return ir.Const(e.Type, v)
}

// unwrapped drops from sub the wraps that a wrap around the same extent makes needless.
func unwrapped(sub, extent *ir.Expr) *ir.Expr {
	for _, t := range ir.LinearOf(sub).Terms {
		if t.Atom.Op == ir.OpWrap && ir.Equal(t.Atom.Args[1], extent) {
			sub = ir.Add(sub, ir.Mul(ir.Int(t.Coef), ir.Sub(t.Atom.Args[0], t.Atom)))
		}
	}
	return sub
}

func withoutIdentity(e, a, b *ir.Expr) *ir.Expr {
	switch e.Op {
	case ir.OpNeg:
		if a.Op == ir.OpNeg {
			return a.Args[0]
		}
	case ir.OpAdd, ir.OpSub:
		if b.Is(0) {
			return a
		}
		if a.Is(0) && e.Op == ir.OpAdd {
			return b
		}
	case ir.OpQuo:
		if fraction, _ := math.Frexp(b.Value.Re); b.Op == ir.OpConst && math.Abs(fraction) == 0.5 && isNormal(e.Type, 1/b.Value.Re) {
			return product(realConst(e.Type, 1/b.Value.Re), a)
		}
	case ir.OpMul:
		if a.Op == ir.OpConst {
			return product(a, b)
		}
		if b.Op == ir.OpConst {
			return product(b, a)
		}
	}
	return e
}

// product returns the constant c times x.
func product(c, x *ir.Expr) *ir.Expr {
	switch {
	case c.Is(1):
		return x
	case c.Is(-1) && c.Type.IsReal():
		return withoutIdentity(neg(x), x, x)
	}
	return mul(c, x)
}

// isNormal reports whether the real type t holds x with its full precision.
func isNormal(t ir.Type, x float64) bool {
	x = math.Abs(ir.Value{Re: x}.Fit(t).Re)
	return x >= smallestNormal(t) && x <= math.MaxFloat64
}

func smallestNormal(t ir.Type) float64 {
	if t == ir.F32 {
		return 0x1p-126
	}
	return 0x1p-1022
}

// constantPower turns a real power by a small multiple of one half into products and a square root.
func constantPower(e *ir.Expr) *ir.Expr {
	x, n := e.Args[0], e.Args[1].Value.Re+float64(e.Args[1].Value.Int)
	whole, fraction := math.Modf(math.Abs(n))
	var result *ir.Expr
	switch {
	case n == 0:
		return realConst(e.Type, 1)
	case whole > maxPower || fraction != 0 && fraction != 0.5:
		return e
	case whole == 0:
		result = unary(ir.OpSqrt, x)
	case fraction == 0:
		result = power(x, int64(whole), mul)
	default:
		result = mul(power(x, int64(whole), mul), unary(ir.OpSqrt, x))
	}
	if n < 0 {
		return quo(realConst(e.Type, 1), result)
	}
	return result
}
