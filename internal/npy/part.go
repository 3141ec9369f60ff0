package npy

import (
	"fmt"
	"io"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// Share is one axis of a part of an array: Count cells from First, which are kept from Offset in an axis of Extent cells.
type Share struct{ First, Count, Offset, Extent int64 }

// runs is a part of an array as runs of cells that are contiguous both in the array and where the part is kept.
type runs struct {
	shape         []int64
	shares        []Share
	count, length int64
	// outer is the number of axes that come before the runs.
	outer int
}

func runsOf(shape []int64, shares []Share) runs {
	r := runs{shape: shape, shares: shares, count: 1, length: 1, outer: len(shape)}
	for whole := true; whole && r.outer > 0; {
		r.outer--
		s := shares[r.outer]
		r.length, whole = r.length*s.Count, s.Count == max(shape[r.outer], s.Extent)
	}
	for _, s := range shares[:r.outer] {
		r.count *= s.Count
	}
	if r.length == 0 {
		r.count = 0
	}
	return r
}

// start returns the first cell of run n, in the array and where the part is kept.
func (r runs) start(n int64) (whole, kept int64) {
	wholeStride, keptStride := int64(1), int64(1)
	for axis, s := range slices.Backward(r.shares) {
		var i int64
		if axis < r.outer {
			i, n = n%s.Count, n/s.Count
		}
		whole, kept = whole+(s.First+i)*wholeStride, kept+(s.Offset+i)*keptStride
		wholeStride, keptStride = wholeStride*r.shape[axis], keptStride*s.Extent
	}
	return whole, kept
}

// runReader reads runs of a file, end to end.
type runReader struct {
	runs
	file io.ReaderAt
	cell int64
	done int64 // bytes
}

func (r *runReader) Read(p []byte) (int, error) {
	bytes := r.length * r.cell
	if r.done == r.count*bytes {
		return 0, io.EOF
	}
	first, _ := r.start(r.done / bytes)
	n, err := r.file.ReadAt(p[:min(int64(len(p)), bytes-r.done%bytes)], first*r.cell+r.done%bytes)
	r.done += int64(n)
	return n, err
}

// ReadPart is [File.Read] for a part of the array, and reads no more than that. The cells around the part may be changed too.
func (f *File) ReadPart(t ir.Type, shares []Share, cells []byte) error {
	file, isPlain := f.cells.(*io.SectionReader)
	if !isPlain {
		return fmt.Errorf("%s: each rank reads its own part, so this must be a plain file", f.path)
	}
	part, shape, dense := *f, f.Shape, slices.Clone(shares)
	part.Shape, part.header.bytes = nil, int64(f.header.size)
	for axis, s := range shares {
		part.Shape, part.header.bytes, dense[axis].Extent = append(part.Shape, s.Count), part.header.bytes*s.Count, s.Count
	}
	if f.header.fortran {
		shape = Reversed(shape)
		slices.Reverse(dense)
	}
	part.cells = &runReader{runs: runsOf(shape, dense), file: file, cell: int64(f.header.size)}
	size := int64(t.Size())
	if err := part.Read(t, cells[:part.Cells()*size]); err != nil {
		return err
	}
	// The runs now lie end to end, and none is further on than where it belongs.
	r := runsOf(f.Shape, shares)
	for n := r.count - 1; n >= 0; n-- {
		if _, kept := r.start(n); kept != n*r.length {
			copy(cells[kept*size:], cells[n*r.length*size:][:r.length*size])
		}
	}
	return nil
}

// WritePart writes a part of an array into a file that [Write] has started with no cells.
func WritePart(w io.WriterAt, t ir.Type, shape []int64, shares []Share, cells []byte) error {
	r, base, size := runsOf(shape, shares), int64(len(formatHeader(dtypes[t], shape))), int64(t.Size())
	for n := range r.count {
		whole, kept := r.start(n)
		if _, err := w.WriteAt(cells[kept*size:][:r.length*size], base+whole*size); err != nil {
			return err
		}
	}
	return nil
}
