package cluster

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/split"
	"github.com/stencilc/stencilc/machines"
)

const (
	// portableRanks is the job that code for any job is planned for, unless a wish says more.
	portableRanks = 16
	// Such code takes up to portableDepth steps on one exchange, while its halos stay within a portableShare of a part.
	portableDepth, portableShare = 16, 12
)

// portableMachine is the node that such code is planned for: one that gives only the typical figures.
var portableMachine = &machines.Machine{Core: machines.Core{VectorBytes: 64}}

// Portable returns a program that suits any number of ranks and any sizes, and its depth in terms of its other arguments.
// It cuts the directions that the wish names, or else those that are best for the given values.
func (c *Chooser) Portable(values map[*ir.Var]ir.Value, blocks bool, wish Wish) (*split.Program, *ir.Expr, error) {
	job := Job{Machine: portableMachine, Ranks: 1, Nodes: 1, Threads: 1, Blocks: blocks}
	for _, parts := range wish.Parts {
		job.Ranks = int(min(int64(job.Ranks)*parts, MaxRanks))
	}
	if len(wish.Parts) == 0 {
		job.Ranks = portableRanks
	}
	choice, err := c.Choose(values, job, wish)
	if err != nil {
		return nil, nil, err
	}
	choice.Deep = true
	program, err := choice.Program(c.analysis)
	if err == nil && !program.Room.Is(1) {
		choice.Deep = false
		program, err = choice.Program(c.analysis)
	}
	if err != nil || wish.Depth > 0 {
		return program, ir.Int(wish.Depth), err
	}
	depth, one := ir.Int(portableDepth), ir.Int(1)
	for _, cut := range program.Cuts {
		depth = ir.Min(depth, ir.Div(ir.Div(cut.Extent, cut.Parts.Ref()), ir.Mul(ir.Int(portableShare), ir.Max(program.Growth, one))))
	}
	return program, ir.Max(depth, one), nil
}
