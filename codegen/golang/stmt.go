package golang

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/codegen/internal/prose"
	"github.com/stencilc/stencilc/codegen/internal/scope"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// printer prints functions into a file.
type printer struct {
	file  *jen.File
	names *scope.Scope
	// prefix starts each name that the package sees, apart from the kernels' own.
	prefix string
	funcs  map[*loop.Func]string
	tables map[*ir.Table]string
	nested bool // whether Host functions count their depth

	signs flow.Signs
	out   []jen.Code // the statements of the block at hand
}

func (p *printer) emit(s ...jen.Code) { p.out = append(p.out, s...) }

// capture returns the statements that fill emits, as a block of their own.
func (p *printer) capture(fill func()) []jen.Code {
	defer p.names.Open()()
	outer := p.out
	p.out = nil
	fill()
	inner := p.out
	p.out = outer
	return inner
}

func (p *printer) block(body []loop.Stmt) []jen.Code {
	return p.capture(func() { p.statements(body) })
}

func (p *printer) statements(body []loop.Stmt) {
	for _, s := range body {
		p.stmt(s)
		switch s.(type) {
		case *loop.Break, *loop.Return, *loop.Fail: // go vet objects to what follows
			return
		}
	}
}

func comments(text string) []jen.Code {
	var lines []jen.Code
	for _, line := range prose.Lines(text) {
		lines = append(lines, jen.Comment("// "+line))
	}
	return lines
}

func (p *printer) declare(params []*ir.Var) []jen.Code {
	declared := make([]jen.Code, len(params))
	for i, v := range params {
		declared[i] = jen.Id(p.names.Declare(v)).Add(typeOf(v))
	}
	return declared
}

// plan prints the functions of a plan.
func (p *printer) plan(plan *loop.Plan) {
	funcs := flow.Funcs(plan)
	p.nested = flow.Nested(plan.Entry.Body)
	for _, f := range funcs {
		p.funcs[f] = p.names.Global(p.prefix + camel(f.Name))
	}
	for _, f := range funcs {
		p.function(f)
	}
}

func (p *printer) function(f *loop.Func) {
	defer p.names.Open()()
	body, _ := flow.Prune(hoistChecks(f.Body))
	p.signs = flow.NewSigns(body)
	params, result := p.declare(f.Params), jen.Null()
	if f.Kind == loop.Host && p.nested {
		params = slices.Insert[[]jen.Code, jen.Code](params, 0, jen.Id("depth").Int())
	}
	if f.Kind == loop.Host || flow.NeedsContext(f.Body) {
		params = slices.Insert[[]jen.Code, jen.Code](params, 0, jen.Id("ctx").Op("*").Id("stencilContext"))
	}
	statements := p.block(body)
	if f.Kind == loop.Host {
		result = jen.Error()
		if !slices.ContainsFunc(body, func(s loop.Stmt) bool { _, fails := s.(*loop.Fail); return fails }) {
			statements = append(statements, jen.Return(jen.Id("ctx.err").Call()))
		}
	}
	p.define(f.Doc, jen.Func().Id(p.funcs[f]).Params(params...).Add(result).Block(statements...))
}

// define adds a declaration to the file.
func (p *printer) define(doc string, declaration jen.Code) {
	p.file.Line()
	for _, line := range comments(doc) {
		p.file.Add(line)
	}
	p.file.Add(declaration)
}

func (p *printer) stmt(s loop.Stmt) {
	switch s := s.(type) {
	case *loop.Comment:
		p.emit(comments(s.Text)...)
	case *loop.Define:
		p.let(s.Var, s.Value)
	case *loop.Assign:
		p.assign(s.Var.Ref(), s.Value)
	case *loop.Store:
		p.assign(loop.At(s.Pointer, s.Offset), s.Value)
	case *loop.Array:
		p.emit(jen.Id(p.names.Declare(s.Var)).Op(":=").Make(typeOf(s.Var), jen.Lit(s.Len)))
	case *loop.Do:
		if c := p.expr(s.Expr); s.Expr.Type == ir.Void && c.constant == nil {
			p.emit(c.Code)
		} else if c.constant == nil {
			p.emit(jen.Id("_").Op("=").Add(c.Code))
		}
	case *loop.For:
		p.loop(s)
	case *loop.If:
		p.branch(s.Cond, func() { p.statements(s.Then) }, func() { p.statements(s.Else) })
	case *loop.Break:
		p.emit(jen.Break())
	case *loop.Return:
		p.emit(jen.Return())
	case *loop.Swap:
		a, b := p.expr(s.A.Ref()).Code, p.expr(s.B.Ref()).Code
		p.emit(jen.List(a, b).Op("=").List(b, a))
	case *loop.Call:
		p.call(s)
	default:
		p.hostStmt(s)
	}
}

func (p *printer) let(v *ir.Var, value *ir.Expr) {
	if value.Op == ir.OpSelect {
		p.choose(v, value)
	} else {
		c := p.expr(value).typed()
		p.emit(jen.Id(p.names.Declare(v)).Op(":=").Add(c.Code))
	}
	p.signs.Learn(v, value)
}

// choose defines v as the value of an OpSelect, for which Go has no expression.
func (p *printer) choose(v *ir.Var, e *ir.Expr) *ir.Var {
	if loop.IsPointer(e) {
		v.Role = ir.Pointer
	}
	p.emit(jen.Var().Id(p.names.Declare(v)).Add(typeOf(v)))
	p.assign(v.Ref(), e)
	return v
}

func (p *printer) assign(target, value *ir.Expr) {
	operator := "="
	switch {
	case ir.Equal(target, value) && !flow.HasEffect(target): // go vet objects to x = x
		p.emit(jen.Id("_").Op("=").Add(p.expr(target).Code))
		return
	case value.Op == ir.OpSelect && target.Op == ir.OpVar:
		p.branch(value.Args[0], func() { p.assign(target, value.Args[1]) }, func() { p.assign(target, value.Args[2]) })
		return
	case (value.Op == ir.OpMin || value.Op == ir.OpMax) && value.Type.IsReal() && target.Op == ir.OpVar && ir.Equal(value.Args[0], target):
		// A running extreme seldom changes, and a test is much quicker than a chain of Go's min or max.
		total, next := p.expr(target), p.expr(value.Args[1]).typed()
		x := word(p.names.Declare(&ir.Var{Name: "next"}))
		stays := infix(map[ir.Op]ir.Op{ir.OpMin: ir.OpGe, ir.OpMax: ir.OpLe}[value.Op], x, total)
		p.emit(jen.If(jen.Add(x.Code).Op(":=").Add(next.Code), prefixed("!", stays).Code).Block(
			jen.Add(total.Code).Op("=").Add(call(word(value.Op.String()), total, x).Code)))
		return
	case value.Op == ir.OpAdd && ir.Equal(value.Args[0], target) && !flow.HasEffect(target):
		operator, value = "+=", value.Args[1]
	}
	left, right := p.expr(target), p.expr(value)
	p.emit(jen.Add(left.Code).Op(operator).Add(right.Code))
}

func (p *printer) branch(cond *ir.Expr, then, otherwise func()) {
	s := jen.If(p.expr(cond).Code).Block(p.capture(then)...)
	if rest := p.capture(otherwise); len(rest) > 0 {
		s.Else().Block(rest...)
	}
	p.emit(s)
}

func (p *printer) loop(s *loop.For) {
	first, limit, test, sign := s.Lo, s.Hi, "<", "+"
	if s.Down {
		first, limit, test, sign = ir.Plus(s.Hi, -1), s.Lo, ">=", "-"
	}
	start, end, step := p.expr(first).typed(), p.expr(limit), p.expr(cmp.Or(s.Step, ir.Int(1)))
	defer p.names.Open()()
	p.signs.Learn(s.Var, s.Lo)
	i := p.names.Declare(s.Var)
	init, advance := jen.Id(i).Op(":=").Add(start.Code), jen.Id(i).Op(sign+sign)
	if limit.Op != ir.OpVar && end.constant == nil {
		name := p.names.Declare(&ir.Var{Name: i + "End"})
		init, end = jen.List(jen.Id(i), jen.Id(name)).Op(":=").List(start.Code, end.Code), word(name)
	}
	if step.constant == nil || !step.constant.Is(1) {
		advance = jen.Id(i).Op(sign + "=").Add(step.Code)
	}
	p.emit(jen.For(init, jen.Id(i).Op(test).Add(end.Code), advance).Block(p.block(s.Body)...))
}

// try returns the statement that passes on the error of a call.
func try(call jen.Code) jen.Code {
	return jen.If(jen.Err().Op(":=").Add(call), jen.Err().Op("!=").Nil()).Block(jen.Return(jen.Err()))
}

func (p *printer) call(s *loop.Call) {
	args := p.list(s.Args)
	if s.Func.Kind != loop.Host {
		if flow.NeedsContext(s.Func.Body) {
			args = slices.Insert(args, 0, word("ctx"))
		}
		p.emit(call(word(p.funcs[s.Func]), args...).Code)
		return
	}
	if s.TooDeep != nil {
		p.emit(jen.If(jen.Id("depth").Op("==").Lit(ir.MaxCallDepth)).Block(jen.Return(p.fault(word("stencilFault"), s.TooDeep))))
	}
	p.emit(try(call(word(p.funcs[s.Func]), slices.Insert(args, 0, word("ctx"), word("depth + 1"))...).Code))
}

func (p *printer) hostStmt(s loop.Stmt) {
	switch s := s.(type) {
	case *loop.Alloc:
		args := slices.Insert(p.list(s.Extents), 0, word("ctx"), literal(ir.Truth(s.Zero)))
		name := p.names.Declare(s.Var)
		p.emit(jen.Id(name).Op(":=").Add(call(index(word("stencilAlloc"), word(typeNames[s.Var.Type])), args...).Code),
			jen.If(jen.Id(name).Op("==").Nil()).Block(jen.Return(jen.Id("errStencilMemory"))))
	case *loop.Release:
		p.emit(jen.Id("ctx.held").Op("--"))
	case *loop.Parallel:
		threads := p.expr(s.Threads)
		p.emit(jen.Id("ctx.parallel").Call(threads.Code, jen.Func().Params(jen.Id("team").Id("stencilTeam")).Block(p.block(s.Body)...)))
	case *loop.Fail:
		p.emit(jen.Return(p.fault(word("stencilFault"), s.Fault, cmp.Or(s.Value, ir.Int(0)))))
	case *loop.Poll:
		p.emit(try(jen.Id("ctx.err").Call()))
	default:
		panic(fmt.Sprintf("internal error: Go has no %T", s))
	}
}
