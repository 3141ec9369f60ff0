package stencilc_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stencilc/stencilc"
)

var library = fstest.MapFS{
	"lib/twice.stencil": {Data: []byte("func twice(x) = 2 * x")},
	"app/main.stencil": {Data: []byte(`
import "../lib/twice.stencil"
kernel spin(u: f64[N periodic], steps: i64) {
    repeat steps { u[i] = u[i-1] }
}
kernel pick(out, from: f64[N], at: i32[N]) {
    out[i] = from[at[i]]
}
kernel turn(z: c64[N], by: c64, on: bool, shift: u8) {
    z[i] = on ? z[i] * by + shift : 0
}
kernel count(out: i64[n], n: i64) {
    out[i] = i
}
kernel axpy(y, x: f32[N], a: f32 = 1) {
    y[i] = y[i] + twice.twice(a) * x[i]
}`)},
}

func compiled(t testing.TB, target stencilc.Target, kernel string) (*stencilc.Device, *stencilc.Kernel) {
	t.Helper()
	device, err := stencilc.Open(target)
	if _, ok := errors.AsType[*stencilc.MissingError](err); ok {
		t.Skip(err)
	}
	noError(t, err)
	t.Cleanup(device.Close)
	k, err := device.Compile(library, "app/main.stencil", stencilc.Options{Kernel: kernel})
	noError(t, err)
	return device, k
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func onEachTarget(t *testing.T, test func(t *testing.T, target stencilc.Target)) {
	for _, target := range []stencilc.Target{stencilc.Interp, stencilc.C, stencilc.OpenCL, stencilc.CUDA} {
		t.Run(string(target), func(t *testing.T) { test(t, target) })
	}
}

func TestCallsSeeNewCellsAndScalars(t *testing.T) {
	onEachTarget(t, func(t *testing.T, target stencilc.Target) {
		_, turn := compiled(t, target, "turn")
		z := []complex64{1, 2i}
		call, err := turn.Bind(stencilc.Args{"z": z, "by": 1i, "on": true, "shift": 0})
		noError(t, err)
		noError(t, call.Run(t.Context()))
		z[0] *= 3
		noError(t, call.Set("by", 2))
		noError(t, call.Set("shift", uint8(200)))
		noError(t, call.Run(t.Context()))
		if want := []complex64{200 + 6i, 196}; !slices.Equal(z, want) {
			t.Errorf("got %v, want %v", z, want)
		}
	})
}

func TestFaultDoesNotOutliveItsRun(t *testing.T) {
	onEachTarget(t, func(t *testing.T, target stencilc.Target) {
		_, pick := compiled(t, target, "pick")
		out, at := make([]float64, 2), []int32{1, 7}
		call, err := pick.Bind(stencilc.Args{"out": out, "from": []float64{5, 6}, "at": at})
		noError(t, err)
		wantError(t, call.Run(t.Context()), "field from: subscript 7")
		at[1] = 0
		noError(t, call.Run(t.Context()))
		if !slices.Equal(out, []float64{6, 5}) {
			t.Errorf("got %v", out)
		}
	})
}

func TestCancellationStopsOnlyItsRun(t *testing.T) {
	onEachTarget(t, func(t *testing.T, target stencilc.Target) {
		_, spin := compiled(t, target, "spin")
		for _, cells := range []int{8, 1 << 18} {
			call, err := spin.Bind(stencilc.Args{"N": cells, "steps": 1 << 50})
			noError(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
			if err := call.Run(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%d cells: got %v", cells, err)
			}
			cancel()
			noError(t, call.Set("steps", 3))
			noError(t, call.Run(t.Context()))
		}
	})
}

func TestConcurrentCalls(t *testing.T) {
	onEachTarget(t, func(t *testing.T, target stencilc.Target) {
		_, spin := compiled(t, target, "spin")
		var callers sync.WaitGroup
		for caller := range 16 {
			callers.Go(func() {
				u := make([]float64, 20<<(caller%2*12))
				u[0] = 1
				if err := spin.Run(t.Context(), stencilc.Args{"u": u, "steps": caller}); err != nil || slices.Index(u, 1) != caller {
					t.Errorf("caller %d: the one is at %d; error %v", caller, slices.Index(u, 1), err)
				}
			})
		}
		callers.Wait()
	})
}

// A pool for each calling thread would bring 63 more threads with each.
func TestCallersShareOnePool(t *testing.T) {
	const threads, callers = 64, 8
	count := func() int {
		tasks, err := os.ReadDir("/proc/self/task")
		if err != nil {
			t.Skip(err)
		}
		return len(tasks)
	}
	device, err := stencilc.OpenWith(stencilc.DeviceOptions{Target: stencilc.C, Threads: threads})
	if err != nil {
		t.Skip(err)
	}
	defer device.Close()
	axpy, err := device.Compile(library, "app/main.stencil", stencilc.Options{})
	noError(t, err)
	before, x := count(), make([]float32, 1<<22)
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			if err := axpy.Run(t.Context(), stencilc.Args{"x": x}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if grown := count() - before; grown > threads+3*callers {
		t.Errorf("%d new threads", grown)
	}
}

func TestBadArguments(t *testing.T) {
	device, axpy := compiled(t, stencilc.Interp, "")
	other, _ := compiled(t, stencilc.Interp, "")
	own, _ := stencilc.NewBuffer[float32](device, 4)
	foreign, _ := stencilc.NewBuffer[float32](other, 4)
	cells := make([]float32, 12)
	x, y := cells[:4], cells[4:8]
	for text, args := range map[string]stencilc.Args{
		"x has 3 cells, but it is declared f32[N]":   {"y": y, "x": x[:3]},
		"N is 4 because y has 4 cells":               {"y": y, "x": x[:3]},
		"N is 5 as given":                            {"x": x, "N": 5},
		"declared f32[N], but its cells are f64":     {"x": make([]float64, 4)},
		"not this []int":                             {"x": []int{1}},
		"not this <nil>":                             {"x": nil},
		"not this *stencilc.Buffer[float32]":         {"x": (*stencilc.Buffer[float32])(nil)},
		"y and x share memory":                       {"y": cells[3:7], "x": x},
		"fields y and x share":                       {"y": own, "x": own},
		"another device":                             {"x": foreign},
		"only reads field x":                         {"y": y},
		"4 cells do not fill the shape (5,)":         {"x": stencilc.Shaped(x, 5)},
		"negative extent":                            {"x": stencilc.Shaped(x, -2, -2)},
		"shape (2, 2), but it is declared with 1":    {"x": stencilc.Shaped(x, 2, 2)},
		"did you mean a?":                            {"x": x, "A": 1},
		"a is f32 and cannot be the string":          {"x": x, "a": "1"},
		"the float64 1e+300: it is out of range":     {"x": x, "a": 1e300},
		"N is i64 and cannot be the float64 4":       {"x": x, "N": 4.0},
		"size N cannot be -1":                        {"x": x, "N": -1},
		"the complex128 (0+1i): it has an imaginary": {"x": x, "a": 1i},
	} {
		_, err := axpy.Bind(args)
		wantError(t, err, text)
	}
	wantError(t, own.Write(cells), "the slice has 12 cells, but the buffer has 4")
}

func TestScalarInAnExtentIsFixed(t *testing.T) {
	_, count := compiled(t, stencilc.Interp, "count")
	call, err := count.Bind(stencilc.Args{"n": 3})
	noError(t, err)
	wantError(t, call.Set("n", 4), "part of a field's extent")
}

func TestClosedAndHugeAreErrors(t *testing.T) {
	onEachTarget(t, func(t *testing.T, target stencilc.Target) {
		device, spin := compiled(t, target, "spin")
		for _, shape := range [][]int{{1 << 42}, {1 << 40, 1 << 40}} {
			if _, err := stencilc.NewBuffer[float64](device, shape...); !errors.Is(err, stencilc.ErrOutOfMemory) {
				t.Errorf("shape %v: got %v", shape, err)
			}
		}
		u, err := stencilc.NewBuffer[float64](device, 4)
		noError(t, err)
		call, err := spin.Bind(stencilc.Args{"u": u, "steps": 1})
		noError(t, err)
		u.Close()
		errs := []error{call.Run(t.Context()), u.Read(make([]float64, 4))}
		device.Close()
		call.Close()
		for i, err := range append(errs, call.Run(t.Context()), spin.Run(t.Context(), nil)) {
			if !errors.Is(err, stencilc.ErrClosed) {
				t.Errorf("use %d: got %v", i, err)
			}
		}
	})
}

func BenchmarkCall(b *testing.B) {
	for _, target := range []stencilc.Target{stencilc.C, stencilc.OpenCL, stencilc.CUDA} {
		for _, cells := range []int{16, 1 << 17, 1 << 25} {
			b.Run(fmt.Sprint(target, "/", cells), func(b *testing.B) { benchmarkCalls(b, target, cells) })
		}
	}
}

func benchmarkCalls(b *testing.B, target stencilc.Target, cells int) {
	device, axpy := compiled(b, target, "axpy")
	ones := func() []float32 { return slices.Repeat([]float32{1}, cells) }
	buffer := func() *stencilc.Buffer[float32] {
		buffer, err := stencilc.NewBuffer[float32](device, cells)
		noError(b, err)
		noError(b, buffer.Write(ones()))
		return buffer
	}
	onSlices := stencilc.Args{"y": ones(), "x": ones()}
	measure := func(name string, run func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(12 * cells))
			b.ReportAllocs()
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	ctx := context.Background()
	call, err := axpy.Bind(stencilc.Args{"y": buffer(), "x": buffer()})
	noError(b, err)
	measure("buffers", func() error { return call.Run(ctx) })
	call, err = axpy.Bind(onSlices)
	noError(b, err)
	measure("slices", func() error { return call.Run(ctx) })
	measure("cancellable", func() error { return call.Run(b.Context()) })
	measure("set", func() error { return errors.Join(call.Set("a", 0.5), call.Run(ctx)) })
	measure("bind", func() error { return axpy.Run(ctx, onSlices) })
	b.Run("pinned", func(b *testing.B) {
		defer stencilc.Pin()()
		for b.Loop() {
			if err := call.Run(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func TestCompileSeesEachChange(t *testing.T) {
	device, _ := compiled(t, stencilc.C, "")
	files := fstest.MapFS{"main.stencil": {Data: []byte("import \"lib.stencil\"\nconst Gain = 1\nkernel k(a, b: f64[N]) { b[i] = Gain * lib.f(a[i]) }")}}
	for _, c := range []struct {
		lib, gain string
		want      float64
	}{{"x + 1", "1", 4}, {"x + 1", "1", 4}, {"x + 2", "1", 5}, {"x + 2", "2", 10}, {"x + 2", "2", 10}} {
		files["lib.stencil"] = &fstest.MapFile{Data: []byte("func f(x) = " + c.lib)}
		kernel, err := device.Compile(files, "main.stencil", stencilc.Options{Consts: map[string]string{"Gain": c.gain}})
		noError(t, err)
		b := []float64{0}
		noError(t, kernel.Run(t.Context(), stencilc.Args{"a": []float64{3}, "b": b}))
		if b[0] != c.want {
			t.Errorf("with %+v the result is %v", c, b[0])
		}
		wantError(t, kernel.Run(t.Context(), stencilc.Args{"b": b}), "only reads field a")
		wantError(t, kernel.Run(t.Context(), stencilc.Args{"a": b, "b": b}), "share memory")
	}
}

func TestReshapedBufferSharesItsCells(t *testing.T) {
	device, _ := compiled(t, stencilc.Interp, "")
	buffer, err := stencilc.NewBuffer[float64](device, 2, 3)
	noError(t, err)
	_, err = buffer.Reshape(5)
	wantError(t, err, "cannot take the shape")
	view, err := buffer.Reshape(6)
	noError(t, err)
	noError(t, view.WriteAt([]float64{7}, 4))
	view.Close()
	cells := make([]float64, 6)
	if noError(t, buffer.Read(cells)); cells[4] != 7 {
		t.Errorf("the cells are %v", cells)
	}
	view, err = buffer.Reshape(3, 2)
	noError(t, err)
	buffer.Close()
	wantError(t, view.Read(cells), "closed")
}
