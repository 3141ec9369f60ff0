package dsl

import (
	"maps"
	"slices"
	"sync"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// callSite is a call of one kernel by another.
type callSite struct {
	*ir.Call
	caller *ir.Kernel
	// guarded is set if the call stands under an if.
	guarded bool
}

// view is a field under the shape with which it is passed.
type view struct {
	field   *ir.Field
	extents []*ir.Expr
	pos     ir.Pos
}

func (c *checker) callKernel(e *syntax.Call) {
	k := c.callee(e)
	if k == nil || k.broken {
		return
	}
	if len(e.Args) > len(k.Params) {
		c.takes(e, len(k.Params))
		return
	}
	call := &ir.Call{Kernel: k.Kernel, Args: make([]ir.Arg, len(k.Params)), Pos: at(e)}
	b := binding{k.Kernel, make([]view, len(k.Params)), map[*ir.Var]*ir.Expr{}, map[*ir.Var]*ir.Field{}}
	ok := true
	for i, p := range k.Params {
		switch {
		case i >= len(e.Args) && (p.Scalar == nil || p.Scalar.Default == nil):
			c.errorf(at(e), "the call of %s gives no value for its parameter %s", k.Name, p.Name())
			return
		case i >= len(e.Args):
			call.Args[i].Value = ir.Const(p.Scalar.Type, *p.Scalar.Default)
		case p.Scalar != nil:
			call.Args[i].Value = c.scalarArg(e.Args[i], k, p.Scalar)
		default:
			b.views[i] = c.fieldArg(e.Args[i], k, p.Field)
			call.Args[i].Field = b.views[i].field
		}
		if p.Scalar != nil {
			b.values[p.Scalar] = call.Args[i].Value
		}
		ok = ok && call.Args[i] != ir.Arg{}
	}
	if ok && c.bindSizes(call, b) {
		c.emit(call)
		c.calls = append(c.calls, callSite{call, c.kernel.Kernel, c.conditional})
	}
}

// callee returns the kernel that a statement calls, or nil after an error.
func (c *checker) callee(e *syntax.Call) *kernel {
	s := c.qualifier(e.Callee)
	if s == nil {
		return nil
	}
	name, m := e.Callee.Parts[len(e.Callee.Parts)-1], s.module
	switch k := m.kernels[name.Name]; {
	case k != nil && e.For == nil:
		c.references[place(name.Pos)] = k.Pos
		return k
	case k != nil || m.funcs[name.Name] != nil || slices.Contains(Builtins(), name.Name):
		c.errorf(at(e), "the value of %s is not used; assign it to a field, as in a[i] = …", e.Callee)
	default:
		c.undefined(m, name, "kernel", func() []string { return slices.Sorted(maps.Keys(m.kernels)) }, "")
	}
	return nil
}

func (c *checker) scalarArg(e syntax.Expr, k *kernel, p *ir.Var) *ir.Expr {
	value := c.assign(at(e), c.number(e), p.Type, "parameter "+p.Name+" of "+k.Name)
	return c.hold(p.Name, at(e), c.settled(value))
}

// fieldArg evaluates the argument for p. Its field is nil after an error.
func (c *checker) fieldArg(e syntax.Expr, k *kernel, p *ir.Field) view {
	v := c.view(e, "parameter "+p.Name+" of "+k.Name)
	switch {
	case v.field == nil:
	case v.field.Elem != p.Elem:
		c.errorf(v.pos, "%s is %s, but parameter %s of %s is %s; copy it into a var field of that type", v.field.Name, v.field.Elem, p.Name, k.Name, p.Elem)
	case len(v.extents) != len(p.Axes):
		c.errorf(v.pos, "%s has %s, but parameter %s of %s has %d; pass it through reshape(%s, …)",
			v.field.Name, count(len(v.extents), "axis", "axes"), p.Name, k.Name, len(p.Axes), v.field.Name)
	default:
		return v
	}
	return view{}
}

func (c *checker) view(e syntax.Expr, what string) view {
	if call, ok := e.(*syntax.Call); ok && call.Callee.String() == "reshape" && len(call.Args) > 0 && call.For == nil {
		return c.reshape(call, c.view(call.Args[0], "the first argument of reshape"))
	}
	switch v := c.eval(e).(type) {
	case nil:
	case *ir.Field:
		return view{v, v.Extents(), at(e)}
	default:
		c.errorf(at(e), "%s is a field, but is given %s; pass a whole field by its name", what, kindOf(v))
	}
	return view{}
}

// maxCells keeps the product of a shape's extents from wrapping round to the number that it must equal.
const maxCells = 1 << 62

func (c *checker) reshape(e *syntax.Call, v view) view {
	extents, ok := c.integers(e.Args[1:], "an extent of reshape")
	if !ok || v.field == nil {
		return view{}
	}
	for i, extent := range extents {
		if extents[i] = c.localExtent(at(e.Args[i+1]), "reshaped_"+v.field.Name, extent); extents[i] == nil {
			return view{}
		}
	}
	cells, want := ir.Mul(ir.Int(1), extents...), v.field.Cells()
	if len(extents) > 1 {
		rough := untypedReal(1)
		for _, extent := range extents {
			rough = c.apply(at(e), ir.OpMul, rough, number{Expr: extent})
		}
		c.require(c.apply(at(e), ir.OpLt, rough, untypedReal(maxCells)).Expr, nil, at(e), "this shape has far more cells than %s", v.field.Name)
	}
	c.require(ir.Compare(ir.OpEq, cells, want), cells, at(e), "this shape has {} cells, but reshape must keep the %s cells of %s", want, v.field.Name)
	return view{v.field, extents, v.pos}
}

// binding holds what a call gives the callee's parameters.
type binding struct {
	callee *ir.Kernel
	views  []view // by parameter
	// values holds the scalars and the sizes that are known so far, and sources the field that gave each size.
	values  map[*ir.Var]*ir.Expr
	sources map[*ir.Var]*ir.Field
}

// bindSizes works out the callee's sizes from the fields passed, and makes sure that every extent agrees.
func (c *checker) bindSizes(call *ir.Call, b binding) bool {
	k := call.Kernel
	for progress := true; progress; {
		progress = b.solveOne(true) || b.solveOne(false)
	}
	for _, size := range k.Sizes {
		value := b.values[size]
		if value == nil {
			c.errorf(call.Pos, "size %s of %s does not follow from the fields passed; give it an axis of its own, or make it a scalar", size.Name, k.Name)
			return false
		}
		call.Sizes = append(call.Sizes, value)
		c.require(ir.Compare(ir.OpGe, value, ir.Int(0)), value, call.Pos, "%s is too small for %s, whose size %s would be {}", b.sources[size].Name, k.Name, size.Name)
	}
	inCaller := ir.Substitute(b.values)
	for i, p := range k.Params {
		for axis, have := range b.views[i].extents {
			declared := p.Field.Axes[axis].Extent
			c.require(ir.Compare(ir.OpEq, have, inCaller(declared)), have, b.views[i].pos,
				"axis %d of %s has extent {}, but parameter %s of %s needs %s%s", axis, b.views[i].field.Name, p.Name(), k.Name, declared, b.origins(declared))
		}
	}
	return true
}

// origins says which fields gave the sizes in extent.
func (b binding) origins(extent *ir.Expr) (text string) {
	for _, v := range (ir.FreeVars{}).Of(extent) {
		if f := b.sources[v]; f != nil {
			text += ", with " + v.Name + " taken from " + f.Name
		}
	}
	return text
}

// solveOne finds one more size from an extent that is linear in it and uses no other unknown. With exact, it
// takes only those that need no division.
func (b binding) solveOne(exact bool) bool {
	for i, p := range b.callee.Params {
		for axis, have := range b.views[i].extents {
			declared := p.Field.Axes[axis].Extent
			unknown := slices.DeleteFunc(ir.FreeVars{}.Of(declared), func(v *ir.Var) bool { return b.values[v] != nil })
			if len(unknown) != 1 {
				continue
			}
			size := unknown[0]
			if coef, rest, _ := ir.LinearOf(declared).Split(size); coef == 1 || coef != 0 && !exact {
				b.values[size] = ir.Div(ir.Sub(have, ir.Substitute(b.values)(rest.Expr())), ir.Int(coef))
				b.sources[size] = b.views[i].field
				return true
			}
		}
	}
	return false
}

// checkCalls checks what needs the bodies of all kernels.
func (c *checker) checkCalls() {
	always := map[*ir.Kernel][]*ir.Kernel{} // the calls that stand under no if
	called := map[*ir.Kernel]bool{}
	for _, site := range c.calls {
		c.checkAliases(site.Call)
		if site.guarded {
			continue
		}
		if called[site.Kernel] = true; called[site.caller] && reaches(always, site.Kernel, site.caller, map[*ir.Kernel]bool{}) {
			c.errorf(site.Pos, "this call of %s is a recursion that never ends; put it under an if", site.Kernel.Name)
		}
		always[site.caller] = append(always[site.caller], site.Kernel)
	}
}

func reaches(calls map[*ir.Kernel][]*ir.Kernel, from, to *ir.Kernel, seen map[*ir.Kernel]bool) bool {
	if from == to || seen[from] {
		return from == to
	}
	seen[from] = true
	return slices.ContainsFunc(calls[from], func(next *ir.Kernel) bool { return reaches(calls, next, to, seen) })
}

func (c *checker) checkAliases(call *ir.Call) {
	k := call.Kernel
	written := sync.OnceValue(func() map[*ir.Field]bool { return analysis.Written(k) })
	first := map[*ir.Field]*ir.Field{} // the first parameter to which each field is passed
	for i, arg := range call.Args {
		p, earlier := k.Params[i].Field, first[arg.Field]
		if earlier == nil {
			first[arg.Field] = p
			continue
		}
		for _, target := range []*ir.Field{earlier, p} {
			if written()[target] {
				c.errorf(call.Pos, "%s is passed to %s twice, as %s and %s, and %s writes %s; pass a copy in a var field",
					arg.Field.Name, k.Name, earlier.Name, p.Name, k.Name, target.Name)
			}
		}
	}
}
