package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// A row is short if it has at most shortVectors vectors. Such rows are laid end to end until they make ribbonVectors.
	shortVectors, ribbonVectors = 6, 96
	// maxRibbonNodes is the most vector operations at a point, past which the start of a row no longer counts.
	maxRibbonNodes = 48
	// maxRibbonOverhang is how far a rule may reach past a row's end. Each cell takes one more load.
	maxRibbonOverhang = 2
)

// ribbon takes short rows end to end where [nest.flatten] cannot, since the sweep tells their columns apart: it leaves
// some out, applies a rule along them, or reads a weight for each. Tables that repeat with each row hold what
// depends on the column, and selections take the place of rules.
type ribbon struct {
	*nest
	y, x ir.Range
	// width is the fields' last extent. The ribbon's cells are numbered by place, from the start of row first.
	width        *ir.Expr
	place, first *ir.Var
	// inner holds the rows in which no rule acts across them.
	inner ir.Range
	views map[*ir.Field]*ir.Field
	// reached holds what every point evaluates.
	reached map[*ir.Expr]bool
	// tables holds the value of each of entries for each place, after margin cells that vectors may stray into.
	tables  []*ir.Field
	entries []*ir.Expr
	length  *ir.Var
	margin  int
	flat    *nest
}

// ribbon returns the ribbon of a nest whose rows run in vectors, or nil if it has none.
func (n *nest) ribbon() *ribbon {
	last := len(n.box) - 1
	// The rows of a plane in a solver's loop are seldom short enough to pay for compiling a second worker.
	if n.plain || last < 1 || last == 1 && !n.host.Outermost || n.rows == nil || !n.rows.roams || n.rows.single.small != ir.Void || n.rows.onlyCopies() ||
		len(n.rows.single.vector) > maxRibbonNodes || len(n.rows.single.byLane) > 0 || reduces(n.sweep) {
		return nil
	}
	c := &ribbon{nest: n, y: n.box[last-1], x: n.box[last], inner: n.part[last-1], views: map[*ir.Field]*ir.Field{}, margin: 3 * n.lanes}
	c.width, c.reached = lower.RowLength(n.sweep.Stores[0].Field), lower.Strict(n.unconditional(n.sweep)...)
	c.place, c.first = &ir.Var{Name: "place", Type: ir.I64, Role: ir.Index}, &ir.Var{Name: "first", Type: ir.I64}
	c.length = &ir.Var{Name: "table_length", Type: ir.I64}
	if ir.Less(ir.Int(shortVectors*n.lanes), c.width).Is(1) || slices.ContainsFunc(n.sweep.Exprs(), lower.CanFault) {
		return nil
	}
	s := c.sweepOfPlaces()
	if s == nil {
		return nil
	}
	single := *n.target
	single.Unroll, single.Stream = nil, lower.Off
	if c.flat = single.newNest(n.host, s, n.around.With(n.box[:last-1]...), true); c.flat.lanes != n.lanes || c.flat.rows == nil {
		return nil
	}
	return c
}

// sweepOfPlaces returns the sweep over the places of one ribbon, or nil unless all its cells lie along it.
func (c *ribbon) sweepOfPlaces() *ir.Sweep {
	done := map[*ir.Expr]*ir.Expr{}
	var rewrite ir.Rewriter
	rewrite = func(e *ir.Expr) *ir.Expr {
		if done[e] == nil {
			done[e] = c.node(e, rewrite)
		}
		return done[e]
	}
	s := *c.sweep
	s.Ranges = nil
	if !c.x.Lo.Is(0) || !ir.Equal(c.x.Hi, c.width) {
		s.Mask = ir.All(atLeast(c.x.Index.Ref(), c.x.Lo), ir.Less(c.x.Index.Ref(), c.x.Hi), s.Mask)
	}
	flat := rewrite.Sweep(&ir.Sweep{Mask: s.Mask, Pos: s.Pos})
	for _, st := range s.Stores {
		cell := rewrite(st.Field.At(st.Subs...))
		if last := len(st.Subs) - 1; st.Guard != nil || last < 1 || cell.Field == nil || st.Subs[last].Var != c.x.Index {
			return nil
		}
		flat.Stores = append(flat.Stores, ir.Store{Field: cell.Field, Subs: cell.Args, Value: rewrite(st.Value)})
	}
	if slices.ContainsFunc(flat.Exprs(), func(e *ir.Expr) bool { return ir.Uses(e, c.x.Index, c.y.Index) }) {
		return nil
	}
	flat.Ranges = []ir.Range{{Index: c.place, Lo: ir.Int(0), Hi: ir.Plus(c.length.Ref(), -2*c.margin)}}
	return flat
}

// node returns e at a place. It leaves the old indices in what it cannot express.
func (c *ribbon) node(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
	x, last := c.x.Index.Ref(), len(e.Args)-1
	outer := ir.Indices(c.box[:len(c.box)-1])
	switch {
	case !ir.Uses(e, x.Var, c.y.Index):
		return e
	case e.Op == ir.OpInside && keepInside(&c.inner, e.Args[0], e.Args[1]):
		return ir.Truth(true)
	case e.Op == ir.OpInside || e.Op.IsComparison():
		if d, ok := ir.Distance(e.Args[0], x); ok && !ir.Contains(e.Args[1], ir.IsIndex) {
			if e.Op == ir.OpInside {
				return ir.All(c.column(ir.OpGe, d, ir.Int(0)), c.column(ir.OpLt, d, e.Args[1]))
			}
			return c.column(e.Op, d, e.Args[1])
		}
	case !ir.Uses(e, outer...) && e.Type.IsReal() && c.reached[e]:
		return c.table(e)
	case ir.IsLoad(e) && last > 0 && ir.Equal(lower.RowLength(e.Field), c.width):
		return c.cell(e)
	}
	return decided(rewrite.Operands(e))
}

// cell returns a load from the view of its field in which the last two axes are one.
func (c *ribbon) cell(load *ir.Expr) *ir.Expr {
	f, last := load.Field, len(load.Args)-1
	row, sub := load.Args[last-1], load.Args[last]
	dy, follows := ir.Distance(ir.Unruled(row), c.y.Index.Ref())
	dx, beside := ir.Distance(ir.Unruled(sub), c.x.Index.Ref())
	if !follows || !beside || sub.Op.IsRule() && (max(dx, -dx) > maxRibbonOverhang || !ir.Equal(sub.Args[1], c.width)) {
		return load
	}
	if row.Op.IsRule() && !keepInside(&c.inner, row.Args[0], row.Args[1]) {
		return load
	}
	if c.views[f] == nil {
		c.views[f] = c.host.View(f, append(slices.Clone(f.Axes[:last-1]), ir.Axis{Extent: ir.Mul(f.Axes[last-1].Extent, c.width)}))
	}
	at := func(d *ir.Expr) *ir.Expr {
		place := ir.Add(c.first.Ref(), c.place.Ref(), ir.Mul(ir.Int(dy), c.width), d)
		return c.views[f].At(append(slices.Clone(load.Args[:last-1]), place)...)
	}
	value := at(ir.Int(dx))
	for i := int64(0); sub.Op.IsRule() && i < max(dx, -dx); i++ {
		column := ir.Int(i)
		if dx > 0 {
			column = ir.Plus(c.width, -1-i)
		}
		// A short row is longer than any overhang.
		source := map[ir.Op][2]*ir.Expr{
			ir.OpWrap:   {ir.Plus(c.width, i+dx), ir.Int(dx - 1 - i)},
			ir.OpClamp:  {ir.Int(0), ir.Plus(c.width, -1)},
			ir.OpMirror: {ir.Int(-i - dx), ir.Plus(c.width, i-dx-1)},
		}[sub.Op][min(max(dx, 0), 1)]
		value = ir.Select(c.column(ir.OpEq, 0, column), at(ir.Sub(source, column)), value)
	}
	return value
}

// column compares a place's column, plus d, with a number, in lanes as wide as the sweep's.
func (c *ribbon) column(op ir.Op, d int64, with *ir.Expr) *ir.Expr {
	t := map[int]ir.Type{4: ir.I32, 8: ir.I64}[c.vectorBytes/c.lanes]
	return ir.New(op, ir.Bool, c.table(ir.Convert(t, c.x.Index.Ref())), ir.Convert(t, ir.Plus(ir.Between(with, ir.Int(d-1), ir.Plus(c.width, d)), -d)))
}

// table returns a place's entry in the table of e, which depends on no index but the column.
func (c *ribbon) table(e *ir.Expr) *ir.Expr {
	i := slices.IndexFunc(c.entries, func(entry *ir.Expr) bool { return ir.Equal(entry, e) })
	if i < 0 {
		i, c.entries = len(c.entries), append(c.entries, e)
		c.tables = append(c.tables, &ir.Field{Name: "by_column", Elem: e.Type, Axes: []ir.Axis{{Extent: c.length.Ref()}}})
	}
	return c.tables[i].At(ir.Plus(c.place.Ref(), c.margin))
}

// withTables emits sweep, which it gives a worker for any box, between the making and the release of the tables.
func (c *ribbon) withTables(b *lower.Builder, sweep func(*loop.Func)) {
	short := ir.All(ir.Less(ir.Int(maxRibbonOverhang), c.width), atLeast(ir.Int(shortVectors*c.lanes), c.width), ir.Less(ir.Int(shortVectors), c.y.Count()))
	rows := b.Let("ribbon_rows", ir.Select(short, ir.Min(ir.Div(ir.Int(ribbonVectors*c.lanes), ir.Max(c.width, ir.Int(1))), c.y.Count()), ir.Int(0)))
	b.Emit(&loop.Define{Var: c.length, Value: b.Value(ir.Plus(ir.Mul(rows, c.width), 2*c.margin))})
	for i, f := range c.tables {
		cells := b.Pointer(f)
		b.Emit(&loop.Alloc{Var: cells, Extents: f.Extents(), Zero: true})
		b.For("row", ir.Int(0), rows, nil, func(b *lower.Block, row *ir.Expr) {
			columns := c.x
			if !c.entries[i].Type.IsReal() {
				columns.Lo, columns.Hi = ir.Int(0), c.width
			}
			b.Range(columns, func(b *lower.Block) {
				b.Store(cells.Ref(), ir.Add(ir.Mul(row, c.width), ir.Plus(c.x.Index.Ref(), c.margin)), c.entries[i])
			})
		})
	}
	sweep(c.joiner(rows))
	for range c.tables {
		b.Emit(&loop.Release{})
	}
}

// joiner returns the worker that hands its inner rows to the flat nest, so many at a time, if they are whole.
func (c *ribbon) joiner(rows *ir.Expr) *loop.Func {
	last := len(c.box) - 1
	singly := func(b *lower.Block, outer []ir.Range, lo, hi *ir.Expr) {
		b.If(ir.Less(lo, hi), func(b *lower.Block) {
			c.call(b, c.best, append(slices.Clone(outer), ir.Range{Lo: lo, Hi: hi}, c.part[last]), nil)
		})
	}
	return c.worker("ribbon", "with short rows end to end", func(b *lower.Block) {
		all, cells := c.part[last-1], c.part[last]
		lo, hi := b.Let("inner_lo", c.inner.Lo), b.Let("inner_hi", c.inner.Hi)
		whole := ir.Compare(ir.OpEq, ir.Sub(cells.Hi, cells.Lo), ir.Sub(c.x.Hi, c.x.Lo))
		b.IfElse(ir.All(ir.Less(ir.Int(0), rows), whole, ir.Less(lo, hi)), func(b *lower.Block) {
			b.Ranges(c.part[:last-1], func(b *lower.Block) {
				plane := c.block(slices.Repeat([]int{1}, last), last-1)
				singly(b, plane, all.Lo, lo)
				b.For("row", lo, hi, rows, func(b *lower.Block, row *ir.Expr) {
					places := ir.Range{Lo: ir.Int(0), Hi: ir.Mul(ir.Min(rows, ir.Sub(hi, row)), c.width)}
					c.flat.call(b, c.flat.best, []ir.Range{places}, map[*ir.Var]*ir.Expr{c.first: ir.Mul(row, c.width)})
				})
				singly(b, plane, hi, all.Hi)
			})
		}, func(b *lower.Block) { c.call(b, c.best, c.part, nil) })
	})
}
