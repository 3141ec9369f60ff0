package gpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// A term that mostly waits for its loads has at most lightBytes of them, and few nodes that follow from them.
const lightBytes = 64

// reducer is a [lower.Block.Reducer].
type reducer = func(k *lower.Block, group []*ir.Expr) []*ir.Expr

// lightReducer returns the reducer for a thread that takes one point at a time, if it has one.
func (t *Target) lightReducer() reducer {
	if t.plain || t.hardware.LacksF64 {
		return nil
	}
	return inFlight
}

// inFlight computes reductions of light terms several terms at a time, with all their loads ahead of their
// arithmetic. A compiler that unrolls the loop waits for each of the last few terms in turn, which are most of a
// short row, and for each term that checks a subscript.
func inFlight(k *lower.Block, group []*ir.Expr) []*ir.Expr {
	ranges := group[0].Ranges
	row, terms := ranges[len(ranges)-1], termsOf(group)
	n := termsInFlight(terms, row.Index)
	if n < 2 || row.Step != nil {
		return nil
	}
	totals := k.Totals(group)
	k.Ranges(ranges[:len(ranges)-1], func(k *lower.Block) {
		bounds := k.Values(row.Lo, row.Hi)
		lo, hi := k.Let(row.Index.Name+"_first", bounds[0]), k.Let(row.Index.Name+"_end", bounds[1])
		k.If(ir.Less(lo, hi), func(k *lower.Block) {
			k.Hoist(terms, row.Index)
			k.Range(ir.Range{Index: row.Index, Lo: lo, Hi: hi, Step: ir.Int(n)}, func(k *lower.Block) {
				left := k.Let("left", ir.Convert(ir.I32, ir.Min(ir.Sub(hi, row.Index.Ref()), ir.Int(n))))
				accumulate(k, group, totals, someTerms(k, group, row.Index, n, left))
			}).Unroll = 1
		})
	})
	return finished(group, totals)
}

// termsInFlight returns how many of terms to take at a time along index.
func termsInFlight(terms []*ir.Expr, index *ir.Var) int {
	varying, loaded, reads, bytes := lower.Varying(terms, index), map[*ir.Expr]bool{}, 0, 0
	for e := range ir.Walk(terms...) {
		if e.Op.IsReduction() {
			return 1
		}
		if isRead(e) && varying[e] {
			loaded[e], reads, bytes = true, reads+1, bytes+e.Type.Size()*max(e.Lanes, 1)
		} else if slices.ContainsFunc(e.Args, func(a *ir.Expr) bool { return loaded[a] }) {
			loaded[e] = true
		}
	}
	switch {
	case bytes == 0 || len(loaded) > max(16, 4*reads) || bytes > lightBytes:
		return 1
	case bytes == 1:
		return byteTerms
	case bytes <= 8:
		return 8
	}
	return 4
}

func isRead(e *ir.Expr) bool { return e.Op == ir.OpLoad || e.Op == ir.OpAt }

// someTerms emits the loads of n terms from index on, of which only left exist. It returns what each reduction makes of them.
func someTerms(k *lower.Block, group []*ir.Expr, index *ir.Var, n int, left *ir.Expr) []*ir.Expr {
	terms, parts := termsOf(group), make([]*ir.Expr, len(group))
	for i, e := range group {
		terms[i] = narrowTerm(e, n)
	}
	for u := range n {
		exists := ir.Any(ir.Truth(u == 0), ir.Less(i32(u), left))
		shifted := ir.Share().List(lower.Shift(map[*ir.Var]int64{index: int64(u)}).List(terms))
		varying, values := lower.Varying(shifted, index), map[*ir.Expr]*ir.Expr{}
		for _, e := range strictNodes(shifted) {
			if isRead(e) && e.Lanes == 0 && varying[e] && !ir.AnyNode(isRead, e.Args...) {
				values[e] = k.Let("term", ir.Select(exists, e, ir.Number(e.Type, 0)))
			}
		}
		for i, term := range lower.Replace(values).List(shifted) {
			parts[i] = joined(group[i], parts[i], ir.Select(exists, term, ir.Identity(group[i].Op, term.Type)))
		}
	}
	return parts
}

// narrowTerm returns the argument of the reduction e in the type in which up to n of them can be joined.
func narrowTerm(e *ir.Expr, n int) *ir.Expr {
	switch {
	case e.Type != ir.I64 || e.Op == ir.OpProduct:
		return e.Args[0]
	case e.Op != ir.OpSum:
		n = 1
	}
	return cmp.Or(pass.SmallTerm(e.Args[0], n), e.Args[0])
}

// strictNodes lists the nodes that every evaluation of roots reaches, operands first.
func strictNodes(roots []*ir.Expr) []*ir.Expr {
	strict := lower.Strict(roots...)
	return slices.DeleteFunc(slices.Collect(ir.Walk(roots...)), func(e *ir.Expr) bool { return !strict[e] })
}

func termsOf(group []*ir.Expr) []*ir.Expr {
	terms := make([]*ir.Expr, len(group))
	for i, e := range group {
		terms[i] = e.Args[0]
	}
	return terms
}

// joined returns some terms of the reduction e, which may be nil for none, with one more.
func joined(e, some, term *ir.Expr) *ir.Expr {
	if some == nil {
		return term
	}
	return lower.Combine(e, some, term)
}

// accumulate joins each of parts to the total of its reduction.
func accumulate(k *lower.Block, group []*ir.Expr, totals []*ir.Var, parts []*ir.Expr) {
	for i, part := range k.Values(parts...) {
		k.Emit(&loop.Assign{Var: totals[i], Value: lower.Combine(group[i], totals[i].Ref(), part)})
	}
}

// finished returns the values of reductions, given their totals.
func finished(group []*ir.Expr, totals []*ir.Var) []*ir.Expr {
	values := make([]*ir.Expr, len(group))
	for i, e := range group {
		values[i] = ir.Convert(e.Type, totals[i].Ref())
	}
	return values
}
