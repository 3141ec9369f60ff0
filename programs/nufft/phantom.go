package nufft

import (
	"math"
	"math/cmplx"

	"github.com/stencilc/stencilc/internal/arith"
)

// Radial returns a trajectory, in radians per pixel, of spokes through the centre of k-space with so many points each.
// The spokes are a golden angle apart, so any run of them is about even.
func Radial(dims, spokes, points int) []float64 {
	om := make([]float64, 0, dims*spokes*points)
	for spoke := range spokes {
		sin, cos := math.Sincos(math.Pi * float64(spoke) / math.Phi)
		direction := []float64{1, cos, sin}[min(dims-1, 1):]
		if dims == 3 {
			// The golden means of two dimensions cover a hemisphere.
			z := math.Mod(0.465571231876768*float64(spoke), 1)
			sin, cos = math.Sincos(2 * math.Pi * 0.682327803828019 * float64(spoke))
			direction = []float64{z, math.Sqrt(1-z*z) * cos, math.Sqrt(1-z*z) * sin}
		}
		for i := range points {
			for _, along := range direction[:dims] {
				om = append(om, along*math.Pi*(2*float64(i)/float64(points)-1))
			}
		}
	}
	return om
}

// place is a position in an image, from -1 to 1 across it: to the right, upwards, and through the slices.
type place [maxAxes]float64

// placeOf returns that of a pixel.
func placeOf(pixel int, shape []int) (p place) {
	for i := range shape {
		n := shape[len(shape)-1-i]
		p[i], pixel = 2*float64(pixel%n-n/2)/float64(n), pixel/n
	}
	p[1] = -p[1]
	return p
}

// head is the phantom of Shepp and Logan, with Toft's contrast, as ellipsoids around the middle slice.
var head = []struct {
	value        float64
	radii, where place
	degrees      float64
}{
	{1, place{0.69, 0.92, 0.81}, place{}, 0},
	{-0.8, place{0.6624, 0.874, 0.78}, place{0, -0.0184}, 0},
	{-0.2, place{0.11, 0.31, 0.22}, place{0.22}, -18},
	{-0.2, place{0.16, 0.41, 0.28}, place{-0.22}, 18},
	{0.1, place{0.21, 0.25, 0.41}, place{0, 0.35}, 0},
	{0.1, place{0.046, 0.046, 0.05}, place{0, 0.1}, 0},
	{0.1, place{0.046, 0.046, 0.05}, place{0, -0.1}, 0},
	{0.1, place{0.046, 0.023, 0.05}, place{-0.08, -0.605}, 0},
	{0.1, place{0.023, 0.023, 0.02}, place{0, -0.606}, 0},
	{0.1, place{0.023, 0.046, 0.02}, place{0.06, -0.605}, 0},
}

// Phantom returns the head of Shepp and Logan, for a shape of one to three axes. Its edges are about two pixels wide,
// so that little of it lies in the corners of k-space, which radial scans leave out.
func Phantom[T Complex](shape []int) []T {
	image, edge := make([]T, arith.Product(shape)), 2/float64(shape[len(shape)-1])
	turns := make([]complex128, len(head))
	for i, e := range head {
		turns[i] = cmplx.Rect(1, -e.degrees*math.Pi/180)
	}
	inParallel(len(image), func(pixel int) {
		p, value := placeOf(pixel, shape), 0.0
		for i, e := range head {
			turned := complex(p[0]-e.where[0], p[1]-e.where[1]) * turns[i]
			if far := 4 * edge; math.Abs(real(turned)) > e.radii[0]+far || math.Abs(imag(turned)) > e.radii[1]+far || math.Abs(p[2]) > e.radii[2]+far {
				continue
			}
			squares, slope := 0.0, 0.0
			for axis, along := range (place{real(turned), imag(turned), p[2]}) {
				along /= e.radii[axis]
				squares, slope = squares+along*along, slope+along*along/(e.radii[axis]*e.radii[axis])
			}
			outside := math.Inf(-1) // about the distance from the surface
			if slope > 0 {
				outside = (squares - math.Sqrt(squares)) / math.Sqrt(slope)
			}
			value += e.value * math.Erfc(outside/edge) / 2
		}
		image[pixel] = T(complex(value, 0))
	})
	return image
}

// Birdcage returns the sensitivities of coils in a ring around an image, with the coils first. Their squares add up
// to one at each pixel.
func Birdcage[T Complex](shape []int, coils int) []T {
	const radius, tilt = 1.6, 0.5
	pixels := arith.Product(shape)
	maps, fields := make([]T, coils*pixels), make([]complex128, coils)
	wires := make([]complex128, coils)
	for coil := range wires {
		wires[coil] = cmplx.Rect(radius, 2*math.Pi*float64(coil)/float64(coils))
	}
	for pixel := range pixels {
		p, squares := placeOf(pixel, shape), 0.0
		for coil, wire := range wires {
			away, above := complex(p[0], p[1])-wire, p[2]-tilt*float64(2*(coil%2)-1)
			across := real(away)*real(away) + imag(away)*imag(away)
			strength := 1 / (across + above*above)
			fields[coil], squares = away*complex(strength, 0), squares+across*strength*strength
		}
		for coil, field := range fields {
			maps[coil*pixels+pixel] = T(field * complex(1/math.Sqrt(squares), 0))
		}
	}
	return maps
}
