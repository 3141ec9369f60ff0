package ir_test

import (
	"errors"
	"math"
	"testing"

	"github.com/stencilc/stencilc/ir"
)

func whole(t ir.Type, n int64) *ir.Expr { return ir.Const(t, ir.Value{Int: n}) }

func f64(x float64) *ir.Expr { return ir.Const(ir.F64, ir.Value{Re: x}) }

func c128(z complex128) *ir.Expr { return ir.Const(ir.C128, ir.Value{Re: real(z), Im: imag(z)}) }

func same(op ir.Op, args ...*ir.Expr) *ir.Expr { return ir.New(op, args[0].Type, args...) }

func to(t ir.Type, e *ir.Expr) *ir.Expr { return ir.New(ir.OpConvert, t, e) }

func noLeaf(*ir.Expr) (ir.Value, error) { return ir.Value{}, errors.New("a leaf was read") }

func TestOperationsAtTheirEdges(t *testing.T) {
	i := ir.Int[int64]
	unread := (&ir.Var{Name: "unread", Type: ir.Bool}).Ref()
	table := &ir.Table{Name: "w", Elem: ir.I64, Shape: []int64{2, 2}, Values: []ir.Value{{Int: 1}, {Int: 2}, {Int: 3}, {Int: 4}}}
	lookup := func(subs ...*ir.Expr) *ir.Expr {
		return &ir.Expr{Op: ir.OpLookup, Type: ir.I64, Table: table, Args: subs}
	}
	for _, c := range []struct {
		e    *ir.Expr
		want string
	}{
		{same(ir.OpDiv, i(-7), i(2)), "-4"},
		{same(ir.OpMod, i(-1), i(5)), "4"},
		{same(ir.OpMod, i(7), i(-3)), "-2"},
		{same(ir.OpDiv, i(math.MinInt64), i(-1)), "-9223372036854775808"},
		{same(ir.OpDiv, whole(ir.I32, math.MinInt32), whole(ir.I32, -1)), "-2147483648"},
		{same(ir.OpDiv, whole(ir.U64, -1), whole(ir.U64, 2)), "9223372036854775807"},
		{same(ir.OpMod, i(1), i(0)), "integer division by zero"},
		{same(ir.OpPow, whole(ir.I32, 3), i(21)), "1870418611"},
		{same(ir.OpPow, i(2), i(-1)), "an integer is raised to the negative power -1; convert it to a real first"},
		{same(ir.OpPow, f64(-2), i(-3)), "-0.125"},
		{same(ir.OpPow, c128(1i), i(-1)), "cplx(0.0, -1.0)"},
		{same(ir.OpPow, c128(0), c128(0)), "cplx(1.0, 0.0)"},
		{same(ir.OpShl, i(1), i(64)), "0"},
		{same(ir.OpShl, i(1), i(-1)), "0"},
		{same(ir.OpShr, whole(ir.I32, -8), whole(ir.I32, 40)), "-1"},
		{same(ir.OpShr, whole(ir.U64, -1), whole(ir.U64, 63)), "1"},
		{same(ir.OpAbs, whole(ir.I32, math.MinInt32)), "-2147483648"},
		{same(ir.OpPopcount, i(-3)), "2"},
		{ir.New(ir.OpLt, ir.Bool, whole(ir.U64, 1), whole(ir.U64, -1)), "true"},
		{ir.New(ir.OpNe, ir.Bool, f64(math.NaN()), f64(math.NaN())), "true"},
		{same(ir.OpMax, f64(math.Inf(1)), f64(math.NaN())), "nan"},
		{same(ir.OpRound, f64(2.5)), "2.0"},
		{to(ir.F32, same(ir.OpLog, f64(1e-310))), "-713.8014"},
		{to(ir.F32, same(ir.OpPow, f64(0x1p-1060), f64(0.01))), "0.000644291"},
		{same(ir.OpQuo, same(ir.OpSinh, f64(-710)), same(ir.OpCosh, f64(710))), "-1.0"},
		{to(ir.F32, same(ir.OpAtan, c128(3i))), "1.5707964"},
		{same(ir.OpSinc, f64(0)), "1.0"},
		{same(ir.OpSqrt, c128(-4)), "cplx(0.0, 2.0)"},
		{to(ir.I64, f64(-2.9)), "-2"},
		{to(ir.I64, f64(1e300)), "9223372036854775807"},
		{to(ir.I32, f64(1e300)), "-1"},
		{to(ir.U64, f64(-5)), "0"},
		{to(ir.U8, f64(math.NaN())), "0"},
		{to(ir.Bool, f64(math.NaN())), "true"},
		{to(ir.Bool, f64(math.Copysign(0, -1))), "false"},
		{to(ir.F32, i(1<<60+1<<36+1)), "1.1529216e+18"},
		{to(ir.F64, whole(ir.U64, -1)), "1.8446744073709552e+19"},
		{same(ir.OpWrap, i(-7), i(3)), "2"},
		{same(ir.OpMirror, i(-1), i(4)), "1"},
		{same(ir.OpMirror, i(9), i(1)), "0"},
		{same(ir.OpClamp, i(9), i(4)), "3"},
		{lookup(i(1), i(0)), "3"},
		{lookup(i(3)), "4"},
		{lookup(i(0), i(2)), "read outside table w: subscript 2 on axis 1 is not in 0..2"},
		{same(ir.OpAndAlso, ir.Truth(false), unread), "false"},
		{same(ir.OpOrElse, ir.Truth(false), unread), "a leaf was read"},
		{same(ir.OpSelect, ir.Truth(false), unread, ir.Truth(true)), "true"},
	} {
		v, err := ir.Eval(c.e, noLeaf)
		got := v.Format(c.e.Type)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s is %s, want %s", c.e, got, c.want)
		}
	}
}

// doubled is 2**n as a graph of n nodes, whose tree has 2**n leaves.
func doubled(n int) *ir.Expr {
	e := f64(1)
	for range n {
		e = same(ir.OpAdd, e, e)
	}
	return e
}

func TestSharedNodesAreEvaluatedAndPrintedOnce(t *testing.T) {
	e := doubled(200)
	if v, err := ir.Eval(e, noLeaf); err != nil || v.Re != 0x1p200 {
		t.Errorf("got %v, %v", v.Re, err)
	}
	if n := len(e.String()); n > 10000 {
		t.Errorf("200 nodes print as %d bytes", n)
	}
}
