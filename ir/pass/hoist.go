package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// assertInvariantGuards tests once, before a sweep, each guard that every point would test alike.
func assertInvariantGuards(k *ir.Kernel, _ Options) {
	replaceEach(k, func(s *ir.Sweep, known facts) []ir.Stmt {
		if Box(s) < len(s.Ranges) || !canFault(s.Exprs()...) {
			return block(s)
		}
		first := map[*ir.Var]*ir.Expr{}
		for _, r := range s.Ranges {
			first[r.Index] = r.Lo
		}
		var asserts []ir.Stmt
		sure, passed := evaluated(everyPointRoots(s)...), map[*ir.Expr]bool{}
		for e := range ir.Walk(everyPointRoots(s)...) {
			if !sure[e] || !isCheck(e) || !isHostValue(e.Args[0]) || passed[e.Args[0]] {
				continue
			}
			fault := e.Args[len(e.Args)-1]
			a := &ir.Assert{Cond: simplified(ir.Any(ir.Not(occupied(s.Ranges)), e.Args[0]), known), Fault: fault.Fault}
			if len(fault.Args) > 0 {
				a.Value = ir.Substitute(first)(fault.Args[0])
			}
			if !canFault(a.Value) && !anyNode(isReduction, a.Value) && !anyNode(restsOnFacts, e.Args[0], a.Value) {
				asserts, passed[e.Args[0]] = append(asserts, a), true
			}
		}
		if len(asserts) == 0 {
			return block(s)
		}
		unguarded := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
			if passed[e] {
				return ir.Truth(true)
			}
			return e
		}).Sweep(s)
		unguarded.Ranges = s.Ranges
		return newSimplifier().block(append(asserts, unguarded), known)
	})
}

// hoistFromLoops moves out of a repeat the lets, asserts and declarations that each pass would repeat.
func hoistFromLoops(k *ir.Kernel, o Options) {
	replaceEach(k, func(r *ir.Repeat, known facts) []ir.Stmt {
		var hoisted, kept []ir.Stmt
		varying, inner := []*ir.Var{r.Index}, known.Loop(r)
		for i, s := range r.Body {
			moved := outsideLoop(r, i, varying, inner)
			if anyNode(restsOnFacts, bodyExprs(moved)...) && slices.ContainsFunc(kept, isAssert) {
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

func isAssert(s ir.Stmt) bool {
	_, ok := s.(*ir.Assert)
	return ok
}

// isHarmless reports whether s may run even though the loop that it came from does not.
func isHarmless(s ir.Stmt, known facts) bool {
	if d, ok := s.(*ir.Declare); ok && !all(d.Field.Extents(), func(e *ir.Expr) bool { return known.Proves(ir.Compare(ir.OpGe, e, ir.Int(0))) }) {
		return false
	}
	return !isAssert(s) && !anyNode(restsOnFacts, ir.ExprsOf(s)...)
}

// outsideLoop returns statements before r that make statement i of its body needless, or nil.
func outsideLoop(r *ir.Repeat, i int, varying []*ir.Var, known facts) []ir.Stmt {
	s := r.Body[i]
	invariant := func(exprs ...*ir.Expr) bool { return !uses(varying, exprs...) && all(exprs, isHostValue) }
	switch s := s.(type) {
	case *ir.Let:
	case *ir.Assert:
		if !invariant(s.Cond) {
			return assertAtEnds(s, r, invariant)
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

// assertAtEnds replaces the assert that a subscript which follows the counter of r is inside an axis by
// asserts for the first and last pass. They report the subscript that would have failed first.
func assertAtEnds(a *ir.Assert, r *ir.Repeat, invariant func(...*ir.Expr) bool) []ir.Stmt {
	var idle *ir.Expr
	test := a.Cond
	if test.Op == ir.OpOrElse {
		idle, test = test.Args[0], test.Args[1]
	}
	if test.Op != ir.OpInside || !ir.Equal(test.Args[0], a.Value) || r.Until != nil || r.Down || hasStep(r.Range) {
		return nil
	}
	shift, extent := ir.Sub(a.Value, r.Index.Ref()), test.Args[1]
	if !invariant(idle, shift, extent, r.Lo, r.Hi) {
		return nil
	}
	first, last := ir.Add(r.Lo, shift), ir.Add(r.Hi, shift, ir.Int(-1))
	return block(
		&ir.Assert{Cond: ir.Any(idle, inside(first, extent)), Value: first, Fault: a.Fault},
		&ir.Assert{Cond: ir.Any(idle, inside(last, extent)), Value: extent, Fault: a.Fault},
	)
}

// keepsZeros reports whether each run of body overwrites, before any read, all of f that any run writes.
func keepsZeros(f *ir.Field, body []ir.Stmt, varying []*ir.Var, known facts) bool {
	box, rest, known, ok := firstWrite(f, body, known)
	return ok && !uses(slices.Concat(varying, definedIn(body...)), box.bounds()...) && box.confines(f, rest, known, analysis.Writes)
}
