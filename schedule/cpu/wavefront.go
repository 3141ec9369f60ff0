package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// counterPitch keeps the shared counters in cache lines of their own.
const counterPitch = 16

// wavefront takes skewed tiles through the steps of one round.
//
// The round is cut into passes of some steps each, and the grid into bands. A task is one band in one pass.
// Threads claim the tasks in order, and work along their band one row of tiles at a time, staying just
// behind the band before and well behind the pass before. No point is computed twice, and no thread waits
// for a task that nobody has claimed.
type wavefront struct {
	*timeLoop
	*tiling
	host *lower.Builder
	// counts holds the number of tiles along each axis that is cut.
	counts []*ir.Expr
	// rows is the number of rows of tiles in a band.
	rows, bands *ir.Expr
	counters    *ir.Var
}

// inWavefronts runs count steps after the first done.
func (l *timeLoop) inWavefronts(host *lower.Builder, tiles *tiling, done, count *ir.Expr) {
	host.Comment("Each tile goes through several steps while it is in the cache.")
	w := &wavefront{timeLoop: l, tiling: tiles, host: host, counts: make([]*ir.Expr, len(l.Axes)), rows: ir.Int(1), bands: ir.Int(1)}
	for _, g := range l.cut {
		length := ir.Add(l.extent(g), w.lean(g, w.depth))
		w.counts[g] = host.Let(l.axisName(g)+"_tiles", ir.Select(ir.Less(w.size[g], l.extent(g)), ir.CeilDiv(length, w.size[g]), ir.Int(1)))
	}
	if w.along >= 0 {
		w.rows = w.counts[w.along]
	}
	if w.across >= 0 {
		w.bands = host.Let("bands", ir.CeilDiv(w.counts[w.across], w.band))
	}
	tasks := host.Let("tasks", ir.Mul(ir.CeilDiv(count, w.depth), w.bands))
	w.counters = &ir.Var{Name: "rows_done", Type: ir.I64, Role: ir.Pointer}
	host.Emit(&loop.Alloc{Var: w.counters, Extents: []*ir.Expr{ir.Plus(tasks, 1), ir.Int(counterPitch)}, Zero: true})
	l.team(host, l.threadsFor(ir.Mul(tiles.work, l.longest)), func(b *lower.Block) {
		counter, end := w.queue(b, tasks, count)
		claimTasks(b, counter, end, func(b *lower.Block, task *ir.Expr) { w.task(b, task, done, count) })
	})
	host.Emit(&loop.Release{})
}

// queue returns the counter from which a thread claims tasks, and where they end. If those of a recurrence wait for no
// other, each thread has a slice of its own, whose cells the sweeps before have left in its cache.
func (w *wavefront) queue(b *lower.Block, tasks, count *ir.Expr) (counter, end *ir.Expr) {
	main := w.nests[w.Main.Sweep]
	if w.across < 0 || !w.skews[w.across].none() || main.stepAxis() < 0 && !main.strided() {
		return w.counter(tasks), tasks
	}
	apart, own := atLeast(w.depth, count), slice(ir.Range{Lo: ir.Int(0), Hi: tasks}, intrinsic(loop.Thread), intrinsic(loop.Threads))
	claimed, queue := b.Array("claimed", ir.I64, 1, false), b.Variable("queue", w.counter(tasks))
	b.Store(claimed, ir.Int(0), own.Lo)
	b.If(apart, func(b *lower.Block) { b.Assign(queue, claimed) })
	return queue.Ref(), b.Let("tasks_end", ir.Select(apart, own.Hi, tasks))
}

func (w *wavefront) counter(task *ir.Expr) *ir.Expr {
	return loop.Address(w.counters.Ref(), ir.Mul(task, ir.Int(counterPitch)))
}

// lag is how many groups of tiles, each of length size, one pass must stay behind the one before along axis g.
func (w *wavefront) lag(g int, size *ir.Expr) *ir.Expr {
	return ir.CeilDiv(w.lean(g, ir.Plus(w.depth, 1)), size)
}

func (w *wavefront) task(b *lower.Block, task, done, count *ir.Expr) {
	pass := b.Let("pass", ir.Div(task, w.bands))
	band := b.Let("band", ir.Sub(task, ir.Mul(pass, w.bands)))
	before := b.Let("steps_before", ir.Mul(pass, w.depth))
	steps := b.Let("steps_now", ir.Min(w.depth, ir.Sub(count, before)))
	bandLag, rowLag := ir.Int(0), ir.Int(0)
	if w.across >= 0 {
		bandLag = w.lag(w.across, ir.Mul(w.band, w.size[w.across]))
	}
	if w.along >= 0 {
		rowLag = b.Let("lag", w.lag(w.along, w.size[w.along]))
	}
	earlier := b.Let("earlier", ir.Add(ir.Mul(ir.Plus(pass, -1), w.bands), ir.Min(ir.Add(band, bandLag), ir.Plus(w.bands, -1))))
	b.For("row", ir.Int(0), w.rows, nil, func(b *lower.Block, row *ir.Expr) {
		next := ir.Plus(row, 1)
		if w.across >= 0 && !w.skews[w.across].none() {
			b.If(ir.Less(ir.Int(0), band), func(b *lower.Block) { effect(b, loop.Await, w.counter(ir.Plus(task, -1)), next) })
		}
		b.If(ir.Less(ir.Int(0), pass), func(b *lower.Block) {
			effect(b, loop.Await, w.counter(earlier), ir.Min(ir.Add(next, rowLag), w.rows))
		})
		w.tiles(b, w.cut, make([]ir.Range, len(w.Axes)), row, band, func(b *lower.Block, tile []ir.Range) {
			lists := make([]*shortlist, len(w.Stages))
			for i, s := range w.Stages {
				if w.staysPut(s) {
					lists[i] = w.shortlist(b, s, tile, before)
				}
			}
			own := w.pointers(w.host, b)
			w.rotate(w.host.In(b), before, own)
			b.For("step", ir.Int(0), steps, nil, func(b *lower.Block, step *ir.Expr) {
				w.step(w.host, b, ir.Add(done, before, step), own, func(b *lower.Block, stage int) {
					lists[stage].each(b, w.nests[w.Stages[stage].Sweep].box, func(b *lower.Block, box []ir.Range) {
						w.slanted(b, w.cut, slices.Clone(tile), moment{before, step, stage}, func(b *lower.Block, region []ir.Range) {
							w.within(b, stage, box, region, own)
						})
					})
				})
			})
		})
		effect(b, loop.Publish, w.counter(task), next)
	})
}

// tiles visits the tiles of one row of a band. A tile is a range of skewed places for each axis that is cut.
func (w *wavefront) tiles(b *lower.Block, axes []int, tile []ir.Range, row, band *ir.Expr, visit func(*lower.Block, []ir.Range)) {
	if len(axes) == 0 {
		visit(b, tile)
		return
	}
	g := axes[0]
	name := w.axisName(g)
	one := func(b *lower.Block, i *ir.Expr) {
		lo, hi := ir.Mul(i, w.size[g]), ir.Mul(ir.Plus(i, 1), w.size[g])
		if w.Axes[g].Period == nil {
			lo = ir.Select(ir.Less(ir.Int(0), i), lo, ir.Int(-far))
			hi = ir.Select(ir.Less(ir.Plus(i, 1), w.counts[g]), hi, ir.Int(far))
		}
		tile[g].Lo, tile[g].Hi = b.Let(name+"_from", lo), b.Let(name+"_to", hi)
		w.tiles(b, axes[1:], tile, row, band, visit)
	}
	switch g {
	case w.along:
		one(b, row)
	case w.across:
		b.For(name+"_tile", ir.Mul(band, w.band), ir.Min(ir.Mul(ir.Plus(band, 1), w.band), w.counts[g]), nil, one)
	default:
		b.For(name+"_tile", ir.Int(0), w.counts[g], nil, one)
	}
}

// moment is a stage at a step of a pass, which starts after before steps of its round.
type moment struct {
	before, step *ir.Expr
	stage        int
}

// lone is the condition that one tile takes all of axis g.
func (w *wavefront) lone(g int) *ir.Expr { return ir.Compare(ir.OpEq, w.counts[g], ir.Int(1)) }

// origin is where a pass starts on the periodic axis g.
func (w *wavefront) origin(g int, before *ir.Expr) *ir.Expr {
	return ir.Mul(before, ir.Int(w.skews[g].perStep))
}

// slanted visits the regions that belong to a tile at a moment, by moving the tile back along axes.
func (w *wavefront) slanted(b *lower.Block, axes []int, tile []ir.Range, now moment, visit func(*lower.Block, []ir.Range)) {
	if len(axes) == 0 {
		visit(b, tile)
		return
	}
	g := axes[0]
	shift := ir.Plus(ir.Mul(now.step, ir.Int(w.skews[g].perStep)), w.skews[g].stage[now.stage])
	lo, hi := ir.Sub(tile[g].Lo, shift), ir.Sub(tile[g].Hi, shift)
	period := w.Axes[g].Period
	if period == nil {
		tile[g].Lo, tile[g].Hi = lo, hi
		w.slanted(b, axes[1:], tile, now, visit)
		return
	}
	// The stage goes once round the axis, and starts further round with each step of the round, so a tile may
	// hold the seam. A lone tile takes the axis as it is.
	name, lone, origin := w.axisName(g), w.lone(g), w.origin(g, now.before)
	lo = b.Let(name+"_on", ir.Select(lone, ir.Int(0), ir.Add(origin, ir.Max(lo, shift))))
	hi = b.Let(name+"_off", ir.Select(lone, period, ir.Add(origin, ir.Min(hi, ir.Add(period, shift)))))
	b.If(ir.Less(lo, hi), func(b *lower.Block) {
		b.For(name+"_turn", ir.Sub(lo, ir.Mod(lo, period)), hi, period, func(b *lower.Block, turn *ir.Expr) {
			tile[g].Lo, tile[g].Hi = ir.Sub(ir.Max(lo, turn), turn), ir.Min(ir.Sub(hi, turn), period)
			w.slanted(b, axes[1:], tile, now, visit)
		})
	})
}
