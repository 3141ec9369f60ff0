package dsl

import (
	"math"
	"math/big"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
)

// maxOrder bounds the derivative and the order of a finite difference.
const maxOrder = 64

// scheme is a symmetric finite difference.
type scheme struct {
	derivative, order int
	// shift is twice the distance from the index to the point of the result: -1, 0 or 1.
	shift int
}

// offsets returns the first and last of the fewest cells that reach the order.
func (s scheme) offsets() (first, last int) {
	if s.shift == 0 {
		reach := (s.derivative+1)/2 - 1 + s.order/2
		if s.derivative == 0 {
			reach = 0
		}
		return -reach, reach
	}
	reach := s.derivative/2 + s.order/2
	last = reach + (s.shift-1)/2
	return last - 2*reach + 1, last
}

// weight returns the weight of the cell at offset: the derivative of its Lagrange polynomial.
func (s scheme) weight(offset int) *big.Rat {
	// The polynomial is in twice the distance from the result's point, which keeps its coefficients whole.
	coefs := make([]big.Int, s.derivative+1)
	coefs[0].SetInt64(1)
	scale := big.NewInt(1)
	first, last := s.offsets()
	for other := first; other <= last; other++ {
		if other == offset {
			continue
		}
		root := big.NewInt(int64(s.shift - 2*other))
		for n := s.derivative; n >= 0; n-- {
			if coefs[n].Mul(&coefs[n], root); n > 0 {
				coefs[n].Add(&coefs[n], &coefs[n-1])
			}
		}
		scale.Mul(scale, big.NewInt(int64(2*(offset-other))))
	}
	top := new(big.Int).MulRange(1, int64(s.derivative))
	top.Lsh(top, uint(s.derivative)).Mul(top, &coefs[s.derivative])
	return new(big.Rat).SetFrac(top, scale)
}

// difference evaluates a call of fd.
func (c *checker) difference(e *syntax.Call) number {
	if len(e.Args) != 4 && len(e.Args) != 5 {
		return c.errorf(at(e), "fd takes 4 or 5 arguments, but is given %d; write fd(value, index, derivative, order)", len(e.Args))
	}
	args := c.numbers(e.Args)
	if !valid(args...) {
		return number{}
	}
	f := args[0]
	along := c.shiftedIndex(e.Args[1], args[1], f)
	s, ok := c.scheme(e.Args[2:], args[2:])
	if cells := s.derivative + s.order; along == nil || !ok || !c.grow(at(e), cells*cells) {
		return number{}
	}
	if isWhole(f.Type) {
		f = number{Expr: c.convert(f, ir.F64), untyped: true}
	}
	sample := func(offset int) number {
		if offset == 0 {
			return f
		}
		shifted := c.substitute(at(e), f.Expr, map[*ir.Var]*ir.Expr{along: ir.Plus(along.Ref(), offset)})
		return number{Expr: shifted, untyped: f.untyped}
	}
	return c.weightedSum(at(e), s, sample)
}

// weightedSum adds the samples from the centre outwards, each pair under one weight.
func (c *checker) weightedSum(pos ir.Pos, s scheme, sample func(offset int) number) number {
	pair := ir.OpAdd
	if s.derivative%2 == 1 {
		pair = ir.OpSub
	}
	var sum number
	started := false
	first, last := s.offsets()
	for right := (first + last + 1) >> 1; right <= last; right++ {
		w, _ := s.weight(right).Float64()
		if w == 0 {
			continue
		}
		term := sample(right)
		if left := first + last - right; left != right {
			term = c.apply(pos, pair, term, sample(left))
		}
		join := ir.OpAdd
		if w < 0 && started {
			join, w = ir.OpSub, -w
		}
		if w != 1 {
			term = c.apply(pos, ir.OpMul, untypedReal(w), term)
		}
		if started {
			term = c.apply(pos, join, sum, term)
		}
		sum, started = term, true
	}
	return sum
}

// shiftedIndex returns the index along which f is differenced. A func may have been given it with an offset.
func (c *checker) shiftedIndex(e syntax.Expr, n, f number) *ir.Var {
	var found []*ir.Var
	for _, t := range ir.LinearOf(n.Expr).Terms {
		if v := t.Atom.Var; v != nil && t.Coef == 1 && (v.Role == ir.Index || v.Role == ir.Counter && !usesRole(f.Expr, ir.Local)) {
			found = append(found, v)
		}
	}
	if len(found) != 1 {
		c.errorf(at(e), "the second argument of fd must be an index, and %s is not one", n.Expr)
		return nil
	}
	return found[0]
}

// scheme checks the arguments of fd from the third on.
func (c *checker) scheme(exprs []syntax.Expr, args []number) (scheme, bool) {
	derivative, constant := args[0].Int()
	if !constant || derivative < 0 || derivative > maxOrder {
		c.errorf(at(exprs[0]), "the derivative of fd must be an integer constant from 0 to %d", maxOrder)
		return scheme{}, false
	}
	order, constant := args[1].Int()
	if !constant || order < 2 || order > maxOrder || order%2 != 0 {
		c.errorf(at(exprs[1]), "the order of fd must be an even constant from 2 to %d, since the difference is symmetric", maxOrder)
		return scheme{}, false
	}
	s := scheme{derivative: int(derivative), order: int(order)}
	if len(args) > 2 {
		shift := args[2]
		if shift.Op != ir.OpConst || !shift.Type.IsReal() || math.Abs(shift.Value.Re) != 0.5 {
			c.errorf(at(exprs[2]), "the fifth argument of fd must be 1/2 or -1/2; leave it out for a difference at the index itself")
			return scheme{}, false
		}
		s.shift = int(2 * shift.Value.Re)
	}
	return s, true
}
