package pass

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// region is a box of a field's cells, with one span for each axis.
type region []span

// span is the half-open interval from lo to hi.
type span struct {
	lo, hi *ir.Expr
	// inferred marks the largest span that a sweep's subscripts allow.
	inferred bool
}

func wholeOf(f *ir.Field) region {
	whole := make(region, len(f.Axes))
	for i, axis := range f.Axes {
		whole[i] = span{lo: ir.Int(0), hi: axis.Extent}
	}
	return whole
}

func (r region) bounds() []*ir.Expr {
	var bounds []*ir.Expr
	for _, s := range r {
		bounds = append(bounds, s.lo, s.hi)
	}
	return bounds
}

// storesTo lists the stores of s to f.
func storesTo(s *ir.Sweep, f *ir.Field) []ir.Store {
	return filter(s.Stores, func(st ir.Store) bool { return st.Field == f })
}

// regionOf returns the cells of f that s would write if it had no mask, provided that they form a box:
// along each axis the stores share one index plus an offset, or have constant subscripts.
func regionOf(s *ir.Sweep, f *ir.Field) (region, bool) {
	stores := storesTo(s, f)
	if len(stores) == 0 || Box(s) < len(s.Ranges) || !all(stores, func(st ir.Store) bool { return st.Guard == nil && !st.Accumulate }) {
		return nil, false
	}
	r, unused, components := make(region, len(f.Axes)), slices.Clone(s.Ranges), int64(1)
	for axis, sub := range stores[0].Subs {
		if all(stores, func(st ir.Store) bool { return st.Subs[axis].Op == ir.OpConst }) {
			r[axis] = span{lo: sub, hi: sub}
			for _, st := range stores {
				r[axis].lo, r[axis].hi = ir.Min(r[axis].lo, st.Subs[axis]), ir.Max(r[axis].hi, ir.Plus(st.Subs[axis], 1))
			}
			components *= min(r[axis].hi.Value.Int-r[axis].lo.Value.Int, int64(len(stores))+1)
			continue
		}
		at, shift := indexOf(sub, unused)
		if at < 0 || !all(stores, func(st ir.Store) bool { return ir.Equal(st.Subs[axis], sub) }) {
			return nil, false
		}
		r[axis] = span{ir.Add(unused[at].Lo, shift), ir.Add(unused[at].Hi, shift), unused[at].Inferred}
		unused = slices.Delete(unused, at, at+1)
	}
	return r, len(unused) == 0 && components == int64(len(stores))
}

// indexOf returns the place in ranges of the index that sub adds a shift to, or -1. The shift is a host value.
func indexOf(sub *ir.Expr, ranges []ir.Range) (at int, shift *ir.Expr) {
	for at, r := range ranges {
		if shift := ir.Sub(sub, r.Index.Ref()); isHostValue(shift) {
			return at, shift
		}
	}
	return -1, nil
}

// covers reports whether r is sure to hold every cell of inner.
func (r region) covers(inner region, known facts) bool {
	ranges, subs := inner.ranges()
	return r.holds(subs, known.With(ranges...))
}

// holds reports whether r is sure to hold the cell at subs.
func (r region) holds(subs []*ir.Expr, known facts) bool { return known.Proves(r.test(subs)) }

// test returns the condition that r holds the cell at subs.
func (r region) test(subs []*ir.Expr) *ir.Expr {
	conds := make([]*ir.Expr, len(r))
	for axis, s := range r {
		conds[axis] = ir.Inside(ir.Sub(subs[axis], s.lo), ir.Sub(s.hi, s.lo))
	}
	return ir.All(conds...)
}

// confines reports whether each access to f that pick lists for a sweep of body is sure to lie within r.
// It is false if any other statement touches f.
func (r region) confines(f *ir.Field, body []ir.Stmt, known facts, pick func(*ir.Sweep) []analysis.Access) bool {
	confined := true
	visit(body, known, func(s ir.Stmt, known facts) {
		switch s := s.(type) {
		case *ir.Sweep:
			for _, a := range pick(s) {
				confined = confined && (a.Field != f || !analysis.Loaded(ir.Bounds(s.Ranges)...)[f] &&
					r.holds(a.Subs, known.With(s.Ranges...).With(a.Ranges...).Assume(a.When)))
			}
		case *ir.Call, *ir.Swap:
			confined = confined && !analysis.EffectsOf(s).Touches(f)
		default:
			confined = confined && !analysis.Loaded(ir.ExprsOf(s)...)[f]
		}
	})
	return confined
}

// ranges returns ranges and subscripts that visit the cells of r. A span of one cell needs no range.
func (r region) ranges() (ranges []ir.Range, subs []*ir.Expr) {
	for axis, s := range r {
		if ir.Sub(s.hi, s.lo).Is(1) {
			subs = append(subs, s.lo)
			continue
		}
		index := &ir.Var{Name: fmt.Sprint("i", axis), Type: ir.I64, Role: ir.Index}
		ranges, subs = append(ranges, ir.Range{Index: index, Lo: s.lo, Hi: s.hi}), append(subs, index.Ref())
	}
	return ranges, subs
}

// sweep returns a sweep over r with the stores that assign makes for a cell. Short axes at the end, such as
// that of a complex number's parts, are written out.
func (r region) sweep(pos ir.Pos, assign func(subs []*ir.Expr) []ir.Store) *ir.Sweep {
	s := &ir.Sweep{Pos: pos}
	var subs []*ir.Expr
	s.Ranges, subs = r.ranges()
	s.Stores = assign(subs)
	for i := range s.Stores {
		s.Stores[i].Pos = pos
	}
	return newUnroller().indices(s, false)
}

// copy returns the sweep that copies the cells of r from one field to another.
func (r region) copy(to, from *ir.Field, pos ir.Pos) *ir.Sweep {
	return r.sweep(pos, func(subs []*ir.Expr) []ir.Store { return []ir.Store{{Field: to, Subs: subs, Value: from.At(subs...)}} })
}
