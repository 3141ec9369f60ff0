package main

import (
	"context"
	"fmt"

	"github.com/stencilc/stencilc/bench/internal/table"
	"github.com/stencilc/stencilc/internal/parallel"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/cpu"
	"github.com/stencilc/stencilc/runtime/measure"
)

// kernels prints each problem's time beside its bound.
type kernels struct {
	Schedule string `default:"default"`
	Check    bool   `help:"Compare the results with those of the plain schedule, and time nothing."`

	*common `kong:"-"`
	device  *runtime.Device
}

// compiled is a problem's kernel on the device, and the one that makes its data or nil.
type compiled struct {
	problem
	timed, inputs *runtime.Kernel
}

// roofline is the speed of the kernels in bounds.stencil, in bytes or operations a second.
type roofline struct{ read, copy, compute float64 }

// rowsPerRoofline is how often the roofline is measured again, since a shared machine's bandwidth drifts.
const rowsPerRoofline = 4

var bounds = []problem{{file: "bounds", kernel: "read"}, {file: "bounds", kernel: "copy"}, {file: "bounds", kernel: "compute"}}

func (c *kernels) Run(common *common) (err error) {
	defer cpu.Pin()() // as stencilc does, or each call on several threads would first pass to another
	c.common = common
	if c.device, err = runtime.Open(runtime.Options{Target: c.Target, Threads: common.Threads}); err != nil {
		return err
	}
	defer c.device.Close()
	references, err := c.compile(bounds, "default")
	if err != nil {
		return err
	}
	all, err := c.compile(common.chosen(problems), c.Schedule)
	if err != nil {
		return err
	}
	if c.Check {
		return c.check(all)
	}
	header := []string{"Program"}
	for _, bytes := range c.Bytes {
		header = append(header, fmt.Sprintf("Sizes for %g MB", bytes/1e6), "Time", "Of its bound")
	}
	table.Header(header...)
	rooflines := make([]roofline, len(c.Bytes))
	for n, k := range all {
		row := []string{k.String()}
		for i, bytes := range c.Bytes {
			if n%rowsPerRoofline == 0 {
				if rooflines[i], err = c.roofline(references, int64(bytes)); err != nil {
					return err
				}
			}
			result, in, err := c.time(k, int64(bytes))
			if err != nil {
				return fmt.Errorf("%s: %w", k, err)
			}
			row = append(row, in.shape(k.timed.Plan.Kernel), table.Duration(result.Seconds), table.Ratio(rooflines[i].bound(k, in, result.Flops), result.Seconds))
		}
		table.Row(row...)
	}
	for i, r := range rooflines {
		fmt.Printf("\n%s at %g MB, when last measured: reads %.0f GB/s, copies %.0f GB/s, %.0f GFLOP/s\n",
			c.device.Info().Name, c.Bytes[i]/1e6, r.read/1e9, r.copy/1e9, r.compute/1e9)
	}
	return nil
}

func (c *kernels) compile(problems []problem, schedule string) ([]compiled, error) {
	all := make([]compiled, len(problems))
	return all, parallel.Each(len(problems), func(i int) (err error) {
		all[i], err = problems[i].compile(c.device, schedule)
		return err
	})
}

func (p problem) compile(device *runtime.Device, schedule string) (k compiled, err error) {
	source, inputs, err := p.parse()
	if k.problem = p; err == nil {
		k.timed, err = device.Compile(source, runtime.CompileOptions{Schedule: schedule, Brief: true})
	}
	if err == nil && inputs != nil {
		k.inputs, err = device.Compile(inputs, runtime.CompileOptions{Brief: true})
	}
	return k, err
}

func (c *kernels) roofline(references []compiled, bytes int64) (r roofline, err error) {
	for i, speed := range []*float64{&r.read, &r.copy, &r.compute} {
		result, in, err := c.time(references[i], bytes)
		if err != nil {
			return r, err
		}
		if *speed = float64(in.total) / result.Seconds; speed == &r.compute {
			*speed = result.Flops / result.Seconds
		}
	}
	return r, nil
}

// bound is the least time for the bytes that k must move, or for its operations if they take longer.
func (r roofline) bound(k compiled, in instance, flops float64) float64 {
	var read, written float64
	for f := range in.extents {
		if k.timed.Effects.Read[f] {
			read += float64(in.bytes(f))
		}
		if k.timed.Effects.Written[f] {
			written += float64(in.bytes(f))
		}
	}
	first := k.timed.Plan.Kernel.Params[0].Field
	memory := 2*written/r.copy + max(read-written, 0)/r.read
	if k.passes > 0 {
		memory = k.passes * float64(in.bytes(first)) / r.copy
	}
	if first.Elem.Part() == ir.F32 {
		flops /= 2
	}
	return max(memory, flops/r.compute)
}

func (c *kernels) time(k compiled, bytes int64) (result *measure.Result, in instance, err error) {
	in, err = k.withData(bytes, func(o measure.Options) (err error) {
		o.Budget, o.Warm = c.Budget, true
		result, err = measure.Run(context.Background(), k.timed, o)
		return err
	})
	return result, in, err
}

// withData calls use with the sizes and inputs of an instance.
func (k compiled) withData(bytes int64, use func(measure.Options) error) (instance, error) {
	in, err := k.sized(k.timed.Plan.Kernel, bytes)
	if err != nil {
		return in, err
	}
	o := measure.Options{Values: in.values, Inputs: map[string]*runtime.Buffer{}}
	if k.inputs == nil {
		return in, use(o)
	}
	source, values := k.inputs.Plan.Kernel, runtime.Values{Sizes: map[string]int64{}}
	for _, size := range source.Sizes {
		values.Sizes[size.Name] = in.values.Sizes[size.Name]
	}
	call, err := k.inputs.Bind(nil, values)
	if err != nil {
		return in, err
	}
	defer call.Close()
	if err := call.Run(context.Background()); err != nil {
		return in, err
	}
	for _, p := range source.Params {
		o.Inputs[p.Name()] = call.Buffer(p.Name())
	}
	return in, use(o)
}

func (c *kernels) check(all []compiled) error {
	problems := make([]problem, len(all))
	for i, k := range all {
		problems[i] = k.problem
	}
	plain, err := c.compile(problems, "plain")
	if err != nil {
		return err
	}
	for i, k := range all {
		for _, bytes := range c.Bytes {
			if _, err := k.withData(int64(bytes), func(o measure.Options) error { return agree(plain[i].timed, k.timed, o) }); err != nil {
				return fmt.Errorf("%s: %w", k, err)
			}
		}
	}
	fmt.Println(len(all), "programs agree with their plain schedules")
	return nil
}

func agree(reference, k *runtime.Kernel, o measure.Options) error {
	rig, err := measure.NewRig(context.Background(), reference, o)
	if err != nil {
		return err
	}
	defer rig.Close()
	_, err = rig.Time(context.Background(), k, nil, func(measure.Timing) bool { return true })
	return err
}
