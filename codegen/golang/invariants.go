package golang

import (
	"slices"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// invariants takes out of a loop what is the same in each pass, which Go's compiler leaves there.
type invariants struct {
	// varying holds the variables that still change from pass to pass.
	varying flow.Set
	before  []loop.Stmt
}

func invariantsOf(s *loop.For) *invariants {
	v := &invariants{varying: flow.Assigned(s.Body)}
	v.varying[s.Var] = true
	return v
}

// movable reports whether e has one value in all passes, and may be computed even where no pass would have.
func (v *invariants) movable(e *ir.Expr) bool {
	return !ir.Contains(e, func(n *ir.Expr) bool {
		if n.Op == ir.OpDiv || n.Op == ir.OpMod {
			divisor, ok := n.Args[1].Int()
			return !ok || divisor <= 0
		}
		return v.varying[n.Var] || n.Op == ir.OpLookup || n.Op >= ir.OpFault
	})
}

// definitions returns body without the definitions that it has moved.
func (v *invariants) definitions(body []loop.Stmt) (rest []loop.Stmt) {
	for _, s := range body {
		d, defines := s.(*loop.Define)
		if defines && !v.varying[d.Var] && v.movable(d.Value) {
			v.before = append(v.before, d)
			continue
		}
		if defines {
			v.varying[d.Var] = true
		}
		rest = append(rest, flow.MapBlocks(s, v.definitions))
	}
	return rest
}

// parts returns body with variables for the parts of its expressions that it has moved.
func (v *invariants) parts(body []loop.Stmt) []loop.Stmt {
	var move ir.Rewriter
	move = func(e *ir.Expr) *ir.Expr {
		if e == nil || len(e.Args) == 0 {
			return e
		}
		if loop.IsPointer(e) || !v.movable(e) {
			return move.Operands(e)
		}
		at := slices.IndexFunc(v.before, func(s loop.Stmt) bool { d := s.(*loop.Define); return ir.Equal(d.Value, e) })
		if at < 0 {
			at, v.before = len(v.before), append(v.before, &loop.Define{Var: &ir.Var{Name: "fixed", Type: e.Type}, Value: e})
		}
		return loop.Defined(v.before[at]).Ref()
	}
	return rewrite(body, move)
}
