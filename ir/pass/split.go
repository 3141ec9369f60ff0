package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// flattenStores gives the stores that have ranges of their own a sweep that includes those ranges.
func flattenStores(k *ir.Kernel, _ Options) {
	replaceEach(k, func(s *ir.Sweep, known facts) []ir.Stmt {
		parts := []*ir.Sweep{withStores(s, nil)}
		for _, st := range s.Stores {
			if len(st.Ranges) == 0 {
				parts[0].Stores = append(parts[0].Stores, st)
				continue
			}
			own := st.Ranges
			if s.Mask != nil { // points that are off must not evaluate the bounds
				own = ir.Rewriter(func(bound *ir.Expr) *ir.Expr {
					if !ir.AnyNode(isImpure, bound) {
						return bound
					}
					return ir.Select(s.Mask, bound, ir.Int(0))
				}).Ranges(own)
			}
			st.Ranges = nil
			parts = join(parts, &ir.Sweep{Ranges: slices.Concat(s.Ranges, own), Mask: s.Mask, Stores: []ir.Store{st}, Pos: s.Pos})
		}
		return inSequence(parts, known)
	})
}

// join adds the stores of s to the part that has the same ranges and mask, or else adds s as a new part.
func join(parts []*ir.Sweep, s *ir.Sweep) []*ir.Sweep {
	for _, part := range parts {
		if rename := aligned(s.Ranges, part.Ranges); rename != nil && ir.Equal(rename(s.Mask), part.Mask) {
			part.Stores = append(part.Stores, rename.Sweep(s).Stores...)
			return parts
		}
	}
	return append(parts, s)
}

// inSequence returns statements that do what parts would do as one sweep, with all reads before all writes.
// It runs readers before writers, and where they form a cycle it has them read a snapshot.
func inSequence(parts []*ir.Sweep, known facts) []ir.Stmt {
	var waiting []*ir.Sweep
	for _, part := range parts {
		waiting = append(waiting, trimmed(part)...)
	}
	var snapshots, body []ir.Stmt
	for len(waiting) > 0 {
		next := max(0, slices.IndexFunc(waiting, func(s *ir.Sweep) bool { return len(spoiled(s, waiting, known)) == 0 }))
		s := waiting[next]
		// No part has yet written a cell that a waiting one reads, so the copy may be taken at the start.
		for _, f := range spoiled(s, waiting, known) {
			take, redirect := snapshot(f, s.Pos)
			snapshots = append(snapshots, take...)
			for i, reader := range waiting {
				waiting[i] = redirect.Sweep(reader)
			}
		}
		body = append(body, waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
	return append(snapshots, body...)
}

// spoiled lists the fields of which s may write a cell that another of sweeps reads.
func spoiled(s *ir.Sweep, sweeps []*ir.Sweep, known facts) []*ir.Field {
	var fields []*ir.Field
	for _, reader := range sweeps {
		if reader == s {
			continue
		}
		reads := analysis.Reads(reader)
		for _, w := range analysis.Writes(s) {
			w.Ranges = slices.Concat(s.Ranges, w.Ranges)
			if !slices.Contains(fields, w.Field) && slices.ContainsFunc(reads, func(r analysis.Access) bool {
				r.Ranges = slices.Concat(reader.Ranges, r.Ranges)
				return r.Field == w.Field && (analysis.Loaded(ir.Bounds(reader.Ranges)...)[r.Field] || known.Overlap(nil, w, r) != analysis.Never)
			}) {
				fields = append(fields, w.Field)
			}
		}
	}
	return fields
}

// snapshot returns statements that copy f into a new field, and the Rewriter that makes loads read the copy.
func snapshot(f *ir.Field, pos ir.Pos) ([]ir.Stmt, ir.Rewriter) {
	old := scratch(f.Name+"_old", f.Elem, f.Pos, f.Extents()...)
	return block(old, wholeOf(f).copy(old.Field, f, pos)), ir.Rewrite(fieldMap{f: old.Field}.load)
}
