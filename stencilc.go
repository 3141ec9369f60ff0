// Package stencilc compiles stencil programs for a CPU or a GPU, and runs them on Go's data.
//
// Open a [Device], compile a [Kernel] for it, bind its arguments once, and run the [Call] as often as you like:
//
//	device, err := stencilc.Open(stencilc.Auto)
//	defer device.Close()
//	heat, err := device.CompileFile("heat.stencil", stencilc.Options{})
//	call, err := heat.Bind(stencilc.Args{"u": stencilc.Shaped(u, 512, 512), "steps": 100})
//	err = call.Run(ctx)
//
// Everything is safe for concurrent use, except that nothing may be closed while it is in use. Closing
// a device closes its kernels and buffers, and closing a kernel closes its calls.
package stencilc

import (
	"io/fs"
	"path"
	"path/filepath"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/derive"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/cpu"
	"github.com/stencilc/stencilc/runtime/driver"
)

// Target is a kind of device.
type Target = driver.Target

// The targets.
const (
	// Auto is CUDA if the machine has it, else C, else Interp.
	Auto = driver.Auto
	// C is the CPU, through the system's C compiler.
	C      = driver.C
	CUDA   = driver.CUDA
	OpenCL = driver.OpenCL
	// Interp is the reference interpreter, which is slow and needs nothing installed.
	Interp = driver.Interp
)

// The errors that [errors.As] can find.
type (
	// MissingError says that the machine lacks a target, and what to install.
	MissingError = driver.MissingError
	// Diagnostics are the mistakes in a program.
	Diagnostics = dsl.Diagnostics
	// Fault is an error at a place in a program: a subscript outside its field, or arguments that do not fit.
	Fault = ir.Fault
)

// The errors that [errors.Is] can find, besides those of a context.
var (
	ErrOutOfMemory = driver.ErrOutOfMemory
	ErrClosed      = runtime.ErrClosed
)

// Device is a CPU, a GPU or the interpreter.
type Device struct{ device *runtime.Device }

// DeviceOptions choose a target, one of its devices, and a number of CPU threads.
type DeviceOptions = runtime.Options

// Open opens the first device of a target.
func Open(target Target) (*Device, error) { return OpenWith(DeviceOptions{Target: target}) }

// OpenWith opens the device that o chooses.
func OpenWith(o DeviceOptions) (*Device, error) {
	device, err := runtime.Open(o)
	if err != nil {
		return nil, err
	}
	return &Device{device}, nil
}

// Target is the device's target, which is never [Auto].
func (d *Device) Target() Target { return d.device.Info().Target }

// Name is what the device calls itself.
func (d *Device) Name() string { return d.device.Info().Name }

// DeviceInfo is what a device reports about its threads, caches and memory.
type DeviceInfo = driver.Info

// Info describes the device.
func (d *Device) Info() DeviceInfo { return *d.device.Info() }

// Close frees the device with all its kernels, calls and buffers.
func (d *Device) Close() { d.device.Close() }

// Pin speeds up a goroutine that makes many short calls on the CPU. A call that is large enough for threads
// is handed to a pool that all goroutines share, which takes tens of microseconds. Until it calls unpin,
// the calling goroutine is locked to its thread and starts calls from there. That thread keeps a pool of
// its own for as long as it lives, so pin one goroutine, and make all the calls from it.
func Pin() (unpin func()) { return cpu.Pin() }

// Options are the choices made when compiling. The zero value is ready to use.
type Options struct {
	// Kernel names the kernel. By default it is the file's last.
	Kernel string
	// Single makes the types real and complex f32 and c64, in place of f64 and c128.
	Single bool
	// Consts overrides constants of the file, each with the text of an expression.
	Consts map[string]string
	// Schedule is "plain" or one that [Call.Schedule] gave. By default a call takes what `stencilc tune` has
	// found for its shape, and else the performance model chooses.
	Schedule string
	// Profiles, if set, is a folder of the choosers that `stencilc tune -o` writes, for a program to bring
	// along. One for this kernel and device is used where the machine has not been tuned.
	Profiles fs.FS
	// Wrt names parameters by which to differentiate. For each of them, p, and each real or complex field f
	// that the kernel writes, the kernel gains the field df_dp. See [derive.Forward].
	Wrt []string
}

// Compile compiles the file of fsys that has the given name. Its imports come from fsys too.
func (d *Device) Compile(fsys fs.FS, name string, o Options) (*Kernel, error) {
	return d.compile(name, func(name string) ([]byte, error) {
		return fs.ReadFile(fsys, path.Clean(filepath.ToSlash(name)))
	}, o)
}

// CompileFile compiles a file on disk.
func (d *Device) CompileFile(path string, o Options) (*Kernel, error) {
	return d.compile(path, dsl.ReadFile, o)
}

func (d *Device) compile(name string, read runtime.Reader, o Options) (*Kernel, error) {
	options := dsl.Options{Real: ir.F64, Consts: o.Consts}
	if o.Single {
		options.Real = ir.F32
	}
	check := func(read runtime.Reader) (*ir.Kernel, error) {
		program, err := dsl.Compile(name, read, options)
		if err != nil {
			return nil, err
		}
		source, err := program.Kernel(o.Kernel)
		if err != nil || len(o.Wrt) == 0 {
			return source, err
		}
		return derive.Forward(source, o.Wrt...)
	}
	source := runtime.Source{Name: name, Read: read, Check: check, Settings: []any{options, o.Kernel, o.Wrt}}
	kernel, err := d.device.CompileSource(source, runtime.CompileOptions{Schedule: o.Schedule, Profiles: o.Profiles})
	if err != nil {
		return nil, err
	}
	return &Kernel{kernel}, nil
}
