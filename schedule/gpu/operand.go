package gpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// sectorBytes is the least that a GPU reads from its memory.
const sectorBytes = 32

// operand brings one factor of a product to the threads that multiply it.
//
// A tile's rows or columns come in runs. A run that would cross the end of the range is moved back inside,
// where it repeats work of its neighbour and stores only what is new. So every value that is read exists.
type operand struct {
	*multiplier
	side  int
	along ir.Range
	value *ir.Expr
	run   int
	// corner is the tile's first index, and item the thread's number along this side.
	corner, item *ir.Expr
	// held is the thread's values of the term that it multiplies next, and first the offset in a buffer
	// of those for a slab's first term.
	held  []*ir.Var
	first *ir.Expr

	// The thread copies pieces of each slab, of lanes cells along the index on which memory runs.
	pieces    []piece
	lanes     int
	downTerms bool
	// streams lists the loads of value that a pointer can follow from slab to slab, and whose pieces are
	// adjacent cells. Those are vectors if aligned holds.
	streams []*ir.Expr
	aligned *ir.Expr
	cursors []cursor
}

// cursor is a pointer that follows a load, and the offset at which it starts.
type cursor struct {
	pointer     *ir.Var
	load, start *ir.Expr
}

// piece is a few neighbouring cells on their way from the device's memory to shared memory.
type piece struct {
	// index is that of the first cell's row or column, term its place in the slab, and cell its offset in a buffer.
	index, term, cell *ir.Expr
	// from points to its cells in the next slab, for each stream.
	from   []*ir.Expr
	values []*ir.Var
}

func (o *operand) local() bool { return o.fetch[o.side] == fetchLocal }

// placeOf is where in the tile one of the thread's runs starts.
func (o *operand) placeOf(run *ir.Expr) *ir.Expr {
	return ir.Mul(ir.Add(o.item, ir.Mul(run, ir.Int(o.items[o.side]))), ir.Int(o.run))
}

// indexAt is the first index of the run that starts at a place in the tile.
func (o *operand) indexAt(place *ir.Expr) *ir.Expr {
	return ir.Min(ir.Add(o.corner, place), ir.Plus(o.along.Hi, -o.run))
}

// isNeeded is the condition that the thread has any row or column of its own.
func (o *operand) isNeeded() *ir.Expr {
	return ir.Less(ir.Add(o.corner, o.placeOf(ir.Int(0))), o.along.Hi)
}

// cellAt is the offset in a buffer of a term of the slab, at a place in the tile.
func (o *operand) cellAt(term, place *ir.Expr) *ir.Expr {
	return ir.Plus(ir.Add(ir.Mul(term, ir.Int(o.pitch(o.side))), place), o.side*o.slab*o.pitch(0))
}

// pinned returns an offset in shared memory as a value that the compiler will not compute anew in the loop.
func pinned(k *lower.Block, offset *ir.Expr) *ir.Expr {
	return k.Let("cell", loop.Intrinsic(loop.Eager, ir.I32, 0, ir.Convert(ir.I32, offset)))
}

func (o *operand) at(index, term *ir.Expr) ir.Rewriter {
	return ir.Substitute(map[*ir.Var]*ir.Expr{o.along.Index: index, o.Terms.Index: term})
}

func (o *operand) variables(k *lower.Block, name string, n int) []*ir.Var {
	all := make([]*ir.Var, n)
	for i := range all {
		all[i] = k.Variable([]string{"left_", "right_"}[o.side]+name, ir.Number(o.Type(), 0))
	}
	return all
}

// prepare makes the operand's variables, and deals out the pieces of a slab. Where they do not go round
// evenly, several threads copy the last.
func (o *operand) prepare(k *lower.Block) {
	o.held = o.variables(k, "held", o.registers[o.side])
	if !o.local() {
		return
	}
	o.first = pinned(k, o.cellAt(ir.Int(0), o.placeOf(ir.Int(0))))
	reads := analysis.Reads(&ir.Sweep{Values: []*ir.Expr{o.value}})
	o.downTerms = contiguity(reads, o.Terms.Index) > contiguity(reads, o.along.Index)
	if o.direct {
		o.downTerms = !runsAlong(o.value.Field, o.value.Args, o.along.Index, 2)
	}
	lines, length := o.slab, o.extent(o.side)/o.run
	if o.lanes = o.run; o.downTerms {
		if o.lanes = o.runOf(o.slab); o.direct {
			o.lanes = 1 // such a copy cannot scatter a vector
		}
		lines, length = o.extent(o.side), o.slab/o.lanes
	}
	abreast := length
	if o.downTerms { // enough for whole sectors; more would take more cursors, and meet in the banks
		abreast = sectorBytes / (o.lanes * o.Type().Size())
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
	o.findStreams()
	var base, pin *ir.Expr
	for i := 0; i < lines; i += deep {
		line := within(ir.Plus(firstLine, i), o.threads()%abreast == 0 && i+deep <= lines, lines)
		for j := 0; j < length; j += abreast {
			p := o.newPiece(k, line, ir.Mul(within(ir.Plus(firstPiece, j), j+abreast <= length, length), ir.Int(o.lanes)))
			if base == nil || len(ir.LinearOf(ir.Sub(p.cell, base)).Terms) > 0 {
				base, pin = p.cell, pinned(k, p.cell)
			}
			p.cell = ir.Add(pin, ir.Convert(ir.I32, ir.Sub(p.cell, base)))
			o.pieces = append(o.pieces, p)
		}
	}
	o.aligned = k.Let("aligned", o.isAligned())
}

// follows reports whether a pointer can follow the load e from one term to another.
func follows(e *ir.Expr, term *ir.Var) bool {
	return e.Op == ir.OpLoad && !slices.ContainsFunc(e.Args, func(sub *ir.Expr) bool {
		_, _, linear := ir.LinearOf(sub).Split(term)
		return !linear
	})
}

func (o *operand) findStreams() {
	along, strict := o.along.Index, lower.Strict(o.value)
	if o.downTerms {
		along = o.Terms.Index
	}
	for e := range ir.Walk(o.value) {
		if strict[e] && follows(e, o.Terms.Index) && (o.lanes == 1 || runsAlong(e.Field, e.Args, along, o.lanes)) {
			o.streams = append(o.streams, e)
		}
	}
}

// newPiece returns the piece that starts so many cells along one of the slab's lines in memory.
func (o *operand) newPiece(k *lower.Block, line, cells *ir.Expr) piece {
	term, place, index := line, cells, o.indexAt(cells)
	if o.downTerms {
		_, lane := divide(ir.U32, line, ir.Int(o.run))
		term, place, index = cells, line, ir.Add(o.indexAt(ir.Sub(line, lane)), lane)
	}
	p := piece{index: index, term: term, cell: o.cellAt(term, place), values: o.variables(k, "next", o.lanes)}
	for _, e := range o.streams {
		offset := lower.Offset(e.Field, o.at(o.cellOf(p, o.start, 0)).List(e.Args))
		p.from = append(p.from, o.follow(k, e, offset))
	}
	return p
}

// follow returns an address that follows the load e from an offset on. Those a constant apart share a cursor.
func (o *operand) follow(k *lower.Block, e, offset *ir.Expr) *ir.Expr {
	for _, c := range o.cursors {
		if d, ok := ir.Distance(offset, c.start); ok && c.load == e {
			return loop.Address(c.pointer.Ref(), ir.Int(d))
		}
	}
	pointer := k.Variable(e.Field.Name+"_next", loop.Address(o.host.Pointer(e.Field).Ref(), offset))
	o.cursors = append(o.cursors, cursor{pointer, e, offset})
	return pointer.Ref()
}

// isAligned is the condition that the pieces of every slab are vectors.
func (o *operand) isAligned() *ir.Expr {
	aligned := ir.Truth(o.lanes > 1 && len(o.streams) > 0 && o.slab%o.lanes == 0)
	for i, e := range o.streams {
		aligned = ir.All(aligned, ir.Compare(ir.OpEq, ir.Mod(lower.RowLength(e.Field), ir.Int(o.lanes)), ir.Int(0)))
		for _, p := range o.pieces {
			aligned = ir.All(aligned, isAligned(p.from[i], o.lanes))
		}
	}
	return aligned
}

// advance moves the pieces on by a slab.
func (o *operand) advance(k *lower.Block) {
	for _, c := range o.cursors {
		step := ir.Int(0)
		for axis, sub := range c.load.Args {
			coef, _, _ := ir.LinearOf(sub).Split(o.Terms.Index)
			step = ir.Add(step, ir.Mul(ir.Int(coef*int64(o.slab)), lower.Stride(c.load.Field, axis)))
		}
		k.Assign(c.pointer, loop.Address(c.pointer.Ref(), step))
	}
}

// cellOf returns the index and the term of one cell of a piece.
func (o *operand) cellOf(p piece, slab *ir.Expr, lane int) (index, term *ir.Expr) {
	if o.downTerms {
		return p.index, ir.Plus(ir.Add(slab, p.term), lane)
	}
	return ir.Plus(p.index, lane), ir.Add(slab, p.term)
}

// orZero is the value at an index and a term, or zero if that term is not the work-group's.
func (o *operand) orZero(index, term *ir.Expr) *ir.Expr {
	return ir.Select(o.terms.holds(term), o.at(index, term)(o.value), ir.Number(o.Type(), 0))
}

// loadShort loads the thread's pieces of a first slab that is short of terms.
func (o *operand) loadShort(k *lower.Block) {
	for _, p := range o.pieces {
		for lane, v := range p.values {
			k.Assign(v, o.orZero(o.cellOf(p, o.start, lane)))
		}
	}
}

// eachPiece visits the pieces with the number of their cells that one access takes.
func (o *operand) eachPiece(k *lower.Block, visit func(k *lower.Block, p piece, lanes int)) {
	with := func(lanes int) func(*lower.Block) {
		return func(k *lower.Block) {
			for _, p := range o.pieces {
				visit(k, p, lanes)
			}
		}
	}
	k.IfElse(o.aligned, with(o.lanes), with(1))
}

// copySlab starts to copy the thread's pieces of the next slab, which is whole, straight into a buffer.
func (o *operand) copySlab(k *lower.Block, buffer *ir.Expr) {
	o.eachPiece(k, func(k *lower.Block, p piece, lanes int) {
		for lane := 0; lane < o.lanes; lane += lanes {
			to := loop.Address(o.shared, ir.Plus(ir.Add(buffer, p.cell), lane))
			k.Do(loop.Intrinsic(loop.StartCopy, ir.Void, 0, to, loop.Address(p.from[0], ir.Int(lane)), i32(lanes)))
		}
	})
}

// loadSlab loads the thread's pieces of the next slab, which is whole and starts at a term.
func (o *operand) loadSlab(k *lower.Block, slab *ir.Expr) {
	o.eachPiece(k, func(k *lower.Block, p piece, lanes int) { o.loadPiece(k, p, slab, lanes) })
}

func (o *operand) loadPiece(k *lower.Block, p piece, slab *ir.Expr, lanes int) {
	cells := map[*ir.Expr][]*ir.Expr{}
	for i, e := range o.streams {
		for lane := 0; lane < o.lanes; lane += lanes {
			cells[e] = append(cells[e], unpack(k, e.Field.Name+"_cell", p.from[i], ir.Int(lane), lanes)...)
		}
	}
	for lane, v := range p.values {
		value := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
			if cells[e] != nil {
				return cells[e][lane]
			}
			return e
		})(o.value)
		k.Assign(v, o.at(o.cellOf(p, slab, lane))(value))
	}
}

// share stores the thread's pieces in the current buffer.
func (o *operand) share(k *lower.Block) {
	for _, p := range o.pieces {
		cell, values := ir.Add(o.current.Ref(), p.cell), make([]*ir.Expr, len(p.values))
		for lane, v := range p.values {
			if values[lane] = v.Ref(); o.downTerms {
				k.Store(o.shared, ir.Plus(cell, lane*o.pitch(o.side)), v.Ref())
			}
		}
		if !o.downTerms {
			k.Store(o.shared, cell, pack(values))
		}
	}
}

// read returns the thread's values for one term of a slab.
func (o *operand) read(k *lower.Block, slab, term *ir.Expr) []*ir.Expr {
	var values []*ir.Expr
	for run := range len(o.held) / o.run {
		place := o.placeOf(ir.Int(run))
		if o.local() {
			cell := ir.Plus(ir.Add(o.current.Ref(), o.first, ir.Mul(term, i32(o.pitch(o.side)))), run*o.items[o.side]*o.run)
			values = append(values, unpack(k, "run", o.shared, cell, o.run)...)
			continue
		}
		for lane := range o.run {
			index, at := ir.Plus(o.indexAt(place), lane), ir.Add(slab, wide(term))
			value := o.at(index, at)(o.value)
			if o.shares() { // the slabs reach past the terms
				value = o.orZero(index, at)
			}
			values = append(values, k.Let("cell", value))
		}
	}
	return values
}

func (o *operand) hold(k *lower.Block, values []*ir.Expr) {
	for i, v := range o.held {
		k.Emit(&loop.Assign{Var: v, Value: values[i]})
	}
}
