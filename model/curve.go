package model

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
)

// cost is what traffic takes in some working set, as a probe measured it: in seconds on a GPU, and in one
// core's seconds on a CPU.
type cost struct {
	// load and store are for a byte.
	load, store float64
}

// copying is the time of a load and a store of eight bytes, with the fetch of the stored line.
func (c cost) copying() float64 { return 16*c.load + 8*c.store }

// towards is the cost that lies a share of the way from c to d.
func (c cost) towards(d cost, share float64) cost {
	return cost{c.load + share*(d.load-c.load), c.store + share*(d.store-c.store)}
}

// costs holds the parts of a [cost] by the logarithm of the working set.
type costs struct {
	octaves, loads, stores []float64
}

// at is the cost in a working set of so many bytes.
func (c *costs) at(bytes float64) cost {
	part := func(values []float64) float64 { return interpolate(c.octaves, values, math.Log2(bytes)) }
	return cost{part(c.loads), part(c.stores)}
}

// fitCosts explains the times of a curve's kernels, at each size from least on, by a cost for the bytes that they
// load and one for those that they store. Each of their sweeps took fixed seconds besides.
func fitCosts(m *machines.Machine, curve machines.Curve, least, fixed float64) *costs {
	c, cores := &costs{}, float64(max(curve.Cores, 1))
	if m.GPU != nil {
		cores = 1
	}
	for i, size := range curve.Sizes {
		if float64(size) < least && i+1 < len(curve.Sizes) {
			continue
		}
		seconds := func(name string, k machines.Benchmark) float64 {
			whole := float64(k.Read.Bytes+k.Write.Bytes) / float64(steady(curve.Results[name], i))
			iterations := float64(size) / float64(k.Read.Bytes+k.Write.Bytes-k.ReadWrite.Bytes)
			return max(whole-fixed/iterations, whole/4) * cores
		}
		var fit leastSquares
		for _, name := range sortedKeys(curve.Results) {
			if k := m.Benchmarks.Kernels[name]; k.Read.Bytes > k.ReadWrite.Bytes-k.Write.Bytes {
				fit.add(flowOf(m, k), seconds(name, k))
			}
		}
		load, store := fit.solve()
		c.octaves, c.loads, c.stores = append(c.octaves, math.Log2(float64(size))), append(c.loads, load), append(c.stores, load+store)
	}
	// A load and a store together are known better than a store alone, so it is their sum that is smoothed.
	rise(c.loads)
	rise(c.stores)
	for i, load := range c.loads {
		c.stores[i] = max(c.stores[i]-load, 0)
	}
	return c
}

// steady is the rate at a place in a curve, or the nearer of its neighbours' if it is lower than both:
// a disturbance only ever slows a kernel down.
func steady(rates machines.Rates, i int) machines.Bandwidth {
	if i == 0 || i == len(rates)-1 {
		return rates[i]
	}
	return max(rates[i], min(rates[i-1], rates[i+1]))
}

// flowOf is the traffic of one iteration of a streaming kernel. A CPU fetches the lines that it writes.
func flowOf(m *machines.Machine, k machines.Benchmark) traffic.Flow {
	flow := traffic.Flow{Loads: float64(k.Read.Bytes), Stores: float64(k.Write.Bytes)}
	if m.GPU == nil {
		flow.Loads += float64(k.Write.Bytes - k.ReadWrite.Bytes)
	}
	return flow
}

// leastSquares fits seconds = loads*x + stores*y, with neither cost negative.
type leastSquares struct{ ll, ls, ss, lt, st float64 }

// add takes one equation, whose error counts relative to its seconds.
func (f *leastSquares) add(flow traffic.Flow, seconds float64) {
	l, s := flow.Loads/seconds, flow.Stores/seconds
	f.ll, f.ls, f.ss, f.lt, f.st = f.ll+l*l, f.ls+l*s, f.ss+s*s, f.lt+l, f.st+s
}

func (f *leastSquares) solve() (x, y float64) {
	if det := f.ll*f.ss - f.ls*f.ls; det > 1e-9*f.ll*f.ss {
		if x, y = (f.lt*f.ss-f.st*f.ls)/det, (f.st*f.ll-f.lt*f.ls)/det; x >= 0 && y >= 0 {
			return x, y
		}
	}
	if f.ll == 0 {
		return 0, 0
	}
	return f.lt / f.ll, 0
}

// rise replaces values by the nearest list that never falls. More data is never quicker, so a fall is noise.
func rise(values []float64) {
	type pool struct{ mean, count float64 }
	var pools []pool
	for _, v := range values {
		next := pool{v, 1}
		for n := len(pools) - 1; n >= 0 && pools[n].mean > next.mean; n-- {
			count := pools[n].count + next.count
			next, pools = pool{(pools[n].mean*pools[n].count + next.mean*next.count) / count, count}, pools[:n]
		}
		pools = append(pools, next)
	}
	values = values[:0]
	for _, p := range pools {
		values = append(values, slices.Repeat([]float64{p.mean}, int(p.count))...)
	}
}

// blend is the time of activities that overlap imperfectly: the longest if it stands out, and more
// if others come close to it. A power of one would give their sum, and an endless one their maximum.
func blend(power float64, times ...float64) float64 {
	longest, sum := slices.Max(times), 0.0
	if longest == 0 {
		return 0
	}
	for _, t := range times {
		sum += math.Pow(t/longest, power)
	}
	return longest * math.Pow(sum, 1/power)
}

// unblend is the time that gives total when it is blended with part.
func unblend(power, total, part float64) float64 {
	if total <= part {
		return 0
	}
	return total * math.Pow(1-math.Pow(part/total, power), 1/power)
}
