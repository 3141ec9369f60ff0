package cfamily

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// hostStmt prints a statement that only Host functions have.
func (p *printer) hostStmt(s loop.Stmt) {
	switch s := s.(type) {
	case *loop.Alloc:
		p.alloc(s)
	case *loop.Release:
		p.line("sc_release(ctx);")
	case *loop.Parallel:
		p.parallel(s)
	case *loop.Launch:
		p.launch(s)
	case *loop.Fail:
		p.line("return %s;", p.fault("sc_fail", s.Fault, cmp.Or(s.Value, ir.Int(0))))
	case *loop.Poll:
		if s.Done != nil && s.Total != nil && !p.onGPUHost() {
			p.line("sc_progress(ctx, %s, %s);", p.expr(s.Done), p.expr(s.Total))
		}
		p.line("SC_TRY(sc_poll(ctx));")
	default:
		panic(fmt.Sprintf("internal error: %T cannot be printed in function %s", s, p.fn.Name))
	}
}

// product is the size of an array, or too large a number if that overflows.
func (p *printer) product(elem string, extents []*ir.Expr) string {
	bytes := fmt.Sprintf("sizeof(%s)", elem)
	for _, extent := range extents {
		bytes = fmt.Sprintf("sc_times(%s, %s)", bytes, p.expr(extent))
	}
	return bytes
}

func (p *printer) alloc(s *loop.Alloc) {
	bytes, like := p.product(p.types[s.Var.Type], s.Extents), "NULL"
	if s.Like != nil {
		like = p.names.Name(s.Like)
	}
	p.line("%s = (%s)sc_alloc(ctx, %s, %t, %s);", p.declare(s.Var), p.pointerType(s.Var), bytes, s.Zero, like)
	p.line("if (!%s) return SC_OUT_OF_MEMORY;", p.names.Name(s.Var))
}

func (p *printer) callFunc(s *loop.Call) {
	args := p.list(s.Args)
	switch {
	case s.Func.Kind == loop.Host:
		if s.TooDeep != nil {
			p.line("if (sc_depth == %d) return %s;", ir.MaxCallDepth, p.fault("sc_fail", s.TooDeep))
		}
		p.line("SC_TRY(%s(%s));", p.funcs[s.Func], commas(slices.Concat([]string{"ctx", "sc_depth + 1"}, args)...))
	case flow.NeedsContext(s.Func.Body):
		args = slices.Insert(args, 0, "ctx")
		fallthrough
	default:
		p.line("%s(%s);", p.funcs[s.Func], commas(args...))
	}
}

// team is the body of a Parallel as a function, which gets the variables that it reads in a struct.
type team struct {
	name    string
	shared  []*ir.Var
	context bool
}

// outline prints the function for the body of s, which is in f.
func (p *printer) outline(f *loop.Func, s *loop.Parallel) team {
	t := team{p.names.Global(f.Name + "_team" + p.suffix), loop.Free(s.Body), flow.NeedsContext(s.Body)}
	defer p.names.Open()()
	var members []string
	if t.context {
		members = append(members, "sc_context *ctx")
	}
	for _, v := range t.shared {
		members = append(members, p.declare(v))
	}
	if len(members) > 0 {
		p.open("struct %s", t.name)
		for _, m := range members {
			p.line("%s;", m)
		}
		p.depth--
		p.raw("};\n")
	}
	p.open("SC_HOST void %s(sc_team team)", t.name)
	if len(members) > 0 {
		p.line("const struct %s *sc_shared = team.shared;", t.name)
	} else {
		p.line("(void)team;")
	}
	for _, m := range members {
		names := identifier.FindAllString(m, -1)
		p.line("%s = sc_shared->%s;", m, names[len(names)-1])
	}
	p.block(s.Body)
	p.close()
	p.raw("")
	return t
}

func (p *printer) parallel(s *loop.Parallel) {
	t := p.teams[s]
	var values []string
	if t.context {
		values = append(values, "ctx")
	}
	for _, v := range t.shared {
		values = append(values, p.names.Name(v))
	}
	shared := "NULL"
	if len(values) > 0 {
		shared = fmt.Sprintf("&(struct %s){%s}", t.name, commas(values...))
	}
	p.line("sc_parallel(%s, %s, %s);", p.expr(s.Threads), t.name, shared)
}
