package gpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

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
	// held is the thread's values of the term that it multiplies next.
	held []*ir.Var

	// The thread copies pieces of each slab, of lanes cells along the index on which memory runs.
	pieces    []piece
	lanes     int
	downTerms bool
	// vectors lists the loads of value that can take a piece at once, provided that aligned holds.
	vectors []*ir.Expr
	aligned *ir.Expr
}

// piece is a few neighbouring cells on their way from the device's memory to shared memory.
type piece struct {
	// index is that of the first cell's row or column, term its place in the slab, and cell its offset in a buffer.
	index, term, cell *ir.Expr
	values            []*ir.Var
}

func (o *operand) local() bool { return o.fetch[o.side] == fetchLocal }

// placeOf is where in the tile one of the thread's runs starts.
func (o *operand) placeOf(run *ir.Expr) *ir.Expr {
	if o.fetch[o.side] == fetchContiguous {
		return ir.Add(ir.Mul(o.item, ir.Int(o.registers[o.side])), ir.Mul(run, ir.Int(o.run)))
	}
	return ir.Mul(ir.Add(o.item, ir.Mul(run, ir.Int(o.items[o.side]))), ir.Int(o.run))
}

// indexAt is the first index of the run that starts at a place in the tile.
func (o *operand) indexAt(place *ir.Expr) *ir.Expr {
	return ir.Min(ir.Add(o.corner, place), ir.Plus(o.along.Hi, -o.run))
}

// cellAt is the offset in a buffer of a term of the slab, at a place in the tile.
func (o *operand) cellAt(term, place *ir.Expr) *ir.Expr {
	before := i32(o.side * o.slab * o.pitch(0))
	return ir.Add(before, ir.Mul(ir.Convert(ir.I32, term), i32(o.pitch(o.side))), ir.Convert(ir.I32, place))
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
	reads := analysis.Reads(&ir.Sweep{Values: []*ir.Expr{o.value}})
	o.downTerms = contiguity(reads, o.Terms.Index) > contiguity(reads, o.along.Index)
	lines, length := o.slab, o.extent(o.side)/o.run
	if o.lanes = o.run; o.downTerms {
		o.lanes = o.runOf(o.slab)
		lines, length = o.extent(o.side), o.slab/o.lanes
	}
	abreast := min(cmp.Or(o.load, length), length, o.threads())
	deep := o.threads() / abreast
	firstLine, firstPiece := divide(ir.U32, o.thread, ir.Int(abreast))
	within := func(e *ir.Expr, exact bool, count int) *ir.Expr {
		if exact {
			return e
		}
		return ir.Min(e, ir.Int(count-1))
	}
	for i := 0; i < lines; i += deep {
		line := within(ir.Plus(firstLine, i), o.threads()%abreast == 0 && i+deep <= lines, lines)
		for j := 0; j < length; j += abreast {
			o.addPiece(k, line, ir.Mul(within(ir.Plus(firstPiece, j), j+abreast <= length, length), ir.Int(o.lanes)))
		}
	}
	o.findVectors(k)
}

// addPiece gives the thread the piece that starts so many cells along one of the slab's lines in memory.
func (o *operand) addPiece(k *lower.Block, line, cells *ir.Expr) {
	term, place, index := line, cells, o.indexAt(cells)
	if o.downTerms {
		_, lane := divide(ir.U32, line, ir.Int(o.run))
		term, place, index = cells, line, ir.Add(o.indexAt(ir.Sub(line, lane)), lane)
	}
	o.pieces = append(o.pieces, piece{
		index: k.Let(o.along.Index.Name, index), term: k.Let("term", term), cell: k.Let("cell", o.cellAt(term, place)),
		values: o.variables(k, "next", o.lanes),
	})
}

// findVectors finds the loads whose pieces are vectors, and aligned in every slab if they are in the first.
func (o *operand) findVectors(k *lower.Block) {
	along, strict, aligned := o.along.Index, lower.Strict(o.value), ir.Truth(true)
	if o.downTerms {
		along = o.Terms.Index
	}
	bent := func(sub *ir.Expr) bool {
		_, _, ok := ir.LinearOf(sub).Split(o.Terms.Index)
		return !ok
	}
	for e := range ir.Walk(o.value) {
		if e.Op != ir.OpLoad || !strict[e] || o.slab%o.lanes != 0 || !runsAlong(e.Field, e.Args, along, o.lanes) || slices.ContainsFunc(e.Args, bent) {
			continue
		}
		o.vectors = append(o.vectors, e)
		aligned = ir.All(aligned, ir.Compare(ir.OpEq, ir.Mod(rowLength(e.Field), ir.Int(o.lanes)), ir.Int(0)))
		for _, p := range o.pieces {
			offset := lower.Offset(e.Field, o.at(p.index, ir.Add(o.start, p.term)).List(e.Args))
			aligned = ir.All(aligned, isAligned(o.host.Pointer(e.Field).Ref(), offset, o.lanes))
		}
	}
	o.aligned = k.Let("aligned", ir.All(ir.Truth(len(o.vectors) > 0), aligned))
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

// loadSlab loads the thread's pieces of the whole slab that starts at a term.
func (o *operand) loadSlab(k *lower.Block, slab *ir.Expr) {
	with := func(vectors []*ir.Expr) func(*lower.Block) {
		return func(k *lower.Block) {
			for _, p := range o.pieces {
				o.loadPiece(k, p, slab, vectors)
			}
		}
	}
	k.IfElse(o.aligned, with(o.vectors), with(nil))
}

func (o *operand) loadPiece(k *lower.Block, p piece, slab *ir.Expr, vectors []*ir.Expr) {
	cells := map[*ir.Expr][]*ir.Expr{}
	for _, e := range vectors {
		offset := lower.Offset(e.Field, o.at(o.cellOf(p, slab, 0)).List(e.Args))
		cells[e] = unpack(k, e.Field.Name+"_run", o.host.Pointer(e.Field).Ref(), offset, o.lanes)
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
			cell := ir.Plus(ir.Add(o.current.Ref(), o.cellAt(term, o.placeOf(ir.Int(0)))), run*o.items[o.side]*o.run)
			values = append(values, unpack(k, "run", o.shared, cell, o.run)...)
			continue
		}
		for lane := range o.run {
			values = append(values, k.Let("cell", o.orZero(ir.Plus(o.indexAt(place), lane), ir.Add(slab, wide(term)))))
		}
	}
	return values
}

func (o *operand) hold(k *lower.Block, values []*ir.Expr) {
	for i, v := range o.held {
		k.Emit(&loop.Assign{Var: v, Value: values[i]})
	}
}
