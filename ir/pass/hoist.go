package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// hoistFromLoops moves out of a repeat the lets, asserts and declarations that each pass would repeat.
func hoistFromLoops(k *ir.Kernel, o Options) {
	replaceEach(k, func(r *ir.Repeat, known facts) []ir.Stmt {
		if r.Batch {
			return block(r)
		}
		var hoisted, kept []ir.Stmt
		varying, inner := []*ir.Var{r.Index}, known.Loop(r)
		for i, s := range r.Body {
			moved := outsideLoop(r, i, varying, inner)
			if ir.AnyNode(restsOnFacts, bodyExprs(moved)...) && slices.ContainsFunc(kept, is[*ir.Assert]) {
				moved = nil
			}
			if moved == nil {
				kept, varying = append(kept, s), append(varying, definedIn(s)...)
			}
			if d, ok := s.(*ir.Declare); ok && moved != nil && !d.Scratch {
				o.notef(d.Field.Pos, "%s is zeroed once, before the loop", d.Field.Name)
			}
			hoisted, inner = append(hoisted, moved...), inner.After(s)
		}
		if len(hoisted) == 0 {
			return block(r)
		}
		r = clone(r)
		r.Body = kept
		runs := simplified(occupied([]ir.Range{r.Range}), known)
		if runs.Is(1) || all(hoisted, func(s ir.Stmt) bool { return isHarmless(s, known) }) {
			return append(hoisted, r)
		}
		return block(&ir.If{Cond: runs, Then: append(hoisted, r), Pos: r.Pos})
	})
}

// isHarmless reports whether s may run even though the loop that it came from does not.
func isHarmless(s ir.Stmt, known facts) bool {
	if d, ok := s.(*ir.Declare); ok && !all(d.Field.Extents(), func(e *ir.Expr) bool { return known.Proves(ir.Compare(ir.OpGe, e, ir.Int(0))) }) {
		return false
	}
	return !is[*ir.Assert](s) && !ir.AnyNode(restsOnFacts, ir.ExprsOf(s)...)
}

// outsideLoop returns statements before r that make statement i of its body needless, or nil. The first of
// varying is the counter.
func outsideLoop(r *ir.Repeat, i int, varying []*ir.Var, known facts) []ir.Stmt {
	s := r.Body[i]
	invariant := func(exprs ...*ir.Expr) bool { return !uses(varying, exprs...) && all(exprs, isHostValue) }
	switch s := s.(type) {
	case *ir.Let:
	case *ir.Assert:
		if !invariant(s.Cond) && r.Until == nil && !hasStep(r.Range) && !uses(varying[1:], s.Value) && isHostValue(s.Value) {
			return asStatements(atEnds(s, []ir.Range{r.Range}, invariant))
		}
	case *ir.Declare:
		if !s.Scratch && !keepsZeros(s.Field, r.Body[i+1:], varying, known) {
			return nil
		}
	default:
		return nil
	}
	if !invariant(ir.ExprsOf(s)...) {
		return nil
	}
	return block(s)
}

// keepsZeros reports whether each run of body overwrites, before any read, all of f that any run writes.
func keepsZeros(f *ir.Field, body []ir.Stmt, varying []*ir.Var, known facts) bool {
	box, rest, known, ok := firstWrite(f, body, known)
	return ok && !uses(slices.Concat(varying, definedIn(body...)), box.bounds()...) && box.confines(f, rest, known, analysis.Writes)
}
