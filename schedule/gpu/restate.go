package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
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
	if !lower.AllHarmless(counter) || !lower.AllHarmless(t.Repeat.Hi) {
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
		if !slices.Contains(along, a) && !ir.All(ir.AtMost(ir.Int(0), sub), ir.Less(sub, f.Axes[a].Extent)).Is(1) {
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
	entries, err := r.listOf(source, when)
	if err = cmp.Or(err, suits(source.Sweep)); err != nil {
		return err
	}
	before := map[*channel]*layer{}
	for _, c := range r.channels {
		before[c] = c.after
	}
	var f *frame
	for _, st := range source.Sweep.Stores {
		at, err := r.placeOf(source, st, entries != nil)
		if err != nil {
			return err
		}
		var c *channel
		if !r.outlets[st.Field] {
			c = r.channel(st.Field, st.Subs, r.layout(st.Field))
		}
		if f == nil || f.at != at || c != nil && slices.Contains(f.results, c.after) {
			f = r.newFrame(source, at, when, entries, before)
			r.stages = append(r.stages, f.stage)
		}
		f.store(st, c)
	}
	return nil
}

// suits returns why the cells of a grid cannot do the work of s, wherever it lies.
func suits(s *ir.Sweep) error {
	if hasReduction(s.PointExprs()...) {
		return errors.New("holds a reduction whose length is not constant")
	}
	if len(s.Values) > 0 || len(s.Stores) == 0 || lower.CanFault(s.Mask) {
		return errChecked
	}
	return nil
}

var errChecked = errors.New("has subscripts that must be checked at every point")

// placeOf returns the distance from a point to the cell that makes its store: the one that it writes, or
// for an outlet one that it reads. Every point must have that cell on the grid, or else be an entry of a
// list and sure to fault.
func (r *restater) placeOf(source *lower.Stage, st ir.Store, listed bool) (offset, error) {
	s := source.Sweep
	if !r.outlets[st.Field] {
		at, inside := r.locate(source, st.Field, st.Subs)
		if lower.CanFault(st.Guard) {
			if !listed || s.Mask != nil || !alwaysChecks(st.Guard) {
				return at, errChecked
			}
			r.checkOutside(s, ir.Not(inside))
		}
		return at, nil
	}
	facts := source.Facts.With(s.Ranges...).Assume(s.Mask)
	for _, touch := range source.Touches {
		if r.outlets[touch.Field] {
			continue
		}
		at, inside := r.locate(source, touch.Field, touch.Subs)
		if facts.Proves(inside) {
			return at, nil
		}
		ruled := slices.ContainsFunc(touch.Subs, func(sub *ir.Expr) bool { return sub.Op == ir.OpClamp || sub.Op == ir.OpMirror })
		if listed && !ruled && s.Mask == nil && alwaysChecks(st.Guard) && readsOrFaults(st.Value, touch.Field, touch.Subs) {
			r.checkOutside(s, ir.Not(inside))
			return at, nil
		}
	}
	return offset{}, fmt.Errorf("writes %s from no particular cell of the grid", st.Field.Name)
}

// alwaysChecks reports whether a guard holds or else faults, and so never just skips its store.
func alwaysChecks(guard *ir.Expr) bool {
	if guard != nil && guard.Op == ir.OpAndAlso {
		return alwaysChecks(guard.Args[0]) && alwaysChecks(guard.Args[1])
	}
	return guard == nil || guard.Op == ir.OpOrElse && guard.Args[1].Op == ir.OpFault
}

// locate returns how far the cell of a written field at subs lies from a point's place, and the condition
// that the field has it.
func (r *restater) locate(source *lower.Stage, f *ir.Field, subs []*ir.Expr) (offset, *ir.Expr) {
	along := r.layout(f)
	at, inside := distances(source, subs, along), ir.Truth(true)
	for g, a := range along {
		if cell := r.cellAt(source, g, at[g]); cell.Op != ir.OpWrap {
			inside = ir.All(inside, ir.Inside(cell, f.Axes[a].Extent))
		}
	}
	return at, inside
}

// cellAt returns the coordinate along axis g that lies d beyond a point's.
func (r *restater) cellAt(source *lower.Stage, g, d int) *ir.Expr {
	p := source.Places[g]
	if period := r.axes[g].period; period != nil && p.Kind != lower.Swept {
		return ir.New(ir.OpWrap, ir.I64, ir.Plus(ir.Unruled(p.At), d), period)
	}
	return ir.Plus(p.At, d)
}

// distances returns how far the cell at subs lies from a point's place, before any boundary rule.
func distances(source *lower.Stage, subs []*ir.Expr, along []int) (at offset) {
	for g, a := range along {
		d, _ := ir.Distance(ir.Unruled(subs[a]), ir.Unruled(source.Places[g].At))
		at[g] = int(d)
	}
	return at
}
