package npy

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir"
)

// OpenBare is [Open] for a file that holds nothing but little-endian cells, with the first axis fastest.
// The bytes of the shape must be fewer than 2^63.
func OpenBare(path string, t ir.Type, shape []int64) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	h := columnMajor(t, shape)
	h.swapped = bigEndian
	info, err := file.Stat()
	if err == nil {
		err = h.fitsExactly(info.Size())
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &File{Shape: shape, path: path, header: h, file: file, cells: io.NewSectionReader(file, 0, h.bytes)}, nil
}

func columnMajor(t ir.Type, shape []int64) header {
	return header{dtype: dtypes[t], fortran: true, shape: shape, bytes: int64(t.Size()) * arith.Product(shape)}
}

func (h header) fitsExactly(held int64) error {
	if held == h.bytes {
		return nil
	}
	return fmt.Errorf("%s cells of shape %s take %d bytes, and it holds %d", h.dtype, FormatShape(h.shape), h.bytes, held)
}

// Transpose reverses the axes of the array that is to be read.
func (f *File) Transpose() {
	f.Shape, f.header.fortran = Reversed(f.Shape), !f.header.fortran
}

// Reversed is the shape of an array's transpose.
func Reversed(shape []int64) []int64 {
	shape = slices.Clone(shape)
	slices.Reverse(shape)
	return shape
}

// RowMajor returns a copy in row-major order of cells whose first axis is fastest.
func RowMajor(t ir.Type, shape []int64, cells []byte) ([]byte, error) {
	f := File{Shape: shape, header: columnMajor(t, shape), cells: bytes.NewReader(cells)}
	if err := pages.Need(int64(len(cells)), "a copy in the other order"); err != nil {
		return nil, err
	}
	ordered := make([]byte, len(cells))
	return ordered, f.Read(t, ordered)
}
