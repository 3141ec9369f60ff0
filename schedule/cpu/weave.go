package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// maxJammedStores is the most stores that a sweep may have for several of its points to be taken together.
const maxJammedStores = 4

// weave computes a sweep of a batch in vectors whose lanes run along the last axes of its local fields. The cells
// of other fields may lie in any pattern: they are read and written in whole vectors, and shuffled into place. Where
// one vector of points would leave gaps, as in a transposition, several are jammed together.
type weave struct {
	host  *lower.Builder
	sweep *ir.Sweep
	// counter is that of the batch's innermost loop.
	counter *ir.Var
	// loops are the sweep's ranges that lanes do not cover wholly, and inner those that they cover or cut.
	loops, inner []ir.Range
	// lanes is 1 for scalar code. A lane's number has a digit for each of inner, below its entry in spans.
	lanes int
	spans []int
	// copies is how many vectors are computed together, at consecutive values of the last of loops.
	copies int
}

// weaveFor plans s, which it computes one point at a time unless vectors suit it.
func (t *target) weaveFor(host *lower.Builder, batch *lower.Batch, s *ir.Sweep, storage map[*ir.Field]lower.Storage) *weave {
	w := &weave{host: host, sweep: lower.Stored(s, storage), counter: batch.Loops[len(batch.Loops)-1].Index, loops: s.Ranges, lanes: 1, copies: 1}
	if t.vectorBytes == 0 || !weavable(s, batch.Facts[s]) {
		return w
	}
	ranges, _ := lower.Along(s, func(f *ir.Field) bool { return storage[f].Flat != nil })
	w.takeLanes(ranges, t.vectorBytes/s.Stores[0].Field.Elem.Size())
	if w.lanes == 1 || len(s.Stores) > maxJammedStores || w.traffic().whole() {
		return w
	}
	for copies := 2; copies <= w.lanes; copies *= 2 {
		for i, r := range slices.Backward(w.loops) {
			jammed := *w
			jammed.copies, jammed.loops = copies, append(slices.Delete(slices.Clone(w.loops), i, i+1), r)
			if r.Step == nil && lower.Bound(r.Count()) >= copies && jammed.traffic().whole() {
				return &jammed
			}
		}
	}
	return w
}

// weavable reports whether s stores reals of one type, and may compute them at every point, even a masked one.
func weavable(s *ir.Sweep, known analysis.Facts) bool {
	if len(s.Stores) == 0 || slices.ContainsFunc(s.Exprs(), lower.CanFault) || analysis.ReadsField(s.Mask) {
		return false
	}
	elem := s.Stores[0].Field.Elem
	if !elem.IsReal() || slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Guard != nil || st.Field.Elem != elem }) {
		return false
	}
	proves, in := known.With(s.Ranges...).Prover(), interior{}
	for e := range ir.Walk((&ir.Sweep{Stores: s.Stores}).PointExprs()...) {
		if s.Mask != nil && !in.harmless(e, func(sub, extent *ir.Expr) bool { return proves(ir.Inside(sub, extent)) }) {
			return false
		}
	}
	return true
}

// takeLanes spreads up to so many lanes over the last of ranges, as far as their counts are constant and divide.
func (w *weave) takeLanes(ranges []ir.Range, most int) {
	w.loops = slices.Clone(w.loops)
	for _, r := range slices.Backward(ranges) {
		count, _ := r.Count().Int()
		span := min(int(count&-count), most/w.lanes)
		if count == 1 {
			continue
		}
		if span < 2 {
			return
		}
		w.inner, w.spans, w.lanes = append(w.inner, r), append(w.spans, span), w.lanes*span
		at := slices.IndexFunc(w.loops, func(other ir.Range) bool { return other.Index == r.Index })
		if span < int(count) {
			w.loops[at].Step = ir.Int(span)
			return
		}
		w.loops = slices.Delete(w.loops, at, at+1)
	}
}

// emit emits the sweep, and returns its innermost loop's body with the number of points in that.
func (w *weave) emit(k *lower.Block) (hot []loop.Stmt, points int) {
	point := func(k *lower.Block) { k.Point(w.sweep, w.host.Write) }
	body := func(k *lower.Block) {
		if w.lanes == 1 {
			point(k)
		} else {
			w.vectors(k)
		}
		hot = k.Stmts
	}
	if w.copies == 1 {
		k.Ranges(w.loops, body)
		return hot, w.lanes
	}
	last := len(w.loops) - 1
	whole, rest := w.loops[last], w.loops[last]
	whole.Step = ir.Int(w.copies)
	whole.Hi = ir.Sub(whole.Hi, ir.Mod(ir.Max(ir.Sub(whole.Hi, whole.Lo), ir.Int(0)), whole.Step))
	rest.Lo = whole.Hi
	k.Ranges(append(w.loops[:last:last], whole), body)
	k.If(ir.Less(rest.Lo, rest.Hi), func(k *lower.Block) {
		ranges := slices.Clone(w.sweep.Ranges)
		ranges[slices.Index(ir.Indices(ranges), rest.Index)] = rest
		k.Ranges(ranges, point)
	})
	return hot, w.lanes * w.copies
}

// at returns the Rewriter that moves an expression to one lane of the nth copy.
func (w *weave) at(nth, lane int) ir.Rewriter {
	moved := map[*ir.Var]*ir.Expr{}
	if nth > 0 {
		index := w.loops[len(w.loops)-1].Index
		moved[index] = ir.Plus(index.Ref(), nth)
	}
	for i, r := range w.inner {
		first := r.Index.Ref()
		if r.Count().Is(int64(w.spans[i])) {
			first = r.Lo
		}
		moved[r.Index], lane = ir.Plus(first, lane%w.spans[i]), lane/w.spans[i]
	}
	return ir.Substitute(moved)
}

// traffic finds the cells that the lanes of all the copies touch.
func (w *weave) traffic() *traffic {
	s := w.sweep
	t := newTraffic(w.lanes, lower.Varying(values(s.Stores), ir.Indices(w.inner)...))
	loads := t.loadsUnder(values(s.Stores))
	for nth := range w.copies {
		lanes := make([]ir.Rewriter, w.lanes)
		for lane := range lanes {
			lanes[lane] = w.at(nth, lane)
		}
		t.lanes = append(t.lanes, lanes)
		for _, e := range loads {
			load, when := guardedLoad(e)
			t.places[source{e, nth}] = len(t.reads.wanted)
			t.reads.add(load.Field, load.Args, when, lanes)
		}
		for _, st := range s.Stores {
			t.writes.add(st.Field, st.Subs, s.Mask, lanes)
		}
	}
	t.reads.cover()
	t.writes.cover()
	return t
}

// vectors emits the points of all the lanes and copies: every read, and then every write.
func (w *weave) vectors(k *lower.Block) {
	t := w.traffic()
	t.reads.prefetch(w.host, k, w.counter)
	t.writes.prefetch(w.host, k, w.counter)
	loaded := t.reads.load(w.host)
	var results []*ir.Expr
	for nth, lanes := range t.lanes {
		done := map[*ir.Expr]*ir.Expr{}
		var vector ir.Rewriter
		vector = func(e *ir.Expr) *ir.Expr {
			if done[e] != nil {
				return done[e]
			}
			place, isLoad := t.places[source{e, nth}]
			switch {
			case !t.varying[e]:
				done[e] = lower.Splat(lanes[0](e), w.lanes)
			case isLoad && loaded[place] != nil:
				done[e] = loaded[place]
			case isArithmetic(e):
				done[e] = ir.New(e.Op, e.Type, vector.List(e.Args)...).Named(e.Name)
			default:
				scalars := make([]*ir.Expr, w.lanes)
				for i, lane := range lanes {
					scalars[i] = lane(e)
				}
				done[e] = loop.Intrinsic(loop.Pack, e.Type, w.lanes, scalars...)
			}
			return done[e]
		}
		results = append(results, vector.List(values(w.sweep.Stores))...)
	}
	t.writes.store(w.host, k, results)
}

// isArithmetic reports whether e is an operation on reals of its own type.
func isArithmetic(e *ir.Expr) bool {
	return len(e.Args) > 0 && lower.Harmless(e) && !slices.ContainsFunc(e.Args, func(a *ir.Expr) bool { return a.Type != e.Type })
}

// guardedLoad takes apart a load, or a choice between a load and zero. It returns nil for anything else.
func guardedLoad(e *ir.Expr) (load, when *ir.Expr) {
	if e.Op == ir.OpSelect && e.Args[2].Is(0) {
		e, when = e.Args[1], e.Args[0]
	}
	if e.Op != ir.OpLoad {
		return nil, nil
	}
	return e, when
}
