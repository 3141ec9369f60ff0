package nufft

import (
	"math/bits"
	"runtime"
	"sync"
)

// sortedPoints is a trajectory in the order of its tiles.
type sortedPoints struct {
	// cells and offsets have a row for each point, with what [gridAxis.locate] gives.
	cells   []int32
	offsets []float64
	// order gives the sample of each sorted point, and rank is its inverse.
	order, rank []int32
	// starts has the first point of each tile, and then the number of points.
	starts []int32
}

// locateAll fills in the cells and offsets of points whose order is known.
func (s *sortedPoints) locateAll(g geometry, om []float64) {
	dims := len(g)
	s.cells, s.offsets = make([]int32, len(om)), make([]float64, len(om))
	inParallel(len(s.order), func(at int) {
		for i, a := range g {
			first, u := a.locate(om[int(s.order[at])*dims+i])
			s.cells[at*dims+i], s.offsets[at*dims+i] = int32(first), u
		}
	})
}

// inParallel calls f with each number below n, on as many cores as are worth waking.
func inParallel(n int, f func(int)) {
	const leastShare = 1 << 14
	var all sync.WaitGroup
	share := max(leastShare, n/runtime.GOMAXPROCS(0)+1)
	for first := 0; first < n; first += share {
		all.Go(func() {
			for i := first; i < min(first+share, n); i++ {
				f(i)
			}
		})
	}
	all.Wait()
}

// sortPoints keeps the order of the points within a tile, so that the samples of one readout stay together.
func (t tiling) sortPoints() sortedPoints {
	dims, tiles := len(t.shape), t.tiles()
	shifts := listOf(t.tile(), func(size int) int { return bits.TrailingZeros(uint(size)) })
	s := sortedPoints{order: make([]int32, t.points), rank: make([]int32, t.points)}
	inParallel(t.points, func(m int) {
		tile := 0
		for i, a := range t.geometry {
			first, _ := a.locate(t.om[m*dims+i])
			tile = tile*tiles[i] + first>>shifts[i]
		}
		s.rank[m] = int32(tile)
	})
	// A tile's count moves two places down, first to become its start and then, as points are placed, the next one's.
	starts := make([]int32, product(tiles)+2)
	for _, tile := range s.rank {
		starts[tile+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for m, tile := range s.rank {
		at := starts[tile+1]
		s.rank[m], s.order[at], starts[tile+1] = at, int32(m), at+1
	}
	s.starts = starts[:len(starts)-1]
	s.locateAll(t.geometry, t.om)
	return s
}

// crowding is the tiles' lists of points, with the crowded tiles taken out and cut into crowds.
type crowding struct {
	// ends has the end of each tile's points, which is their start if the tile is crowded.
	ends []int32
	// crowds has the start and end of the points of each crowd, and firsts the first crowd of each tile, and then their number.
	crowds, firsts []int32
}

// findCrowds picks the tiles that would keep the other threads waiting, or that add so many terms to one
// cell that rounding in f32 could spoil the accuracy.
func (t tiling) findCrowds(s sortedPoints) crowding {
	const leastCrowd = 4096 // points, which are worth the sums of their own
	share, terms := max(t.points/(2*max(t.device.Threads, 1)), leastCrowd), t.mostTerms()
	c := crowding{ends: make([]int32, len(s.starts)-1), firsts: make([]int32, len(s.starts))}
	for tile := range c.ends {
		start, end := int(s.starts[tile]), int(s.starts[tile+1])
		c.ends[tile] = int32(end)
		if count := end - start; count > share || count > terms && t.densest(s.cells[start*len(t.shape):end*len(t.shape)]) > terms {
			c.ends[tile] = int32(start)
			for size := max(share/4, leastCrowd); start < end; start += size {
				c.crowds = append(c.crowds, int32(start), int32(min(start+size, end)))
			}
		}
		c.firsts[tile+1] = int32(len(c.crowds) / 2)
	}
	return c
}

// densest is the most points of a tile in a block of about the size of a window.
func (t tiling) densest(cells []int32) (most int) {
	const blockBits = 3
	tile := t.tile()
	counts := make([]int, product(tile)>>(blockBits*len(tile)))
	for ; len(cells) > 0; cells = cells[len(tile):] {
		block := 0
		for i, size := range tile {
			block = (block*size + int(cells[i])&(size-1)) >> blockBits
		}
		counts[block]++
		most = max(most, counts[block])
	}
	return most
}
