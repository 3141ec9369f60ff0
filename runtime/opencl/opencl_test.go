package opencl_test

import (
	"errors"
	"math"
	goruntime "runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
)

func open(t *testing.T) *runtime.Device {
	t.Helper()
	t.Setenv("STENCILC_CACHE", t.TempDir())
	device, err := runtime.Open(runtime.Options{Target: driver.OpenCL})
	if _, ok := errors.AsType[*driver.MissingError](err); ok {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { device.Close() })
	return device
}

// run compiles a kernel with one parameter, a, and runs it on so many cells.
func run(t *testing.T, device *runtime.Device, source, schedule string, n int) ir.Cells {
	t.Helper()
	program, diagnostics := dsl.Compile("k.stencil", func(string) ([]byte, error) { return []byte(source), nil }, dsl.Options{})
	if program == nil {
		t.Fatal(diagnostics)
	}
	kernel, err := device.Compile(program.Kernels[0], runtime.CompileOptions{Brief: true, Schedule: schedule})
	if err != nil {
		t.Fatal(err)
	}
	elem := program.Kernels[0].Params[0].Field.Elem
	cells := ir.Cells{Elem: elem, Bytes: make([]byte, n*elem.Size())}
	call, err := kernel.Bind(map[string]runtime.Field{"a": runtime.Slice{Elem: elem, Cells: cells.Bytes}}, runtime.Values{})
	if err == nil {
		err = call.Run(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return cells
}

func TestLongSumsNeedNoF64(t *testing.T) {
	device := open(t)
	device.Info().Hardware.LacksF64 = true
	const source = `kernel k(a: f32[N]) {
		a[i] = sum(f32(1 + j % 2) * f32(0.1) / f32(1 - i) for j in 0..20000000)
	}`
	for _, schedule := range []string{"", "team=1,parts=1"} {
		a := run(t, device, source, schedule, 2)
		if got := a.Get(0).Re; math.Abs(got/3e6-1) > 1e-6 || !math.IsInf(a.Get(1).Re, 1) {
			t.Errorf("with schedule %q the sums are %v and %v, want 3e6 and +Inf", schedule, got, a.Get(1).Re)
		}
	}
}

func TestTablesMayOutgrowConstantMemory(t *testing.T) {
	const n = 9000
	var entries []string
	for i := range n {
		entries = append(entries, strconv.Itoa(3*i)+".5")
	}
	source := "const w = [" + strings.Join(entries, ", ") + "]\nconst few = [0, 10]\n" +
		"kernel k(a: f64[N]) {\n a[i] = w[i * i % 9001] + few[i % 2]\n a[0] = sum(w[j] for j in 0..9000)\n}"
	device := open(t)
	for range 2 { // the second comes from the cache
		if a := run(t, device, source, "", 90); a.Get(89).Re != 3*89*89+10.5 || a.Get(0).Re != 3*n*(n-1)/2+n/2 {
			t.Errorf("got %v and %v", a.Get(89).Re, a.Get(0).Re)
		}
	}
}

// LLVM's handlers would end the process at Go's first nil pointer.
func TestGoKeepsItsSignalsWithAColdAndAWarmCache(t *testing.T) {
	device := open(t)
	for range 2 {
		if a := run(t, device, "kernel k(a: u8[N]) { a[i] = u8(3 * i) }", "", 3); a.Bytes[2] != 6 {
			t.Fatalf("got %v", a.Bytes)
		}
		if _, ok := dereference(nil).(goruntime.Error); !ok {
			t.Error("a nil pointer did not panic")
		}
	}
}

//go:noinline
func dereference(p *int) (panicked any) {
	defer func() { panicked = recover() }()
	return *p
}
