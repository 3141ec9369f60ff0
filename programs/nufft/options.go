package nufft

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/nufft/internal/precision"
)

// Weights says what a plan keeps of each point's window.
type Weights string

// The forms of weights. They give the same result, up to rounding.
const (
	// AutoWeights is the fastest form that fits in memory.
	AutoWeights Weights = "auto"
	// OnTheFly keeps only a point's place, and evaluates its weights in each transform.
	OnTheFly Weights = "fly"
	// PerAxis keeps the weights along each axis, which is PyNUFFT's radix 1.
	PerAxis Weights = "axis"
	// Full keeps the weight of each cell of the window, which is PyNUFFT's radix 2 in two dimensions.
	Full Weights = "full"
)

// DefaultTol is the tolerance of a plan that is given neither a tolerance nor a width.
const DefaultTol = 1e-6

const (
	maxAxes = 3
	// maxCells keeps the number of a point, and of a cell along an axis, within 32 bits.
	maxCells = 1 << 30
	// maxRadians is where float64 no longer holds a position to within a cell of the finest grid.
	maxRadians = 1e6
)

// Options are the choices made when planning. The zero value is ready to use.
type Options struct {
	// Tol is the relative L2 error to stay within.
	Tol float64
	// Grid is the shape of the oversampled grid, and Width the cells in a window along each axis: PyNUFFT's Kd and Jd.
	// A single number stands for all axes. Whichever is left out is chosen to meet Tol, except that
	// Width with no Tol takes a grid twice the size of the image. An extent of the grid that
	// has a prime factor above 17 is raised to one that is fast to transform.
	Grid, Width []int
	// Coils is the number of images in each transform, or 0 for one.
	Coils int
	// CoilsLast makes the coil the last axis of images and samples, in place of the first.
	CoilsLast bool
	// PerCoil transforms one coil at a time, which is slower and takes the least memory.
	PerCoil bool
	// Weights is [AutoWeights] if it is empty.
	Weights Weights
	// Memory limits the bytes of the plan's grid and tables. By default it is three quarters of the device's memory.
	Memory int64
}

// problem is what a plan is asked to do. Its options have been checked, and have their defaults filled in.
// Tol is zero if the grid and width are to be taken as they are.
type problem struct {
	Options
	shape []int
	// om has a row for each point, and is nil once the plan has been made.
	om     []float64
	points int
	single bool
	// fullShape is the caller's shape, and kept the places in it of the axes of shape.
	fullShape, kept []int
}

// realBytes is the size of half a complex number.
func (p *problem) realBytes() int {
	if p.single {
		return 4
	}
	return 8
}

// pose checks the arguments of [New].
func pose[T Complex](device *stencilc.Device, shape []int, om []float64, o Options) (*problem, error) {
	if err := checkTrajectory(shape, om); err != nil {
		return nil, err
	}
	p := &problem{Options: o, shape: slices.Clone(shape), om: om, points: len(om) / len(shape), single: precision.Single[T](), fullShape: slices.Clone(shape)}
	for axis := range shape {
		p.kept = append(p.kept, axis)
	}
	if err := cmp.Or(p.checkCounts(), p.checkAccuracy()); err != nil {
		return nil, err
	}
	p.Coils, p.Weights = max(o.Coils, 1), cmp.Or(o.Weights, AutoWeights)
	p.Memory = cmp.Or(o.Memory, device.Info().MemoryBytes/4*3, math.MaxInt64)
	return p, nil
}

func checkTrajectory(shape []int, om []float64) error {
	switch {
	case len(shape) < 1 || len(shape) > maxAxes:
		return fmt.Errorf("an image has 1 to %d axes, but the shape %v has %d", maxAxes, shape, len(shape))
	case slices.Min(shape) < 1 || slices.Max(shape) > maxCells/maxOversampling:
		return fmt.Errorf("each extent of the shape %v must be from 1 to %d", shape, maxCells/maxOversampling)
	case len(om)%len(shape) != 0:
		return fmt.Errorf("the trajectory's %d numbers are not rows of %d, one for each axis of the shape %v", len(om), len(shape), shape)
	case len(om)/len(shape) > maxCells:
		return fmt.Errorf("the trajectory has %d points, and the limit is %d", len(om)/len(shape), maxCells)
	}
	if i := slices.IndexFunc(om, func(x float64) bool { return !(math.Abs(x) <= maxRadians) }); i >= 0 {
		return fmt.Errorf("point %d of the trajectory is %v on axis %d; coordinates are finite, in radians per pixel, and at most %g in size",
			i/len(shape), om[i], i%len(shape), maxRadians)
	}
	return nil
}

func (p *problem) checkCounts() error {
	pixels := float64(max(p.Coils, 1))
	for _, n := range p.shape {
		pixels *= float64(n)
	}
	switch {
	case p.Coils < 0 || p.Coils > maxCells:
		return fmt.Errorf("there cannot be %d coils", p.Coils)
	case pixels > 1<<48:
		return fmt.Errorf("%w: no machine has room for %d images of shape %v", stencilc.ErrOutOfMemory, max(p.Coils, 1), p.shape)
	case p.Memory < 0:
		return fmt.Errorf("the memory limit of %d bytes is negative", p.Memory)
	case !slices.Contains([]Weights{"", AutoWeights, OnTheFly, PerAxis, Full}, p.Weights):
		return fmt.Errorf("there are no weights %q; there are %s, %s, %s and %s", p.Weights, AutoWeights, OnTheFly, PerAxis, Full)
	}
	return nil
}

// checkAccuracy checks Tol, Grid and Width, and fills in what follows from them.
func (p *problem) checkAccuracy() error {
	if !(p.Tol >= 0 && p.Tol < 1) {
		return fmt.Errorf("the tolerance %v is not between 0 and 1", p.Tol)
	}
	var gridErr, widthErr error
	p.Grid, gridErr = p.perAxis("grid", p.Grid)
	p.Width, widthErr = p.perAxis("width", p.Width)
	if err := errors.Join(gridErr, widthErr); err != nil {
		return err
	}
	for axis, n := range p.shape {
		if p.Grid != nil && (p.Grid[axis] < n || p.Grid[axis] > maxCells) {
			return fmt.Errorf("the grid %v must have from %d to %d cells on axis %d, to hold the shape %v", p.Grid, n, maxCells, axis, p.shape)
		}
		if p.Width != nil && (p.Width[axis] < 1 || p.Width[axis] > maxWidth) {
			return fmt.Errorf("the width %v must be from 1 to %d on each axis", p.Width, maxWidth)
		}
	}
	switch {
	case p.Tol == 0 && p.Width == nil:
		p.Tol = DefaultTol
	case p.Tol == 0 && p.Grid == nil:
		for _, n := range p.shape {
			p.Grid = append(p.Grid, 2*n)
		}
	}
	return nil
}

// perAxis returns a copy of a list with a number for each axis, or nil if it is empty.
func (p *problem) perAxis(name string, list []int) ([]int, error) {
	switch len(list) {
	case 0:
		return nil, nil
	case 1, len(p.shape):
		return slices.Repeat(list, len(p.shape)/len(list)), nil
	}
	return nil, fmt.Errorf("the %s %v has %d numbers, but the shape %v has %d axes", name, list, len(list), p.shape, len(p.shape))
}

// squeeze leaves out the axes of one pixel, along which the phase is zero, but keeps at least one axis.
func (p *problem) squeeze() {
	dims := len(p.shape)
	p.kept = slices.DeleteFunc(p.kept, func(axis int) bool { return p.shape[axis] == 1 })
	if len(p.kept) == dims {
		return
	}
	if len(p.kept) == 0 {
		p.kept = []int{0}
	}
	p.shape, p.Grid, p.Width, p.om = columns(p.shape, dims, p.kept), columns(p.Grid, dims, p.kept), columns(p.Width, dims, p.kept), columns(p.om, dims, p.kept)
}

// columns picks from each row of a table.
func columns[E any](table []E, width int, picks []int) (picked []E) {
	for row := range slices.Chunk(table, width) {
		for _, i := range picks {
			picked = append(picked, row[i])
		}
	}
	return picked
}
