package dsl

import (
	"slices"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// statements checks statements outside any sweep, and emits those that have no errors.
func (c *checker) statements(body []syntax.Stmt) {
	for _, s := range body {
		before := len(c.out)
		c.indices = 0
		if c.statement(s); len(c.out) > before {
			c.checked = append(c.checked, Statement{startOf(s), place(syntax.PlaceOf(s).End), c.kernel.Kernel, c.out[len(c.out)-1]})
		}
	}
}

func (c *checker) statement(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Simple:
		if call, ok := s.Left.(*syntax.Call); ok && s.Op == "" {
			c.callKernel(call)
		} else {
			c.forall(&syntax.Forall{Place: s.Place, Body: []syntax.Stmt{s}})
		}
	case *syntax.Forall:
		c.forall(s)
	case *syntax.Let:
		c.declare(s.Name, c.scalarLet(s))
	case *syntax.Const:
		c.declare(s.Name, c.constValue(s.Name.Name, s.Value))
	case *syntax.Var:
		c.localFields(s.Group)
	case *syntax.Repeat:
		c.repeat(s)
	case *syntax.If:
		c.ifElse(s)
	case *syntax.Return:
		c.errorf(startOf(s), "a kernel has no return; store the result in a field with no axes, such as norm: f64[]")
	default:
		c.errorf(startOf(s), "import, func and kernel belong at file level; is a } missing above?")
	}
}

// block returns the statements that check emits in a new scope.
func (c *checker) block(check func()) []ir.Stmt {
	outer := c.context
	defer func() { c.context = outer }()
	c.scope, c.out = c.scope.child(), nil
	check()
	return c.out
}

func (c *checker) scalarLet(s *syntax.Let) value {
	if s.Indices != nil {
		return c.errorf(startOf(s), "a let outside a forall is a scalar; declare %s as a var field or a const table", s.Name.Name).value()
	}
	switch v := c.eval(s.Value).(type) {
	case number:
		if v.Op != ir.OpConst {
			v.Expr = c.hold(s.Name.Name, place(s.Name.Pos), c.settled(v.Expr))
		}
		return v.value()
	case table:
		v.subs = slices.Clone(v.subs)
		for i, sub := range v.subs {
			if v.subs[i] = c.hold(s.Name.Name, place(s.Name.Pos), c.settled(sub)); v.subs[i] == nil {
				return nil
			}
		}
		return v
	case *ir.Field:
		return c.errorf(at(s.Value), "%s is a field, but a let is a number; give it subscripts, or copy it into a var field", v.Name).value()
	default:
		return v
	}
}

// hold returns an expression for the value that e has now. A short sum of sizes and scalars stands for
// itself, which keeps subscripts and extents plain to see. Nil stays nil.
func (c *checker) hold(name string, pos ir.Pos, e *ir.Expr) *ir.Expr {
	if e == nil || isPlain(e) {
		return e
	}
	v := &ir.Var{Name: name, Type: e.Type, Pos: pos}
	c.emit(&ir.Let{Var: v, Value: e})
	return v.Ref()
}

// plainNodes is the size up to which a sum is not worth a variable.
const plainNodes = 9

func isPlain(e *ir.Expr) bool {
	nodes := 0
	return !ir.Contains(e, func(n *ir.Expr) bool {
		nodes++
		simple := n.Op == ir.OpAdd || n.Op == ir.OpSub || n.Op == ir.OpMul || n.Op == ir.OpNeg
		return nodes > plainNodes || n.Op != ir.OpConst && n.Op != ir.OpVar && (!simple || n.Type != ir.I64)
	})
}

func (c *checker) localFields(g *syntax.Group) {
	if g.Shape == nil {
		name := g.Names[0].Name
		c.errorf(place(g.Type.Pos), "var declares a field; write var %s: %s[] for one cell, or let for a value that never changes", name, g.Type.Name)
		for _, name := range g.Names {
			c.declare(name, nil)
		}
		return
	}
	for _, f := range c.fields(g, c.localExtent) {
		c.emit(&ir.Declare{Field: f})
	}
}

// localExtent fixes an extent that the kernel computes, and makes sure that it is not negative.
func (c *checker) localExtent(pos ir.Pos, field string, extent *ir.Expr) *ir.Expr {
	if extent = c.settled(extent); extent == nil {
		return nil
	}
	if analysis.ReadsField(extent) || usesRole(extent, ir.Index) {
		extent = c.hold(field+"_extent", pos, extent)
	}
	c.require(ir.Compare(ir.OpGe, extent, ir.Int(0)), extent, pos, "an extent of %s is {}, but must not be negative", field)
	return extent
}

func (c *checker) repeat(s *syntax.Repeat) {
	r := &ir.Repeat{Pos: startOf(s)}
	if s.Counter == nil {
		r.Index = &ir.Var{Name: "step", Type: ir.I64, Role: ir.Counter, Pos: r.Pos}
		r.Lo, r.Hi = ir.Int(0), c.settled(c.integer(s.Count, "the count of a repeat"))
	} else {
		c.counterRange(r, s.Counter)
	}
	ok := r.Lo != nil && r.Hi != nil
	r.Body = c.block(func() {
		if s.Counter != nil {
			r.Index = c.declareVar(s.Counter.Name, ir.Counter)
		}
		if ok {
			c.facts = c.facts.Loop(r)
		}
		c.statements(s.Body)
		if s.Until != nil {
			r.Until = c.settled(c.condition(s.Until))
		}
	})
	if ok {
		c.emit(r)
	}
}

func (c *checker) counterRange(r *ir.Repeat, x *syntax.Index) {
	name := x.Name.Name
	r.Lo, r.Hi = c.settled(c.integer(x.Lo, "a bound of "+name)), c.settled(c.integer(x.Hi, "a bound of "+name))
	if x.Step != nil {
		if step := c.settled(c.integer(x.Step, "the step of "+name)); step != nil {
			n, constant := step.Int()
			if r.Down = constant && n < 0 || step.Op == ir.OpNeg; r.Down {
				step = ir.Sub(ir.Int(0), step)
			}
			r.Step = c.positiveStep(x, c.hold(name+"_step", at(x.Step), step))
		}
	}
	if r.Lo != nil && r.Hi != nil && isReversed(r) && (r.Down || !namesConstant(x.Lo, r.Lo) && !namesConstant(x.Hi, r.Hi)) {
		c.errorf(at(x.Lo), "the bounds of %s are reversed, so the loop would never run; to count down, keep them rising, as in %s in 0..N step -1", name, name)
	}
}

// namesConstant reports whether a constant bound is more than a literal. A range such as 1..J is then just
// empty for a small J.
func namesConstant(e syntax.Expr, bound *ir.Expr) bool {
	if negated, ok := e.(*syntax.Unary); ok {
		e = negated.X
	}
	_, literal := e.(*syntax.Number)
	return bound.Op == ir.OpConst && !literal
}

// isReversed reports whether r is plainly written from its top to its bottom, like 9..0 or N-1..0.
func isReversed(r *ir.Repeat) bool {
	if d, ok := ir.Distance(r.Hi, r.Lo); ok {
		return d < 0
	}
	hi, constant := r.Hi.Int()
	return constant && (hi <= 1 || r.Down) && !slices.ContainsFunc(ir.LinearOf(r.Lo).Terms, func(t ir.Term) bool {
		isSize := t.Atom.Op == ir.OpVar && t.Atom.Var.Role == ir.Size
		return t.Coef < 0 || !isSize && (!r.Down || hi > 0 || t.Atom.Op != ir.OpVar)
	})
}

func (c *checker) ifElse(s *syntax.If) {
	cond := c.settled(c.condition(s.Cond))
	branch := func(body []syntax.Stmt, taken func(*ir.Expr) *ir.Expr) []ir.Stmt {
		return c.block(func() {
			if c.conditional = true; cond != nil {
				c.facts = c.facts.Branch(taken(cond))
			}
			c.statements(body)
		})
	}
	then, otherwise := branch(s.Then, func(e *ir.Expr) *ir.Expr { return e }), branch(s.Else, ir.Not)
	if cond != nil {
		c.emit(&ir.If{Cond: cond, Then: then, Else: otherwise, Pos: startOf(s)})
	}
}
