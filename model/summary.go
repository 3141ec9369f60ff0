package model

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
	"github.com/stencilc/stencilc/model/workload"
)

// Summary is what can be said about a sweep of the source without a plan or sizes, for a grid far larger than the caches.
type Summary struct {
	Pos ir.Pos
	// Flops and Bytes are the arithmetic and the memory traffic of one update.
	Flops, Bytes float64
	// MLUPS is the roofline of one sweep at a time on all cores, and Bottleneck names its limit in words.
	// They are zero if the machine's description does not give its bandwidth.
	MLUPS      float64
	Bottleneck string
}

// summarySize stands for each size, and each integer parameter without a default, in a [Summary].
const summarySize = 1 << 13

// Summarise describes the sweeps of k and of the kernels that it calls, in well under a millisecond each.
func Summarise(k *ir.Kernel, m *machines.Machine) []Summary {
	values := map[*ir.Var]ir.Value{}
	for _, size := range k.Sizes {
		values[size] = ir.Value{Int: summarySize}
	}
	for _, p := range k.Params {
		if v := p.Scalar; v != nil && v.Default == nil && v.Type.IsInteger() {
			values[v] = ir.Value{Int: summarySize}.Fit(v.Type)
		}
	}
	var all []Summary
	seen := map[*ir.Sweep]bool{}
	for _, s := range workload.Written(k, workload.Env{Values: values}) {
		if !seen[s.Sweep] {
			seen[s.Sweep] = true
			all = append(all, summarise(s, m))
		}
	}
	return all
}

func summarise(s *workload.Sweep, m *machines.Machine) Summary {
	const line = 64
	n := *s.Nest
	n.Overwrites = m.GPU != nil
	n.Accesses = slices.Clone(n.Accesses)
	for _, f := range analysis.Hazards(s.Sweep, analysis.Facts{}) { // each is written to a second buffer
		for i, a := range n.Accesses {
			if a.Write && n.Arrays[a.Array].Name == f.Name {
				n.Accesses[i].Array = len(n.Arrays)
			}
		}
		n.Arrays = append(slices.Clip(n.Arrays), traffic.Array{Name: f.Name, Bytes: n.WorkingSet})
	}
	flow := n.Reuse(line).Fresh()
	perUpdate := s.Nest.Iterations() / s.Points
	sum := Summary{Pos: s.Pos, Flops: s.Flops().Total() * perUpdate, Bytes: math.Round((flow.Loads + flow.Stores) * perUpdate)}
	if len(m.Levels) == 0 || sum.Bytes == 0 {
		return sum
	}
	if memory, err := ratesFor(m, len(m.Levels)-1, flow); err == nil {
		sum.MLUPS, sum.Bottleneck = memory.on(m.Cores())/sum.Bytes/1e6, "memory bandwidth"
		if bound := peak(m, s.Cell) * float64(m.Cores()) / sum.Flops / 1e6; bound > 0 && bound < sum.MLUPS {
			sum.MLUPS, sum.Bottleneck = bound, "arithmetic"
		}
	}
	return sum
}
