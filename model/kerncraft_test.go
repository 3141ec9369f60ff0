package model_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/model/workload"
)

// reference is one of Kerncraft's predictions.
type reference struct {
	Kernel, Machine, Predictor string
	Constants                  map[string]int64
	Cores                      int
	Flops, Cycles              map[string]float64
	Penalty                    float64
	Roofline                   struct {
		Bottleneck string
		Rate       float64 `json:"it_per_s"`
	}
	ECM *struct {
		Overlapping      float64 `json:"T_OL"`
		NonOverlapping   float64 `json:"T_nOL"`
		Total, Multicore float64
		Saturation       float64 `json:"saturation_cores"`
	}
}

func (r reference) String() string {
	return fmt.Sprintf("%s on %d cores of %s at %v by %s", r.Kernel, r.Cores, r.Machine, r.Constants, r.Predictor)
}

// shared returns the path of a file among the data that is not part of the repository.
func shared(t *testing.T, names ...string) string {
	t.Helper()
	root := os.Getenv("STENCILC_TESTDATA")
	if root == "" {
		t.Skip("STENCILC_TESTDATA is not set, and Kerncraft's machine files are not part of the repository")
	}
	return filepath.Join(append([]string{root}, names...)...)
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*math.Abs(want) }

// eachReference predicts the cases of one predictor. Where a case has in-core times, it takes those as given.
func eachReference(t *testing.T, predictor string, check func(reference, *model.Prediction)) {
	var expected struct{ Cases []reference }
	if err := json.Unmarshal(read(t, shared(t, "model", "expected.json")), &expected); err != nil {
		t.Fatal(err)
	}
	loaded, plans, cases := map[string]*machines.Machine{}, map[string]*loop.Plan{}, 0
	for _, r := range expected.Cases {
		if r.Predictor != predictor {
			continue
		}
		if loaded[r.Machine] == nil {
			loaded[r.Machine] = machine(t, shared(t, "model", "machines", r.Machine+".yml"))
		}
		m := loaded[r.Machine]
		// Kerncraft splits Zen 2's last cache over eight cores, although only four share it.
		if last := m.Levels[len(m.Levels)-2]; min(r.Cores, m.CoresPerDomain) > last.CoresPerGroup && r.Kernel == "3d-7pt" {
			continue
		}
		if plans[r.Kernel+r.Machine] == nil {
			path := shared(t, "model", "kernels", r.Kernel+".c")
			plans[r.Kernel+r.Machine] = lower(t, compile(t, path, string(read(t, path))), m, "plain")
		}
		o := model.Options{Machine: m, Cores: r.Cores, Predictor: map[string]model.Predictor{"LC": model.LayerConditions, "SIM": model.Simulation}[predictor]}
		if r.ECM != nil {
			o.InCore = func(s *workload.Sweep) (model.InCore, error) {
				perLine := float64(m.LineSize) / float64(s.Cell.Size())
				return model.InCore{Overlapping: r.ECM.Overlapping / perLine, NonOverlapping: r.ECM.NonOverlapping / perLine}, nil
			}
		}
		p := predict(t, plans[r.Kernel+r.Machine], o, r.Constants)
		if got := p.Flops; !maps.Equal(got, r.Flops) {
			t.Errorf("%v: flops are %v, want %v", r, got, r.Flops)
		}
		check(r, p)
		cases++
	}
	if cases < 60 {
		t.Errorf("only %d cases were checked", cases)
	}
}

func TestLayerConditionsEqualKerncraft(t *testing.T) {
	eachReference(t, "LC", func(r reference, p *model.Prediction) {
		s := p.Sweeps[0]
		expect := func(what string, got, want float64) {
			if !near(got, want, 1e-3) {
				t.Errorf("%v: %s is %v, want %v", r, what, got, want)
			}
		}
		for _, transfer := range s.Transfers {
			expect(transfer.Level, transfer.Cycles, r.Cycles[transfer.Level])
		}
		expect("the penalty", s.Penalty, r.Penalty)
		if s.Roofline.Bottleneck != "CPU" {
			expect("the roofline", p.RooflineMLUPS()*1e6, r.Roofline.Rate)
			if s.Roofline.Bottleneck != r.Roofline.Bottleneck {
				t.Errorf("%v: the roofline is set by %s, want %s", r, s.Roofline.Bottleneck, r.Roofline.Bottleneck)
			}
		}
		if r.ECM != nil {
			expect("the total", s.Total, r.ECM.Total)
			expect("the saturation", float64(s.Saturation), r.ECM.Saturation)
			expect("the speed", p.MLUPS()*1e6, float64(p.Machine.Clock)*s.PerLine/r.ECM.Multicore)
		}
	})
}

func TestSimulationIsCloseToKerncraft(t *testing.T) {
	eachReference(t, "SIM", func(r reference, p *model.Prediction) {
		got, want := 0.0, 0.0
		for _, transfer := range p.Sweeps[0].Transfers {
			got, want = got+transfer.Cycles, want+r.Cycles[transfer.Level]
		}
		if !near(got, want, 0.1) {
			t.Errorf("%v: %v, want %v", r, p.Sweeps[0].Notation(), r.Cycles)
		}
	})
}

func TestStencilAndCKernelsGetOneAnalysis(t *testing.T) {
	m := machine(t, shared(t, "model", "machines", "Example_SandyBridgeEP_E5-2680.yml"))
	for stencil, c := range map[string]string{"seed2d.stencil": "2d-5pt.c", "seed3d.stencil": "3d-7pt.c"} {
		for _, sizes := range []map[string]int64{{"M": 30, "N": 50}, {"M": 20, "N": 200}, {"M": 300, "N": 1500}} {
			for _, predictor := range []model.Predictor{model.LayerConditions, model.Simulation} {
				describe := func(path string) string {
					plan := lower(t, compile(t, path, string(read(t, path))), m, "plain")
					p := predict(t, plan, model.Options{Machine: m, Predictor: predictor}, sizes)
					return fmt.Sprintf("%v %v %.6g %.6g", p.Sweeps[0].Flops, p.Sweeps[0].Notation(), p.MLUPS(), p.RooflineMLUPS())
				}
				if a, b := describe(shared(t, "examples", stencil)), describe(shared(t, "model", "kernels", c)); a != b {
					t.Errorf("at %v by %s, %s gets %s but %s gets %s", sizes, predictor, stencil, a, c, b)
				}
			}
		}
	}
}
