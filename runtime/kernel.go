package runtime

import (
	"fmt"
	"io/fs"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
)

// CompileOptions say how a kernel is compiled.
type CompileOptions struct {
	// Schedule and Dials are as for [schedule.Options]. The interpreter has no schedule, and ignores them.
	Schedule string
	Dials    bool
	// Dump, if set, is given the program after each stage.
	Dump func(stage, text string)
	// Brief says that the caller will only run the kernel, so that its plan may come from the cache. Such
	// a plan lacks its Nests and the bodies of all but its Host functions. Unless Schedule is set, each call
	// of such a kernel takes the schedule that has been tuned for its shape, if there is one.
	Brief bool
	// Profiles, if set, is a folder of choosers, for calls that the tuning store has nothing for.
	Profiles fs.FS
}

// Kernel is a kernel that is ready to run on a device.
type Kernel struct {
	resource
	Device *Device
	// Plan is how the kernel runs. For the interpreter, and if it is tuned, it holds only the kernel itself.
	Plan *loop.Plan
	// Effects says which fields the kernel reads and writes.
	Effects analysis.Effects
	// CompileTime is how long it took to get from the IR to loaded code, with whatever help the cache gave.
	CompileTime time.Duration

	program driver.Program
	// tuned is set, in place of program, if each call takes the schedule for its shape.
	tuned *variants
}

// Compile schedules k for the device, and builds and loads it. If k has been tuned, that waits until a
// call says which schedule is needed.
func (d *Device) Compile(k *ir.Kernel, o CompileOptions) (*Kernel, error) {
	if d.closed.Load() {
		return nil, fmt.Errorf("device %s: %w", d.Info().Name, ErrClosed)
	}
	start := time.Now()
	compiled := &Kernel{Device: d, Plan: &loop.Plan{Kernel: k}, Effects: analysis.EffectsOf(k.Body...), tuned: d.variants(k, o)}
	var release func()
	if compiled.tuned == nil {
		code, program, err := d.load(k, o)
		if err != nil {
			return nil, err
		}
		compiled.Plan, compiled.program, release = code.Plan, program, program.Close
	}
	compiled.CompileTime = time.Since(start)
	d.own(&compiled.resource, release)
	return compiled, nil
}
