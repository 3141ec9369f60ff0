package runtime

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"

	"github.com/stencilc/stencilc/internal/snapshot"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/cache"
	"github.com/stencilc/stencilc/schedule"
)

var planTargets = map[driver.Target]loop.Target{driver.C: loop.C, driver.CUDA: loop.CUDA, driver.OpenCL: loop.OpenCL}

// load makes the code of k and loads it. It plans again if the device finds that it has less than it had said.
func (d *Device) load(k *ir.Kernel, o CompileOptions) (*driver.Code, driver.Program, error) {
	const tries = 4
	hardware := d.Info().Hardware
	for try := 1; ; try++ {
		code, err := d.code(k, o, hardware)
		if err != nil {
			return nil, nil, err
		}
		program, err := d.driver.Load(code)
		limit, limited := errors.AsType[*driver.LimitError](err)
		if !limited || try == tries {
			return code, program, err
		}
		hardware.GroupThreads = min(hardware.GroupThreads, limit.Hardware.GroupThreads)
		hardware.SharedBytes = min(hardware.SharedBytes, limit.Hardware.SharedBytes)
	}
}

// code schedules and prints k for the device, which is taken to have that hardware.
func (d *Device) code(k *ir.Kernel, o CompileOptions, hardware loop.Hardware) (*driver.Code, error) {
	if d.Info().Target == driver.Interp {
		return &driver.Code{Plan: &loop.Plan{Kernel: k}}, nil
	}
	options := d.ScheduleOptions(o.Schedule)
	options.Hardware, options.Dials, options.Dump = hardware, o.Dials, o.Dump
	if o.Brief {
		return briefCode(k, options)
	}
	return lowerAndPrint(k, options)
}

func lowerAndPrint(k *ir.Kernel, o schedule.Options) (*driver.Code, error) {
	plan, err := schedule.Lower(k, o)
	if err != nil {
		return nil, err
	}
	code := driver.Print(plan)
	if o.Dump != nil {
		o.Dump(o.Target.String(), code.Source)
	}
	return code, nil
}

// briefCode is lowerAndPrint through the cache, which keeps only what it takes to run the plan.
// What cannot be made a key, such as a request for dumps, goes past the cache.
func briefCode(k *ir.Kernel, o schedule.Options) (*driver.Code, error) {
	key, err := snapshot.Encode(struct {
		Kernel  *ir.Kernel
		Options schedule.Options
	}{k, o})
	if err != nil || binaryIdentity() == "" {
		return lowerAndPrint(k, o)
	}
	entry := cache.For(".plan", key, binaryIdentity())
	if stored, ok := entry.Read(); ok {
		code := snapshot.Decode[*driver.Code](stored)
		code.Plan.Kernel = k
		return code, nil
	}
	code, err := lowerAndPrint(k, o)
	if err != nil {
		return nil, err
	}
	code.Plan.Kernel, code.Plan.Nests = nil, nil
	for _, f := range code.Plan.Funcs {
		if f.Kind != loop.Host {
			f.Body = nil
		}
	}
	if stored, err := snapshot.Encode(code); err == nil {
		entry.Write(stored)
	}
	code.Plan.Kernel = k
	return code, nil
}

// binaryIdentity tells this build of the compiler from any other. It is empty if that cannot be done.
var binaryIdentity = sync.OnceValue(func() string {
	path, _ := os.Executable()
	build, _ := debug.ReadBuildInfo()
	// The first is right even if the file has been replaced since the process started.
	for _, name := range []string{"/proc/self/exe", path} {
		if file, err := os.Stat(name); err == nil {
			return fmt.Sprint(path, file.Size(), file.ModTime().UnixNano(), build)
		}
	}
	return ""
})
