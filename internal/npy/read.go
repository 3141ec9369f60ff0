// Package npy reads and writes NumPy's .npy arrays, straight to and from the cells of a field.
package npy

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/internal/parallel"
	"github.com/stencilc/stencilc/ir"
)

// File is an array whose header has been read. The file is known to hold all its cells, so it is safe
// to allocate room for them.
type File struct {
	Shape []int64

	path   string
	header header
	file   *os.File
	// cells starts with the first. Several cores read it if it is an [io.ReaderAt].
	cells io.Reader
}

// Open reads the header of the array at path. Its errors, and those of the File, name the path.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, file: file}
	if err := f.start(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) start() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if f.header, err = readHeader(f.file); err != nil {
		return err
	}
	f.Shape = f.header.shape
	held := info.Size() - f.header.start
	f.cells = io.NewSectionReader(f.file, f.header.start, held)
	if !info.Mode().IsRegular() { // only reading a pipe tells how much it holds
		if err := pages.Need(3*min(f.header.bytes, math.MaxInt64/4), "reading it from a pipe"); err != nil { // a growing buffer, and the field
			return err
		}
		all, err := readUpTo(f.file, int(f.header.bytes))
		if err != nil {
			return err
		}
		f.cells, held = bytes.NewReader(all), int64(len(all))
	}
	if held < f.header.bytes {
		return fmt.Errorf("the file is cut short: %s cells of shape %s take %d bytes, and it holds %d",
			f.header.dtype, FormatShape(f.Shape), f.header.bytes, held)
	}
	return nil
}

// Close releases the file.
func (f *File) Close() error { return f.file.Close() }

// Cells is the number of cells in the array.
func (f *File) Cells() int64 { return f.header.bytes / int64(f.header.size) }

// Type is the narrowest type that holds the array's cells.
func (f *File) Type() ir.Type {
	t := ir.Bool
	for !f.header.fits(dtypes[t]) {
		t++
	}
	return t
}

// Check fails unless the cells convert to t under NumPy's rule of safe casting.
func (f *File) Check(t ir.Type) error {
	if f.header.fits(dtypes[t]) {
		return nil
	}
	return fmt.Errorf("%s holds %s, which does not convert safely to %s; declare the field as %s, or save the array with .astype(numpy.%s)",
		f.path, f.header.dtype, t, f.Type(), dtypes[t])
}

// Read fills cells with the array in row-major order, as type t. It can be called once.
func (f *File) Read(t ir.Type, cells []byte) error {
	if err := f.Check(t); err != nil {
		return err
	}
	if int64(len(cells)) != f.Cells()*int64(t.Size()) {
		return fmt.Errorf("%s: its %d cells of %s do not fill %d bytes", f.path, f.Cells(), t, len(cells))
	}
	long := slices.DeleteFunc(slices.Clone(f.Shape), func(n int64) bool { return n == 1 })
	if f.header.fortran && len(long) > 1 && len(cells) > 0 {
		return f.readTransposed(dtypes[t], cells, long)
	}
	return f.readCells(dtypes[t], cells, 0)
}

const (
	// chunkCells is how many cells are converted at a time: few enough to stay in cache.
	chunkCells = 1 << 15
	// shareBytes is the least work that is worth another core.
	shareBytes = 2 << 20
)

// readCells fills dst with the file's cells from first on, which are the next that have not been read.
func (f *File) readCells(to dtype, dst []byte, first int64) error {
	file, seeks := f.cells.(io.ReaderAt)
	if !seeks {
		return f.decode(to, dst, f.cells)
	}
	size := int64(f.header.size)
	return parallel.Shares(len(dst)/to.size, shareBytes/to.size, func(lo, hi int) error {
		return f.decode(to, dst[lo*to.size:hi*to.size], io.NewSectionReader(file, (first+int64(lo))*size, int64(hi-lo)*size))
	})
}

// decode fills dst with cells from r, which has them as the file does.
func (f *File) decode(to dtype, dst []byte, r io.Reader) error {
	from := f.header.dtype
	var buffer []byte
	if from != to {
		buffer = make([]byte, min(chunkCells, len(dst)/to.size)*from.size)
	}
	for chunk := range slices.Chunk(dst, chunkCells*to.size) {
		raw := chunk
		if from != to {
			raw = buffer[:len(chunk)/to.size*from.size]
		}
		if _, err := io.ReadFull(r, raw); err != nil {
			return fmt.Errorf("%s: cannot read its cells: %w", f.path, err)
		}
		from.tidy(raw, f.header.swapped)
		if from != to {
			convert(chunk, to, raw, from)
		}
	}
	return nil
}
