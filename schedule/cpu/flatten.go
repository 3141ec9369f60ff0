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
	flat := joinLastRanges(n.host, s)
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
	if s == n.sweep {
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

// joining makes one range of two, through views of the fields in which two axes are one.
type joining struct {
	host *lower.Builder
	// inner covers a whole axis, and joined takes the place of both.
	outer, inner, joined ir.Range
	// Neighbours along the outer range are allowed only if it is likely to be the one that vectors should follow.
	neighbours bool
	views      map[joinedAxes]*ir.Field
}

type joinedAxes struct {
	field *ir.Field
	outer int
}

// joinLastRanges returns s with its last two ranges as one, or nil unless they serve only to name cells that
// follow each other in memory.
func joinLastRanges(host *lower.Builder, s *ir.Sweep) *ir.Sweep {
	n := len(s.Ranges)
	if n < 2 || !s.Ranges[n-1].Lo.Is(0) {
		return nil
	}
	j := &joining{host: host, outer: s.Ranges[n-2], inner: s.Ranges[n-1], views: map[joinedAxes]*ir.Field{}}
	index := &ir.Var{Name: j.outer.Index.Name, Type: ir.I64, Role: ir.Index}
	j.joined = ir.Range{Index: index, Lo: ir.Mul(j.outer.Lo, j.inner.Hi), Hi: ir.Mul(j.outer.Hi, j.inner.Hi)}
	j.neighbours = n > 2 || j.inner.Hi.Op == ir.OpConst
	flat := ir.Rewrite(j.cell).Sweep(s)
	flat.Ranges = append(flat.Ranges[:n-2], j.joined)
	for i, st := range flat.Stores {
		cell := j.cell(st.Field.At(st.Subs...))
		flat.Stores[i].Field, flat.Stores[i].Subs = cell.Field, cell.Args
	}
	// A field has one name in a sweep, or a load would seem to be safe from a store.
	for e := range ir.Walk(append(flat.Exprs(), targets(flat.Stores)...)...) {
		for axes, view := range j.views {
			if e.Field == axes.field || e.Field != nil && e.Field != view && host.Pointer(e.Field) == host.Pointer(view) {
				return nil
			}
		}
		if e.Var == j.outer.Index || e.Var == j.inner.Index {
			return nil
		}
	}
	return flat
}

// cell returns a load through its field's view, if it runs along both ranges.
func (j *joining) cell(e *ir.Expr) *ir.Expr {
	axis := slices.IndexFunc(e.Args, func(sub *ir.Expr) bool { return sub.Op == ir.OpVar && sub.Var == j.inner.Index }) - 1
	if e.Op != ir.OpLoad || axis < 0 || !ir.Equal(e.Field.Axes[axis+1].Extent, j.inner.Hi) {
		return e
	}
	width, extent, sub := j.inner.Hi, e.Field.Axes[axis].Extent, e.Args[axis]
	d, beside := ir.Distance(ir.Unruled(sub), j.outer.Index.Ref())
	wraps := sub.Op == ir.OpWrap && width.Op == ir.OpConst && ir.Equal(sub.Args[1], extent)
	if !beside || d != 0 && !j.neighbours || sub.Op.IsRule() && !wraps {
		return e
	}
	key := joinedAxes{e.Field, axis}
	if j.views[key] == nil {
		j.views[key] = j.host.View(e.Field, slices.Replace(slices.Clone(e.Field.Axes), axis, axis+2, ir.Axis{Extent: ir.Mul(extent, width)}))
	}
	if sub = ir.Add(j.joined.Index.Ref(), ir.Mul(ir.Int(d), width)); wraps {
		sub = ir.New(ir.OpWrap, ir.I64, sub, j.views[key].Axes[axis].Extent)
	}
	return j.views[key].At(slices.Replace(slices.Clone(e.Args), axis, axis+2, sub)...).Named(e.Name)
}
