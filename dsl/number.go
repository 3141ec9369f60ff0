package dsl

import (
	"math"
	"math/big"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// number is a scalar value. Its Expr is nil after an error.
type number struct {
	*ir.Expr
	// untyped marks a value that takes the type of whatever it meets. Until then it is I64, F64 or C128.
	untyped bool
	// exact is the value of an untyped integer constant, of which Expr holds only the low bits.
	exact *big.Int
}

func untypedInt(n *big.Int) number {
	low := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64))
	return number{ir.Int(int64(low.Uint64())), true, n}
}

func untypedReal(x float64) number {
	return number{Expr: ir.Const(ir.F64, ir.Value{Re: x}), untyped: true}
}

// valid reports whether none of numbers comes from an error.
func valid(numbers ...number) bool {
	return !slices.ContainsFunc(numbers, func(n number) bool { return n.Expr == nil })
}

// value returns n, or nil if it comes from an error.
func (n number) value() value {
	if n.Expr == nil {
		return nil
	}
	return n
}

// kind is the type of a number, in which an untyped one differs from its default type.
type kind struct {
	ir.Type
	untyped bool
}

func (n number) kind() kind { return kind{n.Type, n.untyped} }

func (k kind) String() string {
	switch {
	case !k.untyped:
		return k.Type.String()
	case k.IsComplex():
		return "complex"
	case k.IsReal():
		return "real"
	}
	return "integer"
}

// isWhole reports whether t is an integer type or Bool.
func isWhole(t ir.Type) bool { return !t.Part().IsReal() }

func complexOf(t ir.Type) ir.Type {
	if t.Part() == ir.F32 {
		return ir.C64
	}
	return ir.C128
}

// join returns the kind that a and b take when they meet. It fails for a signed integer with u64.
func join(a, b kind) (kind, bool) {
	switch {
	case isWhole(a.Type) && isWhole(b.Type):
		return joinWhole(a, b)
	case isWhole(a.Type):
		return b, true
	case isWhole(b.Type):
		return a, true
	}
	k := kind{max(a.Part(), b.Part()), a.untyped && b.untyped}
	if a.untyped != b.untyped {
		k.Type = min(a.Part(), b.Part())
	}
	if a.IsComplex() || b.IsComplex() {
		k.Type = complexOf(k.Type)
	}
	return k, true
}

func joinWhole(a, b kind) (kind, bool) {
	switch {
	case a.untyped || !b.untyped && widens(a.Type, b.Type):
		return b, true
	case b.untyped || widens(b.Type, a.Type):
		return a, true
	}
	return kind{Type: ir.I64}, a.Type != ir.U64 && b.Type != ir.U64
}

// widens reports whether the whole type to has every value of the whole type from.
func widens(from, to ir.Type) bool {
	return from == to || from == ir.Bool || from.Size() < to.Size() && (to.IsSigned() || !from.IsSigned())
}

// holds reports whether n is a value of the whole type t.
func holds(t ir.Type, n *big.Int) bool {
	switch t {
	case ir.Bool:
		return n.Sign() >= 0 && n.BitLen() <= 1
	case ir.U64:
		return n.IsUint64()
	}
	return n.IsInt64() && ir.Value{Int: n.Int64()}.Fit(t).Int == n.Int64()
}

// fits reports whether the untyped integer n can take the whole type t. One that is computed at run time
// wraps like any other, except that it never narrows to a byte.
func (c *checker) fits(n number, t ir.Type) bool {
	if n.exact != nil {
		return holds(t, n.exact)
	}
	seen := map[*ir.Expr]bool{}
	outside := func(v ir.Value) bool { return !holds(t, big.NewInt(v.Int)) }
	var fits func(e *ir.Expr) bool
	fits = func(e *ir.Expr) bool {
		if seen[e] {
			return true
		}
		seen[e] = true
		switch e.Op {
		case ir.OpConst:
			return !outside(e.Value)
		case ir.OpLookup:
			key := conversion[ir.Table]{e.Table, t}
			if _, known := c.fitting[key]; !known {
				c.fitting[key] = !slices.ContainsFunc(e.Table.Values, outside)
			}
			return c.fitting[key]
		case ir.OpPopcount:
			return t != ir.Bool
		case ir.OpSelect:
			return fits(e.Args[1]) && fits(e.Args[2])
		}
		return t.Size() > 1 || e.Op == ir.OpFault
	}
	return t == ir.I64 || fits(n.Expr)
}

// meet returns the kind in which operands are combined, or false after an error.
func (c *checker) meet(pos ir.Pos, operands ...number) (kind, bool) {
	if !valid(operands...) {
		return kind{}, false
	}
	k := operands[0].kind()
	for _, n := range operands[1:] {
		joined, ok := join(k, n.kind())
		if !ok {
			c.errorf(pos, "%s and %s do not mix; convert one with i64(…) or u64(…)", k, n.kind())
			return kind{}, false
		}
		k = joined
	}
	for _, n := range operands {
		switch {
		case !isWhole(k.Type) || !n.untyped:
		case k.untyped && !c.fits(n, ir.I64):
			k = kind{Type: ir.U64}
		case k.Size() == 1 && !c.fits(n, k.Type):
			k.Type = ir.I64
		}
	}
	return k, true
}

// as returns n as a value of type t, which must lose nothing of an untyped integer. It is nil after an error.
func (c *checker) as(pos ir.Pos, n number, t ir.Type) *ir.Expr {
	if n.Expr != nil && n.untyped && isWhole(n.Type) && isWhole(t) && !c.fits(n, t) {
		what := "a value of " + n.String()
		if n.exact != nil {
			what = n.exact.String()
		}
		return c.errorf(pos, "%s does not fit in %s; convert it with %s(…) to wrap it", what, t, t).Expr
	}
	return c.convert(n, t)
}

// assign returns n as the value of what, which has type t. It is nil after an error.
func (c *checker) assign(pos ir.Pos, n number, t ir.Type, what string) *ir.Expr {
	switch {
	case n.Expr == nil:
		return nil
	case n.Type.IsComplex() && !t.IsComplex():
		return c.errorf(pos, "%s is %s, but the value is %s; take re(…), im(…) or abs(…)", what, t, n.kind()).Expr
	case isWhole(t) && (!isWhole(n.Type) || !n.untyped && !widens(n.Type, t)):
		return c.errorf(pos, "%s is %s, but the value is %s; convert it with %s(…)", what, t, n.kind(), t).Expr
	case isWhole(t) && n.untyped && !c.fits(n, t):
		return c.errorf(pos, "%s is %s, which cannot hold the value; convert it with %s(…) to wrap it", what, t, t).Expr
	}
	return c.convert(n, t)
}

// conversion is the key under which an expression or a table is remembered in another type.
type conversion[T any] struct {
	from *T
	to   ir.Type
}

// convert returns n as type t, whatever that loses.
func (c *checker) convert(n number, t ir.Type) *ir.Expr {
	switch {
	case n.exact != nil && !isWhole(t) && !n.exact.IsInt64():
		x, _ := n.exact.Float64()
		return ir.Const(t, ir.Value{Re: x})
	case n.exact != nil && t == ir.Bool:
		return ir.Truth(n.exact.Sign() != 0)
	case n.Expr == nil || n.Type == t:
		return n.Expr
	}
	key := conversion[ir.Expr]{n.Expr, t}
	if c.converted[key] == nil {
		c.converted[key] = c.newConversion(n, t)
	}
	return c.converted[key]
}

// newConversion gives the type to the constants that an untyped value chooses among, so that no wider
// value is made at run time.
func (c *checker) newConversion(n number, t ir.Type) *ir.Expr {
	e := *n.Expr
	e.Type = t
	switch {
	case n.Op == ir.OpConst:
		return ir.Const(t, convertValue(n.Value, n.Type, t))
	case n.Op == ir.OpFault:
		return &e
	case n.untyped && n.Op == ir.OpSelect:
		arm := func(i int) *ir.Expr { return c.convert(number{Expr: n.Args[i], untyped: true}, t) }
		return e.With(n.Args[0], arm(1), arm(2))
	case n.untyped && n.Op == ir.OpLookup:
		e.Table = c.convertTable(n.Table, t)
		return &e
	}
	return ir.New(ir.OpConvert, t, n.Expr)
}

func convertValue(v ir.Value, from, to ir.Type) ir.Value {
	return ir.FunctionOf(ir.New(ir.OpConvert, to, ir.Const(from, v)))(v, v)
}

func (c *checker) convertTable(table *ir.Table, t ir.Type) *ir.Table {
	key := conversion[ir.Table]{table, t}
	if c.tables[key] == nil {
		converted := &ir.Table{Name: table.Name, Elem: t, Shape: table.Shape}
		for _, v := range table.Values {
			converted.Values = append(converted.Values, convertValue(v, table.Elem, t))
		}
		c.tables[key] = converted
	}
	return c.tables[key]
}
