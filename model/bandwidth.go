package model

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
)

// benchmarkFor names the streaming kernel whose ratio of loads to stores is nearest that of flow:
// on a tie the first in the alphabet.
func benchmarkFor(m *machines.Machine, flow traffic.Flow) string {
	best, distance := "load", math.Inf(1)
	for _, name := range sortedKeys(m.Benchmarks.Kernels) {
		k := m.Benchmarks.Kernels[name]
		if k.Write.Count == 0 || flow.Stores == 0 {
			continue
		}
		loads := k.Read.Count
		if m.GPU == nil {
			loads += k.Write.Count - k.ReadWrite.Count
		}
		if d := math.Abs(float64(loads)/float64(k.Write.Count) - flow.Loads/flow.Stores); d < distance {
			best, distance = name, d
		}
	}
	return best
}

// rates is the bandwidth of a level, in bytes per second with write-allocate traffic, by number of cores.
type rates struct {
	benchmark string
	cores     []float64
	bytes     []float64
}

// ratesFor returns what the benchmark that is most like flow reached at a level.
func ratesFor(m *machines.Machine, level int, flow traffic.Flow) (rates, error) {
	r := rates{benchmark: benchmarkFor(m, flow)}
	cores, measured, err := m.Bandwidths(m.Levels[level].Name, r.benchmark)
	factor := 1.0
	if k := m.Benchmarks.Kernels[r.benchmark]; level > 0 && m.GPU == nil && k.Write.Bytes > 0 {
		factor = k.Traffic()
	}
	for i, rate := range measured {
		r.cores, r.bytes = append(r.cores, float64(cores[i])), append(r.bytes, float64(rate)*factor)
	}
	return r, err
}

// saturated is the most that up to so many cores reached.
func (r rates) saturated(cores int) float64 {
	best := r.bytes[0]
	for i, n := range r.cores {
		if n <= float64(cores) {
			best = max(best, r.bytes[i])
		}
	}
	return best
}

// on is what so many cores reach. Beyond the measured numbers, which cover a socket, it grows in proportion.
func (r rates) on(cores int) float64 {
	n, last := float64(cores), len(r.cores)-1
	return interpolate(r.cores, r.bytes, n) * max(n/max(r.cores[last], 1), 1) * min(n/max(r.cores[0], 1), 1)
}

// interpolate joins the points (xs, ys) with straight lines, and is level beyond them. xs is rising and not empty.
func interpolate(xs, ys []float64, x float64) float64 {
	i, _ := slices.BinarySearch(xs, x)
	if i == 0 || i == len(xs) || xs[i] == x {
		return ys[min(i, len(xs)-1)]
	}
	return ys[i-1] + (ys[i]-ys[i-1])*(x-xs[i-1])/(xs[i]-xs[i-1])
}
