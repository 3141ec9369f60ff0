package dsl

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
)

// function is a func of the source.
type function struct {
	*syntax.Func
	module *module
}

// inlined is a func whose body is being evaluated.
type inlined struct {
	decl *syntax.Func
	// from is the place of the call, and zero if the func is being checked alone.
	from ir.Pos
}

func byName(ops ...ir.Op) map[string]ir.Op {
	named := map[string]ir.Op{}
	for _, op := range ops {
		named[op.String()] = op
	}
	return named
}

var (
	reductions     = byName(ir.OpSum, ir.OpProduct, ir.OpLeast, ir.OpGreatest)
	binaryBuiltins = byName(ir.OpMin, ir.OpMax, ir.OpDiv, ir.OpXor, ir.OpAtan2, ir.OpCplx)
	unaryBuiltins  = byName(ir.OpAbs, ir.OpFloor, ir.OpCeil, ir.OpRound, ir.OpSqrt, ir.OpExp, ir.OpExpm1, ir.OpLog, ir.OpLog1p,
		ir.OpSin, ir.OpCos, ir.OpTan, ir.OpAsin, ir.OpAcos, ir.OpAtan, ir.OpSinh, ir.OpCosh, ir.OpTanh,
		ir.OpErf, ir.OpJ0, ir.OpJ1, ir.OpSinc, ir.OpRe, ir.OpIm, ir.OpConj, ir.OpCis, ir.OpPopcount)
)

// Builtins lists the names of the built-in functions, without the conversions.
func Builtins() []string {
	names := []string{"fd", "reshape"}
	for _, ops := range []map[string]ir.Op{reductions, binaryBuiltins, unaryBuiltins} {
		names = slices.AppendSeq(names, maps.Keys(ops))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// otherSpellings say how to write functions that other languages have.
var otherSpellings = map[string]string{
	"pow": "a**b", "mod": "a % b", "where": "c ? a : b", "int": "i64(x)", "float": "real(x)", "imag": "im(z)",
	"fabs": "abs(x)", "minimum": "min(a, b)", "maximum": "max(a, b)", "len": "the size's name, such as N",
	"log2": "log(x) / log(2)", "log10": "log(x) / log(10)", "exp2": "2**x", "sign": "x > 0 ? 1 : x < 0 ? -1 : 0", "isnan": "x != x",
	"clamp": "min(max(x, lo), hi)", "clip": "min(max(x, lo), hi)", "hypot": "abs(cplx(a, b))",
}

func (c *checker) call(e *syntax.Call) value {
	s := c.qualifier(e.Callee)
	if s == nil {
		return nil
	}
	name, m := e.Callee.Parts[len(e.Callee.Parts)-1], s.module
	builtIn := len(e.Callee.Parts) == 1
	if op, ok := reductions[name.Name]; ok && builtIn && e.For != nil {
		return c.reduction(e, op)
	}
	if e.For != nil {
		return c.errorf(at(e), "%s is no reduction; only sum, prod, min and max take a for", e.Callee)
	}
	if f := m.funcs[name.Name]; f != nil {
		c.references[place(name.Pos)] = place(f.Name.Pos)
		return c.inline(e, f)
	}
	if builtIn {
		if n, ok := c.builtin(e, name.Name); ok {
			return n
		}
	}
	switch sym := s.lookup(name.Name); {
	case m.kernels[name.Name] != nil:
		c.errorf(at(e), "%s is a kernel and has no value; call it on a line of its own, or make it a func", e.Callee)
	case sym != nil:
		c.errorf(at(e), "%s is not a function; subscripts go in square brackets, and a product needs *", e.Callee)
	case otherSpellings[name.Name] != "":
		c.undefined(m, name, "function", nil, "; write "+otherSpellings[name.Name])
	default:
		c.undefined(m, name, "function", func() []string { return append(slices.Sorted(maps.Keys(m.funcs)), Builtins()...) }, "")
	}
	return nil
}

// builtin evaluates a call if name is built in.
func (c *checker) builtin(e *syntax.Call, name string) (number, bool) {
	if t, ok := c.typeNamed(name); ok {
		if !c.takes(e, 1) {
			return number{}, true
		}
		return number{Expr: c.convert(c.number(e.Args[0]), t)}, true
	}
	if op, ok := unaryBuiltins[name]; ok {
		if !c.takes(e, 1) {
			return number{}, true
		}
		return c.apply(at(e), op, c.number(e.Args[0])), true
	}
	_, reduces := reductions[name]
	op, binary := binaryBuiltins[name]
	switch {
	case reduces && (!binary || len(e.Args) < 2):
		return c.errorf(at(e), "%s needs indices to run over, as in %s(a[i] for i)", name, name), true
	case binary && !reduces && !c.takes(e, 2):
		return number{}, true
	case binary:
		args := c.numbers(e.Args)
		result := args[0]
		for _, n := range args[1:] {
			result = c.apply(at(e), op, result, n)
		}
		return result, true
	case name == "fd":
		return c.difference(e), true
	case name == "reshape":
		return c.errorf(at(e), "reshape can only be an argument of a kernel"), true
	}
	return number{}, false
}

// takes checks the number of arguments in a call.
func (c *checker) takes(e *syntax.Call, n int) bool {
	if len(e.Args) != n {
		c.errorf(at(e), "%s takes %s, but is given %d", e.Callee, arguments(n), len(e.Args))
	}
	return len(e.Args) == n
}

func arguments(n int) string { return count(n, "argument", "arguments") }

func (c *checker) inline(e *syntax.Call, f *function) value {
	args := make([]value, len(e.Args))
	for i, arg := range e.Args {
		args[i] = c.eval(arg)
	}
	switch {
	case !c.takes(e, len(f.Params)):
	case slices.ContainsFunc(c.inlining, func(outer inlined) bool { return outer.decl == f.Func }):
		c.errorf(at(e), "func %s calls itself, but funcs are inlined and allow no recursion; use a reduction, a repeat or a kernel", f.Name.Name)
	case len(c.inlining) >= maxInlined:
		c.errorf(at(e), "funcs call each other more than %d deep", maxInlined)
	default:
		return c.funcBody(f, args, at(e))
	}
	return nil
}

// checkFunc finds the errors that f has whatever its arguments are.
func (c *checker) checkFunc(f *function) {
	defer c.within(f.module.scope)()
	c.funcBody(f, make([]value, len(f.Params)), ir.Pos{})
}

func (c *checker) funcBody(f *function, args []value, from ir.Pos) value {
	caller := c.scope
	c.scope, c.inlining = f.module.scope.child(), append(c.inlining, inlined{f.Func, from})
	defer func() { c.scope, c.inlining = caller, c.inlining[:len(c.inlining)-1] }()
	for i, p := range f.Params {
		c.declare(p, args[i])
	}
	if f.Value != nil {
		return c.eval(f.Value)
	}
	for i, s := range f.Body {
		switch s := s.(type) {
		case *syntax.Let:
			c.declare(s.Name, c.letValue(s))
		case *syntax.Const:
			c.declare(s.Name, c.constValue(s.Name.Name, s.Value))
		case *syntax.Return:
			if i+1 < len(f.Body) {
				c.errorf(startOf(f.Body[i+1]), "nothing may follow the return of func %s", f.Name.Name)
			}
			return c.eval(s.Value)
		default:
			c.errorf(startOf(s), "a func holds only lets and a return; choose with c ? a : b, and write fields in a kernel")
		}
	}
	if !f.module.file.Doubtful["return"] {
		c.errorf(place(f.Name.Pos), "func %s has no return", f.Name.Name)
	}
	return nil
}

// letValue evaluates a let in a forall or a func.
func (c *checker) letValue(s *syntax.Let) value {
	if s.Indices != nil {
		return c.localTable(s)
	}
	v := c.eval(s.Value)
	if n, ok := v.(number); ok && n.Name == "" && n.Op != ir.OpConst && n.Op != ir.OpVar {
		n.Name = s.Name.Name // in place, since a copy of a reduction would share its indices
	}
	return v
}
