package main

import (
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/model/cluster"
	"github.com/stencilc/stencilc/model/present"
	"github.com/stencilc/stencilc/schedule"
)

// ranksFlags ask model for the scaling over MPI ranks.
type ranksFlags struct {
	Ranks *int `placeholder:"N" help:"Also predict strong and weak scaling up to this many MPI ranks, each with --cores cores."`
	splitFlag
}

// addRanks adds to r the scaling of p, whose plan was lowered with o, if the flags ask for that.
func (f *ranksFlags) addRanks(r *present.Model, p *model.Prediction, o schedule.Options) error {
	wish, err := f.wish()
	switch {
	case err != nil || f.Ranks == nil && f.Split == "":
		return err
	case f.Ranks == nil:
		return usagef("--split needs --ranks")
	case *f.Ranks < 1 || *f.Ranks > cluster.MaxRanks:
		return usagef("--ranks takes a number from 1 to %d", cluster.MaxRanks)
	}
	analysis, blocks, err := schedule.OverRanks(p.Plan.Kernel, o, p.Values)
	if err != nil {
		return err
	}
	scaling, err := cluster.NewChooser(analysis).Scaling(p, *f.Ranks, blocks, wish)
	if err == nil {
		r.AddRanks(scaling)
	}
	return err
}
