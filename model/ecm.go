package model

import (
	"fmt"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
)

// ECM is the Execution-Cache-Memory model of a sweep. Times are one core's cycles for a unit of work,
// which is one cache line of results.
type ECM struct {
	// PerLine is the number of iterations in a unit of work.
	PerLine float64
	InCore
	// Transfers has an entry for each level after the first.
	Transfers []Transfer
	// Penalty is what the machine file adds for lines that go to and from memory.
	Penalty float64
	// Total is the time of all the terms together.
	Total float64
	// Saturation is the number of cores that use up a NUMA domain's memory bandwidth, or 0 if its cores do not.
	Saturation int
}

// Transfer is the traffic between a level and the one nearer the core.
type Transfer struct {
	Level string
	traffic.Flow
	Cycles float64
	// Overlaps says that the transfer goes on at the same time as the others.
	Overlaps bool
}

// memory is the term of the last level.
func (e *ECM) memory() float64 { return e.Transfers[len(e.Transfers)-1].Cycles }

// priceTransfers turns traffic into cycles. A cache's link has a width, and memory the bandwidth
// that a whole NUMA domain reaches.
func (e *ECM) priceTransfers(m *machines.Machine, flows []traffic.Flow) error {
	for i, flow := range flows {
		level := m.Levels[i+1]
		if err := m.Require(&level.Upstream); err != nil {
			return err
		}
		bytes := flow.Loads + flow.Stores
		if level.Upstream.Duplex == machines.FullDuplex {
			bytes = max(flow.Loads, flow.Stores)
		}
		width := float64(level.Upstream.Width)
		if width == 0 && bytes > 0 {
			measured, err := ratesFor(m, i+1, flow)
			if err != nil {
				return err
			}
			width = measured.saturated(min(level.CoresPerGroup, m.CoresPerDomain)) / float64(m.Clock)
		}
		t := Transfer{Level: level.Name, Flow: flow, Overlaps: level.Overlaps}
		if bytes > 0 {
			if err := m.Filled(&level.Overlaps, &level.LoadPenalty, &level.StorePenalty); err != nil {
				return err
			}
			t.Cycles = bytes * e.PerLine / width
			e.Penalty += (flow.Loads*level.LoadPenalty + flow.Stores*level.StorePenalty) * e.PerLine / float64(m.LineSize)
		}
		e.Transfers = append(e.Transfers, t)
	}
	return nil
}

// compose sums the terms that exclude each other, and lets the others run beside that sum.
func (e *ECM) compose(m *machines.Machine) {
	serial, parallel := e.Penalty, e.Overlapping
	add := func(cycles float64, overlaps bool) {
		if overlaps {
			parallel = max(parallel, cycles)
		} else {
			serial += cycles
		}
	}
	add(e.NonOverlapping, m.Levels[0].Overlaps)
	for _, t := range e.Transfers {
		add(t.Cycles, t.Overlaps)
	}
	e.Total = max(serial, parallel)
	for n := m.CoresPerDomain; n > 0 && e.memory() > 0 && e.utilisation(n) > 1; n-- {
		e.Saturation = n
	}
}

// utilisation is the demand of n cores over what memory supplies. Each core waits longer
// for its lines as the others keep memory busy.
func (e *ECM) utilisation(n int) float64 {
	u := 0.0
	for i := 1.0; i <= float64(n); i++ {
		u = i * e.memory() / (e.Total + min(u, 1)*(i-1)*e.memory()/2)
	}
	return u
}

// on is the cycles that pass for each unit of work while so many cores share the sweep.
func (e *ECM) on(m *machines.Machine, cores int) float64 {
	if e.memory() == 0 {
		return e.Total / float64(cores)
	}
	domain := min(cores, m.CoresPerDomain)
	return e.memory() / min(e.utilisation(domain), 1) * float64(domain) / float64(cores)
}

// Notation spells the terms in the usual way, {T_OL || T_nOL | L2 | L3 | MEM}.
func (e *ECM) Notation() string {
	text := fmt.Sprintf("{%.1f || %.1f", e.Overlapping, e.NonOverlapping)
	for _, t := range e.Transfers {
		text += fmt.Sprintf(" | %.1f", t.Cycles)
	}
	return text + "}"
}
