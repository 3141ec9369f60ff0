package cpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// maxStages bounds the sweeps in a loop that is blocked, and with that the time to analyse it.
	maxStages = 64
	// jammedSteps is the most steps of a recurrence along a row that one point makes at a time.
	jammedSteps = 16
	// far lies beyond any place on a grid. The outermost tiles reach that far.
	far = 1 << 60
	// roundWork is about how much work passes between two looks at whether the caller has cancelled.
	roundWork = 1 << 31
	// maxPasses bounds the passes over the grid in one such round, and with that the counters that order them.
	maxPasses = 256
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
	// longest is the most steps in a round. It decides on threads, so that a caller can foresee them.
	longest *ir.Expr
	// cell is the bytes that the loop touches at one place of the grid.
	cell *ir.Expr
	// regular counts the stages that are not the epilogue, which no step follows.
	regular int
	// flush is the condition under which the current round makes subnormal results zero.
	flush *ir.Expr
}

// Loop lowers r as a time loop, if it is one.
func (t *target) Loop(b *lower.Builder, r *ir.Repeat) bool {
	if !t.plain && t.batch(b, r) {
		return true
	}
	if t.plain && t.Depth == 0 {
		return false
	}
	if batch := pass.Jam(r, jammedSteps, b.Facts); batch != nil && batch.AlongRows() {
		b.Note(r.Pos, "the recurrence makes %d steps at a time in registers", batch.Steps)
		r = batch.Loop()
	}
	before, rotating, after := pass.Rotate(r, b.Facts)
	b.Scope(before, func(b *lower.Builder) {
		grid, err := analyse(rotating, b.Facts)
		if err != nil {
			b.Note(r.Pos, "the loop is not blocked in time: %v", err)
			b.Repeat(rotating)
			b.Lower(after)
			return
		}
		regular := len(grid.Stages)
		if extended, rest := withEpilogue(rotating, after); extended != rotating {
			if whole, err := analyse(extended, b.Facts); err == nil && whole.Main.Sweep == grid.Main.Sweep && sameCuts(whole, grid) {
				grid, after = whole, rest
			}
		}
		t.runLoop(b.In(b.Block), grid, regular)
		b.Lower(after)
	})
	return true
}

// runLoop emits grid, of whose stages the first regular are not the epilogue.
func (t *target) runLoop(b *lower.Builder, grid *lower.TimeLoop, regular int) {
	p := t.pad(b, grid)
	if p == nil {
		t.newTimeLoop(b, grid, regular).emit(b, grid)
		return
	}
	padded := *grid.Repeat
	padded.Body = pass.WithFields(padded.Body, p.views)
	onViews, err := lower.AnalyseLoop(&padded, b.Facts)
	if err != nil {
		panic(fmt.Sprintf("a loop lost its grid when padded: %v", err))
	}
	l := t.newTimeLoop(b, onViews, regular)
	l.emit(b, grid)
	p.finish(b, l)
}

// analyse is [lower.AnalyseLoop] for a loop that has its second buffers.
func analyse(r *ir.Repeat, facts analysis.Facts) (*lower.TimeLoop, error) {
	grid, err := lower.AnalyseLoop(r, facts)
	if err != nil {
		return nil, err
	}
	if len(grid.Stages) > maxStages {
		return nil, fmt.Errorf("it has more than %d sweeps", maxStages)
	}
	for _, s := range grid.Stages {
		if hazards := analysis.Hazards(s.Sweep, s.Facts); len(hazards) > 0 {
			return nil, fmt.Errorf("the statement at line %d updates part of %s in place, which takes a copy at each step", s.Sweep.Pos.Line, hazards[0].Name)
		}
	}
	return grid, nil
}

func sameCuts(a, b *lower.TimeLoop) bool {
	return slices.EqualFunc(a.Axes, b.Axes, func(a, b lower.GridAxis) bool { return (a.Obstacle == nil) == (b.Obstacle == nil) })
}

func (t *target) newTimeLoop(b *lower.Builder, grid *lower.TimeLoop, regular int) *timeLoop {
	l := &timeLoop{target: t, TimeLoop: grid, nests: map[*ir.Sweep]*nest{}, rotation: rotationOf(grid), regular: regular}
	l.links, l.skews = make([][]link, len(grid.Axes)), make([]skew, len(grid.Axes))
	for g, axis := range grid.Axes {
		fence := func(end string) *ir.Expr { return (&ir.Var{Name: l.axisName(g) + end, Type: ir.I64}).Ref() }
		l.fences = append(l.fences, ir.Range{Lo: fence("_first"), Hi: fence("_last")})
		if axis.Obstacle != nil {
			b.Note(grid.Repeat.Pos, "the grid is not cut into tiles %v", axis.Obstacle)
			continue
		}
		l.cut, l.links[g] = append(l.cut, g), links(grid, l.rotation, g)
		l.links[g] = slices.DeleteFunc(l.links[g], func(k link) bool { return k.from >= regular && k.steps > 0 })
		l.skews[g] = skewFor(l.links[g], len(grid.Stages), axis.Period != nil)
	}
	return l
}

// emit runs the loop. The model is told about the stages of written, which differ only in their layout.
func (l *timeLoop) emit(b *lower.Builder, written *lower.TimeLoop) {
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
	l.cell = ir.Int(l.footprint().bytes)
	work := b.Setting("step_work", l.stepWork())
	tiles := l.planTiles(b.Inside(r, b.Block), work)
	round := ir.Div(ir.Int(roundWork), ir.Max(work, ir.Int(64)))
	for _, f := range l.watched() {
		round = ir.Min(round, ir.Int(margins[f.Elem].steps-1))
	}
	threads := intrinsic(loop.ThreadLimit)
	passes := ir.Mul(ir.Max(ir.Div(ir.Min(ir.Div(round, tiles.depth), ir.Int(maxPasses)), threads), ir.Int(1)), threads)
	round = b.Let("round", ir.Select(tiles.blocked, ir.Mul(tiles.depth, passes), ir.Plus(round, 1)))
	l.longest = b.Let("longest_round", ir.Min(round, l.steps))
	b.For("done", ir.Int(0), l.steps, round, func(block *lower.Block, done *ir.Expr) {
		poll := &loop.Poll{}
		if b.Outermost {
			poll.Done, poll.Total = done, l.steps
		}
		block.Emit(poll)
		count := block.Let("count", ir.Min(round, ir.Sub(l.steps, done)))
		l.flush = l.flushing(b.In(block), work, count)
		block.IfElse(tiles.blocked,
			func(block *lower.Block) { l.inWavefronts(b.In(block), tiles, done, count) },
			func(block *lower.Block) { l.inSlabs(b.In(block), work, done, count) })
		l.rotate(b.In(block), count, nil)
	})
	b.Emit(&loop.Poll{})
	l.nests[l.Main.Sweep].report(b.Inside(r, b.Block))
	shared, i := &loop.Pass{When: tiles.blocked}, 0
	b.EachNest(written.Repeat, func(inside *lower.Builder, d loop.Nest) {
		s := l.Stages[i]
		n := l.nests[s.Sweep]
		d.Pass, d.Depth, d.Tile = shared, ir.Select(tiles.blocked, tiles.depth, ir.Int(1)), tiles.of(s, n.box)
		if n.sweep = d.Sweep; i >= l.regular {
			d.Runs, d.Guard = ir.Mul(b.Runs, ir.Mod(l.steps, ir.Int(2))), nil
		}
		n.describe(inside, d)
		i++
	})
}

// stepWork estimates the scalar operations of one step, leaving out the stages whose ranges change.
func (l *timeLoop) stepWork() *ir.Expr {
	total := ir.Int(0)
	for _, s := range l.Stages[:l.regular] {
		if work := l.nests[s.Sweep].work(); !l.Varies(work) {
			total = ir.Add(total, l.averaged(s, work))
		} else if s == l.Main {
			total = ir.Add(total, l.cells())
		}
	}
	return total
}

// averaged returns the work of a stage for each of the loop's steps, which is less if only the first of them run it.
func (l *timeLoop) averaged(s *lower.Stage, work *ir.Expr) *ir.Expr {
	for _, stmt := range l.Repeat.Body {
		branch, ok := stmt.(*ir.If)
		if !ok || !slices.Contains(branch.Then, ir.Stmt(s.Sweep)) || branch.Cond.Op != ir.OpLt || branch.Cond.Args[0].Var != l.Repeat.Index {
			continue
		}
		if end := branch.Cond.Args[1]; l.Repeat.Lo.Is(0) && !l.Varies(end) && onHost(end) {
			oneIn := ir.Div(ir.Max(l.steps, ir.Int(1)), ir.Between(end, ir.Int(1), l.steps))
			return ir.Select(ir.Less(ir.Int(0), end), ir.Div(work, oneIn), ir.Int(0))
		}
	}
	return work
}

// footprint measures the stages that sweep the whole grid.
func (l *timeLoop) footprint() footprint {
	var sweeps []*ir.Sweep
	for _, s := range l.Stages {
		if s == l.Main || !slices.ContainsFunc(l.cut, func(g int) bool { return s.Places[g].Kind != lower.Swept }) {
			sweeps = append(sweeps, s.Sweep)
		}
	}
	return footprintOf(l.nests[l.Main.Sweep].box, sweeps...)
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

func (l *timeLoop) axisName(g int) string { return l.Main.Sweep.Ranges[g].Index.Name }
