package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/stencilc/stencilc/bench/internal/program"
	"github.com/stencilc/stencilc/bench/internal/table"
	"github.com/stencilc/stencilc/internal/parallel"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
)

// interfaces prints the time of some problems through each way of calling a kernel.
type interfaces struct {
	program.Flag
	Built   string         `placeholder:"DIR" help:"Keep generated code here, and use what is there (default: a temporary folder)."`
	Every   bool           `help:"Time each program, in place of a sample."`
	Ways    *regexp.Regexp `default:"." help:"A pattern for the columns' names."`
	Prepare bool           `help:"Only fill the folder of --built."`

	*common `kong:"-"`
}

// trial is a problem with the folder that holds its source and its generated code.
type trial struct {
	*interfaces
	problem
	source *ir.Kernel
	folder string
}

// way is an interface.
type way struct {
	name string
	time func(trial, instance) (float64, error)
	// code is the subfolder of generated code that it needs, if any.
	code string
}

var cpuWays = []way{
	{"`bench`", trial.bench, ""},
	{"Go API", trial.withSlices, ""},
	{"Go with cgo", driven("cgo"), "cgo"},
	{"Pure Go", driven("pure"), "pure"},
	{"Python", trial.python, "python"},
	{"Harness", trial.harness, "harness"},
	{"C", driven("c"), "c"},
	{"`run`", trial.process, ""},
}

// gpuWays starts with those whose data stays on the device. Generated Go and Python have no GPU target.
var gpuWays = []way{
	{"`bench`", trial.bench, ""},
	{"Go API, buffers", trial.withBuffers, ""},
	{"Harness", trial.harness, "harness"},
	{"Go API, slices", trial.withSlices, ""},
	{"C", driven("c"), "c"},
	{"`run`", trial.process, ""},
}

func (c *interfaces) Run(common *common) (err error) {
	if c.common = common; c.Built == "" {
		if c.Built, err = os.MkdirTemp("", "width"); err != nil {
			return err
		}
		defer os.RemoveAll(c.Built)
	}
	ways, header := gpuWays, []string{"Program", "Sizes"}
	if c.Target == driver.C {
		ways = cpuWays
	}
	ways = slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return !c.Ways.MatchString(w.name) })
	trials, err := c.prepare(ways)
	if err != nil || c.Prepare {
		return err
	}
	for _, way := range ways {
		header = append(header, way.name)
	}
	table.Header(header...)
	for _, t := range trials {
		for _, bytes := range []float64{tinyBytes, slices.Max(t.Bytes) / 2} {
			if err := t.row(ways, int64(bytes)); err != nil {
				return fmt.Errorf("%s: %w", t.problem, err)
			}
		}
	}
	return nil
}

func (c *interfaces) prepare(ways []way) (trials []trial, err error) {
	if err := c.Build(); err != nil {
		return nil, err
	}
	for _, p := range c.chosen(problems) {
		if !p.everywhere && !c.Every {
			continue
		}
		t := trial{interfaces: c, problem: p, folder: filepath.Join(c.Built, string(c.Target), p.kernel)}
		if t.source, _, err = p.parse(); err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	distinct := slices.CompactFunc(slices.Clone(trials), func(a, b trial) bool { return a.folder == b.folder })
	return trials, parallel.Each(len(distinct), func(i int) error { return distinct[i].generate(ways) })
}

func (t trial) row(ways []way, bytes int64) error {
	in, err := t.sized(t.source, bytes)
	if err != nil {
		return err
	}
	row := []string{t.String(), in.shape(t.source)}
	for _, way := range ways {
		seconds, err := way.time(t, in)
		if err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
		row = append(row, table.Duration(seconds))
	}
	table.Row(row...)
	return nil
}
