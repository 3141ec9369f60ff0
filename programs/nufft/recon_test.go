package nufft

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
)

func TestToeplitzIsTheWeightedNormalOperator(t *testing.T) {
	device, r := layerDevice(t), rand.New(rand.NewPCG(4, 4))
	for _, c := range []struct {
		shape []int
		Options
	}{
		{[]int{7}, Options{}},
		{[]int{4, 1, 5}, Options{Coils: 3, PerCoil: true}},
		{[]int{3, 4, 2}, Options{Coils: 3}},
	} {
		const points, tol = 25, 1e-4
		c.Tol = tol
		om, weights, coils := scattered(r, points*len(c.shape)), lists.Map(scattered(r, points), math.Abs), max(c.Coils, 1)
		plan, err := New[complex64](t.Context(), device, c.shape, om, c.Options)
		must(t, err)
		toeplitz, err := NewToeplitz(t.Context(), plan, om, weights)
		must(t, err)
		plan.Close()
		x := noise[complex64](r, coils*arith.Product(c.shape))
		forward, _ := exactPair(c.shape, om, widen(x), make([]complex128, coils*points))
		_, want := exactPair(c.shape, om, widen(x), scaled(forward, points, func(m int) complex128 { return complex(weights[m], 0) }))
		images := upload(toeplitz.kit, x, len(x))
		must(t, toeplitz.ApplyOn(t.Context(), images))
		must(t, images.Read(x))
		within(t, fmt.Sprint(c.shape), x, want, 2*tol)
	}
}

func TestDensityWeightsAreSharesOfKSpace(t *testing.T) {
	const n = 16
	var om, want []float64
	for i := range n { // a Cartesian scan that takes every fourth point twice
		repeats := 1 + i%4/3
		om = append(om, slices.Repeat([]float64{2*math.Pi*float64(i)/n - math.Pi}, repeats)...)
		want = append(want, slices.Repeat([]float64{1 / float64(n*repeats)}, repeats)...)
	}
	got, err := PipeMenon(t.Context(), layerDevice(t), []int{n}, om, 0)
	must(t, err)
	for i := range got {
		if math.Abs(got[i]/want[i]-1) > 0.05 {
			t.Errorf("point %d has the weight %.4f, want %.4f", i, got[i], want[i])
		}
	}
}

func TestLambdaShrinksTheImage(t *testing.T) {
	const n = 8
	om := Radial(1, 1, n)
	for _, size := range []complex128{1e-30, 1e30, 0} {
		x := scaled(noise[complex128](rand.New(rand.NewPCG(5, 5)), n), 1, func(int) complex128 { return size })
		y, _ := exactPair([]int{n}, om, x, make([]complex128, n))
		e, err := NewEncoding(t.Context(), layerDevice(t), []int{n}, om, EncodingOptions[complex64]{Options: Options{Tol: 1e-4}})
		must(t, err)
		image := slices.Repeat([]complex64{7}, n)
		_, err = e.Reconstruct(t.Context(), lists.Map(y, func(v complex128) complex64 { return complex64(v) }), image, ReconOptions[complex64]{Lambda: 1, Gridding: true})
		must(t, err)
		within(t, fmt.Sprint("size ", size), image, scaled(x, 1, func(int) complex128 { return 0.5 }), 1e-3)
	}
}

// Half the spokes that one coil would need are enough for four, even with estimated sensitivities.
func TestReconstructsThePhantom(t *testing.T) {
	const n, coils = 32, 4
	device, shape, om := openDevice(t, stencilc.C), []int{n, n}, Radial(2, 25, 2*n)
	truth, o := Phantom[complex64](shape), EncodingOptions[complex64]{Options: Options{Tol: 1e-4, Coils: coils}}
	blind, err := NewEncoding(t.Context(), device, shape, om, o)
	must(t, err)
	o.Sensitivities = Birdcage[complex64](shape, coils)
	known, err := NewEncoding(t.Context(), device, shape, om, o)
	must(t, err)
	samples, image := make([]complex64, coils*len(om)/2), make([]complex64, n*n)
	must(t, known.Forward(t.Context(), truth, samples))
	for name, e := range map[string]*Encoding[complex64]{"known": known, "estimated": blind} {
		reached, err := e.Reconstruct(t.Context(), samples, image, ReconOptions[complex64]{})
		must(t, err)
		within(t, name, lists.Map(image, func(v complex64) complex128 { return complex(math.Hypot(float64(real(v)), float64(imag(v))), 0) }), widen(truth), 0.05)
		if reached.Residual > 1e-3 {
			t.Errorf("%s: reached %+v", name, reached)
		}
	}
}
