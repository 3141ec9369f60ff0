package cpu

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// span bounds an integer. Its ends are exact as far as they matter.
type span struct{ lo, hi float64 }

// spanOf returns the values that the integer or Bool type t holds.
func spanOf(t ir.Type) span {
	count := math.Ldexp(1, 8*t.Size())
	switch {
	case t == ir.Bool:
		return span{0, 1}
	case t.IsSigned():
		return span{-count / 2, count/2 - 1}
	}
	return span{0, count - 1}
}

func (s span) fits(t ir.Type) bool { return spanOf(t).lo <= s.lo && s.hi <= spanOf(t).hi }

// spans remembers the bounds of nodes.
type spans map[*ir.Expr]span

func (known spans) of(e *ir.Expr) span {
	s, ok := known[e]
	if !ok {
		if s, ok = known.exact(e); !ok || !s.fits(e.Type) || !s.fits(ir.I32) {
			s = spanOf(e.Type)
		}
		known[e] = s
	}
	return s
}

// exact bounds e as if its last operation did not wrap, if it can.
func (known spans) exact(e *ir.Expr) (span, bool) {
	if n, ok := e.Int(); ok {
		return span{float64(n), float64(n)}, true
	}
	if len(e.Args) == 0 || e.Type == ir.Bool || e.Args[0].Type.IsReal() {
		return span{}, false
	}
	a, b := known.of(e.Args[max(len(e.Args)-2, 0)]), known.of(e.Args[len(e.Args)-1])
	switch e.Op {
	case ir.OpConvert:
		return a, true
	case ir.OpNeg:
		return span{-a.hi, -a.lo}, true
	case ir.OpAbs:
		return span{max(a.lo, 0), max(a.hi, -a.lo)}, true
	case ir.OpAdd:
		return span{a.lo + b.lo, a.hi + b.hi}, true
	case ir.OpSub:
		return span{a.lo - b.hi, a.hi - b.lo}, true
	case ir.OpMul:
		corners := []float64{a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi}
		return span{slices.Min(corners), slices.Max(corners)}, true
	case ir.OpShl, ir.OpShr, ir.OpDiv:
		divisor := map[ir.Op]float64{ir.OpShl: math.Exp2(-b.lo), ir.OpShr: math.Exp2(b.lo), ir.OpDiv: b.lo}[e.Op]
		return span{math.Floor(a.lo / divisor), math.Floor(a.hi / divisor)}, b.lo == b.hi && b.lo > 0 && (e.Op == ir.OpDiv || b.lo < 32)
	case ir.OpMod:
		return span{0, b.hi - 1}, b.lo > 0
	case ir.OpAnd:
		if a.lo < 0 {
			a, b = b, a
		}
		if b.lo < 0 {
			b = a
		}
		return span{0, min(a.hi, b.hi)}, a.lo >= 0
	case ir.OpOr, ir.OpXor:
		_, digits := math.Frexp(max(a.hi, b.hi))
		return span{0, math.Ldexp(1, digits) - 1}, min(a.lo, b.lo) >= 0
	case ir.OpMin:
		return span{min(a.lo, b.lo), min(a.hi, b.hi)}, true
	case ir.OpMax:
		return span{max(a.lo, b.lo), max(a.hi, b.hi)}, true
	case ir.OpSelect:
		return span{min(a.lo, b.lo), max(a.hi, b.hi)}, true
	}
	return span{}, false
}

// byteLanes returns the narrowest lanes, U8 or U16, in which the surveyed arithmetic turns bytes into the bytes of
// stores, or Void if neither serves. A lane holds the lowest bits of its value, which is all that sums need.
func (s *survey) byteLanes(groups []storeGroup) ir.Type {
	if len(s.byLane)+len(s.packed) > 0 || slices.ContainsFunc(groups, func(g storeGroup) bool { return g[0].Field.Elem.Size() > 1 }) {
		return ir.Void
	}
	// Few processors shuffle single bytes well.
	shuffles := slices.ContainsFunc(groups, func(g storeGroup) bool { return len(g) > 1 }) || slices.ContainsFunc(s.loads(), func(e *ir.Expr) bool {
		step, _ := stride(e.Field, e.Args, s.x)
		return step != 1
	})
	known := spans{}
	for _, lane := range []ir.Type{ir.U8, ir.U16} {
		if (lane != ir.U8 || !shuffles) && !slices.ContainsFunc(s.vector, func(e *ir.Expr) bool { return known.typeFor(e, lane) == ir.Void }) {
			return lane
		}
	}
	return ir.Void
}

// typeFor returns the type, as wide as lane, in which e's operation gives the lowest bits of its value, or Void.
func (known spans) typeFor(e *ir.Expr, lane ir.Type) ir.Type {
	if ir.IsLoad(e) && e.Type.Size() == 1 {
		return lane
	}
	if len(e.Args) == 0 || e.Type.IsReal() || e.Args[0].Type.IsReal() {
		return ir.Void
	}
	whole := func(t ir.Type) bool {
		return !slices.ContainsFunc(e.Args, func(a *ir.Expr) bool { return !known.of(a).fits(t) })
	}
	n, constant := e.Args[len(e.Args)-1].Int()
	counts, signed := constant && n >= 0 && n < int64(8*lane.Size()), lane == ir.U16 && whole(ir.I16)
	switch op := e.Op; {
	case ir.OpNeg <= op && op <= ir.OpMul, ir.OpAnd <= op && op <= ir.OpXor, op == ir.OpNot, op.IsLazy(),
		op == ir.OpShl && counts, op == ir.OpConvert && e.Type != ir.Bool:
		return lane
	case op == ir.OpDiv || op == ir.OpMod:
		signed = signed && isPowerOfTwo(int(n))
	case op == ir.OpShr && counts, op.IsComparison(), op == ir.OpConvert, op == ir.OpAbs, op == ir.OpMin, op == ir.OpMax:
	default:
		return ir.Void
	}
	switch {
	case whole(lane):
		return lane
	case signed:
		return ir.I16
	}
	return ir.Void
}

// inBytes is [vectoriser.build] for an operation on lanes of one or two bytes. Masks are such lanes too.
func (v *vectoriser) inBytes(e *ir.Expr) *ir.Expr {
	lane, args := v.small, ir.Rewriter(v.of).List(e.Args)
	switch from := e.Args[0]; {
	case e.Op == ir.OpSelect:
		return v.choose(from, args[1], args[2])
	case e.Op == ir.OpConvert && e.Type == ir.Bool:
		return v.nonZero(args[0])
	case e.Op == ir.OpConvert && from.Type == ir.Bool:
		return ir.New(ir.OpAnd, lane, args[0], v.number(lane, 1))
	case e.Op == ir.OpConvert && e.Type == ir.U8 && lane != ir.U8 && !v.spans.of(from).fits(ir.U8):
		return ir.New(ir.OpAnd, lane, args[0], v.number(lane, math.MaxUint8))
	case e.Op == ir.OpConvert:
		return args[0]
	case from.Type == ir.Bool:
		return logic(e.Op, args)
	}
	t := v.spans.typeFor(e, lane)
	for i, a := range e.Args {
		if args[i] = ir.Convert(t, args[i]); !v.varying[a] {
			args[i] = v.splat(t, a)
		}
	}
	if e.Op.IsComparison() {
		return ir.New(e.Op, lane, args...)
	}
	return ir.Convert(lane, ir.New(e.Op, t, args...))
}

// sumsBytes reports whether all of group are sums whose surveyed terms are made of bytes, and so small that U16 holds a run.
func (s *survey) sumsBytes(group, terms []*ir.Expr) bool {
	known := spans{}
	for i, e := range group {
		if e.Op != ir.OpSum || e.Type != ir.I64 || !(span{known.of(terms[i]).lo, known.of(terms[i]).hi * lower.ShortSum}).fits(ir.U16) {
			return false
		}
	}
	return s.byteLanes(nil) != ir.Void
}
