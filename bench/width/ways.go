package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/bench/internal/program"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// settings spells each size as NAME=N, after prefix.
func (in instance) settings(prefix string) (words []string) {
	for name, n := range in.values.Sizes {
		words = append(words, fmt.Sprint(prefix, name, "=", n))
	}
	return words
}

// commandLine calls a command of stencilc on the instance.
func (t trial) commandLine(command string, in instance, flags ...string) []string {
	words := []string{t.Stencilc, command, t.sourcePath(), "--kernel", t.kernel, "--json", fmt.Sprint("--target=", t.Target), fmt.Sprint("--threads=", t.Threads)}
	return slices.Concat(words, in.settings("--size="), flags)
}

func (t trial) bench(in instance) (float64, error) {
	var report struct{ Seconds float64 }
	err := program.Report(&report, t.commandLine("bench", in, fmt.Sprint("--time=", t.Budget))...)
	return report.Seconds, err
}

// process times stencilc run from start to exit. Its code is in the cache, its inputs are in the page cache, and its outputs are new files.
func (t trial) process(in instance) (float64, error) {
	folder, err := os.MkdirTemp("", "width")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	words, effects := t.commandLine("run", in), analysis.EffectsOf(t.source.Body...)
	var outputs []string
	for f, extents := range in.extents {
		input, output := filepath.Join(folder, f.Name+".npy"), filepath.Join(folder, f.Name+".out.npy")
		if effects.Written[f] {
			words, outputs = append(words, "--out="+f.Name+"="+output), append(outputs, output)
		}
		if !effects.Read[f] {
			continue
		}
		if err := npy.Save(input, f.Elem, extents, cellTypes[f.Elem].bytes(int(in.cells(f)))); err != nil {
			return 0, err
		}
		words = append(words, "--in="+f.Name+"="+input)
	}
	return t.median(func() error {
		for _, path := range outputs {
			os.Remove(path)
		}
		return program.Report(&struct{}{}, words...)
	})
}

func (t trial) withSlices(in instance) (float64, error) {
	return t.api(in, func(_ *stencilc.Device, f *ir.Field) (any, error) {
		return cellTypes[f.Elem].slice(int(in.cells(f))), nil
	})
}

func (t trial) withBuffers(in instance) (float64, error) {
	return t.api(in, func(device *stencilc.Device, f *ir.Field) (any, error) {
		return cellTypes[f.Elem].buffer(device, int(in.cells(f)), lists.As[int](in.extents[f]))
	})
}

func (t trial) api(in instance, field func(*stencilc.Device, *ir.Field) (any, error)) (float64, error) {
	device, err := stencilc.OpenWith(stencilc.DeviceOptions{Target: t.Target, Threads: t.Threads})
	if err != nil {
		return 0, err
	}
	defer device.Close()
	kernel, err := device.Compile(files, t.path(), stencilc.Options{Kernel: t.kernel})
	if err != nil {
		return 0, err
	}
	args := stencilc.Args{}
	for name, n := range in.values.Sizes {
		args[name] = n
	}
	for f := range in.extents {
		if args[f.Name], err = field(device, f); err != nil {
			return 0, err
		}
	}
	call, err := kernel.Bind(args)
	if err != nil {
		return 0, err
	}
	return t.median(func() error { return call.Run(context.Background()) })
}

// driven times the program of a subfolder whose main function comes from drivers.
func driven(code string) func(trial, instance) (float64, error) {
	return func(t trial, in instance) (float64, error) {
		args := []string{fmt.Sprint(t.Budget.Seconds())}
		for _, p := range t.source.Params {
			if p.Field != nil {
				args = append(args, fmt.Sprint(in.cells(p.Field)))
			}
		}
		for _, size := range t.source.Sizes {
			args = append(args, fmt.Sprint(in.values.Sizes[size.Name]))
		}
		return t.seconds(exec.Command(filepath.Join(t.folder, code, "main"), args...))
	}
}

func (t trial) harness(in instance) (float64, error) {
	return t.seconds(exec.Command(filepath.Join(t.folder, "harness", t.file), in.settings("")...))
}

func (t trial) python(in instance) (float64, error) {
	fields := map[string]any{}
	for f, extents := range in.extents {
		fields[f.Name] = map[string]any{"shape": append([]int64{}, extents...), "type": cellTypes[f.Elem].name, "value": cellTypes[f.Elem].value}
	}
	return t.inPython(filepath.Join(t.folder, "python"), map[string]any{"module": t.file, "kernel": t.kernel, "fields": fields})
}
