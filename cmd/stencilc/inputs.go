package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

// kernelFlags are what run and bench share: a kernel, where it runs, and its arguments.
type kernelFlags struct {
	File string   `arg:"" help:"A .stencil file, or a C kernel in Kerncraft's form."`
	In   []string `sep:"none" placeholder:"FIELD=FILE" help:"Read a field from a .npy file."`
	valueFlags
	commonFlags
}

// job is a kernel and its arguments, read and checked as far as can be without a device.
type job struct {
	source *ir.Kernel
	values runtime.Values
	inputs []input
	// compileTime grows as the source goes through each stage.
	compileTime time.Duration
}

// input is an array whose header has been read.
type input struct {
	field *ir.Field
	*npy.File
}

// prepare reads the source, the values and the headers of the inputs. The caller closes the job.
func (f *kernelFlags) prepare() (*job, error) {
	paths, err := assignments("in", f.In)
	if err != nil {
		return nil, err
	}
	j, start := &job{}, time.Now()
	if j.source, err = f.load(f.File); err != nil {
		return nil, err
	}
	j.compileTime = time.Since(start)
	if j.values, err = f.values(j.source); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if err := j.open(name, paths[name]); err != nil {
			j.close()
			return nil, err
		}
	}
	return j, nil
}

// field returns the field of k that the argument of a flag names.
func field(k *ir.Kernel, flag, name string) (*ir.Field, error) {
	place, err := runtime.Lookup(k, runtime.FieldKind, name)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return k.Params[place].Field, nil
}

func (j *job) open(name, path string) error {
	f, err := field(j.source, "in", name)
	if err != nil {
		return err
	}
	file, err := npy.Open(path)
	if err == nil {
		j.inputs = append(j.inputs, input{f, file})
		err = file.Check(f.Elem)
	}
	if err != nil {
		return fmt.Errorf("field %s: %w", name, err)
	}
	return nil
}

func (j *job) close() {
	for _, in := range j.inputs {
		in.Close()
	}
}

func (j *job) shapes() map[string]runtime.Shape {
	shapes := map[string]runtime.Shape{}
	for _, in := range j.inputs {
		shapes[in.field.Name] = runtime.Shape{Extents: in.Shape}
	}
	return shapes
}

// start compiles the kernel for device, and reads the inputs into buffers there.
func (j *job) start(device *runtime.Device, o runtime.CompileOptions) (*runtime.Kernel, map[string]*runtime.Buffer, error) {
	o.Brief = true
	kernel, err := device.Compile(j.source, o)
	if err != nil {
		return nil, nil, err
	}
	j.compileTime += kernel.CompileTime
	buffers := map[string]*runtime.Buffer{}
	for _, in := range j.inputs {
		buffer, err := device.NewBuffer(in.field.Elem, in.Shape)
		if err == nil {
			err = buffer.Fill(func(cells []byte) error { return in.Read(in.field.Elem, cells) })
		}
		if err != nil {
			return nil, nil, fmt.Errorf("field %s: %w", in.field.Name, err)
		}
		buffers[in.field.Name] = buffer
	}
	return kernel, buffers, nil
}

// countVariant adds the time that it took to get the code of a tuned schedule, if that is what ran.
func (j *job) countVariant(started, ran *runtime.Kernel) {
	if ran != started {
		j.compileTime += ran.CompileTime
	}
}

// timing is the part of their reports that run and bench share.
type timing struct {
	Kernel         string           `json:"kernel"`
	Sizes          map[string]int64 `json:"sizes"`
	Target         string           `json:"target"`
	Device         string           `json:"device"`
	Threads        int              `json:"threads,omitempty"`
	Schedule       string           `json:"schedule"`
	CompileSeconds float64          `json:"compile_seconds"`
	Seconds        float64          `json:"seconds"`
	*ranksReport
}

func (j *job) timing(device *runtime.Device, layout *runtime.Layout, schedule string, seconds float64) timing {
	sizes, info := map[string]int64{}, device.Info()
	for _, size := range j.source.Sizes {
		sizes[size.Name] = layout.Values[size].Int
	}
	return timing{j.source.Name, sizes, string(info.Target), info.Name, info.Threads, schedule, j.compileTime.Seconds(), seconds, nil}
}
