package workload

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

const (
	// maxUnrolled is the most values that a constant range of a reduction or a store may have and still count
	// as written out, and maxCopies the most for all such ranges around one expression.
	maxUnrolled = 64
	maxCopies   = 4096
)

// shape is the loop structure of a sweep, whatever the sizes.
type shape struct {
	// outer holds the repeats that move the sweep across its fields, and then the sweep's own ranges.
	outer    []ir.Range
	counters int
	// inner holds the long ranges of its reductions and stores, by depth. Those of one depth count as one loop.
	inner [][]ir.Range
	// unrolled holds the short ones.
	unrolled map[*ir.Var]ir.Range
	touches  []touch
	free     ir.FreeVars
}

// touch is a load or a store in the source. Its subscripts are without their boundary rules.
type touch struct {
	field *ir.Field
	subs  []*ir.Expr
	write bool
}

func shapeOf(s *ir.Sweep, counters []ir.Range) *shape {
	sh := &shape{unrolled: map[*ir.Var]ir.Range{}, free: ir.FreeVars{}}
	sh.findInner(s)
	unruled := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op.IsRule() {
			return e.Args[0]
		}
		return e
	})
	for e := range ir.Walk(s.PointExprs()...) {
		if e.Op == ir.OpLoad {
			sh.touches = append(sh.touches, touch{e.Field, unruled.List(e.Args), false})
		}
	}
	for _, st := range s.Stores {
		if st.Accumulate {
			sh.touches = append(sh.touches, touch{st.Field, unruled.List(st.Subs), false})
		}
		sh.touches = append(sh.touches, touch{st.Field, unruled.List(st.Subs), true})
	}
	for _, r := range counters {
		moves := func(t touch) bool {
			// A counter that only picks a scalar for each step, such as a source's amplitude, is no loop of the sweep.
			uses := sh.uses(t.subs...)
			return slices.Contains(uses, r.Index) && (t.write || len(s.Ranges) == 0 ||
				slices.ContainsFunc(uses, func(v *ir.Var) bool { return v.Role == ir.Index }))
		}
		if slices.ContainsFunc(sh.touches, moves) && !slices.Contains(ir.Indices(sh.outer), r.Index) {
			sh.outer = append(sh.outer, r)
		}
	}
	sh.counters = len(sh.outer)
	sh.outer = append(sh.outer, s.Ranges...)
	return sh
}

// findInner sorts the ranges within a point into unrolled ones and loops.
func (sh *shape) findInner(s *ir.Sweep) {
	type nesting struct {
		depth  int
		copies int64
	}
	around := map[*ir.Expr]nesting{}
	enter := func(n nesting, ranges []ir.Range, operands []*ir.Expr) {
		n.copies = max(n.copies, 1)
		for _, r := range ranges {
			if count, ok := r.Count().Int(); ok && count <= maxUnrolled && n.copies*count <= maxCopies {
				sh.unrolled[r.Index], n.copies = r, n.copies*max(count, 1)
				continue
			}
			if n.depth == len(sh.inner) {
				sh.inner = append(sh.inner, nil)
			}
			sh.inner[n.depth] = append(sh.inner[n.depth], r)
			n.depth++
		}
		for _, e := range operands {
			around[e] = nesting{max(around[e].depth, n.depth), max(around[e].copies, n.copies)}
		}
	}
	for _, st := range s.Stores {
		enter(nesting{}, st.Ranges, append(slices.Clip(st.Subs), st.Value))
	}
	for _, e := range slices.Backward(slices.Collect(ir.Walk(s.PointExprs()...))) {
		n := around[e]
		if len(e.Ranges) > 0 {
			n.depth = sh.depthOf(e)
		}
		enter(n, e.Ranges, e.Args)
	}
}

// depthOf is the number of inner loops that e must be computed within. A total that is the same in all the
// terms of another is computed once, before them.
func (sh *shape) depthOf(e *ir.Expr) int {
	for depth, ranges := range slices.Backward(sh.inner) {
		if slices.ContainsFunc(sh.free.Of(e), func(v *ir.Var) bool { return slices.Contains(ir.Indices(ranges), v) }) {
			return depth + 1
		}
	}
	return 0
}

// uses lists the variables that exprs depend on.
func (sh *shape) uses(exprs ...*ir.Expr) []*ir.Var {
	var all []*ir.Var
	for _, e := range exprs {
		for _, v := range sh.free.Of(e) {
			if !slices.Contains(all, v) {
				all = append(all, v)
			}
		}
	}
	return all
}

// loops lists the ranges of each loop, outermost first.
func (sh *shape) loops() [][]ir.Range {
	var all [][]ir.Range
	for _, r := range sh.outer {
		all = append(all, []ir.Range{r})
	}
	return append(all, sh.inner...)
}

// jumps is the number of outer loops that change which cell of memory t's subscripts are read from.
func (sh *shape) jumps(t touch) int {
	if !analysis.ReadsField(t.subs...) {
		return 0
	}
	jumps := 0
	for e := range ir.Walk(t.subs...) {
		for l, ranges := range sh.loops() {
			if e.Op == ir.OpLoad && ir.Uses(e, ir.Indices(ranges)...) {
				jumps = max(jumps, l+1)
			}
		}
	}
	return jumps
}
