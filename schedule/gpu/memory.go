package gpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// loads lists the tasks that load a channel.
func (p *pipeline) loads() []*task { return p.tasks[:len(p.channels)] }

// prime starts the loads that turns before the first would have started.
func (u *turn) prime() {
	for _, t := range u.loads() {
		if v := t.results[0]; !u.copied(v) {
			u.load(t, 0, u.held[v])
		}
	}
	for early := range u.staged {
		u.copy(early)
	}
}

// fetch takes this turn's planes of the channels, and starts to load those of later turns.
func (u *turn) fetch() {
	for _, t := range u.loads() {
		if v := t.results[0]; !u.copied(v) {
			u.take(t)
		}
		if u.ahead > 0 {
			u.approach(t)
		}
	}
	if u.staged > 0 {
		u.copy(u.staged)
	}
}

// take gives a task that loads into registers its cells.
func (u *turn) take(t *task) {
	v := t.results[0]
	cells := u.held[v]
	if !u.streams {
		cells = u.variables(u.Block, v, "_cell")
		u.load(t, 0, cells)
	}
	for _, cell := range cells {
		u.fresh[v] = append(u.fresh[v], u.Variable(v.name, cell.Ref()).Ref())
	}
	if u.streams {
		u.load(t, 1, cells)
	}
}

// load reads the cells that a task needs so many turns from now.
func (u *turn) load(t *task, early int, into []*ir.Var) {
	c := t.load
	u.access(c, u.buffer(c), t.lag-early, u.wanted(t, early), func(k *lower.Block, pointer, offset *ir.Expr, cell, lanes int) {
		for i, e := range unpack(k, c.before.name+"_cells", pointer, offset, lanes) {
			k.Assign(into[cell+i], e)
		}
	})
}

// copy starts to copy the staged planes that are needed so many turns from now, and waits for any of this turn.
func (u *turn) copy(early int) {
	for _, t := range u.loads() {
		c, v := t.load, t.results[0]
		if !u.copied(v) {
			continue
		}
		ring := u.ringOffset(v, -early, 0)
		u.access(c, u.buffer(c), t.lag-early, u.wanted(t, early), func(k *lower.Block, pointer, offset *ir.Expr, cell, lanes int) {
			lane := cell % u.vector(v.elem)
			to := loop.Address(u.rings[v], shifted(ring, (cell-lane)*u.groupThreads()+lane))
			k.Do(loop.Intrinsic(loop.StartCopy, ir.Void, 0, to, loop.Address(pointer, offset), i32(lanes)))
		})
	}
	u.Do(loop.Intrinsic(loop.AwaitCopies, ir.Void, 0, i32(u.staged)))
}

// approach calls the start of each of the thread's rows of a later plane into the cache.
func (u *turn) approach(t *task) {
	c, mask := t.load, u.wanted(t, u.ahead)
	plane := u.plane(c, u.buffer(c), t.lag-u.ahead)
	for i := 0; i < len(u.places); i += u.cells[u.last()] {
		pointer, offset := u.cellIn(plane, c, i)
		u.If(bit(mask, i), func(k *lower.Block) { approach(k, pointer, offset) })
	}
}

// wanted returns the mask of the cells to load for a task so many turns from now: those that its channel
// has, without the part of the halo that nothing needs. It is nil for all.
func (u *turn) wanted(t *task, early int) *ir.Expr {
	mask, spans, whole := u.present(t.load, t.lag-early), make([]span, len(u.axes)), true
	for a := u.first(); a <= u.last(); a++ {
		below, above := t.need[0][a], t.need[1][a]
		if a == u.last() {
			below, above = arith.RoundUp(below, u.lanes(t.load)), arith.RoundUp(above, u.lanes(t.load))
		}
		spans[a] = span{ir.Plus(u.mine.spans[a].lo, -below), ir.Plus(u.mine.spans[a].hi, above)}
		whole = whole && below+1 >= u.below[a] && above+1 >= u.above[a]
	}
	if !whole {
		mask = bitwise(ir.OpAnd, mask, u.mask(spans, false))
	}
	return mask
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

// plane returns the address of c's plane in a buffer, for the plane that lies lag behind the newest.
func (u *turn) plane(c *channel, buffer *ir.Field, lag int) *ir.Expr {
	subs := slices.Clone(c.subs)
	for _, a := range c.along {
		subs[a] = ir.Int(0)
	}
	start := lower.Offset(c.field, subs)
	if u.streams {
		start = ir.Add(start, ir.Mul(u.coordinates(lag, offset{})[u.axes[0].coord], lower.Stride(c.field, c.along[0])))
	}
	return u.Let(buffer.Name+"_plane", loop.Address(u.b.Pointer(buffer).Ref(), start))
}

// cellIn returns the pointer and the offset of one of the thread's cells of c in a plane. The place of
// its row is the same in every plane, and takes one register.
func (u *turn) cellIn(plane *ir.Expr, c *channel, cell int) (pointer, offset *ir.Expr) {
	place, row := u.places[cell], ir.Int(0)
	offset = ir.Int(0)
	if u.axes[u.last()].period == nil || u.variant == interior {
		offset, place[u.last()] = ir.Mul(ir.Int(place[u.last()]), lower.Stride(c.field, c.along[u.last()])), 0
	}
	for a := u.first(); a <= u.last(); a++ {
		row = ir.Add(row, ir.Mul(u.wrapped(a, ir.Plus(u.origin[a], place[a])), lower.Stride(c.field, c.along[a])))
	}
	return loop.Address(plane, u.once("row", ir.Convert(ir.I32, row))).Named("row_cells"), offset
}

// store writes the cells of v that the work-group owns to its channel's second buffer.
func (u *turn) store(v *value) {
	c, lag, all := v.store, v.task.lag, make([]*ir.Expr, len(u.places))
	for i, cell := range u.places {
		all[i] = u.ownCell(slot{v, 0, cell})
	}
	mask := u.Let("owned", bitwise(ir.OpAnd, u.inside(u.mine, lag, false), u.present(c, lag)))
	u.access(c, u.to[c.field], lag, mask, func(k *lower.Block, pointer, offset *ir.Expr, cell, lanes int) {
		cells := all[cell : cell+lanes]
		k.Store(pointer, offset, pack(cells))
	})
}

// access calls move for the thread's cells of c in a buffer, as far as mask has them: for whole vectors where
// they are aligned, and else for one cell at a time.
func (u *turn) access(c *channel, buffer *ir.Field, lag int, mask *ir.Expr, move func(k *lower.Block, pointer, offset *ir.Expr, cell, lanes int)) {
	plane, length, lanes := u.plane(c, buffer, lag), u.cells[u.last()], u.lanes(c)
	by := func(first, end, lanes int) func(*lower.Block) {
		return func(k *lower.Block) {
			for cell := first; cell < end; cell += lanes {
				pointer, offset := u.cellIn(plane, c, cell)
				k.If(bit(mask, cell), func(k *lower.Block) { move(k, pointer, offset, cell, lanes) })
			}
		}
	}
	for first := 0; first < len(u.places); first += length {
		row, _ := u.cellIn(plane, c, first)
		u.Keep(row)
		whole := ir.Truth(lanes > 1)
		switch {
		case lanes == 1:
		case u.variant == interior:
			whole = ir.Not(nonzero(misalignment(row, lanes)))
		case !u.peel && u.axes[u.last()].period == nil: // the grid may end within the thread's row
			whole = ir.All(ir.Not(nonzero(misalignment(row, lanes))), bit(mask, first+length-1))
		default: // one test for all rows takes fewer registers, and keeps a vector from wrapping around
			rest := ir.New(ir.OpAnd, ir.I64, c.extents.spans[u.last()].hi, ir.Int(lanes-1))
			whole = ir.Not(nonzero(ir.Add(rest, misalignment(u.b.Pointer(buffer).Ref(), lanes)))).Named(buffer.Name + "_aligned")
			u.top.Keep(whole)
		}
		u.IfElse(whole, by(first, first+length, lanes), by(first, first+length, 1))
	}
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
	vector, cells := k.Let(name+"_vector", loop.VectorAt(pointer, offset, lanes)), make([]*ir.Expr, lanes)
	for i := range cells {
		cells[i] = k.Let(name, loop.Intrinsic(loop.Lane, vector.Type, 0, vector, ir.Int(i)))
	}
	return cells
}
