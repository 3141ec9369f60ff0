package nufft

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stencilc/stencilc/internal/arith"
)

func TestSpotChecksMeasureTheError(t *testing.T) {
	const coils, points = 2, 9
	k, shape, r := &kit[complex128]{device: layerDevice(t)}, []int{3, 2, 4}, rand.New(rand.NewPCG(8, 8))
	om, x, y := scattered(r, 3*points), noise[complex128](r, coils*arith.Product(shape)), noise[complex128](r, coils*points)
	forward, adjoint := exactPair(shape, om, x, y)
	checkForward, checkAdjoint := newSpotChecks(k, shape, om)
	for _, c := range []struct {
		spotCheck[complex128]
		input, exact []complex128
	}{{checkForward, x, forward}, {checkAdjoint, y, adjoint}} {
		got, err := c.measure(t.Context(), upload(k, c.input, len(c.input)), scaled(c.exact, 1, func(int) complex128 { return 1.001 }))
		if err != nil || math.Abs(got-0.001) > 1e-12 {
			t.Errorf("results that are off by 0.001 give %v, %v", got, err)
		}
	}
}

func TestAWrongCoilFailsASurvey(t *testing.T) {
	const cells = 1000
	single, timing := uniform[complex64](3*cells), &Timing{}
	check := trial[complex64]{name: "forward", to: cells, single: single}
	results := append([]complex64(nil), single...)
	must(t, check.compare(results, 1e-5, timing))
	results[2*cells+7] += 0.01
	wantMessage(t, check.compare(results, 1e-5, timing), "forward transform of coil 2 differs")
}
