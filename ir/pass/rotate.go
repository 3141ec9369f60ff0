package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// Rotate removes the hazards of those sweeps of the normal loop r that write nearly a whole field, in its
// body or under its ifs. Such a sweep writes a twin of the field instead, and the two then swap their
// storage. The results, run in order as a block of their own, do what r does; known holds before r.
// Nested loops and other hazards are left as they are. If there is nothing to do, loop is r.
//
// Cells outside the swept box are copied to the twin: once before the loop if nothing else writes them,
// and otherwise by thin sweeps just before each use. If the sweep also saves the field's old values in a
// second field, as a wave equation does, that one serves as the twin.
func Rotate(r *ir.Repeat, known analysis.Facts) (before []ir.Stmt, loop *ir.Repeat, after []ir.Stmt) {
	t := &rotator{loop: r, outside: known, inside: known.Loop(r), varying: definedIn(r), twins: map[*ir.Field]*twin{}}
	body := t.block(r.Body, t.inside)
	if len(t.twins) == 0 {
		return nil, r, nil
	}
	loop = clone(r)
	loop.Body = body
	return t.before, loop, t.after
}

type rotator struct {
	loop            *ir.Repeat
	outside, inside facts
	// varying lists the variables that the loop defines.
	varying       []*ir.Var
	twins         map[*ir.Field]*twin
	before, after []ir.Stmt
}

// twin is a field's second buffer.
type twin struct {
	field *ir.Field
	odd   *ir.Var
	// borrowed marks a field of the program's that holds the old values.
	borrowed bool
	// fixed, if set, is a box outside which the two buffers stay equal.
	fixed region
}

// maxMargin is how many cells at each end of an axis a sweep may leave out, and still write nearly all of it.
const maxMargin = 32

func (t *rotator) block(body []ir.Stmt, known facts) []ir.Stmt {
	var result []ir.Stmt
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Sweep:
			result = append(result, t.sweep(s, known)...)
		case *ir.If:
			result = append(result, nested(s, known, t.block))
		default:
			result = append(result, s)
		}
		known = known.After(s)
	}
	return result
}

func (t *rotator) sweep(original *ir.Sweep, known facts) []ir.Stmt {
	var borders, swaps []ir.Stmt
	var rotated []*ir.Field
	for _, f := range analysis.Hazards(original, known) {
		if t.suits(original, f, known) {
			rotated = append(rotated, f)
		}
	}
	if len(rotated) == 0 {
		return block(original)
	}
	s := unmasked(original, rotated)
	for _, f := range rotated {
		box, _ := regionOf(original, f)
		first := t.twins[f] == nil
		if first {
			t.twins[f] = t.newTwin(original, f, box, known)
		}
		w := t.twins[f]
		if w.borrowed {
			s = withStores(s, filter(s.Stores, func(st ir.Store) bool { return st.Field != w.field }))
		}
		s = fieldMap{f: w.field}.targets(s).(*ir.Sweep)
		copies := box.aroundIn(f, t.outside, func(slab region) *ir.Sweep { return slab.copy(w.field, f, original.Pos) })
		switch {
		case w.fixed != nil && sameExprs(w.fixed.bounds(), box.bounds()):
		case first && t.keepsBorder(f, box):
			t.before, w.fixed = append(t.before, copies...), box
		default:
			borders = append(borders, copies...)
		}
		swaps = append(swaps, &ir.Swap{A: f, B: w.field, Odd: w.odd})
	}
	return slices.Concat(borders, block(s), swaps)
}

// suits reports whether s writes nearly all of f, in the same box at each step, and f can have a twin.
func (t *rotator) suits(s *ir.Sweep, f *ir.Field, known facts) bool {
	box, ok := regionOf(s, f)
	if !ok || !box.nearlyFills(f) || uses(t.varying, box.bounds()...) || s.Mask != nil && !wholeOf(f).covers(box, known) {
		return false
	}
	// Bounds are computed before the loop too, where a divisor has not yet been checked.
	if ir.AnyNode(restsOnFacts, box.bounds()...) {
		return false
	}
	for stmt := range ir.Statements(t.loop.Body) {
		switch stmt := stmt.(type) {
		case *ir.Declare:
			ok = ok && stmt.Field != f
		case *ir.Swap:
			ok = ok && stmt.A != f && stmt.B != f // it has a twin already
		case *ir.Repeat:
			ok = ok && !wantsTwin(stmt, f, t.inside) // one second buffer is enough, and the inner loop gains more
		}
	}
	return ok
}

func wantsTwin(r *ir.Repeat, f *ir.Field, known facts) bool {
	for s := range ir.Statements(r.Body) {
		if s, ok := s.(*ir.Sweep); ok {
			if box, ok := regionOf(s, f); ok && box.nearlyFills(f) && slices.Contains(analysis.Hazards(s, known), f) {
				return true
			}
		}
	}
	return false
}

func (r region) nearlyFills(f *ir.Field) bool {
	for axis, s := range r {
		extent := f.Axes[axis].Extent
		count, short := ir.Sub(s.hi, s.lo).Int()
		missing, known := ir.Sub(extent, ir.Sub(s.hi, s.lo)).Int()
		if short && (!known || missing > count) || !s.inferred && (!known || missing > 2*maxMargin) {
			return false
		}
	}
	return true
}

// unmasked returns s with no mask, so that it writes every cell of its box in fields.
func unmasked(s *ir.Sweep, fields []*ir.Field) *ir.Sweep {
	if s.Mask == nil {
		return s
	}
	result := &ir.Sweep{Ranges: s.Ranges, Pos: s.Pos}
	for _, e := range s.Values {
		result.Values = append(result.Values, ir.Select(s.Mask, e, zeroOf(e.Type)))
	}
	for _, st := range s.Stores {
		if slices.Contains(fields, st.Field) {
			st.Value = ir.Select(s.Mask, st.Value, st.Field.At(st.Subs...))
		} else {
			st.Guard = ir.All(s.Mask, st.Guard)
		}
		result.Stores = append(result.Stores, st)
	}
	return result
}

// keepsBorder reports whether the loop writes f only within box.
func (t *rotator) keepsBorder(f *ir.Field, box region) bool {
	writers := filter(t.loop.Body, func(s ir.Stmt) bool {
		effects := analysis.EffectsOf(s)
		return effects.Written[f] || !effects.Read[f]
	})
	return box.confines(f, writers, t.inside, analysis.Writes)
}

func (t *rotator) newTwin(s *ir.Sweep, f *ir.Field, box region, known facts) *twin {
	odd := let(f.Name+"_odd", ir.Truth(false))
	w := &twin{field: t.keeper(s, f, box, known), odd: odd.Var}
	var restore []ir.Stmt
	var back *ir.Sweep
	if w.borrowed = w.field != nil; w.borrowed {
		restore = t.stashBorder(w.field, box, s.Pos)
		back = wholeOf(f).sweep(s.Pos, func(subs []*ir.Expr) []ir.Store {
			return []ir.Store{{Field: f, Subs: subs, Value: w.field.At(subs...)}, {Field: w.field, Subs: subs, Value: f.At(subs...)}}
		})
	} else {
		buffer := scratch(f.Name+"_twin", f.Elem, f.Pos, f.Extents()...)
		w.field, back = buffer.Field, wholeOf(f).copy(buffer.Field, f, s.Pos)
		t.before = append(t.before, buffer)
	}
	t.before = append(t.before, odd)
	t.after = append(t.after, &ir.If{Cond: w.odd.Ref(), Then: block(back, &ir.Swap{A: f, B: w.field, Odd: w.odd}), Pos: s.Pos})
	t.after = append(t.after, restore...)
	return w
}

// keeper returns the field in which s saves the old values of f, if that can serve as f's twin, and else nil.
func (t *rotator) keeper(s *ir.Sweep, f *ir.Field, box region, known facts) *ir.Field {
	stores := storesTo(s, f)
	saves := func(save, update ir.Store) bool {
		return save.Guard == nil && sameExprs(save.Subs, update.Subs) && ir.Equal(save.Value, f.At(update.Subs...))
	}
	i := slices.IndexFunc(s.Stores, func(st ir.Store) bool { return st.Field != f && saves(st, stores[0]) })
	if i < 0 || s.Mask != nil {
		return nil
	}
	old := s.Stores[i].Field
	accesses := func(s *ir.Sweep) []analysis.Access { return append(analysis.Reads(s), analysis.Writes(s)...) }
	if !slices.EqualFunc(storesTo(s, old), stores, saves) || !sameExprs(old.Extents(), f.Extents()) ||
		slices.Contains(analysis.Hazards(s, known), old) || !box.confines(old, block(t.loop), t.outside, accesses) {
		return nil
	}
	for stmt := range ir.Statements(t.loop.Body) { // no other sweep may want a twin for either field
		switch stmt := stmt.(type) {
		case *ir.Declare:
			if stmt.Field == old {
				return nil
			}
		case *ir.Sweep:
			if stmt != s && slices.ContainsFunc(analysis.Hazards(stmt, t.inside), func(h *ir.Field) bool { return h == f || h == old }) {
				return nil
			}
		}
	}
	return old
}

// stashBorder saves the cells of f outside box before the loop, and returns the sweeps that restore them.
func (t *rotator) stashBorder(f *ir.Field, box region, pos ir.Pos) []ir.Stmt {
	var restore []ir.Stmt
	saves := box.aroundIn(f, t.outside, func(slab region) *ir.Sweep {
		var extents []*ir.Expr
		for _, s := range slab {
			extents = append(extents, simplified(ir.Max(ir.Sub(s.hi, s.lo), ir.Int(0)), t.outside))
		}
		stash := scratch(f.Name+"_border", f.Elem, f.Pos, extents...)
		t.before = append(t.before, stash)
		return slab.sweep(pos, func(subs []*ir.Expr) []ir.Store {
			place := make([]*ir.Expr, len(subs))
			for axis, sub := range subs {
				place[axis] = ir.Sub(sub, slab[axis].lo)
			}
			return []ir.Store{{Field: stash.Field, Subs: place, Value: f.At(subs...)}}
		})
	})
	for _, save := range saves {
		back := withStores(save.(*ir.Sweep), nil)
		for _, st := range save.(*ir.Sweep).Stores {
			back.Stores = append(back.Stores, ir.Store{Field: f, Subs: st.Value.Args, Value: st.Field.At(st.Subs...), Pos: pos})
		}
		restore = append(restore, back)
	}
	t.before = append(t.before, saves...)
	return restore
}

// aroundIn returns a sweep, made by visit, for each slab of f that lies beside r along one axis. The slabs
// overlap at the edges, and hold every cell of f if r is empty.
func (r region) aroundIn(f *ir.Field, known facts, visit func(slab region) *ir.Sweep) []ir.Stmt {
	var sweeps []ir.Stmt
	for axis, s := range r {
		extent := f.Axes[axis].Extent
		for _, side := range []span{{lo: ir.Int(0), hi: s.lo}, {lo: s.hi, hi: extent}} {
			var exists *ir.Expr
			if known.Proves(ir.Compare(ir.OpLe, side.hi, side.lo)) {
				continue
			}
			if ir.Sub(side.hi, side.lo).Is(1) {
				exists = condition(simplified(ir.Inside(side.lo, extent), known))
			} else {
				side.lo, side.hi = simplified(ir.Max(side.lo, ir.Int(0)), known), simplified(ir.Min(side.hi, extent), known)
			}
			slab := wholeOf(f)
			slab[axis] = side
			sweep := visit(slab)
			sweep.Mask = exists
			sweeps = append(sweeps, sweep)
		}
	}
	return sweeps
}
