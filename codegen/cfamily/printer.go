package cfamily

import (
	"slices"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// printer prints the functions of one plan into a file.
type printer struct {
	*file
	plan *loop.Plan
	// suffix ends the names of functions where a file has several plans for one kernel.
	suffix string
	// launched describes the Device functions, where Host functions are printed with them.
	launched map[*loop.Func]Kernel

	written flow.Set
	funcs   map[*loop.Func]string
	tables  map[*ir.Table]string
	// buffered holds the tables that are arguments, and buffers those of each function.
	buffered map[*ir.Table]bool
	buffers  map[*loop.Func][]*ir.Table

	// The rest is about the function being printed.

	fn     *loop.Func
	signs  flow.Signs
	spaces map[*ir.Var]string // the address space of each pointer
	teams  map[*loop.Parallel]team
}

func (f *file) printer(plan *loop.Plan) *printer { return f.printerOf(plan, flow.Written(plan)) }

func (f *file) printerOf(plan *loop.Plan, written flow.Set) *printer {
	return &printer{
		file: f, plan: plan, fn: &loop.Func{Kind: loop.Worker}, written: written, signs: flow.NewSigns(nil),
		funcs: map[*loop.Func]string{}, tables: map[*ir.Table]string{},
		buffered: map[*ir.Table]bool{}, buffers: map[*loop.Func][]*ir.Table{},
	}
}

// onGPUHost reports whether the function being printed runs on the CPU with pointers into a GPU's memory.
func (p *printer) onGPUHost() bool { return p.plan.Target.IsGPU() && p.fn.Kind == loop.Host }

// functions prints those of the plan's functions that are of the given kinds.
func (p *printer) functions(kinds ...loop.FuncKind) {
	funcs := slices.DeleteFunc(flow.Funcs(p.plan), func(f *loop.Func) bool { return !slices.Contains(kinds, f.Kind) })
	for _, f := range funcs {
		// No library has names like these, so they are free at file scope.
		name := [...]string{loop.Host: "run_" + f.Name, loop.Worker: f.Name + "_nest", loop.Device: f.Name + "_kernel"}[f.Kind]
		p.funcs[f] = p.names.Global(name + p.suffix)
	}
	declared := map[*loop.Func]bool{}
	for _, f := range funcs {
		declared[f] = true
		for s := range loop.Statements(f.Body) {
			if call, ok := s.(*loop.Call); ok && !declared[call.Func] {
				declared[call.Func] = true
				p.prototype(call.Func)
			}
		}
		p.function(f)
	}
}

func (p *printer) prototype(f *loop.Func) {
	defer p.names.Open()()
	p.fn = f
	p.line("%s;\n", p.signature(f))
}

func (p *printer) function(f *loop.Func) {
	body, read := flow.Prune(f.Body)
	p.fn, p.signs, p.spaces, p.teams = f, flow.NewSigns(body), map[*ir.Var]string{}, map[*loop.Parallel]team{}
	p.provideTables(body)
	for s := range loop.Statements(body) {
		if s, ok := s.(*loop.Parallel); ok {
			p.teams[s] = p.outline(f, s)
		}
	}
	defer p.names.Open()()
	p.comment(f.Doc)
	if f.Pipelined && p.target == loop.OpenCL {
		p.raw("SC_PIPELINED")
	}
	if f.Kind == loop.Device {
		p.raw(p.kernel + " " + p.launchBounds(f))
	}
	p.open("%s", p.signature(f))
	for _, v := range f.Params {
		if !read[v] {
			p.line("(void)%s;", p.names.Name(v))
		}
	}
	switch f.Kind {
	case loop.Host:
		p.hostBody(body)
	case loop.Device:
		p.sharedArrays(body)
		fallthrough
	default:
		p.block(body)
	}
	p.close()
	p.raw("")
}

func (p *printer) hostBody(body []loop.Stmt) {
	if flow.Nested(p.plan.Entry.Body) && !flow.Nested(body) {
		p.line("(void)sc_depth;")
	}
	p.block(body)
	p.line("return sc_status(ctx);")
}

// signature declares the parameters of f, and returns the head of its definition.
func (p *printer) signature(f *loop.Func) string {
	var params []string
	exclusive := exclusivePointers(f, p.written)
	for _, v := range f.Params {
		if f.Kind == loop.Device {
			p.spaces[v] = p.global
		}
		if exclusive[v] {
			params = append(params, p.pointerType(v)+p.restrict+p.names.Declare(v))
		} else {
			params = append(params, p.declare(v))
		}
	}
	head := "SC_NEST void "
	switch context := flow.NeedsContext(f.Body); {
	case f.Kind == loop.Host:
		if flow.Nested(p.plan.Entry.Body) {
			params = slices.Insert(params, 0, "int sc_depth")
		}
		head, params = "SC_HOST int ", slices.Insert(params, 0, "sc_context *ctx")
	case f.Kind == loop.Device:
		if head = ""; context {
			params = append(params, p.global+"sc_fault_word *ctx")
		}
		for _, t := range p.buffers[f] {
			params = append(params, p.global+"const "+p.types[t.Elem]+" *"+p.restrict+p.tables[t])
		}
	case context:
		params = slices.Insert(params, 0, "sc_context *ctx")
	}
	if len(params) == 0 {
		params = []string{"void"}
	}
	return head + p.funcs[f] + "(" + commas(params...) + ")"
}

// exclusivePointers returns the parameters of f that may be restrict. That promises that no other
// thread changes the cells, which does not hold where threads wait for each other's results.
func exclusivePointers(f *loop.Func, written flow.Set) flow.Set {
	if f.Kind == loop.Host {
		return nil
	}
	awaits := flow.Evaluates(f.Body, func(e *ir.Expr) bool {
		return e.Intrinsic == loop.Await || e.Intrinsic == loop.Publish || e.Intrinsic == loop.Claim
	})
	barriers := flow.Evaluates(f.Body, func(e *ir.Expr) bool { return e.Intrinsic == loop.Barrier || e.Intrinsic == loop.FullBarrier })
	assigned, exclusive := flow.Assigned(f.Body), flow.Set{}
	for _, v := range f.Params {
		exclusive[v] = v.Role == ir.Pointer && !awaits && !assigned[v] && (!barriers || !written[v] || !isLoaded(f.Body, v))
	}
	return exclusive
}

// isLoaded reports whether body may read a cell through the pointer v, or one that is computed from it.
func isLoaded(body []loop.Stmt, v *ir.Var) bool {
	derived := flow.Set{v: true}
	from := func(e *ir.Expr) bool {
		return slices.ContainsFunc(flow.Roots(e), func(root *ir.Var) bool { return derived[root] })
	}
	for s := range loop.Statements(body) {
		if d, ok := s.(*loop.Define); ok && from(d.Value) {
			derived[d.Var] = true
		}
	}
	return flow.Evaluates(body, func(e *ir.Expr) bool { return e.Op == ir.OpAt && from(e.Args[0]) })
}

// declare brings v into scope and returns its declaration.
func (p *printer) declare(v *ir.Var) string {
	typeName := p.typeName(shape{v.Type, v.Lanes})
	if v.Role == ir.Pointer {
		typeName = p.pointerType(v)
	}
	return declaration(typeName, p.names.Declare(v))
}

func declaration(typeName, name string) string {
	if strings.HasSuffix(typeName, "*") {
		return typeName + name
	}
	return typeName + " " + name
}

func (p *printer) pointerType(v *ir.Var) string {
	switch {
	case p.onGPUHost() && p.plan.Target == loop.OpenCL:
		return "cl_mem"
	case p.written[v]:
		return p.spaces[v] + p.types[v.Type] + " *"
	}
	return p.spaces[v] + "const " + p.types[v.Type] + " *"
}
