package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// maxAxes is the most axes that a blocked grid may have.
const maxAxes = 4

// offset has a number for each axis of a grid, outermost first.
type offset [maxAxes]int

// step is one step of a time loop, restated so that any cell can compute it by itself: every statement
// becomes a function of the cell's coordinates and of the layers near it, which gives the old value
// wherever the statement does not write.
type step struct {
	axes     []axis
	channels []*channel
	stages   []*stage
	// checks holds the sweeps that run once beforehand, only for their faults.
	checks []*ir.Sweep
	// number counts the steps from 0, and due stands for the condition that the loop has that many.
	number, due *ir.Var
	// owned stands for the condition that this work-group answers for the cell, so that its values are right.
	owned *ir.Var
}

// axis is one direction of the grid.
type axis struct {
	// coord is a cell's coordinate. If the axis has a period, it lies below that.
	coord          *ir.Var
	extent, period *ir.Expr
	// clear is where no cell needs a boundary rule, or lies in a statement along the grid's edge.
	clear span
}

// circles reports whether s is the whole of a periodic axis.
func (a axis) circles(s span) bool { return a.period != nil && s.lo.Is(0) && ir.Equal(s.hi, a.period) }

// span is the coordinates from lo to below hi.
type span struct{ lo, hi *ir.Expr }

func (s span) meet(t span) span { return span{ir.Max(s.lo, t.lo), ir.Min(s.hi, t.hi)} }

func (s span) holds(at *ir.Expr) *ir.Expr { return ir.All(ir.AtMost(s.lo, at), ir.Less(at, s.hi)) }

// region is a box of cells, which is empty unless when holds.
type region struct {
	when  *ir.Expr
	spans []span
}

// layer is a value at every cell of the grid.
type layer struct {
	name string
	elem ir.Type
}

// channel is the cells of a field that lie on the grid, for one choice of its other subscripts.
type channel struct {
	field *ir.Field
	// subs name the cell at the coordinates.
	subs []*ir.Expr
	// along holds the axis of the field that runs along each of the grid.
	along   []int
	extents region
	// before and after are its values at the start and the end of a step.
	before, after *layer
	written       bool
}

// tap is the value of a layer at a constant distance from the cell. Var stands for it in expressions.
type tap struct {
	*ir.Var
	layer *layer
	at    offset
}

// test is a condition on the cell's coordinate along one axis, the same in every step. Var stands for it
// in the expressions that are right anywhere.
type test struct {
	*ir.Var
	axis int
	cond *ir.Expr
}

// variant selects one of the two forms of a stage.
type variant int

const (
	// anywhere is right for every cell.
	anywhere variant = iota
	// interior is right for cells in the clear part of each axis and outside every local stage. It tests no coordinate.
	interior
)

// stage computes some layers, or writes to fields that the loop never reads.
type stage struct {
	region region
	// within stands for the condition that the cell is in the region.
	within *ir.Var
	// local marks a stage that works on a small part of the grid, and marginal one that works along its edge.
	local, marginal bool
	// list is set for a local stage whose points are listed.
	list *list
	// helper marks a stage that computes part of a later one's sum. It has no region.
	helper bool
	// pinned holds, along each axis, the coordinate of a stage that has only one.
	pinned [maxAxes]*ir.Expr

	taps    []tap
	tests   []test
	results []*layer
	values  [2][]*ir.Expr // for each variant, one for each result
	outlets [2][]ir.Store
}

// exprs lists what a variant of s evaluates.
func (s *stage) exprs(v variant) []*ir.Expr {
	return append((&ir.Sweep{Stores: s.outlets[v]}).PointExprs(), s.values[v]...)
}

// tap returns the expression that stands for l at a distance.
func (s *stage) tap(l *layer, at offset) *ir.Expr {
	i := slices.IndexFunc(s.taps, func(t tap) bool { return t.layer == l && t.at == at })
	if i < 0 {
		i, s.taps = len(s.taps), append(s.taps, tap{&ir.Var{Name: l.name, Type: l.elem}, l, at})
	}
	return s.taps[i].Ref()
}

// tapsOf lists the taps that a variant of s uses.
func (s *stage) tapsOf(v variant) []tap {
	used := map[*ir.Var]bool{}
	for e := range ir.Walk(s.exprs(v)...) {
		used[e.Var] = true
	}
	return slices.DeleteFunc(slices.Clone(s.taps), func(t tap) bool { return !used[t.Var] })
}

// addsAtomically reports whether a stage accumulates into an outlet.
func (s *step) addsAtomically() bool {
	return slices.ContainsFunc(s.stages, func(st *stage) bool {
		return slices.ContainsFunc(st.outlets[anywhere], func(outlet ir.Store) bool { return outlet.Accumulate })
	})
}

func (s *step) coords() []*ir.Var {
	coords := make([]*ir.Var, len(s.axes))
	for i, a := range s.axes {
		coords[i] = a.coord
	}
	return coords
}

// finish works out the extent and the clear part of each axis, and the interior variant of each stage.
func (s *step) finish() {
	for i := range s.axes {
		a := &s.axes[i]
		a.clear = s.channels[0].extents.spans[i]
		a.extent = a.clear.hi
		for _, c := range s.channels {
			a.extent, a.clear = ir.Max(a.extent, c.extents.spans[i].hi), a.clear.meet(c.extents.spans[i])
		}
	}
	for _, st := range s.stages {
		if st.local {
			st.marginal = s.exclude(st.region)
		}
		// The interior lies in the stage's box and its step is due, but an if around the sweep must still be asked.
		runs := ir.Substitute(map[*ir.Var]*ir.Expr{s.due: ir.Truth(true)})(ir.All(ir.Truth(!st.local), st.region.when))
		put := ir.Substitute(map[*ir.Var]*ir.Expr{st.within: runs})
		fold, assume := ir.Rewrite(foldConditions), ir.Rewrite(func(e *ir.Expr) *ir.Expr { return foldConditions(s.assumeClear(e)) })
		simplify := ir.Rewriter(func(e *ir.Expr) *ir.Expr { return assume(fold(put(e))) })
		st.values[interior] = simplify.List(st.values[anywhere])
		if !st.local {
			st.outlets[interior] = simplify.Sweep(&ir.Sweep{Stores: st.outlets[anywhere]}).Stores
		}
		st.values[anywhere] = ir.Rewrite(func(e *ir.Expr) *ir.Expr { return s.nameTest(st, e) }).List(st.values[anywhere])
	}
}

// nameTest returns the variable of one of st's tests if e is the condition of a boundary rule, and else e.
func (s *step) nameTest(st *stage, e *ir.Expr) *ir.Expr {
	guard := e
	if e.Op == ir.OpEq && e.Args[0].Op.IsRule() {
		guard = e.Args[0]
	}
	a, _, ok := s.guarded(guard)
	if e.Type != ir.Bool || !ok {
		return e
	}
	if guard != e {
		_, beside := ir.Distance(e.Args[1], s.axes[a].coord.Ref())
		if !beside || !slices.ContainsFunc(s.channels, func(c *channel) bool { return ir.Equal(c.extents.spans[a].hi, guard.Args[1]) }) {
			return e
		}
	}
	i := slices.IndexFunc(st.tests, func(t test) bool { return ir.Equal(t.cond, e) })
	if i < 0 {
		i, st.tests = len(st.tests), append(st.tests, test{&ir.Var{Name: "holds", Type: ir.Bool}, a, e})
	}
	return st.tests[i].Ref()
}

// guarded returns the axis and the distance of the neighbour whose coordinate e guards, if it does.
func (s *step) guarded(e *ir.Expr) (a int, d int64, ok bool) {
	if e.Op != ir.OpInside && !e.Op.IsRule() || !s.invariant(e.Args[1]) {
		return 0, 0, false
	}
	for a, axis := range s.axes {
		if d, ok := ir.Distance(e.Args[0], axis.coord.Ref()); ok {
			return a, d, true
		}
	}
	return 0, 0, false
}

// exclude takes r out of the clear part of an axis if it lies at one of its ends, and reports whether it does.
func (s *step) exclude(r region) bool {
	const margin = 16
	for i := range s.axes {
		a := &s.axes[i]
		if end, ok := r.spans[i].hi.Int(); ok && end <= margin {
			a.clear.lo = ir.Max(a.clear.lo, r.spans[i].hi)
			return true
		}
		if d, ok := ir.Distance(a.extent, r.spans[i].lo); ok && d <= margin {
			a.clear.hi = ir.Min(a.clear.hi, r.spans[i].lo)
			return true
		}
	}
	return false
}

// assumeClear drops a guard on a neighbour's coordinate, and narrows the clear part of its axis to match.
func (s *step) assumeClear(e *ir.Expr) *ir.Expr {
	a, d, ok := s.guarded(e)
	if !ok {
		return e
	}
	s.axes[a].clear = s.axes[a].clear.meet(span{ir.Int(-d), ir.Plus(e.Args[1], -d)})
	if e.Op == ir.OpInside {
		return ir.Truth(true)
	}
	return e.Args[0]
}

// invariant reports whether e is the same for every cell and step, and may be evaluated anywhere.
func (s *step) invariant(e *ir.Expr) bool {
	for _, st := range s.stages {
		if slices.ContainsFunc(st.taps, func(t tap) bool { return ir.Uses(e, t.Var) }) {
			return false
		}
	}
	return lower.AllHarmless(e) && !ir.Uses(e, append(s.coords(), s.number)...)
}

// foldConditions decides a condition or a choice whose operands have become known.
func foldConditions(e *ir.Expr) *ir.Expr {
	switch {
	case e.Op.IsComparison():
		return ir.Compare(e.Op, e.Args[0], e.Args[1])
	case e.Op == ir.OpAndAlso:
		return ir.All(e.Args...)
	case e.Op == ir.OpOrElse:
		return ir.Any(e.Args...)
	case e.Op == ir.OpNot && e.Args[0].Op == ir.OpConst:
		return ir.Not(e.Args[0])
	case e.Op == ir.OpSelect && e.Args[0].Op == ir.OpConst:
		return ir.Select(e.Args[0], e.Args[1], e.Args[2])
	}
	return e
}
