package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Kernels prints the Device functions of a plan for CUDA or OpenCL.
func Kernels(plan *loop.Plan) Module {
	f := newFile(gpuDialect(plan.Target), plan.Faults)
	whole := f.printer(plan)
	kernels := whole.kernels()
	if plan.Target == loop.CUDA {
		for fn, k := range kernels {
			k.Name, k.Source = whole.alone(fn)
			kernels[fn] = k
		}
	}
	return Module{Source: f.source(), Kernels: kernels}
}

// alone prints a Device function as a file of its own.
func (p *printer) alone(f *loop.Func) (name, source string) {
	own := newFile(cuda, p.plan.Faults).printerOf(p.plan, p.written)
	own.funcs[f] = own.names.Global(f.Name + "_kernel")
	own.function(f)
	return own.funcs[f], string(own.source())
}

func gpuDialect(target loop.Target) *dialect {
	if target == loop.CUDA {
		return cuda
	}
	return openCL
}

func (p *printer) kernels() map[*loop.Func]Kernel {
	p.functions(loop.Device)
	kernels := map[*loop.Func]Kernel{}
	for f, name := range p.funcs {
		body, _ := flow.Prune(f.Body)
		kernels[f] = Kernel{Name: name, Faults: flow.NeedsContext(f.Body), Tables: p.buffers[f], SharedBytes: p.dynamicShared(sharedArrays(body))}
	}
	return kernels
}

func (p *printer) launchBounds(f *loop.Func) string {
	threads := f.Group[0] * f.Group[1] * f.Group[2]
	switch {
	case p.target == loop.OpenCL:
		return fmt.Sprintf("__attribute__((reqd_work_group_size(%d, %d, %d)))", f.Group[0], f.Group[1], f.Group[2])
	case f.Resident > 0:
		return fmt.Sprintf("__launch_bounds__(%d, %d)", threads, f.Resident)
	}
	return fmt.Sprintf("__launch_bounds__(%d)", threads)
}

func sharedArrays(body []loop.Stmt) []*loop.Array {
	var arrays []*loop.Array
	for s := range loop.Statements(body) {
		if a, ok := s.(*loop.Array); ok && a.Shared && !slices.ContainsFunc(arrays, func(b *loop.Array) bool { return *a == *b }) {
			arrays = append(arrays, a)
		}
	}
	return arrays
}

// sharedBytes is the room that a takes, so that the next array is aligned for vectors.
func sharedBytes(a *loop.Array) int { return (max(a.Len, 1)*a.Var.Type.Size() + 15) &^ 15 }

// dynamicShared returns the size of arrays if they are more than a CUDA kernel may declare, and else zero.
func (p *printer) dynamicShared(arrays []*loop.Array) int {
	total := 0
	for _, a := range arrays {
		total += sharedBytes(a)
	}
	if p.target != loop.CUDA || total <= 48<<10 {
		return 0
	}
	return total
}

// sharedArrays declares the shared arrays of a kernel at its top, where OpenCL wants them.
func (p *printer) sharedArrays(body []loop.Stmt) {
	arrays := sharedArrays(body)
	dynamic, offset := p.dynamicShared(arrays) > 0, 0
	if dynamic {
		p.line("extern __shared__ __align__(16) unsigned char sc_shared[];")
	}
	for _, a := range arrays {
		p.spaces[a.Var] = p.shared
		if dynamic {
			p.line("%s = (%s)&sc_shared[%d];", p.declare(a.Var), p.pointerType(a.Var), offset)
			offset += sharedBytes(a)
		} else {
			p.line("%s %s %s[%d]%s;", p.sharedArray, p.types[a.Var.Type], p.names.Declare(a.Var), max(a.Len, 1), p.align)
		}
	}
}

func (p *printer) spaceOf(pointer *ir.Expr) string { return p.spaces[flow.Roots(pointer)[0]] }

// gpuVectorAt is the aligned vector at pointer plus offset.
func (p *printer) gpuVectorAt(qualifier string, s shape, pointer, offset *ir.Expr) code {
	return prefixed("*", cast(p.spaceOf(pointer)+qualifier+p.typeName(s)+" *", p.address(pointer, offset)))
}

func (p *printer) atomicAdd(s *loop.Store) {
	space := strings.Trim(p.spaceOf(s.Pointer), "_ ")
	if space == "" {
		space = "atomic"
	}
	p.line("sc_%s_add_%s(%s, %s);", space, shapeOf(s.Value), p.address(s.Pointer, s.Offset), p.expr(s.Value))
}

func (p *printer) gpuIntrinsic(e *ir.Expr) code {
	switch e.Intrinsic {
	case loop.Lane:
		return atom("%s.%c", p.expr(e.Args[0]).atLeast(primary), "xyzw"[e.Args[1].Value.Int])
	case loop.Broadcast:
		return p.packed(e, p.list(slices.Repeat(e.Args, e.Lanes)))
	}
	spelling := gpuIntrinsics[e.Intrinsic]
	template, helper := spelling.cuda, spelling.cudaHelper
	if p.target == loop.OpenCL {
		template, helper = spelling.openCL, spelling.openCLHelper
	}
	if template == "" {
		panic(fmt.Sprintf("internal error: %s has no intrinsic %s", p.target, e.Intrinsic))
	}
	s, axis := shapeOf(e), ""
	if len(e.Args) > 0 {
		axis = string(rune('x' + e.Args[0].Value.Int))
		if e.Type == ir.Void {
			s = shapeOf(e.Args[0])
		}
	}
	fill := strings.NewReplacer("$T", p.typeName(s), "$t", s.String(), "$x", axis)
	if helper != "" {
		helper = strings.TrimSpace(fill.Replace(helper)) + "\n"
		p.generated[helper] = helper
		p.need(helper)
	}
	template = fill.Replace(template)
	for i, arg := range slices.Backward(e.Args) {
		c, mark := p.expr(arg), fmt.Sprint("$", i)
		// An argument of a call needs no parentheses.
		template = strings.NewReplacer(
			"("+mark+")", "("+c.text+")", "("+mark+",", "("+c.text+",", ", "+mark+",", ", "+c.text+",",
			", "+mark+")", ", "+c.text+")", mark, c.atLeast(unary),
		).Replace(template)
	}
	return code{text: template, prec: unary}
}
