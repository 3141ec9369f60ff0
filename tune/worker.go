package tune

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/internal/snapshot"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/measure"
	"github.com/stencilc/stencilc/schedule"
)

const (
	// longRun is the seconds of a run that evens out a machine's moods by itself.
	longRun = 0.5
	// mostDrift is the most that a machine slows down by. Past that, the runs must have been interrupted.
	mostDrift = 1.6
)

// briefing is the first message to a worker.
type briefing struct {
	Kernel []byte
	Device runtime.Options
	// Scratch is the workers' folder for temporary files, which those that are killed cannot remove.
	Scratch string
}

// request asks a worker to prepare the data of a case, or else to compile a schedule and perhaps to time it.
type request struct {
	Case     *Case
	Schedule string
	Dials    bool
	// Time is how long to measure, and zero to only compile. It is cut short if every run takes more than Hopeless seconds.
	Time     time.Duration
	Hopeless float64
	// Pace, if set, is the seconds of the default schedule, which then takes turns with this one.
	Pace float64
}

// build is what tells one compilation of the kernel from another.
type build struct {
	schedule string
	dials    bool
}

type reply struct {
	Trial
	Printed string
}

type worker struct {
	kernel *ir.Kernel
	device *runtime.Device
	// reference is the default schedule, whose results the rig expects.
	reference *runtime.Kernel
	rig       *measure.Rig
	inputs    map[string]*runtime.Buffer
	// loaded holds the kernels that have been asked for lately. Many shapes take the same few.
	loaded map[build]*runtime.Kernel
}

// Serve answers a [Tuner]'s requests. When in ends, which it does however the tuner dies, Serve ends the process.
func Serve(in io.Reader, out io.Writer) error {
	decoder, encoder := gob.NewDecoder(in), gob.NewEncoder(out)
	var b briefing
	if err := decoder.Decode(&b); err != nil {
		return fmt.Errorf("reading the tuner's request: %w", err)
	}
	device, err := runtime.Open(b.Device)
	if err != nil {
		return err
	}
	w, requests := &worker{kernel: snapshot.Decode[*ir.Kernel](b.Kernel), device: device, loaded: map[build]*runtime.Kernel{}}, make(chan request)
	go func() {
		for {
			var r request
			if decoder.Decode(&r) != nil {
				os.RemoveAll(b.Scratch)
				killOwnGroup()
			}
			requests <- r
		}
	}()
	for err == nil {
		err = encoder.Encode(w.answer(context.Background(), <-requests))
	}
	return err
}

func (w *worker) answer(ctx context.Context, r request) (a reply) {
	fail := func(status Status, err error) reply {
		a.Status, a.Message, a.Runs = status, err.Error(), nil
		return a
	}
	a.Schedule, a.Status = r.Schedule, OK
	if r.Case != nil {
		if err := w.prepare(ctx, r.Case); err != nil {
			return fail(Crashed, err)
		}
		return a
	}
	k, err := w.load(build{r.Schedule, r.Dials})
	if err != nil {
		return fail(NoCompile, err)
	}
	if a.CompileSeconds = k.CompileTime.Seconds(); r.Time == 0 {
		return a
	}
	var yardstick *runtime.Kernel
	if r.Pace > 0 {
		yardstick = w.reference
	}
	timing, err := w.rig.Time(ctx, k, yardstick, r.enough())
	switch {
	case errors.Is(err, measure.ErrDiffers):
		return fail(WrongCells, err)
	case err != nil:
		return fail(Crashed, err)
	}
	a.Runs, a.Printed = timing.Seconds, timing.Schedule
	if slowness := r.slowness(timing); slowness > 0 && slowness < mostDrift {
		a.Steady = slices.Min(a.Runs) / slowness
	}
	return a
}

// load returns a kernel that lasts until the next load.
func (w *worker) load(b build) (*runtime.Kernel, error) {
	const most = 64
	if k := w.loaded[b]; k != nil {
		return k, nil
	}
	if len(w.loaded) == most {
		for _, k := range w.loaded {
			k.Close()
		}
		clear(w.loaded)
	}
	k, err := w.compile(b)
	if err == nil {
		w.loaded[b] = k
	}
	return k, err
}

func (w *worker) compile(b build) (*runtime.Kernel, error) {
	return w.device.Compile(w.kernel, runtime.CompileOptions{Schedule: b.schedule, Dials: b.dials, Brief: true})
}

// slowness is how many times its usual time the default has taken, or 0 if it has not run.
func (r request) slowness(t measure.Timing) float64 {
	if t.Beside == nil {
		return 0
	}
	return slices.Min(t.Beside) / r.Pace
}

// enough returns the test of when a measurement may end.
func (r request) enough() func(measure.Timing) bool {
	const fewest = 3 // the runs that it takes, unless they are long
	var start time.Time
	return func(t measure.Timing) bool {
		if len(t.Seconds) == 0 {
			start = time.Now()
			return false
		}
		fastest, limit, runs := slices.Min(t.Seconds), r.Time, fewest
		switch {
		case r.slowness(t) >= mostDrift:
			limit, runs = 3*limit, 3*runs
		case r.Hopeless > 0 && fastest > r.Hopeless*max(r.slowness(t), 1):
			limit /= 4
		}
		return time.Since(start) >= limit && (len(t.Seconds) >= runs || fastest > longRun)
	}
}

// prepare makes the data of a case, and the results that the default schedule gives for it.
func (w *worker) prepare(ctx context.Context, c *Case) error {
	if w.rig != nil {
		w.rig.Close()
	}
	for _, buffer := range w.inputs {
		buffer.Close()
	}
	w.inputs = map[string]*runtime.Buffer{}
	for _, p := range w.kernel.Params {
		if input, ok := c.Inputs[p.Name()]; ok {
			if err := w.read(p.Field, input.Path); err != nil {
				return fmt.Errorf("field %s: %w", p.Name(), err)
			}
		}
	}
	var err error
	if w.reference == nil {
		if w.reference, err = w.compile(build{schedule.Default, true}); err != nil {
			return err
		}
	}
	w.rig, err = measure.NewRig(ctx, w.reference, measure.Options{Values: c.Values, Inputs: w.inputs})
	return err
}

func (w *worker) read(f *ir.Field, path string) error {
	file, err := npy.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	buffer, err := w.device.NewBuffer(f.Elem, file.Shape)
	if err != nil {
		return err
	}
	w.inputs[f.Name] = buffer
	return buffer.Fill(func(cells []byte) error { return file.Read(f.Elem, cells) })
}
