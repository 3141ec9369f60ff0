package pass

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// requireExact makes true what [wrapOverflow] has assumed. The signed arithmetic that it left is taken to be
// exact by every proof, but a huge scalar can make it wrap. That does no harm in a subscript, which is right
// modulo 2^64. Where the result is compared, divided or used as a bound, an assert now refuses such a scalar.
func requireExact(k *ir.Kernel, _ Options) {
	x := &exactness{
		sizer: newSizer(k), ranges: map[*ir.Var]ir.Range{}, lets: map[*ir.Var]*ir.Expr{}, place: map[*ir.Var]int{},
		brackets: map[*ir.Expr]bracket{}, asserts: map[*ir.Var][]ir.Stmt{},
	}
	for s := range ir.Statements(k.Body) {
		x.statement(s)
	}
	if len(x.asserts) == 0 {
		return
	}
	replaceEach(k, func(l *ir.Let, _ facts) []ir.Stmt { return append(block(l), x.asserts[l.Var]...) })
	k.Body = append(x.asserts[nil], k.Body...)
}

// mostExact leaves room for the rounding of a bound that is worked out in F64.
const mostExact = 0x1p63 - 0x1p40

type exactness struct {
	sizer  sizer
	ranges map[*ir.Var]ir.Range
	// lets holds the values of the lets that are small or follow from the parameters. place numbers the others from 1.
	lets     map[*ir.Var]*ir.Expr
	place    map[*ir.Var]int
	brackets map[*ir.Expr]bracket
	// asserts lists what to check after each let, and under nil at the start.
	asserts map[*ir.Var][]ir.Stmt
}

// bracket is how far an integer can go either way, in F64 expressions that the host can evaluate.
type bracket struct {
	lo, hi *ir.Expr
	// latest is the last declared of the I64 scalars that these use, or nil.
	latest *ir.Var
}

func (x *exactness) statement(s ir.Stmt) {
	var pos ir.Pos
	var ranges []ir.Range
	switch s := s.(type) {
	case *ir.Let:
		if pos = s.Var.Pos; ir.AnyNode(isImpure, s.Value) && !x.sizer.fits(s.Value, ir.I64) {
			x.place[s.Var] = len(x.place) + 1
		} else {
			x.lets[s.Var] = s.Value
		}
	case *ir.Repeat:
		pos, ranges = s.Pos, []ir.Range{s.Range}
	case *ir.Sweep:
		pos, ranges = s.Pos, slices.Clone(s.Ranges)
		for _, st := range s.Stores {
			ranges = append(ranges, st.Ranges...)
		}
	case *ir.If:
		pos = s.Pos
	case *ir.Assert:
		pos = s.Fault.Pos
	}
	var ordered []*ir.Expr
	for e := range ir.Walk(ir.ExprsOf(s)...) {
		ranges = append(ranges, e.Ranges...)
		if e.Op.IsComparison() || slices.Contains([]ir.Op{ir.OpMin, ir.OpMax, ir.OpAbs, ir.OpDiv, ir.OpShr}, e.Op) {
			ordered = append(ordered, e.Args...)
		}
	}
	for _, r := range ranges {
		x.ranges[r.Index] = r
	}
	for _, e := range append(ordered, ir.Bounds(ranges)...) {
		x.require(e, pos)
	}
}

func (x *exactness) require(e *ir.Expr, pos ir.Pos) {
	for e.Op == ir.OpVar && x.lets[e.Var] != nil {
		e = x.lets[e.Var]
	}
	if e.Type != ir.I64 || !slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpNeg}, e.Op) {
		return
	}
	r := x.bracket(e)
	if r.latest == nil {
		return
	}
	after := r.latest
	if x.place[after] == 0 {
		after = nil
	}
	cond := ir.All(ir.New(ir.OpLt, ir.Bool, realConst(ir.F64, -mostExact), r.lo), ir.New(ir.OpLt, ir.Bool, r.hi, realConst(ir.F64, mostExact)))
	if !slices.ContainsFunc(x.asserts[after], func(s ir.Stmt) bool { return ir.Equal(s.(*ir.Assert).Cond, cond) }) {
		message := r.latest.Name + " is " + ir.FaultValue + ", with which a range or a test of an index here overflows 64 bits"
		x.asserts[after] = append(x.asserts[after], &ir.Assert{Cond: cond, Value: r.latest.Ref(), Fault: &ir.Fault{Pos: pos, Message: message}})
	}
}

func (x *exactness) bracket(e *ir.Expr) bracket {
	r, ok := x.brackets[e]
	if !ok {
		r = x.measure(e)
		x.brackets[e] = r
	}
	return r
}

// measure counts what it cannot follow as 1 in size, so that only a real overflow is refused.
func (x *exactness) measure(e *ir.Expr) bracket {
	switch {
	case e.Type != ir.I64:
	case e.Op == ir.OpConst:
		return bracket{lo: ir.Convert(ir.F64, e), hi: ir.Convert(ir.F64, e)}
	case e.Op == ir.OpVar:
		return x.variable(e.Var)
	case e.Op == ir.OpNeg:
		return x.combine(ir.OpSub, x.bracket(ir.Int(0)), x.bracket(e.Args[0]))
	case slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMin, ir.OpMax}, e.Op):
		return x.combine(e.Op, x.bracket(e.Args[0]), x.bracket(e.Args[1]))
	case e.Op == ir.OpAbs:
		return x.combine(ir.OpMax, x.bracket(e.Args[0]), x.bracket(unary(ir.OpNeg, e.Args[0])))
	case (e.Op == ir.OpDiv || e.Op == ir.OpShr) && e.Args[1].Op == ir.OpConst && !e.Args[1].Is(0):
		n := e.Args[1].Value.Int
		factor := realConst(ir.F64, 1/float64(n))
		if e.Op == ir.OpShr {
			factor = realConst(ir.F64, math.Ldexp(1, -int(n&63)))
		}
		return x.combine(ir.OpMul, x.bracket(e.Args[0]), bracket{lo: factor, hi: factor})
	case e.Op == ir.OpSelect:
		return x.either(x.bracket(e.Args[1]), x.bracket(e.Args[2]))
	}
	return bracket{lo: realConst(ir.F64, -1), hi: realConst(ir.F64, 1)}
}

func (x *exactness) variable(v *ir.Var) bracket {
	if value := x.lets[v]; value != nil {
		return x.bracket(value)
	}
	if r, ok := x.ranges[v]; ok { // no run lasts long enough to get further than maxIndex from its start
		first := x.bracket(r.Lo)
		return x.either(first, x.combine(ir.OpMin, x.bracket(r.Hi), x.combine(ir.OpAdd, first, x.bracket(ir.Int(maxIndex)))))
	}
	value := ir.Convert(ir.F64, v.Ref())
	if v.Role == ir.Size {
		return bracket{lo: value, hi: value}
	}
	return bracket{value, value, v}
}

// either is the bracket of a value that is a, b or in between.
func (x *exactness) either(a, b bracket) bracket {
	r := x.combine(ir.OpMin, a, b)
	r.hi = x.combine(ir.OpMax, a, b).hi
	return r
}

func (x *exactness) combine(op ir.Op, a, b bracket) bracket {
	r := bracket{binary(op, a.lo, b.lo), binary(op, a.hi, b.hi), a.latest}
	if a.latest == nil || x.place[b.latest] > x.place[a.latest] {
		r.latest = b.latest
	}
	switch {
	case a.lo == a.hi && b.lo == b.hi:
		r.hi = r.lo
	case op == ir.OpSub:
		r.lo, r.hi = binary(op, a.lo, b.hi), binary(op, a.hi, b.lo)
	case op == ir.OpMul:
		c, d := binary(op, a.lo, b.hi), binary(op, a.hi, b.lo)
		r.lo, r.hi = ir.Min(r.lo, r.hi, c, d), ir.Max(r.lo, r.hi, c, d)
	}
	return r
}
