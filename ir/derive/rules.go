package derive

import (
	"math"

	"github.com/stencilc/stencilc/ir"
)

// chain returns the derivative of e from those of its arguments. A nil derivative is zero.
func chain(e *ir.Expr, d []*ir.Expr) *ir.Expr {
	x, y, dx, dy := e.Args[0], e.Args[len(d)-1], d[0], d[len(d)-1]
	switch e.Op {
	case ir.OpFloor, ir.OpCeil, ir.OpRound:
		return nil
	case ir.OpNeg, ir.OpConvert, ir.OpRe, ir.OpIm, ir.OpConj:
		return ir.New(e.Op, e.Type, dx)
	case ir.OpAdd:
		return add(dx, dy)
	case ir.OpSub:
		return sub(dx, dy)
	case ir.OpMul:
		return add(mul(dx, y), mul(x, dy))
	case ir.OpQuo:
		return quo(sub(dx, mul(e, dy)), y)
	case ir.OpPow:
		return power(e, dx, dy)
	case ir.OpSelect:
		return choose(x, d[1], d[2], e.Type)
	case ir.OpMin, ir.OpMax:
		return choose(compare(map[ir.Op]ir.Op{ir.OpMin: ir.OpLe, ir.OpMax: ir.OpGe}[e.Op], x, y), dx, dy, e.Type)
	case ir.OpCplx:
		return ir.New(e.Op, e.Type, orZero(dx, x.Type), orZero(dy, x.Type))
	case ir.OpCis:
		return mul(e, ir.New(ir.OpCplx, e.Type, number(x, 0), dx))
	case ir.OpAtan2:
		return quo(sub(mul(dx, y), mul(x, dy)), add(mul(x, x), mul(y, y)))
	case ir.OpAbs:
		return magnitude(e, dx)
	case ir.OpSqrt: // the length of a vector that stays zero has the derivative 0
		return choose(isZero(dx), nil, mul(dx, quo(number(x, 0.5), e)), e.Type)
	case ir.OpSum, ir.OpProduct, ir.OpLeast, ir.OpGreatest:
		return reduction(e, dx)
	}
	return mul(dx, slope(e, x))
}

// slope returns the derivative of the function e of the one argument x.
func slope(e, x *ir.Expr) *ir.Expr {
	one := number(x, 1)
	switch e.Op {
	case ir.OpExp:
		return e
	case ir.OpExpm1:
		return apply(ir.OpExp, x)
	case ir.OpLog:
		return quo(one, x)
	case ir.OpLog1p:
		return quo(one, add(one, x))
	case ir.OpSin:
		return apply(ir.OpCos, x)
	case ir.OpCos:
		return sub(nil, apply(ir.OpSin, x))
	case ir.OpTan:
		return add(one, mul(e, e))
	case ir.OpAsin:
		return quo(one, apply(ir.OpSqrt, mul(sub(one, x), add(one, x))))
	case ir.OpAcos:
		return sub(nil, slope(apply(ir.OpAsin, x), x))
	case ir.OpAtan:
		return quo(one, add(one, mul(x, x)))
	case ir.OpSinh:
		return apply(ir.OpCosh, x)
	case ir.OpCosh:
		return apply(ir.OpSinh, x)
	case ir.OpTanh:
		return sub(one, mul(e, e))
	case ir.OpErf:
		return mul(number(x, 2/math.SqrtPi), apply(ir.OpExp, sub(nil, mul(x, x))))
	case ir.OpJ0:
		return sub(nil, apply(ir.OpJ1, x))
	case ir.OpJ1:
		return ir.Select(isZero(x), number(x, 0.5), sub(apply(ir.OpJ0, x), quo(e, x)))
	case ir.OpSinc:
		return sincSlope(e, x)
	}
	panic("the operation " + e.Op.String() + " has no derivative")
}

// sincSlope takes a series near zero, where (cos(x) - sinc(x)) / x cancels.
func sincSlope(e, x *ir.Expr) *ir.Expr {
	var series *ir.Expr
	for n := 7.0; n >= 1; n-- {
		series = add(mul(series, mul(x, x)), number(x, math.Pow(-1, n)*2*n/math.Gamma(2*n+2)))
	}
	size := ir.New(ir.OpAbs, x.Type.Part(), x)
	return ir.Select(compare(ir.OpLt, size, number(size, 0.5)), mul(series, x), quo(sub(apply(ir.OpCos, x), e), x))
}

func power(e, dx, dy *ir.Expr) *ir.Expr {
	x, y := e.Args[0], e.Args[1]
	if y.Is(2) {
		return mul(dx, mul(number(x, 2), x))
	}
	var total *ir.Expr
	if dx != nil {
		lower := ir.New(ir.OpPow, e.Type, x, ir.Sub(y, ir.Number(y.Type, 1)))
		total = choose(ir.Any(isZero(y), isZero(dx)), nil, mul(dx, mul(ir.Convert(e.Type, y), lower)), e.Type)
	}
	if dy != nil {
		total = add(total, choose(isZero(e), nil, mul(dy, mul(e, apply(ir.OpLog, x))), e.Type))
	}
	return total
}

// magnitude returns the derivative of abs, which is taken to be 0 at zero.
func magnitude(e, dx *ir.Expr) *ir.Expr {
	x := e.Args[0]
	along := ir.Select(compare(ir.OpGt, e, number(e, 0)), dx, number(dx, 0))
	if x.Type.IsReal() {
		return ir.Select(compare(ir.OpLt, x, number(x, 0)), sub(nil, dx), along)
	}
	return choose(isZero(e), nil, quo(ir.New(ir.OpRe, e.Type, mul(apply(ir.OpConj, x), dx)), e), e.Type)
}

func reduction(e, dx *ir.Expr) *ir.Expr {
	over := func(op ir.Op, term *ir.Expr) *ir.Expr {
		return &ir.Expr{Op: op, Type: term.Type, Args: []*ir.Expr{term}, Ranges: e.Ranges, Pos: e.Pos}
	}
	count := func(c *ir.Expr) *ir.Expr { return over(ir.OpSum, ir.Convert(ir.I64, c)) }
	x := e.Args[0]
	switch e.Op {
	case ir.OpSum:
		return over(ir.OpSum, dx)
	case ir.OpProduct: // one zero leaves the product of the others, and two leave nothing
		zeros := count(isZero(x))
		single := choose(compare(ir.OpEq, zeros, ir.Int(1)), over(ir.OpProduct, ir.Select(isZero(x), dx, x)), nil, e.Type)
		return ir.Select(isZero(zeros), mul(e, over(ir.OpSum, quo(dx, x))), single)
	}
	// The mean over the terms that attain the extreme, which a second loop may round differently.
	rounding := map[ir.Type]float64{ir.F32: 0x1p-21, ir.F64: 0x1p-50}[e.Type]
	extreme := renamed(e)
	attains := compare(ir.OpLe, apply(ir.OpAbs, sub(x, extreme)), mul(number(e, rounding), apply(ir.OpAbs, extreme)))
	return quo(over(ir.OpSum, choose(attains, dx, nil, e.Type)), ir.Convert(e.Type, count(attains)))
}

// renamed returns the reduction e with indices of its own, so that it may stand inside a loop over e's.
func renamed(e *ir.Expr) *ir.Expr {
	fresh := map[*ir.Var]*ir.Expr{}
	for _, r := range e.Ranges {
		index := *r.Index
		fresh[r.Index] = index.Ref()
	}
	rename := ir.Substitute(fresh)
	c := e.With(rename(e.Args[0]))
	c.Ranges = rename.Ranges(e.Ranges)
	for i, r := range c.Ranges {
		c.Ranges[i].Index = fresh[r.Index].Var
	}
	return c
}

func number(like *ir.Expr, x float64) *ir.Expr { return ir.Const(like.Type, ir.Value{Re: x}) }

func apply(op ir.Op, x *ir.Expr) *ir.Expr { return ir.New(op, x.Type, x) }

func compare(op ir.Op, x, y *ir.Expr) *ir.Expr { return ir.New(op, ir.Bool, x, y) }

func isZero(x *ir.Expr) *ir.Expr { return compare(ir.OpEq, x, ir.Number(x.Type, 0)) }

// In the functions below, nil is zero.

func orZero(x *ir.Expr, t ir.Type) *ir.Expr {
	if x == nil {
		return ir.Number(t, 0)
	}
	return x
}

func choose(c, x, y *ir.Expr, t ir.Type) *ir.Expr { return ir.Select(c, orZero(x, t), orZero(y, t)) }

func add(x, y *ir.Expr) *ir.Expr {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	return ir.New(ir.OpAdd, x.Type, x, y)
}

func sub(x, y *ir.Expr) *ir.Expr {
	switch {
	case y == nil:
		return x
	case x == nil:
		return apply(ir.OpNeg, y)
	}
	return ir.New(ir.OpSub, x.Type, x, y)
}

func mul(x, y *ir.Expr) *ir.Expr {
	switch {
	case x == nil || y == nil:
		return nil
	case x.Is(1):
		return y
	case y.Is(1):
		return x
	}
	return ir.New(ir.OpMul, x.Type, x, y)
}

func quo(x, y *ir.Expr) *ir.Expr { return ir.New(ir.OpQuo, x.Type, x, y) }
