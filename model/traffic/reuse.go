package traffic

import (
	"cmp"
	"math"
	"slices"
)

// Reuse analyses any nest: one with tiles, transposed or strided accesses, arrays that a loop passes
// over again and again, or subscripts read from memory. It counts halos and partly used lines too.
func (n *Nest) Reuse(line float64) *Profile {
	var loads, stores []Reuse
	for _, stream := range n.streams() {
		array := n.Arrays[stream[0].Array]
		writes := slices.DeleteFunc(slices.Clone(stream), func(a Access) bool { return !a.Write })
		if n.Overwrites {
			stream = slices.DeleteFunc(stream, func(a Access) bool { return a.Write })
		}
		loads = append(loads, handedOn(array.Fetched, n.streamReuse(stream, line)...)...)
		stores = append(stores, handedOn(array.Dirtied, n.streamReuse(writes, line)...)...)
	}
	return n.finish(loads, stores)
}

// streamReuse finds, for each access of a stream, the access that touches its lines last before it does.
func (n *Nest) streamReuse(stream []Access, line float64) []Reuse {
	var reuses []Reuse
	for _, cluster := range n.clusters(stream, line) {
		own := n.ownReuse(stream[0], cluster.reach, line)
		reuses = append(reuses, own...)
		alone := n.ownReuse(stream[0], make([]float64, len(n.Loops)), line)
		for i, m := range cluster.members[1:] {
			ahead := cluster.members[i]
			wait, loop := ahead.time-m.time, len(n.Loops)-1
			for l := range slices.Backward(n.Loops) {
				if ahead.steps[l] != m.steps[l] {
					loop = l
				}
			}
			for _, r := range alone {
				if r.wait > wait {
					r.wait, r.Loop = wait, loop
				}
				reuses = append(reuses, r)
			}
		}
	}
	return reuses
}

// Reach is, for each loop, the most steps that lie between two accesses to the same cell.
func (n *Nest) Reach() []float64 {
	reach := make([]float64, len(n.Loops))
	for _, stream := range n.streams() {
		for _, c := range n.clusters(stream, stream[0].Cell) {
			for l := range reach {
				reach[l] = max(reach[l], c.reach[l])
			}
		}
	}
	return reach
}

// Streams is the number of rows that an iteration touches: accesses that lie side by side count as one.
func (n *Nest) Streams() int {
	const beside = 256 // bytes
	rows := 0
	for _, stream := range n.streams() {
		for i, a := range stream {
			if i == 0 || a.Offset-stream[i-1].Offset >= beside {
				rows++
			}
		}
	}
	return rows
}

// Halo is the bytes that a slice of the outermost loop reads of its neighbours' slices, on both sides together.
// The slices are those that the first store writes.
func (n *Nest) Halo() float64 {
	first := slices.IndexFunc(n.Accesses, func(a Access) bool { return a.Write })
	if first < 0 {
		return 0
	}
	bytes := 0.0
	for _, stream := range n.streams() {
		a := stream[0]
		for _, c := range n.clusters(stream, a.Cell) {
			lo := c.origin.Lead - n.Accesses[first].Lead
			for _, m := range c.members {
				lo = min(lo, c.origin.Lead+m.steps[0]-n.Accesses[first].Lead)
			}
			if layers := max(lo+c.reach[0], 0) - min(lo, 0); a.Strides[0] != 0 && layers < n.Loops[0].Count/2 {
				bytes += layers * n.footprint(a, 1, make([]float64, len(n.Loops)), a.Cell)
			}
		}
	}
	return bytes
}

// cluster is the accesses of a stream that touch the same lines, sooner or later.
type cluster struct {
	origin  Access
	members []member // the one that gets to a line first comes first
	// reach is how many steps of each loop lie between the members that are furthest apart.
	reach []float64
}

// member is an access that is so many steps of each loop, and so many iterations, ahead of its cluster's origin.
type member struct {
	steps []float64
	time  float64
}

func (n *Nest) clusters(stream []Access, line float64) []*cluster {
	var all []*cluster
next:
	for _, a := range stream {
		for _, c := range slices.Backward(all) {
			if m, ok := n.memberAt(a.Strides, a.Offset-c.origin.Offset, line); ok {
				c.members = append(c.members, m)
				continue next
			}
		}
		all = append(all, &cluster{origin: a, members: []member{{steps: make([]float64, len(n.Loops))}}})
	}
	for _, c := range all {
		slices.SortFunc(c.members, func(a, b member) int { return cmp.Compare(b.time, a.time) })
		for l := range n.Loops {
			lo, hi := 0.0, 0.0
			for _, m := range c.members {
				lo, hi = min(lo, m.steps[l]), max(hi, m.steps[l])
			}
			c.reach = append(c.reach, hi-lo)
		}
	}
	return all
}

// memberAt places an access that lies gap bytes from a cluster's origin, if the loops ever cover that gap.
func (n *Nest) memberAt(strides []float64, gap, line float64) (member, bool) {
	steps, rest := n.steps(strides, gap)
	m := member{steps: steps}
	for l, count := range steps {
		if math.Abs(count) >= n.Loops[l].Count && math.Abs(count*strides[l]) >= line {
			return m, false
		}
		m.time += count * n.period(l)
	}
	return m, math.Abs(rest) < line
}

// steps is how often each loop must step to move an access by gap bytes, and the bytes that are left over.
func (n *Nest) steps(strides []float64, gap float64) (steps []float64, rest float64) {
	steps = make([]float64, len(strides))
	for _, l := range slices.Backward(byStride(strides, 0)) {
		steps[l] = math.Round(gap / strides[l])
		gap -= steps[l] * strides[l]
	}
	return steps, gap
}

// byStride lists the loops from first inwards that move an access, the one with the shortest stride first.
func byStride(strides []float64, first int) []int {
	var loops []int
	for l := first; l < len(strides); l++ {
		if strides[l] != 0 {
			loops = append(loops, l)
		}
	}
	slices.SortStableFunc(loops, func(a, b int) int { return cmp.Compare(math.Abs(strides[a]), math.Abs(strides[b])) })
	return loops
}

// ownReuse is how one access returns to its own lines. Each loop, from the innermost, lowers the rate at
// which new lines are touched, and the difference is reuse along that loop. A halo of reach steps widens each loop.
func (n *Nest) ownReuse(a Access, reach []float64, line float64) []Reuse {
	var reuses []Reuse
	rate := never
	for l := len(n.Loops); l >= a.Jumps; l-- {
		outer := n.footprint(a, l, reach, line) / n.period(l-1)
		if rate > outer && rate != never {
			reuses = append(reuses, Reuse{Loop: l, Rate: rate - outer, wait: n.period(l)})
		}
		rate = min(rate, outer)
	}
	if a.Jumps == 0 {
		return append(reuses, Reuse{Loop: NextRun, Rate: rate, wait: never})
	}
	// Random jumps return to a line after any time up to twice that in which they could cover the array.
	const parts = 8
	bytes := n.Arrays[a.Array].Bytes
	first := min(rate, bytes/n.Iterations())
	for i := range parts {
		reuses = append(reuses, Reuse{Loop: a.Jumps - 1, Rate: (rate - first) / parts, wait: float64(2*i+1) / parts * bytes / rate})
	}
	return append(reuses, Reuse{Loop: NextRun, Rate: first, wait: never})
}

// footprint is the bytes in the lines that an access touches during one run of the loops from first inwards.
func (n *Nest) footprint(a Access, first int, reach []float64, line float64) float64 {
	run, runs := a.Cell, 1.0
	for _, l := range byStride(a.Strides, first) {
		stride, count := math.Abs(a.Strides[l]), n.Loops[l].Count+reach[l]
		if stride < run+line {
			run += stride * (count - 1)
		} else {
			runs *= count
		}
	}
	// A run that starts anywhere in a line touches, on average, all but one cell of a further line.
	return runs * (run + max(line-a.Cell, 0))
}
