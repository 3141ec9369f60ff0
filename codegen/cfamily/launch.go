package cfamily

import (
	"cmp"
	"fmt"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

func (p *printer) launch(s *loop.Launch) {
	kernel, group := p.launched[s.Func], s.Func.Group
	var groups []*ir.Expr
	for _, count := range s.Groups {
		groups = append(groups, cmp.Or(count, ir.Int(1)))
	}
	p.open("if (sc_grid(ctx, %s, %t))", commas(p.list(groups)...), kernel.Faults)
	defer p.close()
	args := p.list(s.Args)
	if p.plan.Target == loop.OpenCL {
		for i, v := range s.Func.Params {
			typeName := "cl_mem"
			if v.Role != ir.Pointer {
				typeName = p.types[v.Type]
			}
			p.line("SC_ARG(%s, %d, %s, %s);", kernel.Name, i, typeName, args[i])
		}
		next := len(args)
		if kernel.Faults {
			p.line("SC_ARG(%s, %d, cl_mem, ctx->word);", kernel.Name, next)
			next++
		}
		for i, t := range kernel.Tables {
			p.line("SC_ARG(%s, %d, cl_mem, sc_table(ctx, %s, sizeof %[3]s));", kernel.Name, next+i, p.tables[t])
		}
		p.line("sc_launch(ctx, %s, %d, %d, %d);", kernel.Name, group[0], group[1], group[2])
		return
	}
	name := "sc_device::" + kernel.Name
	if kernel.Faults {
		args = append(args, "(sc_device::sc_fault_word *)ctx->word")
	}
	if kernel.SharedBytes > 0 {
		p.line("sc_check(ctx, cudaFuncSetAttribute(%s, cudaFuncAttributeMaxDynamicSharedMemorySize, %d));", name, kernel.SharedBytes)
	}
	threads := fmt.Sprintf("dim3(%d, %d, %d)", group[0], group[1], group[2])
	p.line("%s<<<ctx->grid, %s, %d, ctx->stream>>>(%s);", name, threads, kernel.SharedBytes, commas(args...))
	p.line("sc_check(ctx, cudaGetLastError());")
}
