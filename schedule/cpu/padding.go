package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// paddedSteps is how many steps, for each thread, repay one thread's copies into padded rows and back.
const paddedSteps = 96

// padding moves the fields of a time loop into rows that are a whole number of vectors, which spares the
// loads and stores that straddle two cache lines and cost twice as much. It is for grids that the caches
// hold: larger ones wait for other things, and have no memory to spare.
//
// The loop works on views, which are either the fields themselves or their padded copies.
type padding struct {
	fields []*ir.Field
	views  map[*ir.Field]*ir.Field
	// on is the condition under which the views are copies.
	on *ir.Expr
}

// pad emits the views of the fields that grid sweeps along their rows, and returns nil if there are none.
func (t *target) pad(b *lower.Builder, grid *lower.TimeLoop) *padding {
	main, last := grid.Main.Sweep, len(grid.Axes)-1
	p := &padding{fields: rowFields(grid), views: map[*ir.Field]*ir.Field{}}
	steps := grid.Repeat.Count()
	if t.Pad == lower.Off || t.vectorBytes == 0 || last == 0 || len(p.fields) == 0 || lower.CanFault(steps) || t.Pad == lower.Auto && movesOn(grid) {
		return nil
	}
	lanes := ir.Int(t.vectorBytes / p.fields[0].Elem.Size())
	longest, bytes, ragged := ir.Int(0), ir.Int(0), ir.Truth(false)
	for _, f := range p.fields {
		longest, bytes = ir.Max(lower.RowLength(f), longest), ir.Add(bytes, ir.Mul(f.Cells(), ir.Int(f.Elem.Size())))
		ragged = ir.Any(ragged, ir.Compare(ir.OpNe, ir.Mod(lower.RowLength(f), lanes), ir.Int(0)))
	}
	b.Comment("A small grid is copied into rows that start at whole vectors.")
	pitch := b.Setting("pitch", ir.Mul(ir.CeilDiv(longest, lanes), lanes))
	if p.on = ir.Truth(true); t.Pad == lower.Auto {
		small := ir.Less(bytes, ir.Mul(ir.Int(2), cache(2), intrinsic(loop.ThreadLimit)))
		snug := ir.Less(ir.Mul(ir.Int(2), pitch), ir.Mul(ir.Int(3), longest))
		p.on = b.Setting("padded", ir.All(ragged, small, snug, atLeast(steps, ir.Mul(ir.Int(paddedSteps), intrinsic(loop.ThreadLimit)))))
	}
	// The first point of a row starts a vector.
	lead := ir.Int(0)
	if lo := main.Ranges[last].Lo; lo.Op == ir.OpConst {
		lead = ir.Mod(ir.Sub(ir.Int(0), lo), lanes)
	}
	for _, f := range p.fields {
		p.view(b, f, pitch, lead)
	}
	return p
}

// movesOn reports whether each step of grid writes other cells, as those of a recurrence do. Nothing then repays the copies.
func movesOn(grid *lower.TimeLoop) bool {
	follows := func(sub *ir.Expr) bool {
		_, ok := ir.Distance(sub, grid.Repeat.Index.Ref())
		return ok
	}
	return !slices.ContainsFunc(grid.Main.Sweep.Stores, func(st ir.Store) bool { return !slices.ContainsFunc(st.Subs, follows) })
}

// rowFields lists the fields along whose rows the stages of grid sweep, with those that they swap with.
func rowFields(grid *lower.TimeLoop) []*ir.Field {
	var fields []*ir.Field
	last := len(grid.Axes) - 1
	for _, s := range grid.Stages {
		place := s.Places[last]
		if grid.Axes[last].Obstacle != nil || place.Kind != lower.Swept {
			continue
		}
		for _, a := range slices.Concat(analysis.Writes(s.Sweep), analysis.Reads(s.Sweep)) {
			if len(a.Subs) <= last || a.Field.Elem.Size() == 1 || slices.Contains(fields, a.Field) {
				continue
			}
			if _, along := ir.Distance(a.Subs[len(a.Subs)-1], place.At); along && grid.Axes[0].Obstacle == nil {
				fields = append(fields, a.Field)
			}
		}
	}
	for _, s := range grid.Repeat.Body {
		if swap, ok := s.(*ir.Swap); ok && slices.Contains(fields, swap.A) != slices.Contains(fields, swap.B) {
			fields = append(slices.DeleteFunc(fields, func(f *ir.Field) bool { return f == swap.A || f == swap.B }), swap.A, swap.B)
		}
	}
	return fields
}

func rowCount(f *ir.Field) *ir.Expr { return ir.Mul(ir.Int(1), f.Extents()[:len(f.Axes)-1]...) }

// view emits the view of f.
func (p *padding) view(b *lower.Builder, f *ir.Field, pitch, lead *ir.Expr) {
	length := ir.Select(p.on, pitch, lower.RowLength(f))
	view := &ir.Field{Name: f.Name + "_view", Elem: f.Elem, Axes: slices.Clone(f.Axes), Pos: f.Pos}
	i := slices.IndexFunc(p.fields, func(other *ir.Field) bool {
		return p.views[other] != nil && ir.Equal(lower.RowLength(other), lower.RowLength(f))
	})
	if i >= 0 {
		length = lower.RowLength(p.views[p.fields[i]])
	} else {
		length = b.Setting(f.Name+"_pitch", length)
		b.Facts = b.Facts.Assume(atLeast(length, lower.RowLength(f)))
	}
	view.Axes[len(f.Axes)-1].Extent, p.views[f] = length, view
	cells := &ir.Var{Name: f.Name + "_padded", Type: f.Elem, Role: ir.Pointer}
	size := ir.Select(p.on, ir.Add(view.Cells(), lead), ir.Int(0))
	b.Emit(&loop.Alloc{Var: cells, Extents: b.Values(size), Zero: true})
	first := loop.Address(cells.Ref(), lead)
	b.If(p.on, func(block *lower.Block) { copyRows(block, f, first, length, b.Pointer(f).Ref(), lower.RowLength(f)) })
	b.Emit(&loop.Define{Var: b.Pointer(view), Value: b.Value(ir.Select(p.on, first, b.Pointer(f).Ref()))})
}

// copyRows copies the cells of f between two layouts.
func copyRows(b *lower.Block, f *ir.Field, to, toPitch, from, fromPitch *ir.Expr) {
	b.For("row", ir.Int(0), rowCount(f), nil, func(b *lower.Block, row *ir.Expr) {
		b.For("cell", ir.Int(0), lower.RowLength(f), nil, func(b *lower.Block, cell *ir.Expr) {
			b.Store(to, ir.Add(ir.Mul(row, toPitch), cell), loop.At(from, ir.Add(ir.Mul(row, fromPitch), cell)))
		})
	})
}

// finish brings the results back, once l has run on the views.
func (p *padding) finish(b *lower.Builder, l *timeLoop) {
	own := map[*ir.Var]*ir.Expr{}
	for f, view := range p.views {
		own[b.Pointer(view)] = b.Pointer(f).Ref()
	}
	l.rotate(b, l.steps, own)
	b.If(p.on, func(block *lower.Block) {
		for _, f := range p.fields {
			if view := p.views[f]; l.Written[view] {
				copyRows(block, f, b.Pointer(f).Ref(), lower.RowLength(f), b.Pointer(view).Ref(), lower.RowLength(view))
			}
		}
	})
	for range p.fields {
		b.Emit(&loop.Release{})
	}
}
