package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// fewPoints lowers a sweep along one axis whose points each reduce many terms. Where there are fewer points than
// threads, the points take turns and all threads share each one's reductions; otherwise usual lowers it.
func (t *target) fewPoints(b *lower.Builder, s *ir.Sweep, usual func(*lower.Builder)) {
	if t.plain || len(s.Ranges) != 1 || pass.Box(s) != 1 || slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Accumulate }) {
		usual(b)
		return
	}
	r, point := s.Ranges[0], *s
	point.Ranges = nil
	shared := false
	inTurn := b.Build(func(block *lower.Block) {
		block.Range(r, func(block *lower.Block) {
			b := b.In(block)
			b.Facts = b.Facts.With(r)
			shared = t.shareReductions(b, &point)
		})
	})
	if !shared {
		usual(b)
		return
	}
	b.IfElse(ir.Less(r.Count(), intrinsic(loop.ThreadLimit)),
		func(block *lower.Block) { block.Emit(inTurn...) },
		func(block *lower.Block) { usual(b.In(block)) })
}
