package analysis

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// Facts is what is known about the integers at one place in a kernel. The zero value knows only that
// sizes are not negative. It is immutable: each method that adds knowledge returns a new value.
type Facts struct{ last *fact }

// fact is one link of a chain. It holds a range, a definition or a condition.
type fact struct {
	before *fact
	ir.Range
	let  *ir.Let
	cond *ir.Expr
}

func (f Facts) and(next fact) Facts {
	next.before = f.last
	return Facts{&next}
}

// maxFacts is how many of the latest facts are used, so that a long kernel does not slow each proof down.
const maxFacts = 128

// list returns the latest facts in the order in which they were added.
func (f Facts) list() []*fact {
	var all []*fact
	for link := f.last; link != nil && len(all) < maxFacts; link = link.before {
		all = append(all, link)
	}
	slices.Reverse(all)
	return all
}

// With adds that each index is at a value of its range, which is therefore not empty.
func (f Facts) With(ranges ...ir.Range) Facts {
	for _, r := range ranges {
		for link := f.last; link != nil && link.let == nil; link = link.before {
			if link.Index == r.Index { // bound anew: what was known of the old index is void
				f.last = link.before
			}
		}
		f = f.and(fact{Range: r})
	}
	return f
}

// Assume adds that cond holds. A nil cond adds nothing. If cond reads a field, the result is good only
// until that field is written: to the end of a sweep, for one.
func (f Facts) Assume(cond *ir.Expr) Facts {
	if cond == nil || cond.Op == ir.OpConst {
		return f
	}
	return f.and(fact{cond: cond})
}

// After returns what is known once s has run: the value of a let, or the condition of an assert.
func (f Facts) After(s ir.Stmt) Facts {
	switch s := s.(type) {
	case *ir.Let:
		if s.Var.Type == ir.I64 && !ReadsField(s.Value) {
			return f.and(fact{let: s})
		}
	case *ir.Assert:
		return f.Branch(s.Cond)
	}
	return f
}

// Branch returns what is known throughout a block that runs only if cond holds.
func (f Facts) Branch(cond *ir.Expr) Facts {
	if ReadsField(cond) {
		return f
	}
	return f.Assume(cond)
}

// Loop returns what is known throughout the body of r.
func (f Facts) Loop(r *ir.Repeat) Facts {
	counter := r.Range
	if r.Down || counter.Step != nil && ReadsField(counter.Step) {
		counter.Step = nil
	}
	for _, bound := range []**ir.Expr{&counter.Lo, &counter.Hi} {
		if ReadsField(*bound) {
			*bound = (&ir.Var{Name: "bound", Type: ir.I64}).Ref()
		}
	}
	return f.With(counter)
}

// Proves reports whether the Bool cond is sure to hold. False means only that no proof was found.
func (f Facts) Proves(cond *ir.Expr) bool { return f.Prover()(cond) }

// Prover returns a function like [Facts.Proves] that is quicker over many conditions, and not safe for
// concurrent use.
func (f Facts) Prover() func(cond *ir.Expr) bool {
	var p *prover
	return func(cond *ir.Expr) bool {
		if cond.Op == ir.OpConst {
			return cond.Is(1)
		}
		if p == nil || p.overflowed || len(p.atoms) > maxAtoms/4 {
			p = newProver(f)
			p.study()
		}
		p.goals = 0
		return p.proves(cond, true) && !p.overflowed
	}
}
