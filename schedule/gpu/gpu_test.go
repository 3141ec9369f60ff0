package gpu_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/interp"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/cuda"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/schedule"
)

var h100 = loop.Hardware{
	ComputeUnits: 132, GroupThreads: 1024, SharedBytes: 227 << 10, Warp: 32, Registers: 1 << 16, CacheBytes: 50 << 20, Capability: 90,
}

// load returns the kernel of a file, and a function that gives the value of one of its "// key: value" lines.
func load(t *testing.T, path string) (*ir.Kernel, func(key string) string) {
	t.Helper()
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	k, err := progen.Compile(string(source))
	if err != nil {
		t.Fatal(err)
	}
	return k, func(key string) string {
		if match := regexp.MustCompile(`(?m)^// ` + key + `: (.*)$`).FindSubmatch(source); match != nil {
			return string(match[1])
		}
		return ""
	}
}

func lower(t *testing.T, k *ir.Kernel, hardware loop.Hardware, spec string) *loop.Plan {
	t.Helper()
	plan, err := schedule.Lower(k, schedule.Options{Target: loop.CUDA, Hardware: hardware, Spec: spec})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func notesOf(plan *loop.Plan) string {
	var lines []string
	for _, n := range plan.Notes {
		lines = append(lines, n.Text)
	}
	return strings.Join(lines, "\n")
}

func skipIfMissing(t *testing.T, err error) {
	t.Helper()
	if missing, ok := errors.AsType[*driver.MissingError](err); ok {
		t.Skip(missing)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// TestPrograms runs each file of testdata under the schedule that it names, and holds it against the interpreter.
func TestPrograms(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	t.Setenv("POCL_WORK_GROUP_METHOD", "loops") // which compiles several times as fast
	t.Setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")
	paths, _ := filepath.Glob("testdata/*.stencil")
	for _, target := range []driver.Target{driver.OpenCL, driver.CUDA} {
		t.Run(string(target), func(t *testing.T) {
			device, err := runtime.Open(runtime.Options{Target: target})
			skipIfMissing(t, err)
			t.Cleanup(device.Close)
			hardware := &device.Info().Hardware
			hardware.Registers = cmp.Or(hardware.Registers, h100.Registers) // or the model would block nothing
			for _, path := range paths {
				t.Run(filepath.Base(path), func(t *testing.T) {
					t.Parallel()
					k, header := load(t, path)
					kernel, err := device.Compile(k, runtime.CompileOptions{Schedule: header("schedule")})
					if err != nil {
						t.Fatal(err)
					}
					if notes := notesOf(kernel.Plan); !strings.Contains(notes, header("note")) {
						t.Errorf("no note says %q:\n%s", header("note"), notes)
					}
					for seed := range uint64(9) {
						compare(t, kernel, progen.Sample(k, rand.New(rand.NewPCG(seed, 1)), 30000>>(seed%3*2)))
					}
				})
			}
		})
	}
}

func compare(t *testing.T, kernel *runtime.Kernel, got progen.Inputs) {
	t.Helper()
	want := got.Clone()
	wantErr := interp.Run(t.Context(), want.Kernel, want.Args, want.Sizes)
	fields, values := map[string]runtime.Field{}, runtime.Values{Scalars: map[string]ir.Value{}, Sizes: map[string]int64{}}
	for i, p := range got.Kernel.Params {
		if p.Field != nil {
			fields[p.Name()] = runtime.Slice{Elem: p.Field.Elem, Cells: got.Args[i].Cells}
		} else {
			values.Scalars[p.Name()] = got.Args[i].Value
		}
	}
	for i, size := range got.Kernel.Sizes {
		values.Sizes[size.Name] = got.Sizes[i]
	}
	call, err := kernel.Bind(fields, values)
	if err != nil {
		t.Fatal(err)
	}
	defer call.Close()
	if err = call.Run(t.Context()); (err == nil) != (wantErr == nil) {
		t.Errorf("%s: got error %v, want %v", got, err, wantErr)
	} else if err == nil {
		if err := progen.Compare(got, want); err != nil {
			t.Errorf("%s: %v", got, err)
		}
	}
}

// TestShufflesCompile covers what only GPUs with warps are given. It needs NVRTC, but no GPU.
func TestShufflesCompile(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	k, header := load(t, "testdata/box.stencil")
	_, err := cuda.Compile(lower(t, k, h100, header("schedule")), h100.Capability)
	skipIfMissing(t, err)
}

// TestNoAtomicsBesideShuffles holds the printed kernels to the rule of [loop.FromLower].
func TestNoAtomicsBesideShuffles(t *testing.T) {
	yields := regexp.MustCompile(`atomic[A-Z]\w*\(|\(volatile`)
	for name, wanted := range map[string][]string{"survey": {"__shfl", "sc_fault("}, "tally": {"atomicAdd("}} {
		k, _ := load(t, "testdata/"+name+".stencil")
		kernels := driver.Print(lower(t, k, h100, "depth=2,threads=32")).Kernels
		i := slices.IndexFunc(kernels, func(k driver.Kernel) bool { return strings.HasPrefix(k.Name, "advance") })
		source := kernels[i].Source
		for _, text := range wanted {
			if !strings.Contains(source, text) {
				t.Errorf("the tile of %s has no %s", name, text)
			}
		}
		if access := yields.FindString(source); access != "" && strings.Contains(source, "__shfl") {
			t.Errorf("the tile of %s has both a shuffle and %s", name, access)
		}
	}
}

// chosenAt returns the last number of the setting that plan chooses for a cube, or 1 if it has none.
func chosenAt(t *testing.T, plan *loop.Plan, key string, extent, steps int64) int64 {
	t.Helper()
	i := slices.IndexFunc(plan.Choices, func(c loop.Choice) bool { return c.Key == key })
	if i < 0 {
		return 1
	}
	values := plan.Choices[i].Values
	value, err := ir.Eval(values[len(values)-1], func(e *ir.Expr) (ir.Value, error) {
		if e.Var.Role == ir.Size {
			return ir.Value{Int: extent}, nil
		}
		return ir.Value{Int: steps}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return value.Int
}

func TestModelBlocksWhereItPays(t *testing.T) {
	slowDoubles, unknown := h100, loop.Hardware{ComputeUnits: 8}
	slowDoubles.Capability, slowDoubles.SharedBytes = 86, 99<<10
	for _, c := range []struct {
		name, example, spec string
		hardware            loop.Hardware
		extent, steps       int64
		blocks              bool
	}{
		{"a large grid", "heat3d", "", h100, 700, 32, true},
		{"a small grid", "jacobi2d", "", h100, 200, 1000, true},
		{"one step", "heat3d", "", h100, 700, 1, false},
		{"plain", "heat3d", "plain", h100, 700, 32, false},
		{"a wide halo", "wave3d", "", h100, 700, 32, false},
		{"slow doubles", "lbm2d", "", slowDoubles, 4000, 32, false},
		{"an unknown device", "heat3d", "", unknown, 700, 32, false},
		{"a given depth", "heat3d", "depth=2", unknown, 5, 1, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			k, _ := load(t, "../../examples/"+c.example+".stencil")
			plan := lower(t, k, c.hardware, c.spec)
			if depth := chosenAt(t, plan, "depth", c.extent, c.steps); depth > 1 != c.blocks {
				t.Errorf("a launch takes %d steps\n%s", depth, notesOf(plan))
			}
		})
	}
}

func TestMiddleSizesGetNarrowTiles(t *testing.T) {
	k, _ := load(t, "../../examples/jacobi2d.stencil")
	plan := lower(t, k, h100, "")
	if middle, large := chosenAt(t, plan, "threads", 3000, 64), chosenAt(t, plan, "threads", 16000, 64); middle != 32 || large <= 32 {
		t.Errorf("tiles are %d and %d threads wide", middle, large)
	}
}

func TestTooManyFieldsForCUDA(t *testing.T) {
	var names, terms []string
	for i := range 520 {
		names, terms = append(names, fmt.Sprint("a", i)), append(terms, fmt.Sprintf("a%d[i]", i))
	}
	var sums []string
	for some := range slices.Chunk(terms, 20) {
		sums = append(sums, "("+strings.Join(some, " + ")+")")
	}
	k, err := progen.Compile(fmt.Sprintf("kernel k(b, %s: f32[N]) { b[i] = %s }", strings.Join(names, ", "), strings.Join(sums, " + ")))
	if err != nil {
		t.Fatal(err)
	}
	if _, err = schedule.Lower(k, schedule.Options{Target: loop.CUDA, Hardware: h100}); err == nil || !strings.Contains(err.Error(), "CUDA allows only 512") {
		t.Errorf("got %v", err)
	}
}

func TestKernelsFitSharedMemory(t *testing.T) {
	small := h100
	small.SharedBytes = 48 << 10
	for _, example := range []string{"heat3d", "varcoef3d", "lbm2d"} {
		k, _ := load(t, "../../examples/"+example+".stencil")
		for _, f := range lower(t, k, small, "").Funcs {
			bytes := 0
			for s := range loop.Statements(f.Body) {
				if a, ok := s.(*loop.Array); ok && a.Shared {
					bytes += a.Len * a.Var.Type.Size()
				}
			}
			if bytes > small.SharedBytes {
				t.Errorf("%s: %s shares %d bytes", example, f.Name, bytes)
			}
		}
	}
}

func TestSettingOutOfRange(t *testing.T) {
	k, _ := load(t, "testdata/box.stencil")
	_, err := schedule.Lower(k, schedule.Options{Target: loop.CUDA, Hardware: h100, Spec: "group=2048"})
	if err == nil || !strings.Contains(err.Error(), "group can be at most 1024") {
		t.Errorf("got %v", err)
	}
}
