package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/build"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/codegen"
	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/model/workload"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/measure"
)

func init() { register("gen", "Write source that builds without stencilc.", &genCmd{}) }

type genCmd struct {
	File string `arg:"" help:"The .stencil file. Without --kernel, each of its kernels becomes a function."`
	sourceFlags
	Target string  `enum:"c,cuda,opencl,go,python,bench" default:"c" placeholder:"c|cuda|opencl|go|python|bench" help:"What to write (default: c)."`
	Output string  `short:"o" default:"." placeholder:"DIR" help:"The folder to write to (default: the current one)."`
	Check  bool    `help:"Write nothing, and fail if a file is missing or stale."`
	Device *uint16 `placeholder:"N" help:"Tune CUDA or OpenCL for this device here (default: code that runs on any)."`
	jsonFlag

	MPI       bool `name:"mpi" group:"MPI (--target c)" help:"Write functions that take a communicator, and a rank's parts of the fields."`
	splitFlag `group:"MPI (--target c)"`

	Package   string `group:"Go" env:"GOPACKAGE" placeholder:"NAME" help:"The package (default: the variable's, else the folder's, else the file's name)."`
	WithTests bool   `group:"Go" help:"Add a test and a benchmark for each kernel."`

	valueFlags `group:"Harness (--target bench)"`
	Harness    string `group:"Harness (--target bench)" enum:"c,cuda,opencl" default:"c" placeholder:"c|cuda|opencl" help:"The harness's language (default: c)."`
	Threads    uint16 `group:"Harness (--target bench)" placeholder:"N" help:"The most CPU threads (default: as OpenMP chooses)."`
	Likwid     bool   `group:"Harness (--target bench)" help:"Put LIKWID's markers around the timed calls."`
}

var languages = map[string]loop.Target{"c": loop.C, "cuda": loop.CUDA, "opencl": loop.OpenCL}

func (c *genCmd) Run(context.Context) error {
	switch {
	case c.WithTests && c.Target != "go":
		return usagef("--with-tests needs --target go")
	case c.MPI && c.Target != "c":
		return usagef("--mpi needs --target c")
	case c.Split != "" && !c.MPI:
		return usagef("--split needs --mpi")
	case c.Harness != "c" && c.Target != "bench":
		return usagef("--harness needs --target bench")
	case c.Likwid && (c.Target != "bench" || c.Harness != "c"):
		return usagef("--likwid needs --target bench, with a harness in C")
	}
	unit, err := c.unit()
	if err != nil {
		return err
	}
	files, err := c.generate(unit)
	if err != nil {
		return err
	}
	paths, err := c.update(files)
	if err == nil && c.JSON {
		return printJSON(map[string][]string{"files": paths})
	}
	return err
}

// unit compiles the file from within its folder, so that the positions in generated code are the same
// wherever it is.
func (c *genCmd) unit() (codegen.Unit, error) {
	folder, name := filepath.Split(c.File)
	unit := codegen.Unit{Name: strings.TrimSuffix(name, filepath.Ext(name)), Schedule: c.Schedule, Tuned: c.tunedOnce(), Dump: c.dumper()}
	if _, err := c.load(c.File); err != nil { // which reports mistakes under the path as it was given
		return unit, err
	}
	program, err := c.programFrom(name, func(path string) ([]byte, error) {
		if !filepath.IsAbs(path) {
			path = folder + path
		}
		return dsl.ReadFile(path)
	})
	if err != nil {
		return unit, err
	}
	if unit.Kernels = program.Kernels; c.Kernel != "" || len(c.Wrt) > 0 || c.Target == "bench" {
		k, err := c.choose(program)
		unit.Kernels = []*ir.Kernel{k}
		return unit, err
	}
	return unit, nil
}

func (c *genCmd) generate(unit codegen.Unit) (files codegen.Files, err error) {
	language := c.Target
	var harness *cfamily.Harness
	if c.MPI {
		return c.generateForRanks(unit)
	}
	switch c.Target {
	case "python":
		return unit.Python()
	case "go":
		name, err := c.packageName(unit.Name)
		if err != nil {
			return nil, err
		}
		return unit.Go(name, c.WithTests)
	case "bench":
		if harness, err = c.harness(unit.Kernels[0]); err != nil {
			return nil, err
		}
		language = c.Harness
	}
	if c.Device != nil && languages[language].IsGPU() {
		device, err := runtime.Open(runtime.Options{Target: driver.Target(language), Index: int(*c.Device)})
		if err != nil {
			return nil, err
		}
		defer device.Close()
		unit.GPU = &device.Info().Hardware
	}
	return unit.Source(languages[language], harness)
}

func (c *genCmd) packageName(stem string) (string, error) {
	existing, _ := build.ImportDir(c.Output, 0) // it has no name if the folder has no Go files
	name := cmp.Or(c.Package, existing.Name, strings.ToLower(strings.NewReplacer("-", "", ".", "", " ", "").Replace(stem)))
	if !token.IsIdentifier(name) || name == "_" {
		return "", usagef("%q cannot be the name of a Go package; give one with --package", name)
	}
	return name, nil
}

// sample gives each scalar and size the value from the flags, or else one that makes a grid of so many cells.
func (c *genCmd) sample(k *ir.Kernel, cells float64) (*runtime.Layout, error) {
	given, err := c.values(k)
	if err != nil {
		return nil, err
	}
	for v, value := range codegen.Samples(k, cells) {
		if _, ok := given.Sizes[v.Name]; !ok && v.Role == ir.Size {
			given.Sizes[v.Name] = value.Int
		} else if _, ok := given.Scalars[v.Name]; !ok && v.Role != ir.Size {
			given.Scalars[v.Name] = value
		}
	}
	return runtime.Resolve(k, nil, given)
}

func (c *genCmd) harness(k *ir.Kernel) (*cfamily.Harness, error) {
	layout, err := c.sample(k, 1<<24)
	if err != nil {
		return nil, err
	}
	harness := &cfamily.Harness{Values: layout.Values, Threads: int(c.Threads), LIKWID: c.Likwid}
	if measure.IsPredictable(k) {
		harness.Updates = workload.Updates(workload.Written(k, workload.Env{Values: layout.Values}))
	}
	return harness, nil
}

// update writes the files that differ from those in the folder, or under --check reports them.
// It returns the paths of all.
func (c *genCmd) update(files codegen.Files) (paths []string, err error) {
	var stale []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(c.Output, name)
		paths = append(paths, path)
		old, err := os.ReadFile(path)
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case len(old) > 0 && !codegen.IsGenerated(old) && !c.Check:
			return nil, fmt.Errorf("%s exists and was not written by stencilc; move it, or choose another folder with -o", path)
		case !bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), files[name]): // Git may have changed the line ends
			stale = append(stale, path)
		}
	}
	if c.Check && len(stale) > 0 {
		return nil, fmt.Errorf("stale or missing: %s; run the same command without --check", strings.Join(stale, ", "))
	}
	if err := os.MkdirAll(c.Output, 0o777); err != nil {
		return nil, err
	}
	for _, path := range stale {
		if err := atomicfile.WriteFile(path, files[filepath.Base(path)]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
