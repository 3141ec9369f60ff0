package sas

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/stencilc/stencilc/internal/squares"
)

// Estimate is the fitted value of a parameter. One that each data set has for itself is named as in scale.1.
type Estimate struct {
	Name string
	// Error is one standard deviation. In a weighted fit it is not scaled by chi2.
	Value, Error float64
	// AtBound is set if the value is held by a bound, so that Error means little.
	AtBound bool
}

// Result is the outcome of a fit.
type Result struct {
	Estimates    []Estimate
	Correlations [][]float64
	// Chi2 is divided by the number of points less that of free parameters.
	Chi2          float64
	Points, Steps int
	// Values and Curves hold the model's values and its intensity for each data set.
	Values []*Values
	Curves [][]float64
	// Unconverged is as for [Evaluator.Unconverged].
	Unconverged int
}

func (f *Fit) result(ctx context.Context, best *squares.Point, steps int) (*Result, error) {
	covariance, tied := best.Covariance()
	if tied != nil {
		var names []string
		for _, k := range tied {
			names = append(names, f.unknowns[k].label)
		}
		return nil, fmt.Errorf("the data do not determine %s at %s; hold one of them fixed or start elsewhere",
			strings.Join(names, " apart from "), f.describe(best))
	}
	r := &Result{Chi2: f.reduced(best.Sum), Points: f.points, Steps: steps}
	spread := func(k int) float64 { return math.Sqrt(covariance.At(k, k)) }
	for k, u := range f.unknowns {
		e := Estimate{Name: u.label, Value: best.X[k], Error: spread(k)}
		if f.options.Unweighted {
			e.Error *= math.Sqrt(r.Chi2)
		}
		e.AtBound = min(e.Value-u.bounds.Min, u.bounds.Max-e.Value) <= 0.01*e.Error
		row := make([]float64, len(f.unknowns))
		for j := range row {
			row[j] = covariance.At(k, j) / spread(k) / spread(j)
		}
		r.Estimates, r.Correlations = append(r.Estimates, e), append(r.Correlations, row)
	}
	for n, s := range f.sets {
		r.Values = append(r.Values, f.valuesAt(n, best.X))
		curve, err := s.evaluator.Evaluate(ctx, r.Values[n])
		if err != nil {
			return nil, err
		}
		r.Curves, r.Unconverged = append(r.Curves, curve.Float64s()), r.Unconverged+s.evaluator.Unconverged()
	}
	return r, nil
}
