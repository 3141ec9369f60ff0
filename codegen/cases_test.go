package codegen_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/interp"
	"github.com/stencilc/stencilc/runtime"
)

var (
	programs = flag.Int("programs", 0, "how many random programs of each family to try")
	first    = flag.Int("first", 0, "the seed of the first random program")
	every    = flag.Int("every", 90, "try one in this many conformance cases, or none for 0")
)

// fixed holds programs for what random ones may miss.
var fixed = map[string]string{
	"names": `
// A comment that ends */ in a backslash \
kernel main(C, range: complex[NULL, int], y0: bool[int], linux: complex, α: f32, ctx: u8, len: f64[]) {
    C[i, j] = range[i, j] * linux + (y0[j] ? α : ctx)
    len[] = sum(j0(8 * re(C[i, j])) + j1(30 * im(C[i, j])) for i, j)
}`,
	"fault": `kernel k(a: f64[N], b: f64[N]) { b[i] = a[i64(a[i] * 640)] }`,
	// Pure Go cuts each of these rows into slices that it reads without checks.
	"rows": `
kernel k(a: f32[Y clamp, X, 3], b: f32[Y, X, 3], z: complex[Y, X], m: u8[Y, X], low: f32[Y]) {
    b[y, x, c] = a[y-1, x, c] + a[y, x-2, c] * a[y+1, x+1, 2-c] ** a[y, 0, 0]
    z[y, x] = z[y, x] * b[y, x, 1]
    m[y, x] = u8(a[y, x-1, 0] > a[y, x, 1] && a[y, x+1, 2] > 0 || x > 1 && b[y, x-2, 0] < b[y, x, 0])
    low[y] = min(a[y, div(x, 2), 1] - z[y, x] == 0 ? 0 : a[y, x, 2] for x)
    forall y, x if (y + x) % 2 == 0 { m[y, x] = u8(m[y, x-1] + m[y, x+1]) }
}`,
	"steps": `
kernel heat(u: f64[Y, X]) {
    repeat 9 { u[y, x] = 0.25 * (u[y-1, x] + u[y+1, x] + u[y, x-1] + u[y, x+1]) }
}`,
}

// testCase is a kernel with inputs, and what the interpreter makes of them.
type testCase struct {
	name, source string
	progen.Case
}

func (c testCase) kernel() *ir.Kernel { return c.Inputs.Kernel }

// cases returns the fixed programs, some random ones, and some of the conformance cases.
func cases(t *testing.T) []testCase { return sample(t, *programs, *every) }

func sample(t *testing.T, programs, every int) []testCase {
	sources := maps.Clone(fixed)
	for family, generator := range progen.Families() {
		for seed := *first; seed < *first+programs; seed++ {
			sources[fmt.Sprint(family, seed)] = generator.Example(seed)
		}
	}
	var all []testCase
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		k, err := progen.Compile(sources[name])
		if _, isFixed := fixed[name]; err != nil && isFixed {
			t.Fatal(err)
		} else if err == nil {
			all = append(all, testCase{name, sources[name], largestCase(k)})
		}
	}
	return append(all, conformanceCases(t, every)...)
}

// largestCase draws a few sets of inputs, since most are tiny, and keeps the one with the most cells.
func largestCase(k *ir.Kernel) progen.Case {
	bytes := func(c progen.Case) (n int) {
		for _, arg := range c.Inputs.Args {
			n += len(arg.Cells)
		}
		return n
	}
	var drawn []progen.Case
	for seed := range uint64(4) {
		c := progen.NewCase(k, rand.New(rand.NewPCG(seed, 0)), 100_000)
		if c.Fault != nil { // the interpreter has stopped early, so nothing bounds the work of the whole sweep
			c = progen.NewCase(k, rand.New(rand.NewPCG(seed, 0)), 300)
		}
		drawn = append(drawn, c)
	}
	return slices.MaxFunc(drawn, func(a, b progen.Case) int { return bytes(a) - bytes(b) })
}

// numpy returns a Python that has NumPy, or "".
func numpy() string {
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(python, "-c", "import numpy").Run() == nil {
			return python
		}
	}
	return ""
}

type exportedCase struct {
	Name, Source string
	Inputs, Set  map[string]string
	Size         map[string]int64
}

func conformanceCases(t *testing.T, every int) (all []testCase) {
	files, python := []string{"../testdata/conformance/cases.py"}, numpy()
	if _, err := os.Stat(files[0]); err != nil || python == "" || every == 0 {
		t.Log("leaving out the conformance cases, which need the checkout and NumPy")
		return nil
	}
	if shared := os.Getenv("STENCILC_TESTDATA"); shared != "" {
		files = append(files, filepath.Join(shared, "conformance", "cases.py"))
	}
	var exported []exportedCase
	text := run(t, ".", nil, python, append([]string{"-B", "testdata/export_cases.py", t.TempDir(), fmt.Sprint(every)}, files...)...)
	if err := json.Unmarshal(text, &exported); err != nil {
		t.Fatal(err)
	}
	for _, e := range exported {
		if example, err := os.ReadFile("../examples/" + e.Source); strings.HasSuffix(e.Source, ".stencil") && err == nil {
			e.Source = string(example)
		}
		// A case that is refused before it runs says nothing about generated code.
		if in, err := e.inputs(); err == nil {
			c := progen.Case{Inputs: in, Want: in.Clone()}
			c.Fault = interp.Run(context.Background(), in.Kernel, c.Want.Args, in.Sizes)
			all = append(all, testCase{e.Name, e.Source, c})
		}
	}
	return all
}

func (e exportedCase) inputs() (in progen.Inputs, err error) {
	if in.Kernel, err = progen.Compile(e.Source); err != nil {
		return in, err
	}
	files, shapes := map[string]*npy.File{}, map[string]runtime.Shape{}
	for name, path := range e.Inputs {
		if files[name], err = npy.Open(path); err != nil {
			return in, err
		}
		defer files[name].Close()
		shapes[name] = runtime.Shape{Extents: files[name].Shape}
	}
	values := runtime.Values{Scalars: map[string]ir.Value{}, Sizes: e.Size}
	for name, text := range e.Set {
		if values.Scalars[name], err = runtime.ParseScalar(in.Kernel, name, text); err != nil {
			return in, err
		}
	}
	layout, err := runtime.Resolve(in.Kernel, shapes, values)
	if err != nil {
		return in, err
	}
	for _, p := range in.Kernel.Params {
		arg := interp.Arg{Value: layout.Values[p.Scalar]}
		if p.Field != nil {
			bytes := int64(p.Field.Elem.Size())
			for _, n := range layout.Extents[p.Field] {
				bytes *= n
			}
			if arg.Cells = make([]byte, bytes); files[p.Name()] != nil && err == nil {
				err = files[p.Name()].Read(p.Field.Elem, arg.Cells)
			}
		}
		in.Args = append(in.Args, arg)
	}
	for _, size := range in.Kernel.Sizes {
		in.Sizes = append(in.Sizes, layout.Values[size].Int)
	}
	return in, err
}
