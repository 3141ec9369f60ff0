package ir

import (
	"fmt"
	"strconv"
	"strings"
)

// Error gives the fault as file:line:col: message.
func (f *Fault) Error() string {
	if f.Pos.Line == 0 {
		return f.Message
	}
	return f.Pos.String() + ": " + f.Message
}

// With returns the fault with the offending number filled in.
func (f *Fault) With(value int64) error {
	return &Fault{Pos: f.Pos, Message: strings.ReplaceAll(f.Message, FaultValue, strconv.FormatInt(value, 10))}
}

// The faults below are the same on every target. Axes are counted from 0, as NumPy counts them.

// ReadOutside is the fault of a read outside an axis that has no rule, or no cell for its rule to give.
// Its value is the subscript.
func ReadOutside(pos Pos, f *Field, axis int) *Fault {
	return outside(pos, "read", "field "+f.Name, axis, f.Axes[axis].Extent)
}

// WriteOutside is the fault of a store outside an axis. Its value is the subscript.
func WriteOutside(pos Pos, f *Field, axis int) *Fault {
	return outside(pos, "write", "field "+f.Name, axis, f.Axes[axis].Extent)
}

// LookupOutside is the fault of a read outside a table. Its value is the subscript.
func LookupOutside(pos Pos, t *Table, axis int) *Fault {
	return outside(pos, "read", "table "+t.Name, axis, Int(t.Shape[axis]))
}

func outside(pos Pos, access, array string, axis int, extent *Expr) *Fault {
	return &Fault{pos, fmt.Sprintf("%s outside %s: subscript %s on axis %d is not in 0..%s", access, array, FaultValue, axis, extent)}
}

// DivisionByZero is the fault of an OpDiv or OpMod. It has no value.
func DivisionByZero(pos Pos) *Fault { return &Fault{pos, "integer division by zero"} }

// NegativePower is the fault of an integer OpPow. Its value is the exponent.
func NegativePower(pos Pos) *Fault {
	return &Fault{pos, "an integer is raised to the negative power " + FaultValue + "; convert it to a real first"}
}

// EmptyReduction is the fault of an OpLeast or OpGreatest over no points. It has no value.
func EmptyReduction(pos Pos, op Op) *Fault {
	return &Fault{pos, fmt.Sprintf("%s over an empty range has no value", op)}
}

// CallTooDeep is the fault of a call made while [MaxCallDepth] others are under way. It has no value.
func CallTooDeep(pos Pos, callee *Kernel) *Fault {
	return &Fault{pos, fmt.Sprintf("the call of %s is more than %d calls deep; does its recursion end?", callee.Name, MaxCallDepth)}
}
