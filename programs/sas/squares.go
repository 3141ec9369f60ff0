package sas

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// linearised is a sum of squared residuals near the point x.
type linearised struct {
	x    []float64
	chi2 float64
	// With J the Jacobian and r the residuals, gradient is J'r and curvature is J'J.
	gradient  []float64
	curvature *mat.SymDense
}

func linearise(x, residuals []float64, jacobian [][]float64) *linearised {
	l := &linearised{x: x, chi2: floats.Dot(residuals, residuals), curvature: mat.NewSymDense(len(x), nil)}
	for i, column := range jacobian {
		l.gradient = append(l.gradient, floats.Dot(column, residuals))
		for j, other := range jacobian[:i+1] {
			l.curvature.SetSym(i, j, floats.Dot(column, other))
		}
	}
	return l
}

// gain is the fall in chi2 that l predicts for a step.
func (l *linearised) gain(step []float64) float64 {
	v := mat.NewVecDense(len(step), step)
	return -2*floats.Dot(l.gradient, step) - mat.Inner(v, l.curvature, v)
}

// squares minimises a sum of squares within bounds, by the method of Levenberg and Marquardt.
type squares struct {
	bounds []Interval
	// costly marks the sizes. The work of a model grows with them, so one step may not make them much larger.
	costly []bool
	// at may return [ErrNotFinite] for a point that is to be avoided.
	at func(x []float64) (*linearised, error)
	// variance is the size of one squared residual, given their sum.
	variance func(chi2 float64) float64

	// scales holds the greatest curvature so far along each parameter.
	scales []float64
}

const (
	// A fit has converged when the step that is left is this many standard deviations or, if rounding
	// hides all further gain, the larger number.
	convergedStep, stalledStep = 1e-3, 0.1
	// reach is how much of the way to a bound one step may go, since a model may be undefined there.
	reach        = 0.95
	leastDamping = 1e-12
)

// step returns the damped Newton step. A parameter that it would take out of bounds stops short, and the rest
// are solved for again.
func (s *squares) step(l *linearised, damping float64) []float64 {
	n := len(l.x)
	a, b := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		for j := range n {
			a.Set(i, j, l.curvature.At(i, j)/(s.scales[i]*s.scales[j]))
		}
		a.Set(i, i, a.At(i, i)+damping)
		b.SetVec(i, -l.gradient[i]/s.scales[i])
	}
	step, pinned := make([]float64, n), make([]bool, n)
	for again := true; again; {
		var solution mat.VecDense
		_ = solution.SolveVec(a, b) // damping keeps it regular, and a poor step is not taken
		again = false
		for i, x := range l.x {
			step[i] = solution.AtVec(i) / s.scales[i]
			within := min(max(step[i], reach*(s.bounds[i].Min-x)), reach*(s.bounds[i].Max-x))
			if s.costly[i] {
				within = min(within, 2*math.Abs(x)+10)
			}
			if within != step[i] && !pinned[i] && !again {
				pinned[i], again = true, true
				a.SetRow(i, make([]float64, n))
				a.Set(i, i, 1)
				b.SetVec(i, within*s.scales[i])
			}
			step[i] = within
		}
	}
	return step
}

// minimise returns the best point that it found from l, and whether that is a minimum.
func (s *squares) minimise(l *linearised, maxSteps int) (best *linearised, steps int, converged bool, err error) {
	s.scales = make([]float64, len(l.x))
	for damping, growth := 1e-3, 2.0; ; steps++ {
		for i := range s.scales {
			s.scales[i] = max(s.scales[i], math.Sqrt(l.curvature.At(i, i)))
		}
		left := math.Sqrt(math.Abs(l.gain(s.step(l, leastDamping))) / s.variance(l.chi2))
		if stalled := damping > 1e6; left <= convergedStep || stalled || steps == maxSteps {
			return l, steps, left <= convergedStep || stalled && left <= stalledStep, nil
		}
		step := s.step(l, damping)
		next, err := s.at(floats.AddTo(slices.Clone(step), l.x, step))
		switch {
		case err != nil && !errors.Is(err, ErrNotFinite):
			return l, steps, false, err
		case err == nil && next.chi2 < l.chi2:
			quality := 2*max((l.chi2-next.chi2)/l.gain(step), 0) - 1
			l, damping, growth = next, max(damping*max(0.1, 1-quality*quality*quality), leastDamping), 2
		default:
			damping, growth = damping*growth, 2*growth
		}
	}
}

// covariance returns the inverse of the curvature. If that is singular, it lists instead the parameters that
// can change together to no effect.
func (l *linearised) covariance() (inverse *mat.SymDense, tied []int) {
	n := len(l.x)
	scale := func(i int) float64 { return max(math.Sqrt(l.curvature.At(i, i)), 1e-150) }
	scaled := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			scaled.SetSym(i, j, l.curvature.At(i, j)/scale(i)/scale(j))
		}
	}
	var eigen mat.EigenSym
	var vectors mat.Dense
	eigen.Factorize(scaled, true) // which holds for any finite matrix
	eigen.VectorsTo(&vectors)
	inverse = mat.NewSymDense(n, nil)
	for k, value := range eigen.Values(nil) {
		direction := mat.Col(nil, k, &vectors)
		for i, share := range direction {
			if value < 1e-12 && math.Abs(share) > 0.01 && !slices.Contains(tied, i) {
				tied = append(tied, i)
			}
			direction[i] /= scale(i)
		}
		inverse.SymRankOne(inverse, 1/value, mat.NewVecDense(n, direction))
	}
	return inverse, tied
}
