package split

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// canBeDivided reports whether the places of t may be run some at a time, and in any order.
func (t *task) canBeDivided() bool {
	return !t.partial && len(analysis.Hazards(t.Sweep, t.facts)) == 0 &&
		!slices.ContainsFunc(t.places, func(p *place) bool { return p == nil || !p.spill.isNowhere() })
}

// zone is the places that one phase of some work runs. Phase 0 has the interior, which needs no halo. Then come the
// lower and the upper rim along each cut, from the last to the first, each with the corners that are left.
type zone struct {
	*splitter
	rings cutSet
	// phase is past the last if the work runs all at once, and nil if it always does. more says that another follows.
	phase, more *ir.Expr
}

// overlapped adds the exchange of the stale halos, what follows when they have arrived, and work that needs them.
// If rim is set, the work can be divided into zones, and the places that are at least that far inside the part need
// no halo. Those then run while the halos travel, if the arguments ask for that.
func (s *splitter) overlapped(out *code, stale halos, arrived code, rim []*ir.Expr, rings cutSet, work func(*code, zone)) {
	if rim == nil || len(stale) == 0 {
		s.exchange(out, stale)
		out.add(arrived...)
		work(out, zone{splitter: s, rings: rings, more: ir.Truth(false)})
		return
	}
	divided := ir.Less(zero, s.Overlap.Ref())
	for i, c := range s.Cuts {
		divided = ir.All(divided, ir.AtMost(c.interior(rim[i]).lo, c.interior(rim[i]).hi))
	}
	divided = out.let("overlapped", divided)
	for _, h := range stale {
		s.post(out, h, ir.Not(divided))
	}
	phases := ir.Int(1 + 2*len(s.Cuts))
	s.steering[out.repeat("phase", ir.Select(divided, zero, phases), ir.Select(divided, phases, ir.Plus(phases, 1)), func(body *code, phase *ir.Expr) {
		body.when(ir.Any(equal(phase, one), equal(phase, phases)), append(code{wait(s.part(stale[0].field))}, arrived...)...)
		work(body, zone{s, rings, phase, ir.Less(ir.Plus(phase, 1), phases)})
	})] = true
}

// interior is the rank's places that are at least rim away from any halo.
func (c *Cut) interior(rim *ir.Expr) span {
	own := c.own
	if c.wraps {
		own = c.ring
	}
	return span{ir.Add(own.lo, rim), ir.Sub(own.hi, rim)}
}

// spans returns the zone along each cut, for work that has margins outside the part and a rim inside it.
func (z zone) spans(out *code, margins []reach, rim []*ir.Expr) []span {
	spans := make([]span, len(z.Cuts))
	for i, c := range z.Cuts {
		home := z.home(i, z.rings)
		lo, hi := ir.Sub(home.lo, margins[i].below), ir.Add(home.hi, margins[i].above)
		if z.phase != nil {
			inner, lower := c.interior(rim[i]), ir.Int(2*(len(z.Cuts)-i)-1)
			lo = out.let(c.Name+"_lo", ir.Select(ir.Less(z.phase, lower), inner.lo, ir.Select(equal(z.phase, ir.Plus(lower, 1)), inner.hi, lo)))
			hi = out.let(c.Name+"_hi", ir.Select(ir.Less(z.phase, lower), inner.hi, ir.Select(equal(z.phase, lower), inner.lo, hi)))
		}
		spans[i] = span{lo, hi}
	}
	return spans
}
