package main

import (
	"embed"
	"fmt"
	"io/fs"
	"sort"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

//go:embed programs
var programs embed.FS

// problem is a kernel of a file in programs. The kernel whose name adds _inputs to it, if any, makes its data.
type problem struct {
	file, kernel string
	// fixed gives some sizes, as in "Y=64 X=4". The others grow together to fill the working set.
	fixed string
	// passes, if set, is how many times the bytes of the first field the kernel must move. Otherwise it must
	// read each parameter that it reads once, and write each that it writes once.
	passes float64
}

var problems = []problem{
	{file: "reductions", kernel: "dot32"},
	{file: "reductions", kernel: "extremes"},
	{file: "reductions", kernel: "row_sums"},
	{file: "reductions", kernel: "row_sums", fixed: "X=12"},
	{file: "reductions", kernel: "column_sums"},
	{file: "reductions", kernel: "column_sums", fixed: "X=12"},
	{file: "reductions", kernel: "projection"},
	{file: "reductions", kernel: "profile"},
	{file: "reductions", kernel: "transposed_product"},
	{file: "reductions", kernel: "softmax"},
	{file: "indirect", kernel: "histogram"},
	{file: "indirect", kernel: "deposit", fixed: "Y=120 X=150"},
	{file: "indirect", kernel: "assemble"},
	{file: "indirect", kernel: "gather"},
	{file: "indirect", kernel: "warp"},
	{file: "indirect", kernel: "csr"},
	{file: "recurrences", kernel: "thomas_y"},
	{file: "recurrences", kernel: "thomas_x"},
	{file: "recurrences", kernel: "prefix_z"},
	{file: "recurrences", kernel: "prefix_y"},
	{file: "recurrences", kernel: "prefix_x"},
	{file: "recurrences", kernel: "prefix"},
	// Four fields to start. A pass then reads p and writes q, updates u and r from them, and p from r.
	{file: "solvers", kernel: "cg", passes: 4 + 8*11},
	// A cycle updates u from f on its way down and on its way up, on grids that add up to 4/3 of the first.
	{file: "solvers", kernel: "multigrid", passes: 2 * 6 * 4.0 / 3},
	// A pass updates u from f.
	{file: "solvers", kernel: "red_black", passes: 8 * 3},
	{file: "types", kernel: "schroedinger"},
	{file: "types", kernel: "phase"},
	{file: "types", kernel: "inner"},
	{file: "types", kernel: "life"},
	{file: "types", kernel: "blur8"},
	{file: "types", kernel: "grey"},
	{file: "types", kernel: "count"},
	{file: "types", kernel: "distance"},
	{file: "components", kernel: "blur_rgb"},
	{file: "components", kernel: "species", fixed: "C=5"},
	{file: "components", kernel: "normalise"},
	{file: "components", kernel: "d2q9"},
	{file: "components", kernel: "d3q19"},
	{file: "shapes", kernel: "transpose"},
	{file: "shapes", kernel: "reverse_axes"},
	{file: "shapes", kernel: "symmetrise"},
	{file: "shapes", kernel: "planes", fixed: "C=3"},
	{file: "shapes", kernel: "periodic"},
	{file: "shapes", kernel: "periodic", fixed: "X=16"},
	{file: "shapes", kernel: "clamped"},
	{file: "shapes", kernel: "wide"},
	{file: "shapes", kernel: "interior", fixed: "X=6"},
	{file: "shapes", kernel: "interior", fixed: "Z=3"},
	{file: "shapes", kernel: "axpy", fixed: "X=3"},
	{file: "shapes", kernel: "axpy", fixed: "Y=3"},
}

func (p problem) String() string { return strings.TrimSpace(p.kernel + " " + p.fixed) }

func (p problem) path() string { return "programs/" + p.file + ".stencil" }

// source returns the problem's kernel, and the one that makes its data or nil.
func (p problem) source() (kernel, inputs *ir.Kernel, err error) {
	program, err := dsl.Compile(p.path(), func(name string) ([]byte, error) { return fs.ReadFile(programs, name) }, dsl.Options{})
	if err != nil {
		return nil, nil, err
	}
	inputs, _ = program.Kernel(p.kernel + "_inputs")
	kernel, err = program.Kernel(p.kernel)
	return kernel, inputs, err
}

// instance is a problem at one size.
type instance struct {
	values runtime.Values
	// bytes holds the size of each field among the parameters, and total their sum.
	bytes map[*ir.Field]int64
	total int64
}

// sized returns the least instance of k whose fields take at least the given bytes. Its open sizes are
// odd and differ, so that no row is a whole number of vectors.
func (p problem) sized(k *ir.Kernel, bytes int64) (instance, error) {
	enough := func(n int) bool {
		in, err := p.withLength(k, int64(n))
		return err != nil || in.total >= bytes
	}
	most := 1
	for !enough(most) {
		most *= 2
	}
	return p.withLength(k, int64(sort.Search(most, enough)))
}

func (p problem) withLength(k *ir.Kernel, n int64) (instance, error) {
	in := instance{values: runtime.Values{Sizes: map[string]int64{}}, bytes: map[*ir.Field]int64{}}
	for i, size := range k.Sizes {
		in.values.Sizes[size.Name] = (n | 1) + 2*int64(i)
	}
	for setting := range strings.FieldsSeq(p.fixed) {
		name, text, _ := strings.Cut(setting, "=")
		extent, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return in, err
		}
		in.values.Sizes[name] = extent
	}
	layout, err := runtime.Resolve(k, nil, in.values)
	if err != nil {
		return in, err
	}
	for f, extents := range layout.Extents {
		in.bytes[f] = int64(f.Elem.Size())
		for _, extent := range extents {
			in.bytes[f] *= extent
		}
		in.total += in.bytes[f]
	}
	return in, nil
}

// shape spells the sizes of k in order.
func (in instance) shape(k *ir.Kernel) string {
	extents := make([]string, len(k.Sizes))
	for i, size := range k.Sizes {
		extents[i] = fmt.Sprint(in.values.Sizes[size.Name])
	}
	return strings.Join(extents, "×")
}
