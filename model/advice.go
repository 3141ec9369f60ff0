package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
)

// Verdict says in words what limits a sweep.
type Verdict struct {
	Bottleneck string
	// Advice lists what would help.
	Advice []string
}

// Judge finds the bottleneck of one of p's sweeps, given its layer conditions.
func (p *Prediction) Judge(s *Sweep, conditions []Condition) Verdict {
	j := judge{p, s, conditions}
	slowest, transfers := 0, 0.0
	for i, t := range s.Transfers {
		transfers += t.Cycles
		if t.Cycles >= s.Transfers[slowest].Cycles {
			slowest = i
		}
	}
	last := len(s.Transfers) - 1
	if s.Launch != nil { // a GPU's transfers overlap
		transfers = s.Transfers[slowest].Cycles
	}
	switch {
	case s.Overhead > s.Seconds/2:
		return j.overhead()
	case s.Saturation > 0 && s.Threads >= s.Saturation:
		return j.transfer(last)
	case s.Overlapping > max(s.NonOverlapping, transfers) && s.Overlapping > 0.7*s.Total:
		return j.inCore(s.Busiest)
	case s.NonOverlapping >= transfers && s.memory() < s.NonOverlapping/3:
		return j.inCore(Loads)
	}
	return j.transfer(slowest)
}

type judge struct {
	*Prediction
	s          *Sweep
	conditions []Condition
}

func (j judge) overhead() Verdict {
	if j.s.Launch != nil {
		return Verdict{"the cost of launching kernels", []string{
			"Give each launch more points, with a larger grid or with --schedule default, which lets steps share a launch.",
		}}
	}
	return Verdict{"the cost of starting loops and threads", []string{"Use a larger grid, and make its last axis the longest."}}
}

func (j judge) inCore(unit Unit) Verdict {
	advice := map[Unit]string{
		Arithmetic: "Do less arithmetic: factor out common weights, and name shared values with let.",
		Divider:    "Multiply by a reciprocal that is computed once.",
		Functions:  "Keep values that do not change in a field or a table, instead of computing them at each point.",
		Loads:      "Read fewer cells for each point; rows that are a whole number of cache lines make each read cheaper.",
		Stores:     "Write fewer cells for each point.",
		Issue:      "Simplify the conditions, conversions and subscripts of each point.",
		Latency:    "Give the loop independent work: a recurrence along an outer axis runs in vectors, and one along the last does not.",
	}
	v := Verdict{fmt.Sprintf("%s, inside the core", unit), []string{cmp.Or(advice[unit], advice[Arithmetic])}}
	if j.s.Launch == nil && j.s.Code.Points == 1 && len(j.s.Ranges) > 0 {
		v.Advice = append(v.Advice, "The loop is not vectorised. It would be if its last index walked along the last axis of each field.")
	}
	v.Advice = slices.Concat(v.Advice, j.narrower(), j.moreCores(), j.occupancy())
	return v
}

func (j judge) transfer(i int) Verdict {
	s, t, nearer := j.s, j.s.Transfers[i], j.Machine.Levels[i].Name
	v := Verdict{Bottleneck: fmt.Sprintf("the traffic between %s and %s", nearer, t.Level)}
	if i == len(s.Transfers)-1 {
		v.Bottleneck = "memory bandwidth"
		if s.Launch == nil && (s.Saturation == 0 || s.Threads < s.Saturation) {
			v.Bottleneck = "the traffic to and from memory"
		}
	}
	v.Advice = j.fitting(j.Machine.Levels[i], t)
	switch {
	case s.Depth > 1 || s.Shares:
	case s.Runs > 1:
		v.Advice = append(v.Advice, "Block in time, so that several steps share one pass over the data: the default schedule does where it can.")
	case i == len(s.Transfers)-1 && t.Stores > 0 && !s.Nest.Bypass && s.Launch == nil && !s.InPlace():
		v.Advice = append(v.Advice, "Store past the caches (--schedule stream=on), which saves reading the lines that are about to be overwritten.")
	}
	v.Advice = slices.Concat(v.Advice, j.narrower(), j.moreCores(), j.occupancy())
	return v
}

// fitting says how to make better use of a cache whose misses make the transfer t.
func (j judge) fitting(cache *machines.Level, t Transfer) (advice []string) {
	ideal := j.s.profile.Past(traffic.Capacity(j.pricer().capacity(cache, j.s.Threads)))
	if j.s.simulated && j.s.Launch == nil && ideal.Loads > 0 && t.Loads > 1.5*ideal.Loads {
		advice = append(advice, fmt.Sprintf("Rows collide in the sets of %s. Make the extents a little larger than a power of two.", cache.Name))
	}
	for _, c := range j.conditions {
		for _, limit := range c.Caches {
			if limit.Level == cache.Name && c.Along != "" && !limit.Holds && limit.Largest != nil {
				return append(advice, fmt.Sprintf("%s cannot hold what the loop over %s comes back to. Tiles of at most %s would fit.",
					cache.Name, c.Along, c.Describe(limit)))
			}
		}
	}
	return advice
}

func (j judge) narrower() []string {
	if j.s.Cell.Part() != ir.F64 {
		return nil
	}
	return []string{"Single precision would halve the bytes and double the cells in a vector."}
}

func (j judge) moreCores() []string {
	s := j.s
	switch {
	case s.Launch != nil || s.Threads < j.Cores || j.Cores >= j.Machine.Cores() || len(s.Ranges) == 0:
		return nil
	case s.Saturation == 0:
		return []string{"Use more cores: memory bandwidth does not limit them."}
	case s.Threads < s.Saturation:
		return []string{fmt.Sprintf("Use more cores: %d use up the memory bandwidth of a NUMA domain.", s.Saturation)}
	}
	return nil
}

func (j judge) occupancy() []string {
	switch l := j.s.Launch; {
	case l == nil:
	case l.Waves < 1:
		return []string{fmt.Sprintf("The launch fills only %.0f%% of the device. A larger grid would use more of it.", 100*l.Waves)}
	case l.Occupancy < 0.25:
		return []string{fmt.Sprintf("Occupancy is only %.0f%%, limited by %s. Smaller tiles would raise it.", 100*l.Occupancy, l.Limit)}
	}
	return nil
}

// Describe spells the largest sizes of one of c's limits, as in "Y=64, X=512".
func (c Condition) Describe(l Limit) string {
	var parts []string
	for i, n := range l.Largest {
		parts = append(parts, fmt.Sprintf("%s=%d", c.Sizes[i].Name, n))
	}
	return strings.Join(parts, ", ")
}
