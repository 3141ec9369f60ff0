package sas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/squares"
)

// Free is a parameter that a fit adjusts.
type Free struct {
	Name string
	// Bounds, if set, narrows the model's own limits.
	Bounds *Interval
	// Each gives each data set a value of its own. Otherwise they share one.
	Each bool
}

// Dataset is data to fit, with the values that the model has for it at the start. A shared parameter starts
// from the first data set's value.
type Dataset struct {
	Data   *Data
	Values *Values
}

// FitOptions adjusts a fit. The zero value is ready to use.
type FitOptions struct {
	Options
	// Unweighted ignores dI. The uncertainties then come from the scatter of the residuals.
	Unweighted bool
	// MaxSteps is 200 by default.
	MaxSteps int
}

// Fit is a least-squares problem. It is for one goroutine at a time.
type Fit struct {
	options  FitOptions
	sets     []*fitted
	unknowns []unknown
	points   int
	// signal is the mean square of the weighted data.
	signal float64
}

// fitted is a data set within a fit.
type fitted struct {
	Dataset
	weights   []float64
	evaluator *Evaluator
}

// unknown is one number that the fit adjusts.
type unknown struct {
	label, name string
	kind        Kind
	// derivative is the place of name among the evaluators' curves, and set the only set that has it, or -1.
	derivative, set int
	start           float64
	bounds          Interval
}

func (u unknown) isIn(set int) bool { return u.set < 0 || u.set == set }

// The errors that [errors.Is] can find in those of a fit.
var (
	ErrNoUncertainty = errors.New("a weighted fit needs a positive dI in every row")
	ErrNotConverged  = errors.New("the fit did not converge")
)

// NewFit checks a problem. All the data sets' values must come from one model.
func NewFit(device *stencilc.Device, sets []Dataset, free []Free, o FitOptions) (*Fit, error) {
	if len(sets) == 0 || len(free) == 0 {
		return nil, errors.New("a fit needs data and at least one free parameter")
	}
	f := &Fit{options: o}
	var names []string
	for _, p := range free {
		if slices.Contains(names, p.Name) {
			return nil, fmt.Errorf("%s is freed twice", p.Name)
		}
		names = append(names, p.Name)
		if err := f.free(p, len(names), sets); err != nil {
			return nil, err
		}
	}
	for _, set := range sets {
		if err := f.add(device, set, sets[0].Values.model, names); err != nil {
			return nil, fmt.Errorf("%s: %w", set.Data.Name, err)
		}
	}
	if f.points <= len(f.unknowns) {
		return nil, fmt.Errorf("%d points are too few for %d free parameters", f.points, len(f.unknowns))
	}
	f.signal /= float64(f.points)
	return f, nil
}

func (f *Fit) free(free Free, derivative int, sets []Dataset) error {
	p, err := sets[0].Values.model.Parameter(free.Name)
	if err != nil {
		return err
	}
	if p.Kind == Whole {
		return fmt.Errorf("%s is a choice or a count, and cannot be fitted", p.Name)
	}
	u := unknown{label: p.Name, name: p.Name, kind: p.Kind, derivative: derivative, set: -1, bounds: p.Limits}
	if free.Bounds != nil {
		u.bounds = Interval{max(p.Limits.Min, free.Bounds.Min), min(p.Limits.Max, free.Bounds.Max)}
	}
	if u.bounds.Min > u.bounds.Max {
		return fmt.Errorf("the bounds %v of %s lie outside its limits %v", free.Bounds, p.Name, p.Limits)
	}
	for n, set := range sets {
		if free.Each && len(sets) > 1 {
			u.label, u.set = fmt.Sprintf("%s.%d", p.Name, n), n
		} else if n > 0 {
			break
		}
		scalars, err := set.Values.scalars()
		if err != nil {
			return err
		}
		// Nothing depends on a width of zero to first order, so a fit could not leave it.
		if u.start = scalars[p.Name]; u.start == 0 && strings.HasSuffix(p.Name, widthSuffix) {
			u.start = min(max(map[string]float64{"": 0.1, "degrees": 5}[p.Units], u.bounds.Min), u.bounds.Max)
		}
		if !u.bounds.holds(u.start) {
			return fmt.Errorf("%s starts at %v, which is outside its bounds %v", u.label, u.start, u.bounds)
		}
		f.unknowns = append(f.unknowns, u)
	}
	return nil
}

func (f *Fit) add(device *stencilc.Device, set Dataset, m *Model, wrt []string) (err error) {
	d, s := set.Data, &fitted{Dataset: set}
	switch {
	case len(d.I) != d.Len() || len(d.DI) != 0 && len(d.DI) != d.Len():
		return fmt.Errorf("there are %d points, but %d values of I and %d of dI", d.Len(), len(d.I), len(d.DI))
	case len(d.DI) == 0 && !f.options.Unweighted:
		return fmt.Errorf("dI is missing or zero throughout, and %w", ErrNoUncertainty)
	}
	for i, y := range d.I {
		weight := 1.0
		if !f.options.Unweighted {
			weight = 1 / d.DI[i]
		}
		if !arith.IsFinite(y) {
			return fmt.Errorf("the intensity is %v at q = %g", y, d.Magnitude(i))
		}
		if !arith.IsFinite(weight) || weight <= 0 {
			return fmt.Errorf("dI is %v at q = %g, and %w", d.DI[i], d.Magnitude(i), ErrNoUncertainty)
		}
		s.weights, f.signal = append(s.weights, weight), f.signal+y*weight*y*weight
	}
	s.evaluator, err = newEvaluator(device, m, d.Points, f.options.Options, wrt)
	f.sets, f.points = append(f.sets, s), f.points+d.Len()
	return err
}

// Close frees what the fit holds on its device.
func (f *Fit) Close() {
	for _, s := range f.sets {
		s.evaluator.Close()
	}
}

// CompileTime is how much of the runs so far went into compiling.
func (f *Fit) CompileTime() (total time.Duration) {
	for _, s := range f.sets {
		total += s.evaluator.engine.compileTime
	}
	return total
}

// valuesAt returns the model's values for a data set, given those of the unknowns.
func (f *Fit) valuesAt(set int, x []float64) *Values {
	v := f.sets[set].Values.Clone()
	for k, u := range f.unknowns {
		if u.isIn(set) {
			v.given[u.name] = x[k]
		}
	}
	return v
}

func (f *Fit) linearise(ctx context.Context, x []float64) (*squares.Point, error) {
	residuals, jacobian := make([]float64, 0, f.points), make([][]float64, len(x))
	for n, s := range f.sets {
		curves, err := s.evaluator.evaluate(ctx, f.valuesAt(n, x))
		if err != nil {
			return nil, err
		}
		for i, weight := range s.weights {
			residuals = append(residuals, weight*(curves[0].At(i)-s.Data.I[i]))
		}
		for k, u := range f.unknowns {
			column := make([]float64, len(s.weights))
			if u.isIn(n) {
				floats.MulTo(column, curves[u.derivative].Float64s(), s.weights)
			}
			if jacobian[k] = append(jacobian[k], column...); !arith.IsFinite(floats.Dot(column, column)) {
				return nil, fmt.Errorf("%w in its derivative by %s, at %v", ErrNotFinite, u.label, x[k])
			}
		}
	}
	return squares.Linearise(x, residuals, jacobian), nil
}

// Run fits from the starting values.
func (f *Fit) Run(ctx context.Context) (*Result, error) {
	solver := &squares.Solver{
		Avoid:    ErrNotFinite,
		At:       func(x []float64) (*squares.Point, error) { return f.linearise(ctx, x) },
		Variance: func(chi2 float64) float64 { return max(chi2/float64(f.points), 1e-10*f.signal, 1e-300) },
	}
	var x []float64
	for _, u := range f.unknowns {
		x = append(x, u.start)
		solver.Parameters = append(solver.Parameters, squares.Parameter{Min: u.bounds.Min, Max: u.bounds.Max, Costly: u.kind == Size})
	}
	start, err := solver.At(x)
	if err != nil {
		return nil, err
	}
	for k, u := range f.unknowns {
		if start.Curvature.At(k, k) == 0 {
			return nil, fmt.Errorf("%s has no effect on the intensity at its starting value of %v, so it cannot be fitted", u.label, u.start)
		}
	}
	if start, err = f.level(*solver, start); err != nil {
		return nil, err
	}
	best, steps, converged, err := solver.Minimise(start, cmp.Or(max(f.options.MaxSteps, 0), 200))
	if err != nil {
		return nil, err
	}
	if !converged {
		return nil, fmt.Errorf("%w in %d steps, and stopped at %s; start nearer, give bounds or free fewer parameters", ErrNotConverged, steps, f.describe(best))
	}
	return f.result(ctx, best, steps)
}

// level fits the scale and the background alone, if the scale is free and the model starts more than tenfold from the
// data, as it does for arbitrary units. The sizes would otherwise be bent to make up for that.
func (f *Fit) level(solver squares.Solver, start *squares.Point) (*squares.Point, error) {
	const farOff, maxSteps = 100, 50
	solver.Parameters = slices.Clone(solver.Parameters)
	power := 0.0 // of the weighted model, as a share of the data's
	for k, u := range f.unknowns {
		if u.name == "scale" {
			power += u.start * u.start * start.Curvature.At(k, k) / (f.signal * float64(f.points))
		} else if u.name != "background" {
			solver.Parameters[k] = squares.Parameter{Min: u.start, Max: u.start}
		}
	}
	if power == 0 || 1./farOff < power && power < farOff {
		return start, nil
	}
	levelled, _, _, err := solver.Minimise(start, maxSteps)
	return levelled, err
}

func (f *Fit) reduced(chi2 float64) float64 { return chi2 / float64(f.points-len(f.unknowns)) }

func (f *Fit) describe(l *squares.Point) string {
	var values []string
	for k, u := range f.unknowns {
		values = append(values, fmt.Sprintf("%s=%.6g", u.label, l.X[k]))
	}
	return fmt.Sprintf("%s with a reduced chi2 of %.4g", strings.Join(values, " "), f.reduced(l.Sum))
}
