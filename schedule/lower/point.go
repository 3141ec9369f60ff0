package lower

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Writer emits one store of a sweep, given the cell's offset and the value, both ready for a plan.
type Writer func(b *Block, st ir.Store, offset, value *ir.Expr)

// Write is the Writer for a cell that no other thread touches.
func (b *Builder) Write(into *Block, st ir.Store, offset, value *ir.Expr) {
	pointer := b.Pointer(st.Field).Ref()
	if st.Accumulate {
		offset = into.name("cell", offset)
		value = WrappingAdd(loop.At(pointer, offset), value)
	}
	into.Store(pointer, offset, value)
}

// WrappingAdd returns a + b in a form that is defined when integers overflow.
func WrappingAdd(a, b *ir.Expr) *ir.Expr {
	t := wrapping(a.Type)
	return ir.Convert(a.Type, ir.New(ir.OpAdd, t, ir.Convert(t, a), ir.Convert(t, b)))
}

// wrapping is the type in which values of type t are added, if they may overflow.
func wrapping(t ir.Type) ir.Type {
	if t.IsSigned() || t == ir.U8 {
		return map[int]ir.Type{1: ir.U32, 4: ir.U32, 8: ir.U64}[t.Size()]
	}
	return t
}

// Point emits one point of the hazard-free sweep s, whose indices are all in scope: the mask, then every
// read, then every write. It makes no use of s.Ranges.
func (b *Block) Point(s *ir.Sweep, write Writer) {
	b.If(s.Mask, func(b *Block) {
		if len(s.Stores) == 1 && len(s.Values) == 0 {
			st := s.Stores[0]
			b.If(st.Guard, func(b *Block) {
				all := b.Values(Offset(st.Field, st.Subs), st.Value)
				write(b, st, all[0], all[1])
			})
			return
		}
		var roots []*ir.Expr
		for _, st := range s.Stores {
			guard := ir.All(st.Guard)
			roots = append(roots, guard, ir.Select(guard, Offset(st.Field, st.Subs), ir.Int(0)),
				ir.Select(guard, st.Value, ir.Number(st.Value.Type, 0)))
		}
		all := b.Values(append(roots, s.Values...)...)
		for _, value := range all[len(roots):] {
			b.Do(value)
		}
		for i, e := range all[:len(roots)] {
			if ir.Contains(e, func(n *ir.Expr) bool { return n.Op == ir.OpAt }) {
				all[i] = b.name([]string{"fits", "cell", s.Stores[i/3].Field.Name + "_new"}[i%3], e)
			}
		}
		for i, st := range s.Stores {
			b.If(all[3*i], func(b *Block) { write(b, st, all[3*i+1], all[3*i+2]) })
		}
	})
}

// Targets lists the cells that stores write.
func Targets(stores []ir.Store) []*ir.Expr {
	cells := make([]*ir.Expr, len(stores))
	for i, st := range stores {
		cells[i] = st.Field.At(st.Subs...)
	}
	return cells
}

// Replace returns a Rewriter that puts each of values in the place of its key.
func Replace(values map[*ir.Expr]*ir.Expr) ir.Rewriter {
	values[nil] = nil
	var rewrite ir.Rewriter
	rewrite = func(e *ir.Expr) *ir.Expr {
		if _, ok := values[e]; !ok {
			values[e] = rewrite.Operands(e)
		}
		return values[e]
	}
	return rewrite
}

// Shift returns a Rewriter that moves each index by its offset.
func Shift(offsets map[*ir.Var]int64) ir.Rewriter {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Op == ir.OpVar:
			if by := offsets[e.Var]; by != 0 {
				return ir.Plus(e, by)
			}
		case e.Type == ir.I64 && ir.OpNeg <= e.Op && e.Op <= ir.OpMul:
			return ir.LinearOf(e).Expr()
		}
		return e
	})
}

// NonEmpty is the condition that ranges, which use none of each other's indices, hold a point.
func NonEmpty(ranges []ir.Range) *ir.Expr {
	cond := ir.Truth(true)
	for _, r := range ranges {
		cond = ir.All(cond, ir.Less(r.Lo, r.Hi))
	}
	return cond
}

// Volume is the number of points in ranges, which use none of each other's indices.
func Volume(ranges []ir.Range) *ir.Expr {
	n := ir.Int(1)
	for _, r := range ranges {
		n = ir.Mul(n, r.Count())
	}
	return n
}
