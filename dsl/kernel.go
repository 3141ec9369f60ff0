package dsl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/internal/suggest"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// kernel is a kernel of the source.
type kernel struct {
	*ir.Kernel
	decl *syntax.Kernel
	// scope holds its parameters and sizes.
	scope *scope
	// broken is set if its parameters have errors, so that its calls cannot be checked.
	broken bool
}

// Types lists the names of the types.
func Types() []string {
	names := []string{"real", "complex"}
	for t := ir.Bool; t <= ir.C128; t++ {
		names = append(names, t.String())
	}
	return names
}

func (c *checker) typeNamed(name string) (ir.Type, bool) {
	switch name {
	case "real":
		return c.Real, true
	case "complex":
		return complexOf(c.Real), true
	}
	for t := ir.Bool; t <= ir.C128; t++ {
		if t.String() == name {
			return t, true
		}
	}
	return ir.Void, false
}

// elemType returns the type that name spells, or Void after an error.
func (c *checker) elemType(name syntax.Ident) ir.Type {
	t, ok := c.typeNamed(name.Name)
	if !ok {
		c.errorf(place(name.Pos), "unknown type %s; the types are %s", name.Name, strings.Join(Types(), " "))
	}
	return t
}

// signature checks the parameters of k. Scalars come first, so that any extent may use them.
func (c *checker) signature(k *kernel) {
	defer c.within(k.scope)()
	before := c.report.failures
	params := make([][]ir.Param, len(k.decl.Params))
	for i, g := range k.decl.Params {
		if g.Shape == nil {
			params[i] = c.scalars(g)
		}
	}
	for _, g := range k.decl.Params {
		if g.Shape != nil {
			c.declareSizes(k, g.Shape)
		}
	}
	for i, g := range k.decl.Params {
		if g.Shape != nil {
			for _, f := range c.fields(g, c.paramExtent) {
				params[i] = append(params[i], ir.Param{Field: f})
			}
		}
	}
	k.Params = slices.Concat(params...)
	names := 0
	for _, g := range k.decl.Params {
		names += len(g.Names)
	}
	k.broken = c.report.failures > before || len(k.Params) < names
}

func (c *checker) declareSizes(k *kernel, shape *syntax.Shape) {
	for _, axis := range shape.Axes {
		for _, name := range c.newNames(axis.Extent) {
			size := &ir.Var{Name: name.Name, Type: ir.I64, Role: ir.Size, Pos: place(name.Pos)}
			k.Sizes = append(k.Sizes, size)
			c.declare(name, number{Expr: size.Ref()})
		}
	}
}

func (c *checker) scalars(g *syntax.Group) (params []ir.Param) {
	t := c.elemType(g.Type)
	var preset *ir.Value
	if g.Default != nil && t != ir.Void {
		switch e := c.assign(at(g.Default), c.number(g.Default), t, g.Names[0].Name); {
		case e == nil:
		case e.Op != ir.OpConst:
			c.errorf(at(g.Default), "the default of %s must be known when compiling", g.Names[0].Name)
		default:
			preset = &e.Value
		}
	}
	for _, name := range g.Names {
		if t == ir.Void {
			c.declare(name, nil)
			continue
		}
		v := &ir.Var{Name: name.Name, Type: t, Role: ir.Scalar, Default: preset, Pos: place(name.Pos)}
		c.declare(name, number{Expr: v.Ref()})
		params = append(params, ir.Param{Scalar: v})
	}
	return params
}

// paramExtent checks the extent of a parameter's axis.
func (c *checker) paramExtent(pos ir.Pos, field string, extent *ir.Expr) *ir.Expr {
	if analysis.ReadsField(extent) || usesRole(extent, ir.Index) {
		return c.errorf(pos, "an extent of the parameter %s may use only sizes, scalars and constants", field).Expr
	}
	if n, constant := extent.Int(); constant && n < 0 {
		return c.errorf(pos, "an extent of %s is %d, but must not be negative", field, n).Expr
	}
	return extent
}

// roomAfter takes from room the operations of e, each as often as it is used. It stops when none is left.
func roomAfter(e *ir.Expr, room int) int {
	room -= min(len(e.Args), 1)
	for _, a := range e.Operands() {
		if room >= 0 {
			room = roomAfter(a, room)
		}
	}
	return room
}

// fields declares the fields of g, passing each valid extent through check.
func (c *checker) fields(g *syntax.Group, check func(pos ir.Pos, field string, extent *ir.Expr) *ir.Expr) (fields []*ir.Field) {
	t, first := c.elemType(g.Type), g.Names[0].Name
	ok := t != ir.Void
	if g.Default != nil {
		c.errorf(at(g.Default), "field %s cannot have a value here; it starts as zeros unless it is passed in, so assign to its cells", first)
	}
	if len(g.Shape.Axes) > maxAxes {
		c.errorf(place(g.Shape.Pos), "field %s has more than %d axes", first, maxAxes)
		ok = false
	}
	axes := make([]ir.Axis, len(g.Shape.Axes))
	for i, axis := range g.Shape.Axes {
		if extent := c.integer(axis.Extent, "an extent of "+first); extent != nil && roomAfter(extent, maxExtent) < 0 {
			c.errorf(at(axis.Extent), "this extent has more than %d operations with its funcs written out; give it a name, as a size or with let", maxExtent)
		} else if extent != nil {
			axes[i].Extent = check(at(axis.Extent), first, extent)
		}
		axes[i].Rule = c.rule(axis.Rule)
		ok = ok && axes[i].Extent != nil
	}
	for _, name := range g.Names {
		if !ok {
			c.declare(name, nil)
			continue
		}
		f := &ir.Field{Name: name.Name, Elem: t, Axes: slices.Clone(axes), Pos: place(name.Pos)}
		c.declare(name, f)
		fields = append(fields, f)
	}
	return fields
}

func (c *checker) rule(name *syntax.Ident) ir.Rule {
	if name == nil {
		return ir.NoRule
	}
	var names []string
	for r := ir.Periodic; r <= ir.Zero; r++ {
		if r.String() == name.Name {
			return r
		}
		names = append(names, r.String())
	}
	c.errorf(place(name.Pos), "unknown boundary rule %s%s", name.Name,
		cmp.Or(suggest.Hint(name.Name, names), "; the rules are "+strings.Join(names, ", ")))
	return ir.NoRule
}

func (c *checker) kernelBody(k *kernel) {
	defer c.within(k.scope)()
	c.kernel = k
	c.statements(k.decl.Body)
	k.Body = c.out
}
