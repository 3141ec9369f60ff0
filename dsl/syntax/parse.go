package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

// Limits on a source file.
const (
	MaxSourceBytes = 2 << 20
	MaxNesting     = 200 // of blocks, and of brackets and operators in an expression
	MaxErrors      = 50  // after which parsing stops
)

// Error is a mistake at a place in the source.
type Error struct {
	Pos     Pos
	Message string
}

type parser struct {
	rest   []lexer.Token
	file   File
	errors []Error
	depth  int
	inFunc bool
	// lost is set once the shape of the file is unknown, and with it what its statements mean.
	lost bool
}

// Parse parses text, which [Text] has prepared. With errors, the file holds what could still be understood,
// and is nil if that is nothing.
func Parse(name, text string) (*File, []Error) {
	if err := checkText(name, text); err != nil {
		return nil, []Error{*err}
	}
	tokens := scan(name, text)
	p := &parser{rest: tokens, file: File{Doubtful: map[string]bool{}, tokens: tokens}}
	for p.file.Decls = p.statements(); !p.rest[0].EOF(); p.statements() {
		p.lost = true
		p.errorf(p.rest[0].Pos, "this } closes nothing")
		p.skip()
	}
	if p.lost {
		return nil, p.errors
	}
	return &p.file, p.errors
}

// ParseExpr parses a text that holds one expression.
func ParseExpr(name, text string) (Expr, []Error) {
	c, rest := cut(scan(name, text))
	if after := skipBlanks(rest)[0]; !after.EOF() {
		c.fail(after.Pos, "did not expect %s here", describe(after))
	}
	if c.flaw != nil {
		return nil, []Error{*c.flaw}
	}
	p := exprParser{PeekingLexer: c.stream()}
	e := p.expr()
	if !p.Peek().EOF() {
		p.expected("the end of the value")
	}
	if p.err != nil {
		return nil, []Error{form{}.explain(p.err)}
	}
	return e, nil
}

func checkText(name, text string) *Error {
	pos := Pos{Filename: name, Line: 1, Column: 1}
	if len(text) > MaxSourceBytes {
		return &Error{pos, fmt.Sprintf("the file is larger than %d MiB; pass large tables as fields", MaxSourceBytes>>20)}
	}
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			pos.Advance(text[:i])
			return &Error{pos, "the file is not UTF-8 text; save it as UTF-8"}
		}
	}
	return nil
}

func (p *parser) errorf(pos Pos, format string, args ...any) {
	if len(p.errors) < MaxErrors {
		p.errors = append(p.errors, Error{pos, fmt.Sprintf(format, args...)})
	} else {
		p.abandon()
	}
}

func (p *parser) abandon() { p.rest, p.lost = p.rest[len(p.rest)-1:], true }

// skip passes one token, unless that is the EOF.
func (p *parser) skip() {
	if !p.rest[0].EOF() {
		p.rest = p.rest[1:]
	}
}

// statements parses up to a closing brace or the end of the file.
func (p *parser) statements() []Stmt {
	list := []Stmt{}
	for {
		switch p.rest = skipBlanks(p.rest); {
		case p.rest[0].EOF() || isPunct(p.rest[0], "}"):
			return list
		case isPunct(p.rest[0], ";"):
			p.skip()
		default:
			if s := p.statement(); s != nil {
				list = append(list, s)
			}
		}
	}
}

// statement parses a clause with its block and what continues that. It returns nil after an error.
func (p *parser) statement() Stmt {
	first := len(p.file.tokens) - len(p.rest)
	var c clause
	c, p.rest = cut(p.rest)
	s := p.header(c)
	if !c.opensBlock() {
		return s
	}
	outer, errorsBefore := p.inFunc, len(p.errors)
	p.inFunc = outer || c.startsWith("func")
	body := p.block()
	if p.inFunc = outer; s != nil {
		s.place().End = p.file.tokens[len(p.file.tokens)-len(p.rest)-1].Pos
	}
	var otherwise []Stmt
	var stop Expr
	switch {
	case c.startsWith("if"):
		otherwise = p.otherwise()
	case c.startsWith("repeat"):
		stop = p.until()
	}
	switch s := s.(type) {
	case *Kernel:
		s.Body, s.Doc = body, p.commentAbove(first)
	case *Func:
		s.Body = body
	case *Forall:
		s.Body, s.Incomplete = body, len(p.errors) > errorsBefore
	case *Repeat:
		s.Body, s.Until = body, stop
	case *If:
		s.Then, s.Else = body, otherwise
	}
	return s
}

// header parses c, and checks that it has a block exactly if it needs one.
func (p *parser) header(c clause) Stmt {
	if len(c.tokens) == 0 {
		p.errorf(c.end.Pos, "this { follows no kernel, func, forall, repeat or if")
		return nil
	}
	first, keyword := c.tokens[0], c.keyword(p.inFunc)
	switch {
	case first.Type == punctToken && precedence[first.Value] > 0, isPunct(first, "?", ":", "**"):
		c.fail(first.Pos, "a statement cannot start with %s; to continue a line, end it with the operator", first.Value)
	case keyword == "until":
		c.fail(first.Pos, "this until follows no repeat block")
	case c.opensBlock() && first.Value == "else":
		c.fail(first.Pos, "this else follows no if block")
	case c.opensBlock() && keyword == "":
		c.fail(first.Pos, "%s cannot start a block; write kernel, func, forall, repeat or if", describe(first))
	}
	s := p.parse(c, keyword)
	if s != nil && needsBlock(s) != c.opensBlock() {
		c.fail(c.end.Pos, "did not expect %s here; write %s", describe(c.end), forms[keyword].usage)
		return p.parse(c, keyword)
	}
	return s
}

func needsBlock(s Stmt) bool {
	switch s := s.(type) {
	case *Kernel, *Forall, *Repeat, *If:
		return true
	case *Func:
		return s.Value == nil
	}
	return false
}

// parse reads c as the form that keyword starts, or reports its flaw and returns nil.
func (p *parser) parse(c clause, keyword string) Stmt {
	if c.flaw == nil {
		s, err := forms[keyword].parse(c.stream())
		if err == nil {
			*s.place() = Place{c.tokens[0].Pos, c.end.Pos}
			c.keyed = keyword != ""
			p.file.clauses = append(p.file.clauses, c)
			return s
		}
		c.flaw = new(forms[keyword].explain(err))
	}
	p.errorf(c.flaw.Pos, "%s", c.flaw.Message)
	for _, t := range c.tokens {
		p.file.Doubtful[t.Value] = true
	}
	return nil
}

// nested runs parse one level down, unless that is too deep.
func (p *parser) nested(parse func()) {
	if p.depth++; p.depth > MaxNesting {
		p.errorf(p.rest[0].Pos, "blocks are nested more than %d deep; move some into a kernel of their own", MaxNesting)
		p.abandon()
	} else {
		parse()
	}
	p.depth--
}

// block parses from an opening brace to its partner.
func (p *parser) block() (body []Stmt) {
	open := p.rest[0]
	p.nested(func() {
		p.skip()
		body = p.statements()
	})
	if p.rest[0].EOF() && !p.lost {
		p.errorf(open.Pos, "this { is never closed")
		p.lost = true
	}
	p.skip()
	return body
}

// otherwise parses the else that follows, if there is one.
func (p *parser) otherwise() (body []Stmt) {
	c, rest := cut(skipBlanks(p.rest))
	switch {
	case !c.startsWith("else") || !c.opensBlock():
	case len(c.tokens) == 1:
		p.rest = rest
		return p.block()
	case c.tokens[1].Value == "if":
		p.rest = skipBlanks(p.rest)[1:]
		p.nested(func() {
			if s := p.statement(); s != nil {
				body = []Stmt{s}
			}
		})
	}
	return body
}

// until parses the until that follows, if there is one.
func (p *parser) until() Expr {
	c, rest := cut(skipBlanks(p.rest))
	if !c.startsWith("until") || isBlank(p.rest[0]) && c.keyword(false) == "" {
		return nil
	}
	p.rest = rest
	if s, ok := p.parse(c, "until").(*until); ok {
		return s.Cond
	}
	return nil
}

// commentAbove returns the lines of comment that stand directly above the token with index i.
func (p *parser) commentAbove(i int) string {
	var lines []string
	tokens := p.file.tokens
	for ; i >= 2 && tokens[i-2].Type == commentToken && (i == 2 || tokens[i-3].Type == newlineToken); i -= 2 {
		lines = append(lines, strings.TrimPrefix(strings.TrimSpace(tokens[i-2].Value)[2:], " "))
	}
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}
