package loop

import "github.com/stencilc/stencilc/ir"

// At reads the cell at pointer plus offset.
func At(pointer, offset *ir.Expr) *ir.Expr { return ir.New(ir.OpAt, pointer.Type, pointer, offset) }

// VectorAt reads lanes cells from pointer plus offset, which need not be aligned.
func VectorAt(pointer, offset *ir.Expr, lanes int) *ir.Expr {
	e := At(pointer, offset)
	e.Lanes = lanes
	return e
}

// Address is pointer plus offset.
func Address(pointer, offset *ir.Expr) *ir.Expr {
	if offset.Is(0) {
		return pointer
	}
	return ir.New(ir.OpAddress, pointer.Type, pointer, offset)
}

// IsPointer reports whether e is an address: a pointer variable, an OpAddress, or a choice between two addresses.
func IsPointer(e *ir.Expr) bool {
	return e.Op == ir.OpAddress || e.Op == ir.OpVar && e.Var.Role == ir.Pointer || e.Op == ir.OpSelect && IsPointer(e.Args[1])
}

// Intrinsic applies a target's operation. Its result has type t, and is a vector if lanes is not zero.
func Intrinsic(name ir.Intrinsic, t ir.Type, lanes int, args ...*ir.Expr) *ir.Expr {
	return &ir.Expr{Op: ir.OpIntrinsic, Intrinsic: name, Type: t, Lanes: lanes, Args: args}
}
