package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// A wave that spreads into zeros leaves subnormal numbers along its front, and processors take up to a
// hundred times as long over those. A time loop may then round them to zero, but only while that is lost in
// the rounding of its fields: before each round it looks for signs of a front, and for a cell in each field
// that dwarfs them.

// margins gives, for each type, the least normal magnitude, the one that counts as large, the most for a coefficient, and
// about how many steps pass between two looks. A field would have to shrink by a sixth at each of them for a subnormal to matter.
var margins = map[ir.Type]struct {
	normal, large, gain float64
	steps               int
}{ir.F32: {0x1p-126, 0x1p-30, 0x1p32, 256}, ir.F64: {0x1p-1022, 0x1p-300, 0x1p300, 2048}}

// lookWork is the least work in a round that is worth a look.
const lookWork = 20000

// What a look at some cells finds. The greatest over a field's slices is the field's.
const (
	allZero = iota
	allSmall
	someLarge
)

// watched lists the fields whose cells decide whether the loop flushes subnormals. It is empty if it never
// looks: because the code is scalar, no stage reaches a neighbour, a step is steep, or the schedule has decided.
func (l *timeLoop) watched() []*ir.Field {
	if l.Flush != lower.Auto || l.vectorBytes == 0 || len(l.meetings()) == 0 || l.steep() {
		return nil
	}
	var fields []*ir.Field
	for _, s := range l.Stages[:l.regular] {
		for _, touch := range s.Touches {
			if !touch.Write && touch.Field.Elem.IsReal() && !slices.Contains(fields, touch.Field) {
				fields = append(fields, touch.Field)
			}
		}
	}
	return fields
}

// flushing emits the look that precedes a round of count steps, and returns the condition under which it flushes.
func (l *timeLoop) flushing(b *lower.Builder, work, count *ir.Expr) *ir.Expr {
	fields := l.watched()
	if len(fields) == 0 {
		return ir.Truth(l.Flush == lower.On)
	}
	b.Comment("Subnormal results become zero only at a front, while every field is far larger or still all zero.")
	flush := b.Variable("flush", ir.Truth(false))
	b.If(ir.Less(ir.Int(lookWork), ir.Mul(ir.Min(work, ir.Int(lookWork)), count)), func(block *lower.Block) {
		front, gain := ir.Truth(false), margins[ir.F64].gain
		for _, f := range fields {
			front, gain = ir.Any(front, partlyStill(block, f, b.Pointer(f).Ref())), min(gain, margins[f.Elem].gain)
		}
		block.If(front, func(block *lower.Block) {
			block.If(l.moderate(b.In(block), gain), func(block *lower.Block) { block.Assign(flush, l.dwarfed(b.In(block), fields, work)) })
		})
	})
	return flush.Ref()
}

// partlyStill returns the condition that an eighth of a sample of f's cells are zero or subnormal, so that it
// may hold a front. A field that decays as a whole has none until it is small throughout.
func partlyStill(b *lower.Block, f *ir.Field, cells *ir.Expr) *ir.Expr {
	still := b.Variable(f.Name+"_still", ir.Int(0))
	sample(b, f, cells, func(b *lower.Block, cell *ir.Expr) {
		size := ir.New(ir.OpAbs, f.Elem, cell)
		b.If(ir.Less(size, ir.Const(f.Elem, ir.Value{Re: margins[f.Elem].normal})), func(b *lower.Block) {
			b.Assign(still, ir.Plus(still.Ref(), 1))
		})
	})
	return atLeast(still.Ref(), ir.Int(samples/8))
}

// dwarfed looks at fields, and returns the condition that some hold a large cell and the rest only zeros.
func (l *timeLoop) dwarfed(b *lower.Builder, fields []*ir.Field, work *ir.Expr) *ir.Expr {
	threads, found := b.Let("lookers", l.threadsFor(work)), &ir.Var{Name: "found", Type: ir.I64, Role: ir.Pointer}
	slot := func(field int, thread *ir.Expr) *ir.Expr { return ir.Add(ir.Mul(ir.Int(field), threads), thread) }
	b.Emit(&loop.Alloc{Var: found, Extents: []*ir.Expr{ir.Int(len(fields)), threads}, Zero: true})
	b.Emit(&loop.Parallel{Threads: threads, Body: b.Build(func(block *lower.Block) {
		for i, f := range fields {
			own := slice(ir.Range{Lo: ir.Int(0), Hi: f.Cells()}, intrinsic(loop.Thread), intrinsic(loop.Threads))
			block.Store(found.Ref(), slot(i, intrinsic(loop.Thread)), look(block, b.Pointer(f).Ref(), own))
		}
	})})
	some, none := ir.Truth(false), ir.Truth(true)
	for i, f := range fields {
		most := b.Variable(f.Name+"_found", ir.Int(allZero))
		b.For("thread", ir.Int(0), threads, nil, func(b *lower.Block, thread *ir.Expr) {
			b.Assign(most, ir.Max(most.Ref(), loop.At(found.Ref(), slot(i, thread))))
		})
		some = ir.Any(some, ir.Compare(ir.OpEq, most.Ref(), ir.Int(someLarge)))
		none = ir.All(none, ir.Compare(ir.OpNe, most.Ref(), ir.Int(allSmall)))
	}
	b.Emit(&loop.Release{})
	return ir.All(some, none)
}

// look returns what the cells in r are like. It stops at the first large one.
func look(b *lower.Block, cells *ir.Expr, r ir.Range) *ir.Expr {
	found := b.Variable("seen", ir.Int(allZero))
	b.For("cell", r.Lo, r.Hi, nil, func(b *lower.Block, cell *ir.Expr) {
		size := b.Let("size", ir.New(ir.OpAbs, cells.Type, loop.At(cells, cell)))
		b.If(ir.Less(ir.Number(size.Type, 0), size), func(b *lower.Block) {
			b.Assign(found, ir.Int(allSmall))
			b.If(atLeast(size, ir.Const(size.Type, ir.Value{Re: margins[size.Type].large})), func(b *lower.Block) {
				b.Assign(found, ir.Int(someLarge))
				b.Emit(&loop.Break{})
			})
		})
	})
	return found.Ref()
}

// team runs body on threads, which round subnormal results to zero if the round does.
func (l *timeLoop) team(b *lower.Builder, threads *ir.Expr, body func(*lower.Block)) {
	b.Emit(&loop.Parallel{Threads: b.Value(threads), Body: b.Build(func(b *lower.Block) {
		if l.flush.Is(0) {
			body(b)
			return
		}
		mode := b.Let("mode", intrinsic(loop.FlushTiny, l.flush))
		body(b)
		effect(b, loop.RestoreTiny, mode)
	})})
}
