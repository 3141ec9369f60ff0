// Package api holds what the public functions of generated code have in common, in every language.
package api

import (
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
)

// Param is a parameter of a public function: a field, a scalar or a size.
type Param struct {
	// Var is the scalar or the size, or a pointer to the field's cells.
	Var   *ir.Var
	Field *ir.Field
	// Written says that the kernel may change the field, and Read that it may look at it.
	Written, Read bool
}

// Params lists the parameters of k, and then its sizes.
func Params(k *ir.Kernel) []Param {
	effects := analysis.EffectsOf(k.Body...)
	var params []Param
	for _, p := range k.Params {
		if f := p.Field; f != nil {
			params = append(params, Param{&ir.Var{Name: f.Name, Type: f.Elem, Role: ir.Pointer}, f, effects.Written[f], effects.Read[f]})
		} else {
			params = append(params, Param{Var: p.Scalar})
		}
	}
	for _, size := range k.Sizes {
		params = append(params, Param{Var: size})
	}
	return params
}

// Describe lists the shapes and defaults of params, one to a line, under the names that name gives them.
func Describe(params []Param, name func(*ir.Var) string) []string {
	var lines []string
	for _, p := range params {
		switch {
		case p.Field != nil:
			use := "only read"
			if p.Written {
				use = "written"
			}
			lines = append(lines, fmt.Sprintf("%s: %s, %s", name(p.Var), p.Field.Declared(), use))
		case p.Var.Default != nil:
			lines = append(lines, fmt.Sprintf("%s: %s by default", name(p.Var), p.Var.Default.Format(p.Var.Type)))
		}
	}
	return lines
}

// Supported reports an error if an extent of k's parameters is more than arithmetic on scalars and sizes.
func Supported(k *ir.Kernel) error {
	for _, p := range k.Params {
		if p.Field == nil {
			continue
		}
		for e := range ir.Walk(p.Field.Extents()...) {
			if e.Type.IsComplex() || e.Op.IsReduction() || e.Op == ir.OpLookup || e.Op == ir.OpFault {
				return fmt.Errorf("%s: generated code cannot work out an extent of %s from %s; give that extent a size of its own",
					p.Field.Pos, p.Field.Name, e)
			}
		}
	}
	return nil
}

// Checks returns a plan that fails unless k's sizes are not negative, and its parameters' extents can be
// computed and are not negative either. The plan's parameters are those of k's scalars and sizes that it needs.
func Checks(k *ir.Kernel) *loop.Plan {
	entry := &loop.Func{Name: k.Name + "_checks"}
	plan := &loop.Plan{Kernel: k, Entry: entry, Funcs: []*loop.Func{entry}}
	var tested []*ir.Expr
	refuse := func(op ir.Op, value *ir.Expr, fault *ir.Fault) {
		test := ir.Compare(op, value, ir.Number(value.Type, 0))
		if value.Op == ir.OpConst && value.Value.Int > 0 || slices.ContainsFunc(tested, func(e *ir.Expr) bool { return ir.Equal(e, test) }) {
			return
		}
		tested, plan.Faults = append(tested, test), append(plan.Faults, fault)
		entry.Body = append(entry.Body, &loop.If{Cond: test, Then: []loop.Stmt{&loop.Fail{Fault: fault, Value: ir.Convert(ir.I64, value)}}})
	}
	negative := func(what string) *ir.Fault {
		return &ir.Fault{Message: fmt.Sprintf("%s of kernel %s is %s, and cannot be negative", what, k.Name, ir.FaultValue)}
	}
	for _, size := range k.Sizes {
		refuse(ir.OpLt, size.Ref(), negative("size "+size.Name))
	}
	for _, p := range k.Params {
		if p.Field == nil {
			continue
		}
		for _, extent := range p.Field.Extents() {
			for e := range ir.Walk(extent) {
				if e.Op == ir.OpPow && ir.CheckOf(e) != nil {
					refuse(ir.OpLt, e.Args[1], ir.NegativePower(e.Pos))
				} else if e.Op == ir.OpDiv || e.Op == ir.OpMod {
					refuse(ir.OpEq, e.Args[1], ir.DivisionByZero(e.Pos))
				}
			}
			refuse(ir.OpLt, extent, negative(fmt.Sprintf("extent %s of field %s", extent, p.Field.Name)))
		}
	}
	entry.Params = loop.Free(entry.Body)
	return plan
}

// Samples gives each scalar and size of k a value for tests and benchmarks: its default, or one like seeded
// data, or a size with which the largest field has about that many cells.
func Samples(k *ir.Kernel, cells float64) map[*ir.Var]ir.Value {
	values, rank := map[*ir.Var]ir.Value{}, 1
	for _, p := range k.Params {
		switch v := p.Scalar; {
		case v == nil:
			extents := slices.DeleteFunc(p.Field.Extents(), func(e *ir.Expr) bool { return !ir.Uses(e, k.Sizes...) })
			rank = max(rank, len(extents))
		case v.Default != nil:
			values[v] = *v.Default
		case v.Type.Part().IsReal():
			values[v] = ir.Value{Re: 0.075}.Fit(v.Type)
		default:
			values[v] = ir.Value{Int: 1}
		}
	}
	for _, size := range k.Sizes {
		values[size] = ir.Value{Int: int64(math.Round(math.Pow(cells, 1/float64(rank))))}
	}
	return values
}
