package nufft

import (
	"cmp"
	"math"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/nufft/fft"
)

// quad is how many weights a thread reads at once.
const quad = 4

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
func chooseBinning(p *problem, _ stencilc.DeviceInfo) (binning, error) {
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
	for slack := range 3 {
		b.bin = listOf(b.geometry, func(a gridAxis) int { return max(1, min(roundUp(a.width, quad)+(slack-1)*quad-a.width+1, a.cells)) })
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

// seconds estimates the time of a forward and an adjoint transform of all coils.
func (b binning) seconds() float64 {
	const memory, cache, atomics, launch = 2.5e12, 2e13, 2e12, 3e-6
	cell, points, foot := float64(b.cellBytes()), float64(b.points), float64(product(b.foot()))
	chunk := 8*b.gridBytes()/memory + points*(8*cell+float64(b.entries()*b.realBytes()))/memory +
		points*(float64(product(b.widths()))+foot)*max(cell, 16)/cache + b.runCount()*foot*max(cell, 16)/atomics
	if b.weights == OnTheFly {
		chunk += points * foot * 4 * max(cell, 16) / cache
	}
	batches := (b.Coils-1)/(b.chunks*b.lanes) + 1
	return float64(batches) * (float64(b.chunks)*chunk + 10*launch)
}
