package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// maxStashes bounds the reads of one field that are set aside, since each takes a sweep and a field of its own.
const maxStashes = 32

// stashReads copies ahead a row or cell that a sweep both spreads over its box and overwrites, such as a
// pivot, where that saves the sweep a second buffer.
func stashReads(k *ir.Kernel, o Options) {
	replaceEach(k, func(s *ir.Sweep, known facts) []ir.Stmt {
		if Box(s) < len(s.Ranges) {
			return block(s)
		}
		var body []ir.Stmt
		for _, f := range targetsOf(s) {
			stashed := map[*ir.Expr]*ir.Expr{}
			for _, load := range thinHazards(s, f, known) {
				box := rangesOf(load, s)
				stash, subs := bufferFor(box, f.Name+"_kept", f.Elem, f.Pos, known)
				take := &ir.Sweep{
					Ranges: box, Mask: occupied(s.Ranges), Pos: s.Pos,
					Stores: []ir.Store{{Field: stash.Field, Subs: subs, Value: load, Pos: s.Pos}},
				}
				body, stashed[load] = append(body, stash, simplifiedSweep(take, known)), stash.Field.At(subs...)
			}
			if len(stashed) > 0 {
				o.notef(s.Pos, "%s is updated in place, after the cells that many points read are set aside", f.Name)
				s = replacing(stashed).Sweep(s)
			}
		}
		return append(body, s)
	})
}

// rangesOf lists the ranges of s whose indices e uses.
func rangesOf(e *ir.Expr, s *ir.Sweep) []ir.Range {
	return filter(s.Ranges, func(r ir.Range) bool { return ir.Uses(e, r.Index) })
}

// thinHazards lists the loads of f that another point of s may overwrite, provided that every point makes
// each of them, and that none uses all of the indices.
func thinHazards(s *ir.Sweep, f *ir.Field, known facts) []*ir.Expr {
	loads := filter(slices.Collect(ir.Walk(s.Exprs()...)), func(e *ir.Expr) bool { return e.Field == f })
	thin := func(load *ir.Expr) bool { return len(rangesOf(load, s)) < len(s.Ranges) }
	if !slices.ContainsFunc(loads, thin) {
		return nil
	}
	writes := analysis.Writes(withStores(s, storesTo(s, f)))
	loads = filter(loads, func(load *ir.Expr) bool {
		return slices.ContainsFunc(writes, func(w analysis.Access) bool {
			return known.Overlap(s.Ranges, w, analysis.Access{Field: f, Subs: load.Args}) == analysis.AnyPoints
		})
	})
	sure, _ := evaluated(everyPointRoots(s)...)
	// A load that is sure to be made is valid only if the checks before it pass.
	if len(loads) > maxStashes || canFault(s.Exprs()...) || !all(loads, func(load *ir.Expr) bool { return thin(load) && sure[load] }) {
		return nil
	}
	return loads
}
