package present_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/model/present"
	"github.com/stencilc/stencilc/schedule"
)

func open(t *testing.T, name string) *machines.Machine {
	m, err := machines.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// predict gives every size, and every integer parameter without a default, the value n.
func predict(t *testing.T, k *ir.Kernel, spec string, o model.Options, n int64) *model.Prediction {
	t.Helper()
	target, hardware := model.Target(o.Machine)
	plan, err := schedule.Lower(k, schedule.Options{Target: target, Hardware: hardware, Spec: spec})
	if err != nil {
		t.Fatal(err)
	}
	o.Values = map[*ir.Var]ir.Value{}
	for _, v := range k.Sizes {
		o.Values[v] = ir.Value{Int: n}
	}
	for _, p := range k.Params {
		if v := p.Scalar; v != nil && v.Default == nil && v.Type.IsInteger() {
			o.Values[v] = ir.Value{Int: n}.Fit(v.Type)
		}
	}
	p, err := model.Predict(plan, o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// everyForm spells a prediction in all its forms, none of which may hold a number that is not finite.
func everyForm(t *testing.T, what string, p *model.Prediction, withPage bool) {
	t.Helper()
	if len(p.Sweeps) == 0 || p.Updates == 0 {
		return
	}
	r, err := present.New(p, "any")
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	if _, err := json.Marshal(r); err != nil || !(r.MLUPS > 0) || r.Bottleneck == "" {
		t.Errorf("%s: %v in\n%s", what, err, r.Text())
	}
	if !withPage {
		return
	}
	page, err := r.HTML()
	if bad := regexp.MustCompile(`.*(NaN|Inf\b).*`).Find(page); err != nil || bad != nil {
		t.Errorf("%s: %v: %s", what, err, bad)
	}
}

func someMachines(t *testing.T) []*machines.Machine {
	all := []*machines.Machine{open(t, "../testdata/textbook.yml"), machines.EstimateCPU(), machines.EstimateGPU(machines.GPUReport{
		Units: 20, Limits: machines.GPU{API: "opencl", GroupThreads: 256, GroupSharedBytes: 32 << 10},
	})}
	for _, name := range machines.Bundled() {
		all = append(all, open(t, name))
	}
	return all
}

func TestEveryExampleHasAModel(t *testing.T) {
	files, _ := filepath.Glob("../../examples/*.stencil")
	if len(files) == 0 {
		t.Fatal("found no examples")
	}
	all := someMachines(t)
	for i, file := range files {
		program, err := dsl.Compile(file, os.ReadFile, dsl.Options{Real: ir.F64})
		if err != nil {
			t.Fatal(err)
		}
		for j, m := range all {
			for _, spec := range []string{"plain", "default"} {
				p := predict(t, program.Kernels[len(program.Kernels)-1], spec, model.Options{Machine: m, Cores: min(m.Cores(), 2)}, 300)
				what := fmt.Sprintf("%s, %s on %s", file, spec, m.Name())
				everyForm(t, what, p, spec == "plain" && j == i%len(all))
				// Fusion and algebra save some work, and blocks in time much traffic, but nothing saves it all.
				if ratio := p.MLUPS() / p.RooflineMLUPS(); !(ratio > 1e-5 && ratio < 4) {
					t.Errorf("%s: %v MLUP/s beside a roofline of %v", what, p.MLUPS(), p.RooflineMLUPS())
				}
			}
		}
	}
}

func TestRandomProgramsHaveAModel(t *testing.T) {
	all := someMachines(t)
	for family, programs := range progen.Families() {
		for seed := range 30 {
			source := programs.Example(seed)
			k, err := progen.Compile(source)
			if err != nil {
				t.Fatal(err)
			}
			random, m := rand.New(rand.NewPCG(uint64(seed), 0)), all[seed%len(all)]
			target, _ := model.Target(m)
			spec := []string{"plain", "default", schedule.Random(target, random)}[random.IntN(3)]
			o := model.Options{Machine: m, Cores: 1 + random.IntN(min(m.Cores(), 2))}
			n := []int64{1, 3, 8, 40, 1000, 1 << 20}[random.IntN(6)]
			if n <= 8 {
				o.Predictor = model.Simulation
			}
			everyForm(t, fmt.Sprintf("%s %d, %s on %s at %d:\n%s", family, seed, spec, m.Name(), n, source), predict(t, k, spec, o, n), seed == 0)
		}
	}
}

func TestNamesFromFilesStayText(t *testing.T) {
	const markup = `=<script>alert("x")</script>`
	m := open(t, "../testdata/textbook.yml")
	m.ModelName = markup
	m.Benchmarks.Measurements[markup], m.Memory().Name = m.Benchmarks.Measurements["MEM"], markup
	program, err := dsl.Compile(markup, func(string) ([]byte, error) {
		return []byte("kernel k(a, b: f64[N, N]) { b[y, x] = a[y-1, x] + a[y+1, x] }"), nil
	}, dsl.Options{Real: ir.F64})
	if err != nil {
		t.Fatal(err)
	}
	var c present.Comparison
	for _, n := range []int64{20, 300, 4000} {
		p := predict(t, program.Kernels[0], "plain", model.Options{Machine: m}, n)
		c.Add(p, markup, p.MLUPS()/(1+float64(n)/1e4), 0)
	}
	page, err := c.HTML()
	if text := string(page); err != nil || strings.Contains(text, "<script") || strings.Contains(text, "http") || strings.Count(text, "<svg") != 4 {
		t.Errorf("%v: the page is not four charts that stand alone:\n%s", err, page)
	}
	for _, want := range []string{"&lt;script&gt;", "L1: reuse along y", "L2: all the data", "median error is 3.0%"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	records, err := csv.NewReader(strings.NewReader(string(c.CSV()))).ReadAll()
	if err != nil || len(records) != 4 {
		t.Fatalf("%v: %s", err, c.CSV())
	}
	for _, record := range records {
		for _, cell := range record {
			if strings.HasPrefix(cell, "=") {
				t.Errorf("a spreadsheet would take %q for a formula", cell)
			}
		}
	}
}
