package probe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc/machines"
)

// The ECM model needs the width of each link, and to know whose transfers overlap. No timing shows those
// directly, so they are chosen to explain the times of the streaming kernels on one core best.

// fitLinks sets the links of the caches, their overlap and the penalties of memory.
func (p *plan) fitLinks() {
	m := p.m
	last := len(m.Levels) - 1
	// The levels before serial overlap. The times of the others add up.
	serial, least := 0, math.Inf(1)
	for candidate := range last {
		total := 0.0
		for i := 1; i < last; i++ {
			_, misfit := p.fitLink(i, i > candidate)
			total += misfit
		}
		if total < least {
			serial, least = candidate, total
		}
	}
	for i := 1; i < last; i++ {
		m.Levels[i].Upstream, _ = p.fitLink(i, i > serial)
	}
	// Memory's own time is known from its full bandwidth. What one core takes beyond the sum is the penalty.
	beyond := func(s stream) float64 {
		cycles := p.perLine(s, last, 0) - p.perLine(s, last, len(m.Benchmarks.Measurements[m.Memory().Name][1].Cores)-1)
		if serial < last {
			cycles -= p.perLine(s, last-1, 0)
		}
		return cycles
	}
	load, update := streams[0], streams[2]
	if serial == last-1 && beyond(load) < 0 {
		serial = last
	}
	for i, level := range m.Levels {
		level.Overlaps = i < serial
	}
	m.Memory().LoadPenalty = rounded(beyond(load) / float64(load.Read.Count))
	m.Memory().StorePenalty = rounded(beyond(update) - m.Memory().LoadPenalty)
}

// perLine is the cycles that s takes for a line of iterations, at level i and on the number of cores at a place in its table.
func (p *plan) perLine(s stream, i, place int) float64 {
	rate := p.m.Benchmarks.Measurements[p.m.Levels[i].Name][1].Results[s.name][place]
	return s.moved(int64(p.m.LineSize/8)) / float64(rate) * float64(p.m.Clock)
}

// fitLink returns the link to level i whose transfers, added to the time at the level before
// or on their own, come nearest the measured times. It also returns the sum of the squared relative errors.
func (p *plan) fitLink(i int, added bool) (best machines.Link, least float64) {
	least = math.Inf(1)
	for _, duplex := range []machines.Duplex{machines.HalfDuplex, machines.FullDuplex} {
		// For each kernel, the bytes on the link and the cycles that they must explain, both per measured cycle.
		var bytes, cycles []float64
		for _, s := range streams {
			loads, stores := s.Read.Count+s.Write.Count-s.ReadWrite.Count, s.Write.Count
			lines := loads + stores
			if duplex == machines.FullDuplex {
				lines = max(loads, stores)
			}
			measured, rest := p.perLine(s, i, 0), 1.0
			if added {
				rest = max(1-p.perLine(s, i-1, 0)/measured, 0.01)
			}
			bytes, cycles = append(bytes, float64(lines)*float64(p.m.LineSize)/measured), append(cycles, rest)
		}
		width := floats.Dot(bytes, bytes) / floats.Dot(bytes, cycles)
		errors := slices.Clone(cycles)
		for k := range errors {
			errors[k] -= bytes[k] / width
		}
		if misfit := floats.Dot(errors, errors); misfit < least {
			best, least = machines.Link{Width: machines.BytesPerCycle(rounded(width)), Duplex: duplex}, misfit
		}
	}
	return best, least
}
