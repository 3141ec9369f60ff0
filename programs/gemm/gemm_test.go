package gemm_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/gemm"
)

func open(t *testing.T, target stencilc.Target) *stencilc.Device {
	t.Helper()
	device, err := stencilc.OpenWith(stencilc.DeviceOptions{Target: target, Threads: 3})
	if missing, ok := errors.AsType[*stencilc.MissingError](err); ok {
		t.Skip(missing)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(device.Close)
	return device
}

func compile[T gemm.Real](t *testing.T, target stencilc.Target, o gemm.Options) *gemm.Multiplier[T] {
	t.Helper()
	g, err := gemm.New[T](open(t, target), o)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// smallIntegers returns cells whose sums of products are exact in any order.
func smallIntegers[T gemm.Real](r *rand.Rand, n int) []T {
	cells := make([]T, n)
	for i := range cells {
		cells[i] = T(r.IntN(9) - 4)
	}
	return cells
}

func reference[T gemm.Real](l gemm.Layout, s gemm.Shape, alpha T, a, b []T, beta T, c []T) []T {
	aRow, aTerm, bTerm, bColumn := s.K, 1, s.N, 1
	if l.TransA {
		aRow, aTerm = 1, s.M
	}
	if l.TransB {
		bTerm, bColumn = 1, s.K
	}
	want := make([]T, len(c))
	for i := range want {
		m, n := i/s.N, i%s.N
		for k := range s.K {
			want[i] += alpha * a[m*aRow+k*aTerm] * b[k*bTerm+n*bColumn]
		}
		if beta != 0 {
			want[i] += beta * c[i]
		}
	}
	return want
}

// shapes are empty, smaller than a tile, ragged, whole, and long enough to be split.
var shapes = []gemm.Shape{
	{M: 0, N: 5, K: 3}, {M: 4, N: 0, K: 3}, {M: 40, N: 50, K: 0}, {M: 1, N: 1, K: 1},
	{M: 3, N: 200, K: 70}, {M: 200, N: 3, K: 70}, {M: 67, N: 131, K: 45}, {M: 64, N: 128, K: 96},
	{M: 300, N: 16, K: 200}, {M: 301, N: 13, K: 203}, {M: 33, N: 37, K: 5001}, {M: 131, N: 601, K: 530},
}

func checkShapes[T gemm.Real](t *testing.T, target stencilc.Target, o gemm.Options) {
	g, r := compile[T](t, target, o), rand.New(rand.NewPCG(1, 2))
	for i, s := range shapes {
		a, b, c := smallIntegers[T](r, s.M*s.K), smallIntegers[T](r, s.K*s.N), smallIntegers[T](r, s.M*s.N)
		beta := T(i % 2 * 3)
		if beta == 0 {
			c = slices.Repeat([]T{T(math.NaN())}, len(c))
		}
		want := reference(o.Layout, s, 2, a, b, beta, c)
		if err := g.Multiply(t.Context(), s, 2, a, b, beta, c); err != nil {
			t.Fatalf("%+v: %v", s, err)
		}
		for i := range c {
			if c[i] != want[i] {
				t.Errorf("%+v: C[%d, %d] is %v, want %v", s, i/s.N, i%s.N, c[i], want[i])
				break
			}
		}
	}
}

// The right operand is larger than half of most last caches, so its blocks are fetched ahead.
func TestFewRowsOfALargeProduct(t *testing.T) {
	g, r, s := compile[float32](t, stencilc.C, gemm.Options{}), rand.New(rand.NewPCG(1, 2)), gemm.Shape{M: 7, N: 101, K: 150_001}
	defer g.Close()
	a, b, c := smallIntegers[float32](r, s.M*s.K), smallIntegers[float32](r, s.K*s.N), make([]float32, s.M*s.N)
	if err := g.Multiply(t.Context(), s, 1, a, b, 0, c); err != nil || !slices.Equal(c, reference(gemm.Layout{}, s, 1, a, b, 0, c)) {
		t.Errorf("a wrong product, or %v", err)
	}
}

func TestProducts(t *testing.T) {
	nt, tn, tt := gemm.Layout{TransB: true}, gemm.Layout{TransA: true}, gemm.Layout{TransA: true, TransB: true}
	type check func(*testing.T, stencilc.Target, gemm.Options)
	single, double := check(checkShapes[float32]), check(checkShapes[float64])
	for _, c := range []struct {
		target stencilc.Target
		check  check
		gemm.Options
	}{
		{stencilc.C, single, gemm.Options{}},
		{stencilc.C, double, gemm.Options{Layout: nt}},
		{stencilc.C, double, gemm.Options{Layout: tn, Schedule: "contract=on,vector=32,registers=5x3,block=20x30x50,split=3,pack=on"}},
		{stencilc.C, single, gemm.Options{Layout: tt}},
		{stencilc.OpenCL, single, gemm.Options{}},
		{stencilc.OpenCL, double, gemm.Options{Layout: tt, Schedule: "items=4x8,registers=3x2,slab=6,fetch=3x1,load=2,buffers=1,split=2"}},
		{stencilc.OpenCL, single, gemm.Options{Schedule: "items=2x8,registers=4x4,slab=8,slices=3,upright=on,buffers=3,direct=on"}},
		{stencilc.CUDA, single, gemm.Options{}},
		{stencilc.CUDA, double, gemm.Options{Layout: nt}},
		{stencilc.CUDA, double, gemm.Options{Layout: tn}},
		{stencilc.CUDA, single, gemm.Options{Layout: tt}},
	} {
		t.Run(fmt.Sprintf("%s/%s", c.target, c.Layout), func(t *testing.T) {
			t.Parallel()
			c.check(t, c.target, c.Options)
		})
	}
}

// Equal terms round the same way each time, which is the worst case for a running total.
func TestLongSinglePrecisionSumsStayAccurate(t *testing.T) {
	for _, target := range []stencilc.Target{stencilc.C, stencilc.OpenCL, stencilc.CUDA} {
		t.Run(string(target), func(t *testing.T) {
			s := gemm.Shape{M: 16, N: 16, K: 1 << 20}
			a, b := slices.Repeat([]float32{0.1}, s.M*s.K), slices.Repeat([]float32{1}, s.K*s.N)
			c := make([]float32, s.M*s.N)
			if err := compile[float32](t, target, gemm.Options{}).Multiply(t.Context(), s, 1, a, b, 0, c); err != nil {
				t.Fatal(err)
			}
			if want := float64(a[0]) * float64(s.K); math.Abs(float64(c[0])/want-1) > 1e-5 {
				t.Errorf("got %g, want %g", c[0], want)
			}
		})
	}
}

func TestBuffers(t *testing.T) {
	device, s := open(t, stencilc.Interp), gemm.Shape{M: 1, N: 1, K: 2}
	g, err := gemm.New[float64](device, gemm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	buffer := func(rows, columns int, cells ...float64) *stencilc.Buffer[float64] {
		b, err := stencilc.NewBuffer[float64](device, rows, columns)
		if err != nil || b.Write(cells) != nil {
			t.Fatal("no buffer", err)
		}
		return b
	}
	c, got := buffer(1, 1, 100), make([]float64, 1)
	call, err := g.Bind(s, 1, buffer(1, 2, 2, 3), buffer(2, 1, 5, 7), 1, c)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(call.Run(t.Context()), c.Read(got)); err != nil || got[0] != 131 {
		t.Errorf("got %v, %v; want 131", got, err)
	}
	if err := g.Multiply(t.Context(), s, 1, []float64{1}, []float64{1, 2}, 0, got); err == nil || !strings.Contains(err.Error(), "A") {
		t.Errorf("a short A gives %v", err)
	}
}
