package probe

import (
	"context"
	"embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/parallel"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
)

//go:embed kernels
var kernels embed.FS

const (
	maxRounds = 7
	// longRun is the time of a step whose data is far too large for a second warm-up to change anything.
	longRun = 5 * time.Millisecond
)

// rig runs trials on a device.
type rig struct {
	info     *driver.Info
	start    time.Time
	budget   time.Duration
	progress func(activity string, done float64)

	// threads is that of the latest trial.
	threads int
	// devices holds the device under each limit on its threads.
	devices map[int]*runtime.Device
	lock    sync.Mutex // guards loaded
	loaded  map[trial]*runtime.Kernel
}

func newRig(info *driver.Info, budget time.Duration, progress func(string, float64)) *rig {
	return &rig{
		info: info, start: time.Now(), budget: budget, progress: progress, threads: -1,
		devices: map[int]*runtime.Device{}, loaded: map[trial]*runtime.Kernel{},
	}
}

func (r *rig) close() {
	for _, d := range r.devices {
		d.Close()
	}
}

// report gives the progress after so many rounds. The probe ends with its budget, but after one round at the least.
func (r *rig) report(activity string, rounds float64) {
	if r.progress != nil {
		spent := float64(time.Since(r.start)) / float64(r.budget)
		r.progress(activity, min(max(min(spent, rounds), rounds/maxRounds), 0.99))
	}
}

// measure runs rounds of all timings until the budget is spent.
func (r *rig) measure(ctx context.Context, timings []*timing) error {
	if err := r.compile(ctx, timings); err != nil {
		return err
	}
	// Changing the number of threads takes time to settle, so it is done seldom.
	timings = slices.SortedStableFunc(slices.Values(timings), func(a, b *timing) int { return a.threads - b.threads })
	for round := range maxRounds {
		for i, t := range timings {
			if round > 0 && time.Since(r.start) > r.budget {
				return nil
			}
			r.report(fmt.Sprintf("round %d: %s", round+1, t.activity), float64(round)+float64(i)/float64(len(timings)))
			if err := r.sample(ctx, t); err != nil {
				return fmt.Errorf("measuring %s: %w", t.activity, err)
			}
		}
	}
	return nil
}

// loadable is the part of a trial that decides which loaded kernel runs it.
func (t trial) loadable() trial { return trial{program: t.program, threads: t.threads} }

// compile loads the kernels of all timings, on all cores at once.
func (r *rig) compile(ctx context.Context, timings []*timing) error {
	wanted := map[trial]bool{}
	for _, t := range timings {
		key := t.loadable()
		if wanted[key] = true; r.devices[key.threads] == nil {
			d, err := runtime.Open(runtime.Options{Target: r.info.Target, Index: r.info.Index, Threads: key.threads})
			if err != nil {
				return err
			}
			r.devices[key.threads] = d
		}
	}
	r.report("compiling", 0)
	keys := slices.Collect(maps.Keys(wanted))
	return parallel.Each(len(keys), func(i int) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := r.load(keys[i]); err != nil {
			return fmt.Errorf("compiling the probe's kernel %s: %w", keys[i].kernel, err)
		}
		return nil
	})
}

func (r *rig) load(key trial) error {
	k, err := key.compile()
	if err != nil {
		return err
	}
	loaded, err := r.devices[key.threads].Compile(k, runtime.CompileOptions{Schedule: key.schedule()})
	r.lock.Lock()
	defer r.lock.Unlock()
	r.loaded[key] = loaded
	return err
}

func (p program) compile() (*ir.Kernel, error) {
	o := dsl.Options{Real: max(p.real, ir.F32)}
	if p.shifted {
		o.Consts = map[string]string{"SHIFT": "1"}
	}
	file, err := dsl.Compile(p.file+".stencil", func(name string) ([]byte, error) {
		if name == "operation.stencil" {
			return []byte("func step(y, x) = " + p.step), nil
		}
		return kernels.ReadFile(path.Join("kernels", name))
	}, o)
	if err != nil {
		return nil, err
	}
	return file.Kernel(p.kernel)
}

// sample adds one round's samples to t. Each round has arrays of its own, since where their
// pages happen to lie decides how well they fit a cache.
func (r *rig) sample(ctx context.Context, t *timing) error {
	var s subject
	defer s.close()
	err := s.bind(r.loaded[t.loadable()], t.trial)
	if err != nil {
		return err
	}
	pace := paceOf(t.trial)
	if t.threads != r.threads {
		if err := s.settle(ctx); err != nil {
			return err
		}
		r.threads = t.threads
	}
	// A calibration that was disturbed leaves samples too short, which the next round mends.
	if t.repeats == 0 || quantile(t.rounds, 0)*float64(t.repeats) < pace.sample.Seconds()/2 {
		if t.repeats, err = s.calibrate(ctx, pace); err != nil {
			return err
		}
	}
	var spent time.Duration
	var samples []float64
	for run := 0; run <= pace.warmUps || spent < pace.round; run++ {
		took, err := s.run(ctx, t.repeats)
		if err != nil {
			return err
		}
		if run < pace.warmUps && took > longRun {
			pace.warmUps = run + 1
		}
		if run >= pace.warmUps {
			samples, spent = append(samples, took.Seconds()/float64(t.repeats)), spent+max(took, pace.sample/2)
		}
	}
	t.rounds = append(t.rounds, quantile(samples, 0.5))
	return ctx.Err()
}

// pace is how a trial is sampled.
type pace struct {
	// sample is long enough that the cost of the call does not count, and round is the time for a round's samples.
	sample, round time.Duration
	// warmUps is the number of samples that are thrown away. A GPU must have seen a stream of launches twice.
	warmUps int
}

func paceOf(t trial) pace {
	if t.threads == 1 { // Most samples this short escape being interrupted, even on a busy machine.
		return pace{sample: 300 * time.Microsecond, round: 4 * time.Millisecond, warmUps: 3}
	}
	return pace{sample: 2 * time.Millisecond, round: 6 * time.Millisecond, warmUps: 2}
}
