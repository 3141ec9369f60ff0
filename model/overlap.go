package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
	"github.com/stencilc/stencilc/model/workload"
)

// What is alike on the processors that were measured, and so is not fitted to each.
const (
	// A loop has registers for the addresses of so many rows, and takes further cycles for each one more.
	addressRegisters, spilledAddress = 8, 1.2
	// hiddenInstructions is how many a core runs unnoticed between two rows.
	hiddenInstructions = 18
	// evictedExchange is the part of an exchange that is left once a thread's slice has outgrown its own caches.
	evictedExchange = 0.35
)

// habits is what a probed CPU's time depends on, beyond a sweep's reuse and its in-core terms.
type habits struct {
	workload.Rows
	// splitStores is for a unit of work, and haloBytes for a thread's slice.
	streams, splitStores, haloBytes float64
	// share is the part of the sweep that the busiest thread has.
	share float64
	// flows is what a simulation found.
	flows []traffic.Flow
}

func habitsOf(s *Sweep) habits {
	h := habits{Rows: s.Rows(), streams: float64(s.Nest.Streams()), share: slowestShare(s)}
	for _, i := range workload.Sorted(s.mix.Counts) {
		if i.Op == machines.OpSplitStore {
			h.splitStores += s.mix.Counts[i] * s.PerLine
		}
	}
	if s.Threads > 1 && s.LoopOf(0) == 0 { // the steps of a recurrence are not shared out
		h.haloBytes = s.Nest.Halo()
	}
	return h
}

// time sets all of s that depends on the machine's [machines.Overlap].
func (p *probed) time(s *Sweep) {
	var beyond []float64
	s.Transfers, beyond = p.transfers(s)
	s.Total, s.Overhead = p.total(s, beyond, 1), p.overhead(s, beyond)
	cycles := s.Iterations() / s.PerLine * p.total(s, beyond, s.habits.Padding)
	s.Seconds = s.Overhead + cycles/float64(p.Machine.Clock)*s.habits.share
}

// total composes the terms, with the in-core ones grown by the padding of rows.
func (p *probed) total(s *Sweep, beyond []float64, padding float64) float64 {
	o, last := p.overlap, len(s.Transfers)-1
	loads := o.Loads * s.NonOverlapping * padding
	others := s.Overlapping + spilledAddress*max(s.habits.streams-addressRegisters, 0) + beyond[0]*o.SplitStore*s.habits.splitStores
	var near, far float64
	for i, t := range s.Transfers[:last] {
		if i == 0 {
			near = t.Cycles
		} else {
			far += t.Cycles
		}
	}
	cached := max(s.Transfers[0].Loads-s.Transfers[last].Loads, 0) * s.PerLine / float64(p.Machine.LineSize)
	step := func(memory, waiting float64) float64 {
		stalls := o.Near*near + o.Far*far + p.on(s.Threads, o.Memory)*memory + waiting*(o.WaitingLoads*loads+o.WaitingLine*cached)
		return blend(o.Power, loads+stalls, others*padding+o.Arithmetic*(far+memory), o.Transfers*(near+far+memory))
	}
	waiting := beyond[last]
	if s.Shares && s.profile.Fresh().Loads == 0 { // the sweeps before it have done the waiting
		waiting = 0
	}
	// The first step of a block in time waits for memory, and the others find their data nearer.
	if depth := s.Nest.Depth; depth > 1 {
		return (step(depth*s.memory(), waiting) + (depth-1)*step(0, 0)) / depth * (1 + o.Blocked*evicted(beyond))
	}
	return step(s.memory(), waiting)
}

// evicted is the share of a thread's data that does not stay in the caches before the last.
func evicted(beyond []float64) float64 { return beyond[max(len(beyond)-2, 0)] }

// overhead is the seconds that a call spends on starting the rows and the runs of s, and on keeping its threads in step.
func (p *probed) overhead(s *Sweep, beyond []float64) float64 {
	m, o := p.Machine, p.Machine.Overheads
	cycles := max(s.habits.Instructions-hiddenInstructions, 0) / cmp.Or(m.Core.IssueWidth, typicalIssue)
	row := p.overlap.Row*float64(o.Row) + p.overlap.RowInstructions*cycles/float64(m.Clock)
	starts := s.Runs * s.Starts / s.Depth
	if len(s.Ranges) == 0 { // a step of a recurrence is one pass of a loop
		starts = s.Runs
	}
	// Threads that stay together from one sweep to the next meet once, and not at both ends of each.
	meetings := s.Code.Launches / 2
	if !s.Follows {
		meetings += starts / 2
	}
	seconds := s.Runs*s.habits.Count*row/float64(s.Threads) + starts*float64(o.Sweep)
	seconds += meetings * p.overlap.Barrier * byThreads(o.Barrier, s.Threads)
	if starts > 1 && s.Threads > 1 {
		seconds += starts * p.exchanged(s, beyond) / float64(m.LineSize) * float64(o.Exchange)
	}
	return seconds
}

// exchanged is the bytes that a thread must wait for in one pass, because another wrote them: its halo or, in a
// block in time, both buffers of all that it writes. That is less where they have left the other's caches anyway.
func (p *probed) exchanged(s *Sweep, beyond []float64) float64 {
	if s.Nest.Depth > 1 {
		return (1 - evicted(beyond)) * 2 * float64(len(s.Stores)*s.Cell.Size()) * s.Nest.Iterations() / float64(s.Threads)
	}
	halo := s.habits.haloBytes * min(float64(s.Threads-1), 2) / 2
	return (1 - evicted(beyond)*(1-evictedExchange)) * (1 - beyond[len(beyond)-1]) * p.overlap.Exchange * halo
}

// slowestShare is the share of a sweep that the busiest thread has: slices are whole rows or planes.
func slowestShare(s *Sweep) float64 {
	const even = 8 // threads split the first loop that has so many steps for each
	threads := float64(s.Threads)
	loops := s.Nest.Loops[s.LoopOf(0):]
	i := slices.IndexFunc(loops, func(l traffic.Loop) bool { return l.Count >= even*threads })
	if i < 0 || s.Depth > 1 {
		return 1 / threads
	}
	return math.Ceil(loops[i].Count/threads) / loops[i].Count
}
