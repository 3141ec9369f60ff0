package ckernel

import (
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

var tokens = []lexer.SimpleRule{
	{Name: "Space", Pattern: `\s+|//(?:\\\r?\n|[^\n])*|/\*(?s:.*?)\*/|#[ \t]*(?:pragma|include)\b(?:\\\r?\n|[^\n])*`},
	{Name: "Define", Pattern: `#[ \t]*define\b`},
	{Name: "Type", Pattern: `(?:double|float|int|long|short|char|signed|unsigned|bool|_Bool|complex|_Complex|` +
		`s?size_t|ptrdiff_t|u?int\d+_t|const|static|register|volatile)\b`},
	{Name: "Keyword", Pattern: `(?:for|if|else|while|do|switch|break|continue|goto|return|void|struct|typedef|sizeof)\b`},
	{Name: "Name", Pattern: `[A-Za-z_]\w*`},
	{Name: "Number", Pattern: `0[xX][\da-fA-F]+[uUlL]*\b|\.?\d(?:[eEpP][-+]|[\w.])*`},
	{Name: "Assign", Pattern: `(?:[-+*/%&|^]|<<|>>)=`},
	{Name: "Unclosed", Pattern: `/\*`},
	{Name: "Step", Pattern: `\+\+|--`},
	{Name: "Binary", Pattern: `<<|>>|&&|\|\||[<>=!]=|[-+*/%&|^<>]`},
	{Name: "Other", Pattern: `.`},
}

// parser is built on first use, since most runs of the command read no C.
var parser = sync.OnceValue(func() *participle.Parser[file] {
	return participle.MustBuild[file](participle.Lexer(lexer.MustSimple(tokens)), participle.Elide("Space"), participle.UseLookahead(0))
})

type file struct {
	Body []*statement `parser:"@@*"`
}

// statement has one of its parts set, or none if it is a lone semicolon.
type statement struct {
	Pos         lexer.Position
	Define      *define      `parser:"  @@"`
	Block       *block       `parser:"| @@"`
	For         *forLoop     `parser:"| @@"`
	If          *ifElse      `parser:"| @@"`
	Declaration *declaration `parser:"| @@ ';'"`
	Effect      *effect      `parser:"| @@ ';' | ';'"`
}

type define struct {
	Name  name   `parser:"Define @@"`
	Value *unary `parser:"@@"`
}

type name struct {
	Pos  lexer.Position
	Text string `parser:"@Name"`
}

type block struct {
	Body []*statement `parser:"'{' @@* '}'"`
}

type forLoop struct {
	Pos     lexer.Position
	Type    []string    `parser:"'for' '(' @Type*"`
	Counter name        `parser:"@@"`
	First   *expression `parser:"'=' @@ ';'"`
	While   *expression `parser:"@@ ';'"`
	Next    *effect     `parser:"@@ ')'"`
	Body    *statement  `parser:"@@"`
}

type ifElse struct {
	Pos  lexer.Position
	Cond *expression `parser:"'if' '(' @@ ')'"`
	Then *statement  `parser:"@@"`
	Else *statement  `parser:"('else' @@)?"`
}

type declaration struct {
	Pos   lexer.Position
	Type  []string      `parser:"@Type+"`
	Names []*declarator `parser:"@@ (',' @@)*"`
}

type declarator struct {
	Name    name          `parser:"@@"`
	Extents []*expression `parser:"('[' @@ ']')*"`
	Value   *expression   `parser:"('=' @@)?"`
}

// effect is an assignment, an increment or a call.
type effect struct {
	Pos    lexer.Position
	Before string      `parser:"@Step?"`
	Target *reference  `parser:"@@"`
	After  string      `parser:"( @Step"`
	Op     string      `parser:"| @('=' | Assign)"`
	Value  *expression `parser:"  @@ )?"`
}

// expression is a flat list of operands, to which the checker applies C's precedence.
type expression struct {
	Pos   lexer.Position
	First *unary      `parser:"@@"`
	Rest  []*operated `parser:"@@*"`
	Then  *expression `parser:"('?' @@"`
	Else  *expression `parser:"':' @@)?"`
}

type operated struct {
	Pos     lexer.Position
	Op      string `parser:"@Binary"`
	Operand *unary `parser:"@@"`
}

type unary struct {
	Pos       lexer.Position
	Op        string      `parser:"  ( @('-' | '+' | '!' | '~')"`
	Cast      []string    `parser:"  | (?= '(' Type) '(' @Type+ ')' )"`
	Operand   *unary      `parser:"  @@"`
	Group     *expression `parser:"| '(' @@ ')'"`
	Number    string      `parser:"| @Number"`
	Reference *reference  `parser:"| @@"`
}

// reference is a scalar, an array's cell or a call.
type reference struct {
	Name       name          `parser:"@@"`
	Call       bool          `parser:"( @'('"`
	Args       []*expression `parser:"  (@@ (',' @@)*)? ')' )?"`
	Subscripts []*expression `parser:"('[' @@ ']')*"`
}

// bare returns the name that is all of u, or "".
func (u *unary) bare() string {
	if u.Reference == nil {
		return ""
	}
	return u.Reference.bare()
}

func (r *reference) bare() string {
	if r.Call || r.Subscripts != nil {
		return ""
	}
	return r.Name.Text
}

func (e *expression) bare() string {
	if e.Rest != nil || e.Then != nil {
		return ""
	}
	return e.First.bare()
}
