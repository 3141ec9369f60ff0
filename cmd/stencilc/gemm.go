package main

import (
	"context"
	"time"

	"github.com/stencilc/stencilc/programs/gemm"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/measure"
)

func init() { register("gemm", "Multiply matrices.", &gemmCmd{}) }

type gemmCmd struct {
	Bench   gemmBenchCmd   `cmd:"" help:"Time the product of an M by K and a K by N matrix."`
	Dataset gemmDatasetCmd `cmd:"" help:"Sample shapes and tune each, keeping the timings in a folder."`
	Train   gemmTrainCmd   `cmd:"" help:"Time each winning schedule on each shape of a dataset, and fit the chooser."`
}

// gemmFlags choose one of the built-in products and a device.
type gemmFlags struct {
	Layout string `enum:"nn,nt,tn,tt" default:"nn" placeholder:"nn|nt|tn|tt" help:"Which of A and B are stored transposed (default: nn)."`
	Real   string `enum:"f32,f64" default:"f32" placeholder:"f32|f64" help:"The type of the cells (default: f32)."`
	deviceFlags
	jsonFlag
}

func (f *gemmFlags) layout() gemm.Layout {
	return gemm.Layout{TransA: f.Layout[0] == 't', TransB: f.Layout[1] == 't'}
}

type gemmBenchCmd struct {
	M uint32 `arg:"" name:"M" help:"The rows of the result."`
	N uint32 `arg:"" name:"N" help:"The columns of the result."`
	K uint32 `arg:"" name:"K" help:"The terms of each sum."`
	gemmFlags
	Schedule string        `placeholder:"SPEC" help:"The schedule: plain, or one that was printed (default: the tuned one, else the model's)."`
	Time     time.Duration `default:"1s" help:"Roughly how long to measure."`
}

type gemmReport struct {
	timing
	Real           string  `json:"real"`
	FastestSeconds float64 `json:"fastest_seconds"`
	Runs           int     `json:"runs"`
	GFLOPS         float64 `json:"gflops"`
	// These are by the device's own clock, if it has one.
	DeviceSeconds float64 `json:"device_seconds,omitempty"`
	DeviceGFLOPS  float64 `json:"device_gflops,omitempty"`
}

func (c *gemmBenchCmd) Run(ctx context.Context) error {
	source, err := gemm.Source(c.layout(), (&sourceFlags{Real: c.Real}).realType())
	if err != nil {
		return err
	}
	device, err := c.open()
	if err != nil {
		return err
	}
	defer device.Close()
	kernel, err := device.Compile(source, runtime.CompileOptions{Schedule: c.Schedule, Profiles: gemm.Profiles(), Brief: true})
	if err != nil {
		return err
	}
	sizes := map[string]int64{"M": int64(c.M), "N": int64(c.N), "K": int64(c.K)}
	result, err := measure.Run(ctx, kernel, measure.Options{Values: runtime.Values{Sizes: sizes}, Budget: c.Time, Warm: true, OnDevice: true})
	if err != nil {
		return err
	}
	j := job{source: source, compileTime: kernel.CompileTime}
	j.countVariant(kernel, result.Kernel)
	r := gemmReport{
		timing: j.timing(device, result.Layout, result.Schedule, result.Seconds), Real: c.Real,
		FastestSeconds: result.Fastest, Runs: result.Runs, GFLOPS: 2e-9 * float64(c.M) * float64(c.N) * float64(c.K) / result.Seconds,
	}
	if r.DeviceSeconds = result.DeviceSeconds; r.DeviceSeconds > 0 {
		r.DeviceGFLOPS = r.GFLOPS * r.Seconds / r.DeviceSeconds
	}
	if c.JSON {
		return printJSON(r)
	}
	printf("kernel    %s M=%d N=%d K=%d, %s\n", r.Kernel, c.M, c.N, c.K, r.Real)
	printf("target    %s (%s)\n", r.Target, r.Device)
	printf("schedule  %s\n", r.Schedule)
	printf("time      %s (median of %d, fastest %s)\n", duration(r.Seconds), r.Runs, duration(r.FastestSeconds))
	printf("speed     %.1f GFLOP/s\n", r.GFLOPS)
	if r.DeviceSeconds > 0 {
		printf("device    %s, %.1f GFLOP/s (by its own clock, from an empty cache)\n", duration(r.DeviceSeconds), r.DeviceGFLOPS)
	}
	return nil
}
