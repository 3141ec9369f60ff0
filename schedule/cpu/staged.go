package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// stagedPoints is how many points' values are staged at a time, and maxStaged how many values a point may have.
const stagedPoints, maxStaged = 64, 64

// fetchedPoints is how far ahead of a point the cells that data picks from a large field are called in.
const fetchedPoints = 256

// unrolledNodes is about how many nodes one pass over staged points holds.
const unrolledNodes = 96

// staging takes a sweep that has no vector form, such as a scatter, through two loops. The first computes what
// it can of some points in vectors, their checks among it, and the second finishes them one at a time.
type staging struct {
	*nest
	in *interior
	// checked is the sweep in the interior, and clean the same where all of tests hold.
	checked, clean *ir.Sweep
	tests, staged  []*ir.Expr
	vectors        *survey
}

// stage gives the nest a worker that stages its points, and reports whether that pays.
func (n *nest) stage() bool {
	if n.plain || n.vectorBytes == 0 || len(n.sweep.Ranges) > len(n.box) || n.sweep.Mask != nil || reduces(n.sweep) {
		return false
	}
	in, s := n.interior(n.withOffsets())
	s = ir.Share().Sweep(s)
	safe := in.speculable(lower.Strict(n.unconditional(s)...))
	g := n.stagingOf(in, s, safe)
	if len(g.staged) > maxStaged || len(g.tests) == 0 && weightOf(g.vectors.vector) <= 2*len(g.staged) {
		return false
	}
	if in, s, safe := n.shortened(in, s, safe); in != nil {
		if short := n.stagingOf(in, s, safe); short.vectors.widest() < g.vectors.widest() {
			g = short
		}
	}
	lanes := n.vectorBytes / g.vectors.widest()
	n.best = n.worker("", "with its checks and arithmetic in vectors", func(b *lower.Block) {
		b.Ranges(n.part[:len(n.box)-1], func(b *lower.Block) {
			n.withEdges(b, g.in, n.unroll, lanes, func(b *lower.Block, row ir.Range) { g.row(b, row, lanes) })
		})
	})
	return true
}

func (n *nest) stagingOf(in *interior, s *ir.Sweep, safe func(*ir.Expr) bool) *staging {
	g := &staging{nest: n, in: in, checked: s}
	all := survey{x: in.x, gathers: true}.of(s.PointExprs(), safe)
	passed := map[*ir.Expr]*ir.Expr{}
	for _, c := range expectations(s) {
		if all.varying[c] && passed[c] == nil && all.computes(c, safe) {
			g.tests, passed[c] = append(g.tests, c), ir.Truth(true)
		}
	}
	g.clean = tidied(ir.Rewrite(decided).Sweep(lower.Replace(passed).Sweep(s)))
	g.staged = frontier(all.of(g.clean.PointExprs(), safe), g.clean.PointExprs(), safe)
	g.vectors = all.of(slices.Concat(g.tests, g.staged), safe)
	return g
}

// expectations lists the conditions of s that nearly always hold: those of its checks and its guards.
func expectations(s *ir.Sweep) (all []*ir.Expr) {
	for e := range ir.Walk(s.PointExprs()...) {
		if (e.Op == ir.OpSelect || e.Op == ir.OpOrElse) && ir.IsFault(e.Args[len(e.Args)-1]) {
			all = append(all, conjuncts(e.Args[0])...)
		}
	}
	for _, st := range s.Stores {
		all = append(all, conjuncts(st.Guard)...)
	}
	return all
}

func reduces(s *ir.Sweep) bool {
	return slices.ContainsFunc(s.Exprs(), func(e *ir.Expr) bool { return ir.Contains(e, ir.IsReduction) })
}

// withOffsets returns the sweep with one subscript for each store: the place of its cell.
func (n *nest) withOffsets() *ir.Sweep {
	s := *n.sweep
	s.Stores = slices.Clone(s.Stores)
	for i, st := range s.Stores {
		s.Stores[i].Field = flatView(n.host, st.Field)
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
		switch {
		case e.Type.Size() == 1 || isWidened(e) || !s.computes(e, safe):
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

// computes reports whether e can be computed ahead, in vectors that no scalar code has a part in.
func (s *survey) computes(e *ir.Expr, safe func(*ir.Expr) bool) bool {
	return !ir.Contains(e, func(n *ir.Expr) bool {
		return ir.IsFault(n) || s.varying[n] && (s.scattered(n) || s.lacksVector(n, safe, nil))
	}) && safe(e)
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

// row emits the interior of a row. The points that fill no vector go to the general worker.
func (g *staging) row(b *lower.Block, row ir.Range, lanes int) {
	x := row.Index
	end := b.Let(x.Name+"_end", ir.Sub(row.Hi, ir.Mod(ir.Sub(row.Hi, row.Lo), ir.Int(lanes))))
	b.Hoist(g.unconditional(g.checked), x)
	b.For(x.Name+"_first", row.Lo, end, ir.Int(stagedPoints), func(b *lower.Block, first *ir.Expr) {
		some := ir.Range{Index: x, Lo: first, Hi: b.Let(x.Name+"_last", ir.Min(ir.Plus(first, stagedPoints), end))}
		g.fetchPicked(b, some, row.Hi)
		ready, failed := g.ahead(b, some, lanes)
		b.IfElse(failed, func(b *lower.Block) {
			b.Range(some, func(b *lower.Block) { g.point(b, ready.Sweep(g.checked)) })
		}, func(b *lower.Block) {
			clean, copies := ready.Sweep(g.clean), lanes
			for copies > 1 && copies*len(slices.Collect(ir.Walk(clean.PointExprs()...))) > unrolledNodes {
				copies /= 2
			}
			b.For(x.Name+"_next", some.Lo, some.Hi, ir.Int(copies), func(b *lower.Block, next *ir.Expr) {
				points := b.For("turn", ir.Int(0), ir.Int(copies), nil, func(b *lower.Block, turn *ir.Expr) {
					b.Emit(&loop.Define{Var: x, Value: ir.Add(next, turn)})
					g.point(b, clean)
				})
				points.Unroll, g.hot = copies, points.Body
			})
		})
	})
	b.If(ir.Less(end, row.Hi), func(b *lower.Block) {
		g.call(b, g.general, append(g.block(g.unroll, len(g.box)-1), ir.Range{Lo: end, Hi: row.Hi}), nil)
	})
}

// ahead emits the vectors for some points. It returns the Rewriter that reads what they have staged, and the
// condition that a test has failed.
func (g *staging) ahead(b *lower.Block, some ir.Range, lanes int) (ready ir.Rewriter, failed *ir.Expr) {
	arrays, cells, place := make([]*ir.Expr, len(g.staged)), map[*ir.Expr]*ir.Expr{}, ir.Sub(some.Index.Ref(), some.Lo)
	for i, e := range g.staged {
		arrays[i] = b.Array("staged", e.Type, stagedPoints, false)
		cells[e] = loop.At(arrays[i], place)
	}
	var passed *ir.Var
	if failed = ir.Truth(false); len(g.tests) > 0 {
		passed = b.Variable("passed", lower.Splat(ir.Number(map[int]ir.Type{4: ir.I32, 8: ir.I64}[g.vectors.widest()], -1), lanes))
		failed = anyLane(ir.New(ir.OpNot, passed.Type, passed.Ref()))
	}
	some.Step = ir.Int(lanes)
	b.Range(some, func(b *lower.Block) {
		g.fetchStreams(b, lanes)
		v := g.vectors.vectoriser(g.host, b, lanes)
		all := ir.Rewriter(v.of).List(g.staged)
		if passed != nil {
			mask := passed.Ref()
			for _, test := range g.tests {
				mask = logic(ir.OpAnd, []*ir.Expr{mask, v.of(test)})
			}
			all = append(all, mask)
		}
		for i, value := range b.Values(all...) {
			if i < len(arrays) {
				b.Store(arrays[i], place, value)
			} else {
				b.Assign(passed, value)
			}
		}
	})
	return lower.Replace(cells), failed
}

// fetchStreams calls in the cells that later vectors of points pass through in order.
func (g *staging) fetchStreams(b *lower.Block, lanes int) {
	seen := map[*ir.Var]bool{}
	for _, cell := range slices.AppendSeq(lower.Targets(g.clean.Stores), ir.Walk(g.checked.PointExprs()...)) {
		if !ir.IsLoad(cell) || seen[g.host.Pointer(cell.Field)] {
			continue
		}
		step, _ := stride(cell.Field, cell.Args, g.in.x)
		if step <= 0 || step > maxStride || slices.ContainsFunc(ir.Substitute(map[*ir.Var]*ir.Expr{g.in.x: ir.Int(0)}).List(cell.Args), func(e *ir.Expr) bool { return !g.in.perRow(e) }) {
			continue
		}
		seen[g.host.Pointer(cell.Field)] = true
		for line := 0; line < int(step)*cell.Type.Size()*lanes; line += lineBytes {
			prefetch(g.host, b, cell.Field, lower.Offset(cell.Field, cell.Args), aheadBytes+line)
		}
	}
}

// fetchPicked calls in the cells of large fields that a table of subscripts names for later points, below end.
func (g *staging) fetchPicked(b *lower.Block, some ir.Range, end *ir.Expr) {
	reached := lower.Strict(g.unconditional(g.checked)...)
	for cell := range ir.Walk(g.clean.PointExprs()...) {
		if !ir.IsLoad(cell) || len(cell.Args) != 1 || !isWidened(cell.Args[0]) && !ir.IsLoad(cell.Args[0]) {
			continue
		}
		entry := loadOf(cell.Args[0])
		if !ir.IsLoad(entry) || !reached[entry] || !ir.Uses(entry, g.in.x) || analysis.ReadsField(entry.Args...) || lower.CanFault(entry) {
			continue
		}
		b.If(ir.Less(cache(2), ir.Mul(ir.Int(cell.Type.Size()), cell.Field.Cells())), func(b *lower.Block) {
			later := ir.Range{Index: some.Index, Lo: ir.Plus(some.Lo, fetchedPoints), Hi: ir.Min(ir.Plus(some.Hi, fetchedPoints), end)}
			b.Range(later, func(b *lower.Block) { prefetch(g.host, b, cell.Field, cell.Args[0], 0) }).Unroll = chains
		})
	}
}
