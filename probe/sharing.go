package probe

import "github.com/stencilc/stencilc/machines"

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
