package split

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// cutSet has a bit for each cut.
type cutSet uint

func (s *splitter) allCuts() cutSet { return 1<<len(s.Cuts) - 1 }

// cutsOf returns the cuts that split f.
func (s *splitter) cutsOf(f *ir.Field) (set cutSet) {
	for i, c := range s.Cuts {
		if c.splits(f) {
			set |= 1 << i
		}
	}
	return set
}

func (s *splitter) each(set cutSet) iter.Seq2[int, *Cut] {
	return func(yield func(int, *Cut) bool) {
		for i, c := range s.Cuts {
			if set>>i&1 == 1 && !yield(i, c) {
				return
			}
		}
	}
}

// frame settles the expressions of one task: it moves each read that is far from the task's places into a
// buffer. The owners of the cells fill the buffer, and a reduction over the ranks gives it to all.
type frame struct {
	*splitter
	// out receives the statements that fill the buffers.
	out   *code
	pos   ir.Pos
	facts analysis.Facts
	// bound holds the cuts along which the task has a place, or is about to get one.
	places []*place
	bound  cutSet

	distant map[*ir.Expr]cutSet
	done    map[[2]*ir.Expr]*ir.Expr // by the expression and the condition that it was settled under
}

func (s *splitter) newFrame(out *code, pos ir.Pos, known analysis.Facts) *frame {
	return &frame{
		splitter: s, out: out, pos: pos, facts: known, places: make([]*place, len(s.Cuts)),
		distant: map[*ir.Expr]cutSet{}, done: map[[2]*ir.Expr]*ir.Expr{},
	}
}

func (f *frame) set(i int, p *place) {
	f.places[i], f.bound = p, f.bound|1<<i
	clear(f.distant)
}

func (f *frame) forget(cuts cutSet) {
	for i := range f.each(cuts) {
		f.set(i, nil)
	}
	f.bound &^= cuts
}

// path is where an expression is evaluated: at those points of ranges where cond holds, if that is set.
type path struct {
	ranges []ir.Range
	cond   *ir.Expr
}

func (at path) under(cond *ir.Expr) path {
	if cond == nil {
		return at
	}
	return path{at.ranges, ir.All(at.cond, cond)}
}

// far returns the cuts along which exprs read far from the frame's place.
func (f *frame) far(exprs ...*ir.Expr) (cuts cutSet) {
	for _, e := range exprs {
		found, ok := f.distant[e]
		if !ok && e != nil {
			found = f.far(e.Operands()...) | f.farLoad(e)
			f.distant[e] = found
		}
		cuts |= found
	}
	return cuts
}

func (f *frame) farLoad(e *ir.Expr) (cuts cutSet) {
	for i, c := range f.each(f.cutsOf(e.Field)) {
		if _, ok := f.near(e.Field, e.Args[c.axis[e.Field]], c, f.places[i]); !ok {
			cuts |= 1 << i
		}
	}
	return cuts
}

// splitLoads lists the reads of split fields in exprs.
func (s *splitter) splitLoads(exprs ...*ir.Expr) []*ir.Expr {
	return slices.DeleteFunc(slices.Collect(ir.Walk(exprs...)), func(e *ir.Expr) bool { return s.cutsOf(e.Field) == 0 })
}

// follow binds the frame along cuts, and gives it those places of a cell that follow an index.
func (f *frame) follow(field *ir.Field, subs []*ir.Expr, cuts cutSet, nearby bool) {
	f.bound |= cuts
	for i, c := range f.each(cuts) {
		if p := f.placeAt(subs[c.axis[field]], c, nearby); p.index != nil && f.places[i] == nil {
			f.set(i, p)
		}
	}
}

// anchor gives the frame the place of a cell along cuts, and returns the cell's subscripts, settled. The places
// that follow an index come first, since the others may be read from fields that those split.
func (f *frame) anchor(field *ir.Field, subs []*ir.Expr, cuts cutSet, at path, nearby bool) []*ir.Expr {
	f.follow(field, subs, cuts, nearby)
	subs = f.settler(at).List(subs)
	for i, c := range f.each(cuts) {
		if sub := subs[c.axis[field]]; ir.AnyNode(ir.IsReduction, sub) {
			f.refuse(field.At(subs...), "a subscript of %s holds a reduction")
		} else if f.places[i] == nil {
			f.set(i, f.placeAt(sub, c, nearby))
		}
	}
	return subs
}

// lead gives the frame a place along each cut where it has none, beside one of the reads in exprs. The place uses
// no indices but those of ranges. It returns the cuts for which it found one.
func (f *frame) lead(exprs []*ir.Expr, ranges []ir.Range) (cuts cutSet) {
	loads := f.splitLoads(exprs...)
	for i, c := range f.each(f.allCuts() &^ f.bound) {
		var best *ir.Expr
		for _, e := range loads {
			if !c.splits(e.Field) {
				continue
			}
			if sub := f.confine(e.Args[c.axis[e.Field]], ranges); sub != nil && (best == nil || slices.Compare(merit(sub), merit(best)) > 0) {
				best = sub
			}
		}
		if best != nil {
			f.set(i, f.placeAt(best, c, true))
			cuts |= 1 << i
		}
	}
	return cuts
}

// confine returns sub without the terms that use other indices than those of ranges, or nil if that is no place.
func (f *frame) confine(sub *ir.Expr, ranges []ir.Range) *ir.Expr {
	foreign := func(e *ir.Expr) bool { return ir.IsIndex(e) && !slices.Contains(ir.Indices(ranges), e.Var) }
	if ir.AnyNode(foreign, sub) {
		sum := ir.LinearOf(ir.Unruled(sub))
		sum.Terms = slices.DeleteFunc(sum.Terms, func(t ir.Term) bool { return ir.AnyNode(foreign, t.Atom) })
		if sub = sum.Expr(); !ir.AnyNode(ir.IsIndex, sub) {
			return nil
		}
	}
	if ir.AnyNode(ir.IsReduction, sub) || len(f.splitLoads(sub)) > 0 {
		return nil
	}
	return sub
}

// merit ranks the subscripts that could be a place: best is an index, as it is.
func merit(sub *ir.Expr) []int64 {
	offset := ir.LinearOf(ir.Unruled(sub)).Const
	return []int64{int64(min(len(unitIndices(sub)), 1)), ir.Truth(ir.AnyNode(ir.IsIndex, sub)).Value.Int, min(offset, -offset), ir.Truth(!sub.Op.IsRule()).Value.Int}
}

func (f *frame) settler(at path) ir.Rewriter {
	return func(e *ir.Expr) *ir.Expr { return f.settle(e, at) }
}

// settle returns e without far reads.
func (f *frame) settle(e *ir.Expr, at path) *ir.Expr {
	if f.far(e) == 0 {
		return e
	}
	key := [2]*ir.Expr{e, at.cond}
	if isTotal(e) {
		key[1] = nil
	}
	if f.done[key] == nil {
		f.done[key] = f.settleAnew(e, at)
	}
	return f.done[key]
}

// isTotal reports whether e can be made safe to evaluate on any path.
func isTotal(e *ir.Expr) bool { return !ir.AnyNode(ir.IsFault, e) && !ir.AnyNode(ir.IsReduction, e) }

func (f *frame) settleAnew(e *ir.Expr, at path) *ir.Expr {
	switch {
	case e.Op == ir.OpLoad:
		if e = e.With(f.settler(at).List(e.Args)...); f.far(e) == 0 {
			return e
		}
		return f.hoist(e, at)
	case f.isWorthHoisting(e, at):
		return f.hoist(e, at)
	case ir.IsReduction(e):
		e = e.With(e.Args...)
		e.Ranges = slices.Clone(e.Ranges)
		e.Args = []*ir.Expr{f.settle(e.Args[0], f.settleRanges(e.Ranges, at))}
		return e
	case e.Op.IsLazy():
		cond := f.settle(e.Args[0], at)
		holds, fails := at.under(cond), at.under(ir.Not(cond))
		switch e.Op {
		case ir.OpSelect:
			return e.With(cond, f.settle(e.Args[1], holds), f.settle(e.Args[2], fails))
		case ir.OpOrElse:
			return e.With(cond, f.settle(e.Args[1], fails))
		}
		return e.With(cond, f.settle(e.Args[1], holds))
	}
	return f.settler(at).Operands(e)
}

// settleRanges settles the bounds of ranges, and returns the path inside them. A rank evaluates a bound at
// points that it does not own, unless the index of a range before it has been clipped.
func (f *frame) settleRanges(ranges []ir.Range, at path) path {
	for n, r := range ranges {
		outer := f
		if len(at.ranges) == n && at.cond == nil && len(f.splitLoads(r.Lo, r.Hi)) > 0 {
			outer = f.newFrame(f.out, f.pos, f.facts)
			for i, p := range f.places {
				if p != nil && slices.Contains(ir.Indices(at.ranges), p.index) {
					outer.set(i, p)
				}
			}
		}
		ranges[n].Lo, ranges[n].Hi = outer.settle(r.Lo, at), outer.settle(r.Hi, at)
		at.ranges = append(slices.Clip(at.ranges), ranges[n])
	}
	return at
}

// isWorthHoisting reports whether the ranks should compute e where its cells are, and not just fetch those: because
// it is a reduction across a cut, or a value of several cells that one rank has.
func (f *frame) isWorthHoisting(e *ir.Expr, at path) bool {
	far, trial := f.far(e), f.newFrame(nil, f.pos, f.facts)
	for i := range f.each(f.allCuts() &^ far) {
		trial.set(i, f.places[i])
	}
	if ir.IsReduction(e) {
		trial.lead(e.Args, slices.Concat(at.ranges, e.Ranges))
		return slices.ContainsFunc(trial.places, func(p *place) bool { return p != nil && ir.Uses(p.base, ir.Indices(e.Ranges)...) })
	}
	if far&f.bound != 0 || len(f.splitLoads(e)) < 2 || ir.AnyNode(ir.IsReduction, e) {
		return false
	}
	trial.lead([]*ir.Expr{e}, at.ranges)
	return trial.far(e) == 0
}

// hoist computes e into a buffer, and returns the read of that.
func (f *frame) hoist(e *ir.Expr, at path) *ir.Expr {
	fill := &ir.Sweep{Pos: f.pos}
	fill.Ranges, fill.Mask = f.domain(e, at)
	g := f.newFrame(f.out, f.pos, f.facts)
	buffer, point := f.bufferFor(e, fill.Ranges, g)
	kept, op, inside := g.bound, ir.OpSum, path{fill.Ranges, fill.Mask}
	known := f.facts.With(fill.Ranges...)
	value := e
	switch {
	case ir.IsReduction(e):
		op = e.Op
		g.lead(append(slices.Clip(e.Args), fill.Mask), slices.Concat(fill.Ranges, e.Ranges))
	case e.Op == ir.OpLoad && isTotal(e):
		subs := ir.Rewriter(func(sub *ir.Expr) *ir.Expr { return total(sub, known) }).List(e.Args)
		value = guarded(e.With(g.anchor(e.Field, subs, f.cutsOf(e.Field)&^kept, inside, true)...), known.Prover())
	case e.Op == ir.OpLoad:
		value = e.With(g.anchor(e.Field, e.Args, f.cutsOf(e.Field)&^kept, inside, true)...)
	default:
		if isTotal(e) {
			value = total(e, known)
		}
		g.lead([]*ir.Expr{value}, fill.Ranges)
	}
	g.fillWith(fill, ir.Store{Field: buffer, Subs: point, Value: value, Pos: f.pos})
	f.out.add(&ir.Declare{Field: buffer, Scratch: true})
	if shared := g.bound &^ kept; shared != 0 {
		f.out.add(f.clear(buffer, op), fill, f.reduce(buffer, op, shared))
	} else {
		f.out.add(fill)
	}
	return buffer.At(point...)
}

// fillWith makes fill a task with one store. The places may be those of the terms of its reduction, if it has one.
func (f *frame) fillWith(fill *ir.Sweep, st ir.Store) {
	e := st.Value
	if !ir.IsReduction(e) {
		fill.Stores = []ir.Store{st}
		f.settleSweep(fill)
		f.task(fill)
		return
	}
	// Only the terms have places: the mask and the bounds are evaluated before a rank knows which it owns.
	outer := f.newFrame(f.out, f.pos, f.facts)
	for i, p := range f.places {
		if p != nil && !ir.Uses(p.base, ir.Indices(e.Ranges)...) {
			outer.set(i, p)
		}
	}
	outer.settleSweep(fill)
	st.Value = e.With(e.Args...)
	st.Value.Ranges = slices.Clone(e.Ranges)
	st.Value.Args = []*ir.Expr{f.settle(e.Args[0], outer.settleRanges(st.Value.Ranges, path{fill.Ranges, ir.All(fill.Mask)}))}
	fill.Stores = []ir.Store{st}
	f.tasks[f.task(fill)].partial = true
}

// domain returns the points at which e must be computed ahead.
func (f *frame) domain(e *ir.Expr, at path) (ranges []ir.Range, mask *ir.Expr) {
	needed := []*ir.Expr{e}
	if !isTotal(e) {
		needed = append(needed, at.cond)
	}
	var others []ir.Range
	for _, r := range slices.Backward(at.ranges) {
		if slices.Contains(varsOf(needed...), r.Index) {
			ranges, needed = slices.Insert(ranges, 0, r), append(needed, r.Lo, r.Hi)
		} else {
			others = slices.Insert(others, 0, r)
		}
	}
	if isTotal(e) {
		return ranges, nil
	}
	return ranges, optional(ir.All(pass.Occupied(others), at.cond))
}

// bufferFor returns a field with a cell of e for each point of ranges, and the subscripts of a point. The field is
// split along the cuts where the frame's place follows one of the ranges, and g takes over those places.
func (f *frame) bufferFor(e *ir.Expr, ranges []ir.Range, g *frame) (buffer *ir.Field, point []*ir.Expr) {
	buffer = &ir.Field{Name: cmp.Or(e.Name, "remote"), Elem: e.Type, Pos: f.pos}
	var read cutSet
	for _, load := range f.splitLoads(e) {
		read |= f.cutsOf(load.Field)
	}
	var whole []*ir.Expr
	for axis, r := range ranges {
		extent, sub := r.Count(), ir.Sub(r.Index.Ref(), r.Lo)
		i := slices.IndexFunc(f.places, func(p *place) bool { return p != nil && p.index == r.Index })
		switch {
		case i >= 0 && f.far(e)>>i&1 == 1, i < 0 && !isHostValue(r.Lo, r.Hi):
			f.refuseFar(e)
		case i >= 0 && f.places[i].coef == 1 && f.places[i].outside == 0 && f.places[i].period == nil && f.places[i].spill.isNowhere():
			extent, sub, f.Cuts[i].axis[buffer] = f.Cuts[i].Extent, f.places[i].base, axis
			g.set(i, f.places[i])
		case !isHostValue(r.Lo, r.Hi):
			f.refuseFar(e)
		default:
			whole = append(whole, extent)
		}
		buffer.Axes, point = append(buffer.Axes, ir.Axis{Extent: extent}), append(point, sub)
	}
	for _, c := range f.each(read & f.bound &^ g.bound) {
		if slices.ContainsFunc(whole, func(extent *ir.Expr) bool { return ir.Uses(extent, varsOf(c.Extent)...) }) {
			f.refuseFar(e) // every rank would hold as much as the grid
		}
	}
	return buffer, point
}

// refuseFar stops at the read in e that is most to blame.
func (f *frame) refuseFar(e *ir.Expr) {
	loads := f.splitLoads(e)
	if far := slices.DeleteFunc(slices.Clone(loads), func(load *ir.Expr) bool { return f.farLoad(load) == 0 }); len(far) > 0 {
		loads = far
	}
	loads = append(loads, slices.DeleteFunc(slices.Collect(ir.Walk(e)), func(n *ir.Expr) bool { return n.Op != ir.OpLoad })...)
	if analysis.ReadsField(loads[0].Args...) {
		f.refuse(loads[0], "it reads %s at places that depend on data, which any rank may hold")
	}
	f.refuse(loads[0], "it reads %s at places that are not a short, fixed distance from those that it writes")
}

// refuse stops the first step at an access. The reason has a %s for the field.
func (f *frame) refuse(access *ir.Expr, reason string) {
	pos := f.pos
	if pos.Line == 0 {
		pos = access.Pos
	}
	fault := &ir.Fault{Pos: pos, Message: "this statement cannot be split over ranks: " + fmt.Sprintf(reason, access.Field.Name)}
	panic(&obstacle{Fault: fault, field: access.Field, byData: analysis.ReadsField(access.Args...)})
}
