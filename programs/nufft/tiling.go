package nufft

import (
	"cmp"
	"math"
	"slices"

	"github.com/stencilc/stencilc"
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
		for _, weights := range []Weights{OnTheFly, PerAxis, Full} {
			for lanes := 1; lanes == 1 || !p.PerCoil && lanes < 2*p.Coils && 2*lanes*p.realBytes() <= lineBytes; lanes *= 2 {
				if p.Weights == AutoWeights || p.Weights == weights {
					all = append(all, tiling{p, g, weights, lanes, device})
				}
			}
		}
	}
	if least := slices.MinFunc(all, func(a, b tiling) int { return cmp.Compare(a.bytes(), b.bytes()) }); least.bytes() > p.Memory {
		return tiling{}, outOfMemory("the smallest plan with the weights "+string(least.weights), least.bytes(), p.Memory)
	}
	all = slices.DeleteFunc(all, func(t tiling) bool { return t.bytes() > p.Memory })
	return slices.MinFunc(all, func(a, b tiling) int { return cmp.Compare(a.cycles(), b.cycles()) }), nil
}

func (t tiling) cellBytes() int { return 2 * t.lanes * t.realBytes() }

// spans are the widths of the windows, with the last made up to whole vectors by weights of zero.
func (t tiling) spans() []int {
	spans := t.widths()
	last := &spans[len(spans)-1]
	whole := lineBytes / t.cellBytes()
	for whole >= 2**last {
		whole /= 2
	}
	*last = (*last + whole - 1) / whole * whole
	return spans
}

// tile is the shape of a tile.
func (t tiling) tile() []int { return [][]int{{1024}, {32, 32}, {16, 16, 16}}[len(t.geometry)-1] }

// tiles is their number along each axis.
func (t tiling) tiles() []int {
	tiles := t.grid()
	for i, size := range t.tile() {
		tiles[i] = (tiles[i] + size - 1) / size
	}
	return tiles
}

// entries is the numbers in the table for each point.
func (t tiling) entries() int {
	switch t.weights {
	case OnTheFly:
		return len(t.geometry)
	case Full:
		return product(t.spans())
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
	layout := fft.Shape{Coils: t.Coils, Lanes: t.lanes, Axes: listOf(t.geometry, gridAxis.fourier)}
	for i, span := range t.spans() {
		layout.Axes[i].Ghost, layout.Axes[i].Pitch = span-1, t.pitches()[i]
	}
	return design{t.geometry, t.weights, layout}
}

func (t tiling) bytes() int64 {
	grid := float64(t.cellBytes())
	for _, n := range t.pitches() {
		grid *= float64(n)
	}
	return int64(min(grid+float64(t.points)*float64(t.cellBytes()+t.entries()*t.realBytes()+4*(len(t.geometry)+2)), 1<<62))
}

// cycles estimates the time of one transform of all coils.
func (t tiling) cycles() float64 {
	vectors := float64(product(t.spans())*t.cellBytes()) / lineBytes
	perPoint := 10 + vectors + float64(t.entries()*t.realBytes())/8
	if t.weights == OnTheFly {
		perPoint += float64(len(t.geometry) * t.degree())
	}
	cells := float64(product(t.grid()))
	fourier := cells * float64(t.cellBytes()) / lineBytes * (20 + 2*math.Log2(cells))
	return float64((t.Coils+t.lanes-1)/t.lanes) * (float64(t.points)*perPoint + fourier)
}
