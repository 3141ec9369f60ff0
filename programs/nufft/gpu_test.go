package nufft

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/lists"
)

// onGPUs runs a test on each kind of GPU that the machine has.
func onGPUs(t *testing.T, test func(*testing.T, *stencilc.Device)) {
	t.Setenv("POCL_WORK_GROUP_METHOD", "loops") // which compiles several times as fast
	t.Setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")
	for _, target := range []stencilc.Target{stencilc.OpenCL, stencilc.CUDA} {
		t.Run(string(target), func(t *testing.T) { test(t, openDevice(t, target)) })
	}
}

func TestGPUMatchesDirectSums(t *testing.T) {
	onGPUs(t, func(t *testing.T, device *stencilc.Device) {
		for _, c := range []struct {
			shape  []int
			points int
			double bool
			Options
		}{
			{[]int{150}, 300, true, Options{Tol: 1e-12, Coils: 2, Weights: PerAxis}},
			{[]int{17, 1, 30}, 900, false, Options{Tol: 1e-4, Coils: 11, CoilsLast: true, Memory: 300_000}},
			{[]int{1, 3}, 40, false, Options{Width: []int{6}, Coils: 2, PerCoil: true, Weights: Full}},
			{[]int{5, 3}, 1, false, Options{Width: []int{3, 4}, Weights: Full}},
			{[]int{7, 10, 9}, 500, false, Options{Tol: 1e-2, Coils: 3, Weights: OnTheFly}},
			{[]int{4, 4}, 0, false, Options{Tol: 1e-2}},
		} {
			t.Run(fmt.Sprint(c.shape), func(t *testing.T) {
				if c.double {
					checkPlan[complex128](t, device, c.shape, c.points, c.Options)
				} else {
					checkPlan[complex64](t, device, c.shape, c.points, c.Options)
				}
			})
		}
	})
}

// One clump of equal samples would lose digits to so many atomic additions in c64.
func TestGPUKeepsCrowdsAccurate(t *testing.T) {
	onGPUs(t, func(t *testing.T, device *stencilc.Device) {
		const modes, points, tol = 8, 400_000, 1e-6
		plan, err := New[complex64](t.Context(), device, []int{modes}, slices.Repeat([]float64{0.7}, points), Options{Tol: tol})
		must(t, err)
		image := make([]complex64, modes)
		must(t, plan.Adjoint(t.Context(), slices.Repeat([]complex64{1.1}, points), image))
		_, want := exactPair([]int{modes}, []float64{0.7}, widen(image), []complex128{points * 1.1})
		within(t, "adjoint", image, want, tol)
	})
}

func TestBinningFitsMemory(t *testing.T) {
	device := openDevice(t, stencilc.Interp)
	om := scattered(rand.New(rand.NewPCG(3, 3)), 3*200_000)
	choose := func(memory int64) (binning, error) {
		p, err := pose[complex64](device, []int{32, 32, 32}, om, Options{Tol: 1e-4, Coils: 20, Memory: memory})
		must(t, err)
		return chooseBinning(p)
	}
	for _, c := range []struct {
		memory  int64
		weights Weights
		whole   bool
	}{{1e9, PerAxis, true}, {60e6, PerAxis, false}, {15e6, OnTheFly, false}} {
		b, err := choose(c.memory)
		must(t, err)
		if bytes := float64(b.chunks)*b.chunkBytes() + b.tableBytes(); bytes > float64(c.memory) || b.weights != c.weights || b.chunks*b.lanes >= b.Coils != c.whole {
			t.Errorf("%d bytes: got %s weights and %d chunks of %d, in %g bytes", c.memory, b.weights, b.chunks, b.lanes, bytes)
		}
	}
	if _, err := choose(1e6); !errors.Is(err, stencilc.ErrOutOfMemory) {
		t.Errorf("got %v", err)
	}
}

func TestRunCountFollowsTheTrajectory(t *testing.T) {
	device, r := openDevice(t, stencilc.Interp), rand.New(rand.NewPCG(4, 4))
	for name, om := range map[string][]float64{
		"dense": scattered(r, 100_000), "sparse": scattered(r, 600), "radial": Radial(2, 16, 1000),
		"clump": lists.Map(scattered(r, 20_000), func(x float64) float64 { return x / 100 }),
	} {
		p, err := pose[complex64](device, []int{128, 128}, om, Options{Tol: 1e-4, Coils: 8})
		must(t, err)
		b, err := chooseBinning(p)
		must(t, err)
		ordinary, crowded := b.runs(b.sortPoints())
		if ratio := b.runCount() / float64(len(ordinary.bounds)/2+len(crowded.crowds)); ratio < 0.6 || ratio > 1.5 {
			t.Errorf("%s: the estimate is %.2f times the runs", name, ratio)
		}
	}
}
