package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// reduction is a reduction that a point of a sweep evaluates once, if when holds.
type reduction struct {
	*ir.Expr
	when *ir.Expr
}

func hasReduction(exprs ...*ir.Expr) bool {
	return ir.AnyNode(ir.IsReduction, exprs...)
}

// readyReductions lists the reductions that a point of s can evaluate ahead of everything else, and that
// need none of each other.
func readyReductions(s *ir.Sweep) []reduction {
	nodes := slices.Collect(ir.Walk(s.PointExprs()...))
	var bound []*ir.Var
	for _, e := range nodes {
		bound = append(bound, ir.Indices(e.Ranges)...)
	}
	if len(bound) == 0 {
		return nil
	}
	when, free := conditions(s, nodes), ir.FreeVars{}
	closed := func(e *ir.Expr) bool {
		return !slices.ContainsFunc(free.Of(e), func(v *ir.Var) bool { return slices.Contains(bound, v) })
	}
	var ready []reduction
	waits := map[*ir.Expr]bool{}
	for _, e := range nodes {
		waits[e] = slices.ContainsFunc(e.Operands(), func(a *ir.Expr) bool { return waits[a] })
		if e.Op.IsReduction() && !waits[e] && closed(e) && closed(when[e]) && !hasReduction(when[e]) {
			ready, waits[e] = append(ready, reduction{e, when[e]}), true
		}
	}
	return ready
}

// conditions returns the condition under which a point of s evaluates each of nodes, which lists operands first.
func conditions(s *ir.Sweep, nodes []*ir.Expr) map[*ir.Expr]*ir.Expr {
	when := map[*ir.Expr]*ir.Expr{}
	reach := func(cond *ir.Expr, exprs ...*ir.Expr) {
		for _, e := range exprs {
			when[e] = ir.Any(when[e], cond)
		}
	}
	reach(ir.Truth(true), s.Mask)
	reach(ir.All(s.Mask), s.Values...)
	for _, st := range s.Stores {
		reach(ir.All(s.Mask), st.Guard)
		reach(ir.All(s.Mask, st.Guard), append([]*ir.Expr{st.Value}, st.Subs...)...)
	}
	for _, e := range slices.Backward(nodes) {
		cond := when[e]
		switch {
		case e.Op.IsLazy():
			first := e.Args[0]
			if e.Op == ir.OpOrElse {
				first = ir.Not(first)
			}
			reach(cond, e.Args[0])
			reach(ir.All(cond, first), e.Args[1])
			reach(ir.All(cond, ir.Not(first)), e.Args[2:]...)
		case e.Op.IsReduction():
			for i := range e.Ranges {
				reach(cond, ir.Bounds(e.Ranges[i:i+1])...)
				cond = ir.All(cond, lower.NonEmpty(e.Ranges[i:i+1]))
			}
			reach(cond, e.Args[0])
		default:
			reach(cond, e.Args...)
		}
	}
	return when
}

// replace returns s with values in the place of its reductions.
func replace(s *ir.Sweep, ready []reduction, values []*ir.Expr) *ir.Sweep {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if i := slices.IndexFunc(ready, func(r reduction) bool { return r.Expr == e }); i >= 0 {
			return values[i]
		}
		return e
	}).Sweep(s)
}

// shared returns how many of r's ranges threads can share out: the leading ones that form a box, and whose
// bounds may be evaluated even if an earlier one is empty.
func (r reduction) shared() int {
	n := 1
	for ; n < len(r.Ranges); n++ {
		for e := range ir.Walk(ir.Bounds(r.Ranges[n : n+1])...) {
			if !lower.Harmless(e) || slices.Contains(ir.Indices(r.Ranges[:n]), e.Var) {
				return n
			}
		}
	}
	return n
}

// rowTerms is how many terms of a long row one worker takes, which spreads the cost of starting it.
const rowTerms = 32

// byteTerms is how many neighbouring terms a worker takes if they are bytes, whose addresses would cost more than they.
const byteTerms = 16

// readsBytes reports whether all the cells that a term reads along index are bytes.
func readsBytes(term *ir.Expr, index *ir.Var) bool {
	widest := 0
	for e := range ir.Walk(term) {
		if e.Op == ir.OpLoad && ir.Uses(e, index) {
			widest = max(widest, e.Type.Size())
		}
	}
	return widest == 1
}

// share returns r over the terms that fall to one of so many workers. Neighbouring workers take
// neighbouring terms of a row, and as many take each row as leave them several terms each.
func (r reduction) share(worker, workers *ir.Expr, alongTerms bool) *ir.Expr {
	n := r.shared()
	outer, last := r.Ranges[:n-1], r.Ranges[n-1]
	values := map[*ir.Var]*ir.Expr{}
	var ranges []ir.Range
	// every adds the range of the turns in which a worker takes first, first+pace and so on below count.
	every := func(name string, first, pace, count *ir.Expr) *ir.Expr {
		turn := &ir.Var{Name: name + "_turn", Type: ir.I64, Role: ir.Index}
		turns, _ := divide(ir.U64, ir.Plus(ir.Sub(ir.Add(count, pace), first), -1), pace)
		ranges = append(ranges, ir.Range{Index: turn, Lo: ir.Int(0), Hi: turns})
		return ir.Add(first, ir.Mul(turn.Ref(), pace))
	}
	if len(outer) > 0 {
		rows, length := lower.Volume(outer), last.Count()
		spare, _ := divide(ir.U64, workers, ir.Max(rows, ir.Int(1)))
		across := ir.Mul(ir.Div(length, ir.Int(rowTerms*coalesced)), ir.Int(coalesced))
		across = ir.Between(ir.Max(across, spare, ir.Min(length, ir.Int(coalesced))), ir.Int(1), workers).Named("across")
		down, _ := divide(ir.U32, workers, across)
		var row *ir.Expr
		row, worker = divide(ir.U32, worker, across)
		workers = across
		// The workers that are left over after the last full row have nothing to do.
		mine := every("row", ir.Min(row, ir.Plus(down, -1)), down, ir.Select(ir.Less(row, down), rows, ir.Int(0)))
		for i, value := range pointAt(outer, mine) {
			values[outer[i].Index] = value.Named(outer[i].Index.Name)
		}
	}
	var term *ir.Expr
	if run := ir.Int(byteTerms); alongTerms && n == len(r.Ranges) && readsBytes(r.Args[0], last.Index) {
		start, lane := every(last.Index.Name, ir.Mul(worker, run), ir.Mul(workers, run), last.Count()), &ir.Var{Name: "lane", Type: ir.I64, Role: ir.Index}
		ranges = append(ranges, ir.Range{Index: lane, Lo: ir.Int(0), Hi: ir.Min(run, ir.Sub(last.Count(), start))})
		term = ir.Add(start, lane.Ref())
	} else {
		term = every(last.Index.Name, worker, workers, last.Count())
	}
	values[last.Index] = nth(last, term).Named(last.Index.Name)
	put := ir.Substitute(values)
	part := r.With(put(r.Args[0]))
	part.Ranges = slices.Concat(ranges, put.Ranges(r.Ranges[n:]))
	return part
}
