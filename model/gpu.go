package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
	"github.com/stencilc/stencilc/model/workload"
)

// What no probe measures. These figures were fitted once, over all the working kernels of bench/accuracy on an H100.
const (
	// gpuOverlap is the power with which a GPU's terms blend.
	gpuOverlap = 2.28
	// The cycles that a thread waits: for memory, for each load, and for each exchange or branch.
	memoryLatency, loadLatency, waitLatency = 1230, 42, 40
	// The first work-groups of a launch find its code and its arguments in no cache. They take these further
	// cycles for each instruction of the prologue, for each load, and for each point of a ragged block.
	coldInstruction, coldLoad, raggedPoint = 38, 21, 172
	// The probe's launch already holds the shortest prologue. In a longer one than the longest, fetching runs ahead.
	shortestPrologue, longestPrologue = 9, 31
	// crowding is how much more of the last cache a stencil takes than a stream of its size.
	crowding = 1.09
	// nearbyHalo is the part of a work-group's halo that it finds in the first cache, since a neighbour has fetched it.
	nearbyHalo = 0.48
)

// gpu prices sweeps on a graphics processor. Its terms are the cycles of one compute unit, which has
// its share of the last cache's and the memory's bandwidth. All of them overlap.
type gpu struct {
	Options
	*machines.GPU
	units float64
	// costs is set for a device that has been probed.
	costs *costs
}

func newGPU(o Options) *gpu {
	m := o.Machine
	g := &gpu{Options: o, GPU: m.GPU, units: float64(m.Cores())}
	if o.probed() {
		// In a smaller working set the launch hides the transfers.
		least := g.capacity(m.Levels[len(m.Levels)-2], 0) / 8
		g.costs = fitCosts(m, m.Benchmarks.Curves[0], least, float64(m.Overheads.Sweep))
	}
	return g
}

func (g *gpu) capacity(level *machines.Level, _ int) float64 {
	return float64(cmp.Or(level.Effective, level.Cache.Size()))
}

func (g *gpu) profile(s *workload.Sweep, _ int) *traffic.Profile {
	n := s.Nest.Jammed(s.Together())
	n.Overwrites, n.Window, n.Drift = true, 0, 0 // a block in time stays in registers and shared memory
	return n.Reuse(float64(g.SectorSize))
}

func (g *gpu) price(s *Sweep) (err error) {
	m := g.Machine
	err = m.Require(&g.Warp, &g.Threads, &g.Groups, &g.Registers, &g.SectorSize, &g.L1Width, &g.SharedWidth, &m.Flops.SP.Total, &m.Flops.DP.Total)
	if err != nil {
		return err
	}
	s.Threads, s.profile = m.Cores(), g.profile(s.Sweep, 0)
	near, redundancy := g.groupTraffic(s)
	near.Loads -= nearbyHalo * max(near.Loads-s.profile.Fresh().Loads, 0)
	if s.Transfers, err = g.transfers(s, near); err != nil {
		return err
	}
	s.Launch = g.launch(s)
	s.thread = g.priceInstructions(s, redundancy)
	var transfers []float64
	for _, transfer := range s.Transfers {
		transfers = append(transfers, transfer.Cycles)
	}
	moving := blend(gpuOverlap, transfers...)
	s.Total = blend(gpuOverlap, s.Overlapping, s.NonOverlapping, moving)
	s.Seconds = s.Iterations() / s.PerLine * moving / g.units / float64(m.Clock)
	return nil
}

// timeLaunches completes the times of sweeps, which so far are those of their transfers. One sweep of each
// launch has all its instructions, and the transfers of the others go on beside those.
func (g *gpu) timeLaunches(sweeps []*Sweep) {
	for _, carrier := range sweeps {
		if carrier.Launch.Count == 0 {
			continue
		}
		carried := 0.0
		for _, s := range sweeps {
			if s.Code.Carrier == carrier.Code && s.Launch.Count == 0 {
				carried += s.Seconds
			}
		}
		g.timeLaunch(carrier, carrier.Seconds+carried)
		carrier.Seconds -= carried
	}
}

// timeLaunch sets the time of the launches of s, whose transfers take moving seconds in all.
func (g *gpu) timeLaunch(s *Sweep, moving float64) {
	m, l, t := g.Machine, s.Launch, s.thread
	inCore, clock := blend(gpuOverlap, s.Overlapping, s.NonOverlapping), float64(m.Clock)
	work := s.Iterations() / l.Count / s.PerLine
	missing := fraction(s.Transfers[len(s.Transfers)-1].Loads, s.profile.Fresh().Loads)
	life := missing*memoryLatency + t.loads*loadLatency + t.waits*waitLatency
	running := blend(gpuOverlap,
		inCore*work*math.Ceil(l.Groups/g.units)/l.Groups, // the busiest unit has a whole number of work-groups
		moving*clock/l.Count,
		life*l.Waves,
		l.Groups*float64(m.Overheads.Group)*clock)
	prologue := max(min(t.prologue, longestPrologue)-shortestPrologue, 0)
	starting := prologue*coldInstruction + t.loads*coldLoad + s.Ragged()*raggedPoint
	s.Overhead = l.Count * (float64(m.Overheads.Sweep) + starting/clock)
	s.Seconds = s.Overhead + l.Count*running/clock
}

// groupTraffic is what gets past the first cache for each iteration: a work-group fetches all that its tile
// touches, once. In a block in time the tile has a border, whose points neighbours compute too, and redundancy
// is the points that are computed for each that is kept.
func (g *gpu) groupTraffic(s *Sweep) (flow traffic.Flow, redundancy float64) {
	depth := max(s.Nest.Depth, 1)
	tile, redundancy := slices.Clone(s.Tile), 1.0
	for r, halo := range s.Code.Halo {
		l := s.LoopOf(r)
		grown := min(tile[l]+float64(halo), s.Nest.Loops[l].Count)
		tile[l], redundancy = grown, redundancy*grown/tile[l]
	}
	part := s.Nest.Part(tile)
	part.Overwrites = true
	flow = part.Reuse(float64(g.SectorSize)).Fresh()
	return traffic.Flow{Loads: flow.Loads * redundancy / depth, Stores: flow.Stores / depth}, redundancy
}

// transfers prices the traffic of each cache after the first, which is near for the second, and of memory.
func (g *gpu) transfers(s *Sweep, near traffic.Flow) ([]Transfer, error) {
	m := g.Machine
	var all []Transfer
	for i, level := range m.Levels[1:] {
		t := Transfer{Level: level.Name, Flow: near, Overlaps: true}
		if i > 0 {
			t.Flow = s.profile.Past(g.missed(m.Levels[i], s.Nest.WorkingSet))
		}
		var seconds float64
		if g.costs != nil {
			c := g.costs.at(0)
			if level == m.Memory() {
				c = g.costs.at(math.MaxFloat64)
			}
			seconds = t.Loads*c.load + t.Stores*c.store
		} else if t.Loads+t.Stores > 0 {
			measured, err := ratesFor(m, i+1, t.Flow)
			if err != nil {
				return nil, err
			}
			seconds = (t.Loads + t.Stores) / measured.on(m.Cores())
		}
		t.Cycles = seconds * float64(m.Clock) * g.units * s.PerLine
		all = append(all, t)
	}
	return all, nil
}

// missed is the rule by which a cache misses. From one launch to the next on a probed device, it is
// the share that gives the measured time of streams once it is blended with the cache's own time.
func (g *gpu) missed(level *machines.Level, workingSet float64) func(need float64) float64 {
	ideal := traffic.Capacity(g.capacity(level, 0))
	return func(need float64) float64 {
		if g.costs == nil || need <= workingSet {
			return ideal(need)
		}
		streaming := func(bytes float64) float64 { return g.costs.at(bytes).copying() }
		return fraction(unblend(gpuOverlap, streaming(crowding*need), streaming(0)), streaming(math.MaxFloat64))
	}
}
