package ir

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
)

// Function computes an operation from its arguments' values. With one argument it ignores b.
type Function func(a, b Value) Value

// Apply computes e from the values of its arguments. It takes any scalar operation that needs all its
// arguments and nothing else, table lookups included. A fault is returned as a [*Fault].
func Apply(e *Expr, args []Value) (Value, error) {
	switch e.Op {
	case OpConst:
		return e.Value, nil
	case OpLookup:
		return lookup(e, args)
	}
	f := FunctionOf(e)
	if f == nil {
		return Value{}, fmt.Errorf("internal error: %s cannot be applied to give %s", e.Op, e.Type)
	}
	a, b := args[0], args[len(args)-1]
	if check := CheckOf(e); check != nil {
		if err := check(b); err != nil {
			return Value{}, err
		}
	}
	return f(a, b), nil
}

// lookup takes a subscript for each axis or, as in a loop nest, one row-major offset.
func lookup(e *Expr, subs []Value) (Value, error) {
	shape := e.Table.Shape
	if len(subs) != len(shape) {
		shape = []int64{int64(len(e.Table.Values))}
	}
	var offset int64
	for axis, s := range subs {
		if s.Int < 0 || s.Int >= shape[axis] {
			return Value{}, LookupOutside(e.Pos, e.Table, axis).With(s.Int)
		}
		offset = offset*shape[axis] + s.Int
	}
	return e.Table.Values[offset], nil
}

// CheckOf returns the test that e's second argument must pass before [FunctionOf] may be applied,
// or nil if every value is allowed.
func CheckOf(e *Expr) func(Value) error {
	switch {
	case e.Op == OpDiv || e.Op == OpMod:
		return func(divisor Value) error {
			if divisor.Int == 0 {
				return DivisionByZero(e.Pos)
			}
			return nil
		}
	case e.Op == OpPow && e.Type.IsInteger() && e.Args[1].Type.IsSigned():
		return func(exponent Value) error {
			if exponent.Int < 0 {
				return NegativePower(e.Pos).With(exponent.Int)
			}
			return nil
		}
	}
	return nil
}

// FunctionOf returns the definition of e's operation for the types of its arguments. It returns nil for
// leaves, memory, lazy operations and reductions, and for types that the operation does not take.
func FunctionOf(e *Expr) Function {
	if len(e.Args) == 0 || e.Op.IsLazy() || e.Op.IsReduction() {
		return nil
	}
	t := e.Args[0].Type
	var f Function
	switch {
	case e.Op == OpConvert:
		f = conversion(t, e.Type)
	case e.Op.IsComparison():
		return comparison(e.Op, t)
	case e.Op == OpPow && !t.IsInteger() && e.Args[1].Type.IsInteger():
		f = wholePower(t)
	case t.IsComplex():
		f = complexFunctions[e.Op]
	case t.IsReal():
		f = realFunctions[e.Op]
	default:
		f = integerFunction(e.Op, t)
	}
	if result := e.Type; f != nil && result.Part().Size() < 8 && result != Bool {
		return func(a, b Value) Value { return f(a, b).Fit(result) }
	}
	return f
}

func truth(b bool) Value {
	if b {
		return Value{Int: 1}
	}
	return Value{}
}

func comparison(op Op, t Type) Function {
	switch {
	case t.IsComplex() && op != OpEq && op != OpNe:
		return nil
	case t.IsComplex():
		return func(a, b Value) Value { return truth((a.complex() == b.complex()) == (op == OpEq)) }
	case t.IsReal():
		return func(a, b Value) Value { return truth(holds(op, a.Re, b.Re)) }
	case t == U64:
		return func(a, b Value) Value { return truth(holds(op, uint64(a.Int), uint64(b.Int))) }
	}
	return func(a, b Value) Value { return truth(holds(op, a.Int, b.Int)) }
}

func holds[T cmp.Ordered](op Op, a, b T) bool {
	switch op {
	case OpEq:
		return a == b
	case OpNe:
		return a != b
	case OpLt:
		return a < b
	case OpLe:
		return a <= b
	case OpGt:
		return a > b
	default:
		return a >= b
	}
}

func conversion(from, to Type) Function {
	whole := !from.Part().IsReal()
	switch {
	case to == Bool:
		return func(a, _ Value) Value { return truth(a != Value{}) }
	case to.IsInteger() && !whole:
		return func(a, _ Value) Value { return Value{Int: truncate(a.Re, to)} }
	case !to.IsInteger() && from == U64:
		return func(a, _ Value) Value { return nearest(uint64(a.Int), to) }
	case !to.IsInteger() && whole:
		return func(a, _ Value) Value { return nearest(a.Int, to) }
	case to.IsReal():
		return realFunctions[OpRe]
	}
	return first
}

func first(a, _ Value) Value { return a }

// nearest rounds n once: going to F32 by way of F64 would round twice.
func nearest[T int64 | uint64](n T, to Type) Value {
	if to.Part() == F32 {
		return Value{Re: float64(float32(n))}
	}
	return Value{Re: float64(n)}
}

func truncate(x float64, to Type) int64 {
	switch {
	case math.IsNaN(x) || to == U64 && x <= 0:
		return 0
	case to == U64 && x >= 1<<64:
		return -1
	case to == U64:
		return int64(uint64(x))
	case x >= 1<<63:
		return math.MaxInt64
	case x <= -1<<63:
		return math.MinInt64
	}
	return int64(x)
}

// integerFunction works in 64 bits, which its caller wraps to the width of t.
func integerFunction(op Op, t Type) Function {
	if f := unsignedFunctions[op]; f != nil && t == U64 {
		return f
	}
	return integerFunctions[op]
}

var integerFunctions = map[Op]Function{
	OpNeg: func(a, _ Value) Value { return Value{Int: -a.Int} },
	OpAdd: func(a, b Value) Value { return Value{Int: a.Int + b.Int} },
	OpSub: func(a, b Value) Value { return Value{Int: a.Int - b.Int} },
	OpMul: func(a, b Value) Value { return Value{Int: a.Int * b.Int} },
	OpPow: func(a, b Value) Value { return Value{Int: power(a.Int, uint64(b.Int))} },
	OpDiv: func(a, b Value) Value { return Value{Int: floorDiv(a.Int, b.Int)} },
	OpMod: func(a, b Value) Value { return Value{Int: floorMod(a.Int, b.Int)} },
	OpAnd: func(a, b Value) Value { return Value{Int: a.Int & b.Int} },
	OpOr:  func(a, b Value) Value { return Value{Int: a.Int | b.Int} },
	OpXor: func(a, b Value) Value { return Value{Int: a.Int ^ b.Int} },
	OpShl: func(a, b Value) Value { return Value{Int: a.Int << uint64(b.Int)} },
	OpShr: func(a, b Value) Value { return Value{Int: a.Int >> uint64(b.Int)} },
	OpNot: func(a, _ Value) Value { return truth(a.Int == 0) },
	OpAbs: func(a, _ Value) Value { return Value{Int: max(a.Int, -a.Int)} },
	OpMin: func(a, b Value) Value { return Value{Int: min(a.Int, b.Int)} },
	OpMax: func(a, b Value) Value { return Value{Int: max(a.Int, b.Int)} },

	OpFloor: first, OpCeil: first, OpRound: first,

	// As NumPy's bitwise_count, this counts the bits of the absolute value.
	OpPopcount: func(a, _ Value) Value { return Value{Int: int64(bits.OnesCount64(uint64(max(a.Int, -a.Int))))} },

	OpInside: func(i, n Value) Value { return truth(0 <= i.Int && i.Int < n.Int) },
	OpWrap:   func(i, n Value) Value { return Value{Int: Periodic.Apply(i.Int, n.Int)} },
	OpClamp:  func(i, n Value) Value { return Value{Int: Clamp.Apply(i.Int, n.Int)} },
	OpMirror: func(i, n Value) Value { return Value{Int: Mirror.Apply(i.Int, n.Int)} },
}

// unsignedFunctions are those that differ for U64, whose top bit is no sign.
var unsignedFunctions = map[Op]Function{
	OpDiv:      unsigned(func(a, b uint64) uint64 { return a / b }),
	OpMod:      unsigned(func(a, b uint64) uint64 { return a % b }),
	OpShr:      unsigned(func(a, b uint64) uint64 { return a >> b }),
	OpMin:      unsigned(func(a, b uint64) uint64 { return min(a, b) }),
	OpMax:      unsigned(func(a, b uint64) uint64 { return max(a, b) }),
	OpPopcount: unsigned(func(a, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) }),
	OpAbs:      first,
}

func unsigned(f func(a, b uint64) uint64) Function {
	return func(a, b Value) Value { return Value{Int: int64(f(uint64(a.Int), uint64(b.Int)))} }
}

func floorDiv(a, b int64) int64 {
	if a%b != 0 && (a < 0) != (b < 0) {
		return a/b - 1
	}
	return a / b
}

func floorMod(a, b int64) int64 { return a - floorDiv(a, b)*b }

// power raises x to n by repeated squaring.
func power[T int64 | complex128](x T, n uint64) T {
	result := T(1)
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			result *= x
		}
		x *= x
	}
	return result
}

// Apply returns the cell that subscript i reads on an axis of n cells. The result is outside the axis
// if there is no such cell: under NoRule and Zero, and on an empty axis.
func (r Rule) Apply(i, n int64) int64 {
	switch {
	case n <= 0:
		return i
	case r == Periodic:
		return floorMod(i, n)
	case r == Clamp || r == Mirror && n == 1:
		return max(0, min(i, n-1))
	case r == Mirror:
		period := 2 * (n - 1)
		i = floorMod(i, period)
		return min(i, period-i)
	}
	return i
}
