package schedule_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule"
)

var avx512 = loop.Hardware{VectorBytes: 64, VectorRegisters: 32}

func lower(t *testing.T, source, spec string) (*loop.Plan, error) {
	t.Helper()
	k, err := progen.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	return schedule.Lower(k, schedule.Options{Hardware: avx512, Spec: spec})
}

const smooth = "kernel k(u: f64[Y, X], n: i64) { repeat n { u[y, x] = u[y-1, x] + u[y, x+1] } }"

func TestBadSchedulesAreExplained(t *testing.T) {
	for spec, want := range map[string]string{
		"dept=4":                     `no setting "dept"; did you mean depth?`,
		"depth":                      "depth takes a whole number",
		"depth=-1":                   "depth takes a whole number",
		"depth=2x2":                  "depth takes a whole number",
		"tile=8,8":                   `no setting "8"`,
		"tile=8xx8":                  "whole numbers joined by x",
		"tile=99999999999999999999":  "whole numbers joined by x",
		"slide=maybe":                "on, off or auto",
		"plain=1":                    "plain takes no value",
		"vector=24":                  "16, 32 or 64",
		"unroll=1000000x1000000x100": "more than 64 vectors",
	} {
		if _, err := lower(t, smooth, spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func TestRandomSchedulesParse(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		spec := schedule.Random(loop.C, r)
		if _, err := lower(t, smooth, spec); err != nil {
			t.Errorf("%s: %v", spec, err)
		}
	}
}

func FuzzSchedule(f *testing.F) {
	for _, spec := range []string{"", "default", " Plain , depth = 3 ,", "tile=0x0,band=0", "unroll=2x3,vector=1,flush=on", "tile=1073741824x1073741824"} {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		plan, err := lower(t, smooth, spec)
		if err == nil && len(plan.Choices) == 0 || err != nil && !strings.HasPrefix(err.Error(), "schedule: ") {
			t.Errorf("%q: neither a schedule nor its error: %v", spec, err)
		}
	})
}

// Each file of testdata starts with comments that its explanation must contain.
func TestExplanations(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.stencil")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		plan, err := lower(t, string(source), "")
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(source)) {
			want, ok := strings.CutPrefix(strings.TrimSpace(line), "// ")
			if ok && !slices.ContainsFunc(plan.Notes, func(n loop.Note) bool { return strings.Contains(n.Text, want) }) {
				t.Errorf("%s: want a note with %q, got %v", path, want, plan.Notes)
			}
		}
	}
}

func example(t testing.TB, path string) *ir.Kernel {
	t.Helper()
	program, err := dsl.Compile(path, os.ReadFile, dsl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return program.Kernels[len(program.Kernels)-1]
}

// vectorOperations counts the arithmetic on vectors that the plan's largest nest does for each vector of points.
func vectorOperations(plan *loop.Plan, lanes int) float64 {
	most := 0.0
	for _, n := range plan.Nests {
		count := 0
		for e := range loop.Exprs(n.Hot) {
			if e.Lanes > 0 && ir.OpAdd <= e.Op && e.Op <= ir.OpQuo {
				count++
			}
		}
		most = max(most, float64(count*lanes)/float64(n.Points))
	}
	return most
}

func TestBoxStencilSharesItsColumns(t *testing.T) {
	plan, err := schedule.Lower(example(t, "../examples/box27.stencil"), schedule.Options{Hardware: avx512})
	if err != nil {
		t.Fatal(err)
	}
	if got := vectorOperations(plan, 16); got < 10 || got > 18 {
		t.Errorf("%g operations for each cell, want 10 to 18 of the 53 that are written", got)
	}
}

func BenchmarkLower(b *testing.B) {
	paths, _ := filepath.Glob("../examples/*.stencil")
	for _, path := range paths {
		k := example(b, path)
		b.Run(strings.TrimSuffix(filepath.Base(path), ".stencil"), func(b *testing.B) {
			for b.Loop() {
				if _, err := schedule.Lower(k, schedule.Options{Hardware: avx512}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
