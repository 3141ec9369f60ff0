package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// maxStages bounds the sweeps in a loop that is blocked, and with that the time to compile it.
const maxStages = 32

// blocked is a time loop with the kernels that can take it several steps at once.
type blocked struct {
	*Target
	loop *lower.TimeLoop
	*step
	work    *work
	traffic map[trafficKey]*traffic
	options []*option
}

// option is one of those kernels, with the host's values for it.
type option struct {
	*estimate
	launchPlan
	groups *ir.Expr
	// only, if set, is the condition on the sizes under which the host considers it.
	only *ir.Expr
	// chosen holds if the host prefers it to the later options and to one step at a time. It then takes so many steps.
	chosen, takes *ir.Expr
}

// block lowers r with several steps in each launch, and reports whether it can.
func (t *Target) block(b *lower.Builder, r *ir.Repeat) bool {
	if t.choices.Depth == 1 {
		b.Choose(loop.Choice{Key: "depth", Values: []*ir.Expr{ir.Int(1)}})
	}
	if t.choices.Depth == 1 || t.choices.Depth == 0 && t.plain {
		return false
	}
	l, err := t.analyse(b, r)
	if err != nil {
		b.Note(r.Pos, "the loop is not blocked in time: %v", err)
		return false
	}
	steps := b.Setting("step_count", r.Count())
	l.plan(b, steps)
	l.report(b)
	b.Price(l.share(steps))
	left := ir.Truth(true) // whether no earlier option is chosen
	for _, o := range l.options {
		b.If(ir.All(left, o.chosen), func(block *lower.Block) { l.run(b.In(block), o) })
		left = ir.All(left, ir.Not(o.chosen))
	}
	l.finishPlainly(b, r, steps)
	return true
}

// finishPlainly emits the loop over the steps that the chosen option leaves, which are all if there is none.
func (l *blocked) finishPlainly(b *lower.Builder, r *ir.Repeat, steps *ir.Expr) {
	done := b.Setting("blocked_steps", l.pick(0, func(o *option) *ir.Expr { return o.takes }))
	rest, skipped := *r, ir.Sub(nth(r.Range, done), r.Lo)
	if r.Down {
		rest.Hi = ir.Sub(r.Hi, skipped)
	} else {
		rest.Lo = ir.Add(r.Lo, skipped)
	}
	b.If(ir.Less(done, steps), func(block *lower.Block) {
		b := b.In(block)
		b.Facts = b.Facts.Assume(ir.AtMost(ir.Int(0), skipped))
		b.Rotated(&rest, (*lower.Builder).Repeat)
	})
}

// pick returns a value of the option that the host chooses, or otherwise.
func (l *blocked) pick(otherwise int, value func(*option) *ir.Expr) *ir.Expr {
	e := ir.Int(otherwise)
	for _, o := range slices.Backward(l.options) {
		e = ir.Select(o.chosen, value(o), e)
	}
	return e
}

// analyse finds the kernels for r. The error says, for a user, why there are none.
func (t *Target) analyse(b *lower.Builder, r *ir.Repeat) (*blocked, error) {
	l, err := t.restated(r, b.Facts)
	if err != nil {
		return nil, err
	}
	if t.choices.Depth == 0 && t.hardware.Registers == 0 {
		return nil, errors.New("the device does not say how many registers it has; a schedule with a depth blocks it all the same")
	}
	estimates, err := l.search()
	for _, e := range estimates {
		o := &option{estimate: e}
		if narrow := l.narrower(e); narrow != nil {
			few := ir.AtMost(l.axes[e.last()].extent, ir.Int(fewAcross*e.own[e.last()]))
			l.options, o.only = append(l.options, &option{estimate: narrow, only: few}), ir.Not(few)
		}
		l.options = append(l.options, o)
	}
	return l, err
}

// restated returns r with its step, and no kernels yet.
func (t *Target) restated(r *ir.Repeat, facts analysis.Facts) (*blocked, error) {
	grid, err := lower.AnalyseLoop(r, facts)
	switch {
	case err != nil:
		return nil, err
	case len(grid.Stages) > maxStages:
		return nil, fmt.Errorf("it has more than %d sweeps", maxStages)
	}
	l := &blocked{Target: t, loop: grid, traffic: map[trafficKey]*traffic{}}
	if l.step, err = restate(grid); err != nil {
		return nil, err
	}
	l.work = workOf(grid, l.step)
	return l, nil
}

// plan emits the host's choice among the options and running one step at a time.
func (l *blocked) plan(b *lower.Builder, steps *ir.Expr) {
	// Mirrors need two cells.
	possible := ir.Less(ir.Int(0), steps)
	for _, c := range l.channels {
		for _, s := range c.extents.spans {
			possible = ir.All(possible, ir.Less(ir.Int(1), s.hi))
		}
	}
	// The time of a step as sweeps errs low, so that the host blocks only where that is sure to pay.
	each := b.Setting("step_cycles", ir.Mul(number(worthwhile), l.stepCycles(l.size())))
	var times []*ir.Expr
	for _, o := range l.options {
		l.cut(b, o)
		o.chosen, o.takes = ir.All(possible, l.numberable(o)), steps
		if l.choices.Depth == 0 {
			times = append(times, ir.Select(ir.All(o.only), l.divide(b, o, steps, each), ir.Mul(real64(steps), each)))
		}
	}
	for i, o := range l.options {
		if l.choices.Depth == 0 {
			for _, other := range append(times[i+1:len(times):len(times)], ir.Mul(real64(steps), each)) {
				o.chosen = ir.All(o.chosen, ir.New(ir.OpLt, ir.Bool, times[i], other))
			}
		}
		o.chosen = b.Setting("blocks", o.chosen)
	}
}

// share is the time of the chosen option's launches, as a share of that of sweeps for the same steps.
func (l *blocked) share(steps *ir.Expr) *ir.Expr {
	share := number(1)
	for _, o := range slices.Backward(l.options) {
		passes := ir.Mul(ir.Int(2), ir.CeilDiv(steps, ir.Int(2*o.depth)))
		share = ir.Select(o.chosen, ir.New(ir.OpQuo, ir.F64, ir.Mul(real64(passes), l.passCycles(o)), ir.Mul(real64(steps), l.stepCycles(l.size()))), share)
	}
	return share
}

// divide decides how many of the steps an option takes, and returns the time of them all. Where the last
// pair of launches would have little to do, it leaves those steps to sweeps, which take each cycles.
func (l *blocked) divide(b *lower.Builder, o *option, steps, each *ir.Expr) *ir.Expr {
	pair := b.Setting("pair_cycles", ir.Mul(number(2), l.passCycles(o)))
	rest := ir.Mod(steps, ir.Int(2*o.depth))
	// An odd number of sweeps ends with a copy, and any number starts with one of the borders.
	swept := ir.Add(ir.Mul(real64(ir.Add(rest, ir.Mod(rest, ir.Int(2)))), each), ir.Mul(real64(ir.Min(rest, ir.Int(1))), number(l.launchCycles()*float64(len(l.axes)))))
	o.takes = b.Setting("option_steps", ir.Select(ir.New(ir.OpLt, ir.Bool, swept, pair), ir.Sub(steps, rest), steps))
	return b.Setting("option_cycles", ir.Add(ir.Mul(real64(ir.Div(steps, ir.Int(2*o.depth))), pair), ir.Min(swept, pair)))
}

// numberable is the condition that a launch can number an option's work-groups, and that 32 bits can
// number its planes and the cells of each.
func (l *blocked) numberable(o *option) *ir.Expr {
	cond := ir.AtMost(l.axes[0].extent, ir.Int(narrowLimit))
	cond = ir.All(cond, ir.AtMost(l.entries(), ir.Int(narrowLimit)))
	for axis, n := range o.grid() {
		cond = ir.All(cond, ir.AtMost(n, ir.Int(gridLimits[axis])))
	}
	for _, c := range l.channels {
		for _, a := range c.along[o.first():] {
			cond = ir.All(cond, ir.AtMost(ir.Mul(c.field.Axes[a].Extent, lower.Stride(c.field, a)), ir.Int(narrowLimit)))
		}
	}
	return cond
}

// cut emits the number of an option's tiles along each axis.
func (l *blocked) cut(b *lower.Builder, o *option) {
	o.groups = ir.Int(1)
	for a := o.first(); a <= o.last(); a++ {
		n := b.Setting("tiles_"+l.axes[a].coord.Name, o.tilesAlong(a, l.axes[a].extent))
		o.tiles, o.groups = append(o.tiles, n), ir.Mul(o.groups, n)
	}
	if o.streams {
		planes := ir.Max(l.axes[0].extent, ir.Int(1))
		if o.chunk = ir.Int(l.choices.Chunk); l.choices.Chunk == 0 {
			o.chunk = b.Setting("chunk", ir.CeilDiv(planes, l.chunks(o, planes)))
		}
		n := b.Setting("tiles_"+l.axes[0].coord.Name, ir.CeilDiv(planes, o.chunk))
		o.tiles, o.groups = slices.Insert(o.tiles, 0, n), ir.Mul(o.groups, n)
	}
	o.groups = b.Setting("groups", o.groups)
}

// run emits the launches of an option. They come in pairs, to the second buffers and back, and one
// with fewer steps left than its depth passes the cells through the rest unchanged.
func (l *blocked) run(b *lower.Builder, o *option) {
	steps, f := o.takes, l.compile(b, o, o.takes)
	there, back := map[*ir.Var]*ir.Expr{}, map[*ir.Var]*ir.Expr{}
	for _, field := range l.doubled() {
		first, second, from, to := b.Pointer(field), b.Pointer(renamed(field, "_second")), b.Pointer(o.from[field]), b.Pointer(o.to[field])
		there[from], there[to], back[from], back[to] = first.Ref(), second.Ref(), second.Ref(), first.Ref()
		b.Emit(&loop.Alloc{Var: second, Extents: b.Values(field.Extents()...)})
	}
	b.For("done", ir.Int(0), steps, ir.Int(2*o.depth), func(block *lower.Block, done *ir.Expr) {
		poll := &loop.Poll{}
		if b.Outermost {
			poll.Done, poll.Total = done, steps
		}
		block.Emit(poll)
		for i, args := range []map[*ir.Var]*ir.Expr{there, back} {
			args[o.start] = ir.Plus(done, i*o.depth)
			args[o.steps] = ir.Convert(ir.I32, ir.Min(ir.Sub(steps, args[o.start]), ir.Int(o.depth)))
			block.Launch(f, o.grid(), args)
		}
	})
	for range o.to {
		b.Emit(&loop.Release{})
	}
	if slices.ContainsFunc(l.loop.Stages, func(s *lower.Stage) bool { return slices.ContainsFunc(s.Sweep.Exprs(), lower.CanFault) }) {
		b.Emit(&loop.Poll{})
	}
}

// doubled lists the fields that a launch reads from one buffer and writes to another.
func (s *step) doubled() (fields []*ir.Field) {
	for _, c := range s.channels {
		if c.written && !slices.Contains(fields, c.field) {
			fields = append(fields, c.field)
		}
	}
	return fields
}

// compile returns the kernel of an option that takes so many steps in all, and emits the checks that come before it.
func (l *blocked) compile(b *lower.Builder, o *option, steps *ir.Expr) *loop.Func {
	o.start, o.from, o.to = &ir.Var{Name: "first_step", Type: ir.I64}, map[*ir.Field]*ir.Field{}, map[*ir.Field]*ir.Field{}
	o.steps = &ir.Var{Name: "steps", Type: ir.I32}
	for _, f := range l.doubled() {
		o.from[f], o.to[f] = renamed(f, "_in"), renamed(f, "_out")
	}
	for _, check := range l.checks {
		l.Sweep(b, check)
	}
	body, hot := o.emit(b, o.launchPlan)
	doc := fmt.Sprintf("Up to %d steps of the loop at line %d, on %s.", o.depth, l.loop.Repeat.Pos.Line, o.describe())
	f := kernel(b, nameOf("advance", l.loop.Main.Sweep), doc, body, o.groupThreads())
	f.Resident, f.Pipelined = o.resident, true
	shared := &loop.Pass{}
	for _, s := range l.loop.Stages {
		nest := loop.Nest{Sweep: s.Sweep, Func: f, Pass: shared, Runs: ir.Mul(b.Runs, steps), Depth: ir.Int(o.depth)}
		nest.Tile, nest.Halo = o.tileOf(s)
		if s == l.loop.Main {
			nest.Hot, nest.Points = hot, len(o.places)*o.depth
		}
		b.Describe(nest)
	}
	return f
}

func renamed(f *ir.Field, suffix string) *ir.Field {
	twin := *f
	twin.Name += suffix
	return &twin
}

// tileOf returns the points that a work-group owns along each range of a stage, and the cells that it has beside them.
func (o *option) tileOf(s *lower.Stage) (tile []*ir.Expr, halo []int) {
	tile, halo = slices.Repeat([]*ir.Expr{ir.Int(1)}, len(s.Sweep.Ranges)), make([]int, len(s.Sweep.Ranges))
	for a, p := range s.Places {
		if p.Kind != lower.Swept {
			continue
		}
		if tile[p.Range], halo[p.Range] = o.chunk, o.below[a]+o.above[a]; a >= o.first() {
			tile[p.Range] = ir.Int(o.own[a])
		}
	}
	return tile, halo
}

// describe says what a work-group works on.
func (t *tiling) describe() string {
	var whole, own []string
	for a := t.first(); a <= t.last(); a++ {
		whole, own = append(whole, fmt.Sprint(t.extent(a))), append(own, fmt.Sprint(t.own[a]))
	}
	text := fmt.Sprintf("tiles of %s cells that keep %s", strings.Join(whole, "x"), strings.Join(own, "x"))
	if t.streams {
		text += " and stream along " + t.axes[0].coord.Name
	}
	return text
}

// report records the schedule that the host chooses, and explains it.
func (l *blocked) report(b *lower.Builder) {
	choose := func(key string, otherwise, count int, value func(o *option, i int) *ir.Expr) {
		values := make([]*ir.Expr, count)
		for i := range values {
			values[i] = l.pick(otherwise, func(o *option) *ir.Expr { return value(o, i) })
		}
		b.Choose(loop.Choice{Key: key, Values: values})
	}
	choose("depth", 1, 1, func(o *option, _ int) *ir.Expr { return ir.Int(o.depth) })
	choose("stream", 0, 1, func(o *option, _ int) *ir.Expr { return ir.Int(o.first()) })
	choose("chunk", 0, 1, func(o *option, _ int) *ir.Expr { return cmp.Or(o.chunk, ir.Int(0)) })
	choose("threads", 0, len(l.axes), func(o *option, a int) *ir.Expr { return ir.Int(o.threads[a]) })
	choose("cells", 0, len(l.axes), func(o *option, a int) *ir.Expr { return ir.Int(o.cells[a]) })
	for _, o := range l.options {
		b.Note(l.loop.Repeat.Pos, "where the sizes make it pay, a launch takes %d steps on %s, with about %d registers for each of %d threads and %d bytes of shared memory",
			o.depth, o.describe(), o.registers, o.groupThreads(), o.sharedBytes)
	}
}
