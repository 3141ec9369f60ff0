package cpu

import (
	"cmp"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// scanRun is how many steps of a scan are totalled from zero. They stay in the second cache between the pass that
// totals them and the one that stores them.
const scanRun = 8192

// scanner lowers a scan. Each vector of terms becomes its running totals by shifts and additions.
type scanner struct {
	*nest
	*lower.Scan
	// terms is nil unless the steps can run in vectors.
	terms *survey
}

func (t *target) newScanner(b *lower.Builder, s *lower.Scan) *scanner {
	c := &scanner{nest: t.bareNest(b, s.Sweep(), b.Facts), Scan: s}
	if t.vectorBytes == 0 || max(s.Pitch(), -s.Pitch()) != 1 {
		return c
	}
	reached := lower.Strict(s.Term)
	if terms := newSurvey(s.Steps.Index, []*ir.Expr{s.Term}, func(e *ir.Expr) bool { return reached[e] || lower.AllHarmless(e) }); len(terms.byLane) == 0 {
		c.terms, c.lanes = terms, t.vectorBytes/max(terms.widest(), s.Term.Type.Size())
		c.unroll[len(c.unroll)-1] = c.lanes
	}
	return c
}

// Scans implements [lower.Target]. Many columns are better off side by side, unless their steps fill vectors.
func (t *target) Scans(b *lower.Builder, s *lower.Scan) *ir.Expr {
	if t.Scanning != lower.Auto || t.plain || len(s.Columns) == 0 {
		return ir.Truth(t.Scanning == lower.On || t.Scanning == lower.Auto && !t.plain)
	}
	c := t.newScanner(b, s)
	return ir.All(ir.Truth(c.terms != nil), atLeast(s.Steps.Count(), ir.Int(2*c.lanes)))
}

// Scan implements [lower.Target].
func (t *target) Scan(b *lower.Builder, s *lower.Scan) {
	c := t.newScanner(b, s)
	threads := b.Let("threads", t.threadsBeside(b, ir.Mul(ir.Int(2), c.work())))
	few := ir.Less(lower.Volume(s.Columns), ir.Mul(ir.Int(2), ir.Plus(threads, -1)))
	b.IfElse(ir.All(few, ir.Less(c.runLength(), s.Steps.Count())),
		func(block *lower.Block) { c.inRelay(b.In(block), threads) },
		func(block *lower.Block) { c.byColumns(b.In(block), threads) })
}

func (c *scanner) runLength() *ir.Expr { return ir.Int(min(scanRun, cmp.Or(40*c.Grain, scanRun))) }

// byColumns gives each thread some columns to itself.
func (c *scanner) byColumns(b *lower.Builder, threads *ir.Expr) {
	c.best = c.worker("", "as running totals of whole columns", func(b *lower.Block) {
		b.Ranges(c.part[:len(c.Columns)], func(b *lower.Block) {
			base := b.Variable("base", c.wide(c.Start))
			b.For("run", c.Steps.Lo, c.Steps.Hi, c.runLength(), func(b *lower.Block, lo *ir.Expr) {
				b.Assign(base, c.Join(base.Ref(), c.store(b, base.Ref(), lo)))
			})
		})
	})
	if len(c.Columns) == 0 {
		c.call(b.Block, c.best, nil, nil)
	} else {
		axis := b.Let("axis", bestToShare(append(counts(c.Columns), ir.Int(0))))
		b.Emit(&loop.Parallel{Threads: threads, Body: b.Build(func(b *lower.Block) {
			c.inSlice(b, axis, intrinsic(loop.Thread), intrinsic(loop.Threads), func(b *lower.Block, box []ir.Range) { c.call(b, c.best, box, nil) })
		})})
	}
	c.describe(b, loop.Nest{})
}

// inRelay shares each column among the threads. One takes a run, totals it, and waits only to hand on the total so far.
func (c *scanner) inRelay(b *lower.Builder, threads *ir.Expr) {
	counters := &ir.Var{Name: "runs_done", Type: ir.I64, Role: ir.Pointer}
	baton := &ir.Var{Name: "so_far", Type: c.wide(c.Start).Type, Role: ir.Pointer}
	run := &ir.Var{Name: "run", Type: ir.I64}
	c.best = c.worker("run", "for one run of a running total", func(b *lower.Block) {
		lo := b.Let("lo", ir.Add(c.Steps.Lo, ir.Mul(run.Ref(), c.runLength())))
		total := b.Let("total", c.Total(lo, c.end(lo)))
		effect(b, loop.Await, counters.Ref(), run.Ref())
		base := b.Let("base", ir.Select(ir.Less(ir.Int(0), run.Ref()), loop.At(baton.Ref(), ir.Int(0)), c.wide(c.Start)))
		b.Store(baton.Ref(), ir.Int(0), c.Join(base, total))
		effect(b, loop.Publish, counters.Ref(), ir.Plus(run.Ref(), 1))
		c.store(b, base, lo)
	})
	b.Ranges(c.Columns, func(b *lower.Block) {
		b.Emit(&loop.Alloc{Var: counters, Extents: []*ir.Expr{ir.Int(2 * counterPitch)}, Zero: true}, &loop.Alloc{Var: baton, Extents: []*ir.Expr{ir.Int(1)}})
		b.Emit(&loop.Parallel{Threads: threads, Body: b.Build(func(b *lower.Block) {
			claimTasks(b, loop.Address(counters.Ref(), ir.Int(counterPitch)), ir.CeilDiv(c.Steps.Count(), c.runLength()), func(b *lower.Block, task *ir.Expr) {
				c.call(b, c.best, nil, map[*ir.Var]*ir.Expr{run: task})
			})
		})}, &loop.Release{}, &loop.Release{})
	})
	c.describe(b, loop.Nest{})
}

// wide returns a total in the type that carries it from run to run.
func (c *scanner) wide(e *ir.Expr) *ir.Expr {
	return ir.Convert(lower.Accumulator(c.Total(nil, nil)), e)
}

func (c *scanner) end(lo *ir.Expr) *ir.Expr { return ir.Min(ir.Add(lo, c.runLength()), c.Steps.Hi) }

// store stores the totals of the run of steps from lo, each joined to base, and returns the run's own total.
func (c *scanner) store(b *lower.Block, base, lo *ir.Expr) *ir.Expr {
	base, hi := b.Let("start", ir.Convert(c.Term.Type, base)), b.Let("hi", c.end(lo))
	total := c.Identity()
	if c.terms != nil {
		whole := b.Let("whole", ir.Sub(hi, ir.Mod(ir.Sub(hi, lo), ir.Int(c.lanes))))
		lo, total = whole, c.inVectors(b, base, ir.Range{Index: c.Steps.Index, Lo: lo, Hi: whole, Step: ir.Int(c.lanes)})
	}
	own := b.Variable("own", total)
	rest := b.Range(ir.Range{Index: c.Steps.Index, Lo: lo, Hi: hi}, func(b *lower.Block) {
		b.Assign(own, c.Join(own.Ref(), c.Term))
		b.Store(c.host.Pointer(c.Cell.Field).Ref(), lower.Offset(c.Cell.Field, c.Cell.Args), ir.Convert(c.Cell.Type, c.Join(base, own.Ref())))
	})
	if c.terms == nil {
		c.hot = rest.Body
	}
	return own.Ref()
}

func (c *scanner) inVectors(b *lower.Block, base *ir.Expr, steps ir.Range) *ir.Expr {
	none := lower.Splat(c.Identity(), c.lanes)
	before := b.Variable("before", none)
	c.hot = b.Range(steps, func(b *lower.Block) {
		f, offset := c.Cell.Field, lower.Offset(c.Cell.Field, c.Cell.Args)
		for _, cell := range append(c.terms.loads(), c.Cell) {
			prefetch(c.host, b, cell.Field, lower.Offset(cell.Field, cell.Args), int(c.Pitch())*aheadBytes)
		}
		totals := b.Let("terms", c.terms.vectoriser(c.host, b, c.lanes).of(c.Term))
		for by := 1; by < c.lanes; by *= 2 {
			totals = b.Let("totals", c.Join(totals, shuffle([]*ir.Expr{none, totals}, func(lane int) int { return c.lanes + lane - by })))
		}
		cells := c.Join(lower.Splat(base, c.lanes), c.Join(before.Ref(), totals))
		if c.Pitch() < 0 {
			cells, offset = shuffle([]*ir.Expr{cells}, func(lane int) int { return c.lanes - 1 - lane }), ir.Plus(offset, 1-c.lanes)
		}
		b.Store(c.host.Pointer(f).Ref(), offset, inMemory(f.Elem, cells))
		b.Assign(before, c.Join(before.Ref(), shuffle([]*ir.Expr{totals}, func(int) int { return c.lanes - 1 })))
	}).Body
	return loop.Intrinsic(loop.Lane, c.Term.Type, 0, before.Ref(), ir.Int(0))
}
