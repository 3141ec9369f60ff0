package cpu

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// Clear implements [lower.Clearer]. Each thread clears about the cells that it will sweep.
func (t *target) Clear(b *lower.Builder, f *ir.Field) {
	own := slice(ir.Range{Lo: ir.Int(0), Hi: f.Cells()}, intrinsic(loop.Thread), intrinsic(loop.Threads))
	b.Emit(&loop.Parallel{Threads: b.Value(t.threadsBeside(b, ir.Div(f.Cells(), ir.Int(16/f.Elem.Size())))), Body: b.Build(func(block *lower.Block) {
		cells := block.Variable("cells", b.Pointer(f).Ref()).Ref()
		block.For("cell", own.Lo, own.Hi, nil, func(block *lower.Block, cell *ir.Expr) { block.Store(cells, cell, ir.Number(f.Elem, 0)) })
	})})
}
