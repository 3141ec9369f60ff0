package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// Stage returns statements that do what the normal sweep s does, and whose sweeps have no hazards: their
// points may run in any order, provided that each does its own reads before its own writes. The statements
// form a block of their own. If s has no hazards, they are s itself.
func Stage(s *ir.Sweep, known analysis.Facts) []ir.Stmt {
	hazards := analysis.Hazards(s, known)
	if len(hazards) == 0 {
		return block(s)
	}
	if body, ok := staged(s, hazards, known); ok {
		return body
	}
	var body []ir.Stmt
	for _, f := range hazards {
		take, redirect := snapshot(f, s.Pos)
		body, s = append(body, take...), redirect.Sweep(s)
	}
	return append(body, s)
}

// staged computes the values for the fields in hazards into buffers the size of the box, and then copies
// them to their cells. It fails if the box may be larger than the fields, or if the cells depend on old values.
func staged(s *ir.Sweep, hazards []*ir.Field, known facts) ([]ir.Stmt, bool) {
	written := analysis.EffectsOf(s).Written
	stale := containing(func(e *ir.Expr) bool { return ir.IsLoad(e) && written[e.Field] })
	if Box(s) < len(s.Ranges) || stale(s.Mask) {
		return nil, false
	}
	var body []ir.Stmt
	compute, commit := withStores(s, slices.Clone(s.Stores)), &ir.Sweep{Ranges: s.Ranges, Mask: s.Mask, Pos: s.Pos}
	for i, st := range s.Stores {
		if !slices.Contains(hazards, st.Field) {
			continue
		}
		if st.Guard != nil || slices.ContainsFunc(st.Subs, stale) ||
			s.Mask != nil && !all(s.Ranges, func(r ir.Range) bool { return axisOf(r.Index, st.Subs) >= 0 }) {
			return nil, false
		}
		buffer, point := bufferFor(s.Ranges, st.Field.Name+"_new", st.Field.Elem, st.Field.Pos, known)
		compute.Stores[i].Field, compute.Stores[i].Subs = buffer.Field, point
		st.Value = buffer.Field.At(point...)
		body, commit.Stores = append(body, buffer), append(commit.Stores, st)
	}
	return append(body, compute, commit), true
}
