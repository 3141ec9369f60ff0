package model_test

import (
	"testing"

	"github.com/stencilc/stencilc/model"
)

const side = 4000

// moved is the cells of 8 bytes that a whole call loads from memory and stores there, for each cell of its grid.
func moved(p *model.Prediction) (loads, stores float64) {
	for _, s := range p.Sweeps {
		memory := s.Transfers[len(s.Transfers)-1]
		loads, stores = loads+memory.Loads*s.Iterations(), stores+memory.Stores*s.Iterations()
	}
	return loads / (8 * side * side), stores / (8 * side * side)
}

const relaxation = `kernel k(u, f: f64[N, N], residual: f64[]) {
	repeat colour in 0..2 {
		forall y, x if (y + x) % 2 == colour { u[y, x] = u[y-1, x] + u[y+1, x] + u[y, x-1] + u[y, x+1] + f[y, x] }
	}
	residual[] = max(abs(f[y, x] + u[y-1, x] + u[y+1, x]) for y, x)
}`

func TestTrafficOfAWholeCall(t *testing.T) {
	const (
		pipeline = `kernel k(a, c: f64[N, N]) { var b: f64[N, N]; b[y, x] = 2 * a[y, x]; c[y, x] = b[y-1, x] + b[y+1, x] }`
		rows     = `kernel k(a, b, c, d: f64[N, N], total: f64[N]) {
			total[y] = sum(a[y, x] for x)
			b[y, x] = a[y, x] * c[y, x] / total[y]
			d[y, x] = b[y, x] + total[y]
		}`
		staggered = `kernel k(e, h: f64[N, N]) { repeat 8 { h[y, x] = h[y, x] + e[y+1, x] - e[y, x]; e[y, x] = e[y, x] + h[y, x] - h[y-1, x] } }`
		extremes  = `kernel k(a: f64[N, N], lo, hi: f64[]) { lo[] = min(a[y, x] for y, x); hi[] = max(a[y, x] for y, x) }`
		columns   = `kernel k(a: f64[N * N, 1], total: f64[1]) { total[x] = sum(a[y, x] for y) }`
		down      = `kernel k(a: f64[N, N]) { repeat y in 1..N { a[y, x] = 0.5 * a[y-1, x] + a[y, x] } }`
		along     = `kernel k(a: f64[N, N]) { repeat x in 1..N { a[y, x] = 0.5 * a[y, x-1] + a[y, x] } }`
		iterated  = `kernel k(a: f64[N, N]) { repeat 100 { a[y, x] = a[y, x] * a[y, x] + 0.25 } }`
	)
	for _, c := range []struct {
		name, source, machine, schedule string
		loads, stores                   float64
	}{
		{"sweeps apart", relaxation, probed, "chain=off", 6, 2},
		{"a chain", relaxation, probed, "default", 2, 1},
		{"a field that stays in the cache", pipeline, probed, "default", 2, 1},
		{"rows of a team", rows, "h100", "default", 2, 2},
		{"two sweeps in a block of steps", staggered, "h100", "depth=4", 4, 4},
		{"two totals of one field", extremes, probed, "default", 1, 0},
		{"two totals of one field", extremes, "h100", "default", 1, 0},
		{"a long column", columns, probed, "default", 1, 0},
		{"a recurrence down the columns", down, probed, "default", 1, 1},
		{"a recurrence down the columns", down, "h100", "default", 1, 1},
		{"a recurrence along the rows", along, probed, "default", 1, 1},
		{"a recurrence along the rows", along, "h100", "default", 1, 1},
		{"steps of one cell", iterated, "h100", "default", 1, 1},
	} {
		loads, stores := moved(setting{source: c.source, machine: c.machine, schedule: c.schedule, sizes: square(side)}.predict(t))
		// The last cache keeps a little of the grid from one call to the next.
		if !near(loads, c.loads, 0.15) || !near(stores+0.1, c.stores+0.1, 0.15) {
			t.Errorf("%s on %s: %.2f loads and %.2f stores for a cell, want %v and %v", c.name, c.machine, loads, stores, c.loads, c.stores)
		}
	}
}

func TestASimulatedChainSharesItsPass(t *testing.T) {
	loads, stores := moved(setting{source: relaxation, schedule: "default", sizes: square(side), Options: model.Options{Predictor: model.Simulation}}.predict(t))
	if !near(loads, 2, 0.1) || !near(stores, 1, 0.1) {
		t.Errorf("%.2f loads and %.2f stores for a cell, want 2 and 1", loads, stores)
	}
}

func TestAChainKeepsTheInstructionsOfItsTotal(t *testing.T) {
	loads := func(schedule string) (cycles float64) {
		for _, s := range (setting{source: relaxation, machine: probed, schedule: schedule, sizes: square(side)}).predict(t).Sweeps {
			if len(s.Ranges) == 0 {
				cycles += s.NonOverlapping * s.Iterations()
			}
		}
		return cycles
	}
	if chained, apart := loads("default"), loads("chain=off"); apart == 0 || !near(chained, apart, 0.1) {
		t.Errorf("the total's loads take %v cycles in the chain, and %v alone", chained, apart)
	}
}

func TestAThreadsLoopCountsOnceForEachStep(t *testing.T) {
	for _, body := range []string{"repeat y in 1..N { a[y, x] = a[y-1, x] * a[y, x] }", "repeat N { a[y, 0] = a[y, 0] * a[y, 0] }"} {
		cycles := func(n int64) float64 {
			return setting{source: "kernel k(a: f64[N, N]) { " + body + " }", machine: "h100", schedule: "default", sizes: square(n)}.predict(t).Sweeps[0].Overlapping
		}
		if short, long := cycles(1025), cycles(8193); !near(short, long, 0.2) {
			t.Errorf("%s: a line takes %v cycles in a short loop and %v in a long one", body, short, long)
		}
	}
}

func TestASweepOfSomeStepsRunsInThoseOnly(t *testing.T) {
	const source = `kernel k(u, mean: f64[N, N]) {
		repeat t in 0..40 { u[y, x] = u[y-1, x] + u[y+1, x]; if t % 10 == 0 { mean[y, x] = mean[y, x] + 2 * u[y, x] } }
	}`
	runs := 0.0
	for _, s := range (setting{source: source, machine: probed, schedule: "default", sizes: square(side)}).predict(t).Sweeps {
		if s.Stores[0].Field.Name == "mean" {
			runs += s.Runs
		}
	}
	if !near(runs, 4, 1e-9) {
		t.Errorf("the sweep runs %v times, want 4", runs)
	}
}

func TestFlopsOfAPointThatTakesSeveralPasses(t *testing.T) {
	const softmax = `kernel k(a, b: f64[N, N]) {
		forall y { let top = max(a[y, k] for k); let total = sum(exp(a[y, k] - top) for k); b[y, x] = exp(a[y, x] - top) / total }
	}`
	p := setting{source: softmax, machine: probed, schedule: "default", sizes: square(side)}.predict(t)
	made := 0.0
	for _, s := range p.Sweeps {
		made += s.Flops["exp"] * s.Iterations() / (side * side)
	}
	if p.Flops["exp"] != 2 || made != 2 {
		t.Errorf("a cell takes %v exponentials in the source and %v in the plan, want 2", p.Flops["exp"], made)
	}
}
