package codegen

import (
	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// MPI returns C whose functions take a communicator, for the kernels as splitter splits them.
func (u Unit) MPI(splitter func(*ir.Kernel) (cfamily.Split, error)) (Files, error) {
	var splits []cfamily.Split
	sourceKernels := u.Kernels
	u.Kernels, u.Tuned = nil, nil
	for _, k := range sourceKernels {
		if err := api.Supported(k); err != nil {
			return nil, err
		}
		s, err := splitter(k)
		if err != nil {
			return nil, err
		}
		splits, u.Kernels = append(splits, s), append(u.Kernels, s.Kernel)
	}
	program, err := u.program(loop.C)
	if err != nil {
		return nil, err
	}
	program.Splits = splits
	files, _ := sources(program)
	return files, nil
}
