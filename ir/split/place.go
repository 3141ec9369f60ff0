package split

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// place is where along a cut a point of a sweep lies. The rank that owns the place runs the point.
type place struct {
	// base is a subscript without its rule. The place is base, or base modulo period if that is set.
	base, period *ir.Expr
	// index is set if base is coef times that index plus a host value. A rank then clips the index's range,
	// and otherwise it tests each point.
	index *ir.Var
	coef  int64
	// outside is how far past the ends of the direction base may lie, or unbounded.
	outside int64
	// spill is how far from its place a point writes.
	spill reach
}

const unbounded = -1

// reach is how far a rank touches cells below and above its own. Neither is negative.
type reach struct{ below, above *ir.Expr }

var nowhere = reach{zero, zero}

func (r reach) isNowhere() bool { return r.below.Is(0) && r.above.Is(0) }

func (r reach) union(s reach) reach { return reach{ir.Max(r.below, s.below), ir.Max(r.above, s.above)} }

func (r reach) plus(s reach) reach { return reach{ir.Add(r.below, s.below), ir.Add(r.above, s.above)} }

func (r reach) times(n *ir.Expr) reach { return reach{ir.Mul(r.below, n), ir.Mul(r.above, n)} }

func (r reach) reversed() reach { return reach{r.above, r.below} }

func (r reach) widest() *ir.Expr { return ir.Max(r.below, r.above) }

func around(n *ir.Expr) reach { return reach{n, n} }

// survey notes the range of each index in s.
func (s *splitter) survey(sweep *ir.Sweep) {
	s.ranges = map[*ir.Var]ir.Range{}
	all := slices.Clone(sweep.Ranges)
	for e := range ir.Walk(sweep.Exprs()...) {
		all = append(all, e.Ranges...)
	}
	for _, r := range all {
		if other, ok := s.ranges[r.Index]; ok && (!ir.Equal(r.Lo, other.Lo) || !ir.Equal(r.Hi, other.Hi)) {
			r.Lo, r.Hi = ir.Min(r.Lo, other.Lo), ir.Max(r.Hi, other.Hi)
		}
		s.ranges[r.Index] = r
	}
}

// rangesOf adds to ranges those that exprs depend on, outermost first.
func (s *splitter) rangesOf(ranges []ir.Range, exprs ...*ir.Expr) []ir.Range {
	for _, v := range varsOf(exprs...) {
		if r, ok := s.ranges[v]; ok && !slices.Contains(ir.Indices(ranges), v) {
			ranges = append(s.rangesOf(ranges, r.Lo, r.Hi), r)
		}
	}
	return ranges
}

// placeAt returns the place of the cell that sub names along c. It is exactly that cell, or with nearby set may be
// one beside it.
func (f *frame) placeAt(sub *ir.Expr, c *Cut, nearby bool) *place {
	p := &place{base: ir.Unruled(sub), outside: unbounded, spill: nowhere}
	proves := f.facts.With(f.rangesOf(nil, p.base)...).Prover()
	for _, outside := range []int64{0, 1, 2, 4, 8} {
		if proves(ir.Inside(ir.Plus(p.base, outside), ir.Plus(c.Extent, 2*outside))) {
			p.outside = outside
			break
		}
	}
	switch {
	case !sub.Op.IsRule() || nearby && (sub.Op == ir.OpClamp || p.outside != unbounded):
	case sub.Op == ir.OpWrap:
		p.period = sub.Args[1]
	default:
		return &place{base: sub, spill: nowhere}
	}
	for _, t := range ir.LinearOf(p.base).Terms {
		if t.Coef <= 0 || !ir.IsIndex(t.Atom) || !isHostValue(ir.Sub(p.base, ir.Mul(ir.Int(t.Coef), t.Atom))) || f.clips(t.Atom.Var) {
			continue
		}
		// An index that goes round the ends must meet each place once at most.
		r := f.ranges[t.Atom.Var]
		if p.period == nil || t.Coef == 1 && c.slack == 0 && isHostValue(r.Lo, r.Hi) && proves(ir.AtMost(ir.Sub(r.Hi, r.Lo), c.Extent)) {
			p.index, p.coef = t.Atom.Var, t.Coef
		}
	}
	return p
}

// clips reports whether some place of the frame follows index.
func (f *frame) clips(index *ir.Var) bool {
	return slices.ContainsFunc(f.places, func(p *place) bool { return p != nil && p.index == index })
}

// offset returns how far the cell that sub names is from p, before any rule is applied. exact says that
// the rule is part of the place.
func (p *place) offset(sub *ir.Expr) (offset *ir.Expr, exact bool) {
	if ir.Equal(sub, p.base) {
		return zero, true
	}
	return ir.Sub(ir.Unruled(sub), p.base), false
}

// near returns how far from p the cell of field that sub names along c can be, if a halo can hold it.
func (f *frame) near(field *ir.Field, sub *ir.Expr, c *Cut, p *place) (reach, bool) {
	if p == nil {
		return nowhere, false
	}
	offset, exact := p.offset(sub)
	r, ok := f.bounded(offset, c, p)
	outside := ir.Int(p.outside + c.shortfall(field))
	switch wraps := sub.Op == ir.OpWrap; {
	case !ok:
	case p.period != nil:
		ok = wraps && ir.Equal(sub.Args[1], p.period) || p.index != nil && !sub.Op.IsRule()
	case exact || !sub.Op.IsRule():
	case sub.Op == ir.OpClamp && p.outside == unbounded:
		r = r.union(around(ir.Int(c.slack + 1)))
	case sub.Op == ir.OpClamp:
		r = r.union(around(outside))
	case wraps:
		r, ok = r.plus(around(outside)), p.outside != unbounded
	default:
		r, ok = around(ir.Add(r.widest(), ir.Mul(ir.Int(3), outside))), p.outside != unbounded
	}
	return r, ok
}

// bounded returns the bounds of an offset from p. They may depend on arguments, but not on the length of the grid.
func (f *frame) bounded(offset *ir.Expr, c *Cut, p *place) (reach, bool) {
	offset = ir.Substitute(f.lets)(offset)
	if ir.Uses(offset, ir.Indices(f.rangesOf(nil, p.base))...) {
		return nowhere, false
	}
	lo, hi, ok := f.facts.Extremes(offset, f.rangesOf(nil, offset)...)
	if !ok {
		return nowhere, false
	}
	r := nowhere.union(reach{ir.Sub(zero, ir.Substitute(f.lets)(lo)), ir.Substitute(f.lets)(hi)})
	if p.index == nil {
		return r, areClose(r.widest(), zero)
	}
	return r, f.isGiven(r.widest()) && !ir.Uses(r.widest(), varsOf(c.Extent)...)
}

// mayBeUndefined reports whether e is an operation that has no value for some second arguments.
func mayBeUndefined(e *ir.Expr) bool {
	return e.Op.IsRule() || len(e.Args) == 2 && ir.CheckOf(e) != nil && e.Args[1].Op != ir.OpConst
}

// total returns an expression that can be evaluated wherever known holds, and that equals e wherever e is valid.
// e holds no reduction.
func total(e *ir.Expr, known analysis.Facts) *ir.Expr {
	proves := known.Prover()
	return pass.TopDown(func(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
		if ir.IsFault(e) {
			return ir.Number(e.Type, 0)
		}
		e = rewrite.Operands(e)
		return guarded(e, proves)
	})(e)
}

// guarded returns e where its own operation is valid, and zero elsewhere.
func guarded(e *ir.Expr, proves func(*ir.Expr) bool) *ir.Expr {
	var conds []*ir.Expr
	switch {
	case e.Op == ir.OpLoad:
		for axis, sub := range e.Args {
			conds = append(conds, ir.Inside(sub, e.Field.Axes[axis].Extent))
		}
	case e.Op == ir.OpLookup:
		for axis, sub := range e.Args {
			conds = append(conds, ir.Inside(sub, ir.Int(e.Table.Shape[axis])))
		}
	case e.Op.IsRule():
		if !proves(ir.Less(zero, e.Args[1])) {
			return e.With(e.Args[0], ir.Max(e.Args[1], one))
		}
	case mayBeUndefined(e) && e.Op == ir.OpPow:
		conds = append(conds, ir.New(ir.OpGe, ir.Bool, e.Args[1], ir.Number(e.Args[1].Type, 0)))
	case mayBeUndefined(e):
		conds = append(conds, ir.New(ir.OpNe, ir.Bool, e.Args[1], ir.Number(e.Type, 0)))
	}
	return ir.Select(ir.All(slices.DeleteFunc(conds, proves)...), e, ir.Number(e.Type, 0))
}
