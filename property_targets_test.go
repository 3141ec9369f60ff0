package stencilc_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/cuda"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/schedule"
)

func TestPropertyOnC(t *testing.T) { onTarget(t, loop.C, 6) }

func TestPropertyOnOpenCL(t *testing.T) { onTarget(t, loop.OpenCL, 1) }

func TestPropertyOnCUDA(t *testing.T) { onTarget(t, loop.CUDA, 8) }

func skipIfMissing(t *testing.T, err error) {
	t.Helper()
	if missing, ok := errors.AsType[*driver.MissingError](err); ok {
		t.Skip(missing)
	}
}

// anySchedule is random half of the time, and otherwise the default or plain. On a CPU those may have the
// narrower vectors of another processor.
func anySchedule(target loop.Target, rng *rand.Rand) string {
	choice := rng.IntN(6)
	if choice >= 3 || *alwaysRandom {
		return schedule.Random(target, rng)
	}
	spec := []string{"default", "default", "plain"}[choice]
	if target == loop.C {
		spec += []string{"", ",vector=32", ",vector=16"}[rng.IntN(3)]
	}
	return spec
}

// Which shuffles a strided access takes depends on its stride and on the lanes, in more ways than chance finds.
func TestEveryStrideInEveryVector(t *testing.T) {
	var source strings.Builder
	source.WriteString("kernel strides(a: f64[9*N+9], b: f64[9, N]) {\n    forall i in 0..N {\n")
	for stride := 1; stride <= 9; stride++ {
		fmt.Fprintf(&source, "        b[%d, i] = a[%d*i+1]\n", stride-1, stride)
	}
	source.WriteString("    }\n}\n")
	for _, bytes := range []int{16, 32, 64} {
		e := engineOn(t, loop.C, func(loop.Target, *rand.Rand) string { return fmt.Sprint("vector=", bytes) })
		hold(t, source.String(), bytes, e)
	}
}

func onTarget(t *testing.T, target loop.Target, count int) {
	e := engineOn(t, target, anySchedule)
	forPrograms(t, count, e)
	forRegressions(t, e)
}

func engineOn(t *testing.T, target loop.Target, pick func(loop.Target, *rand.Rand) string) engine {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	devices := make([]*runtime.Device, 4)
	if target.IsGPU() {
		devices = devices[:1]
	}
	for i := range devices {
		device, err := runtime.Open(runtime.Options{Target: driver.Target(target.String()), Threads: i + 1})
		skipIfMissing(t, err)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(device.Close)
		devices[i] = device
	}
	return func(t *testing.T, k *ir.Kernel, rng *rand.Rand) (runner, string, error) {
		spec, threads := pick(target, rng), 1+rng.IntN(len(devices))
		kernel, err := devices[threads-1].Compile(k, runtime.CompileOptions{Schedule: spec})
		if err == nil {
			t.Cleanup(kernel.Close)
		}
		return func(ctx context.Context, in progen.Inputs) error {
			return runFenced(ctx, kernel, in, rng)
		}, fmt.Sprintf("--target %s --threads %d --schedule '%s'", target, threads, spec), err
	}
}

// runFenced runs a kernel on copies of the fields, at any alignment and between bytes that must not change.
func runFenced(ctx context.Context, kernel *runtime.Kernel, in progen.Inputs, rng *rand.Rand) error {
	fields, values := map[string]runtime.Field{}, runtime.Values{Scalars: map[string]ir.Value{}, Sizes: map[string]int64{}}
	for i, size := range in.Kernel.Sizes {
		values.Sizes[size.Name] = in.Sizes[i]
	}
	var restores []func()
	var checks []func() error
	for i, p := range in.Kernel.Params {
		if p.Scalar != nil {
			values.Scalars[p.Name()] = in.Args[i].Value
			continue
		}
		fence := bytes.Repeat([]byte{0xff}, 256+rng.IntN(16)*p.Field.Elem.Size())
		all := slices.Concat(fence, in.Args[i].Cells, fence)
		cells := all[len(fence) : len(all)-len(fence)]
		fields[p.Name()] = runtime.Slice{Elem: p.Field.Elem, Cells: cells}
		restores = append(restores, func() { copy(cells, in.Args[i].Cells) })
		checks = append(checks, func() error {
			if copy(in.Args[i].Cells, cells); !bytes.HasPrefix(all, fence) || !bytes.HasSuffix(all, fence) {
				return fmt.Errorf("memory beside %s was written", p.Name())
			}
			return nil
		})
	}
	call, err := kernel.Bind(fields, values)
	if err != nil {
		return err
	}
	defer call.Close()
	if rng.IntN(3) == 0 { // what an earlier run leaves in the workspace must not show
		_ = call.Run(ctx)
		for _, restore := range restores {
			restore()
		}
	}
	err = call.Run(ctx)
	for _, check := range checks {
		if stray := check(); stray != nil {
			return stray
		}
	}
	return err
}

// TestPropertyCUDACompiles needs NVRTC, but no GPU.
func TestPropertyCUDACompiles(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	h100 := loop.Hardware{ComputeUnits: 132, GroupThreads: 1024, SharedBytes: 227 << 10, Warp: 32, Registers: 1 << 16, CacheBytes: 50 << 20}
	forPrograms(t, 2, func(t *testing.T, k *ir.Kernel, rng *rand.Rand) (runner, string, error) {
		spec := anySchedule(loop.CUDA, rng)
		plan, err := schedule.Lower(k, schedule.Options{Target: loop.CUDA, Hardware: h100, Spec: spec})
		if err == nil {
			_, err = cuda.Compile(plan, 90)
		}
		skipIfMissing(t, err)
		return nil, fmt.Sprintf("--schedule '%s'", spec), err
	})
}
