package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// patch is a sweep over a small rectangle, for which the set-up of a nest's rows would cost too much.
type patch struct {
	host         *lower.Builder
	sweep        *ir.Sweep
	down, across ir.Range
	lanes        int
}

// emit computes the patch: in whole vectors along its rows, or else along its columns, and what is left
// one point at a time.
func (p patch) emit(b *lower.Block) {
	rows, columns := p.down, p.across // what vectors cover
	columns.Hi, columns.Step = b.Let("whole", p.wholeEnd(columns)), ir.Int(p.lanes)
	groups := groupStores(p.sweep.Stores, p.across.Index)
	along, against := p.survey(p.across.Index), p.survey(p.down.Index)
	switch {
	case groups != nil && along != nil:
		b.Ranges([]ir.Range{rows, columns}, func(b *lower.Block) {
			bypass := slices.Repeat([]*ir.Expr{ir.Truth(false)}, len(groups))
			storeVectors(along.vectoriser(p.host, b, p.lanes), groups, 1, ir.Truth(true), bypass)
		})
	case groups != nil && against != nil && len(p.sweep.Stores) == 1 && p.sweep.Stores[0].Field.Elem.IsReal():
		rows.Hi, rows.Step = b.Let("whole_rows", p.wholeEnd(rows)), ir.Int(p.lanes)
		b.Ranges([]ir.Range{columns, rows}, func(b *lower.Block) { p.square(b, against) })
	default:
		rows.Hi = rows.Lo
	}
	rest := func(b *lower.Block) {
		b.Range(p.down, func(b *lower.Block) {
			left := p.across
			left.Lo = ir.Select(ir.Less(p.down.Index.Ref(), rows.Hi), columns.Hi, left.Lo)
			b.Range(left, func(b *lower.Block) { b.Point(p.sweep, p.host.Write) })
		})
	}
	b.If(ir.Any(ir.Less(rows.Hi, p.down.Hi), ir.Less(columns.Hi, p.across.Hi)), rest)
}

func (p patch) wholeEnd(r ir.Range) *ir.Expr {
	return ir.Sub(r.Hi, ir.Mod(ir.Sub(r.Hi, r.Lo), ir.Int(p.lanes)))
}

// survey examines the stored values along x. It returns nil unless all of them have a vector form.
func (p patch) survey(x *ir.Var) *survey {
	roots := values(p.sweep.Stores)
	unsafe := map[*ir.Expr]bool{}
	for e := range ir.Walk(roots...) {
		if e.Op.IsLazy() && (e.Op != ir.OpSelect || ir.Uses(e.Args[0], x)) {
			for _, arm := range e.Args[1:] {
				unsafe[arm] = !lower.AllHarmless(arm)
			}
		}
	}
	s := newSurvey(x, roots, func(e *ir.Expr) bool { return !unsafe[e] })
	if len(s.byLane) > 0 || len(p.sweep.Values) > 0 {
		return nil
	}
	return s
}

// square computes as many columns as a vector has lanes, and turns them into rows.
func (p patch) square(b *lower.Block, columns *survey) {
	st := p.sweep.Stores[0]
	column := columns.vectoriser(p.host, b, p.lanes).stored(st.Value)
	vectors := make([]*ir.Expr, p.lanes)
	for i := range vectors {
		vectors[i] = b.Let("column", lower.Shift(map[*ir.Var]int64{p.across.Index: int64(i)})(column))
	}
	for i, row := range interleaved(vectors) {
		subs := lower.Shift(map[*ir.Var]int64{p.down.Index: int64(i)}).List(st.Subs)
		b.Store(p.host.Pointer(st.Field).Ref(), lower.Offset(st.Field, subs), row)
	}
}
