package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// windowLast returns s with the ranges of its window, if it has one, after the others, so that threads do not split them.
func windowLast(s *ir.Sweep) *ir.Sweep {
	w := analysis.WindowOf(s)
	if w == nil {
		return s
	}
	moved := *s
	moved.Ranges = slices.Concat(outside(w, s.Ranges), w.Inner(s))
	return &moved
}

func outside(w *analysis.Window, ranges []ir.Range) []ir.Range {
	return slices.DeleteFunc(slices.Clone(ranges), func(r ir.Range) bool { return w.Has(r.Index) })
}

// gridding adds a worker that takes one point at a time, with vectors along the rows of its window. Rules and checks
// are tested once, at the window's corners, and a point that meets one runs in scalar code. It reports whether
// the sweep has a window.
func (n *nest) gridding() bool {
	w := analysis.WindowOf(n.sweep)
	if w == nil || n.vectorBytes == 0 || len(outside(w, n.sweep.Ranges)) == 0 {
		return false
	}
	whole := ir.Truth(true)
	for i, r := range n.box {
		if w.Has(r.Index) {
			whole = ir.All(whole, ir.Compare(ir.OpEq, ir.Sub(n.part[i].Hi, n.part[i].Lo), r.Count()))
			n.unroll[i] = analysis.Cells(n.box[i : i+1])
		}
	}
	point := *n.sweep
	point.Ranges, point.Mask = slices.Concat(n.part, n.sweep.Ranges[len(n.box):]), nil
	edge := n.worker("edge", "for a point whose window meets a rule or a check", func(b *lower.Block) {
		b.Reducer = nil
		b.Ranges(w.Inner(&point), func(b *lower.Block) { b.Point(&point, n.host.Write) })
	})
	inside, needs := assumeInside(n.sweep, w)
	points := outside(w, point.Ranges)
	n.best = n.worker("", "in vectors along each point's window", func(b *lower.Block) {
		b.Ranges(points[:len(points)-1], func(b *lower.Block) {
			n.newWindowLanes(w, inside).inStrips(b, points[len(points)-1], inside, append([]*ir.Expr{whole, n.sweep.Mask}, needs...),
				func(b *lower.Block) { b.If(n.sweep.Mask, func(b *lower.Block) { b.Call(edge, nil) }) })
		})
	})
	n.host.Note(n.sweep.Pos, "each point's window is computed in vectors along its rows")
	return true
}

// assumption drops the guards that a window's corners decide.
type assumption struct {
	*analysis.Window
	free ir.FreeVars
	// needs lists what has been assumed. Each may be evaluated once those before it hold.
	needs []*ir.Expr
	done  map[*ir.Expr]*ir.Expr
	// lets says that every point sums over the window for the sake of its faults.
	lets bool
}

// assumeInside returns s as it is where no rule acts and no check fails in the window, and the conditions for that.
func assumeInside(s *ir.Sweep, w *analysis.Window) (inside *ir.Sweep, needs []*ir.Expr) {
	a := &assumption{Window: w, free: ir.FreeVars{}, done: map[*ir.Expr]*ir.Expr{}}
	a.lets = slices.ContainsFunc(s.Values, a.sums)
	inside = new(*s)
	inside.Mask = nil
	inside.Values, inside.Stores = slices.DeleteFunc(ir.Rewriter(a.value).List(s.Values), func(e *ir.Expr) bool { return !lower.CanFault(e) }), nil
	for _, st := range s.Stores {
		if st.Guard != nil && a.holds(st.Guard) {
			st.Guard = nil
		}
		if st.Guard == nil {
			st.Subs, st.Value = ir.Rewriter(a.value).List(st.Subs), a.value(st.Value)
		}
		inside.Stores = append(inside.Stores, st)
	}
	return inside, a.needs
}

// value rewrites the parts of e that every evaluation reaches.
func (a *assumption) value(e *ir.Expr) *ir.Expr {
	if a.done[e] != nil {
		return a.done[e]
	}
	result := e
	switch {
	case e.Op == ir.OpSelect && (e.Args[2].Op == ir.OpFault || e.Args[0].Op == ir.OpInside && a.moves(e.Args[0])) && a.holds(e.Args[0]):
		result = a.value(e.Args[1])
	case e.Op == ir.OpSelect && a.skips(e):
		cond, arm := e.Args[0], e.Args[1]
		if !a.sums(arm) {
			cond, arm = ir.Not(cond), e.Args[2]
		}
		a.need(a.value(cond))
		result = a.value(arm)
	case e.Op.IsRule() && a.moves(e) && a.holds(ir.Inside(e.Args[0], e.Args[1])):
		result = a.value(e.Args[0])
	case !e.Op.IsLazy() && (!e.Op.IsReduction() || isWindowSum(a.Window, e)):
		result = ir.Rewriter(a.value).Operands(e)
	case e.Op.IsLazy():
		sums := map[*ir.Expr]*ir.Expr{}
		for _, sum := range sureSums(a.Window, e) {
			sums[sum] = a.value(sum)
		}
		result = lower.Replace(sums)(e)
	}
	a.done[e] = result
	return result
}

// skips reports whether choice lets some points skip the window. Those are quick in scalar code.
func (a *assumption) skips(choice *ir.Expr) bool {
	cond := choice.Args[0]
	return !a.lets && !a.moves(cond) && !a.sums(cond) && a.sums(choice.Args[1]) != a.sums(choice.Args[2])
}

// sureSums lists the outermost sums of reals over the window that every evaluation of e reaches.
func sureSums(w *analysis.Window, e *ir.Expr) (sums []*ir.Expr) {
	reached := lower.Strict(e)
	for n := range ir.Walk(e) {
		if reached[n] && isWindowSum(w, n) && n.Type.IsReal() {
			sums = append(sums, n)
		}
	}
	return sums
}

// sums reports whether e holds a sum over the window.
func (a *assumption) sums(e *ir.Expr) bool {
	return ir.Contains(e, func(n *ir.Expr) bool { return isWindowSum(a.Window, n) })
}

// isWindowSum reports whether e is a sum over indices of the window alone.
func isWindowSum(w *analysis.Window, e *ir.Expr) bool {
	return e.Op == ir.OpSum && len(outside(w, e.Ranges)) == 0
}

// holds assumes cond throughout the window, and reports whether it could.
func (a *assumption) holds(cond *ir.Expr) bool {
	switch {
	case cond.Op == ir.OpAndAlso:
		return a.holds(cond.Args[0]) && a.holds(cond.Args[1])
	case cond.Op == ir.OpOrElse && cond.Args[1].Op == ir.OpFault:
		return a.holds(cond.Args[0])
	case !a.moves(cond):
		a.need(a.value(cond))
		return true
	case cond.Op != ir.OpInside && (cond.Op < ir.OpLt || cond.Op > ir.OpGe) || cond.Args[0].Type != ir.I64 || a.moves(cond.Args[1]):
		return false
	}
	lo, hi, ok := analysis.Facts{}.Extremes(a.value(cond.Args[0]), a.ranges(cond)...)
	switch span, fixed := int64(0), false; {
	case !ok:
	case cond.Op == ir.OpInside:
		if span, fixed = ir.Distance(hi, lo); fixed {
			a.need(ir.Inside(lo, ir.Plus(cond.Args[1], -span)))
			break
		}
		fallthrough
	default:
		a.need(cond.With(lo, cond.Args[1]))
		a.need(cond.With(hi, cond.Args[1]))
	}
	return ok
}

func (a *assumption) need(cond *ir.Expr) {
	if !slices.ContainsFunc(a.needs, func(e *ir.Expr) bool { return ir.Equal(e, cond) }) {
		a.needs = append(a.needs, cond)
	}
}

func (a *assumption) moves(e *ir.Expr) bool { return len(a.ranges(e)) > 0 }

// ranges lists those of the window's indices that e uses.
func (a *assumption) ranges(e *ir.Expr) (ranges []ir.Range) {
	for _, v := range a.free.Of(e) {
		if a.Has(v) {
			ranges = append(ranges, a.Ranges[v])
		}
	}
	return ranges
}

// point emits the stores of s, for all the points of its window.
func (v *windowLanes) point(s *ir.Sweep) {
	defer func() { v.hot = v.block().Stmts }()
	inner := v.Inner(s)
	if len(s.Values) > 0 || slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Guard != nil }) {
		v.block().Ranges(inner, func(b *lower.Block) { b.Point(s, v.host.Write) })
		return
	}
	run := v.newRun(v.Run)
	v.loops(slices.DeleteFunc(inner, func(r ir.Range) bool { return run.has(r.Index) }), len(run.segments), func() {
		values := make([][]*ir.Expr, len(s.Stores))
		for i, st := range s.Stores {
			values[i] = v.named(st.Field.Name+"_new", v.vectors(st.Value, run))
		}
		for i, st := range s.Stores {
			for j, p := range run.segments {
				v.store(st, run, p, values[i][j])
			}
		}
	})
}

// store writes one segment of a run: at once if its cells are consecutive, and else in halves.
func (v *windowLanes) store(st ir.Store, run *run, p segment, value *ir.Expr) {
	b := v.block()
	if !run.consecutive(st.Field, st.Subs, p) {
		low, high := p.halves()
		value = b.Let(st.Field.Name+"_part", value)
		v.store(st, run, low, lanesOf(value, 0, low.count))
		v.store(st, run, high, lanesOf(value, low.count, high.count))
		return
	}
	pointer, offset := v.host.Pointer(st.Field).Ref(), v.offset(st.Field, run.at(p.first).List(st.Subs))
	if st.Accumulate {
		value = ir.New(ir.OpAdd, value.Type, loop.VectorAt(pointer, offset, p.lanes()), value)
	}
	b.Store(pointer, offset, value)
}
