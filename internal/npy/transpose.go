package npy

import (
	"fmt"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/internal/parallel"
)

const (
	// bandBytes is how much of a file in Fortran order is held at a time, unless so little would not fill lineBytes of each row.
	bandBytes, lineBytes = 16 << 20, 512
	// A tile has tileSlabs slabs, which the processor can prefetch side by side, and at most tileRows cells of each.
	tileSlabs, tileRows = 16, 1024
)

// readTransposed reads a file in Fortran order. Such a file is a series of slabs, one for each subscript
// of the last axis. Reading a band of them at a time lets each write to dst fill whole cache lines.
func (f *File) readTransposed(to dtype, dst []byte, shape []int64) error {
	slabs := int(shape[len(shape)-1])
	slabBytes := len(dst) / slabs
	bands := max(slabs/max(lineBytes/to.size, bandBytes/slabBytes), 1)
	perBand := arith.CeilDiv(slabs, bands)
	buffer, free := scratch(perBand * slabBytes)
	for buffer == nil && perBand > 1 {
		perBand /= 2
		buffer, free = scratch(perBand * slabBytes)
	}
	if buffer == nil {
		return fmt.Errorf("out of memory: no room for the %.3g GiB that changing the order of %s would take", float64(perBand*slabBytes)/(1<<30), f.path)
	}
	defer free()
	scatter := map[int]func(dst, band []byte, shape []int64, slabCells int){
		1: scatter[uint8], 4: scatter[uint32], 8: scatter[uint64], 16: scatter[[2]uint64],
	}[to.size]
	for first := 0; first < slabs; first += perBand {
		band := buffer[:min(perBand, slabs-first)*slabBytes]
		if err := f.readCells(to, band, int64(first*slabBytes/to.size)); err != nil {
			return err
		}
		scatter(dst[first*to.size:], band, shape, slabBytes/to.size)
	}
	return nil
}

// scratch returns a buffer, on huge pages if it is large, or nil if there is no room.
func scratch(bytes int) (buffer []byte, free func()) {
	if bytes < 2*shareBytes {
		return make([]byte, bytes), func() {}
	}
	buffer = pages.Map(int64(bytes))
	pages.AdviseHuge(buffer)
	return buffer, func() { pages.Unmap(buffer) }
}

// scatter copies a band of slabs, whose first axis runs fastest, to the start of each row of dst.
func scatter[T any](dstBytes, bandBytes []byte, shape []int64, slabCells int) {
	dst, band := view[T](dstBytes), view[T](bandBytes)
	slabs := len(band) / slabCells
	down, across := arith.CeilDiv(slabCells, tileRows), arith.CeilDiv(slabs, tileSlabs)
	least := shareBytes*down*across/len(bandBytes) + 1
	_ = parallel.Shares(down*across, least, func(lo, hi int) error {
		var rows []int64
		for tile := lo; tile < hi; tile++ {
			cell, slab := tile/across*tileRows, tile%across*tileSlabs
			if tile == lo || slab == 0 {
				rows = rowStarts(rows[:0], shape, cell, min(tileRows, slabCells-cell))
			}
			copyTile(dst[slab:], band[slab*slabCells+cell:], rows, min(tileSlabs, slabs-slab), slabCells)
		}
		return nil
	})
}

func copyTile[T any](dst, band []T, rows []int64, slabs, slabCells int) {
	for from, start := range rows {
		row := dst[start:][:slabs]
		for i := range row {
			row[i] = band[from]
			from += slabCells
		}
	}
}

// rowStarts appends where the rows of a row-major array start that hold count cells of a slab, from its cell first on.
func rowStarts(starts, shape []int64, first, count int) []int64 {
	last := len(shape) - 1
	strides, subs := make([]int64, last), make([]int64, last)
	for axis, stride := last-1, shape[last]; axis >= 0; axis-- {
		strides[axis], stride = stride, stride*shape[axis]
	}
	offset, rest := int64(0), int64(first)
	for axis := range subs {
		subs[axis], rest = rest%shape[axis], rest/shape[axis]
		offset += subs[axis] * strides[axis]
	}
	for range count {
		starts = append(starts, offset)
		for axis := range subs {
			offset += strides[axis]
			if subs[axis]++; subs[axis] < shape[axis] {
				break
			}
			offset -= shape[axis] * strides[axis]
			subs[axis] = 0
		}
	}
	return starts
}
