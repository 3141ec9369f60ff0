package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// maxGroupVectors is the largest window whose sums are gathered in registers, a part at a time.
	maxGroupVectors = 64
	// trialPoints is how many points of a strip show whether it has groups.
	trialPoints = 12
)

// inGroups handles the count points of a strip. If most of them add to the same window as the one before, as those of
// a dense trajectory do, each such group is summed in registers and added to memory once. If not, singly handles them.
func (v *windowLanes) inGroups(b *lower.Block, s *ir.Sweep, count *ir.Expr, singly func(*lower.Block)) {
	st := s.Stores[0]
	whole := v.newRun(slices.Concat(slices.DeleteFunc(v.Inner(s), func(r ir.Range) bool { return slices.Contains(v.Run, r) }), v.Run))
	corner, _ := v.cornerOf(st.Field, st.Subs)
	if len(s.Stores) > 1 || len(s.Values) > 0 || !st.Accumulate || st.Guard != nil || corner == nil ||
		len(whole.segments) > maxGroupVectors || analysis.Cells(v.Run)%v.width != 0 {
		singly(b)
		return
	}
	corners := v.strip.carry(st.Field.Name+"_corners", corner).Args[0]
	moves := func(i *ir.Expr) *ir.Expr {
		return ir.Convert(ir.I64, ir.Compare(ir.OpNe, loop.At(corners, i), loop.At(corners, ir.Plus(i, -1))))
	}
	tried, moved := b.Let("tried", ir.Min(count, ir.Int(trialPoints))), b.Variable("moves", ir.Int(1))
	b.For("i", ir.Int(1), tried, nil, func(b *lower.Block, i *ir.Expr) { b.Assign(moved, ir.Add(moved.Ref(), moves(i))) })
	b.IfElse(ir.Less(ir.Mul(ir.Int(2), moved.Ref()), tried), func(b *lower.Block) {
		starts, groups := b.Array("group_starts", ir.I64, stripPoints+1, false), b.Variable("groups", ir.Int(1))
		b.Store(starts, ir.Int(0), ir.Int(0))
		b.For("i", ir.Int(1), count, nil, func(b *lower.Block, i *ir.Expr) {
			b.Store(starts, groups.Ref(), i)
			b.Assign(groups, ir.Add(groups.Ref(), moves(i)))
		})
		b.Store(starts, groups.Ref(), count)
		b.For("group", ir.Int(0), groups.Ref(), nil, func(b *lower.Block, g *ir.Expr) {
			v.group(b, st, whole, b.Let("group_start", loop.At(starts, g)), b.Let("group_end", loop.At(starts, ir.Plus(g, 1))))
		})
	}, singly)
}

// group adds the points in the slots from lo to hi, which have the same window.
func (v *windowLanes) group(b *lower.Block, st ir.Store, whole *run, lo, hi *ir.Expr) {
	room := v.registers * 2 / 3
	parts := arith.CeilDiv(len(whole.segments), room)
	for segments := range slices.Chunk(whole.segments, arith.CeilDiv(len(whole.segments), parts)) {
		part := &run{whole.ranges, segments}
		totals := part.totals(b, st.Value.Type)
		v.eachSlot(b, lo, hi, func() { v.addTo(totals, st.Value, part) })
		v.eachSlot(b, lo, ir.Plus(lo, 1), func() {
			for i, p := range segments {
				v.store(st, part, p, totals[i])
			}
		})
	}
}
