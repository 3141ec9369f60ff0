package gpu

import (
	"errors"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// list is the points of a stage that runs over entries, such as sources or receivers, and not along the grid.
//
// Each thread reads the list once and notes the entries that fall on its cells. Tiles that no entry is
// near then never look at it again.
type list struct {
	entries ir.Range
	// cells holds an entry's coordinate along each axis where that depends on the entry.
	cells [maxAxes]*ir.Expr
}

// listOf returns the range of a sweep that runs along no axis of the grid, if there is one. The error says
// why the sweep cannot be a stage.
func (r *restater) listOf(source *lower.Stage, when *ir.Expr) (*ir.Range, error) {
	s, along := source.Sweep, make([]int, len(source.Sweep.Ranges))
	for _, p := range source.Places {
		if p.Kind == lower.Swept {
			along[p.Range]++
		}
	}
	own := slices.Index(along, 0)
	if slices.Max(append(along, 0)) > 1 || slices.Contains(along[own+1:], 0) {
		return nil, errors.New("has ranges that do not each run along one axis of the grid")
	}
	if own < 0 {
		if slices.ContainsFunc(source.Places, func(p lower.Place) bool { return p.Kind == lower.Scattered }) {
			return nil, errors.New("works at places that are neither a box nor a list")
		}
		return nil, nil
	}
	swept := slices.Delete(ir.Indices(s.Ranges), own, own+1)
	for _, p := range source.Places {
		if r.loop.Varies(p.At) || p.Kind == lower.Scattered && ir.Uses(p.At, swept...) {
			return nil, errors.New("works at listed places that move")
		}
	}
	uneven := func(e *ir.Expr) bool {
		return r.loop.Varies(e) || !lower.AllHarmless(e) || ir.Uses(e, ir.Indices(s.Ranges)...)
	}
	if when.Var != r.due || slices.ContainsFunc(ir.Bounds(s.Ranges), uneven) {
		return nil, errors.New("works through a list that is not the same in every step")
	}
	return &s.Ranges[own], nil
}

// checkOutside adds the sweep that reports the fault of each entry for which outside holds, since no
// cell of the grid would.
func (r *restater) checkOutside(s *ir.Sweep, outside *ir.Expr) {
	check := &ir.Sweep{Ranges: s.Ranges, Mask: outside, Pos: s.Pos}
	for _, st := range s.Stores {
		check.Values = append(check.Values, ir.Select(ir.All(st.Guard), st.Value, ir.Number(st.Value.Type, 0)))
	}
	first := ir.Substitute(map[*ir.Var]*ir.Expr{r.number: ir.Int(0)})
	r.checks = append(r.checks, first.Sweep(ir.Substitute(r.values).Sweep(check)))
}

// readsOrFaults reports whether evaluating e either reads the cell of f at subs or reports a fault.
func readsOrFaults(e *ir.Expr, f *ir.Field, subs []*ir.Expr) bool {
	for n := range lower.Strict(e) {
		if n.Op == ir.OpLoad && n.Field == f && slices.EqualFunc(n.Args, subs, ir.Equal) ||
			n.Op == ir.OpSelect && n.Args[2].Op == ir.OpFault && readsOrFaults(n.Args[1], f, subs) {
			return true
		}
	}
	return false
}

// entries is the length of all the step's lists.
func (s *step) entries() *ir.Expr {
	n := ir.Int(0)
	for _, st := range s.stages {
		if st.list != nil {
			n = ir.Add(n, st.list.entries.Count())
		}
	}
	return n
}

// hits is what a thread has noted of a list: the entries and the planes between which its own lie, and
// whether any entry is near the tile.
type hits struct {
	entries, planes span
	near            *ir.Expr
}

// scan emits a thread's pass over a list.
func (k *tile) scan(l *list) hits {
	// A span that starts out empty, and the function that widens it to hold a number.
	growing := func(name string) (span, func(*lower.Block, *ir.Expr)) {
		lo, hi := k.top.Variable(name+"_lo", i32(2*narrowLimit)), k.top.Variable(name+"_hi", i32(-2*narrowLimit))
		return span{lo.Ref(), hi.Ref()}, func(block *lower.Block, n *ir.Expr) {
			n = block.Let(name, ir.Convert(ir.I32, ir.Between(n, ir.Int(-narrowLimit), ir.Int(narrowLimit))))
			block.Assign(lo, ir.Min(lo.Ref(), n))
			block.Assign(hi, ir.Max(hi.Ref(), shifted(n, 1)))
		}
	}
	entries, addEntry := growing("entry")
	planes, addPlane := growing("entry_plane")
	near := k.top.Variable("entry_near", ir.Truth(false))
	k.top.Range(l.entries, func(block *lower.Block) {
		inWindow, mine := ir.Truth(true), ir.Truth(true)
		for a, cell := range l.cells {
			if cell == nil {
				continue
			}
			block.Keep(cell)
			inWindow = ir.All(inWindow, k.window(a).holds(cell))
			if a >= k.first() {
				mask := k.cellsWhere(a, true, func(at *ir.Expr) *ir.Expr { return ir.Compare(ir.OpEq, at, cell) })
				mine = ir.All(mine, nonzero(mask))
			}
		}
		block.If(inWindow, func(block *lower.Block) { block.Assign(near, ir.Truth(true)) })
		block.If(mine, func(block *lower.Block) {
			if addEntry(block, ir.Sub(l.entries.Index.Ref(), l.entries.Lo)); k.streams && l.cells[0] != nil {
				addPlane(block, l.cells[0])
			}
		})
	})
	return hits{entries, planes, near.Ref()}
}

// eachHit runs body for the entries that may fall on the thread's cells in a task's plane.
func (u *turn) eachHit(k *lower.Block, t *task, body func(*lower.Block)) {
	l, noted := t.stage.list, u.hits[t.stage.list]
	var here *ir.Expr
	if u.streams && l.cells[0] != nil {
		here = noted.planes.holds(ir.Convert(ir.I32, u.coordinates(t.lag, offset{})[u.axes[0].coord]))
	}
	k.If(here, func(k *lower.Block) {
		lo, hi := nth(l.entries, wide(noted.entries.lo)), nth(l.entries, wide(noted.entries.hi))
		k.Range(ir.Range{Index: l.entries.Index, Lo: lo, Hi: hi}, body).Unroll = 1
	})
}
