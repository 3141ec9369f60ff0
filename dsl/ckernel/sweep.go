package ckernel

import (
	"iter"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// sweeper turns sequential steps into the IR's statements without changing their meaning or the order of their
// loops. The innermost loops that carry no dependence become a sweep, and those around them repeats.
type sweeper struct {
	// temporary holds the scalars whose values never outlive the block that assigns them.
	temporary map[*ir.Field]bool
}

func (w sweeper) statements(steps []step, facts analysis.Facts) []ir.Stmt {
	var stmts []ir.Stmt
	for run := range straightRuns(steps) {
		if s := w.sweep(nil, run, facts, false); s != nil {
			if len(s.Stores) > 0 {
				stmts = append(stmts, s)
			}
			continue
		}
		for _, s := range run {
			// A block that is taken apart keeps its temporaries in fields.
			stmts = append(stmts, w.statement(s, facts)...)
		}
	}
	return stmts
}

func (w sweeper) statement(s step, facts analysis.Facts) []ir.Stmt {
	switch s := s.(type) {
	case assignment:
		store := ir.Store{Field: s.cell.Field, Subs: s.cell.Args, Value: s.value, Pos: s.pos}
		return []ir.Stmt{&ir.Sweep{Stores: []ir.Store{store}, Pos: s.pos}}
	case branch:
		if isStraight(s) {
			w.temporary = nil
		}
		return []ir.Stmt{&ir.If{Cond: s.cond, Then: w.statements(s.then, facts), Else: w.statements(s.otherwise, facts), Pos: s.pos}}
	default:
		return w.loop(s.(loop), facts)
	}
}

func (w sweeper) loop(l loop, facts analysis.Facts) []ir.Stmt {
	var stmts []ir.Stmt
	if !hasPlainStep(l, facts) {
		fault := &ir.Fault{Pos: l.pos, Message: "the step of " + l.Index.Name + " is " + ir.FaultValue + ", so the loop would not end"}
		check := &ir.Assert{Cond: ir.Less(ir.Int(0), l.Step), Value: l.Step, Fault: fault}
		stmts, facts = append(stmts, check), facts.After(check)
	}
	if s := w.nest(l, facts); s != nil && len(s.Stores) == 0 {
		return stmts
	} else if s != nil {
		return append(stmts, s)
	}
	l.Index.Role = ir.Counter
	r := &ir.Repeat{Range: l.Range, Down: l.down, Pos: l.pos}
	r.Body = w.statements(l.body, facts.Loop(r))
	return append(stmts, r)
}

// hasPlainStep reports whether l's step is sure to be positive.
func hasPlainStep(l loop, facts analysis.Facts) bool {
	return l.Step == nil || facts.Proves(ir.Less(ir.Int(0), l.Step))
}

// nest returns l and the loops inside it as one sweep, or nil if that would change the result.
func (w sweeper) nest(l loop, facts analysis.Facts) *ir.Sweep {
	ranges, pos := []ir.Range{rising(l)}, l.pos
	for len(l.body) == 1 {
		inner, ok := l.body[0].(loop)
		if !ok || !hasPlainStep(inner, facts) {
			break
		}
		l, ranges = inner, append(ranges, rising(inner))
	}
	s := w.sweep(ranges, l.body, facts, false)
	// Adding into an array in any order is the last resort: repeats around a plain sweep keep C's order of additions.
	if last := len(ranges) - 1; s == nil && (last == 0 || w.sweep(ranges[last:], l.body, facts.With(ranges[:last]...), false) == nil) {
		s = w.sweep(ranges, l.body, facts, true)
	}
	if s != nil {
		s.Pos = pos
	}
	return s
}

// rising is the range of the values that l's counter takes.
func rising(l loop) ir.Range {
	r := l.Range
	if l.down && r.Step != nil {
		r.Lo = ir.Sub(ir.Plus(r.Hi, -1), ir.Mul(ir.Plus(r.Count(), -1), r.Step))
	}
	return r
}

// sweep returns the sweep that runs body at each point of ranges, or nil if one point would see what another wrote.
// Sums into scalars become accumulations, and so do sums into arrays if intoArrays is set.
func (w sweeper) sweep(ranges []ir.Range, body []step, facts analysis.Facts, intoArrays bool) *ir.Sweep {
	s := &ir.Sweep{Ranges: ranges}
	if only, ok := sole(body).(branch); ok && only.otherwise == nil {
		s.Mask, body = only.cond, only.then
	}
	p := point{facts: facts.With(ranges...), temporary: w.temporary}
	if !p.run(body) {
		return nil
	}
	s.Values = p.values
	for _, a := range p.stores {
		if s.Pos = a.pos; !w.temporary[a.cell.Field] {
			s.Stores = append(s.Stores, ir.Store{Field: a.cell.Field, Subs: a.cell.Args, Value: a.value, Pos: a.pos})
		}
	}
	carried := analysis.Hazards(s, facts)
	for i, st := range s.Stores {
		if analysis.Loaded(ir.Bounds(ranges)...)[st.Field] {
			return nil
		}
		if slices.Contains(carried, st.Field) {
			added := increment(st.Value, st.Field.At(st.Subs...))
			if added == nil || st.Subs != nil && !intoArrays {
				return nil
			}
			s.Stores[i].Value, s.Stores[i].Accumulate = added, true
		}
	}
	if len(analysis.Hazards(s, facts)) > 0 || len(analysis.Collision(s, facts)) > 0 {
		return nil
	}
	return s
}

func sole(steps []step) step {
	if len(steps) != 1 {
		return nil
	}
	return steps[0]
}

// increment returns what sum adds to cell, or nil if sum is not cell plus something.
func increment(sum, cell *ir.Expr) *ir.Expr {
	nothing := map[ir.Type]*ir.Expr{}
	found := map[*ir.Expr]*ir.Expr{}
	var rest func(e *ir.Expr) *ir.Expr
	of := func(e *ir.Expr) *ir.Expr {
		if _, ok := found[e]; !ok {
			found[e] = rest(e)
		}
		return found[e]
	}
	zero := func(t ir.Type) *ir.Expr {
		if nothing[t] == nil {
			nothing[t] = ir.Number(t, 0)
		}
		return nothing[t]
	}
	rest = func(e *ir.Expr) *ir.Expr {
		switch {
		case ir.Equal(e, cell):
			return zero(e.Type)
		case e.Op == ir.OpConvert && keepsSums(e, cell.Type) && of(e.Args[0]) != nil:
			if of(e.Args[0]) == zero(e.Args[0].Type) {
				return zero(e.Type)
			}
			return e.With(of(e.Args[0]))
		case e.Op == ir.OpSelect && of(e.Args[1]) != nil && of(e.Args[2]) != nil:
			return e.With(e.Args[0], of(e.Args[1]), of(e.Args[2]))
		case e.Op == ir.OpSub && of(e.Args[0]) == zero(e.Type):
			return ir.New(ir.OpNeg, e.Type, e.Args[1])
		case e.Op == ir.OpSub && of(e.Args[0]) != nil:
			return e.With(of(e.Args[0]), e.Args[1])
		case e.Op == ir.OpAdd:
			for i, arg := range e.Args {
				if other := e.Args[1-i]; of(arg) == zero(e.Type) {
					return other
				} else if of(arg) != nil {
					return e.With(of(arg), other)
				}
			}
		}
		return nil
	}
	return of(sum)
}

// keepsSums reports whether the conversion e, on the way to a cell of type t, changes a sum only by rounding or wrapping.
func keepsSums(e *ir.Expr, t ir.Type) bool {
	from, to := e.Args[0].Type, e.Type
	if t.IsInteger() {
		return from.IsInteger() && to.IsInteger() && min(from.Size(), to.Size()) >= t.Size()
	}
	return from.Part().IsReal() && to.Part().IsReal()
}

// straightRuns splits steps into runs that hold no loop, and single steps that do.
func straightRuns(steps []step) iter.Seq[[]step] {
	return func(yield func([]step) bool) {
		for len(steps) > 0 {
			n := slices.IndexFunc(steps, func(s step) bool { return !isStraight(s) })
			if n < 0 {
				n = len(steps)
			}
			if n = max(n, 1); !yield(steps[:n]) {
				return
			}
			steps = steps[n:]
		}
	}
}

func isStraight(s step) bool {
	for inner := range allSteps([]step{s}) {
		if _, ok := inner.(loop); ok {
			return false
		}
	}
	return true
}

// allSteps yields steps and those nested in them, in source order.
func allSteps(steps []step) iter.Seq[step] {
	return func(yield func(step) bool) {
		var visit func(steps []step) bool
		visit = func(steps []step) bool {
			return !slices.ContainsFunc(steps, func(s step) bool {
				l, _ := s.(loop)
				b, _ := s.(branch)
				return !yield(s) || !visit(l.body) || !visit(b.then) || !visit(b.otherwise)
			})
		}
		visit(steps)
	}
}
