package measure_test

import (
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/measure"
)

func compile(t *testing.T, source string) *runtime.Kernel {
	t.Helper()
	program, err := dsl.Compile("k.stencil", func(string) ([]byte, error) { return []byte(source), nil }, dsl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	device, _ := runtime.Open(runtime.Options{Target: driver.Interp})
	t.Cleanup(device.Close)
	k, _ := program.Kernel("")
	kernel, err := device.Compile(k, runtime.CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return kernel
}

func run(t *testing.T, k *runtime.Kernel, n int64, inputs map[string]*runtime.Buffer) *measure.Result {
	t.Helper()
	result, err := measure.Run(t.Context(), k, measure.Options{Values: runtime.Values{Sizes: map[string]int64{"N": n}}, Inputs: inputs, Runs: 2})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestUpdates(t *testing.T) {
	for source, want := range map[string]float64{
		"kernel k(a, b: f64[N, N]) { repeat 3 { forall y, x { a[y, x] = a[y, x-1]; b[y, x] = 0 } } }":       3 * 10 * 9,
		"kernel k(a: f64[N, N]) { forall y, x in 0..N step 3 if y > 4 { a[y, x] = 1 } }":                    10 * 4,
		"kernel k(a: f64[N, N], s: f64[]) { s[] = sum(a[y, x] for y, x) }":                                  100,
		"kernel k(a: f64[N, N], s: f64[]) { repeat 9 { s[] = sum(a[y, x] for y, x) } until s[] > 0 }":       100,
		"kernel k(a: f64[N, N]) { forall y, x in 0..y { a[y, x] = 1 } }":                                    45,
		"kernel k(a: f64[N]) { repeat t in 0..N { forall i in t..N { a[i] = 1 } } }":                        55,
		"kernel k(a: f64[N]) { repeat t in 1..N { a[t] = a[t-1] } }":                                        9,
		"kernel k(a: f64[N]) { repeat 99 { a[i] = a[i] + 1 } until a[0] > 4 }":                              40,
		"kernel k(a: f64[N]) { a[i] = 2 * a[i]; if a[0] > 0.5 { a[i] = 0 } }":                               10,
		"kernel up(a: f64[N]) { a[i] = a[i] + 1; if a[0] < 3 { up(a) } }\nkernel k(a: f64[N]) { up(a) }":    30,
		"kernel k(a: f64[N, N], to: i64[N]) { to[i] = 2; forall y in 0..N, x in 0..to[y] { a[y, x] = 1 } }": 10 + 20,
		"kernel k(a: f64[N], n: i32[N]) { a[i] = div(7, n[i]) }":                                            10,
		"kernel k(a, b: f64[N], at: i32[N]) { forall i in 0..N { a[i] = b[at[i] + N - 1] + b[at[i]] } }":    10,
		"kernel k(a: f64[N], s: f64) { forall i in 0..N { a[i] = a[i] < 0.05 || a[i] > 0.1 ? a[N] : s } }":  10,
		"kernel k(a: c64[N]) { forall i in 0..N { a[i] = im(a[i]) < 0.04 || re(a[i]) > 0.11 ? a[N] : 1 } }": 10,
	} {
		if got := run(t, compile(t, source), 10, nil).Updates; got != want {
			t.Errorf("%s: got %v, want %v", source, got, want)
		}
	}
}

func TestBytesAndFlops(t *testing.T) {
	got := run(t, compile(t, "kernel k(a, b: f32[N periodic]) { repeat 2 { a[i] = 2 * (b[i-1] + b[i+1]) } }"), 100, nil).Work
	if want := (measure.Work{Updates: 200, Flops: 400, Bytes: 1600}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The kernel faults if it sees its own result, even in a cell that the first copy of a pattern does not reach.
func TestDataIsRestored(t *testing.T) {
	const cells = 300000
	k := compile(t, "kernel k(a: f64[N]) { a[N-1] = a[N-1] >= 1 ? a[N] : 1 }")
	run(t, k, cells, nil)
	input, _ := k.Device.NewBuffer(ir.F64, []int64{cells})
	run(t, k, cells, map[string]*runtime.Buffer{"a": input})
	_ = input.View(func(bytes []byte) error {
		if last := (&ir.Cells{Elem: ir.F64, Bytes: bytes}).Get(cells - 1); last.Re != 0 {
			t.Errorf("the input was changed to %v", last.Re)
		}
		return nil
	})
}

func TestSeriesGivesAResultForEachSetOfValues(t *testing.T) {
	k := compile(t, "kernel k(a: f64[N]) { repeat 99 { a[i] = a[i] + 1 } until a[0] > 4 }")
	results, err := measure.Series(t.Context(), k, []runtime.Values{{Sizes: map[string]int64{"N": 10}}, {Sizes: map[string]int64{"N": 3}}}, 1)
	if err != nil || len(results) != 2 || results[0].Updates != 40 || results[1].Updates != 12 {
		t.Errorf("got %+v, %v", results, err)
	}
}
