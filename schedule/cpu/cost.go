package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// largeBlock is the most vector operations that unrolling makes, and maxRows the most rows along one axis.
	largeBlock, maxRows = 280, 4
	// worthUnrolling is the share of the time that a larger block must beat.
	worthUnrolling = 0.9
)

// What a recent core does in one cycle, in vectors.
const (
	loadsPerCycle      = 2
	operationsPerCycle = 3
	// rowsPerCycle is for vectors that come from, or go to, the second cache.
	rowsPerCycle = 0.7
	// startCycles is each vector's share of starting a row, for rows of middling length.
	startCycles = 3
)

// cycles estimates the time for each vector of points of blk, with its data in the second cache.
func (r *rows) cycles(blk *block) float64 {
	member := map[*ir.Expr]bool{}
	roots := values(blk.stores)
	operations, carried := 0, 0
	for _, w := range blk.windows {
		for i, m := range w.members {
			if member[m] = true; w.shifts[i] != 0 {
				operations++
			}
		}
		if carried++; w.behind() {
			carried++
		}
	}
	var loads []*ir.Expr
	reused := map[*ir.Expr]bool{}
	seen, moving := map[*ir.Expr]bool{}, blk.survey.including(blk.windows).varying
	var visit func(e *ir.Expr, inWindow bool)
	visit = func(e *ir.Expr, inWindow bool) {
		if member[e] && !inWindow || !moving[e] && !blk.survey.varying[e] {
			return
		}
		if seen[e] {
			reused[e] = true
			return
		}
		if seen[e] = true; e.Op == ir.OpLoad {
			loads = append(loads, e)
			return
		}
		if e.Op.IsReduction() {
			carried++
		}
		operations++
		for _, a := range e.Args {
			if (e.Op == ir.OpAdd || e.Op == ir.OpSub || e.Op == ir.OpSum) && a.Op == ir.OpMul && !seen[a] {
				operations-- // fused
			}
			visit(a, inWindow)
		}
	}
	for _, w := range blk.windows {
		visit(w.value, true)
	}
	clear(seen)
	for _, e := range roots {
		visit(e, false)
	}
	slots, planes := r.traffic(loads)
	// About half of the values that are used again wait in registers at any time.
	spills := max(0, carried+len(reused)/2+len(blk.stores)+2-r.registers)
	inCore := max(float64(slots)/loadsPerCycle, float64(operations)/operationsPerCycle) + float64(spills)
	moved := float64(planes + 2*len(blk.stores))
	if blk.survey.small == ir.U16 {
		moved /= 2 // they are bytes in memory
	}
	return (startCycles + inCore + moved/rowsPerCycle) / float64(arith.Product(blk.shape))
}

// traffic counts the turns that loads take at the first cache, where one that straddles two lines takes
// two, and the vectors that must come from the second.
func (r *rows) traffic(loads []*ir.Expr) (slots, fetched int) {
	var lines []*ir.Expr
	for _, e := range loads {
		at := offsets(e)
		if slots++; at[len(at)-1]%int64(r.lanes) != 0 && r.vectorBytes == 64 {
			slots++
		}
		sameRow := func(other *ir.Expr) bool {
			d, ok := ir.Distance(other.Args[len(other.Args)-1], e.Args[len(at)-1])
			return other.Field == e.Field && ok && max(d, -d) < int64(r.lanes) &&
				slices.EqualFunc(other.Args[:len(at)-1], e.Args[:len(at)-1], ir.Equal)
		}
		if !slices.ContainsFunc(lines, sameRow) {
			lines = append(lines, e)
		}
	}
	return slots, len(lines)
}

// callWeight is the work of a mathematical function, and unknownTrips the guess for a loop whose length is data.
const callWeight, unknownTrips = 24, 16

// callsFor is how many scalar calls take as long as the function e does for a vector.
func callsFor(e *ir.Expr, lanes int) int {
	if slices.Contains(loop.VectorFunctions, e.Op) || e.Op == ir.OpPow && e.Args[1].Type == ir.F32 {
		return min(lanes, 3)
	}
	return lanes
}

// work estimates the scalar operations that the whole sweep takes.
func (n *nest) work() *ir.Expr {
	var weigh func(roots []*ir.Expr) *ir.Expr
	trips := func(ranges []ir.Range) *ir.Expr {
		total := ir.Int(1)
		for _, r := range ranges {
			if onHost(r.Count()) {
				total = ir.Mul(total, r.Count())
			} else {
				total = ir.Mul(total, ir.Int(unknownTrips))
			}
		}
		return total
	}
	seen := map[*ir.Expr]bool{}
	weigh = func(roots []*ir.Expr) *ir.Expr {
		total := ir.Int(0)
		for _, e := range roots {
			if seen[e] {
				continue
			}
			switch seen[e] = true; {
			case e.Op.IsReduction():
				total = ir.Add(total, ir.Mul(trips(e.Ranges), ir.Plus(weigh(e.Args), 1)))
			case ir.OpExp <= e.Op && e.Op <= ir.OpHypot || e.Op == ir.OpPow:
				total = ir.Add(total, ir.Plus(weigh(e.Args), callWeight*callsFor(e, n.lanes)))
			case e.Op == ir.OpLoad || e.Type != ir.I64 && len(e.Args) > 0:
				total = ir.Add(total, ir.Plus(weigh(e.Args), 1))
			default:
				total = ir.Add(total, weigh(e.Args))
			}
		}
		return total
	}
	point := ir.Plus(weigh(n.sweep.PointExprs()), 2*len(n.sweep.Stores)+n.turns)
	return ir.Div(ir.Mul(point, trips(n.sweep.Ranges)), ir.Int(n.lanes))
}

// onHost reports whether e can be evaluated ahead of the sweep, at no risk and no cost.
func onHost(e *ir.Expr) bool {
	return !ir.Contains(e, func(part *ir.Expr) bool {
		return part.Op == ir.OpVar && part.Var.Role == ir.Index || !lower.Harmless(part)
	})
}
