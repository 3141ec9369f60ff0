package gpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// privateBytes is the shared memory in which a work-group gathers what it adds to small fields.
const privateBytes = 24 << 10

// privatise lowers a sweep that accumulates, and reports whether s is one. Atomic additions to one cell
// wait for each other, so where many points hit few cells, each work-group first adds to copies of its own.
func (t *Target) privatise(b *lower.Builder, s *ir.Sweep) bool {
	var fields []*ir.Field
	for _, st := range s.Stores {
		if st.Accumulate && st.Field.Elem.Size() >= 4 && !slices.Contains(fields, st.Field) {
			fields = append(fields, st.Field)
		}
	}
	box := s.Ranges[:pass.Box(s)]
	if len(fields) == 0 || len(box) == 0 || t.choices.Private == lower.Off || hasReduction(s.PointExprs()...) {
		return false
	}
	bytes := min(privateBytes, t.hardware.SharedBytes) / len(fields)
	points := b.Let("points", lower.Volume(box))
	groups := b.Let("groups", ir.Min(ir.CeilDiv(points, ir.Int(16*t.groupThreads())), ir.Int(8*t.hardware.ComputeUnits)))
	small := ir.Truth(true)
	for _, f := range fields {
		small = ir.All(small, ir.Less(ir.Int(0), f.Cells()), atMost(f.Cells(), ir.Int(bytes/f.Elem.Size())))
		if t.choices.Private == lower.Auto {
			small = ir.All(small, ir.Less(ir.Mul(ir.Int(2), groups, f.Cells()), points))
		}
	}
	b.IfElse(small, func(block *lower.Block) {
		block.Launch(t.privateKernel(b, s, fields, bytes, points), [3]*ir.Expr{groups}, nil)
	}, func(block *lower.Block) { t.pointwise(b.In(block), s) })
	return true
}

// private is a work-group's copies of a field. Those of one cell lie side by side, so that threads that
// use different copies use different banks.
type private struct{ cells, copies *ir.Expr }

// privateKernel returns the kernel that gathers the additions of s to fields, in so many bytes for each.
func (t *Target) privateKernel(b *lower.Builder, s *ir.Sweep, fields []*ir.Field, bytes int, points *ir.Expr) *loop.Func {
	k, threads := b.NewBlock(), ir.Int(t.groupThreads())
	thread := k.Let("thread", wide(threadID()))
	privates, mine := map[*ir.Field]private{}, map[*ir.Field]*ir.Expr{}
	for _, f := range fields {
		room := bytes / f.Elem.Size()
		fit, _ := divide(ir.U32, ir.Int(room), f.Cells())
		p := private{k.Array(f.Name+"_shared", f.Elem, room, true), k.Let(f.Name+"_copies", ir.Min(fit, threads))}
		_, own := divide(ir.U32, thread, p.copies)
		privates[f], mine[f] = p, k.Let(f.Name+"_copy", own)
		k.For("i", thread, ir.Mul(f.Cells(), p.copies), threads, func(k *lower.Block, i *ir.Expr) { k.Store(p.cells, i, ir.Number(f.Elem, 0)) })
	}
	barrier(k)
	write := func(k *lower.Block, st ir.Store, offset, value *ir.Expr) {
		if p, ok := privates[st.Field]; ok && st.Accumulate {
			k.Emit(&loop.Store{Pointer: p.cells, Offset: ir.Add(ir.Mul(offset, p.copies), mine[st.Field]), Value: value, Atomic: true})
		} else {
			writer(b)(k, st, offset, value)
		}
	}
	n := pass.Box(s)
	box := s.Ranges[:n]
	first := ir.Add(ir.Mul(wide(groupID(0)), threads), thread)
	k.For("point", first, points, ir.Mul(wide(groupCount(0)), threads), func(k *lower.Block, point *ir.Expr) {
		define(k, box, pointAt(box, point))
		k.Ranges(s.Ranges[n:], func(k *lower.Block) { k.Point(s, write) })
	})
	barrier(k)
	for _, f := range fields {
		k.For("cell", thread, f.Cells(), threads, func(k *lower.Block, cell *ir.Expr) { privates[f].flush(k, b.Pointer(f), cell) })
	}
	doc := fmt.Sprintf("The sweep at line %d, for fields that fit in shared memory.", s.Pos.Line)
	return kernel(b, nameOf("gather", s), doc, k, t.groupThreads())
}

// flush adds the copies of one cell to the field.
func (p private) flush(k *lower.Block, field *ir.Var, cell *ir.Expr) {
	total := k.Variable("total", ir.Number(field.Type, 0))
	k.For("i", ir.Int(0), p.copies, nil, func(k *lower.Block, i *ir.Expr) {
		k.Assign(total, ir.New(ir.OpAdd, total.Type, total.Ref(), loop.At(p.cells, ir.Add(ir.Mul(cell, p.copies), i))))
	})
	k.If(nonzero(total.Ref()), func(k *lower.Block) {
		k.Emit(&loop.Store{Pointer: field.Ref(), Offset: cell, Value: total.Ref(), Atomic: true})
	})
}
