// Package infer gives each index that has no written range the largest one that its subscripts allow.
//
// Such an index comes as an [ir.Range] that is Inferred and has nil bounds. An [ir.OpInside] limits an index
// as a subscript of a field does, and one that guards a fault is dropped where the ranges make it hold.
package infer

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// Error says why an index has no range.
type Error struct {
	Pos     ir.Pos
	Message string
}

// Sweep returns s with all its ranges, those of reductions included. The subscripts under also limit the
// indices as if s evaluated them at each point.
func Sweep(s *ir.Sweep, also ...*ir.Expr) (*ir.Sweep, []Error) {
	roots := append(s.Exprs(), also...)
	targets := map[*ir.Expr]access{}
	var ranges []ir.Range
	for _, st := range s.Stores {
		target := st.Field.At(st.Subs...)
		targets[target] = write
		if st.Accumulate {
			targets[target] = accumulate
		}
		roots = append(roots, target)
		ranges = append(ranges, st.Ranges...)
	}
	sv := newSolver(roots, slices.Concat(s.Ranges, ranges), targets)
	if errs := sv.solve(); errs != nil {
		return nil, errs
	}
	return sv.rewrite.Sweep(sv.withRanges(s)), nil
}

// Expr returns e with the ranges of all its reductions.
func Expr(e *ir.Expr) (*ir.Expr, []Error) {
	sv := newSolver([]*ir.Expr{e}, nil, nil)
	if errs := sv.solve(); errs != nil {
		return nil, errs
	}
	return sv.rewrite(e), nil
}

// Table completes the ranges of a table whose entries are given by value. Subscripts that use an index from
// outside the table, other than those of the written ranges around, are left for [Sweep] to limit that index.
func Table(around, ranges []ir.Range, value *ir.Expr) ([]ir.Range, []Error) {
	around = slices.DeleteFunc(slices.Clone(around), func(r ir.Range) bool { return r.Inferred })
	sv := newSolver([]*ir.Expr{value}, append(around, ranges...), nil)
	sv.solve()
	var errs []Error
	for _, r := range ranges {
		if err := sv.indices[r.Index].err; err != nil {
			errs = append(errs, *err)
		}
	}
	return sv.filled(ranges), errs
}

// withRanges returns s with the bounds of its own indices and its stores'.
func (sv *solver) withRanges(s *ir.Sweep) *ir.Sweep {
	c := *s
	c.Ranges, c.Stores = sv.filled(s.Ranges), slices.Clone(s.Stores)
	for i := range c.Stores {
		c.Stores[i].Ranges = sv.filled(c.Stores[i].Ranges)
	}
	return &c
}

func (sv *solver) filled(ranges []ir.Range) []ir.Range {
	ranges = slices.Clone(ranges)
	for i, r := range ranges {
		if r.Lo == nil {
			ranges[i] = sv.indices[r.Index].Range
		}
	}
	return ranges
}

// finish is the rule of sv.rewrite.
func (sv *solver) finish(e *ir.Expr) *ir.Expr {
	switch {
	case slices.ContainsFunc(e.Ranges, func(r ir.Range) bool { return r.Lo == nil }):
		c := *e
		c.Ranges = sv.filled(e.Ranges)
		for i, r := range e.Ranges {
			if r.Lo == nil { // a bound may have been taken from one that holds a reduction
				c.Ranges[i].Lo, c.Ranges[i].Hi = sv.rewrite(c.Ranges[i].Lo), sv.rewrite(c.Ranges[i].Hi)
			}
		}
		return &c
	case e.Op == ir.OpSelect && e.Args[0].Op == ir.OpInside:
		sub, extent := e.Args[0].Args[0], e.Args[0].Args[1]
		if lo, hi := sv.extremes(sub, nil); lo != nil && hi != nil && atMost(ir.Int(0), lo) && atMost(ir.Plus(hi, 1), extent) {
			return e.Args[1]
		}
	}
	return e
}
