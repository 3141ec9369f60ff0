package runtime_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

func signature(t *testing.T, params string) *ir.Kernel {
	t.Helper()
	program, err := dsl.Compile("k.stencil", func(string) ([]byte, error) { return []byte("kernel k(" + params + ") {}"), nil }, dsl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return program.Kernels[0]
}

func TestResolve(t *testing.T) {
	type shapes = map[string]runtime.Shape
	shape := func(extents ...int64) runtime.Shape { return runtime.Shape{Extents: extents} }
	flat := func(cells int64) runtime.Shape { return runtime.Shape{Extents: []int64{cells}, Flat: true} }
	for _, c := range []struct {
		params string
		shapes shapes
		sizes  map[string]int64
		want   string
	}{
		{"a: f64[X+1]", shapes{"a": shape(8)}, nil, "X=7"},
		{"a: f64[X+1]", shapes{"a": shape(1)}, nil, "X=0"},
		{"a: f64[X+1]", shapes{"a": shape(0)}, nil, "no X makes X + 1 equal 0"},
		{"a: f64[2*X]", shapes{"a": shape(7)}, nil, "no X makes 2 * X equal 7"},
		{"a: f64[N-K+1], b: f64[N+1]", shapes{"a": shape(4), "b": shape(11)}, nil, "N=10 K=7"},
		{"a: f64[div(X, 2)+1]", shapes{"a": shape(5)}, nil, "for any X from 8 to 9"},
		{"a: f64[div(X, 2)+1]", shapes{"a": shape(5)}, map[string]int64{"X": 9}, "X=9"},
		{"a: f64[div(X, 2)+1], b: f64[X]", shapes{"a": shape(5), "b": shape(8)}, nil, "X=8"},
		{"a: f64[div(X, 2)+1], b: f64[X]", shapes{"a": shape(5), "b": shape(7)}, nil, "needs 4 in place of 5: X is 7 because b has shape (7,)"},
		{"a: f64[div(X, 2)], b: f64[div(X+1, 2)]", shapes{"a": shape(4), "b": shape(5)}, nil, "X=9"},
		{"a: f64[div(X, 2)], b: f64[div(X+1, 2)]", shapes{"a": shape(4), "b": shape(7)}, nil, "because b has shape (7,)"},
		{"a: f64[N, N]", shapes{"a": shape(3, 4)}, nil, "needs 3 in place of 4"},
		{"a: f64[N, N]", shapes{"a": flat(49)}, nil, "N=7"},
		{"a: f64[2**L]", shapes{"a": shape(1024)}, nil, "L=10"},
		{"a: f64[2**L + 1]", shapes{"a": shape(1<<33 + 1)}, nil, "L=33"},
		{"a: f64[Y, X], b: f64[Y]", shapes{"a": flat(12), "b": flat(3)}, nil, "Y=3 X=4"},
		{"a: f64[Y, X], b: f64[Y]", shapes{"a": flat(0), "b": flat(0)}, nil, "do not determine X;"},
		{"a: f64[X % 4]", shapes{"a": shape(1)}, nil, "do not determine X;"},
		{"a: f64[9, X]", shapes{"a": shape(8, 2)}, nil, "needs 9 in place of 8"},
		{"a: f64[X], b: f64[X-2]", shapes{"a": shape(1)}, nil, "X - 2 is negative: X is 1 because a has"},
		{"a: f64[X*X]", nil, map[string]int64{"X": 1 << 32}, "too large"},
		{"a: f64[2**X]", nil, map[string]int64{"X": 64}, "too large"},
		{"a: f64[X], s: f64", shapes{"a": shape(1)}, nil, "scalar s has no default"},
	} {
		k := signature(t, c.params)
		layout, err := runtime.Resolve(k, c.shapes, runtime.Values{Sizes: c.sizes})
		got := fmt.Sprint(err)
		if err == nil {
			got = ""
			for _, size := range k.Sizes {
				got += fmt.Sprintf("%s=%d ", size.Name, layout.Values[size].Int)
			}
		}
		if err == nil && got != c.want+" " || !strings.Contains(got, c.want) {
			t.Errorf("%s with %v: got %s, want %s", c.params, c.shapes, got, c.want)
		}
	}
}

func TestParseScalar(t *testing.T) {
	for _, c := range [][3]string{
		{"i64", "1e6", "1000000"}, {"i64", "010", "10"}, {"i64", "0x10", "16"}, {"i64", "1_000", "1000"},
		{"i64", "9007199254740993", "9007199254740993"}, {"i64", "9223372036854775808", "out of range"},
		{"i64", "1e999999999", "whole number"}, {"i64", "1e-999999999", "whole number"}, {"i64", "2.5", "whole number"},
		{"u64", "18446744073709551615", "18446744073709551615"}, {"u64", "-1", "out of range"},
		{"u8", "256", "out of range"}, {"i32", "-2147483648", "-2147483648"},
		{"bool", "True", "true"}, {"bool", "0", "false"}, {"bool", "2", "true or false"},
		{"f64", "1/8", "0.125"}, {"f64", "0.5/010", "0.05"}, {"f64", "1/0", "expected a number"}, {"f64", " -inf ", "-inf"}, {"f64", "nan", "nan"},
		{"f64", "0,5", "expected a number"}, {"f64", "1 000", "expected a number"}, {"f32", "1e39", "out of range"},
		{"f64", "2j", "imaginary"}, {"c128", "(1-2j)", "cplx(1.0, -2.0)"}, {"c64", "1 + 2i", "cplx(1.0, 2.0)"}, {"c64", "3", "cplx(3.0, 0.0)"},
	} {
		k := signature(t, "s: "+c[0])
		value, err := runtime.ParseScalar(k, "s", c[1])
		if got := value.Format(k.Params[0].Scalar.Type); err == nil && got != c[2] || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %q: got %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}
