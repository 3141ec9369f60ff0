package cfamily

import (
	"fmt"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Library prints a plan for the CPU as C, with the functions [RunSymbol] and [FreeSymbol].
// It needs libm, and runs on one thread unless it is compiled with OpenMP.
func Library(plan *loop.Plan) []byte {
	f := newFile(c, plan.Faults)
	p := f.printer(plan)
	p.functions(loop.Worker, loop.Host)
	args := make([]string, len(plan.Entry.Params))
	for i, v := range plan.Entry.Params {
		switch {
		case v.Role == ir.Pointer:
			args[i] = fmt.Sprintf("args[%d].cells", i)
		case v.Type.IsReal():
			args[i] = fmt.Sprintf("(%s)args[%d].real", f.types[v.Type], i)
		default:
			args[i] = fmt.Sprintf("(%s)args[%d].integer", f.types[v.Type], i)
		}
	}
	f.open("SC_EXPORT int %s(sc_context *ctx, const sc_slot *args)", RunSymbol)
	if len(args) == 0 {
		f.line("(void)args;")
	}
	f.line("sc_begin(ctx);")
	f.line("return sc_end(ctx, %s);", p.enter("ctx", args))
	f.close()
	f.raw("")
	f.line("SC_EXPORT void %s(sc_context *ctx) { sc_free(ctx); }", FreeSymbol)
	return f.source()
}

// enter returns the call of the plan's entry.
func (p *printer) enter(ctx string, args []string) string {
	if flow.Nested(p.plan.Entry.Body) {
		ctx += ", 0"
	}
	return fmt.Sprintf("%s(%s)", p.funcs[p.plan.Entry], commas(append([]string{ctx}, args...)...))
}
