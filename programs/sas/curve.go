package sas

import "github.com/stencilc/stencilc/internal/lists"

// Curve is an intensity for each point, in the precision that it was computed in.
type Curve struct {
	single []float32
	double []float64
}

// Len is the number of points.
func (c Curve) Len() int { return len(c.single) + len(c.double) }

// At is the intensity at point i, in 1/cm.
func (c Curve) At(i int) float64 {
	if c.single != nil {
		return float64(c.single[i])
	}
	return c.double[i]
}

// Float64s returns a copy of the intensities.
func (c Curve) Float64s() []float64 {
	return append(lists.As[float64](c.single), c.double...)
}

func (c Curve) first(n int) Curve {
	return Curve{c.single[:min(n, len(c.single))], c.double[:min(n, len(c.double))]}
}
