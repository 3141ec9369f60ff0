package pass

import (
	"math"

	"github.com/stencilc/stencilc/ir"
)

// parts is a complex value as two real expressions. A part that is the constant zero takes no arithmetic.
type parts struct{ re, im *ir.Expr }

func add(a, b *ir.Expr) *ir.Expr { return binary(ir.OpAdd, a, b) }
func sub(a, b *ir.Expr) *ir.Expr { return binary(ir.OpSub, a, b) }
func mul(a, b *ir.Expr) *ir.Expr { return binary(ir.OpMul, a, b) }
func quo(a, b *ir.Expr) *ir.Expr { return binary(ir.OpQuo, a, b) }
func neg(a *ir.Expr) *ir.Expr    { return unary(ir.OpNeg, a) }
func abs(a *ir.Expr) *ir.Expr    { return unary(ir.OpAbs, a) }

func scaled(c float64, a *ir.Expr) *ir.Expr { return mul(realConst(a.Type, c), a) }

func onePlus(a *ir.Expr) *ir.Expr { return add(realConst(a.Type, 1), a) }

func compare(op ir.Op, a *ir.Expr, c float64) *ir.Expr {
	return ir.New(op, ir.Bool, a, realConst(a.Type, c))
}

func choose(cond *ir.Expr, z, w parts) parts {
	return parts{ir.Select(cond, z.re, w.re), ir.Select(cond, z.im, w.im)}
}

func cis(angle *ir.Expr) parts { return parts{unary(ir.OpCos, angle), unary(ir.OpSin, angle)} }

func (z parts) constant(x float64) parts { return parts{realConst(z.re.Type, x), zeroOf(z.re.Type)} }

func (z parts) as(t ir.Type) parts {
	to := func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.OpConst {
			return ir.Const(t, e.Value)
		}
		return ir.Convert(t, e)
	}
	return parts{to(z.re), to(z.im)}
}

func (z parts) abs() *ir.Expr { return binary(ir.OpHypot, z.re, z.im) }

func (z parts) angle() *ir.Expr { return binary(ir.OpAtan2, z.im, z.re) }

func (z parts) equals(w parts) *ir.Expr {
	return binary(ir.OpAnd, ir.New(ir.OpEq, ir.Bool, z.re, w.re), ir.New(ir.OpEq, ir.Bool, z.im, w.im))
}

func (z parts) plus(w parts) parts { return parts{add(z.re, w.re), add(z.im, w.im)} }

func (z parts) minus(w parts) parts { return parts{sub(z.re, w.re), sub(z.im, w.im)} }

// turned is z times i.
func (z parts) turned() parts { return parts{neg(z.im), z.re} }

// unturned is z divided by i.
func (z parts) unturned() parts { return parts{z.im, neg(z.re)} }

func (z parts) scaled(by *ir.Expr) parts {
	if z.im.Is(0) {
		return parts{mul(z.re, by), z.im}
	}
	if z.re.Is(0) {
		return parts{z.re, mul(z.im, by)}
	}
	return parts{mul(z.re, by), mul(z.im, by)}
}

func (z parts) times(w parts) parts {
	switch {
	case w.im.Is(0):
		return z.scaled(w.re)
	case z.im.Is(0):
		return w.scaled(z.re)
	case w.re.Is(0):
		return z.scaled(w.im).turned()
	case z.re.Is(0):
		return w.scaled(z.im).turned()
	}
	return parts{sub(mul(z.re, w.re), mul(z.im, w.im)), add(mul(z.re, w.im), mul(z.im, w.re))}
}

// over divides by Smith's method, which scales by the larger part of w so that no square overflows.
func (z parts) over(w parts) parts {
	if w.im.Is(0) {
		return parts{quo(z.re, w.re), quo(z.im, w.re)}
	}
	upright := ir.New(ir.OpGe, ir.Bool, abs(w.re), abs(w.im))
	z, w = choose(upright, z, z.unturned()), choose(upright, w, w.unturned())
	ratio := ir.Select(compare(ir.OpEq, w.im, 0), w.im, quo(w.im, w.re))
	scale := add(w.re, mul(w.im, ratio))
	return parts{quo(add(z.re, mul(z.im, ratio)), scale), quo(sub(z.im, mul(z.re, ratio)), scale)}
}

// reduce sums the parts apart. A product multiplies the moduli and sums the angles, in double precision.
func (z parts) reduce(op ir.Op, ranges []ir.Range) parts {
	if op == ir.OpSum {
		return parts{reduce(op, ranges, z.re), reduce(op, ranges, z.im)}
	}
	wide := z.as(ir.F64)
	return cis(reduce(ir.OpSum, ranges, wide.angle())).scaled(reduce(op, ranges, wide.abs())).as(z.re.Type)
}

// realAxis returns im, or zero if at is: a result that is real must not get an infinity times zero.
func realAxis(at, im *ir.Expr) *ir.Expr { return ir.Select(compare(ir.OpEq, at, 0), at, im) }

func (z parts) exp() parts {
	if z.re.Is(0) {
		return cis(z.im)
	}
	w := cis(z.im).scaled(unary(ir.OpExp, z.re))
	return parts{w.re, realAxis(z.im, w.im)}
}

func (z parts) expm1() parts {
	half := unary(ir.OpSin, scaled(0.5, z.im))
	return parts{sub(mul(unary(ir.OpExpm1, z.re), unary(ir.OpCos, z.im)), scaled(2, mul(half, half))), z.exp().im}
}

func (z parts) log() parts { return parts{unary(ir.OpLog, z.abs()), z.angle()} }

func (z parts) pow(w parts) parts {
	zero := z.constant(0)
	atZero := choose(compare(ir.OpGt, w.re, 0), zero, zero.plus(z.constant(math.NaN())))
	return choose(w.equals(zero), z.constant(1), choose(z.equals(zero), atZero, w.times(z.log()).exp()))
}

func (z parts) sqrt() parts {
	larger := unary(ir.OpSqrt, add(scaled(0.5, abs(z.re)), scaled(0.5, z.abs())))
	smaller := realAxis(z.im, quo(z.im, scaled(2, larger)))
	return choose(compare(ir.OpGe, z.re, 0), parts{larger, smaller}, parts{abs(smaller), binary(ir.OpCopysign, larger, z.im)})
}

func (z parts) sinh() parts {
	return parts{mul(unary(ir.OpSinh, z.re), unary(ir.OpCos, z.im)), realAxis(z.im, mul(unary(ir.OpCosh, z.re), unary(ir.OpSin, z.im)))}
}

func (z parts) cosh() parts {
	return parts{mul(unary(ir.OpCosh, z.re), unary(ir.OpCos, z.im)), realAxis(z.im, mul(unary(ir.OpSinh, z.re), unary(ir.OpSin, z.im)))}
}

func (z parts) sin() parts { return z.turned().sinh().unturned() }

// tanh limits the real part to where the result is ±1 within rounding, and no square overflows.
func (z parts) tanh() parts {
	limit := realConst(z.re.Type, 40)
	x := binary(ir.OpMax, binary(ir.OpMin, z.re, limit), neg(limit))
	sinh, turn := unary(ir.OpSinh, x), cis(z.im)
	scale := add(mul(sinh, sinh), mul(turn.re, turn.re))
	return parts{quo(mul(sinh, unary(ir.OpCosh, x)), scale), quo(mul(turn.im, turn.re), scale)}
}

func asinh(x *ir.Expr) *ir.Expr {
	a := abs(x)
	excess := mul(a, quo(a, onePlus(binary(ir.OpHypot, realConst(x.Type, 1), a))))
	return binary(ir.OpCopysign, unary(ir.OpLog1p, add(a, excess)), x)
}

// roots returns the square roots of 1-z and 1+z, from which Kahan's formulas build asin and acos.
func (z parts) roots() (below, above parts) {
	return parts{onePlus(neg(z.re)), neg(z.im)}.sqrt(), parts{onePlus(z.re), z.im}.sqrt()
}

func (z parts) asin() parts {
	b, a := z.roots()
	return parts{binary(ir.OpAtan2, z.re, sub(mul(b.re, a.re), mul(b.im, a.im))), asinh(sub(mul(b.re, a.im), mul(b.im, a.re)))}
}

func (z parts) acos() parts {
	b, a := z.roots()
	return parts{scaled(2, binary(ir.OpAtan2, b.re, a.re)), asinh(sub(mul(a.re, b.im), mul(a.im, b.re)))}
}

func (z parts) atan() parts {
	y := abs(z.im)
	gap, square := onePlus(neg(y)), mul(z.re, z.re)
	re := binary(ir.OpAtan2, scaled(2, z.re), sub(mul(gap, onePlus(y)), square))
	im := unary(ir.OpLog1p, quo(scaled(4, y), add(square, mul(gap, gap))))
	return parts{scaled(0.5, re), binary(ir.OpCopysign, scaled(0.25, im), z.im)}
}

var complexFunctions = map[ir.Op]func(parts) parts{
	ir.OpNeg:   func(z parts) parts { return parts{neg(z.re), neg(z.im)} },
	ir.OpConj:  func(z parts) parts { return parts{z.re, neg(z.im)} },
	ir.OpRound: func(z parts) parts { return parts{unary(ir.OpRound, z.re), unary(ir.OpRound, z.im)} },
	ir.OpLog1p: func(z parts) parts { return parts{onePlus(z.re), z.im}.log() },
	ir.OpCos:   func(z parts) parts { return z.turned().cosh() },
	ir.OpTan:   func(z parts) parts { return z.turned().tanh().unturned() },
	ir.OpSinc:  func(z parts) parts { return choose(z.equals(z.constant(0)), z.constant(1), z.sin().over(z)) },

	ir.OpSqrt: parts.sqrt, ir.OpExp: parts.exp, ir.OpExpm1: parts.expm1, ir.OpLog: parts.log,
	ir.OpSin: parts.sin, ir.OpSinh: parts.sinh, ir.OpCosh: parts.cosh, ir.OpTanh: parts.tanh,
	ir.OpAsin: parts.asin, ir.OpAcos: parts.acos, ir.OpAtan: parts.atan,
}

// complexFunction applies op to z, and to w if it takes two arguments.
func complexFunction(op ir.Op, z, w parts) parts {
	switch op {
	case ir.OpAdd:
		return z.plus(w)
	case ir.OpSub:
		return z.minus(w)
	case ir.OpMul:
		return z.times(w)
	case ir.OpQuo:
		return z.over(w)
	}
	return complexFunctions[op](z)
}
