// Command gpu times stencilc's default schedule on a GPU beside its plain one, and prints the figures of
// docs/gpu.md. Run it from the repository's root, on a device with 20 GB of memory.
//
//	go run ./bench/gpu --target cuda
package main

import (
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc/bench/internal/table"
	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/measure"
)

// problem is a program at one size, with an extent for each of the kernel's sizes in order.
type problem struct {
	name, file string
	extents    []int64
	steps      int64
}

var problems = []problem{
	{"jacobi2d", "examples/jacobi2d", []int64{16384, 16384}, 64},
	{"jacobi2d", "examples/jacobi2d", []int64{16383, 16381}, 64},
	{"heat3d", "examples/heat3d", []int64{768, 768, 768}, 32},
	{"heat3d", "examples/heat3d", []int64{767, 765, 763}, 32},
	{"box27", "examples/box27", []int64{768, 768, 768}, 16},
	{"box27", "examples/box27", []int64{767, 765, 763}, 16},
	{"varcoef3d", "examples/varcoef3d", []int64{640, 640, 640}, 16},
	{"varcoef3d", "examples/varcoef3d", []int64{639, 637, 635}, 16},
	{"lbm2d", "examples/lbm2d", []int64{4096, 4096}, 16},
	{"lbm2d", "examples/lbm2d", []int64{4001, 4003}, 16},
	{"wave3d", "examples/wave3d", []int64{768, 768, 768}, 32},
	{"wave3d", "examples/wave3d", []int64{767, 765, 763}, 32},
	{"small3d", "examples/heat3d", []int64{30, 50, 50}, 1000},
	{"small3d", "examples/heat3d", []int64{31, 47, 53}, 1000},
	{"reaction2d", "bench/programs/reaction2d", []int64{12001, 12003}, 48},
	{"fdtd2d", "bench/programs/fdtd2d", []int64{12001, 12003}, 50},
	{"fdtd3d", "bench/programs/fdtd3d", []int64{401, 403, 405}, 20},
	{"star13", "bench/programs/star13", []int64{601, 603, 605}, 21},
	{"upwind2d", "bench/programs/upwind2d", []int64{12001, 12003}, 45},
	{"survey2d", "bench/programs/survey2d", []int64{12001, 12003}, 50},
}

type command struct {
	Target driver.Target `default:"cuda" enum:"cuda,opencl"`
	Device int
	Runs   int            `default:"5" help:"Timed runs of each case, of which the median counts."`
	Beside string         `default:"plain" help:"The schedule to compare with."`
	Only   *regexp.Regexp `default:"." help:"A pattern for the names of the cases."`
}

func main() {
	c := kong.Parse(&command{})
	c.FatalIfErrorf(c.Run())
}

func (c *command) Run() error {
	device, err := runtime.Open(runtime.Options{Target: c.Target, Index: c.Device})
	if err != nil {
		return err
	}
	defer device.Close()
	fmt.Printf("%s, %s, in GLUP/s\n", device.Info().Name, device.Info().Compiler)
	table.Header("Case", "Size", "Steps", c.Beside, "default", "Ratio", "Compile, s", "Schedule")
	for _, p := range problems {
		if !c.Only.MatchString(p.name) {
			continue
		}
		if err := c.row(device, p); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func (c *command) row(device *runtime.Device, p problem) error {
	program, err := dsl.Compile(p.file+".stencil", os.ReadFile, dsl.Options{})
	if err != nil {
		return err
	}
	k := program.Kernels[len(program.Kernels)-1]
	values := runtime.Values{Scalars: map[string]ir.Value{"steps": {Int: p.steps}}, Sizes: map[string]int64{}}
	for i, size := range k.Sizes {
		values.Sizes[size.Name] = p.extents[i]
	}
	var rates [2]float64
	var kernel *runtime.Kernel
	var result *measure.Result
	for i, schedule := range []string{c.Beside, "default"} {
		if kernel, err = device.Compile(k, runtime.CompileOptions{Schedule: schedule}); err != nil {
			return err
		}
		if result, err = measure.Run(context.Background(), kernel, measure.Options{Values: values, Runs: c.Runs}); err != nil {
			return err
		}
		rates[i] = result.MLUPS() / 1000
	}
	table.Row(p.name, table.Shape(p.extents), fmt.Sprint(p.steps), table.Fixed(rates[0], 1), table.Fixed(rates[1], 1),
		table.Ratio(rates[1], rates[0]), table.Fixed(kernel.CompileTime.Seconds(), 1), "`"+result.Schedule+"`")
	return nil
}
