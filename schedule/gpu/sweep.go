package gpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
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
	v, whole := vectorsFor(s), ir.Truth(false)
	// Two cells of 8 bytes at once are no quicker than one after the other.
	if v != nil && (t.choices.Vector == lower.On || t.choices.Vector == lower.Auto && v.lanes > 2 && !isBorder(s, b.Facts)) {
		whole = v.whole()
	}
	b.IfElse(whole, func(block *lower.Block) { t.launchPoints(b.In(block), s, v) }, func(block *lower.Block) { t.launchPoints(b.In(block), s, nil) })
}

// isBorder reports whether s writes only a few layers of a long axis. It then takes little time to run,
// and should take little to compile.
func isBorder(s *ir.Sweep, facts analysis.Facts) bool {
	const few = 32
	if len(s.Stores) == 0 || accumulates(s) {
		return false
	}
	st := s.Stores[0]
	for a, sub := range st.Subs {
		extent := st.Field.Axes[a].Extent
		_, fromEnd := ir.Distance(extent, sub)
		thin := slices.ContainsFunc(s.Ranges, func(r ir.Range) bool {
			return ir.Uses(sub, r.Index) && facts.Proves(atMost(r.Hi, ir.Plus(r.Lo, few)))
		})
		if extent.Op != ir.OpConst && (sub.Op == ir.OpConst || fromEnd || thin) {
			return true
		}
	}
	return false
}

// launchPoints launches the kernel for s, with vectors unless v is nil.
func (t *Target) launchPoints(b *lower.Builder, s *ir.Sweep, v *vectors) {
	points := t.pointsFor(s, v, b.Facts)
	g := t.newGrid(b, s.Ranges[:len(points)], points, t.groupThreads())
	body := b.NewBlock()
	nest := loop.Nest{Sweep: s, Points: g.pointsEach(), Tile: g.tile(s.Ranges)}
	g.each(body, accumulates(s) || len(s.Stores) == 0, func(k *lower.Block) {
		jammed, whole := s, ir.Truth(true)
		for i, r := range g.box {
			if v != nil && i == len(g.box)-1 {
				whole = ir.All(whole, v.aligned(b))
			} else if points[i] > 1 {
				jammed, whole = jam(jammed, r.Index, points[i], g.pace()), ir.All(whole, atMost(g.end(i), r.Hi))
			}
		}
		k.IfElse(whole, func(k *lower.Block) {
			if t.choices.Ahead > 0 && t.hardware.Warp > 0 {
				approachFront(b, k, jammed, t.choices.Ahead-1)
			}
			if v != nil {
				v.emit(b, k, jammed)
			} else {
				k.Ranges(s.Ranges[len(points):], func(k *lower.Block) { k.Point(jammed, writer(b)) })
			}
			nest.Hot = k.Stmts
		}, func(k *lower.Block) { oneByOne(b, k, g, s, 0) })
	})
	nest.Func = kernel(b, nameOf("sweep", s), fmt.Sprintf("The sweep at line %d.", s.Pos.Line), body, g.threads)
	nest.Func.Resident = t.choices.Resident
	g.launch(b, nest.Func)
	b.Describe(nest)
}

// approachFront calls into the cache the cells that s is likely to be the first to read: those furthest
// along each field's first axis. A thread with many loads has registers for only a few at a time, and would
// otherwise wait for memory several times over.
func approachFront(b *lower.Builder, k *lower.Block, s *ir.Sweep, further int) {
	strict := lower.Strict(s.PointExprs()...)
	for _, st := range s.Stores {
		front := map[*ir.Field]*ir.Expr{}
		var fields []*ir.Field
		for e := range ir.Walk(st.Value) {
			if e.Op != ir.OpLoad || !strict[e] || st.Guard != nil && !st.Guard.Is(1) || len(e.Args) < 2 || len(e.Args) != len(st.Subs) || !slices.EqualFunc(e.Args[1:], st.Subs[1:], ir.Equal) || !harmless(e.Args[0]) {
				continue
			}
			if front[e.Field] == nil {
				front[e.Field], fields = e, append(fields, e.Field)
			} else if d, ok := ir.Distance(e.Args[0], front[e.Field].Args[0]); ok && d > 0 {
				front[e.Field] = e
			}
		}
		for _, f := range fields {
			subs := slices.Clone(front[f].Args)
			if further > 0 {
				subs[0] = ir.Min(ir.Plus(subs[0], further), ir.Plus(f.Axes[0].Extent, -1))
			}
			k.Do(loop.Intrinsic(loop.Approach, ir.Void, 0, loop.Address(b.Pointer(f).Ref(), lower.Offset(f, subs))))
		}
	}
}

// oneByOne emits loops over those of a thread's points that lie in the box, along the ranges from i on.
func oneByOne(b *lower.Builder, k *lower.Block, g *grid, s *ir.Sweep, i int) {
	switch {
	case i == len(g.box):
		k.Point(s, writer(b))
	case g.points[i] == 1:
		oneByOne(b, k, g, s, i+1)
	default:
		r, first := g.box[i], g.box[i].Index.Ref()
		if g.origin(i) != r.Lo {
			first = ir.Max(first, r.Lo)
		}
		k.For(r.Index.Name+"_each", first, ir.Min(g.end(i), r.Hi), ir.Int(g.pace()), func(k *lower.Block, index *ir.Expr) {
			oneByOne(b, k, g, ir.Substitute(map[*ir.Var]*ir.Expr{r.Index: index}).Sweep(s), i+1)
		}).Unroll = 1
	}
}

// pointsFor returns how many points a thread takes along each range of the box of s: enough to keep
// several loads in flight and to share those of neighbours, but not so many that it runs out of registers.
func (t *Target) pointsFor(s *ir.Sweep, v *vectors, facts analysis.Facts) []int {
	const wordsPerThread, nodesPerThread, storesPerThread = 128, 800, 12
	points := slices.Repeat([]int{1}, pass.Box(s))
	if len(s.Ranges) == 0 || len(points) < len(s.Ranges) || len(s.Values) > 0 || hasReduction(s.PointExprs()...) {
		return points
	}
	if v != nil {
		points[len(points)-1] = v.lanes
	}
	var open []int // the ranges along which a thread may take several
	for i, r := range s.Ranges[:max(len(points)-1, 1)] {
		if n, known := r.Count().Int(); !known || n >= 16 {
			open = append(open, i)
		}
	}
	if len(open) == 0 || isBorder(s, facts) {
		return points
	}
	if len(t.choices.Points) > 0 {
		for i, n := range t.choices.Points[:min(len(open), len(t.choices.Points))] {
			points[open[i]] = max(n, 1)
		}
		return points
	}
	words, nodes := 0, 0
	for e := range ir.Walk(s.PointExprs()...) {
		if nodes++; e.Op == ir.OpLoad {
			words += wordsOf(e.Type)
		}
	}
	cells := 4
	for cells > 1 && (cells*words > wordsPerThread || cells*nodes > nodesPerThread || cells*len(s.Stores) > storesPerThread) {
		cells /= 2
	}
	if points[open[0]] = cells; len(open) > 1 && v == nil && cells == 4 {
		points[open[0]], points[open[1]] = 2, 2
	}
	return points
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
