package nufft

import (
	"errors"
	"flag"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/lists"
)

// What is built on a plan is tested on small cases, which the interpreter runs sooner than a compiler starts.
var layerTarget = flag.String("layer-target", string(stencilc.Interp), "the target for the tests of encodings, reconstruction and type 3")

func layerDevice(t *testing.T) *stencilc.Device { return openDevice(t, stencilc.Target(*layerTarget)) }

// scaled multiplies cell i of each run of n by factor(i).
func scaled(cells []complex128, n int, factor func(i int) complex128) []complex128 {
	result := slices.Clone(cells)
	for i := range result {
		result[i] *= factor(i % n)
	}
	return result
}

func wantMessage(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// library spells out a convention, for images of 5 by 4 pixels and two coils.
type library struct {
	Convention
	perRadian         [2]float64
	forward, adjoint  float64
	halfPixel, mean   bool
	toImage, toSample func(cells []complex128) []complex128
}

func libraries() []library {
	same := slices.Clone[[]complex128]
	coilsLast := func(perCoil int) func([]complex128) []complex128 {
		return func(cells []complex128) []complex128 { return transposed(cells, len(cells)/perCoil) }
	}
	byColumns := func(cells []complex128) (result []complex128) {
		for image := range slices.Chunk(cells, 20) {
			result = append(result, transposed(image, 5)...)
		}
		return result
	}
	fov, unitary := [2]float64{5 / (2 * math.Pi), 4 / (2 * math.Pi)}, 1/math.Sqrt(20)
	return []library{
		{Native, [2]float64{1, 1}, 1, 1, false, false, same, same},
		{PyNUFFT, [2]float64{1, 1}, 1, 1.0 / 80, true, true, coilsLast(20), coilsLast(30)},
		{SigPy, fov, unitary, unitary, false, false, same, same},
		{BART, fov, unitary, unitary, false, false, byColumns, same},
	}
}

func TestConventionsMatchTheirDefinitions(t *testing.T) {
	device := layerDevice(t)
	for _, l := range libraries() {
		t.Run(string(l.Convention), func(t *testing.T) {
			checkConvention(t, device, l, false)
			checkConvention(t, device, l, true)
		})
	}
}

// checkConvention compares an encoding with direct sums. If full is set, it has sensitivities and density weights.
func checkConvention(t *testing.T, device *stencilc.Device, l library, full bool) {
	const pixels, points, coils, tol = 20, 30, 2, 1e-4
	shape, r := []int{5, 4}, rand.New(rand.NewPCG(3, 3))
	om, x, y := scattered(r, 2*points), noise[complex128](r, coils*pixels), noise[complex128](r, coils*points)
	coordinates, density := slices.Clone(om), slices.Repeat([]float64{1}, points)
	for i := range coordinates {
		coordinates[i] *= l.perRadian[i%2]
	}
	o, maps, images := EncodingOptions[complex128]{Options: Options{Tol: tol, Coils: coils}, Convention: l.Convention}, noise[complex128](r, coils*pixels), x
	if full {
		x, density = x[:pixels], lists.Map(density, func(float64) float64 { return r.Float64() })
		o.Sensitivities, o.Density, images = l.toImage(maps), density, scaled(maps, pixels, func(n int) complex128 { return x[n] })
	}
	turn := func(m int) complex128 {
		if l.halfPixel {
			return cmplx.Rect(1, om[2*m]/2)
		}
		return 1
	}
	adjointOf := func(y []complex128) []complex128 {
		_, sums := exactPair(shape, om, images, scaled(y, points, func(m int) complex128 { return complex(l.adjoint*density[m], 0) / turn(m) }))
		if !full {
			return l.toImage(sums)
		}
		for n := range pixels {
			if sums[n] = cmplx.Conj(maps[n])*sums[n] + cmplx.Conj(maps[pixels+n])*sums[pixels+n]; l.mean {
				sums[n] /= coils
			}
		}
		return l.toImage(sums[:pixels])
	}
	forward, _ := exactPair(shape, om, images, y)
	forward = scaled(forward, points, func(m int) complex128 { return complex(l.forward, 0) * turn(m) })

	e, err := NewEncoding(t.Context(), device, shape, coordinates, o)
	must(t, err)
	defer e.Close()
	samples, image := make([]complex128, len(y)), make([]complex128, len(x))
	must(t, e.Forward(t.Context(), l.toImage(x), samples))
	within(t, "forward", samples, l.toSample(forward), tol)
	must(t, e.Adjoint(t.Context(), l.toSample(y), image))
	within(t, "adjoint", image, adjointOf(y), tol)
	copy(image, l.toImage(x))
	must(t, e.SelfAdjoint(t.Context(), image, image))
	within(t, "self-adjoint", image, adjointOf(forward), 2*tol)
	if full {
		back := make([]complex128, len(maps))
		_, err = e.Reconstruct(t.Context(), l.toSample(forward), image, ReconOptions[complex128]{Iterations: 40, Residual: 1e-6, Maps: back})
		must(t, err)
		within(t, "reconstruction", image, l.toImage(x), 10*tol)
		within(t, "sensitivities", back, l.toImage(maps), 0)
	}
}

func TestEncodingRefusals(t *testing.T) {
	type options = EncodingOptions[complex64]
	device, shape, om := layerDevice(t), []int{4, 3}, []float64{0, 1, 2, 3}
	for want, o := range map[string]options{
		"no convention":         {Convention: "mirt"},
		"no units":              {Units: "degrees"},
		"sensitivities have 5":  {Sensitivities: make([]complex64, 5)},
		"1 density weights":     {Density: []float64{1}},
		"weight of point 1 is ": {Density: []float64{1, math.NaN()}},
	} {
		_, err := NewEncoding(t.Context(), device, shape, om, o)
		wantMessage(t, err, want)
	}
	_, err := NewEncoding(t.Context(), device, shape, []float64{0, math.NaN()}, options{Convention: BART})
	wantMessage(t, err, "point 0 of the trajectory is NaN on axis 1")

	e, err := NewEncoding(t.Context(), device, shape, om, options{Options: Options{Tol: 1e-2}})
	must(t, err)
	image := make([]complex64, 12)
	wantMessage(t, e.Forward(t.Context(), image, make([]complex64, 3)), "the result 2")
	_, err = e.Reconstruct(t.Context(), []complex64{1, complex64(cmplx.NaN())}, image, ReconOptions[complex64]{})
	wantMessage(t, err, "hold a NaN")
	e.Close()
	if err := e.Adjoint(t.Context(), make([]complex64, 2), image); !errors.Is(err, stencilc.ErrClosed) {
		t.Errorf("a closed encoding gives %v", err)
	}
}
