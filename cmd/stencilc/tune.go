package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
	"github.com/stencilc/stencilc/tune"
	"github.com/stencilc/stencilc/tune/search"
)

const workerCommand = "tune-worker"

func init() {
	register("tune", "Search for a kernel's fastest schedule, and remember it.", &tuneCmd{})
	register(workerCommand, "Serve a tuner.", &workerCmd{}, `hidden:""`)
}

type workerCmd struct{}

func (workerCmd) Run() error { return tune.Serve(os.Stdin, os.Stdout) }

type tuneCmd struct {
	File string   `arg:"" optional:"" help:"A .stencil file, or a C kernel in Kerncraft's form. With --schedule, only the settings that it leaves open are searched."`
	In   []string `sep:"none" placeholder:"FIELD=FILE" help:"Read a field from a .npy file."`
	valueFlags
	commonFlags
	searchFlags `group:"Search"`
	Replay      string `group:"Search" placeholder:"SPACE.csv" help:"Search a recorded space in place of a kernel."`

	Data        string `group:"Many shapes (--size X=64..4096)" placeholder:"DIR" help:"Keep the timings in this folder (default: in the cache). Without --size, only train on them."`
	sampleFlags `group:"Many shapes (--size X=64..4096)"`
	trainFlags  `group:"Many shapes (--size X=64..4096)"`

	reportFlags `group:"Results"`
	T4          string `group:"Results" name:"t4" placeholder:"FILE" help:"Write the trials in the T4 format."`
	List        bool   `group:"Results" help:"Print what the store holds, and tune nothing."`
	Forget      bool   `group:"Results" help:"Remove the kernel's schedules and trials for this device from the store."`
}

// searchFlags say how hard a search tries.
type searchFlags struct {
	Budget budget `default:"50" placeholder:"N|TIME" help:"The trials for a shape, or a time such as 90s, or both as in 200,5m (default: 50)."`
	Fresh  bool   `help:"Discard earlier trials, which are otherwise resumed."`
	trialFlags
}

// trialFlags say how candidates are timed.
type trialFlags struct {
	Seed    uint64        `default:"1" help:"Seed the random choices."`
	Jobs    uint8         `short:"j" placeholder:"N" help:"Compile this many candidates at once (default: one for each core, up to 16)."`
	Time    time.Duration `default:"100ms" help:"Roughly how long to measure a candidate."`
	Timeout time.Duration `placeholder:"TIME" help:"Give up on a candidate that compiles or runs this long (default: far longer than the default schedule)."`
}

type reportFlags struct {
	HTML string `name:"html" placeholder:"FILE" help:"Write a page with charts."`
	CSV  string `name:"csv" placeholder:"FILE" help:"Write the trials of one shape, or the table of GFLOP/s for many, as CSV."`
}

type budget tune.Budget

// UnmarshalText reads the argument of --budget.
func (b *budget) UnmarshalText(text []byte) error {
	*b = budget{}
	for part := range strings.SplitSeq(string(text), ",") {
		part = strings.TrimSpace(part)
		trials, _ := strconv.Atoi(part)
		limit, _ := time.ParseDuration(part)
		if trials <= 0 && limit <= 0 {
			return fmt.Errorf("expected a number of trials such as 50, or a time such as 90s, not %q", part)
		}
		b.Trials, b.Time = cmp.Or(trials, b.Trials), cmp.Or(limit, b.Time)
	}
	return nil
}

// Validate refuses times that make no sense. Kong calls it.
func (f *trialFlags) Validate() error {
	if f.Time <= 0 || f.Timeout < 0 {
		return errors.New("--time and --timeout must be positive")
	}
	return nil
}

// tuner returns a tuner that reports to a meter. The caller closes both.
func (f *searchFlags) tuner(k *ir.Kernel, device *deviceFlags, fixed string) (*tune.Tuner, *meter, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	m := newMeter()
	t, err := tune.New(k, tune.Options{
		Worker: []string{self, workerCommand},
		Device: runtime.Options{Target: device.Target, Index: int(device.Device), Threads: int(device.Threads)},
		Budget: tune.Budget(f.Budget), Seed: f.Seed, Jobs: int(f.Jobs), Time: f.Time, Timeout: f.Timeout,
		Fixed: fixed, Fresh: f.Fresh, Progress: m.show,
	})
	return t, m, err
}

type tuneReport struct {
	Kernel string `json:"kernel,omitempty"`
	Shape  string `json:"shape,omitempty"`
	*store.Site
	Schedule       string  `json:"schedule"`
	BestSeconds    float64 `json:"best_seconds"`
	DefaultSeconds float64 `json:"default_seconds"`
	// OptimumSeconds is the least time in a recorded space.
	OptimumSeconds float64 `json:"optimum_seconds,omitempty"`
	Evaluations    int     `json:"evaluations"`
	Resumed        int     `json:"resumed"`
	Failures       int     `json:"failures"`
}

func (c *tuneCmd) Run(ctx context.Context) error {
	switch {
	case c.List && (c.Replay != "" || c.File != "" || c.HTML != ""):
		return usagef("--list takes no file, --replay or --html")
	case c.List:
		return c.list()
	case (c.File == "") == (c.Replay == ""):
		return usagef("expected either a kernel's file or --replay SPACE.csv")
	}
	arrays, err := assignments("in", c.In)
	if err == nil {
		err = checkReports(append(slices.Collect(maps.Values(arrays)), c.File, c.Replay), c.HTML, c.CSV, c.T4)
	}
	if err != nil {
		return err
	}
	if c.Replay != "" {
		return c.replay(ctx)
	}
	if c.Forget {
		return c.forget()
	}
	if c.Data != "" || c.hasRange() {
		return c.shapes(ctx)
	}
	return c.single(ctx, arrays)
}

// single tunes one shape, with the fields that have paths read from those.
func (c *tuneCmd) single(ctx context.Context, paths map[string]string) error {
	j, err := (&kernelFlags{c.File, c.In, c.valueFlags, c.commonFlags}).prepare()
	if err != nil {
		return err
	}
	defer j.close()
	arguments := tune.Case{Values: j.values, Inputs: map[string]tune.Input{}}
	for name, shape := range j.shapes() {
		arguments.Inputs[name] = tune.Input{Path: paths[name], Shape: shape.Extents}
	}
	t, m, err := c.tuner(j.source, &c.deviceFlags, c.Schedule)
	if err != nil {
		return err
	}
	defer t.Close()
	result, err := t.Tune(ctx, arguments)
	if m.clear(); err != nil {
		sayIfResumable(ctx)
		return err
	}
	report := tuneReport{
		Kernel: j.source.Name, Shape: result.Shape.Spell(store.Axes(j.source)), Site: &t.Site, Schedule: result.Printed,
		BestSeconds: result.Seconds, DefaultSeconds: result.DefaultSeconds, Resumed: result.Resumed,
	}
	verdict := fmt.Sprintf("%s, %.2f times the default's speed (%s); remembered", duration(result.Seconds), result.DefaultSeconds/result.Seconds, duration(result.DefaultSeconds))
	if result.Schedule == schedule.Default {
		verdict = duration(result.Seconds) + "; nothing beat the default"
	}
	return c.finish(report, tune.ExportTrials(result.Trials), [][]string{
		{"kernel", report.Kernel + " " + report.Shape}, {"target", t.Site.String()}, {"schedule", report.Schedule}, {"time", verdict},
	})
}

func sayIfResumable(ctx context.Context) {
	if ctx.Err() != nil {
		notice("the timings so far are kept, and the same command goes on from them")
	}
}

func (c *tuneCmd) replay(ctx context.Context) error {
	recording, err := search.ReadRecording(c.Replay)
	if err != nil {
		return err
	}
	for _, heading := range recording.Remarks {
		notice("%s: column %q is left out as remarks", c.Replay, heading)
	}
	start := time.Now()
	e := tune.Replay(recording, func(trials int) bool {
		return ctx.Err() != nil || tune.Budget(c.Budget).Spent(trials, time.Since(start))
	}, c.Seed)
	best, first := tune.Best(e.Trials), math.Inf(1)
	for i := 0; i < len(e.Trials) && math.IsInf(first, 1); i++ {
		first = e.Trials[i].Seconds()
	}
	if best.Status != tune.OK || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: all %d rows that were evaluated are failures; raise --budget", c.Replay, len(e.Trials)))
	}
	report := tuneReport{Schedule: best.Schedule, BestSeconds: best.Seconds(), DefaultSeconds: first, OptimumSeconds: recording.Optimum()}
	return c.finish(report, e, [][]string{
		{"space", fmt.Sprintf("%s (%d rows)", c.Replay, len(recording.Rows))}, {"schedule", best.Schedule},
		{"time", fmt.Sprintf("%s, %.3f of the optimum's speed", duration(report.BestSeconds), report.OptimumSeconds/report.BestSeconds)},
	})
}

// finish counts the trials into the report and the facts, writes the files, and prints one or the other.
func (c *tuneCmd) finish(report tuneReport, e *tune.Export, facts [][]string) error {
	for _, t := range e.Trials {
		if report.Evaluations++; t.Status != tune.OK {
			report.Failures++
		}
	}
	facts = append(facts, []string{"trials", fmt.Sprintf("%d, of which %d failed and %d were resumed", report.Evaluations, report.Failures, report.Resumed)})
	page := func() ([]byte, error) { return e.HTML(cmp.Or(report.Kernel, c.Replay), facts) }
	if err := errors.Join(writeIfNamed(c.CSV, e.CSV), writeIfNamed(c.T4, e.T4), writeIfNamed(c.HTML, page)); err != nil {
		return err
	}
	return c.printFacts(report, facts)
}

// printFacts prints report under --json, and else pairs of a name and a value.
func (f *jsonFlag) printFacts(report any, facts [][]string) error {
	if f.JSON {
		return printJSON(report)
	}
	for _, fact := range facts {
		printf("%-9s %s\n", fact[0], fact[1])
	}
	return nil
}
