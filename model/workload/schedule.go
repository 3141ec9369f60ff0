package workload

import (
	"math"
	"slices"
)

// applySchedule reads the tiles, the time blocks and the kind of stores that the plan has chosen.
func (s *Sweep) applySchedule() {
	n := s.Nest
	n.Bypass = s.middle.number(s.Code.Streams, 0) != 0
	tile := make([]float64, len(n.Loops))
	for l := range tile {
		tile[l] = n.Loops[l].Count
		if r := l - s.shape.counters; r >= 0 && r < len(s.Code.Tile) {
			tile[l] = min(max(s.middle.number(s.Code.Tile[r], tile[l]), 1), tile[l])
		}
	}
	s.Depth = max(min(s.middle.number(s.Code.Depth, 1), s.Runs*s.Starts), 1)
	if n.Depth = s.Depth; s.stepsAlongFields() {
		l := s.shape.counters - 1
		tile[l], n.Depth = min(s.Depth, tile[l]), 1
	}
	s.Tile = tile
	s.takeOver()
}

// stepsAlongFields reports whether the steps that a CPU takes together are a loop of the nest, as those of a
// recurrence are. They then touch different cells, so their block is a tile like any other.
func (s *Sweep) stepsAlongFields() bool {
	around := s.Code.Counters
	return s.Depth > 1 && s.Code.Groups == 0 && s.shape.counters > 0 && len(around) > 0 &&
		s.shape.outer[s.shape.counters-1].Index == around[len(around)-1].Index
}

// LoopOf is the place among the loops of Nest of one of the sweep's ranges.
func (s *Sweep) LoopOf(r int) int { return s.shape.counters + r }

// Together is the extents of the block of points that go through the long reductions of s at once: those of a
// work-group, or of a CPU's vectors. It is nil if there are no such reductions.
func (s *Sweep) Together() []float64 {
	points := len(s.shape.outer)
	if len(s.shape.inner) == 0 || len(s.Ranges) == 0 || s.Tile == nil {
		return nil
	}
	if s.Code.Groups > 0 && s.Code.Tile != nil {
		return s.Tile[:points]
	}
	if s.Code.Groups > 0 {
		return append(slices.Repeat([]float64{1}, points-1), float64(s.Code.GroupThreads()))
	}
	return s.InRegisters()
}

// InRegisters is the extents of the block of points that one run of the hot code updates.
func (s *Sweep) InRegisters() []float64 {
	points := len(s.shape.outer)
	block := slices.Repeat([]float64{1}, points)
	if s.Code.Block != nil {
		for r, extent := range s.Code.Block {
			block[s.LoopOf(r)] = float64(extent)
		}
		return block
	}
	block[points-1] = float64(s.Code.Points)
	if hot := s.Code.HotLoop(); hot != nil && points > 1 {
		span := min(max(s.middle.number(hot.Step, 1), 1), block[points-1])
		block[points-2], block[points-1] = block[points-1]/span, span
	}
	return block
}

// skew works out what a block in time needs of the caches. Its tiles have a border, and at each step
// move along every cut axis by the distance that the stencil reaches to one side.
func (s *Sweep) skew() {
	n, tile := s.Nest, s.Tile
	n.Window, n.Trail = n.WorkingSet, n.WorkingSet
	kept := 1.0
	for l, reach := range n.Reach() {
		if count := n.Loops[l].Count; tile[l] < count {
			side := math.Ceil(reach / 2)
			n.Window *= min(tile[l]+side, count) / count
			n.Trail *= min(tile[l]+side*n.Depth, count) / count
			kept *= max(1-side/tile[l], 0)
		}
	}
	n.Drift = 1 - kept
}

// Rejoin undoes the compiler's splitting of a loop that both stores and sums, for an analysis of the loop as
// it was written. The sweep that replaces the parts has the source's accesses and all their instructions.
func Rejoin(planned, written []*Sweep) []*Sweep {
	planned = slices.Clone(planned)
	for _, source := range written {
		isPart := func(s *Sweep) bool {
			return s.Pos == source.Pos && !s.Copies() && s.Runs*s.Nest.Iterations() == source.Runs*source.Nest.Iterations()
		}
		joined := *source
		for _, s := range planned {
			if isPart(s) {
				joined.parts, joined.Code = append(joined.parts, s), s.Code
			}
		}
		if len(joined.parts) > 1 {
			planned = append(slices.DeleteFunc(planned, isPart), &joined)
		}
	}
	return planned
}

func (s *Sweep) joinedMix() Mix {
	joined := Mix{Counts: map[Instruction]float64{}}
	for _, part := range s.parts {
		mix := part.Mix()
		for i, count := range mix.Counts {
			joined.Counts[i] += count
		}
		joined.Chain += mix.Chain
	}
	return joined
}
