package lower

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// splitChecks takes the asserts out of r, and returns a loop that makes only them, to run first. Nothing
// then stops r between two steps, so that its steps may overlap. checks is nil if r has no assert, or if
// whether one holds depends on what r computes.
func splitChecks(r *ir.Repeat) (checks, rest *ir.Repeat) {
	if r.Until != nil || !slices.ContainsFunc(slices.Collect(ir.Statements(r.Body)), isAssert) {
		return nil, r
	}
	written := analysis.EffectsOf(r).Written
	for s := range ir.Statements([]ir.Stmt{r}) {
		switch s := s.(type) {
		case *ir.Sweep:
			continue
		case *ir.Declare, *ir.Call:
			return nil, r
		case *ir.Repeat:
			if s != r {
				return nil, r
			}
		}
		for f := range analysis.Loaded(ir.ExprsOf(s)...) {
			if written[f] {
				return nil, r
			}
		}
	}
	only := func(keep func(ir.Stmt) bool) *ir.Repeat {
		loop := *r
		loop.Body = filter(r.Body, keep)
		return &loop
	}
	return only(func(s ir.Stmt) bool { _, sweep := s.(*ir.Sweep); return !sweep }), only(func(s ir.Stmt) bool { return !isAssert(s) })
}

func isAssert(s ir.Stmt) bool {
	_, ok := s.(*ir.Assert)
	return ok
}

// filter returns the statements of body, and of its ifs, that keep accepts.
func filter(body []ir.Stmt, keep func(ir.Stmt) bool) []ir.Stmt {
	var kept []ir.Stmt
	for _, s := range body {
		if branch, ok := s.(*ir.If); ok {
			s = &ir.If{Cond: branch.Cond, Then: filter(branch.Then, keep), Else: filter(branch.Else, keep), Pos: branch.Pos}
		}
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}
