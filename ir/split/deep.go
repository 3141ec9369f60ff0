package split

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// deepLoop is a loop that runs several steps on one exchange. A rank then also computes the cells around its own that
// later steps will read: a margin that shrinks to nothing at the last step. No message comes between the steps, so
// lowering blocks them in time like those of any loop.
type deepLoop struct {
	*ir.Repeat
	tasks   []*task
	swaps   []*ir.Swap
	written map[*ir.Field]bool
	// varying lists the counter and the loop's lets.
	varying []*ir.Var
	// margins holds those of each task at the last step, and needs the halos that the last step starts from.
	margins map[*task][]reach
	needs   halos
	// growth is what each earlier step adds to those.
	growth []reach
}

// record is a sweep of a deep loop that writes fields which some cuts do not split, such as a receiver's trace.
// Along those cuts each rank writes its own copy, and the copies are merged after the loop.
type record struct {
	*ir.Sweep
	shared cutSet
}

// deepen takes the first step for r as a deep loop, and returns nil if it cannot be one.
func (s *splitter) deepen(r ir.Repeat, known analysis.Facts) []ir.Stmt {
	if !s.wantsDeep || r.Until != nil || !isFlat(r.Body) {
		return nil
	}
	var records []record
	s.records = &records
	r.Body = s.block(r.Body, known.Loop(&r))
	s.records = nil
	if !isFlat(r.Body) {
		return nil
	}
	l := &deepLoop{Repeat: &r, written: analysis.EffectsOf(&r).Written, varying: []*ir.Var{r.Index}, margins: map[*task][]reach{}}
	for stmt := range ir.Statements(r.Body) {
		switch stmt := stmt.(type) {
		case *ir.Sweep:
			l.tasks = append(l.tasks, s.tasks[stmt])
		case *ir.Swap:
			l.swaps = append(l.swaps, stmt)
		case *ir.Let:
			l.varying = append(l.varying, stmt.Var)
		}
	}
	if slices.ContainsFunc(l.tasks, func(t *task) bool { return !s.canRunAhead(t, l) }) ||
		slices.ContainsFunc(records, func(r record) bool { return !l.canMergeLater(r, s.tasks[r.Sweep]) }) {
		return nil
	}
	for _, r := range records {
		s.tasks[r.Sweep].isRecord = true
	}
	l.needs, l.growth = s.backwards(l, r.Body, nil), s.noHalo(nil).reach
	for _, h := range l.needs.where(func(h halo) bool { return !l.isSteady(h.field) }) {
		l.growth = halo{reach: l.growth, corners: h.corners}.union(h).reach
	}
	s.loops[&r] = l
	body := code{&r}
	for _, record := range records {
		before, after := s.merger(record)
		body = slices.Concat(before, body, after)
	}
	return pass.Scoped(body)
}

// isFlat reports whether body holds no loop, call or declaration.
func isFlat(body []ir.Stmt) bool {
	for stmt := range ir.Statements(body) {
		switch stmt.(type) {
		case *ir.Repeat, *ir.Call, *ir.Declare:
			return false
		}
	}
	return true
}

// canRunAhead reports whether a rank can run t at places that it does not own.
func (s *splitter) canRunAhead(t *task, l *deepLoop) bool {
	// A GPU keeps the first step's margins throughout, and so computes with stale cells at their edges.
	if s.gpu && ir.AnyNode(ir.IsFault, t.Exprs()...) && s.cutsOf(firstOf(targets(t.Sweep))) != 0 && l.readsWritten(t.Exprs()...) {
		return false
	}
	for i, c := range s.each(s.ringsOf(t, true)) {
		p := t.places[i]
		goesRound := p.coef == 1 && (p.period != nil || p.outside == 0) && pass.Box(t.Sweep) == len(t.Ranges)
		if c.slack > 0 || p.index != nil && !goesRound {
			return false
		}
		for _, e := range s.splitLoads(t.Exprs()...) {
			if c.splits(e.Field) && e.Args[c.axis[e.Field]].Op.IsRule() && e.Args[c.axis[e.Field]].Op != ir.OpWrap {
				return false
			}
		}
	}
	return true
}

func firstOf(fields []*ir.Field) *ir.Field { return append(fields, nil)[0] }

func (l *deepLoop) readsWritten(exprs ...*ir.Expr) bool {
	return ir.AnyNode(func(e *ir.Expr) bool { return e.Op == ir.OpLoad && l.written[e.Field] }, exprs...)
}

// varies reports whether any of exprs may differ from one step to the next.
func (l *deepLoop) varies(exprs ...*ir.Expr) bool {
	return l.readsWritten(exprs...) || ir.AnyNode(func(e *ir.Expr) bool { return slices.Contains(l.varying, e.Var) }, exprs...)
}

// canMergeLater reports whether the loop can run before the ranks see each other's share of a record. Nothing else may touch
// its fields, and unless it only adds to them, each cell must be touched by one rank throughout.
func (l *deepLoop) canMergeLater(r record, t *task) bool {
	for stmt := range ir.Statements(l.Body) {
		switch stmt.(type) {
		case *ir.Sweep, *ir.Swap:
		default:
			stmt = &ir.Sweep{Values: ir.ExprsOf(stmt)}
		}
		if stmt != r.Sweep && slices.ContainsFunc(targets(r.Sweep), analysis.EffectsOf(stmt).Touches) {
			return false
		}
	}
	if r.Stores[0].Accumulate {
		return true
	}
	steady := !l.varies(r.Mask) && !l.varies(ir.Bounds(r.Ranges)...) && !slices.ContainsFunc(t.places, func(p *place) bool { return p != nil && l.varies(p.base) })
	for _, st := range r.Stores {
		fixed, stepwise := steady && !l.varies(st.Guard) || steady && onlyFaults(st.Guard), false
		for _, sub := range st.Subs {
			coef, rest, linear := ir.LinearOf(sub).Split(l.Index)
			fixed = fixed && (!ir.AnyNode(ir.IsIndex, sub) || !l.varies(sub))
			stepwise = stepwise || linear && coef != 0 && !l.varies(rest.Expr()) && isHostValue(sub)
		}
		if !fixed && !stepwise || slices.ContainsFunc(accessesOf(r.Sweep), func(a analysis.Access) bool { return a.Field == st.Field && !isBeside(a.Subs, st.Subs) }) {
			return false
		}
	}
	return true
}

// onlyFaults reports whether a store's guard holds unless it reports a fault.
func onlyFaults(guard *ir.Expr) bool {
	return guard.Op == ir.OpOrElse && ir.IsFault(guard.Args[1]) || guard.Op == ir.OpAndAlso && onlyFaults(guard.Args[0]) && onlyFaults(guard.Args[1])
}

// isBeside reports whether two lists of subscripts differ at most in constants, as those of a complex cell's parts do.
func isBeside(a, b []*ir.Expr) bool {
	return slices.EqualFunc(a, b, func(s, t *ir.Expr) bool { return ir.Equal(s, t) || s.Op == ir.OpConst && t.Op == ir.OpConst })
}

// merger returns what must surround the loop of a record. Unless that only adds, it also marks the cells that it writes.
func (s *splitter) merger(r record) (before, after code) {
	if r.Stores[0].Accumulate {
		return s.sums(r.Sweep, r.shared)
	}
	for _, target := range targets(r.Sweep) {
		marks, values := s.alike(target, "_written", ir.I32), s.alike(target, "_merged", target.Elem)
		for _, st := range r.Stores {
			if st.Field == target {
				st.Field, st.Value = marks, ir.Number(ir.I32, 1)
				r.Stores = append(r.Stores, st)
			}
		}
		choose := func(to, marked *ir.Field, other func(...*ir.Expr) *ir.Expr) ir.Stmt {
			return s.jointly(to, everyCell(s.part(to), func(subs ...*ir.Expr) *ir.Expr {
				return ir.Select(ir.Less(ir.Number(ir.I32, 0), s.part(marks).At(subs...)), s.part(marked).At(subs...), other(subs...))
			}))
		}
		before.add(&ir.Declare{Field: marks})
		after.add(&ir.Declare{Field: values, Scratch: true},
			choose(values, target, func(...*ir.Expr) *ir.Expr { return neutral(ir.OpSum, target.Elem) }),
			s.reduce(values, ir.OpSum, r.shared), s.reduce(marks, ir.OpSum, r.shared),
			choose(target, values, s.part(target).At))
	}
	return before, after
}

// alike returns a new field that has the shape of f and is split as f is.
func (s *splitter) alike(f *ir.Field, suffix string, elem ir.Type) *ir.Field {
	like := &ir.Field{Name: f.Name + suffix, Elem: elem, Axes: f.Axes, Pos: f.Pos}
	for _, c := range s.each(s.cutsOf(f)) {
		c.axis[like] = c.axis[f]
	}
	return like
}

// backwards returns the halos that a block of l must start from to leave those that are wanted, and notes the margins
// of its tasks.
func (s *splitter) backwards(l *deepLoop, body []ir.Stmt, wanted halos) halos {
	for _, stmt := range slices.Backward(body) {
		switch stmt := stmt.(type) {
		case *ir.Sweep:
			t := s.tasks[stmt]
			l.margins[t] = s.margins(t, wanted)
			wanted = wanted.with(s.needs(t, l.margins[t])...)
		case *ir.If:
			wanted = s.backwards(l, stmt.Then, wanted).with(s.backwards(l, stmt.Else, wanted)...)
		case *ir.Swap:
			wanted = wanted.swapped(stmt)
		}
	}
	return wanted
}

// isSteady reports whether the cells of f that a step starts from are the same in every step. That holds if
// the loop only reads f, and also if each step writes the cells that change before it reads any.
func (l *deepLoop) isSteady(f *ir.Field) bool {
	var readers, writers []*task
	for _, t := range l.tasks {
		if _, reads := t.needs.of(f); reads {
			readers = append(readers, t)
		}
		if slices.Contains(targets(t.Sweep), f) {
			writers = append(writers, t)
		}
	}
	for _, swap := range l.swaps {
		if swap.A == f || swap.B == f {
			return swap.B == f && len(readers) == 0 // a second buffer
		}
	}
	if len(writers) != 1 || len(readers) == 0 {
		return len(writers) == 0
	}
	w := writers[0]
	return slices.Index(l.tasks, w) < slices.Index(l.tasks, readers[0]) && slices.Contains(l.Body, ir.Stmt(w.Sweep)) &&
		!l.varies(w.Mask) && !l.varies(ir.Bounds(w.Ranges)...) &&
		!slices.ContainsFunc(w.Stores, func(st ir.Store) bool { return st.Accumulate || l.varies(st.Guard) || l.varies(st.Subs...) })
}
