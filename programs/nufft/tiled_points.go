package nufft

import (
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
)

// sortPoints orders the points by tile, and within that by cell if a tile outgrows the first cache. If it does not,
// they keep their order there, which makes the samples cheaper to sort.
func (t tiling) sortPoints() sortedPoints {
	const largeTile = 64 << 10 // bytes
	dims, tiles, pointBits := len(t.shape), t.tiles(), bits.Len(uint(t.points))
	sides := lists.Map(t.tile(), func(size int) int { return bits.TrailingZeros(uint(size)) })
	tileBits, cellBits := bits.Len(uint(arith.Product(tiles)-1)), bits.TrailingZeros(uint(arith.Product(t.tile())))
	if t.tileBytes() < largeTile || pointBits+cellBits+tileBits > 64 {
		cellBits = 0
	}
	keys, shift := make([]uint64, t.points), t.shifter()
	inParallel(t.points, func(m int) {
		tile, cell := 0, 0
		for i, a := range t.geometry {
			first, _ := a.locate(t.om[m*dims+i])
			if i == dims-1 {
				first -= shift(first)
			}
			tile, cell = tile*tiles[i]+first>>sides[i], cell<<sides[i]|first&(1<<sides[i]-1)
		}
		keys[m] = uint64(tile<<cellBits|cell&(1<<cellBits-1))<<pointBits | uint64(m)
	})
	keys = sortByBits(keys, pointBits, cellBits+tileBits)
	s := pointsInOrder(keys, pointBits, t.geometry, t.om)
	s.starts = make([]int32, arith.Product(tiles)+1)
	for tile := range arith.Product(tiles) {
		end, _ := slices.BinarySearchFunc(keys, tile+1, func(key uint64, tile int) int { return int(key>>(pointBits+cellBits)) - tile })
		s.starts[tile+1] = int32(end)
	}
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
	counts := make([]int, arith.Product(tile)>>(blockBits*len(tile)))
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
