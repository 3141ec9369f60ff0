package flow

import (
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Signs knows which integers of a function are never negative, so that the machine's division,
// which truncates, rounds them down.
type Signs struct{ assigned, natural Set }

// NewSigns starts at the top of a function's body.
func NewSigns(body []loop.Stmt) Signs { return Signs{Assigned(body), Set{}} }

// Learn notes that v, unless it is assigned later, is never below least.
func (s Signs) Learn(v *ir.Var, least *ir.Expr) { s.natural[v] = !s.assigned[v] && s.Natural(least) }

// Natural reports whether the integer e is visibly never negative.
func (s Signs) Natural(e *ir.Expr) bool {
	if !e.Type.IsSigned() {
		return !e.Type.IsReal()
	}
	switch e.Op {
	case ir.OpConst:
		return e.Value.Int >= 0
	case ir.OpVar:
		return e.Var.Role == ir.Size || s.natural[e.Var]
	case ir.OpAdd, ir.OpMul, ir.OpDiv, ir.OpMin, ir.OpOr:
		return s.Natural(e.Args[0]) && s.Natural(e.Args[1])
	case ir.OpMax, ir.OpAnd:
		return slices.ContainsFunc(e.Args, s.Natural)
	case ir.OpSelect:
		return s.Natural(e.Args[1]) && s.Natural(e.Args[2])
	case ir.OpMod:
		return s.Natural(e.Args[1])
	case ir.OpShr:
		return s.Natural(e.Args[0])
	case ir.OpConvert:
		return e.Args[0].Type.Size() < e.Type.Size() && s.Natural(e.Args[0])
	case ir.OpIntrinsic:
		return slices.Contains(counts, e.Intrinsic)
	}
	return e.Op.IsRule() || e.Op == ir.OpPopcount
}

var counts = []ir.Intrinsic{
	loop.ThreadLimit, loop.CacheBytes, loop.Thread, loop.Threads, loop.Misalignment,
	loop.LocalID, loop.GroupID, loop.GroupCount,
}

// Uniform returns the scalar that e has in every lane, or else e.
func Uniform(e *ir.Expr) *ir.Expr {
	if e.Intrinsic == loop.Broadcast {
		return e.Args[0]
	}
	return e
}

// Log2 returns k if e is the constant 2^k, in every lane.
func Log2(e *ir.Expr) (k int, ok bool) {
	n, ok := Uniform(e).Int()
	return bits.TrailingZeros64(uint64(n)), ok && n > 0 && n&(n-1) == 0
}

// IsArithmetic reports whether e only adds, subtracts and multiplies variables and constants.
func IsArithmetic(e *ir.Expr) bool {
	return !ir.Contains(e, func(n *ir.Expr) bool { return n.Op > ir.OpMul || n.Op == ir.OpLookup })
}
