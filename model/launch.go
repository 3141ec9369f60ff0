package model

import (
	"cmp"
	"math"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/workload"
)

// Launch is how a sweep fills a GPU.
type Launch struct {
	// Count is the number of launches in one call.
	Count float64
	// Groups is the number of work-groups in each, and Threads and SharedBytes what one of them takes.
	Groups               float64
	Threads, SharedBytes int
	// Registers is an estimate of those that a thread takes.
	Registers int
	// Resident is how many work-groups a compute unit holds at once, and Limit the resource that stops it there.
	Resident int
	Limit    string
	// Occupancy is the share of a unit's threads that those are, and Waves how often the launch fills the device.
	Occupancy, Waves float64
	// Shared is the cycles that shared memory takes for a unit of work. They are part of T_nOL.
	Shared float64
}

// launch works out a sweep's occupancy.
func (g *gpu) launch(s *Sweep) *Launch {
	f := s.Code.Func
	l := &Launch{Count: s.Code.Launches, Groups: max(s.Code.Groups, 1), Threads: s.Code.GroupThreads()}
	for stmt := range loop.Statements(f.Body) {
		if a, ok := stmt.(*loop.Array); ok && a.Shared {
			l.SharedBytes += a.Len * a.Var.Type.Size()
		}
	}
	l.Registers = min(registers(s), g.Registers/l.Threads/max(f.Resident, 1))
	l.Resident, l.Limit = g.Groups, "the number of work-groups"
	limit := func(what string, room, each int) {
		if each > 0 && room/each < l.Resident {
			l.Resident, l.Limit = max(room/each, 1), what
		}
	}
	limit("the number of threads", g.Threads, l.Threads)
	limit("registers", g.Registers, l.Registers*l.Threads)
	limit("shared memory", int(g.SharedBytes), l.SharedBytes)
	l.Occupancy = min(float64(l.Resident*l.Threads)/float64(g.Threads), 1)
	l.Waves = l.Groups / (float64(l.Resident) * g.units)
	return l
}

// registers estimates those of a thread. A compiler starts loads early, and holds a share of their values and addresses at once.
func registers(s *Sweep) int {
	const base, most, granule, held = 16, 255, 8, 0.4
	words := 0.0
	for _, i := range workload.Sorted(s.mix.Counts) {
		if i.Op == machines.OpLoad || i.Op == workload.SharedLoad {
			words += held * s.mix.Counts[i] * float64(s.Code.Points) * (math.Ceil(i.Bytes()/4) + 1)
		}
	}
	return int(min(base+granule*math.Ceil(words/granule), most))
}

// thread counts what one thread does in a launch.
type thread struct {
	// prologue is the instructions before its hot code, and loads its accesses to the device's memory.
	// waits is those to shared memory and to other threads, and its branches.
	prologue, loads, waits float64
	// bytes is what one iteration moves through the first cache and shared memory.
	bytes float64
}

const (
	// schedulers is the number of warps that a compute unit issues an instruction for in one cycle.
	schedulers = 4
	// The instructions that an operation on 64-bit integers stands for, an access with its address, and a rule
	// that wraps. The last includes the addresses that a wrapped subscript keeps neighbours from sharing.
	integerInstructions, accessInstructions, ruleInstructions = 2, 2, 47
)

// priceInstructions sets the in-core terms of s, whose points are computed redundancy times each.
func (g *gpu) priceInstructions(s *Sweep, redundancy float64) thread {
	warp := float64(g.Warp)
	busy := map[Unit]float64{}
	var instructions, bytes, sharedBytes, loads, waits float64 // of one iteration
	for _, i := range workload.Sorted(s.mix.Counts) {
		count, each := s.mix.Counts[i], 1.0
		switch i.Op {
		case machines.OpLoad, machines.OpStore, workload.Atomic:
			each, bytes, loads = accessInstructions, bytes+count*max(i.Bytes(), 4), loads+count
		case workload.SharedLoad, workload.SharedStore, machines.OpShuffle:
			sharedBytes, waits = sharedBytes+count*max(i.Bytes(), 4), waits+count
		case workload.Rule:
			each, waits = ruleInstructions, waits+count
		case workload.Simple, workload.Branch, workload.Barrier:
			each = integerInstructions
		case machines.OpAdd, machines.OpMul, machines.OpFMA:
			busy[Arithmetic] += count * g.operation(i.Type)
		default:
			busy[Functions] += count * g.function(i) / warp
			each += g.function(i) * schedulers / 2
		}
		instructions += count * each
	}
	// Threads that have no point still run their prologue.
	prologue, average := s.Prologue(), redundancy*s.Iterations()/max(s.Launch.Count, 1)/s.Launch.Groups/float64(s.Launch.Threads)
	busy[Issue] = (instructions + prologue/average) / schedulers / warp
	if busy[Functions] > 0 {
		busy[Functions] += busy[Arithmetic]
	}
	work := s.PerLine * redundancy
	s.Busiest, s.Overlapping = largest(busy)
	s.Overlapping *= work
	s.Launch.Shared = work * sharedBytes / float64(g.SharedWidth)
	s.NonOverlapping = work*bytes/float64(g.L1Width) + s.Launch.Shared
	iterations := max(average, s.HotIterations())
	return thread{prologue, iterations * loads, iterations * waits, redundancy * (bytes + sharedBytes)}
}

// operation is a compute unit's cycles for an addition, a product or both at once, in one thread.
func (g *gpu) operation(t ir.Type) float64 { return 2 * float64(g.Machine.Clock) / peak(g.Machine, t) }

// function is a compute unit's cycles for a division or a function in all the threads of a warp.
func (g *gpu) function(i workload.Instruction) float64 {
	const typicalOperations = 20
	costs := g.Machine.Core.Cycles[i.Type.String()]
	return cmp.Or(costs[i.Op], costs[ir.OpSin.String()], typicalOperations*float64(g.Warp)*g.operation(i.Type))
}
