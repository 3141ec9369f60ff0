package main

import (
	"github.com/stencilc/stencilc/codegen"
	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/model/cluster"
	"github.com/stencilc/stencilc/schedule"
)

// generateForRanks is gen --mpi. The flags' sizes, or else those of a large grid, decide which directions are cut.
func (c *genCmd) generateForRanks(unit codegen.Unit) (codegen.Files, error) {
	wish, err := c.wish()
	if err != nil {
		return nil, err
	}
	return unit.MPI(func(k *ir.Kernel) (cfamily.Split, error) {
		s := cfamily.Split{Source: k, Overlaps: wish.Overlap}
		layout, err := c.sample(k, 1<<30)
		if err != nil {
			return s, err
		}
		analysis, blocks, err := schedule.OverRanks(k, schedule.Options{Spec: c.Schedule}, layout.Values)
		if err != nil {
			return s, err
		}
		s.Program, s.Steps, err = cluster.NewChooser(analysis).Portable(layout.Values, blocks, wish)
		return s, err
	})
}
