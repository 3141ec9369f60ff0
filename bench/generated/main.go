// Command generated times generated code beside stencilc bench and beside plain Go loops, and prints the
// tables of docs/generate.md. In this folder, with stencilc on the PATH and on an idle machine:
//
//	go generate
//	go run . bench                 # with cgo
//	go run . harness
//	go run -tags purego . plain
//	go run . overhead && python3 overhead.py
//
// A second argument picks the cases whose names contain it.
package main

//go:generate stencilc gen ../../examples/jacobi2d.stencil --target go
//go:generate stencilc gen ../../examples/heat3d.stencil --target go
//go:generate stencilc gen ../../examples/box27.stencil --target go
//go:generate stencilc gen ../../examples/wave3d.stencil --target go
//go:generate stencilc gen ../../examples/varcoef3d.stencil --target go
//go:generate stencilc gen ../../examples/lbm2d.stencil --target go
//go:generate stencilc gen ../../examples/heat3d.stencil --target python -o build/python

import (
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// problem is a kernel at one size. prepare makes its fields, and returns the generated call, the plain
// loops, and the function that restores the data.
type problem struct {
	name, file, size string
	steps            int64
	prepare          func(steps int64) (generated func() error, plain, restore func())
}

var problems = []problem{
	{"jacobi2d", "jacobi2d", "Y,X=4096", 64, func(steps int64) (func() error, func(), func()) {
		f, restore := fields[float64](1, 4096*4096)
		return func() error { return Jacobi2d(f[0], steps, 4096, 4096) }, plainJacobi2d(f[0], steps, 4096), restore
	}},
	{"heat3d", "heat3d", "Z,Y,X=384", 32, heat(384, 384)},
	{"box27", "box27", "Z,Y,X=384", 16, func(steps int64) (func() error, func(), func()) {
		f, restore := fields[float32](1, 384*384*384)
		return func() error { return Box27(f[0], steps, 384, 384, 384) }, plainBox27(f[0], steps, 384), restore
	}},
	{"wave3d", "wave3d", "Z,Y,X=320", 32, func(steps int64) (func() error, func(), func()) {
		f, restore := fields[float32](3, 320*320*320)
		return func() error { return Wave3d(f[0], f[1], f[2], steps, 320, 320, 320) }, plainWave3d(f[0], f[1], f[2], steps, 320), restore
	}},
	{"varcoef3d", "varcoef3d", "Z,Y,X=320", 16, func(steps int64) (func() error, func(), func()) {
		f, restore := fields[float64](2, 320*320*320)
		return func() error { return Varcoef3d(f[0], f[1], steps, 320, 320, 320) }, plainVarcoef3d(f[0], f[1], steps, 320), restore
	}},
	{"lbm2d", "lbm2d", "Y,X=2000", 16, func(steps int64) (func() error, func(), func()) {
		f, restore := fields[float64](1, 9*2000*2000)
		return func() error { return Lbm2d(f[0], 1.2, steps, 2000, 2000) }, plainLbm2d(f[0], 1.2, steps, 2000), restore
	}},
	{"small3d", "heat3d", "Z=30,Y,X=50", 1000, heat(30, 50)},
}

func heat(depth, n int) func(int64) (func() error, func(), func()) {
	return func(steps int64) (func() error, func(), func()) {
		f, restore := fields[float64](1, depth*n*n)
		return func() error { return Heat3d(f[0], steps, depth, n, n) }, plainHeat3d(f[0], steps, depth, n), restore
	}
}

// fields returns slices, and the function that fills them with data like that of stencilc bench.
func fields[T float32 | float64](count, cells int) ([][]T, func()) {
	pattern, all := make([]T, 131071), make([][]T, count)
	for i := range pattern {
		pattern[i] = T(0.05 * (1 + rand.Float64()))
	}
	for i := range all {
		all[i] = make([]T, cells)
	}
	return all, func() {
		for _, f := range all {
			for len(f) > 0 {
				f = f[copy(f, pattern):]
			}
		}
	}
}

// median times a call as stencilc bench does: after a warm-up, at least three times and for a second.
func median(call, restore func()) float64 {
	var times []float64
	for total := 0.0; len(times) < 4 || total < 1; total += times[len(times)-1] {
		restore()
		start := time.Now()
		call()
		times = append(times, time.Since(start).Seconds())
	}
	times = slices.Sorted(slices.Values(times[1:]))
	return times[len(times)/2]
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func output(name string, args ...string) []byte {
	command := exec.Command(name, args...)
	command.Stderr = os.Stderr
	return must(command.Output())
}

func (p problem) stencilc(command string, flags ...string) []byte {
	args := []string{command, "../../examples/" + p.file + ".stencil", "--size", p.size, "--set", fmt.Sprint("steps=", p.steps)}
	return output("stencilc", append(args, flags...)...)
}

func (p problem) bench() float64 {
	var report struct{ Seconds float64 }
	must(0, json.Unmarshal(p.stencilc("bench", "--target", "c", "--json"), &report))
	return report.Seconds
}

// times returns the seconds of what is compared against, and of generated code.
func (p problem) times(against string) (reference, ours float64) {
	if against == "harness" {
		p.stencilc("gen", "--target", "bench", "-o", "build/"+p.name)
		report := output("make", "-s", "-C", "build/"+p.name, "run")
		return p.bench(), must(strconv.ParseFloat(string(regexp.MustCompile(`seconds +(\S+)`).FindSubmatch(report)[1]), 64))
	}
	if against == "plain" {
		p.steps = max(p.steps/4, 4) // scalar code is slow
	}
	generated, plain, restore := p.prepare(p.steps)
	if against == "plain" {
		reference = median(plain, restore)
	} else {
		reference = p.bench()
	}
	return reference, median(func() { must(0, generated()) }, restore)
}

func main() {
	args := append(os.Args[1:], "", "")
	if args[0] == "overhead" {
		u := make([]float64, 4*4*4)
		result := testing.Benchmark(func(b *testing.B) {
			for b.Loop() {
				must(0, Heat3d(u, 1, 4, 4, 4))
			}
		})
		fmt.Printf("one step of heat3d on 4x4x4: %d ns, %d allocations\n", result.NsPerOp(), result.AllocsPerOp())
		return
	}
	if !slices.Contains([]string{"bench", "harness", "plain"}, args[0]) {
		log.Fatal("say what to compare: bench, harness, plain or overhead")
	}
	for _, p := range problems {
		if strings.Contains(p.name, args[1]) {
			reference, ours := p.times(args[0])
			fmt.Printf("| %s | %.1f ms | %.1f ms | %.2f |\n", p.name, 1000*reference, 1000*ours, reference/ours)
		}
	}
}
