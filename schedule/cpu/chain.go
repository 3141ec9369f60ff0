package cpu

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// chain is some sweeps in a row that share one pass over memory, as the stages of a loop of one step. The last may
// reduce the whole grid: its reductions are then stages too, which add each block of rows to a thread's partial result.
type chain struct {
	*timeLoop
	lower.Link
	// sources are the statements that the chain stands for.
	sources []ir.Stmt
	// totals maps the stages that stand for reductions to those, and closing is the sweep that holds them.
	totals  map[*ir.Sweep]*ir.Expr
	closing *ir.Sweep
}

// Chain implements [lower.Target].
func (t *target) Chain(b *lower.Builder, body []ir.Stmt) int {
	if t.Chaining == lower.Off || t.plain && t.Chaining == lower.Auto {
		return 0
	}
	var longest *chain
	var joined lower.Link
	for n, link := range b.Links(body) {
		joined = lower.Link{Buffers: slices.Concat(joined.Buffers, link.Buffers), Body: slices.Concat(joined.Body, link.Body)}
		if _, swaps := body[n].(*ir.Swap); swaps || len(joined.Body) == 1 {
			continue
		}
		c := t.newChain(b, joined, body[:n+1])
		if c == nil || longest != nil && len(c.cut) < len(longest.cut) {
			break
		}
		if c.passes() > max(len(c.totals), 1) {
			longest = c
		}
		if c.closing != nil {
			break
		}
	}
	if longest == nil {
		return 0
	}
	b.Scope(longest.Buffers, longest.emit)
	return len(longest.sources)
}

// newChain returns nil unless each sweep of link either covers about all the rows of one grid, or is a border of it.
func (t *target) newChain(b *lower.Builder, link lower.Link, sources []ir.Stmt) *chain {
	c := &chain{Link: link, sources: sources, totals: map[*ir.Sweep]*ir.Expr{}}
	stages := slices.Clone(link.Body)
	if last, ok := stages[len(stages)-1].(*ir.Sweep); ok && len(last.Ranges) == 0 {
		for _, total := range t.sharable(last) {
			if !total.when.Is(1) || total.axis != 0 {
				return nil
			}
			if c.closing == nil {
				c.closing, stages = last, stages[:len(stages)-1]
			}
			rows := rowTotals(total.reduction)
			stages, c.totals[rows] = append(stages, rows), total.reduction
		}
	}
	grid, err := lower.AnalyseChain(stages, b.Facts)
	if err != nil || slices.ContainsFunc(sources, func(s ir.Stmt) bool { return tilesBetter(s, len(grid.Axes)) }) {
		return nil
	}
	c.timeLoop = &timeLoop{target: t, TimeLoop: grid, nests: map[*ir.Sweep]*nest{}, rotation: rotationOf(grid), regular: len(grid.Stages), first: ir.Int(0)}
	if !c.cuts(0) {
		return nil
	}
	if c.cut = []int{0}; len(grid.Axes) > 2 && grid.Axes[1].Period == nil && c.cuts(1) {
		c.cut = []int{0, 1}
	}
	return c
}

// tilesBetter reports whether s is a loop that is faster blocked in time. On a line its second buffer would not
// stay in the cache, and with planes the blocks of more than three steps lean too far.
func tilesBetter(s ir.Stmt, axes int) bool {
	r, ok := s.(*ir.Repeat)
	return ok && (axes == 1 || axes > 2 && ir.Less(ir.Int(3), r.Count()).Is(1))
}

// cuts reports whether every stage covers about all of axis g, or else only writes a border across it.
func (c *chain) cuts(g int) bool {
	axis := c.Axes[g]
	offGrid := func(st ir.Store) bool { _, on := axis.Of[st.Field]; return !on }
	return axis.Obstacle == nil && !slices.ContainsFunc(c.Stages, func(s *lower.Stage) bool {
		switch p := s.Places[g]; {
		case p.Kind == lower.Fixed:
			return slices.ContainsFunc(s.Sweep.Stores, offGrid) || c.totals[s.Sweep] != nil || ir.AnyNode(ir.IsReduction, s.Sweep.Exprs()...)
		case p.Kind == lower.Scattered || p.Range > g:
			return true
		}
		r := s.Sweep.Ranges[s.Places[g].Range]
		fills := func(touch *lower.Touch) bool {
			a, on := axis.Of[touch.Field]
			if on {
				_, on = ir.Distance(ir.Sub(r.Hi, r.Lo), touch.Field.Axes[a].Extent)
			}
			return on
		}
		return !slices.ContainsFunc(c.Main.Touches, fills) && s.Places[g].Stride == 1 && (s == c.Main || !c.isBorder(s))
	})
}

// passes counts the stages that sweep the whole grid, or its every row.
func (c *chain) passes() int {
	return len(slices.DeleteFunc(slices.Clone(c.Stages), func(s *lower.Stage) bool { return s.Places[0].Kind == lower.Fixed || c.isBorder(s) }))
}

// isBorder reports whether a stage touches only a face of the grid.
func (c *chain) isBorder(s *lower.Stage) bool {
	return len(s.Sweep.Ranges) == 0 || c.bareNest(nil, s.Sweep, s.Facts).thin()
}

// rowTotals returns a sweep along the first ranges of a reduction that reads what the reduction does.
func rowTotals(e *ir.Expr) *ir.Sweep {
	n := 1
	if len(e.Ranges) > 2 && !slices.ContainsFunc(ir.Bounds(e.Ranges[1:2]), func(bound *ir.Expr) bool { return !onHost(bound) }) {
		n = 2
	}
	st := ir.Store{Field: &ir.Field{Name: "partial", Elem: e.Type}, Value: e.Args[0]}
	for _, r := range e.Ranges[:n] {
		st.Field.Axes, st.Subs = append(st.Field.Axes, ir.Axis{Extent: r.Hi}), append(st.Subs, r.Index.Ref())
	}
	if len(e.Ranges) > n {
		st.Value = e.With(e.Args...)
		st.Value.Ranges = e.Ranges[n:]
	}
	return &ir.Sweep{Ranges: e.Ranges[:n], Stores: []ir.Store{st}, Pos: e.Pos}
}

// emit runs the chain in trapezoids where its rows suit that, and otherwise one sweep at a time.
func (c *chain) emit(b *lower.Builder) {
	threads, slot := &ir.Var{Name: "threads", Type: ir.I64}, &ir.Var{Name: "slot", Type: ir.I64}
	ring := c.newRing(b)
	partials := map[*ir.Sweep]*ir.Field{}
	for i, s := range c.Stages {
		if e := c.totals[s.Sweep]; e != nil {
			partials[s.Sweep] = &ir.Field{Name: "partial", Elem: lower.Accumulator(e), Axes: []ir.Axis{{Extent: threads.Ref()}, {Extent: ir.Int(counterPitch)}}}
			c.nests[s.Sweep] = c.totalNest(b, s, ring.folded(e), partials[s.Sweep].At(slot.Ref(), ir.Int(0)))
		} else if twin := slices.IndexFunc(c.Stages[:i], func(other *lower.Stage) bool { return c.repeats(s.Sweep, other.Sweep) }); twin >= 0 {
			c.nests[s.Sweep] = c.nests[c.Stages[twin].Sweep]
		} else {
			c.nests[s.Sweep] = c.newNest(b, b.JoinTerms(ring.foldedSweep(s.Sweep)), s.Facts, true)
		}
	}
	b.Note(c.Main.Sweep.Pos, "this sweep is one of %d that share a pass over memory", c.passes())
	b.Emit(&loop.Define{Var: threads, Value: b.Value(c.threadsBeside(b, c.stepWork()))})
	z := c.planTrapezoids(b, threads.Ref())
	together := b.Setting("together", ir.All(z.possible, ir.Any(ir.Truth(c.Chaining == lower.On), z.pays)))
	b.IfElse(together, func(block *lower.Block) {
		b := b.In(block)
		c.withPartials(b, partials, func() {
			z.run(b, ring, map[*ir.Var]*ir.Expr{slot: intrinsic(loop.Thread)})
			b.Lower(slices.DeleteFunc(slices.Clone(c.Body), func(s ir.Stmt) bool { _, swaps := s.(*ir.Swap); return !swaps }))
		})
	}, func(block *lower.Block) {
		ring.unfold(block)
		c.oneByOne(b.In(block), c.Body)
	})
	blocked := ir.All(together, ir.Less(z.size[0], ir.Div(c.extent(0), threads.Ref())))
	shared := &loop.Pass{When: blocked, Passing: slices.Collect(maps.Keys(ring.axes))}
	for _, s := range c.Stages {
		n := *c.nests[s.Sweep]
		n.sweep = s.Sweep
		if e := c.totals[s.Sweep]; e != nil {
			total := ir.Store{Field: &ir.Field{Name: "partial", Elem: e.Type}, Value: e}
			n.sweep, n.box, n.unroll, n.lanes = &ir.Sweep{Stores: []ir.Store{total}, Pos: c.closing.Pos}, e.Ranges, nil, 1
		}
		n.describe(b, loop.Nest{Tile: z.tile(s, n.box, blocked), Pass: shared})
	}
}

// repeats reports whether two sweeps are the same, as every other step of a loop is. Neither may be under a condition.
func (c *chain) repeats(a, b *ir.Sweep) bool {
	sameStore := func(a, b ir.Store) bool { return a.Field == b.Field && (a.Guard == nil) == (b.Guard == nil) }
	return slices.Contains(c.Body, ir.Stmt(a)) && slices.Contains(c.Body, ir.Stmt(b)) && slices.Equal(ir.Indices(a.Ranges), ir.Indices(b.Ranges)) &&
		(a.Mask == nil) == (b.Mask == nil) && slices.EqualFunc(a.Stores, b.Stores, sameStore) && slices.EqualFunc(a.Exprs(), b.Exprs(), ir.Equal)
}

func (c *chain) oneByOne(b *lower.Builder, body []ir.Stmt) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Sweep:
			if s == c.closing {
				c.Sweep(b, s)
			} else {
				c.fewPoints(b, s, func(b *lower.Builder) { c.nests[s].run(b) })
			}
		case *ir.If:
			b.If(s.Cond, func(block *lower.Block) { c.oneByOne(b.In(block), s.Then) })
		default:
			b.Lower([]ir.Stmt{s})
		}
	}
}

// withPartials gives each thread a partial result for each reduction, calls run, and then has the closing sweep join them.
func (c *chain) withPartials(b *lower.Builder, partials map[*ir.Sweep]*ir.Field, run func()) {
	joined := map[*ir.Expr]*ir.Expr{}
	for _, s := range c.Stages[len(c.Stages)-len(partials):] {
		e, f := c.totals[s.Sweep], partials[s.Sweep]
		each := ir.Range{Index: &ir.Var{Name: "part", Type: ir.I64, Role: ir.Index}, Lo: ir.Int(0), Hi: f.Axes[0].Extent}
		cell := f.At(each.Index.Ref(), ir.Int(0))
		joined[e] = ir.Convert(e.Type, &ir.Expr{Op: e.Op, Type: f.Elem, Ranges: []ir.Range{each}, Args: []*ir.Expr{cell}})
		b.Emit(&loop.Alloc{Var: b.Pointer(f), Extents: f.Extents()})
		b.Range(each, func(block *lower.Block) {
			block.Store(b.Pointer(f).Ref(), lower.Offset(f, cell.Args), ir.Identity(e.Op, f.Elem))
		})
	}
	run()
	if c.closing != nil {
		joiner := c.newNest(b, lower.Replace(joined).Sweep(c.closing), b.Facts, false)
		joiner.call(b.Block, joiner.best, nil, nil)
	}
	for range partials {
		b.Emit(&loop.Release{})
	}
}

// totalNest returns the nest for a stage that stands for the reduction e. Its worker joins some rows' terms to partial.
func (t *target) totalNest(b *lower.Builder, s *lower.Stage, e, partial *ir.Expr) *nest {
	n := t.bareNest(b, s.Sweep, s.Facts)
	n.lanes = max(t.vectorBytes/8, 1)
	rows := e.With(e.Args...)
	rows.Ranges = slices.Concat(n.part, e.Ranges[len(n.part):])
	n.best = n.worker("", "for some of its rows", func(block *lower.Block) {
		block.Store(b.Pointer(partial.Field).Ref(), lower.Offset(partial.Field, partial.Args), lower.Combine(e, partial, block.Let("rows", b.JoinRows(rows))))
		n.hot = block.Stmts
	})
	return n
}
