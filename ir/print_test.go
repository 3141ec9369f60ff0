package ir_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stencilc/stencilc/ir"
)

func TestExpressionsHaveOnlyTheParenthesesThatTheyNeed(t *testing.T) {
	x := (&ir.Var{Name: "x", Type: ir.F64}).Ref()
	sum := same(ir.OpAdd, x, f64(1))
	for want, e := range map[string]*ir.Expr{
		"x + 1.0 - (x + 1.0)":   same(ir.OpSub, sum, sum),
		"(x + 1.0) * -0.5":      same(ir.OpMul, sum, f64(-0.5)),
		"-x**2":                 same(ir.OpNeg, same(ir.OpPow, x, ir.Int(2))),
		"(-x)**x**2":            same(ir.OpPow, same(ir.OpNeg, x), same(ir.OpPow, x, ir.Int(2))),
		"f32(x < 0.0 ? x : -x)": to(ir.F32, ir.Select(ir.Less(x, f64(0)), x, same(ir.OpNeg, x))),
	} {
		if got := e.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// rowSums is a kernel with a mask, a let, a reduction, and two indices of one name.
func rowSums() *ir.Kernel {
	n := &ir.Var{Name: "N", Type: ir.I64, Role: ir.Size}
	i, j := &ir.Var{Name: "i", Type: ir.I64, Role: ir.Index}, &ir.Var{Name: "i", Type: ir.I64, Role: ir.Index}
	a := &ir.Field{Name: "a", Elem: ir.F64, Axes: []ir.Axis{{Extent: n.Ref(), Rule: ir.Periodic}}}
	total := &ir.Expr{
		Op: ir.OpSum, Type: ir.F64, Args: []*ir.Expr{a.At(j.Ref())}, Name: "total",
		Ranges: []ir.Range{{Index: j, Lo: ir.Int(0), Hi: i.Ref()}},
	}
	sweep := &ir.Sweep{
		Ranges: []ir.Range{{Index: i, Lo: ir.Int(1), Hi: ir.Plus(n.Ref(), -1), Step: ir.Int(2)}},
		Mask:   ir.Less(a.At(i.Ref()), f64(1)),
		Values: []*ir.Expr{total},
		Stores: []ir.Store{{Field: a, Subs: []*ir.Expr{i.Ref()}, Value: same(ir.OpMul, total, total)}},
	}
	return &ir.Kernel{Name: "k", Params: []ir.Param{{Field: a}}, Sizes: []*ir.Var{n}, Body: []ir.Stmt{sweep}}
}

func TestKernelListing(t *testing.T) {
	want := `kernel k(a: f64[N periodic]) {
    forall i in 1..N - 1 step 2 if a[i] < 1.0 {
        let total = sum(a[i_1] for i_1 in 0..i)
        a[i] = total * total
    }
}
`
	if diff := cmp.Diff(want, rowSums().String()); diff != "" {
		t.Error(diff)
	}
}
