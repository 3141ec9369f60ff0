package split

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/pass"
)

// localiser rewrites a task for the parts of its fields. An index that a place follows cell by cell comes to count
// from the part's origin, so that the subscripts of a stencil keep their form.
type localiser struct {
	*splitter
	*task
	// rings holds the cuts along which the rank also runs places that lie round the ends of the axis.
	rings cutSet
	// global holds the old value of each such index.
	global  map[*ir.Var]*ir.Expr
	rewrite ir.Rewriter
}

// ringsOf returns the cuts along which the places of t go round the ends.
func (s *splitter) ringsOf(t *task, deep bool) (rings cutSet) {
	for i, p := range t.places {
		if p != nil && (deep && s.Cuts[i].wraps || p.index != nil && p.period != nil) {
			rings |= 1 << i
		}
	}
	return rings
}

// home is the places along cut i that the rank owns.
func (s *splitter) home(i int, rings cutSet) span {
	if rings>>i&1 == 1 {
		return s.Cuts[i].ring
	}
	return s.Cuts[i].own
}

// run adds the points of t whose places lie within a span along each cut.
func (s *splitter) run(out *code, t *task, within []span, rings cutSet) {
	l := &localiser{splitter: s, task: t, rings: rings, global: map[*ir.Var]*ir.Expr{}}
	l.rewrite = pass.TopDown(l.expr)
	var terms []ir.Range
	if t.partial {
		terms = t.Stores[0].Value.Ranges
	}
	for _, r := range slices.Concat(t.Ranges, terms) {
		l.shift(r)
	}
	sweep := l.rewrite.Sweep(t.Sweep)
	for n, st := range t.Stores {
		sweep.Stores[n].Field, sweep.Stores[n].Subs = s.part(st.Field), l.subscripts(st.Field, st.Subs)
	}
	var onHost, atPoints, atTerms []*ir.Expr
	if t.partial {
		terms = slices.Clone(sweep.Stores[0].Value.Ranges)
	}
	for i, p := range t.places {
		switch {
		case p == nil:
		case ir.Uses(p.base, ir.Indices(terms)...):
			atTerms = append(atTerms, l.confine(i, within[i], terms))
		case isHostValue(p.base):
			onHost = append(onHost, l.confine(i, within[i], nil))
		default:
			atPoints = append(atPoints, l.confine(i, within[i], sweep.Ranges))
		}
	}
	if t.partial {
		sweep.Stores[0].Value = partOf(sweep.Stores[0].Value, terms, ir.All(atTerms...))
	}
	sweep.Mask = optional(ir.All(append(atPoints, sweep.Mask)...))
	out.when(ir.All(onHost...), ir.Share().Sweep(sweep))
}

// partOf returns the reduction e over those points of terms where cond holds, of which there may be none.
func partOf(e *ir.Expr, terms []ir.Range, cond *ir.Expr) *ir.Expr {
	e = e.With(ir.Select(cond, e.Args[0], ir.Identity(e.Op, e.Type)))
	if e.Ranges = terms; e.Op == ir.OpLeast || e.Op == ir.OpGreatest {
		return ir.Select(pass.Occupied(terms), e, ir.Identity(e.Op, e.Type))
	}
	return e
}

// shift makes the index of r count from the origin, if a place follows it cell by cell.
func (l *localiser) shift(r ir.Range) {
	for i, p := range l.places {
		if p == nil || p.index != r.Index || p.coef != 1 {
			continue
		}
		c := l.Cuts[i]
		if l.global[r.Index] = ir.Add(r.Index.Ref(), c.origin); l.rings>>i&1 == 1 {
			l.global[r.Index] = ir.Add(r.Lo, ir.New(ir.OpWrap, ir.I64, ir.Sub(l.global[r.Index], r.Lo), c.Extent))
		}
	}
}

func (l *localiser) expr(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
	if value, ok := l.global[e.Var]; ok {
		return value
	}
	if e.Op != ir.OpLoad {
		return rewrite.Operands(e)
	}
	e = e.With(l.subscripts(e.Field, e.Args)...)
	e.Field = l.part(e.Field)
	return e
}

func (l *localiser) subscripts(f *ir.Field, subs []*ir.Expr) []*ir.Expr {
	local := l.rewrite.List(subs)
	for i, c := range l.each(l.cutsOf(f)) {
		axis, p := c.axis[f], l.places[i]
		offset, exact := p.offset(subs[axis])
		cell := ir.Add(l.position(i, p.base), l.rewrite(offset))
		switch op := subs[axis].Op; {
		case exact || op != ir.OpClamp && op != ir.OpMirror:
			local[axis] = cell
		case c.wraps:
			local[axis] = ir.Sub(local[axis], c.origin)
		default: // a part ends where the axis does, or else out of reach
			local[axis] = ir.New(op, ir.I64, cell, l.part(f).Axes[axis].Extent)
		}
	}
	return local
}

// position returns the subscript, in a part, of the place along cut i whose base is given.
func (l *localiser) position(i int, base *ir.Expr) *ir.Expr {
	p, c := l.places[i], l.Cuts[i]
	switch {
	case p.coef == 1:
		return base
	case l.rings>>i&1 == 1:
		period := ir.Max(c.Extent, one)
		return ir.Mod(ir.Sub(ir.Mod(l.rewrite(base), period), c.origin), period)
	case p.period != nil:
		return ir.Sub(ir.New(ir.OpWrap, ir.I64, l.rewrite(base), ir.Max(p.period, one)), c.origin)
	}
	return ir.Sub(l.rewrite(base), c.origin)
}

// confine keeps the place along cut i within a span, by clipping one of ranges or by the condition that it returns.
func (l *localiser) confine(i int, within span, ranges []ir.Range) *ir.Expr {
	p, c := l.places[i], l.Cuts[i]
	if p.index == nil {
		base := total(p.base, l.facts.With(l.Ranges...))
		if p.period == nil && l.rings>>i&1 == 0 {
			base = ir.Max(ir.Min(base, c.Extent), ir.Int(-1))
		}
		at := l.position(i, base)
		return ir.All(ir.AtMost(within.lo, at), ir.Less(at, within.hi))
	}
	r := &ranges[slices.Index(ir.Indices(ranges), p.index)]
	rest, coef := ir.Sub(p.base, ir.Mul(ir.Int(p.coef), p.index.Ref())), ir.Int(p.coef)
	lo, hi := ir.Sub(within.lo, rest), ir.Sub(within.hi, rest)
	switch {
	case p.coef > 1:
		r.Lo, r.Hi = ir.Max(r.Lo, ir.CeilDiv(ir.Add(lo, c.origin), coef)), ir.Min(r.Hi, ir.CeilDiv(ir.Add(hi, c.origin), coef))
	case l.rings>>i&1 == 1:
		inside := ir.Any(equal(ir.Sub(r.Hi, r.Lo), c.Extent), ir.Less(l.global[p.index], r.Hi))
		r.Lo, r.Hi = lo, ir.Select(ir.Less(zero, c.Extent), hi, lo)
		return inside
	default:
		if p.outside != unbounded && !c.wraps { // true already, but lowering must see it to bound a rule's reach
			lo, hi = ir.Max(lo, ir.Sub(ir.Int(-p.outside), rest)), ir.Min(hi, ir.Sub(ir.Plus(c.Held.Ref(), p.outside), rest))
		}
		r.Lo, r.Hi = ir.Max(ir.Sub(r.Lo, c.origin), lo), ir.Min(ir.Sub(r.Hi, c.origin), hi)
	}
	return nil
}
