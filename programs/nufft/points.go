package nufft

import "github.com/stencilc/stencilc/internal/parallel"

// sortedPoints is a trajectory in the order of its tiles.
type sortedPoints struct {
	// cells and offsets have a row for each point, with what [gridAxis.locate] gives.
	cells   []int32
	offsets []float64
	// order gives the sample of each sorted point, and rank is its inverse.
	order, rank []int32
	// starts has the first point of each tile, and then the number of points.
	starts []int32
}

// pointsInOrder locates the samples whose numbers are the low bits of keys. It leaves the starts to the caller.
func pointsInOrder(keys []uint64, lowBits int, g geometry, om []float64) sortedPoints {
	dims := len(g)
	s := sortedPoints{
		cells: make([]int32, len(om)), offsets: make([]float64, len(om)),
		order: make([]int32, len(keys)), rank: make([]int32, len(keys)),
	}
	inParallel(len(keys), func(at int) {
		m := int(keys[at] & (1<<lowBits - 1))
		s.rank[m], s.order[at] = int32(at), int32(m)
		for i, a := range g {
			first, u := a.locate(om[m*dims+i])
			s.cells[at*dims+i], s.offsets[at*dims+i] = int32(first), u
		}
	})
	return s
}

// sortByBits sorts keys by so many bits from the lowest one on, and keeps the order of equals. It may return another slice.
func sortByBits(keys []uint64, lowest, count int) []uint64 {
	const digitBits = 11
	spare := make([]uint64, len(keys))
	for shift := lowest; shift < lowest+count; shift += digitBits {
		var next [1 << digitBits]int
		for _, key := range keys {
			next[key>>shift%uint64(len(next))]++
		}
		before := 0
		for digit, n := range next {
			next[digit], before = before, before+n
		}
		for _, key := range keys {
			at := &next[key>>shift%uint64(len(next))]
			spare[*at] = key
			*at++
		}
		keys, spare = spare, keys
	}
	return keys
}

// inParallel calls f with each number below n, on as many cores as are worth waking.
func inParallel(n int, f func(int)) {
	const leastShare = 1 << 14
	_ = parallel.Shares(n, leastShare, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			f(i)
		}
		return nil
	})
}
