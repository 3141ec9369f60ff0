package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// recogniseEdges restates the boundaries that a program spells out, such as a[(i+1) % N], a[max(i-1, 0)] and
// i > 0 ? a[i-1] : 0, as rules and OpInside, which lowering keeps out of the inner loop.
func recogniseEdges(k *ir.Kernel, _ Options) {
	replaceEach(k, func(s *ir.Sweep, known facts) []ir.Stmt {
		box := s.Ranges[:Box(s)]
		known = known.With(box...)
		result := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
			switch {
			case ir.IsLoad(e):
				subs := slices.Clone(e.Args)
				for axis, sub := range subs {
					subs[axis] = asRule(sub, e.Field.Axes[axis].Extent, box, known)
				}
				return e.With(subs...)
			case e.Op.IsComparison() && e.Args[0].Type == ir.I64:
				return asInside(e, box)
			}
			return e
		}).Sweep(s)
		result.Ranges, result.Mask = s.Ranges, s.Mask
		return block(result)
	})
}

// asRule returns the subscript of a valid load as a rule applied to an index of box, if it is one.
func asRule(sub, extent *ir.Expr, box []ir.Range, known facts) *ir.Expr {
	zero, last := ir.Int(0), ir.Plus(extent, -1)
	op, inner := ir.OpClamp, sub
	if sub.Op == ir.OpMod && ir.Equal(sub.Args[1], extent) {
		op, inner = ir.OpWrap, sub.Args[0]
		for _, t := range ir.LinearOf(inner).Terms {
			if ir.Equal(t.Atom, extent) {
				inner = ir.Sub(inner, ir.Mul(ir.Int(t.Coef), extent))
			}
		}
	} else {
		var below, above bool
		for range 2 {
			if rest := otherArgument(inner, ir.OpMax, zero); rest != nil {
				inner, below = rest, true
			} else if rest := otherArgument(inner, ir.OpMin, last); rest != nil {
				inner, above = rest, true
			}
		}
		if inner == sub || !below && !known.Proves(ir.Compare(ir.OpGe, inner, zero)) || !above && !known.Proves(ir.Less(inner, extent)) {
			return sub
		}
	}
	if at, _ := indexOf(inner, box); at < 0 {
		return sub
	}
	return ir.New(op, ir.I64, inner, extent)
}

// otherArgument returns x if e is op applied to x and limit, in either order, and otherwise nil.
func otherArgument(e *ir.Expr, op ir.Op, limit *ir.Expr) *ir.Expr {
	if i := slices.IndexFunc(e.Args, func(a *ir.Expr) bool { return ir.Equal(a, limit) }); e.Op == op && i >= 0 {
		return e.Args[1-i]
	}
	return nil
}

// asInside restates a comparison that has one outcome for all of an index's range but a margin at one end.
func asInside(e *ir.Expr, box []ir.Range) *ir.Expr {
	for _, r := range box {
		coef, rest, ok := ir.LinearOf(ir.Sub(e.Args[0], e.Args[1])).Split(r.Index)
		if !ok || coef*coef != 1 {
			continue
		}
		// e compares the index with pivot, and its outcome changes between cut-1 and cut.
		pivot, op := rest.Scale(-coef).Expr(), e.Op
		if coef < 0 {
			op = [...]ir.Op{ir.OpEq, ir.OpNe, ir.OpGt, ir.OpGe, ir.OpLt, ir.OpLe}[op-ir.OpEq]
		}
		cut, holdsAbove := pivot, op == ir.OpGe || op == ir.OpGt
		switch atStart := ir.Sub(pivot, r.Lo).Is(0); {
		case op == ir.OpGt || op == ir.OpLe:
			cut = ir.Plus(pivot, 1)
		case op == ir.OpGe || op == ir.OpLt:
		case atStart:
			cut, holdsAbove = ir.Plus(pivot, 1), op == ir.OpNe
		case ir.Sub(r.Hi, pivot).Is(1):
			holdsAbove = op == ir.OpEq
		default:
			continue
		}
		test, holds := ir.Inside(ir.Sub(r.Index.Ref(), cut), ir.Sub(r.Hi, cut)), holdsAbove
		if !isMargin(cut, r.Lo) {
			test, holds = ir.Inside(ir.Sub(r.Index.Ref(), r.Lo), ir.Sub(cut, r.Lo)), !holdsAbove
		}
		switch {
		case !isMargin(cut, r.Lo) && !isMargin(r.Hi, cut) || canFault(e):
		case holds:
			return test
		default:
			return ir.Not(test)
		}
	}
	return e
}

// isMargin reports whether a is a small constant distance past b.
func isMargin(a, b *ir.Expr) bool {
	d, ok := ir.Distance(a, b)
	return ok && 0 < d && d <= maxMargin
}
