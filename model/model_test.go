package model_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/model/workload"
)

const (
	textbook = "testdata/textbook.yml"
	probed   = "epyc-zen5"
	cross    = `kernel cross(a, b: f64[M, N], s: f64) { b[y, x] = s * (a[y, x-1] + a[y, x+1] + a[y-1, x] + a[y+1, x]) }`
	heat     = `kernel heat(u: f64[N, N, N], steps: i64 = 32) {
		repeat steps { u[z, y, x] = 0.1 * (u[z-1, y, x] + u[z+1, y, x] + u[z, y-1, x] + u[z, y+1, x] + u[z, y, x-1] + u[z, y, x+1]) }
	}`
)

// setting is a prediction to make. A source that does not start with "kernel" is C.
type setting struct {
	source, machine, schedule string
	sizes                     map[string]int64
	model.Options
}

func (s setting) predict(t *testing.T) *model.Prediction {
	t.Helper()
	name := "test.c"
	if strings.HasPrefix(s.source, "kernel") {
		name = "test.stencil"
	}
	if s.Machine == nil {
		s.Machine = machine(t, cmp.Or(s.machine, textbook))
	}
	return predict(t, lower(t, compile(t, name, s.source), s.Machine, cmp.Or(s.schedule, "plain")), s.Options, s.sizes)
}

func square(n int64) map[string]int64 { return map[string]int64{"M": n, "N": n} }

// lines is the loads and the stores that arrive at a level for a unit of work.
func lines(p *model.Prediction, level int) [2]float64 {
	s := p.Sweeps[0]
	t, scale := s.Transfers[level], s.PerLine/float64(p.Machine.LineSize)
	return [2]float64{t.Loads * scale, t.Stores * scale}
}

func TestECMOfAFivePointStencil(t *testing.T) {
	p := setting{source: cross, sizes: square(4000)}.predict(t)
	s := p.Sweeps[0]
	// Eight loads at two a cycle, five lines at two cycles, and three lines at 16 bytes a cycle.
	if got := s.Notation(); !strings.HasSuffix(got, "|| 4.0 | 10.0 | 12.0}") || !near(s.Total, 26, 1e-6) || s.Saturation != 4 {
		t.Errorf("got %s = %v, saturated by %d cores", got, s.Total, s.Saturation)
	}
	if want := 2e3 * 8 / 26; !near(p.MLUPS(), want, 1e-6) {
		t.Errorf("got %v MLUP/s, want %v", p.MLUPS(), want)
	}
	if want := 15e3 / 24; !near(p.RooflineMLUPS(), want, 1e-6) || s.Roofline.Bottleneck != "MEM" {
		t.Errorf("the roofline is %v by %s, want %v by MEM", p.RooflineMLUPS(), s.Roofline.Bottleneck, want)
	}
	scaling := must[[]*model.Prediction](t)(p.Scaling(8))
	if len(scaling) != 4 || !near(scaling[3].MLUPS(), 32e3/24, 1e-6) {
		t.Errorf("four cores reach %v MLUP/s, not the bandwidth of memory", scaling[len(scaling)-1].MLUPS())
	}
}

func TestLayerConditionsSayWhereTheyBreak(t *testing.T) {
	for n, want := range map[int64]float64{1024: 2, 1025: 4} {
		p := setting{source: cross, sizes: map[string]int64{"M": 9000, "N": n}}.predict(t)
		rows := p.Conditions(p.Sweeps[0])[0]
		if first := rows.Caches[0]; lines(p, 0)[0] != want || first.Holds != (want == 2) || rows.Describe(first) != "N=1024" || rows.Along != "y" {
			t.Errorf("at N=%d: %v lines, and %+v", n, lines(p, 0), rows)
		}
	}
	p := setting{source: heat, sizes: square(700)}.predict(t)
	conditions := p.Conditions(p.Sweeps[0])
	if got := conditions[1].Caches[1].Largest; !slices.Equal(got, []int64{362}) {
		t.Errorf("four planes fit 4 MiB up to %v, want 362", got)
	}
	verdict := p.Judge(p.Sweeps[0], conditions)
	if advice := strings.Join(verdict.Advice, " "); !strings.Contains(verdict.Bottleneck, "memory") || !strings.Contains(advice, "at most N=362") || !strings.Contains(advice, "Block in time") {
		t.Errorf("got %+v", verdict)
	}
}

func TestKernelsThatKerncraftRejects(t *testing.T) {
	const loops = "for (int y = 1; y < M - 1; y++) for (int x = 1; x < N - 1; x++) "
	for name, c := range map[string]struct {
		source string
		flops  workload.Flops
		memory [2]float64
	}{
		"a component innermost": {"double a[M][N][1], b[M][N][1];" + loops + "b[y][x][0] = a[y-1][x][0] + a[y+1][x][0];", workload.Flops{"+": 1}, [2]float64{2, 1}},
		"three components":      {"double a[M][N][3], b[M][N];" + loops + "b[y][x] = a[y][x][0] * a[y][x][2];", workload.Flops{"*": 1}, [2]float64{4, 1}},
		"mixed types":           {"float a[M][N]; double b[M][N];" + loops + "b[y][x] = 2 * a[y][x];", workload.Flops{"*": 1}, [2]float64{1.5, 1}},
		"calls":                 {"double a[M][N], b[M][N];" + loops + "b[y][x] = exp(sqrt(a[y][x]));", workload.Flops{"exp": 1, "sqrt": 1}, [2]float64{2, 1}},
		"a choice":              {"double a[M][N], b[M][N];" + loops + "b[y][x] = a[y][x] > 0 ? a[y][x] : -a[y][x];", workload.Flops{">": 1, "-": 1}, [2]float64{2, 1}},
		"a transpose":           {"double a[N][M], b[M][N];" + loops + "b[y][x] = a[x][y];", workload.Flops{}, [2]float64{2, 1}},
		"a flat array":          {"double a[M*N], b[M*N];" + loops + "b[y*N+x] = a[(y-1)*N+x] - a[(y+1)*N+x];", workload.Flops{"-": 1}, [2]float64{2, 1}},
		"a recurrence":          {"double a[M][N];" + loops + "a[y][x] = a[y][x-1] + a[y-1][x];", workload.Flops{"+": 1}, [2]float64{1, 1}},
		"a sum and a store":     {"double a[M][N], b[M][N], s;" + loops + "{ s += a[y][x]; b[y][x] = 2 * a[y][x]; }", workload.Flops{"+": 1, "*": 1}, [2]float64{2, 1}},
	} {
		for _, predictor := range []model.Predictor{model.LayerConditions, model.Simulation} {
			p := setting{source: c.source, sizes: square(3001), Options: model.Options{Predictor: predictor}}.predict(t)
			got := lines(p, 1)
			if !maps.Equal(p.Sweeps[0].Flops, c.flops) || !near(got[0], c.memory[0], 0.15) || !near(got[1], c.memory[1], 0.15) {
				t.Errorf("%s by %s: flops %v and lines %v, want %v and %v", name, predictor, p.Sweeps[0].Flops, got, c.flops, c.memory)
			}
			if p.MLUPS() < 10 || p.MLUPS() > p.RooflineMLUPS()*2 {
				t.Errorf("%s by %s: %v MLUP/s beside a roofline of %v", name, predictor, p.MLUPS(), p.RooflineMLUPS())
			}
		}
	}
}

func TestInCoreTimeFollowsTheCode(t *testing.T) {
	for _, c := range []struct {
		body, schedule string
		busiest        model.Unit
		ol, nol        float64
	}{
		{"b[x] = a[x] / (a[x] + 2)", "plain", model.Divider, 16, 1},
		{"b[x] = a[x] + a[x+4] + a[x+8] + a[x+12]", "plain,vector=16", model.Issue, 10, 8},
		{"b[x] = ((((((a[x]*s + s)*s + s)*s + s)*s + s)*s + s)*s + s) * a[x]", "plain", model.Arithmetic, 7, 1},
	} {
		source := "kernel k(a, b: f64[N], s: f64) { " + c.body + " }"
		got := setting{source: source, schedule: c.schedule, sizes: square(1000)}.predict(t).Sweeps[0].InCore
		if got.Busiest != c.busiest || !near(got.Overlapping, c.ol, 0.45) || got.NonOverlapping != c.nol {
			t.Errorf("%s: got %+v", c.body, got)
		}
	}
}

func TestSchedulesChangeTheTraffic(t *testing.T) {
	memory := func(schedule string, n int64) [2]float64 {
		return lines(setting{source: heat, schedule: schedule, sizes: square(n)}.predict(t), 1)
	}
	if whole, tiled := memory("plain", 700), memory("plain,tile=700x50x700", 700); whole[0] != 4 || !near(tiled[0], 2.04, 0.02) {
		t.Errorf("memory loads %v lines without tiles and %v with them, want 4 and a little over 2", whole[0], tiled[0])
	}
	if got := memory("plain,stream=on", 300); got != [2]float64{1, 1} {
		t.Errorf("streaming stores leave %v, want one line in and one out", got)
	}
	if got := memory("depth=8,tile=4x16x300", 300); !near(got[1], 1.0/8, 0.1) {
		t.Errorf("eight steps in one pass store %v lines, want an eighth", got[1])
	}
}

// A probed machine must give back what it measured, for the kernels that it was measured with.
func TestProbedMachinesReproduceTheirCurves(t *testing.T) {
	const triad = `kernel triad(a, b, c, d: f64[N], steps: i64 = 1000) { repeat steps { a[i] = b[i] + c[i] * d[i] } }`
	for _, name := range machines.Bundled() {
		m := machine(t, name)
		plan, curve := lower(t, compile(t, "triad.stencil", triad), m, "plain"), m.Benchmarks.Curves[0]
		var misses []float64
		for i, size := range curve.Sizes {
			p := predict(t, plan, model.Options{Machine: m}, square(int64(size/32)))
			misses = append(misses, math.Abs(p.MLUPS()*32e6/float64(curve.Results["triad"][i])-1))
		}
		if slices.Sort(misses); misses[len(misses)/2] > 0.1 {
			t.Errorf("%s: the median error is %.0f%%", name, 100*misses[len(misses)/2])
		}
	}
}

func TestCalibrationFindsTheOverlapThatMadeTheTimes(t *testing.T) {
	m, truth := machine(t, probed), machine(t, probed)
	truth.Overlap = &machines.Overlap{
		Crowding: machines.ByCores{One: 1.5, All: 1.5}, Memory: machines.ByCores{One: 1, All: 1},
		Loads: 1.3, Transfers: 1, Near: 0.6, Far: 1, WaitingLoads: 1.5, Power: 5, Row: 1, RowInstructions: 1, Barrier: 1, Exchange: 1,
	}
	plan := lower(t, compile(t, "heat.stencil", heat), m, "plain")
	var observations []model.Observation
	for n := int64(12); n < 400; n += n / 8 {
		on := func(m *machines.Machine) *model.Prediction {
			return predict(t, plan, model.Options{Machine: m}, square(n))
		}
		observations = append(observations, model.Observation{Prediction: on(m), Measured: on(truth).Seconds})
	}
	observations[5].Measured *= 10 // as if it had been disturbed
	m.Overlap = model.Calibrate(observations)
	for _, n := range []int64{20, 55, 100, 350} {
		got, want := predict(t, plan, model.Options{Machine: m}, square(n)), predict(t, plan, model.Options{Machine: truth}, square(n))
		if !near(got.Seconds, want.Seconds, 0.06) {
			t.Errorf("at %d a call takes %v s, want %v, with %+v", n, got.Seconds, want.Seconds, m.Overlap)
		}
	}
}

func TestThreadsCostTimeOnSmallGridsOnly(t *testing.T) {
	gain := func(n int64) float64 {
		on := func(cores int) float64 {
			return setting{source: heat, machine: probed, schedule: "plain,grain=1", sizes: square(n), Options: model.Options{Cores: cores}}.predict(t).MLUPS()
		}
		return on(2) / on(1)
	}
	if small, large := gain(8), gain(80); small > 1 || large < 1.5 || large > 2.5 {
		t.Errorf("a second core multiplies the speed by %.2f on a small grid and %.2f on a large one", small, large)
	}
}

func TestTheDefaultScheduleBeatsPlainAndScales(t *testing.T) {
	speed := func(schedule string, cores int) float64 {
		return setting{source: heat, machine: probed, schedule: schedule, sizes: square(384), Options: model.Options{Cores: cores}}.predict(t).MLUPS()
	}
	if plain, one, two := speed("plain", 2), speed("default", 1), speed("default", 2); two < 2*plain || two < 1.5*one {
		t.Errorf("two cores reach %v MLUP/s, against %v on one and %v without blocking", two, one, plain)
	}
}

func TestABlockOfPointsSharesTheLinesOfAProduct(t *testing.T) {
	const product = "kernel product(c, a, b: f64[N, N]) { c[i, j] = sum(a[i, k] * b[k, j] for k) }"
	for _, name := range []string{probed, "h100"} {
		// One point at a time would fetch a cell of b, if not a line, for every term.
		s := setting{source: product, machine: name, schedule: "default", sizes: square(4000)}.predict(t).Sweeps[0]
		if got := s.Transfers[len(s.Transfers)-1].Loads; got > 4 {
			t.Errorf("on %s a term loads %v bytes from memory", name, got)
		}
	}
}

func TestGPU(t *testing.T) {
	m := machines.EstimateGPU(machines.GPUReport{
		Name: "imagined", Units: 100, Clock: 1.5e9, CacheBytes: 40 << 20, Memory: 1e12,
		Limits: machines.GPU{API: "cuda", Capability: "9.0", GroupThreads: 1024, GroupSharedBytes: 200 << 10},
	})
	on := func(schedule string, n int64) (*model.Prediction, string) {
		p := setting{source: heat, schedule: schedule, sizes: square(n), Options: model.Options{Machine: m}}.predict(t)
		return p, p.Judge(p.Sweeps[0], p.Conditions(p.Sweeps[0])).Bottleneck
	}
	// A store does not fetch its line, so a point moves 16 bytes at nine tenths of the peak.
	large, limit := on("plain", 512)
	if !near(large.MLUPS(), 0.9e6/16, 0.1) || limit != "memory bandwidth" {
		t.Errorf("a large grid gets %v MLUP/s, limited by %s", large.MLUPS(), limit)
	}
	if small, limit := on("plain", 16); !strings.Contains(limit, "launch") || small.Sweeps[0].Launch.Waves >= 1 || small.Sweeps[0].Launch.Count != 32 {
		t.Errorf("a small grid is limited by %s, with %+v", limit, small.Sweeps[0].Launch)
	}
	blocked, _ := on("depth=4", 512)
	if l := blocked.Sweeps[0].Launch; blocked.MLUPS() < 1.5*large.MLUPS() || l.Count != 8 || l.SharedBytes == 0 || l.Shared == 0 {
		t.Errorf("four steps to a launch get %v MLUP/s, with %+v", blocked.MLUPS(), l)
	}
}

func TestAMissingValueIsAnErrorOnlyWhenItIsNeeded(t *testing.T) {
	text := string(read(t, textbook))
	try := func(old, replacement string, n int64) error {
		m := must[*machines.Machine](t)(machines.Parse("edited.yml", []byte(strings.Replace(text, old, replacement, 1))))
		plan := lower(t, compile(t, "cross.stencil", cross), m, "plain")
		_, err := model.Predict(plan, model.Options{Machine: m, Values: valuesOf(plan.Kernel, square(n))})
		return err
	}
	for _, c := range []struct {
		old, key string
		n        int64
	}{
		{"2 GHz", "clock", 10},
		{"4096", "memory hierarchy.L2.cache per group.sets", 10},
		{"[10 GB/s, 21.333333333 GB/s]", "benchmarks.measurements.MEM.1.results.copy", 4000},
		{"[10 GB/s, 21.333333333 GB/s]", "", 100},
		{"{total: 16, FMA: 16, ADD: 8, MUL: 8}", "", 4000},
	} {
		err := try(c.old, "INFORMATION_REQUIRED", c.n)
		if missing, ok := errors.AsType[*machines.MissingError](err); (err == nil) != (c.key == "") || err != nil && (!ok || missing.Key != c.key) {
			t.Errorf("without %s at size %d: got %v, want the key %q", c.old, c.n, err, c.key)
		}
	}
}

func TestSummaries(t *testing.T) {
	m := machine(t, textbook)
	for source, want := range map[string]string{
		cross: "4 flops, 24 bytes, memory bandwidth",
		heat:  "6 flops, 24 bytes, memory bandwidth",
		`kernel k(f: f64[2, N]) { forall x { let g[q] = f[q, x-q]; f[q, x] = g[q] * sum(g[r] for r) } }`: "3 flops, 48 bytes, memory bandwidth",
		`kernel k(c, a, b: f32[N, N]) { c[i, j] = sum(a[i, k] * b[k, j] for k) }`:                        "16384 flops, 16 bytes, arithmetic",
		`kernel k(a: f64[N]) { a[i] = a[i] * 2; if a[0] < 5 { k(a); k(a) } }`:                            "1 flops, 16 bytes, memory bandwidth",
	} {
		s := model.Summarise(compile(t, "test.stencil", source), m)[0]
		if got := fmt.Sprintf("%v flops, %v bytes, %s", s.Flops, s.Bytes, s.Bottleneck); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}
