package golang

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

var typeNames = map[ir.Type]string{
	ir.Bool: "bool", ir.U8: "uint8", ir.I32: "int32", ir.U32: "uint32", ir.I64: "int64", ir.U64: "uint64",
	ir.F32: "float32", ir.F64: "float64", ir.C64: "complex64", ir.C128: "complex128",
}

func typeOf(v *ir.Var) *jen.Statement {
	if v.Role == ir.Pointer {
		return jen.Index().Id(typeNames[v.Type])
	}
	return jen.Id(typeNames[v.Type])
}

// code is a printed expression.
type code struct {
	jen.Code
	// prec is the precedence of its outermost operator, and width roughly the length of its last line.
	prec, width int
	// constant is set if Go takes it for a constant, which has no type.
	constant *ir.Expr
}

const (
	unary     = 6
	primary   = 7
	lineWidth = 80
)

func word(text string) code { return code{Code: jen.Id(text), prec: primary, width: len(text)} }

func (c code) atLeast(prec int) jen.Code {
	if c.prec < prec {
		return jen.Parens(c.Code)
	}
	return c.Code
}

func call(f code, args ...code) code {
	codes := make([]jen.Code, len(args))
	for i, a := range args {
		codes[i], f.width = a.Code, f.width+a.width+2
	}
	return code{Code: jen.Add(f.Code).Call(codes...), prec: primary, width: f.width}
}

func library(pkg, name string, args ...code) code {
	return call(code{Code: jen.Qual(pkg, name), width: len(pkg) + len(name)}, args...)
}

func cast(t ir.Type, x code) code { return call(word(typeNames[t]), x) }

func index(cells, i code) code {
	return code{Code: jen.Add(cells.Code).Index(i.Code), prec: primary, width: cells.width + i.width + 2}
}

func prefixed(operator string, x code) code {
	return code{Code: jen.Op(operator).Add(x.atLeast(primary)), prec: unary, width: x.width + 1}
}

var operators = map[ir.Op]struct {
	text string
	prec int
}{
	ir.OpMul: {"*", 5}, ir.OpQuo: {"/", 5}, ir.OpDiv: {"/", 5}, ir.OpMod: {"%", 5},
	ir.OpShl: {"<<", 5}, ir.OpShr: {">>", 5}, ir.OpAnd: {"&", 5},
	ir.OpAdd: {"+", 4}, ir.OpSub: {"-", 4}, ir.OpOr: {"|", 4}, ir.OpXor: {"^", 4},
	ir.OpEq: {"==", 3}, ir.OpNe: {"!=", 3}, ir.OpLt: {"<", 3}, ir.OpLe: {"<=", 3}, ir.OpGt: {">", 3}, ir.OpGe: {">=", 3},
	ir.OpAndAlso: {"&&", 2}, ir.OpOrElse: {"||", 1},
}

func infix(op ir.Op, a, b code) code {
	o := operators[op]
	joined, width := jen.Add(a.atLeast(o.prec)).Op(o.text), a.width+b.width+3
	if width > lineWidth && o.prec < 5 {
		joined, width = joined.Line(), b.width
	}
	return code{Code: joined.Add(b.atLeast(o.prec + 1)), prec: o.prec, width: width}
}

func literal(e *ir.Expr) code {
	x, text := e.Value.Re, e.Value.Format(e.Type)
	switch {
	case !e.Type.IsReal():
	case math.IsNaN(x):
		return cast(e.Type, library("math", "NaN"))
	case math.IsInf(x, 0):
		return cast(e.Type, library("math", "Inf", word(strconv.Itoa(int(math.Copysign(1, x))))))
	case x == 0 && math.Signbit(x):
		return cast(e.Type, library("math", "Copysign", word("0"), word("-1")))
	}
	c := word(text)
	if c.constant = e; strings.HasPrefix(text, "-") {
		c.prec = unary
	}
	return c
}

// typed returns c with the type that its place may not give it.
func (c code) typed() code {
	if c.constant != nil && c.constant.Type != ir.Bool {
		return cast(c.constant.Type, c)
	}
	return c
}

func (p *printer) list(exprs []*ir.Expr) []code {
	codes := make([]code, len(exprs))
	for i, e := range exprs {
		codes[i] = p.expr(e)
	}
	return codes
}

// expr prints e, after any statements that it needs.
func (p *printer) expr(e *ir.Expr) code {
	switch e.Op {
	case ir.OpConst:
		return literal(e)
	case ir.OpVar:
		return word(p.names.Name(e.Var))
	case ir.OpLookup:
		return p.lookup(e)
	case ir.OpAt:
		return p.cell(e.Args[0], e.Args[1])
	case ir.OpAddress:
		return code{Code: jen.Add(p.expr(e.Args[0]).Code).Index(p.expr(e.Args[1]).Code, jen.Empty()), prec: primary}
	case ir.OpFault:
		p.emit(p.fault(word("ctx.fail"), e.Fault, e.Args...))
		return literal(ir.Number(e.Type, 0))
	case ir.OpIntrinsic:
		return p.intrinsic(e)
	case ir.OpSelect:
		return word(p.names.Name(p.choose(&ir.Var{Name: "chosen", Type: e.Type}, e)))
	case ir.OpAndAlso, ir.OpOrElse:
		if needsStatements(e.Args[1]) || ir.Equal(e.Args[0], e.Args[1]) {
			arms := []*ir.Expr{e.Args[1], ir.Truth(false)}
			if e.Op == ir.OpOrElse {
				arms = []*ir.Expr{ir.Truth(true), e.Args[1]}
			}
			return p.expr(ir.New(ir.OpSelect, ir.Bool, e.Args[0], arms[0], arms[1]))
		}
		return infix(e.Op, p.expr(e.Args[0]), p.expr(e.Args[1]))
	}
	if isLogic(e) {
		return convert(ir.Bool, ir.I64, p.number(e))
	}
	if e.Op == ir.OpConvert && isLogic(e.Args[0]) {
		return convert(e.Type, ir.I64, p.number(e.Args[0]))
	}
	args := p.list(e.Args)
	// Go's own arithmetic on constants does not wrap or round.
	if !slices.ContainsFunc(args, func(c code) bool { return c.constant == nil }) {
		value, _ := ir.Apply(e, []ir.Value{args[0].constant.Value, args[len(args)-1].constant.Value}) // a plan guards what can fail
		return literal(ir.Const(e.Type, value))
	}
	return p.operation(e, args[0], args[len(args)-1])
}

// isLogic reports whether e is & or | on booleans, which Go has only for numbers.
func isLogic(e *ir.Expr) bool { return e.Type == ir.Bool && (e.Op == ir.OpAnd || e.Op == ir.OpOr) }

// number prints a boolean as 0 or 1.
func (p *printer) number(e *ir.Expr) code {
	if isLogic(e) {
		return infix(e.Op, p.number(e.Args[0]), p.number(e.Args[1]))
	}
	return call(word("stencilNumber"), p.expr(e))
}

func needsStatements(e *ir.Expr) bool {
	return ir.Contains(e, func(n *ir.Expr) bool {
		return n.Op == ir.OpSelect || n.Op == ir.OpFault || n.Op.IsLazy() && ir.Equal(n.Args[0], n.Args[1])
	})
}

// subscript prints an offset. Go refuses a negative constant there, even in a branch that is never taken.
func (p *printer) subscript(offset *ir.Expr, limit int64) code {
	c := p.expr(offset)
	if c.constant != nil && (c.constant.Value.Int < 0 || c.constant.Value.Int >= limit) {
		return call(word("stencilVariable"), c)
	}
	return c
}

func (p *printer) cell(pointer, offset *ir.Expr) code {
	if pointer.Op == ir.OpAddress {
		return p.cell(pointer.Args[0], ir.Add(pointer.Args[1], offset))
	}
	return index(p.expr(pointer), p.subscript(offset, math.MaxInt64))
}

func (p *printer) lookup(e *ir.Expr) code {
	t := e.Table
	if p.tables[t] == "" {
		p.tables[t] = p.names.Global(p.prefix + camel(t.Name) + "Table")
		p.file.Var().Id(p.tables[t]).Op("=").Index(jen.Lit(max(len(t.Values), 1))).Id(typeNames[t.Elem]).ValuesFunc(func(g *jen.Group) {
			for i, v := range t.Values {
				if i%6 == 0 && len(t.Values) > 9 {
					g.Line().Add(literal(ir.Const(t.Elem, v)).Code)
				} else {
					g.Add(literal(ir.Const(t.Elem, v)).Code)
				}
			}
		})
	}
	return index(word(p.tables[t]), p.subscript(e.Args[0], int64(len(t.Values))))
}

// fault calls report with the message of f and its value, if it has one.
func (p *printer) fault(report code, f *ir.Fault, value ...*ir.Expr) jen.Code {
	return call(report, code{Code: jen.Lit(f.Error())}, p.expr(append(slices.Clip(value), ir.Int(0))[0])).Code
}

// realFunctions names the functions on float64 that package math has under another name, or not exactly enough.
var realFunctions = map[ir.Op]code{
	ir.OpRound: {Code: jen.Qual("math", "RoundToEven")}, ir.OpPow: word("stencilRealPow"), ir.OpLog: word("stencilLog"),
	ir.OpSinc: word("stencilSinc"), ir.OpAsin: word("stencilAsin"), ir.OpAcos: word("stencilAcos"),
	ir.OpSinh: word("stencilSinh"), ir.OpCosh: word("stencilCosh"), ir.OpJ1: word("stencilJ1"),
}

// operation prints e, whose first and last arguments are a and b.
func (p *printer) operation(e *ir.Expr, a, b code) code {
	x, y := e.Args[0], e.Args[len(e.Args)-1]
	switch {
	case e.Op == ir.OpConvert:
		return convert(e.Type, x.Type, a)
	case e.Op == ir.OpNeg || e.Op == ir.OpNot:
		return prefixed(e.Op.String(), a)
	case x.Type == ir.Bool && e.Op != ir.OpEq && e.Op != ir.OpNe: // Go has no order and no bits for those
		wide := ir.New(e.Op, ir.I64, ir.Convert(ir.I64, x), ir.Convert(ir.I64, y))
		if e.Op.IsComparison() {
			wide.Type = ir.Bool
		}
		return convert(e.Type, wide.Type, p.operation(wide, convert(ir.I64, ir.Bool, a), convert(ir.I64, ir.Bool, b)))
	case e.Op == ir.OpMin || e.Op == ir.OpMax:
		return call(word(e.Op.String()), a, b)
	case !x.Type.IsReal():
		return p.integerOperation(e, a, b)
	case operators[e.Op].prec > 0:
		return infix(e.Op, a, b)
	case e.Op == ir.OpPow && x.Type == ir.F32 && y.Type == ir.F32:
		return call(word("stencilSinglePow"), a, b)
	}
	f, ok := realFunctions[e.Op]
	if !ok {
		f = code{Code: jen.Qual("math", camel(e.Op.String())), width: 10}
	}
	args := []code{convert(ir.F64, x.Type, a), convert(ir.F64, y.Type, b)}
	return convert(e.Type, ir.F64, call(f, args[:len(e.Args)]...))
}

func (p *printer) integerOperation(e *ir.Expr, a, b code) code {
	x, y := e.Args[0], e.Args[len(e.Args)-1]
	switch e.Op {
	case ir.OpFloor, ir.OpCeil, ir.OpRound:
		return a
	case ir.OpPow:
		return call(word("stencilPow"), a.typed(), convert(ir.U64, y.Type, b))
	case ir.OpShl, ir.OpShr:
		if b.constant != nil && uint64(b.constant.Value.Int) < uint64(8*x.Type.Size()) {
			return infix(e.Op, a, b)
		}
		return call(word(map[ir.Op]string{ir.OpShl: "stencilShl", ir.OpShr: "stencilShr"}[e.Op]), a, b)
	case ir.OpDiv, ir.OpMod:
		k, power := flow.Log2(y)
		switch {
		case power && e.Op == ir.OpDiv:
			return infix(ir.OpShr, a, word(strconv.Itoa(k)))
		case power:
			return infix(ir.OpAnd, a, word(strconv.Itoa(1<<k-1)))
		case p.signs.Natural(x) && p.signs.Natural(y) && (b.constant == nil || !b.constant.Is(0)):
			return infix(e.Op, a, b)
		case e.Op == ir.OpMod:
			return call(word("stencilMod"), a, b)
		}
	default:
		if operators[e.Op].prec > 0 {
			return infix(e.Op, a, b)
		}
	}
	return call(word("stencil"+camel(e.Op.String())), []code{a, b}[:len(e.Args)]...)
}

func convert(to, from ir.Type, x code) code {
	if x.constant != nil {
		value, _ := ir.Apply(ir.New(ir.OpConvert, to, x.constant), []ir.Value{x.constant.Value}) // which cannot fail
		return literal(ir.Const(to, value))
	}
	switch {
	case to == from:
		return x
	case to == ir.Bool:
		return infix(ir.OpNe, x, word("0"))
	case from == ir.Bool:
		return convert(to, ir.I64, call(word("stencilNumber"), x))
	case from.IsReal() && to == ir.U64:
		return call(word("stencilUint64"), convert(ir.F64, from, x))
	case from.IsReal() && to.IsInteger():
		return convert(to, ir.I64, call(word("stencilInt64"), convert(ir.F64, from, x)))
	}
	return cast(to, x)
}

func (p *printer) intrinsic(e *ir.Expr) code {
	counter := func() code { return prefixed("&", p.cell(e.Args[0], ir.Int(0))) }
	switch e.Intrinsic {
	case window:
		cells := p.expr(loop.Address(e.Args[0], e.Args[1]))
		return code{Code: jen.Add(cells.Code).Index(jen.Empty(), p.expr(e.Args[2]).Code), prec: primary}
	case view:
		array := jen.Index(p.expr(e.Args[2]).Code).Id(typeNames[e.Type])
		return call(code{Code: jen.Parens(jen.Op("*").Add(array))}, call(word("stencilAt"), p.list(e.Args[:2])...))
	case loop.ThreadLimit:
		return word("ctx.threads")
	case loop.CacheBytes:
		return index(call(word("stencilCaches")), p.expr(e.Args[0]))
	case loop.Thread, loop.Threads:
		return word("team." + string(e.Intrinsic))
	case loop.Rendezvous:
		return call(word("team.rendezvous"))
	case loop.Claim:
		return infix(ir.OpSub, library("sync/atomic", "AddInt64", counter(), word("1")), word("1"))
	case loop.Publish:
		return library("sync/atomic", "StoreInt64", counter(), p.expr(e.Args[1]))
	case loop.Await:
		return call(word("stencilAwait"), counter(), p.expr(e.Args[1]))
	}
	panic("internal error: Go has no intrinsic " + e.Intrinsic)
}
