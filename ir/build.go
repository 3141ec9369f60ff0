package ir

import "math"

// New returns op applied to args, exactly as given.
func New(op Op, t Type, args ...*Expr) *Expr {
	e := &Expr{Op: op, Type: t, Args: args}
	for _, a := range args {
		e.Lanes = max(e.Lanes, a.Lanes)
	}
	return e
}

// Const returns v as a constant of type t.
func Const(t Type, v Value) *Expr { return &Expr{Op: OpConst, Type: t, Value: v.Fit(t)} }

// Int returns an I64 constant.
func Int[T int | int64](n T) *Expr { return Const(I64, Value{Int: int64(n)}) }

// Number returns the constant n of any type.
func Number(t Type, n int64) *Expr {
	if t.Part().IsReal() {
		return Const(t, Value{Re: float64(n)})
	}
	return Const(t, Value{Int: n})
}

// Truth returns a Bool constant.
func Truth(b bool) *Expr {
	if b {
		return Number(Bool, 1)
	}
	return Number(Bool, 0)
}

// Identity is the value with which the reduction op starts.
func Identity(op Op, t Type) *Expr {
	lowest, highest := Value{Re: math.Inf(-1)}, Value{Re: math.Inf(1)}
	if !t.IsReal() {
		lowest, highest = Value{}, Value{Int: -1}
	}
	if t == Bool {
		highest.Int = 1
	}
	if t.IsSigned() {
		lowest.Int = -1 << (8*t.Size() - 1)
		highest.Int = ^lowest.Int
	}
	switch op {
	case OpProduct:
		return Number(t, 1)
	case OpLeast:
		return Const(t, highest)
	case OpGreatest:
		return Const(t, lowest)
	default:
		return Number(t, 0)
	}
}

// The constructors below are for code that the compiler writes. They fold I64 and Bool constants and
// identities, and leave real arithmetic as it is.

// Add returns the sum of its arguments.
func Add(a *Expr, rest ...*Expr) *Expr {
	for _, b := range rest {
		a = arithmetic(OpAdd, a, b)
	}
	return a
}

// Sub returns a - b.
func Sub(a, b *Expr) *Expr { return arithmetic(OpSub, a, b) }

// Mul returns the product of its arguments.
func Mul(a *Expr, rest ...*Expr) *Expr {
	for _, b := range rest {
		a = arithmetic(OpMul, a, b)
	}
	return a
}

// Plus returns the integer a + n.
func Plus[T int | int64](a *Expr, n T) *Expr { return Add(a, Number(a.Type, int64(n))) }

func arithmetic(op Op, a, b *Expr) *Expr {
	e := New(op, a.Type, a, b)
	if e.Type != I64 || e.Lanes > 0 {
		return e
	}
	return LinearOf(e).Expr()
}

// Div returns a / b rounded down, for a divisor that is not zero.
func Div(a, b *Expr) *Expr {
	x, constant := a.Int()
	y, known := b.Int()
	switch {
	case b.Is(1):
		return a
	case constant && known && y > 0 && a.Type == I64:
		return Int((x - (x%y+y)%y) / y)
	}
	return New(OpDiv, a.Type, a, b)
}

// CeilDiv returns a / b rounded up, for a positive divisor.
func CeilDiv(a, b *Expr) *Expr { return Div(Plus(Add(a, b), -1), b) }

// Mod returns the remainder of [Div].
func Mod(a, b *Expr) *Expr {
	if q := Div(a, b); q.Op == OpConst || b.Is(1) {
		return Sub(a, Mul(q, b))
	}
	return New(OpMod, a.Type, a, b)
}

// Min returns the least of its arguments.
func Min(a *Expr, rest ...*Expr) *Expr { return extreme(OpMin, a, rest) }

// Max returns the greatest of its arguments.
func Max(a *Expr, rest ...*Expr) *Expr { return extreme(OpMax, a, rest) }

// extreme drops each argument that lies a constant distance behind another.
func extreme(op Op, first *Expr, rest []*Expr) *Expr {
	var kept []*Expr
	var add func(e *Expr)
	add = func(e *Expr) {
		if e.Op == op && e.Type == I64 && e.Name == "" && len(kept) < 8 {
			add(e.Args[0])
			add(e.Args[1])
			return
		}
		for i, k := range kept {
			if d, ok := Distance(e, k); ok {
				if d != 0 && (d < 0) == (op == OpMin) {
					kept[i] = e
				}
				return
			}
		}
		kept = append(kept, e)
	}
	add(first)
	for _, e := range rest {
		add(e)
	}
	result := kept[0]
	for _, e := range kept[1:] {
		result = New(op, e.Type, result, e)
	}
	return result
}

// Compare returns the comparison op of a with b.
func Compare(op Op, a, b *Expr) *Expr {
	if d, ok := Distance(a, b); ok {
		return Truth([...]bool{d == 0, d != 0, d < 0, d <= 0, d > 0, d >= 0}[op-OpEq])
	}
	return New(op, Bool, a, b)
}

// Less returns a < b.
func Less(a, b *Expr) *Expr { return Compare(OpLt, a, b) }

// AtMost returns a <= b.
func AtMost(a, b *Expr) *Expr { return Compare(OpLe, a, b) }

// Between returns e moved into lo..hi, both included. Where those cross, lo wins.
func Between(e, lo, hi *Expr) *Expr { return Max(Min(e, hi), lo) }

// Inside returns 0 <= sub < extent.
func Inside(sub, extent *Expr) *Expr { return New(OpInside, Bool, sub, extent) }

// Unruled returns the subscript to which sub applies a boundary rule, or sub itself.
func Unruled(sub *Expr) *Expr {
	if sub.Op.IsRule() {
		return sub.Args[0]
	}
	return sub
}

// Not returns the opposite of c.
func Not(c *Expr) *Expr {
	switch {
	case c.Op == OpConst:
		return Truth(c.Is(0))
	case c.Op == OpNot:
		return c.Args[0]
	case c.Op.IsComparison() && c.Args[0].Type.IsInteger():
		return New([...]Op{OpNe, OpEq, OpGe, OpGt, OpLe, OpLt}[c.Op-OpEq], c.Type, c.Args...)
	}
	return New(OpNot, c.Type, c)
}

// All returns the conjunction of the conditions that are not nil, evaluated in order.
func All(conditions ...*Expr) *Expr { return logical(OpAndAlso, true, conditions) }

// Any returns the disjunction of the conditions that are not nil, evaluated in order.
func Any(conditions ...*Expr) *Expr { return logical(OpOrElse, false, conditions) }

func logical(op Op, neutral bool, conditions []*Expr) *Expr {
	result := Truth(neutral)
	for _, c := range conditions {
		switch {
		case c == nil || c.Op == OpConst && c.Is(1) == neutral || Equal(c, result):
		case result.Op != OpConst:
			result = New(op, Bool, result, c)
		case result.Is(1) == neutral:
			result = c
		}
	}
	return result
}

// Select returns c ? a : b.
func Select(c, a, b *Expr) *Expr {
	switch {
	case c.Is(1):
		return a
	case c.Is(0):
		return b
	}
	return New(OpSelect, a.Type, c, a, b)
}

// Convert returns e as type t.
func Convert(t Type, e *Expr) *Expr {
	n, constant := e.Int()
	switch {
	case e.Type == t:
		return e
	case constant && t.IsInteger():
		return Number(t, n)
	}
	return New(OpConvert, t, e)
}

// Count is the number of values in r.
func (r Range) Count() *Expr {
	n := Sub(r.Hi, r.Lo)
	if r.Step == nil && n.Op == OpVar && n.Var.Role == Size {
		return n
	}
	if r.Step != nil {
		n = CeilDiv(n, r.Step)
	}
	return Max(n, Int(0))
}
