package nufft

import (
	"math"
	"math/bits"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
)

const (
	// runPoints is the most points in a run. Longer ones would save few atomic additions, and keep a launch waiting.
	runPoints = 32
	// blockBits gives the bins along each axis of a block, whose points are sorted together so that they share the caches.
	blockBits = 2
)

// sortPoints orders the points by block, and within that by bin. Each bin with points is a tile of the result.
func (b binning) sortPoints() sortedPoints {
	dims, pointBits := len(b.shape), bits.Len(uint(b.points))
	blocks := lists.Map(b.bins(), func(n int) int { return (n-1)>>blockBits + 1 })
	keys := make([]uint64, b.points)
	inParallel(b.points, func(m int) {
		block, bin := 0, 0
		for i, a := range b.geometry {
			first, _ := a.locate(b.om[m*dims+i])
			along := int(uint32(first) / uint32(b.bin[i]))
			block, bin = block*blocks[i]+along>>blockBits, bin<<blockBits|along&(1<<blockBits-1)
		}
		keys[m] = uint64(block<<(blockBits*dims)|bin)<<pointBits | uint64(m)
	})
	keys = sortByBits(keys, pointBits, bits.Len(uint(arith.Product(blocks)-1))+blockBits*dims)

	s := pointsInOrder(keys, pointBits, b.geometry, b.om)
	for at, key := range keys {
		if at == 0 || key>>pointBits != keys[at-1]>>pointBits {
			s.starts = append(s.starts, int32(at))
		}
	}
	s.starts = append(s.starts, int32(b.points))
	return s
}

// runs lists stretches of the sorted points, each within one bin.
type runs struct {
	// bounds has the first point of each run, and the one after its last.
	bounds []int32
	// corners has the first cell of each run's footprint. The runs of crowded bins are dealt out to crowds, each with
	// one footprint: corners then has a row for each crowd, and crowds has the crowd of each run.
	corners, crowds []int32
}

// runs cuts the bins into runs of even length, and sets those of crowded bins apart.
func (b binning) runs(s sortedPoints) (ordinary, crowded runs) {
	// More crowds for a bin wait less for each other's additions, but each adds to the grid.
	const crowdRuns = 64
	dims, most := len(b.shape), int(min(b.mostRuns(), maxCells))
	corner := make([]int32, dims)
	for i, first := range s.starts[:len(s.starts)-1] {
		points := int(s.starts[i+1] - first)
		count := (points-1)/runPoints + 1
		for axis, cell := range s.cells[int(first)*dims:][:dims] {
			corner[axis] = cell - cell%int32(b.bin[axis])
		}
		list, footprints := &ordinary, count
		if count > most {
			list, footprints = &crowded, min(count/crowdRuns+1, most)
			for run := range count {
				list.crowds = append(list.crowds, int32(len(list.corners)/dims+run%footprints))
			}
		}
		for range footprints {
			list.corners = append(list.corners, corner...)
		}
		for run := range count {
			list.bounds = append(list.bounds, first+int32(run*points/count), first+int32((run+1)*points/count))
		}
	}
	return ordinary, crowded
}

// mostRuns is how many runs a bin may have before it is crowded: the rounding of so many atomic additions to each cell
// could then take up half of the tolerance.
func (b binning) mostRuns() float64 {
	const (
		least = 16 // below which a crowd's sums would take more memory than its weights
		// perAddition is the rounding error of a sum in c64, divided by the square root of its length.
		perAddition = 0.4 * 0x1p-24
	)
	if !b.single {
		return math.Inf(1)
	}
	room, overlap := max(b.Tol, b.errorOf(b.geometry))/2/perAddition, 1.0
	for i, a := range b.geometry {
		room, overlap = room/a.gain, overlap*float64(b.foot()[i])/float64(b.bin[i])
	}
	return max(least, room*room/overlap)
}
