package main

import (
	"embed"
	"io/fs"
	"sort"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/bench/internal/table"
	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

//go:embed programs drivers
var files embed.FS

// problem is a kernel of a file in programs. The kernel whose name adds _inputs to it, if any, makes its data.
type problem struct {
	file, kernel string
	// fixed gives some sizes, as in "Y=64 X=4". The others grow together to fill the working set.
	fixed string
	// passes, if set, is how many times the bytes of the first field the kernel must move. Otherwise it must
	// read each parameter that it reads once, and write each that it writes once.
	passes float64
	// everywhere has it timed through every interface.
	everywhere bool
}

var problems = []problem{
	{file: "reductions", kernel: "dot32"},
	{file: "reductions", kernel: "extremes"},
	{file: "reductions", kernel: "row_sums"},
	{file: "reductions", kernel: "row_sums", fixed: "X=12"},
	{file: "reductions", kernel: "column_sums", everywhere: true},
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
	// The way there reads d and f and writes c and f. The way back reads c and f and writes f.
	{file: "recurrences", kernel: "thomas_y", passes: 7},
	{file: "recurrences", kernel: "thomas_x", passes: 7, everywhere: true},
	{file: "recurrences", kernel: "prefix_z"},
	{file: "recurrences", kernel: "prefix_y"},
	{file: "recurrences", kernel: "prefix_x"},
	{file: "recurrences", kernel: "prefix", passes: 2},
	// Four fields to start. A pass then reads p and writes q, updates u and r from them, and p from r.
	{file: "solvers", kernel: "cg", passes: 4 + 8*11, everywhere: true},
	// A cycle updates u from f on its way down and on its way up, on grids that add up to 4/3 of the first.
	{file: "solvers", kernel: "multigrid", passes: 2 * 6 * 4.0 / 3},
	// A pass updates u from f.
	{file: "solvers", kernel: "red_black", passes: 8 * 3},
	{file: "cells", kernel: "schroedinger", everywhere: true},
	{file: "cells", kernel: "phase"},
	{file: "cells", kernel: "inner"},
	{file: "cells", kernel: "gamma"},
	{file: "cells", kernel: "life", everywhere: true},
	{file: "cells", kernel: "blur8"},
	{file: "cells", kernel: "grey"},
	{file: "cells", kernel: "count"},
	{file: "cells", kernel: "distance"},
	{file: "components", kernel: "blur_rgb", everywhere: true},
	{file: "components", kernel: "species", fixed: "C=5"},
	{file: "components", kernel: "normalise"},
	{file: "components", kernel: "d2q9"},
	{file: "components", kernel: "d3q19"},
	{file: "shapes", kernel: "transpose", everywhere: true},
	{file: "shapes", kernel: "reverse_axes"},
	{file: "shapes", kernel: "symmetrise"},
	{file: "shapes", kernel: "planes", fixed: "C=3"},
	{file: "shapes", kernel: "periodic"},
	{file: "shapes", kernel: "periodic", fixed: "X=16"},
	{file: "shapes", kernel: "clamped"},
	{file: "shapes", kernel: "wide"},
	{file: "shapes", kernel: "convolve", fixed: "J=7 I=9"},
	{file: "shapes", kernel: "interior", fixed: "X=6"},
	{file: "shapes", kernel: "interior", fixed: "Z=3"},
	{file: "shapes", kernel: "sponge", fixed: "X=50"},
	{file: "shapes", kernel: "axpy", fixed: "X=3"},
	{file: "shapes", kernel: "axpy", fixed: "Y=3"},
}

func (p problem) String() string { return strings.TrimSpace(p.kernel + " " + p.fixed) }

func (p problem) path() string { return "programs/" + p.file + ".stencil" }

// parse returns the problem's kernel, and the one that makes its data or nil.
func (p problem) parse() (kernel, inputs *ir.Kernel, err error) {
	program, err := dsl.Compile(p.path(), func(name string) ([]byte, error) { return fs.ReadFile(files, name) }, dsl.Options{})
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
	// extents holds the shape of each field among the parameters, and total their bytes.
	extents map[*ir.Field][]int64
	total   int64
}

func (in instance) cells(f *ir.Field) int64 {
	cells := int64(1)
	for _, extent := range in.extents[f] {
		cells *= extent
	}
	return cells
}

func (in instance) bytes(f *ir.Field) int64 { return in.cells(f) * int64(f.Elem.Size()) }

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
	in := instance{values: runtime.Values{Sizes: map[string]int64{}}}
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
	in.extents = layout.Extents
	for f := range in.extents {
		in.total += in.bytes(f)
	}
	return in, nil
}

// shape spells the sizes of k in order.
func (in instance) shape(k *ir.Kernel) string {
	extents := make([]int64, len(k.Sizes))
	for i, size := range k.Sizes {
		extents[i] = in.values.Sizes[size.Name]
	}
	return table.Shape(extents)
}
