package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// This file serves packages that rewrite the normal form further.

// Unfold returns the normal kernel k with the body of the callee in the place of each call that wanted accepts,
// unless the callee sees a field under another shape. The calls in those bodies are left as they are.
func Unfold(k *ir.Kernel, wanted func(*ir.Call) bool) *ir.Kernel {
	k = clone(k)
	replaceEach(k, func(c *ir.Call, known facts) []ir.Stmt {
		lets, values, fields := bind(c)
		if !wanted(c) || !keepsShapes(fields, ir.Substitute(values), after(known, lets)) {
			return block(c)
		}
		return Scoped(append(lets, instantiate(c.Kernel.Body, values, fields)...))
	})
	return k
}

// RotateAll returns the normal kernel k with [Rotate] applied to each loop, outermost first, as lowering would.
func RotateAll(k *ir.Kernel) *ir.Kernel {
	k = clone(k)
	k.Body = rotateAll(k.Body, facts{})
	return k
}

func rotateAll(body []ir.Stmt, known facts) []ir.Stmt {
	var result []ir.Stmt
	for _, s := range body {
		if r, ok := s.(*ir.Repeat); ok {
			before, loop, after := Rotate(r, known)
			result = append(result, Scoped(slices.Concat(before, block(nested(loop, known, rotateAll)), after))...)
		} else {
			result = append(result, nested(s, known, rotateAll))
		}
		known = known.After(s)
	}
	return result
}

// Scoped returns statements that run body, and after which the fields that it declares are gone.
func Scoped(body []ir.Stmt) []ir.Stmt {
	if !slices.ContainsFunc(body, is[*ir.Declare]) {
		return body
	}
	return block(&ir.If{Cond: ir.Truth(true), Then: body})
}

// MapExprs returns s with f applied to its own expressions. It leaves nested statements and extents alone.
func MapExprs(s ir.Stmt, f ir.Rewriter) ir.Stmt { return mapExprs(s, f) }

// TopDown returns a Rewriter that passes each node once through rule, which rewrites the operands itself.
func TopDown(rule func(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr) ir.Rewriter { return rewriting(rule) }

// Occupied returns the condition that ranges hold at least one point.
func Occupied(ranges []ir.Range) *ir.Expr { return occupied(ranges) }
