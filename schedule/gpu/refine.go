package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// refined returns s as a masked sweep over the cells of one of fields, if it reads those at a stride, as a
// restriction to a coarser grid does. Otherwise it returns s.
func refined(s *ir.Sweep, fields map[*ir.Field]bool) *ir.Sweep {
	if pass.Box(s) < len(s.Ranges) {
		return s
	}
	for _, load := range strictLoads(s) {
		if fields[load.Field] {
			if fine := alongLoad(s, load); fine != nil {
				// A producer that was fused into s reads the neighbours of clamped cells.
				return lower.Shift(nil).Sweep(ir.Rewrite(dropGuardedClamps).Sweep(fine))
			}
		}
	}
	return s
}

// alongLoad returns s with the subscripts of load as its indices, or nil unless each is a multiple of one
// of its own plus a constant, and some multiple is more than 1.
func alongLoad(s *ir.Sweep, load *ir.Expr) *ir.Sweep {
	const mostStride = 4
	var ranges []ir.Range
	mask, coarser := ir.Truth(true), false
	for _, r := range s.Ranges {
		a := slices.IndexFunc(load.Args, func(sub *ir.Expr) bool { return ir.Uses(sub, r.Index) })
		if a < 0 {
			return nil
		}
		stride, rest, linear := ir.LinearOf(load.Args[a]).Split(r.Index)
		if !linear || len(rest.Terms) > 0 || stride < 1 || stride > mostStride {
			return nil
		}
		index := &ir.Var{Name: r.Index.Name, Type: ir.I64, Role: ir.Index}
		multiple := ir.Plus(index.Ref(), -rest.Const)
		coarse := ir.Div(multiple, ir.Int(stride))
		s = cancelled(coarse, stride, multiple).Sweep(ir.Substitute(map[*ir.Var]*ir.Expr{r.Index: coarse}).Sweep(s))
		ranges = append(ranges, ir.Range{Index: index, Lo: ir.Int(0), Hi: load.Field.Axes[a].Extent})
		mask = ir.All(mask, ir.Compare(ir.OpEq, ir.Mod(multiple, ir.Int(stride)), ir.Int(0)), span{r.Lo, r.Hi}.holds(coarse))
		coarser = coarser || stride > 1
	}
	if s.Ranges, s.Mask = ranges, ir.All(mask, s.Mask); !coarser {
		return nil
	}
	return s
}

// cancelled returns a Rewriter that puts whole in the place of factor times part.
func cancelled(part *ir.Expr, factor int64, whole *ir.Expr) ir.Rewriter {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Type != ir.I64 || e.Op < ir.OpNeg || e.Op > ir.OpMul {
			return e
		}
		l := ir.LinearOf(e)
		for _, term := range l.Terms {
			if term.Coef%factor == 0 && ir.Equal(term.Atom, part) {
				return l.Sub(ir.Linear{Terms: []ir.Term{term}}).Add(ir.LinearOf(whole).Scale(term.Coef / factor)).Expr()
			}
		}
		return l.Expr()
	})
}
