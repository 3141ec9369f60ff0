package driver

import (
	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Code is a plan with its source. A back end reads the bodies of the plan's Host functions and of no others.
type Code struct {
	Plan   *loop.Plan
	Source string
	// Kernels describes the Device functions of a plan for a GPU.
	Kernels []Kernel
}

// Kernel is a Device function as a back end sees it.
type Kernel struct {
	cfamily.Kernel
	Func *loop.Func
	// ArgBytes holds the size of each argument.
	ArgBytes []int
	// UsesF64 says that it computes in double precision.
	UsesF64 bool
}

// Print returns the code of a plan for C, CUDA or OpenCL.
func Print(plan *loop.Plan) *Code {
	if !plan.Target.IsGPU() {
		return &Code{Plan: plan, Source: string(cfamily.Library(plan))}
	}
	module := cfamily.Kernels(plan)
	code := &Code{Plan: plan, Source: string(module.Source)}
	for _, f := range plan.Funcs {
		if f.Kind == loop.Device {
			code.Kernels = append(code.Kernels, describe(f, module.Kernels[f]))
		}
	}
	return code
}

func describe(f *loop.Func, printed cfamily.Kernel) Kernel {
	const pointerBytes = 8
	k := Kernel{Kernel: printed, Func: f}
	for _, p := range f.Params {
		bytes := p.Type.Size()
		if p.Role == ir.Pointer {
			bytes = pointerBytes
		}
		k.ArgBytes = append(k.ArgBytes, bytes)
	}
	if k.Faults {
		k.ArgBytes = append(k.ArgBytes, pointerBytes)
	}
	for e := range loop.Exprs(f.Body) {
		k.UsesF64 = k.UsesF64 || e.Type == ir.F64
	}
	return k
}
