package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// stagedPoints is how many points' values are staged at a time, and maxStaged how many values a point may have.
const stagedPoints, maxStaged = 64, 64

// stage gives a sweep that has no vector form, such as a scatter, a worker that computes what it can of some
// points in vectors, and then finishes them one at a time. It reports whether that pays.
func (n *nest) stage() bool {
	if n.plain || n.vectorBytes == 0 || len(n.sweep.Ranges) > len(n.box) || n.sweep.Mask != nil || reduces(n.sweep) {
		return false
	}
	in, s := n.interior(n.withOffsets())
	s = ir.Share().Sweep(s)
	settings, safe := survey{x: in.x, gathers: true}, in.speculable(lower.Strict(n.unconditional(s)...))
	staged := frontier(settings.of(s.PointExprs(), safe), s.PointExprs(), safe)
	vectors := settings.of(staged, safe)
	if len(staged) > maxStaged || weightOf(vectors.vector) <= 2*len(staged) {
		return false
	}
	lanes, last := n.vectorBytes/vectors.widest(), len(n.box)-1
	n.best = n.worker("", "with its arithmetic in vectors", func(b *lower.Block) {
		b.Ranges(n.part[:last], func(b *lower.Block) {
			n.withEdges(b, in, n.unroll, lanes, func(b *lower.Block, row ir.Range) {
				n.stagedRow(b, s, row, staged, func(b *lower.Block) *vectoriser { return vectors.vectoriser(n.host, b, lanes) }, lanes)
			})
		})
	})
	return true
}

func reduces(s *ir.Sweep) bool {
	return slices.ContainsFunc(s.Exprs(), func(e *ir.Expr) bool { return ir.Contains(e, ir.IsReduction) })
}

// withOffsets returns the sweep with one subscript for each store: the place of its cell.
func (n *nest) withOffsets() *ir.Sweep {
	s := *n.sweep
	s.Stores = slices.Clone(s.Stores)
	for i, st := range s.Stores {
		s.Stores[i].Field = n.host.View(st.Field, []ir.Axis{{Extent: st.Field.Cells()}})
		s.Stores[i].Subs = []*ir.Expr{lower.Offset(st.Field, st.Subs)}
	}
	return &s
}

// frontier lists the outermost numbers under roots that vectors can compute, and that are more than a load.
func frontier(s *survey, roots []*ir.Expr, safe func(*ir.Expr) bool) (staged []*ir.Expr) {
	seen := map[*ir.Expr]bool{}
	var visit func(e *ir.Expr)
	visit = func(e *ir.Expr) {
		if seen[e] || !s.varying[e] {
			return
		}
		seen[e] = true
		scalar := func(n *ir.Expr) bool {
			return s.varying[n] && (s.scattered(n) || s.lacksVector(n, safe, nil))
		}
		switch {
		case e.Type.Size() == 1 || ir.Contains(e, scalar) || !safe(e):
			for _, a := range e.Args {
				visit(a)
			}
		case weightOf(s.of([]*ir.Expr{e}, safe).vector) > 1:
			staged = append(staged, e)
		}
	}
	for _, e := range roots {
		visit(e)
	}
	return staged
}

// weightOf estimates the scalar instructions that nodes take, besides their loads.
func weightOf(nodes []*ir.Expr) (weight int) {
	const guarded = 3 // an operation that first tests its operand
	for _, e := range nodes {
		switch {
		case e.Op.IsRule() || e.Op == ir.OpConvert && e.Args[0].Type.IsReal() && e.Type.IsInteger():
			weight += guarded
		case ir.OpSqrt <= e.Op && e.Op <= ir.OpHypot:
			weight += callWeight
		case e.Op != ir.OpLoad && e.Op != ir.OpConvert && e.Op != ir.OpVar:
			weight++
		}
	}
	return weight
}

// stagedRow emits the interior of a row. The points that fill no vector go to the general worker.
func (n *nest) stagedRow(b *lower.Block, s *ir.Sweep, row ir.Range, staged []*ir.Expr, vectorise func(*lower.Block) *vectoriser, lanes int) {
	x := row.Index
	end := b.Let(x.Name+"_end", ir.Sub(row.Hi, ir.Mod(ir.Sub(row.Hi, row.Lo), ir.Int(lanes))))
	b.Hoist(n.unconditional(s), x)
	b.For(x.Name+"_first", row.Lo, end, ir.Int(stagedPoints), func(b *lower.Block, first *ir.Expr) {
		some, place := ir.Range{Index: x, Lo: first, Hi: ir.Min(ir.Plus(first, stagedPoints), end), Step: ir.Int(lanes)}, ir.Sub(x.Ref(), first)
		arrays, ready := make([]*ir.Expr, len(staged)), map[*ir.Expr]*ir.Expr{}
		for i, e := range staged {
			arrays[i] = b.Array("staged", e.Type, stagedPoints, false)
			ready[e] = loop.At(arrays[i], place)
		}
		b.Range(some, func(b *lower.Block) {
			v := vectorise(b)
			for _, cell := range v.loads() {
				if step, _ := stride(cell.Field, cell.Args, x); step > 0 {
					prefetch(n.host, b, cell.Field, lower.Offset(cell.Field, cell.Args), aheadBytes)
				}
			}
			for i, value := range b.Values(ir.Rewriter(v.of).List(staged)...) {
				b.Store(arrays[i], place, value)
			}
		})
		some.Step = nil
		n.hot = b.Range(some, func(b *lower.Block) { n.point(b, lower.Replace(ready).Sweep(s)) }).Body
	})
	b.If(ir.Less(end, row.Hi), func(b *lower.Block) {
		n.call(b, n.general, append(n.block(n.unroll, len(n.box)-1), ir.Range{Lo: end, Hi: row.Hi}), nil)
	})
}
