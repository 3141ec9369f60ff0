package runtime

import (
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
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

	code    *driver.Code
	program driver.Program
	// overwritten finds the fields that need not be copied to the device.
	overwritten func() map[*ir.Field]bool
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
	effects := analysis.EffectsOf(k.Body...)
	if tuned := d.variants(k, o); tuned != nil {
		waiting := &Kernel{Device: d, Plan: &loop.Plan{Kernel: k}, Effects: effects, CompileTime: time.Since(start), tuned: tuned}
		d.own(&waiting.resource, nil)
		return waiting, nil
	}
	code, program, err := d.load(k, o)
	if err != nil {
		return nil, err
	}
	overwritten := func() map[*ir.Field]bool { return pass.Overwritten(k) }
	return d.newKernel(code, program, effects, overwritten, start), nil
}

func (d *Device) newKernel(code *driver.Code, program driver.Program, effects analysis.Effects, overwritten func() map[*ir.Field]bool, start time.Time) *Kernel {
	k := &Kernel{Device: d, Plan: code.Plan, Effects: effects, CompileTime: time.Since(start), code: code, program: program}
	k.overwritten = sync.OnceValue(overwritten)
	d.own(&k.resource, program.Close)
	return k
}
