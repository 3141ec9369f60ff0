// Package measure times kernels.
package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

// Options say what is timed, and for how long.
type Options struct {
	// Values gives sizes and scalars. A real or complex scalar with no value and no default is like seeded data.
	runtime.Values
	// Inputs holds the data of some fields, and is not changed. The others get seeded random data.
	Inputs map[string]*runtime.Buffer
	// Budget is roughly how long to go on, by default a second. It stretches to a warm-up and three runs.
	Budget time.Duration
	// Runs, if set, is the number of timed runs, whatever the budget.
	Runs int
	// Warm times a short call a second time and keeps that, since restoring its fields has left them in
	// other caches than a call does. It does so only where the data cannot change the work.
	Warm bool
	// OnDevice also times calls by the device's own clock, if it has one.
	OnDevice bool
	// Team is set if the kernel is one rank's part of a split call. It rules out Warm and OnDevice.
	Team Team
}

// Result is a measurement.
type Result struct {
	// Seconds is the median time of a whole call, with the data already on the device, and Fastest the least.
	Seconds, Fastest float64
	Runs             int
	// Clock is that of the host's core after the last run, in hertz. Only [Options.Warm] measures it.
	Clock float64
	// DeviceSeconds is the median time that the device works on a call, starting with an empty cache. It may be 0 for unknown.
	DeviceSeconds float64
	Work
	// Schedule is the schedule that ran, and Layout the arguments that it ran with.
	Schedule string
	Layout   *runtime.Layout
	// Kernel is the code that ran, which for a tuned shape is not the code that was given.
	Kernel *runtime.Kernel
}

// MLUPS is the millions of updates in a second.
func (r *Result) MLUPS() float64 { return r.Updates / r.Seconds / 1e6 }

const (
	defaultBudget = time.Second
	minRuns       = 3
	deviceRuns    = 200
	// shortRun is the time of a call past which the state of the caches at its start hardly matters.
	shortRun = 10 * time.Millisecond
	// longRun is the time of a call past which noise no longer calls for more than one.
	longRun = 10 * time.Second
)

// Run times k, restoring the fields that it both reads and writes before each run.
func Run(ctx context.Context, k *runtime.Kernel, o Options) (*Result, error) {
	d, err := newData(k, o)
	if err != nil {
		return nil, err
	}
	defer d.close()
	call, err := k.Bind(d.fields, d.values)
	if err != nil {
		return nil, err
	}
	defer call.Close()
	warmUp, err := d.warmUp(ctx, call)
	if err != nil {
		return nil, err
	}
	again := o.Warm && warmUp < shortRun && !d.hasIntegers() && IsPredictable(k.Plan.Kernel)
	var times []float64
	for start := time.Now(); !o.enough(len(times), warmUp, d.team.Longest(time.Since(start))); {
		elapsed, err := d.time(ctx, call)
		if again && err == nil {
			elapsed, err = timed(ctx, call)
		}
		if err != nil {
			return nil, err
		}
		times = append(times, elapsed.Seconds())
	}
	result := &Result{
		Seconds: stats.Median(times), Fastest: slices.Min(times), Runs: len(times),
		Schedule: call.Schedule(), Layout: call.Layout, Kernel: call.Kernel,
	}
	if o.Warm {
		result.Clock = clock()
	}
	if o.OnDevice {
		if result.DeviceSeconds, err = d.onDevice(ctx, call, min(max(len(times)/4, 1), deviceRuns)); err != nil {
			return nil, err
		}
	}
	call.Close() // before counting, which may need a workspace of its own
	result.Work, err = count(ctx, d)
	return result, err
}

// onDevice returns the median of some runs by the device's clock, or 0 if it has none.
func (d *data) onDevice(ctx context.Context, call *runtime.Call, runs int) (float64, error) {
	watch, err := d.kernel.Device.Stopwatch()
	if watch == nil {
		return 0, err
	}
	defer watch.Close()
	times := make([]float64, runs)
	for i := range times {
		if err := d.restore(); err != nil {
			return 0, err
		}
		elapsed, err := watch.Time(func() error { return call.Run(ctx) })
		if err != nil {
			return 0, err
		}
		times[i] = elapsed.Seconds()
	}
	return stats.Median(times), nil
}

func (o Options) enough(runs int, each, spent time.Duration) bool {
	switch {
	case o.Runs > 0:
		return runs >= o.Runs
	case runs == 0 || runs < minRuns && each < longRun:
		return false
	}
	return runs >= stats.MostRuns || spent >= cmp.Or(o.Budget, defaultBudget)
}

// time restores the data and times one run.
func (d *data) time(ctx context.Context, call *runtime.Call) (time.Duration, error) {
	if err := d.restore(); err != nil {
		return 0, err
	}
	return d.team.Run(ctx, call)
}

func timed(ctx context.Context, call *runtime.Call) (time.Duration, error) {
	start := time.Now()
	err := call.Run(ctx)
	return max(time.Since(start), time.Nanosecond), err
}

// warmUp seeds the data and runs once. Integers may be subscripts, offsets or divisors, so it tries
// plainer ones while the kernel faults.
func (d *data) warmUp(ctx context.Context, call *runtime.Call) (elapsed time.Duration, err error) {
	for _, style := range []integers{varied, zeros, ones} {
		if err := d.seed(style); err != nil {
			return 0, err
		}
		elapsed, err = d.time(ctx, call)
		if _, isFault := errors.AsType[*ir.Fault](err); err == nil || !d.team.Retries(isFault && d.hasIntegers()) {
			return elapsed, err
		}
	}
	return 0, fmt.Errorf("%w\nThe integer fields held made-up data; give them with --in", err)
}
