package model

import (
	"cmp"
	"math"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
	"github.com/stencilc/stencilc/model/workload"
)

// Launch is how a sweep fills a GPU.
type Launch struct {
	// Count is the number of launches in one call.
	Count float64
	// Groups is the number of work-groups in each, and Threads and SharedBytes what one of them takes.
	Groups               float64
	Threads, SharedBytes int
	// Resident is how many work-groups a compute unit holds at once, and Limit the resource that stops it there.
	Resident int
	Limit    string
	// Occupancy is the share of a unit's threads that those are, and Waves how often the launch fills the device.
	Occupancy, Waves float64
	// Shared is the cycles that shared memory takes for a unit of work. They are part of T_nOL.
	Shared float64
}

// gpu prices sweeps on a graphics processor. Its terms are the cycles of one compute unit, which has
// its share of the last cache's and the memory's bandwidth.
type gpu struct {
	Options
	*machines.GPU
	units float64
}

func newGPU(o Options) *gpu { return &gpu{o, o.Machine.GPU, float64(o.Machine.Cores())} }

func (g *gpu) price(s *Sweep) error {
	m := g.Machine
	if err := m.Require(&g.Warp, &g.Threads, &g.Groups, &g.SectorSize, &g.L1Width, &g.SharedWidth, &m.Flops.SP.Total); err != nil {
		return err
	}
	s.Threads, s.profile, s.Launch = m.Cores(), g.profile(s.Sweep, 0), g.launch(s)
	g.priceInstructions(s)
	if err := s.priceTransfers(m, g.flows(s)); err != nil {
		return err
	}
	s.Transfers[len(s.Transfers)-1].Cycles *= g.units
	s.Total = max(s.Overlapping, s.NonOverlapping)
	for _, t := range s.Transfers {
		s.Total = max(s.Total, t.Cycles)
	}
	s.Overhead = s.Launch.Count * float64(m.Overheads.Sweep)
	s.Seconds = s.Overhead + s.Iterations()/s.PerLine*s.Total/g.units/float64(m.Clock)
	return nil
}

func (g *gpu) profile(s *workload.Sweep, _ int) *traffic.Profile {
	return s.Nest.Reuse(float64(g.SectorSize))
}

func (g *gpu) capacity(level *machines.Level, _ int) float64 {
	return float64(cmp.Or(level.Effective, level.Cache.Size()))
}

func (g *gpu) flows(s *Sweep) []traffic.Flow {
	var flows []traffic.Flow
	for _, level := range g.Machine.Caches() {
		flows = append(flows, s.profile.Past(traffic.Capacity(g.capacity(level, 0))))
	}
	return flows
}

// launch works out a sweep's occupancy.
func (g *gpu) launch(s *Sweep) *Launch {
	f := s.Code.Func
	l := &Launch{
		Count: math.Ceil(s.Runs * s.Starts / max(s.Nest.Depth, 1)), Groups: max(s.Code.Groups, 1),
		Threads: f.Group[0] * f.Group[1] * f.Group[2],
	}
	for stmt := range loop.Statements(f.Body) {
		if a, ok := stmt.(*loop.Array); ok && a.Shared {
			l.SharedBytes += a.Len * a.Var.Type.Size()
		}
	}
	room := map[string]float64{"threads": float64(g.Threads / l.Threads), "work-groups": float64(g.Groups)}
	if l.SharedBytes > 0 {
		room["shared memory"] = float64(int(g.SharedBytes) / l.SharedBytes)
	}
	for limit, groups := range room {
		room[limit] = -groups
	}
	limit, groups := largest(room)
	l.Limit, l.Resident = limit, max(int(-groups), 1)
	l.Occupancy = float64(l.Resident*l.Threads) / float64(g.Threads)
	l.Waves = l.Groups / (float64(l.Resident) * g.units)
	return l
}

func (g *gpu) priceInstructions(s *Sweep) {
	busy := map[Unit]float64{}
	for i, count := range s.Mix().Counts {
		count *= s.PerLine
		busy[Issue] += count / (typicalIssue * float64(g.Warp))
		switch i.Op {
		case machines.OpLoad, machines.OpStore:
			s.NonOverlapping += count * i.Bytes() / float64(g.L1Width)
		case machines.OpAdd, machines.OpMul, machines.OpFMA:
			if i.Type == ir.F64 {
				busy[Arithmetic] += count * 2 / g.Machine.Flops.DP.Total
			}
		}
	}
	s.Busiest, s.Overlapping = largest(busy)
}
