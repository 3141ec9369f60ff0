package ckernel

import (
	"math"
	"strings"

	"github.com/stencilc/stencilc/ir"
)

// function is one of math.h's or complex.h's, in its form for doubles.
type function struct {
	arity   int
	complex bool
	build   func(args ...*ir.Expr) *ir.Expr
}

func applying(op ir.Op) func(args ...*ir.Expr) *ir.Expr {
	return func(args ...*ir.Expr) *ir.Expr {
		t := args[0].Type
		if op == ir.OpAbs || op == ir.OpRe || op == ir.OpIm {
			t = t.Part()
		}
		return ir.New(op, t, args...)
	}
}

// functions holds the library, to which init adds the names that the IR spells as C does.
var functions = map[string]function{
	"fabs":      {1, false, applying(ir.OpAbs)},
	"rint":      {1, false, applying(ir.OpRound)},
	"nearbyint": {1, false, applying(ir.OpRound)},
	"round":     {1, false, roundAway},
	"trunc":     {1, false, truncate},
	"pow":       {2, false, applying(ir.OpPow)},
	"atan2":     {2, false, applying(ir.OpAtan2)},
	"hypot":     {2, false, applying(ir.OpHypot)},
	"copysign":  {2, false, applying(ir.OpCopysign)},
	"fmin":      {2, false, ignoringNaN(ir.OpLt)},
	"fmax":      {2, false, ignoringNaN(ir.OpGt)},
	"fma":       {3, false, func(x ...*ir.Expr) *ir.Expr { return ir.Add(ir.Mul(x[0], x[1]), x[2]) }},
	"cabs":      {1, true, applying(ir.OpAbs)},
	"creal":     {1, true, applying(ir.OpRe)},
	"cimag":     {1, true, applying(ir.OpIm)},
	"conj":      {1, true, applying(ir.OpConj)},
	"cexp":      {1, true, applying(ir.OpExp)},
	"clog":      {1, true, applying(ir.OpLog)},
	"csqrt":     {1, true, applying(ir.OpSqrt)},
}

func init() {
	for _, op := range []ir.Op{
		ir.OpFloor, ir.OpCeil, ir.OpSqrt, ir.OpExp, ir.OpExpm1, ir.OpLog, ir.OpLog1p, ir.OpSin, ir.OpCos, ir.OpTan,
		ir.OpAsin, ir.OpAcos, ir.OpAtan, ir.OpSinh, ir.OpCosh, ir.OpTanh, ir.OpErf, ir.OpJ0, ir.OpJ1,
	} {
		functions[op.String()] = function{1, false, applying(op)}
	}
}

// constants are the names that math.h and complex.h define.
var constants = map[string]*ir.Expr{
	"M_PI": ir.Const(ir.F64, ir.Value{Re: math.Pi}),
	"M_E":  ir.Const(ir.F64, ir.Value{Re: math.E}),
	"I":    ir.Const(ir.C64, ir.Value{Im: 1}),
}

// ignoringNaN is fmin or fmax, which give their other argument if one is a NaN.
func ignoringNaN(better ir.Op) func(x ...*ir.Expr) *ir.Expr {
	return func(x ...*ir.Expr) *ir.Expr {
		first := ir.Any(ir.New(better, ir.Bool, x[0], x[1]), ir.New(ir.OpNe, ir.Bool, x[1], x[1]))
		return ir.Select(first, x[0], x[1])
	}
}

func truncate(x ...*ir.Expr) *ir.Expr {
	t := x[0].Type
	return ir.New(ir.OpCopysign, t, ir.New(ir.OpFloor, t, ir.New(ir.OpAbs, t, x[0])), x[0])
}

// roundAway rounds ties away from zero. Adding the number just below a half keeps that number itself from rounding up.
func roundAway(x ...*ir.Expr) *ir.Expr {
	t := x[0].Type
	almostHalf := math.Nextafter(0.5, 0)
	if t == ir.F32 {
		almostHalf = float64(math.Nextafter32(0.5, 0))
	}
	return truncate(ir.Add(x[0], ir.New(ir.OpCopysign, t, ir.Const(t, ir.Value{Re: almostHalf}), x[0])))
}

// generic holds the functions that keep their arguments' type: abs, and the macros that kernels commonly assume.
var generic = map[string]struct {
	op    ir.Op
	arity int
}{
	"abs": {ir.OpAbs, 1}, "labs": {ir.OpAbs, 1}, "llabs": {ir.OpAbs, 1},
	"min": {ir.OpMin, 2}, "MIN": {ir.OpMin, 2}, "max": {ir.OpMax, 2}, "MAX": {ir.OpMax, 2},
}

func (c *checker) call(r *reference) value {
	if r.Subscripts != nil {
		c.fail(r.Name.Pos, "the result of %s is not an array", r.Name.Text)
	}
	if g, ok := generic[r.Name.Text]; ok {
		return c.callGeneric(r, g.op, c.arguments(r, g.arity))
	}
	f, double := functions[r.Name.Text]
	if !double {
		f = functions[strings.TrimSuffix(r.Name.Text, "f")]
	}
	if f.build == nil {
		c.fail(r.Name.Pos, "%s is not a function that a kernel can call; those are the common ones of math.h and complex.h", r.Name.Text)
	}
	t := map[[2]bool]ir.Type{{false, false}: ir.F32, {false, true}: ir.F64, {true, false}: ir.C64, {true, true}: ir.C128}[[2]bool{f.complex, double}]
	var args []*ir.Expr
	for _, a := range c.arguments(r, f.arity) {
		args = append(args, convert(t, a.Expr))
	}
	return typed(f.build(args...))
}

func (c *checker) callGeneric(r *reference, op ir.Op, args []value) value {
	x, y := usual(args[0], args[len(args)-1])
	switch {
	case op == ir.OpAbs && !x.Type.IsInteger():
		c.fail(r.Name.Pos, "%s takes an integer, and would drop the fraction; use fabs or cabs", r.Name.Text)
	case x.Type.IsComplex():
		c.fail(r.Name.Pos, "complex numbers have no order, so %s cannot compare them", r.Name.Text)
	}
	return value{c.node(r.Name.Pos, op, x.Type, []*ir.Expr{x.Expr, y.Expr}[:len(args)]...), x.ctype}
}

func (c *checker) arguments(r *reference, arity int) []value {
	if len(r.Args) != arity {
		c.fail(r.Name.Pos, "%s takes %d arguments, not %d", r.Name.Text, arity, len(r.Args))
	}
	args := make([]value, arity)
	for i, a := range r.Args {
		args[i] = c.expression(a)
	}
	return args
}
