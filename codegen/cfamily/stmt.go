package cfamily

import (
	"fmt"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

func (p *printer) block(body []loop.Stmt) {
	defer p.names.Open()()
	for _, s := range body {
		p.stmt(s)
	}
}

func (p *printer) stmt(s loop.Stmt) {
	switch s := s.(type) {
	case *loop.Comment:
		p.comment(s.Text)
	case *loop.Define:
		p.define(s.Var, s.Value)
	case *loop.Assign:
		p.assign(s.Var.Ref(), s.Value)
	case *loop.Array:
		p.array(s)
	case *loop.Store:
		p.store(s)
	case *loop.Do:
		p.do(s.Expr)
	case *loop.For:
		p.loop(s)
	case *loop.If:
		p.open("if (%s)", p.expr(s.Cond))
		p.branches(s)
	case *loop.Break:
		p.line("break;")
	case *loop.Return:
		p.line("return;")
	case *loop.Call:
		p.callFunc(s)
	case *loop.Swap:
		p.line("SC_SWAP(%s, %s, %s);", p.pointerType(s.A), p.names.Name(s.A), p.names.Name(s.B))
	default:
		p.hostStmt(s)
	}
}

func (p *printer) define(v *ir.Var, value *ir.Expr) {
	text := p.expr(value)
	if value.Op == ir.OpAt && value.Lanes > 0 && value.Type != ir.U8 && !p.target.IsGPU() {
		text = p.helper("held", shapeOf(value), value)
	}
	p.signs.Learn(v, value)
	if roots := flow.Roots(value); len(roots) > 0 {
		p.spaces[v] = p.spaces[roots[0]]
	}
	p.line("%s = %s;", p.declare(v), text)
}

// assign prints target = value, as a compound assignment where it is one.
func (p *printer) assign(target, value *ir.Expr) {
	switch value.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		if !ir.Equal(value.Args[0], target) || flow.HasEffect(target) {
			break
		}
		if term := value.Args[1]; !p.target.IsGPU() && value.Op == ir.OpAdd && target.Op == ir.OpVar && isWidened(term) {
			p.line("sc_add_to_%s(&%s, %s);", shapeOf(term), p.expr(target), p.expr(term))
		} else {
			p.line("%s %s= %s;", p.expr(target), value.Op, p.expr(term))
		}
		return
	}
	p.line("%s = %s;", p.expr(target), p.expr(value))
}

// isWidened reports whether e is a vector of F32 that has become one of F64, and so may fill two registers.
func isWidened(e *ir.Expr) bool {
	return e.Lanes > 2 && e.Op == ir.OpConvert && e.Type == ir.F64 && e.Args[0].Type == ir.F32
}

func (p *printer) array(a *loop.Array) {
	if !a.Shared { // kernel declares the shared ones
		p.line("%s %s[%d];", p.types[a.Var.Type], p.names.Declare(a.Var), max(a.Len, 1))
	}
}

func (p *printer) store(s *loop.Store) {
	value := shapeOf(s.Value)
	switch {
	case s.Atomic:
		p.atomicAdd(s)
	case value.lanes == 0:
		p.assign(loop.At(s.Pointer, s.Offset), s.Value)
	case p.target.IsGPU():
		p.line("%s = %s;", p.gpuVectorAt("", value, s.Pointer, s.Offset), p.expr(s.Value))
	default:
		p.line("sc_store_%s(%s, %s);", value, p.address(s.Pointer, s.Offset), p.expr(s.Value))
	}
}

func (p *printer) do(e *ir.Expr) {
	switch {
	case e.Op == ir.OpFault:
		p.line("%s;", p.fault("sc_fault", e.Fault, e.Args...))
	case e.Intrinsic == loop.Message:
		p.line("SC_TRY(ctx->message(ctx, %s, (const int64_t[]){%s}, %d));", p.expr(e.Args[0]), commas(p.list(e.Args[1:])...), len(e.Args)-1)
	case e.Type == ir.Void:
		p.line("%s;", p.expr(e))
	default:
		p.line("%s;", cast("void", p.expr(e)))
	}
}

func (p *printer) loop(s *loop.For) {
	defer p.names.Open()()
	first, limit, test, step := s.Lo, s.Hi, ir.OpLt, "+"
	if s.Down {
		first, limit, test, step = ir.Plus(s.Hi, -1), s.Lo, ir.OpGe, "-"
	}
	start, end := p.expr(first), p.expr(limit)
	p.signs.Learn(s.Var, s.Lo)
	head := fmt.Sprintf("%s = %s", p.declare(s.Var), start)
	index := p.expr(s.Var.Ref())
	if !flow.IsArithmetic(limit) { // which a compiler may not move out of the loop
		v := &ir.Var{Name: index.text + "_end", Type: s.Var.Type}
		head += fmt.Sprintf(", %s = %s", p.names.Declare(v), end)
		end = p.expr(v.Ref())
	}
	advance := index.text + step + step
	if s.Step != nil && !s.Step.Is(1) {
		advance = fmt.Sprintf("%s %s= %s", index, step, p.expr(s.Step))
	}
	if s.Unroll != 0 {
		p.raw(fmt.Sprintf("%s %d", p.unroll, s.Unroll))
	}
	p.open("for (%s; %s; %s)", head, infix(test, index, end), advance)
	p.block(s.Body)
	p.close()
}

// branches prints what follows the condition of s.
func (p *printer) branches(s *loop.If) {
	p.block(s.Then)
	if len(s.Else) == 0 {
		p.close()
		return
	}
	p.depth--
	if next, ok := s.Else[0].(*loop.If); ok && len(s.Else) == 1 {
		p.open("} else if (%s)", p.expr(next.Cond))
		p.branches(next)
		return
	}
	p.open("} else")
	p.block(s.Else)
	p.close()
}
