package nufft

import (
	"cmp"
	"math"
	"slices"

	"github.com/stencilc/stencilc/programs/nufft/fft"
)

const (
	// quad is how many weights a thread reads at once.
	quad = 4
	// warp is how many threads run in step.
	warp = 32
)

// binning is one way for a GPU to solve a problem.
type binning struct {
	*problem
	geometry
	// weights is the form that spreading takes.
	weights Weights
	// bin is the shape of a bin, in cells.
	bin []int
	// A batch has chunks times lanes coils.
	chunks, lanes int
}

// chooseBinning returns the binning that the model finds fastest, among those that fit in memory.
func chooseBinning(p *problem) (binning, error) {
	geometries, err := p.geometries()
	if err != nil {
		return binning{}, err
	}
	var all []binning
	for _, g := range geometries {
		for _, weights := range []Weights{OnTheFly, PerAxis, Full} {
			if p.Weights == AutoWeights || p.Weights == weights {
				all = append(all, binning{problem: p, geometry: g, weights: weights}.variants()...)
			}
		}
	}
	if least := slices.MinFunc(all, func(a, b binning) int { return cmp.Compare(a.bytes(), b.bytes()) }); least.bytes() > p.Memory {
		return binning{}, outOfMemory("the smallest plan with the weights "+string(least.weights), least.bytes(), p.Memory)
	}
	all = slices.DeleteFunc(all, func(b binning) bool { return b.bytes() > p.Memory })
	return slices.MinFunc(all, func(a, b binning) int { return cmp.Compare(a.seconds(), b.seconds()) }), nil
}

// variants lists the bins and batches that b could have.
func (b binning) variants() (all []binning) {
	for _, foot := range []int{0, 4, 8, 12, 16, 20} {
		b.bin = listOf(b.geometry, func(a gridAxis) int { return max(1, min(foot-a.width+1, a.cells)) })
		for b.lanes = 1; b.lanes == 1 || !b.PerCoil && b.lanes < 2*b.Coils && b.cellBytes() <= 64; b.lanes *= 2 {
			needed := (b.Coils-1)/b.lanes + 1
			for batches := 1; batches < 2*needed; batches *= 2 {
				if b.chunks = (needed-1)/batches + 1; b.chunks == 1 || !b.PerCoil {
					all = append(all, b)
				}
			}
		}
	}
	return all
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func (b binning) cellBytes() int { return 2 * b.lanes * b.realBytes() }

// pair is the coils that one thread takes, and threads how many share a point.
func (b binning) pair() int    { return min(b.lanes, 8/b.realBytes()) }
func (b binning) threads() int { return b.lanes / b.pair() }

// bins is their number along each axis.
func (b binning) bins() []int {
	bins := b.grid()
	for i, size := range b.bin {
		bins[i] = (bins[i]-1)/size + 1
	}
	return bins
}

// foot is the shape of a bin's footprint.
func (b binning) foot() []int {
	foot := b.widths()
	for i, size := range b.bin {
		foot[i] += size - 1
	}
	return foot
}

// planes is how many planes of a footprint one thread sums.
func (b binning) planes() int {
	const mostBytes = 256
	foot := inThreeAxes(b.foot(), 1)
	if foot[0]%2 == 0 && 2*foot[1]*2*b.pair()*b.realBytes() <= mostBytes {
		return 2
	}
	return 1
}

// spreadGroup is the threads in a work-group that spreads. Runs differ in length, so small groups wait least for their longest.
func (b binning) spreadGroup() int {
	row := b.threads() * b.foot()[len(b.bin)-1]
	if row%warp == 0 || warp%row == 0 {
		return max(row, warp)
	}
	return 4 * warp
}

// forwardWeights is the form that interpolation takes. It waits for the grid's cells, so it has time to evaluate its weights.
func (b binning) forwardWeights() Weights {
	if b.Weights == AutoWeights {
		return OnTheFly
	}
	return b.weights
}

// entries is the numbers in the table for each point, if there is a table.
func (b binning) entries() (total int) {
	foot := b.foot()
	switch b.weights {
	case Full:
		if len(foot) > 1 {
			foot[len(foot)-2] = roundUp(foot[len(foot)-2], quad)
		}
		total = product(foot)
	case PerAxis:
		for _, n := range foot {
			total += roundUp(n, quad)
		}
	}
	return total
}

// axes are those of the grid, but for their scales. The ghosts hold the last bin's footprint, and rows are whole sectors of memory.
func (b binning) axes() []fft.Axis {
	axes := make([]fft.Axis, len(b.geometry))
	for i, a := range b.geometry {
		used := roundUp(a.cells, b.bin[i]) + a.width - 1
		axes[i] = fft.Axis{Modes: a.modes, Cells: a.cells, Ghost: used - a.cells, Pitch: used}
	}
	last := &axes[len(axes)-1]
	last.Pitch = roundUp(last.Pitch, max(1, 64/b.cellBytes()))
	return axes
}

func (b binning) design() design {
	layout := fft.Shape{Coils: b.Coils, Chunks: b.chunks, Lanes: b.lanes, Axes: b.axes()}
	for i, a := range b.geometry {
		layout.Axes[i].Scale = a.fourier().Scale
	}
	return design{b.geometry, b.weights, layout}
}

// gridBytes is the size of one chunk of the grid.
func (b binning) gridBytes() float64 {
	bytes := float64(b.cellBytes())
	for _, a := range b.axes() {
		bytes *= float64(a.Pitch)
	}
	return bytes
}

func (b binning) bytes() int64 {
	dims, points := len(b.geometry), float64(b.points)
	perPoint := (dims+b.entries())*b.realBytes() + 4*(dims+2)
	return int64(min(float64(b.chunks)*(b.gridBytes()+points*float64(b.cellBytes()))+points*float64(perPoint)+b.runCount()*float64(4*(dims+2)), 1<<62))
}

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
	if b.mostRuns() < runPoints/2 { // the centre of a radial trajectory would be crowded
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
	return float64(b.points) * float64(product(b.widths())) * (perCell + perByte*float64(b.cellBytes()))
}

// spreadSeconds is the time for one chunk. The threads' sums overlap in part with their atomic additions.
func (b binning) spreadSeconds() float64 {
	const (
		// For each point, a thread reads its operands and then adds to its sums.
		perThread, perSummedByte, perWeight = 3.6e-12, 0.025e-12, 0.13e-12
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
