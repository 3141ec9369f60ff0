package traffic

import (
	"math"
	"slices"
)

// Profile says how soon a nest returns to the lines that it touches.
type Profile struct {
	// Loads describes the lines that are read or written: either kind must be fetched if it is not cached.
	// Stores describes those that are written, and so go back to memory once they leave a cache.
	Loads, Stores []Reuse
	// Bypassed is the bytes per iteration that are stored past the caches.
	Bypassed float64
	// Loops are those of the nest.
	Loops []Loop
}

// Reuse is a part of a nest's accesses whose lines were last touched equally long ago.
type Reuse struct {
	// Loop is the loop whose steps bring the nest back to the lines, or one of the constants below.
	Loop int
	// Rate is the bytes per iteration that move if the lines are not cached.
	Rate float64
	// Need is the smallest cache that holds the lines until they are reused.
	Need float64

	wait float64 // iterations since the lines were last touched
}

// What else may bring a nest back to a line.
const (
	// NextRun is the next run of the whole nest.
	NextRun = -1
	// NextStep is the next step within a block in time, or the next nest within a shared pass.
	NextStep = -2
)

var never = math.Inf(1)

// Past is the traffic that gets past a cache. missed gives the share of misses among reuses with some need.
func (p *Profile) Past(missed func(need float64) float64) Flow {
	sum := func(reuses []Reuse) (bytes float64) {
		for _, r := range reuses {
			bytes += r.Rate * missed(r.Need)
		}
		return bytes
	}
	return Flow{sum(p.Loads), sum(p.Stores)}
}

// Fresh is the traffic of a cache that starts empty and never fills.
func (p *Profile) Fresh() Flow {
	sum := func(reuses []Reuse) (bytes float64) {
		for _, r := range reuses {
			if r.Loop == NextRun {
				bytes += r.Rate
			}
		}
		return bytes
	}
	return Flow{sum(p.Loads), sum(p.Stores)}
}

// Capacity is the rule of an ideal cache of so many bytes, for [Profile.Past].
func Capacity(bytes float64) func(need float64) float64 {
	return func(need float64) float64 {
		if need > bytes {
			return 1
		}
		return 0
	}
}

// Need is the smallest cache that serves all reuse along a loop: its layer condition. It is 0 if there is none.
func (p *Profile) Need(loop int) float64 {
	need := 0.0
	for _, r := range p.Loads {
		if r.Loop == loop {
			need = max(need, r.Need)
		}
	}
	return need
}

// finish works out each reuse's need: all that the nest touches while it waits.
func (n *Nest) finish(loads, stores []Reuse) *Profile {
	p := &Profile{merge(loads), merge(stores), n.bypassed(), n.Loops}
	everything, held := n.WorkingSet+1, p.Loads
	if n.Overwrites {
		held = slices.Concat(p.Loads, p.Stores)
	}
	for _, reuses := range [][]Reuse{p.Loads, p.Stores} {
		for i, r := range reuses {
			touched := 0.0
			for _, other := range held {
				touched += other.Rate * min(other.wait, r.wait)
			}
			reuses[i].Need = min(touched, everything)
			if r.Loop == NextStep {
				reuses[i].Need = min(n.Window, everything)
			} else if r.wait == never {
				reuses[i].Need = everything
			}
		}
	}
	p.Loads, p.Stores = n.blocked(p.Loads), n.blocked(p.Stores)
	return p
}

// handedOn lets the lines that reuses touch for the first time come from another nest, if shared is set.
func handedOn(shared bool, reuses ...Reuse) []Reuse {
	for i, r := range reuses {
		if shared && r.Loop == NextRun {
			reuses[i].Loop = NextStep
		}
	}
	return reuses
}

// merge joins the reuses that differ only in rate, and drops those that have none.
func merge(reuses []Reuse) []Reuse {
	type class struct {
		loop int
		wait float64
	}
	var merged []Reuse
	place := map[class]int{}
	for _, r := range reuses {
		if i, ok := place[class{r.Loop, r.wait}]; ok {
			merged[i].Rate += r.Rate
		} else if r.Rate > 0 {
			place[class{r.Loop, r.wait}] = len(merged)
			merged = append(merged, r)
		}
	}
	return merged
}

// blocked lets all steps of a block in time but the first find their lines in the block's window.
func (n *Nest) blocked(reuses []Reuse) []Reuse {
	for i, r := range slices.Clone(reuses) {
		if n.Depth > 1 && r.Need > n.Window {
			reuses[i].Rate /= n.Depth
			later := r.Rate - reuses[i].Rate
			reuses = append(reuses,
				Reuse{Loop: NextStep, Rate: later * (1 - n.Drift), Need: n.Window},
				Reuse{Loop: NextStep, Rate: later * n.Drift, Need: min(n.Trail, r.Need)})
		}
	}
	return reuses
}
