package sas

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/pages"
)

// Points says where, and with what resolution, the intensity is wanted. All is in 1/Ang. A curve has Q and a
// detector has Qx and Qy. Each other list is empty, or has a value for each point.
type Points struct {
	Q []float64
	// DQ is the standard deviation of a pinhole's resolution.
	DQ []float64
	// A slit reaches SlitLength across q and SlitWidth along it, both ways. A point that has one ignores DQ.
	SlitLength, SlitWidth []float64

	Qx, Qy []float64
	// DQParallel and DQPerpendicular are the standard deviations along a pixel's q and across it.
	DQParallel, DQPerpendicular []float64
}

// Len is the number of points.
func (p Points) Len() int { return len(p.Q) + len(p.Qx) }

// Column is a list of numbers under the name that messages use for it.
type Column struct {
	Name   string
	Values *[]float64
}

func (p *Points) coordinates() []Column { return []Column{{"q", &p.Q}, {"qx", &p.Qx}, {"qy", &p.Qy}} }

func (p *Points) widths() []Column {
	return []Column{
		{"dq", &p.DQ}, {"slit_length", &p.SlitLength}, {"slit_width", &p.SlitWidth},
		{"dq_parallel", &p.DQParallel}, {"dq_perpendicular", &p.DQPerpendicular},
	}
}

func (p Points) check() error {
	planar := len(p.Qx)+len(p.Qy) > 0
	switch {
	case len(p.Qx) != len(p.Qy):
		return fmt.Errorf("qx has %d values, but qy has %d", len(p.Qx), len(p.Qy))
	case p.Len() == 0:
		return errors.New("there are no q values")
	case planar && len(p.Q)+len(p.DQ)+len(p.SlitLength)+len(p.SlitWidth) > 0:
		return errors.New("a detector has qx, qy, dq_parallel and dq_perpendicular, but no q, dq or slit")
	case !planar && len(p.DQParallel)+len(p.DQPerpendicular) > 0:
		return errors.New("dq_parallel and dq_perpendicular need qx and qy")
	}
	for _, c := range append(p.coordinates(), p.widths()...) {
		if n := len(*c.Values); n != 0 && n != p.Len() {
			return fmt.Errorf("%s has %d values, but there are %d points", c.Name, n, p.Len())
		}
		for i, x := range *c.Values {
			if !arith.IsFinite(x) {
				return fmt.Errorf("%s[%d] is %v, but must be a finite number", c.Name, i, x)
			}
			if x < 0 && c.Name != "qx" && c.Name != "qy" {
				return fmt.Errorf("%s[%d] is %v, but cannot be negative", c.Name, i, x)
			}
		}
	}
	return nil
}

func nonZero(x float64) bool { return x != 0 }

// at is the value of a list of [Points] that may be empty.
func at(list []float64, i int) float64 {
	if len(list) == 0 {
		return 0
	}
	return list[i]
}

// smearing averages a model over each point's resolution, from values at nodes that it chooses.
type smearing interface {
	nodes() nodes
	// refine adds nodes where values at the present ones show that they are too few. It reports whether it did,
	// and for how many points they are too few.
	refine(values []float64) (changed bool, rough int)
	apply(values []float64) []float64
}

// Options adjusts an evaluation. The zero value is ready to use.
type Options struct {
	// Single computes form factors in f32.
	Single bool
	// Cutoff leaves out the points of the dispersity mesh whose share of the weight is no greater.
	Cutoff float64
	// Schedule is as in [stencilc.Options]. So is Consts, for the constants of the model's files.
	Schedule string
	Consts   map[string]string
}

// Evaluator evaluates one model at fixed points, for any values. It is for one goroutine at a time.
type Evaluator struct {
	engine   *engine
	smearing smearing
	rough    int
}

// NewEvaluator checks the points. The kernel is compiled by the first evaluation.
func NewEvaluator(device *stencilc.Device, m *Model, p Points, o Options) (*Evaluator, error) {
	return newEvaluator(device, m, p, o, nil)
}

func newEvaluator(device *stencilc.Device, m *Model, p Points, o Options, wrt []string) (e *Evaluator, err error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	if !(0 <= o.Cutoff && o.Cutoff < 1) {
		return nil, fmt.Errorf("the cutoff is %v, but must be at least 0 and below 1", o.Cutoff)
	}
	e = &Evaluator{}
	var places nodes
	smeared := slices.ContainsFunc(p.widths(), func(c Column) bool { return slices.ContainsFunc(*c.Values, nonZero) })
	planar := len(p.Qx) > 0
	if err := pages.Need(int64(p.Len())*bytesPerPoint(smeared, planar), fmt.Sprint(p.Len(), " points")); err != nil {
		return nil, err
	}
	switch {
	case smeared && planar:
		e.smearing = newSpots(p)
	case smeared:
		e.smearing = newPanels(p)
	case planar:
		places = planarNodes(slices.Clone(p.Qx), slices.Clone(p.Qy))
	default:
		places.q = slices.Clone(p.Q)
	}
	if smeared {
		places = e.smearing.nodes()
	}
	e.engine, err = newEngine(device, m, places, o, wrt)
	return e, err
}

// bytesPerPoint is about the most memory that an evaluation takes for each point.
func bytesPerPoint(smeared, planar bool) int64 {
	switch {
	case smeared && planar:
		return 8000
	case smeared:
		return 1500
	}
	return 64
}

// Evaluate returns the intensity at each point. The curve is valid until the next evaluation.
func (e *Evaluator) Evaluate(ctx context.Context, v *Values) (Curve, error) {
	curves, err := e.evaluate(ctx, v)
	if err != nil {
		return Curve{}, err
	}
	return curves[0], nil
}

// evaluate returns the intensity, and then its derivatives.
func (e *Evaluator) evaluate(ctx context.Context, v *Values) ([]Curve, error) {
	for {
		curves, err := e.engine.run(ctx, v)
		if err != nil || e.smearing == nil {
			return curves, err
		}
		var changed bool
		if changed, e.rough = e.smearing.refine(curves[0].Float64s()); changed {
			e.engine.moveTo(e.smearing.nodes())
			continue
		}
		for i, c := range curves {
			curves[i] = Curve{double: e.smearing.apply(c.Float64s())}
		}
		return curves, nil
	}
}

// Unconverged is the number of points whose smearing did not reach its tolerance in the last evaluation.
// That takes a model that diverges within a point's resolution, or swings thousands of times there.
func (e *Evaluator) Unconverged() int { return e.rough }

// Close frees what the evaluator holds on its device.
func (e *Evaluator) Close() { e.engine.close() }
