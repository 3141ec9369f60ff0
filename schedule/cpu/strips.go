package cpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// stripPoints is enough points to hide the latency of memory, and few enough for their weights to stay in the first cache.
const stripPoints = 64

// strip takes some points through two loops. The first tests them, works out their weights and addresses, and starts
// to fetch their scattered data. The second handles the windows of those that passed. Each loop then has short
// chains of operations and few live values, so the processor overlaps more points.
type strip struct {
	// arrays is the block around both loops, and ahead the part of the first for a point that has passed.
	arrays, ahead *lower.Block
	// slot is the point's place among those, in both loops.
	slot   *ir.Expr
	index  *ir.Var
	tables map[*ir.Expr]*table
	// carried lists the integers that pass from one loop to the other, and kept how the second reads each.
	carried, kept []*ir.Expr
}

// inStrips loops over r. A point runs s if all of needs hold, and else slowly.
func (v *windowLanes) inStrips(b *lower.Block, r ir.Range, s *ir.Sweep, needs []*ir.Expr, slowly func(*lower.Block)) {
	fits, end := hoistTests(b, needs, r.Index), b.Let(r.Index.Name+"_end", r.Hi)
	b.For("strip", r.Lo, end, ir.Int(stripPoints), func(b *lower.Block, start *ir.Expr) {
		r.Lo, r.Hi = start, b.Let("strip_end", ir.Min(ir.Plus(start, stripPoints), end))
		passed, failed, rest := b.Variable("passed", ir.Int(0)), b.Variable("failed", ir.Int(0)), b.Array("rest", ir.I64, stripPoints, false)
		v.strip = &strip{arrays: b, ahead: b.Nested(), index: r.Index, tables: map[*ir.Expr]*table{}}
		v.strip.slot = (&ir.Var{Name: "slot", Type: ir.I64, Role: ir.Index}).Ref()
		v.strip.ahead.Emit(&loop.Define{Var: v.strip.slot.Var, Value: passed.Ref()})
		v.prefetch(v.strip.ahead, s)
		second := b.Build(func(b *lower.Block) {
			v.inGroups(b, s, passed.Ref(), func(b *lower.Block) {
				v.eachSlot(b, ir.Int(0), passed.Ref(), func() { v.point(s) })
			})
		})
		b.Range(r, func(b *lower.Block) {
			b.IfElse(fits, func(b *lower.Block) {
				b.Emit(v.strip.ahead.Stmts...)
				b.Assign(passed, ir.Plus(passed.Ref(), 1))
			}, func(b *lower.Block) {
				b.Store(rest, failed.Ref(), r.Index.Ref())
				b.Assign(failed, ir.Plus(failed.Ref(), 1))
			})
		})
		b.Emit(second...)
		b.For("other", ir.Int(0), failed.Ref(), nil, func(b *lower.Block, i *ir.Expr) {
			b.Emit(&loop.Define{Var: r.Index, Value: loop.At(rest, i)})
			slowly(b)
		})
	})
}

// eachSlot loops over some points that have passed.
func (v *windowLanes) eachSlot(b *lower.Block, lo, hi *ir.Expr, body func()) {
	b.Range(ir.Range{Index: v.strip.slot.Var, Lo: lo, Hi: hi}, func(b *lower.Block) { v.atSlot(b, body) })
}

// atSlot makes b the block of the point in the present slot.
func (v *windowLanes) atSlot(b *lower.Block, body func()) {
	b.Emit(&loop.Define{Var: v.strip.index, Value: v.strip.carry("points", v.strip.index.Ref())})
	v.scopes, v.corners = nil, map[*ir.Expr]*ir.Expr{}
	v.enter(b, nil)
	body()
}

// hoistTests returns the condition that all of needs hold, with what is the same for every value of index computed here.
func hoistTests(b *lower.Block, needs []*ir.Expr, index *ir.Var) *ir.Expr {
	fixed := func(e *ir.Expr) bool {
		return !ir.Contains(e, func(n *ir.Expr) bool { return n.Var == index || !lower.Harmless(n) })
	}
	always, each := ir.Truth(true), ir.Truth(true)
	for _, need := range needs {
		switch {
		case need == nil:
		case fixed(need):
			always = ir.All(always, need)
		case need.Op == ir.OpInside && fixed(need.Args[1]): // one comparison tests both ends
			limit := b.Let("limit", ir.Convert(ir.U64, ir.Max(need.Args[1], ir.Int(0))))
			each = ir.All(each, ir.New(ir.OpLt, ir.Bool, ir.Convert(ir.U64, need.Args[0]), limit))
		default:
			each = ir.All(each, need)
		}
	}
	return ir.All(b.Let("fits", always), each)
}

// carry has the first loop compute the integer e, and returns its value in the second.
func (s *strip) carry(name string, e *ir.Expr) *ir.Expr {
	i := slices.IndexFunc(s.carried, func(other *ir.Expr) bool { return ir.Equal(e, other) })
	if i < 0 {
		cells := s.arrays.Array(name, ir.I64, stripPoints, false)
		s.ahead.Store(cells, s.slot, e)
		i, s.carried, s.kept = len(s.kept), append(s.carried, e), append(s.kept, loop.At(cells, s.slot))
	}
	return s.kept[i]
}

// cornerOf splits the offset of a cell of f into the part that data gives for the whole window, and the rest.
// It returns nil if there is no such part.
func (v *windowLanes) cornerOf(f *ir.Field, subs []*ir.Expr) (corner, rest *ir.Expr) {
	fixed, moving := make([]*ir.Expr, len(subs)), make([]*ir.Expr, len(subs))
	for axis, sub := range subs {
		within := ir.LinearOf(sub)
		within.Terms = slices.DeleteFunc(within.Terms, func(t ir.Term) bool { return !v.Has(t.Atom.Var) })
		moving[axis], fixed[axis] = within.Expr(), ir.LinearOf(sub).Sub(within).Expr()
	}
	if corner = lower.Offset(f, fixed); len(v.indices(corner)) > 0 || !analysis.ReadsField(corner) {
		return nil, nil
	}
	return corner, lower.Offset(f, moving)
}

// offset is that of a cell of f. The first loop works out its corner.
func (v *windowLanes) offset(f *ir.Field, subs []*ir.Expr) *ir.Expr {
	corner, rest := v.cornerOf(f, subs)
	if v.strip == nil || corner == nil {
		return lower.Offset(f, subs)
	}
	place := v.strip.carry(f.Name+"_corners", corner)
	if v.corners[place] == nil {
		v.corners[place] = v.scopes[0].block.Let(f.Name+"_corner", place)
	}
	return ir.Add(v.corners[place], rest)
}

// tabulate returns the table of the weight e, which the first loop fills in.
func (s *strip) tabulate(v *windowLanes, e *ir.Expr, index *ir.Var) *table {
	if s.tables[e] != nil {
		return s.tables[e]
	}
	t := v.newTable(e, index)
	cells, name := analysis.Cells(t.ranges), cmp.Or(e.Name, "weights")
	t.cells = loop.Address(s.arrays.Array(name, e.Type, stripPoints*cells, false), ir.Mul(s.slot, ir.Int(cells)))
	early := *v
	early.scopes, early.strip = nil, nil
	early.enter(s.ahead, nil)
	for i, value := range early.direct(e, t.run) {
		s.ahead.Store(t.cells, ir.Int(t.segments[i].first), value)
	}
	t.vectors = t.each(func(p segment) *ir.Expr { return loop.VectorAt(t.cells, ir.Int(p.first), p.lanes()) })
	s.tables[e] = t
	return t
}

// scatteredLoads lists the loads from which every point of a window takes one short run of cells, at a place that data gives.
func (v *windowLanes) scatteredLoads(s *ir.Sweep) (loads []*ir.Expr) {
	var values []*ir.Expr
	for _, st := range s.Stores {
		if st.Guard == nil {
			values = append(values, st.Value)
		}
	}
	reached := lower.Strict(values...)
	for e := range ir.Walk(values...) {
		if e.Op != ir.OpLoad || !e.Type.IsReal() || !reached[e] || !analysis.ReadsField(e.Args...) {
			continue
		}
		if run := analysis.RunOf(e.Field, e.Args, v.Run); analysis.Cells(run) == analysis.Cells(v.rangesOf(e)) {
			loads = append(loads, e)
		}
	}
	return loads
}

func (v *windowLanes) rangesOf(e *ir.Expr) (ranges []ir.Range) {
	for _, index := range v.indices(e) {
		ranges = append(ranges, v.Ranges[index])
	}
	return ranges
}

func (v *windowLanes) prefetch(b *lower.Block, s *ir.Sweep) {
	for _, e := range v.scatteredLoads(s) {
		first := v.newRun(v.rangesOf(e)).at(0).List(e.Args)
		effect(b, loop.Prefetch, v.host.Pointer(e.Field).Ref(), lower.Offset(e.Field, first))
	}
}
