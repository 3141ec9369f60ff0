package probe

import (
	"fmt"

	"github.com/stencilc/stencilc/machines"
)

// overlaps plans, for each level after the first, how a kernel's loads and its transfers get along.
// A slower level gets a kernel with more loads, so that neither part swamps the other.
func (p *plan) overlaps() {
	p.activity = "overlap of loads and transfers"
	plain := streams[1]
	for i, level := range p.m.Levels[1:] {
		taps := plain
		if taps.name = fmt.Sprintf("taps%d", min(4<<i, 16)); level == p.m.Memory() {
			taps.name = "taps16"
		}
		perLine := func(s stream, level int) func() float64 {
			t := p.time(s.trial(p, 1, p.inside(level, 1)))
			return func() float64 {
				return p.cycles(max(t.seconds()-float64(p.m.Overheads.Sweep), t.seconds()/2) / float64(t.n) * float64(p.m.LineSize) / 8)
			}
		}
		loads, transfers, together := perLine(taps, 0), perLine(plain, i+1), perLine(taps, i+1)
		p.then(func() { level.Overlap = machines.Overlap{Loads: loads(), Transfers: transfers(), Together: together()} })
	}
}

// exchange plans the cost of a line that one thread writes and another reads, step after step.
func (p *plan) exchange(threads int) {
	if threads == 1 {
		return
	}
	p.activity = "lines that threads share"
	const rowBytes, rowsPerThread = 2048, 32
	rows := trial{program: program{file: "sharing", kernel: "mirror", choices: allThreads}, threads: threads, n: int64(rowsPerThread * threads)}
	perRow := p.slope(rows)
	p.then(func() {
		p.m.Overheads.Exchange = machines.Seconds(perRow() * float64(threads) * float64(p.m.LineSize) / rowBytes)
	})
}
