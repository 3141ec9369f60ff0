// Package runtime compiles kernels of the IR for a device, binds them to buffers, and runs them.
//
// A [Device] owns its kernels and buffers, and a [Kernel] its calls: closing one closes those too.
// Everything is safe for concurrent use, except that nothing may be closed while it is in use.
package runtime

import (
	"errors"
	"fmt"

	"github.com/stencilc/stencilc/runtime/cpu"
	"github.com/stencilc/stencilc/runtime/cuda"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/interpreter"
	"github.com/stencilc/stencilc/runtime/opencl"
)

// Options choose a device.
type Options struct {
	// Target is [driver.Auto] if it is empty.
	Target driver.Target
	// Index is the device's number among those of its target.
	Index int
	// Threads is the most CPU threads that a call uses. If it is 0 there is one for each available core.
	Threads int
}

// Device is an open device.
type Device struct {
	resource
	driver  driver.Device
	staging staging
	// Fallback says why [driver.Auto] had to take the interpreter. It is nil in any other case.
	Fallback *driver.MissingError
}

// Open opens a device. If the machine lacks it, the error is a [*driver.MissingError].
func Open(o Options) (*Device, error) {
	if o.Index < 0 || o.Threads < 0 {
		return nil, fmt.Errorf("device %d with %d threads: neither number may be negative", o.Index, o.Threads)
	}
	targets := []driver.Target{o.Target}
	if o.Target == "" || o.Target == driver.Auto {
		targets = []driver.Target{driver.CUDA, driver.C, driver.Interp}
	}
	var lacking *driver.MissingError
	for _, target := range targets {
		opened, err := open(target, o)
		if err == nil {
			d := &Device{driver: opened}
			if d.release = opened.Close; target == driver.Interp {
				d.Fallback = lacking
			}
			return d, nil
		}
		if !errors.As(err, &lacking) || lacking.NoSuchDevice {
			return nil, err
		}
	}
	return nil, lacking
}

func open(target driver.Target, o Options) (driver.Device, error) {
	switch {
	case target == driver.CUDA:
		return cuda.Open(o.Index)
	case target == driver.OpenCL:
		return opencl.Open(o.Index)
	case target != driver.C && target != driver.Interp:
		return nil, fmt.Errorf("there is no target %q; there are auto, c, opencl, cuda and interp", target)
	case o.Index > 0:
		return nil, driver.NoSuchDevice(target, o.Index, 1)
	case target == driver.C:
		return cpu.Open(o.Threads)
	}
	return interpreter.Open(), nil
}

// List describes the devices of a target, which is not [driver.Auto].
func List(target driver.Target) ([]driver.Info, error) {
	switch target {
	case driver.CUDA:
		return cuda.List()
	case driver.OpenCL:
		return opencl.List()
	}
	d, err := open(target, Options{})
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return []driver.Info{*d.Info()}, nil
}

// Info describes the device. The caller does not change it.
func (d *Device) Info() *driver.Info { return d.driver.Info() }

// sharesMemory reports whether the device computes in this process's own memory.
func (d *Device) sharesMemory() bool {
	target := d.Info().Target
	return target == driver.C || target == driver.Interp
}

// Stopwatch returns one that the caller closes before the device, or nil if the device has no clock of its own.
func (d *Device) Stopwatch() (driver.Stopwatch, error) {
	if keeper, ok := d.driver.(driver.Timekeeper); ok {
		return keeper.Stopwatch()
	}
	return nil, nil
}
