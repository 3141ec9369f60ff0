package gpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// mostDirect is how many of a point's other loads are on their way while a tile is turned.
const mostDirect = 4

// turning describes a sweep that reads some fields across the rows that it writes, as a transpose does. Each
// thread would read from a line of its own. So a work-group loads a square tile along the rows of those fields,
// and reads it from shared memory along the rows that it writes.
type turning struct {
	sweep *ir.Sweep
	// across is the place of the range that runs along the rows of loads.
	across int
	// The tile has side points along each range. Loads go through it, and direct ones do not.
	side          int
	loads, direct []*ir.Expr
}

// turningOf returns the turning of s, or nil if it has none or its tiles would take more than so many bytes.
func turningOf(s *ir.Sweep, room int) *turning {
	last := len(s.Ranges) - 1
	if last < 1 || pass.Box(s) <= last || !isUniform(s) || hasReduction(s.PointExprs()...) {
		return nil
	}
	n := &turning{sweep: ir.Share().Sweep(s), across: -1, side: 64}
	bytes := 0
	for _, load := range strictLoads(n.sweep) {
		read := []analysis.Access{{Field: load.Field, Subs: load.Args}}
		switch i := slices.IndexFunc(s.Ranges, func(r ir.Range) bool { return contiguity(read, r.Index) > 0 }); {
		case analysis.ReadsField(load.Args...):
		case i >= 0 && (n.across < 0 || i == n.across) && contiguity(read, s.Ranges[last].Index) < 0:
			n.across, n.loads, bytes = i, append(n.loads, load), bytes+load.Type.Size()
		case len(n.direct) < mostDirect:
			n.direct = append(n.direct, load)
		}
	}
	if bytes > 2 {
		n.side /= 2
	}
	if len(n.loads) == 0 || n.side*(n.side+1)*bytes > room {
		return nil
	}
	return n
}

// transpose lowers a sweep that reads across its rows, and reports whether s is one.
func (t *Target) transpose(b *lower.Builder, s *ir.Sweep) bool {
	n := turningOf(s, min(t.hardware.SharedBytes, 40<<10))
	if n == nil || !t.relaysCells() || isBorder(s, b.Facts) {
		return false
	}
	broad := ir.AtMost(ir.Int(n.side*5/8), ir.Min(s.Ranges[n.across].Count(), s.Ranges[len(s.Ranges)-1].Count()))
	b.IfElse(ir.Any(ir.Truth(t.choices.Vector == lower.On), broad),
		func(block *lower.Block) { n.launch(b.In(block), t.groupThreads()) }, func(block *lower.Block) { t.pointwise(b.In(block), s) })
	return true
}

// launch queues a work-group for each tile. Those that follow each other write along one row and then read along one.
func (n *turning) launch(b *lower.Builder, threads int) {
	s, last := n.sweep, len(n.sweep.Ranges)-1
	sides := [2]ir.Range{s.Ranges[n.across], s.Ranges[last]}
	others := slices.Delete(slices.Clone(s.Ranges[:last]), n.across, n.across+1)
	tiles := counts(others)
	for _, r := range sides {
		tiles = append(tiles, b.Let("tiles_"+r.Index.Name, ir.CeilDiv(r.Count(), ir.Int(n.side))))
	}
	k, cells := b.NewBlock(), make([]*ir.Expr, len(n.loads))
	for i, load := range n.loads {
		cells[i] = k.Array(load.Field.Name+"_tile", load.Type, n.side*(n.side+1), true)
	}
	place := k.Values(digits(ir.U32, wide(groupID(0)), tiles)...)
	for i, r := range others {
		k.Emit(&loop.Define{Var: r.Index, Value: nth(r, place[i])})
	}
	var corner, ends [2]*ir.Expr // the first point, and the last place that is in the box
	for i, r := range sides {
		corner[i] = k.Let(r.Index.Name+"_corner", ir.Add(r.Lo, ir.Mul(place[len(others)+i], ir.Int(n.side))))
		ends[i] = k.Let(r.Index.Name+"_last", ir.Convert(ir.I32, ir.Min(ir.Plus(ir.Sub(r.Hi, corner[i]), -1), ir.Int(n.side))))
	}
	// visit deals out the tile's points, with neighbouring threads along one side. Those outside the box repeat its last.
	turns := arith.CeilDiv(n.side*n.side, threads)
	visit := func(side int, body func(k *lower.Block, turn, cell, inside *ir.Expr)) {
		k.For("turn", ir.Int(0), ir.Int(turns), nil, func(k *lower.Block, turn *ir.Expr) {
			point := ir.Add(ir.Mul(turn, ir.Int(threads)), wide(threadID()))
			k.If(ir.Any(ir.Truth(turns*threads == n.side*n.side), ir.Less(point, ir.Int(n.side*n.side))), func(k *lower.Block) {
				var in [2]*ir.Expr
				in[1-side], in[side] = divide(ir.U32, point, ir.Int(n.side))
				inside := ir.Truth(true)
				for i, r := range sides {
					in[i] = k.Let("place", ir.Convert(ir.I32, in[i]))
					inside = ir.All(inside, ir.AtMost(in[i], ends[i]))
					k.Emit(&loop.Define{Var: r.Index, Value: k.Value(ir.Add(corner[i], wide(ir.New(ir.OpMin, ir.I32, in[i], ends[i]))))})
				}
				body(k, turn, k.Let("cell", ir.Add(ir.Mul(in[0], i32(n.side+1)), in[1])), inside)
			})
		}).Unroll = min(turns, 16)
	}
	held := make([]*ir.Expr, len(n.direct))
	for i, load := range n.direct {
		held[i] = k.Array(load.Field.Name+"_held", load.Type, turns, false)
	}
	visit(1, func(k *lower.Block, turn, _, _ *ir.Expr) {
		for i, load := range n.direct {
			k.Store(held[i], turn, load)
		}
	})
	visit(0, func(k *lower.Block, _, cell, _ *ir.Expr) {
		for i, load := range n.loads {
			k.Store(cells[i], cell, load)
		}
	})
	barrier(k)
	visit(1, func(k *lower.Block, turn, cell, inside *ir.Expr) {
		values := map[*ir.Expr]*ir.Expr{}
		for i, load := range n.loads {
			values[load] = loop.At(cells[i], cell)
		}
		for i, load := range n.direct {
			values[load] = loop.At(held[i], turn)
		}
		k.If(inside, func(k *lower.Block) { k.Point(lower.Replace(values).Sweep(s), writer(b)) })
	})
	f := kernel(b, nameOf("turn", s), fmt.Sprintf("The sweep at line %d, which turns tiles in shared memory.", s.Pos.Line), k, threads)
	b.Launch(f, [3]*ir.Expr{ir.Mul(ir.Int(1), tiles...)}, nil)
	b.Describe(loop.Nest{Sweep: s, Func: f, Hot: f.Body, Points: 1})
}
