package sas_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/sas"
)

var (
	targetName = flag.String("target", "c", "the target to test: c, opencl or cuda")
	single     = flag.Bool("single", false, "compare the reference cases in f32, to 1e-3 of the curve's envelope")
)

func open(t testing.TB) *stencilc.Device {
	t.Helper()
	target := map[string]stencilc.Target{"c": stencilc.C, "opencl": stencilc.OpenCL, "cuda": stencilc.CUDA}[*targetName]
	device, err := stencilc.Open(target)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(device.Close)
	return device
}

func shared(t testing.TB, name string) string {
	t.Helper()
	folder := os.Getenv("STENCILC_TESTDATA")
	if folder == "" {
		t.Skip("STENCILC_TESTDATA does not name the folder of reference data")
	}
	return filepath.Join(folder, "sas", name)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readJSON(t testing.TB, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	check(t, json.Unmarshal(text, into))
}

type settings map[string]any

func load(t testing.TB, name string, s settings) (*sas.Model, *sas.Values) {
	t.Helper()
	model, err := sas.Load(name)
	check(t, err)
	values := model.Defaults()
	for name, value := range s {
		check(t, values.Parse(name, fmt.Sprint(value)))
	}
	return model, values
}

func evaluate(t testing.TB, device *stencilc.Device, name string, s settings, p sas.Points, o sas.Options) []float64 {
	t.Helper()
	model, values := load(t, name, s)
	e, err := sas.NewEvaluator(device, model, p, o)
	check(t, err)
	defer e.Close()
	curve, err := e.Evaluate(t.Context(), values)
	check(t, err)
	if n := e.Unconverged(); n > 0 {
		t.Errorf("the smearing of %d points did not converge", n)
	}
	return curve.Float64s()
}

// agree compares two curves, relative to the greatest value within reach points of each.
func agree(t testing.TB, got, want []float64, tolerance float64, reach int) {
	t.Helper()
	worst := 0.0
	for i := range want {
		envelope := max(slices.Max(want[max(i-reach, 0):min(i+reach+1, len(want))]), 1e-300)
		off := math.Abs(got[i]-want[i]) / envelope
		if worst = max(worst, off); !(off <= tolerance) && (!*single || envelope > 1e-30) {
			t.Fatalf("point %d is %v, want %v to %g", i, got[i], want[i], tolerance)
		}
	}
	t.Logf("off by %.1e", worst)
}

func TestReferenceCases(t *testing.T) {
	var expected struct {
		Cases []struct {
			ID, Model, Kind      string
			Parameters           settings
			Cutoff               float64
			Q, Qx, Qy, DQ        []float64
			Intensity, Converged []float64
			SlitLength           float64 `json:"slit_length"`
			SlitWidth            float64 `json:"slit_width"`
		}
	}
	readJSON(t, shared(t, "expected.json"), &expected)
	device := open(t)
	for _, c := range expected.Cases {
		t.Run(strings.ReplaceAll(c.ID, "/", "-"), func(t *testing.T) {
			t.Parallel()
			points := sas.Points{Q: c.Q, Qx: c.Qx, Qy: c.Qy, DQ: c.DQ}
			if c.Kind == "slit" {
				points.SlitLength = slices.Repeat([]float64{c.SlitLength}, len(c.Q))
				points.SlitWidth = slices.Repeat([]float64{c.SlitWidth}, len(c.Q))
			}
			want, tolerance, reach := c.Intensity, 1e-6, 0
			if c.Converged != nil {
				want = c.Converged
			}
			if c.Kind == "slit" || c.Kind == "pinhole" {
				tolerance = 1e-4
			}
			if *single {
				tolerance, reach = 1e-3, 2
			}
			agree(t, evaluate(t, device, c.Model, c.Parameters, points, sas.Options{Cutoff: c.Cutoff, Single: *single}), want, tolerance, reach)
		})
	}
}
