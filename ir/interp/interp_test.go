package interp_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/interp"
)

func compile(t testing.TB, source string) *ir.Kernel {
	t.Helper()
	k, err := progen.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

// run runs k, whose one parameter is a real field of one axis, and prints its cells or the error.
func run(ctx context.Context, k *ir.Kernel, values ...float64) string {
	elem := k.Params[0].Field.Elem
	c := ir.Cells{Elem: elem, Bytes: make([]byte, len(values)*elem.Size())}
	for i, x := range values {
		c.Set(int64(i), ir.Value{Re: x})
	}
	if err := interp.Run(ctx, k, []interp.Arg{{Cells: c.Bytes}}, []int64{c.Len()}); err != nil {
		return err.Error()
	}
	for i := range values {
		values[i] = c.Get(int64(i)).Re
	}
	return fmt.Sprint(values)
}

func TestStatements(t *testing.T) {
	for _, c := range []struct{ axis, body, want string }{
		{"N", "a[i] = a[i-1]", "[1 1 2 3]"},
		{"N", "a[i] = a[N-1-i]", "[4 3 2 1]"},
		{"N", "a[i] += a[i-1]", "[1 3 5 7]"},
		{"N", "a[i] = a[i] / sum(a[k] for k)", "[0.1 0.2 0.3 0.4]"},
		{"N", "a[i] = sum(a[k] for k in 0..i)", "[0 1 3 6]"},
		{"N", "repeat i in 1..N { a[i] = a[i] + a[i-1] }", "[1 3 6 10]"},
		{"N", "repeat i in 0..N-1 step -1 { a[i] = a[i] + a[i+1] }", "[10 9 7 4]"},
		{"N", "repeat 99 { a[i] = 2 * a[i] } until a[0] > 3", "[4 8 12 16]"},
		{"N", "repeat 2 { var t: f64[N]; t[i] += a[i]; a[i] = a[i] + t[i] }", "[4 8 12 16]"},
		{"N", "forall i in 0..N step 2 if a[i] > 1 { a[i] = 0 }", "[1 2 0 4]"},
		{"N", "forall i in 0..N { a[i] = i > 0 ? a[i-1] : 0 }", "[0 1 2 3]"},
		{"N periodic", "forall i in 0..6 { a[i] += 1 }", "[3 4 4 5]"},
		{"N mirror", "a[i] = a[i-2]", "[3 2 1 2]"},
		{"N zero", "a[i] = a[i+3]", "[4 0 0 0]"},
		{"N", "a[0] = a[N]", "read outside field a: subscript 4 on axis 0 is not in 0..N"},
		{"N clamp", "a[N] += 1", "write outside field a: subscript 4 on axis 0 is not in 0..N"},
		{"N", "forall i { let unused = div(1, i); a[i] = 0 }", "integer division by zero"},
		{"N", "a[0] = max(a[k] for k in 4..N)", "max over an empty range has no value"},
		{"N", "if a[0] < 201 { a[0] = a[0] + 1; k(a) }", "[201 2 3 4]"},
		{"N", "if a[0] < 202 { a[0] = a[0] + 1; k(a) }", "more than 200 calls deep; does its recursion end?"},
		{"N", "var t: f64[N * 1000000, N * 1000000]; t[0, 0] = 1", "does not fit in memory"},
	} {
		k := compile(t, fmt.Sprintf("kernel k(a: f64[%s]) { %s }", c.axis, c.body))
		if got := run(t.Context(), k, 1, 2, 3, 4); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.body, got, c.want)
		}
	}
}

func TestSinglePrecisionTotalsDoNotStall(t *testing.T) {
	k := compile(t, "kernel k(a: f32[N]) { a[0] = sum(i == 0 ? a[0] : a[1] for i in 0..101); forall i in 0..100 { a[2] += a[1] } }")
	if got, want := run(t.Context(), k, 1<<24, 1, 1<<24), fmt.Sprint([]float64{1<<24 + 100, 1, 1<<24 + 100}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSwapsAndGuardsOfThePasses(t *testing.T) {
	k := compile(t, "kernel k(a: f64[N]) { var b: f64[N]; b[i] = 2 * a[i] }")
	a, declare, sweep := k.Params[0].Field, k.Body[len(k.Body)-2].(*ir.Declare), k.Body[len(k.Body)-1].(*ir.Sweep)
	declare.Scratch = true
	sweep.Stores[0].Guard = ir.Less(ir.Int(0), sweep.Ranges[0].Index.Ref())
	odd := &ir.Var{Name: "odd", Type: ir.Bool}
	swap := &ir.Swap{A: a, B: declare.Field, Odd: odd}
	i := sweep.Ranges[0].Index.Ref()
	copyBack := &ir.Sweep{Ranges: sweep.Ranges, Stores: []ir.Store{{Field: declare.Field, Subs: []*ir.Expr{i}, Value: a.At(i)}}}
	k.Body = append(k.Body, &ir.Let{Var: odd, Value: ir.Truth(false)}, swap, &ir.If{Cond: odd.Ref(), Then: []ir.Stmt{copyBack, swap}})
	if got, want := run(t.Context(), k, 1, 2, 3), fmt.Sprint([]float64{math.NaN(), 4, 6}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCancellationStopsAnEndlessSweep(t *testing.T) {
	k := compile(t, "kernel k(a: f64[]) { a[] = sum(a[] for i in 0..1 << 62) }")
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := interp.Run(ctx, k, []interp.Arg{{Cells: make([]byte, 8)}}, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkJacobi(b *testing.B) {
	k := compile(b, "kernel k(u: f64[Y, X]) { repeat 4 { u[y, x] = 0.25 * (u[y-1, x] + u[y+1, x] + u[y, x-1] + u[y, x+1]) } }")
	const n = 256
	args := []interp.Arg{{Cells: make([]byte, 8*n*n)}}
	for b.Loop() {
		if err := interp.Run(b.Context(), k, args, []int64{n, n}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(4*n*n*float64(b.N)/1e6/b.Elapsed().Seconds(), "MLUP/s")
}
