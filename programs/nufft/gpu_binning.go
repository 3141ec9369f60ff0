package nufft

import (
	"iter"
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/programs/nufft/fft"
)

const (
	// quad is how many weights a thread reads at once.
	quad = 4
	// warp is how many threads run in step.
	warp = 32
	// batchBytes is as much of the grid and samples as hides the cost of the launches.
	batchBytes = 1 << 30
)

// binning is one way for a GPU to solve a problem.
type binning struct {
	*problem
	geometry
	occupancy occupancy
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
	var best binning
	occupancy := measureOccupancy(p)
	quickest, least := math.Inf(1), int64(math.MaxInt64)
	for _, g := range geometries {
		for b := range (binning{problem: p, geometry: g, occupancy: occupancy}).variants() {
			chunk, tables := b.chunkBytes(), b.tableBytes()
			if least = min(least, int64(min(chunk+tables, 1<<62))); chunk+tables > float64(p.Memory) {
				continue
			}
			b.chunks = b.chunksIn(min(float64(p.Memory)-tables, batchBytes) / chunk)
			if seconds := b.seconds(); seconds < quickest {
				best, quickest = b, seconds
			}
		}
	}
	if best.problem == nil {
		return best, outOfMemory("the smallest plan with the weights "+string(p.Weights), least, p.Memory)
	}
	return best, nil
}

// variants yields b with each form of weights, number of lanes and bin that it could have.
func (b binning) variants() iter.Seq[binning] {
	forms := []Weights{b.Weights}
	if b.Weights == AutoWeights {
		forms = []Weights{PerAxis, OnTheFly} // full weights are never quicker
	}
	bins := b.binShapes()
	return func(yield func(binning) bool) {
		for _, b.weights = range forms {
			for b.lanes = 1; b.lanes == 1 || !b.PerCoil && b.lanes < 2*b.Coils && b.cellBytes() <= lineBytes; b.lanes *= 2 {
				for _, b.bin = range bins {
					if !yield(b) {
						return
					}
				}
			}
		}
	}
}

// binShapes lists the bins to consider: a single cell, and those whose footprints are whole vectors of weights.
func (g geometry) binShapes() [][]int {
	shapes, last := [][]int{slices.Repeat([]int{1}, len(g))}, len(g)-1
	least := arith.RoundUp(slices.Max(g.widths()), quad)
	for _, extra := range [][2]int{{0, 0}, {quad, 0}, {quad, quad}} {
		shape := make([]int, len(g))
		for i, a := range g {
			shape[i] = min(least+extra[i/max(last, 1)]-a.width+1, a.cells)
		}
		shapes = append(shapes, shape)
	}
	return shapes
}

// chunksIn returns the chunks in each of some even batches, if there is room for so many.
func (b binning) chunksIn(room float64) int {
	needed := (b.Coils-1)/b.lanes + 1
	if b.PerCoil || room < 1 {
		return 1
	}
	batches := (needed-1)/int(room) + 1
	return (needed-1)/batches + 1
}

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
			foot[len(foot)-2] = arith.RoundUp(foot[len(foot)-2], quad)
		}
		total = arith.Product(foot)
	case PerAxis:
		for _, n := range foot {
			total += arith.RoundUp(n, quad)
		}
	}
	return total
}

// axes are those of the grid, but for their scales. The ghosts hold the last bin's footprint, and rows start on a cache line.
func (b binning) axes() []fft.Axis {
	axes := make([]fft.Axis, len(b.geometry))
	for i, a := range b.geometry {
		used := arith.RoundUp(a.cells, b.bin[i]) + a.width - 1
		axes[i] = fft.Axis{Modes: a.modes, Cells: a.cells, Ghost: used - a.cells, Pitch: used}
	}
	last := &axes[len(axes)-1]
	last.Pitch = arith.RoundUp(last.Pitch, max(1, lineBytes/b.cellBytes()))
	return axes
}

func (b binning) design() design {
	layout := fft.Shape{Coils: b.Coils, Chunks: b.chunks, Lanes: b.lanes, Axes: b.axes()}
	for i, a := range b.geometry {
		layout.Axes[i].Scale = a.fourier().Scale
	}
	return design{b.geometry, b.weights, layout}
}

func (b binning) pitches() []int { return lists.Map(b.axes(), func(a fft.Axis) int { return a.Pitch }) }

// gridBytes is the size of one chunk of the grid.
func (b binning) gridBytes() float64 {
	return float64(b.cellBytes()) * volume(b.pitches())
}

// chunkBytes is the size of one chunk of the grid and of the sorted samples, and tableBytes that of all else.
func (b binning) chunkBytes() float64 {
	return b.gridBytes() + float64(b.points)*float64(b.cellBytes())
}

func (b binning) tableBytes() float64 {
	dims := len(b.geometry)
	indices := float64(4 * (dims + 2)) // of a point or a run
	return float64(b.points)*(indices+float64((dims+b.entries())*b.realBytes())) + b.runCount()*indices
}
