package cpu

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// unalignedVectors is the longest row for which alignment gains less than the vector that it adds.
const unalignedVectors = 3

// rows builds the vector workers of a nest.
//
// A row is one loop over vectors that are aligned with its first store, whose ends are stored in part.
// So that this loop may read whole vectors there too, it either roams, reading cells of neighbouring rows
// that it then ignores, or it moves its first and last vectors inwards.
type rows struct {
	*nest
	in *interior
	// inner is the sweep as it is in the interior.
	inner *ir.Sweep
	// single is the survey of its values.
	single *survey
	// skip, if set, is the part of the mask that is the same along a row.
	skip  *ir.Expr
	safe  func(*ir.Expr) bool
	roams bool
	// alone says that the sweep passes over memory by itself, and does not find its cells in the tiles of a time loop.
	alone bool
	// reaches is set if the loop roams.
	reaches []*reach
}

// vectorRows returns the builder of the nest's vector workers, or nil if scalar code serves better.
func (n *nest) vectorRows() *rows {
	if n.vectorBytes == 0 || len(n.sweep.Ranges) > len(n.box) || len(n.sweep.Stores) == 0 {
		return nil
	}
	if !n.plain {
		if s, ends := withoutRules(n.sweep, n.box[len(n.box)-1]); ends != nil {
			if r := n.rowsOf(s, ends); r != nil && r.roams && len(r.single.byLane) == 0 && !r.single.reduces() {
				return r
			}
		}
	}
	return n.rowsOf(n.sweep, nil)
}

// rowsOf returns the builder for a form of the nest's sweep, or nil.
func (n *nest) rowsOf(s *ir.Sweep, ends *ends) *rows {
	r := &rows{nest: n}
	r.in, r.inner = n.interior(s)
	if len(r.inner.Values) > 0 || slices.ContainsFunc(r.inner.Stores, func(st ir.Store) bool { return st.Accumulate || st.Guard != nil }) {
		return nil
	}
	r.inner = ir.Share().Sweep(r.inner)
	r.safe = r.in.speculable(lower.Strict(n.unconditional(r.inner)...))
	if !r.blend() || groupStores(r.inner.Stores, r.in.x) == nil {
		return nil
	}
	r.safe = r.in.speculable(lower.Strict(n.unconditional(r.inner)...))
	r.single = survey{x: r.in.x, gathers: !n.plain, ends: ends}.of(values(r.inner.Stores), r.safe)
	if !r.single.pays() {
		return nil
	}
	if in, short, safe := n.shortened(r.in, r.inner, r.safe); in != nil {
		if single := r.single.of(values(short.Stores), safe); single.widest() < r.single.widest() && len(single.byLane) <= len(r.single.byLane) {
			r.in, r.inner, r.safe, r.single = in, short, safe, single
		}
	}
	r.roams = r.roam()
	return r
}

func values(stores []ir.Store) []*ir.Expr {
	all := make([]*ir.Expr, len(stores))
	for i, st := range stores {
		all[i] = st.Value
	}
	return all
}

// blend replaces the mask by storing each cell's old value where it is off. It reports whether that is
// safe: every point must own its cells and be able to read all that it needs, masked or not.
func (r *rows) blend() bool {
	s := r.inner
	if s.Mask == nil {
		return true
	}
	var along, across []*ir.Expr
	for _, c := range conjuncts(s.Mask) {
		if (len(along) == 0 || !lower.CanFault(s.Mask)) && r.in.perRow(c) {
			across = append(across, c)
		} else {
			along = append(along, c)
		}
	}
	if len(across) > 0 {
		r.skip = ir.All(across...)
	}
	unmasked := *s
	unmasked.Mask = nil
	for i, st := range s.Stores {
		old := st.Field.At(st.Subs...)
		if !r.safe(st.Value) || !r.safe(old) {
			return false
		}
		unmasked.Stores[i].Value = ir.Select(ir.All(along...), st.Value, old)
	}
	r.inner = &unmasked
	return len(along) == 0 || !lower.CanFault(s.Mask) && ownsCells(&unmasked, r.box)
}

// ownsCells reports whether the subscripts of s alone show that no two stores meet, at any points of box.
func ownsCells(s *ir.Sweep, box []ir.Range) bool {
	indices := ir.Indices(box)
	for i, st := range s.Stores {
		for _, index := range indices {
			alone := func(sub *ir.Expr) bool {
				coef, rest, ok := ir.LinearOf(sub).Split(index)
				return ok && coef != 0 && !ir.Uses(rest.Expr(), indices...)
			}
			if !slices.ContainsFunc(st.Subs, alone) {
				return false
			}
		}
		for _, other := range s.Stores[:i] {
			apart := other.Field != st.Field
			for axis := 0; !apart && axis < len(st.Subs); axis++ {
				d, ok := ir.Distance(st.Subs[axis], other.Subs[axis])
				apart = ok && d != 0 && !ir.Uses(st.Subs[axis], indices...)
			}
			if !apart {
				return false
			}
		}
	}
	return true
}

// roam finds how far each row reaches into its fields, and reports whether that is known ahead of the row.
func (r *rows) roam() bool {
	var reaches []*reach
	profiles := map[*ir.Field]bool{}
	atStart := ir.Substitute(map[*ir.Var]*ir.Expr{r.in.x: ir.Int(0)})
	for _, cell := range append(r.single.loads(), lower.Targets(r.inner.Stores)...) {
		step, _ := stride(cell.Field, cell.Args, r.in.x)
		subs := atStart.List(cell.Args)
		if step <= 0 || slices.ContainsFunc(subs, func(e *ir.Expr) bool { return !r.in.perRow(e) }) {
			return false
		}
		if r.isProfile(cell) {
			profiles[cell.Field] = true
			continue
		}
		i := slices.IndexFunc(reaches, func(other *reach) bool {
			return other.stride == step && slices.EqualFunc(other.field.Extents(), cell.Field.Extents(), ir.Equal)
		})
		if i < 0 {
			i, reaches = len(reaches), append(reaches, &reach{cell.Field, step, slices.Clone(subs), slices.Clone(subs)})
		}
		reaches[i].include(subs, subs)
	}
	r.reaches, r.single.profiles = reaches, profiles
	return true
}

// isProfile reports whether all rows load the same cells, such as weights along the row.
func (r *rows) isProfile(cell *ir.Expr) bool {
	outer := ir.Indices(r.box[:len(r.box)-1])
	return !r.plain && len(outer) > 0 && !ir.Uses(cell, outer...) && cell.Type.Size() > 1 && !r.single.packed[cell] &&
		!slices.ContainsFunc(r.inner.Stores, func(st ir.Store) bool { return st.Field == cell.Field })
}

// reach bounds the subscripts at which a row, at x = 0, touches fields of one shape with one stride.
type reach struct {
	field       *ir.Field
	stride      int64
	least, most []*ir.Expr
}

func (r *reach) include(least, most []*ir.Expr) {
	for axis := range least {
		r.least[axis], r.most[axis] = ir.Min(r.least[axis], least[axis]), ir.Max(r.most[axis], most[axis])
	}
}

// room returns the interior of blk, narrowed until whole vectors around it lie inside their fields.
// That leaves out only a few cells of a field's first and last rows.
func (r *rows) room(blk *block) *interior {
	in := r.in.across(blk.rows)
	margin := (blk.vectors+min(len(blk.windows), 1))*r.lanes + 1
	for _, first := range r.reaches {
		all := &reach{first.field, first.stride, slices.Clone(first.least), slices.Clone(first.most)}
		for _, row := range blk.rows {
			all.include(row.List(first.least), row.List(first.most))
		}
		before, after := lower.Offset(all.field, all.least), ir.Sub(all.field.Cells().Named("cells"), lower.Offset(all.field, all.most))
		in.lo = append(in.lo, ir.Sub(ir.Int(margin), ir.Div(before, ir.Int(all.stride))))
		in.hi = append(in.hi, ir.Plus(ir.Div(after, ir.Int(all.stride)), -margin))
	}
	return in
}

// build makes the workers: one for single rows, and one for blocks of rows if that is faster.
func (r *rows) build(mayStream bool) {
	size := r.single.widest()
	for _, st := range r.inner.Stores {
		size = max(size, st.Field.Elem.Size())
	}
	if !r.plain {
		if r.single.small = r.single.byteLanes(groupStores(r.inner.Stores, r.in.x)); r.single.small != ir.Void {
			size = r.single.small.Size()
		}
	}
	r.lanes, r.alone = r.vectorBytes/size, mayStream || r.stepAxis() >= 0
	single := r.blockOf(slices.Repeat([]int{1}, len(r.box)))
	if mayStream && r.streamable(single) {
		r.stream = &ir.Var{Name: "stream", Type: ir.Bool}
	}
	r.best = r.rowWorker(single, nil)
	if r.stream != nil {
		r.streaming = r.best
	}
	if best := r.choose(single); best != single {
		r.best.Name = r.name("row")
		r.best = r.rowWorker(best, r.best)
		if wide := r.widened(best); wide != nil {
			r.best.Name = r.name("narrow")
			r.best = r.rowWorker(wide, r.best)
		}
	}
}

// rowWorker returns the worker for blk, which leaves to rest the rows that fill no block.
func (r *rows) rowWorker(blk *block, rest *loop.Func) *loop.Func {
	last := len(r.box) - 1
	how := fmt.Sprintf("in vectors of %d", r.lanes)
	if len(blk.rows) > 1 {
		how += fmt.Sprintf(", %d rows at a time", len(blk.rows))
	}
	var axis func(b *lower.Block, i int)
	axis = func(b *lower.Block, i int) {
		if i == last {
			r.blockRow(b, blk, rest)
			return
		}
		whole, size := r.part[i], ir.Int(blk.shape[i])
		if size.Is(1) {
			b.Range(whole, func(b *lower.Block) { axis(b, i+1) })
			return
		}
		singly := func(lo, hi *ir.Expr) {
			left := slices.Concat(r.block(blk.shape, i), []ir.Range{{Lo: lo, Hi: hi}}, r.part[i+1:])
			b.If(ir.Less(lo, hi), func(b *lower.Block) { r.call(b, rest, left, nil) })
		}
		start, stop := whole.Lo, whole.Hi
		if inner := blk.inner[i]; inner != whole {
			start = b.Let(whole.Index.Name+"_start", ir.Min(inner.Lo, whole.Hi))
			stop = b.Let(whole.Index.Name+"_stop", ir.Max(inner.Hi, start))
		}
		if blk.transposes && !r.readsOwnFields() { // so the last square may go over some rows again
			stop = b.Let(whole.Index.Name+"_end", ir.Select(ir.Less(ir.Sub(stop, start), size), start, stop))
			singly(whole.Lo, start)
			b.For(whole.Index.Name+"_next", start, stop, size, func(b *lower.Block, next *ir.Expr) {
				b.Emit(&loop.Define{Var: whole.Index, Value: ir.Min(next, ir.Sub(stop, size))})
				axis(b, i+1)
			})
			singly(stop, whole.Hi)
			return
		}
		end := b.Let(whole.Index.Name+"_end", ir.Sub(stop, ir.Mod(ir.Sub(stop, start), size)))
		singly(whole.Lo, start)
		b.Range(ir.Range{Index: whole.Index, Lo: start, Hi: end, Step: size}, func(b *lower.Block) { axis(b, i+1) })
		singly(end, whole.Hi)
	}
	r.unroll = slices.Clone(blk.shape)
	r.unroll[last] *= r.lanes
	if r.turns = len(r.single.packed) * r.lanes; blk.transposes {
		r.turns = len(r.single.packed) * bits.Len(uint(r.lanes))
	}
	return r.worker("", how, func(b *lower.Block) {
		if rest != nil && !r.roams && blk.shape[last] > 1 {
			b.If(ir.Less(r.part[last].Count(), ir.Int(r.unroll[last])), func(b *lower.Block) {
				r.call(b, rest, r.part, nil)
				b.Emit(&loop.Return{})
			})
		}
		axis(b, 0)
		if rest == nil && r.stream != nil {
			b.If(r.stream.Ref(), func(b *lower.Block) { effect(b, loop.Drain) })
		}
	})
}

func (r *rows) blockRow(b *lower.Block, blk *block, rest *loop.Func) {
	least := 1
	if !r.roams {
		least = r.unroll[len(r.box)-1]
	}
	row := func(b *lower.Block) {
		in := r.room(blk)
		b.Hoist(slices.Concat(in.lo, in.hi))
		r.withEdges(b, in, blk.shape, least, func(b *lower.Block, row ir.Range) {
			r.vectorLoop(b, blk, row, rest == nil && r.stream != nil)
		})
	}
	if r.skip == nil || !lower.CanFault(r.sweep.Mask) {
		b.If(r.skip, row)
		return
	}
	// A row that is skipped in its interior may still fault at its edges.
	b.IfElse(r.skip, row, func(b *lower.Block) {
		r.call(b, r.general, append(r.block(blk.shape, len(r.box)-1), r.part[len(r.box)-1]), nil)
	})
}

// vectorLoop emits the loop along the interior of a block of rows.
func (r *rows) vectorLoop(b *lower.Block, blk *block, row ir.Range, streams bool) {
	x, span := row.Index, r.unroll[len(r.box)-1]
	b.Hoist(values(blk.stores), x)
	groups := groupStores(blk.stores, x)
	at := func(position *ir.Expr) ir.Rewriter { return ir.Substitute(map[*ir.Var]*ir.Expr{x: position}) }
	misalignment := func(g storeGroup, position *ir.Expr) *ir.Expr {
		return intrinsic(loop.Misalignment, at(position)(g.address(r.host, 0)), ir.Int(r.lanes))
	}
	start := row.Lo
	if len(groups[0]) == 1 && !blk.transposes && !blk.overlaps {
		short := ir.All(ir.Truth(!r.plain), ir.Compare(ir.OpLe, ir.Sub(row.Hi, row.Lo), ir.Int(unalignedVectors*r.lanes)))
		start = b.Let(x.Name+"_start", ir.Select(short, row.Lo, ir.Sub(row.Lo, misalignment(groups[0], row.Lo))))
	}
	past := make([]*ir.Expr, len(groups))
	for i, g := range groups {
		if past[i] = ir.Truth(false); streams {
			past[i] = b.Let("bypass", ir.All(r.stream.Ref(), ir.Compare(ir.OpEq, misalignment(g, start), ir.Int(0))))
		}
	}
	kept := &registers{windows: blk.windows, at: func(b *lower.Block, windows []*window, position *ir.Expr) []*ir.Expr {
		s, moved := blk.survey.including(windows), at(position)
		all := make([]*ir.Expr, len(windows))
		for i, w := range windows {
			v := s.vectoriser(r.host, b, r.lanes)
			v.behind, v.ahead = -slices.Min(w.shifts), slices.Max(w.shifts)
			all[i] = moved(v.of(w.value))
		}
		return b.Values(all...)
	}}
	kept.fill(b, start, r.lanes)
	steps := ir.Range{Index: x, Lo: start, Hi: row.Hi, Step: ir.Int(span)}
	if !r.roams {
		steps.Index = &ir.Var{Name: x.Name + "_next", Type: ir.I64, Role: ir.Index}
	}
	enter := func(b *lower.Block) *vectoriser {
		v := blk.survey.vectoriser(r.host, b, r.lanes)
		v.first, v.end, v.behind = ir.Sub(row.Lo, x.Ref()), ir.Sub(row.Hi, x.Ref()), span-r.lanes
		if next := steps.Index.Ref(); !r.roams {
			b.Emit(&loop.Define{Var: x, Value: ir.Between(next, row.Lo, ir.Plus(row.Hi, -span))})
			v.first, v.end = ir.Sub(ir.Max(next, row.Lo), x.Ref()), ir.Sub(ir.Min(ir.Plus(next, span), row.Hi), x.Ref())
		}
		return v
	}
	fetch := func(v *vectoriser) {
		if r.alone && !r.plain && !blk.transposes && !blk.survey.reduces() {
			r.fetchAhead(v.block, blk, past[0])
		}
	}
	r.hot = r.gathering(b, blk, steps, enter, fetch, func(v *vectoriser) {
		advance := kept.open(v)
		full := ir.All(atLeast(steps.Index.Ref(), row.Lo), ir.Compare(ir.OpLe, ir.Plus(steps.Index.Ref(), span), row.Hi))
		storeVectors(v, groups, blk.vectors, full, past)
		advance()
	}).Body
}

// streamable reports whether the stores of blk may bypass the caches: they fill whole vectors of fields
// that the sweep does not read.
func (r *rows) streamable(blk *block) bool {
	if r.Stream == lower.Off || r.plain && r.Stream == lower.Auto || blk.survey.reduces() {
		return false
	}
	return !r.readsOwnFields() && !slices.ContainsFunc(blk.stores, func(st ir.Store) bool { return st.Field.Elem.Size()*r.lanes < 16 })
}

// readsOwnFields reports whether the sweep, or its blended interior, reads a field that it writes.
func (r *rows) readsOwnFields() bool {
	return ir.AnyNode(func(e *ir.Expr) bool {
		return ir.IsLoad(e) && slices.ContainsFunc(r.inner.Stores, func(st ir.Store) bool { return r.host.Pointer(st.Field) == r.host.Pointer(e.Field) })
	}, slices.Concat(values(r.inner.Stores), r.sweep.PointExprs())...)
}
