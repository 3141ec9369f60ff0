// Package search looks for the fastest point of a discrete space in few measurements.
//
// It is Bayesian optimisation. A Gaussian process (process.go) learns speed from the timings so far, and
// the next point is the one that is expected to improve on the best by most (search.go). The package knows
// nothing of kernels: a space comes from a schedule's settings or from a recording (recording.go).
package search

import (
	"iter"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// MaxValues is the most values that a parameter may have.
const MaxValues = 256

// Point holds one byte for each parameter: the place of its value.
type Point string

// With returns p with one parameter changed.
func (p Point) With(param, value int) Point {
	changed := []byte(p)
	changed[param] = byte(value)
	return Point(changed)
}

// Param is one dimension of a space.
type Param struct {
	// Values are in rising order. Only their number matters if the parameter is Unordered.
	Values    []float64
	Unordered bool
	// Pinned keeps the parameter at its value in the space's Start.
	Pinned bool
	// Seldom says that moving it from there seldom helps.
	Seldom bool
}

// Space is the points that a search may choose from.
type Space struct {
	Params []Param
	// Allows, if set, is the constraints. It must be cheap.
	Allows func(Point) bool
	// Points, if set, lists all that is allowed.
	Points []Point
	// Start, if set, is a point that is known to be good. The search goes outwards from it.
	Start Point
	// Noise is the share by which two timings of one point are known to differ.
	Noise float64
}

// Holds reports whether p meets the constraints.
func (s *Space) Holds(p Point) bool {
	for i, param := range s.Params {
		if param.Pinned && p[i] != s.Start[i] {
			return false
		}
	}
	return s.Allows == nil || s.Allows(p)
}

// Draw returns a random point, which may break the constraints. It is mostly near Start, if there is one.
func (s *Space) Draw(r *rand.Rand) Point {
	if s.Points != nil {
		return s.Points[r.IntN(len(s.Points))]
	}
	p, moving := make([]byte, len(s.Params)), 1.0
	if copy(p, s.Start) > 0 {
		moving = r.Float64() * r.Float64()
	}
	for i, param := range s.Params {
		if !param.Pinned && r.Float64() < moving {
			p[i] = byte(r.IntN(len(param.Values)))
		}
	}
	return Point(p)
}

// Neighbours yields the points that differ from p in one parameter.
func (s *Space) Neighbours(p Point) iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for i, param := range s.Params {
			for value := range param.Values {
				if !param.Pinned && value != int(p[i]) && !yield(p.With(i, value)) {
					return
				}
			}
		}
	}
}

// aspect is one way in which the values of a parameter can be alike.
type aspect struct {
	param int
	// distance holds a number from 0 to 1 for each pair of values.
	distance [][]float64
	// typical is how much the aspect is expected to matter, before any timing.
	typical float64
}

// aspects lists what hardware tends to respond to: how large a number is, the power of two that
// divides it, and effects that belong to one value alone.
func (s *Space) aspects() []aspect {
	var all []aspect
	for i, param := range s.Params {
		add := func(typical float64, distance func(a, b int) float64) {
			all = append(all, aspect{i, tabulate(len(param.Values), distance), typical})
		}
		differs := func(a, b int) float64 { return min(math.Abs(float64(a-b)), 1) }
		switch {
		case len(param.Values) < 2 || param.Pinned:
		case param.Unordered || len(param.Values) == 2:
			add(0.25, differs)
		default:
			size := param.sizes()
			add(0.6, func(a, b int) float64 { return (size[a] - size[b]) * (size[a] - size[b]) })
			add(0.05, differs)
			if odd := param.oddParts(); slices.Max(odd) > 0 {
				add(0.1, func(a, b int) float64 { return math.Abs(odd[a] - odd[b]) })
			}
		}
	}
	return all
}

// sizes places the values from 0 to 1: by their logarithms if all have one, and else evenly.
func (p Param) sizes() []float64 {
	first, last := p.Values[0], p.Values[len(p.Values)-1]
	places := make([]float64, len(p.Values))
	for i, value := range p.Values {
		if places[i] = float64(i) / float64(len(places)-1); first > 0 {
			places[i] = math.Log(value/first) / math.Log(last/first)
		}
	}
	return places
}

// oddParts is 0 for each power of two, and nears 1 as the odd factor of a value grows.
func (p Param) oddParts() []float64 {
	parts := make([]float64, len(p.Values))
	for i, value := range p.Values {
		if n := uint64(value); value >= 1 && float64(n) == value {
			parts[i] = 1 - 1/float64(n>>bits.TrailingZeros64(n))
		}
	}
	return parts
}

func tabulate(n int, f func(a, b int) float64) [][]float64 {
	table := make([][]float64, n)
	for a := range table {
		table[a] = make([]float64, n)
		for b := range n {
			table[a][b] = f(a, b)
		}
	}
	return table
}
