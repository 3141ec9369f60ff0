package gpu

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// frame restates the expressions of a sweep for the cell that lies at a distance from each point.
type frame struct {
	*stage
	r      *restater
	source *lower.Stage
	at     offset
	// applies is the condition that the cell has a point.
	applies *ir.Expr
	// before holds the layers that the sweep reads, for the channels that earlier statements touched.
	before  map[*channel]*layer
	restate ir.Rewriter
}

func (r *restater) newFrame(source *lower.Stage, at offset, when *ir.Expr, entries *ir.Range, before map[*channel]*layer) *frame {
	f := &frame{stage: &stage{within: &ir.Var{Name: "within", Type: ir.Bool}}, r: r, source: source, at: at, before: before}
	values, inStep := maps.Clone(r.values), ir.Substitute(r.values)
	f.region.when, f.applies = when, f.within.Ref()
	if entries != nil {
		f.list, f.local = &list{entries: inStep.Ranges([]ir.Range{*entries})[0]}, true
	}
	for g, p := range source.Places {
		cell, coord := inStep(r.cellAt(source, g, at[g])), r.axes[g].coord.Ref()
		if p.Kind != lower.Swept && !lower.AllHarmless(ir.Unruled(cell)) { // only a sweep that has points may evaluate it
			cell = ir.Select(ir.All(when, inStep(lower.NonEmpty(source.Sweep.Ranges))), cell, ir.Int(-1))
		}
		extent := span{cell, ir.Plus(cell, 1)}
		switch p.Kind {
		case lower.Fixed:
			f.pinned[g], f.local = cell, true
		case lower.Scattered:
			cell = ir.Substitute(map[*ir.Var]*ir.Expr{r.due: ir.Truth(true)})(cell)
			extent, f.list.cells[g] = span{ir.Int(0), ir.Int(narrowLimit)}, cell
			f.applies = ir.All(f.applies, ir.Compare(ir.OpEq, coord, cell))
		case lower.Swept:
			own := source.Sweep.Ranges[p.Range]
			shift := ir.Sub(cell, own.Index.Ref())
			extent, values[own.Index] = span{ir.Add(inStep(own.Lo), shift), ir.Add(inStep(own.Hi), shift)}, ir.Sub(coord, shift)
			f.local = f.local || !spansGrid(own, r.loop.Main.Sweep.Ranges[g])
		}
		f.region.spans = append(f.region.spans, extent)
	}
	unclamp, taps, put := ir.Rewrite(dropGuardedClamps), ir.Rewrite(f.replace), ir.Substitute(values)
	f.restate = func(e *ir.Expr) *ir.Expr { return put(taps(unclamp(e))) }
	return f
}

// spansGrid guesses whether r covers most of the main stage's range: it does if both grow alike with the sizes.
func spansGrid(r, main ir.Range) bool {
	rest := ir.Sub(ir.Sub(r.Hi, r.Lo), ir.Sub(main.Hi, main.Lo))
	if short, ok := rest.Int(); ok {
		n, constant := ir.Distance(main.Hi, main.Lo)
		return !constant || -2*short < n
	}
	return !ir.Contains(rest, func(e *ir.Expr) bool { return e.Op == ir.OpVar && e.Var.Role == ir.Size })
}

// store adds a store to the stage: as the next layer of c, or as an outlet if c is nil.
func (f *frame) store(st ir.Store, c *channel) {
	cond := ir.All(f.applies, f.restate(f.source.Sweep.Mask), f.restate(st.Guard))
	st.Value = f.restate(st.Value)
	if c == nil {
		st.Guard, st.Subs = ir.All(f.r.owned.Ref(), cond), f.restate.List(st.Subs)
		f.outlets[anywhere] = append(f.outlets[anywhere], st)
		return
	}
	old := f.tap(c.after, offset{})
	if st.Accumulate {
		st.Value = ir.New(ir.OpAdd, old.Type, old, st.Value)
	}
	if !f.local {
		st.Value = f.r.byPlanes(st.Value)
	}
	if !f.local && len(st.Value.Args) > 0 {
		st.Value = st.Value.Named(c.before.name + "_new") // computed ahead of the choice, which then needs no branch
	}
	c.after = f.result(c.before.name, ir.New(ir.OpSelect, old.Type, cond, st.Value, old))
}

// dropGuardedClamps turns inside(i, n) ? a[clamp(i, n)] : b into inside(i, n) ? a[i] : b.
func dropGuardedClamps(e *ir.Expr) *ir.Expr {
	if e.Op != ir.OpSelect {
		return e
	}
	var guards []*ir.Expr
	for conds := []*ir.Expr{e.Args[0]}; len(conds) > 0; conds = conds[1:] {
		switch c := conds[0]; c.Op {
		case ir.OpAndAlso:
			conds = append(conds, c.Args...)
		case ir.OpInside:
			guards = append(guards, c)
		}
	}
	if len(guards) == 0 {
		return e
	}
	return e.With(e.Args[0], ir.Rewrite(func(n *ir.Expr) *ir.Expr {
		if n.Op == ir.OpClamp && slices.ContainsFunc(guards, func(g *ir.Expr) bool { return slices.EqualFunc(g.Args, n.Args, ir.Equal) }) {
			return n.Args[0]
		}
		return n
	})(e.Args[1]), e.Args[2])
}

// replace turns a load from a channel into taps, and keeps cells that hold no true values from reporting faults.
func (f *frame) replace(e *ir.Expr) *ir.Expr {
	if e.Op == ir.OpFault {
		return ir.Select(f.r.owned.Ref(), e, ir.Number(e.Type, 0))
	}
	if e.Op != ir.OpLoad {
		return e
	}
	along := f.r.layout(e.Field)
	if !f.r.loop.Written[e.Field] {
		if along = f.readOnlyLayout(e); along == nil {
			return e
		}
	}
	c := f.r.channel(e.Field, e.Args, along)
	l := f.before[c]
	if l == nil {
		l = c.before
	}
	at := distances(f.source, e.Args, along)
	for g := range along {
		at[g] -= f.at[g]
	}
	return f.ruled(l, e, along, at, 0)
}

// readOnlyLayout returns the axes of a field that the loop only reads along those of the grid, or nil if
// load does not follow the grid. The cell then comes straight from memory each time.
func (f *frame) readOnlyLayout(load *ir.Expr) []int {
	const near = 8
	along := make([]int, len(f.r.axes))
	for g, p := range f.source.Places {
		along[g] = slices.IndexFunc(load.Args, func(sub *ir.Expr) bool {
			if sub.Op == ir.OpWrap && f.r.axes[g].period != nil {
				sub = sub.Args[0]
			}
			d, ok := ir.Distance(sub, p.At)
			return ok && max(d, -d) <= near
		})
	}
	if f.local || !f.r.fits(load.Field, load.Args, along) {
		return nil
	}
	return along
}

// ruled returns the tap of l for load, choosing among the cells to which a clamp or a mirror along the
// axes from g on may send it.
func (f *frame) ruled(l *layer, load *ir.Expr, along []int, at offset, g int) *ir.Expr {
	if g == len(along) {
		return f.tap(l, at)
	}
	result, sub := f.ruled(l, load, along, at, g+1), load.Args[along[g]]
	if sub.Op != ir.OpClamp && sub.Op != ir.OpMirror {
		return result
	}
	touch := f.source.Touches[slices.IndexFunc(f.source.Touches, func(t *lower.Touch) bool {
		return t.Field == load.Field && ir.Equal(t.Subs[along[g]], sub)
	})]
	for d := int(touch.Lo[g]) - f.at[g]; d <= int(touch.Hi[g])-f.at[g]; d++ {
		// A mirror moves a subscript by an even number, on an axis of two cells or more.
		if d != at[g] && (sub.Op == ir.OpClamp || (d-at[g])%2 == 0) {
			other := at
			other[g] = d
			lands := ir.Compare(ir.OpEq, sub, ir.Plus(f.r.axes[g].coord.Ref(), d))
			result = ir.Select(lands, f.ruled(l, load, along, other, g+1), result)
		}
	}
	return result
}
