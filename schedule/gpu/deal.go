package gpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// sectorBytes is the least that a GPU reads from its memory.
const sectorBytes = 32

// deal is a thread's share in bringing an operand's slabs to shared memory: pieces of so many cells,
// along the index on which memory runs.
type deal struct {
	*operand
	lanes  int
	pieces []piece
	// streams lists the loads of value that a pointer can follow from slab to slab, and whose pieces are adjacent cells.
	streams []*ir.Expr
	cursors []cursor
	// pins holds the offsets that are kept in registers: each as it was computed, and as it is kept.
	pins [][2]*ir.Expr
}

// piece is a few neighbouring cells on their way from the device's memory to shared memory.
type piece struct {
	// index is that of the first cell's row or column, term its place in the slab, and cell its offset in a buffer.
	index, term, cell *ir.Expr
	// from points to its cells in the next slab, for each stream.
	from   []*ir.Expr
	values []*ir.Var
	// singles is what a direct copy takes in its place if it is not aligned.
	singles []single
}

// single is one cell of a line, dealt so that neighbouring threads take neighbouring cells. It lies so many cells
// past the start of a piece in memory, and its term and cell are as a piece's.
type single struct{ past, term, cell *ir.Expr }

// cursor is a pointer that follows a load, at the index and the term of a piece.
type cursor struct {
	pointer           *ir.Var
	load, index, term *ir.Expr
}

// newDeal deals out the pieces of a slab. Where they do not go round evenly, several threads take the last.
func (o *operand) newDeal(k *lower.Block) *deal {
	d := &deal{operand: o, lanes: o.run}
	lines, cells := o.depth(), o.extent(o.side)
	if o.downTerms[o.side] {
		if lines, cells, d.lanes = cells, lines, o.runOf(o.slab); o.direct && d.turns() {
			d.lanes = 1 // such a copy cannot scatter a vector
		}
	}
	length := cells / d.lanes
	abreast := length
	if d.turns() { // enough for whole sectors; more would take more cursors, and meet in the banks
		abreast = max(sectorBytes/(d.lanes*o.Type().Size()), o.threads()/lines)
	}
	abreast = min(cmp.Or(o.load, abreast), length, o.threads())
	deep := o.threads() / abreast
	firstLine, firstPiece := divide(ir.U32, o.thread, ir.Int(abreast))
	firstLine, firstPiece = k.Let("line", firstLine), k.Let("piece", firstPiece)
	within := func(e *ir.Expr, exact bool, count int) *ir.Expr {
		if exact {
			return e
		}
		return ir.Min(e, ir.Int(count-1))
	}
	d.findStreams()
	for i := 0; i < lines; i += deep {
		line := within(ir.Plus(firstLine, i), o.threads()%abreast == 0 && i+deep <= lines, lines)
		for j := 0; j < length; j += abreast {
			d.pieces = append(d.pieces, d.newPiece(k, line, within(ir.Plus(firstPiece, j), j+abreast <= length, length), length))
		}
	}
	return d
}

// pin returns an offset as an I32 that stays in a register, which offsets a constant apart share.
func (d *deal) pin(k *lower.Block, offset *ir.Expr) *ir.Expr {
	for _, p := range d.pins {
		if n, ok := ir.Distance(offset, p[0]); ok {
			return ir.Plus(p[1], int(n))
		}
	}
	d.pins = append(d.pins, [2]*ir.Expr{offset, pinned(k, offset)})
	return d.pins[len(d.pins)-1][1]
}

// turns reports whether what are lines in memory lie across those of shared memory.
func (d *deal) turns() bool { return d.downTerms[d.side] && !d.upright[d.side] }

// follows reports whether a pointer can follow the load e from one term to another.
func follows(e *ir.Expr, term *ir.Var) bool {
	return e.Op == ir.OpLoad && !slices.ContainsFunc(e.Args, func(sub *ir.Expr) bool {
		_, _, linear := ir.LinearOf(sub).Split(term)
		return !linear
	})
}

func (d *deal) findStreams() {
	along, strict := d.along.Index, lower.Strict(d.value)
	if d.downTerms[d.side] {
		along = d.Terms.Index
	}
	for e := range ir.Walk(d.value) {
		if strict[e] && follows(e, d.Terms.Index) && (d.lanes == 1 || runsAlong(e.Field, e.Args, along, d.lanes)) {
			d.streams = append(d.streams, e)
		}
	}
}

// locate returns the index, the term and the offset in a buffer of a cell in one of the slab's lines in memory.
func (d *deal) locate(line, cell *ir.Expr) piece {
	switch {
	case d.upright[d.side]:
		lane, run := divide(ir.U32, line, ir.Int(d.runs()))
		return piece{index: ir.Add(d.indexAt(ir.Mul(run, ir.Int(d.run))), lane), term: cell, cell: d.cellAt(line, cell)}
	case d.turns():
		index, _ := d.indexOf(d.spotAt(line))
		return piece{index: index, term: cell, cell: d.cellAt(cell, line)}
	}
	index, _ := d.indexOf(d.spotAt(cell))
	return piece{index: index, term: line, cell: d.cellAt(line, cell)}
}

// newPiece returns the nth piece of a line that has so many.
func (d *deal) newPiece(k *lower.Block, line, n *ir.Expr, length int) piece {
	first := ir.Mul(n, ir.Int(d.lanes))
	p := d.locate(line, first)
	if p.cell = d.pin(k, p.cell); !d.downTerms[d.side] {
		p.index = d.indexAt(first)
	}
	for lane := 0; d.direct && lane < d.lanes; lane++ {
		q := p
		if d.lanes > 1 {
			q = d.locate(line, ir.Plus(n, lane*length))
			q.cell = d.pin(k, q.cell)
		}
		past := ir.Sub(q.index, p.index)
		if d.downTerms[d.side] {
			past = ir.Sub(q.term, p.term)
		}
		if past.Op != ir.OpConst {
			past = d.pin(k, past)
		}
		p.singles = append(p.singles, single{past, q.term, q.cell})
	}
	if !d.direct {
		p.values = d.variables(k, "next", d.lanes)
	}
	for _, e := range d.streams {
		p.from = append(p.from, d.follow(k, e, p))
	}
	return p
}

// follow returns an address that follows the load e at a piece. Pieces that are a constant apart share a cursor.
func (d *deal) follow(k *lower.Block, e *ir.Expr, p piece) *ir.Expr {
	for _, c := range d.cursors {
		if terms, ok := ir.Distance(p.term, c.term); ok && c.load == e && ir.Equal(p.index, c.index) {
			return d.past(c, terms)
		}
	}
	offset := lower.Offset(e.Field, d.at(d.cellOf(p, d.start, 0)).List(e.Args))
	pointer := k.Variable(e.Field.Name+"_next", loop.Address(d.host.Pointer(e.Field).Ref(), offset))
	d.cursors = append(d.cursors, cursor{pointer, e, p.index, p.term})
	return pointer.Ref()
}

// past is the address so many terms after a cursor.
func (d *deal) past(c cursor, terms int64) *ir.Expr {
	step := ir.Int(0)
	for axis, sub := range c.load.Args {
		coef, _, _ := ir.LinearOf(sub).Split(d.Terms.Index)
		step = ir.Add(step, ir.Mul(ir.Int(coef*terms), lower.Stride(c.load.Field, axis)))
	}
	return loop.Address(c.pointer.Ref(), step)
}

// isAligned is the condition that the pieces of every slab are vectors. It is the same for all threads.
func (d *deal) isAligned() *ir.Expr {
	along, across, aligned := d.along.Index, d.Terms.Index, ir.Truth(d.lanes > 1 && len(d.streams) > 0)
	if d.downTerms[d.side] {
		along, across = across, along
	} else {
		aligned = ir.All(aligned, d.movesWholeRuns())
	}
	for _, e := range d.streams {
		aligned = ir.All(aligned, d.inVectors(e.Field, e.Args, d.at(d.corner, d.start), along, across, d.lanes))
	}
	return aligned
}

// advance moves the pieces on by a slab.
func (d *deal) advance(k *lower.Block) {
	for _, c := range d.cursors {
		k.Assign(c.pointer, d.past(c, int64(d.depth())))
	}
}

// cellOf returns the index and the term of one cell of a piece.
func (d *deal) cellOf(p piece, slab *ir.Expr, lane int) (index, term *ir.Expr) {
	if d.downTerms[d.side] {
		return p.index, ir.Plus(ir.Add(slab, p.term), lane)
	}
	return ir.Plus(p.index, lane), ir.Add(slab, p.term)
}

// copyVectors starts to copy the pieces of the next slab straight into a buffer.
func (d *deal) copyVectors(k *lower.Block, buffer *ir.Expr) {
	for _, p := range d.pieces {
		d.startCopy(k, ir.Add(buffer, p.cell), p.from[0], d.lanes)
	}
}

// copySingles does the same for pieces that are not aligned.
func (d *deal) copySingles(k *lower.Block, buffer *ir.Expr) {
	for _, p := range d.pieces {
		for _, s := range p.singles {
			d.startCopy(k, ir.Add(buffer, s.cell), loop.Address(p.from[0], wide(s.past)), 1)
		}
	}
}

// copyShort fills the first buffer from a slab that is short of terms.
func (d *deal) copyShort(k *lower.Block) {
	lacking := k.Let("lacking", ir.Convert(ir.I32, ir.Sub(d.terms.lo, d.start)))
	for _, p := range d.pieces {
		for _, s := range p.singles {
			k.IfElse(ir.Less(ir.Convert(ir.I32, s.term), lacking),
				func(k *lower.Block) { k.Store(d.shared, s.cell, ir.Number(d.Type(), 0)) },
				func(k *lower.Block) { d.startCopy(k, s.cell, loop.Address(p.from[0], wide(s.past)), 1) })
		}
	}
}

func (d *deal) startCopy(k *lower.Block, cell, from *ir.Expr, lanes int) {
	k.Do(loop.Intrinsic(loop.StartCopy, ir.Void, 0, loop.Address(d.shared, cell), from, i32(lanes)))
}

// load loads the pieces of the next slab, which starts at a term, with so many cells in one access.
func (d *deal) load(k *lower.Block, slab *ir.Expr, lanes int) {
	for _, p := range d.pieces {
		cells := map[*ir.Expr][]*ir.Expr{}
		for i, e := range d.streams {
			for lane := 0; lane < d.lanes; lane += lanes {
				cells[e] = append(cells[e], unpack(k, e.Field.Name+"_cell", p.from[i], ir.Int(lane), lanes)...)
			}
		}
		for lane, v := range p.values {
			value := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
				if cells[e] != nil {
					return cells[e][lane]
				}
				return e
			})(d.value)
			k.Assign(v, d.at(d.cellOf(p, slab, lane))(value))
		}
	}
}

// loadShort loads the pieces of a first slab that is short of terms.
func (d *deal) loadShort(k *lower.Block) {
	for _, p := range d.pieces {
		for lane, v := range p.values {
			k.Assign(v, d.orZero(d.cellOf(p, d.start, lane)))
		}
	}
}

// store puts the pieces that were loaded in the current buffer.
func (d *deal) store(k *lower.Block) {
	for _, p := range d.pieces {
		cell, values := ir.Add(d.current.Ref(), p.cell), make([]*ir.Expr, len(p.values))
		for lane, v := range p.values {
			if values[lane] = v.Ref(); d.turns() {
				k.Store(d.shared, ir.Plus(cell, lane*d.pitch(d.side)), v.Ref())
			}
		}
		if !d.turns() {
			k.Store(d.shared, cell, pack(values))
		}
	}
}
