package gpu

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/schedule/lower"
)

// restater turns the sweeps of a time loop into the stages of a step.
type restater struct {
	*step
	loop *lower.TimeLoop
	// values holds the loop's counter and lets, in terms of the step's number.
	values map[*ir.Var]*ir.Expr
	// outlets holds the written fields that are no channels: their one store goes straight to memory.
	outlets map[*ir.Field]bool
}

// restate returns the step of a time loop. The error says, for a user, why it has none.
func restate(t *lower.TimeLoop) (*step, error) {
	if len(t.Axes) > maxAxes {
		return nil, fmt.Errorf("its grid has more than %d axes", maxAxes)
	}
	r := &restater{loop: t, outlets: map[*ir.Field]bool{}, step: &step{
		number: &ir.Var{Name: "step", Type: ir.I64}, due: &ir.Var{Name: "due", Type: ir.Bool},
		owned: &ir.Var{Name: "owned", Type: ir.Bool},
	}}
	for i, a := range t.Axes {
		if a.Obstacle != nil {
			return nil, a.Obstacle
		}
		r.axes = append(r.axes, axis{coord: &ir.Var{Name: t.Main.Sweep.Ranges[i].Index.Name, Type: ir.I64}, period: a.Period})
	}
	counter := nth(t.Repeat.Range, r.number.Ref())
	if t.Repeat.Down {
		counter = ir.Sub(ir.Plus(ir.Add(t.Repeat.Lo, t.Repeat.Hi), -1), counter)
	}
	if !harmless(counter) || !harmless(t.Repeat.Hi) {
		return nil, errors.New("its number of steps is read from a field")
	}
	r.values = map[*ir.Var]*ir.Expr{t.Repeat.Index: counter}
	if err := r.classify(); err != nil {
		return nil, err
	}
	if err := r.block(t.Repeat.Body, r.due.Ref()); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(r.channels, func(c *channel) bool { return c.written }) {
		return nil, errors.New("no step reads what the one before wrote")
	}
	r.finish()
	return r.step, nil
}

// classify makes each field that the loop writes an outlet, or checks that it can be cut into channels.
func (r *restater) classify() error {
	touches, unfit := map[*ir.Field]int{}, []*lower.Touch{}
	for _, s := range r.loop.Stages {
		for _, touch := range s.Touches {
			if touches[touch.Field]++; !r.fits(touch.Field, touch.Subs, r.layout(touch.Field)) {
				unfit = append(unfit, touch)
			}
		}
	}
	for _, touch := range unfit {
		if touches[touch.Field] > 1 {
			return fmt.Errorf("%s does not lie on the whole grid, with constant subscripts across it and the grid's period", touch.Field.Name)
		}
		r.outlets[touch.Field] = true
	}
	return nil
}

// layout returns the axis of a written field that runs along each axis of the grid, or -1.
func (r *restater) layout(f *ir.Field) []int {
	along := make([]int, len(r.axes))
	for g, a := range r.loop.Axes {
		var ok bool
		if along[g], ok = a.Of[f]; !ok {
			along[g] = -1
		}
	}
	return along
}

// fits reports whether the cells of f at subs, which run with the grid along some of its axes, are a channel.
func (r *restater) fits(f *ir.Field, subs []*ir.Expr, along []int) bool {
	for g, a := range along {
		if period := r.axes[g].period; a < 0 || slices.Contains(along[:g], a) || period != nil && !ir.Equal(period, f.Axes[a].Extent) {
			return false
		}
	}
	for a, sub := range subs {
		if !slices.Contains(along, a) && !ir.All(atMost(ir.Int(0), sub), ir.Less(sub, f.Axes[a].Extent)).Is(1) {
			return false
		}
	}
	return true
}

// channel returns the channel that holds the cell of f at subs.
func (r *restater) channel(f *ir.Field, subs []*ir.Expr, along []int) *channel {
	c := &channel{field: f, subs: slices.Clone(subs), along: along, written: r.loop.Written[f]}
	c.extents.when = ir.Truth(true)
	for g, a := range along {
		c.subs[a], c.extents.spans = r.axes[g].coord.Ref(), append(c.extents.spans, span{ir.Int(0), f.Axes[a].Extent})
	}
	for _, known := range r.channels {
		if known.field == f && slices.EqualFunc(known.subs, c.subs, ir.Equal) {
			return known
		}
	}
	c.before = &layer{f.Name, f.Elem}
	for _, sub := range c.subs {
		if n, ok := sub.Int(); ok {
			c.before.name += fmt.Sprint(n)
		}
	}
	c.after, r.channels = c.before, append(r.channels, c)
	return c
}

// block adds the stages of statements that run if when holds.
func (r *restater) block(body []ir.Stmt, when *ir.Expr) error {
	for _, s := range body {
		var err error
		if _, sweeps := s.(*ir.Sweep); !sweeps && slices.ContainsFunc(ir.ExprsOf(s), lower.CanFault) {
			return errors.New("each step checks a subscript or a divisor outside its sweeps")
		}
		switch s := s.(type) {
		case *ir.Let:
			r.values[s.Var] = ir.Substitute(r.values)(s.Value)
		case *ir.If:
			cond := ir.Substitute(r.values)(s.Cond)
			err = errors.Join(r.block(s.Then, ir.All(when, cond)), r.block(s.Else, ir.All(when, ir.Not(cond))))
		case *ir.Sweep:
			source := r.loop.Stages[slices.IndexFunc(r.loop.Stages, func(st *lower.Stage) bool { return st.Sweep == s })]
			if err = r.sweep(source, when); err != nil {
				err = fmt.Errorf("the statement at line %d %w", s.Pos.Line, err)
			}
		default:
			err = errors.New("it exchanges fields")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sweep adds one stage for each run of the sweep's stores that lie at one distance from its points.
func (r *restater) sweep(source *lower.Stage, when *ir.Expr) error {
	if err := suits(source); err != nil {
		return err
	}
	before := map[*channel]*layer{}
	for _, c := range r.channels {
		before[c] = c.after
	}
	var f *frame
	for _, st := range source.Sweep.Stores {
		at, err := r.placeOf(source, st)
		if err != nil {
			return err
		}
		var c *channel
		if !r.outlets[st.Field] {
			c = r.channel(st.Field, st.Subs, r.layout(st.Field))
		}
		if f == nil || f.at != at || c != nil && slices.Contains(f.results, c.after) {
			f = r.newFrame(source, at, when, before)
			r.stages = append(r.stages, f.stage)
		}
		f.store(st, c)
	}
	return nil
}

// suits returns why a cell cannot tell which point of the sweep is its own, or would miss its faults.
func suits(source *lower.Stage) error {
	s, swept := source.Sweep, map[int]int{}
	for _, p := range source.Places {
		switch p.Kind {
		case lower.Scattered:
			return errors.New("works at places that are listed or strided")
		case lower.Swept:
			swept[p.Range]++
		}
	}
	if len(swept) < len(s.Ranges) || slices.ContainsFunc(slices.Collect(maps.Values(swept)), func(n int) bool { return n > 1 }) {
		return errors.New("has a range that does not run along one axis of the grid")
	}
	if hasReduction(s.PointExprs()...) {
		return errors.New("holds a reduction whose length is not constant")
	}
	checks := slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return lower.CanFault(st.Guard) })
	if checks || len(s.Values) > 0 || len(s.Stores) == 0 || lower.CanFault(s.Mask) {
		return errors.New("has subscripts that must be checked at every point")
	}
	return nil
}

// placeOf returns the distance from a point to the cell that makes its store. For an outlet that is a
// cell that the point is sure to have on the grid.
func (r *restater) placeOf(source *lower.Stage, st ir.Store) (offset, error) {
	if !r.outlets[st.Field] {
		return distances(source, st.Subs, r.layout(st.Field)), nil
	}
	facts := source.Facts.With(source.Sweep.Ranges...).Assume(source.Sweep.Mask)
	for _, touch := range source.Touches {
		if r.outlets[touch.Field] {
			continue
		}
		along := r.layout(touch.Field)
		at, inside := distances(source, touch.Subs, along), true
		for g, a := range along {
			cell := r.cellAt(source, g, at[g])
			inside = inside && (cell.Op == ir.OpWrap || facts.Proves(ir.New(ir.OpInside, ir.Bool, cell, touch.Field.Axes[a].Extent)))
		}
		if inside {
			return at, nil
		}
	}
	return offset{}, fmt.Errorf("writes %s from no particular cell of the grid", st.Field.Name)
}

// cellAt returns the coordinate along axis g that lies d beyond a point's.
func (r *restater) cellAt(source *lower.Stage, g, d int) *ir.Expr {
	p := source.Places[g]
	if period := r.axes[g].period; period != nil && p.Kind == lower.Fixed {
		return ir.New(ir.OpWrap, ir.I64, ir.Plus(unruled(p.At), d), period)
	}
	return ir.Plus(p.At, d)
}

// distances returns how far the cell at subs lies from a point's place, before any boundary rule.
func distances(source *lower.Stage, subs []*ir.Expr, along []int) (at offset) {
	for g, a := range along {
		d, _ := ir.Distance(unruled(subs[a]), unruled(source.Places[g].At))
		at[g] = int(d)
	}
	return at
}

func unruled(sub *ir.Expr) *ir.Expr {
	if sub.Op.IsRule() {
		return sub.Args[0]
	}
	return sub
}

// frame restates the expressions of a sweep for the cell that lies at a distance from each point.
type frame struct {
	*stage
	r      *restater
	source *lower.Stage
	at     offset
	// before holds the layers that the sweep reads, for the channels that earlier statements touched.
	before  map[*channel]*layer
	restate ir.Rewriter
}

func (r *restater) newFrame(source *lower.Stage, at offset, when *ir.Expr, before map[*channel]*layer) *frame {
	f := &frame{stage: &stage{within: &ir.Var{Name: "within", Type: ir.Bool}}, r: r, source: source, at: at, before: before}
	values, inStep := maps.Clone(r.values), ir.Substitute(r.values)
	f.region.when = when
	for g, p := range source.Places {
		cell := inStep(r.cellAt(source, g, at[g]))
		if p.Kind == lower.Fixed {
			if !harmless(cell) && ir.Contains(cell, func(e *ir.Expr) bool { return analysis.ReadsField(e) || e.Op != ir.OpWrap && !lower.Harmless(e) }) {
				cell = ir.Select(ir.All(when, inStep(lower.NonEmpty(source.Sweep.Ranges))), cell, ir.Int(-1))
			}
			f.region.spans, f.pinned[g], f.local = append(f.region.spans, span{cell, ir.Plus(cell, 1)}), cell, true
			continue
		}
		own := source.Sweep.Ranges[p.Range]
		shift := ir.Sub(cell, own.Index.Ref())
		values[own.Index] = ir.Sub(r.axes[g].coord.Ref(), shift)
		f.region.spans = append(f.region.spans, span{ir.Add(inStep(own.Lo), shift), ir.Add(inStep(own.Hi), shift)})
		f.local = f.local || !spansGrid(own, r.loop.Main.Sweep.Ranges[g])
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
	cond := ir.All(f.within.Ref(), f.restate(f.source.Sweep.Mask), f.restate(st.Guard))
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
