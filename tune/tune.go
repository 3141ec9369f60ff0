// Package tune finds the fastest schedule for a kernel by timing, and learns which schedule suits which shape.
//
// A [Tuner] surveys the schedules around the model's (survey.go) and searches them (session.go). Child
// processes compile, check and time the candidates (crew.go, worker.go), and each trial goes to a journal at
// once (journal.go). The best few then race the default (final.go).
//
// For a range of shapes it samples some (sample.go), keeps their timings in a folder (dataset.go), and
// trains a chooser on the table of shapes and winners (table.go).
package tune

import (
	"cmp"
	"context"
	"errors"
	"math"
	goruntime "runtime"
	"slices"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
)

// Options say where a kernel is tuned, and how hard.
type Options struct {
	// Worker is the command line of a program that calls [Serve]. It must be this very binary.
	Worker []string
	Device runtime.Options
	Budget Budget
	Seed   uint64
	// Jobs is how many candidates are compiled at once. By default there is one for each core, up to 16.
	Jobs int
	// Time is roughly how long a candidate is timed, by default a tenth of a second.
	Time time.Duration
	// Timeout is how long a candidate may take to compile, and then to be timed. By default it follows from the default schedule.
	Timeout time.Duration
	// Fixed holds settings that every candidate has.
	Fixed string
	// Fresh discards the trials of earlier searches.
	Fresh bool
	// Progress, if set, is called after each trial.
	Progress func(Progress)
}

// Budget ends a search when either of its limits is reached. Zero is no limit.
type Budget struct {
	// Trials counts those of earlier searches too, so that a command which was stopped can be repeated.
	Trials int
	Time   time.Duration
}

// Spent reports whether a search has reached a limit.
func (b Budget) Spent(trials int, elapsed time.Duration) bool {
	return b.Trials > 0 && trials >= b.Trials || b.Time > 0 && elapsed >= b.Time
}

// Progress is the state of a search.
type Progress struct {
	// Shape spells the shape that is being timed.
	Shape string
	// Trials holds all so far, the default first.
	Trials []Trial
	// Share is the part of the budget that is spent.
	Share float64
}

// Status is how a trial ended, in the words of the T4 format but for OK.
type Status string

// The statuses.
const (
	OK         Status = "ok"
	NoCompile  Status = "compile"
	Crashed    Status = "runtime"
	TimedOut   Status = "timeout"
	WrongCells Status = "correctness"
)

// Trial is the measurement of one schedule.
type Trial struct {
	Schedule string `json:"schedule"`
	Status   Status `json:"status"`
	// Message says what went wrong.
	Message string `json:"message,omitempty"`
	// Runs holds the seconds of the timed runs, or of the fastest few.
	Runs           []float64 `json:"runs,omitempty"`
	CompileSeconds float64   `json:"compile_seconds,omitempty"`
	// Steady, if set, is the fastest run at the machine's speed in the first trial, as judged by runs of the
	// default in between. That speed drifts by more than good schedules differ.
	Steady float64 `json:"steady_seconds,omitempty"`
}

// Seconds is Steady, or else the time of the fastest run, which other work disturbs least. It is infinite for a failure.
func (t Trial) Seconds() float64 {
	if t.Status != OK || len(t.Runs) == 0 {
		return math.Inf(1)
	}
	return cmp.Or(t.Steady, slices.Min(t.Runs))
}

func bySeconds(a, b Trial) int { return cmp.Compare(a.Seconds(), b.Seconds()) }

// Best returns the fastest of some trials.
func Best(trials []Trial) Trial { return slices.MinFunc(trials, bySeconds) }

// Case is the arguments that a kernel is tuned for. The fields that have no input get seeded data.
type Case struct {
	runtime.Values
	Inputs map[string]Input
}

// Input is a .npy file.
type Input struct {
	Path  string
	Shape []int64
}

// Result is the outcome of a search.
type Result struct {
	// Entry is what the store now holds. Its times are medians from the final, and its schedule is the
	// default unless another beat that.
	store.Entry
	// Printed is that schedule with the model's choices filled in, as a call prints it.
	Printed string
	// Trials is in order of time, and Resumed counts those that an earlier search made.
	Trials  []Trial
	Resumed int
}

// Tuner tunes one kernel on one device.
type Tuner struct {
	Options
	Kernel *ir.Kernel
	Site   store.Site

	info     driver.Info
	lowering schedule.Options
	machine  *machines.Machine
	crew     *crew
	// defaultCode identifies the plan of the default schedule, and opened holds the paths of the journals so far.
	defaultCode string
	opened      map[string]bool
}

// New returns a tuner, which the caller closes.
func New(k *ir.Kernel, o Options) (*Tuner, error) {
	device, err := runtime.Open(o.Device)
	if err != nil {
		return nil, err
	}
	defer device.Close()
	t := &Tuner{Options: o, Kernel: k, Site: device.Site(), info: *device.Info(), lowering: device.ScheduleOptions("")}
	switch {
	case device.Fallback != nil:
		return nil, device.Fallback
	case t.info.Target == driver.Interp:
		return nil, errors.New("the interpreter has no schedules to tune; choose the target c, opencl or cuda")
	case t.info.Target == driver.C:
		t.machine = machines.Host()
	default:
		t.machine = machines.HostGPU(t.info.Report)
	}
	t.Device.Target = t.info.Target
	t.Jobs, t.Time = cmp.Or(o.Jobs, min(goruntime.GOMAXPROCS(0), 16)), cmp.Or(o.Time, 100*time.Millisecond)
	plan, err := t.lower(schedule.Default)
	if err == nil && o.Fixed != "" {
		_, err = t.lower(o.Fixed)
	}
	if err != nil {
		return nil, err
	}
	t.defaultCode, t.opened = store.Digest(driver.Print(plan).Source), map[string]bool{}
	t.crew, err = newCrew(k, t.Options)
	return t, err
}

// drifts reports whether the device's speed changes from one moment to the next, as a CPU's does.
func (t *Tuner) drifts() bool { return t.info.Target == driver.C || t.info.Hardware.Processor }

// Close ends the child processes.
func (t *Tuner) Close() { t.crew.close() }

// Tune searches for the best schedule for a case, and stores it.
func (t *Tuner) Tune(ctx context.Context, c Case) (*Result, error) {
	s, err := t.open(c)
	if err != nil {
		return nil, err
	}
	defer s.close()
	result := &Result{Resumed: len(s.trials) + len(s.waiting)}
	if err := s.search(ctx, nil); err != nil {
		return nil, err
	}
	if result.Entry, result.Printed, err = s.final(ctx); err != nil {
		return nil, err
	}
	result.Trials = s.trials
	return result, store.Update(t.Kernel, t.Site, func(r *store.Record) { r.Put(result.Entry) })
}
