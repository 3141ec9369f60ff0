package runtime

import (
	"fmt"
	"time"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/schedule"
)

// CompileOptions say how a kernel is compiled.
type CompileOptions struct {
	// Schedule is as for [schedule.Options]. The interpreter has none, and ignores it.
	Schedule string
	// Dump, if set, is given the program after each stage.
	Dump func(stage, text string)
}

// Kernel is a kernel that is ready to run on a device.
type Kernel struct {
	resource
	Device *Device
	// Plan is how the kernel runs. For the interpreter it holds only the kernel itself.
	Plan *loop.Plan
	// Effects says which fields the kernel reads and writes.
	Effects analysis.Effects
	// CompileTime is how long it took to get from the IR to loaded code, with whatever help the cache gave.
	CompileTime time.Duration

	program driver.Program
}

var planTargets = map[driver.Target]loop.Target{driver.C: loop.C, driver.CUDA: loop.CUDA, driver.OpenCL: loop.OpenCL}

// Compile schedules k for the device, and builds and loads it.
func (d *Device) Compile(k *ir.Kernel, o CompileOptions) (*Kernel, error) {
	if d.closed.Load() {
		return nil, fmt.Errorf("device %s: %w", d.Info().Name, ErrClosed)
	}
	start := time.Now()
	plan, err := d.lower(k, o)
	if err != nil {
		return nil, err
	}
	program, err := d.driver.Load(plan)
	if err != nil {
		return nil, err
	}
	compiled := &Kernel{Device: d, Plan: plan, Effects: analysis.EffectsOf(k.Body...), CompileTime: time.Since(start), program: program}
	d.own(&compiled.resource, program.Close)
	return compiled, nil
}

func (d *Device) lower(k *ir.Kernel, o CompileOptions) (*loop.Plan, error) {
	target, ok := planTargets[d.Info().Target]
	if !ok {
		return &loop.Plan{Kernel: k}, nil
	}
	plan, err := schedule.Lower(k, schedule.Options{Target: target, Hardware: d.Info().Hardware, Spec: o.Schedule, Dump: o.Dump})
	switch {
	case err != nil || o.Dump == nil:
	case target.IsGPU():
		o.Dump(target.String(), string(cfamily.Kernels(plan).Source))
	default:
		o.Dump(target.String(), string(cfamily.Library(plan)))
	}
	return plan, err
}
