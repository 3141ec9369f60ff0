package pass

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// precomputeReductions gives a sweep of its own to each reduction that several points would repeat.
func precomputeReductions(k *ir.Kernel, o Options) {
	replaceEach(k, func(s *ir.Sweep, known facts) []ir.Stmt {
		reductions := filter(slices.Collect(ir.Walk(s.PointExprs()...)), ir.IsReduction)
		if len(reductions) == 0 {
			return block(s)
		}
		p := precomputer{Options: o, sweep: s, known: known, free: ir.FreeVars{}, ranges: map[*ir.Var][]ir.Range{}, nested: map[*ir.Expr]bool{}}
		if rectangular(s.Ranges) {
			p.sure, _ = evaluated(everyPointRoots(s)...)
		}
		var bodies []*ir.Expr
		for _, e := range reductions {
			bodies = append(bodies, e.Args[0])
			for _, r := range e.Ranges {
				p.ranges[r.Index] = append(p.ranges[r.Index], r)
			}
		}
		for e := range ir.Walk(bodies...) {
			p.nested[e] = true
		}
		result := rewriting(p.precompute).Sweep(s)
		return append(p.before, result)
	})
}

type precomputer struct {
	Options
	sweep *ir.Sweep
	known facts
	free  ir.FreeVars
	// ranges holds the ranges that reductions give to each index.
	ranges map[*ir.Var][]ir.Range
	// sure holds the nodes that every point evaluates, and nested those in the body of a reduction.
	sure, nested map[*ir.Expr]bool
	before       []ir.Stmt
}

// box returns the ranges over which the reduction e takes different values, if the sweep would compute
// each of them several times. A table over several indices of reductions could outgrow every field.
func (p *precomputer) box(e *ir.Expr) ([]ir.Range, bool) {
	indices := filter(p.free.Of(e), func(v *ir.Var) bool { return v.Role == ir.Index })
	outer := p.sweep.Ranges
	used := filter(outer, func(r ir.Range) bool { return slices.Contains(indices, r.Index) })
	if len(used) == len(indices) {
		return used, len(used) < len(outer) || len(outer) == 0 && p.nested[e]
	}
	if len(indices) > 1 || len(outer) == 0 {
		return nil, false
	}
	own := p.ranges[indices[0]]
	return own[:1], all(own, func(r ir.Range) bool { return sameExprs(boundsOf(r), boundsOf(own[0])) })
}

// precompute puts a load in the place of each reduction that is worth computing ahead, innermost first.
func (p *precomputer) precompute(original *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
	e := rewrite.Operands(original)
	if !ir.IsReduction(e) {
		return e
	}
	box, repeated := p.box(original)
	if !repeated || !all(box, isHostRange) {
		return e
	}
	ahead, value := &ir.Sweep{Ranges: box, Pos: p.sweep.Pos}, e
	if e.Op == ir.OpLeast || e.Op == ir.OpGreatest { // the fault of an empty one stays where it is
		value = ir.Select(occupied(e.Ranges), e, zeroOf(e.Type))
	}
	if value = simplified(value, p.known.With(box...)); canFault(value) {
		if !p.sure[original] {
			p.notef(e.Pos, "this %s is computed at every point, since it may fault where its value is not needed", e.Op)
			return e
		}
		ahead.Mask = occupied(p.sweep.Ranges)
	}
	table, subs := bufferFor(box, cmp.Or(e.Name, e.Op.String()), e.Type, e.Pos, p.known)
	ahead.Stores = []ir.Store{{Field: table.Field, Subs: subs, Value: value, Pos: p.sweep.Pos}}
	p.before = append(p.before, table, ahead)
	p.notef(e.Pos, "this %s is computed ahead of the sweep, which would repeat it", e.Op)
	return table.Field.At(subs...)
}

// bufferFor declares a scratch field with a cell for each point of box, and returns a point's subscripts.
func bufferFor(box []ir.Range, name string, elem ir.Type, pos ir.Pos, known facts) (*ir.Declare, []*ir.Expr) {
	var extents, subs []*ir.Expr
	for _, r := range box {
		extents = append(extents, simplified(r.Count(), known))
		subs = append(subs, ir.Div(ir.Sub(r.Index.Ref(), r.Lo), stepOf(r)))
	}
	return scratch(name, elem, pos, extents...), subs
}
