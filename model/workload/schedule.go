package workload

import "math"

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
	if n.Depth = min(s.middle.number(s.Code.Depth, 1), s.Runs); n.Depth > 1 {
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
