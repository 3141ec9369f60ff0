package model

import (
	"math"

	"github.com/stencilc/stencilc/internal/squares"
	"github.com/stencilc/stencilc/machines"
)

// figure is one number of a [machines.Overlap], with the value that it has on a typical processor,
// how far processors differ from that, and the least that makes sense.
type figure struct {
	value                  *float64
	typical, spread, least float64
}

func figuresOf(o *machines.Overlap) []figure {
	return []figure{
		{&o.Crowding.One, 1.5, 0.4, 0.5}, {&o.Crowding.All, 1.5, 0.4, 0.5},
		{&o.Loads, 1.05, 0.1, 0}, {&o.Transfers, 1, 0.1, 0},
		{&o.Near, 0.3, 0.2, 0}, {&o.Far, 0.5, 0.5, 0},
		{&o.Memory.One, 0.8, 0.2, 0}, {&o.Memory.All, 0.8, 0.2, 0},
		{&o.Arithmetic, 0.15, 0.2, 0},
		{&o.WaitingLoads, 0.4, 0.5, 0}, {&o.WaitingLine, 0.5, 1, 0},
		{&o.SplitStore, 2, 4, 0}, {&o.Power, 5, 1.5, 1}, {&o.Blocked, 0.5, 0.5, 0},
		{&o.Row, 0.45, 0.2, 0}, {&o.RowInstructions, 1, 0.3, 0},
		{&o.Barrier, 1.3, 0.7, 0}, {&o.Exchange, 2.5, 2, 0},
	}
}

func typicalOverlap() *machines.Overlap {
	o := &machines.Overlap{}
	for _, f := range figuresOf(o) {
		*f.value = f.typical
	}
	return o
}

// Observation is a call that has been both predicted and timed.
type Observation struct {
	*Prediction
	Measured float64 // seconds
}

const (
	// usualError is that of an observation that nothing disturbed. A larger one counts only in proportion to its size.
	usualError = 0.08
	// surprise is the error that counts as much as a figure that is a whole spread from its typical value.
	surprise = 0.1
)

// Calibrate returns the overlap that best explains some observations on one probed CPU. It changes their predictions.
func Calibrate(observations []Observation) *machines.Overlap {
	c := &calibration{observations: observations, pricer: newProbed(newCPU(observations[0].Options))}
	c.pricer.overlap = typicalOverlap()
	c.figures = figuresOf(c.pricer.overlap)
	solver := squares.Solver{At: c.linearise, Variance: func(float64) float64 { return 1 }}
	var x []float64
	for _, f := range c.figures {
		x, solver.Parameters = append(x, f.typical), append(solver.Parameters, squares.Parameter{Min: f.least, Max: math.Inf(1)})
	}
	const steps = 20
	start, _ := c.linearise(x) // which never fails
	best, _, _, _ := solver.Minimise(start, steps)
	for i, f := range c.figures {
		*f.value = math.Round(100*best.X[i]) / 100
	}
	return c.pricer.overlap
}

type calibration struct {
	observations []Observation
	pricer       *probed
	figures      []figure
}

// residuals has one for each figure, and one for each observation.
func (c *calibration) residuals(x []float64) (all []float64) {
	for i, f := range c.figures {
		*f.value, all = x[i], append(all, surprise*(x[i]-f.typical)/f.spread)
	}
	for _, o := range c.observations {
		for _, s := range o.Sweeps {
			c.pricer.time(s)
		}
		miss := math.Log(o.whole()/o.Measured) / usualError
		all = append(all, math.Copysign(usualError*math.Sqrt(2*math.Hypot(1, miss)-2), miss))
	}
	return all
}

func (c *calibration) linearise(x []float64) (*squares.Point, error) {
	residuals := c.residuals(x)
	jacobian := make([][]float64, len(x))
	for i, f := range c.figures {
		was, step := x[i], f.spread/100
		x[i] += step
		jacobian[i] = c.residuals(x)
		x[i] = was
		for j, r := range residuals {
			jacobian[i][j] = (jacobian[i][j] - r) / step
		}
	}
	return squares.Linearise(x, residuals, jacobian), nil
}
