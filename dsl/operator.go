package dsl

import (
	"errors"
	"math/big"
	"slices"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
)

var binaryOps = map[string]ir.Op{
	"+": ir.OpAdd, "-": ir.OpSub, "*": ir.OpMul, "/": ir.OpQuo, "%": ir.OpMod, "**": ir.OpPow,
	"&": ir.OpAnd, "|": ir.OpOr, "<<": ir.OpShl, ">>": ir.OpShr, "&&": ir.OpAndAlso, "||": ir.OpOrElse,
	"==": ir.OpEq, "!=": ir.OpNe, "<": ir.OpLt, "<=": ir.OpLe, ">": ir.OpGt, ">=": ir.OpGe,
}

var boolKind = kind{Type: ir.Bool}

func (c *checker) unary(e *syntax.Unary) number {
	switch e.Op {
	case "!":
		return c.node(at(e), ir.OpNot, boolKind, c.condition(e.X))
	case "-":
		return c.apply(at(e), ir.OpNeg, c.number(e.X))
	}
	return c.number(e.X)
}

func (c *checker) binary(e *syntax.Binary) number {
	op := binaryOps[e.Op]
	if !op.IsLazy() {
		return c.apply(at(e), op, c.number(e.X), c.number(e.Y))
	}
	a := c.condition(e.X)
	defer c.maybe()()
	return c.node(at(e), op, boolKind, a, c.condition(e.Y))
}

// node builds an operation on arguments that have the right types, or computes it if they are constants.
func (c *checker) node(pos ir.Pos, op ir.Op, k kind, args ...*ir.Expr) number {
	if slices.Contains(args, nil) {
		return number{}
	}
	e := ir.New(op, k.Type, args...)
	e.Pos = pos
	var err error
	if last := args[len(args)-1]; !slices.ContainsFunc(args, func(a *ir.Expr) bool { return a.Op != ir.OpConst }) {
		var v ir.Value
		v, err = ir.Eval(e, nil)
		e = ir.Const(k.Type, v)
	} else if check := ir.CheckOf(e); check != nil && last.Op == ir.OpConst {
		err = check(last.Value)
	}
	if f, ok := errors.AsType[*ir.Fault](err); ok && (e.Op == ir.OpConst || !c.conditional) {
		e = c.fault(k.Type, f)
	}
	return number{Expr: mergeOffsets(e), untyped: k.untyped}
}

// mergeOffsets turns (i + 1) + 1 into i + 2, so that an index stays in sight of range inference however many
// funcs have shifted it. Nil stays nil.
func mergeOffsets(e *ir.Expr) *ir.Expr {
	isOffset := func(e *ir.Expr) bool {
		return e != nil && e.Type == ir.I64 && (e.Op == ir.OpAdd || e.Op == ir.OpSub) && e.Args[1].Op == ir.OpConst
	}
	if isOffset(e) && isOffset(e.Args[0]) && e.Args[0].Args[0].Op == ir.OpVar {
		return ir.LinearOf(e).Expr()
	}
	return e
}

// domain is the set of values that an operation computes with.
type domain uint8

const (
	anyNumber  domain = iota
	ordered           // integers and reals
	whole             // integers
	fractional        // reals and complex values; an integer becomes an untyped real
	realOnly          // likewise, without complex values
)

func domainOf(op ir.Op) domain {
	switch op {
	case ir.OpNeg, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpPow, ir.OpEq, ir.OpNe, ir.OpAbs, ir.OpRound, ir.OpRe, ir.OpIm, ir.OpConj:
		return anyNumber
	case ir.OpLt, ir.OpLe, ir.OpGt, ir.OpGe, ir.OpMin, ir.OpMax, ir.OpFloor, ir.OpCeil:
		return ordered
	case ir.OpDiv, ir.OpMod, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpShl, ir.OpShr, ir.OpPopcount:
		return whole
	case ir.OpAtan2, ir.OpErf, ir.OpJ0, ir.OpJ1, ir.OpCplx, ir.OpCis:
		return realOnly
	}
	return fractional
}

// apply types and builds any operation that needs all its operands.
func (c *checker) apply(pos ir.Pos, op ir.Op, operands ...number) number {
	if !valid(operands...) {
		return number{}
	}
	a, b := operands[0], operands[len(operands)-1]
	if a.exact != nil && b.exact != nil {
		if n, ok := c.exactly(pos, op, a.exact, b.exact); ok {
			return n
		}
	}
	if keepsRightType(op, a, b) {
		return c.node(pos, op, a.kind(), a.Expr, c.convert(b, rightType(op, a)))
	}
	k, narrow, ok := c.operandKind(pos, op, operands)
	if !ok {
		return number{}
	}
	if !k.IsComplex() && (op == ir.OpRe || op == ir.OpConj) || isWhole(k.Type) && (op == ir.OpFloor || op == ir.OpCeil || op == ir.OpRound) {
		return a
	}
	if !k.IsComplex() && op == ir.OpIm {
		k.Type = complexOf(k.Type)
		k.untyped = k.untyped || isWhole(a.Type)
	}
	args := make([]*ir.Expr, len(operands))
	for i, n := range operands {
		args[i] = c.as(pos, n, k.Type)
	}
	result := c.node(pos, op, resultKind(op, k), args...)
	if narrow != ir.Void {
		return number{Expr: c.convert(result, narrow)}
	}
	return result
}

// keepsRightType reports whether b, as an exponent or a count of bits, does not meet a.
func keepsRightType(op ir.Op, a, b number) bool {
	if op == ir.OpPow {
		return !isWhole(a.Type) && isWhole(b.Type) && b.Type != ir.U64 && (b.exact == nil || b.exact.IsInt64())
	}
	return (op == ir.OpShl || op == ir.OpShr) && a.Type == ir.U64 && b.Type.IsSigned() && !b.untyped
}

func rightType(op ir.Op, a number) ir.Type {
	if op == ir.OpPow {
		return ir.I64
	}
	return a.Type
}

// operandKind returns the kind in which op is computed and, if its result goes back to a byte, that type.
func (c *checker) operandKind(pos ir.Pos, op ir.Op, operands []number) (k kind, narrow ir.Type, ok bool) {
	d := domainOf(op)
	if (d == fractional || d == realOnly) && !slices.ContainsFunc(operands, func(n number) bool { return !isWhole(n.Type) }) {
		return kind{ir.F64, true}, ir.Void, true
	}
	switch k, ok = c.meet(pos, operands...); {
	case !ok:
	case d == whole && !isWhole(k.Type):
		c.errorf(pos, "%s takes integers, not %s; convert with i64(…), or use floor", op, k)
		ok = false
	case k.IsComplex() && (d == ordered || d == realOnly):
		c.errorf(pos, "%s does not take complex values; use abs(…), re(…) or im(…)", op)
		ok = false
	case isWhole(k.Type) && k.Type != ir.U64 && slices.ContainsFunc(operands, func(n number) bool { return c.widensFirst(op, n, k) }):
		keepsBytes := op == ir.OpMin || op == ir.OpMax || op == ir.OpAbs
		if k.Size() == 1 && keepsBytes || k.Type == ir.Bool && (op == ir.OpAnd || op == ir.OpOr || op == ir.OpXor) {
			narrow = k.Type
		}
		k = kind{Type: ir.I64}
	}
	return k, narrow, ok
}

// widensFirst reports whether n takes op into I64: as a byte, or as a constant that is compared with a
// type that cannot hold it.
func (c *checker) widensFirst(op ir.Op, n number, k kind) bool {
	return n.Type.Size() == 1 || op.IsComparison() && n.untyped && !c.fits(n, k.Type)
}

func resultKind(op ir.Op, k kind) kind {
	switch {
	case op.IsComparison():
		return boolKind
	case op == ir.OpPopcount:
		return kind{ir.I64, true}
	case op == ir.OpAbs || op == ir.OpRe || op == ir.OpIm:
		k.Type = k.Part()
	case op == ir.OpCplx || op == ir.OpCis:
		k.Type = complexOf(k.Type)
	}
	return k
}

// maxBits is the size up to which untyped integer constants are computed.
const maxBits = 1024

// exactly computes an operation on untyped integer constants, if it has an exact result that is no error.
func (c *checker) exactly(pos ir.Pos, op ir.Op, a, b *big.Int) (number, bool) {
	if op.IsComparison() {
		return c.node(pos, op, boolKind, ir.Int(a.Cmp(b)), ir.Int(0)), true
	}
	grows := op == ir.OpShl && a.Sign() != 0 || op == ir.OpPow && a.BitLen() > 1
	if !grows || b.Cmp(big.NewInt(maxBits)) <= 0 {
		n := exactResult(op, a, b)
		if n == nil {
			return number{}, false
		}
		if n.BitLen() <= maxBits {
			return untypedInt(n), true
		}
	}
	return c.errorf(pos, "this integer constant has more than %d bits; write it as a real, such as 2.0**n", maxBits), true
}

func exactResult(op ir.Op, a, b *big.Int) *big.Int {
	z := new(big.Int)
	switch op {
	case ir.OpNeg:
		return z.Neg(a)
	case ir.OpAbs:
		return z.Abs(a)
	case ir.OpAdd:
		return z.Add(a, b)
	case ir.OpSub:
		return z.Sub(a, b)
	case ir.OpMul:
		return z.Mul(a, b)
	case ir.OpAnd:
		return z.And(a, b)
	case ir.OpOr:
		return z.Or(a, b)
	case ir.OpXor:
		return z.Xor(a, b)
	case ir.OpMin:
		return slices.MinFunc([]*big.Int{a, b}, (*big.Int).Cmp)
	case ir.OpMax:
		return slices.MaxFunc([]*big.Int{a, b}, (*big.Int).Cmp)
	}
	switch small := b.Sign() >= 0 && b.BitLen() < 32; {
	case op == ir.OpShl && small:
		return z.Lsh(a, uint(b.Uint64()))
	case op == ir.OpShr && small:
		return z.Rsh(a, uint(b.Uint64()))
	case op == ir.OpPow && small:
		return z.Exp(a, b, nil)
	case op == ir.OpDiv && b.Sign() != 0: // Div rounds down for a positive divisor
		return z.Div(z.Mul(a, big.NewInt(int64(b.Sign()))), new(big.Int).Abs(b))
	case op == ir.OpMod && b.Sign() != 0:
		return z.Sub(a, z.Mul(exactResult(ir.OpDiv, a, b), b))
	}
	return nil
}
