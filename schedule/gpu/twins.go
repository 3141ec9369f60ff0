package gpu

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/schedule/lower"
)

// twinning is statements during which fields trade places with their twins after each stretch, and at whose end they
// go home. That takes a copy if they are away, so the statements are a loop's body, or hold several stretches.
type twinning struct {
	*Target
	found []*stretch
	// twins holds the statement that swaps each of fields.
	fields []*ir.Field
	twins  map[*ir.Field]*ir.Swap
	// barred holds the fields that can have no twin here.
	barred map[*ir.Field]bool
}

// twinLoop lowers a loop with stretches in its body, and reports whether r is one.
func (t *Target) twinLoop(b *lower.Builder, r *ir.Repeat) bool {
	if t.searched[r] && sweepsOf(r) != nil { // it is all or none of a stretch
		return false
	}
	w, marked := t.newTwinning(), *r
	if marked.Body = w.search(r.Body, b.Facts.Loop(r)); len(w.found) == 0 {
		return false
	}
	w.around(b, func(b *lower.Builder) { b.Rotated(&marked, (*lower.Builder).Repeat) })
	return true
}

// twinBlock lowers the first statements of body if they hold several stretches, and returns how many they are.
func (t *Target) twinBlock(b *lower.Builder, body []ir.Stmt) int {
	if t.searched[body[0]] || sweepsOf(body[0]) == nil {
		return 0
	}
	defines := func(s ir.Stmt) bool {
		_, lets := s.(*ir.Let)
		_, declares := s.(*ir.Declare)
		return lets || declares
	}
	if end := slices.IndexFunc(body, defines); end >= 0 { // that must outlive the twins
		body = body[:end]
	}
	w := t.newTwinning()
	marked := w.search(body, b.Facts)
	if len(w.found) < 2 {
		return 0
	}
	w.around(b, func(b *lower.Builder) { b.Lower(marked) })
	return len(body)
}

func (t *Target) newTwinning() *twinning {
	return &twinning{Target: t, twins: map[*ir.Field]*ir.Swap{}, barred: map[*ir.Field]bool{}}
}

// search returns body with the loop of each stretch in the place of its statements.
func (w *twinning) search(body []ir.Stmt, facts analysis.Facts) []ir.Stmt {
	if w.choices.Chaining == lower.Off || w.choices.Chaining == lower.Auto && (w.plain || w.choices.Depth == 1 || w.hardware.Registers == 0) {
		return nil
	}
	for _, s := range body {
		w.searched[s] = true
	}
	for s := range ir.Statements(body) {
		switch s := s.(type) {
		case *ir.Declare:
			w.barred[s.Field] = true
		case *ir.Swap:
			return nil
		case *ir.Repeat:
			if w.stretches[s] != nil { // which swaps too
				return nil
			}
		case *ir.Call:
			if s.Kernel.Message { // which may hold on to a buffer
				return nil
			}
		}
	}
	marked := w.mark(body, facts)
	if w.rotates(marked, facts) {
		w.found = nil
	}
	return marked
}

func (w *twinning) mark(body []ir.Stmt, facts analysis.Facts) (marked []ir.Stmt) {
	for len(body) > 0 {
		s, n := body[0], 1
		if found := w.take(body, facts); found != nil {
			s, n = found.once, len(found.source)
		} else if branch, ok := s.(*ir.If); ok {
			s = &ir.If{Cond: branch.Cond, Then: w.mark(branch.Then, facts.Branch(branch.Cond)), Else: w.mark(branch.Else, facts.Branch(ir.Not(branch.Cond))), Pos: branch.Pos}
		}
		w.searched[body[0]], w.searched[s] = true, true
		marked, body, facts = append(marked, s), body[n:], facts.After(body[0])
	}
	return marked
}

// take returns the stretch at the start of body, if any, and gives its fields their twins.
func (w *twinning) take(body []ir.Stmt, facts analysis.Facts) *stretch {
	s := w.stretchAt(body, facts)
	if s == nil || slices.ContainsFunc(s.doubled(), func(f *ir.Field) bool { return w.barred[f] }) {
		return nil
	}
	for _, f := range s.doubled() {
		if w.twins[f] == nil {
			w.fields, w.twins[f] = append(w.fields, f), &ir.Swap{A: f, B: renamed(f, "_twin"), Odd: &ir.Var{Name: f.Name + "_away", Type: ir.Bool}}
		}
	}
	s.twins, w.found = w.twins, append(w.found, s)
	return s
}

// rotates reports whether a sweep of body, or of its ifs, may swap one of the fields with a second buffer of its own.
// Between them, the two kinds of swap would lose track of its home.
func (w *twinning) rotates(body []ir.Stmt, facts analysis.Facts) bool {
	return slices.ContainsFunc(body, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.If:
			return w.rotates(s.Then, facts) || w.rotates(s.Else, facts)
		case *ir.Sweep:
			written := slices.Collect(maps.Keys(analysis.EffectsOf(s).Written))
			return slices.ContainsFunc(written, func(f *ir.Field) bool { return w.twins[f] != nil }) && len(analysis.Hazards(s, facts)) > 0
		}
		return false
	})
}

// around emits what comes before and after the statements.
func (w *twinning) around(b *lower.Builder, statements func(*lower.Builder)) {
	for _, s := range w.found {
		for _, stmt := range append(slices.Clip(s.source), s.once) {
			if r, ok := stmt.(*ir.Repeat); ok {
				w.stretches[r] = s
			}
			w.searched[stmt] = true
		}
	}
	var before, after []ir.Stmt
	for _, f := range w.fields {
		swap, home := w.twins[f], &ir.Sweep{Pos: f.Pos}
		var subs []*ir.Expr
		for _, axis := range f.Axes {
			index := &ir.Var{Name: "i", Type: ir.I64, Role: ir.Index}
			home.Ranges, subs = append(home.Ranges, ir.Range{Index: index, Lo: ir.Int(0), Hi: axis.Extent}), append(subs, index.Ref())
		}
		home.Stores = []ir.Store{{Field: swap.B, Subs: subs, Value: f.At(subs...), Pos: f.Pos}}
		before = append(before, &ir.Declare{Field: swap.B, Scratch: true}, &ir.Let{Var: swap.Odd, Value: ir.Truth(false)})
		after = append(after, &ir.If{Cond: swap.Odd.Ref(), Then: []ir.Stmt{home, swap}, Pos: f.Pos})
	}
	b.Scope(before, func(b *lower.Builder) {
		statements(b)
		b.Lower(after)
	})
}
