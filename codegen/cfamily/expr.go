package cfamily

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// precedence says how tightly the outermost operator of an expression binds.
type precedence uint8

const (
	conditional precedence = iota
	orElse
	andAlso
	bitwise
	relational
	shift
	additive
	multiplicative
	unary
	primary
)

// code is a printed expression.
type code struct {
	text string
	prec precedence
	// narrow marks an I64 value whose type in C is only int, as that of a small literal is.
	narrow bool
}

func (c code) String() string { return c.text }

// atLeast returns the text, in parentheses if it binds less tightly than prec.
func (c code) atLeast(prec precedence) string {
	if c.prec < prec {
		return "(" + c.text + ")"
	}
	return c.text
}

func atom(format string, args ...any) code {
	return code{text: fmt.Sprintf(format, args...), prec: primary}
}

func prefixed(operator string, x code) code {
	if operator == "-" && strings.HasPrefix(x.text, "-") {
		x.prec = conditional
	}
	return code{operator + x.atLeast(unary), unary, x.narrow}
}

func cast(typeName string, x code) code {
	return code{text: "(" + typeName + ")" + x.atLeast(unary), prec: unary}
}

var operators = map[ir.Op]struct {
	text string
	// The operands bind at least as tightly as left and right, which ask for the parentheses that compilers do.
	prec, left, right precedence
}{
	ir.OpMul: {"*", multiplicative, multiplicative, unary}, ir.OpQuo: {"/", multiplicative, multiplicative, unary},
	ir.OpDiv: {"/", multiplicative, multiplicative, unary}, ir.OpMod: {"%", multiplicative, multiplicative, unary},
	ir.OpAdd: {"+", additive, additive, multiplicative}, ir.OpSub: {"-", additive, additive, multiplicative},
	ir.OpShl: {"<<", shift, unary, unary}, ir.OpShr: {">>", shift, unary, unary},
	ir.OpEq: {"==", relational, additive, additive}, ir.OpNe: {"!=", relational, additive, additive},
	ir.OpLt: {"<", relational, additive, additive}, ir.OpLe: {"<=", relational, additive, additive},
	ir.OpGt: {">", relational, additive, additive}, ir.OpGe: {">=", relational, additive, additive},
	ir.OpAnd: {"&", bitwise, unary, unary}, ir.OpOr: {"|", bitwise, unary, unary}, ir.OpXor: {"^", bitwise, unary, unary},
	ir.OpAndAlso: {"&&", andAlso, andAlso, bitwise}, ir.OpOrElse: {"||", orElse, bitwise, bitwise},
}

func infix(op ir.Op, a, b code) code {
	o := operators[op]
	if op == ir.OpOrElse && a.prec == orElse {
		o.left = orElse
	}
	if strings.HasPrefix(a.text, "!") && o.prec > andAlso {
		o.left = primary
	}
	return code{text: a.atLeast(o.left) + " " + o.text + " " + b.atLeast(o.right), prec: o.prec}
}

func (p *printer) list(exprs []*ir.Expr) []string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = p.expr(e).text
	}
	return texts
}

func commas(items ...string) string { return strings.Join(items, ", ") }

func (p *printer) call(name string, args ...*ir.Expr) code {
	return atom("%s(%s)", name, commas(p.list(args)...))
}

// helper calls the version for shape s of a function from the support files.
func (p *printer) helper(name string, s shape, args ...*ir.Expr) code {
	return p.call("sc_"+name+"_"+s.String(), args...)
}

func (p *printer) expr(e *ir.Expr) code {
	if p.target.IsGPU() && !p.onGPUHost() && mustHide(e) {
		return atom("sc_hide_%s(%s)", e.Type, p.bare(e))
	}
	return p.bare(e)
}

func (p *printer) bare(e *ir.Expr) code {
	switch e.Op {
	case ir.OpConst, ir.OpFault:
		if e.Lanes > 0 {
			scalar := *e
			scalar.Lanes = 0
			return p.expr(loop.Intrinsic(loop.Broadcast, e.Type, e.Lanes, &scalar))
		}
		if e.Op == ir.OpFault {
			return cast(p.types[e.Type], p.fault("sc_fault", e.Fault, e.Args...))
		}
		return p.literal(e.Type, e.Value)
	case ir.OpVar:
		return code{text: p.names.Name(e.Var), prec: primary}
	case ir.OpLookup:
		value := atom("%s[%s]", p.tables[e.Table], p.expr(e.Args[0]))
		if p.holdsBits(e.Table) {
			return cast(p.types[e.Type], atom("__longlong_as_double(%s)", value))
		}
		return value
	case ir.OpAt:
		return p.load(e)
	case ir.OpAddress:
		return p.address(e.Args[0], e.Args[1])
	case ir.OpIntrinsic:
		return p.intrinsic(e)
	case ir.OpSelect:
		if e.Args[0].Lanes > 0 {
			return p.helper("select", shapeOf(e), e.Args...)
		}
		a, b := p.expr(e.Args[1]), p.expr(e.Args[2])
		text := p.expr(e.Args[0]).atLeast(relational) + " ? " + a.atLeast(orElse) + " : " + b.text
		return code{text, conditional, a.narrow && b.narrow}
	}
	if e.Lanes > 0 {
		return p.vector(e)
	}
	return p.scalar(e)
}

// fault calls the helper that records f, with its value if it has one.
func (p *printer) fault(helper string, f *ir.Fault, value ...*ir.Expr) code {
	id := slices.IndexFunc(*p.faults, func(g *ir.Fault) bool { return *g == *f })
	if id < 0 {
		id, *p.faults = len(*p.faults), append(*p.faults, f)
	}
	return atom("%s(ctx, %d, %s)", helper, id+1, p.expr(append(slices.Clip(value), ir.Int(0))[0]))
}

func (d *dialect) literal(t ir.Type, v ir.Value) code {
	switch {
	case t.IsReal():
		return d.real(t, v.Re)
	case t == ir.Bool:
		return atom("%t", v.Int != 0)
	case t == ir.U32:
		return atom("%du", v.Int)
	case t == ir.U64:
		return atom("%d%s", uint64(v.Int), d.unsigned64)
	case t == ir.I32 && v.Int == math.MinInt32 || v.Int == math.MinInt64:
		return atom("(%d - 1)", v.Int+1)
	}
	return code{strconv.FormatInt(v.Int, 10), unary, t == ir.I64 && -math.MaxInt32 <= v.Int && v.Int <= math.MaxInt32}
}

// real returns the shortest literal that gives exactly x.
func (d *dialect) real(t ir.Type, x float64) code {
	switch {
	case math.IsNaN(x):
		return cast(d.types[t], atom("SC_NAN"))
	case math.IsInf(x, 1):
		return cast(d.types[t], atom("SC_INFINITY"))
	case math.IsInf(x, -1):
		return prefixed("-", d.real(t, -x))
	}
	text := strconv.FormatFloat(x, 'g', -1, 8*t.Size())
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	if t == ir.F32 {
		text += "f"
	}
	return code{text: text, prec: unary}
}

// cell is the scalar at pointer plus offset.
func (p *printer) cell(pointer, offset *ir.Expr) code {
	if pointer.Op == ir.OpAddress && offset.Is(0) {
		return p.cell(pointer.Args[0], pointer.Args[1])
	}
	return atom("%s[%s]", p.expr(pointer).atLeast(primary), p.expr(offset))
}

func (p *printer) address(pointer, offset *ir.Expr) code {
	if offset.Is(0) {
		return p.expr(pointer)
	}
	return prefixed("&", p.cell(pointer, offset))
}

func (p *printer) load(e *ir.Expr) code {
	pointer, offset := e.Args[0], e.Args[1]
	switch {
	case p.onGPUHost():
		return atom("sc_fetch_%s(ctx, %s, %s)", e.Type, p.expr(pointer), p.expr(offset))
	case e.Lanes == 0:
		return p.cell(pointer, offset)
	case p.target.IsGPU():
		return p.gpuVectorAt("const ", shapeOf(e), pointer, offset)
	}
	return atom("sc_load_%s(%s)", shapeOf(e), p.address(pointer, offset))
}

// mathFunctions names the operations on reals that every dialect's library has.
var mathFunctions = map[ir.Op]string{
	ir.OpAbs: "fabs", ir.OpFloor: "floor", ir.OpCeil: "ceil", ir.OpRound: "rint", ir.OpSqrt: "sqrt", ir.OpPow: "pow",
	ir.OpExp: "exp", ir.OpExpm1: "expm1", ir.OpLog: "log", ir.OpLog1p: "log1p", ir.OpErf: "erf",
	ir.OpSin: "sin", ir.OpCos: "cos", ir.OpTan: "tan", ir.OpSinh: "sinh", ir.OpCosh: "cosh", ir.OpTanh: "tanh",
	ir.OpAsin: "asin", ir.OpAcos: "acos", ir.OpAtan: "atan", ir.OpAtan2: "atan2",
	ir.OpHypot: "hypot", ir.OpCopysign: "copysign",
}

// helperName is the name of an operation within the names of helpers.
func helperName(op ir.Op) string {
	if name, ok := map[ir.Op]string{ir.OpPow: "pow", ir.OpMod: "mod", ir.OpShl: "shl", ir.OpShr: "shr"}[op]; ok {
		return name
	}
	return op.String()
}

func (p *printer) scalar(e *ir.Expr) code {
	if c, ok := p.operator(e); ok {
		return c
	}
	x := e.Args[0]
	name, inLibrary := mathFunctions[e.Op]
	switch {
	case e.Op == ir.OpConvert:
		return p.convert(e.Type, x)
	case inLibrary && x.Type.IsReal() && e.Args[len(e.Args)-1].Type.IsReal():
		if x.Type == ir.F32 {
			name += p.single
		}
		return p.call(name, e.Args...)
	}
	return p.helper(helperName(e.Op), shapeOf(x), e.Args...)
}

// operator prints e with an operator of C, if one means the same.
func (p *printer) operator(e *ir.Expr) (code, bool) {
	x, y := e.Args[0], e.Args[len(e.Args)-1]
	switch e.Op {
	case ir.OpNeg:
		return prefixed("-", p.expr(x)), true
	case ir.OpNot:
		if e.Lanes > 0 {
			return prefixed("~", p.expr(x)), true
		}
		return prefixed("!", p.expr(x)), true
	case ir.OpFloor, ir.OpCeil, ir.OpRound, ir.OpAbs:
		if x.Type.IsReal() || e.Op == ir.OpAbs && x.Type.IsSigned() {
			return code{}, false
		}
		return p.expr(x), true
	case ir.OpDiv, ir.OpMod:
		return p.divide(e.Op, x, y)
	case ir.OpShl, ir.OpShr:
		n, constant := flow.Uniform(y).Int()
		if !constant || n < 0 || n >= int64(8*x.Type.Size()) || e.Op == ir.OpShl && x.Type.IsSigned() {
			return code{}, false
		}
		return p.binary(e.Op, x, ir.Number(y.Type, n)), true
	}
	if _, ok := operators[e.Op]; !ok {
		return code{}, false
	}
	if mayLookPointless(e) {
		p.need("sc_pointless")
	}
	return p.binary(e.Op, x, y), true
}

// mayLookPointless reports whether a compiler might find the result of e obvious, and warn.
func mayLookPointless(e *ir.Expr) bool {
	x, y := e.Args[0], e.Args[1]
	small := func(e *ir.Expr) bool {
		return !e.Type.IsReal() && (e.Type != ir.I64 && e.Type != ir.I32 || e.Op == ir.OpConvert || e.Op == ir.OpAnd || e.Op == ir.OpOr)
	}
	switch {
	case e.Op.IsComparison():
		return small(x) || small(y) || ir.Equal(x, y)
	case e.Op.IsLazy():
		return x.Op == ir.OpConst || y.Op == ir.OpConst
	}
	return e.Type == ir.Bool || e.Op == ir.OpXor || e.Op == ir.OpQuo && y.Is(0)
}

func (p *printer) binary(op ir.Op, x, y *ir.Expr) code {
	// C spreads a scalar over the lanes of the other operand.
	if flow.Uniform(x).Lanes > 0 {
		y = flow.Uniform(y)
	} else if y.Lanes > 0 && flow.Uniform(y) == y {
		x = flow.Uniform(x)
	}
	a, b := p.expr(x), p.expr(y)
	if a.narrow && b.narrow && !op.IsComparison() {
		a = cast(p.types[ir.I64], a)
	}
	return infix(op, a, b)
}

// divide prints a division that rounds down, or its remainder, where no helper is needed.
func (p *printer) divide(op ir.Op, x, y *ir.Expr) (code, bool) {
	k, power := flow.Log2(y)
	switch {
	case x.Lanes == 0 && p.signs.Natural(x) && p.signs.Natural(y) && !y.Is(0):
		return p.binary(op, x, y), true
	case power && op == ir.OpDiv:
		return p.binary(ir.OpShr, x, ir.Number(y.Type, int64(k))), true
	case power:
		return p.binary(ir.OpAnd, x, ir.Number(y.Type, 1<<k-1)), true
	}
	return code{}, false
}

func (p *printer) convert(to ir.Type, x *ir.Expr) code {
	switch {
	case to == ir.Bool:
		return p.expr(ir.New(ir.OpNe, ir.Bool, x, ir.Number(x.Type, 0)))
	case !x.Type.IsReal() || to.IsReal():
		return cast(p.types[to], p.expr(x))
	case to == ir.U64 || to == ir.I64:
		return p.helper(to.String()+"_of", shapeOf(x), x)
	}
	return cast(p.types[to], p.convert(ir.I64, x))
}
