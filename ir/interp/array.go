package interp

import (
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir"
)

// array is a field while it lives.
type array struct {
	ir.Cells
	field   *ir.Field
	shape   []int64
	extents []code
	// unchecked is how many bytes have been reserved since the last look for room.
	unchecked int64
}

func (p *procedure) declareArray(f *ir.Field) *array {
	a := p.arrays[f]
	if a == nil {
		a = &array{Cells: ir.Cells{Elem: f.Elem}, field: f, shape: make([]int64, len(f.Axes))}
		for _, extent := range f.Extents() {
			a.extents = append(a.extents, p.scalar(extent))
		}
		p.arrays[f] = a
	}
	return a
}

// measure evaluates the extents, and returns the number of bytes that the cells take.
func (a *array) measure() int64 {
	for axis, extent := range a.extents {
		a.shape[axis] = extent().Int
	}
	if slices.ContainsFunc(a.shape, func(n int64) bool { return n < 0 }) {
		check(a.failure("has the negative shape %v", a.shape))
	}
	if slices.Contains(a.shape, 0) {
		return 0
	}
	bytes := int64(a.Elem.Size())
	for _, n := range a.shape {
		if bytes > math.MaxInt64/n {
			check(a.tooLarge())
		}
		bytes *= n
	}
	return bytes
}

func (a *array) failure(format string, args ...any) error {
	return &ir.Fault{Pos: a.field.Pos, Message: "field " + a.field.Name + " " + fmt.Sprintf(format, args...)}
}

func (a *array) tooLarge() error { return a.failure("of shape %v does not fit in memory", a.shape) }

func (a *array) bind(bytes []byte) {
	if want := a.measure(); want != int64(len(bytes)) {
		check(a.failure("of shape %v takes %d bytes, and was given %d", a.shape, want, len(bytes)))
	}
	a.Bytes = bytes
}

// allocate gives a local field its cells. Scratch cells start with all bits set, which is a NaN in a real,
// so that a pass that reads one before it is written shows in the result.
func (a *array) allocate(scratch bool) {
	a.Bytes = a.reserve(a.measure())
	if scratch {
		for i := range a.Bytes {
			a.Bytes[i] = 0xff
		}
	}
}

// reserve allocates memory for a's cells or for writes to them. It looks for room after each few megabytes.
func (a *array) reserve(bytes int64) []byte {
	const checkedEvery = 16 << 20
	if a.unchecked += min(bytes, checkedEvery); a.unchecked >= checkedEvery {
		if a.unchecked = 0; !pages.Room(bytes) {
			check(a.tooLarge())
		}
	}
	return make([]byte, bytes)
}

// access is how subscripts outside an axis are treated.
type access uint8

const (
	reading access = iota
	writing
	accumulating
)

// subscript is index plus offset or, if index is nil, whatever value computes.
type subscript struct {
	index  *ir.Value
	offset int64
	value  code
}

// address compiles subscripts to a function that gives the offset of their cell, or -1 for a read that gives zero.
func (p *procedure) address(a *array, subs []*ir.Expr, how access, pos ir.Pos, at *level) func() int64 {
	subscripts := make([]subscript, len(subs))
	for axis, e := range subs {
		if l := ir.LinearOf(e); isShift(e) && len(l.Terms) == 1 {
			subscripts[axis] = subscript{index: p.place(l.Terms[0].Atom.Var), offset: l.Const}
		} else {
			subscripts[axis] = subscript{value: p.operand(e, at)}
		}
	}
	return func() int64 {
		offset, zero := int64(0), false
		for axis := range subscripts {
			var i int64
			if s := &subscripts[axis]; s.index != nil {
				i = s.index.Int + s.offset
			} else {
				i = s.value().Int
			}
			n := a.shape[axis]
			if uint64(i) >= uint64(n) {
				i = a.outside(axis, i, how, pos)
				zero = zero || i < 0
			}
			offset = offset*n + i
		}
		if zero {
			return -1
		}
		return offset
	}
}

// isShift reports whether e is a variable, or one plus or minus a constant.
func isShift(e *ir.Expr) bool {
	return e.Op == ir.OpVar || (e.Op == ir.OpAdd || e.Op == ir.OpSub) && e.Args[0].Op == ir.OpVar && e.Args[1].Op == ir.OpConst
}

// outside returns the subscript that stands for i, which is outside its axis, or -1 under rule Zero.
func (a *array) outside(axis int, i int64, how access, pos ir.Pos) int64 {
	rule, n := a.field.Axes[axis].Rule, a.shape[axis]
	switch {
	case how == reading && rule == ir.Zero:
		return -1
	case n > 0 && (how == reading && rule != ir.NoRule || how == accumulating && rule == ir.Periodic):
		return rule.Apply(i, n)
	case how == reading:
		panic(stopped{ir.ReadOutside(pos, a.field, axis).With(i)})
	default:
		panic(stopped{ir.WriteOutside(pos, a.field, axis).With(i)})
	}
}
