package gpu

import (
	"fmt"
	"iter"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// Sweep implements [lower.Target].
func (t *Target) Sweep(b *lower.Builder, s *ir.Sweep) {
	b.If(lower.NonEmpty(s.Ranges[:pass.Box(s)]), func(block *lower.Block) {
		if b := b.In(block); !t.contract(b, s) {
			t.sweep(b, s)
		}
	})
}

// sweep lowers a sweep whose box is not empty, point by point.
func (t *Target) sweep(b *lower.Builder, s *ir.Sweep) {
	if !t.plain {
		s = b.JoinTerms(s)
	}
	switch {
	case t.privatise(b, s):
	case t.reduce(b, s):
	case t.storeTogether(b, s):
	case t.transpose(b, s):
	default:
		t.pointwise(b, s)
	}
}

// pointwise launches a kernel in which each point of the box of s belongs to one thread.
func (t *Target) pointwise(b *lower.Builder, s *ir.Sweep) {
	v, whole := vectorsFor(s), ir.Truth(false)
	// Two cells of 8 bytes at once are no quicker than one after the other.
	if v != nil && (t.choices.Vector == lower.On || t.choices.Vector == lower.Auto && v.lanes > 2 && !isBorder(s, b.Facts)) {
		whole = v.whole()
	}
	b.IfElse(whole, func(block *lower.Block) { t.launchPoints(b.In(block), s, t.layoutFor(s, v, b.Facts), v) }, func(block *lower.Block) {
		t.launchFirst(b.In(block), s, t.layoutsFor(s, b.Facts))
	})
}

// launchFirst launches the kernel for s in the first of layouts that applies.
func (t *Target) launchFirst(b *lower.Builder, s *ir.Sweep, layouts []variantLayout) {
	b.IfElse(layouts[0].when, func(block *lower.Block) { t.launchPoints(b.In(block), s, layouts[0].layout, nil) },
		func(block *lower.Block) { t.launchFirst(b.In(block), s, layouts[1:]) })
}

// launchPoints launches the kernel for s, with vectors unless v is nil.
func (t *Target) launchPoints(b *lower.Builder, s *ir.Sweep, l layout, v *vectors) {
	g := t.newGrid(b, s.Ranges[:pass.Box(s)], l)
	body, u := b.NewBlock(), t.newBundler(b)
	body.SumInRuns()
	switch {
	case g.window != nil:
		body.Reducer = g.window.reduce
	case t.choices.Terms == 0:
		body.Reducer = t.lightReducer()
	}
	all, one := u.point, u.point
	if g.shortRules {
		all, one = func(k *lower.Block, s *ir.Sweep) { u.withInterior(k, s, g.backsUp) }, u.atEdge
	}
	nest := loop.Nest{Sweep: s, Points: g.pointsEach(), Tile: g.tile(s.Ranges)}
	g.each(body, accumulates(s) || len(s.Stores) == 0, func(k *lower.Block) {
		jammed, whole := g.jam(k, s, v != nil)
		if v != nil {
			whole = ir.All(whole, v.aligned(b))
		}
		k.IfElse(whole, func(k *lower.Block) {
			if g.approach {
				for _, load := range frontLoads(jammed) {
					approach(k, b.Pointer(load.Field).Ref(), lower.Offset(load.Field, load.Args))
				}
			}
			if v != nil {
				v.emit(b, k, jammed)
			} else {
				k.Ranges(s.Ranges[len(g.box):], func(k *lower.Block) { all(k, jammed) })
			}
			nest.Hot = k.Stmts
		}, func(k *lower.Block) { oneByOne(one, k, g, s, 0) })
	})
	nest.Func = kernel(b, nameOf("sweep", s), fmt.Sprintf("The sweep at line %d.", s.Pos.Line), body, g.threads)
	if t.choices.Terms > 0 && hasReduction(s.PointExprs()...) {
		g.registers = termRegisters
		unrollInnermost(nest.Hot, t.choices.Terms)
	}
	if g.registers > 0 {
		nest.Func.Resident = min(t.hardware.Registers/(g.registers*g.threads), unitGroups/2)
		nest.Func.Greedy = g.window != nil
	}
	u.requireAlignment()
	g.launch(b, nest.Func)
	b.Describe(nest)
}

// termRegisters is enough for the compiler to put the loads of several terms ahead of their arithmetic.
const termRegisters = 168

// unrollInnermost asks for copies of the body of each loop that holds no other.
func unrollInnermost(body []loop.Stmt, copies int) {
	isLoop := func(s loop.Stmt) bool { _, ok := s.(*loop.For); return ok }
	for s := range loop.Statements(body) {
		if f, ok := s.(*loop.For); ok && !slices.ContainsFunc(slices.Collect(loop.Statements(f.Body)), isLoop) {
			f.Unroll = copies
		}
	}
}

// rolled asks for one copy of the body of each loop in stmts, and returns them.
func rolled(stmts []loop.Stmt) []loop.Stmt {
	for s := range loop.Statements(stmts) {
		if f, ok := s.(*loop.For); ok {
			f.Unroll = 1
		}
	}
	return stmts
}

// oneByOne emits loops over those of a thread's points that lie in the box, along the ranges from i on.
func oneByOne(point func(*lower.Block, *ir.Sweep), k *lower.Block, g *grid, s *ir.Sweep, i int) {
	switch {
	case i == len(g.box):
		point(k, s)
	case g.points[i] == 1:
		oneByOne(point, k, g, s, i+1)
	default:
		r, first := g.box[i], g.box[i].Index.Ref()
		if g.origin(i) != r.Lo {
			first = ir.Max(first, r.Lo)
		}
		k.For(r.Index.Name+"_each", first, ir.Min(g.end(i), r.Hi), ir.Int(g.pace()), func(k *lower.Block, index *ir.Expr) {
			oneByOne(point, k, g, ir.Substitute(map[*ir.Var]*ir.Expr{r.Index: index}).Sweep(s), i+1)
		}).Unroll = 1
	}
}

// jam returns a sweep whose one point does the work of all of a thread's, and the condition that they lie in the
// box. Its ranges are those of the thread's first point. With vectors it leaves the last range as it is.
func (g *grid) jam(k *lower.Block, s *ir.Sweep, vectors bool) (jammed *ir.Sweep, whole *ir.Expr) {
	ranges := slices.Clone(s.Ranges)
	jammed, whole = s, ir.Truth(true)
	for i, r := range g.jamOrder() {
		if g.points[i] == 1 || vectors && i == len(g.box)-1 {
			continue
		}
		ranges[i].Hi = ir.Plus(r.Hi, -(g.points[i]-1)*g.pace())
		if g.backsUp {
			first := &ir.Var{Name: r.Index.Name + "_first", Type: ir.I64, Role: ir.Index}
			k.Emit(&loop.Define{Var: first, Value: k.Value(ir.Min(r.Index.Ref(), ir.Plus(ranges[i].Hi, -1)))})
			jammed = ir.Substitute(map[*ir.Var]*ir.Expr{r.Index: first.Ref()}).Sweep(jammed)
			jammed.Mask, ranges[i].Index = ir.AtMost(r.Index.Ref(), first.Ref()), first
		} else {
			whole = ir.All(whole, ir.AtMost(g.end(i), r.Hi))
		}
		jammed = jamAlong(jammed, ranges[i].Index, g.points[i], g.pace())
	}
	result := *jammed
	if result.Ranges = ranges; g.backsUp {
		for _, st := range result.Stores {
			result.Values = append(result.Values, st.Value) // so that all are computed together, whichever are stored
		}
	}
	return &result, whole
}

// jamOrder yields the box's ranges, from the one whose points' stores should follow each other most closely.
// Stores of bytes to one row then leave the first cache together.
func (g *grid) jamOrder() iter.Seq2[int, ir.Range] {
	if g.backsUp {
		return slices.Backward(g.box)
	}
	return slices.All(g.box)
}

// jamAlong returns a sweep whose one point does the work of n points of s, pace apart along index.
func jamAlong(s *ir.Sweep, index *ir.Var, n, pace int) *ir.Sweep {
	jammed := &ir.Sweep{Ranges: s.Ranges, Pos: s.Pos}
	for i := range n {
		point := lower.Shift(map[*ir.Var]int64{index: int64(i * pace)}).Sweep(s)
		for _, st := range point.Stores {
			st.Guard = ir.All(point.Mask, st.Guard)
			jammed.Stores = append(jammed.Stores, st)
		}
	}
	return jammed
}
