package lower

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// peak is the greatest of the numbers that several places in one kernel offer.
type peak struct {
	name  *ir.Var
	value *ir.Expr
}

// peaks holds those of a kernel: one for each outermost loop, and one under nil for what lies outside them.
type peaks struct {
	// known lists the variables that have their values when the kernel starts.
	known []*ir.Var
	of    map[*ir.Repeat]*peak
	all   []*peak
}

// Peak returns the greatest value that is given to it anywhere in the same outermost loop or, outside loops,
// in the same kernel. That includes later calls. It counts only what the kernel's arguments determine.
func (b *Builder) Peak(name string, e *ir.Expr) *ir.Expr {
	p := b.peaks.of[b.outerLoop]
	if p == nil {
		p = &peak{&ir.Var{Name: name, Type: ir.I64}, ir.Int(0)}
		b.peaks.of[b.outerLoop], b.peaks.all = p, append(b.peaks.all, p)
	}
	e = b.expand(e)
	if !ir.Contains(e, func(n *ir.Expr) bool {
		return !Harmless(n) || n.Op == ir.OpVar && !slices.Contains(b.peaks.known, n.Var)
	}) {
		p.value = ir.Max(p.value, e)
	}
	return p.name.Ref()
}

// define emits the peaks, once all is lowered that they precede.
func (p *peaks) define(b *Block) {
	for _, each := range p.all {
		b.Emit(&loop.Define{Var: each.name, Value: b.Value(each.value)})
	}
}
