package ckernel

import (
	"slices"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// step is a checked statement, which still has C's sequential meaning: an assignment, a loop or a branch.
type step interface{ step() }

type assignment struct {
	cell, value *ir.Expr
	pos         ir.Pos
}

type loop struct {
	ir.Range
	down bool
	body []step
	pos  ir.Pos
}

type branch struct {
	cond            *ir.Expr
	then, otherwise []step
	pos             ir.Pos
}

func (assignment) step() {}
func (loop) step()       {}
func (branch) step()     {}

func (c *checker) statements(body []*statement) []step {
	var steps []step
	for _, s := range body {
		if !c.recovering(func() { steps = append(steps, c.statement(s)...) }) && s.Declaration != nil {
			c.lost = true
		}
	}
	return steps
}

// nested checks statements in a block of their own.
func (c *checker) nested(body ...*statement) []step {
	defer c.enter()()
	return c.statements(body)
}

func (c *checker) statement(s *statement) []step {
	switch {
	case s == nil:
	case s.Define != nil:
		defer c.admitSizes()()
		c.bind(s.Define.Name, &symbol{value: c.unary(s.Define.Value).simplified()})
	case s.Block != nil:
		return c.nested(s.Block.Body...)
	case s.For != nil:
		return []step{c.loop(s.For)}
	case s.If != nil:
		return []step{branch{truth(c.expression(s.If.Cond)), c.nested(s.If.Then), c.nested(s.If.Else), position(s.Pos)}}
	case s.Declaration != nil:
		return c.declaration(s.Declaration)
	case s.Effect != nil && s.Effect.Target.Call:
		return c.swap(s.Effect)
	case s.Effect != nil:
		return []step{c.assignment(s.Effect)}
	}
	return nil
}

// change returns the operator of a compound assignment or an increment, or "" for a plain one, and the right side.
func (c *checker) change(e *effect) (op string, right value) {
	increment := e.Before + e.After
	switch {
	case e.Value != nil && increment == "":
		right = c.expression(e.Value)
		return strings.TrimSuffix(e.Op, "="), right
	case e.Value != nil || len(increment) != len("++"):
		c.fail(e.Pos, "a statement must be one assignment, such as %s = 0;", e.Target.Name.Text)
	}
	return increment[:1], typed(ir.Number(ir.I32, 1))
}

func (c *checker) assignment(e *effect) assignment {
	target := c.reference(e.Target)
	if c.find(e.Target.Name.Text) == nil || c.find(e.Target.Name.Text).field == nil {
		c.fail(e.Pos, "%s is a size, a constant or a loop's counter, and cannot be assigned", e.Target.Name.Text)
	}
	op, right := c.change(e)
	if op != "" {
		right = c.binary(e.Pos, op, target, right)
	}
	return assignment{target.Expr, convert(target.Type, cast(target.ctype, right).Expr), position(e.Pos)}
}

// swap exchanges the cells of two arrays. At the end of a file it only tells Kerncraft's benchmark to
// alternate them between runs, and is no part of the kernel.
func (c *checker) swap(e *effect) []step {
	call := e.Target
	if call.Name.Text != "swap" || len(call.Args) != 2 || e.Before+e.After+e.Op != "" {
		c.fail(e.Pos, "the only call that can be a statement is swap(a, b), of two arrays")
	}
	var pair [2]*ir.Field
	for i, arg := range call.Args {
		s := c.find(arg.bare())
		if s == nil || s.field == nil || s.field.Axes == nil {
			c.fail(arg.Pos, "swap takes the names of two arrays")
		}
		pair[i] = s.field
	}
	a, b, pos := pair[0], pair[1], position(e.Pos)
	if a.Elem != b.Elem || !slices.EqualFunc(a.Extents(), b.Extents(), ir.Equal) {
		c.fail(e.Pos, "%s and %s differ in type or shape, and cannot be swapped", a.Name, b.Name)
	}
	if c.trailing[e] {
		return nil
	}
	held := &ir.Field{Name: "held", Elem: a.Elem, Pos: pos}
	c.locals = append(c.locals, held)
	var subs []*ir.Expr
	for range a.Axes {
		subs = append(subs, (&ir.Var{Name: "i", Type: ir.I64, Role: ir.Index, Pos: pos}).Ref())
	}
	body := []step{assignment{held.At(), a.At(subs...), pos}, assignment{a.At(subs...), b.At(subs...), pos}, assignment{b.At(subs...), held.At(), pos}}
	for i, sub := range slices.Backward(subs) {
		body = []step{loop{Range: ir.Range{Index: sub.Var, Lo: ir.Int(0), Hi: a.Axes[i].Extent}, body: body, pos: pos}}
	}
	return body
}

func (c *checker) loop(f *forLoop) loop {
	counter := f.Counter.Text
	first, ctype := c.integer(f.First, "the start of "+counter), c.counterType(f)
	if c.loopDepth == maxLoopDepth {
		c.fail(f.Pos, "loops are nested more than %d deep", maxLoopDepth)
	}
	c.loopDepth++
	defer func() { c.loopDepth-- }()
	defer c.enter()()
	l := loop{pos: position(f.Pos)}
	l.Index = &ir.Var{Name: counter, Type: ir.I64, Role: ir.Index, Pos: position(f.Counter.Pos)}
	c.bind(f.Counter, &symbol{value: value{l.Index.Ref(), ctype}})
	l.Step, l.down = c.stride(f.Next, l.Index)
	if limit := c.limit(f.While, l); l.down {
		l.Lo, l.Hi = ir.Plus(limit, 1), ir.Plus(first, 1)
	} else {
		l.Lo, l.Hi = first, limit
	}
	c.facts = c.facts.Loop(&ir.Repeat{Range: l.Range, Down: l.down})
	l.body = c.nested(f.Body)
	c.checkFixed(f.While, l)
	return l
}

// checkFixed refuses a loop that changes its own limit or step, which C evaluates on each pass and the IR once.
func (c *checker) checkFixed(while *expression, l loop) {
	limit := l.Hi
	if l.down {
		limit = l.Lo
	}
	read := analysis.Loaded(limit, l.Step)
	for s := range allSteps(l.body) {
		if a, ok := s.(assignment); ok && read[a.cell.Field] {
			c.fail(while.Pos, "the loop's limit or step reads %s, which the loop changes at %s; copy it to a scalar first", a.cell.Field.Name, a.pos)
		}
	}
}

// counterType returns int or long: a counter is taken to be signed, and never to wrap.
// If it was declared before the loop, it has no value after it.
func (c *checker) counterType(f *forLoop) ir.Type {
	n, t := f.Counter, ir.Void
	switch s := c.find(n.Text); {
	case f.Type != nil:
		t = c.typeNamed(f.Pos, f.Type)
	case s != nil && s.canCount():
		t, s.counted = max(s.ctype, s.value.ctype), true
	default:
		c.fail(n.Pos, "%s is not an integer variable that is free to count this loop; write for (int %[1]s = ...", n.Text)
	}
	if !t.IsInteger() {
		c.fail(n.Pos, "the counter %s must be an integer", n.Text)
	}
	if t.Size() == ir.I64.Size() {
		return ir.I64
	}
	return ir.I32
}

// stride reads a loop's third clause. A nil step is 1.
func (c *checker) stride(next *effect, index *ir.Var) (step *ir.Expr, down bool) {
	defer c.admitSizes()()
	op, change := c.change(next)
	if op != "" {
		change = c.binary(next.Pos, op, c.reference(next.Target), change)
	}
	coef, rest, linear := ir.LinearOf(convert(ir.I64, change.Expr)).Split(index)
	if next.Target.bare() != index.Name || !change.Type.IsInteger() || !linear || coef != 1 || rest.Expr().Is(0) {
		c.fail(next.Pos, "a loop must add a fixed step to its counter or take one from it, as in ++%s or %[1]s -= 2", index.Name)
	}
	if down = rest.Const < 0 && rest.Terms == nil || rest.Terms != nil && rest.Terms[0].Coef < 0; down {
		rest = rest.Scale(-1)
	}
	if step = rest.Expr(); step.Is(1) {
		step = nil
	}
	return step, down
}

// limit reads a loop's condition, and returns the nearest value that the counter does not reach.
func (c *checker) limit(while *expression, l loop) *ir.Expr {
	defer c.admitSizes()()
	limit := limitOf(c.expression(while).Expr, l)
	if limit == nil {
		direction, example := "rises", "<"
		if l.down {
			direction, example = "falls", ">="
		}
		c.fail(while.Pos, "%s %s, so the loop's condition must bound it by an integer, as in %[1]s %[3]s N", l.Index.Name, direction, example)
	}
	return limit
}

func limitOf(cond *ir.Expr, l loop) *ir.Expr {
	if cond.Op == ir.OpAndAlso {
		a, b := limitOf(cond.Args[0], l), limitOf(cond.Args[1], l)
		switch {
		case a == nil || b == nil:
			return nil
		case l.down:
			return ir.Max(a, b)
		}
		return ir.Min(a, b)
	}
	if !cond.Op.IsComparison() || !cond.Args[0].Type.IsInteger() {
		return nil
	}
	// The condition becomes coef*index + rest < 0.
	excess := ir.LinearOf(signed(cond.Args[0])).Sub(ir.LinearOf(signed(cond.Args[1])))
	direction := int64(1)
	if l.down {
		direction = -1
	}
	coef, _, _ := excess.Split(l.Index)
	switch {
	case cond.Op == ir.OpEq, cond.Op == ir.OpNe && l.Step != nil:
		return nil
	case cond.Op == ir.OpGt, cond.Op == ir.OpGe, cond.Op == ir.OpNe && coef != direction:
		excess = excess.Scale(-1)
	}
	if cond.Op == ir.OpLe || cond.Op == ir.OpGe {
		excess.Const--
	}
	coef, rest, linear := excess.Split(l.Index)
	if !linear || coef != direction {
		return nil
	}
	return rest.Scale(-direction).Expr()
}

// signed returns an integer as an I64, undoing the conversion that meeting an unsigned value gave a counter.
func signed(e *ir.Expr) *ir.Expr {
	if e.Op == ir.OpConvert && e.Args[0].Type == ir.I64 {
		return e.Args[0]
	}
	return convert(ir.I64, e)
}
