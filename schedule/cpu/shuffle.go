package cpu

import (
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// widestBytes is the size of the widest vectors, of which more than manyParts are woven in groups.
const widestBytes, manyParts = 64, 8

// shuffle returns the vector whose lanes pick selects from all the lanes of vectors, numbered in order.
func shuffle(vectors []*ir.Expr, pick func(lane int) int) *ir.Expr {
	lanes := vectors[0].Lanes
	gives := make([]bool, len(vectors))
	for lane := range lanes {
		gives[pick(lane)/lanes] = true
	}
	var used []int
	for i := range vectors {
		if gives[i] || len(vectors) <= 2 {
			used = append(used, i)
		}
	}
	result := vectors[used[0]]
	for n := min(1, len(used)-1); n < len(used); n++ {
		args := []*ir.Expr{result, vectors[used[n]]}
		for lane := range lanes {
			switch from := pick(lane); {
			case n <= 1 && from/lanes == used[0]:
				args = append(args, ir.Int(from%lanes))
			case from/lanes == used[n]:
				args = append(args, ir.Int(lanes+from%lanes))
			default:
				args = append(args, ir.Int(lane))
			}
		}
		result = loop.Intrinsic(loop.Shuffle, result.Type, lanes, args...)
	}
	return result
}

// interleaved returns the lanes of parts in turn: the first of each, then the second of each, and so on.
// For as many parts as lanes, that transposes them.
func interleaved(parts []*ir.Expr) []*ir.Expr {
	n, lanes := len(parts), parts[0].Lanes
	woven := make([]*ir.Expr, n)
	switch {
	case n == 1:
		return parts
	case lanes*parts[0].Type.Size() == 32 && (isPowerOfTwo(n) || n%(lanes/2) == 0):
		return byHalves(parts)
	case n > 2 && n%2 == 0:
		return byParity(parts, interleaved)
	case n > manyParts && lanes*parts[0].Type.Size() == widestBytes && parts[0].Type.Size() >= 4:
		// A shuffle of two such vectors costs no more than a blend. So the parts are woven in two groups, of which the
		// first is a power of two, and each result draws on only a few of their vectors.
		first := 1 << (bits.Len(uint(n)) - 1)
		groups := slices.Concat(interleaved(parts[:first]), interleaved(parts[first:]))
		for i := range woven {
			woven[i] = shuffle(groups, func(lane int) int {
				point, part := (i*lanes+lane)/n, (i*lanes+lane)%n
				if part < first {
					return point*first + part
				}
				return first*lanes + point*(n-first) + part - first
			})
		}
	case n > 3:
		// The cells of one part all fall into different lanes. Once they are there, only blends remain.
		placed := make([]*ir.Expr, n)
		for c, part := range parts {
			from := make([]int, lanes)
			for lane := range lanes {
				from[(c+n*lane)%lanes] = lane
			}
			placed[c] = shuffle([]*ir.Expr{part}, func(lane int) int { return from[lane] })
		}
		for i := range woven {
			woven[i] = shuffle(placed, func(lane int) int { return (i*lanes+lane)%n*lanes + lane })
		}
	default:
		for i := range woven {
			woven[i] = shuffle(parts, func(lane int) int { return (i*lanes+lane)%n*lanes + (i*lanes+lane)/n })
		}
	}
	return woven
}

// byParity weaves an even number of parts with weave, which gets fewer. Taking the even and the odd parts in turn
// makes n log n shuffles of what would be n squared.
func byParity(parts []*ir.Expr, weave func([]*ir.Expr) []*ir.Expr) (woven []*ir.Expr) {
	var halves [2][]*ir.Expr
	for i, part := range parts {
		halves[i%2] = append(halves[i%2], part)
	}
	even, odd := weave(halves[0]), weave(halves[1])
	for i := range even {
		woven = append(woven, weave([]*ir.Expr{even[i], odd[i]})...)
	}
	return woven
}

// byHalves is [interleaved] for AVX2, whose quick shuffles keep to a half of each register or move whole halves.
// Groups of parts are woven within the halves, which are then put in order.
func byHalves(parts []*ir.Expr) []*ir.Expr {
	n, lanes := len(parts), parts[0].Lanes
	half := lanes / 2
	var groups [][]*ir.Expr
	for group := range slices.Chunk(parts, half) {
		groups = append(groups, withinHalves(group))
	}
	woven := make([]*ir.Expr, n)
	for i := range woven {
		source := func(piece int) *ir.Expr { return groups[piece%len(groups)][piece%n/len(groups)] }
		woven[i] = shuffle([]*ir.Expr{source(2 * i), source(2*i + 1)}, func(lane int) int { return lane/half*lanes + 2*i/n*half + lane%half })
	}
	return woven
}

// withinHalves weaves the lower halves of a power of two of parts, and the upper halves beside them.
func withinHalves(parts []*ir.Expr) []*ir.Expr {
	if len(parts) > 2 {
		return byParity(parts, withinHalves)
	}
	lanes, woven := parts[0].Lanes, make([]*ir.Expr, 2)
	for i := range woven {
		woven[i] = shuffle(parts, func(lane int) int { return lane%2*lanes + lane/(lanes/2)*(lanes/2) + i*lanes/4 + lane%(lanes/2)/2 })
	}
	return woven
}

// separated undoes [interleaved], for a power of two of vectors.
func separated(woven []*ir.Expr) []*ir.Expr {
	if len(woven) == 1 {
		return woven
	}
	parts := make([]*ir.Expr, len(woven))
	for odd := range 2 {
		half := make([]*ir.Expr, len(woven)/2)
		for i := range half {
			half[i] = shuffle(woven[2*i:2*i+2], func(lane int) int { return 2*lane + odd })
		}
		for i, part := range separated(half) {
			parts[2*i+odd] = part
		}
	}
	return parts
}
