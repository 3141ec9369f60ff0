package traffic

import (
	"math"
	"testing"

	"github.com/stencilc/stencilc/machines"
)

const line = 64

func twoCaches(t *testing.T, first, second string) *machines.Machine {
	m, err := machines.Parse("test", []byte(`
cores per NUMA domain: 1
cacheline size: 64 B
memory hierarchy:
- {level: L1, cores per group: 1, cache per group: {sets: 64, ways: 8, cl_size: 64, `+first+`}}
- {level: L2, cores per group: 1, cache per group: {sets: 512, ways: 16, cl_size: 64, `+second+`}}
- {level: MEM}`))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// nestOf makes a nest over arrays of doubles, each of so many cells. An access is its array, its offset and
// its strides, all in cells. The last is a store.
func nestOf(counts []float64, cells float64, accesses ...[]float64) *Nest {
	n := &Nest{}
	for _, count := range counts {
		n.Loops = append(n.Loops, Loop{Count: count})
	}
	for i, numbers := range accesses {
		a := Access{Array: int(numbers[0]), Cell: 8, Offset: 8 * numbers[1], Write: i == len(accesses)-1}
		for _, stride := range numbers[2:] {
			a.Strides = append(a.Strides, 8*stride)
		}
		if n.Accesses = append(n.Accesses, a); a.Array == len(n.Arrays) {
			n.Arrays, n.WorkingSet = append(n.Arrays, Array{Name: string(rune('a' + a.Array)), Bytes: 8 * cells}), n.WorkingSet+8*cells
		}
	}
	return n
}

func near(got, want Flow) bool {
	return math.Abs(got.Loads-want.Loads) <= 0.12*want.Loads+0.1 && math.Abs(got.Stores-want.Stores) <= 0.12*want.Stores+0.3
}

func TestAnalysisAgreesWithSimulation(t *testing.T) {
	const n = 1003
	type cells = []float64
	rows := nestOf(cells{400, 2999}, 402*3001, cells{0, 0, 3001, 1}, cells{0, 2 * 3001, 3001, 1}, cells{1, 3001, 3001, 1})
	gather := nestOf(cells{1e6}, 1e6, cells{0, 0, 0}, cells{1, 0, 1})
	gather.Accesses[0].Jumps = 1
	for name, nest := range map[string]*Nest{
		"long rows":         rows,
		"rows in tiles":     rows.Tiled(cells{400, 200}),
		"a transpose":       nestOf(cells{n, n}, n*n, cells{0, 0, 1, n}, cells{1, 0, n, 1}),
		"a tiled transpose": nestOf(cells{n, n}, n*n, cells{0, 0, 1, n}, cells{1, 0, n, 1}).Tiled(cells{n, 59}),
		"a reused row":      nestOf(cells{n, n}, n*n, cells{0, 0, 0, 1}, cells{1, 0, n, 1}),
		"a product":         nestOf(cells{151, 151, 151}, 151*151, cells{0, 0, 151, 1, 0}, cells{1, 0, 0, 151, 1}, cells{2, 0, 151, 0, 1}),
		"every other cell":  nestOf(cells{5e5}, 1e6, cells{0, 0, 2}, cells{1, 0, 1}),
		"each cell twice":   nestOf(cells{1e6}, 1e6, cells{0, 0, 0.5}, cells{1, 0, 1}),
		"backwards":         nestOf(cells{1e6}, 1e6, cells{0, 1e6 - 1, -1}, cells{1, 0, 1}),
		"a gather":          gather,
	} {
		m := twoCaches(t, "load_from: L2, store_to: L2", "")
		simulated, err := Simulate(nest, m, 1, 8)
		if err != nil {
			t.Fatal(err)
		}
		for i, level := range m.Caches() {
			if got := nest.Reuse(line).Past(Capacity(float64(level.Cache.Size()))); !near(got, simulated[i]) {
				t.Errorf("%s: %+v get past %s, but %+v in the simulation", name, got, level.Name, simulated[i])
			}
		}
	}
}

func TestSimulatedPolicies(t *testing.T) {
	const inner = "load_from: L2, store_to: L2"
	for name, c := range map[string]struct {
		first, second string
		cells         float64
		want          [2]Flow
	}{
		"write-allocate":      {inner, "", 1e6, [2]Flow{{16, 8}, {16, 8}}},
		"no write-allocate":   {inner + ", write_allocate: false", "write_allocate: false", 1e6, [2]Flow{{8, 8}, {8, 8}}},
		"victims from memory": {"store_to: L2, victims_to: L2", "write_allocate: false", 1e6, [2]Flow{{0, 16}, {16, 8}}},
		"victims that return": {"store_to: L2, victims_to: L2", "write_allocate: false", 1e4, [2]Flow{{16, 16}, {0, 0}}},
		"first in, first out": {inner + ", replacement_policy: FIFO", "", 1e4, [2]Flow{{16, 8}, {0, 0}}},
	} {
		copying := nestOf([]float64{c.cells}, c.cells, []float64{0, 0, 1}, []float64{1, 0, 1})
		got, err := Simulate(copying, twoCaches(t, c.first, c.second), 1, 8)
		if err != nil || !near(got[0], c.want[0]) || !near(got[1], c.want[1]) {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, c.want)
		}
	}
}

func TestOnlySimulationSeesRowsCollide(t *testing.T) {
	loads := func(pitch float64) (analysed, simulated float64) {
		var accesses [][]float64
		for row := range 12 {
			accesses = append(accesses, []float64{0, float64(row) * pitch, 1})
		}
		n := nestOf([]float64{1e6}, 2e6, append(accesses, []float64{1, 0, 1})...)
		flows, err := Simulate(n, twoCaches(t, "load_from: L2, store_to: L2", ""), 1, 8)
		if err != nil {
			t.Fatal(err)
		}
		return n.Layers(line).Past(Capacity(32 << 10)).Loads, flows[0].Loads
	}
	if analysed, simulated := loads(4096); simulated < 6*analysed {
		t.Errorf("rows of 4096 cells load %v bytes, against %v by layer conditions", simulated, analysed)
	}
	if analysed, simulated := loads(4120); math.Abs(simulated/analysed-1) > 0.01 {
		t.Errorf("padded rows load %v bytes, against %v by layer conditions", simulated, analysed)
	}
}
