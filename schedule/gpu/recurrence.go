package gpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// batchSteps is the most steps that a thread makes at a time. If it makes one, it looks aheadSteps ahead.
// Steps that are too few to relay are made restSteps at a time.
const batchSteps, aheadSteps, restSteps = 32, 12, 5

// helped is how many threads move the cells of one row for a recurrence along it. Rows are often too few to fill the
// device, and each step waits for the one before, so a thread should spend little time on anything else.
const helped = 4

// recur lowers a loop whose columns are independent as one launch, in which a thread takes a column
// through every step. It reports whether r is such a loop.
func (t *Target) recur(b *lower.Builder, r *ir.Repeat) bool {
	c := findColumns(r)
	if c == nil || t.plain && !c.recurrence {
		return false
	}
	c.looksAhead, c.batches = t.hardware.Warp > 0, map[*ir.Repeat]*pass.Batch{}
	for s := range ir.Statements([]ir.Stmt{r}) {
		if inner, ok := s.(*ir.Repeat); ok && !t.plain {
			c.batches[inner] = pass.Jam(inner, batchSteps, b.Facts)
		}
	}
	b.Note(r.Pos, "the loop's columns are independent, so it is one launch with a thread for each")
	b.If(lower.NonEmpty(append([]ir.Range{r.Range}, c.box...)), func(block *lower.Block) {
		b := b.In(block)
		first := c.sweeps[0]
		// Columns are few beside a sweep's points, so small work-groups spread them over more compute units.
		threads, body := min(relayThreads, t.groupThreads()), b.NewBlock()
		var launch func(*lower.Builder, *loop.Func)
		if batch := c.batches[r]; batch != nil && len(c.box) > 0 && t.relays(batch.Sweep) {
			y := t.newRelay(b, body, c.box, threads, max(threads/helped, 1))
			if c.looksAhead {
				y.ahead = func(load *ir.Expr) *ir.Expr { return distanceAhead(r, load, int64(batch.Steps)) }
			}
			rest := *r
			rest.Range, c.batches[&rest] = c.emitBatches(body, r, batch, y.point), pass.Jam(r, restSteps, b.Facts)
			body.If(y.active, func(k *lower.Block) { c.emit(b, k, &rest) })
			launch = y.launch
		} else {
			g := t.newGrid(b, c.box, onePoint(len(c.box), threads))
			g.each(body, false, func(k *lower.Block) { c.emit(b, k, r) })
			launch, threads = g.launch, g.threads
		}
		f := kernel(b, nameOf("recur", first), fmt.Sprintf("The loop at line %d, for one column in each thread.", r.Pos.Line), body, threads)
		launch(b, f)
		shared := &loop.Pass{}
		b.EachNest(r, func(b *lower.Builder, nest loop.Nest) {
			if nest.Func, nest.Hot, nest.Points = f, f.Body, 1; !c.recurrence {
				nest.Depth, nest.Pass = r.Count(), shared
			}
			b.Describe(nest)
		})
		if slices.ContainsFunc(c.exprs, lower.CanFault) {
			b.Emit(&loop.Poll{})
		}
	})
	return true
}

// columns describes a loop whose sweeps share a box, each point of which keeps to cells of its own.
type columns struct {
	box    []ir.Range
	sweeps []*ir.Sweep
	exprs  []*ir.Expr // all that the loop evaluates
	// recurrence says that the steps write different cells, so the loop is one pass over memory.
	recurrence bool
	// looksAhead says that the device can call cells into its cache.
	looksAhead bool
	// batches holds, for the loops that have one, several steps as one sweep.
	batches map[*ir.Repeat]*pass.Batch
}

// findColumns returns the columns of r, or nil if it has none.
func findColumns(r *ir.Repeat) *columns {
	c, written := &columns{}, analysis.EffectsOf(r).Written
	var inner []*ir.Var
	if analysis.ReadsField(r.Lo, r.Hi) || lower.CanFault(r.Lo) || lower.CanFault(r.Hi) {
		return nil
	}
	var control []*ir.Expr
	for s := range ir.Statements([]ir.Stmt{r}) {
		c.exprs = append(c.exprs, ir.ExprsOf(s)...)
		switch s := s.(type) {
		case *ir.Sweep:
			c.sweeps = append(c.sweeps, s)
			continue
		case *ir.Let:
			inner = append(inner, s.Var)
		case *ir.Repeat:
			inner = append(inner, s.Index)
		case *ir.If:
		default:
			return nil
		}
		control = append(control, ir.ExprsOf(s)...)
	}
	if len(c.sweeps) == 0 || hasReduction(c.exprs...) {
		return nil
	}
	c.box = c.sweeps[0].Ranges
	for _, e := range ir.Bounds(c.box) {
		if ir.Uses(e, inner...) || analysis.ReadsField(e) {
			return nil
		}
	}
	for f := range analysis.Loaded(control...) {
		if written[f] && len(c.box) > 0 {
			return nil
		}
	}
	// With no columns to run, the control flow would not be evaluated, and its faults would be lost.
	if len(c.box) > 0 && slices.ContainsFunc(control, lower.CanFault) || !c.independent(written) {
		return nil
	}
	for _, s := range c.sweeps {
		for _, st := range s.Stores {
			c.recurrence = c.recurrence || slices.ContainsFunc(st.Subs, func(sub *ir.Expr) bool { return ir.Uses(sub, inner...) })
		}
	}
	return c
}

// independent reports whether the sweeps share their box, and each index is the very subscript of one
// axis in every access to a written field.
func (c *columns) independent(written map[*ir.Field]bool) bool {
	accesses := map[*ir.Field][]analysis.Access{}
	for _, s := range c.sweeps {
		if pass.Box(s) < len(s.Ranges) || !slices.EqualFunc(ir.Bounds(s.Ranges), ir.Bounds(c.box), ir.Equal) {
			return false
		}
		s = c.rename(s)
		for _, a := range append(analysis.Writes(s), analysis.Reads(s)...) {
			if written[a.Field] {
				accesses[a.Field] = append(accesses[a.Field], a)
			}
		}
	}
	for _, all := range accesses {
		for _, r := range c.box {
			if !keepsTo(all, r.Index) {
				return false
			}
		}
	}
	return true
}

// keepsTo reports whether accesses, which are to one field, agree on a subscript that is index plus a constant.
func keepsTo(accesses []analysis.Access, index *ir.Var) bool {
	for axis, sub := range accesses[0].Subs {
		_, beside := ir.Distance(sub, index.Ref())
		if beside && !slices.ContainsFunc(accesses, func(a analysis.Access) bool { return !ir.Equal(a.Subs[axis], sub) }) {
			return true
		}
	}
	return false
}

// rename returns s in terms of the box's indices.
func (c *columns) rename(s *ir.Sweep) *ir.Sweep {
	indices := map[*ir.Var]*ir.Expr{}
	for i, r := range s.Ranges {
		indices[r.Index] = c.box[i].Index.Ref()
	}
	return ir.Substitute(indices).Sweep(s)
}

// lookAhead calls into the cache the cells that r's own sweeps will read some steps from now. A step must
// wait for the one before, so a thread would otherwise have just one step's loads in flight.
func lookAhead(b *lower.Builder, k *lower.Block, r *ir.Repeat, rename func(*ir.Sweep) *ir.Sweep, steps int64) {
	by, last := stepAhead(r, steps)
	s, first := r.Body[0].(*ir.Sweep)
	if !first || r.Step != nil || r.Until != nil || s.Mask != nil || !lower.AllHarmless(last) {
		return
	}
	k.If(last, func(k *lower.Block) {
		s, seen := rename(s), map[*ir.Field]bool{}
		for _, st := range s.Stores {
			strict := lower.Strict(st.Value)
			for e := range ir.Walk(st.Value) {
				if e.Op == ir.OpLoad && st.Guard == nil && strict[e] && !seen[e.Field] && ir.Uses(e, r.Index) && lower.AllHarmless(lower.Offset(e.Field, e.Args)) {
					seen[e.Field] = true
					approach(k, b.Pointer(e.Field).Ref(), lower.Offset(e.Field, lower.Shift(map[*ir.Var]int64{r.Index: by}).List(e.Args)))
				}
			}
		}
	})
}

// stepAhead returns how r's counter changes in so many steps, and the condition that r has that step.
func stepAhead(r *ir.Repeat, steps int64) (by int64, exists *ir.Expr) {
	if r.Down {
		return -steps, ir.AtMost(r.Lo, ir.Plus(r.Index.Ref(), -steps))
	}
	return steps, ir.Less(ir.Plus(r.Index.Ref(), steps), r.Hi)
}

// distanceAhead returns how far the cell of a load moves in so many steps of r, or zero near r's end or if that varies.
func distanceAhead(r *ir.Repeat, load *ir.Expr, steps int64) *ir.Expr {
	by, exists := stepAhead(r, steps)
	pace, _, linear := ir.LinearOf(lower.Offset(load.Field, load.Args)).Split(r.Index)
	return ir.Select(ir.All(ir.Truth(linear), exists), ir.Int(pace*by), ir.Int(0))
}

// emitBatches emits the whole batches of r, and returns the range of the steps that are left.
func (c *columns) emitBatches(k *lower.Block, r *ir.Repeat, batch *pass.Batch, point func(*lower.Block, *ir.Sweep)) ir.Range {
	size, left := ir.Int(batch.Steps), r.Range
	whole := ir.Range{Index: r.Index, Lo: r.Lo, Hi: r.Hi, Step: size}
	if rest := k.Let(r.Index.Name+"_left", ir.Mod(r.Count(), size)); r.Down {
		whole.Lo, left.Hi = ir.Add(r.Lo, rest), ir.Add(r.Lo, rest)
	} else {
		whole.Hi, left.Lo = ir.Sub(r.Hi, rest), ir.Sub(r.Hi, rest)
	}
	batches := k.Range(whole, func(k *lower.Block) { point(k, c.rename(batch.Sweep)) })
	batches.Down, batches.Unroll = r.Down, 1
	return left
}

// emit emits statements of the loop for one column.
func (c *columns) emit(b *lower.Builder, k *lower.Block, body ...ir.Stmt) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Sweep:
			k.Point(c.rename(s), b.Write)
		case *ir.Let:
			k.Emit(&loop.Define{Var: s.Var, Value: k.Value(s.Value)})
		case *ir.If:
			k.IfElse(s.Cond, func(k *lower.Block) { c.emit(b, k, s.Then...) }, func(k *lower.Block) { c.emit(b, k, s.Else...) })
		case *ir.Repeat:
			steps := s.Range
			steps.Hi = k.Let(s.Index.Name+"_end", s.Hi)
			if batch := c.batches[s]; batch != nil {
				steps = c.emitBatches(k, s, batch, func(k *lower.Block, steps *ir.Sweep) {
					if c.looksAhead && batch.AlongRows() {
						lookAhead(b, k, s, c.rename, int64(2*batch.Steps))
					}
					k.Point(c.loadedFirst(k, steps), b.Write)
				})
			}
			c.emitSteps(b, k, s, steps)
		}
	}
}

// loadedFirst emits the loads of s, and returns s in terms of their values. The compiler would otherwise move each
// down to the step that needs it, and wait for it there.
func (c *columns) loadedFirst(k *lower.Block, s *ir.Sweep) *ir.Sweep {
	s = ir.Share().Sweep(s)
	loads, values := strictLoads(s), map[*ir.Expr]*ir.Expr{}
	k.Keep(loads...)
	for _, load := range loads {
		if c.looksAhead && (load.Type.IsReal() || load.Type.Size() == 4) {
			values[load] = k.Let(load.Field.Name+"_at", eager(load))
		}
	}
	return lower.Replace(values).Sweep(s)
}

// emitSteps emits some steps of r, one at a time.
func (c *columns) emitSteps(b *lower.Builder, k *lower.Block, r *ir.Repeat, steps ir.Range) {
	k.Range(steps, func(k *lower.Block) {
		if c.looksAhead && len(r.Body) > 0 && c.batches[r] == nil {
			lookAhead(b, k, r, c.rename, aheadSteps)
		}
		c.emit(b, k, r.Body...)
		if r.Until != nil {
			k.If(r.Until, func(k *lower.Block) { k.Emit(&loop.Break{}) })
		}
	}).Down = r.Down
}
