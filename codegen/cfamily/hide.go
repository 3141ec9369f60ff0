package cfamily

import "github.com/stencilc/stencilc/ir"

// mustHide reports whether a GPU's compiler must not see where the value of e comes from.
//
// For compute capability 9.0, NVIDIA's assembler (12.9 to 13.3) makes one instruction of max(max(-a, b), c) on
// 32 bits, and loses the sign. The compiler finds negations that are not written as such, so extremes are hidden.
// It also narrows extremes of 64 bits, so negations are hidden too.
func mustHide(e *ir.Expr) bool {
	return e.Lanes == 0 && (e.Type == ir.I32 && mayBeExtreme(e) || (e.Type == ir.I32 || e.Type == ir.U32) && isNegation(e))
}

// mayBeExtreme reports whether e chooses between two values that are not known, or is a minimum or maximum.
func mayBeExtreme(e *ir.Expr) bool {
	return e.Op == ir.OpMin || e.Op == ir.OpMax || e.Op == ir.OpSelect && e.Args[1].Op != ir.OpConst && e.Args[2].Op != ir.OpConst
}

func isNegation(e *ir.Expr) bool {
	minusOne := func(x *ir.Expr) bool { return ir.Equal(x, ir.Number(e.Type, -1)) }
	return e.Op == ir.OpNeg || e.Op == ir.OpSub && e.Args[0].Is(0) || e.Op == ir.OpMul && (minusOne(e.Args[0]) || minusOne(e.Args[1]))
}
