package probe

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
)

// onePoint gives each thread one point, which keeps long chains quick to compile.
const onePoint = "points=1"

// gpu plans the probe of a GPU. Its clock and its limits stay as the driver reports them.
func (p *plan) gpu() {
	g, units := p.m.GPU, p.m.Cores()
	// Enough threads to fill every compute unit many times over.
	crowd := int64(units) * 32 << 10
	p.arithmetic(chain{"chain256", onePoint, 256, 4 * crowd}, chain{"chain8", onePoint, 8, 2 * crowd}, func(ir.Type) int { return g.Warp }, units)

	p.activity = "launches"
	tiny := trial{program: streamProgram("copy", ""), n: 32}
	step := p.time(tiny)
	tiny.alone = true
	call := p.time(tiny)
	const groupThreads = 32
	perThread := p.slope(trial{program: program{file: "core", kernel: "mark", choices: "group=32," + onePoint}, n: crowd})
	p.then(func() {
		p.m.Overheads = machines.Overheads{
			Call: machines.Seconds(call.seconds()), Sweep: machines.Seconds(step.seconds()),
			Group: machines.Seconds(groupThreads * perThread()),
		}
	})

	p.curves([]int{units}, 4<<10)
	p.activity = "cache bandwidth"
	const bytesPerCell = 32 * 8
	perCell := p.slope(trial{program: program{file: "core", kernel: "cached", choices: onePoint}, n: crowd / 2})
	p.measurement("L1", []int{units}, func(stream, int) func() float64 {
		return func() float64 { return bytesPerCell / perCell() }
	})
	l2 := p.m.Level("L2")
	// A launch takes as long as a pass through the cache, so only a difference between two sizes shows its speed.
	p.measurement("L2", []int{units}, func(s stream, _ int) func() float64 {
		perCell := p.slope(s.trial(p, 0, l2.Cache.Size()/3))
		return func() float64 { return s.moved(1) / perCell() }
	})
	p.measurement("MEM", []int{units}, func(s stream, _ int) func() float64 {
		t := p.time(s.trial(p, 0, p.largest(units)))
		return func() float64 { return s.moved(t.n) / t.seconds() }
	})
	p.then(func() {
		width := func(level string) machines.BytesPerCycle {
			rate := p.m.Benchmarks.Measurements[level][1].Results["triad"][0]
			return machines.BytesPerCycle(rounded(float64(rate) / float64(p.m.Clock) / float64(units)))
		}
		g.L1Width, l2.Upstream.Width = width("L1"), width("L2")
	})
}
