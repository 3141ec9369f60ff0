package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// longAxis is an extent along which few warps hold threads at an edge. Those run both variants.
const longAxis = 128

// withInterior emits a thread's points of s. If boundary rules are most of their work, threads away from
// the edges get a variant without any, whose loads lie at constant distances from each other.
func (t *Target) withInterior(k *lower.Block, s *ir.Sweep, emit func(*lower.Block, *ir.Sweep)) {
	in := &unruling{}
	if t.plain || pass.Box(s) < len(s.Ranges) || len(s.Ranges) == 0 || hasReduction(s.Exprs()...) {
		emit(k, s)
		return
	}
	inner := ir.Rewrite(in.unruled).Sweep(ir.Share().Sweep(s))
	arithmetic := 0
	for e := range ir.Walk(inner.PointExprs()...) {
		if e.Type.IsReal() && e.Op != ir.OpLoad && len(e.Args) > 0 {
			arithmetic += wordsOf(e.Type)
		}
	}
	if in.rules*ruleInstructions <= arithmetic {
		emit(k, s)
		return
	}
	k.IfElse(in.holds(s.Ranges[len(s.Ranges)-1].Index), func(k *lower.Block) { emit(k, inner) }, func(k *lower.Block) { emit(k, s) })
}

// ruleInstructions is about what a rule costs, with the addresses that follow from it.
const ruleInstructions = 16

// unruling gathers the subscripts that must lie inside their axes.
type unruling struct {
	reaches []*reach
	rules   int
}

// reach is the least and the greatest of some subscripts of one axis that are a constant distance apart.
type reach struct{ least, most, extent *ir.Expr }

func (in *unruling) unruled(e *ir.Expr) *ir.Expr {
	if !e.Op.IsRule() && e.Op != ir.OpInside || !harmless(e.Args[0]) || !harmless(e.Args[1]) {
		return e
	}
	sub, extent := e.Args[0], e.Args[1]
	i := slices.IndexFunc(in.reaches, func(r *reach) bool {
		_, beside := ir.Distance(sub, r.least)
		return beside && ir.Equal(extent, r.extent)
	})
	if in.rules++; i < 0 {
		in.reaches = append(in.reaches, &reach{sub, sub, extent})
	} else {
		in.reaches[i].least, in.reaches[i].most = ir.Min(in.reaches[i].least, sub), ir.Max(in.reaches[i].most, sub)
	}
	if e.Op == ir.OpInside {
		return ir.Truth(true)
	}
	return sub
}

// holds is the condition that no rule acts, and that the rows along x are long.
func (in *unruling) holds(x *ir.Var) *ir.Expr {
	cond := ir.Truth(true)
	for _, r := range in.reaches {
		if cond = ir.All(cond, atMost(ir.Int(0), r.least), ir.Less(r.most, r.extent)); ir.Uses(r.least, x) {
			cond = ir.All(cond, atMost(ir.Int(longAxis), r.extent))
		}
	}
	return cond
}
