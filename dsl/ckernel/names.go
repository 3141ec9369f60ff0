package ckernel

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// symbol is what a name means. An array, and a scalar that the kernel changes, is a field.
// Any other name stands for one value.
type symbol struct {
	pos   lexer.Position
	field *ir.Field
	ctype ir.Type // of the field's cells
	value value
	// counted marks a variable that was declared before the loop that it counts, and has no value outside that loop.
	counted bool
}

// canCount reports whether s is an integer variable, and neither a size nor the counter of a running loop.
func (s *symbol) canCount() bool {
	if s.field != nil {
		return s.field.Axes == nil && s.field.Elem.IsInteger()
	}
	return s.value.Type.IsInteger() && (s.value.Var == nil || s.value.Var.Role == ir.Scalar)
}

// scope holds the names of one block.
type scope map[string]*symbol

// enter opens a block, and returns the function that closes it.
func (c *checker) enter() func() {
	c.scopes = append(c.scopes, scope{})
	facts := c.facts
	return func() { c.scopes, c.facts = c.scopes[:len(c.scopes)-1], facts }
}

func (c *checker) atTop() bool { return len(c.scopes) == 1 }

func (c *checker) bind(n name, s *symbol) {
	innermost := c.scopes[len(c.scopes)-1]
	if earlier, ok := innermost[n.Text]; ok {
		c.fail(n.Pos, "%s is already in use, since %s", n.Text, position(earlier.pos))
	}
	s.pos, innermost[n.Text] = n.Pos, s
}

func (c *checker) find(text string) *symbol {
	for _, names := range slices.Backward(c.scopes) {
		if s, ok := names[text]; ok {
			return s
		}
	}
	return nil
}

// admitSizes makes undeclared names sizes, until the function that it returns is called.
func (c *checker) admitSizes() func() {
	before := c.sizesAdmitted
	c.sizesAdmitted = true
	return func() { c.sizesAdmitted = before }
}

func (c *checker) lookup(n name) *symbol {
	s := c.find(n.Text)
	switch {
	case s != nil && s.counted:
		c.fail(n.Pos, "%s counts a loop, and cannot be used outside it", n.Text)
	case s != nil:
	case c.sizesAdmitted:
		v := &ir.Var{Name: n.Text, Type: ir.I64, Role: ir.Scalar, Pos: position(n.Pos)}
		s = &symbol{pos: n.Pos, value: value{v.Ref(), ir.I32}}
		c.scopes[0][n.Text] = s
		c.params = append(c.params, ir.Param{Scalar: v})
	case constants[n.Text] != nil:
		s = &symbol{value: typed(constants[n.Text])}
	default:
		c.fail(n.Pos, "%s is not declared; declare it before the loops, as in double %[1]s;", n.Text)
	}
	return s
}

// declaration returns the assignments of its initial values.
func (c *checker) declaration(d *declaration) []step {
	t := c.typeNamed(d.Pos, d.Type)
	var steps []step
	for _, n := range d.Names {
		if n.Extents != nil {
			c.array(n, t)
		} else {
			steps = append(steps, c.scalar(n, t)...)
		}
	}
	return steps
}

func (c *checker) array(d *declarator, t ir.Type) {
	if !c.atTop() || d.Value != nil {
		c.fail(d.Name.Pos, "the array %s must be declared outside the loops, with no initial value", d.Name.Text)
	}
	f := &ir.Field{Name: d.Name.Text, Elem: t, Pos: position(d.Name.Pos)}
	c.bind(d.Name, &symbol{field: f, ctype: t})
	c.params = append(c.params, ir.Param{Field: f})
	for _, e := range d.Extents {
		extent := c.integer(e, "an extent of "+f.Name)
		if n, ok := extent.Int(); ok && n < 0 || analysis.ReadsField(extent) {
			c.fail(e.Pos, "an extent of %s must be made of sizes and numbers, and cannot be negative", f.Name)
		}
		c.noteSizes(e.Pos, extent)
		f.Axes = append(f.Axes, ir.Axis{Extent: extent})
	}
}

// noteSizes turns the scalar parameters in an extent into sizes.
func (c *checker) noteSizes(pos lexer.Position, extent *ir.Expr) {
	for e := range ir.Walk(extent) {
		if v := e.Var; v != nil && v.Role != ir.Size {
			if v.Type != ir.I64 {
				c.fail(pos, "%s is part of an extent, so it must be an int or a long", v.Name)
			}
			v.Role = ir.Size
			c.sizes = append(c.sizes, v)
		}
	}
}

func (c *checker) scalar(d *declarator, t ir.Type) []step {
	var initial value
	if d.Value != nil {
		if initial = cast(t, c.expression(d.Value)); c.atTop() {
			initial = initial.simplified()
		}
	}
	if !c.assigned[d.Name.Text] {
		switch {
		case d.Value == nil && c.atTop(), c.atTop() && initial.Op == ir.OpConst && !t.IsInteger():
			c.parameter(d.Name, t, initial.Expr)
			return nil
		case d.Value != nil && !analysis.ReadsField(initial.Expr):
			initial.Expr = initial.Named(d.Name.Text)
			c.bind(d.Name, &symbol{value: initial})
			return nil
		}
	}
	f := &ir.Field{Name: d.Name.Text, Elem: holder(t), Pos: position(d.Name.Pos)}
	c.bind(d.Name, &symbol{field: f, ctype: t})
	if c.atTop() {
		c.params = append(c.params, ir.Param{Field: f})
	} else {
		c.locals = append(c.locals, f)
	}
	if d.Value == nil {
		return nil
	}
	return []step{assignment{cell: f.At(), value: convert(f.Elem, initial.Expr), pos: f.Pos}}
}

// parameter declares a scalar that the caller sets.
func (c *checker) parameter(n name, t ir.Type, initial *ir.Expr) {
	v := &ir.Var{Name: n.Text, Type: holder(t), Role: ir.Scalar, Pos: position(n.Pos)}
	if initial != nil {
		v.Default = &initial.Value
	}
	c.bind(n, &symbol{value: value{v.Ref(), t}})
	c.params = append(c.params, ir.Param{Scalar: v})
}

// noteAssigned adds the names that statements assign to, other than as a loop's counter.
func noteAssigned(names map[string]bool, body ...*statement) {
	for _, s := range body {
		switch {
		case s == nil:
		case s.Effect != nil:
			names[s.Effect.Target.Name.Text] = true
		case s.Block != nil:
			noteAssigned(names, s.Block.Body...)
		case s.For != nil:
			noteAssigned(names, s.For.Body)
		case s.If != nil:
			noteAssigned(names, s.If.Then, s.If.Else)
		}
	}
}
