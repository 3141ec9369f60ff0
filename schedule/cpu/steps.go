package cpu

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// pointers gives a thread its own copies of the pointers that the loop swaps.
func (l *timeLoop) pointers(host *lower.Builder, b *lower.Block) map[*ir.Var]*ir.Expr {
	own := map[*ir.Var]*ir.Expr{}
	for _, s := range l.Repeat.Body {
		if swap, ok := s.(*ir.Swap); ok {
			for _, p := range []*ir.Var{host.Pointer(swap.A), host.Pointer(swap.B)} {
				if own[p] == nil {
					own[p] = b.Variable(p.Name+"_now", p.Ref()).Ref()
				}
			}
		}
	}
	return own
}

// rotate makes the swaps of some steps: of the pointers in own, or of the host's if own is nil.
func (l *timeLoop) rotate(b *lower.Builder, steps *ir.Expr, own map[*ir.Var]*ir.Expr) {
	b.For("turn", ir.Int(0), ir.Mod(steps, ir.Int(l.rotation.period)), nil, func(block *lower.Block, _ *ir.Expr) {
		for _, s := range l.Repeat.Body {
			if swap, ok := s.(*ir.Swap); ok && own == nil {
				b.In(block).Lower([]ir.Stmt{swap})
			} else if ok && own[b.Pointer(swap.A)] != nil {
				block.Emit(&loop.Swap{A: own[b.Pointer(swap.A)].Var, B: own[b.Pointer(swap.B)].Var})
			}
		}
	})
}

// step emits the loop's body for step number step, with visit emitting each stage.
func (l *timeLoop) step(host *lower.Builder, b *lower.Block, step *ir.Expr, own map[*ir.Var]*ir.Expr, visit func(b *lower.Block, stage int)) {
	r := l.Repeat
	if r.Step != nil {
		step = ir.Mul(step, r.Step)
	}
	counter := ir.Add(l.first, step)
	if r.Down {
		counter = ir.Sub(l.first, step)
	}
	b.Emit(&loop.Define{Var: r.Index, Value: b.Value(counter)})
	var emit func(b *lower.Block, body []ir.Stmt)
	emit = func(b *lower.Block, body []ir.Stmt) {
		for _, s := range body {
			switch s := s.(type) {
			case *ir.Sweep:
				visit(b, slices.IndexFunc(l.Stages, func(stage *lower.Stage) bool { return stage.Sweep == s }))
			case *ir.Let:
				b.Emit(&loop.Define{Var: s.Var, Value: b.Value(s.Value)})
			case *ir.If:
				b.IfElse(s.Cond, func(b *lower.Block) { emit(b, s.Then) }, func(b *lower.Block) { emit(b, s.Else) })
			case *ir.Swap:
				b.Emit(&loop.Swap{A: own[host.Pointer(s.A)].Var, B: own[host.Pointer(s.B)].Var})
			}
		}
	}
	emit(b, r.Body)
}

// within runs the points of a stage in box whose places lie in region, which has a range for each axis that is cut.
func (l *timeLoop) within(b *lower.Block, stage int, box, region []ir.Range, own map[*ir.Var]*ir.Expr) {
	s := l.Stages[stage]
	n := l.nests[s.Sweep]
	box, args := slices.Clone(box), maps.Clone(own)
	present := ir.Truth(true)
	for _, g := range l.cut {
		switch p, r := s.Places[g], region[g]; p.Kind {
		case lower.Fixed:
			present = ir.All(present, atLeast(p.At, r.Lo), ir.Less(p.At, r.Hi))
		case lower.Swept:
			own := &box[p.Range]
			stride := ir.Int(p.Stride)
			offset := ir.Sub(p.At, ir.Mul(stride, own.Index.Ref()))
			own.Lo, own.Hi = ir.Max(own.Lo, ir.CeilDiv(ir.Sub(r.Lo, offset), stride)), ir.Min(own.Hi, ir.CeilDiv(ir.Sub(r.Hi, offset), stride))
		case lower.Scattered:
			args[l.fences[g].Lo.Var], args[l.fences[g].Hi.Var] = r.Lo, r.Hi
		}
	}
	// A place is only safe to evaluate if the stage has points.
	if !slices.ContainsFunc(l.cut, func(g int) bool { return !lower.AllHarmless(s.Places[g].At) }) {
		l.run(b, n, present, box, args)
		return
	}
	b.If(lower.NonEmpty(n.box), func(b *lower.Block) { l.run(b, n, present, box, args) })
}

func (l *timeLoop) run(b *lower.Block, n *nest, present *ir.Expr, box []ir.Range, args map[*ir.Var]*ir.Expr) {
	b.If(present, func(b *lower.Block) {
		for i, r := range box {
			box[i].Lo, box[i].Hi = b.Let(r.Index.Name+"_lo", r.Lo), b.Let(r.Index.Name+"_hi", r.Hi)
		}
		b.If(lower.NonEmpty(box), func(b *lower.Block) { n.call(b, n.best, box, args) })
	})
}
