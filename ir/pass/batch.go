package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// maxBatchCells bounds each local field and each sweep in one pass of a batch.
const maxBatchCells = 1 << 18

// markBatches finds the loops whose passes are small, work in local fields of their own, and share no cell that
// one of them writes.
func markBatches(k *ir.Kernel, _ Options) {
	replaceEach(k, func(r *ir.Repeat, known facts) []ir.Stmt {
		if r.Until == nil && r.Step == nil && isHostRange(r.Range) && (wrapsBatch(r) || isSmallPass(r.Body)) && passesAreApart(r, known) {
			r = clone(r)
			r.Batch = true
		}
		return block(r)
	})
}

func wrapsBatch(r *ir.Repeat) bool {
	if len(r.Body) != 1 {
		return false
	}
	inner, ok := r.Body[0].(*ir.Repeat)
	return ok && inner.Batch && !uses([]*ir.Var{r.Index}, boundsOf(inner.Range)...)
}

func isSmallPass(body []ir.Stmt) bool {
	small := func(extents []*ir.Expr) bool {
		cells := int64(1)
		for _, e := range extents {
			n, ok := Most(e)
			if !ok || n > maxBatchCells/cells {
				return false
			}
			cells *= max(n, 1)
		}
		return true
	}
	declares := false
	for s := range ir.Statements(body) {
		switch s := s.(type) {
		case *ir.Declare:
			if declares = true; !small(s.Field.Extents()) {
				return false
			}
		case *ir.Sweep:
			var counts []*ir.Expr
			for _, r := range s.Ranges {
				counts = append(counts, r.Count())
			}
			if !small(counts) || slices.ContainsFunc(s.Stores, accumulates) {
				return false
			}
		case *ir.Repeat, *ir.Call:
			return false
		}
	}
	return declares
}

// Most returns a constant that the I64 e cannot exceed, if its form shows one.
func Most(e *ir.Expr) (int64, bool) {
	if e.Op != ir.OpMin && e.Op != ir.OpMax {
		return constantOf(e)
	}
	a, knowsA := Most(e.Args[0])
	b, knowsB := Most(e.Args[1])
	switch {
	case e.Op == ir.OpMax:
		return max(a, b), knowsA && knowsB
	case knowsA && (!knowsB || a < b):
		return a, true
	}
	return b, knowsB
}

// passesAreApart reports whether no pass of r touches a cell that another writes.
func passesAreApart(r *ir.Repeat, known facts) bool {
	shared := analysis.EffectsOf(r).Written
	var loops []ir.Range
	var lets []*ir.Var
	var writes, reads []analysis.Access
	// Proofs would take a let or a load to have one value in every pass.
	changes := func(exprs ...*ir.Expr) bool { return uses(lets, exprs...) || ir.AnyNode(ir.IsLoad, exprs...) }
	for s := range ir.Statements(r.Body) {
		switch s := s.(type) {
		case *ir.Declare:
			delete(shared, s.Field)
		case *ir.Repeat:
			loops = append(loops, s.Range)
		case *ir.Let:
			lets = append(lets, s.Var)
		case *ir.Sweep:
			inPass := func(accesses []analysis.Access) []analysis.Access {
				accesses = filter(accesses, func(a analysis.Access) bool { return shared[a.Field] })
				for i, a := range accesses {
					if accesses[i].Ranges, accesses[i].When = slices.Concat(loops, s.Ranges, a.Ranges), s.Mask; a.When == nil || changes(s.Mask) {
						accesses[i].When = nil
					}
				}
				return accesses
			}
			writes, reads = append(writes, inPass(analysis.Writes(s))...), append(reads, inPass(analysis.Reads(s))...)
			continue
		}
		if ir.AnyNode(func(e *ir.Expr) bool { return ir.IsLoad(e) && shared[e.Field] }, ir.ExprsOf(s)...) {
			return false
		}
	}
	touches := slices.Concat(reads, writes)
	if !all(touches, func(a analysis.Access) bool { return !changes(slices.Concat(a.Subs, ir.Bounds(a.Ranges))...) }) {
		return false
	}
	writes, touches = along(r.Index, writes, touches), along(r.Index, touches, touches)
	return all(writes, func(w analysis.Access) bool {
		return all(touches, func(a analysis.Access) bool { return known.Overlap([]ir.Range{r.Range}, w, a) != analysis.AnyPoints })
	})
}

// along makes accesses fewer, by leaving out the axes along which none of everyone moves with the counter.
func along(counter *ir.Var, accesses, everyone []analysis.Access) (fewer []analysis.Access) {
	for _, a := range accesses {
		a.Subs = slices.Clone(a.Subs)
		for axis := range a.Subs {
			if all(everyone, func(b analysis.Access) bool { return b.Field != a.Field || !ir.Uses(b.Subs[axis], counter) }) {
				a.Subs[axis] = ir.Int(0)
			}
		}
		a.Ranges = filter(a.Ranges, func(r ir.Range) bool {
			return uses([]*ir.Var{r.Index}, append(ir.Bounds(a.Ranges), a.Subs...)...) || ir.Uses(a.When, r.Index)
		})
		if !slices.ContainsFunc(fewer, func(b analysis.Access) bool {
			return b.Field == a.Field && sameExprs(b.Subs, a.Subs) && b.When == a.When && slices.Equal(b.Ranges, a.Ranges)
		}) {
			fewer = append(fewer, a)
		}
	}
	return fewer
}

// clearInBatches gives a sweep to each local field of a batch that must start as zeros.
func clearInBatches(k *ir.Kernel, _ Options) {
	replaceEach(k, func(r *ir.Repeat, _ facts) []ir.Stmt {
		if r.Batch {
			r = clone(r)
			r.Body = replace(r.Body, facts{}, func(d *ir.Declare, _ facts) []ir.Stmt {
				if d.Scratch {
					return block(d)
				}
				return block(&ir.Declare{Field: d.Field, Scratch: true}, clearing(d.Field))
			})
		}
		return block(r)
	})
}

// inBatches returns the statements of k that are part of a batch.
func inBatches(k *ir.Kernel) map[ir.Stmt]bool {
	inside := map[ir.Stmt]bool{}
	for s := range ir.Statements(k.Body) {
		if r, ok := s.(*ir.Repeat); ok && r.Batch {
			for s := range ir.Statements(r.Body) {
				inside[s] = true
			}
		}
	}
	return inside
}
