package lower

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
)

// reduce emits the reduction e, in one loop with the others here that have the same ranges.
func (g *graph) reduce(e *ir.Expr) {
	g.prepare(e.Operands())
	members, group := []*ir.Expr{e}, []*ir.Expr{g.written[e]}
	for _, other := range g.reductions {
		waits := func(n *ir.Expr) bool { return n != other && n.Op.IsReduction() && g.here[n] && g.lookup(n) == nil }
		if other == e || g.lookup(other) != nil || ir.Contains(other, waits) {
			continue
		}
		if renamed := OverRanges(g.written[other], group[0].Ranges); renamed != nil {
			g.prepare(other.Operands())
			members, group = append(members, other), append(group, renamed)
		}
	}
	var values []*ir.Expr
	if g.Reducer != nil {
		values = g.Reducer(g.Block, group)
	}
	if values == nil {
		values = g.ReduceSerially(group)
	}
	for i, m := range members {
		g.keep(m, g.name(nameFor(m), values[i]))
	}
}

// OverRanges returns the reduction e in terms of the indices of ranges, or nil if its own ranges differ.
func OverRanges(e *ir.Expr, ranges []ir.Range) *ir.Expr {
	if len(e.Ranges) != len(ranges) {
		return nil
	}
	indices := map[*ir.Var]*ir.Expr{}
	for i, r := range e.Ranges {
		indices[r.Index] = ranges[i].Index.Ref()
	}
	rename := ir.Substitute(indices)
	if !slices.EqualFunc(rename.List(ir.Bounds(e.Ranges)), ir.Bounds(ranges), ir.Equal) {
		return nil
	}
	renamed := e.With(rename(e.Args[0]))
	renamed.Ranges = ranges
	return renamed
}

// Accumulator is the type in which the reduction e gathers its terms: F64 for an F32 sum, which would
// otherwise stall, and e's own type for the rest.
func Accumulator(e *ir.Expr) ir.Type {
	if e.Op == ir.OpSum && e.Type == ir.F32 {
		return ir.F64
	}
	return e.Type
}

// Combine returns total, a value of the reduction e's accumulator, joined with one more term.
func Combine(e, total, term *ir.Expr) *ir.Expr {
	return ir.New(e.Op.Combiner(), total.Type, total, ir.Convert(total.Type, term))
}

// Splat returns the scalar e in each of lanes lanes, and e itself for none.
func Splat(e *ir.Expr, lanes int) *ir.Expr {
	if lanes == 0 {
		return e
	}
	return loop.Intrinsic(loop.Broadcast, e.Type, lanes, e)
}

// ShortSum is how many F32 terms are added in their own type, which vectors do twice as fast, before they
// join the F64 total. The rounding error of so few stays below 2e-6.
const ShortSum = 64

// Term returns the argument of the reduction e in the type in which a run of them is added up.
func Term(e *ir.Expr) *ir.Expr {
	if e.Op == ir.OpSum && e.Type == ir.I64 {
		return cmp.Or(pass.SmallTerm(e.Args[0], ShortSum), e.Args[0])
	}
	return e.Args[0]
}

// SumInRuns makes the scalar sums of b's function take short runs of terms as its vectors do. It is for
// a device that is slow to convert.
func (b *Block) SumInRuns() { b.runs = true }

// isShort reports whether r is sure to be no longer than one run.
func isShort(r ir.Range) bool {
	return analysis.Facts{}.Proves(ir.Compare(ir.OpLe, r.Hi, ir.Plus(r.Lo, ShortSum)))
}

// ReduceSerially returns the values of reductions over the same ranges, from one nest of loops.
func (b *Block) ReduceSerially(group []*ir.Expr) []*ir.Expr {
	ranges := group[0].Ranges
	var totals []*ir.Var
	switch {
	case (b.runs || b.lacksF64) && len(ranges) == 1 && isShort(ranges[0]):
		totals = b.Parts(group)
	case b.lacksF64 && slices.ContainsFunc(group, isWidened):
		return b.reduceCompensated(group)
	default:
		totals = b.Totals(group)
	}
	last := len(ranges) - 1
	if last > 0 && group[0].Lanes > 0 && totals[0].Type != group[0].Type {
		b.gatherRows(group, totals)
	} else {
		b.Ranges(ranges[:last], func(b *Block) { b.Gather(group, totals, ranges[last]) })
	}
	values := make([]*ir.Expr, len(group))
	for i, e := range group {
		values[i] = ir.Convert(e.Type, totals[i].Ref())
	}
	return values
}

// gatherRows is [Block.Gather] over several ranges, whose runs of terms go on from one short row to the next.
func (b *Block) gatherRows(group []*ir.Expr, totals []*ir.Var) {
	const half = ShortSum / 2
	ranges, parts, held := group[0].Ranges, b.Parts(group), b.Variable("held", ir.Int(0))
	flush := func(b *Block) {
		for i, e := range group {
			b.Assign(totals[i], Combine(e, totals[i].Ref(), parts[i].Ref()))
			b.Assign(parts[i], Splat(ir.Identity(e.Op, e.Type), e.Lanes))
		}
		b.Assign(held, ir.Int(0))
	}
	b.Ranges(ranges[:len(ranges)-1], func(b *Block) {
		row := ranges[len(ranges)-1]
		end := b.Let(row.Index.Name+"_end", row.Hi)
		b.For(row.Index.Name+"_run", row.Lo, end, ir.Int(half), func(b *Block, start *ir.Expr) {
			run := ir.Range{Index: row.Index, Lo: start, Hi: b.Let("run_end", ir.Min(ir.Plus(start, half), end))}
			b.Gather(group, parts, run)
			b.Assign(held, ir.Add(held.Ref(), ir.Sub(run.Hi, start)))
			b.If(ir.Less(ir.Int(half), held.Ref()), flush)
		})
	})
	flush(b)
}

// Totals returns a new accumulator for each reduction of group.
func (b *Block) Totals(group []*ir.Expr) []*ir.Var {
	totals := make([]*ir.Var, len(group))
	for i, e := range group {
		totals[i] = b.Variable("total", Splat(ir.Identity(e.Op, Accumulator(e)), e.Lanes))
	}
	return totals
}

// Parts returns a new accumulator for one run of each reduction of group.
func (b *Block) Parts(group []*ir.Expr) []*ir.Var {
	parts := make([]*ir.Var, len(group))
	for i, e := range group {
		parts[i] = b.Variable("part", Splat(ir.Identity(e.Op, e.Type), e.Lanes))
	}
	return parts
}

// Gather loops over r, joining the argument of each reduction of group to its total.
func (b *Block) Gather(group []*ir.Expr, totals []*ir.Var, r ir.Range) {
	terms := make([]*ir.Expr, len(group))
	for i, e := range group {
		terms[i] = e.Args[0]
	}
	b.withInvariants(terms, r, func(b *Block) { b.gather(group, totals, terms, r) })
}

func (b *Block) gather(group []*ir.Expr, totals []*ir.Var, terms []*ir.Expr, r ir.Range) {
	widens := func(e *ir.Expr, total *ir.Var) bool { return (e.Lanes > 0 || b.runs) && total.Type != e.Type }
	if slices.EqualFunc(group, totals, func(e *ir.Expr, total *ir.Var) bool { return !widens(e, total) }) {
		b.Range(r, func(b *Block) { b.join(group, totals, terms) })
		return
	}
	span := ir.Int(ShortSum)
	if r.Step != nil {
		span = ir.Mul(span, r.Step)
	}
	end := b.Let(r.Index.Name+"_end", r.Hi)
	b.For(r.Index.Name+"_run", r.Lo, end, span, func(b *Block, start *ir.Expr) {
		parts, values := b.Parts(group), make([]*ir.Expr, len(group))
		for i, part := range parts {
			values[i] = part.Ref()
		}
		run := ir.Range{Index: r.Index, Lo: start, Hi: ir.Min(ir.Add(start, span), end), Step: r.Step}
		b.Range(run, func(b *Block) { b.join(group, parts, terms) })
		b.join(group, totals, values)
	})
}

func (b *Block) join(group []*ir.Expr, totals []*ir.Var, terms []*ir.Expr) {
	if b.joinSome(group, totals, terms) {
		return
	}
	for i, term := range b.Values(terms...) {
		b.Emit(&loop.Assign{Var: totals[i], Value: Combine(group[i], totals[i].Ref(), term)})
	}
}

// joinSome is join for vector terms that each count only under some scalar condition, of which one must hold unless
// the terms are valid anyway. It reports whether they are such. What all have in common is computed once.
func (b *Block) joinSome(group []*ir.Expr, totals []*ir.Var, terms []*ir.Expr) bool {
	var conds []*ir.Expr
	members := map[*ir.Expr][]int{}
	terms = b.canon.List(terms)
	for i, e := range terms {
		if e.Lanes == 0 || e.Op != ir.OpSelect || e.Args[0].Lanes > 0 || !ir.Equal(e.Args[2], Splat(ir.Identity(group[i].Op, e.Type), e.Lanes)) {
			return false
		}
		if members[e.Args[0]] == nil {
			conds = append(conds, e.Args[0])
		}
		members[e.Args[0]] = append(members[e.Args[0]], i)
	}
	if len(conds) < 2 {
		return false
	}
	arms := map[*ir.Expr][]*ir.Expr{}
	for _, e := range terms {
		arms[e.Args[0]] = append(arms[e.Args[0]], e.Args[1])
	}
	common := slices.Collect(ir.Walk(arms[conds[0]]...))
	for _, cond := range conds {
		reached := Strict(arms[cond]...)
		common = slices.DeleteFunc(common, func(e *ir.Expr) bool { return e.Lanes == 0 || !reached[e] })
	}
	b.Keep(common...)
	for _, cond := range conds {
		b.If(cond, func(b *Block) {
			for n, term := range b.Values(arms[cond]...) {
				i := members[cond][n]
				b.Emit(&loop.Assign{Var: totals[i], Value: Combine(group[i], totals[i].Ref(), term)})
			}
		})
	}
	return true
}
