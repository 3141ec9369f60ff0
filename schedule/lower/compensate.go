package lower

import (
	"math"

	"github.com/stencilc/stencilc/ir"
)

// isWidened reports whether the reduction e needs more precision than its own type has.
func isWidened(e *ir.Expr) bool { return Accumulator(e) != e.Type }

// reduceCompensated is [Block.ReduceSerially] without F64. Each F32 sum keeps what its last addition
// rounded in, and takes that off the next term, as in Kahan's method.
func (b *Block) reduceCompensated(group []*ir.Expr) []*ir.Expr {
	totals, excesses := b.Parts(group), make([]*ir.Var, len(group))
	terms, values := make([]*ir.Expr, len(group)), make([]*ir.Expr, len(group))
	for i, e := range group {
		if terms[i], values[i] = e.Args[0], totals[i].Ref(); isWidened(e) {
			excesses[i] = b.Variable("excess", Splat(ir.Number(e.Type, 0), e.Lanes))
		}
	}
	b.Ranges(group[0].Ranges, func(b *Block) {
		for i, term := range b.Values(terms...) {
			if excesses[i] == nil {
				b.Assign(totals[i], Combine(group[i], totals[i].Ref(), term))
			} else {
				b.addCompensated(totals[i], excesses[i], term)
			}
		}
	})
	return values
}

func (b *Block) addCompensated(total, excess *ir.Var, term *ir.Expr) {
	t := total.Type
	minus := func(x, y *ir.Expr) *ir.Expr { return ir.New(ir.OpSub, t, x, y) }
	constant := func(x float64) *ir.Expr { return Splat(ir.Const(t, ir.Value{Re: x}), total.Lanes) }
	term = b.Variable("term", minus(term, excess.Ref())).Ref()
	next := b.Variable("next", ir.New(ir.OpAdd, t, total.Ref(), term)).Ref()
	// An infinite total has no excess, which would be a NaN.
	finite := ir.Less(ir.New(ir.OpAbs, t, next), constant(math.Inf(1)))
	b.Assign(excess, ir.Select(finite, minus(minus(next, total.Ref()), term), constant(0)))
	b.Assign(total, next)
}
