package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// A chunk has up to chunkRows terms, and no more than make chunkNodes nodes.
	chunkRows, chunkNodes = 8, 256
	// Results of up to narrowBytes stay in registers for stackChunks chunks, whose rows stay in the first cache.
	narrowBytes, stackChunks = 256, 16
	// partialMargin is the cells around each part's results, which vectors may stray into and other threads keep out of.
	partialMargin = 48
	// Threads share the terms if each would get fewer than slicePoints points, and fewer than pointsPerTerm for each
	// of its terms. Otherwise the partial results would take too long to pass from core to core.
	slicePoints, pointsPerTerm = 8192, 8
)

// downwards is a sweep whose reductions run down the columns of a field, as in total[x] = sum(a[y, x] for y).
// Finishing one column after another would hop from row to row. So all points take a chunk of a few rows,
// add it to partial results, and go on to the next.
type downwards struct {
	// group holds the reductions, which all have the ranges terms.
	group []*ir.Expr
	terms []ir.Range
	// partials holds their results for each part of the terms. A worker adds to one part, or starts it if fresh is set.
	partials    []*ir.Field
	part, fresh *ir.Var
	// From the current term on, chunk takes size terms, stack takes count chunks, and rest takes count terms.
	chunk, stack, rest *nest
	size               int
	count              *ir.Var
	// narrow is the condition that the points are too few to repay a call for each chunk.
	narrow *ir.Expr
}

// reduceDownwards lowers s in chunks of rows where its columns are long. It reports whether s is such a sweep.
func (t *target) reduceDownwards(b *lower.Builder, s *ir.Sweep) bool {
	members, group := columnReductions(s)
	if t.plain || len(group) == 0 {
		return false
	}
	long := ir.Less(ir.Int(2*chunkRows), group[0].Ranges[len(group[0].Ranges)-1].Count())
	if long.Is(0) {
		return false
	}
	single := *t
	single.Unroll = slices.Repeat([]int{1}, len(s.Ranges))
	b.IfElse(ir.All(long, lower.NonEmpty(s.Ranges), lower.NonEmpty(group[0].Ranges)),
		func(block *lower.Block) { single.inChunks(b.In(block), s, members, group) },
		func(block *lower.Block) { single.inSlices(b.In(block), s) })
	return true
}

// columnReductions lists the reductions of s that run down columns, as they are and over the ranges of the first.
func columnReductions(s *ir.Sweep) (members, group []*ir.Expr) {
	if len(s.Ranges) == 0 || pass.Box(s) < len(s.Ranges) {
		return nil, nil
	}
	probe := &nest{box: s.Ranges}
	reached := lower.Strict(probe.unconditional(s)...)
	for e := range ir.Walk(s.PointExprs()...) {
		if !reached[e] || !e.Op.IsReduction() || e.Type.Size() == 1 || !runsDown(e, s.Ranges) ||
			slices.ContainsFunc(ir.Bounds(e.Ranges), func(bound *ir.Expr) bool { return !onHost(bound) }) {
			continue
		}
		renamed := e
		if len(group) > 0 {
			renamed = lower.OverRanges(e, group[0].Ranges)
		}
		if renamed != nil {
			members, group = append(members, e), append(group, renamed)
		}
	}
	return members, group
}

// runsDown reports whether the reduction e reads a field once, of which the points of box make up rows.
func runsDown(e *ir.Expr, box []ir.Range) bool {
	indices, term := ir.Indices(box), e.Ranges[len(e.Ranges)-1].Index
	return !ir.Contains(e.Args[0], ir.IsReduction) &&
		slices.ContainsFunc(analysis.Reads(&ir.Sweep{Values: e.Args}), func(a analysis.Access) bool {
			cell := a.Field.At(a.Subs...)
			step, near := stride(a.Field, a.Subs, indices[len(indices)-1])
			_, alongRow := stride(a.Field, a.Subs, term)
			return near && step > 0 && (!alongRow || step == 1) && !slices.ContainsFunc(indices, func(v *ir.Var) bool { return !ir.Uses(cell, v) }) &&
				slices.ContainsFunc(a.Subs, func(sub *ir.Expr) bool { return ir.Uses(sub, term) && !ir.Uses(sub, indices...) })
		})
}

func (t *target) inChunks(b *lower.Builder, s *ir.Sweep, members, group []*ir.Expr) {
	d := &downwards{group: group, terms: group[0].Ranges, part: &ir.Var{Name: "part", Type: ir.I64}, fresh: &ir.Var{Name: "fresh", Type: ir.Bool}}
	work := (&nest{target: t, sweep: s, lanes: max(t.vectorBytes/group[0].Type.Size(), 1)}).work()
	threads, rows := b.Let("threads", t.threadsBeside(b, work)), d.terms[len(d.terms)-1]
	points, terms := ir.Div(lower.Volume(s.Ranges), threads), ir.Div(rows.Count(), threads)
	few := ir.All(ir.Less(points, ir.Min(ir.Int(slicePoints), ir.Mul(ir.Int(pointsPerTerm), terms))), atLeast(terms, ir.Int(chunkRows)))
	parts := ir.Range{Index: &ir.Var{Name: "part", Type: ir.I64, Role: ir.Index}, Lo: ir.Int(0), Hi: b.Let("parts", ir.Select(few, threads, ir.Int(1)))}
	results := map[*ir.Expr]*ir.Expr{}
	for i, e := range group {
		partial := &ir.Field{Name: "partial", Elem: lower.Accumulator(e), Axes: []ir.Axis{{Extent: parts.Hi}, {Extent: ir.Plus(lower.Volume(s.Ranges), 2*partialMargin)}}}
		b.Emit(&loop.Alloc{Var: b.Pointer(partial), Extents: partial.Extents()})
		all := ir.New(e.Op, partial.Elem, partial.At(placeOf(parts.Index, s.Ranges)...))
		all.Ranges = []ir.Range{parts}
		d.partials, results[members[i]] = append(d.partials, partial), ir.Convert(e.Type, all)
	}
	t.resident = d.partials
	d.size = min(max(chunkNodes/len(slices.Collect(ir.Walk(group...))), 1), chunkRows)
	point := termsOf(b, s, group)
	d.count, d.narrow = &ir.Var{Name: "count", Type: ir.I64}, ir.Compare(ir.OpLe, lower.Volume(s.Ranges), ir.Int(narrowBytes/group[0].Type.Size()))
	d.chunk, d.rest = t.newNest(b, d.adding(point, d.size, nil), b.Facts, true), t.newNest(b, d.adding(point, 1, d.count), b.Facts, false)
	if !d.narrow.Is(0) {
		d.stack = t.newNest(b, d.adding(point, d.size, d.count), b.Facts, false)
	}
	d.share(b, threads, parts.Hi)
	t.inSlices(b, lower.Replace(results).Sweep(s))
	for range group {
		b.Emit(&loop.Release{})
	}
	chunks := slices.Clone(d.terms)
	chunks[len(chunks)-1].Step = ir.Int(d.size)
	for _, r := range chunks {
		b = b.Inside(&ir.Repeat{Range: r}, b.Block)
	}
	d.chunk.describe(b, loop.Nest{Depth: lower.Volume(chunks)})
}

// placeOf returns the subscripts of a point's partial result.
func placeOf(part *ir.Var, box []ir.Range) []*ir.Expr {
	return []*ir.Expr{part.Ref(), ir.Plus(lower.Flatten(box), partialMargin)}
}

// termsOf returns a sweep whose values are one term of each of group, over the box of s with its rows joined.
func termsOf(b *lower.Builder, s *ir.Sweep, group []*ir.Expr) *ir.Sweep {
	terms := &ir.Sweep{Ranges: s.Ranges, Pos: s.Pos}
	for _, e := range group {
		terms.Values = append(terms.Values, e.Args[0])
	}
	for joined := terms; joined != nil; joined = b.JoinLastRanges(terms, false) {
		terms = joined
	}
	return terms
}

// adding returns the sweep that adds size terms to the partial results, given the sweep s of one term.
// If times is set, it adds that many runs of them.
func (d *downwards) adding(s *ir.Sweep, size int, times *ir.Var) *ir.Sweep {
	row := d.terms[len(d.terms)-1].Index
	sweep, subs := &ir.Sweep{Ranges: s.Ranges, Pos: s.Pos}, placeOf(d.part, s.Ranges)
	for i, e := range d.group {
		var terms func(first, end int) *ir.Expr
		terms = func(first, end int) *ir.Expr {
			if end-first == 1 {
				return lower.Shift(map[*ir.Var]int64{row: int64(first)})(s.Values[i])
			}
			return lower.Combine(e, terms(first, (first+end)/2), terms((first+end)/2, end))
		}
		some, partial := terms(0, size), d.partials[i]
		if times != nil {
			run := &ir.Var{Name: "run", Type: ir.I64, Role: ir.Index}
			some = ir.Substitute(map[*ir.Var]*ir.Expr{row: ir.Add(row.Ref(), ir.Mul(ir.Int(size), run.Ref()))})(some)
			some = ir.New(e.Op, some.Type, some)
			some.Ranges = []ir.Range{{Index: run, Lo: ir.Int(0), Hi: times.Ref()}}
		}
		before := ir.Select(d.fresh.Ref(), ir.Identity(e.Op, partial.Elem), partial.At(subs...))
		sweep.Stores = append(sweep.Stores, ir.Store{Field: partial, Subs: subs, Value: lower.Combine(e, before, some)})
	}
	return sweep
}

// share gives each thread a slice of the terms if they make several parts, and otherwise a slice of the points.
func (d *downwards) share(b *lower.Builder, threads, parts *ir.Expr) {
	last, axis := len(d.terms)-1, d.chunk.splitAxis(b)
	tasks := slice(ir.Range{Lo: ir.Int(0), Hi: threads}, intrinsic(loop.Thread), intrinsic(loop.Threads))
	b.Emit(&loop.Parallel{Threads: threads, Body: b.Build(func(b *lower.Block) {
		b.For("task", tasks.Lo, tasks.Hi, nil, func(b *lower.Block, task *ir.Expr) {
			b.Emit(&loop.Define{Var: d.part, Value: b.Value(ir.Mod(task, parts))}, &loop.Define{Var: d.fresh, Value: ir.Truth(true)})
			d.chunk.inSlice(b, axis, ir.Div(task, parts), ir.Div(threads, parts), func(b *lower.Block, box []ir.Range) {
				b.Ranges(d.terms[:last], func(b *lower.Block) { d.add(b, box, slice(d.terms[last], d.part.Ref(), parts)) })
			})
		})
	})})
}

// add adds some rows to the partial results of the points in box.
func (d *downwards) add(b *lower.Block, box []ir.Range, rows ir.Range) {
	at, size := rows.Index.Ref(), ir.Int(d.size)
	through := func(b *lower.Block, n *nest, lo, hi *ir.Expr, step int, count *ir.Expr) {
		b.Range(ir.Range{Index: rows.Index, Lo: lo, Hi: hi, Step: ir.Int(step)}, func(b *lower.Block) {
			n.call(b, n.best, box, map[*ir.Var]*ir.Expr{d.count: count})
			b.Assign(d.fresh, ir.Truth(false))
		})
	}
	end := b.Let("chunks_end", ir.Sub(rows.Hi, ir.Mod(rows.Count(), size)))
	b.IfElse(d.narrow,
		func(b *lower.Block) {
			through(b, d.stack, rows.Lo, end, stackChunks*d.size, ir.Min(ir.Int(stackChunks), ir.Div(ir.Sub(end, at), size)))
		},
		func(b *lower.Block) { through(b, d.chunk, rows.Lo, end, d.size, ir.Int(1)) })
	if d.size > 1 {
		through(b, d.rest, end, rows.Hi, d.size, ir.Sub(rows.Hi, at))
	}
}
