package nufft

import (
	"math"
	"slices"
)

// runCount estimates the number of runs, as if the points were spread evenly.
func (b binning) runCount() float64 {
	bins, points := 1.0, float64(b.points)
	for _, n := range b.bins() {
		bins *= float64(n)
	}
	return max(-bins*math.Expm1(-points/bins), points/runPoints)
}

// seconds estimates the time of a forward and an adjoint transform of all coils. Its constants were fitted on an H100.
func (b binning) seconds() float64 {
	const perByte, perLaunch, launches = 0.4e-12, 5e-6, 9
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
	cells := float64(product(b.widths()))
	if b.weights == Full {
		cells = 2 * float64(product(b.foot())) // its weights cost as much as its cells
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
	cells, threads := float64(product(foot)), float64(foot[0]/b.planes()*foot[2]*b.threads())
	sums := threads*perThread + cells*float64(b.cellBytes())*perSummedByte + float64(b.entries()*b.realBytes())*perTableByte
	if b.weights == OnTheFly {
		sums += threads * float64(len(b.bin)*(b.degree()+foot[2]/2)*slices.Max(b.widths())) * perWeight / 2
	}
	atomic := perAtomic + perAtomicByte*float64(b.cellBytes())
	if !b.single { // which has no vector atomics
		atomic *= 2
	}
	return math.Hypot(points*sums, b.runCount()*cells*atomic)
}
