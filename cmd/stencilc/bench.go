package main

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/measure"
)

func init() { register("bench", "Time a kernel on seeded data or on .npy arrays.", &benchCmd{}) }

type benchCmd struct {
	kernelFlags
	mpiFlags
	Time    time.Duration `default:"1s" help:"Roughly how long to measure."`
	Repeat  uint16        `placeholder:"N" help:"Time exactly this many runs."`
	Explain bool          `help:"Say what the schedule does to each loop."`
}

type benchReport struct {
	timing
	FastestSeconds float64  `json:"fastest_seconds"`
	Runs           int      `json:"runs"`
	Updates        int64    `json:"updates"`
	MLUPS          float64  `json:"mlups"`
	GBS            float64  `json:"gbs"`
	GFLOPS         float64  `json:"gflops"`
	Notes          []string `json:"notes,omitempty"`
}

func (c *benchCmd) Run(ctx context.Context) error {
	if c.MPI {
		return onRanks(ctx, c.runRank)
	}
	j, err := c.prepare()
	if err != nil {
		return err
	}
	defer j.close()
	device, err := c.open()
	if err != nil {
		return err
	}
	defer device.Close()
	kernel, inputs, err := j.start(device, c.compileOptions())
	if err != nil {
		return err
	}
	result, err := measure.Run(ctx, kernel, c.options(j, inputs))
	if err != nil {
		return err
	}
	j.countVariant(kernel, result.Kernel)
	return c.report(j.timing(device, result.Layout, result.Schedule, result.Seconds), j.source, result)
}

func (c *benchCmd) options(j *job, inputs map[string]*runtime.Buffer) measure.Options {
	return measure.Options{Values: j.values, Inputs: inputs, Budget: c.Time, Runs: int(c.Repeat)}
}

func (c *benchCmd) report(t timing, source *ir.Kernel, result *measure.Result) error {
	const giga = 1e9
	report := benchReport{
		timing:         t,
		FastestSeconds: result.Fastest, Runs: result.Runs,
		Updates: int64(math.Round(result.Updates)), MLUPS: result.MLUPS(),
		GBS: result.Bytes / result.Seconds / giga, GFLOPS: result.Flops / result.Seconds / giga,
	}
	for _, note := range result.Kernel.Plan.Notes {
		if c.Explain {
			report.Notes = append(report.Notes, (&ir.Fault{Pos: note.Pos, Message: note.Text}).Error())
		}
	}
	if c.JSON {
		return printJSON(report)
	}
	report.print(source)
	return nil
}

func (r *benchReport) print(k *ir.Kernel) {
	kernel, device := []string{r.Kernel}, r.Device
	for _, size := range k.Sizes {
		kernel = append(kernel, fmt.Sprintf("%s=%d", size.Name, r.Sizes[size.Name]))
	}
	if r.Threads > 1 {
		device += fmt.Sprintf(", %d threads", r.Threads)
	}
	printf("kernel    %s\n", strings.Join(kernel, " "))
	printf("target    %s (%s)\n", r.Target, device)
	if r.ranksReport != nil {
		printf("ranks     %s\n", r.describe())
	}
	printf("schedule  %s\n", r.Schedule)
	printf("compile   %s\n", duration(r.CompileSeconds))
	printf("time      %s (median of %d, fastest %s) for %d updates\n", duration(r.Seconds), r.Runs, duration(r.FastestSeconds), r.Updates)
	printf("speed     %.1f MLUP/s, %.1f GB/s, %.1f GFLOP/s\n", r.MLUPS, r.GBS, r.GFLOPS)
	for _, note := range r.Notes {
		printf("%v\n", note)
	}
}

// duration spells seconds to four digits, in a unit that suits them.
func duration(seconds float64) string {
	for _, unit := range []string{"s", "ms", "µs"} {
		if seconds >= 1 {
			return fmt.Sprintf("%.4g %s", seconds, unit)
		}
		seconds *= 1000
	}
	return fmt.Sprintf("%.0f ns", seconds)
}
