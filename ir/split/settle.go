package split

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// task is a sweep that touches split fields only near its places.
type task struct {
	*ir.Sweep
	facts analysis.Facts
	// places is nil along a cut whose parts all do the same.
	places []*place
	// needs lists the halos that its reads take.
	needs halos
	// partial says that the places are those of the terms of a reduction, which is the value of the one store.
	partial bool
	// isRecord says that it is the sweep of a [record].
	isRecord bool
}

// block takes the first step for a block.
func (s *splitter) block(body []ir.Stmt, known analysis.Facts) []ir.Stmt {
	var result code
	for _, stmt := range body {
		switch stmt := stmt.(type) {
		case *ir.Sweep:
			result.add(s.sweep(stmt, known)...)
		case *ir.Repeat:
			result.add(s.loop(stmt, known)...)
		case *ir.If:
			cond := s.hostValue(&result, stmt.Cond, stmt.Pos, known)
			result.add(&ir.If{Cond: cond, Then: s.block(stmt.Then, known.Branch(cond)), Else: s.block(stmt.Else, known.Branch(ir.Not(cond))), Pos: stmt.Pos})
		default:
			s.note(stmt)
			result.add(pass.MapExprs(stmt, func(e *ir.Expr) *ir.Expr { return s.hostValue(&result, e, e.Pos, known) }))
		}
		known = known.After(stmt)
	}
	return result
}

// note learns from a statement that holds no other.
func (s *splitter) note(stmt ir.Stmt) {
	switch stmt := stmt.(type) {
	case *ir.Let:
		if stmt.Var.Type == ir.I64 && isHostValue(stmt.Value) {
			s.lets[stmt.Var] = ir.Substitute(s.lets)(stmt.Value)
		}
	case *ir.Call:
		s.loose = true
		for _, arg := range stmt.Args {
			if s.cutsOf(arg.Field) != 0 {
				why := fmt.Sprintf("this call cannot be split over ranks: %s sees %s under another shape, or passes it on without end", stmt.Kernel.Name, arg.Field.Name)
				panic(&obstacle{Fault: &ir.Fault{Pos: stmt.Pos, Message: why}, field: arg.Field})
			}
		}
	}
}

// loop takes the first step for r.
func (s *splitter) loop(r *ir.Repeat, known analysis.Facts) []ir.Stmt {
	var result code
	loop := *r
	loop.Range = ir.Rewriter(func(e *ir.Expr) *ir.Expr { return s.hostValue(&result, e, r.Pos, known) }).Ranges([]ir.Range{r.Range})[0]
	if deep := s.deepen(loop, known); deep != nil {
		return append(result, deep...)
	}
	known = known.Loop(r)
	loop.Body = s.block(r.Body, known)
	if r.Until != nil {
		loop.Until = s.hostValue((*code)(&loop.Body), r.Until, r.Pos, known)
	}
	return append(result, &loop)
}

// hostValue returns e as every rank can evaluate it, and adds to out the statements that this takes.
func (s *splitter) hostValue(out *code, e *ir.Expr, pos ir.Pos, known analysis.Facts) *ir.Expr {
	s.survey(&ir.Sweep{Values: []*ir.Expr{e}})
	f := s.newFrame(out, pos, known)
	settled := f.settle(e, path{})
	if !s.cautious || !ir.AnyNode(func(n *ir.Expr) bool { return n.Op == ir.OpLoad && s.written[n.Field] }, e) {
		return settled
	}
	// Ranks that took different branches would wait for each other for ever, so all take the first one's value.
	cell, all := &ir.Field{Name: "agreed", Elem: e.Type, Pos: pos}, s.allCuts()
	store := &ir.Sweep{Stores: []ir.Store{{Field: cell, Value: settled, Pos: pos}}, Pos: pos}
	out.add(&ir.Declare{Field: cell, Scratch: true}, f.task(store), s.keepOnFirst(cell, all), s.reduce(cell, ir.OpSum, all))
	return cell.At()
}

// sweep returns tasks that do what sweep does, with the statements that fill their buffers.
func (s *splitter) sweep(sweep *ir.Sweep, known analysis.Facts) []ir.Stmt {
	s.survey(sweep)
	var before, tasks code
	var written []analysis.Access
	for _, group := range s.groups(sweep, known) {
		f := s.newFrame(&before, sweep.Pos, known)
		shared := f.placeStores(group)
		f.settleSweep(group)
		f.readAhead(group, written)
		written = append(written, analysis.Writes(group)...)
		tasks.add(f.merged(group, shared)...)
	}
	if len(before) == 0 {
		return tasks
	}
	return pass.Scoped(append(before, tasks...))
}

// groups divides the stores of sweep into sweeps that have one place along each cut.
func (s *splitter) groups(sweep *ir.Sweep, known analysis.Facts) []*ir.Sweep {
	var groups []*ir.Sweep
	add := func(values []*ir.Expr, stores ...ir.Store) *ir.Sweep {
		return &ir.Sweep{Ranges: slices.Clone(sweep.Ranges), Mask: sweep.Mask, Values: values, Stores: stores, Pos: sweep.Pos}
	}
	f := s.newFrame(nil, sweep.Pos, known)
	for _, st := range sweep.Stores {
		st.Subs = slices.Clone(st.Subs)
		if i := slices.IndexFunc(groups, func(g *ir.Sweep) bool { return f.goTogether(g.Stores[0], st) }); i >= 0 {
			groups[i].Stores = append(groups[i].Stores, st)
		} else {
			groups = append(groups, add(nil, st))
		}
	}
	if len(groups) == 1 {
		groups[0].Values = slices.Clone(sweep.Values)
	} else if len(sweep.Values) > 0 || len(groups) == 0 {
		groups = slices.Insert(groups, 0, add(slices.Clone(sweep.Values)))
	}
	return groups
}

// goTogether reports whether the rank that owns the cell of one store can make the other too.
func (f *frame) goTogether(a, b ir.Store) bool {
	if f.cutsOf(a.Field) != f.cutsOf(b.Field) {
		return false
	}
	clear(f.places)
	for i, c := range f.each(f.cutsOf(a.Field)) {
		s, t := a.Subs[c.axis[a.Field]], b.Subs[c.axis[b.Field]]
		f.places[i] = f.placeAt(s, c, false)
		if !ir.Equal(s, t) && (!areClose(s, t) || f.places[i].index == nil) {
			return false
		}
	}
	return true
}

// placeStores gives the frame the places of the stores of sweep. Along a cut that does not split their fields, a sweep
// that only adds to them lies where it reads, and so does a receiver in a deep loop. It returns those cuts.
func (f *frame) placeStores(sweep *ir.Sweep) (shared cutSet) {
	if len(sweep.Stores) > 0 {
		first := &sweep.Stores[0]
		at := path{sweep.Ranges, ir.All(sweep.Mask)}
		if ir.AnyNode(ir.IsFault, first.Subs...) || ir.AnyNode(ir.IsReduction, first.Subs...) {
			at = at.under(first.Guard)
		}
		if first.Accumulate {
			shared = f.leadScatter(first, sweep.Ranges)
		}
		original := first.Subs
		first.Subs = f.anchor(first.Field, first.Subs, f.cutsOf(first.Field), at, false)
		for _, st := range sweep.Stores[1:] {
			for i, c := range f.each(f.cutsOf(st.Field)) {
				p, axis := f.places[i], c.axis[first.Field]
				if d, _ := ir.Distance(st.Subs[c.axis[st.Field]], original[axis]); d != 0 {
					p.spill = p.spill.union(reach{ir.Int(-d), ir.Int(d)})
				} else {
					st.Subs[c.axis[st.Field]] = first.Subs[axis]
				}
			}
		}
	}
	plain := len(sweep.Stores) > 0 && !sweep.Stores[0].Accumulate
	if plain && f.records == nil {
		return 0
	}
	if shared |= f.lead(sweep.PointExprs(), sweep.Ranges); plain && f.far(sweep.Exprs()...) != 0 {
		f.forget(shared)
		return 0
	}
	return shared
}

// leadScatter places an accumulation beside the cells that its subscripts read, as those of a histogram do, or else
// every rank would fetch all of them. It returns the cuts where it did, none of which splits the target.
func (f *frame) leadScatter(st *ir.Store, ranges []ir.Range) (cuts cutSet) {
	f.follow(st.Field, st.Subs, f.cutsOf(st.Field), false)
	for i := range f.each(f.lead(st.Subs, ranges)) {
		if f.places[i].index == nil { // another place may read those cells before a rank has tested this one
			f.forget(1 << i)
		} else {
			cuts |= 1 << i
		}
	}
	return cuts
}

// settleSweep changes sweep to read split fields only near the frame's places.
func (f *frame) settleSweep(sweep *ir.Sweep) {
	at := f.settleRanges(sweep.Ranges, path{})
	sweep.Mask = f.settle(sweep.Mask, at)
	at = at.under(sweep.Mask)
	sweep.Values = f.settler(at).List(sweep.Values)
	for i := range sweep.Stores {
		st := &sweep.Stores[i]
		st.Guard = f.settle(st.Guard, at)
		st.Subs, st.Value = f.settler(at.under(st.Guard)).List(st.Subs), f.settle(st.Value, at.under(st.Guard))
	}
}

// readAhead computes into buffers whatever sweep reads of the cells that earlier groups of its statement write.
func (f *frame) readAhead(sweep *ir.Sweep, written []analysis.Access) {
	changed := map[*ir.Field]bool{}
	for _, r := range analysis.Reads(sweep) {
		changed[r.Field] = changed[r.Field] || slices.ContainsFunc(written, func(w analysis.Access) bool {
			return w.Field == r.Field && f.facts.Overlap(sweep.Ranges, w, r) != analysis.Never
		})
	}
	stale := func(e *ir.Expr) bool { return e.Op == ir.OpLoad && changed[e.Field] }
	ahead := func(e *ir.Expr, at path) *ir.Expr {
		if !ir.AnyNode(stale, e) {
			return e
		}
		return f.hoist(e, at)
	}
	fixed := ir.Bounds(sweep.Ranges)
	at := path{ranges: sweep.Ranges}
	sweep.Mask = ahead(sweep.Mask, at)
	at = at.under(sweep.Mask)
	for i := range sweep.Stores {
		st := &sweep.Stores[i]
		st.Guard, fixed = ahead(st.Guard, at), append(fixed, st.Subs...)
		st.Value = ahead(st.Value, at.under(st.Guard))
	}
	for e := range ir.Walk(fixed...) {
		if stale(e) {
			f.refuse(e, "it writes %s, and also finds there which cells to write")
		}
	}
}

// merged returns the task of sweep. Along the shared cuts each rank has changed its own copy of the targets, and
// the copies are then merged: at once, or after a deep loop.
func (f *frame) merged(sweep *ir.Sweep, shared cutSet) []ir.Stmt {
	if shared == 0 || len(sweep.Stores) == 0 {
		return code{f.task(sweep)}
	}
	if f.records != nil {
		*f.records = append(*f.records, record{sweep, shared})
		return code{f.task(sweep)}
	}
	before, after := f.sums(sweep, shared)
	return slices.Concat(before, code{f.task(sweep)}, after)
}

// sums returns what must surround a sweep with which each rank along cuts adds to its own copy of the targets.
func (s *splitter) sums(sweep *ir.Sweep, cuts cutSet) (before, after code) {
	for _, target := range targets(sweep) {
		before.add(s.keepOnFirst(target, cuts))
		after.add(s.reduce(target, ir.OpSum, cuts))
	}
	return before, after
}

func targets(sweep *ir.Sweep) (fields []*ir.Field) {
	for _, st := range sweep.Stores {
		if !slices.Contains(fields, st.Field) {
			fields = append(fields, st.Field)
		}
	}
	return fields
}

// task registers sweep, which is settled in the frame.
func (f *frame) task(sweep *ir.Sweep) *ir.Sweep {
	t := &task{Sweep: sweep, facts: f.facts, places: f.places}
	rounds := slices.ContainsFunc(sweep.Stores, func(st ir.Store) bool { return st.Accumulate && st.Field.Elem.IsReal() })
	for e := range ir.Walk(sweep.Exprs()...) {
		if rounds = rounds || ir.IsReduction(e) && e.Type.IsReal(); f.cutsOf(e.Field) == 0 {
			continue
		}
		need := f.noHalo(e.Field)
		for i, c := range f.each(f.cutsOf(e.Field)) {
			need.reach[i], _ = f.near(e.Field, e.Args[c.axis[e.Field]], c, f.places[i])
		}
		t.needs = t.needs.with(need.withCorners())
	}
	f.tasks[sweep], f.loose = t, f.loose || rounds && slices.Contains(f.places, nil)
	return sweep
}
