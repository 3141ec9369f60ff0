package cpu

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// What a flush drops is only lost in rounding if the step does not magnify it. So the step must do nothing
// steep to the values that change, and its coefficients must be moderate. In SI units they often are not:
// charge * dt is subnormal in f32, and comes back to a normal size when it is divided by the mass.

// gentle lists the operations whose result changes little when an operand goes from subnormal to zero.
var gentle = []ir.Op{
	ir.OpAdd, ir.OpSub, ir.OpNeg, ir.OpMul, ir.OpAbs, ir.OpMin, ir.OpMax, ir.OpSum, ir.OpProduct, ir.OpLeast, ir.OpGreatest, ir.OpHypot,
	ir.OpExp, ir.OpExpm1, ir.OpLog1p, ir.OpSin, ir.OpCos, ir.OpTan, ir.OpAtan, ir.OpSinh, ir.OpCosh, ir.OpTanh, ir.OpErf, ir.OpConvert,
}

// stepExprs lists what a step evaluates.
func (l *timeLoop) stepExprs() (exprs []*ir.Expr) {
	for s := range ir.Statements(l.Repeat.Body) {
		exprs = append(exprs, ir.ExprsOf(s)...)
	}
	return exprs
}

// steep reports whether a step compares a real that changes, divides by one, takes its logarithm, or the like.
func (l *timeLoop) steep() bool {
	known := map[*ir.Expr]bool{}
	var changes func(*ir.Expr) bool
	changes = func(e *ir.Expr) bool {
		if _, ok := known[e]; !ok {
			known[e] = e.Type.IsReal() && (e.Op == ir.OpLoad && l.Written[e.Field] || slices.ContainsFunc(e.Args, changes))
		}
		return known[e]
	}
	for e := range ir.Walk(l.stepExprs()...) {
		switch {
		case e.Op == ir.OpSelect || e.Type.IsReal() && slices.Contains(gentle, e.Op):
		case e.Op == ir.OpDiv && !changes(e.Args[1]):
		case slices.ContainsFunc(e.Args, changes):
			return true
		}
	}
	return false
}

// moderate returns the condition that no coefficient of a step is as large as most, nor any part of a divisor
// as small as its reciprocal. Of a field that the loop only reads, it looks at a sample.
func (l *timeLoop) moderate(b *lower.Builder, most float64) *ir.Expr {
	ok := b.Variable("moderate", ir.Truth(true))
	require := func(roots []*ir.Expr, lo, hi float64) {
		test := func(b *lower.Block, e *ir.Expr) {
			size := b.Let("size", ir.New(ir.OpAbs, ir.F64, ir.Convert(ir.F64, e)))
			within := ir.All(ir.Less(ir.Const(ir.F64, ir.Value{Re: lo}), size), ir.Less(size, ir.Const(ir.F64, ir.Value{Re: hi})))
			b.Assign(ok, ir.All(ok.Ref(), within))
		}
		var sampled []*ir.Field
		for e := range ir.Walk(roots...) {
			switch size := math.Abs(e.Value.Re); {
			case !e.Type.IsReal():
			case e.Op == ir.OpConst && size != 0 && (size <= lo || size >= hi):
				b.Assign(ok, ir.Truth(false))
			case e.Op == ir.OpVar && !l.declares(e.Var):
				test(b.Block, e)
			case e.Op == ir.OpLoad && !l.Written[e.Field] && !slices.Contains(sampled, e.Field):
				sampled = append(sampled, e.Field)
				sample(b.Block, e.Field, b.Pointer(e.Field).Ref(), test)
			}
		}
	}
	var divisors []*ir.Expr
	for e := range ir.Walk(l.stepExprs()...) {
		if e.Op == ir.OpDiv && e.Type.IsReal() {
			divisors = append(divisors, e.Args[1])
		}
	}
	require(l.stepExprs(), -1, most)
	require(divisors, 1/most, most)
	return ok.Ref()
}

// declares reports whether v is one of the loop's lets.
func (l *timeLoop) declares(v *ir.Var) bool {
	for s := range ir.Statements(l.Repeat.Body) {
		if let, ok := s.(*ir.Let); ok && let.Var == v {
			return true
		}
	}
	return false
}

// samples is how many cells stand for a field.
const samples = 64

// sample visits some cells from all over f.
func sample(b *lower.Block, f *ir.Field, cells *ir.Expr, visit func(b *lower.Block, cell *ir.Expr)) {
	const scatter = 2654435761
	b.For("sample", ir.Int(0), ir.Min(f.Cells(), ir.Int(samples)), nil, func(b *lower.Block, i *ir.Expr) {
		visit(b, loop.At(cells, ir.Mod(ir.Mul(i, ir.Int(scatter)), f.Cells())))
	})
}
