package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// gatherAccumulations turns the indices that an accumulation's target lacks into a sum.
func gatherAccumulations(k *ir.Kernel, _ Options) {
	replaceEach(k, func(s *ir.Sweep, known facts) []ir.Stmt {
		rest := withStores(s, nil)
		var parts []*ir.Sweep
		for _, st := range s.Stores {
			if part := gathered(s, st); part != nil {
				parts = join(parts, part)
			} else {
				rest.Stores = append(rest.Stores, st)
			}
		}
		if len(parts) == 0 {
			return block(s)
		}
		return inSequence(append(parts, rest), known)
	})
}

// gathered returns a sweep that makes the store st of s with fewer indices, or nil if it needs them all.
func gathered(s *ir.Sweep, st ir.Store) *ir.Sweep {
	if !st.Accumulate || s.Mask != nil && ir.AnyNode(isImpure, ir.Bounds(st.Ranges)...) {
		return nil
	}
	var kept, summed []ir.Range
	needs := st.Subs
	for _, r := range slices.Backward(slices.Concat(s.Ranges, st.Ranges)) {
		if uses([]*ir.Var{r.Index}, needs...) {
			kept, needs = slices.Insert(kept, 0, r), slices.Concat(needs, boundsOf(r))
		} else {
			summed = slices.Insert(summed, 0, r)
		}
	}
	if len(summed) == 0 {
		return nil
	}
	part := &ir.Sweep{Ranges: kept, Pos: s.Pos}
	live := occupied(summed) // whether any point would have made the store
	if !uses(ir.Indices(summed), s.Mask) && !ir.AnyNode(isImpure, ir.Bounds(summed)...) {
		if part.Mask = s.Mask; canFault(s.Mask) {
			part.Mask = ir.All(live, s.Mask)
		}
	} else if s.Mask != nil {
		st.Value = ir.Select(s.Mask, st.Value, zeroOf(st.Value.Type))
		live = ir.Less(ir.Int(0), reduce(ir.OpSum, summed, ir.Convert(ir.I64, s.Mask)))
	}
	st.Guard = onlyIf(live, st.Guard)
	t := st.Value.Type
	st.Ranges, st.Value = nil, convert(t, like(&ir.Expr{Pos: st.Pos}, reduce(ir.OpSum, summed, convert(unsignedOf(t), st.Value))))
	part.Stores = []ir.Store{st}
	return part
}

// onlyIf returns guard with faults that are reported only if live holds. Where guard has no fault left
// after simplify, neither is live evaluated.
func onlyIf(live, guard *ir.Expr) *ir.Expr {
	switch {
	case guard == nil:
		return nil
	case guard.Op == ir.OpAndAlso:
		return guard.With(onlyIf(live, guard.Args[0]), onlyIf(live, guard.Args[1]))
	}
	cond, fault := guard.Args[0], guard.Args[1]
	if canFault(cond) {
		return ir.All(live, guard)
	}
	return ir.Any(cond, ir.All(live, fault))
}

// isolateScatters makes a plain store of each accumulation whose points cannot collide, and gives the
// others a sweep that does nothing else.
func isolateScatters(k *ir.Kernel, _ Options) {
	replaceEach(k, func(s *ir.Sweep, known facts) []ir.Stmt {
		if !slices.ContainsFunc(s.Stores, accumulates) {
			return block(s)
		}
		s = withStores(s, combined(s.Stores))
		plain, scatter := withStores(s, nil), withStores(s, nil)
		writes := analysis.Writes(s)
		for i, st := range s.Stores {
			switch {
			case !st.Accumulate:
			case collides(i, writes, s.Ranges, known):
				scatter.Stores = append(scatter.Stores, st)
				continue
			default:
				st.Accumulate, st.Value = false, wrapping(ir.OpAdd, st.Field.At(st.Subs...), st.Value)
			}
			plain.Stores = append(plain.Stores, st)
		}
		if len(scatter.Stores) == 0 {
			return block(plain)
		}
		return scattered(plain, scatter, known)
	})
}

// combined joins the accumulations that have the same target.
func combined(stores []ir.Store) []ir.Store {
	var result []ir.Store
	for _, st := range stores {
		i := slices.IndexFunc(result, func(other ir.Store) bool {
			return st.Accumulate && other.Accumulate && st.Field == other.Field && sameExprs(st.Subs, other.Subs) && ir.Equal(st.Guard, other.Guard)
		})
		if i < 0 {
			result = append(result, st)
		} else {
			result[i].Value = wrapping(ir.OpAdd, result[i].Value, st.Value)
		}
	}
	return result
}

func collides(i int, writes []analysis.Access, ranges []ir.Range, known facts) bool {
	if !known.Injective(ranges, writes[i]) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(writes[:i], writes[i+1:]), func(other analysis.Access) bool {
		return other.Field == writes[i].Field && known.Overlap(ranges, writes[i], other) != analysis.Never
	})
}

// scattered runs the two halves of a sweep, so that scatter reads none of the fields that it adds to.
func scattered(plain, scatter *ir.Sweep, known facts) []ir.Stmt {
	if len(plain.Stores) == 0 {
		plain = &ir.Sweep{}
	} else {
		scatter.Values = nil
	}
	var body []ir.Stmt
	for i := range scatter.Stores {
		if f := scatter.Stores[i].Field; analysis.Loaded(scatter.Exprs()...)[f] {
			take, redirect := snapshot(f, scatter.Pos)
			body, plain, scatter = append(body, take...), redirect.Sweep(plain), redirect.Sweep(scatter)
		}
	}
	return append(body, inSequence([]*ir.Sweep{plain, scatter}, known)...)
}
