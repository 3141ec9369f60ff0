package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// chains is how many vector totals hide the latency of adding to one.
const chains = 4

// lightTerm is the most nodes in a term that takes less time than its loop does.
const lightTerm = 24

// reduceInVectors computes scalar reductions in vectors along their last index, or returns nil.
func (n *nest) reduceInVectors(b *lower.Block, group []*ir.Expr) []*ir.Expr {
	if n.vectorBytes == 0 || slices.ContainsFunc(group, func(e *ir.Expr) bool { return e.Lanes > 0 || e.Type.Size() == 1 }) {
		return nil
	}
	ranges := group[0].Ranges
	last := ranges[len(ranges)-1]
	terms := make([]*ir.Expr, len(group))
	for i, e := range group {
		terms[i] = lower.Term(e)
	}
	in := newInterior(last.Index, n.facts.With(ranges...), terms)
	terms = ir.Share().List(in.simplify().List(terms))
	s := newSurvey(last.Index, terms, in.speculable(lower.Strict(terms...)))
	if len(s.byLane) > 0 || len(s.vector) == 0 {
		return inPairs(b, group)
	}
	size := s.widest()
	for _, term := range terms {
		size = max(size, term.Type.Size())
	}
	lanes, copies := n.vectorBytes/size, max(chains/len(group), 1)
	if len(group) <= chains && slices.ContainsFunc(group, func(e *ir.Expr) bool { return e.Op >= ir.OpLeast && e.Type.IsReal() }) {
		copies = chains // passing a NaN on takes three steps
	}
	if len(s.vector) > largeBlock/2/chains {
		copies = 1
	}
	if s.sumsBytes(group, terms) {
		s.small, lanes, copies = ir.U16, n.vectorBytes/2, max(copies/2, 1)
	}
	var wide []*ir.Expr // for each copy, the group over vectors that follow those of the copy before
	v := s.vectoriser(n.host, b, lanes)
	for c := range copies {
		shift := ir.Substitute(map[*ir.Var]*ir.Expr{last.Index: ir.Plus(last.Index.Ref(), c*lanes)})
		for i, e := range group {
			wide = append(wide, ir.New(e.Op, v.of(terms[i]).Type, shift(v.of(terms[i]))))
		}
	}
	totals, vectors := b.Totals(group), n.vectorTotals(b, group, lanes)
	b.Ranges(ranges[:len(ranges)-1], func(b *lower.Block) {
		lo, hi := b.Let(last.Index.Name+"_lo", last.Lo), b.Let(last.Index.Name+"_hi", last.Hi)
		from, to := in.bounds(b, lo, hi, 1)
		if !in.whole() {
			b.Gather(group, totals, ir.Range{Index: last.Index, Lo: lo, Hi: from})
		}
		filled := b.Let("filled", atLeast(ir.Sub(to, from), ir.Int(lanes)))
		b.If(filled, func(b *lower.Block) { reduceRow(b, wide, vectors, ir.Range{Index: last.Index, Lo: from, Hi: to}) })
		b.Gather(group, totals, ir.Range{Index: last.Index, Lo: ir.Select(filled, to, from), Hi: hi})
	})
	results := make([]*ir.Expr, len(group))
	for i, e := range group {
		results[i] = ir.Convert(e.Type, lower.Combine(e, totals[i].Ref(), acrossLanes(b, e, vectors[i].Ref())))
	}
	return results
}

// vectorTotals returns an accumulator for each reduction that fits a register. A C compiler keeps wider ones in memory.
func (n *nest) vectorTotals(b *lower.Block, group []*ir.Expr, lanes int) []*ir.Var {
	totals := make([]*ir.Var, len(group))
	for i, e := range group {
		t := lower.Accumulator(e)
		totals[i] = b.Variable("total", lower.Splat(ir.Identity(e.Op, t), min(lanes, n.vectorBytes/t.Size())))
	}
	return totals
}

// reduceRow joins to totals the terms of a row that fills a vector. wide holds the vector reductions, in some copies.
func reduceRow(b *lower.Block, wide []*ir.Expr, totals []*ir.Var, row ir.Range) {
	x, lanes, single := row.Index, wide[0].Lanes, wide[:len(totals)]
	span, count := len(wide)/len(totals)*lanes, ir.Sub(row.Hi, row.Lo)
	// inParts has gather add a short run of terms to new accumulators of their own type, and joins those to the totals.
	inParts := func(b *lower.Block, group []*ir.Expr, gather func(parts []*ir.Var)) {
		parts := b.Parts(group)
		gather(parts)
		for i, part := range parts {
			total := totals[i%len(totals)]
			for lane := 0; lane < lanes; lane += total.Lanes {
				b.Assign(total, lower.Combine(group[i], total.Ref(), lanesOf(part.Ref(), lane, total.Lanes)))
			}
		}
	}
	end := b.Let(x.Name+"_end", ir.Select(ir.Less(count, ir.Int(chains*span)), row.Lo, ir.Sub(row.Hi, ir.Mod(count, ir.Int(span)))))
	b.For(x.Name+"_run", row.Lo, end, ir.Int(lower.ShortSum*span), func(b *lower.Block, start *ir.Expr) {
		inParts(b, wide, func(parts []*ir.Var) {
			b.Gather(wide, parts, ir.Range{Index: x, Lo: start, Hi: ir.Min(ir.Plus(start, lower.ShortSum*span), end), Step: ir.Int(span)})
		})
	})
	inParts(b, single, func(parts []*ir.Var) {
		rest := b.Let(x.Name+"_rest", ir.Mod(count, ir.Int(lanes)))
		b.Gather(single, parts, ir.Range{Index: x, Lo: end, Hi: ir.Sub(row.Hi, rest), Step: ir.Int(lanes)})
		b.If(ir.Less(ir.Int(0), rest), func(b *lower.Block) {
			for i, term := range b.Values(lastTerms(single, x, row.Hi, rest)...) {
				b.Assign(parts[i], lower.Combine(single[i], parts[i].Ref(), term))
			}
		})
	})
}

// lastTerms returns the terms of vector reductions along x for the vector that stops at end, of which only the last few lanes count.
func lastTerms(group []*ir.Expr, x *ir.Var, end, few *ir.Expr) []*ir.Expr {
	lanes := group[0].Lanes
	back, terms := ir.Substitute(map[*ir.Var]*ir.Expr{x: ir.Plus(end, -lanes)}), make([]*ir.Expr, len(group))
	for i, e := range group {
		if terms[i] = back(e.Args[0]); e.Op == ir.OpSum || e.Op == ir.OpProduct {
			mask := loop.MaskType(e.Type)
			fresh := ir.New(ir.OpGe, mask, loop.Intrinsic(loop.Iota, mask, lanes), lower.Splat(ir.Convert(mask, ir.Sub(ir.Int(lanes), few)), lanes))
			terms[i] = ir.New(ir.OpSelect, e.Type, fresh, terms[i], lower.Splat(ir.Identity(e.Op, e.Type), lanes))
		}
	}
	return terms
}

// inPairs computes a light sum that has no vector form, such as that of a sparse row, two terms at a time. It returns nil for any other.
func inPairs(b *lower.Block, group []*ir.Expr) []*ir.Expr {
	e := group[0]
	if len(group) > 1 || len(e.Ranges) > 1 || e.Op != ir.OpSum || len(slices.Collect(ir.Walk(e.Args[0]))) > lightTerm || ir.Contains(e.Args[0], ir.IsReduction) {
		return nil
	}
	r := e.Ranges[0]
	r.Lo, r.Hi = b.Let(r.Index.Name+"_lo", r.Lo), b.Let(r.Index.Name+"_hi", r.Hi)
	pair := []*ir.Expr{e, e.With(lower.Shift(map[*ir.Var]int64{r.Index: 1})(e.Args[0]))}
	totals, end := b.Totals(pair), b.Let(r.Index.Name+"_even", ir.Sub(r.Hi, ir.Mod(r.Count(), ir.Int(2))))
	b.Gather(pair, totals, ir.Range{Index: r.Index, Lo: r.Lo, Hi: end, Step: ir.Int(2)})
	b.Gather(group, totals[:1], ir.Range{Index: r.Index, Lo: end, Hi: r.Hi})
	return []*ir.Expr{ir.Convert(e.Type, lower.Combine(e, totals[0].Ref(), totals[1].Ref()))}
}

// acrossLanes joins the lanes of v as the reduction e does, half with half.
func acrossLanes(b *lower.Block, e, v *ir.Expr) *ir.Expr {
	for v.Lanes > 0 {
		v = b.Let("lanes", v)
		v = lower.Combine(e, lanesOf(v, 0, v.Lanes/2), lanesOf(v, v.Lanes/2, v.Lanes/2))
	}
	return v
}

// sharedTotal is a reduction of which threads can each take a slice along one range, and that is needed if when holds.
type sharedTotal struct {
	reduction, when *ir.Expr
	axis            int
}

// sharable lists the reductions of a sweep of one point that need none of each other and can be shared.
func (t *target) sharable(s *ir.Sweep) []sharedTotal {
	probe := &nest{target: t, sweep: s}
	reached, taken := lower.Strict(probe.unconditional(s)...), map[*ir.Expr]bool{}
	var all []sharedTotal
	for e := range ir.Walk(s.PointExprs()...) {
		when, reduction := ir.Truth(true), e
		if e.Op == ir.OpSelect && e.Args[2].Op == ir.OpFault && onHost(e.Args[0]) {
			when, reduction = e.Args[0], e.Args[1]
		}
		if !reached[e] || !reduction.Op.IsReduction() || ir.Contains(reduction, func(n *ir.Expr) bool { return taken[n] }) {
			continue
		}
		axis := max(slices.IndexFunc(reduction.Ranges, func(r ir.Range) bool { return r.Count().Op != ir.OpConst }), 0)
		if r := reduction.Ranges[axis]; onHost(r.Lo) && onHost(r.Hi) {
			all, taken[reduction] = append(all, sharedTotal{reduction, when, axis}), true
		}
	}
	return all
}

// shareReductions lowers a sweep of one point whose reductions are worth sharing among threads: each thread
// reduces a slice, and the point joins their results. It reports whether s has such reductions.
func (t *target) shareReductions(b *lower.Builder, s *ir.Sweep) bool {
	if len(s.Ranges) > 0 {
		return false
	}
	probe := &nest{target: t, sweep: s, lanes: max(t.vectorBytes/8, 1)}
	part := ir.Range{Index: &ir.Var{Name: "part", Type: ir.I64, Role: ir.Index}, Lo: ir.Int(0)}
	parts := &ir.Var{Name: "parts", Type: ir.I64}
	part.Hi = parts.Ref()
	first := &ir.Sweep{Ranges: []ir.Range{part}, Pos: s.Pos}
	joined := map[*ir.Expr]*ir.Expr{}
	var fields []*ir.Field
	for _, total := range t.sharable(s) {
		reduction, when, axis := total.reduction, total.when, total.axis
		sliced := reduction.With(reduction.Args...)
		sliced.Ranges = slices.Clone(reduction.Ranges)
		sliced.Ranges[axis] = slice(reduction.Ranges[axis], part.Index.Ref(), part.Hi)
		field := &ir.Field{Name: "partial", Elem: reduction.Type, Axes: []ir.Axis{{Extent: part.Hi}}}
		value := ir.Select(when, sliced, ir.Identity(reduction.Op, reduction.Type))
		first.Stores = append(first.Stores, ir.Store{Field: field, Subs: []*ir.Expr{part.Index.Ref()}, Value: value})
		joined[reduction] = &ir.Expr{Op: reduction.Op, Type: reduction.Type, Ranges: first.Ranges, Args: []*ir.Expr{field.At(part.Index.Ref())}}
		fields = append(fields, field)
	}
	if len(fields) == 0 {
		return false
	}
	b.Emit(&loop.Define{Var: parts, Value: b.Value(t.threadsBeside(b, probe.work()))})
	for _, f := range fields {
		b.Emit(&loop.Alloc{Var: b.Pointer(f), Extents: f.Extents()})
	}
	slicer := t.newNest(b, first, b.Facts, false)
	b.Emit(&loop.Parallel{Threads: part.Hi, Body: b.Build(func(b *lower.Block) {
		slicer.call(b, slicer.best, []ir.Range{slice(part, intrinsic(loop.Thread), intrinsic(loop.Threads))}, nil)
	})})
	slicer.sweep, slicer.unroll = s, nil
	slicer.describe(b, loop.Nest{})
	joiner := t.newNest(b, lower.Replace(joined).Sweep(s), b.Facts, false)
	joiner.call(b.Block, joiner.best, nil, nil)
	for range fields {
		b.Emit(&loop.Release{})
	}
	return true
}
