package probe

import (
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/machines"
)

// stream is a kernel of streams.stencil.
type stream struct {
	name string
	machines.Benchmark
}

// streams cover the mixes of reads and writes. The first four have the names of Kerncraft's.
var streams = []stream{
	{"load", machines.NewBenchmark(2, 0, 0, 2)},
	{"copy", machines.NewBenchmark(1, 1, 0, 1)},
	{"update", machines.NewBenchmark(0, 0, 1, 1)},
	{"triad", machines.NewBenchmark(3, 1, 0, 2)},
	{"streams", machines.NewBenchmark(8, 1, 0, 7)},
}

func streamProgram(kernel, choices string) program {
	return program{file: "streams", kernel: kernel, choices: choices}
}

// moved is the bytes that a step over n cells reads and writes, without write-allocate traffic.
func (s stream) moved(n int64) float64 { return float64(s.Read.Bytes+s.Write.Bytes) * float64(n) }

// trial runs s on arrays of about size bytes together.
func (s stream) trial(p *plan, threads int, size machines.Bytes) trial {
	// Whole lines for each thread, so that no two write to one.
	grain := int64(8 * max(threads, 1))
	cells := int64(size / (s.Read.Bytes + s.Write.Bytes - s.ReadWrite.Bytes))
	t := trial{program: streamProgram(s.name, ""), threads: threads, n: max((cells+grain/2)/grain, 1) * grain}
	if p.m.GPU == nil {
		t.choices = allThreads
	}
	return t
}

// cached is the size of all the last caches that so many cores may be spread over.
func (p *plan) cached(cores int) machines.Bytes {
	last := p.m.Levels[len(p.m.Levels)-2]
	return last.Cache.Size() * machines.Bytes(min(last.Groups, cores))
}

// largest is a working set of which the caches hold next to nothing.
func (p *plan) largest(cores int) machines.Bytes {
	size := max(512<<20, 4*p.cached(cores))
	if p.m.GPU != nil && p.m.GPU.Capability != "" {
		size *= 2 // at such a card's speed, the launch would still show
	}
	return min(size, p.memory)
}

// curveSizes has two sizes to the octave as far as the caches matter, and one beyond.
func (p *plan) curveSizes(cores int, smallest machines.Bytes) []machines.Bytes {
	var sizes []machines.Bytes
	for size := smallest; 3*size/2 < p.largest(cores); size *= 2 {
		if sizes = append(sizes, size); size < 3*p.cached(cores) && 2*size < p.largest(cores) {
			sizes = append(sizes, 3*size/2)
		}
	}
	return append(sizes, p.largest(cores))
}

// curves plans bandwidth against working set on each number of cores, and from the first curve the effective capacities.
func (p *plan) curves(counts []int, smallest machines.Bytes) {
	b := &p.m.Benchmarks
	b.Kernels = map[string]machines.Benchmark{}
	for _, s := range streams {
		b.Kernels[s.name] = s.Benchmark
	}
	for _, cores := range counts {
		p.activity = fmt.Sprintf("bandwidth against size, %d of %d cores", cores, p.m.Cores())
		curve := machines.Curve{Cores: cores, Sizes: p.curveSizes(cores, smallest), Results: map[string]machines.Rates{}}
		b.Curves = append(b.Curves, curve)
		for _, s := range streams {
			for _, size := range curve.Sizes {
				t := p.time(s.trial(p, min(cores, p.threads), size))
				p.then(func() {
					curve.Results[s.name] = append(curve.Results[s.name], machines.Bandwidth(s.moved(t.n)/t.seconds()))
				})
			}
		}
	}
	p.then(func() {
		for i, level := range p.m.Caches() {
			if p.m.GPU == nil || i > 0 { // a GPU's first cache keeps nothing from one launch to the next
				level.Effective = p.effective(b.Curves[0], level.Cache.Size())
			}
		}
	})
}

// effective finds the size at which a cache of a nominal size serves half of a sweep. There the time
// for a byte lies midway between its least value within the cache and its value at three times the size.
func (p *plan) effective(curve machines.Curve, nominal machines.Bytes) machines.Bytes {
	cost := make([]float64, len(curve.Sizes))
	for i, size := range curve.Sizes {
		cost[i] = max(1/float64(curve.Results["triad"][i])-float64(p.m.Overheads.Sweep)/float64(size), 0)
	}
	place := func(size machines.Bytes) int {
		i, _ := slices.BinarySearch(curve.Sizes, size)
		return min(i, len(cost)-1)
	}
	first, last := place(nominal/8), place(3*nominal)
	midway := (slices.Min(cost[first:last+1]) + cost[last]) / 2
	for i := last; i > first; i-- {
		if cost[i-1] < midway {
			below, above := float64(curve.Sizes[i-1]), float64(curve.Sizes[i])
			size := below * math.Pow(above/below, (midway-cost[i-1])/(cost[i]-cost[i-1]))
			return min(machines.Bytes(size)>>10<<10, nominal)
		}
	}
	return nominal
}

// measurement plans a level's entry in Kerncraft's table. For a stream on some cores,
// rate plans the timings, and returns the function that will give the bandwidth.
func (p *plan) measurement(level string, counts []int, rate func(s stream, cores int) func() float64) {
	results := map[string]machines.Rates{}
	p.m.Benchmarks.Measurements[level] = map[int]machines.Measurement{1: {Cores: counts, Results: results}}
	for _, cores := range counts {
		for _, s := range streams {
			bandwidth := rate(s, cores)
			p.then(func() { results[s.name] = append(results[s.name], machines.Bandwidth(bandwidth())) })
		}
	}
}
