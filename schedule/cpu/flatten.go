package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// flatten gives the nest workers that take its last two axes as one row, or its last axis together with the
// components of its cells. Short rows then fill vectors, and components need no shuffles. It reports whether it could.
func (n *nest) flatten(mayStream bool) bool {
	if n.plain || n.vectorBytes == 0 || len(n.box) < len(n.sweep.Ranges) || len(n.sweep.Values) > 0 {
		return false
	}
	s := n.sweep
	if rolled := withComponentIndex(s); rolled != nil {
		s = rolled
	}
	// Rows that are neighbours are better unrolled than joined, unless they are likely to be the components of cells.
	flat := n.host.JoinLastRanges(s, len(s.Ranges) > 2 || s.Ranges[len(s.Ranges)-1].Hi.Op == ir.OpConst)
	if flat == nil {
		return false
	}
	outer, width := len(flat.Ranges)-1, s.Ranges[len(s.Ranges)-1].Hi
	t := *n.target
	if s == n.sweep && len(t.Unroll) > 1 {
		t.Unroll = slices.Delete(slices.Clone(t.Unroll), len(t.Unroll)-2, len(t.Unroll)-1)
	}
	m := t.newNest(n.host, flat, n.around, mayStream)
	if m.lanes == 1 {
		return false
	}
	n.lanes, n.hot, n.stream, n.unroll = m.lanes, m.hot, m.stream, slices.Clone(m.unroll)
	if n.turns = m.turns; s == n.sweep {
		n.unroll = slices.Insert(n.unroll, outer, 1)
	} else {
		n.components = int(width.Value.Int)
	}
	if n.best = n.joiner(m, m.best, width); m.streaming != nil {
		n.streaming = n.joiner(m, m.streaming, width)
	}
	return true
}

// joiner returns the worker that hands its box to f, a worker of the flat nest m, whose rows are width apart.
func (n *nest) joiner(m *nest, f *loop.Func, width *ir.Expr) *loop.Func {
	outer := len(m.box) - 1
	call := func(b *lower.Block, lo, hi *ir.Expr) {
		args := map[*ir.Var]*ir.Expr{}
		if m.stream != nil {
			args[m.stream] = m.stream.Ref()
		}
		m.call(b, f, append(slices.Clone(n.part[:outer]), ir.Range{Lo: lo, Hi: hi}), args)
	}
	return n.worker("joined", "with its rows end to end", func(b *lower.Block) {
		rows, cells := n.part[outer], ir.Range{Lo: ir.Int(0), Hi: width}
		if len(n.part) > outer+1 {
			cells = n.part[outer+1]
		}
		b.IfElse(ir.Compare(ir.OpEq, ir.Sub(cells.Hi, cells.Lo), width), func(b *lower.Block) {
			call(b, ir.Mul(rows.Lo, width), ir.Mul(rows.Hi, width))
		}, func(b *lower.Block) {
			start := ir.Mul(rows.Index.Ref(), width)
			b.Range(rows, func(b *lower.Block) { call(b, ir.Add(start, cells.Lo), ir.Add(start, cells.Hi)) })
		})
	})
}

// withComponentIndex returns s with one more range in the place of its stores to each component, or nil unless
// they all do the same to theirs.
func withComponentIndex(s *ir.Sweep) *ir.Sweep {
	if len(s.Stores) < 2 || len(s.Stores[0].Subs) == 0 {
		return nil
	}
	width := lower.RowLength(s.Stores[0].Field)
	count, ok := width.Int()
	if !ok || count < 2 {
		return nil
	}
	c := &ir.Var{Name: "component", Type: ir.I64, Role: ir.Index}
	general := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if last := len(e.Args) - 1; e.Op == ir.OpLoad && last >= 0 && e.Args[last].Is(0) && lower.RowLength(e.Field).Is(count) {
			return e.With(append(slices.Clone(e.Args[:last]), c.Ref())...)
		}
		return e
	})
	rolled := *s
	rolled.Ranges, rolled.Stores = append(slices.Clone(s.Ranges), ir.Range{Index: c, Lo: ir.Int(0), Hi: width}), nil
	for _, st := range s.Stores {
		if cell := general(st.Field.At(st.Subs...)); len(st.Subs) > 0 && cell.Args[len(st.Subs)-1].Var == c {
			st.Subs, st.Value = cell.Args, general(st.Value)
			rolled.Stores = append(rolled.Stores, st)
		}
	}
	if int64(len(rolled.Stores))*count != int64(len(s.Stores)) {
		return nil
	}
	for i := range count {
		for _, st := range ir.Substitute(map[*ir.Var]*ir.Expr{c: ir.Int(i)}).Sweep(&rolled).Stores {
			if !slices.ContainsFunc(s.Stores, func(other ir.Store) bool { return sameStore(st, other) }) {
				return nil
			}
		}
	}
	return &rolled
}

func sameStore(a, b ir.Store) bool {
	return a.Accumulate == b.Accumulate && ir.Equal(a.Guard, b.Guard) && ir.Equal(a.Field.At(a.Subs...), b.Field.At(b.Subs...)) && ir.Equal(a.Value, b.Value)
}
