package split

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// emit takes the second step for a block. fresh holds the halos that are up to date, before the block and then after it.
func (s *splitter) emit(body []ir.Stmt, fresh *halos) []ir.Stmt {
	var out code
	var declared []*ir.Field
	for _, stmt := range body {
		switch stmt := stmt.(type) {
		case *ir.Sweep:
			s.emitTask(&out, s.tasks[stmt], fresh)
		case *ir.Repeat:
			s.emitLoop(&out, stmt, fresh)
		case *ir.If:
			other := *fresh
			out.add(&ir.If{Cond: s.onParts(stmt.Cond), Then: s.emit(stmt.Then, fresh), Else: s.emit(stmt.Else, &other), Pos: stmt.Pos})
			*fresh = fresh.where(other.covers).with(other.where(fresh.covers)...)
		case *ir.Declare:
			declared, s.writers[stmt.Field] = append(declared, stmt.Field), nil
			out.add(&ir.Declare{Field: s.part(stmt.Field), Scratch: stmt.Scratch})
		case *ir.Swap:
			*fresh = fresh.swapped(stmt).without(stmt.B) // which is next written, and would only be exchanged in vain
			out.add(s.host(stmt)...)
		default:
			*fresh = fresh.without(slices.Collect(maps.Keys(analysis.EffectsOf(stmt).Written))...)
			out.add(s.host(stmt)...)
		}
	}
	*fresh = fresh.without(declared...)
	return out
}

// host returns a statement that holds no other, on the parts of its fields.
func (s *splitter) host(stmt ir.Stmt) []ir.Stmt {
	if call, ok := stmt.(*ir.Call); ok && call.Kernel.Message {
		return s.joint[call]
	}
	return pass.WithFields(code{stmt}, s.parts)
}

// onParts returns e, which reads no split field, on the parts of its fields.
func (s *splitter) onParts(e *ir.Expr) *ir.Expr {
	return s.host(&ir.If{Cond: e})[0].(*ir.If).Cond
}

// refresh returns those of needs that must be exchanged, and counts them as fresh.
func (s *splitter) refresh(needs halos, fresh *halos) (stale halos) {
	for _, h := range needs {
		if !fresh.covers(h) {
			*fresh = fresh.with(h)
			h, _ = fresh.of(h.field)
			stale = append(stale, h)
			s.hold(h.reach)
		}
	}
	return stale
}

// margins returns how far around its own places a rank runs t, if it is to write all cells of a halo of the targets.
func (s *splitter) margins(t *task, wanted halos) []reach {
	margins := s.noHalo(nil).reach
	for i, p := range t.places {
		if p == nil {
			continue
		}
		for _, st := range t.Stores {
			if h, ok := wanted.of(st.Field); ok {
				margins[i] = margins[i].union(h.reach[i])
			}
		}
		margins[i] = margins[i].plus(p.spill.reversed())
	}
	return margins
}

// needs returns the halos that t reads when it runs with margins.
func (s *splitter) needs(t *task, margins []reach) (needs halos) {
	for _, h := range t.needs {
		needs = append(needs, s.widened(h, margins))
	}
	return needs
}

// holdWrites makes room for the cells that t writes when it runs with margins.
func (s *splitter) holdWrites(t *task, margins []reach) {
	margins = slices.Clone(margins)
	for i, p := range t.places {
		if p != nil {
			margins[i] = margins[i].plus(p.spill)
		}
	}
	s.hold(margins)
}

// emitTask runs t on the rank's own places, after an exchange of the stale halos that it reads.
func (s *splitter) emitTask(out *code, t *task, fresh *halos) {
	margins, rings := s.margins(t, nil), s.ringsOf(t, false)
	needs := s.needs(t, margins)
	stale := s.refresh(needs, fresh)
	s.holdWrites(t, margins)
	*fresh = fresh.without(targets(t.Sweep)...)
	for _, f := range targets(t.Sweep) {
		s.writers[f] = append(s.writers[f], t)
	}
	var rim []*ir.Expr
	if len(stale) > 0 && t.canBeDivided() && !slices.ContainsFunc(t.places, func(p *place) bool { return p.index == nil }) {
		rim = s.widest(needs)
	}
	s.overlapped(out, stale, nil, rim, rings, func(out *code, z zone) {
		s.run(out, t, z.spans(out, margins, rim), rings)
	})
}

// widest returns how far along each cut any of hs reaches.
func (s *splitter) widest(hs halos) []*ir.Expr {
	widths := slices.Repeat([]*ir.Expr{zero}, len(s.Cuts))
	for _, h := range hs {
		for i, r := range h.reach {
			widths[i] = ir.Max(widths[i], r.widest())
		}
	}
	return widths
}

// emitLoop exchanges ahead of r the halos that are fresh again at the end of each pass, so that the first pass
// is like the others. Those include the halos of fields that the loop only reads.
func (s *splitter) emitLoop(out *code, r *ir.Repeat, fresh *halos) {
	loop := *r
	loop.Range = ir.Rewriter(s.onParts).Ranges([]ir.Range{r.Range})[0]
	if deep := s.loops[r]; deep != nil {
		s.emitDeep(out, &loop, deep, fresh)
		return
	}
	steady, known := s.steady[r]
	if !known {
		s.emit(r.Body, &steady)
		s.steady[r] = steady
	}
	s.exchange(out, s.refresh(steady, fresh))
	written := analysis.EffectsOf(r).Written
	*fresh = fresh.where(func(h halo) bool { return !written[h.field] }).with(steady...)
	inside := *fresh
	loop.Body = s.emit(r.Body, &inside)
	s.exchange((*code)(&loop.Body), s.refresh(steady, &inside)) // none, unless the branches of an if leave different halos
	if r.Until != nil {
		loop.Until = s.onParts(r.Until)
	}
	out.add(&loop)
}
