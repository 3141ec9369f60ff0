package probe

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
)

// allThreads makes a sweep use every thread, however small it is.
const allThreads = "grain=1"

func (p *plan) cpu() {
	lanes := func(t ir.Type) int { return p.m.Core.VectorBytes / t.Size() }
	p.clock()
	p.arithmetic(chain{"short_chains", "", 4 * 8, 2560}, chain{"once", "", 1, 8 << 10}, lanes, 1)
	p.latencies()
	p.ports(float64(lanes(ir.F64)))
	counts := coreCounts(min(p.threads, p.m.Cores()), p.m.CoresPerDomain)
	p.overheads(slices.Compact(append(slices.Clone(counts), p.threads)), float64(lanes(ir.F64)))
	p.curves(slices.Compact([]int{1, counts[len(counts)-1]}), 8<<10)
	p.levels(counts)
	p.exchange(counts[len(counts)-1])
	p.then(p.fitLinks)
	p.overlap(slices.Compact([]int{1, counts[len(counts)-1]}))
}

// coreCounts picks numbers of cores: closer together at first, where bandwidth still grows, and a full NUMA domain.
func coreCounts(cores, domain int) []int {
	counts := []int{min(domain, cores), cores}
	for n := 1; n < cores; n *= max(2, cores/32) {
		counts = append(counts, n)
	}
	slices.Sort(counts)
	return slices.Compact(counts)
}

func (p *plan) clock() {
	p.activity = "clock"
	const ticks = 1024
	t := p.time(trial{program: program{file: "core", kernel: "clock"}, threads: 1})
	p.then(func() { p.m.Clock = machines.Hertz(ticks / t.seconds()) })
}

func (p *plan) latencies() {
	for _, op := range []operation{instructions[0], instructions[2]} {
		t := p.time(trial{program: program{file: "arithmetic", kernel: "latency", step: op.step, real: ir.F64}, threads: 1})
		p.then(func() { p.m.Core.Latency.Set(ir.F64.String(), op.name, p.cycles(t.seconds()/256)) })
	}
}

// ports plans the cost of loads and stores in the first cache, and the width of issue.
func (p *plan) ports(lanes float64) {
	p.activity = "loads and stores"
	for _, port := range []struct {
		op, kernel string
		shifted    bool
		n          int64
		accesses   float64
	}{
		{machines.OpLoad, "loads", false, 1024, 16},
		{machines.OpSplitLoad, "loads", true, 1024, 16},
		{machines.OpStore, "stores", false, 320, 8},
		{machines.OpSplitStore, "stores", true, 320, 7.5}, // the one aligned store counts half
	} {
		perCell := p.slope(trial{program: program{file: "core", kernel: port.kernel, shifted: port.shifted}, threads: 1, n: port.n})
		p.then(func() { p.m.Core.Cycles.Set(ir.F64.String(), port.op, p.cycles(perCell()*lanes/port.accesses)) })
	}
	const issued = 4*(1+8+1) + 2 // four chains with their loads and stores, and the loop
	perCell := p.slope(trial{program: program{file: "core", kernel: "issue", choices: "vector=1"}, threads: 1, n: 320})
	p.then(func() { p.m.Core.IssueWidth = rounded(issued / p.cycles(perCell())) })
}

// overheads plans the costs of a call, a sweep and a row, and what threads add to the first two.
func (p *plan) overheads(threads []int, lanes float64) {
	p.activity = "overheads"
	o := &p.m.Overheads
	o.Fork, o.Barrier = map[int]machines.Seconds{}, map[int]machines.Seconds{}
	for _, n := range threads {
		tiny := trial{program: streamProgram("copy", allThreads), threads: n, n: 32 * int64(n)}
		step := p.time(tiny)
		tiny.alone = true
		call := p.time(tiny)
		p.then(func() {
			sweep, rest := machines.Seconds(p.quickestSweep(n)), machines.Seconds(max(call.seconds()-step.seconds(), 0))
			if n == 1 {
				o.Sweep, o.Call = sweep, rest
			} else {
				o.Barrier[n], o.Fork[n] = max(sweep-o.Sweep, 0), max(rest-o.Call, 0)
			}
		})
	}
	perRow := p.slope(trial{program: program{file: "core", kernel: "rows"}, threads: 1, n: 40})
	p.then(func() {
		stores := 32 / lanes * p.m.Core.Cycles[ir.F64.String()][machines.OpStore] / float64(p.m.Clock)
		o.Row = machines.Seconds(max(perRow()-stores, 0))
	})
}

// quickestSweep is the least time of any copy on so many threads. That is the tiny one's,
// unless it was disturbed; an overhead that is too high would spoil every figure that it is taken from.
func (p *plan) quickestSweep(threads int) float64 {
	least := math.Inf(1)
	for _, t := range p.timings {
		if t.threads == threads && t.program == streamProgram("copy", allThreads) {
			least = min(least, t.seconds())
		}
	}
	return least
}

// levels plans each level's bandwidth by number of cores. A cache that is private to a core is measured on one.
func (p *plan) levels(counts []int) {
	for i, level := range p.m.Levels {
		p.activity = level.Name + " bandwidth"
		p.measurement(level.Name, counts, func(s stream, cores int) func() float64 {
			threads := cores
			if level.CoresPerGroup == 1 && level != p.m.Memory() {
				threads = 1
			}
			t := p.time(s.trial(p, threads, p.inside(i, threads)))
			return func() float64 {
				fixed := float64(p.m.Overheads.Sweep + p.m.Overheads.Barrier[threads])
				return s.moved(t.n) / max(t.seconds()-fixed, t.seconds()/2) * float64(cores/threads)
			}
		})
	}
}

// inside is a working set that level i serves when so many cores share the work.
func (p *plan) inside(i, cores int) machines.Bytes {
	capacity := func(l *machines.Level) machines.Bytes {
		return l.Cache.Size() * machines.Bytes(arith.CeilDiv(cores, l.CoresPerGroup))
	}
	switch level := p.m.Levels[i]; {
	case level == p.m.Memory():
		return p.largest(cores)
	case i == 0:
		return capacity(level) / 2
	default:
		// Far beyond the level before, but in the small part of this one that other tenants are sure to leave.
		before := capacity(p.m.Levels[i-1])
		return min(6*before, before+capacity(level)/3)
	}
}
