package opencl_test

import (
	"errors"
	goruntime "runtime"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
)

// LLVM's handlers would end the process at Go's first nil pointer.
func TestGoKeepsItsSignalsWithAColdAndAWarmCache(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	device, err := runtime.Open(runtime.Options{Target: driver.OpenCL})
	if _, ok := errors.AsType[*driver.MissingError](err); ok {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	program, _ := dsl.Compile("k.stencil", func(string) ([]byte, error) { return []byte("kernel k(a: u8[N]) { a[i] = u8(3 * i) }"), nil }, dsl.Options{})
	for range 2 {
		kernel, err := device.Compile(program.Kernels[0], runtime.CompileOptions{Brief: true})
		if err != nil {
			t.Fatal(err)
		}
		cells := make([]byte, 3)
		call, err := kernel.Bind(map[string]runtime.Field{"a": runtime.Slice{Elem: ir.U8, Cells: cells}}, runtime.Values{})
		if err != nil || call.Run(t.Context()) != nil || cells[2] != 6 {
			t.Fatalf("got %v, %v", cells, err)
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
