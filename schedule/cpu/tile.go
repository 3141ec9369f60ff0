package cpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// crossTile is the length of a tile along an axis that some field is read across: the lines of so many
// rows stay in the first cache until the next few rows have used them.
const crossTile = 64

// scalarCrossTile replaces it in scalar code, which has no prefetches: the processor follows only so many rows by itself.
const scalarCrossTile = 16

// manyCaches is how many last caches a sweep must fill for hardly any of its cells to be found there.
const manyCaches = 4

func cache(level int) *ir.Expr { return intrinsic(loop.CacheBytes, ir.Int(level)) }

// lastCache is the part of the last cache that all threads together can count on.
func lastCache() *ir.Expr { return ir.Mul(cache(3), intrinsic(loop.ThreadLimit)) }

// footprint is the memory that sweeps touch for each point of their box.
type footprint struct {
	// bytes counts each cell once. layers counts it once for each plane of the first axis in which it is needed.
	bytes, layers int
}

// footprintOf measures sweeps, counting the fields whose subscripts use every index of their sweep's box.
func footprintOf(box []ir.Range, sweeps ...*ir.Sweep) footprint {
	type component struct {
		field *ir.Field
		fixed string
		cells int
	}
	reach := map[component][2]int64{}
	for _, s := range sweeps {
		for _, a := range slices.Concat(analysis.Reads(s), analysis.Writes(s)) {
			key, plane, used := component{field: a.Field, cells: 1}, int64(0), 0
			for axis, sub := range a.Subs {
				switch {
				case sub.Op == ir.OpConst && axis == len(a.Subs)-1 && lower.RowLength(a.Field).Op == ir.OpConst:
					key.cells = int(min(lower.RowLength(a.Field).Value.Int, maxComponents)) // they share their cache lines
				case sub.Op == ir.OpConst:
					key.fixed += sub.String() + ","
				case ir.Uses(sub, ir.Indices(s.Ranges)...):
					if used++; used == 1 {
						plane = offsets(a.Field.At(sub))[0]
					}
				}
			}
			if used < len(box) {
				continue
			}
			span, ok := reach[key]
			if !ok {
				span = [2]int64{plane, plane}
			}
			reach[key] = [2]int64{min(span[0], plane), max(span[1], plane)}
		}
	}
	f := footprint{}
	for key, span := range reach {
		f.bytes += key.cells * key.field.Elem.Size()
		f.layers += key.cells * key.field.Elem.Size() * int(min(span[1]-span[0], 128)+1)
	}
	return footprint{max(f.bytes, 1), max(f.layers, 1)}
}

// cacheTile returns the tile of a single sweep, with nil for each axis that stays whole. It cuts the second
// axis until the planes that a stencil needs at once fit the second cache, and the last if a field is read across it.
func (n *nest) cacheTile(b *lower.Builder) []*ir.Expr {
	tile := make([]*ir.Expr, len(n.box))
	if n.thin() {
		return tile
	}
	last := len(n.box) - 1
	if f := footprintOf(n.box, n.sweep); !n.plain && last > 0 {
		switch {
		case n.crossAxis() >= 0:
			few, length := n.lanes, crossTile
			if n.lanes == 1 {
				few, length = scalarCrossTile, scalarCrossTile
			}
			tile[last] = ir.Select(ir.Any(ir.Less(n.box[n.crossAxis()].Count(), ir.Int(few)), n.widens(f)), ir.Int(crossTile*few), ir.Int(length))
			for axis := n.crossAxis() + 1; axis < last; axis++ {
				tile[axis] = ir.Int(1)
			}
		case f.layers > f.bytes:
			layers := f.layers + f.bytes*(n.unroll[0]-1)
			fit := ir.Div(cache(2), ir.Mul(ir.Int(2*layers), ir.Max(lower.Volume(n.box[2:]), ir.Int(1))))
			tile[1] = multipleOf(ir.Max(fit, ir.Int(evenSlices)), n.unroll[1])
		}
	}
	for axis := range tile {
		if choice := n.tileAlong(b, axis, len(tile)); tile[axis] != nil || !choice.Is(0) {
			size := given(choice, cmp.Or(tile[axis], ir.Max(n.box[axis].Count(), ir.Int(1))))
			tile[axis] = b.Setting("tile_"+n.box[axis].Index.Name, size)
		}
	}
	if sizes := wholeWhereOpen(tile, n.box); sizes != nil {
		b.Choose(loop.Choice{Key: "tile", Values: sizes})
	}
	return tile
}

// widens is the condition that tiles of squares are better wide. Threads that go down narrow ones in their second
// caches slow each other, and memory is slow to serve short pieces of rows.
func (n *nest) widens(f footprint) *ir.Expr {
	threads, bytes := n.threadsFor(n.work()), ir.Mul(ir.Int(f.bytes), lower.Volume(n.box))
	shared := ir.All(ir.Less(ir.Int(1), threads), atLeast(ir.Mul(cache(2), threads), bytes))
	distant := ir.All(ir.Truth(n.crossAxis() == len(n.box)-2), ir.Less(ir.Mul(ir.Int(manyCaches), lastCache()), bytes))
	return ir.All(ir.Truth(n.lanes > 1), ir.Any(shared, distant))
}

// multipleOf rounds a positive size down to a multiple of unit, but not to zero.
func multipleOf(size *ir.Expr, unit int) *ir.Expr {
	return ir.Mul(ir.Max(ir.Div(size, ir.Int(unit)), ir.Int(1)), ir.Int(unit))
}

// crossAxis returns the outer axis of the box that runs along the rows of a field whose rows the last steps over, or -1.
func (n *nest) crossAxis() int {
	last := len(n.box) - 1
	for _, a := range analysis.Reads(n.sweep) {
		if _, near := stride(a.Field, a.Subs, n.box[last].Index); near {
			continue
		}
		along := func(r ir.Range) bool {
			step, ok := stride(a.Field, a.Subs, r.Index)
			return ok && step > 0
		}
		if axis := slices.IndexFunc(n.box[:last], along); axis >= 0 {
			return axis
		}
	}
	return -1
}

// strided reports whether the last index steps over the rows of a field that the sweep writes.
func (n *nest) strided() bool {
	return slices.ContainsFunc(n.sweep.Stores, func(st ir.Store) bool {
		_, near := stride(st.Field, st.Subs, n.box[len(n.box)-1].Index)
		return !near
	})
}

// stepAxis returns the axis of a field along which the sweep, as a step of a recurrence, moves with a loop, or -1.
func (n *nest) stepAxis() int {
	if len(n.sweep.Stores) == 0 {
		return -1
	}
	return slices.IndexFunc(n.sweep.Stores[0].Subs, usesCounter)
}

func usesCounter(sub *ir.Expr) bool {
	return ir.Contains(sub, func(e *ir.Expr) bool { return e.Op == ir.OpVar && e.Var.Role == ir.Counter })
}
