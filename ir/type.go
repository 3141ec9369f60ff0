// Package ir is the typed form of a stencil program, with the analyses that every later stage shares.
//
// A [Kernel] holds statements, and statements hold expressions. Expressions are immutable and form a
// graph: a value that the source names once and uses twice is one node. Every traversal must therefore
// remember the nodes that it has seen, as [Walk] and [Rewriter] do.
package ir

// Type is the type of a value or of a field's cells.
type Type uint8

// The types. The language's real and complex are resolved before a program reaches this package.
const (
	Void Type = iota
	Bool
	U8
	I32
	U32
	I64
	U64
	F32
	F64
	C64
	C128
	// Only the vectors of a CPU have lanes of these.
	I16
	U16
)

var types = [...]struct {
	name string
	size int
}{
	Void: {"void", 0}, Bool: {"bool", 1}, U8: {"u8", 1},
	I32: {"i32", 4}, U32: {"u32", 4}, I64: {"i64", 8}, U64: {"u64", 8},
	F32: {"f32", 4}, F64: {"f64", 8}, C64: {"c64", 8}, C128: {"c128", 16},
	I16: {"i16", 2}, U16: {"u16", 2},
}

// String is the type's name in the language.
func (t Type) String() string { return types[t].name }

// Size is the number of bytes in one value.
func (t Type) Size() int { return types[t].size }

// IsInteger reports whether t is a signed or unsigned integer type. Bool is neither.
func (t Type) IsInteger() bool { return U8 <= t && t <= U64 || t >= I16 }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return t == I16 || t == I32 || t == I64 }

// IsReal reports whether t is F32 or F64.
func (t Type) IsReal() bool { return t == F32 || t == F64 }

// IsComplex reports whether t is C64 or C128.
func (t Type) IsComplex() bool { return t == C64 || t == C128 }

// Part is the type of a complex value's two parts, and t itself for any other type.
func (t Type) Part() Type {
	switch t {
	case C64:
		return F32
	case C128:
		return F64
	default:
		return t
	}
}
