package split

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// round is the steps of a deep loop that share one exchange.
type round struct {
	*splitter
	l    *deepLoop
	zone zone
	// steps is their number, and step that of the one at hand.
	steps, step *ir.Expr
	// inset holds how much wider the rim gets with each task, and is nil if a round cannot be divided into zones.
	inset map[*task][]*ir.Expr
}

// emitDeep adds the rounds of l, whose bounds are those of r.
func (s *splitter) emitDeep(out *code, r *ir.Repeat, l *deepLoop, fresh *halos) {
	depth := s.Depth.Ref()
	if count := r.Count(); count.Op == ir.OpConst {
		depth = ir.Min(depth, ir.Max(count, one))
	}
	steady, changing := l.halos(s, depth)
	s.exchange(out, s.refresh(steady, fresh))
	*fresh = fresh.without(slices.Collect(maps.Keys(l.written))...)
	for _, h := range changing {
		s.hold(h.reach)
	}
	for _, t := range l.tasks {
		s.holdWrites(t, l.grown(l.margins[t], ir.Plus(depth, -1)))
		for i, c := range s.each(s.ringsOf(t, true)) {
			if t.places[i].index == nil { // such a place must not lie in a part twice
				s.Room = ir.All(s.Room, ir.AtMost(c.Held.Ref(), c.Extent))
			}
		}
	}
	r.Lo, r.Hi = out.let("first", r.Lo), out.let("end", r.Hi)
	r.Step = out.let("stride", cmp.Or(r.Step, one))
	total := out.let("steps", r.Count())
	each := ir.Max(total, one)
	if len(changing) > 0 {
		s.Deep, each = true, ir.CeilDiv(each, ir.CeilDiv(each, depth))
		for i, c := range s.Cuts {
			growth := l.growth[i].widest()
			s.Growth, c.margin = ir.Max(s.Growth, growth), ir.Max(c.margin, ir.Div(ir.Mul(growth, depth), ir.Int(2)))
		}
	}
	each = out.let("round_steps", each)
	rounds := out.repeat("done", zero, total, func(body *code, done *ir.Expr) {
		(&round{splitter: s, l: l, steps: body.let("count", ir.Min(each, ir.Sub(total, done)))}).emitAfter(body, r, done)
	})
	rounds.Step = each
}

// grown returns reaches as they are with more steps to follow.
func (l *deepLoop) grown(reaches []reach, more *ir.Expr) []reach {
	reaches = slices.Clone(reaches)
	for i, g := range l.growth {
		reaches[i] = reaches[i].plus(g.times(more))
	}
	return reaches
}

// halos returns what a round of some steps starts from: the halos that one exchange serves for all rounds, and the others.
func (l *deepLoop) halos(s *splitter, steps *ir.Expr) (steady, changing halos) {
	needs := l.needs
	for _, swap := range l.swaps {
		if s.cutsOf(swap.A) != 0 { // either buffer may be the one that is read
			needs = needs.with(s.noHalo(swap.A), s.noHalo(swap.B))
		}
	}
	for _, h := range needs {
		wide := s.noHalo(h.field)
		grown := l.grown(h.reach, ir.Plus(steps, -1))
		for i := range s.each(s.cutsOf(h.field)) {
			wide.reach[i] = grown[i]
		}
		if wide.corners = h.corners; wide.sides() > 1 && !h.corners.Is(1) {
			wide.corners = ir.Less(one, s.Depth.Ref())
		}
		switch {
		case wide.sides() == 0:
		case !l.isSteady(h.field):
			changing = append(changing, wide)
		case s.copiesBorder(l, h.field):
		case l.isSecondBuffer(h.field):
			steady = append(steady, s.widened(wide, l.growth))
		default:
			steady = append(steady, wide)
		}
	}
	return steady, changing
}

func (l *deepLoop) isSecondBuffer(f *ir.Field) bool {
	return slices.ContainsFunc(l.swaps, func(swap *ir.Swap) bool { return swap.B == f })
}

// copiesBorder reports whether f is a second buffer whose halo need not travel. All that a step reads of it and has not
// written is the border, which was copied from the first buffer before the loop, and can be in the halo too.
func (s *splitter) copiesBorder(l *deepLoop, f *ir.Field) bool {
	return l.isSecondBuffer(f) && !s.pure.Touches(f) && !slices.ContainsFunc(s.writers[f], func(t *task) bool { return s.ringsOf(t, true) != 0 })
}

// borders returns the copies of those borders, once the stale halos have arrived.
func (r *round) borders(stale halos) (copies code) {
	for _, h := range stale {
		i := slices.IndexFunc(r.l.swaps, func(swap *ir.Swap) bool { return swap.A == h.field })
		if i < 0 || !r.copiesBorder(r.l, r.l.swaps[i].B) {
			continue
		}
		for _, t := range r.writers[r.l.swaps[i].B] {
			r.run(&copies, t, zone{splitter: r.splitter}.spans(&copies, h.reach, nil), 0)
		}
	}
	return copies
}

// emitAfter adds the round that follows done steps of r.
func (r *round) emitAfter(out *code, loop *ir.Repeat, done *ir.Expr) {
	_, stale := r.l.halos(r.splitter, r.steps)
	var rim []*ir.Expr
	var rings cutSet
	for _, t := range r.l.tasks {
		rings |= r.ringsOf(t, true)
	}
	if r.measureRim(); r.inset != nil {
		rim = r.rimAt(ir.Plus(r.steps, -1), len(r.l.tasks)-1)
	}
	var arrived code
	arrived.when(equal(done, zero), r.borders(stale)...)
	r.overlapped(out, stale, arrived, rim, rings, func(out *code, z zone) {
		steps, span := *loop, ir.Plus(ir.Mul(ir.Plus(r.steps, -1), loop.Step), 1)
		if skipped := ir.Mul(done, loop.Step); loop.Down {
			steps.Hi = ir.Min(loop.Hi, ir.Sub(loop.Hi, skipped))
			steps.Lo, r.step = ir.Max(loop.Lo, ir.Sub(steps.Hi, span)), ir.Sub(ir.Plus(steps.Hi, -1), loop.Index.Ref())
		} else {
			steps.Lo = ir.Max(loop.Lo, ir.Add(loop.Lo, skipped))
			steps.Hi, r.step = ir.Min(loop.Hi, ir.Add(steps.Lo, span)), ir.Sub(loop.Index.Ref(), steps.Lo)
		}
		if loop.Step.Is(1) {
			steps.Step = nil
		}
		r.zone, r.step = z, ir.Div(r.step, loop.Step)
		steps.Body = r.body(loop.Body)
		out.add(&steps)
		r.swapBack(out)
	})
}

// body returns a block of the loop, for one step of the round.
func (r *round) body(body []ir.Stmt) (out code) {
	for _, stmt := range body {
		switch stmt := stmt.(type) {
		case *ir.Sweep:
			t, more := r.tasks[stmt], ir.Plus(r.steps, -1)
			if !r.gpu { // which blocks only a loop whose ranges stay the same
				more = ir.Sub(more, r.step)
			}
			if !r.isRead(t) {
				more = zero
			}
			rim := r.rimAt(r.step, slices.Index(r.l.tasks, t))
			r.run(&out, t, r.zone.spans(&out, r.l.grown(r.l.margins[t], more), rim), r.ringsOf(t, true))
		case *ir.If:
			out.add(&ir.If{Cond: r.onParts(stmt.Cond), Then: r.body(stmt.Then), Else: r.body(stmt.Else), Pos: stmt.Pos})
		default:
			out.add(r.host(stmt)...)
		}
	}
	return out
}

// isRead reports whether the loop reads what t writes, where that is a cell of another rank's.
func (r *round) isRead(t *task) bool {
	return slices.ContainsFunc(targets(t.Sweep), func(f *ir.Field) bool {
		_, read := r.l.needs.of(f)
		return !t.isRecord && (read || r.l.isSecondBuffer(f) || slices.ContainsFunc(r.l.swaps, func(swap *ir.Swap) bool { return swap.A == f }))
	})
}

// measureRim sets inset, if the round can be divided. The interior must lose at each task as much as that task
// reaches, so as to have what it reads, and as much as the one before reaches, so as to leave what the rims read.
func (r *round) measureRim() {
	tasks := r.l.tasks
	if r.gpu || slices.ContainsFunc(tasks, func(t *task) bool { return !t.canBeDivided() }) ||
		slices.ContainsFunc(r.l.swaps, func(swap *ir.Swap) bool { return !slices.Contains(r.l.Body, ir.Stmt(swap)) }) ||
		r.l.readsWritten(hostExprs(r.l.Body)...) {
		return
	}
	r.inset = map[*task][]*ir.Expr{}
	for n, t := range tasks {
		r.inset[t] = r.widest(slices.Concat(t.needs, tasks[(n+len(tasks)-1)%len(tasks)].needs))
	}
}

// hostExprs lists the expressions of body that are outside its sweeps.
func hostExprs(body []ir.Stmt) (exprs []*ir.Expr) {
	for stmt := range ir.Statements(body) {
		if _, sweep := stmt.(*ir.Sweep); !sweep {
			exprs = append(exprs, ir.ExprsOf(stmt)...)
		}
	}
	return exprs
}

// rimAt returns the width of the rim along each cut, for task n of a step.
func (r *round) rimAt(step *ir.Expr, n int) []*ir.Expr {
	rim := slices.Repeat([]*ir.Expr{zero}, len(r.Cuts))
	for m, t := range r.l.tasks {
		for i, inset := range r.inset[t] {
			rim[i] = ir.Add(rim[i], ir.Mul(inset, ir.Add(step, ir.Select(ir.Truth(m <= n), one, zero))))
		}
	}
	return rim
}

// swapBack undoes the swaps of the round, if another zone is to go through it.
func (r *round) swapBack(out *code) {
	if len(r.l.swaps) == 0 || r.zone.more.Is(0) {
		return
	}
	out.repeat("undone", zero, ir.Select(r.zone.more, r.steps, zero), func(body *code, _ *ir.Expr) {
		for _, swap := range slices.Backward(r.l.swaps) {
			body.add(r.host(swap)...)
		}
	})
}
