package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
	"github.com/stencilc/stencilc/model/workload"
)

// What no probe measures. These figures were fitted once, over all the working kernels of bench/accuracy
// on a Zen 5 and a Xeon together.
const (
	// coreOverlap is the power with which a core's arithmetic blends with the rest, and the most for loads and transfers.
	coreOverlap = 2.6
	// streamingLoads is the share of the loads of [machines.Taps] whose time the costs of transfers already hold.
	streamingLoads = 0.2
	// sharedCrowding is how much more of a shared cache a stencil takes than a stream of its size.
	sharedCrowding = 1.25
	// A loop has registers for the addresses of so many rows, and takes further cycles of loads for each one more.
	addressRegisters, spilledAddress = 8, 0.5
	// A row costs a share of what the probe's row does, and its instructions beyond those that a core runs unnoticed.
	rowShare, hiddenInstructions = 0.2, 18
	// haloExchanges is the cost of a halo's line in those that the probe exchanges, whose long run prefetchers follow.
	haloExchanges = 2.5
)

// probed prices the sweeps of a CPU whose bandwidth has been measured against the working set.
type probed struct {
	*cpu
	// one and all are the costs with one core busy and with allCores.
	one, all *costs
	allCores float64
	// own is the size of the last cache that a core has to itself.
	own float64
}

func newProbed(c *cpu) *probed {
	curves := c.Machine.Benchmarks.Curves
	last := curves[len(curves)-1]
	p := &probed{cpu: c, allCores: float64(max(last.Cores, 1))}
	for _, level := range c.Machine.Caches() {
		if level.CoresPerGroup == 1 {
			p.own = float64(level.Cache.Size())
		}
	}
	p.one, p.all = p.fit(curves[0]), p.fit(last)
	return p
}

// fit finds the costs of a curve. With many cores, only sizes beyond their own caches count, since in
// smaller ones the barrier hides the transfers.
func (p *probed) fit(curve machines.Curve) *costs {
	m, cores := p.Machine, float64(max(curve.Cores, 1))
	fixed := float64(m.Overheads.Sweep) + byThreads(m.Overheads.Barrier, curve.Cores)
	least := float64(m.Levels[0].Cache.Size()) / 2
	if cores > 1 {
		least = cores * p.own
	}
	c := fitCosts(m, curve, least, fixed)
	for i, octave := range c.octaves {
		if math.Exp2(octave) <= cores*float64(m.Levels[0].Cache.Size())*1.01 {
			c.loads[i], c.stores[i] = 0, 0
		}
	}
	return c
}

// byThreads reads a cost that was measured for some numbers of threads, and is zero for one.
func byThreads(measured map[int]machines.Seconds, threads int) float64 {
	counts, seconds := []float64{1}, []float64{0}
	for _, n := range sortedKeys(measured) {
		if n > 1 {
			counts, seconds = append(counts, float64(n)), append(seconds, float64(measured[n]))
		}
	}
	return interpolate(counts, seconds, float64(threads))
}

// cost is what one core pays for data that it last touched need bytes ago, while so many cores do the same.
// In its own caches the others do not matter. Beyond, they take their part of the space and of the bandwidth.
func (p *probed) cost(need float64, threads int) cost {
	if need > 2*p.own {
		need *= sharedCrowding
	}
	if threads == 1 || need <= p.own {
		return p.one.at(need)
	}
	last := p.Machine.Levels[len(p.Machine.Levels)-2]
	sharing, full := float64(min(threads, last.CoresPerGroup)), min(p.allCores, float64(last.CoresPerGroup))
	crowded := p.all.at(max(need*sharing/full, min(need, 2*p.own)) * p.allCores)
	if float64(threads) >= p.allCores {
		return crowded
	}
	return p.one.at(need*sharing).towards(crowded, p.contention(float64(threads)))
}

// contention is how far a core's wait for memory has grown on so many cores, from 0 on one to 1 on all.
func (p *probed) contention(cores float64) float64 {
	memory, err := ratesFor(p.Machine, len(p.Machine.Levels)-1, traffic.Flow{Loads: 2, Stores: 1})
	if err != nil {
		return (cores - 1) / (p.allCores - 1)
	}
	wait := func(n float64) float64 { return n / memory.on(int(n)) }
	return fraction(wait(cores)-wait(1), wait(p.allCores)-wait(1))
}

// fraction is part/whole, kept from 0 to 1.
func fraction(part, whole float64) float64 {
	if part <= 0 {
		return 0
	}
	return part / max(whole, part)
}

// plateaus lists a need that each level serves: the first cache, then midway between each and the next, then memory.
func (p *probed) plateaus(threads int) []float64 {
	caches := p.Machine.Caches()
	needs := []float64{0}
	for i := 1; i < len(caches); i++ {
		needs = append(needs, math.Sqrt(p.capacity(caches[i-1], threads)*p.capacity(caches[i], threads)))
	}
	return append(needs, math.MaxFloat64)
}

// transfers prices each link by the rise in cost from one level's plateau to the next. A reuse
// whose need lies between the two pays a part of that, and so counts as a partial miss.
func (p *probed) transfers(s *Sweep) ([]Transfer, error) {
	var simulated []traffic.Flow
	if s.simulated {
		var err error
		if simulated, err = p.flows(s); err != nil {
			return nil, err
		}
	}
	plateaus := p.plateaus(s.Threads)
	var all []Transfer
	for i, level := range p.Machine.Levels[1:] {
		near, far := p.cost(plateaus[i], s.Threads), p.cost(plateaus[i+1], s.Threads)
		missed := traffic.Capacity(p.capacity(p.Machine.Levels[i], s.Threads))
		if rise := far.load - near.load; rise > 0.05*far.load {
			missed = func(need float64) float64 { return fraction(p.cost(need, s.Threads).load-near.load, rise) }
		}
		flow, bypassed := s.profile.Past(missed), 0.0
		if level == p.Machine.Memory() {
			bypassed = s.profile.Bypassed
		}
		if flow.Stores += bypassed; simulated != nil {
			flow = simulated[i]
		}
		// A store that bypasses the caches takes as long as a load from memory.
		seconds := flow.Loads*max(far.load-near.load, 0) + (flow.Stores-bypassed)*max(far.store-near.store, 0) + bypassed*far.load
		all = append(all, Transfer{level.Name, flow, seconds * float64(p.Machine.Clock) * s.PerLine, true})
	}
	return all, nil
}

func (p *probed) price(s *Sweep) (err error) {
	m := p.Machine
	s.Threads = min(s.Code.Threads, m.Cores())
	s.profile = p.profile(s.Sweep, s.Threads)
	if err := p.priceInstructions(s); err != nil {
		return err
	}
	if s.Transfers, err = p.transfers(s); err != nil {
		return err
	}
	rows := s.Rows()
	s.Total = p.total(s, 1)
	s.Saturation = p.saturation(s)
	s.Overhead = p.overhead(s, rows)
	cycles := s.Iterations() / s.PerLine * p.total(s, rows.Padding)
	s.Seconds = s.Overhead + cycles/float64(m.Clock)*slowestShare(s)
	return nil
}

// total composes the terms, with the in-core ones grown by the padding of rows.
func (p *probed) total(s *Sweep, padding float64) float64 {
	loads := (s.NonOverlapping + spilledAddress*float64(max(s.Nest.Streams()-addressRegisters, 0))) * padding
	// near is the time of the lines that the second cache serves, and far that of the others.
	near, far := 0.0, 0.0
	if len(s.Transfers) > 1 {
		near = s.Transfers[0].Cycles * (1 - fraction(s.Transfers[1].Loads, s.Transfers[0].Loads))
	}
	for _, t := range s.Transfers {
		far += t.Cycles
	}
	far -= near
	everything := p.cost(s.Nest.WorkingSet/float64(s.Threads), s.Threads)
	data := p.joined(loads, near, far, everything)
	if depth := s.Nest.Depth; depth > 1 {
		// The first step of a block in time waits for memory, and the others find their data nearer.
		first := p.joined(loads, near, far+(depth-1)*s.memory(), everything)
		data = (first + (depth-1)*p.joined(loads, near, far-s.memory(), p.cost(s.Nest.Window, s.Threads))) / depth
	}
	return blend(coreOverlap, data, s.Overlapping*padding)
}

// joined is the cycles of a core's loads and of its transfers together, going by how the probe's kernel with
// many loads fared where transfers cost c. They are blended if they overlap. If even their sum is too
// low, because loads that wait for their lines hold up the others, the loads weigh more.
func (p *probed) joined(loads, near, far float64, c cost) float64 {
	alone, streaming := p.one.at(0).taps, c.copying()
	if alone == 0 || streaming == 0 {
		return blend(coreOverlap, loads, near+far)
	}
	perLine := float64(p.Machine.Clock) * float64(p.Machine.LineSize) / 8
	beyond := max(loads-streamingLoads*alone*perLine, 0)
	alone *= 1 - streamingLoads
	least := max(loads, beyond+near)
	if weight := (c.taps - streaming) / alone; weight >= 1 {
		return max(least, far+weight*beyond)
	}
	power := 1.0
	for power < coreOverlap && blend(power, alone, streaming) > c.taps {
		power += 0.05
	}
	return max(least, blend(power, beyond, near, far))
}

// overhead is the seconds that a call spends on starting the rows and the runs of s, and on keeping its threads in step.
func (p *probed) overhead(s *Sweep, rows workload.Rows) float64 {
	m, o := p.Machine, p.Machine.Overheads
	cycles := max(rows.Instructions-hiddenInstructions, 0) / cmp.Or(m.Core.IssueWidth, typicalIssue)
	row := rowShare*float64(o.Row) + cycles/float64(m.Clock)
	starts := s.Runs * s.Starts / max(s.Nest.Depth, 1)
	if len(s.Ranges) == 0 { // a step of a recurrence is one pass of a loop
		starts = s.Runs
	}
	// Threads that stay together from one sweep to the next meet once, and not at both ends of each.
	meetings := (s.Code.Launches + starts) / 2
	seconds := s.Runs*rows.Count*row/float64(s.Threads) + starts*float64(o.Sweep) + meetings*byThreads(o.Barrier, s.Threads)
	if s.Threads > 1 && starts > 1 && s.Nest.Depth <= 1 {
		seconds += starts * p.exchange(s)
	}
	return seconds
}

// exchange is the seconds that a thread waits in one sweep for the lines that its neighbours wrote. That
// is nothing extra where its slice has left its own caches anyway.
func (p *probed) exchange(s *Sweep) float64 {
	inside := p.cost(p.own/2, 1).load
	left := fraction(p.cost(s.Nest.WorkingSet/float64(s.Threads), s.Threads).load-inside, p.cost(2*p.own, s.Threads).load-inside)
	lines := s.Nest.Halo() / float64(p.Machine.LineSize) * min(float64(s.Threads-1), 2) / 2
	return (1 - left) * lines * haloExchanges * float64(p.Machine.Overheads.Exchange)
}

// saturation is the first number of cores that gets nine tenths of the bandwidth of a NUMA domain, or 0.
func (p *probed) saturation(s *Sweep) int {
	m, memory := p.Machine, s.Transfers[len(s.Transfers)-1]
	rates, err := ratesFor(m, len(m.Levels)-1, memory.Flow)
	if err != nil || memory.Cycles < s.Total/4 {
		return 0
	}
	supply := 0.9 * rates.saturated(m.CoresPerDomain)
	if rates.on(max(m.CoresPerDomain*3/4, 1)) < supply {
		return 0 // the bandwidth was still growing with the last cores
	}
	demand := (memory.Loads + memory.Stores) * s.PerLine / s.Total * float64(m.Clock)
	for n := 1; n <= m.CoresPerDomain; n++ {
		if min(rates.on(n), float64(n)*demand) >= supply {
			return n
		}
	}
	return 0
}

// slowestShare is the share of a sweep that the busiest thread has: slices are whole rows or planes.
func slowestShare(s *Sweep) float64 {
	const even = 8 // threads split the first loop that has so many steps for each
	threads := float64(s.Threads)
	i := slices.IndexFunc(s.Nest.Loops, func(l traffic.Loop) bool { return l.Count >= even*threads })
	if i < 0 || s.Nest.Depth > 1 {
		return 1 / threads
	}
	return math.Ceil(s.Nest.Loops[i].Count/threads) / s.Nest.Loops[i].Count
}
