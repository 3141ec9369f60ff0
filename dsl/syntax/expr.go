package syntax

import (
	"errors"
	"math/big"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

const comparison = 3

// precedence is Go's.
var precedence = map[string]int{
	"||": 1, "&&": 2,
	"==": comparison, "!=": comparison, "<": comparison, "<=": comparison, ">": comparison, ">=": comparison,
	"+": 4, "-": 4, "|": 4,
	"*": 5, "/": 5, "%": 5, "&": 5, "<<": 5, ">>": 5,
}

// wordOperators are what people type for our operators.
var wordOperators = map[string]string{"and": "&&", "or": "||", "mod": "%"}

// exprParser is the grammar's production for expressions, by precedence climbing. After its first error it
// consumes nothing, so every loop ends and the tree is thrown away.
type exprParser struct {
	*lexer.PeekingLexer
	depth int
	err   error
}

func parseExpr(tokens *lexer.PeekingLexer) (Expr, error) {
	p := exprParser{PeekingLexer: tokens}
	e := p.expr()
	return e, p.err
}

// Parse implements participle.Parseable, since expressions and statements both declare indices.
func (x *Index) Parse(tokens *lexer.PeekingLexer) error {
	p := exprParser{PeekingLexer: tokens}
	*x = *p.index()
	return p.err
}

func (p *exprParser) fail(pos Pos, format string, args ...any) {
	if p.err == nil {
		p.err = participle.Errorf(pos, format, args...)
	}
}

func (p *exprParser) expected(what string) {
	p.fail(p.Peek().Pos, "expected %s, found %s", what, describe(*p.Peek()))
}

// accept consumes the next token if it is spelled text.
func (p *exprParser) accept(text string) bool {
	if p.err != nil || p.Peek().EOF() || p.Peek().Value != text {
		return false
	}
	p.Next()
	return true
}

func (p *exprParser) expect(text string) {
	if !p.accept(text) {
		p.expected(strconv.Quote(text))
	}
}

// nested runs parse one level down.
func (p *exprParser) nested(parse func() Expr) Expr {
	if p.depth++; p.depth > MaxNesting {
		p.fail(p.Peek().Pos, "this expression is nested more than %d deep; name its parts with let", MaxNesting)
	}
	defer func() { p.depth-- }()
	if p.err != nil {
		return nil
	}
	return parse()
}

func (p *exprParser) expr() Expr {
	e := p.binary(1)
	pos := p.Peek().Pos
	if op, ok := wordOperators[p.Peek().Value]; ok {
		p.fail(pos, "there is no operator %s; write %s", p.Peek().Value, op)
	}
	if !p.accept("?") {
		return e
	}
	choice := &Choice{Pos: pos, Cond: e, Then: p.nested(p.expr)}
	p.expect(":")
	choice.Else = p.nested(p.expr)
	return choice
}

func (p *exprParser) binary(lowest int) Expr {
	e := p.unary()
	for previous := ""; ; {
		op := *p.Peek()
		level := precedence[op.Value]
		if level < lowest || !p.accept(op.Value) {
			return e
		}
		if level == comparison && precedence[previous] == comparison && (isEquality(previous) || !isEquality(op.Value)) {
			p.fail(op.Pos, "comparisons do not chain; write a %s b && b %s c", previous, op.Value)
		}
		e, previous = &Binary{op.Pos, op.Value, e, p.binary(level + 1)}, op.Value
	}
}

func isEquality(op string) bool { return op == "==" || op == "!=" }

func (p *exprParser) unary() Expr {
	if op := *p.Peek(); p.accept("-") || p.accept("+") || p.accept("!") {
		return &Unary{op.Pos, op.Value, p.nested(p.unary)}
	}
	e := p.subscripts(p.operand())
	if pos := p.Peek().Pos; p.accept("**") {
		return &Binary{pos, "**", e, p.nested(p.unary)}
	}
	return e
}

func (p *exprParser) subscripts(e Expr) Expr {
	if !p.accept("[") {
		return e
	}
	s := &Subscript{e, p.list("]", ":", "..")}
	if isPunct(*p.Peek(), ":", "..") {
		p.fail(p.Peek().Pos, "there are no slices; give an index a range, as in forall i in 1..N { a[i] = 0 }")
	}
	p.expect("]")
	return p.nested(func() Expr { return p.subscripts(s) })
}

func (p *exprParser) operand() Expr {
	switch t := *p.Peek(); {
	case p.err != nil:
	case t.Type == numberToken:
		return p.number()
	case t.Type == identToken:
		return p.nameOrCall()
	case p.accept("("):
		e := p.nested(p.expr)
		p.expect(")")
		return e
	case p.accept("["):
		list := &List{t.Pos, p.list("]")}
		p.expect("]")
		return list
	default:
		p.expected("an expression")
	}
	return nil
}

// list parses expressions between commas, and stops before a closing mark.
func (p *exprParser) list(closers ...string) []Expr {
	var items []Expr
	for !isPunct(*p.Peek(), closers...) {
		if items = append(items, p.nested(p.expr)); !p.accept(",") {
			break
		}
	}
	return items
}

func (p *exprParser) ident() Ident {
	t := *p.Peek()
	if t.Type != identToken || !p.accept(t.Value) {
		p.expected("a name")
	}
	return Ident{t.Pos, t.Value}
}

func (p *exprParser) nameOrCall() Expr {
	name := &Name{[]Ident{p.ident()}}
	for p.accept(".") {
		name.Parts = append(name.Parts, p.ident())
	}
	if !p.accept("(") {
		return name
	}
	call := &Call{Callee: name, Args: p.list(")")}
	for p.accept("for") || call.For != nil && p.accept(",") {
		call.For = append(call.For, p.index())
	}
	if p.Peek().Value == "if" {
		p.fail(p.Peek().Pos, "a reduction takes no if; choose in its value, as in sum(c ? a[i] : 0 for i)")
	}
	p.expect(")")
	return call
}

func (p *exprParser) index() *Index {
	x := &Index{Name: p.ident()}
	if p.accept("in") {
		x.Lo = p.nested(p.expr)
		if !p.accept("..") {
			p.expected(`".." and the end of the range, as in 0..N`)
		}
		x.Hi = p.nested(p.expr)
	}
	if p.accept("step") {
		x.Step = p.nested(p.expr)
	}
	return x
}

// maxDigits bounds the time that converting a literal takes.
const maxDigits = 1000

func (p *exprParser) number() Expr {
	t := p.Next()
	n := &Number{Pos: t.Pos}
	if len(t.Value) > maxDigits {
		p.fail(t.Pos, "this number has more than %d digits", maxDigits)
		return n
	}
	text, base := t.Value, 0
	if strings.Trim(text, "0123456789") == "" {
		base = 10 // a leading zero does not make it octal
	}
	if n.Int, _ = new(big.Int).SetString(text, base); n.Int != nil {
		return n
	}
	var err error
	switch n.Real, err = strconv.ParseFloat(text, 64); {
	case err == nil:
	case errors.Is(err, strconv.ErrRange):
		p.fail(t.Pos, "%s is too large for f64", text)
	default:
		p.fail(t.Pos, "%s is not a number; numbers take no suffix, a product needs *, and cplx(a, b) is complex", text)
	}
	return n
}
