package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/runtime"
)

func init() { register("run", "Run a kernel on .npy arrays.", &runCmd{}) }

type runCmd struct {
	kernelFlags
	outputFlags
	mpiFlags
}

func (c *runCmd) Run(ctx context.Context) error {
	if c.MPI {
		return onRanks(ctx, c.runRank)
	}
	j, err := c.prepare()
	if err != nil {
		return err
	}
	defer j.close()
	if err := runtime.CheckInputs(j.source, analysis.EffectsOf(j.source.Body...), j.shapes()); err != nil {
		return err
	}
	layout, err := runtime.Resolve(j.source, j.shapes(), j.values)
	if err != nil {
		return err
	}
	outputs, err := c.outputs(j.source, layout, true)
	if err != nil {
		return err
	}
	device, err := c.open()
	if err != nil {
		return err
	}
	defer device.Close()
	call, err := c.bind(j, device)
	if err != nil {
		return err
	}
	elapsed, err := withProgress(call, true, func() (time.Duration, error) {
		start := time.Now()
		err := call.Run(ctx)
		return time.Since(start), err
	})
	if err != nil {
		return err
	}
	view := func(i int, use func([]byte) error) error { return call.Buffer(outputs[i].field.Name).View(use) }
	if err := save(ctx, outputs, view); err != nil {
		return err
	}
	return c.report(j.timing(device, layout, call.Schedule(), elapsed.Seconds()), j.source, call)
}

func (c *runCmd) bind(j *job, device *runtime.Device) (*runtime.Call, error) {
	kernel, buffers, err := j.start(device, c.compileOptions())
	if err != nil {
		return nil, err
	}
	fields := map[string]runtime.Field{}
	for name, buffer := range buffers {
		fields[name] = buffer
	}
	call, err := kernel.Bind(fields, j.values)
	if err == nil {
		j.countVariant(kernel, call.Kernel)
	}
	return call, err
}

// report prints the fields with no axes that the kernel writes, unless --out says where results go.
func (c *runCmd) report(t timing, source *ir.Kernel, call *runtime.Call) error {
	results, written := map[string]any{}, analysis.Written(source)
	for _, p := range source.Params {
		if !written[p.Field] || len(p.Field.Axes) > 0 {
			continue
		}
		cell := ir.Cells{Elem: p.Field.Elem, Bytes: make([]byte, p.Field.Elem.Size())}
		if err := call.Buffer(p.Name()).Read(0, cell.Bytes); err != nil {
			return err
		}
		text := cell.Get(0).Format(cell.Elem)
		if results[p.Name()] = text; json.Valid([]byte(text)) {
			results[p.Name()] = json.RawMessage(text)
		}
		if !c.JSON && len(c.Out) == 0 {
			if _, err := fmt.Fprintf(stdout, "%s = %s\n", p.Name(), text); err != nil {
				return err
			}
		}
	}
	if !c.JSON {
		return nil
	}
	return printJSON(struct {
		timing
		Results map[string]any `json:"results"`
	}{t, results})
}

// withProgress calls run, which times call. If a bar is wanted, the run is long and standard error is a terminal, it shows one there.
func withProgress(call *runtime.Call, wanted bool, run func() (time.Duration, error)) (time.Duration, error) {
	if wanted && term.IsTerminal(int(os.Stderr.Fd())) {
		finished, cleared := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(cleared)
			showProgress(call, finished)
		}()
		defer func() { close(finished); <-cleared }()
	}
	return run()
}

func showProgress(call *runtime.Call, finished <-chan struct{}) {
	const interval = 500 * time.Millisecond
	var bar *progressbar.ProgressBar
	for {
		select {
		case <-finished:
			if bar != nil {
				_ = bar.Clear()
			}
			return
		case <-time.After(interval):
		}
		done, total := call.Progress()
		if total == 0 {
			continue
		}
		if bar == nil || bar.GetMax64() != total || bar.IsFinished() {
			bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
				progressbar.OptionSetDescription(call.Kernel.Plan.Kernel.Name))
		}
		_ = bar.Set64(done)
	}
}
