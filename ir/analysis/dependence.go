package analysis

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// Ruled returns the cell of axis that sub reaches under a periodic, clamp or mirror rule, or else sub.
func Ruled(sub *ir.Expr, axis ir.Axis) *ir.Expr {
	if axis.Rule == ir.NoRule || axis.Rule == ir.Zero {
		return sub
	}
	return ir.New(ir.OpWrap+ir.Op(axis.Rule-ir.Periodic), ir.I64, sub, axis.Extent)
}

// Writes lists the accesses of the stores of s, in order.
func Writes(s *ir.Sweep) []Access {
	writes := make([]Access, len(s.Stores))
	for i, st := range s.Stores {
		writes[i] = Access{st.Field, slices.Clone(st.Subs), st.Ranges, ir.All(s.Mask, st.Guard)}
		for j, axis := range st.Field.Axes {
			if st.Accumulate && axis.Rule == ir.Periodic {
				writes[i].Subs[j] = Ruled(st.Subs[j], axis)
			}
		}
	}
	return writes
}

// Reads lists the loads of s, with those of its bounds.
func Reads(s *ir.Sweep) []Access {
	inner := map[*ir.Var]*ir.Range{} // nil for an index that has several ranges
	declare := func(ranges []ir.Range) {
		for _, r := range ranges {
			if known, ok := inner[r.Index]; !ok {
				inner[r.Index] = &r
			} else if known != nil && !slices.EqualFunc(ir.Bounds([]ir.Range{*known}), ir.Bounds([]ir.Range{r}), ir.Equal) {
				inner[r.Index] = nil
			}
		}
	}
	for _, st := range s.Stores {
		declare(st.Ranges)
	}
	var loads []*ir.Expr
	for e := range ir.Walk(s.Exprs()...) {
		declare(e.Ranges)
		if e.Op == ir.OpLoad {
			loads = append(loads, e)
		}
	}
	unmasked := map[*ir.Expr]bool{}
	for e := range ir.Walk(append(ir.Bounds(s.Ranges), s.Mask)...) {
		unmasked[e] = true
	}
	reads := make([]Access, len(loads))
	for i, e := range loads {
		reads[i] = Access{Field: e.Field, Subs: slices.Clone(e.Args)}
		for j, axis := range e.Field.Axes {
			reads[i].Subs[j] = Ruled(e.Args[j], axis)
		}
		if len(inner) > 0 {
			reads[i].Ranges = rangesUsed(nil, e.Args, inner)
		}
		if !unmasked[e] {
			reads[i].When = s.Mask
		}
	}
	return reads
}

// rangesUsed adds to ranges those of inner that exprs depend on, outermost first.
func rangesUsed(ranges []ir.Range, exprs []*ir.Expr, inner map[*ir.Var]*ir.Range) []ir.Range {
	for e := range ir.Walk(exprs...) {
		r, ok := inner[e.Var]
		if !ok || slices.Contains(ir.Indices(ranges), e.Var) {
			continue
		}
		if r == nil {
			unknown := func() *ir.Expr { return (&ir.Var{Name: "bound", Type: ir.I64}).Ref() }
			r = &ir.Range{Index: e.Var, Lo: unknown(), Hi: unknown()}
		}
		ranges = append(rangesUsed(ranges, ir.Bounds([]ir.Range{*r}), inner), *r)
	}
	return ranges
}

// Hazards lists the fields of which one point of s may read a cell that another point writes, in the order
// of the stores. Without any, the points may run in any order, provided that each reads before it writes.
func Hazards(s *ir.Sweep, facts Facts) []*ir.Field {
	var hazards []*ir.Field
	reads, inBounds := Reads(s), Loaded(ir.Bounds(s.Ranges)...)
	for _, w := range Writes(s) {
		if slices.Contains(hazards, w.Field) {
			continue
		}
		if inBounds[w.Field] || slices.ContainsFunc(reads, func(r Access) bool {
			return r.Field == w.Field && facts.Overlap(s.Ranges, w, r) == AnyPoints
		}) {
			hazards = append(hazards, w.Field)
		}
	}
	return hazards
}

// Clash is a pair of stores that may hit one cell.
type Clash struct {
	// First and Second are places in the sweep's Stores. They are equal if a store clashes with itself.
	First, Second int
	// Missing, if set, is an index of a store that clashes with itself and that its subscripts do not use.
	Missing *ir.Var
	// Unless, if set, is a condition on sizes that rules the clash out, and that fails only where they are
	// tiny: u[0, x] and u[Y-1, x] are distinct unless Y is 1. The caller may assert it and accept the sweep.
	Unless *ir.Expr
}

// Collision lists the clashes of s: a plain store that may hit a cell twice, and two stores, not both
// accumulations, that may hit one cell. A store has at most one clash that no condition rules out.
func Collision(s *ir.Sweep, facts Facts) []Clash {
	var clashes []Clash
	writes := Writes(s)
	for j, second := range writes {
		if !s.Stores[j].Accumulate && !facts.injective(s.Ranges, second, true) {
			clashes = append(clashes, Clash{First: j, Second: j, Missing: missingIndex(s.Ranges, second)})
			continue
		}
		for i, first := range writes[:j] {
			if first.Field != second.Field || s.Stores[i].Accumulate && s.Stores[j].Accumulate ||
				facts.meeting(s.Ranges, first, second).solve(true) == Never {
				continue
			}
			clash := Clash{First: i, Second: j, Unless: apartUnlessTiny(first, second)}
			if clashes = append(clashes, clash); clash.Unless == nil {
				break
			}
		}
	}
	return clashes
}

// Injective reports whether a touches each cell at most once, over ranges and its own ranges.
func (f Facts) Injective(ranges []ir.Range, a Access) bool { return f.injective(ranges, a, false) }

func (f Facts) injective(ranges []ir.Range, a Access, lenient bool) bool {
	ranges, a.Ranges = slices.Concat(ranges, a.Ranges), nil
	return f.meeting(ranges, a, a).solve(lenient) != AnyPoints
}

func missingIndex(ranges []ir.Range, a Access) *ir.Var {
	for _, index := range ir.Indices(slices.Concat(ranges, a.Ranges)) {
		if !slices.ContainsFunc(a.Subs, func(sub *ir.Expr) bool { return ir.Uses(sub, index) }) {
			return index
		}
	}
	return nil
}

// apartUnlessTiny returns the condition that a and b differ along an axis where both depend on sizes alone.
func apartUnlessTiny(a, b Access) *ir.Expr {
	varies := func(e *ir.Expr) bool { return e.Op == ir.OpLoad || e.Op == ir.OpVar && e.Var.Role != ir.Size }
	for i := range a.Subs {
		if cond := ir.Compare(ir.OpNe, a.Subs[i], b.Subs[i]); cond.Op != ir.OpConst && !ir.Contains(cond, varies) {
			return cond
		}
	}
	return nil
}
