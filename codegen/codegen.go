// Package codegen turns kernels into source files that build without stencilc.
package codegen

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/codegen/golang"
	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/codegen/internal/prose"
	"github.com/stencilc/stencilc/codegen/python"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule"
)

// Files maps the names of files, which belong in one folder, to their contents.
type Files map[string][]byte

// Unit is the kernels of a source file, and how to schedule them.
type Unit struct {
	// Name is the source file's name without its folder and extension.
	Name    string
	Kernels []*ir.Kernel
	// Schedule and Dump are passed on to [schedule.Lower].
	Schedule string
	Dump     func(stage, text string)
	// Tuned, if set, gives a kernel's schedule where Schedule is empty. One that does not suit the code is ignored.
	Tuned func(*ir.Kernel, loop.Target) string
	// GPU is the device to tune CUDA or OpenCL for. If it is nil, the code runs on any.
	GPU *loop.Hardware
}

// anyGPU asks only for what every device of a target has, and is tuned for a large one.
var anyGPU = map[loop.Target]*loop.Hardware{
	loop.CUDA:   {ComputeUnits: 108, GroupThreads: 1024, SharedBytes: 48 << 10, Warp: 32, Registers: 65536, CacheBytes: 40 << 20},
	loop.OpenCL: {ComputeUnits: 64, GroupThreads: 256, SharedBytes: 32 << 10, CacheBytes: 4 << 20},
}

// IsGenerated reports whether data is a file of ours, which may be replaced.
func IsGenerated(data []byte) bool {
	first, _, _ := bytes.Cut(data, []byte("\n"))
	return bytes.Contains(first, []byte(prose.Header))
}

// Source returns C, CUDA or OpenCL, with a header for C and C++. With a harness it is a whole program
// that times the last kernel, and comes with a Makefile.
func (u Unit) Source(target loop.Target, harness *cfamily.Harness) (Files, error) {
	program, err := u.program(target)
	if err != nil {
		return nil, err
	}
	program.Harness = harness
	files, _ := sources(program)
	if harness != nil {
		files["Makefile"] = program.Makefile()
	}
	return files, nil
}

// Python returns a module that calls C through ctypes, and that C.
func (u Unit) Python() (Files, error) {
	u.Name = python.ModuleName(u.Name)
	program, err := u.program(loop.C)
	if err != nil {
		return nil, err
	}
	program.Hosted = "stencilc_"
	files, names := sources(program)
	files[u.Name+".py"], err = python.Module(u.Name, u.Kernels, names, digest(files))
	return files, err
}

// Go returns files for the package called pkg, and with tests also a test and a benchmark for each kernel.
func (u Unit) Go(pkg string, tests bool) (Files, error) {
	// The ending keeps clear of the user's own files, and of names that Go reads as build constraints.
	u.Name = strings.TrimLeft(strings.ReplaceAll(u.Name, ".", "_"), "_") + "_stencil"
	program, err := u.program(loop.C)
	if err != nil {
		return nil, err
	}
	// All of a Go program's C shares one set of names, so they depend on what they name.
	files, _ := sources(program)
	program.Hosted = "stencilc_" + digest(files) + "_"
	files, names := sources(program)
	source := program.Name + ".c"
	files[source] = bytes.Replace(files[source], []byte("\n\n"), []byte("\n\n//go:build "+golang.WithCgo+"\n\n"), 1)

	unit := golang.Unit{Package: pkg, Name: program.Name, C: names, Tests: tests}
	for _, k := range u.Kernels {
		plan, err := u.lower(k, loop.Go, loop.Hardware{})
		if err != nil {
			return nil, err
		}
		unit.Plans = append(unit.Plans, plan)
	}
	return files, unit.Print(files)
}

func (u Unit) lower(k *ir.Kernel, target loop.Target, hardware loop.Hardware) (*loop.Plan, error) {
	if err := api.Supported(k); err != nil {
		return nil, err
	}
	o := schedule.Options{Target: target, Hardware: hardware, Spec: u.Schedule, Dump: u.Dump}
	if tuned := o; o.Spec == "" && u.Tuned != nil {
		tuned.Spec = u.Tuned(k, target)
		if plan, err := schedule.Lower(k, tuned); err == nil || tuned.Spec == "" {
			return plan, err
		}
	}
	return schedule.Lower(k, o)
}

func (u Unit) program(target loop.Target) (cfamily.Program, error) {
	var machines []loop.Hardware
	if target.IsGPU() {
		machines = append(machines, *cmp.Or(u.GPU, anyGPU[target]))
	} else {
		for _, processor := range cfamily.Processors {
			machines = append(machines, processor.Hardware)
		}
	}
	program := cfamily.Program{Name: fileStem(u.Name), Plans: make([][]*loop.Plan, len(u.Kernels))}
	for i, k := range u.Kernels {
		for _, hardware := range machines {
			plan, err := u.lower(k, target, hardware)
			if err != nil {
				return program, err
			}
			program.Plans[i] = append(program.Plans[i], plan)
		}
	}
	return program, nil
}

// fileStem returns name with only such characters as need no quoting in a Makefile, a shell or an include line.
func fileStem(name string) string {
	stem := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, name)
	return cmp.Or(strings.TrimLeft(stem, "-._"), "kernels")
}

func sources(program cfamily.Program) (Files, cfamily.Names) {
	printed, extension := program.Print(), ".c"
	if program.Plans[0][0].Target == loop.CUDA {
		extension = ".cu"
	}
	files := Files{program.Name + ".h": printed.Header, program.Name + extension: printed.Source}
	if printed.Device != nil {
		files[program.Name+".cl"] = printed.Device
	}
	return files, printed.Names
}

// digest is a short name for the contents of files.
func digest(files Files) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		hash.Write(files[name])
	}
	return fmt.Sprintf("%.5x", hash.Sum(nil))
}

// Samples gives each scalar and size of k its default, or else a value with which the largest field has
// about that many cells.
func Samples(k *ir.Kernel, cells float64) map[*ir.Var]ir.Value { return api.Samples(k, cells) }
