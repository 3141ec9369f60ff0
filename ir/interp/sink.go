package interp

import (
	"math/bits"

	"github.com/stencilc/stencilc/ir"
)

// sink takes a sweep's writes to one field. They are all in the field after commit, and none shows
// before it if the sweep reads that field.
type sink interface {
	put(offset int64, v ir.Value)
	commit()
}

func sinkFor(a *array, accumulate, read bool) sink {
	switch {
	case accumulate && (read || a.Elem.Part() == ir.F32):
		return &totals{to: a, pages: map[int64]*page{}}
	case accumulate:
		return directSum{a}
	case read:
		return &journal{to: a}
	}
	return direct{a}
}

type direct struct{ to *array }

func (d direct) put(offset int64, v ir.Value) { d.to.Set(offset, v) }

func (direct) commit() {}

type directSum struct{ to *array }

func (d directSum) put(offset int64, v ir.Value) { add(&d.to.Cells, offset, v) }

func (directSum) commit() {}

func add(c *ir.Cells, i int64, v ir.Value) {
	old := c.Get(i)
	c.Set(i, ir.Value{Int: old.Int + v.Int, Re: old.Re + v.Re, Im: old.Im + v.Im})
}

// journal holds plain writes in the order made, with their offsets as evenly spaced runs.
type journal struct {
	to *array
	// chunks hold the values. They are kept from sweep to sweep, and never copied to grow.
	chunks []ir.Cells
	count  int64
	runs   []run
}

const chunkCells = 1 << 10

type run struct{ first, stride, count int64 }

func (j *journal) put(offset int64, v ir.Value) {
	if j.count == int64(len(j.chunks))*chunkCells {
		j.chunks = append(j.chunks, ir.Cells{Elem: j.to.Elem, Bytes: j.to.reserve(chunkCells * int64(j.to.Elem.Size()))})
	}
	j.chunks[j.count/chunkCells].Set(j.count%chunkCells, v)
	j.count++
	if len(j.runs) > 0 {
		last := &j.runs[len(j.runs)-1]
		if last.count == 1 {
			last.stride = offset - last.first
		}
		if offset == last.first+last.count*last.stride {
			last.count++
			return
		}
	}
	j.runs = append(j.runs, run{first: offset, count: 1})
}

func (j *journal) commit() {
	var n int64
	for _, r := range j.runs {
		for i := range r.count {
			j.to.Set(r.first+i*r.stride, j.chunks[n/chunkCells].Get(n%chunkCells))
			n++
		}
	}
	j.count, j.runs = 0, j.runs[:0]
}

// totals holds the running values of the cells that are accumulated into, reals in double precision.
type totals struct {
	to    *array
	pages map[int64]*page
	last  *page
}

const pageCells = 64

type page struct {
	ir.Cells
	first int64
	// touched has a bit for each cell that holds a total.
	touched uint64
}

func (t *totals) put(offset int64, v ir.Value) {
	i := offset % pageCells
	if t.last == nil || t.last.first != offset-i {
		t.last = t.page(offset - i)
	}
	if t.last.touched&(1<<i) == 0 {
		t.last.touched |= 1 << i
		t.last.Set(i, t.to.Get(offset))
	}
	add(&t.last.Cells, i, v)
}

func (t *totals) page(first int64) *page {
	if t.pages[first] == nil {
		wide := t.to.Elem
		switch wide {
		case ir.F32:
			wide = ir.F64
		case ir.C64:
			wide = ir.C128
		}
		t.pages[first] = &page{Cells: ir.Cells{Elem: wide, Bytes: t.to.reserve(pageCells * int64(wide.Size()))}, first: first}
	}
	return t.pages[first]
}

func (t *totals) commit() {
	for _, p := range t.pages {
		for left := p.touched; left != 0; left &= left - 1 {
			i := int64(bits.TrailingZeros64(left))
			t.to.Set(p.first+i, p.Get(i))
		}
	}
	clear(t.pages)
	t.last = nil
}
