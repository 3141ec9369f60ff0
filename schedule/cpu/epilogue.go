package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// withEpilogue moves into the last step of r the sweeps that bring a field home from its second buffer
// after an odd number of swaps. They then find their cells in the cache, instead of taking another pass over
// memory. It returns the new loop and what is left of after.
func withEpilogue(r *ir.Repeat, after []ir.Stmt) (loop *ir.Repeat, rest []ir.Stmt) {
	if r.Step != nil || r.Down || analysis.ReadsField(r.Lo, r.Hi) {
		return r, after
	}
	var moved []ir.Stmt
	for _, s := range after {
		if home, ok := s.(*ir.If); ok && swapsOnce(r, home.Cond.Var) {
			if sweep, ok := home.Then[0].(*ir.Sweep); ok {
				moved = append(moved, sweep)
				s = &ir.If{Cond: home.Cond, Then: home.Then[1:], Pos: home.Pos}
			}
		}
		rest = append(rest, s)
	}
	if len(moved) == 0 {
		return r, after
	}
	last := ir.Compare(ir.OpEq, ir.Plus(r.Index.Ref(), 1), r.Hi)
	extended := *r
	extended.Body = append(slices.Clip(r.Body), &ir.If{Cond: ir.All(last, isOdd(r.Count())), Then: moved, Pos: r.Pos})
	return &extended, rest
}

func isOdd(n *ir.Expr) *ir.Expr { return ir.Compare(ir.OpEq, ir.Mod(n, ir.Int(2)), ir.Int(1)) }

// swapsOnce reports whether each step of r negates odd exactly once.
func swapsOnce(r *ir.Repeat, odd *ir.Var) bool {
	count := 0
	for _, s := range r.Body {
		if swap, ok := s.(*ir.Swap); ok && swap.Odd == odd {
			count++
		}
	}
	return count == 1
}
