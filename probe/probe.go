// Package probe measures a CPU or a GPU for the performance model, with kernels in the stencil language.
// It needs no privileges and no performance counters.
//
// A probe is first planned as a list of timings, with the functions that will turn them into a machine's
// figures. The whole list is then run several times over, so that a disturbance spoils one sample of
// many timings and not all samples of one.
package probe

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
)

// DefaultBudget is the time that a probe takes unless it is told otherwise.
const DefaultBudget = 45 * time.Second

// Options say what to probe.
type Options struct {
	// Device is the device. On a CPU, its Threads limits the cores that are measured.
	Device runtime.Options
	// Budget is how long to measure. One whole round runs in any case.
	Budget time.Duration
	// Progress, if set, is told what is being done, and what part of the whole has been.
	Progress func(activity string, done float64)
}

// Run measures a device.
func Run(ctx context.Context, o Options) (*machines.Machine, error) {
	device, err := runtime.Open(o.Device)
	if err != nil {
		return nil, err
	}
	defer device.Close()
	info := device.Info()
	if device.Fallback != nil {
		return nil, device.Fallback
	}
	if info.Target == driver.Interp {
		return nil, fmt.Errorf("the interpreter says nothing about a machine; probe target %s, %s or %s", driver.C, driver.CUDA, driver.OpenCL)
	}
	p := newPlan(Estimate(info), info)
	r := newRig(info, cmp.Or(o.Budget, DefaultBudget), o.Progress)
	defer r.close()
	if err := r.measure(ctx, p.timings); err != nil {
		return nil, err
	}
	return p.conclude()
}

// Estimate describes a device from what it reports, without measuring it.
func Estimate(info *driver.Info) *machines.Machine {
	if info.Target == driver.CUDA || info.Target == driver.OpenCL {
		return machines.EstimateGPU(info.Report)
	}
	return machines.EstimateCPU()
}
