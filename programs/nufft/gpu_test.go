package nufft

import (
	"fmt"
	"testing"

	"github.com/stencilc/stencilc"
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
			{[]int{1}, 5, false, Options{Tol: 1e-4}},
			{[]int{150}, 300, true, Options{Tol: 1e-12, Coils: 2, Weights: PerAxis}},
			{[]int{17, 1, 30}, 900, false, Options{Tol: 1e-5, Coils: 11, CoilsLast: true}},
			{[]int{5, 3}, 40, false, Options{Width: []int{6}, Coils: 2, PerCoil: true, Weights: Full}},
			{[]int{7, 10, 9}, 500, false, Options{Tol: 1e-3, Coils: 3, Weights: OnTheFly}},
			{[]int{4, 4}, 0, false, Options{Tol: 1e-4}},
			{[]int{4, 4}, 40000, false, Options{Tol: 1e-6}},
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
