package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/ir"
)

// interfaces prints the time of some problems through each way of calling a kernel on the CPU.
type interfaces struct {
	Stencilc string `default:"stencilc" help:"The command to time, and to generate with."`
	Built    string `placeholder:"DIR" help:"Keep generated code here, and use what is there (default: a temporary folder)."`

	*common `kong:"-"`
}

// trial is a problem with the folder that holds its generated code.
type trial struct {
	*interfaces
	problem
	source *ir.Kernel
	folder string
}

// ways lists the interfaces. The others are held against the first.
var ways = []struct {
	name string
	time func(trial, instance) (float64, error)
}{
	{"`bench`", trial.command},
	{"Go API", trial.api},
	{"Go with cgo", func(t trial, in instance) (float64, error) { return t.generatedGo("cgo", in) }},
	{"Pure Go", func(t trial, in instance) (float64, error) { return t.generatedGo("pure", in) }},
	{"C", trial.harness},
	{"Python", trial.python},
}

// cellTypes gives each type of the language as Go has it. NumPy's names are the same.
var cellTypes = map[ir.Type]reflect.Type{
	ir.F32: reflect.TypeFor[float32](), ir.F64: reflect.TypeFor[float64](), ir.C64: reflect.TypeFor[complex64](),
	ir.C128: reflect.TypeFor[complex128](), ir.U8: reflect.TypeFor[uint8](), ir.I32: reflect.TypeFor[int32](), ir.I64: reflect.TypeFor[int64](),
}

func (c *interfaces) Run(common *common) (err error) {
	if c.common = common; c.Built == "" {
		if c.Built, err = os.MkdirTemp("", "width"); err != nil {
			return err
		}
		defer os.RemoveAll(c.Built)
	}
	header := []string{"Program", "Sizes"}
	for _, way := range ways {
		header = append(header, way.name)
	}
	printHeader(header...)
	for _, p := range c.chosen(problems) {
		if !p.everywhere {
			continue
		}
		t := trial{interfaces: c, problem: p, folder: filepath.Join(c.Built, p.kernel)}
		if err := t.run(); err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
	}
	return nil
}

func (t trial) run() (err error) {
	if t.source, _, err = t.parse(); err != nil {
		return err
	}
	if _, err := os.Stat(t.folder); err != nil {
		if err := t.build(); err != nil {
			return err
		}
	}
	for _, bytes := range []int64{tinyBytes, int64(slices.Max(t.Bytes))} {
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
			row = append(row, duration(seconds))
		}
		printRow(row...)
	}
	return nil
}

// sourcePath is where the problem's file lies, from the repository's root.
func (t trial) sourcePath() string { return filepath.Join("bench", "width", t.path()) }

func (t trial) build() error {
	for _, target := range [][]string{{"go", "--package=main"}, {"bench"}, {"python"}} {
		args := []string{"gen", t.sourcePath(), "--kernel", t.kernel, "-o", filepath.Join(t.folder, target[0]), "--target"}
		if _, err := output(exec.Command(t.Stencilc, append(args, target...)...)); err != nil {
			return err
		}
	}
	if err := t.writeMain(); err != nil {
		return err
	}
	for _, words := range [][]string{
		{"go", "-C", "go", "mod", "init", "generated"}, {"go", "-C", "go", "build", "-o", "cgo"},
		{"go", "-C", "go", "build", "-tags", "purego", "-o", "pure"}, {"make", "-C", "bench"},
	} {
		command := exec.Command(words[0], words[1:]...)
		command.Dir = t.folder
		if _, err := output(command); err != nil {
			return err
		}
	}
	return nil
}

// writeMain writes the program that times the generated Go function.
func (t trial) writeMain() error {
	type field struct{ Name, Type string }
	var data struct {
		Func        string
		Fields      []field
		Args, Sizes []string
	}
	for word := range strings.SplitSeq(t.kernel, "_") {
		data.Func += strings.ToUpper(word[:1]) + word[1:]
	}
	for _, p := range t.source.Params {
		if p.Field == nil {
			data.Args = append(data.Args, ir.Const(p.Scalar.Type, *p.Scalar.Default).String())
			continue
		}
		data.Fields, data.Args = append(data.Fields, field{p.Name(), cellTypes[p.Field.Elem].String()}), append(data.Args, p.Name()+"_")
	}
	for _, size := range t.source.Sizes {
		data.Sizes, data.Args = append(data.Sizes, size.Name), append(data.Args, size.Name+"_")
	}
	var text strings.Builder
	if err := template.Must(template.ParseFS(files, "drivers/main.go.tmpl")).Execute(&text, data); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(t.folder, "go", "main.go"), []byte(text.String()), 0o600)
}

// settings spells each size as NAME=N, after prefix.
func (in instance) settings(prefix string) (words []string) {
	for name, n := range in.values.Sizes {
		words = append(words, fmt.Sprint(prefix, name, "=", n))
	}
	return words
}

func (t trial) command(in instance) (float64, error) {
	args := []string{"bench", t.sourcePath(), "--kernel", t.kernel, "--target=c", "--json", fmt.Sprint("--threads=", t.Threads), fmt.Sprint("--time=", t.Budget)}
	text, err := output(exec.Command(t.Stencilc, append(args, in.settings("--size=")...)...))
	var report struct{ Seconds float64 }
	if err == nil {
		err = json.Unmarshal(text, &report)
	}
	return report.Seconds, err
}

func (t trial) api(in instance) (float64, error) {
	device, err := stencilc.OpenWith(stencilc.DeviceOptions{Target: stencilc.C, Threads: t.Threads})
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
		args[f.Name] = ones(cellTypes[f.Elem], int(in.cells(f)))
	}
	call, err := kernel.Bind(args)
	if err != nil {
		return 0, err
	}
	return t.median(func() error { return call.Run(context.Background()) })
}

// ones returns a slice of so many cells, each of which is 1.
func ones(cell reflect.Type, count int) any {
	one := reflect.ValueOf(1 + 0i)
	if !one.CanConvert(cell) {
		one = reflect.ValueOf(1)
	}
	cells := reflect.MakeSlice(reflect.SliceOf(cell), count, count)
	cells.Index(0).Set(one.Convert(cell))
	for done := 1; done < count; done *= 2 {
		reflect.Copy(cells.Slice(done, count), cells.Slice(0, done))
	}
	return cells.Interface()
}

func (t trial) generatedGo(program string, in instance) (float64, error) {
	args := []string{fmt.Sprint(t.Budget.Seconds())}
	for _, p := range t.source.Params {
		if p.Field != nil {
			args = append(args, fmt.Sprint(in.cells(p.Field)))
		}
	}
	return t.seconds(exec.Command(filepath.Join(t.folder, "go", program), append(args, strings.Split(in.shape(t.source), "×")...)...))
}

func (t trial) harness(in instance) (float64, error) {
	return t.seconds(exec.Command(filepath.Join(t.folder, "bench", t.file), in.settings("")...))
}

func (t trial) python(in instance) (float64, error) {
	fields := map[string]any{}
	for f, extents := range in.extents {
		fields[f.Name] = map[string]any{"shape": append([]int64{}, extents...), "type": cellTypes[f.Elem].String()}
	}
	return t.inPython(filepath.Join(t.folder, "python"), map[string]any{"module": t.file, "kernel": t.kernel, "fields": fields})
}
