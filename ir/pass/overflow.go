package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// wrapOverflow moves signed arithmetic that may overflow into the unsigned type, where every target wraps.
func wrapOverflow(k *ir.Kernel, _ Options) {
	w := &wrapper{
		done: map[placed]*ir.Expr{}, tamed: map[placed]bool{}, sizer: newSizer(k),
		addressing: addressing(k.Body),
		varies:     containing(func(e *ir.Expr) bool { return e.Op == ir.OpVar && (e.Var.Role == ir.Index || e.Var.Role == ir.Counter) }),
	}
	replaceEach(k, w.statement)
}

// A role is what an integer is computed for.
type role uint8

const (
	asValue    role = iota
	asOffset        // part of a subscript or bound, where sums of small multiples are taken to be exact
	asPosition      // a subscript or bound, where products are too
)

type placed struct {
	*ir.Expr
	role
}

// maxFactorBits bounds the constant factors that a subscript is taken not to overflow by.
const maxFactorBits = 24

type wrapper struct {
	sizer
	done       map[placed]*ir.Expr
	tamed      map[placed]bool
	addressing map[*ir.Var]bool
	varies     func(*ir.Expr) bool
}

func (w *wrapper) as(r role) ir.Rewriter {
	return func(e *ir.Expr) *ir.Expr {
		result, ok := w.done[placed{e, r}]
		if !ok {
			if e.Type != ir.I64 && r != asValue {
				return w.as(asValue)(e)
			}
			result = w.rewrite(e, r)
			w.done[placed{e, r}] = result
		}
		return result
	}
}

func (w *wrapper) statement(s ir.Stmt, _ facts) []ir.Stmt {
	position := w.as(asPosition)
	switch s := s.(type) {
	case *ir.Sweep:
		result := w.as(asValue).Sweep(s)
		result.Ranges = position.Ranges(s.Ranges)
		for i, st := range s.Stores {
			result.Stores[i].Ranges, result.Stores[i].Subs = position.Ranges(st.Ranges), position.List(st.Subs)
		}
		return block(result)
	case *ir.Repeat:
		return block(mapExprs(s, position))
	case *ir.Let:
		if w.addressing[s.Var] {
			return block(mapExprs(s, position))
		}
	case *ir.Call:
		result := mapExprs(s, w.as(asValue)).(*ir.Call)
		result.Sizes = position.List(s.Sizes)
		return block(result)
	}
	return block(mapExprs(s, w.as(asValue)))
}

func (w *wrapper) rewrite(e *ir.Expr, r role) *ir.Expr {
	if n, fixed := exponent(e); fixed && e.Type.IsInteger() && 1 <= n && n <= maxPower {
		return like(e, w.as(r)(power(e.Args[0], n, func(a, b *ir.Expr) *ir.Expr { return binary(ir.OpMul, a, b) })))
	}
	if e.Op.IsReduction() {
		return w.reduction(e)
	}
	exact := w.fits(e, e.Type) || r != asValue && w.tame(e, r)
	result := w.as(w.operandRole(e, r, exact)).Operands(e)
	if !e.Type.IsSigned() {
		return result
	}
	switch e.Op {
	case ir.OpNeg, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl:
		if !exact {
			return like(e, wrapping(e.Op, result.Args...))
		}
	case ir.OpAbs:
		if a := result.Args[0]; !exact {
			return like(e, ir.Select(ir.New(ir.OpLt, ir.Bool, a, zeroOf(e.Type)), wrapping(ir.OpNeg, a), a))
		}
	case ir.OpDiv, ir.OpMod:
		return w.division(e, result)
	}
	return result
}

// exponent returns the exponent of e, if that is a power with a constant whole one.
func exponent(e *ir.Expr) (int64, bool) {
	if e.Op != ir.OpPow {
		return 0, false
	}
	n, fixed := e.Args[1].Int()
	if !fixed {
		n = int64(e.Args[1].Value.Re)
	}
	return n, e.Args[1].Is(n)
}

func (w *wrapper) operandRole(e *ir.Expr, r role, exact bool) role {
	switch e.Op {
	case ir.OpLoad, ir.OpLookup:
		return asPosition
	case ir.OpNeg, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl, ir.OpAbs:
		if exact {
			return r
		}
	case ir.OpMin, ir.OpMax, ir.OpSelect:
		return r
	case ir.OpDiv, ir.OpMod:
		return min(r, asOffset)
	}
	if e.Op.IsComparison() && w.varies(e) {
		return asOffset
	}
	return asValue
}

// tame reports whether e, as part of a subscript, is made of numbers that are small in any sensible program.
func (w *wrapper) tame(e *ir.Expr, r role) bool {
	result, ok := w.tamed[placed{e, r}]
	if ok {
		return result
	}
	tame := func(a *ir.Expr) bool { return w.tame(a, r) }
	small := func(a *ir.Expr) bool { return a.Op == ir.OpConst && w.magnitude(a) < 1<<maxFactorBits }
	switch e.Op {
	case ir.OpVar:
		result = true
	case ir.OpNeg, ir.OpAdd, ir.OpSub, ir.OpAbs, ir.OpMin, ir.OpMax:
		result = all(e.Args, tame)
	case ir.OpMul:
		result = all(e.Args, tame) && (r == asPosition || slices.ContainsFunc(e.Args, small))
	case ir.OpShl:
		result = e.Args[0].Is(1) || tame(e.Args[0]) && small(e.Args[1]) && e.Args[1].Value.Int <= maxFactorBits
	case ir.OpDiv, ir.OpShr:
		result = w.tame(e.Args[0], asOffset)
	case ir.OpMod, ir.OpAnd:
		result = w.tame(e.Args[1], asOffset)
	case ir.OpPow:
		result = small(e.Args[0])
	case ir.OpSelect:
		result = all(e.Args[1:], tame)
	}
	result = result || w.magnitude(e) <= maxIndex
	w.tamed[placed{e, r}] = result
	return result
}

func (w *wrapper) reduction(e *ir.Expr) *ir.Expr {
	body := w.as(asValue)(e.Args[0])
	wraps := e.Op == ir.OpProduct || e.Op == ir.OpSum && !w.fits(e, e.Type)
	if wraps && e.Type.IsSigned() {
		body = convert(unsignedOf(e.Type), body)
	}
	return like(e, convert(e.Type, like(e, reduce(e.Op, w.as(asPosition).Ranges(e.Ranges), body))))
}

// division keeps the least integer from being divided by -1, which traps. The operands of result are
// those of e, already rewritten.
func (w *wrapper) division(e, result *ir.Expr) *ir.Expr {
	a, b := result.Args[0], result.Args[1]
	if w.fits(e.Args[0], e.Type) || b.Op == ir.OpConst && !b.Is(-1) {
		return result
	}
	minusOne := ir.New(ir.OpEq, ir.Bool, b, ir.Number(e.Type, -1))
	if e.Op == ir.OpMod {
		return result.With(a, ir.Select(minusOne, ir.Number(e.Type, 1), b))
	}
	return like(e, ir.Select(minusOne, wrapping(ir.OpNeg, a), result))
}

// unsignedOf returns the type in which arithmetic on t wraps: t itself if that is not an integer type.
func unsignedOf(t ir.Type) ir.Type {
	switch t {
	case ir.I64:
		return ir.U64
	case ir.I32, ir.U8:
		return ir.U32
	}
	return t
}

// wrapping applies op to args so that integers wrap.
func wrapping(op ir.Op, args ...*ir.Expr) *ir.Expr {
	t := args[0].Type
	args = ir.Rewriter(func(a *ir.Expr) *ir.Expr { return convert(unsignedOf(t), a) }).List(args)
	return convert(t, ir.New(op, unsignedOf(t), args...))
}

// convert returns e as type t, and undoes a conversion between integers that lost nothing.
func convert(t ir.Type, e *ir.Expr) *ir.Expr {
	if e.Op == ir.OpConvert && e.Args[0].Type == t && t.IsInteger() && e.Type.IsInteger() && e.Type.Size() >= t.Size() {
		return like(e, e.Args[0])
	}
	return ir.Convert(t, e)
}

// addressing returns the variables that subscripts, bounds and extents in body depend on.
func addressing(body []ir.Stmt) map[*ir.Var]bool {
	var positions, exprs []*ir.Expr
	lets := map[*ir.Var]*ir.Expr{}
	for s := range ir.Statements(body) {
		exprs = append(exprs, ir.ExprsOf(s)...)
		switch s := s.(type) {
		case *ir.Let:
			lets[s.Var] = s.Value
		case *ir.Declare:
			positions = append(positions, s.Field.Extents()...)
		case *ir.Repeat:
			positions = append(positions, boundsOf(s.Range)...)
		case *ir.Call:
			positions = append(positions, s.Sizes...)
		case *ir.Sweep:
			positions = append(positions, ir.Bounds(s.Ranges)...)
			for _, st := range s.Stores {
				positions = append(append(positions, st.Subs...), ir.Bounds(st.Ranges)...)
			}
		}
	}
	for e := range ir.Walk(exprs...) {
		if positions = append(positions, ir.Bounds(e.Ranges)...); e.Op == ir.OpLoad || e.Op == ir.OpLookup {
			positions = append(positions, e.Args...)
		}
	}
	vars := map[*ir.Var]bool{}
	for len(positions) > 0 {
		var values []*ir.Expr
		for e := range ir.Walk(positions...) {
			if e.Op == ir.OpVar && !vars[e.Var] {
				vars[e.Var], values = true, append(values, lets[e.Var])
			}
		}
		positions = values
	}
	return vars
}
