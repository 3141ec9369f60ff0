package model

import (
	"cmp"
	"math"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
)

// probed prices the sweeps of a CPU whose bandwidth has been measured against the working set.
type probed struct {
	*cpu
	// one and all are the costs with one core busy and with allCores.
	one, all *costs
	allCores float64
	// own is the size of the last cache that a core has to itself.
	own float64
	// overlap is the machine's, or typical figures.
	overlap *machines.Overlap
}

func newProbed(c *cpu) *probed {
	curves := c.Machine.Benchmarks.Curves
	last := curves[len(curves)-1]
	p := &probed{cpu: c, allCores: float64(max(last.Cores, 1)), overlap: cmp.Or(c.Machine.Overlap, typicalOverlap())}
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
		need *= p.on(threads, p.overlap.Crowding)
	}
	return p.streaming(need, threads)
}

// on reads a figure for so many busy cores.
func (p *probed) on(threads int, f machines.ByCores) float64 {
	return f.One + (f.All-f.One)*fraction(math.Log(float64(threads)), math.Log(p.allCores))
}

// streaming is [probed.cost] for the probe's streams.
func (p *probed) streaming(need float64, threads int) cost {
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

// plateaus lists the cost of each level: in the first cache, then midway between each and the next, then in memory.
func (p *probed) plateaus(threads int) []cost {
	caches := p.Machine.Caches()
	all := []cost{p.streaming(0, threads)}
	for i := 1; i < len(caches); i++ {
		all = append(all, p.streaming(math.Sqrt(p.capacity(caches[i-1], threads)*p.capacity(caches[i], threads)), threads))
	}
	return append(all, p.streaming(math.MaxFloat64, threads))
}

// transfers prices each link by the rise in cost from one level's plateau to the next. A reuse
// whose need lies between the two pays a part of that, and so counts as a partial miss.
// It also returns the share of the working set that comes over each link.
func (p *probed) transfers(s *Sweep) (all []Transfer, beyond []float64) {
	plateaus := p.plateaus(s.Threads)
	for i, level := range p.Machine.Levels[1:] {
		near, far := plateaus[i], plateaus[i+1]
		missed := traffic.Capacity(p.capacity(p.Machine.Levels[i], s.Threads))
		if rise := far.load - near.load; rise > 0.05*far.load {
			missed = func(need float64) float64 { return fraction(p.cost(need, s.Threads).load-near.load, rise) }
		}
		flow, bypassed := s.profile.Past(missed), 0.0
		if level == p.Machine.Memory() {
			bypassed = s.profile.Bypassed
		}
		if flow.Stores += bypassed; s.simulated {
			flow = s.habits.flows[i]
		}
		// A store that bypasses the caches takes as long as a load from memory.
		seconds := flow.Loads*max(far.load-near.load, 0) + (flow.Stores-bypassed)*max(far.store-near.store, 0) + bypassed*far.load
		all = append(all, Transfer{level.Name, flow, seconds * float64(p.Machine.Clock) * s.PerLine, true})
		beyond = append(beyond, missed(s.Nest.WorkingSet/float64(s.Threads)))
	}
	return all, beyond
}

func (p *probed) price(s *Sweep) (err error) {
	s.Threads = min(s.Code.Threads, p.Machine.Cores())
	s.profile, s.habits = p.profile(s.Sweep, s.Threads), habitsOf(s)
	if s.simulated {
		if s.habits.flows, err = p.flows(s); err != nil {
			return err
		}
	}
	if err := p.priceInstructions(s); err != nil {
		return err
	}
	p.time(s)
	s.Saturation = p.saturation(s)
	return nil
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
