package cpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

func (v *vectoriser) load(e *ir.Expr) *ir.Expr {
	if !v.packed[e] {
		step, _ := stride(e.Field, e.Args, v.x)
		return v.ends.patched(v, e, v.run(e, step))
	}
	if square := v.siblings(e); square != nil {
		for i, column := range v.transposing(square[0]) {
			v.done[square[i]] = v.ends.patched(v, square[i], column)
		}
		return v.done[e]
	}
	if run := v.neighbours(e); run != nil {
		for i, cells := range v.gatherRun(run) {
			v.done[run[i]] = cells
		}
		return v.done[e]
	}
	pointer, cells := v.host.Pointer(e.Field).Ref(), v.offsets(e)
	for lane, offset := range cells {
		cells[lane] = inLane(loop.At(pointer, offset))
	}
	all := loop.Intrinsic(loop.Pack, cells[0].Type, v.lanes, cells...)
	if v.amongComponents(e) {
		for step := int64(fewComponents); step > 0; step-- {
			all = ir.New(ir.OpSelect, all.Type, ir.Compare(ir.OpEq, lower.RowLength(e.Field), ir.Int(step)), v.run(e, step), all)
		}
	}
	return v.ends.patched(v, e, all)
}

// fewComponents is the most components of a cell for which there are shuffles if their number is known only at run time.
const fewComponents = 4

// amongComponents reports whether a packed load is one of few, and moves by the length of its field's last axis.
func (v *vectoriser) amongComponents(e *ir.Expr) bool {
	axis := len(e.Args) - 2
	if axis < 0 || len(v.packed) > fewComponents || e.Type == ir.Bool || lower.RowLength(e.Field).Op == ir.OpConst {
		return false
	}
	rest, ok := ir.LinearOf(e.Args[axis]).Sub(ir.LinearOf(v.x.Ref())).Expr(), true
	for i, sub := range e.Args {
		ok = ok && (i == axis || !ir.Uses(sub, v.x))
	}
	return ok && !ir.Uses(rest, v.x)
}

// cells reads a vector of f's cells from offset on, in the form that lanes hold them.
func (v *vectoriser) cells(f *ir.Field, offset *ir.Expr) *ir.Expr {
	return v.widened(f, v.rawCells(f, offset))
}

// rawCells is [vectoriser.cells] with bytes left as they are.
func (v *vectoriser) rawCells(f *ir.Field, offset *ir.Expr) *ir.Expr {
	pointer := v.host.Pointer(f).Ref()
	cells := loop.VectorAt(pointer, offset, v.lanes)
	if v.profiles[f] {
		left := ir.Sub(f.Cells(), offset)
		part := loop.Intrinsic(loop.LoadLanes, f.Elem, v.lanes, loop.Address(pointer, offset), ir.Sub(ir.Int(0), offset), left)
		return ir.New(ir.OpSelect, f.Elem, ir.All(atLeast(offset, ir.Int(0)), atLeast(left, ir.Int(v.lanes))), cells, part)
	}
	if f.Elem.Size() == 1 {
		cells.Type = ir.U8
	}
	return cells
}

func (v *vectoriser) widened(f *ir.Field, cells *ir.Expr) *ir.Expr {
	if f.Elem.Size() > 1 {
		return cells
	}
	if cells = ir.Convert(cmp.Or(v.small, ir.I32), cells); f.Elem == ir.Bool {
		return v.nonZero(cells)
	}
	return cells
}

// run loads cells that lie step apart, as whole vectors from which it picks them.
func (v *vectoriser) run(e *ir.Expr, step int64) *ir.Expr {
	// With AVX2, sixteen bytes are quick to shuffle, and their words would have to cross the halves of a register.
	if v.small == ir.U16 && v.lanes == 16 {
		return v.widened(e.Field, v.picked(e, step, v.rawCells))
	}
	return v.picked(e, step, v.cells)
}

func (v *vectoriser) picked(e *ir.Expr, step int64, read func(*ir.Field, *ir.Expr) *ir.Expr) *ir.Expr {
	offset := lower.Offset(e.Field, e.Args)
	from := func(cell int) *ir.Expr {
		return read(e.Field, lower.Displace(offset, ir.Linear{Const: int64(cell)}))
	}
	n := int(step)
	switch n {
	case 1:
		return from(0)
	case -1:
		return shuffle([]*ir.Expr{from(1 - v.lanes)}, func(lane int) int { return v.lanes - 1 - lane })
	}
	// Read the whole span between the first lane's cell and the last's. If the cells are components,
	// take in their siblings too, so that the loads of all components are the same.
	lo, hi := 0, n*(v.lanes-1)+1
	if c, ok := e.Args[len(e.Args)-1].Int(); ok && e.Field.Axes[len(e.Args)-1].Extent.Is(step) {
		first := slices.Clone(e.Args)
		first[len(first)-1] = ir.Int(0)
		offset, lo, hi = lower.Offset(e.Field, first), int(c), n*v.lanes
	}
	// A part that would pass the end of the span starts earlier.
	start := func(part int) int { return min(part*v.lanes, hi-v.lanes) }
	parts := make([]*ir.Expr, n)
	for i := range parts {
		parts[i] = from(start(i))
	}
	return shuffle(parts, func(lane int) int {
		cell := lo + n*lane
		part := cell / v.lanes
		return part*v.lanes + cell - start(part)
	})
}

// offsets returns the place of each lane's cell. Subscripts that come from data are computed in vectors.
func (v *vectoriser) offsets(load *ir.Expr) []*ir.Expr {
	offsets := make([]*ir.Expr, v.lanes)
	if !v.indirect(load) {
		for lane := range offsets {
			offsets[lane] = lower.Offset(load.Field, lower.Shift(map[*ir.Var]int64{v.x: int64(lane)}).List(load.Args))
		}
		return offsets
	}
	for lane := range offsets {
		offsets[lane] = v.place(load, ir.Int(lane))
	}
	return offsets
}

// siblings returns as many packed loads as a vector has lanes, e among them, whose cells lie side by side
// in memory. It returns nil if there are not so many.
func (v *vectoriser) siblings(e *ir.Expr) []*ir.Expr {
	if len(v.packed) < v.lanes || v.indirect(e) {
		return nil
	}
	last, least := len(e.Args)-1, 0
	beside := map[int]*ir.Expr{}
	for _, other := range v.loads() {
		if other.Field == e.Field && slices.EqualFunc(other.Args[:last], e.Args[:last], ir.Equal) {
			if d, ok := ir.Distance(other.Args[last], e.Args[last]); ok {
				beside[int(d)], least = other, min(least, int(d))
			}
		}
	}
	square := make([]*ir.Expr, v.lanes)
	for i := range square {
		square[i] = beside[least%v.lanes+i]
	}
	if slices.Contains(square, nil) || !slices.Contains(square, e) {
		return nil
	}
	return square
}

// transposing returns the vectors of a load and of its siblings, from a vector of each lane's row.
func (v *vectoriser) transposing(first *ir.Expr) []*ir.Expr {
	rows := v.offsets(first)
	for lane, offset := range rows {
		if _, constant := stride(first.Field, first.Args, v.x); !constant {
			// The processor does not follow so many rows by itself.
			prefetch(v.host, v.block, first.Field, offset, v.fetchBytes)
		}
		rows[lane] = v.cells(first.Field, offset)
	}
	return interleaved(rows)
}
