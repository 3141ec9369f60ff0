package nufft

import (
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/programs/nufft/fft"
)

const maxOversampling = 4

// oversamplings are the ratios of grid to image that a plan considers. Low ones take wider windows.
var oversamplings = []float64{1.125, 1.25, 1.375, 1.5, 1.75, 2, 2.25, 2.5, 3}

// gridAxis is one axis of an image, with its grid and its window.
type gridAxis struct {
	modes, cells int
	*window
}

// geometry has the axes of a plan, which together decide its accuracy.
type geometry []gridAxis

// locate returns the first cell of the window of a point, which is below a.cells, and the point's offset u in it.
// The position is carried in two floats, so the offset has all its bits however large the grid is.
func (a gridAxis) locate(om float64) (first int, u float64) {
	const turns, turnsRest = 0.15915494309189535, -9.839338337591243e-18 // 1 / (2 pi)
	cells := float64(a.cells)
	scale := float64(cells * turns)
	position := float64(om * scale)
	rest := math.FMA(om, scale, -position) + om*(math.FMA(cells, turns, -scale)+cells*turnsRest)
	half := float64(a.width) / 2
	before := math.Floor(position - half)
	if first = int(before) + 1; first < 0 {
		first += a.cells
	}
	if first < 0 || first >= a.cells {
		first = (first%a.cells + a.cells) % a.cells
	}
	return first, 2 * (position - (before + half + 0.5) + rest)
}

// fourier returns the axis of the Fourier transform, which divides each mode by the window's transform.
func (a gridAxis) fourier() fft.Axis {
	scale := make([]float64, a.modes)
	for n := range scale {
		scale[n] = 1 / a.transform(float64(n-a.modes/2)/float64(a.cells))
	}
	return fft.Axis{Modes: a.modes, Cells: a.cells, Scale: scale}
}

func (g geometry) grid() []int   { return lists.Map(g, func(a gridAxis) int { return a.cells }) }
func (g geometry) widths() []int { return lists.Map(g, func(a gridAxis) int { return a.width }) }

// degree is the highest of the windows' polynomials.
func (g geometry) degree() int {
	return slices.Max(lists.Map(g, func(a gridAxis) int { return len(a.powers) - 1 }))
}

// errorOf estimates the error of an image whose energy lies at the worst pixel, for points at the worst offset.
func (p *problem) errorOf(g geometry) float64 {
	total := p.rounding(g)
	for _, a := range g {
		total = math.Hypot(total, a.misfit)
	}
	return total
}

// rounding is the part of the error that comes from the precision.
func (p *problem) rounding(g geometry) float64 {
	gain := 1.0
	for _, a := range g {
		gain *= a.gain
	}
	const inTransform, inGridding = 4, 3 // roundoffs
	return p.roundoff() * math.Hypot(inTransform*gain, inGridding)
}

// roundoff is the greatest relative error of one operation.
func (p *problem) roundoff() float64 {
	if p.single {
		return 0x1p-24
	}
	return 0x1p-53
}

// aim is the error to plan for. The norm of a result of few numbers can be small by chance, so those get a margin.
func (p *problem) aim() float64 {
	return p.Tol / (1 + 4/math.Sqrt(float64(max(min(p.points, arith.Product(p.shape)), 1))))
}

// geometries lists those that meet the options, from the smallest grid up.
func (p *problem) geometries() ([]geometry, error) {
	var found []geometry
	var nearest geometry
	windows := windowCache{}
	for _, grid := range p.grids() {
		g := p.narrowest(grid, windows)
		if nearest == nil || p.errorOf(g) < p.errorOf(nearest) {
			nearest = g
		}
		if p.Tol == 0 || p.errorOf(g) <= p.aim() {
			found = append(found, g)
		}
	}
	if found == nil && p.errorOf(nearest) <= p.Tol {
		return []geometry{nearest}, nil
	}
	if found == nil {
		return nil, p.outOfReach(nearest)
	}
	return found, nil
}

func (p *problem) outOfReach(nearest geometry) error {
	limit, remedy := "c128", ""
	if p.single {
		limit, remedy = "c64", "; use c128"
	}
	if p.Grid != nil {
		limit, remedy = fmt.Sprintf("%s on the grid %v", limit, p.Grid), "; leave the grid and width open"
	}
	if p.Width != nil {
		limit, remedy = fmt.Sprintf("%s with the width %v", limit, p.Width), "; leave the grid and width open"
	}
	return fmt.Errorf("%w: %g was asked for, but %s reaches only %.1e%s", ErrTolerance, p.Tol, limit, 1.05*p.errorOf(nearest), remedy)
}

// grids lists the shapes of grid to consider.
func (p *problem) grids() [][]int {
	if p.Grid != nil {
		return [][]int{p.Grid}
	}
	return slices.CompactFunc(lists.Map(oversamplings, func(ratio float64) []int {
		return lists.Map(p.shape, func(n int) int { return fft.Smooth(int(math.Ceil(ratio * float64(n)))) })
	}), slices.Equal)
}

// narrowest widens the worst window on a grid until the error is low enough, or falls no further.
func (p *problem) narrowest(grid []int, windows windowCache) geometry {
	g := make(geometry, len(grid))
	for i := range g {
		g[i] = gridAxis{modes: p.shape[i], cells: grid[i]}
		width := 2
		if p.Width != nil {
			width = p.Width[i]
		}
		for p.Width == nil && width < maxWidth && roughMisfit(width, g[i].band()) > max(p.aim(), p.rounding(nil)) {
			width++
		}
		g[i].window = windows.get(width, g[i].band())
	}
	for p.Width == nil && p.errorOf(g) > p.aim() {
		wider, worst := slices.Clone(g), 0
		for i, a := range g {
			if a.misfit >= g[worst].misfit {
				worst = i
			}
		}
		wider[worst].window = windows.get(min(g[worst].width+1, maxWidth), g[worst].band())
		if p.errorOf(wider) >= p.errorOf(g) {
			break
		}
		g = wider
	}
	return g
}

// band is the highest frequency of the image, in cycles per cell.
func (a gridAxis) band() float64 { return float64(a.modes/2) / float64(a.cells) }

// windowCache holds windows by their width and band.
type windowCache map[[2]float64]*window

func (c windowCache) get(width int, band float64) *window {
	key := [2]float64{float64(width), band}
	if c[key] == nil {
		c[key] = newWindow(width, band)
	}
	return c[key]
}
