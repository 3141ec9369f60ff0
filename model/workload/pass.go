package workload

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir/loop"
)

// handover is what a sweep owes to the others in its pass over memory.
type handover struct {
	shares, follows bool
	// fetched holds the memory that is in a cache when the sweep comes to it, and dirtied that for whose
	// way back to memory the sweep need not pay.
	fetched, dirtied map[memory]bool
}

// sharePasses has each pass fetch an array once, for the first sweep that touches it, and write it back once,
// for the first that writes it. A sweep that covers only a part of an array, such as its border, hands nothing on.
func sharePasses(sweeps []*Sweep) {
	type passInCall struct {
		pass      *loop.Pass
		arguments string
	}
	passes := map[passInCall][]*Sweep{}
	for _, s := range sweeps {
		if p := s.Code.Pass; p != nil && s.middle.number(p.When, 1) != 0 {
			key := passInCall{p, s.visit.arguments}
			passes[key] = append(passes[key], s)
		}
	}
	for key, members := range passes {
		if len(members) == 1 {
			continue
		}
		slices.SortFunc(members, func(a, b *Sweep) int { return a.Code.order - b.Code.order })
		fetched := map[memory]bool{}
		for _, f := range key.pass.Passing {
			fetched[memoryOf(f)] = true
		}
		dirtied := maps.Clone(fetched)
		for i, s := range members {
			s.visit.handed = handover{true, i > 0, maps.Clone(fetched), maps.Clone(dirtied)}
			s.takeOver()
			for a, m := range s.arrays {
				touches, writes := s.Nest.Covers(a)
				fetched[m], dirtied[m] = fetched[m] || touches, dirtied[m] || writes
			}
		}
	}
}

// takeOver lets s find in a cache what its earlier steps, and the sweeps before it, have left there.
func (s *Sweep) takeOver() {
	h := s.visit.handed
	s.Shares, s.Follows = h.shares, h.follows
	for a, m := range s.arrays {
		s.Nest.Arrays[a].Fetched, s.Nest.Arrays[a].Dirtied = h.fetched[m], h.dirtied[m]
	}
	if s.Shares || s.Nest.Depth > 1 {
		s.skew()
	}
}
