package model

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/model/traffic"
)

// Condition is a layer condition: whether each cache holds the lines that one loop comes back to.
type Condition struct {
	// Along is the index of that loop, or "" for the condition that all the data fits.
	Along string
	// Need is the bytes that it takes, for each core.
	Need float64
	// Sizes are those that Need grows with.
	Sizes  []*ir.Var
	Caches []Limit
}

// Limit is a [Condition] in one cache.
type Limit struct {
	Level    string
	Capacity float64
	Holds    bool
	// Largest holds the greatest values of the condition's sizes at which it holds, if they change in
	// proportion. It is nil if the condition holds at all sizes or at none.
	Largest []int64
}

// Conditions returns the layer conditions of one of p's sweeps, the easiest first.
func (p *Prediction) Conditions(s *Sweep) []Condition {
	pricer := p.pricer()
	var all []Condition
	for _, along := range s.reusing() {
		need := func(values map[*ir.Var]ir.Value) float64 {
			resized := s.Resized(values)
			if resized == nil {
				return 0
			}
			return needOf(pricer.profile(resized, s.Threads), along)
		}
		c := Condition{Along: along, Need: needOf(s.profile, along)}
		for _, size := range p.Plan.Kernel.Sizes {
			if need(map[*ir.Var]ir.Value{size: {Int: 2*p.Values[size].Int + 1}}) > 1.1*c.Need {
				c.Sizes = append(c.Sizes, size)
			}
		}
		for i, level := range p.Machine.Caches() {
			if i == 0 && s.Launch != nil && len(p.Machine.Caches()) > 1 { // a GPU's first cache serves a work-group, whatever the sizes
				continue
			}
			capacity := pricer.capacity(level, s.Threads)
			c.Caches = append(c.Caches, Limit{level.Name, capacity, c.Need <= capacity, p.largest(c, capacity, need)})
		}
		all = append(all, c)
	}
	return all
}

// reusing lists the outer loops along which s comes back to its lines, from the inside out, and then ""
// unless all its data comes from the sweeps that share its pass.
func (s *Sweep) reusing() []string {
	var names []string
	for _, l := range slices.Backward(s.Nest.Loops[:len(s.Nest.Loops)-1]) {
		if needOf(s.profile, l.Name) > 0 && !slices.Contains(names, l.Name) {
			names = append(names, l.Name)
		}
	}
	if s.Shares && needOf(s.profile, "") == 0 {
		return names
	}
	return append(names, "")
}

func needOf(p *traffic.Profile, along string) float64 {
	if along == "" {
		return p.Need(traffic.NextRun)
	}
	need := 0.0
	for l, loop := range p.Loops {
		if loop.Name == along {
			need = max(need, p.Need(l))
		}
	}
	return need
}

// largest scales the sizes of c until its need just fits a capacity.
func (p *Prediction) largest(c Condition, capacity float64, need func(map[*ir.Var]ir.Value) float64) []int64 {
	if len(c.Sizes) == 0 {
		return nil
	}
	lead := 1.0
	for _, size := range c.Sizes {
		lead = max(lead, float64(p.Values[size].Int))
	}
	scaled := func(n float64) []int64 {
		values := make([]int64, len(c.Sizes))
		for i, size := range c.Sizes {
			values[i] = max(int64(float64(p.Values[size].Int)*n/lead), 1)
		}
		return values
	}
	n := lastFit(lead, c.Need, capacity, func(n float64) float64 {
		values := map[*ir.Var]ir.Value{}
		for i, value := range scaled(n) {
			values[c.Sizes[i]] = ir.Value{Int: value}
		}
		return need(values)
	})
	if n == 0 {
		return nil
	}
	return scaled(n)
}

// lastFit is the greatest whole n at which need, which rises, is positive and at most capacity, or 0 if it finds
// none. It knows the need at one n. Needs are close to powers of n, so it follows secants of their logarithms.
func lastFit(n, needed, capacity float64, need func(n float64) float64) float64 {
	const farthest = 1 << 40
	fits, fails, power, best := 0.0, float64(farthest), 1.0, 0.0
	for step := 0; ; step++ {
		if needed > capacity {
			fails = n
		} else if fits = n; needed > 0 {
			best = n
		}
		if fails-fits <= 1 {
			break
		}
		next := math.Floor(n * math.Pow(capacity/needed, 1/power))
		if step > 6 || needed == 0 || power <= 0 {
			next = math.Floor(math.Sqrt(max(fits, 1) * fails))
		}
		next = min(max(next, fits+1), fails-1)
		now := need(next)
		if now > 0 && needed > 0 {
			power = math.Log(now/needed) / math.Log(next/n)
		}
		n, needed = next, now
	}
	if fails == farthest {
		return 0
	}
	return best
}
