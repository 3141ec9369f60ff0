package nufft

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stencilc/stencilc"
)

var type3Search = flag.Int("type3-search", 0, "how many random transforms of type 3 to check")

// cloud returns points in a box, the first of them in its corners if there are more than one. They are multiples of
// 2^-10, so that a product of two below 2^16 is exact.
func cloud(r *rand.Rand, count int, spans []span) (points []float64) {
	for i := range count {
		for axis, s := range spans {
			along := 2*r.Float64() - 1
			if count > 1 && i < 1<<len(spans) {
				along = float64(2*(i>>axis&1) - 1)
			}
			points = append(points, math.Round((s.centre+along*s.radius)*1024)/1024)
		}
	}
	return points
}

type type3Case struct {
	sources, targets []span
	counts           [2]int
	Options
}

func checkType3[T Complex](t *testing.T, device *stencilc.Device, c type3Case) {
	t.Helper()
	r, dims, coils := rand.New(rand.NewPCG(6, 6)), len(c.sources), max(c.Coils, 1)
	x, s := cloud(r, c.counts[0], c.sources), cloud(r, c.counts[1], c.targets)
	strengths, got, want := noise[T](r, coils*c.counts[0]), noise[T](r, coils*c.counts[1]), make([]complex128, coils*c.counts[1])
	for i := range want {
		for j := range c.counts[0] {
			term := complex128(strengths[i/c.counts[1]*c.counts[0]+j])
			for axis := range dims {
				term *= cmplx.Rect(1, s[i%c.counts[1]*dims+axis]*x[j*dims+axis])
			}
			want[i] += term
		}
	}
	if c.CoilsLast {
		strengths, want = transposed(strengths, coils), transposed(want, coils)
	}
	transform, err := NewType3[T](t.Context(), device, dims, x, s, c.Options)
	must(t, err)
	defer transform.Close()
	must(t, transform.Transform(t.Context(), strengths, got))
	within(t, fmt.Sprintf("%+v", c), got, want, c.Tol)
}

func TestType3MatchesTheDirectSum(t *testing.T) {
	device := layerDevice(t)
	checkType3[complex128](t, device, type3Case{[]span{{6e4, 3}}, []span{{-5e4, 20}}, [2]int{40, 50}, Options{Tol: 1e-12}})
	checkType3[complex64](t, device, type3Case{[]span{{0, 4e4}}, []span{{7, 0.002}}, [2]int{40, 1}, Options{Tol: 1e-5}})
	checkType3[complex64](t, device, type3Case{[]span{{1, 2}, {9, 0}}, []span{{0, 5}, {3, 900}}, [2]int{30, 20}, Options{Tol: 1e-4, Coils: 2, CoilsLast: true}})
	checkType3[complex64](t, device, type3Case{[]span{{1, 1}, {0, 1}, {-4, 2}}, []span{{0, 2}, {3, 1}, {1, 1}}, [2]int{20, 30}, Options{Tol: 3e-2}})
	checkType3[complex64](t, device, type3Case{[]span{{0, 1}}, []span{{0, 1}}, [2]int{0, 3}, Options{Tol: 1e-2}})
	checkType3[complex64](t, device, type3Case{[]span{{2, 1}, {0, 3}}, []span{{0, 2}, {-5, 1}}, [2]int{9, 7}, Options{Tol: 1e-6}})

	r := rand.New(rand.NewPCG(7, 7))
	for range *type3Search {
		dims := 1 + r.IntN(3)
		c := type3Case{counts: [2]int{1 + r.IntN(1<<r.IntN(9)), 1 + r.IntN(1<<r.IntN(9))}}
		for range dims {
			reach, radius := math.Pow(300, r.Float64()*min(1, 1.5/float64(dims))), math.Pow(100, r.Float64()-0.5)
			c.sources, c.targets = append(c.sources, span{1e3 * r.NormFloat64(), radius}), append(c.targets, span{1e3 * r.NormFloat64(), reach / radius})
		}
		if c.Tol = math.Pow(10, -float64(1+r.IntN(12))); c.Tol >= 1e-6 {
			checkType3[complex64](t, device, c)
		} else {
			checkType3[complex128](t, device, c)
		}
	}
}

func TestType3Refusals(t *testing.T) {
	plan := func(dims int, points []float64, o Options) error {
		_, err := NewType3[complex64](t.Context(), layerDevice(t), dims, points, points, o)
		return err
	}
	if err := plan(2, []float64{0, 0, 1e4, 1e4}, Options{}); !errors.Is(err, stencilc.ErrOutOfMemory) {
		t.Errorf("a huge grid gives %v", err)
	}
	if err := plan(1, []float64{0, 1}, Options{Tol: 1e-9}); !errors.Is(err, ErrTolerance) {
		t.Errorf("a tolerance beyond c64 gives %v", err)
	}
	wantMessage(t, plan(2, []float64{0, 0, 1, math.Inf(1)}, Options{}), "source 1 is +Inf on axis 1")
	wantMessage(t, plan(2, []float64{0, 0, 1}, Options{}), "not rows of 2")
	wantMessage(t, plan(1, []float64{0}, Options{Width: []int{4}}), "chooses its own")
}
