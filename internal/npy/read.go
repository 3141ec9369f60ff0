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
	"github.com/stencilc/stencilc/ir"
)

// File is an array whose header has been read. The file is known to hold all its cells, so it is safe
// to allocate room for them.
type File struct {
	Shape []int64

	path   string
	header header
	file   *os.File
	cells  io.Reader
}

// Open reads the header of the array at path. Its errors, and those of the File, name the path.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, file: file, cells: file}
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
	return f.readNext(dtypes[t], cells)
}

// chunkCells is how many cells are converted at a time: few enough to stay in cache.
const chunkCells = 1 << 15

// readNext fills dst with the next cells of the file.
func (f *File) readNext(to dtype, dst []byte) error {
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
		if _, err := io.ReadFull(f.cells, raw); err != nil {
			return fmt.Errorf("%s: cannot read its cells: %w", f.path, err)
		}
		from.tidy(raw, f.header.swapped)
		if from != to {
			convert(chunk, to, raw, from)
		}
	}
	return nil
}

// readTransposed reads a file in Fortran order. Such a file is a series of slabs, one for each subscript
// of the last axis. Reading several at a time lets each write to dst fill whole cache lines.
func (f *File) readTransposed(to dtype, dst []byte, shape []int64) error {
	const lineBytes = 128
	row := int(shape[len(shape)-1])
	slabBytes := len(dst) / row
	group := min(row, max(lineBytes/to.size, chunkCells/slabBytes))
	if err := pages.Need(int64(group*slabBytes), "changing the order of "+f.path); err != nil {
		return err
	}
	buffer := make([]byte, group*slabBytes)
	for first := 0; first < row; first += group {
		slabs := buffer[:min(group, row-first)*slabBytes]
		if err := f.readNext(to, slabs); err != nil {
			return err
		}
		scatter := map[int]func(dst, slabs []byte, shape []int64, slabCells int){
			1: scatter[uint8], 4: scatter[uint32], 8: scatter[uint64], 16: scatter[[2]uint64],
		}[to.size]
		scatter(dst[first*to.size:], slabs, shape, slabBytes/to.size)
	}
	return nil
}

// scatter copies slabs, whose first axis runs fastest, to the start of each row of dst.
func scatter[T any](dstBytes, slabBytes []byte, shape []int64, slabCells int) {
	dst, slabs := view[T](dstBytes), view[T](slabBytes)
	last := len(shape) - 1
	strides, subs := make([]int64, last), make([]int64, last)
	for axis, stride := last-1, shape[last]; axis >= 0; axis-- {
		strides[axis], stride = stride, stride*shape[axis]
	}
	var offset int64
	for cell := range slabCells {
		row := dst[offset:]
		for i, j := 0, cell; j < len(slabs); i, j = i+1, j+slabCells {
			row[i] = slabs[j]
		}
		for axis := range subs {
			offset += strides[axis]
			if subs[axis]++; subs[axis] < shape[axis] {
				break
			}
			offset -= shape[axis] * strides[axis]
			subs[axis] = 0
		}
	}
}
