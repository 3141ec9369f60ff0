package ckernel

import (
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/stencilc/stencilc/ir"
)

// value is an expression with the type that C gives it. That differs from the expression's own in two cases:
// an int that comes from scalars, counters and sizes is held in an I64, and the int of a comparison in a Bool.
type value struct {
	*ir.Expr
	ctype ir.Type
}

func typed(e *ir.Expr) value { return value{e, e.Type} }

// holder is the type that holds a scalar of C's type t. An int may turn out to be a size or a subscript.
func holder(t ir.Type) ir.Type {
	if t == ir.I32 {
		return ir.I64
	}
	return t
}

// simplified returns v with its constant parts computed, for a value that is not part of any loop's work.
func (v value) simplified() value { return value{ir.Rewrite(folded)(v.Expr), v.ctype} }

// typeNames is keyed by a type's words in alphabetical order, less those that change nothing.
var typeNames = map[string]ir.Type{
	"double": ir.F64, "float": ir.F32, "complex double": ir.C128, "complex": ir.C128, "complex float": ir.C64,
	"": ir.I32, "int32_t": ir.I32, "unsigned": ir.U32, "uint32_t": ir.U32, "char unsigned": ir.U8, "uint8_t": ir.U8,
	"long": ir.I64, "int64_t": ir.I64, "ssize_t": ir.I64, "ptrdiff_t": ir.I64,
	"long unsigned": ir.U64, "uint64_t": ir.U64, "size_t": ir.U64, "bool": ir.Bool,
}

func (c *checker) typeNamed(pos lexer.Position, words []string) ir.Type {
	var key []string
	for _, word := range words {
		if !slices.Contains([]string{"const", "static", "register", "volatile", "signed", "int"}, word) {
			key = append(key, strings.ToLower(strings.TrimPrefix(word, "_")))
		}
	}
	slices.Sort(key)
	t, ok := typeNames[strings.Join(slices.Compact(key), " ")]
	if !ok {
		c.fail(pos, "the type %s is not supported; use double, float, their complex forms, int, long, their unsigned forms or unsigned char",
			strings.Join(words, " "))
	}
	return t
}

// number gives a literal the type that C does.
func (c *checker) number(pos lexer.Position, text string) value {
	lower := strings.ToLower(text)
	digits := strings.TrimRight(lower, "ul")
	if n, err := strconv.ParseUint(digits, 0, 64); err == nil && !strings.ContainsAny(digits, "_o") {
		suffix := lower[len(digits):]
		unsigned, long, decimal := strings.Contains(suffix, "u"), strings.Contains(suffix, "l"), digits[0] != '0'
		t := ir.U64
		switch {
		case !long && !unsigned && n < 1<<31:
			t = ir.I32
		case !long && (unsigned || !decimal) && n < 1<<32:
			t = ir.U32
		case !unsigned && n < 1<<63:
			t = ir.I64
		}
		return typed(ir.Number(t, int64(n)))
	}
	t := ir.F64
	digits, single := strings.CutSuffix(lower, "f")
	if single {
		t = ir.F32
	}
	x, err := strconv.ParseFloat(digits, 8*t.Size())
	if err != nil || !strings.ContainsAny(digits, ".ep") || strings.Contains(digits, "_") {
		c.fail(pos, "%s is not a number that a double, a float or a long can hold", text)
	}
	return typed(ir.Const(t, ir.Value{Re: x}))
}

// promoted is the type in which C computes with a value of type t.
func promoted(t ir.Type) ir.Type { return max(t, ir.I32) }

// usual applies C's usual arithmetic conversions.
func usual(a, b value) (x, y value) {
	s, t := promoted(a.ctype), promoted(b.ctype)
	common := max(s, t) // the IR lists its types in the order of C's ranks
	if common == ir.C64 && min(s, t) == ir.F64 {
		common = ir.C128
	}
	held := common
	if common == ir.I32 && (a.Type == ir.I64 || b.Type == ir.I64) {
		held = ir.I64
	}
	return value{convert(held, a.Expr), common}, value{convert(held, b.Expr), common}
}

// convert is C's conversion, under which a complex value loses its imaginary part.
func convert(t ir.Type, e *ir.Expr) *ir.Expr {
	if e.Type == t {
		return e
	}
	if e.Type.IsComplex() && !t.IsComplex() && t != ir.Bool {
		e = ir.New(ir.OpRe, e.Type.Part(), e)
	}
	return folded(ir.Convert(t, e))
}

// folded returns e as a constant if its arguments are constants.
func folded(e *ir.Expr) *ir.Expr {
	var args []ir.Value
	for _, a := range e.Args {
		if a.Op != ir.OpConst {
			return e
		}
		args = append(args, a.Value)
	}
	if args != nil && e.Op != ir.OpLoad && !e.Op.IsLazy() {
		if v, err := ir.Apply(e, args); err == nil {
			return ir.Const(e.Type, v)
		}
	}
	return e
}

// truth is the condition that v is not zero.
func truth(v value) *ir.Expr {
	if v.Type == ir.Bool {
		return v.Expr
	}
	x, zero := usual(v, typed(ir.Number(ir.I32, 0)))
	return ir.New(ir.OpNe, ir.Bool, x.Expr, zero.Expr)
}
