package cpu

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// maxStages bounds the sweeps in a loop that is blocked, and with that the time to analyse it.
	maxStages = 64
	// far lies beyond any place on a grid. The outermost tiles reach that far.
	far = 1 << 60
	// roundWork is about how much work passes between two looks at whether the caller has cancelled.
	roundWork = 1 << 31
	// maxPasses bounds the passes over the grid in one such round, and with that the counters that order them.
	maxPasses = 64
)

// timeLoop is a loop whose steps run inside one team of threads, in one of two ways. While the grid fits
// the threads' own caches each keeps a slab of it and they meet after every step. Otherwise they take
// skewed tiles through many steps at once.
type timeLoop struct {
	*target
	*lower.TimeLoop
	nests    map[*ir.Sweep]*nest
	rotation rotation
	// cut lists the axes across which the grid can be cut. links and skews are set for those.
	cut   []int
	links [][]link
	skews []skew
	// fences are the parameters through which a worker learns the region that its scattered points must lie in.
	fences []ir.Range
	// first is the counter's first value, and steps the number of its values.
	first, steps *ir.Expr
}

// Loop lowers r as a time loop, if it is one.
func (t *target) Loop(b *lower.Builder, r *ir.Repeat) bool {
	if t.plain && t.Depth == 0 {
		return false
	}
	b.Rotated(r, func(b *lower.Builder, r *ir.Repeat) {
		grid, err := lower.AnalyseLoop(r, b.Facts)
		switch {
		case err != nil:
			b.Note(r.Pos, "the loop is not blocked in time: %v", err)
		case len(grid.Stages) > maxStages:
			b.Note(r.Pos, "the loop is not blocked in time: it has more than %d sweeps", maxStages)
		case slices.ContainsFunc(grid.Stages, func(s *lower.Stage) bool { return len(analysis.Hazards(s.Sweep, s.Facts)) > 0 }):
			b.Note(r.Pos, "the loop is not blocked in time: a statement that updates part of a field in place needs a copy at each step")
		default:
			t.newTimeLoop(b, grid).emit(b)
			return
		}
		b.Repeat(r)
	})
	return true
}

func (t *target) newTimeLoop(b *lower.Builder, grid *lower.TimeLoop) *timeLoop {
	l := &timeLoop{target: t, TimeLoop: grid, nests: map[*ir.Sweep]*nest{}, rotation: rotationOf(grid)}
	l.links, l.skews = make([][]link, len(grid.Axes)), make([]skew, len(grid.Axes))
	for g, axis := range grid.Axes {
		fence := func(end string) *ir.Expr { return (&ir.Var{Name: l.axisName(g) + end, Type: ir.I64}).Ref() }
		l.fences = append(l.fences, ir.Range{Lo: fence("_first"), Hi: fence("_last")})
		if axis.Obstacle != nil {
			b.Note(grid.Repeat.Pos, "the grid is not cut into tiles %v", axis.Obstacle)
			continue
		}
		l.cut, l.links[g] = append(l.cut, g), links(grid, l.rotation, g)
		l.skews[g] = skewFor(l.links[g], len(grid.Stages), axis.Period != nil)
	}
	return l
}

func (l *timeLoop) emit(b *lower.Builder) {
	r := l.Repeat
	steps := r.Range
	steps.Lo, steps.Hi = b.Checked(r.Lo), b.Checked(r.Hi)
	l.first, l.steps = steps.Lo, b.Setting("step_count", steps.Count())
	if r.Down {
		l.first = ir.Plus(steps.Hi, -1)
	}
	l.first = b.Let("first_step", l.first)
	for _, s := range l.Stages {
		l.nests[s.Sweep] = l.newNest(b, l.confined(s), s.Facts, false)
	}
	work := b.Setting("step_work", l.work())
	tiles := l.planTiles(b.Inside(r, b.Block), work)
	round := ir.Div(ir.Int(roundWork), ir.Max(work, ir.Int(64)))
	passes := ir.Max(ir.Min(ir.Div(round, tiles.depth), ir.Int(maxPasses)), intrinsic(loop.ThreadLimit))
	round = b.Let("round", ir.Select(tiles.blocked, ir.Mul(tiles.depth, passes), ir.Plus(round, 1)))
	b.For("done", ir.Int(0), l.steps, round, func(block *lower.Block, done *ir.Expr) {
		poll := &loop.Poll{}
		if b.Outermost {
			poll.Done, poll.Total = done, l.steps
		}
		block.Emit(poll)
		count := block.Let("count", ir.Min(round, ir.Sub(l.steps, done)))
		block.IfElse(tiles.blocked,
			func(block *lower.Block) { l.inWavefronts(b.In(block), tiles, done, count) },
			func(block *lower.Block) { l.inSlabs(b.In(block), work, done, count) })
		l.rotate(b.In(block), count, nil)
	})
	b.Emit(&loop.Poll{})
	l.nests[l.Main.Sweep].report(b.Inside(r, b.Block))
	for _, s := range l.Stages {
		n := l.nests[s.Sweep]
		n.sweep = s.Sweep
		n.describe(b.Inside(r, b.Block), loop.Nest{Depth: ir.Select(tiles.blocked, tiles.depth, ir.Int(1)), Tile: tiles.of(s, n.box)})
	}
}

// work estimates the scalar operations of one step, leaving out the stages whose ranges change.
func (l *timeLoop) work() *ir.Expr {
	total := ir.Int(0)
	for _, s := range l.Stages {
		if work := l.nests[s.Sweep].work(); !l.Varies(work) {
			total = ir.Add(total, work)
		} else if s == l.Main {
			total = ir.Add(total, l.cells())
		}
	}
	return total
}

// extent is the length of the grid along axis g.
func (l *timeLoop) extent(g int) *ir.Expr {
	if period := l.Axes[g].Period; period != nil && l.Axes[g].Obstacle == nil {
		return period
	}
	for _, touch := range l.Main.Touches {
		if a, ok := l.Axes[g].Of[touch.Field]; ok {
			return touch.Field.Axes[a].Extent
		}
	}
	if hi := l.Main.Sweep.Ranges[g].Hi; !l.Varies(hi) && !lower.CanFault(hi) {
		return ir.Max(hi, ir.Int(0))
	}
	return ir.Int(1)
}

func (l *timeLoop) cells() *ir.Expr {
	cells := ir.Int(1)
	for g := range l.Axes {
		cells = ir.Mul(cells, l.extent(g))
	}
	return cells
}

// confined returns the sweep of s, with a mask that keeps scattered points inside the current tile.
func (l *timeLoop) confined(s *lower.Stage) *ir.Sweep {
	confined := *s.Sweep
	for _, g := range l.cut {
		if p := s.Places[g]; p.Kind == lower.Scattered {
			confined.Mask = ir.All(atLeast(p.At, l.fences[g].Lo), ir.Less(p.At, l.fences[g].Hi), confined.Mask)
		}
	}
	return &confined
}

// pointers gives a thread its own copies of the pointers that the loop swaps.
func (l *timeLoop) pointers(host *lower.Builder, b *lower.Block) map[*ir.Var]*ir.Expr {
	own := map[*ir.Var]*ir.Expr{}
	for _, s := range l.Repeat.Body {
		if swap, ok := s.(*ir.Swap); ok {
			for _, p := range []*ir.Var{host.Pointer(swap.A), host.Pointer(swap.B)} {
				if own[p] == nil {
					own[p] = b.Variable(p.Name+"_now", p.Ref()).Ref()
				}
			}
		}
	}
	return own
}

// rotate makes the swaps of some steps: of a thread's own pointers, or of the host's if own is nil.
func (l *timeLoop) rotate(b *lower.Builder, steps *ir.Expr, own map[*ir.Var]*ir.Expr) {
	b.For("turn", ir.Int(0), ir.Mod(steps, ir.Int(l.rotation.period)), nil, func(block *lower.Block, _ *ir.Expr) {
		for _, s := range l.Repeat.Body {
			if swap, ok := s.(*ir.Swap); ok && own == nil {
				b.In(block).Lower([]ir.Stmt{swap})
			} else if ok {
				block.Emit(&loop.Swap{A: own[b.Pointer(swap.A)].Var, B: own[b.Pointer(swap.B)].Var})
			}
		}
	})
}

// step emits the loop's body for step number step, with visit emitting each stage.
func (l *timeLoop) step(host *lower.Builder, b *lower.Block, step *ir.Expr, own map[*ir.Var]*ir.Expr, visit func(b *lower.Block, stage int)) {
	r := l.Repeat
	if r.Step != nil {
		step = ir.Mul(step, r.Step)
	}
	counter := ir.Add(l.first, step)
	if r.Down {
		counter = ir.Sub(l.first, step)
	}
	b.Emit(&loop.Define{Var: r.Index, Value: b.Value(counter)})
	var emit func(b *lower.Block, body []ir.Stmt)
	emit = func(b *lower.Block, body []ir.Stmt) {
		for _, s := range body {
			switch s := s.(type) {
			case *ir.Sweep:
				visit(b, slices.IndexFunc(l.Stages, func(stage *lower.Stage) bool { return stage.Sweep == s }))
			case *ir.Let:
				b.Emit(&loop.Define{Var: s.Var, Value: b.Value(s.Value)})
			case *ir.If:
				b.IfElse(s.Cond, func(b *lower.Block) { emit(b, s.Then) }, func(b *lower.Block) { emit(b, s.Else) })
			case *ir.Swap:
				b.Emit(&loop.Swap{A: own[host.Pointer(s.A)].Var, B: own[host.Pointer(s.B)].Var})
			}
		}
	}
	emit(b, r.Body)
}

// within runs the points of a stage whose places lie in region, which has a range for each axis that is cut.
func (l *timeLoop) within(b *lower.Block, stage int, region []ir.Range, own map[*ir.Var]*ir.Expr) {
	s := l.Stages[stage]
	n := l.nests[s.Sweep]
	box, args := slices.Clone(n.box), maps.Clone(own)
	present := ir.Truth(true)
	for _, g := range l.cut {
		switch p, r := s.Places[g], region[g]; p.Kind {
		case lower.Fixed:
			present = ir.All(present, atLeast(p.At, r.Lo), ir.Less(p.At, r.Hi))
		case lower.Swept:
			own := &box[p.Range]
			offset := ir.Sub(p.At, own.Index.Ref())
			own.Lo, own.Hi = ir.Max(own.Lo, ir.Sub(r.Lo, offset)), ir.Min(own.Hi, ir.Sub(r.Hi, offset))
		case lower.Scattered:
			args[l.fences[g].Lo.Var], args[l.fences[g].Hi.Var] = r.Lo, r.Hi
		}
	}
	// A place is only safe to evaluate if the stage has points.
	if !slices.ContainsFunc(l.cut, func(g int) bool {
		return ir.Contains(s.Places[g].At, func(e *ir.Expr) bool { return !lower.Harmless(e) })
	}) {
		l.run(b, n, present, box, args)
		return
	}
	b.If(lower.NonEmpty(n.box), func(b *lower.Block) { l.run(b, n, present, box, args) })
}

func (l *timeLoop) run(b *lower.Block, n *nest, present *ir.Expr, box []ir.Range, args map[*ir.Var]*ir.Expr) {
	b.If(present, func(b *lower.Block) {
		for i, r := range box {
			box[i].Lo, box[i].Hi = b.Let(r.Index.Name+"_lo", r.Lo), b.Let(r.Index.Name+"_hi", r.Hi)
		}
		b.If(lower.NonEmpty(box), func(b *lower.Block) { n.call(b, n.best, box, args) })
	})
}

// team runs body on threads, with subnormal results flushed where the schedule allows.
func (l *timeLoop) team(b *lower.Builder, threads *ir.Expr, body func(*lower.Block)) {
	b.Emit(&loop.Parallel{Threads: b.Value(threads), Body: b.Build(func(b *lower.Block) {
		if l.Flush != lower.On {
			body(b)
			return
		}
		mode := b.Let("mode", intrinsic(loop.FlushTiny, ir.Truth(true)))
		body(b)
		effect(b, loop.RestoreTiny, mode)
	})})
}

// inSlabs runs count steps after the first done, with each thread on a slab of its own.
func (l *timeLoop) inSlabs(host *lower.Builder, work, done, count *ir.Expr) {
	host.Comment("Each thread keeps a slab of the grid in its own cache.")
	extents := make([]*ir.Expr, len(l.cut))
	for i, g := range l.cut {
		extents[i] = l.extent(g)
	}
	axis := host.Let("axis", outermostLong(extents))
	if len(l.meetings()) > 0 {
		work = ir.Mul(work, ir.Int(2)) // meeting costs less than waking
	} else {
		work = ir.Mul(work, count)
	}
	l.team(host, l.threadsFor(work), func(b *lower.Block) {
		region := make([]ir.Range, len(l.Axes))
		thread, threads := intrinsic(loop.Thread), intrinsic(loop.Threads)
		for i, g := range l.cut {
			own, name := slice(ir.Range{Lo: ir.Int(0), Hi: extents[i]}, thread, threads), l.axisName(g)
			other := ir.Compare(ir.OpNe, axis, ir.Int(i))
			region[g].Lo = b.Let(name+"_from", ir.Select(ir.Any(other, ir.Compare(ir.OpEq, thread, ir.Int(0))), ir.Int(-far), own.Lo))
			region[g].Hi = b.Let(name+"_to", ir.Select(ir.Any(other, ir.Compare(ir.OpEq, ir.Plus(thread, 1), threads)), ir.Int(far), own.Hi))
		}
		own, meet := l.pointers(host, b), l.meetings()
		b.For("step", done, ir.Add(done, count), nil, func(b *lower.Block, step *ir.Expr) {
			l.step(host, b, step, own, func(b *lower.Block, stage int) {
				if meet[stage] {
					effect(b, loop.Rendezvous)
				}
				l.within(b, stage, region, own)
			})
		})
	})
}

// meetings returns the stages before which threads on different slabs must wait for each other.
func (l *timeLoop) meetings() map[int]bool {
	crosses := func(from, to int) bool {
		return slices.ContainsFunc(slices.Concat(l.links...), func(k link) bool {
			return k.from == from && k.to == to && k.steps == 0 && (k.ahead != 0 || k.behind != 0)
		})
	}
	meet := map[int]bool{}
	if !slices.ContainsFunc(slices.Concat(l.links...), func(k link) bool { return k.ahead != 0 || k.behind != 0 }) {
		return meet
	}
	// Where a stage may be skipped, so may its meeting, and then every stage needs its own.
	branches := slices.ContainsFunc(l.Repeat.Body, func(s ir.Stmt) bool { _, ok := s.(*ir.If); return ok })
	since := 0
	for stage := range l.Stages {
		meet[stage] = stage == 0 || branches
		for from := since; from < stage; from++ {
			meet[stage] = meet[stage] || crosses(from, stage)
		}
		if meet[stage] {
			since = stage
		}
	}
	return meet
}

func (l *timeLoop) axisName(g int) string { return l.Main.Sweep.Ranges[g].Index.Name }
