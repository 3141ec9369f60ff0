package sas_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/sas"
)

func fit(t *testing.T, device *stencilc.Device, sets []sas.Dataset, o sas.FitOptions, free ...sas.Free) (map[string]sas.Estimate, *sas.Result, error) {
	t.Helper()
	f, err := sas.NewFit(device, sets, free, o)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	result, err := f.Run(t.Context())
	if err != nil {
		return nil, nil, err
	}
	estimates := map[string]sas.Estimate{}
	for _, e := range result.Estimates {
		estimates[e.Name] = e
	}
	return estimates, result, nil
}

func TestReferenceFits(t *testing.T) {
	var reference struct {
		Fits []struct {
			ID, File, Model string
			Dataset         int
			Start           settings
			Ranges          map[string][2]float64
			Converged       struct {
				Values, Errors map[string]float64
				Chi2           float64 `json:"chi2_reduced"`
			}
		}
	}
	readJSON(t, shared(t, "data/reference.json"), &reference)
	device := open(t)
	for _, c := range reference.Fits {
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			sets, err := sas.Read(shared(t, fmt.Sprintf("data/%s:%d", c.File, c.Dataset)))
			check(t, err)
			_, values := load(t, c.Model, c.Start)
			var free []sas.Free
			for _, name := range slices.Sorted(maps.Keys(c.Ranges)) {
				free = append(free, sas.Free{Name: name, Bounds: &sas.Interval{Min: c.Ranges[name][0], Max: c.Ranges[name][1]}})
			}
			got, result, err := fit(t, device, []sas.Dataset{{Data: sets[0], Values: values}}, sas.FitOptions{}, free...)
			check(t, err)
			for name, want := range c.Converged.Values {
				sigma := c.Converged.Errors[name]
				if e := got[name]; !(math.Abs(e.Value-want) <= 0.01*sigma && math.Abs(e.Error/sigma-1) <= 0.01) {
					t.Errorf("%s is %v ± %v, want %v ± %v", name, e.Value, e.Error, want, sigma)
				}
			}
			agree(t, []float64{result.Chi2}, []float64{c.Converged.Chi2}, 1e-4, 0)
		})
	}
}

// simulated returns exact data with uncertainties of 1%.
func simulated(t *testing.T, device *stencilc.Device, name string, s settings, p sas.Points) *sas.Data {
	t.Helper()
	d := &sas.Data{Name: name, Points: p, I: evaluate(t, device, name, s, p, sas.Options{})}
	d.DI = floats.ScaleTo(make([]float64, d.Len()), 0.01, d.I)
	return d
}

func TestFitsRecoverTheirModels(t *testing.T) {
	device := open(t)
	curve := sas.Points{Q: floats.LogSpan(make([]float64, 60), 0.004, 0.3)}
	var detector sas.Points
	for i := range 144 {
		detector.Qx, detector.Qy = append(detector.Qx, float64(i%12-6)/150+0.002), append(detector.Qy, float64(i/12-6)/150)
	}
	for name, c := range map[string]struct {
		points       sas.Points
		truth, start settings
		fixed        settings
	}{
		"sphere@hayter_msa": {curve, settings{"radius": 22., "charge": 30., "volfraction": 0.05}, settings{"radius": 20, "charge": 19, "volfraction": 0.04}, nil},
		"cylinder": {curve, settings{"radius": 24., "length": 190., "radius_pd": 0.17}, settings{"radius": 20, "length": 120},
			settings{"radius_pd_type": "schulz", "radius_pd_n": 20}},
		"ellipsoid": {detector, settings{"theta": 70., "phi": 25., "phi_pd": 12.}, settings{"theta": 60, "phi": 35},
			settings{"radius_equatorial": 90, "phi_pd_n": 9}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var free []sas.Free
			for _, name := range slices.Sorted(maps.Keys(c.truth)) {
				free = append(free, sas.Free{Name: name})
			}
			maps.Copy(c.truth, c.fixed)
			maps.Copy(c.start, c.fixed)
			_, values := load(t, name, c.start)
			got, result, err := fit(t, device, []sas.Dataset{{Data: simulated(t, device, name, c.truth, c.points), Values: values}}, sas.FitOptions{}, free...)
			check(t, err)
			for name, e := range got {
				agree(t, []float64{e.Value}, []float64{c.truth[name].(float64)}, 1e-5, 0)
			}
			if result.Steps > 20 {
				t.Errorf("took %d steps, which suggests a wrong Jacobian", result.Steps)
			}
		})
	}
}

func TestFitsInArbitraryUnits(t *testing.T) {
	device := open(t)
	points := sas.Points{Q: floats.LogSpan(make([]float64, 60), 0.003, 0.3)}
	for _, scale := range []float64{1e-10, 1e5} {
		truth := settings{"scale": scale, "background": scale / 10, "radius": 41., "radius_pd": 0.23}
		_, values := load(t, "sphere", nil)
		sets := []sas.Dataset{{Data: simulated(t, device, "sphere", truth, points), Values: values}}
		got, _, err := fit(t, device, sets, sas.FitOptions{}, sas.Free{Name: "scale"}, sas.Free{Name: "background"}, sas.Free{Name: "radius"}, sas.Free{Name: "radius_pd"})
		check(t, err)
		for name, e := range got {
			agree(t, []float64{e.Value}, []float64{truth[name].(float64)}, 1e-5, 0)
		}
	}
}

func TestSharedParametersAndBounds(t *testing.T) {
	device := open(t)
	points := sas.Points{Q: floats.Span(make([]float64, 30), 0.002, 0.03)}
	_, values := load(t, "guinier", nil)
	var sets []sas.Dataset
	for _, scale := range []float64{2, 5} {
		sets = append(sets, sas.Dataset{Data: simulated(t, device, "guinier", settings{"rg": 45, "scale": scale}, points), Values: values})
	}
	scales := sas.Free{Name: "scale", Each: true}
	got, result, err := fit(t, device, sets, sas.FitOptions{}, sas.Free{Name: "rg"}, scales)
	check(t, err)
	agree(t, []float64{got["rg"].Value, got["scale.0"].Value, got["scale.1"].Value}, []float64{45, 2, 5}, 1e-6, 0)
	if c := result.Correlations; math.Abs(c[0][0]-1) > 1e-12 || c[0][1] < 0.3 || math.Abs(c[1][2]-c[0][1]*c[0][2]) > 1e-9 {
		t.Errorf("the scales should be correlated only through rg: %v", c)
	}

	got, _, err = fit(t, device, sets, sas.FitOptions{}, sas.Free{Name: "rg", Bounds: &sas.Interval{Min: 50, Max: 70}}, scales)
	check(t, err)
	if e := got["rg"]; !e.AtBound || e.Value < 50 || e.Value > 50.001 || got["scale.0"].AtBound {
		t.Errorf("rg should rest on its bound: %+v", got)
	}

	if _, _, err = fit(t, device, sets, sas.FitOptions{MaxSteps: 1}, sas.Free{Name: "rg"}, scales); !errors.Is(err, sas.ErrNotConverged) {
		t.Errorf("one step gives %v", err)
	}
	sets[1].Data.DI[3] = 0
	if _, _, err = fit(t, device, sets, sas.FitOptions{}, scales); !errors.Is(err, sas.ErrNoUncertainty) {
		t.Errorf("a zero dI gives %v", err)
	}
}
