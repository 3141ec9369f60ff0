package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// chains is how many vector totals hide the latency of adding to one.
const chains = 4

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
		return nil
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
	var wide []*ir.Expr     // for each copy, the group over vectors that follow those of the copy before
	var totalled []*ir.Expr // the same, in the types of the results
	v := s.vectoriser(n.host, b, lanes)
	for c := range copies {
		shift := ir.Substitute(map[*ir.Var]*ir.Expr{last.Index: ir.Plus(last.Index.Ref(), c*lanes)})
		for i, e := range group {
			wide = append(wide, ir.New(e.Op, v.of(terms[i]).Type, shift(v.of(terms[i]))))
			totalled = append(totalled, ir.New(e.Op, e.Type, wide[len(wide)-1].Args...))
		}
	}
	totals, vectors := b.Totals(group), b.Totals(totalled)
	b.Ranges(ranges[:len(ranges)-1], func(b *lower.Block) {
		lo, hi := b.Let(last.Index.Name+"_lo", last.Lo), b.Let(last.Index.Name+"_hi", last.Hi)
		at, to := in.bounds(b, lo, hi, 1)
		if !in.whole() {
			b.Gather(group, totals, ir.Range{Index: last.Index, Lo: lo, Hi: at})
		}
		count := ir.Max(ir.Sub(to, at), ir.Int(0))
		done := b.Let(last.Index.Name+"_to", ir.Select(ir.Less(count, ir.Int(lanes)), at, to))
		if span := ir.Int(copies * lanes); copies > 1 {
			long := ir.Select(ir.Less(count, ir.Mul(ir.Int(chains), span)), ir.Int(0), count)
			end := b.Let(last.Index.Name+"_end", ir.Add(at, ir.Mul(ir.Div(long, span), span)))
			b.Gather(wide, vectors, ir.Range{Index: last.Index, Lo: at, Hi: end, Step: span})
			at = end
		}
		b.Gather(stoppingAt(wide[:len(group)], last.Index, done), vectors[:len(group)], ir.Range{Index: last.Index, Lo: at, Hi: done, Step: ir.Int(lanes)})
		b.Gather(group, totals, ir.Range{Index: last.Index, Lo: done, Hi: hi})
	})
	results := make([]*ir.Expr, len(group))
	for i, e := range group {
		total := vectors[i].Ref()
		for c := 1; c < copies; c++ {
			total = lower.Combine(e, total, vectors[c*len(group)+i].Ref())
		}
		across := acrossLanes(b, e, total)
		results[i] = ir.Convert(e.Type, lower.Combine(e, totals[i].Ref(), across))
	}
	return results
}

// stoppingAt returns vector reductions along x that take no term from end on. A vector that would pass it moves back,
// and leaves out the lanes that the one before has had.
func stoppingAt(group []*ir.Expr, x *ir.Var, end *ir.Expr) []*ir.Expr {
	lanes := group[0].Lanes
	start := ir.Min(x.Ref(), ir.Plus(end, -lanes)).Named(x.Name + "_back")
	back, stopped := ir.Substitute(map[*ir.Var]*ir.Expr{x: start}), make([]*ir.Expr, len(group))
	for i, e := range group {
		term, mask := back(e.Args[0]), loop.MaskType(e.Type)
		if e.Op == ir.OpSum || e.Op == ir.OpProduct {
			fresh := ir.New(ir.OpGe, mask, loop.Intrinsic(loop.Iota, mask, lanes), lower.Splat(ir.Convert(mask, ir.Sub(x.Ref(), start)), lanes))
			term = ir.New(ir.OpSelect, e.Type, fresh, term, lower.Splat(ir.Identity(e.Op, e.Type), lanes))
		}
		stopped[i] = e.With(term)
	}
	return stopped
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
		if e.Op == ir.OpSelect && e.Args[2].Op == ir.OpFault && probe.onHost(e.Args[0]) {
			when, reduction = e.Args[0], e.Args[1]
		}
		if !reached[e] || !reduction.Op.IsReduction() || ir.Contains(reduction, func(n *ir.Expr) bool { return taken[n] }) {
			continue
		}
		axis := max(slices.IndexFunc(reduction.Ranges, func(r ir.Range) bool { return r.Count().Op != ir.OpConst }), 0)
		if r := reduction.Ranges[axis]; probe.onHost(r.Lo) && probe.onHost(r.Hi) {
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
