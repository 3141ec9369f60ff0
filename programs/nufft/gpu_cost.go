package nufft

import (
	"math"
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
)

// occupancy tells how many bins of any size would hold a point: about filled times (bins/of)**slope.
// The slope is 1 for dense points all over k-space, and less for a few spokes or a clump.
type occupancy struct{ of, filled, slope float64 }

// measureOccupancy counts the bins with points at two sizes: that of a pixel's share of k-space, or larger if
// the points are few, and four times that along each axis.
func measureOccupancy(p *problem) occupancy {
	fine := slices.Clone(p.shape)
	for volume(fine) > 4*float64(p.points)+1 {
		fine = lists.Map(fine, func(n int) int { return (n + 1) / 2 })
	}
	coarse := lists.Map(fine, func(n int) int { return (n + 3) / 4 })
	o := occupancy{volume(fine), filledBins(p.om, fine), 1}
	if o.of > volume(coarse) {
		o.slope = math.Log(o.filled/filledBins(p.om, coarse)) / math.Log(o.of/volume(coarse))
	}
	return o
}

// filledBins counts those with a point, when k-space is cut into so many along each axis. It gives at least 1.
func filledBins(om []float64, bins []int) float64 {
	filled := make([]uint64, arith.Product(bins)/64+1)
	for point := range slices.Chunk(om, len(bins)) {
		bin := 0
		for i, n := range bins {
			turns := point[i] * (0.5 / math.Pi)
			bin = bin*n + min(int((turns-math.Floor(turns))*float64(n)), n-1)
		}
		filled[bin/64] |= 1 << (bin % 64)
	}
	count := 0
	for _, word := range filled {
		count += bits.OnesCount64(word)
	}
	return float64(max(count, 1))
}

// volume is the product of extents, which may be too large for an int.
func volume(extents []int) float64 { return arith.Product(lists.As[float64](extents)) }

// runCount estimates the number of runs. Points that are spread evenly fill the most bins.
func (b binning) runCount() float64 {
	o, bins, points := b.occupancy, volume(b.bins()), float64(b.points)
	filled := min(o.filled*math.Pow(bins/o.of, o.slope), -bins*math.Expm1(-points/bins))
	return math.Hypot(filled, points/runPoints)
}

// seconds estimates the time of a forward and an adjoint transform of all coils. Its constants were fitted on an H100.
func (b binning) seconds() float64 {
	const perByte, perLaunch, launches = 0.4e-12, 4e-6, 9
	points := float64(b.points)
	moved := points*float64(4*b.cellBytes()+2*max(b.cellBytes(), 32)) + b.gridBytes()*(1+2*b.fourierTraffic())
	fixed := launches * perLaunch
	if b.mostRuns() < 64 { // the centre of a radial trajectory would be crowded
		fixed += 3 * perLaunch
	}
	batches := (b.Coils-1)/(b.chunks*b.lanes) + 1
	return float64(batches) * (fixed + float64(b.chunks)*(moved*perByte+b.interpolationSeconds()+b.spreadSeconds()))
}

// fourierTraffic is what the passes of a Fourier transform read and write, as a multiple of the grid.
func (b binning) fourierTraffic() (traffic float64) {
	filled := 1.0
	for _, a := range b.geometry {
		traffic += filled
		filled *= float64(a.modes) / float64(a.cells)
		traffic += filled
	}
	return traffic
}

// interpolationSeconds is the time for one chunk, which the first cache's bandwidth sets.
func (b binning) interpolationSeconds() float64 {
	const perCell, perByte = 0.5e-12, 0.055e-12
	cells := float64(arith.Product(b.widths()))
	if b.weights == Full {
		cells = 2 * float64(arith.Product(b.foot())) // its weights cost as much as its cells
	}
	return float64(b.points) * cells * (perCell + perByte*float64(b.cellBytes()))
}

// spreadSeconds is the time for one chunk. The threads' sums overlap in part with their atomic additions.
func (b binning) spreadSeconds() float64 {
	const (
		// For each point, a thread reads its operands and then adds to its sums.
		perThread, perSummedByte, perWeight = 2.6e-12, 0.018e-12, 0.13e-12
		perTableByte                        = 0.4e-12
		perAtomic, perAtomicByte            = 3e-12, 0.28e-12
	)
	foot, points := inThreeAxes(b.foot(), 1), float64(b.points)
	cells, threads := float64(arith.Product(foot)), float64(foot[0]/b.planes()*foot[2]*b.threads())
	sums := threads*perThread + cells*float64(b.cellBytes())*perSummedByte + float64(b.entries()*b.realBytes())*perTableByte
	if b.weights == OnTheFly {
		sums += threads * float64(len(b.bin)*(b.degree()+foot[2]/2)*slices.Max(b.widths())) * perWeight
	}
	atomic := perAtomic + perAtomicByte*float64(b.cellBytes())
	if !b.single { // which has no vector atomics
		atomic *= 2
	}
	return math.Hypot(points*sums, b.runCount()*cells*atomic)
}
