package pass

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// Straighten writes out the steps of a normal loop of sweeps that has a few of them. It returns declarations of second
// buffers and sweeps with no hazards, which form a block of their own, or nil if r is no such loop.
func Straighten(r *ir.Repeat, known analysis.Facts) []ir.Stmt {
	steps, few := valuesOf(r.Range, maxRounds)
	if !few || r.Until != nil || r.Down || r.Batch || !all(r.Body, is[*ir.Sweep]) {
		return nil
	}
	before, rotating, after := Rotate(r, known)
	w := &straightener{storage: fieldMap{}, odd: map[*ir.Var]bool{}}
	w.add(before)
	for _, step := range steps {
		w.add(instantiate(rotating.Body, map[*ir.Var]*ir.Expr{r.Index: step}, fieldMap{}))
	}
	w.add(after)
	for _, s := range w.body {
		if s, ok := s.(*ir.Sweep); ok && len(analysis.Hazards(s, known)) > 0 {
			return nil
		}
	}
	return w.body
}

// straightener makes the swaps of a rotated loop as it goes, by changing the fields that later sweeps name.
type straightener struct {
	body    []ir.Stmt
	storage fieldMap
	odd     map[*ir.Var]bool
}

func (w *straightener) add(body []ir.Stmt) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Declare:
			w.body = append(w.body, s)
		case *ir.Sweep:
			w.body = append(w.body, WithFields(block(s), w.storage)...)
		case *ir.Swap:
			w.storage[s.A], w.storage[s.B], w.odd[s.Odd] = w.storage.of(s.B), w.storage.of(s.A), !w.odd[s.Odd]
		case *ir.If:
			if w.odd[s.Cond.Var] {
				w.add(s.Then)
			}
		}
	}
}
