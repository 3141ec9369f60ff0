package pass

import (
	"math"

	"github.com/stencilc/stencilc/ir"
)

// maxIndex is what an index, a size or a counter is taken to stay below.
const maxIndex = 1 << 40

// sizer bounds the magnitudes of integers by their types and by how they are computed.
type sizer struct {
	known map[*ir.Expr]float64
	lets  map[*ir.Var]*ir.Expr
}

func newSizer(k *ir.Kernel) sizer {
	s := sizer{map[*ir.Expr]float64{}, map[*ir.Var]*ir.Expr{}}
	for stmt := range ir.Statements(k.Body) {
		if l, ok := stmt.(*ir.Let); ok {
			s.lets[l.Var] = l.Value
		}
	}
	return s
}

// capacity is the least magnitude that the integer type t may fail to hold.
func capacity(t ir.Type) float64 {
	if t.IsSigned() {
		return math.Ldexp(1, 8*t.Size()-1)
	}
	return math.Ldexp(1, 8*t.Size())
}

// fits reports whether e is an integer that type t is sure to hold, and whose last operation cannot overflow.
func (s sizer) fits(e *ir.Expr, t ir.Type) bool {
	const margin = 1 + 1e-9 // for the rounding of the bound itself
	return s.magnitude(e)*margin < min(capacity(t), capacity(e.Type))
}

// magnitude bounds the absolute value of e. It is infinite unless e is an integer or a Bool.
func (s sizer) magnitude(e *ir.Expr) float64 {
	m, ok := s.known[e]
	switch {
	case ok:
		return m
	case e.Type == ir.Bool:
		m = 1
	case e.Type.IsSigned():
		m = min(s.exactMagnitude(e), capacity(e.Type))
	case e.Type.IsInteger():
		m = capacity(e.Type)
	default:
		m = math.Inf(1)
	}
	s.known[e] = m
	return m
}

// exactMagnitude bounds the signed e as if its last operation did not wrap.
func (s sizer) exactMagnitude(e *ir.Expr) float64 {
	arg := func(i int) float64 { return s.magnitude(e.Args[i]) }
	switch e.Op {
	case ir.OpConst:
		return math.Abs(float64(e.Value.Int))
	case ir.OpVar:
		if value, ok := s.lets[e.Var]; ok {
			return s.magnitude(value)
		}
		if e.Var.Role == ir.Size || e.Var.Role == ir.Counter || e.Var.Role == ir.Index {
			return maxIndex
		}
	case ir.OpLookup:
		var most float64
		for _, v := range e.Table.Values {
			most = max(most, math.Abs(float64(v.Int)))
		}
		return most
	case ir.OpConvert, ir.OpNeg, ir.OpAbs, ir.OpDiv, ir.OpShr, ir.OpLeast, ir.OpGreatest:
		return arg(0)
	case ir.OpAdd, ir.OpSub:
		return arg(0) + arg(1)
	case ir.OpMul:
		return arg(0) * arg(1)
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		if mask, fixed := e.Args[1].Int(); e.Op == ir.OpAnd && fixed && mask >= 0 {
			return arg(1)
		}
		return 2 * max(arg(0), arg(1))
	case ir.OpMod:
		return arg(1)
	case ir.OpMin, ir.OpMax, ir.OpSelect:
		return max(arg(len(e.Args)-2), arg(len(e.Args)-1))
	case ir.OpPopcount:
		return 64
	case ir.OpSum:
		terms := 1.0
		for _, r := range e.Ranges {
			count, fixed := constantOf(ir.Sub(r.Hi, r.Lo))
			if !fixed {
				return arg(0) * maxIndex
			}
			terms *= max(float64(count), 0)
		}
		return arg(0) * terms
	}
	return math.Inf(1)
}
