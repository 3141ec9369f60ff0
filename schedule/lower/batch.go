package lower

import (
	"cmp"
	"errors"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
)

// Batch is a nest of loops whose passes may all run at once, each with local fields of its own.
type Batch struct {
	// Loops are the ranges of the nest. Their bounds use none of its counters.
	Loops  []ir.Range
	Locals []*ir.Field
	// Sweeps are those of a pass. They have no hazards, reductions or accumulations, and each range is bounded.
	Sweeps []*ir.Sweep
	// Facts holds what is known at each sweep.
	Facts map[*ir.Sweep]analysis.Facts
	Pos   ir.Pos

	body []ir.Stmt
}

// AnalyseBatch returns the batch that starts at r, or nil. If r is marked as one, a note then says why.
func (b *Builder) AnalyseBatch(r *ir.Repeat) *Batch {
	if !r.Batch {
		return nil
	}
	batch, known := &Batch{Facts: map[*ir.Sweep]analysis.Facts{}, Pos: r.Pos, body: []ir.Stmt{r}}, b.Facts
	for len(batch.body) == 1 {
		inner, ok := batch.body[0].(*ir.Repeat)
		if !ok || !inner.Batch {
			break
		}
		batch.Loops, batch.body, known = append(batch.Loops, inner.Range), inner.Body, known.Loop(inner)
	}
	for _, s := range batch.body {
		if err := batch.add(s, known); err != nil {
			b.Note(r.Pos, "the passes of the loop run one by one: %v", err)
			return nil
		}
		known = known.After(s)
	}
	return batch
}

func (batch *Batch) add(s ir.Stmt, known analysis.Facts) error {
	unbounded := func(e *ir.Expr) bool { _, ok := pass.Most(e); return !ok }
	switch s := s.(type) {
	case *ir.Declare:
		if slices.ContainsFunc(s.Field.Extents(), unbounded) {
			return errors.New("a local field has no constant bound")
		}
		batch.Locals = append(batch.Locals, s.Field)
	case *ir.Sweep:
		for e := range ir.Walk(s.Exprs()...) {
			if e.Op.IsReduction() {
				return errors.New("a sweep has a long reduction")
			}
		}
		if pass.Box(s) < len(s.Ranges) || slices.ContainsFunc(s.Ranges, func(r ir.Range) bool { return unbounded(r.Count()) }) {
			return errors.New("a sweep's range has no constant bound")
		}
		if slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Accumulate }) || len(analysis.Hazards(s, known)) > 0 {
			return errors.New("the points of a sweep depend on each other")
		}
		batch.Sweeps, batch.Facts[s] = append(batch.Sweeps, s), known
	case *ir.Let, *ir.Assert:
		if analysis.ReadsField(ir.ExprsOf(s)...) {
			return errors.New("a scalar depends on a field")
		}
	default:
		return errors.New("it has a branch")
	}
	return nil
}

// Bound is the greatest value of an extent, or of the count of a range, in a batch.
func Bound(e *ir.Expr) int {
	n, _ := pass.Most(e)
	return int(max(n, 0))
}

// Points is the most points that a sweep of a batch has.
func Points(s *ir.Sweep) int {
	n := 1
	for _, r := range s.Ranges {
		n *= Bound(r.Count())
	}
	return n
}

// CanFault reports whether a pass may report a fault.
func (batch *Batch) CanFault() bool {
	return slices.ContainsFunc(batch.body, func(s ir.Stmt) bool {
		return isAssert(s) || slices.ContainsFunc(ir.ExprsOf(s), CanFault)
	})
}

// Pass emits one pass, whose counters are in scope. It leaves the sweeps to the target, and tells it what must
// hold for each to run: a pass goes on after a failed assert, since a GPU's barriers must not be skipped.
func (batch *Batch) Pass(k *Block, sweep func(s *ir.Sweep, passed *ir.Expr)) {
	passed := ir.Truth(true)
	for _, s := range batch.body {
		switch s := s.(type) {
		case *ir.Sweep:
			sweep(s, passed)
		case *ir.Let:
			k.Emit(&loop.Define{Var: s.Var, Value: k.Value(ir.Select(passed, s.Value, ir.Number(s.Var.Type, 0)))})
		case *ir.Assert:
			fault := &ir.Expr{Op: ir.OpFault, Type: ir.Bool, Fault: s.Fault}
			if s.Value != nil {
				fault.Args = []*ir.Expr{s.Value}
			}
			passed = k.Let("passed", ir.All(passed, ir.Any(s.Cond, fault)))
		}
	}
}

// Storage is where the cells of a batch's local field lie.
type Storage struct {
	// Flat is the field with one axis that holds them.
	Flat *ir.Field
	// Strides has the distance between neighbours along each axis of the local field.
	Strides []int
}

// Cells is the extent of the flat field.
func (s Storage) Cells() int { return Bound(s.Flat.Cells()) }

// NewStorage lays out f with the given axes outermost first. pad may lengthen the stride of each, and is also
// asked, as for axis -1, about the size of the whole.
func NewStorage(f *ir.Field, axes []int, pad func(axis, stride int) int) Storage {
	strides, stride := make([]int, len(axes)), 1
	for _, axis := range slices.Backward(axes) {
		strides[axis] = pad(axis, stride)
		stride = strides[axis] * max(Bound(f.Axes[axis].Extent), 1)
	}
	return Storage{&ir.Field{Name: f.Name, Elem: f.Elem, Pos: f.Pos, Axes: []ir.Axis{{Extent: ir.Int(pad(-1, stride))}}}, strides}
}

// Place is the subscript in the flat field of the cell at subs.
func (s Storage) Place(subs []*ir.Expr) *ir.Expr {
	var place ir.Linear
	for axis, sub := range subs {
		place = place.Add(ir.LinearOf(sub).Scale(int64(s.Strides[axis])))
	}
	return place.Expr()
}

// Stored returns s with flat fields in the place of local ones.
func Stored(s *ir.Sweep, storage map[*ir.Field]Storage) *ir.Sweep {
	s = ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if in, ok := storage[e.Field]; ok {
			return in.Flat.At(in.Place(e.Args))
		}
		return e
	}).Sweep(s)
	for i, st := range s.Stores {
		if in, ok := storage[st.Field]; ok {
			s.Stores[i].Field, s.Stores[i].Subs = in.Flat, []*ir.Expr{in.Place(st.Subs)}
		}
	}
	return s
}

// Along sorts the ranges of s as the cells lie in the field, of those that pick accepts, whose subscripts use
// the most of them. If no such field uses any, it reports that and leaves the order as it is.
func Along(s *ir.Sweep, pick func(*ir.Field) bool) ([]ir.Range, bool) {
	type place struct{ axis, step int64 }
	var places map[*ir.Var]place
	for _, a := range append(analysis.Writes(s), analysis.Reads(s)...) {
		found := map[*ir.Var]place{}
		for axis, sub := range a.Subs {
			for _, index := range ir.Indices(s.Ranges) {
				if pick(a.Field) && ir.Uses(sub, index) {
					coef, _, _ := ir.LinearOf(sub).Split(index)
					found[index] = place{int64(axis) + 1, max(coef, -coef)}
				}
			}
		}
		if len(found) > len(places) {
			places = found
		}
	}
	ranges := slices.Clone(s.Ranges)
	slices.SortStableFunc(ranges, func(a, b ir.Range) int {
		p, q := places[a.Index], places[b.Index]
		return cmp.Or(cmp.Compare(p.axis, q.axis), cmp.Compare(q.step, p.step))
	})
	return ranges, len(places) > 0
}
