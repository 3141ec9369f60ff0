package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/model/mca"
	"github.com/stencilc/stencilc/model/present"
	"github.com/stencilc/stencilc/model/workload"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/schedule"
)

func init() {
	register("model", "Predict a kernel's speed with the ECM and roofline models.", &modelCmd{})
}

type modelCmd struct {
	modelFlags
	ranksFlags
}

// modelFlags are those of model and compare.
type modelFlags struct {
	File string `arg:"" help:"A .stencil file, or a C kernel in Kerncraft's form."`
	commonFlags
	valueFlags
	Machine   string          `short:"m" placeholder:"FILE" help:"A machine file, or the name of a bundled one (default: this machine)."`
	Cores     uint16          `placeholder:"N" help:"The number of CPU cores; the same as --threads (default: one for model, all for compare)."`
	Predictor model.Predictor `enum:"lc,sim" default:"lc" placeholder:"lc|sim" help:"Find cache traffic by layer conditions or by simulation (default: lc)."`
	Incore    string          `enum:"builtin,llvm-mca" default:"builtin" placeholder:"builtin|llvm-mca" help:"What analyses the instructions (default: builtin)."`
	HTML      string          `name:"html" placeholder:"FILE" help:"Also write the report as a page with charts."`
	CSV       optionalFile    `name:"csv" placeholder:"[FILE]" help:"Also write the figures as CSV; without a file, print only that."`
}

// optionalFile is the argument of a flag that writes to standard output if it is given none.
type optionalFile string

const standardOutput = "-"

// Decode implements [kong.MapperValue].
func (f *optionalFile) Decode(ctx *kong.DecodeContext) error {
	if *f = standardOutput; !ctx.Scan.Peek().IsValue() {
		return nil
	}
	return ctx.Scan.PopValueInto("file", (*string)(f))
}

// path is empty if f is no file.
func (f optionalFile) path() string {
	if f == standardOutput {
		return ""
	}
	return string(f)
}

// AfterApply settles the flags that stand for each other. Kong calls it.
func (f *modelFlags) AfterApply() error {
	switch {
	case f.Cores != 0 && f.Threads != 0 && f.Cores != f.Threads:
		return errors.New("--cores and --threads mean the same, but differ")
	case f.JSON && f.CSV == standardOutput:
		return errors.New("--json and --csv both print to standard output; give --csv a file")
	case f.Target == driver.Interp:
		return errors.New("the interpreter has no performance model")
	}
	f.Threads, f.Schedule = cmp.Or(f.Cores, f.Threads), cmp.Or(f.Schedule, "plain")
	return nil
}

// begin loads the kernel, once it is sure that the reports can be written.
func (f *modelFlags) begin() (*ir.Kernel, error) {
	if err := checkReports([]string{f.File, f.Machine}, f.HTML, f.CSV.path()); err != nil {
		return nil, err
	}
	return f.load(f.File)
}

// remark tells of what the model leaves aside on m.
func (f *modelFlags) remark(m *machines.Machine) {
	sayIfUnread(m)
	if m.GPU != nil && (f.Threads > 0 || f.Predictor == model.Simulation) {
		notice("%s is a GPU, so --cores and --predictor sim change nothing", m.Name())
		f.Predictor = model.LayerConditions
	}
}

func (c *modelCmd) Run(ctx context.Context) error {
	k, err := c.begin()
	if err != nil {
		return err
	}
	values, err := c.values(k)
	if err != nil {
		return err
	}
	m, err := c.machine()
	if err != nil {
		return err
	}
	c.remark(m)
	target, hardware := model.Target(m)
	lowering := schedule.Options{Target: target, Hardware: hardware, Spec: c.Schedule, Dump: c.dumper()}
	plan, err := schedule.Lower(k, lowering)
	if err != nil {
		return err
	}
	o, err := c.options(ctx, m, plan, int(c.Threads))
	if err != nil {
		return err
	}
	prediction, err := predict(plan, o, values)
	if err != nil {
		return err
	}
	r, err := present.New(prediction, c.Schedule)
	if err == nil {
		err = c.addRanks(r, prediction, lowering)
	}
	if err != nil {
		return err
	}
	return c.emit(r)
}

// machine returns the machine that the flags name, or else the device that they choose on this one.
func (c *modelCmd) machine() (*machines.Machine, error) {
	if c.Machine != "" {
		return c.namedMachine()
	}
	if c.Target == driver.C || c.Target == driver.Auto && c.Threads > 0 {
		return machines.Host(), nil
	}
	target := c.Target
	if target == driver.Auto {
		target = driver.CUDA
	}
	devices, err := runtime.List(target)
	switch {
	case err != nil && c.Target == driver.Auto:
		return machines.Host(), nil
	case err != nil:
		return nil, err
	case int(c.Device) >= len(devices):
		return nil, driver.NoSuchDevice(target, int(c.Device), len(devices))
	}
	return machines.HostGPU(devices[c.Device].Report), nil
}

// namedMachine opens the machine of --machine, which must suit --target.
func (f *modelFlags) namedMachine() (*machines.Machine, error) {
	m, err := machines.Open(f.Machine)
	switch {
	case err != nil || f.Target == driver.Auto:
	case m.GPU == nil && f.Target != driver.C:
		return nil, fmt.Errorf("%s describes a CPU, but the target is %s", f.Machine, f.Target)
	case m.GPU != nil && f.Target == driver.C:
		return nil, fmt.Errorf("%s describes a GPU, but the target is c", f.Machine)
	case m.GPU != nil:
		m.GPU.API = string(f.Target)
	}
	return m, err
}

// options returns all that a prediction needs but the sizes.
func (f *modelFlags) options(ctx context.Context, m *machines.Machine, plan *loop.Plan, cores int) (model.Options, error) {
	o := model.Options{Machine: m, Cores: cores, Predictor: f.Predictor}
	if f.Incore == "builtin" {
		return o, nil
	}
	analyser, err := mca.New(m, plan, cfamily.Library)
	if err != nil {
		return o, fmt.Errorf("--incore llvm-mca: %w", err)
	}
	o.InCore = func(s *workload.Sweep) (model.InCore, error) { return analyser.InCore(ctx, s) }
	return o, nil
}

// predict models a plan at the given sizes. A real scalar needs no value, since it is almost never a loop's bound.
func predict(plan *loop.Plan, o model.Options, values runtime.Values) (*model.Prediction, error) {
	k := plan.Kernel
	values.Scalars = maps.Clone(values.Scalars)
	var unknown []*ir.Var
	for _, p := range k.Params {
		if _, given := values.Scalars[p.Name()]; !given && p.Scalar != nil && p.Scalar.Default == nil && p.Scalar.Type.Part().IsReal() {
			values.Scalars[p.Name()], unknown = ir.Value{}, append(unknown, p.Scalar)
		}
	}
	layout, err := runtime.Resolve(k, nil, values)
	if err != nil {
		return nil, err
	}
	o.Values = layout.Values
	for _, v := range unknown {
		delete(o.Values, v)
	}
	prediction, err := model.Predict(plan, o)
	switch {
	case err != nil:
	case prediction.Updates == 0:
		err = fmt.Errorf("%s: kernel %s sweeps no point at these sizes, so there is nothing to model", k.Pos, k.Name)
	case len(prediction.Sweeps) == 0:
		err = fmt.Errorf("%s: the schedule leaves kernel %s no loop to model", k.Pos, k.Name)
	}
	return prediction, err
}

// printable is a report in all its forms. Its JSON is that of the value itself.
type printable interface {
	Text() []byte
	CSV() []byte
	HTML() ([]byte, error)
}

// emit writes the files that the flags ask for, and prints r.
func (f *modelFlags) emit(r printable) error {
	text, table := r.Text, func() ([]byte, error) { return r.CSV(), nil }
	if f.CSV == standardOutput {
		text = r.CSV
	}
	if err := errors.Join(writeIfNamed(f.HTML, r.HTML), writeIfNamed(f.CSV.path(), table)); err != nil {
		return err
	}
	if f.JSON {
		return printJSON(r)
	}
	_, err := stdout.Write(text())
	return err
}
