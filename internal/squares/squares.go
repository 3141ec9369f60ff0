// Package squares minimises sums of squares within bounds.
package squares

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Point is a sum of squared residuals near X.
type Point struct {
	X   []float64
	Sum float64
	// With J the Jacobian and r the residuals, Curvature is J'J and gradient is J'r.
	Curvature *mat.SymDense
	gradient  []float64
}

// Linearise returns the point x, given its residuals and their derivatives by each parameter.
func Linearise(x, residuals []float64, jacobian [][]float64) *Point {
	l := &Point{X: x, Sum: floats.Dot(residuals, residuals), Curvature: mat.NewSymDense(len(x), nil)}
	for i, column := range jacobian {
		l.gradient = append(l.gradient, floats.Dot(column, residuals))
		for j, other := range jacobian[:i+1] {
			l.Curvature.SetSym(i, j, floats.Dot(column, other))
		}
	}
	return l
}

// gain is the fall in the sum that l predicts for a step.
func (l *Point) gain(step []float64) float64 {
	v := mat.NewVecDense(len(step), step)
	return -2*floats.Dot(l.gradient, step) - mat.Inner(v, l.Curvature, v)
}

// Parameter is one unknown.
type Parameter struct {
	Min, Max float64
	// Costly says that the work of a point grows with it, so that one step may not make it much larger.
	Costly bool
}

// Solver follows the method of Levenberg and Marquardt.
type Solver struct {
	Parameters []Parameter
	// At returns an error that wraps Avoid for a point that is to be avoided. Any other ends the search.
	At    func(x []float64) (*Point, error)
	Avoid error
	// Variance is the size of one squared residual, given their sum.
	Variance func(sum float64) float64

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
	// memory is how far a scale may exceed the present one. Without a limit, even the least damping could hide a step that is left.
	memory = 1e3
)

// step returns the damped Newton step. A parameter that it would take out of bounds stops short, and the rest
// are solved for again.
func (s *Solver) step(l *Point, damping float64) []float64 {
	n := len(l.X)
	a, b := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		for j := range n {
			a.Set(i, j, l.Curvature.At(i, j)/(s.scales[i]*s.scales[j]))
		}
		a.Set(i, i, a.At(i, i)+damping)
		b.SetVec(i, -l.gradient[i]/s.scales[i])
	}
	step, pinned := make([]float64, n), make([]bool, n)
	for again := true; again; {
		var solution mat.VecDense
		_ = solution.SolveVec(a, b) // damping keeps it regular, and a poor step is not taken
		again = false
		for i, x := range l.X {
			step[i] = solution.AtVec(i) / s.scales[i]
			within := min(max(step[i], reach*(s.Parameters[i].Min-x)), reach*(s.Parameters[i].Max-x))
			if s.Parameters[i].Costly {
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

// Minimise returns the best point that it found from l, and whether that is a minimum.
func (s *Solver) Minimise(l *Point, maxSteps int) (best *Point, steps int, converged bool, err error) {
	s.scales = make([]float64, len(l.X))
	for damping, growth := 1e-3, 2.0; ; steps++ {
		for i := range s.scales {
			if now := math.Sqrt(l.Curvature.At(i, i)); now > 0 {
				s.scales[i] = min(max(s.scales[i], now), memory*now)
			}
		}
		left := math.Sqrt(math.Abs(l.gain(s.step(l, leastDamping))) / s.Variance(l.Sum))
		if stalled := damping > 1e6; left <= convergedStep || stalled || steps == maxSteps {
			return l, steps, left <= convergedStep || stalled && left <= stalledStep, nil
		}
		step := s.step(l, damping)
		next, err := s.At(floats.AddTo(slices.Clone(step), l.X, step))
		switch {
		case err != nil && !errors.Is(err, s.Avoid):
			return l, steps, false, err
		case err == nil && next.Sum < l.Sum:
			quality := 2*max((l.Sum-next.Sum)/l.gain(step), 0) - 1
			l, damping, growth = next, max(damping*max(0.1, 1-quality*quality*quality), leastDamping), 2
		default:
			damping, growth = damping*growth, 2*growth
		}
	}
}

// Covariance returns the inverse of the curvature. If that is singular, it lists instead the parameters that
// can change together to no effect.
func (l *Point) Covariance() (inverse *mat.SymDense, tied []int) {
	n := len(l.X)
	scale := func(i int) float64 { return max(math.Sqrt(l.Curvature.At(i, i)), 1e-150) }
	scaled := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			scaled.SetSym(i, j, l.Curvature.At(i, j)/scale(i)/scale(j))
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
