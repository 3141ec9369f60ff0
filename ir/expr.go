package ir

import "fmt"

// Pos is a place in a source file. Col counts characters from 1.
type Pos struct {
	File      string
	Line, Col int
}

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Col) }

// Expr is a node of an expression graph. It is never changed once built.
type Expr struct {
	Op   Op
	Type Type
	// Lanes is the width of a vector in a loop nest, and 0 for a scalar.
	Lanes int
	Args  []*Expr

	Value     Value
	Var       *Var
	Field     *Field
	Table     *Table
	Ranges    []Range // outermost first; a bound may use the indices before it
	Fault     *Fault
	Intrinsic Intrinsic

	// Name is what the source called this value, and Pos where it stood. Neither affects its meaning.
	Name string
	Pos  Pos
}

// Intrinsic names an operation that a target supplies. Package loop lists them.
type Intrinsic string

// Var is a named scalar. Its identity is its address: names may repeat, and printers make them unique.
type Var struct {
	Name string
	Type Type
	Role Role
	// Default is the value of a scalar parameter that is not given, if it has one.
	Default *Value
	// Lanes is the width of a vector in a loop nest, and 0 for a scalar.
	Lanes int
	Pos   Pos
}

// Role says what gives a [Var] its value.
type Role uint8

// The roles.
const (
	Local   Role = iota // a Let, or a variable of a loop nest
	Scalar              // a scalar parameter
	Size                // an extent's name, which is never negative
	Counter             // the counter of a Repeat
	Index               // an index of a sweep, a store or a reduction
	Pointer             // in a loop nest, the address of cells of Type
)

// Range gives Index the values Lo, Lo+Step and so on, below Hi. A nil Step is 1; any other is positive.
type Range struct {
	Index        *Var
	Lo, Hi, Step *Expr
	// Inferred marks bounds that the source did not write.
	Inferred bool
}

// Table is a constant array, in row-major order.
type Table struct {
	Name   string
	Elem   Type
	Shape  []int64
	Values []Value
}

// Fault describes an error that only running the program can find. It is also that error.
type Fault struct {
	Pos Pos
	// Message names what is at fault. [FaultValue] in it stands for the offending number.
	Message string
}

// FaultValue is replaced by the offending number when a fault is reported.
const FaultValue = "{}"

// Int returns the value of an integer or Bool constant.
func (e *Expr) Int() (int64, bool) {
	return e.Value.Int, e.Op == OpConst && (e.Type.IsInteger() || e.Type == Bool)
}

// Is reports whether e is the constant n, of any type.
func (e *Expr) Is(n int64) bool {
	if v, ok := e.Int(); ok {
		return v == n
	}
	return e.Op == OpConst && e.Value.Re == float64(n) && e.Value.Im == 0
}

// With returns e with other arguments.
func (e *Expr) With(args ...*Expr) *Expr {
	c := *e
	c.Args = args
	return &c
}

// Named returns e under a name that printers may use for it.
func (e *Expr) Named(name string) *Expr {
	c := *e
	c.Name = name
	return &c
}

// Ref returns the expression that reads v.
func (v *Var) Ref() *Expr { return &Expr{Op: OpVar, Type: v.Type, Lanes: v.Lanes, Var: v} }
