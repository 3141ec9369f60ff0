package nufft

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
)

// Convention is another library's choice of units, centre, scaling and order of axes.
type Convention string

// The conventions. N is the number of pixels.
const (
	// Native is the pair of sums in the package's comment. The empty convention is the same.
	Native Convention = "native"
	// PyNUFFT has its coils last, and its centre at half the extent even where that is odd. Its adjoint is divided by
	// the cells of [Options.Grid], which is twice the image if it is not given, and takes the mean over sensitivities.
	PyNUFFT Convention = "pynufft"
	// SigPy has coordinates in cycles per field of view, and divides both directions by the root of N.
	SigPy Convention = "sigpy"
	// BART is as SigPy, but in column-major order: the first axis of an image is its fastest, and the coil the slowest.
	BART Convention = "bart"
)

// Units are those of a trajectory's coordinates.
type Units string

// The units, each with the range that covers k-space along an axis of N pixels.
const (
	Radians Units = "radians" // per pixel, from -pi to pi
	Cycles  Units = "cycles"  // per pixel, from -1/2 to 1/2
	FOV     Units = "fov"     // cycles per field of view, from -N/2 to N/2
)

// Units returns those in which the library takes coordinates.
func (c Convention) Units() Units {
	if c == SigPy || c == BART {
		return FOV
	}
	return Radians
}

// Edge is the coordinate of the edge of k-space, along an axis of so many pixels.
func (u Units) Edge(pixels int) float64 {
	switch u {
	case Cycles:
		return 0.5
	case FOV:
		return float64(pixels) / 2
	}
	return math.Pi
}

// ToRadians returns a copy of coordinates, which have a row for each point, in radians per pixel.
func (u Units) ToRadians(shape []int, coordinates []float64) []float64 {
	om := slices.Clone(coordinates)
	for axis, n := range shape {
		for i, scale := axis, math.Pi/u.Edge(n); i < len(om); i += len(shape) {
			om[i] *= scale
		}
	}
	return om
}

func (o *EncodingOptions[T]) checkNames() error {
	if all := []Convention{Native, PyNUFFT, SigPy, BART}; o.Convention != "" && !slices.Contains(all, o.Convention) {
		return fmt.Errorf("there is no convention %q; there are %v", o.Convention, all)
	}
	if all := []Units{Radians, Cycles, FOV}; o.Units != "" && !slices.Contains(all, o.Units) {
		return fmt.Errorf("there are no units %q; there are %v", o.Units, all)
	}
	return nil
}

// scales gives the factors by which a convention's forward and adjoint differ from a plan's.
func (e *Encoding[T]) scales() (forward, adjoint float64) {
	switch e.Convention {
	case SigPy, BART:
		forward = 1 / math.Sqrt(float64(e.pixels))
		return forward, forward
	case PyNUFFT:
		adjoint = 1
		for axis, n := range e.shape {
			cells := 2 * n
			if len(e.Grid) > 0 {
				cells = e.Grid[axis%len(e.Grid)]
			}
			adjoint /= float64(cells)
		}
		if e.maps != nil {
			adjoint /= float64(e.Coils)
		}
		return 1, adjoint
	}
	return 1, 1
}

// offCentre reports whether the convention's centre lies half a pixel past a plan's on some axis.
func (e *Encoding[T]) offCentre() bool {
	return e.Convention == PyNUFFT && slices.ContainsFunc(e.shape, func(n int) bool { return n%2 == 1 })
}

// turn is the phase that the convention's centre gives a forward sample.
func (e *Encoding[T]) turn(point int) complex128 {
	if !e.offCentre() {
		return 1
	}
	angle := 0.0
	for axis, n := range e.shape {
		angle += float64(n%2) / 2 * e.om[point*len(e.shape)+axis]
	}
	return cmplx.Rect(1, angle)
}

// reverseRows reverses each row of a table in place.
func reverseRows[E any](table []E, width int) {
	for row := range slices.Chunk(table, max(width, 1)) {
		slices.Reverse(row)
	}
}
