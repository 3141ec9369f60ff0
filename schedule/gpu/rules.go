package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// A boundary rule that is valid at any distance has a branch, so a thread waits for each of its loads in turn, and its
// 64-bit arithmetic takes registers from all the threads. Where rules are most of a sweep's work, it therefore
// has a kernel with short ones, for subscripts that are less than an axis' length outside. In that kernel, threads
// away from the edges run a variant without any, whose loads lie at constant distances from each other.

const (
	// longAxis is an extent along which few warps hold threads at an edge. Those run both variants.
	longAxis = 128
	// ruleInstructions is about what a rule costs, with the addresses that follow from it.
	ruleInstructions = 16
)

// shortRules returns the host's condition that short rules are valid in s, or nil if s should have no kernel with them.
func shortRules(s *ir.Sweep, known analysis.Facts) *ir.Expr {
	rules, arithmetic, without := 0, 0, ir.Rewrite(unruled)
	for e := range ir.Walk(s.PointExprs()...) {
		switch {
		case isRule(e):
			rules++
		case isRule(without.Operands(e)): // a rule of a rule, which would be shortened unchecked
			return nil
		case e.Type.IsReal() && e.Op != ir.OpLoad && len(e.Args) > 0:
			arithmetic += wordsOf(e.Type)
		}
	}
	if rules*ruleInstructions <= arithmetic || len(s.Ranges) == 0 || pass.Box(s) < len(s.Ranges) {
		return nil
	}
	cond := ir.Truth(true)
	for _, r := range reaches(s, s.Ranges, known) {
		if r.least == nil {
			return nil
		}
		near := ir.All(ir.Less(ir.Sub(ir.Int(0), r.extent), r.least), ir.Less(r.most, ir.Plus(ir.Add(r.extent, r.extent), -1)))
		cond = ir.All(cond, ir.Less(r.extent, ir.Int(narrowLimit)), near)
	}
	for _, f := range ruledFields(s) {
		cond = ir.All(cond, ir.Less(f.Cells(), ir.Int(int64(1)<<32)))
	}
	return cond
}

func isRule(e *ir.Expr) bool {
	return (e.Op.IsRule() || e.Op == ir.OpInside) && lower.AllHarmless(e.Args[0]) && lower.AllHarmless(e.Args[1])
}

// unruled returns what a rule gives for a subscript that lies inside its axis, and any other node as it is.
func unruled(e *ir.Expr) *ir.Expr {
	switch {
	case !isRule(e):
		return e
	case e.Op == ir.OpInside:
		return ir.Truth(true)
	}
	return e.Args[0]
}

// reach is the least and the greatest of some subscripts of one axis that are a constant distance apart.
// Those are nil if they are unknown.
type reach struct{ least, most, extent *ir.Expr }

// reaches returns those of the rules of s, over some ranges and over those of its reductions.
func reaches(s *ir.Sweep, ranges []ir.Range, known analysis.Facts) (all []reach) {
	nodes := slices.Collect(ir.Walk(s.PointExprs()...))
	for _, e := range nodes {
		ranges = append(slices.Clip(ranges), e.Ranges...)
	}
	for _, e := range nodes {
		if !isRule(e) {
			continue
		}
		sub, extent := e.Args[0], e.Args[1]
		least, most, ok := known.Extremes(sub, slices.DeleteFunc(slices.Clone(ranges), func(r ir.Range) bool { return !ir.Uses(sub, r.Index) })...)
		if !ok || ir.Uses(extent, ir.Indices(ranges)...) {
			return []reach{{}}
		}
		i := slices.IndexFunc(all, func(r reach) bool {
			_, beside := ir.Distance(least, r.least)
			return beside && ir.Equal(extent, r.extent)
		})
		if i < 0 {
			all = append(all, reach{least, most, extent})
		} else {
			all[i].least, all[i].most = ir.Min(all[i].least, least), ir.Max(all[i].most, most)
		}
	}
	return all
}

// ruledFields lists the fields that s reads under a rule.
func ruledFields(s *ir.Sweep) (fields []*ir.Field) {
	for e := range ir.Walk(s.PointExprs()...) {
		if e.Op == ir.OpLoad && !slices.Contains(fields, e.Field) && slices.ContainsFunc(e.Args, isRule) {
			fields = append(fields, e.Field)
		}
	}
	return fields
}

// withInterior emits both variants of a thread's points, which s has as one.
func (u *bundler) withInterior(k *lower.Block, s *ir.Sweep, backsUp bool) {
	proves := u.host.Facts.With(s.Ranges...).Prover()
	s = ir.Share().Sweep(ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if isRule(e) && proves(ir.Inside(e.Args[0], e.Args[1])) { // where one point reads the cell of another
			return unruled(e)
		}
		return e
	}).Sweep(s))
	inside := ir.Truth(true)
	for _, r := range reaches(s, nil, u.host.Facts) {
		if r.least == nil {
			inside = ir.Truth(false)
			break
		}
		if inside = ir.All(inside, ir.AtMost(ir.Int(0), r.least), ir.Less(r.most, r.extent)); ir.Uses(r.least, s.Ranges[len(s.Ranges)-1].Index) {
			inside = ir.All(inside, ir.AtMost(ir.Int(longAxis), r.extent))
		}
	}
	interior := ir.Rewrite(unruled).Sweep(s)
	if backsUp {
		inside = ir.All(inside, s.Stores[0].Guard) // that of the first point
		for i := range interior.Stores {
			interior.Stores[i].Guard = nil
		}
	}
	k.IfElse(inside, func(k *lower.Block) { u.point(k, interior) }, func(k *lower.Block) { u.atEdge(k, s) })
}

// atEdge emits a point of s with short rules, and with offsets of 32 bits into their fields.
func (u *bundler) atEdge(k *lower.Block, s *ir.Sweep) {
	fields := ruledFields(s)
	u.point(k, ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpLoad || !slices.Contains(fields, e.Field) {
			return e
		}
		offset := ir.Convert(ir.U32, e.Args[0])
		for a, sub := range e.Args[1:] {
			offset = ir.Add(ir.Mul(offset, ir.Convert(ir.U32, e.Field.Axes[a+1].Extent)), ir.Convert(ir.U32, sub))
		}
		return loop.At(u.host.Pointer(e.Field).Ref(), wide(offset)).Named(e.Name)
	}).Sweep(u.loads(ir.Rewrite(shortRule).Sweep(s))))
}

// shortRule returns the short form of a rule, and any other node as it is.
func shortRule(rule *ir.Expr) *ir.Expr {
	if !isRule(rule) {
		return rule
	}
	i, n := ir.Convert(ir.I32, rule.Args[0]), ir.Convert(ir.I32, rule.Args[1])
	unsigned := func(e *ir.Expr) *ir.Expr { return ir.Convert(ir.U32, e) }
	least := func(a, b *ir.Expr) *ir.Expr { return ir.New(ir.OpMin, a.Type, a, b) }
	switch last := ir.Sub(n, i32(1)); rule.Op {
	case ir.OpInside:
		return ir.Less(unsigned(i), unsigned(n))
	case ir.OpClamp:
		return wide(ir.New(ir.OpMax, ir.I32, least(i, last), i32(0)))
	case ir.OpMirror:
		i = ir.New(ir.OpAbs, ir.I32, i)
		return wide(least(i, ir.Sub(ir.Add(last, last), i)))
	}
	// Of the three candidates, those that are negative are great when unsigned.
	i, n = unsigned(i), unsigned(n)
	return wide(least(i, least(ir.Add(i, n), ir.Sub(i, n))))
}
