package gpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// Sweep implements [lower.Target].
func (t *Target) Sweep(b *lower.Builder, s *ir.Sweep) {
	b.If(lower.NonEmpty(s.Ranges[:pass.Box(s)]), func(block *lower.Block) {
		b := b.In(block)
		switch {
		case t.privatise(b, s):
		case t.reduce(b, s):
		default:
			t.pointwise(b, s)
		}
	})
}

// pointwise launches a kernel in which each point of the box of s belongs to one thread.
func (t *Target) pointwise(b *lower.Builder, s *ir.Sweep) {
	n := pass.Box(s)
	g := newGrid(b, s.Ranges[:n], t.cellsFor(s), t.groupThreads())
	single := func(k *lower.Block, s *ir.Sweep) {
		k.Ranges(s.Ranges[n:], func(k *lower.Block) { k.Point(s, writer(b)) })
	}
	body := b.NewBlock()
	var hot *lower.Block
	g.each(body, accumulates(s) || len(s.Stores) == 0, func(k *lower.Block) {
		if g.cells == 1 {
			hot = k
			single(k, s)
			return
		}
		r := g.box[g.run]
		k.IfElse(ir.Less(ir.Plus(r.Index.Ref(), (g.cells-1)*g.pace()), r.Hi), func(k *lower.Block) {
			hot = k
			k.Point(jam(s, r.Index, g.cells, g.pace()), writer(b))
		}, func(k *lower.Block) {
			k.For(r.Index.Name+"_rest", r.Index.Ref(), r.Hi, ir.Int(g.pace()), func(k *lower.Block, i *ir.Expr) {
				single(k, ir.Substitute(map[*ir.Var]*ir.Expr{r.Index: i}).Sweep(s))
			}).Unroll = 1
		})
	})
	f := kernel(b, nameOf("sweep", s), fmt.Sprintf("The sweep at line %d.", s.Pos.Line), body, g.threads)
	g.launch(b, f)
	if hot != nil {
		b.Describe(loop.Nest{Sweep: s, Func: f, Hot: hot.Stmts, Points: g.cells})
	}
}

// cellsFor returns how many points of s each thread takes: enough to keep several loads in flight and
// to share those of neighbours, but not so many that a thread runs out of registers.
func (t *Target) cellsFor(s *ir.Sweep) int {
	const wordsPerThread, nodesPerThread = 128, 800
	if len(s.Ranges) == 0 || pass.Box(s) < len(s.Ranges) || slices.ContainsFunc(s.Values, lower.CanFault) {
		return 1
	}
	words, nodes := 0, 0
	for e := range ir.Walk(s.PointExprs()...) {
		switch {
		case e.Op.IsReduction():
			return 1
		case e.Op == ir.OpLoad:
			words += wordsOf(e.Type)
		}
		nodes++
	}
	if t.choices.Points > 0 {
		return t.choices.Points
	}
	cells := 4
	for cells > 1 && (cells*words > wordsPerThread || cells*nodes > nodesPerThread) {
		cells /= 2
	}
	if len(s.Stores) > 4 {
		return 1
	}
	return cells
}

// wordsOf is the number of registers that hold a value of type t.
func wordsOf(t ir.Type) int { return (t.Size() + 3) / 4 }

// jam returns a sweep whose one point does the work of n points of s, pace apart along index.
func jam(s *ir.Sweep, index *ir.Var, n, pace int) *ir.Sweep {
	jammed := &ir.Sweep{Pos: s.Pos}
	for i := range n {
		point := lower.Shift(map[*ir.Var]int64{index: int64(i * pace)}).Sweep(s)
		for _, st := range point.Stores {
			st.Guard = ir.All(point.Mask, st.Guard)
			jammed.Stores = append(jammed.Stores, st)
		}
	}
	return jammed
}
