package schedule

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/split"
)

// OverRanks finds how k can be split over ranks that schedule their parts as o says. The values of sizes and scalars show
// which sweep does the most work. blocks says that such ranks take several steps in one pass over memory.
func OverRanks(k *ir.Kernel, o Options, values map[*ir.Var]ir.Value) (a *split.Analysis, blocks bool, err error) {
	var shared common
	if _, err := targetFor(o, &shared); err != nil {
		return nil, false, err
	}
	if err := checkSize(k); err != nil {
		return nil, false, err
	}
	a, err = split.Analyse(k, split.Options{Plain: !shared.fuses(), GPU: o.Target.IsGPU(), Values: values})
	return a, !shared.Plain, err
}
