package gpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// turn emits one variant of a turn of a tile's pipeline.
type turn struct {
	*tile
	*lower.Block
	variant variant
	// newest is the plane that a task with no lag works on, and count numbers the turns from 0.
	newest, count *ir.Expr
	// fresh holds the cells that this turn has made, and found those that it has fetched.
	fresh map[*value][]*ir.Expr
	found map[source]*ir.Expr
}

func (u *turn) run() {
	showings := u.showings(u.variant)
	for i, t := range u.tasks {
		u.show(showings[i])
		if t.load != nil {
			u.fetch(t)
		} else {
			u.compute(t)
		}
		for _, v := range t.results {
			if u.stashed(v) {
				u.putAway(v)
			}
			if v.store != nil {
				u.store(v)
			}
		}
	}
	// A thread must not overwrite a slot that a slower one has yet to read. With two buffers, any barrier
	// in the turn between sees to that.
	shows := slices.ContainsFunc(showings, func(slots []slot) bool { return len(slots) > 0 })
	if u.streams && len(u.slots) > 0 && shows != u.double {
		barrier(u.Block)
	}
	for _, v := range u.values {
		for age, cells := range slices.Backward(u.queues[v]) {
			for i, cell := range cells {
				u.Assign(cell, u.ownCell(slot{v, age, u.places[i]}))
			}
		}
	}
}

// coordinates returns those of one of the thread's cells, in the plane that lies lag behind the newest.
func (u *turn) coordinates(lag int, cell offset) map[*ir.Var]*ir.Expr {
	values := map[*ir.Var]*ir.Expr{}
	for a, axis := range u.axes {
		var at *ir.Expr
		if a < u.first() {
			at = ir.Plus(u.newest, -lag)
		} else {
			at = ir.Plus(u.origin[a], cell[a])
		}
		if u.variant == anywhere {
			at = u.wrapped(a, at)
		}
		values[axis.coord] = at
	}
	return values
}

// inside returns the mask of the thread's cells that lie in r, in the plane that lies lag behind the newest.
// If wraps is false, a cell beyond the end of a periodic axis does not count as the one that it stands for.
func (u *turn) inside(r region, lag int, wraps bool) *ir.Expr {
	when := r.when
	if u.streams {
		plane := ir.Plus(u.newest, -lag)
		if wraps {
			plane = u.wrapped(0, plane)
		}
		when = ir.All(when, r.spans[0].holds(plane))
	}
	return ir.Select(when, u.mask(r.spans, wraps), ir.Number(ir.U32, 0))
}

// bit returns the condition that a mask has a cell. A nil mask has all.
func bit(mask *ir.Expr, cell int) *ir.Expr {
	if mask == nil {
		return ir.Truth(true)
	}
	return ir.New(ir.OpNe, ir.Bool, ir.New(ir.OpAnd, ir.U32, mask, ir.Number(ir.U32, 1<<cell)), ir.Number(ir.U32, 0))
}

// compute emits a task that computes a stage.
func (u *turn) compute(t *task) {
	s := t.stage
	var within, owned *ir.Expr
	if u.variant == anywhere && !s.helper {
		within = u.Let("within", u.inside(u.in(s.region, t.level), t.lag, true))
	}
	if slices.ContainsFunc(s.exprs(u.variant), func(e *ir.Expr) bool { return ir.Uses(e, u.owned) }) {
		owned = u.Let("owned", u.inside(u.mine, t.lag, false))
	}
	var results []*ir.Expr
	outlets := &ir.Sweep{}
	for i, cell := range u.places {
		values := u.coordinates(t.lag, cell)
		values[s.within], values[u.owned], values[u.step.number] = bit(within, i), bit(owned, i), ir.Plus(u.start.Ref(), t.level)
		for _, r := range t.reads[u.variant] {
			values[r.Var] = u.find(u.locate(r, cell))
		}
		put := ir.Substitute(values)
		results = append(results, put.List(s.values[u.variant])...)
		outlets.Stores = append(outlets.Stores, put.Sweep(&ir.Sweep{Stores: s.outlets[u.variant]}).Stores...)
	}
	for i, e := range u.Values(results...) {
		v := t.results[i%len(t.results)]
		u.fresh[v] = append(u.fresh[v], u.Variable(v.name, e).Ref())
	}
	for _, st := range outlets.Stores {
		u.Point(&ir.Sweep{Stores: []ir.Store{st}}, writer(u.b))
	}
}

// fetch emits a task that loads a channel.
func (u *turn) fetch(t *task) {
	v := t.results[0]
	cells := make([]*ir.Var, len(u.places))
	for i := range cells {
		start := ir.Number(v.elem, 1)
		if u.hold {
			start = u.held[v][i].Ref()
		}
		cells[i] = u.Variable(v.name, start)
		u.fresh[v] = append(u.fresh[v], cells[i].Ref())
	}
	if u.hold {
		u.load(t, 1, u.held[v])
	} else {
		u.load(t, 0, cells)
	}
	if u.ahead > 0 {
		c, mask := t.load, u.present(t.load, t.lag-u.ahead)
		for i := 0; i < len(u.places); i += u.cells[u.last()] {
			u.If(bit(mask, i), func(k *lower.Block) {
				k.Do(loop.Intrinsic(loop.Approach, ir.Void, 0, loop.Address(u.b.Pointer(u.buffer(c)).Ref(), u.address(c, t.lag-u.ahead, i))))
			})
		}
	}
}

// buffer returns the field from which c is loaded.
func (u *turn) buffer(c *channel) *ir.Field { return cmp.Or(u.from[c.field], c.field) }

// present returns the mask of the thread's cells that c has, or nil in the interior.
func (u *turn) present(c *channel, lag int) *ir.Expr {
	if u.variant == interior {
		return nil
	}
	return u.Let("present", u.inside(c.extents, lag, true))
}

// address returns the offset in c's field of one of the thread's cells.
func (u *turn) address(c *channel, lag, cell int) *ir.Expr {
	return lower.Offset(c.field, ir.Substitute(u.coordinates(lag, u.places[cell])).List(c.subs))
}

// load reads the cells that a task needs so many turns from now.
func (u *turn) load(t *task, early int, into []*ir.Var) {
	c, lag := t.load, t.lag-early
	u.access(c, u.buffer(c), lag, u.present(c, lag), func(k *lower.Block, pointer, offset *ir.Expr, cell, lanes int) {
		for i, e := range unpack(k, c.before.name+"_cells", pointer, offset, lanes) {
			k.Assign(into[cell+i], e)
		}
	})
}

// store writes the cells of v that the work-group owns to its channel's second buffer.
func (u *turn) store(v *value) {
	c, lag := v.store, v.task.lag
	mask := u.Let("owned", bitwise(ir.OpAnd, u.inside(u.mine, lag, false), u.present(c, lag)))
	u.access(c, u.to[c.field], lag, mask, func(k *lower.Block, pointer, offset *ir.Expr, cell, lanes int) {
		k.Store(pointer, offset, pack(u.fresh[v][cell:cell+lanes]))
	})
}

// access calls move for the thread's cells of c in a buffer, as far as mask has them: for whole vectors if the
// buffer's rows are aligned, and else for one cell at a time.
func (u *turn) access(c *channel, buffer *ir.Field, lag int, mask *ir.Expr, move func(k *lower.Block, pointer, offset *ir.Expr, cell, lanes int)) {
	pointer := u.b.Pointer(buffer).Ref()
	by := func(lanes int) func(*lower.Block) {
		return func(k *lower.Block) {
			k.Keep(u.address(c, lag, 0))
			for cell := 0; cell < len(u.places); cell += lanes {
				k.If(bit(mask, cell), func(k *lower.Block) { move(k, pointer, u.address(c, lag, cell), cell, lanes) })
			}
		}
	}
	lanes, aligned := u.lanes(c), ir.Truth(false)
	if lanes > 1 {
		row := ir.New(ir.OpAnd, ir.I64, c.extents.spans[u.last()].hi, ir.Int(lanes-1))
		start := loop.Intrinsic(loop.Misalignment, ir.I64, 0, pointer, ir.Int(lanes))
		aligned = ir.Compare(ir.OpEq, ir.New(ir.OpOr, ir.I64, row, start), ir.Int(0)).Named(buffer.Name + "_aligned")
		u.top.Keep(aligned)
	}
	u.IfElse(aligned, by(lanes), by(1))
}

// pack returns cells as a vector, or the only one.
func pack(cells []*ir.Expr) *ir.Expr {
	if len(cells) == 1 {
		return cells[0]
	}
	return loop.Intrinsic(loop.Pack, cells[0].Type, len(cells), cells...)
}

// unpack reads lanes cells in one access, and returns them.
func unpack(k *lower.Block, name string, pointer, offset *ir.Expr, lanes int) []*ir.Expr {
	if lanes == 1 {
		return []*ir.Expr{k.Let(name, loop.At(pointer, offset))}
	}
	vector, cells := k.Let(name, loop.VectorAt(pointer, offset, lanes)), make([]*ir.Expr, lanes)
	for i := range cells {
		cells[i] = loop.Intrinsic(loop.Lane, vector.Type, 0, vector, ir.Int(i))
	}
	return cells
}
