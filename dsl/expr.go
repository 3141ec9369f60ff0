package dsl

import (
	"slices"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
)

// eval returns the value of e, or nil after an error.
func (c *checker) eval(e syntax.Expr) value {
	if !c.grow(at(e), 1) {
		return nil
	}
	if c.depth >= maxDepth {
		c.errorf(at(e), "more than %d operations depend on one another here; use sum over a table", maxDepth)
		return nil
	}
	c.depth++
	v := c.evalNode(e)
	c.depth--
	if n, ok := v.(number); ok {
		return n.value()
	}
	return v
}

func (c *checker) evalNode(e syntax.Expr) value {
	switch e := e.(type) {
	case *syntax.Number:
		if e.Int != nil {
			return untypedInt(e.Int)
		}
		return untypedReal(e.Real)
	case *syntax.Name:
		return c.name(e)
	case *syntax.Unary:
		return c.unary(e)
	case *syntax.Binary:
		return c.binary(e)
	case *syntax.Choice:
		return c.choice(e)
	case *syntax.Call:
		return c.call(e)
	case *syntax.Subscript:
		return c.subscript(e)
	default:
		return c.list(e.(*syntax.List))
	}
}

// number evaluates an expression that must give one number.
func (c *checker) number(e syntax.Expr) number {
	switch v := c.eval(e).(type) {
	case nil:
		return number{}
	case number:
		return v
	case *ir.Field:
		if len(v.Axes) == 0 {
			return c.errorf(at(e), "%s is a field with no axes; write %s[]", v.Name, v.Name)
		}
		return c.errorf(at(e), "%s is a field, not a number; give it %s, as in %s[…]", v.Name, subscripts(len(v.Axes)), v.Name)
	case *module:
		return c.errorf(at(e), "%s is an import; name one of its declarations after a dot", spell(e))
	default:
		return c.errorf(at(e), "%s is a table, not a number; give it a subscript for each axis", spell(e))
	}
}

func (c *checker) numbers(exprs []syntax.Expr) []number {
	numbers := make([]number, len(exprs))
	for i, e := range exprs {
		numbers[i] = c.number(e)
	}
	return numbers
}

// spell names e in a message.
func spell(e syntax.Expr) string {
	switch e := e.(type) {
	case *syntax.Name:
		return e.String()
	case *syntax.Subscript:
		return spell(e.X) + "[…]"
	}
	return "this"
}

func subscripts(n int) string { return count(n, "subscript", "subscripts") }

// integer evaluates e as an I64, or to nil after an error. What says what it is for.
func (c *checker) integer(e syntax.Expr, what string) *ir.Expr {
	n := c.number(e)
	if valid(n) && !isWhole(n.Type) {
		return c.errorf(at(e), "%s must be an integer, not %s; use div(a, b) to divide, or convert with i64(…)", what, n.kind()).Expr
	}
	return c.as(at(e), n, ir.I64)
}

// integers evaluates each of exprs with [checker.integer], and reports whether all are valid.
func (c *checker) integers(exprs []syntax.Expr, what string) ([]*ir.Expr, bool) {
	values := make([]*ir.Expr, len(exprs))
	for i, e := range exprs {
		values[i] = c.integer(e, what)
	}
	return values, !slices.Contains(values, nil)
}

// condition evaluates e as a Bool, or to nil after an error. An integer holds unless it is zero.
func (c *checker) condition(e syntax.Expr) *ir.Expr {
	n := c.number(e)
	if valid(n) && !isWhole(n.Type) {
		return c.errorf(at(e), "a condition cannot be %s; compare it, as in x != 0", n.kind()).Expr
	}
	return c.convert(n, ir.Bool)
}

func (c *checker) choice(e *syntax.Choice) number {
	cond := c.condition(e.Cond)
	certain := c.maybe()
	a, b := c.number(e.Then), c.number(e.Else)
	certain()
	k, ok := c.meet(at(e), a, b)
	if cond == nil || !ok {
		return number{}
	}
	// An arm that is not taken stays if it has subscripts, since they still limit ranges.
	if taken, other := a, b; cond.Op == ir.OpConst {
		if cond.Is(0) {
			taken, other = b, a
		}
		if !ir.Contains(other.Expr, hasSubscripts) {
			return c.toKind(at(e), taken, k)
		}
	}
	return c.node(at(e), ir.OpSelect, k, cond, c.as(at(e.Then), a, k.Type), c.as(at(e.Else), b, k.Type))
}

func hasSubscripts(e *ir.Expr) bool {
	return e.Op == ir.OpLoad || e.Op == ir.OpLookup || e.Op == ir.OpInside
}

func (c *checker) toKind(pos ir.Pos, n number, k kind) number {
	if n.kind() == k {
		return n
	}
	return number{Expr: c.as(pos, n, k.Type), untyped: k.untyped}
}

func (c *checker) subscript(e *syntax.Subscript) value {
	base := c.eval(e.X)
	subs, ok := c.integers(e.Subs, "a subscript of "+spell(e.X))
	switch v := base.(type) {
	case *ir.Field:
		if c.hasRank(e, v.Name, len(v.Axes)) && c.mayRead(at(e), v) && ok {
			load := v.At(subs...)
			load.Pos = at(e)
			return number{Expr: load}
		}
	case table:
		if ok {
			return c.lookup(e, v, subs)
		}
	case *localTable:
		if c.hasRank(e, v.name, len(v.ranges)) && ok {
			return c.entry(at(e), v, subs)
		}
	case nil:
	default:
		c.errorf(at(e), "%s is %s, and takes no subscripts", spell(e.X), kindOf(v))
	}
	return nil
}

func (c *checker) hasRank(e *syntax.Subscript, name string, rank int) bool {
	if len(e.Subs) != rank {
		c.errorf(at(e), "%s has %s, but is given %s", name, count(rank, "axis", "axes"), subscripts(len(e.Subs)))
	}
	return len(e.Subs) == rank
}

// reduction evaluates a call that has a for.
func (c *checker) reduction(e *syntax.Call, op ir.Op) number {
	defer c.enter()()
	ranges, ok := c.ranges(e.For)
	if len(e.Args) != 1 {
		return c.errorf(at(e), "%s with a for takes one value, not %d", op, len(e.Args))
	}
	n := c.number(e.Args[0])
	if !ok || !valid(n) {
		return number{}
	}
	k := kind{n.Type, n.untyped && !isWhole(n.Type)}
	switch extreme := op == ir.OpLeast || op == ir.OpGreatest; {
	case extreme && k.IsComplex():
		return c.errorf(at(e), "complex values have no order; take %s of abs(…) or re(…)", op)
	case extreme && k.Size() > 1 || !isWhole(k.Type):
	case k.Type == ir.U32 || k.Type == ir.U64:
		k.Type = ir.U64
	default:
		k.Type = ir.I64
	}
	term := c.as(at(e), n, k.Type)
	if term == nil {
		return number{}
	}
	result := number{Expr: &ir.Expr{Op: op, Type: k.Type, Args: []*ir.Expr{term}, Ranges: ranges, Pos: at(e)}, untyped: k.untyped}
	if n.Type.Size() == 1 && (op == ir.OpLeast || op == ir.OpGreatest) {
		return number{Expr: c.convert(result, n.Type)}
	}
	return result
}

// ranges declares indices in the innermost scope, and reports whether their ranges are valid.
func (c *checker) ranges(indices []*syntax.Index) ([]ir.Range, bool) {
	ranges, ok := make([]ir.Range, len(indices)), true
	for i, x := range indices {
		r := &ranges[i]
		if r.Inferred = x.Lo == nil; !r.Inferred {
			r.Lo, r.Hi = c.integer(x.Lo, "a bound of "+x.Name.Name), c.integer(x.Hi, "a bound of "+x.Name.Name)
			ok = ok && r.Lo != nil && r.Hi != nil
		}
		if x.Step != nil {
			r.Step = c.positiveStep(x, c.integer(x.Step, "the step of "+x.Name.Name))
		}
		r.Index = c.declareVar(x.Name, ir.Index)
		ok = c.countIndices(r.Index.Pos, 1) && ok
	}
	return ranges, ok
}

// countIndices counts n more indices, and reports whether the statement is still within its limit.
func (c *checker) countIndices(pos ir.Pos, n int) bool {
	if c.indices <= maxIndices && c.indices+n > maxIndices {
		c.errorf(pos, "this statement has more than %d indices, once its funcs are inlined; split it", maxIndices)
	}
	c.indices += n
	return c.indices <= maxIndices
}

// positiveStep checks the step of x, and returns it as a range holds it.
func (c *checker) positiveStep(x *syntax.Index, step *ir.Expr) *ir.Expr {
	if step == nil || step.Is(1) {
		return nil
	}
	pos, name := at(x.Step), x.Name.Name
	if n, constant := step.Int(); constant && n <= 0 {
		return c.errorf(pos, "the step of %s is %d; it must be positive, or negative in a repeat", name, n).Expr
	}
	if usesRole(step, ir.Index) {
		return c.errorf(pos, "the step of %s uses an index; compute it in a let before this statement", name).Expr
	}
	c.require(ir.Less(ir.Int(0), step), step, pos, "the step of %s is {}, but must be positive", name)
	const longest = 1 << 60 // so that a loop that steps past its end does not overflow
	c.require(ir.Less(step, ir.Int(longest)), step, pos, "the step of %s is {}, but must be below 2**60", name)
	return step
}

// usesRole reports whether e reads a variable that has the given role.
func usesRole(e *ir.Expr, role ir.Role) bool {
	return ir.Contains(e, func(n *ir.Expr) bool { return n.Op == ir.OpVar && n.Var.Role == role })
}
