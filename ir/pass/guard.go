package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// addGuards spells out every boundary rule and every fault. It proves nothing: that is left to simplify.
func addGuards(k *ir.Kernel, _ Options) {
	g := guarder{fields: fieldMap{}, faults: map[ir.Fault]*ir.Fault{}}
	k.Params = slices.Clone(k.Params)
	for i, p := range k.Params {
		if p.Field != nil {
			g.fields[p.Field] = reshaped(p.Field, p.Field.Extents())
			k.Params[i].Field = g.fields[p.Field]
		}
	}
	replaceEach(k, func(s ir.Stmt, _ facts) []ir.Stmt {
		if d, ok := s.(*ir.Declare); ok {
			return g.declare(d)
		}
		s = mapExprs(mapExprs(s, ir.Share()), ir.Rewrite(g.expr)) // shared first, so that equal reads have one fault
		if s, ok := s.(*ir.Sweep); ok {
			for i := range s.Stores {
				g.store(&s.Stores[i])
			}
			return asStatements(trimmed(g.fields.targets(s).(*ir.Sweep)))
		}
		return block(g.fields.targets(s))
	})
}

type guarder struct {
	// fields holds each field's counterpart without rules.
	fields fieldMap
	faults map[ir.Fault]*ir.Fault
}

// declare computes ahead any extent that may fault or holds a reduction.
func (g guarder) declare(d *ir.Declare) []ir.Stmt {
	var body []ir.Stmt
	extents := ir.Rewrite(g.expr).List(d.Field.Extents())
	for i, extent := range extents {
		if ir.AnyNode(isImpure, extent) {
			l := let("extent", extent)
			body, extents[i] = append(body, l), l.Var.Ref()
		}
	}
	g.fields[d.Field] = reshaped(d.Field, extents)
	return append(body, &ir.Declare{Field: g.fields[d.Field], Scratch: d.Scratch})
}

func (g guarder) fault(t ir.Type, f *ir.Fault, value ...*ir.Expr) *ir.Expr {
	if _, ok := g.faults[*f]; !ok {
		g.faults[*f] = f
	}
	return &ir.Expr{Op: ir.OpFault, Type: t, Fault: g.faults[*f], Args: value, Pos: f.Pos}
}

// check returns e if cond holds, and reports f if not.
func (g guarder) check(cond, e *ir.Expr, f *ir.Fault, value ...*ir.Expr) *ir.Expr {
	return like(e, ir.New(ir.OpSelect, e.Type, cond, e, g.fault(e.Type, f, value...)))
}

func (g guarder) expr(e *ir.Expr) *ir.Expr {
	switch e.Op {
	case ir.OpLoad:
		return g.load(e)
	case ir.OpLookup:
		result := e
		for axis, sub := range slices.Backward(e.Args) {
			result = g.check(ir.Inside(sub, ir.Int(e.Table.Shape[axis])), result, ir.LookupOutside(e.Pos, e.Table, axis), sub)
		}
		return result
	case ir.OpDiv, ir.OpMod:
		if divisor := e.Args[1]; divisor.Op != ir.OpConst || divisor.Is(0) {
			return g.check(ir.New(ir.OpNe, ir.Bool, divisor, zeroOf(e.Type)), e, ir.DivisionByZero(e.Pos))
		}
	case ir.OpPow:
		if n := e.Args[1]; ir.CheckOf(e) != nil {
			return g.check(ir.New(ir.OpGe, ir.Bool, n, zeroOf(n.Type)), e, ir.NegativePower(e.Pos), ir.Convert(ir.I64, n))
		}
	case ir.OpLeast, ir.OpGreatest:
		return g.check(occupied(e.Ranges), e, ir.EmptyReduction(e.Pos, e.Op))
	}
	return e
}

// axis returns axis i of f, with its rule and the extent of f's counterpart.
func (g guarder) axis(f *ir.Field, i int) ir.Axis {
	return ir.Axis{Extent: g.fields[f].Axes[i].Extent, Rule: f.Axes[i].Rule}
}

// reach returns the cell that sub reaches along axis, and the condition that there is one.
func reach(sub *ir.Expr, axis ir.Axis) (cell, cond *ir.Expr) {
	switch axis.Rule {
	case ir.NoRule:
		return sub, ir.Inside(sub, axis.Extent)
	case ir.Zero:
		return ir.New(ir.OpClamp, ir.I64, sub, axis.Extent), ir.Inside(sub, axis.Extent)
	}
	return analysis.Ruled(sub, axis), ir.Inside(ir.Int(0), axis.Extent)
}

func (g guarder) load(e *ir.Expr) *ir.Expr {
	cells, conds := make([]*ir.Expr, len(e.Args)), make([]*ir.Expr, len(e.Args))
	for i, sub := range e.Args {
		cells[i], conds[i] = reach(sub, g.axis(e.Field, i))
	}
	result := g.fields.load(e).With(cells...)
	for i, axis := range slices.Backward(e.Field.Axes) {
		if axis.Rule == ir.Zero {
			result = like(e, ir.Select(conds[i], result, zeroOf(e.Type)))
		}
	}
	for i, axis := range slices.Backward(e.Field.Axes) {
		if axis.Rule != ir.Zero {
			result = g.check(conds[i], result, ir.ReadOutside(e.Pos, e.Field, i), e.Args[i])
		} else if i > 0 && canFault(e.Args[i]) { // an earlier axis may be outside, and skip this subscript
			result = sequence(e.Args[i], result)
		}
	}
	return result
}

func (g guarder) store(st *ir.Store) {
	for i, sub := range st.Subs {
		axis := g.axis(st.Field, i)
		if !st.Accumulate || axis.Rule != ir.Periodic {
			axis.Rule = ir.NoRule
		}
		var cond *ir.Expr
		st.Subs[i], cond = reach(sub, axis)
		st.Guard = ir.All(st.Guard, ir.Any(cond, g.fault(ir.Bool, ir.WriteOutside(st.Pos, st.Field, i), sub)))
	}
}
