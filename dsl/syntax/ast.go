// Package syntax parses and formats .stencil source.
//
// The source is first cut into clauses: the runs of tokens between line ends, semicolons and braces. Each
// clause is parsed alone, by the grammar in the tags of the statement types, so an error in one does not
// hide those in the next.
package syntax

import (
	"math/big"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// File is a parsed source file. It leaves out the statements that have errors.
type File struct {
	Decls []Stmt
	// Doubtful holds the names in the clauses that have errors, any of which may be declared there.
	Doubtful map[string]bool

	tokens  []lexer.Token
	clauses []clause
}

// Stmt is a declaration or a statement: a pointer to one of the types below that embed [Place].
type Stmt interface{ place() *Place }

// Place is where a statement stands.
type Place struct {
	// Start is its first token, and End follows its last one or, if it has a block, is that block's closing brace.
	Start, End Pos
}

func (p *Place) place() *Place { return p }

// PlaceOf returns where s stands.
func PlaceOf(s Stmt) Place { return *s.place() }

// Ident is a name at the place that declares it, or one part of a [Name].
type Ident struct {
	Pos  Pos
	Name string `parser:"@Ident"`
}

// Import makes another file's declarations visible.
type Import struct {
	Place
	Path  string `parser:"'import' @String"` // with its quotation marks
	Alias *Ident `parser:"('as' @@)?"`
}

// Const names a compile-time number or table.
type Const struct {
	Place
	Name  Ident `parser:"'const' @@"`
	Value Expr  `parser:"'=' @@"`
}

// Func is a pure function. It has either a Value or a Body.
type Func struct {
	Place
	Name   Ident   `parser:"'func' @@"`
	Params []Ident `parser:"'(' (@@ (',' @@)* ','?)? ')'"`
	Value  Expr    `parser:"('=' @@)?"`
	Body   []Stmt
}

// Kernel is an entry point.
type Kernel struct {
	Place
	Name   Ident    `parser:"'kernel' @@"`
	Params []*Group `parser:"'(' (@@ (',' @@)* ','?)? ')'"`
	Body   []Stmt
	// Doc is the comment above the kernel, without its slashes.
	Doc string
}

// Group declares fields or scalars of one type.
type Group struct {
	Names   []Ident `parser:"@@ (',' @@)*"`
	Type    Ident   `parser:"':' @@"`
	Shape   *Shape  `parser:"@@?"` // nil for scalars
	Default Expr    `parser:"('=' @@)?"`
}

// Shape lists the axes of a field.
type Shape struct {
	Pos  Pos
	Axes []*Axis `parser:"'[' (@@ (',' @@)* ','?)? ']'"`
}

// Axis is an extent with an optional boundary rule.
type Axis struct {
	Extent Expr   `parser:"@@"`
	Rule   *Ident `parser:"@@?"`
}

// Var declares local fields.
type Var struct {
	Place
	Group *Group `parser:"'var' @@"`
}

// Let names a value or, with indices, a small table.
type Let struct {
	Place
	Name    Ident    `parser:"'let' @@"`
	Indices []*Index `parser:"('[' @@ (',' @@)* ']')?"`
	Value   Expr     `parser:"'=' @@"`
}

// Return ends the body of a func.
type Return struct {
	Place
	Value Expr `parser:"'return' @@"`
}

// Forall is one sweep with several statements.
type Forall struct {
	Place
	Indices []*Index `parser:"'forall' @@ (',' @@)*"`
	Mask    Expr     `parser:"('if' @@)?"`
	Body    []Stmt
	// Incomplete is set if a statement of Body was left out for its errors.
	Incomplete bool
}

// Repeat is a sequential loop. It has either a Counter or a Count.
type Repeat struct {
	Place
	Counter *Index `parser:"'repeat' ((?= Ident 'in') @@"`
	Count   Expr   `parser:"| @@)"`
	Body    []Stmt
	Until   Expr
}

// If is a choice on scalars.
type If struct {
	Place
	Cond       Expr `parser:"'if' @@"`
	Then, Else []Stmt
}

// Simple is an assignment or, with no Op, an expression alone, such as the call of a kernel.
type Simple struct {
	Place
	Left  Expr   `parser:"@@"`
	Op    string `parser:"(@('=' | '+=' | '-=')"`
	Right Expr   `parser:"@@)?"`
}

// until is the clause after a repeat's block.
type until struct {
	Place
	Cond Expr `parser:"'until' @@"`
}

// Expr is one of the expression types below.
type Expr interface {
	// At is the place that an error in the expression points to.
	At() Pos
}

// Number is a literal. Exactly one of Int and Real counts: Int, unless it is nil.
type Number struct {
	Pos  Pos
	Int  *big.Int
	Real float64
}

// Name refers to a declaration. All parts but the last name imports.
type Name struct{ Parts []Ident }

// Unary is a prefix operator and its operand.
type Unary struct {
	Pos Pos
	Op  string
	X   Expr
}

// Binary is an infix operator, which stands at Pos, and its operands.
type Binary struct {
	Pos  Pos
	Op   string
	X, Y Expr
}

// Choice is Cond ? Then : Else, with Pos at its question mark.
type Choice struct {
	Pos              Pos
	Cond, Then, Else Expr
}

// Call applies a function or a kernel. With indices in For it is a reduction.
type Call struct {
	Callee *Name
	Args   []Expr
	For    []*Index
}

// Subscript reads a field or a table.
type Subscript struct {
	X    Expr
	Subs []Expr
}

// List is a table written out.
type List struct {
	Pos   Pos
	Items []Expr
}

// Index declares an index. Lo and Hi are both set or both nil.
type Index struct {
	Name         Ident
	Lo, Hi, Step Expr
}

// At implements [Expr].
func (e *Number) At() Pos { return e.Pos }

// At implements [Expr].
func (e *Name) At() Pos { return e.Parts[0].Pos }

// At implements [Expr].
func (e *Unary) At() Pos { return e.Pos }

// At implements [Expr].
func (e *Binary) At() Pos { return e.Pos }

// At implements [Expr].
func (e *Choice) At() Pos { return e.Pos }

// At implements [Expr].
func (e *Call) At() Pos { return e.Callee.At() }

// At implements [Expr].
func (e *Subscript) At() Pos { return e.X.At() }

// At implements [Expr].
func (e *List) At() Pos { return e.Pos }

func (e *Name) String() string {
	parts := make([]string, len(e.Parts))
	for i, p := range e.Parts {
		parts[i] = p.Name
	}
	return strings.Join(parts, ".")
}
