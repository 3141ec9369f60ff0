package pass

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// Limits on a merged sweep, past which it would run out of registers and prefetchers.
const (
	maxMergedStores = 16
	maxMergedNodes  = 1024
)

// mergeSweeps joins neighbouring sweeps over one box that have a field in common, so that it is loaded once.
// It reports whether there were any.
func mergeSweeps(k *ir.Kernel, o Options) (changed bool) {
	own, readers := locals(k), map[*ir.Field]int{}
	for s := range ir.Statements(k.Body) {
		count(readers, analysis.Loaded(ir.ExprsOf(s)...), 1)
	}
	maps.DeleteFunc(own, func(f *ir.Field, _ bool) bool { return readers[f] > 1 })
	k.Body = replaceBlocks(k.Body, facts{}, func(body []ir.Stmt, known facts) []ir.Stmt {
		var result []ir.Stmt
		last := -1 // the latest sweep, if only statements that it may pass have followed it
		for _, s := range body {
			switch s := s.(type) {
			case *ir.Sweep:
				if last >= 0 {
					if both := merged(result[last].(*ir.Sweep), s, own, known); both != nil {
						o.notef(s.Pos, "this sweep is merged with the one at line %d", both.Pos.Line)
						result, s, changed = slices.Delete(result, last, last+1), both, true
					}
				}
				result, last = append(result, s), len(result)
				continue
			case *ir.Declare, *ir.Let, *ir.Assert:
				if analysis.ReadsField(ir.ExprsOf(s)...) {
					last = -1
				}
			default:
				last = -1
			}
			result, known = append(result, s), known.After(s)
		}
		return result
	})
	return changed
}

// merged returns one sweep that does the work of a and then b, or nil if there is none or it would gain nothing.
// The fields in passing are local, and have only one reader.
func merged(a, b *ir.Sweep, passing map[*ir.Field]bool, known facts) *ir.Sweep {
	if both := mergedTotals(a, b); both != nil {
		return both
	}
	rename := aligned(b.Ranges, a.Ranges)
	if rename == nil || !isMergeable(a) || !isMergeable(b) || len(a.Stores)+len(b.Stores) > maxMergedStores ||
		size(append(a.Exprs(), b.Exprs()...)...) > maxMergedNodes || canFault(a.Exprs()...) && canFault(b.Exprs()...) {
		return nil
	}
	b = rename.Sweep(b)
	b.Ranges = a.Ranges
	inA, inB := mentioned(a), mentioned(b)
	shared := filter(slices.Collect(maps.Keys(inA)), func(f *ir.Field) bool { return inB[f] && len(f.Axes) > 0 })
	if len(shared) == 0 && len(a.Ranges) > 0 || !ir.Equal(a.Mask, b.Mask) || ir.AnyNode(func(e *ir.Expr) bool {
		return ir.IsLoad(e) && len(storesTo(a, e.Field)) > 0
	}, b.Mask) {
		return nil
	}
	both := withStores(a, nil)
	both.Values = slices.Clone(a.Values)
	reads, writes := analysis.Reads(b), analysis.Writes(b)
	for i, w := range analysis.Writes(a) {
		same := func(other analysis.Access) bool { return other.Field == w.Field && sameExprs(other.Subs, w.Subs) }
		orderly := func(other analysis.Access) bool {
			return other.Field != w.Field || same(other) || known.Overlap(a.Ranges, w, other) == analysis.Never
		}
		if !all(reads, orderly) || !all(writes, orderly) {
			return nil
		}
		if slices.ContainsFunc(writes, same) {
			both.Values = append(both.Values, faultsOf(a.Stores[i])...)
		} else {
			both.Stores = append(both.Stores, a.Stores[i])
		}
	}
	second := forwarding(a).Sweep(b)
	both.Values, both.Stores = append(both.Values, second.Values...), append(both.Stores, second.Stores...)
	// A new second buffer is worth having only in exchange for a local field.
	if !slices.ContainsFunc(shared, func(f *ir.Field) bool { return passing[f] && len(storesTo(a, f)) > 0 }) &&
		len(analysis.Hazards(both, known)) > len(analysis.Hazards(a, known))+len(analysis.Hazards(b, known)) {
		return nil
	}
	return simplifiedSweep(both, known)
}

// mergedTotals joins two sweeps of one point that reduce the same field, and need nothing of each other.
func mergedTotals(a, b *ir.Sweep) *ir.Sweep {
	reduces := func(s *ir.Sweep) bool {
		return len(s.Ranges) == 0 && s.Mask == nil && ir.AnyNode(ir.IsReduction, s.Exprs()...) && !canFault(s.Exprs()...) && !slices.ContainsFunc(s.Stores, accumulates)
	}
	if !reduces(a) || !reduces(b) || len(a.Stores)+len(b.Stores) > maxMergedStores || size(append(a.Exprs(), b.Exprs()...)...) > maxMergedNodes {
		return nil
	}
	first, second, shared := analysis.EffectsOf(a), analysis.EffectsOf(b), false
	for f := range mentioned(b) {
		if first.Written[f] || first.Read[f] && second.Written[f] {
			return nil
		}
		shared = shared || first.Read[f] && len(f.Axes) > 0
	}
	if !shared {
		return nil
	}
	both := withStores(a, slices.Concat(a.Stores, b.Stores))
	both.Values = slices.Concat(a.Values, b.Values)
	return both
}

func isMergeable(s *ir.Sweep) bool {
	return Box(s) == len(s.Ranges) && !ir.AnyNode(ir.IsReduction, s.Exprs()...) &&
		all(s.Stores, func(st ir.Store) bool { return !st.Accumulate && st.Guard == nil && !ir.AnyNode(ir.IsLoad, st.Subs...) })
}

// forwarding returns the Rewriter that puts the values that s stores in the place of loads of their cells.
func forwarding(s *ir.Sweep) ir.Rewriter {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		for _, st := range s.Stores {
			if st.Field == e.Field && sameExprs(st.Subs, e.Args) {
				return st.Value
			}
		}
		return e
	})
}
