package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// turn emits one variant of a turn of a tile's pipeline.
type turn struct {
	*tile
	*lower.Block
	variant variant
	// newest is the plane that a task with no lag works on, and count numbers the turns from 0.
	newest, count *ir.Expr
	// fresh holds the cells that this turn has made, and found those that it has fetched.
	fresh map[*value][]*ir.Expr
	found map[source]*ir.Expr
}

func (u *turn) run() {
	showings := u.showings(u.variant)
	u.fetch()
	for i, t := range u.tasks {
		u.show(showings[i])
		if t.stage != nil {
			u.compute(t)
		}
		for _, v := range t.results {
			if u.stashed(v) && !u.copied(v) {
				u.putAway(v)
			}
			if v.store != nil {
				u.store(v)
			}
		}
	}
	// A thread must not overwrite a slot that a slower one has yet to read. With two buffers, any barrier
	// in the turn between sees to that.
	shows := slices.ContainsFunc(showings, func(slots []slot) bool { return len(slots) > 0 })
	if u.streams && len(u.slots) > 0 && shows != u.double {
		barrier(u.Block)
	}
	for _, v := range u.values {
		for age, cells := range slices.Backward(u.queues[v]) {
			for i, cell := range cells {
				u.Assign(cell, u.ownCell(slot{v, age, u.places[i]}))
			}
		}
	}
}

// coordinates returns those of one of the thread's cells, in the plane that lies lag behind the newest.
func (u *turn) coordinates(lag int, cell offset) map[*ir.Var]*ir.Expr {
	values := map[*ir.Var]*ir.Expr{}
	for a, axis := range u.axes {
		var at *ir.Expr
		if a < u.first() {
			at = wide(shifted(u.newest, -lag))
		} else {
			at = ir.Plus(u.origin[a], cell[a])
		}
		if u.variant == anywhere {
			at = u.wrapped(a, at)
		}
		values[axis.coord] = at
	}
	return values
}

// inside returns the mask of the thread's cells that lie in r, in the plane that lies lag behind the newest.
// If wraps is false, a cell beyond the end of a periodic axis does not count as the one that it stands for.
func (u *turn) inside(r region, lag int, wraps bool) *ir.Expr {
	when := r.when
	if u.streams && (!wraps || !u.axes[0].circles(r.spans[0])) {
		plane := shifted(u.newest, -lag)
		if wraps && u.axes[0].period != nil {
			plane = ir.Convert(ir.I32, u.wrapped(0, wide(plane)))
		}
		when = ir.All(when, u.narrow(r.spans[0]).holds(plane))
	}
	return ir.Select(when, u.mask(r.spans, wraps), ir.Number(ir.U32, 0))
}

// bit returns the condition that a mask has a cell. A nil mask has all.
func bit(mask *ir.Expr, cell int) *ir.Expr {
	if mask == nil {
		return ir.Truth(true)
	}
	return nonzero(ir.New(ir.OpAnd, ir.U32, mask, ir.Number(ir.U32, 1<<cell)))
}

func nonzero(e *ir.Expr) *ir.Expr { return ir.New(ir.OpNe, ir.Bool, e, ir.Number(e.Type, 0)) }

// outcomes returns those of a task's tests: a Bool for one along a streamed axis, and else a mask.
func (u *turn) outcomes(t *task) []*ir.Expr {
	if u.variant == interior {
		return nil
	}
	var outcomes []*ir.Expr
	for _, test := range t.stage.tests {
		coord := u.axes[test.axis].coord
		at := func(value *ir.Expr) *ir.Expr { return ir.Substitute(map[*ir.Var]*ir.Expr{coord: value})(test.cond) }
		if test.axis < u.first() {
			outcomes = append(outcomes, u.Let(test.Name, at(u.coordinates(t.lag, offset{})[coord])))
		} else {
			outcomes = append(outcomes, u.once(test.Name, u.cellsWhere(test.axis, true, at)))
		}
	}
	return outcomes
}

// keep gives a variable to the ith result of a task, counting cell by cell.
func (u *turn) keep(t *task, i int, e *ir.Expr) *ir.Var {
	v := t.results[i%len(t.results)]
	cell := u.Variable(v.name, e)
	u.fresh[v] = append(u.fresh[v], cell.Ref())
	return cell
}

// everywhere computes the results and outlets of a task that most cells take part in.
func (u *turn) everywhere(t *task, results []*ir.Expr, outlets []ir.Store) {
	for i, e := range u.Values(results...) {
		if e.Op == ir.OpSelect && e.Type.IsReal() && e.Args[1].Op == ir.OpVar {
			e = e.With(e.Args[0], u.Let(e.Args[1].Var.Name, eager(e.Args[1])), e.Args[2])
		}
		u.keep(t, i, e)
	}
	u.write(u.Block, outlets)
}

// locally computes those of a task that few threads take part in. Each result chooses between a new value and the old.
func (u *turn) locally(t *task, results []*ir.Expr, outlets []ir.Store, within *ir.Expr) {
	cells := make([]*ir.Var, len(results))
	for i, e := range results {
		old := e.Args[2]
		cells[i] = u.keep(t, i, old)
		results[i] = ir.Substitute(map[*ir.Var]*ir.Expr{old.Var: cells[i].Ref()})(e) // many entries may add to a cell
	}
	update := func(k *lower.Block) {
		u.write(k, outlets)
		for i, e := range k.Values(results...) {
			k.Assign(cells[i], e)
		}
	}
	u.If(nonzero(within), func(k *lower.Block) {
		if t.stage.list != nil {
			u.eachHit(k, t, update)
		} else {
			update(k)
		}
	})
}

func (u *turn) write(k *lower.Block, outlets []ir.Store) {
	for _, st := range outlets {
		k.Point(&ir.Sweep{Stores: []ir.Store{st}}, writer(u.b))
	}
}

// compute emits a task that computes a stage.
func (u *turn) compute(t *task) {
	s := t.stage
	var within, owned *ir.Expr
	if u.variant == anywhere && !s.helper {
		within = u.Let("within", u.inside(u.in(s.region, t.level), t.lag, true))
	}
	if slices.ContainsFunc(s.exprs(u.variant), func(e *ir.Expr) bool { return ir.Uses(e, u.owned) }) {
		owned = u.Let("owned", u.inside(u.mine, t.lag, false))
	}
	outcomes := u.outcomes(t)
	var results []*ir.Expr
	var outlets []ir.Store
	for i, cell := range u.places {
		values := u.coordinates(t.lag, cell)
		values[s.within], values[u.owned], values[u.number] = bit(within, i), bit(owned, i), ir.Plus(u.start.Ref(), t.level)
		for _, r := range t.reads[u.variant] {
			values[r.Var] = u.find(u.locate(r, cell))
		}
		for j, outcome := range outcomes {
			if values[s.tests[j].Var] = outcome; outcome.Type != ir.Bool {
				values[s.tests[j].Var] = bit(outcome, i)
			}
		}
		put := ir.Substitute(values)
		results = append(results, put.List(s.values[u.variant])...)
		outlets = append(outlets, put.Sweep(&ir.Sweep{Stores: s.outlets[u.variant]}).Stores...)
	}
	if within != nil && s.local {
		u.locally(t, results, outlets, within)
	} else {
		u.everywhere(t, results, outlets)
	}
}
