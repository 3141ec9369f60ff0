package interp

import (
	"math"

	"github.com/stencilc/stencilc/ir"
)

func (p *procedure) reduction(e *ir.Expr) code {
	loops := p.loops(e.Ranges)
	defer p.close(len(e.Ranges))
	term := p.point(e.Args[0])
	if e.Op == ir.OpSum && e.Type.Part().IsReal() {
		return realSum(e.Type, loops, term)
	}
	identity := ir.Identity(e.Op, e.Type)
	combine := ir.FunctionOf(ir.New(e.Op.Combiner(), e.Type, identity, identity))
	var result ir.Value
	var empty bool
	all := loops(func() { result, empty = combine(result, term()), false })
	return func() ir.Value {
		result, empty = identity.Value, true
		all()
		if empty && (e.Op == ir.OpLeast || e.Op == ir.OpGreatest) {
			check(ir.EmptyReduction(e.Pos, e.Op))
		}
		return result
	}
}

// realSum is all but exact, so that it lies between the results of every order of summation.
func realSum(t ir.Type, loops nest, term code) code {
	var re, im compensated
	all := loops(func() {
		v := term()
		re.add(v.Re)
		im.add(v.Im)
	})
	return func() ir.Value {
		re, im = compensated{}, compensated{}
		all()
		return ir.Value{Re: re.total(), Im: im.total()}.Fit(t)
	}
}

// compensated is a sum together with what rounding has taken from it.
type compensated struct{ sum, lost float64 }

func (c *compensated) add(x float64) {
	sum := c.sum + x
	kept := sum - c.sum
	c.lost += (c.sum - (sum - kept)) + (x - kept)
	c.sum = sum
}

func (c *compensated) total() float64 {
	if math.IsNaN(c.lost) { // the sum is not finite
		return c.sum
	}
	return c.sum + c.lost
}
