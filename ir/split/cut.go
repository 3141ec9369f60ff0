package split

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// beyond lies past any place on a grid. The first and the last part own all up to there, so that a point
// outside its fields has an owner to report the fault.
const beyond = 1 << 60

// Cut is a direction across which a program is split.
//
// The parts own equally many cells, give or take one. But the two at the ends have only one neighbour, and so get
// a bonus that is worth the margin that they need not compute. Each part holds a halo on each side too, which stops at
// the ends of the axis unless the direction wraps. Subscripts of a part's field count from the first cell that is held.
type Cut struct {
	*Direction
	// Parts is the number of parts, Part the rank's own, and Held how many cells of the longest axis it holds.
	// Ranks are numbered row by row, with the last cut's parts next to each other.
	Parts, Part, Held *ir.Var

	// halo is the farthest from its own cells that a part touches any.
	halo *ir.Expr
	// margin is the mean width of what a rank computes beside its own cells, and bonus the variable for what that gives.
	margin, bonus *ir.Expr
	// origin is the first cell held. ring is the part's own cells, counted from there, and own is those and
	// all beyond the ends.
	origin    *ir.Expr
	ring, own span
}

// span is the places from lo to hi, without hi.
type span struct{ lo, hi *ir.Expr }

func newCut(d *Direction) *Cut {
	private := *d // buffers join it
	private.axis = maps.Clone(d.axis)
	local := func(name string) *ir.Expr { return (&ir.Var{Name: d.Name + name, Type: ir.I64}).Ref() }
	return &Cut{
		Direction: &private, Parts: size(d.Name + " parts"), Part: size(d.Name + " part"), Held: size(d.Name + " held"),
		halo: zero, margin: zero, bonus: local("_bonus"), origin: local("_origin"), ring: span{local("_start"), local("_end")}, own: span{local("_from"), local("_to")},
	}
}

// start is the first cell that part owns.
func (c *Cut) start(part *ir.Expr) *ir.Expr {
	even := ir.Add(c.bonus, ir.Div(ir.Mul(part, c.shared()), c.Parts.Ref()))
	return ir.Select(equal(part, zero), zero, ir.Select(equal(part, c.Parts.Ref()), c.Extent, even))
}

// shared is the cells that all parts share evenly.
func (c *Cut) shared() *ir.Expr { return ir.Sub(c.Extent, ir.Mul(ir.Int(2), c.bonus)) }

// given returns e in terms of the arguments alone.
func (c *Cut) given(e *ir.Expr) *ir.Expr {
	const largestShare = 4 // of a part
	bonus := zero
	if !c.wraps && !c.margin.Is(0) {
		bonus = ir.Min(c.margin, ir.Div(c.Extent, ir.Mul(ir.Int(largestShare), c.Parts.Ref())))
	}
	return ir.Substitute(map[*ir.Var]*ir.Expr{c.bonus.Var: bonus})(e)
}

// owned is the cells of f that part owns.
func (c *Cut) owned(f *ir.Field, part *ir.Expr) span {
	lo, hi := c.start(part), c.start(ir.Plus(part, 1))
	if c.shortfall(f) > 0 {
		extent := f.Axes[c.axis[f]].Extent
		lo, hi = ir.Min(lo, extent), ir.Min(hi, extent)
	}
	return span{lo, hi}
}

// window is the cells of the longest axis that the rank holds.
func (c *Cut) window() span {
	halo := ir.Plus(c.halo, c.slack)
	lo, hi := ir.Sub(c.start(c.Part.Ref()), halo), ir.Add(c.start(ir.Plus(c.Part.Ref(), 1)), halo)
	if !c.wraps {
		lo, hi = ir.Max(lo, zero), ir.Min(hi, c.Extent)
	}
	return span{lo, hi}
}

// Holds is the value that the caller gives to Held.
func (c *Cut) Holds() *ir.Expr { return c.given(ir.Sub(c.window().hi, c.window().lo)) }

// bounds defines the variables that say where the part lies.
func (c *Cut) bounds() []ir.Stmt {
	part, next := c.Part.Ref(), ir.Plus(c.Part.Ref(), 1)
	return []ir.Stmt{
		&ir.Let{Var: c.bonus.Var, Value: c.given(c.bonus)},
		&ir.Let{Var: c.origin.Var, Value: c.window().lo},
		&ir.Let{Var: c.ring.lo.Var, Value: ir.Sub(c.start(part), c.origin)},
		&ir.Let{Var: c.ring.hi.Var, Value: ir.Sub(c.start(next), c.origin)},
		&ir.Let{Var: c.own.lo.Var, Value: ir.Select(equal(part, zero), ir.Int(-beyond), c.ring.lo)},
		&ir.Let{Var: c.own.hi.Var, Value: ir.Select(equal(next, c.Parts.Ref()), ir.Int(beyond), c.ring.hi)},
	}
}

// splits reports whether c divides f among its parts.
func (c *Cut) splits(f *ir.Field) bool {
	_, ok := c.axis[f]
	return ok
}

// part returns the field that holds a rank's part of f.
func (s *splitter) part(f *ir.Field) *ir.Field {
	if s.parts[f] == nil {
		part := *f
		part.Axes = slices.Clone(f.Axes)
		for _, c := range s.Cuts {
			if c.splits(f) {
				part.Axes[c.axis[f]].Extent = ir.Plus(c.Held.Ref(), -c.shortfall(f))
			}
		}
		s.parts[f] = &part
	}
	return s.parts[f]
}

// stride is how far apart the ranks of neighbouring parts along cut i are.
func (p *Program) stride(i int) *ir.Expr {
	stride := one
	for _, c := range p.Cuts[i+1:] {
		stride = ir.Mul(stride, c.Parts.Ref())
	}
	return stride
}

// rank is the number of the rank that has the given part along each cut.
func (p *Program) rank(part func(i int) *ir.Expr) *ir.Expr {
	rank := zero
	for i := range p.Cuts {
		rank = ir.Add(rank, ir.Mul(part(i), p.stride(i)))
	}
	return rank
}

// Share is a rank's share of one axis of a field. It owns Count cells from First, and keeps them from Offset
// in an axis of Extent cells.
type Share[T any] struct{ First, Count, Offset, Extent T }

// Shares returns the rank's share of each axis of a field parameter of the source, and the condition that it is
// the first of the ranks that have this share. The expressions use the arguments, but not Held.
func (p *Program) Shares(f *ir.Field) (shares []Share[*ir.Expr], first *ir.Expr) {
	for _, extent := range f.Extents() {
		shares = append(shares, Share[*ir.Expr]{zero, extent, zero, extent})
	}
	f, first = p.whole[slices.IndexFunc(p.whole, func(normal *ir.Field) bool { return normal.Name == f.Name })], ir.Truth(true)
	for _, c := range p.Cuts {
		if !c.splits(f) {
			first = ir.All(first, equal(c.Part.Ref(), zero))
			continue
		}
		own := c.owned(f, c.Part.Ref())
		shares[c.axis[f]] = Share[*ir.Expr]{
			c.given(own.lo), c.given(ir.Sub(own.hi, own.lo)), c.given(ir.Sub(own.lo, c.window().lo)), ir.Plus(c.Holds(), -c.shortfall(f)),
		}
	}
	return shares, first
}
