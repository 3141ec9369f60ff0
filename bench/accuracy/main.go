// Command accuracy holds the performance model against measurement, as `stencilc compare --schedule plain`
// does for one kernel, over two sets of kernels: those that the model was built with, and others.
//
//	go run ./bench/accuracy record -o run.json     # measure
//	go run ./bench/accuracy judge run.json         # predict, for the probed machine or for --machine
package main

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/signal"
	"path"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/model/workload"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/cpu"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/measure"
	"github.com/stencilc/stencilc/schedule"
)

//go:embed working unseen
var kernels embed.FS

// sample is one measurement. All the kernel's sizes are Size.
type sample struct {
	Kernel, Schedule string
	Threads          int
	Size, Steps      int64
	Seconds, Clock   float64
}

func main() {
	var commands struct {
		Record record `cmd:"" help:"Measure the kernels."`
		Judge  judge  `cmd:"" help:"Predict what was measured, and print the errors."`
	}
	defer cpu.Pin()()
	// A call that can be interrupted costs a little more, and the command's calls can.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	command := kong.Parse(&commands, kong.BindFor(ctx))
	command.FatalIfErrorf(command.Run())
}

func compile(file string) (*ir.Kernel, error) {
	program, err := dsl.Compile(file, kernels.ReadFile, dsl.Options{Real: ir.F64})
	if err != nil {
		return nil, err
	}
	return program.Kernel("")
}

func (s sample) values(k *ir.Kernel) runtime.Values {
	v := runtime.Values{Scalars: map[string]ir.Value{}, Sizes: map[string]int64{}}
	for _, size := range k.Sizes {
		v.Sizes[size.Name] = s.Size
	}
	if s.Steps > 0 {
		v.Scalars["steps"] = ir.Value{Int: s.Steps}
	}
	return v
}

type record struct {
	Output   string        `short:"o" required:"" help:"The file to write."`
	Kernels  string        `default:"*/*" help:"A pattern for the kernels, such as unseen/*."`
	Target   driver.Target `default:"c"`
	Threads  int           `help:"The number of CPU threads (default: all)."`
	Schedule string        `default:"plain"`
	Time     time.Duration `default:"100ms" help:"How long to measure each size."`
	Updates  float64       `help:"Take fewer steps where a call would make more updates than this."`
}

func (r *record) Run(ctx context.Context) error {
	device, err := runtime.Open(runtime.Options{Target: r.Target, Threads: r.Threads})
	if err != nil {
		return err
	}
	defer device.Close()
	files, err := fs.Glob(kernels, r.Kernels)
	if err != nil {
		return err
	}
	var samples []sample
	for _, file := range files {
		measured, err := r.measure(ctx, device, file)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		samples = append(samples, measured...)
		text, err := json.Marshal(samples)
		if err == nil {
			err = os.WriteFile(r.Output, text, 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *record) measure(ctx context.Context, device *runtime.Device, file string) (samples []sample, err error) {
	k, err := compile(file)
	if err != nil {
		return nil, err
	}
	kernel, err := device.Compile(k, runtime.CompileOptions{Schedule: r.Schedule})
	if err != nil {
		return nil, err
	}
	defer kernel.Close()
	var rows []runtime.Values
	for _, size := range sizes(k, kernel.Plan.Target.IsGPU()) {
		s := sample{Kernel: file, Schedule: r.Schedule, Threads: device.Info().Threads, Size: size}
		if sweeps := sweepsAt(k, size); r.Updates > 0 && sweeps[0].Runs > 1 && workload.Updates(sweeps) > r.Updates {
			s.Steps = 2 * int64(math.Ceil(sweeps[0].Runs*r.Updates/workload.Updates(sweeps)/2))
		}
		samples, rows = append(samples, s), append(rows, s.values(k))
	}
	results, err := measure.Series(ctx, kernel, rows, r.Time)
	for i, result := range results {
		samples[i].Seconds, samples[i].Clock = result.Seconds, result.Clock
	}
	return samples, err
}

func sweepsAt(k *ir.Kernel, size int64) []*workload.Sweep {
	values := map[*ir.Var]ir.Value{}
	for _, v := range k.Sizes {
		values[v] = ir.Value{Int: size}
	}
	return workload.Written(k, workload.Env{Values: values})
}

// sizes is a dozen geometric steps between two powers of two: from fields that fit a first cache to
// fields many times the size of a last one.
func sizes(k *ir.Kernel, gpu bool) []int64 {
	const steps, least = 12, 24 << 10
	most := 400e6
	if gpu {
		most *= 4
	}
	first, last := 16.0, 16.0
	for ; sweepsAt(k, int64(2*last))[0].Nest.WorkingSet <= most; last *= 2 {
		if sweepsAt(k, int64(2*last))[0].Nest.WorkingSet <= least {
			first = 2 * last
		}
	}
	var all []int64
	for i := range steps {
		all = append(all, int64(math.Round(first*math.Pow(last/first, float64(i)/(steps-1)))))
	}
	return all
}

type judge struct {
	Files   []string `arg:"" type:"existingfile" help:"What record wrote."`
	Machine string   `short:"m" help:"A machine file (default: this CPU, as it was probed)."`
	Kernels string   `default:"*/*" help:"A pattern for the kernels, such as unseen/*."`
	Cycles  bool     `help:"Compare cycles instead of seconds, which takes out the drift of a CPU's clock."`
	Rows    bool     `help:"Print each measurement."`
}

func (j *judge) Run() error {
	m, err := machines.Open(j.Machine)
	if err != nil {
		return err
	}
	errors := map[string][]float64{}
	var groups []string
	for _, file := range j.Files {
		samples, err := readSamples(file)
		if err != nil {
			return err
		}
		for _, s := range samples {
			if wanted, _ := path.Match(j.Kernels, s.Kernel); !wanted {
				continue
			}
			miss, err := j.miss(m, s)
			if err != nil {
				return fmt.Errorf("%s: %w", s.Kernel, err)
			}
			for _, group := range []string{s.Kernel, "all of " + path.Dir(s.Kernel)} {
				if group = fmt.Sprintf("%-30s %7d", group, s.Threads); errors[group] == nil {
					groups = append(groups, group)
				}
				errors[group] = append(errors[group], math.Abs(miss))
			}
		}
	}
	fmt.Printf("%-30s %7s %6s %6s %6s\n", "", "threads", "points", "median", "90%")
	slices.Sort(groups)
	for _, group := range groups {
		e := errors[group]
		fmt.Printf("%s %6d %5.1f%% %5.1f%%\n", group, len(e), 100*stats.Median(e), 100*stats.Quantile(e, 0.9))
	}
	return nil
}

func readSamples(file string) (samples []sample, err error) {
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &samples)
	}
	return samples, err
}

// miss is the error of the predicted speed, relative to the measured one.
func (j *judge) miss(m *machines.Machine, s sample) (float64, error) {
	k, err := compile(s.Kernel)
	if err != nil {
		return 0, err
	}
	target, hardware := model.Target(m)
	plan, err := schedule.Lower(k, schedule.Options{Target: target, Hardware: hardware, Spec: s.Schedule})
	if err != nil {
		return 0, err
	}
	layout, err := runtime.Resolve(k, nil, s.values(k))
	if err != nil {
		return 0, err
	}
	p, err := model.Predict(plan, model.Options{Machine: m, Values: layout.Values, Cores: s.Threads})
	if err != nil {
		return 0, err
	}
	if j.Cycles && m.GPU == nil {
		s.Seconds *= s.Clock / float64(m.Clock)
	}
	miss := s.Seconds/p.Seconds - 1
	if main := p.Sweeps[0]; j.Rows {
		fmt.Printf("%-28s %2d threads, size %8d: %7.0f MLUP/s, %+6.1f%%  %s = %.1f cycles\n",
			s.Kernel, main.Threads, s.Size, p.Updates/s.Seconds/1e6, 100*miss, main.Notation(), main.Total)
	}
	return miss, nil
}
