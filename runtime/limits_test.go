package runtime

import (
	"slices"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
)

// boastful is an OpenCL device that says it has work-groups of 1024 threads, and loads those of 32 at most.
type boastful struct{ driver.Device }

func (boastful) Info() *driver.Info {
	return &driver.Info{Target: driver.OpenCL, Hardware: loop.Hardware{GroupThreads: 1024, SharedBytes: 32 << 10}}
}

func (b boastful) Load(code *driver.Code) (driver.Program, error) {
	if slices.ContainsFunc(code.Kernels, func(k driver.Kernel) bool { return k.Func.Group[0] > 32 }) {
		return nil, &driver.LimitError{Hardware: loop.Hardware{GroupThreads: 32, SharedBytes: 32 << 10}}
	}
	return nil, nil
}

func TestAKernelIsPlannedAgainForWhatTheDeviceCanDo(t *testing.T) {
	const source = "kernel k(u: f32[Y, X], total: f32[], n: i64) { repeat n { u[y, x] = u[y-1, x] + u[y, x+1] }; total[] = sum(u[y, x] for y, x) }"
	program, err := dsl.Compile("k.stencil", func(string) ([]byte, error) { return []byte(source), nil }, dsl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := (&Device{driver: boastful{}}).load(program.Kernels[0], CompileOptions{}); err != nil {
		t.Error(err)
	}
}
