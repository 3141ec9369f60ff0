package machines

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var sameMachine = cmp.Options{cmpopts.IgnoreFields(Machine{}, "Source", "Format", "unfilled"), cmpopts.EquateApprox(1e-4, 0), cmpopts.EquateEmpty(),
	cmp.Transformer("float", func(b Bandwidth) float64 { return float64(b) }), cmp.Transformer("float", func(s Seconds) float64 { return float64(s) }),
	cmp.Transformer("float", func(h Hertz) float64 { return float64(h) })}

func example(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/old.yml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t *testing.T, text string) *Machine {
	t.Helper()
	m, err := Parse("m.yml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestQuirks(t *testing.T) {
	want := &Machine{
		ModelType: "Example Two-Level", ISA: "x86", Clock: 2.5e9, LineSize: 64,
		Sockets: 2, CoresPerSocket: 4, ThreadsPerCore: 2, DomainsPerSocket: 1, CoresPerDomain: 4,
		Flops:     FlopsPerCycle{SP: Flops{Add: 8, Mul: 8}, DP: Flops{Total: 8, Add: 4, Mul: 4}},
		Compilers: Tools{{"gcc", "-O3 -mavx2"}}, Analysers: Tools{{"OSACA", "EX1"}, {"LLVM-MCA", "-mcpu=haswell"}},
		NonOverlapping: PortModel{Ports{"IACA": {"2D", "3"}, "OSACA": {"2D", "3"}}},
		Levels: []*Level{
			{Name: "L1", Cache: Cache{64, 8, 64, "LRU", true, true, "", "L2", "L2"}, CoresPerGroup: 1, Overlaps: true},
			{Name: "L2", Cache: Cache{Ways: 16, LineSize: 64, Policy: "LRU", WriteBack: true}, CoresPerGroup: 4, Upstream: Link{Duplex: FullDuplex}},
			{Name: "MEM", CoresPerGroup: 4, Upstream: Link{Duplex: HalfDuplex}, LoadPenalty: 0.5},
		},
		Benchmarks: Benchmarks{
			Kernels:      map[string]Benchmark{"copy": NewBenchmark(1, 1, 0, 0)},
			Measurements: map[string]map[int]Measurement{"MEM": {1: {[]int{1, 2}, map[string]Rates{"copy": {10.25e9, 19.5e9}, "load": {12e9, 0}}}}},
		},
	}
	for name, text := range map[string]string{
		"clean":      example(t),
		"on Windows": "\ufeff" + strings.ReplaceAll(example(t), "\n", "\r\n"),
		"read whole": strings.Replace(example(t), "kerncraft version", "version", 1),
		"with an alias into the bulk": strings.NewReplacer("cores: [1, 2]", "threads per core: 1", "threads:\n", "threads: &counts\n",
			"        results:", "        cores: *counts\n        results:").Replace(example(t)),
	} {
		if diff := cmp.Diff(want, parse(t, text), sameMachine); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAbsentValuesAreErrorsWhenNeeded(t *testing.T) {
	m := parse(t, example(t))
	l2 := m.Level("L2")
	bandwidths := func(level, kernel string) error { _, _, err := m.Bandwidths(level, kernel); return err }
	if err := errors.Join(m.Require(&m.Clock, &l2.Cache.Ways), m.Filled(&l2.Overlaps, &l2.StorePenalty), bandwidths("MEM", "copy")); err != nil {
		t.Errorf("values that are there: %v", err)
	}
	for _, c := range []struct {
		err      error
		key      string
		unfilled bool
	}{
		{m.Require(&m.Clock, &m.Flops.SP.Total), "FLOPs per cycle.SP.total", true},
		{m.Require(&m.Flops.DP.FMA), "FLOPs per cycle.DP.FMA", false},
		{m.Require(&l2.Cache.Sets), "memory hierarchy.L2.cache per group.sets", true},
		{m.Require(&l2.Upstream.Width), "memory hierarchy.L2.upstream throughput", true},
		{m.Filled(&l2.Cache.WriteBack), "memory hierarchy.L2.cache per group.write_back", true},
		{bandwidths("MEM", "load"), "benchmarks.measurements.MEM.1.results.load", true},
		{bandwidths("MEM", "triad"), "benchmarks.measurements.MEM.1.results.triad", false},
		{bandwidths("L1", "copy"), "benchmarks.measurements.L1.1.cores", false},
	} {
		got, _ := errors.AsType[*MissingError](c.err)
		if got == nil || *got != (MissingError{"m.yml", c.key, c.unfilled}) || !strings.Contains(got.Error(), c.key) {
			t.Errorf("got %v, want an error for %s", c.err, c.key)
		}
	}
}

func TestWrongValuesAreRefused(t *testing.T) {
	bomb := "clock: 1 GHz\na0: &a0 [1, 1]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	edit := func(from, to string) string { return strings.Replace(example(t), from, to, 1) }
	for _, c := range []struct{ text, want string }{
		{edit("2.5 GHz", "2,5 GHz"), `m.yml:5:8: "2,5 GHz" is not a quantity in Hz`},
		{edit("2.5 GHz", "2.5 GB"), "m.yml:5:8: "},
		{edit("2.5 GHz", "2.5"), `"clock" is 2.5 Hz`},
		{edit("sockets: 2", "sockets: two"), "m.yml:6: the value `two` should be a whole number"},
		{edit("sockets: 2", "sockets: -2"), `"sockets" must be`},
		{edit("sockets: 2", "sockets: 99999"), "at most 65536 cores"},
		{edit("load: 0.5", "load: .nan"), "penalty cycles per cacheline load"},
		{edit("sets: 64", "sets: 9999999999"), "L1 of \"memory hierarchy\" has more than"},
		{edit("store_to: L2", "store_to: L1"), `passes lines to "L1"`},
		{edit("policy: LRU", "policy: best"), "the policies are"},
		{edit("level: L2", "level: MEM"), "not a level after it"},
		{edit("level: MEM", "level: L1"), "is listed twice"},
		{edit("half-duplex", "simplex"), "m.yml:45:55: a link is"},
		{edit("10.25 GB/s", "10.25 GB"), "m.yml:70:18: "},
		{edit("isa: x86", "isa: [x86"), "m.yml:"},
		{"stencilc format: 2\nclock: fast", "has format 2"},
		{"", "not a machine file"},
		{"kernel k() {}", "not a machine file"},
		{"name: other", "not a machine file"},
		{bomb, "with its aliases expanded"},
		{"clock: &c [*c]", "m.yml"},
		{strings.Repeat("#", MaxFileBytes+1), "at most 16 MiB"},
	} {
		if _, err := Parse("m.yml", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func checkRoundTrip(t *testing.T, m *Machine) {
	t.Helper()
	text, err := m.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	back := parse(t, string(text))
	if diff := cmp.Diff(m, back, sameMachine); diff != "" || back.Format != Format {
		t.Errorf("%s changes when written and read, in format %d:\n%s", m.Source, back.Format, diff)
	}
}

func TestRoundTrip(t *testing.T) {
	checkRoundTrip(t, parse(t, example(t)))
	checkRoundTrip(t, EstimateCPU())
	checkRoundTrip(t, EstimateGPU(GPUReport{Name: "a: [name] # with\nYAML in it"}))
}

func TestKerncraftFiles(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("STENCILC_TESTDATA"), "model", "machines", "*.yml"))
	if len(paths) == 0 {
		t.Skip("STENCILC_TESTDATA does not hold Kerncraft's machine files")
	}
	for _, path := range paths {
		m, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		checkComplete(t, m)
		checkRoundTrip(t, m)
		if strings.Contains(path, "SandyBridge") {
			cores, rates, _ := m.Bandwidths("L1", "copy")
			if m.Levels[2].Cache.Size() != 20<<20 || cores[5] != 6 || rates[5].String() != "495.96 GB/s" || !slices.Contains(m.NonOverlapping.Ports["OSACA"], "2D") {
				t.Errorf("%s is misread: %+v, %v", path, m, rates)
			}
		}
	}
}

// checkComplete checks that m has what the ECM model always needs.
func checkComplete(t *testing.T, m *Machine) {
	t.Helper()
	err := m.Require(&m.Clock, &m.LineSize, &m.CoresPerSocket, &m.CoresPerDomain, &m.Levels)
	for i, l := range m.Levels {
		_, _, missing := m.Bandwidths(l.Name, "triad")
		err = errors.Join(err, missing, m.Require(&l.CoresPerGroup))
		if l != m.Memory() {
			err = errors.Join(err, m.Require(&l.Cache.Sets, &l.Cache.Ways, &l.Cache.LineSize))
		}
		if l != m.Memory() && i > 0 {
			err = errors.Join(err, m.Require(&l.Upstream.Width, &l.Upstream.Duplex))
		}
	}
	if err != nil {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(example(f)))
	f.Add([]byte("clock: 1 GHz\nmemory hierarchy: [~, {level: L1}]\ncompiler: [[], {a: []}]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := Parse("m.yml", text)
		if err == nil {
			_, err = m.Marshal()
		} else if strings.HasPrefix(err.Error(), "m.yml:") {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
