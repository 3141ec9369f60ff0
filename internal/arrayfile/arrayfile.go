// Package arrayfile reads and writes an array in the format that its name implies:
//
//	a.npy                  NumPy's, as is any name that is none of the others
//	a.npz, a.npz:key       the only array of an archive, or the one with that key
//	a.cfl, a.hdr           BART's pair of files
//
// An array has the same shape in each, whatever the order of its cells on disk.
package arrayfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/stencilc/stencilc/internal/cfl"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
)

// member splits the name of an array in an archive.
func member(name string) (path, key string, ok bool) {
	parts := regexp.MustCompile(`(?is)^(.*\.npz)(?::(.*))?$`).FindStringSubmatch(name)
	if parts == nil {
		return "", "", false
	}
	return parts[1], parts[2], true
}

// pair returns the name that a pair of BART's files share. As in BART, that name alone will do, if the pair exists.
func pair(name string) (base string, ok bool) {
	if ext := filepath.Ext(name); ext == ".cfl" || ext == ".hdr" {
		return strings.TrimSuffix(name, ext), true
	}
	_, plain := os.Stat(name)
	_, cells := os.Stat(name + ".cfl")
	return name, errors.Is(plain, fs.ErrNotExist) && cells == nil
}

// IsBART reports whether name is that of a pair of BART's files.
func IsBART(name string) bool {
	_, ok := pair(name)
	return ok
}

// NamesContainer reports whether name ends as that of an archive or of one of BART's files does.
func NamesContainer(name string) bool {
	_, _, inArchive := member(name)
	base, _ := pair(name)
	return inArchive || base != name
}

// Paths lists the files that hold the named array.
func Paths(name string) []string {
	if path, _, ok := member(name); ok {
		return []string{path}
	}
	if base, ok := pair(name); ok {
		return []string{base + ".cfl", base + ".hdr"}
	}
	return []string{name}
}

// Overlap reports whether writing under one name may replace what the other names. That is never so for
// an empty name, a device or a pipe, or two keys of one archive.
func Overlap(a, b string) bool {
	_, keyA, _ := member(a)
	_, keyB, _ := member(b)
	if a == "" || b == "" || keyA != "" && keyB != "" && keyA != keyB {
		return false
	}
	return slices.ContainsFunc(Paths(a), func(a string) bool {
		return slices.ContainsFunc(Paths(b), func(b string) bool { return sameFile(a, b) })
	})
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	a, errA = filepath.Abs(a)
	b, errB = filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

// Open reads the header of the named array.
func Open(name string) (*npy.File, error) {
	if path, key, ok := member(name); ok {
		return npy.OpenMember(path, key)
	}
	if base, ok := pair(name); ok {
		return cfl.Open(base)
	}
	return npy.Open(name)
}

// Array is an array to be saved.
type Array struct {
	Type  ir.Type
	Shape []int64
	Cells []byte
	// ColumnMajor says that the first axis is fastest.
	ColumnMajor bool
}

// Cell is a real or complex number.
type Cell interface {
	~float32 | ~float64 | ~complex64 | ~complex128
}

// Of returns the row-major array of cells.
func Of[T Cell](cells []T, shape []int64) Array {
	t := map[reflect.Kind]ir.Type{reflect.Float32: ir.F32, reflect.Float64: ir.F64, reflect.Complex64: ir.C64, reflect.Complex128: ir.C128}[reflect.TypeFor[T]().Kind()]
	return Array{Type: t, Shape: shape, Cells: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells)*t.Size())}
}

// InOrder returns the array with its cells in column-major order, or else in row-major.
func (a Array) InOrder(columnMajor bool) (_ Array, err error) {
	if columnMajor == a.ColumnMajor {
		return a, nil
	}
	shape := a.Shape
	if a.ColumnMajor = columnMajor; columnMajor {
		shape = npy.Reversed(shape)
	}
	a.Cells, err = npy.RowMajor(a.Type, shape, a.Cells)
	return a, err
}

// As returns the array with cells of another real or complex type, rounded or without their imaginary parts if need be.
func (a Array) As(t ir.Type) Array {
	if a.Type == t {
		return a
	}
	count := len(a.Cells) / a.Type.Size()
	from, to := ir.Cells{Elem: a.Type, Bytes: a.Cells}, ir.Cells{Elem: t, Bytes: make([]byte, count*t.Size())}
	for i := range int64(count) {
		to.Set(i, from.Get(i))
	}
	a.Type, a.Cells = t, to.Bytes
	return a
}

// Save writes the array under name. BART's files hold only complex64, to which the cells are rounded.
func (a Array) Save(name string) error {
	path, key, inArchive := member(name)
	base, inPair := pair(name)
	switch a, err := a.InOrder(inPair); {
	case err != nil:
		return err
	case inPair:
		return cfl.Save(base, a.Shape, a.As(ir.C64).Cells)
	case inArchive:
		return npy.SaveMember(path, key, a.Type, a.Shape, a.Cells)
	default:
		return npy.Save(name, a.Type, a.Shape, a.Cells)
	}
}
