package lower

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// maxReach is the longest distance that still counts as a neighbour's.
const maxReach = 64

// align lays the stages and the written fields along axis g of the grid. Starting from the main stage's
// index, a placed stage shows which axes of its fields run that way, and those place further stages.
func (t *TimeLoop) align(g int) error {
	axis := &t.Axes[g]
	axis.Of = map[*ir.Field]int{}
	index := t.Main.Sweep.Ranges[g].Index
	t.Main.Places[g].At = index.Ref()
	for found := true; found; {
		found = false
		for _, s := range t.Stages {
			if s.Places[g].At == nil {
				s.Places[g].At = s.locate(axis)
			}
			found = s.orient(axis, s.Places[g].At) || found
		}
		found = t.orientSwapped(axis) || found
	}
	for _, s := range t.Stages {
		for _, touch := range s.Touches {
			if a, ok := axis.Of[touch.Field]; ok && touch.Subs[a].Op == ir.OpWrap {
				period := touch.Subs[a].Args[1]
				if axis.Period != nil && !ir.Equal(axis.Period, period) {
					return fmt.Errorf("its fields have different periods along %s", index.Name)
				}
				axis.Period = period
			}
		}
	}
	for _, s := range t.Stages {
		if err := t.place(s, g); err != nil {
			return fmt.Errorf("along %s, the statement at line %d %w", index.Name, s.Sweep.Pos.Line, err)
		}
	}
	return nil
}

// locate returns the coordinate that s has along axis, judged by its first touch of a field that lies there.
func (s *Stage) locate(axis *GridAxis) *ir.Expr {
	for _, touch := range s.Touches {
		if a, ok := axis.Of[touch.Field]; ok {
			at := ir.LinearOf(ir.Unruled(touch.Subs[a]))
			if ir.Uses(at.Expr(), ir.Indices(s.Sweep.Ranges)...) {
				at.Const = 0
			}
			return at.Expr()
		}
	}
	return nil
}

// orient lays along axis the fields that s touches beside at, and reports whether it found a new one.
func (s *Stage) orient(axis *GridAxis, at *ir.Expr) bool {
	if at == nil || !ir.Uses(at, ir.Indices(s.Sweep.Ranges)...) {
		return false
	}
	found := false
	for _, touch := range s.Touches {
		if _, known := axis.Of[touch.Field]; known {
			continue
		}
		beside := func(sub *ir.Expr) bool {
			_, ok := ir.Distance(ir.Unruled(sub), at)
			return ok
		}
		if a := slices.IndexFunc(touch.Subs, beside); a >= 0 {
			axis.Of[touch.Field], found = a, true
		}
	}
	return found
}

// orientSwapped lays fields that exchange their storage alike, and reports whether it found a new one.
func (t *TimeLoop) orientSwapped(axis *GridAxis) bool {
	known := len(axis.Of)
	for _, s := range t.Repeat.Body {
		if swap, ok := s.(*ir.Swap); ok {
			if a, ok := axis.Of[swap.A]; ok {
				axis.Of[swap.B] = a
			} else if a, ok := axis.Of[swap.B]; ok {
				axis.Of[swap.A] = a
			}
		}
	}
	return len(axis.Of) > known
}

// place classifies the coordinate of s along axis g, and measures each touch's distance from it.
func (t *TimeLoop) place(s *Stage, g int) error {
	axis, p := &t.Axes[g], &s.Places[g]
	if p.At == nil {
		p.At = ir.Int(0)
	}
	box := s.Sweep.Ranges[:pass.Box(s.Sweep)]
	facts := s.Facts.With(box...)
	if !t.evaluable(s, p.At, facts) {
		return errors.New("works at places that are not known before its step")
	}
	p.classify(box, t.chain)
	base, edge := p.At, s.clampedTo(axis)
	if p.Kind != Swept && edge != nil {
		// The place may lie anywhere, but every cell that the stage touches is beside its clamped form.
		p.At = ir.New(ir.OpClamp, ir.I64, base, edge)
	}
	for _, touch := range s.Touches {
		a, ok := axis.Of[touch.Field]
		if !ok {
			if !t.tied(s, p.At, touch.Field) {
				return fmt.Errorf("shares %s, which does not lie on the grid, between places", touch.Field.Name)
			}
			continue
		}
		if touch.Lo[g], touch.Hi[g], ok = t.reach(touch.Subs[a], base, p.At != base, facts); !ok {
			return fmt.Errorf("reaches cells of %s that are not a short, constant distance away", touch.Field.Name)
		}
		if s.Sweep.Stores[0].Accumulate && touch.Lo[g] != touch.Hi[g] {
			return fmt.Errorf("adds to cells of %s that are not at one distance", touch.Field.Name)
		}
	}
	if axis.Period != nil && !facts.Proves(ir.Inside(p.At, axis.Period)) {
		p.At = ir.New(ir.OpWrap, ir.I64, p.At, axis.Period)
		p.classify(box, t.chain)
	}
	return nil
}

// clampedTo returns the extent to which s clamps all its subscripts along axis, if there is one.
func (s *Stage) clampedTo(axis *GridAxis) *ir.Expr {
	var extent *ir.Expr
	for _, touch := range s.Touches {
		if a, ok := axis.Of[touch.Field]; ok {
			sub := touch.Subs[a]
			if sub.Op != ir.OpClamp || extent != nil && !ir.Equal(extent, sub.Args[1]) {
				return nil
			}
			extent = sub.Args[1]
		}
	}
	return extent
}

func (p *Place) classify(box []ir.Range, strides bool) {
	p.Kind = Fixed
	for i, r := range box {
		if !ir.Uses(p.At, r.Index) {
			continue
		}
		coef, _, ok := ir.LinearOf(p.At).Split(r.Index)
		if !ok || coef != 1 && (!strides || coef < 1 || coef > maxReach) || p.Kind != Fixed {
			p.Kind = Scattered
			return
		}
		p.Kind, p.Range, p.Stride = Swept, i, coef
	}
}

// evaluable reports whether at may be computed at any point of the box of s, ahead of its mask and guards.
func (t *TimeLoop) evaluable(s *Stage, at *ir.Expr, facts analysis.Facts) bool {
	inner := ir.Indices(s.Sweep.Ranges[pass.Box(s.Sweep):])
	for _, touch := range s.Touches {
		inner = append(inner, ir.Indices(touch.Ranges)...)
	}
	if t.readsWritten(at) || ir.Uses(at, inner...) {
		return false
	}
	return !ir.Contains(at, func(e *ir.Expr) bool {
		if e.Op != ir.OpLoad {
			return !Harmless(e)
		}
		for a, sub := range e.Args {
			if !facts.Proves(ir.Inside(sub, e.Field.Axes[a].Extent)) {
				return true
			}
		}
		return false
	})
}

// reach bounds the distance to the cell that sub names: from at, or from its clamped form.
func (t *TimeLoop) reach(sub, at *ir.Expr, clamped bool, facts analysis.Facts) (lo, hi int64, ok bool) {
	lo, ok = ir.Distance(ir.Unruled(sub), at)
	hi = lo
	// A producer that was fused reads the neighbours of a clamped cell.
	if l := ir.LinearOf(ir.Unruled(sub)); !ok && t.chain && !clamped && len(l.Terms) == 1 && l.Terms[0].Coef == 1 && l.Terms[0].Atom.Op == ir.OpClamp {
		lo, hi, ok = t.reach(l.Terms[0].Atom, at, false, facts)
		lo, hi = lo+l.Const, hi+l.Const
	}
	if !ok || max(hi, -lo) > maxReach {
		return 0, 0, false
	}
	if sub.Op != ir.OpClamp && sub.Op != ir.OpMirror {
		return lo, hi, true
	}
	// A rule brings a cell no further away than it was, seen from inside the axis. A staggered
	// sweep may stand a little outside it.
	for outside := range int64(4) {
		if clamped || facts.Proves(ir.Inside(ir.Plus(at, outside), ir.Plus(sub.Args[1], 2*outside))) {
			if sub.Op == ir.OpMirror {
				far := max(hi, -lo) + 2*outside
				return -far, far, true
			}
			return min(lo, -outside), max(hi, outside), true
		}
	}
	return 0, 0, false
}

// tied reports whether each cell of f, which is not on the grid, is only ever touched from one place: by
// stage s alone, whose coordinate is at.
func (t *TimeLoop) tied(s *Stage, at *ir.Expr, f *ir.Field) bool {
	var touches []*Touch
	for _, other := range t.Stages {
		for _, touch := range other.Touches {
			if touch.Field != f {
				continue
			}
			if other != s {
				return false
			}
			touches = append(touches, touch)
		}
	}
	indices := ir.Indices(s.Sweep.Ranges)
	if !ir.Uses(at, indices...) && !t.Varies(at) {
		return true
	}
	if s.Sweep.Stores[0].Accumulate || !touches[0].Write {
		return false
	}
	// The store hits each cell from one point within a step. It remains to rule out other steps.
	steady := !t.Varies(at) && (s.Sweep.Mask == nil || !t.Varies(s.Sweep.Mask))
	eachStepItsOwn := false
	for a, sub := range touches[0].Subs {
		same := !slices.ContainsFunc(touches, func(other *Touch) bool { return !ir.Equal(other.Subs[a], sub) })
		coef, rest, linear := ir.LinearOf(sub).Split(t.Repeat.Index)
		switch {
		case ir.Uses(sub, indices...):
			steady = steady && same && !t.Varies(sub)
		case same && linear && coef != 0 && !t.Varies(rest.Expr()):
			eachStepItsOwn = true
		}
	}
	return steady || eachStepItsOwn
}
