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
	if n.Depth = min(s.middle.number(s.Code.Depth, 1), s.Runs*s.Starts); n.Depth > 1 {
		n.Window = s.window(tile)
	}
	s.Tile = tile
}

// window is the cache that a block in time needs: of every field, a tile that has grown along each cut axis by
// the distance that the steps of the block reach.
func (s *Sweep) window(tile []float64) float64 {
	share := 1.0
	for l, reach := range s.Nest.Reach() {
		count := s.Nest.Loops[l].Count
		share *= min(tile[l]+math.Ceil(reach/2)*(s.Nest.Depth+1), count) / count
	}
	return share * s.Nest.WorkingSet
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
