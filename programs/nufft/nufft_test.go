package nufft

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
)

func openDevice(t testing.TB, target stencilc.Target) *stencilc.Device {
	t.Helper()
	device, err := stencilc.Open(target)
	if missing := new(stencilc.MissingError); errors.As(err, &missing) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(device.Close)
	return device
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise[T Complex](r *rand.Rand, n int) []T {
	return lists.Map(make([]T, n), func(T) T { return T(complex(r.NormFloat64(), r.NormFloat64())) })
}

func scattered(r *rand.Rand, n int) []float64 {
	return lists.Map(make([]float64, n), func(float64) float64 { return math.Pi * (2*r.Float64() - 1) })
}

func widen[T Complex](values []T) []complex128 {
	return lists.Map(values, func(v T) complex128 { return complex128(v) })
}

// exactPair gives the forward transform of x and the adjoint of y, which have their coils first, by direct sums.
func exactPair(shape []int, om []float64, x, y []complex128) (forward, adjoint []complex128) {
	pixels, points := arith.Product(shape), len(om)/len(shape)
	forward, adjoint = make([]complex128, len(y)), make([]complex128, len(x))
	for m := range points {
		phases := []complex128{1}
		for axis, extent := range shape {
			var next []complex128
			for _, before := range phases {
				for n := range extent {
					next = append(next, before*cmplx.Rect(1, -om[m*len(shape)+axis]*float64(n-extent/2)))
				}
			}
			phases = next
		}
		for coil := range len(x) / pixels {
			for n, phase := range phases {
				forward[coil*points+m] += x[coil*pixels+n] * phase
				adjoint[coil*pixels+n] += y[coil*points+m] * cmplx.Conj(phase)
			}
		}
	}
	return forward, adjoint
}

func distance[T Complex](got []T, want []complex128) float64 {
	var difference, norm float64
	for i, w := range want {
		difference, norm = math.Hypot(difference, cmplx.Abs(complex128(got[i])-w)), math.Hypot(norm, cmplx.Abs(w))
	}
	return difference / max(norm, math.SmallestNonzeroFloat64)
}

func within[T Complex](t *testing.T, what string, got []T, want []complex128, tol float64) {
	t.Helper()
	if d := distance(got, want); !(d <= tol) {
		t.Errorf("%s: the error is %.2e, above %.2e", what, d, tol)
	}
}

// checkPlan compares the three transforms of random data with direct sums.
func checkPlan[T Complex](t *testing.T, device *stencilc.Device, shape []int, points int, o Options) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, uint64(points)))
	om, coils := scattered(r, points*len(shape)), max(o.Coils, 1)
	plan, err := New[T](t.Context(), device, shape, om, o)
	must(t, err)
	defer plan.Close()
	tol := max(o.Tol, plan.Info().Error)
	x, y := noise[T](r, coils*arith.Product(shape)), noise[T](r, coils*points)
	forward, adjoint := exactPair(shape, om, widen(x), widen(y))
	_, both := exactPair(shape, om, widen(x), forward)
	if o.CoilsLast {
		x, y = transposed(x, coils), transposed(y, coils)
		forward, adjoint, both = transposed(forward, coils), transposed(adjoint, coils), transposed(both, coils)
	}
	image, samples := noise[T](r, len(x)), noise[T](r, len(y))
	must(t, plan.Forward(t.Context(), x, samples))
	within(t, "forward", samples, forward, tol)
	must(t, plan.Adjoint(t.Context(), y, image))
	within(t, "adjoint", image, adjoint, tol)
	must(t, plan.SelfAdjoint(t.Context(), x, x))
	within(t, "self-adjoint", x, both, 2*tol)
}

func transposed[E any](matrix []E, rows int) []E {
	result, width := make([]E, len(matrix)), len(matrix)/rows
	for i, v := range matrix {
		result[i%width*rows+i/width] = v
	}
	return result
}

func TestTransformsMatchDirectSums(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		shape  []int
		points int
		double bool
		Options
	}{
		{[]int{1}, 5, false, Options{Tol: 1e-4}},
		{[]int{1500}, 300, true, Options{Tol: 1e-12, Coils: 2, Weights: PerAxis}},
		{[]int{37, 1, 50}, 900, false, Options{Tol: 1e-5, Coils: 11, CoilsLast: true}},
		{[]int{5, 3}, 40, false, Options{Width: []int{6}, Coils: 2, PerCoil: true, Weights: Full}},
		{[]int{7, 20, 9}, 500, false, Options{Tol: 1e-3, Coils: 3, Weights: OnTheFly}},
		{[]int{4, 4}, 0, false, Options{Tol: 1e-4}},
		{[]int{6, 6}, 30000, false, Options{Tol: 1e-6, Coils: 8}}, // crowded tiles, and points that share windows
	} {
		t.Run(fmt.Sprint(c.shape), func(t *testing.T) {
			t.Parallel()
			target := stencilc.C
			if c.points < 10 { // not worth compiling for
				target = stencilc.Interp
			}
			if device := openDevice(t, target); c.double {
				checkPlan[complex128](t, device, c.shape, c.points, c.Options)
			} else {
				checkPlan[complex64](t, device, c.shape, c.points, c.Options)
			}
		})
	}
}

// Spreading alone, followed by an exact Fourier sum and the window's correction, is the adjoint.
func TestGriddingAlone(t *testing.T) {
	device, r := openDevice(t, stencilc.Interp), rand.New(rand.NewPCG(2, 2))
	const modes, points, coils = 10, 30, 3
	om := scattered(r, points)
	problem, err := pose[complex64](device, []int{modes}, om, Options{Tol: 1e-4, Coils: coils})
	must(t, err)
	plan, err := newGridding[complex64](t.Context(), device, problem)
	must(t, err)
	a := plan.geometry[0]
	y, cells, back := noise[complex64](r, coils*points), make([]complex64, coils*a.cells), make([]complex64, coils*points)
	borrow := func(cells []complex64) *stencilc.Buffer[complex64] {
		buffer, _ := stencilc.Borrow(device, cells)
		return buffer
	}
	must(t, plan.spreadOn(t.Context(), borrow(y), borrow(cells)))
	nodes := make([]float64, a.cells)
	for k := range nodes {
		nodes[k] = 2 * math.Pi * float64(k) / float64(a.cells)
	}
	_, got := exactPair([]int{modes}, nodes, make([]complex128, coils*modes), widen(cells))
	for i := range got {
		got[i] /= complex(a.transform(float64(i%modes-modes/2)/float64(a.cells)), 0)
	}
	_, want := exactPair([]int{modes}, om, make([]complex128, coils*modes), widen(y))
	within(t, "spread", got, want, 1e-4)

	must(t, plan.interpolateOn(t.Context(), borrow(cells), borrow(back)))
	within(t, "inner product", []complex128{inner(y, back)}, []complex128{inner(cells, cells)}, 1e-5)
}

func inner[T Complex](a, b []T) (sum complex128) {
	for i, v := range a {
		sum += cmplx.Conj(complex128(v)) * complex128(b[i])
	}
	return sum
}

func TestAGridThatIsSlowToTransformIsRaised(t *testing.T) {
	device, shape := openDevice(t, stencilc.Interp), []int{19, 7}
	for _, o := range []Options{{Width: []int{4}}, {Grid: []int{37, 14}, Tol: 1e-3}} {
		plan, err := New[complex64](t.Context(), device, shape, nil, o)
		must(t, err)
		if got := plan.Info().Grid; !slices.Equal(got, []int{40, 14}) {
			t.Errorf("%+v gives the grid %v, want [40 14]", o, got)
		}
		plan.Close()
		checkPlan[complex64](t, device, shape, 20, o)
	}
}
