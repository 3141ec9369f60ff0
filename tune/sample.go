package tune

import (
	"math"
	"math/rand/v2"

	"github.com/stencilc/stencilc/schedule/store"
)

// Range is the values of one axis: the multiples of Least up to Most, or just Least if the two are equal.
type Range struct{ Least, Most int64 }

// Sampler draws shapes as ISAAC does. It looks where few shapes have been won by a profile, since that is
// where the borders between profiles are least known.
type Sampler struct {
	Ranges []Range
	// Geometric works on the logarithms of the sizes, so that thin shapes are as likely as square ones.
	Geometric bool
	// Accepts, if set, leaves out some shapes.
	Accepts func(store.Shape) bool
}

// Next returns a shape that is not known, or nil if it finds none. Won holds the shapes of each profile.
//
// With a chance of one in the number of profiles the shape is uniform. Otherwise it comes from a Gaussian
// kernel density over the shapes of one profile, whose chance is inverse to their number.
func (s *Sampler) Next(won [][]store.Shape, known func(store.Shape) bool, r *rand.Rand) store.Shape {
	const attempts = 10000
	for attempt := range attempts {
		var centre store.Shape
		if len(won) > 0 && r.IntN(len(won)) > 0 && attempt < attempts/2 {
			shapes := rarely(won, r)
			centre = shapes[r.IntN(len(shapes))]
		}
		if shape := s.draw(centre, r); !known(shape) && (s.Accepts == nil || s.Accepts(shape)) {
			return shape
		}
	}
	return nil
}

// rarely picks one of some lists, none of them empty, with a chance inverse to its length.
func rarely(lists [][]store.Shape, r *rand.Rand) []store.Shape {
	for {
		if list := lists[r.IntN(len(lists))]; r.IntN(len(list)) == 0 {
			return list
		}
	}
}

// draw returns a shape near centre, or a uniform one if that is nil.
func (s *Sampler) draw(centre store.Shape, r *rand.Rand) store.Shape {
	shape := make(store.Shape, len(s.Ranges))
	for i, span := range s.Ranges {
		if shape[i] = span.Least; span.Least == span.Most {
			continue
		}
		// The unit is the range's step. For 64 to 2560 the bandwidth is ISAAC's 128.
		step, steps := float64(span.Least), float64(span.Most/span.Least)
		var x float64
		switch {
		case centre == nil && s.Geometric:
			x = math.Pow(steps, r.Float64())
		case centre == nil:
			x = 0.5 + steps*r.Float64()
		case s.Geometric:
			x = float64(centre[i]) / step * math.Exp2(r.NormFloat64())
		default:
			x = float64(centre[i])/step + max(2, steps/20)*r.NormFloat64()
		}
		shape[i] *= int64(min(max(math.Round(x), 1), steps))
	}
	return shape
}
