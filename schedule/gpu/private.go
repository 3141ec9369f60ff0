package gpu

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// private is shared memory in which a work-group gathers what it adds to a field.
type private interface {
	// add adds value to the field's cell at offset, sooner or later.
	add(k *lower.Block, field, offset, value *ir.Expr)
	// flush adds all that was gathered to the field.
	flush(k *lower.Block, field *ir.Expr)
}

func addAtomically(k *lower.Block, pointer, offset, value *ir.Expr) {
	k.Emit(&loop.Store{Pointer: pointer, Offset: k.Value(offset), Value: value, Atomic: true})
}

// together has the threads of a work-group share out the numbers below count.
func together(k *lower.Block, threads int, count *ir.Expr, body func(k *lower.Block, i *ir.Expr)) {
	k.For("i", wide(threadID()), count, ir.Int(threads), body)
}

// copies is as many copies of a whole field as there is room for. Those of one cell lie side by side, so that
// threads that use different copies use different banks.
type copies struct {
	threads int
	// The field has size cells, and this thread adds to copy own of count.
	cells, size, count, own *ir.Expr
}

func newCopies(k *lower.Block, f *ir.Field, room, threads int) copies {
	fit, _ := divide(ir.U32, ir.Int(room), f.Cells())
	c := copies{threads: threads, cells: k.Array(f.Name+"_shared", f.Elem, room, true), size: f.Cells()}
	c.count = k.Let(f.Name+"_copies", ir.Min(fit, ir.Int(threads)))
	_, own := divide(ir.U32, wide(threadID()), c.count)
	c.own = k.Let(f.Name+"_copy", own)
	together(k, threads, ir.Mul(c.size, c.count), func(k *lower.Block, i *ir.Expr) { k.Store(c.cells, i, ir.Number(f.Elem, 0)) })
	return c
}

func (c copies) add(k *lower.Block, _, offset, value *ir.Expr) {
	narrow := func(e *ir.Expr) *ir.Expr { return ir.Convert(ir.I32, e) }
	addAtomically(k, c.cells, ir.Add(ir.Mul(narrow(offset), narrow(c.count)), narrow(c.own)), value)
}

func (c copies) flush(k *lower.Block, field *ir.Expr) {
	together(k, c.threads, c.size, func(k *lower.Block, cell *ir.Expr) {
		total := k.Variable("total", ir.Number(field.Type, 0))
		k.For("copy", ir.Int(0), c.count, nil, func(k *lower.Block, i *ir.Expr) {
			k.Assign(total, ir.New(ir.OpAdd, total.Type, total.Ref(), loop.At(c.cells, ir.Add(ir.Mul(cell, c.count), i))))
		})
		k.If(nonzero(total.Ref()), func(k *lower.Block) { addAtomically(k, field, cell, total.Ref()) })
	})
}

// A work-group holds at most mostLines lines of a field, which have lineCells cells.
const mostLines, lineCells = 64, 32

// lines is some lines of a field. Each line has one slot, and the first that claims a slot keeps it.
type lines struct {
	threads, slots int
	// tags holds the number of the line in each slot, or -1.
	cells, tags *ir.Expr
}

func newLines(k *lower.Block, f *ir.Field, slots, threads int) lines {
	l := lines{threads, slots, k.Array(f.Name+"_shared", f.Elem, slots*lineCells, true), k.Array(f.Name+"_tags", ir.I32, slots, true)}
	together(k, threads, ir.Int(slots*lineCells), func(k *lower.Block, i *ir.Expr) { k.Store(l.cells, i, ir.Number(f.Elem, 0)) })
	together(k, threads, ir.Int(slots), func(k *lower.Block, i *ir.Expr) { k.Store(l.tags, i, i32(-1)) })
	return l
}

func (l lines) add(k *lower.Block, field, offset, value *ir.Expr) {
	offset, value = k.Let("cell", offset), k.Let("addend", value)
	line := k.Let("line", ir.Convert(ir.I32, ir.Div(offset, ir.Int(lineCells))))
	holder := loop.Intrinsic(loop.Occupy, ir.I32, 0, loop.Address(l.tags, ir.Mod(line, i32(l.slots))), line)
	k.IfElse(ir.Compare(ir.OpEq, holder, line), func(k *lower.Block) {
		addAtomically(k, l.cells, ir.Mod(offset, ir.Int(l.slots*lineCells)), value)
	}, func(k *lower.Block) { addAtomically(k, field, offset, value) })
}

func (l lines) flush(k *lower.Block, field *ir.Expr) {
	together(k, l.threads, ir.Int(l.slots*lineCells), func(k *lower.Block, i *ir.Expr) {
		total := k.Let("total", loop.At(l.cells, i))
		k.If(nonzero(total), func(k *lower.Block) {
			line := wide(loop.At(l.tags, ir.Div(i, ir.Int(lineCells))))
			addAtomically(k, field, ir.Add(ir.Mul(line, ir.Int(lineCells)), ir.Mod(i, ir.Int(lineCells))), total)
		})
	})
}
