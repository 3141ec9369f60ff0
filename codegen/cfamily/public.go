package cfamily

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
)

// publicFunctions prints what the header declares, on top of the plans' functions.
func (p *publisher) publicFunctions() {
	checks := make([]*printer, len(p.Plans))
	for i, plans := range p.Plans {
		checks[i] = p.printer(api.Checks(plans[0].Kernel))
		checks[i].functions(loop.Host)
	}
	p.workspaceFunctions()
	for i, check := range checks {
		params := api.Params(check.plan.Kernel)
		call := p.dispatcher(i, params, check)
		p.runWith(i, params, call)
		if p.target.IsGPU() {
			p.run(i, params, p.stager(params, check, call))
		} else {
			p.run(i, params, call)
		}
		if p.Harness != nil && i == len(checks)-1 {
			p.harness(params, check, call)
		}
	}
}

// openPublic starts the definition of a public function.
func (p *publisher) openPublic(head string) {
	if p.Hosted != "" {
		head = "SC_WEAK " + head
	}
	p.open("%s", head)
}

func (p *publisher) closeFunction() {
	p.close()
	p.raw("")
}

func (p *publisher) faultMessages() {
	messages := []string{`""`}
	for _, fault := range *p.faults {
		messages = append(messages, quote(fault.Error()))
	}
	p.initializer("static const char *const sc_faults[]", messages)
	p.raw("")
}

func (p *publisher) workspaceFunctions() {
	p.faultMessages()
	p.line("struct %s { sc_state state; };\n", p.Workspace)
	p.comment("The state of calls that are given no workspace.")
	p.line("static __thread sc_state sc_own;\n")

	option := identifier.FindAllString(workspaceOptions[p.target].param, -1)
	p.openPublic(p.newHead())
	p.line("%s *workspace = (%[1]s *)calloc(1, sizeof *workspace);", p.Workspace)
	p.line("if (workspace) workspace->state.context.%s = %[1]s;", option[len(option)-1])
	p.line("return workspace;")
	p.closeFunction()

	p.openPublic(p.freeHead())
	p.line("if (workspace) sc_close(&workspace->state.context);")
	p.line("free(workspace);")
	p.closeFunction()

	p.openPublic(p.errorHead())
	p.line("return workspace ? workspace->state.message : sc_own.message;")
	p.closeFunction()
}

// openInternal starts a static function that takes a context and params, and checks the sizes.
func (p *publisher) openInternal(name string, params []api.Param, onDevice bool, check *printer) (names []string) {
	declared, names := p.parameters(params, onDevice)
	p.open("%s", head("static int", name, slices.Insert(declared, 0, "sc_context *ctx")...))
	p.checkSizes(check)
	return names
}

func (p *publisher) checkSizes(check *printer) { p.line("SC_TRY(%s);", p.checkCall(check)) }

func (p *publisher) checkCall(check *printer) string {
	var args []string
	for _, v := range check.plan.Entry.Params {
		args = append(args, p.names.Name(v))
	}
	return check.enter("ctx", args)
}

// dispatcher prints the function that checks the arguments and calls the plan for this processor.
func (p *publisher) dispatcher(i int, params []api.Param, check *printer) string {
	name := p.names.Global("start_" + check.plan.Kernel.Name)
	defer p.names.Open()()
	defer p.closeFunction()
	p.openInternal(name, params, true, check)
	if p.target.IsGPU() {
		p.line("return %s;", p.enter(p.entries[i][0], params))
		return name
	}
	for n, processor := range slices.Backward(Processors) {
		p.text.WriteString(processor.guard() + "\n")
		p.line("if (sc_vector_bytes() == %d) return %s;", processor.VectorBytes, p.enter(p.entries[i][n], params))
		p.text.WriteString("#endif\n")
	}
	p.line("abort(); // sc_vector_bytes gives one of those")
	return name
}

// enter returns the call of a plan with the arguments of a public function.
func (p *publisher) enter(entry *printer, params []api.Param) string {
	var args []string
	for _, param := range params {
		name, t := p.names.Name(param.Var), param.Var.Type
		switch v := entry.plan.Entry.Params[len(args)]; {
		case param.Field == nil && t.IsComplex():
			args = append(args, fmt.Sprintf("((%s *)&%s)[0]", p.types[t.Part()], name), fmt.Sprintf("((%s *)&%s)[1]", p.types[t.Part()], name))
		case param.Field != nil && p.target != loop.OpenCL && (v.Type != t || entry.written[v] && !param.Written):
			args = append(args, fmt.Sprintf("(%s *)%s", p.types[v.Type], name))
		default:
			args = append(args, name)
		}
	}
	return entry.enter("ctx", args)
}

// stager prints the function that copies fields to a GPU, runs call on them, and copies the results back.
func (p *publisher) stager(params []api.Param, check *printer, call string) string {
	name := p.names.Global("stage_" + check.plan.Kernel.Name)
	defer p.names.Open()()
	defer p.closeFunction()
	args := p.openInternal(name, params, false, check)
	var results []string
	overwritten := pass.Overwritten(check.plan.Kernel)
	for i, param := range params {
		if param.Field == nil {
			continue
		}
		host := args[i]
		bytes, device := p.local(host+"_bytes"), p.local(host+"_device")
		p.line("uint64_t %s = %s;", bytes, p.bytes(check, param.Field))
		p.line("sc_memory %s = sc_alloc(ctx, %s, false, NULL);", device, bytes)
		p.line("if (!%s) return SC_OUT_OF_MEMORY;", device)
		if !overwritten[param.Field] {
			p.line("sc_copy_in(ctx, %s, %s, %s);", device, host, bytes)
		}
		if args[i] = p.asField(param.Field, device); param.Written {
			results = append(results, fmt.Sprintf("sc_copy_out(ctx, %s, %s, 0, %s);", host, device, bytes))
		}
	}
	p.line("SC_TRY(%s(%s));", call, commas(slices.Insert(args, 0, "ctx")...))
	p.line("SC_TRY(sc_wait(ctx));")
	for _, line := range results {
		p.line("%s", line)
	}
	p.line("return sc_status(ctx);")
	return name
}

func (p *publisher) bytes(exprs *printer, f *ir.Field) string {
	return exprs.product(PublicType(f.Elem), f.Extents())
}

// asField returns memory as the argument for f.
func (p *publisher) asField(f *ir.Field, memory string) string {
	if p.target == loop.OpenCL {
		return memory
	}
	return fmt.Sprintf("(%s *)%s", PublicType(f.Elem), memory)
}

func (p *publisher) runWith(i int, params []api.Param, call string) {
	defer p.names.Open()()
	declared, args := p.parameters(params, true)
	workspace := p.local("workspace")
	p.openPublic(head("int", p.With[i], slices.Insert(declared, 0, p.Workspace+" *"+workspace)...))
	p.line("return %s;", p.guarded(workspace+"->state", call, args))
	p.closeFunction()
}

func (p *publisher) run(i int, params []api.Param, call string) {
	defer p.names.Open()()
	declared, args := p.parameters(params, false)
	status := p.local("status")
	p.openPublic(head("int", p.Run[i], declared...))
	p.line("int %s = %s;", status, p.guarded("sc_own", call, args))
	p.line("sc_empty(ctx);")
	p.line("return %s;", status)
	p.closeFunction()
}

// guarded defines ctx, and returns the expression that runs call and leaves any error's message in state.
func (p *publisher) guarded(state, call string, args []string) string {
	p.line("sc_context *ctx = &%s.context;", state)
	return fmt.Sprintf("sc_finish(&%s, sc_faults, sc_open(ctx) ? %s(%s) : SC_DEVICE_ERROR)", state, call, commas(slices.Insert(args, 0, "ctx")...))
}
