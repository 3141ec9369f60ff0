package traffic

import (
	"math"
	"slices"
)

// Layers is the textbook layer-condition analysis, with Kerncraft's arithmetic: arrays are endless
// streams, and the distance between two accesses is the difference of their offsets. A nest that does not
// walk each array in storage order is beyond that analysis, and gets the result of [Nest.Reuse].
func (n *Nest) Layers(line float64) *Profile {
	streams := n.streams()
	if slices.ContainsFunc(streams, func(s []Access) bool { return !s[0].inOrder(line) }) {
		return n.Reuse(line)
	}
	var loads, stores []Reuse
	for _, stream := range streams {
		rate, array := stream[0].Inner(), n.Arrays[stream[0].Array]
		fresh := Reuse{Loop: NextRun, Rate: rate, wait: never}
		loads = append(loads, handedOn(array.Fetched, fresh)...)
		written := math.Inf(-1)
		for i, a := range stream {
			if i > 0 {
				gap := a.Offset - stream[i-1].Offset
				loads = append(loads, Reuse{Loop: n.carrier(a.Strides, gap), Rate: rate, wait: gap / rate})
			}
			// Cells within one stride are parts of a record, and are written back together.
			if a.Write && a.Offset-written >= rate {
				written = a.Offset
				stores = append(stores, handedOn(array.Dirtied, fresh)...)
			}
		}
	}
	return n.finish(loads, stores)
}

// inOrder reports whether a moves by less than a line in the innermost loop and by ever more in
// the loops around it. The outermost ones may leave it where it is.
func (a Access) inOrder(line float64) bool {
	moving := a.Strides[max(slices.IndexFunc(a.Strides, func(s float64) bool { return s != 0 }), 0):]
	for l := 1; l < len(moving); l++ {
		if math.Abs(moving[l]) > math.Abs(moving[l-1]) || moving[l] == 0 {
			return false
		}
	}
	return a.Jumps == 0 && a.Cell <= a.Inner() && a.Inner() <= line
}

// carrier is the outermost loop that must step to cover a gap, or NextRun if the loops never cover it.
func (n *Nest) carrier(strides []float64, gap float64) int {
	steps, _ := n.steps(strides, gap)
	for l, count := range steps {
		if math.Abs(count) >= n.Loops[l].Count {
			return NextRun
		}
		if count != 0 {
			return l
		}
	}
	return len(steps) - 1
}
