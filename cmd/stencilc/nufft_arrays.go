package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/arrayfile"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
)

// array is a file that a flag of nufft or sas names, whose header has been read.
type array struct {
	*npy.File
	// label is the flag and the name, as an error starts with them.
	label string
	// shape is the one that the user knows, even if the file is to be read transposed.
	shape []int
	// trimmed says that the format drops trailing axes of one cell.
	trimmed bool
}

// openArray opens an array whose cells are to be read in row-major order, or else in column-major.
func openArray(flag, name string, columnMajor bool) (*array, error) {
	file, err := arrayfile.Open(name)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	a := &array{file, "--" + flag + " " + name, lists.As[int](file.Shape), arrayfile.IsBART(name)}
	if columnMajor {
		file.Transpose()
	}
	return a, nil
}

func (a *array) close() {
	if a != nil {
		a.Close()
	}
}

// tuple spells a shape as NumPy does.
func tuple(shape []int) string { return npy.FormatShape(lists.As[int64](shape)) }

// padded adds ones to the end of a shape, up to so many axes.
func padded(shape []int, axes int) []int {
	return slices.Concat(shape, slices.Repeat([]int{1}, max(axes-len(shape), 0)))
}

func cellType[T arrayfile.Cell]() ir.Type { return arrayfile.Of[T](nil, nil).Type }

// newCells returns zeros that last as long as the process, or an error where make would end it.
func newCells[T arrayfile.Cell](shape []int) ([]T, error) {
	bytes, fits := driver.Bytes(cellType[T](), lists.As[int64](shape))
	if !fits {
		bytes = math.MaxInt64
	}
	mapping := pages.Map(max(bytes, 1))
	if mapping == nil {
		return nil, fmt.Errorf("an array of shape %s: %w", tuple(shape), driver.OutOfMemory(bytes, "the host"))
	}
	pages.AdviseHuge(mapping)
	return unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), arith.Product(shape)), nil
}

// readCells reads an array as T, rounding it if need be.
func readCells[T arrayfile.Cell](a *array) ([]T, error) {
	cells, err := newCells[T](a.shape)
	if err != nil {
		return nil, err
	}
	to := arrayfile.Of(cells, nil)
	if a.Check(to.Type) == nil {
		return cells, a.Read(to.Type, to.Cells)
	}
	wide, err := readCells[complex128](a)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(wide, func(v complex128) bool { return !to.Type.IsComplex() && imag(v) != 0 }); i >= 0 {
		return nil, fmt.Errorf("%s must hold real numbers, and cell %d is %v", a.label, i, wide[i])
	}
	copy(to.Cells, arrayfile.Of(wide, nil).As(to.Type).Cells)
	return cells, nil
}

// readMeanwhile starts to read an array, and returns the function that waits for it.
func readMeanwhile[T arrayfile.Cell](a *array) func() ([]T, error) {
	read := sync.OnceValues(func() ([]T, error) { return readCells[T](a) })
	go read() //nolint:errcheck // the caller gets the same results
	return read
}

// checkArrayOutputs is checkAllWritable for the names of arrays. Several may go into one archive.
// None may replace one of the inputs.
func checkArrayOutputs(inputs []string, names ...string) error {
	for i, name := range names {
		if slices.ContainsFunc(names[:i], func(other string) bool { return arrayfile.Overlap(name, other) }) {
			return usagef("two outputs go to %s", name)
		}
		if err := cmp.Or(checkArrayName(name), checkKeepsInputs(inputs, name), checkAllWritable(arrayfile.Paths(name)...)); err != nil {
			return err
		}
	}
	return nil
}
