package model

import (
	"errors"
	"slices"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
	"github.com/stencilc/stencilc/model/workload"
)

// cpu prices sweeps on a processor.
type cpu struct {
	Options
	core *core
}

func newCPU(o Options) *cpu {
	return &cpu{Options: o, core: newCore(o.Machine)}
}

func (c *cpu) price(s *Sweep) error {
	m := c.Machine
	if s.Threads = s.Code.Threads; c.textbook() {
		s.Threads = c.Cores
	}
	s.Threads = min(s.Threads, m.Cores())
	s.profile = c.profile(s.Sweep, s.Threads)
	flows, err := c.flows(s)
	if err != nil {
		return err
	}
	if err := c.priceInstructions(s); err != nil {
		return err
	}
	if err := s.priceTransfers(m, flows); err != nil {
		return err
	}
	s.compose(m)
	s.Seconds = s.Iterations() / s.PerLine * s.on(m, s.Threads) / float64(m.Clock)
	return nil
}

// nest is the loops of s as one of so many threads runs them.
func (c *cpu) nest(s *workload.Sweep, threads int) *traffic.Nest {
	tile := slices.Clone(s.Tile)
	if len(tile) > 0 && s.Depth <= 1 && !s.Shares {
		tile[0] = s.Nest.Loops[0].Count // tiles of the outermost loop follow one another as its steps do
	}
	n := s.Nest
	if block := s.Together(); !c.textbook() || s.Code.Tile != nil {
		n = n.Jammed(block)
		for l, extent := range block {
			tile[l] /= max(extent, 1)
		}
	}
	n = n.Tiled(tile)
	if !c.textbook() {
		n.WorkingSet /= float64(threads)
	}
	return n
}

func (c *cpu) profile(s *workload.Sweep, threads int) *traffic.Profile {
	n, line := c.nest(s, threads), float64(c.Machine.LineSize)
	if c.textbook() && len(n.Loops) == len(s.Nest.Loops) {
		return n.Layers(line)
	}
	return n.Reuse(line)
}

func (c *cpu) capacity(level *machines.Level, threads int) float64 {
	share := traffic.Share(c.Machine, level, threads)
	return float64(share.Size())
}

// flows is what arrives at each level after the first.
func (c *cpu) flows(s *Sweep) ([]traffic.Flow, error) {
	if s.simulated {
		return traffic.Simulate(c.nest(s.Sweep, s.Threads), c.Machine, s.Threads, float64(s.Cell.Size()))
	}
	var flows []traffic.Flow
	for _, level := range c.Machine.Caches() {
		flows = append(flows, s.profile.Past(traffic.Capacity(c.capacity(level, s.Threads))))
	}
	flows[len(flows)-1].Stores += s.profile.Bypassed
	return flows, nil
}

func (c *cpu) priceInstructions(s *Sweep) error {
	own := c.core.price(s.mix, s.PerLine)
	if s.InCore = own; c.InCore == nil {
		return nil
	}
	other, err := c.InCore(s.Sweep)
	if errors.Is(err, ErrNoLoop) {
		return nil
	}
	s.Own, s.Overlapping, s.Busiest = &own, other.Overlapping*s.PerLine, other.Busiest
	if other.NonOverlapping >= 0 {
		s.NonOverlapping = other.NonOverlapping * s.PerLine
	}
	return err
}
