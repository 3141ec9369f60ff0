package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// maxJammed bounds the nodes of all the steps in a batch.
const maxJammed = 512

// Batch is several steps of a recurrence in one sweep. Each step takes its values from the one before as
// they are, and not through memory, and all that the steps load is loaded before any of them stores.
type Batch struct {
	// Sweep makes Steps steps, of which the loop's counter names the first.
	Sweep *ir.Sweep
	Steps int

	loop *ir.Repeat
}

// Jam returns a batch of at most so many steps of r. It returns nil unless r is one sweep, whose points read
// what they themselves wrote in an earlier step, and write other cells in each.
func Jam(r *ir.Repeat, most int, known analysis.Facts) *Batch {
	if len(r.Body) != 1 || !is[*ir.Sweep](r.Body[0]) || r.Until != nil || hasStep(r.Range) || !isHostRange(r.Range) {
		return nil
	}
	s := r.Body[0].(*ir.Sweep)
	if !isMergeable(s) || s.Mask != nil || len(s.Values) > 0 || uses([]*ir.Var{r.Index}, ir.Bounds(s.Ranges)...) {
		return nil
	}
	j := &jammer{batch: withStores(s, nil), written: analysis.EffectsOf(s).Written}
	steps := min(most, maxJammed/max(size(s.Exprs()...), 1))
	for step := range steps {
		if r.Down {
			step = -step
		}
		j.add(ir.Substitute(map[*ir.Var]*ir.Expr{r.Index: ir.Plus(r.Index.Ref(), step)}).Sweep(s))
	}
	if j.failed || !j.forwarded || len(analysis.Hazards(j.batch, known.Loop(r))) > 0 {
		return nil
	}
	return &Batch{j.batch, steps, r}
}

type jammer struct {
	batch             *ir.Sweep
	written           map[*ir.Field]bool
	failed, forwarded bool
}

// add appends a step to the batch.
func (j *jammer) add(step *ir.Sweep) {
	step = ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if !ir.IsLoad(e) || !j.written[e.Field] {
			return e
		}
		if earlier := j.storeTo(e.Field, e.Args); earlier != nil {
			j.forwarded = true
			return earlier.Value
		}
		return e
	}).Sweep(step)
	for _, st := range step.Stores {
		j.failed = j.storeTo(st.Field, st.Subs) != nil || j.failed
	}
	j.batch.Stores = append(j.batch.Stores, step.Stores...)
}

// storeTo returns the batch's store to a cell, or nil if no point has stored there. It fails if that is unclear.
func (j *jammer) storeTo(f *ir.Field, subs []*ir.Expr) (found *ir.Store) {
	for _, st := range storesTo(j.batch, f) {
		same, apart := true, false
		for axis, sub := range subs {
			d, ok := ir.Distance(sub, st.Subs[axis])
			same, apart = same && ok && d == 0, apart || ok && d != 0 && !ir.AnyNode(ir.IsIndex, sub)
		}
		if same {
			found = &st
		}
		j.failed = j.failed || !same && !apart
	}
	return found
}

// Loop returns a loop that does the work of the original: whole batches, and then the steps that are left.
func (b *Batch) Loop() *ir.Repeat {
	r, steps := b.loop, ir.Int(b.Steps)
	batches, turn := ir.Div(r.Count(), steps), &ir.Var{Name: "turn", Type: ir.I64, Role: ir.Counter}
	done := ir.Add(turn.Ref(), ir.Mul(ir.Plus(steps, -1), ir.Min(turn.Ref(), batches)))
	counter := let(r.Index.Name, ir.Add(r.Lo, done))
	if r.Down {
		counter.Value = ir.Sub(ir.Plus(r.Hi, -1), done)
	}
	at := ir.Substitute(map[*ir.Var]*ir.Expr{r.Index: counter.Var.Ref()})
	choice := &ir.If{Cond: ir.Less(turn.Ref(), batches), Then: block(at.Sweep(b.Sweep)), Else: block(at.Sweep(r.Body[0].(*ir.Sweep))), Pos: r.Pos}
	turns := ir.Range{Index: turn, Lo: ir.Int(0), Hi: ir.Add(batches, ir.Mod(r.Count(), steps))}
	return &ir.Repeat{Range: turns, Body: block(counter, choice), Pos: r.Pos}
}

// AlongRows reports whether the steps follow each other along the last axis of a field that they write.
func (b *Batch) AlongRows() bool {
	return slices.ContainsFunc(b.Sweep.Stores, func(st ir.Store) bool {
		for _, sub := range slices.Backward(st.Subs) {
			if sub.Op != ir.OpConst {
				return ir.Uses(sub, b.loop.Index)
			}
		}
		return false
	})
}
