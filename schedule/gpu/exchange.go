package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// exchange is a tile's shared memory. In each array the cells of the threads lie side by side, so that
// no two threads of a warp use one bank.
type exchange struct {
	// slots numbers the slots of each type, which share an array with room for slotCounts of them.
	slots      map[slot]int
	slotCounts map[ir.Type]int
	arrays     map[ir.Type]*ir.Expr
	// rings holds the planes of each value that is staged or stashed.
	rings map[*value]*ir.Expr
}

// share declares the shared memory.
func (k *tile) share() {
	k.exchange = exchange{map[slot]int{}, map[ir.Type]int{}, map[ir.Type]*ir.Expr{}, map[*value]*ir.Expr{}}
	slots := slices.Concat(k.showings(anywhere)...)
	for _, s := range slots {
		k.slots[s] = k.slotCounts[s.value.elem]
		k.slotCounts[s.value.elem]++
	}
	for _, s := range slots {
		if elem := s.value.elem; k.arrays[elem] == nil {
			k.arrays[elem] = k.top.Array("shown", elem, k.buffers()*k.slotCounts[elem]*k.slotLanes(elem)*k.groupThreads(), true)
		}
	}
	for _, v := range k.values {
		if k.ring(v) == 0 {
			continue
		}
		lanes := k.vector(v.elem)
		size, pitch := k.ring(v)*len(k.places)*k.groupThreads(), lanes*k.groupThreads()
		k.rings[v] = k.top.Array(v.name+"_ring", v.elem, size, true)
		k.top.For("i", i32(0), i32(size), i32(pitch), func(block *lower.Block, i *ir.Expr) {
			block.Store(k.rings[v], ir.Add(i, times(k.thread, lanes)), pack(slices.Repeat([]*ir.Expr{filler(v.elem)}, lanes)))
		})
	}
}

// buffers is the number of copies of each slot.
func (t *tiling) buffers() int {
	if t.double {
		return 2
	}
	return 1
}

// shifted returns the I32 e + n.
func shifted(e *ir.Expr, n int) *ir.Expr {
	switch {
	case n == 0:
		return e
	case e.Op == ir.OpConst:
		return i32(int(e.Value.Int) + n)
	case n < 0:
		return ir.Sub(e, i32(-n))
	}
	return ir.Add(e, i32(n))
}

func times(e *ir.Expr, n int) *ir.Expr {
	if n == 1 {
		return e
	}
	return ir.New(ir.OpMul, ir.I32, e, i32(n))
}

// filler is what a cell holds that is never loaded or computed. Ones keep divisions off their slow path.
func filler(t ir.Type) *ir.Expr { return ir.Number(t, 1) }

// cyclic returns the number of the turn age turns back, modulo n.
func (u *turn) cyclic(age, n int) *ir.Expr {
	number := ir.Convert(ir.U32, shifted(u.count, n-age))
	return ir.Convert(ir.I32, ir.New(ir.OpMod, ir.U32, number, ir.Number(ir.U32, int64(n))))
}

// neighbour returns the number of the thread so far away, or of the nearest that there is. What a
// thread at the tile's edge reads from that one only reaches the halo.
func (k *tile) neighbour(away offset) *ir.Expr {
	thread := k.thread
	for a, d := range away {
		if d != 0 {
			there := ir.Between(shifted(k.place[a], d), i32(0), i32(k.threads[a]-1))
			thread = ir.Add(thread, times(ir.Sub(there, k.place[a]), k.pitch(a)))
		}
	}
	return k.once("neighbour", thread)
}

// slotOffset returns where in its array a thread shows a slot in this turn.
func (u *turn) slotOffset(s source) *ir.Expr {
	elem := s.value.elem
	lanes := u.slotLanes(elem)
	at := times(u.neighbour(s.away), lanes)
	if u.double {
		at = ir.Add(at, times(u.cyclic(0, 2), u.slotCounts[elem]*lanes*u.groupThreads())).Named("side")
		u.Keep(at)
	}
	return shifted(at, u.slots[s.slot]*lanes*u.groupThreads())
}

// show writes slots to shared memory, and waits until every thread has.
func (u *turn) show(slots []slot) {
	for _, s := range slots {
		cells := make([]*ir.Expr, u.slotLanes(s.value.elem))
		for i := range cells {
			lane := s
			lane.cell[u.last()] += i
			cells[i] = u.ownCell(lane)
		}
		u.Store(u.arrays[s.value.elem], u.slotOffset(source{slot: s}), pack(cells))
	}
	if len(slots) > 0 {
		barrier(u.Block)
	}
}

// find returns the value of a source, which it fetches unless this turn already has.
func (u *turn) find(s source) *ir.Expr {
	if s.away == (offset{}) {
		return u.ownCell(s.slot)
	}
	if u.found[s] != nil {
		return u.found[s]
	}
	name, elem := s.value.name+"_near", s.value.elem
	if rest, along := u.route(s); along != 0 {
		direction := loop.FromHigher
		if along < 0 {
			direction = loop.FromLower
		}
		u.found[s] = u.Let(name, loop.Intrinsic(direction, elem, 0, u.find(rest), i32(max(along, -along))))
	} else {
		holder := u.holder(s)
		u.remember(holder, unpack(u.Block, name, u.arrays[elem], u.slotOffset(holder), u.slotLanes(elem)))
	}
	return u.found[s]
}

// remember notes the values of the cells from s on, along the last axis.
func (u *turn) remember(s source, cells []*ir.Expr) {
	for _, cell := range cells {
		u.found[s] = cell
		s.cell[u.last()]++
	}
}

// ownCell returns one of the thread's own cells.
func (u *turn) ownCell(s slot) *ir.Expr {
	cell, v := u.cellNumber(s.cell), s.value
	switch {
	case s.age == 0 && !u.copied(v):
		return u.fresh[v][cell]
	case s.age > 0 && !u.stashed(v):
		return u.queues[v][s.age-1][cell].Ref()
	case u.found[source{slot: s}] == nil:
		lanes, first := u.vector(v.elem), source{slot: s}
		first.cell[u.last()] -= cell % lanes
		u.remember(first, unpack(u.Block, v.name+"_cells", u.rings[v], u.ringOffset(v, s.age, cell-cell%lanes), lanes))
	}
	return u.found[source{slot: s}]
}

// putAway writes this turn's cells of a stashed value to its ring. Only their own thread reads them.
func (u *turn) putAway(v *value) {
	for cell, lanes := 0, u.vector(v.elem); cell < len(u.places); cell += lanes {
		u.Store(u.rings[v], u.ringOffset(v, 0, cell), pack(u.fresh[v][cell:cell+lanes]))
	}
}

// ringOffset returns where the vector that starts at a cell lies in a value's ring.
func (u *turn) ringOffset(v *value, age, cell int) *ir.Expr {
	plane := ir.Add(times(u.thread, u.vector(v.elem)), times(u.cyclic(age, u.ring(v)), len(u.places)*u.groupThreads())).Named("ring")
	u.Keep(plane)
	return shifted(plane, cell*u.groupThreads())
}
