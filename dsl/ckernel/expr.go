package ckernel

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/stencilc/stencilc/ir"
)

type operator struct {
	op         ir.Op
	precedence int
}

var operators = map[string]operator{
	"*": {ir.OpMul, 10}, "/": {ir.OpQuo, 10}, "%": {ir.OpMod, 10},
	"+": {ir.OpAdd, 9}, "-": {ir.OpSub, 9},
	"<<": {ir.OpShl, 8}, ">>": {ir.OpShr, 8},
	"<": {ir.OpLt, 7}, "<=": {ir.OpLe, 7}, ">": {ir.OpGt, 7}, ">=": {ir.OpGe, 7},
	"==": {ir.OpEq, 6}, "!=": {ir.OpNe, 6},
	"&": {ir.OpAnd, 5}, "^": {ir.OpXor, 4}, "|": {ir.OpOr, 3},
	"&&": {ir.OpAndAlso, 2}, "||": {ir.OpOrElse, 1},
}

// node is one operation as the source wrote it. Only integer constants are folded,
// so that a model finds every floating-point operation.
func (c *checker) node(pos lexer.Position, op ir.Op, t ir.Type, args ...*ir.Expr) *ir.Expr {
	e := ir.New(op, t, args...)
	e.Pos = position(pos)
	if t.IsInteger() {
		return folded(e)
	}
	return e
}

func (c *checker) expression(e *expression) value {
	rest := e.Rest
	v := c.climb(c.unary(e.First), &rest, 1)
	if e.Then == nil {
		return v
	}
	then, otherwise := usual(c.expression(e.Then), c.expression(e.Else))
	return value{c.node(e.Pos, ir.OpSelect, then.Type, truth(v), then.Expr, otherwise.Expr), then.ctype}
}

// climb joins left to the operands of rest whose operators have at least the given precedence.
func (c *checker) climb(left value, rest *[]*operated, least int) value {
	for len(*rest) > 0 && operators[(*rest)[0].Op].precedence >= least {
		next := (*rest)[0]
		*rest = (*rest)[1:]
		right := c.climb(c.unary(next.Operand), rest, operators[next.Op].precedence+1)
		left = c.binary(next.Pos, next.Op, left, right)
	}
	return left
}

func (c *checker) binary(pos lexer.Position, symbol string, a, b value) value {
	op := operators[symbol].op
	if op.IsLazy() {
		return value{c.node(pos, op, ir.Bool, truth(a), truth(b)), ir.I32}
	}
	x, y := usual(a, b)
	switch {
	case ir.OpMod <= op && op <= ir.OpShr && !x.Type.IsInteger():
		c.fail(pos, "%s needs integers", symbol)
	case ir.OpLt <= op && op <= ir.OpGe && x.Type.IsComplex():
		c.fail(pos, "complex numbers have no order, so %s cannot compare them", symbol)
	case op.IsComparison():
		return value{c.node(pos, op, ir.Bool, x.Expr, y.Expr), ir.I32}
	case op == ir.OpShl || op == ir.OpShr:
		x, _ = usual(a, a)
		y.Expr = convert(x.Type, b.Expr)
	case op == ir.OpMod:
		return value{c.truncated(pos, op, x.Expr, y.Expr), x.ctype}
	case op == ir.OpQuo && x.Type.IsInteger():
		return value{c.truncated(pos, ir.OpDiv, x.Expr, y.Expr), x.ctype}
	}
	return value{c.node(pos, op, x.Type, x.Expr, y.Expr), x.ctype}
}

// truncated is C's quotient or remainder, which round towards zero where the IR's round down.
func (c *checker) truncated(pos lexer.Position, op ir.Op, a, b *ir.Expr) *ir.Expr {
	t := a.Type
	floored := c.node(pos, op, t, a, b)
	if !t.IsSigned() || c.natural(a) && c.natural(b) {
		return floored
	}
	zero := ir.Number(t, 0)
	inexact := ir.Compare(ir.OpNe, c.node(pos, ir.OpMod, t, a, b), zero)
	opposite := ir.Less(c.node(pos, ir.OpXor, t, a, b), zero)
	mended := c.node(pos, ir.OpSub, t, floored, b)
	if op == ir.OpDiv {
		mended = c.node(pos, ir.OpAdd, t, floored, ir.Number(t, 1))
	}
	return ir.Select(ir.All(folded(inexact), folded(opposite)), mended, floored)
}

// natural reports whether e is sure not to be negative.
func (c *checker) natural(e *ir.Expr) bool {
	return c.facts.Proves(ir.Compare(ir.OpGe, ir.Convert(ir.I64, e), ir.Int(0)))
}

func (c *checker) unary(u *unary) value {
	switch {
	case u.Group != nil:
		return c.expression(u.Group)
	case u.Reference != nil:
		return c.reference(u.Reference)
	case u.Operand == nil:
		return c.number(u.Pos, u.Number)
	}
	v := c.unary(u.Operand)
	if u.Cast != nil {
		return cast(c.typeNamed(u.Pos, u.Cast), v)
	}
	x, _ := usual(v, v)
	switch u.Op {
	case "!":
		return value{ir.Not(truth(v)), ir.I32}
	case "~":
		if !x.Type.IsInteger() {
			c.fail(u.Pos, "~ needs an integer")
		}
		return c.binary(u.Pos, "^", x, typed(ir.Number(ir.I32, -1)))
	case "-":
		x.Expr = folded(c.node(u.Pos, ir.OpNeg, x.Type, x.Expr))
	}
	return x
}

// cast converts v to type t, but leaves an int that is held in an I64 there.
func cast(t ir.Type, v value) value {
	if v.ctype == t && v.Type != ir.Bool {
		return v
	}
	return typed(convert(t, v.Expr))
}

func (c *checker) reference(r *reference) value {
	if r.Call {
		return c.call(r)
	}
	s := c.lookup(r.Name)
	if s.field == nil {
		if r.Subscripts != nil {
			c.fail(r.Name.Pos, "%s is not an array; declare it, as in double %[1]s[N];", r.Name.Text)
		}
		return s.value
	}
	if len(r.Subscripts) != len(s.field.Axes) {
		c.fail(r.Name.Pos, "%s has %d dimensions (declared at %s), but %d subscripts here",
			r.Name.Text, len(s.field.Axes), s.field.Pos, len(r.Subscripts))
	}
	cell := s.field.At()
	for _, sub := range r.Subscripts {
		cell.Args = append(cell.Args, c.integer(sub, "a subscript of "+r.Name.Text))
	}
	cell.Pos = position(r.Name.Pos)
	return value{cell, s.ctype}
}

// integer checks an extent, a subscript or a loop's bound. In those, a name that was never declared is a size.
func (c *checker) integer(e *expression, what string) *ir.Expr {
	defer c.admitSizes()()
	v := c.expression(e)
	if !promoted(v.ctype).IsInteger() {
		c.fail(e.Pos, "%s must be an integer, not %s", what, v.ctype)
	}
	return convert(ir.I64, v.Expr)
}
