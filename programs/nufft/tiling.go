package nufft

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/programs/nufft/fft"
)

const lineBytes = 64

// tiling is one way for a processor to solve a problem.
type tiling struct {
	*problem
	geometry
	weights Weights
	// lanes is the coils in a batch, which is a power of two.
	lanes  int
	device stencilc.DeviceInfo
}

// chooseTiling returns the tiling that the model finds fastest, among those that fit in memory.
func chooseTiling(p *problem, device stencilc.DeviceInfo) (tiling, error) {
	geometries, err := p.geometries()
	if err != nil {
		return tiling{}, err
	}
	var all []tiling
	for _, g := range geometries {
		all = append(all, tilingsOf(tiling{problem: p, geometry: g, device: device})...)
	}
	if least := slices.MinFunc(all, func(a, b tiling) int { return cmp.Compare(a.bytes(), b.bytes()) }); least.bytes() > p.Memory {
		return tiling{}, outOfMemory("the smallest plan with the weights "+string(least.weights), least.bytes(), p.Memory)
	}
	all = slices.DeleteFunc(all, func(t tiling) bool { return t.bytes() > p.Memory })
	return slices.MinFunc(all, func(a, b tiling) int { return cmp.Compare(a.cycles(), b.cycles()) }), nil
}

// tilingsOf lists the ways that the options leave to complete t, which has its geometry.
func tilingsOf(t tiling) (all []tiling) {
	forms, mostLanes := []Weights{t.Weights}, min(2*t.Coils-1, lineBytes/(2*t.realBytes()))
	if t.Weights == AutoWeights {
		forms = []Weights{OnTheFly, PerAxis, Full}
	}
	if t.PerCoil {
		mostLanes = 1
	}
	for _, t.weights = range forms {
		for t.lanes = 1; t.lanes <= mostLanes; t.lanes *= 2 {
			all = append(all, t)
		}
	}
	return all
}

// mostTerms is how many points may add to the same cells in the plan's own precision. The rounding error of
// a long sum of like terms grows with their number, and stays within half the tolerance up to this one.
func (t tiling) mostTerms() int {
	const roundoffsPerTerm = 1.0 / 60 // as measured on radial trajectories
	return int(min(max(t.Tol, t.errorOf(t.geometry))/2/(roundoffsPerTerm*t.roundoff()), maxCells))
}

func (t tiling) cellBytes() int { return 2 * t.lanes * t.realBytes() }

// vectorCells is how many cells a vector holds, or 1 if a cell takes several.
func (t tiling) vectorCells() int { return max(t.vectorBytes()/t.cellBytes(), 1) }

// spans are the widths of the windows, with the last made up to whole vectors by weights of zero.
func (t tiling) spans() []int {
	spans, whole := t.widths(), t.vectorCells()
	last := &spans[len(spans)-1]
	for whole >= 2**last {
		whole /= 2
	}
	*last = arith.RoundUp(*last, whole)
	return spans
}

// slack is the most cells by which a row of a window can start early.
func (t tiling) slack() int {
	last := len(t.geometry) - 1
	return min(t.spans()[last]-t.geometry[last].width, t.vectorCells()-1)
}

// shifts is the least power of two above the slack.
func (t tiling) shifts() int { return 1 << bits.Len(uint(t.slack())) }

// shifter returns the function that gives by how much a row starts before its first cell: at a multiple of a vector, if the slack allows.
func (t tiling) shifter() func(first int) int {
	slack, mask := t.slack(), t.vectorCells()-1
	return func(first int) int {
		if first&mask > slack {
			return 0
		}
		return first & mask
	}
}

// alignRows moves the first cell of each window back by its shift, and returns the shifts.
func (t tiling) alignRows(cells []int32) []uint8 {
	dims, shift, shifts := len(t.shape), t.shifter(), make([]uint8, t.points)
	inParallel(t.points, func(p int) {
		x := &cells[p*dims+dims-1]
		shifts[p] = uint8(shift(int(*x)))
		*x -= int32(shifts[p])
	})
	return shifts
}

// vectorBytes is that of one complex number where the device has no vectors.
func (t tiling) vectorBytes() int { return max(t.device.Hardware.VectorBytes, 2*t.realBytes()) }

// vectors is how many a window takes.
func (t tiling) vectors() int {
	spans := t.spans()
	return arith.Product(spans[:len(spans)-1]) * max(spans[len(spans)-1]*t.cellBytes()/t.vectorBytes(), 1)
}

// tile is the shape of a tile, whose cells stay in a core's own caches while its points are handled.
func (t tiling) tile() []int {
	// Putting the samples back in order reads from every tile at once, which gets slow beyond so many.
	const manyTiles = 1024
	if len(t.geometry) == 2 && t.cellBytes() <= 8 && arith.Product(t.grid()) > manyTiles*32*32 {
		return []int{64, 64}
	}
	return [][]int{{1024}, {32, 32}, {16, 16, 16}}[len(t.geometry)-1]
}

// tileBytes is the size of the cells that the points of a tile reach.
func (t tiling) tileBytes() int {
	bytes, spans := t.cellBytes(), t.spans()
	for i, size := range t.tile() {
		bytes *= size + spans[i] - 1
	}
	return bytes
}

// tiles is their number along each axis.
func (t tiling) tiles() []int {
	tiles := t.grid()
	for i, size := range t.tile() {
		tiles[i] = arith.CeilDiv(tiles[i], size)
	}
	return tiles
}

// entries is the numbers in the table for each point.
func (t tiling) entries() int {
	switch t.weights {
	case OnTheFly:
		return len(t.geometry)
	case Full:
		return arith.Product(t.spans())
	}
	total := 0
	for _, span := range t.spans() {
		total += span
	}
	return total
}

// pitches are the extents of the grid.
func (t tiling) pitches() []int {
	pitches := t.grid()
	for i, span := range t.spans() {
		pitches[i] += span - 1
	}
	return fft.Pitches(pitches, t.cellBytes())
}

func (t tiling) design() design {
	layout := fft.Shape{Coils: t.Coils, Lanes: t.lanes, Axes: lists.Map(t.geometry, gridAxis.fourier)}
	for i, span := range t.spans() {
		layout.Axes[i].Ghost, layout.Axes[i].Pitch = span-1, t.pitches()[i]
	}
	return design{t.geometry, t.weights, layout}
}

func (t tiling) gridBytes() float64 {
	bytes := float64(t.cellBytes())
	for _, n := range t.pitches() {
		bytes *= float64(n)
	}
	return bytes
}

func (t tiling) tableBytes() float64 { return float64(t.points) * float64(t.entries()*t.realBytes()) }

// bytes counts the grid, the table, and each point's staged samples, cell, shift and places in both orders.
func (t tiling) bytes() int64 {
	perPoint := t.cellBytes() + 4*len(t.geometry) + 1 + 3*4
	return int64(min(t.gridBytes()+t.tableBytes()+float64(t.points)*float64(perPoint), 1<<62))
}

// cycles estimates the processor time of a forward and an adjoint transform of all coils. Its constants were fitted on an EPYC (Zen 5).
func (t tiling) cycles() float64 {
	batches := arith.CeilDiv(t.Coils, t.lanes)
	return float64(batches) * (float64(t.points)*t.pointCycles() + t.gridCycles() + 2*t.tableBytes()/t.bandwidth(float64(t.bytes())))
}

// pointCycles is for one point's window, which is read once, and then read and written.
func (t tiling) pointCycles() float64 {
	const perPoint, perVector, perMultiply, perStagedByte = 8, 3.7, 1.5, 0.7
	vectorBytes, vectors := t.vectorBytes(), t.vectors()
	// The vectors of a row that could not be aligned each straddle two cache lines, and cost double.
	straddling := (1 - float64(t.slack()+1)/float64(t.vectorCells())) * float64(vectorBytes) / lineBytes
	multiplies := 0
	switch t.weights {
	case OnTheFly:
		for _, span := range t.spans() {
			multiplies += t.degree() * ((span*t.realBytes()-1)/vectorBytes + 1)
		}
	case Full:
		multiplies = vectors
	}
	return perPoint + perVector*float64(vectors)*(1+straddling) + perMultiply*float64(multiplies) + perStagedByte*float64(t.cellBytes())
}

// gridCycles is for the Fourier transforms, and for bringing the grid to the cores for its points.
func (t tiling) gridCycles() float64 {
	const perLineAndAxis, passesPerAxis = 40, 1.5
	bytes := t.gridBytes()
	return float64(len(t.geometry)) * bytes * (perLineAndAxis/float64(lineBytes) + passesPerAxis/t.bandwidth(bytes))
}

// bandwidth is the bytes in a cycle at which a core streams its share of an array.
func (t tiling) bandwidth(bytes float64) float64 {
	switch share := bytes / float64(max(t.device.Threads, 1)); {
	case share <= float64(t.device.Caches[1])/2:
		return 24
	case share <= float64(t.device.Caches[2])/2:
		return 5
	}
	return 2
}
