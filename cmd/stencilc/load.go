package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/dsl/ckernel"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/derive"
	"github.com/stencilc/stencilc/runtime"
)

// program compiles a .stencil file, or a C kernel in Kerncraft's form.
func (f *sourceFlags) program(path string) (*dsl.Program, error) {
	return f.programFrom(path, dsl.ReadFile)
}

// programFrom is program with a reader for the file and its imports.
func (f *sourceFlags) programFrom(path string, read func(string) ([]byte, error)) (*dsl.Program, error) {
	consts, err := assignments("const", f.Const)
	if err != nil {
		return nil, err
	}
	if !isCKernel(path) {
		return dsl.Compile(path, read, dsl.Options{Real: f.realType(), Consts: consts})
	}
	if len(consts) > 0 {
		return nil, usagef("a C kernel has no constants for --const; give its sizes with --size or -D")
	}
	source, err := read(path)
	if err != nil {
		return nil, err
	}
	k, err := ckernel.Compile(path, source)
	return &dsl.Program{Kernels: []*ir.Kernel{k}}, err
}

// load returns the kernel of a file that the flags choose.
func (f *sourceFlags) load(path string) (*ir.Kernel, error) {
	program, err := f.program(path)
	if err != nil {
		return nil, err
	}
	k, err := f.choose(program)
	if err == nil && f.Dump {
		f.dumper()("source", k.String())
	}
	return k, err
}

// choose returns the kernel that --kernel names, with the derivatives that --wrt asks for.
func (f *sourceFlags) choose(program *dsl.Program) (*ir.Kernel, error) {
	k, err := program.Kernel(f.Kernel)
	if err != nil || len(f.Wrt) == 0 {
		return k, err
	}
	return derive.Forward(k, f.Wrt...)
}

func (f *sourceFlags) compileOptions() runtime.CompileOptions {
	return runtime.CompileOptions{Schedule: f.Schedule, Dump: f.dumper()}
}

// open opens the device that the flags choose.
func (f *deviceFlags) open() (*runtime.Device, error) {
	device, err := runtime.Open(runtime.Options{Target: f.Target, Index: int(f.Device), Threads: int(f.Threads)})
	if err == nil {
		warnOfFallback(device)
	}
	return device, err
}

func warnOfFallback(device *runtime.Device) {
	if device.Fallback != nil {
		notice("using the slow interpreter, because %s; see `stencilc devices`", device.Fallback.Cause)
	}
}

// openDevice is open for the built-in programs, which use the root package.
func (f *deviceFlags) openDevice() (*stencilc.Device, error) {
	device, err := stencilc.OpenWith(stencilc.DeviceOptions{Target: f.Target, Index: int(f.Device), Threads: int(f.Threads)})
	if err == nil && device.Target() == stencilc.Interp && f.Target != stencilc.Interp {
		notice("using the slow interpreter; see `stencilc devices`")
	}
	return device, err
}

// values reads the scalars and sizes that the flags give for k.
func (f *valueFlags) values(k *ir.Kernel) (runtime.Values, error) {
	all := valueFlags{Set: slices.Clone(f.Set), Size: slices.Clone(f.Size)}
	for _, d := range f.Define {
		if runtime.KindOf(k, d.name) == runtime.ScalarKind {
			all.Set = append(all.Set, d.name+"="+d.value)
		} else {
			all.Size = append(all.Size, d.name+"="+d.value)
		}
	}
	sizes, err := all.sizes()
	if err != nil {
		return runtime.Values{}, err
	}
	texts, err := assignments("set", all.Set)
	if err != nil {
		return runtime.Values{}, err
	}
	values := runtime.Values{Scalars: map[string]ir.Value{}, Sizes: sizes}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if values.Scalars[name], err = runtime.ParseScalar(k, name, texts[name]); err != nil {
			return runtime.Values{}, fmt.Errorf("--set: %w", err)
		}
	}
	return values, nil
}

func isCKernel(path string) bool { return strings.EqualFold(filepath.Ext(path), ".c") }
