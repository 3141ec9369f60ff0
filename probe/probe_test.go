package probe

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
)

const imaginedCPU = `
clock: 1 GHz
cores per socket: 4
cores per NUMA domain: 4
cacheline size: 64 B
memory hierarchy:
- {level: L1, cache per group: {sets: 64, ways: 8}, groups: 4, cores per group: 1}
- {level: L2, cache per group: {sets: 1024, ways: 8}, groups: 4, cores per group: 1}
- {level: L3, cache per group: {sets: 32768, ways: 16}, groups: 1, cores per group: 4}
- {level: MEM, cores per group: 4}
benchmarks: {measurements: {}}
`

func cpuPlan(t *testing.T) *plan {
	m, err := machines.Parse("imagined", []byte(imaginedCPU))
	if err != nil {
		t.Fatal(err)
	}
	return newPlan(m, &driver.Info{Threads: 4, Hardware: loop.Hardware{VectorBytes: 32, VectorRegisters: 16}})
}

func gpuPlan() *plan {
	return newPlan(machines.EstimateGPU(machines.GPUReport{Units: 10, Clock: 1e9, CacheBytes: 32 << 20}), &driver.Info{MemoryBytes: 8 << 30})
}

// play gives each timing the seconds that imagine says, with one sample that was disturbed.
func play(t *testing.T, p *plan, imagine func(trial) float64) *machines.Machine {
	for _, timing := range p.timings {
		seconds := imagine(timing.trial)
		timing.repeats, timing.rounds = 10, []float64{seconds, 40 * seconds, seconds, seconds, seconds}
	}
	m, failed := p.conclude()
	text, err := m.Marshal()
	m, unread := machines.Parse("the result", text)
	if err := errors.Join(failed, err, unread); err != nil {
		t.Fatal(err)
	}
	return m
}

func streamNamed(name string) stream {
	return streams[slices.IndexFunc(streams, func(s stream) bool { return s.name == name })]
}

func near[T ~float64 | ~int64](t *testing.T, what string, got T, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance*want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// imaginedCycles is the time of a step on a CPU that follows the ECM model with no overlap. It has 3 GHz, links of
// 64 and 16 B/cy, 8 B/cy to memory for all cores together, and only 8 MiB of its last cache to itself.
func imaginedCycles(t trial) float64 {
	n := float64(t.n)
	vectors := n * float64(max(t.real.Size(), 4)) / 32
	switch t.kernel {
	case "clock":
		return 1024
	case "latency":
		return 4 * 256
	case "short_chains":
		if t.step == instructions[3].step {
			return 60 + vectors*32
		}
		return 60 + vectors*32*0.5
	case "once":
		return 60 + vectors*20
	case "loads", "stores", "issue", "rows":
		return 60 + n*map[string]float64{"loads": 16 * 0.5 / 4, "stores": 8.0 / 4, "issue": 42.0 / 6, "rows": 8 + 15}[t.kernel]
	}
	if t.kernel == "mirror" {
		return 60 + n/float64(t.threads)*32*30
	}
	if i := slices.IndexFunc(stencils, func(s stencil) bool { return s.name == t.kernel }); i >= 0 {
		t.kernel, t.n = "copy", int64(math.Pow(n, stencils[i].axes)*stencils[i].bytes/16)
		return 2 * (imaginedCycles(t) + float64(t.n)/float64(t.threads))
	}
	threads := float64(t.threads)
	s := streamNamed(t.kernel)
	size, traffic := n*float64(s.Read.Bytes+s.Write.Bytes-s.ReadWrite.Bytes), s.moved(t.n)*s.Traffic()
	cycles := s.moved(t.n) / 64
	if size > threads*(32<<10) {
		cycles += traffic / 64
	}
	if size > threads*(512<<10) {
		cycles += traffic / 16
	}
	if size > 8<<20 {
		cycles = max(cycles+traffic/8, threads*traffic/8)
	}
	cycles = cycles/threads + 60 + 900*(threads-1)
	if t.alone {
		cycles += 600 * threads
	}
	return cycles
}

func TestFindsTheFiguresOfAnImaginedCPU(t *testing.T) {
	m := play(t, cpuPlan(t), func(t trial) float64 { return imaginedCycles(t) / 3e9 })
	near(t, "the clock", m.Clock, 3e9, 1e-3)
	near(t, "the peak in f64", m.Flops.DP.Total, 16, 0.01)
	near(t, "the peak in f32", m.Flops.SP.Total, 32, 0.01)
	for op, want := range map[string]float64{machines.OpAdd: 0.5, machines.OpAddFMA: 1, "exp": 20, machines.OpLoad: 0.5, machines.OpStore: 1} {
		near(t, op, m.Core.Cycles["f64"][op], want, 0.01)
	}
	near(t, "the latency", m.Core.Latency["f64"][machines.OpFMA], 4, 0.01)
	near(t, "the issue width", m.Core.IssueWidth, 6, 0.01)
	near(t, "a call", m.Overheads.Call, 200e-9, 0.01)
	near(t, "a row", m.Overheads.Row, 5e-9, 0.01)
	near(t, "a barrier", m.Overheads.Barrier[4], 900e-9, 0.01)
	near(t, "a fork", m.Overheads.Fork[4], 600e-9, 0.01)
	near(t, "a shared line", m.Overheads.Exchange, 10e-9, 0.01)
	if m.Overlap == nil {
		t.Error("no overlap was fitted")
	}
	near(t, "the effective L3", m.Level("L3").Effective, 9<<20, 0.12)
	near(t, "the link to L2", m.Level("L2").Upstream.Width, 64, 0.03)
	near(t, "the link to L3", m.Level("L3").Upstream.Width, 16, 0.03)
	for _, l := range m.Levels {
		if l.Overlaps || l.Upstream.Duplex == machines.FullDuplex || l.LoadPenalty+l.StorePenalty > 0.1 {
			t.Errorf("%s is %+v", l.Name, l)
		}
	}
	cores, rates, _ := m.Bandwidths("MEM", "copy")
	if !slices.Equal(cores, []int{1, 2, 4}) || m.Estimated || m.Spread != 0 {
		t.Fatalf("got cores %v, estimated %v, spread %v", cores, m.Estimated, m.Spread)
	}
	near(t, "copying in memory", rates[2], 8*3e9/1.5, 0.01)
}

func TestFindsTheFiguresOfAnImaginedGPU(t *testing.T) {
	m := play(t, gpuPlan(), func(t trial) float64 {
		const launch = 2e-6
		n := float64(t.n)
		if perCell, ok := map[string]float64{"chain256": 256.0 / 64, "chain8": 8.0 / 4, "cached": 2, "mark": 20.0 / 32}[t.kernel]; ok {
			return launch + n*perCell/10/1e9
		}
		moved := streamNamed(t.kernel).moved(t.n)
		switch {
		case t.alone:
			return 4 * launch
		case moved <= 24<<20:
			return launch + moved/400e9
		}
		return launch + moved/100e9
	})
	near(t, "the FMA rate", m.Flops.DP.FMA, 128, 0.01)
	near(t, "L1", m.GPU.L1Width, 128, 0.01)
	near(t, "L2", m.Level("L2").Upstream.Width, 40, 0.01)
	near(t, "the effective L2", m.Level("L2").Effective, 28<<20, 0.1)
	near(t, "a launch", m.Overheads.Sweep, 2e-6, 0.01)
	near(t, "a call", m.Overheads.Call, 8e-6, 0.01)
	near(t, "a work-group", m.Overheads.Group, 2e-9, 0.01)
	_, rates, _ := m.Bandwidths("MEM", "triad")
	near(t, "memory", rates[0], 100e9, 0.01)
}

// TestKernelsStayFinite runs every program in the interpreter. A subnormal or a NaN would be timed at another speed.
func TestKernelsStayFinite(t *testing.T) {
	device, err := runtime.Open(runtime.Options{Target: driver.Interp})
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	seen := map[program]bool{}
	for _, timing := range slices.Concat(cpuPlan(t).timings, gpuPlan().timings) {
		if seen[timing.program] {
			continue
		}
		seen[timing.program] = true
		source, err := timing.compile()
		if err != nil {
			t.Fatal(err)
		}
		k, err := device.Compile(source, runtime.CompileOptions{})
		var s subject
		if err == nil {
			err = s.bind(k, trial{n: 8})
		}
		if err == nil {
			_, err = s.run(t.Context(), 3)
		}
		if err != nil {
			t.Fatalf("%+v: %v", timing.program, err)
		}
		for _, b := range s.buffers {
			cells := ir.Cells{Elem: b.Elem(), Bytes: make([]byte, b.Bytes())}
			if err := b.Read(0, cells.Bytes); err != nil {
				t.Fatal(err)
			}
			if x := math.Abs(cells.Get(0).Re); b.Elem().IsReal() && !(x > 1e-30 && x < 1e30) {
				t.Errorf("%+v gives %v", timing.program, x)
			}
		}
		s.close()
	}
}

func TestRigSamplesEachRound(t *testing.T) {
	devices, err := runtime.List(driver.C)
	if err != nil {
		t.Skip(err)
	}
	reported := false
	r := newRig(&devices[0], DefaultBudget, func(string, float64) { reported = true })
	defer r.close()
	timed := &timing{trial: trial{program: streamProgram("copy", allThreads), threads: 1, n: 64}}
	if err := r.measure(t.Context(), []*timing{timed}); err != nil {
		t.Fatal(err)
	}
	if len(timed.rounds) < maxRounds || !(timed.seconds() > 0) || !reported {
		t.Errorf("got samples %v, and progress: %v", timed.rounds, reported)
	}
}

func TestRefusesTheInterpreter(t *testing.T) {
	if _, err := Run(t.Context(), Options{Device: runtime.Options{Target: driver.Interp}}); err == nil {
		t.Error("the interpreter was probed")
	}
}
