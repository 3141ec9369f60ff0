package gpu

import (
	"github.com/stencilc/stencilc/ir"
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
	// held is the thread's values of the terms that it multiplies next, and first the offset in a buffer
	// of those for its first term of a slab.
	held  [][]*ir.Var
	first *ir.Expr

	// deal is the thread's share in bringing slabs to shared memory. Its pieces are read whole if aligned holds.
	deal    *deal
	aligned *ir.Expr
}

func (o *operand) local() bool { return o.fetch[o.side] == fetchLocal }

// runs is the number of runs in a tile.
func (o *operand) runs() int { return o.extent(o.side) / o.run }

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

// movesWholeRuns is the condition that no run of the tile is moved by part of its length.
func (o *operand) movesWholeRuns() *ir.Expr {
	inside := ir.Convert(ir.U32, ir.Min(ir.Sub(o.along.Hi, o.corner), ir.Int(o.extent(o.side))))
	return ir.Compare(ir.OpEq, ir.Mod(inside, ir.Number(ir.U32, int64(o.run))), ir.Number(ir.U32, 0))
}

// cellAt is the offset in a buffer of a cell in one of the operand's lines. A line is a term, with a cell for each
// place in the tile. Those of an upright operand hold all terms: of the first cell of each run, then of the second.
func (o *operand) cellAt(line, cell *ir.Expr) *ir.Expr {
	return ir.Plus(ir.Add(ir.Mul(line, ir.Int(o.pitch(o.side))), cell), o.side*o.slabCells(0))
}

// pinned returns a small number as an I32 that the compiler will not compute anew in the loop.
func pinned(k *lower.Block, offset *ir.Expr) *ir.Expr {
	return k.Let("cell", loop.Intrinsic(loop.Eager, ir.I32, 0, ir.Convert(ir.I32, offset)))
}

func (o *operand) at(index, term *ir.Expr) ir.Rewriter {
	return ir.Substitute(map[*ir.Var]*ir.Expr{o.along.Index: index, o.Terms.Index: term})
}

// orZero is the value at an index and a term, or zero if that term is not the work-group's.
func (o *operand) orZero(index, term *ir.Expr) *ir.Expr {
	return ir.Select(o.terms.holds(term), o.at(index, term)(o.value), ir.Number(o.Type(), 0))
}

func (o *operand) variables(k *lower.Block, name string, n int) []*ir.Var {
	all := make([]*ir.Var, n)
	for i := range all {
		all[i] = k.Variable([]string{"left_", "right_"}[o.side]+name, ir.Number(o.Type(), 0))
	}
	return all
}

// prepare makes the operand's variables, and deals out the pieces of a slab.
func (o *operand) prepare(k *lower.Block) {
	for range o.termsHeld(o.side) {
		o.held = append(o.held, o.variables(k, "held", o.registers[o.side]))
	}
	switch {
	case !o.local():
		return
	case o.upright[o.side]:
		o.first = pinned(k, o.cellAt(o.item, o.ownTerm))
	default:
		o.first = pinned(k, o.cellAt(o.ownTerm, o.placeOf(ir.Int(0))))
	}
	o.deal = o.newDeal(k)
	if o.aligned = o.deal.isAligned(); o.aligned.Op != ir.OpConst {
		o.aligned = k.Let("aligned", ir.Less(i32(0), pinned(k, ir.Select(o.aligned, i32(1), i32(0)))))
	}
}

// request starts to bring in the next slab, which starts at a term and is whole: into a buffer, or else into registers.
func (o *operand) request(k *lower.Block, slab, buffer *ir.Expr) {
	switch {
	case !o.local():
		return
	case o.direct:
		k.IfElse(o.aligned, func(k *lower.Block) { o.deal.copyVectors(k, buffer) }, func(k *lower.Block) { o.deal.copySingles(k, buffer) })
	default:
		k.IfElse(o.aligned, func(k *lower.Block) { o.deal.load(k, slab, o.deal.lanes) }, func(k *lower.Block) { o.deal.load(k, slab, 1) })
	}
	o.deal.advance(k)
}

// requestShort is request for a first slab that is short of terms.
func (o *operand) requestShort(k *lower.Block) {
	switch {
	case !o.local():
		return
	case o.direct:
		o.deal.copyShort(k)
	default:
		o.deal.loadShort(k)
	}
	o.deal.advance(k)
}

// share puts what was requested in the current buffer, unless it has gone there directly.
func (o *operand) share(k *lower.Block) {
	if o.local() && !o.direct {
		o.deal.store(k)
	}
}

// read returns the thread's values for as many of its terms of a slab as it holds, from the given one on.
func (o *operand) read(k *lower.Block, slab, term *ir.Expr) [][]*ir.Expr {
	if o.upright[o.side] {
		return o.readUpright(k, term)
	}
	var values []*ir.Expr
	for run := range o.registers[o.side] / o.run {
		if o.local() {
			cell := ir.Plus(ir.Add(o.current.Ref(), o.first, ir.Mul(term, i32(o.pitch(o.side)))), run*o.items[o.side]*o.run)
			values = append(values, unpack(k, "run", o.shared, cell, o.run)...)
			continue
		}
		for lane := range o.run {
			index, at := ir.Plus(o.indexAt(o.placeOf(ir.Int(run))), lane), ir.Add(slab, o.ownTerm, wide(term))
			value := o.at(index, at)(o.value)
			if o.shares() { // the slabs reach past the terms
				value = o.orZero(index, at)
			}
			values = append(values, k.Let("cell", value))
		}
	}
	return [][]*ir.Expr{values}
}

func (o *operand) readUpright(k *lower.Block, term *ir.Expr) [][]*ir.Expr {
	values := make([][]*ir.Expr, len(o.held))
	for i := range o.registers[o.side] {
		line := i%o.run*o.runs() + i/o.run*o.items[o.side]
		cell := ir.Plus(ir.Add(o.current.Ref(), o.first, term), line*o.pitch(o.side))
		for t, value := range unpack(k, "terms", o.shared, cell, len(values)) {
			values[t] = append(values[t], value)
		}
	}
	return values
}

func (o *operand) hold(k *lower.Block, values [][]*ir.Expr) {
	for t := range values {
		for i, v := range o.held[t] {
			k.Emit(&loop.Assign{Var: v, Value: values[t][i]})
		}
	}
}
