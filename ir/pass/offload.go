package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// maxForwarded is the size up to which a let that reads cells is computed again wherever it is used.
const maxForwarded = 32

// offloadHostWork moves reductions from the host into sweeps. It does the same for lets that read cells,
// so that the host need not wait for a device only to pass a number back to it.
func offloadHostWork(k *ir.Kernel, _ Options) {
	o := offloader{addressing: addressing(k.Body), values: map[*ir.Var]*ir.Expr{}}
	o.substitute = ir.Substitute(o.values)
	k.Body = o.block(k.Body, facts{})
}

type offloader struct {
	addressing map[*ir.Var]bool
	// values holds what stands for each let that is gone.
	values     map[*ir.Var]*ir.Expr
	substitute ir.Rewriter
}

func (o offloader) block(body []ir.Stmt, known facts) []ir.Stmt {
	lastWrite := map[*ir.Field]int{}
	for i, s := range body {
		for f := range analysis.EffectsOf(s).Written {
			lastWrite[f] = i
		}
	}
	var result []ir.Stmt
	for i, s := range body {
		s = mapExprs(nested(s, known, o.block), o.substitute)
		replacement := block(s)
		switch s := s.(type) {
		case *ir.Sweep:
		case *ir.Let:
			replacement = o.let(s, known, func(e *ir.Expr) bool { return ir.IsLoad(e) && lastWrite[e.Field] > i })
		default:
			replacement = withoutReductions(s)
		}
		result, known = append(result, replacement...), after(known, replacement)
	}
	return result
}

// let returns what takes the place of l. A load is stale if its field is written later in the block.
func (o offloader) let(l *ir.Let, known facts, stale func(*ir.Expr) bool) []ir.Stmt {
	if !ir.AnyNode(ir.IsLoad, l.Value) || o.addressing[l.Var] {
		return withoutReductions(l)
	}
	value := simplified(l.Value, known)
	if size(value) <= maxForwarded && !ir.AnyNode(func(e *ir.Expr) bool { return ir.IsFault(e) || ir.IsReduction(e) || stale(e) }, value) {
		o.values[l.Var] = like(&ir.Expr{Name: l.Var.Name, Pos: l.Var.Pos}, value)
		return nil
	}
	var body []ir.Stmt
	body, o.values[l.Var] = inCell(l.Var.Name, l.Value, l.Var.Pos)
	return body
}

// inCell returns statements that compute value into a field with no axes, and the load of that field.
func inCell(name string, value *ir.Expr, pos ir.Pos) ([]ir.Stmt, *ir.Expr) {
	cell := scratch(name, value.Type, pos)
	return block(cell, &ir.Sweep{Stores: []ir.Store{{Field: cell.Field, Value: value, Pos: pos}}, Pos: pos}), cell.Field.At()
}

// withoutReductions computes in sweeps those expressions of the host statement s that hold a reduction.
func withoutReductions(s ir.Stmt) []ir.Stmt {
	var before []ir.Stmt
	offload := func(e *ir.Expr) *ir.Expr {
		for r := range ir.Walk(e) {
			if ir.IsReduction(r) {
				body, load := inCell(r.Op.String(), e, r.Pos)
				before = append(before, body...)
				return load
			}
		}
		return e
	}
	if r, ok := s.(*ir.Repeat); ok && r.Until != nil {
		r = clone(r)
		r.Until = offload(r.Until)
		s, r.Body, before = r, slices.Concat(r.Body, before), nil
	}
	s = mapExprs(s, offload)
	return append(before, s)
}
