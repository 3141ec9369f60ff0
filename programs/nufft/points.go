package nufft

import "math/bits"

// sortedPoints is a trajectory in the order of its tiles. Within a tile the points keep their order, so that
// the samples of one readout stay together.
type sortedPoints struct {
	// cells and offsets have a row for each point, with what [gridAxis.locate] gives.
	cells   []int32
	offsets []float64
	// order gives the sample of each sorted point, and rank is its inverse.
	order, rank []int32
	// starts has the first point of each tile, and then the number of points.
	starts []int32
}

func sortPoints(p *problem, t tiling) sortedPoints {
	dims, tiles := len(p.shape), t.tiles()
	shifts := listOf(t.tile(), func(size int) int { return bits.TrailingZeros(uint(size)) })
	s := sortedPoints{
		cells: make([]int32, len(p.om)), offsets: make([]float64, len(p.om)),
		order: make([]int32, p.points), rank: make([]int32, p.points), starts: make([]int32, product(tiles)+2),
	}
	for m := range p.points {
		tile := 0
		for i, a := range t.geometry {
			first, _ := a.locate(p.om[m*dims+i])
			tile = tile*tiles[i] + first>>shifts[i]
		}
		s.rank[m] = int32(tile)
		s.starts[tile+2]++
	}
	for tile := 2; tile < len(s.starts); tile++ {
		s.starts[tile] += s.starts[tile-1]
	}
	next := s.starts[1:]
	for m, tile := range s.rank {
		at := int(next[tile])
		next[tile]++
		s.rank[m], s.order[at] = int32(at), int32(m)
		for i, a := range t.geometry {
			first, u := a.locate(p.om[m*dims+i])
			s.cells[at*dims+i], s.offsets[at*dims+i] = int32(first), u
		}
	}
	s.starts = s.starts[:len(s.starts)-1]
	return s
}
