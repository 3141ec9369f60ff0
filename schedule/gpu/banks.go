package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/schedule/lower"
)

// bankBytes is the width of shared memory. Threads wait for each other if their cells lie a multiple of it apart.
const bankBytes = 128

// storageFor lays out a local field with the padding that spreads the cells of neighbouring threads best over
// the banks. It tries one axis at a time, from the last, and never grows the field by more than a quarter.
func (g *batchGroup) storageFor(f *ir.Field) lower.Storage {
	axes, pads := make([]int, len(f.Axes)), make([]int, len(f.Axes)+1)
	for i := range axes {
		axes[i] = i
	}
	layout := func() lower.Storage {
		return lower.NewStorage(f, axes, func(axis, stride int) int { return stride + pads[axis+1] })
	}
	patterns, unit := g.patterns(f)
	banks := bankBytes / (unit * f.Elem.Size())
	best := layout()
	room, least := best.Cells()*5/4, conflicts(patterns, best, unit, banks)
	for axis := len(axes) - 2; axis >= 0; axis-- {
		chosen := 0
		for pad := unit; pad < banks*unit; pad += unit {
			pads[axis+1] = pad
			tried := layout()
			if n := conflicts(patterns, tried, unit, banks); n < least && tried.Cells() <= room {
				best, least, chosen = tried, n, pad
			}
		}
		pads[axis+1] = chosen
	}
	return best
}

// patterns returns the subscripts at which the first threads touch f, for one read and one write of each
// sweep, and the number of cells that a thread takes at once: two if they look like the parts of a complex number.
func (g *batchGroup) patterns(f *ir.Field) (patterns [][][]int, unit int) {
	if unit = 1; len(f.Axes) > 1 && f.Axes[len(f.Axes)-1].Extent.Is(2) {
		unit = 2
	}
	for _, s := range g.Sweeps {
		for _, accesses := range [][]analysis.Access{analysis.Reads(s), analysis.Writes(s)} {
			i := slices.IndexFunc(accesses, func(a analysis.Access) bool { return a.Field == f })
			if i < 0 {
				continue
			}
			ranges := g.order(s)
			var pattern [][]int
			for thread := range min(lower.Points(s), bankBytes/(unit*f.Elem.Size())) {
				pattern = append(pattern, subscriptsAt(accesses[i].Subs, ranges, thread))
			}
			patterns = append(patterns, pattern)
		}
	}
	return patterns, unit
}

// subscriptsAt is how far subs have moved at the nth point of ranges.
func subscriptsAt(subs []*ir.Expr, ranges []ir.Range, n int) []int {
	moved := make([]int, len(subs))
	for _, r := range slices.Backward(ranges) {
		count := lower.Bound(r.Count())
		for axis, sub := range subs {
			coef, _, _ := ir.LinearOf(ir.Unruled(sub)).Split(r.Index)
			moved[axis] += int(coef) * (n % count)
		}
		n /= count
	}
	return moved
}

// conflicts counts the turns that shared memory takes to serve patterns.
func conflicts(patterns [][][]int, in lower.Storage, unit, banks int) (turns int) {
	for _, pattern := range patterns {
		seen, queues := map[int]bool{}, make([]int, banks)
		for _, subs := range pattern {
			place := 0
			for axis, sub := range subs {
				place += sub * in.Strides[axis]
			}
			if place /= unit; !seen[place] {
				seen[place] = true
				queues[(place%banks+banks)%banks]++
			}
		}
		turns += slices.Max(queues)
	}
	return turns
}
