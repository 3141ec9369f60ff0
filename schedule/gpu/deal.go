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
	lanes int
	// from is the term at which its first slab starts.
	from   *ir.Expr
	pieces []piece
	// streams lists the loads of value that a pointer can follow from slab to slab, and whose pieces are adjacent cells.
	streams []*ir.Expr
	cursors []cursor
}

// piece is a few neighbouring cells on their way from the device's memory to shared memory.
type piece struct {
	// index is that of the first cell's row or column, term its place in the slab, and cell its offset in a buffer.
	index, term, cell *ir.Expr
	// exists, if set, is the condition under which it is needed.
	exists *ir.Expr
	// from points to its cells in the next slab, for each stream.
	from   []*ir.Expr
	values []*ir.Var
}

// cursor is a pointer that follows a load, at the index and the term of a piece.
type cursor struct {
	pointer           *ir.Var
	load, index, term *ir.Expr
}

// newDeal deals out a slab in pieces of at most width cells. Where they do not go round evenly, several threads take the last.
func (o *operand) newDeal(k *lower.Block, width int, thread, from *ir.Expr) *deal {
	d := &deal{operand: o, from: from, lanes: min(width, o.run)}
	lines, cells := o.depth(), o.extent(o.side)
	if o.downTerms[o.side] {
		if lines, cells, d.lanes = cells, lines, min(width, o.runOf(o.slab)); o.direct && d.turns() {
			d.lanes = 1 // such a copy cannot scatter a vector
		}
	}
	length := cells / d.lanes
	abreast := length
	switch {
	case o.upright[o.side]: // as many as for vectors, since each line takes a cursor
		abreast = cells / o.runOf(o.slab)
	case d.skips():
		abreast = coalesced
	case d.turns(): // enough for whole sectors; more would take more cursors, and meet in the banks
		abreast = max(sectorBytes/(d.lanes*o.Type().Size()), o.threads()/lines)
	}
	abreast = min(cmp.Or(o.load, abreast), length, o.threads())
	deep := o.threads() / abreast
	firstLine, firstPiece := divide(ir.U32, thread, ir.Int(abreast))
	firstLine, firstPiece = k.Let("line", firstLine), k.Let("piece", firstPiece)
	within := func(e *ir.Expr, exact bool, count int) *ir.Expr {
		if exact {
			return e
		}
		return ir.Min(e, ir.Int(count-1))
	}
	d.findStreams()
	var bases, pins []*ir.Expr
	for i := 0; i < lines; i += deep {
		line := within(ir.Plus(firstLine, i), o.threads()%abreast == 0 && i+deep <= lines, lines)
		for j := 0; j < length; j += abreast {
			p := d.newPiece(k, line, ir.Mul(within(ir.Plus(firstPiece, j), j+abreast <= length, length), ir.Int(d.lanes)))
			near := slices.IndexFunc(bases, func(base *ir.Expr) bool { return len(ir.LinearOf(ir.Sub(p.cell, base)).Terms) == 0 })
			if near < 0 {
				near, bases, pins = len(bases), append(bases, p.cell), append(pins, pinned(k, p.cell))
			}
			p.cell = ir.Add(pins[near], ir.Convert(ir.I32, ir.Sub(p.cell, bases[near])))
			d.pieces = append(d.pieces, p)
		}
	}
	return d
}

// turns reports whether what are lines in memory lie across those of shared memory.
func (d *deal) turns() bool { return d.downTerms[d.side] && !d.upright[d.side] }

// skips reports whether the deal leaves out the cells that would only be repeats. Then those of a line are a
// constant apart in memory, and share a cursor.
func (d *deal) skips() bool { return d.direct && d.lanes == 1 && !d.downTerms[d.side] }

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

// newPiece returns the piece that starts so many cells along one of the slab's lines in memory.
func (d *deal) newPiece(k *lower.Block, line, cells *ir.Expr) (p piece) {
	switch {
	case d.upright[d.side]:
		lane, run := divide(ir.U32, line, ir.Int(d.runs()))
		p = piece{index: ir.Add(d.indexAt(ir.Mul(run, ir.Int(d.run))), lane), term: cells, cell: d.cellAt(line, cells)}
	case d.turns():
		index, _ := d.indexOf(d.spotAt(line))
		p = piece{index: index, term: cells, cell: d.cellAt(cells, line)}
	case d.skips():
		place, odd := ir.Convert(ir.I32, cells), ir.Mod(d.inside, i32(d.run))
		moved := ir.Select(ir.Less(place, ir.Sub(d.inside, odd)), i32(0), ir.Sub(i32(d.run), odd))
		p = piece{index: ir.Add(d.corner, cells), term: line, cell: d.cellAt(line, ir.Add(cells, wide(moved))), exists: ir.Less(place, d.inside)}
	default:
		p = piece{index: d.indexAt(cells), term: line, cell: d.cellAt(line, cells)}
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
		terms, isFixed := ir.Distance(p.term, c.term)
		if cells, ok := ir.Distance(p.index, c.index); ok && isFixed && c.load == e && (cells == 0 || d.skips()) {
			return loop.Address(d.past(c, terms), ir.Int(cells))
		}
	}
	offset := lower.Offset(e.Field, d.at(d.cellOf(p, d.from, 0)).List(e.Args))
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
		aligned = ir.All(aligned, d.inVectors(e.Field, e.Args, d.at(d.corner, d.from), along, across, d.lanes))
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

// copy starts to copy the pieces of the next slab straight into a buffer.
func (d *deal) copy(k *lower.Block, buffer *ir.Expr) {
	for _, p := range d.pieces {
		d.copyPiece(k, p, buffer)
	}
}

func (d *deal) copyPiece(k *lower.Block, p piece, buffer *ir.Expr) {
	k.If(ir.All(p.exists), func(k *lower.Block) {
		k.Do(loop.Intrinsic(loop.StartCopy, ir.Void, 0, loop.Address(d.shared, ir.Add(buffer, p.cell)), p.from[0], i32(d.lanes)))
	})
}

// copyShort fills the first buffer from a slab that is short of terms. The pieces are single cells.
func (d *deal) copyShort(k *lower.Block) {
	lacking, zero := k.Let("lacking", ir.Convert(ir.I32, ir.Sub(d.terms.lo, d.start))), ir.Number(d.Type(), 0)
	for _, p := range d.pieces {
		k.IfElse(ir.Less(ir.Convert(ir.I32, p.term), lacking),
			func(k *lower.Block) { k.If(ir.All(p.exists), func(k *lower.Block) { k.Store(d.shared, p.cell, zero) }) },
			func(k *lower.Block) { d.copyPiece(k, p, i32(0)) })
	}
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
