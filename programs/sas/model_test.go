package sas_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc/programs/sas"
)

func TestLamellarInSinglePrecision(t *testing.T) {
	device := open(t)
	points := sas.Points{Q: floats.LogSpan(make([]float64, 600), 1e-6, 1)}
	for _, thickness := range []float64{20, 100} {
		got := evaluate(t, device, "lamellar", settings{"thickness": thickness, "background": 0}, points, sas.Options{Single: true})
		for i, q := range points.Q {
			factor, phase := 8e-4*math.Pi*25/(thickness*q*q*q*q), q*thickness/2
			if want := factor * math.Pow(math.Sin(phase), 2); !(math.Abs(got[i]-want) <= 1e-5*factor*min(phase*phase, 1)) {
				t.Fatalf("at thickness %v and q %v: got %v, want %v", thickness, q, got[i], want)
			}
		}
	}
}

func TestWidthAloneDisperses(t *testing.T) {
	device := open(t)
	points := sas.Points{Q: []float64{0.01, 0.0898}} // the second is a zero of the bare sphere
	alone := evaluate(t, device, "sphere", settings{"radius_pd": 0.1}, points, sas.Options{})
	full := settings{"radius_pd": 0.1, "radius_pd_n": 35, "radius_pd_nsigma": 3, "radius_pd_type": "gaussian"}
	agree(t, alone, evaluate(t, device, "sphere", full, points, sas.Options{}), 0, 0)
	if bare := evaluate(t, device, "sphere", nil, points, sas.Options{}); alone[1] < 100*bare[1] {
		t.Errorf("dispersity should fill the minimum: %v against %v", alone, bare)
	}
}

func TestSumsAndProducts(t *testing.T) {
	q := []float64{0.01, 0.02, 0.05}
	got := evaluate(t, open(t), "guinier + guinier*power_law",
		settings{"scale": 2, "background": 1, "C_scale": 3, "C_rg": 10, "AB_scale": 0.5, "A_rg": 20, "B_power": 1}, sas.Points{Q: q}, sas.Options{})
	var want []float64
	for _, q := range q {
		want = append(want, 2*(3*math.Exp(-100*q*q/3)+0.5*math.Exp(-400*q*q/3)/q)+1)
	}
	agree(t, got, want, 1e-12, 0)
}

func TestChargedSpheres(t *testing.T) {
	device := open(t)
	points := sas.Points{Q: []float64{0.002, 0.02, 0.075, 0.2}}
	at := func(name string, s settings) []float64 { return evaluate(t, device, name, s, points, sas.Options{}) }
	// Computed with sasmodels: one case whose cores are rescaled, and one whose cores touch.
	agree(t, at("hayter_msa", nil), []float64{0.0723919658, 0.135368434, 1.071467, 1.00350732}, 1e-6, 0)
	agree(t, at("hayter_msa", settings{"concentration_salt": 0.5, "volfraction": 0.2}), []float64{0.150089023, 0.159584115, 0.362831933, 0.913610308}, 1e-6, 0)

	hard := at("hardsphere", settings{"radius_effective": 300, "volfraction": 0.3})
	agree(t, at("hayter_msa", settings{"radius_effective": 300, "volfraction": 0.3, "charge": 1e-6}), hard, 1e-5, 0)
	agree(t, at("hayter_msa", settings{"radius_effective": 300, "volfraction": 0.3, "concentration_salt": 5}), hard, 1e-4, 0)
	agree(t, at("hayter_msa", settings{"volfraction": 0}), []float64{1, 1, 1, 1}, 1e-5, 0)
}

// mean is the weighted mean of Guinier's law for rg 60 over a grid on a rectangle, which place maps to q.
func mean(place func(x, y float64) (q, weight float64)) float64 {
	const n = 600
	var sum, total float64
	for i := range n * n {
		q, weight := place((float64(i%n)+0.5)/n, (float64(i/n)+0.5)/n)
		sum, total = sum+weight*math.Exp(-1200*q*q), total+weight
	}
	return sum / total
}

func TestSmearingMatchesDirectSums(t *testing.T) {
	device := open(t)
	smeared := func(p sas.Points) []float64 {
		return evaluate(t, device, "guinier", settings{"background": 0}, p, sas.Options{})
	}
	var p sas.Points
	var want []float64
	for _, c := range [][4]float64{
		{0.03, 0, 0, 0}, {0.03, 0.005, 0, 0}, {0.004, 0.01, 0, 0}, {0.03, 0, 0.1, 0}, {0.03, 0, 0, 0.01}, {0.01, 0, 0, 0.03},
		{0.03, 0, 0.1, 1e-5}, {0.03, 0, 0.002, 0.02}, {0.01, 0, 0.04, 0.03}, {0.02, 0, 0.02, 0.02},
	} {
		q, sigma, length, width := c[0], c[1], c[2], c[3]
		p.Q, p.DQ, p.SlitLength, p.SlitWidth = append(p.Q, q), append(p.DQ, sigma), append(p.SlitLength, length), append(p.SlitWidth, width)
		want = append(want, mean(func(x, y float64) (float64, float64) {
			if z := 5.5*x - 2.5; sigma > 0 {
				return q + z*sigma, math.Exp(-z * z / 2)
			}
			return math.Hypot(q+(2*x-1)*width, y*length), 1
		}))
	}
	agree(t, smeared(p), want, 1e-5, 0)

	want = []float64{mean(func(x, y float64) (float64, float64) {
		sin, cos := math.Sincos(2 * math.Pi * y)
		return math.Hypot(0.05+3*x*cos*0.02, 3*x*sin*0.004), x * math.Exp(-4.5*x*x)
	})}
	pixels := sas.Points{Qx: []float64{0.05, -0.03}, Qy: []float64{0, 0.04}, DQParallel: []float64{0.02, 0.02}, DQPerpendicular: []float64{0.004, 0.004}}
	agree(t, smeared(pixels), slices.Repeat(want, 2), 2e-4, 0)
}
