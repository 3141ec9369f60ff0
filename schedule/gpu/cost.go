package gpu

import (
	"errors"
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// The model counts the clock cycles of one compute unit. Its rates are for one unit and cycle on an H100,
// and only their ratios matter.
const (
	memoryBytes   = 11.5 // to or from the device's memory
	cacheBytes    = 20.0 // to or from the last cache
	issueThreads  = 128.0
	doubleThreads = 64.0
	sharedWords   = 32.0 // shuffled, or moved to or from shared memory

	// haloMisses is the share of a halo that a neighbouring tile has not just brought into the cache.
	haloMisses = 0.55
	// rowBytes is what the ends of a tile's row waste of memory's bursts.
	rowBytes = 24.0

	// loadInstructions is what a load takes, with its address.
	loadInstructions = 4
	// maxInstructions bounds a kernel's size, and with that the time to compile it.
	maxInstructions = 3200
	// worthwhile is the highest score for which a kernel is compiled at all.
	worthwhile = 0.94
)

// launchCycles is the least time that a launch takes. OpenCL cannot replay them as a graph.
func (t *Target) launchCycles() float64 {
	if t.kind == loop.OpenCL {
		return 12000
	}
	return 3500
}

// work is what one step takes for one cell.
type work struct {
	// instructions counts the arithmetic of each variant, and doubles that on 64-bit reals.
	instructions [2]float64
	doubles      float64
	// As separate sweeps, of which it has so many, it moves bytes of memory and loads words from any cache.
	sweeps, bytes, words float64
}

func workOf(grid *lower.TimeLoop, s *step) *work {
	w := &work{sweeps: float64(len(grid.Stages))}
	for _, st := range s.stages {
		for _, v := range []variant{anywhere, interior} {
			for e := range ir.Walk(st.exprs(v)...) {
				n := instructions(e)
				if st.local { // a branch, which few threads take
					n = min(n, 1)
				}
				if w.instructions[v] += n; v == interior && e.Type == ir.F64 {
					w.doubles += n
				}
			}
		}
	}
	for _, st := range grid.Stages {
		if !slices.ContainsFunc(st.Places, func(p lower.Place) bool { return p.Kind != lower.Swept }) {
			w.bytes += bytesOf(st.Sweep, len(s.axes))
			for _, read := range analysis.Reads(st.Sweep) {
				w.words += float64(wordsOf(read.Field.Elem))
			}
		}
	}
	return w
}

// bytesOf returns the bytes that a point of s moves, if each row of a field that spans so many axes moves once.
func bytesOf(s *ir.Sweep, axes int) float64 {
	bytes := 0
	var seen []analysis.Access
	for _, a := range analysis.Reads(s) {
		alike := func(b analysis.Access) bool {
			return a.Field == b.Field && slices.EqualFunc(a.Subs, b.Subs, func(x, y *ir.Expr) bool { return x.Op != ir.OpConst || ir.Equal(x, y) })
		}
		if len(a.Subs) >= axes && !slices.ContainsFunc(seen, alike) {
			seen, bytes = append(seen, a), bytes+a.Field.Elem.Size()
		}
	}
	for _, st := range s.Stores {
		// A field that only saves another's old values trades places with it.
		if st.Value.Op != ir.OpLoad || len(s.Stores) == 1 {
			bytes += st.Field.Elem.Size()
		}
	}
	return float64(bytes)
}

// instructions estimates how many an operation takes.
func instructions(e *ir.Expr) float64 {
	switch {
	case len(e.Args) == 0 || e.Op == ir.OpNeg || e.Op == ir.OpAbs:
		return 0
	case e.Op == ir.OpQuo || e.Op == ir.OpSqrt || e.Op == ir.OpDiv || e.Op == ir.OpMod:
		return 12
	case e.Op == ir.OpPow || ir.OpExp <= e.Op && e.Op <= ir.OpHypot:
		return 40
	case e.Op == ir.OpLoad:
		return loadInstructions
	case e.Op == ir.OpSelect:
		return float64(wordsOf(e.Type)) + 0.25
	case (e.Op == ir.OpAdd || e.Op == ir.OpSub) && (e.Args[0].Op == ir.OpMul || e.Args[1].Op == ir.OpMul):
		return 0 // it fuses with the product
	}
	return 1
}

// turnWork is what a thread does in one variant of a turn.
type turnWork struct{ instructions, words, barriers float64 }

// move adds the instructions that move a thread's cells, lanes at a time.
func (w *turnWork) move(elem ir.Type, cells, lanes int) {
	w.instructions += float64(cells) / float64(lanes)
	w.words += float64(cells * wordsOf(elem))
}

// traffic is what each thread exchanges with the others in a turn.
type traffic struct {
	work [2]turnWork // for each variant
	// shownBytes is the size of its slots.
	shownBytes int
}

// trafficKey is all that the traffic of a pipeline's tiling depends on.
type trafficKey struct {
	*pipeline
	cells    offset
	shuffles bool
}

// trafficOf returns the traffic of t, which many shapes share.
func (l *blocked) trafficOf(t *tiling) *traffic {
	const perBarrier = 12
	key := trafficKey{t.pipeline, t.cells, t.shuffles}
	if known := l.traffic[key]; known != nil {
		return known
	}
	all := &traffic{}
	for _, v := range []variant{anywhere, interior} {
		w := &all.work[v]
		for _, slots := range t.showings(v) {
			for _, s := range slots {
				lanes := t.slotLanes(s.value.elem)
				if w.move(s.value.elem, lanes, lanes); v == anywhere {
					all.shownBytes += lanes * s.value.elem.Size()
				}
			}
			w.barriers += float64(min(len(slots), 1))
		}
		w.instructions += perBarrier * w.barriers
		fetched := map[source]bool{}
		for _, task := range t.tasks {
			for s := range t.sources(task, v) {
				rest, along := t.route(s)
				if along != 0 && !fetched[s] {
					fetched[s] = true
					w.move(ir.F32, wordsOf(s.value.elem), 1)
				}
				if holder, _ := t.holder(rest); rest.away != (offset{}) && !fetched[holder] {
					fetched[holder] = true
					w.move(s.value.elem, t.slotLanes(s.value.elem), t.slotLanes(s.value.elem))
				}
			}
		}
	}
	l.traffic[key] = all
	return all
}

// turnWork counts the work of a variant, but for moving its state between registers.
func (l *blocked) turnWork(e *estimate, v variant) turnWork {
	const perTurn, perRow, perTask, perAxis = 20, 5, 6, 70
	cells, w := len(e.places), l.trafficOf(e.tiling).work[v]
	w.instructions += perTurn + l.work.instructions[v]*float64(cells*e.depth)
	if v == anywhere {
		w.instructions += float64(perTask * len(e.tasks))
	}
	if !e.streams { // finding its cells and masks takes a thread much of its one turn
		w.instructions += float64(perAxis * len(e.axes))
	}
	for _, value := range e.values {
		if value.task.load != nil || value.store != nil {
			w.move(value.elem, cells, 1)
			w.instructions += float64(perRow * cells / e.cells[e.last()])
		}
		if e.ring(value) > 0 {
			w.move(value.elem, cells*max(len(value.ages), 1), e.vector(value.elem))
		}
	}
	return w
}

// memoryCycles returns the time that one turn of a work-group spends on the device's memory.
func (e *estimate) memoryCycles() float64 {
	whole, own, bytes := float64(len(e.places)*e.groupThreads()), e.ownCells(), 0.0
	rows := own / float64(e.own[e.last()])
	for _, c := range e.channels {
		size := float64(c.field.Elem.Size())
		moved := (own+haloMisses*(whole-own))*size + rows*rowBytes
		if c.written {
			moved += own * size
		}
		bytes += moved
	}
	if e.staged == 0 {
		bytes *= 1.12 // one plane in flight does not hide all the latency
	}
	return bytes / memoryBytes
}

func (t *tiling) ownCells() float64 {
	own := 1
	for a := t.first(); a <= t.last(); a++ {
		own *= t.own[a]
	}
	return float64(own)
}

// computeCycles returns the time of a turn's instructions, with so many threads in the compute unit to hide their latency.
func (l *blocked) computeCycles(e *estimate, w turnWork, resident int) float64 {
	threads, doubles := float64(e.groupThreads()), l.work.doubles*float64(len(e.places)*e.depth)*l.slowDoubles()
	all := threads * float64(resident)
	efficiency := 0.92 * all / (all + 128)
	pipeEfficiency := min(1.25*efficiency, 0.95)
	return threads * overlap(w.instructions/issueThreads/efficiency, max(doubles/doubleThreads, w.words/sharedWords)/pipeEfficiency)
}

// overlap returns the time of two things that go on at once, but not perfectly.
func overlap(a, b float64) float64 { return math.Cbrt(a*a*a + b*b*b) }

// price chooses the variants of e and their unrolling, and works out its time. It reports whether the kernel is
// small enough to compile quickly.
func (l *blocked) price(e *estimate) bool {
	works := [2]turnWork{anywhere: l.turnWork(e, anywhere), interior: l.turnWork(e, interior)}
	// The share of a large grid's tiles that lie at its edge.
	edge := [maxAxes]float64{0, 0.05, 0.3, 0.3}[len(e.axes)-1]
	memory, best, small := e.memoryCycles(), *e.tiling, false
	e.busy = math.Inf(1)
	for _, form := range l.forms(e) {
		size, cycles, w := 0.0, 0.0, works
		for v, share := range map[bool][]float64{false: {1}, true: {edge, 1 - edge}}[form.peel] {
			w[v].instructions += e.moves(form.unroll[v])
			size, cycles = size+w[v].instructions*float64(form.unroll[v]), cycles+share*l.computeCycles(e, w[v], e.resident)
		}
		// Of two forms that are nearly as quick, the smaller wins.
		busy, fits := e.turnCycles(memory, cycles)*(1+0.01*size/maxInstructions), size <= maxInstructions
		if fits && !small || fits == small && busy < e.busy {
			best.peel, best.unroll, e.busy, small = form.peel, form.unroll, busy, fits
			e.cached, e.latency = e.turnCycles(memory*memoryBytes/cacheBytes, cycles), l.latency(e, w[anywhere])
		}
	}
	*e.tiling = best
	e.score = l.score(e)
	return small
}

// turnCycles returns the time of a turn that spends so long on memory and on instructions.
func (e *estimate) turnCycles(memory, compute float64) float64 {
	// Half of all grids have rows that are not aligned, so that each vector takes several partial accesses.
	lanes := 1
	for _, c := range e.channels {
		lanes = max(lanes, e.lanes(c))
	}
	memory, compute = memory*(1+0.1*float64(lanes-1)), compute*(1+0.07*float64(lanes-1))
	switch {
	case !e.streams: // its loads, arithmetic and stores overlap only with those of other work-groups
		return 1.2 * overlap(memory, compute)
	case e.resident > 1:
		return (overlap(memory, compute) + max(memory, compute)) / 2
	}
	return overlap(memory, compute)
}

// forms lists the variants and unrollings for e that agree with the schedule.
func (l *blocked) forms(e *estimate) []shape {
	n := l.choices.Unroll
	if !e.streams {
		n = 1
	} else if n == 0 {
		if n = e.period(); n > 5 {
			n = 3
		}
	}
	forms := []shape{{unroll: [2]int{n, n}}, {peel: true, unroll: [2]int{n, n}}, {peel: true, unroll: [2]int{1, n}}}
	if l.choices.Unroll == 0 && n > 1 {
		forms = append(forms, shape{unroll: [2]int{1, 1}}, shape{peel: true, unroll: [2]int{1, 1}})
	}
	return slices.DeleteFunc(forms, func(s shape) bool {
		if l.choices.Peel == lower.Auto {
			return s.peel && !e.streams
		}
		return s.peel != (l.choices.Peel == lower.On)
	})
}

// period is the number of turns after which every value in a register is back in the one where it started.
func (t *tiling) period() int {
	n := 1
	for _, v := range t.values {
		if !t.stashed(v) {
			n = max(n, v.kept()+1)
		}
	}
	return n
}

// moves is how many registers a turn copies, if so many turns are written out together.
func (e *estimate) moves(unroll int) float64 {
	if unroll%e.period() == 0 {
		return 0
	}
	return float64(e.state) / float64(unroll)
}

// latency returns the time of a turn of a work-group that has a compute unit to itself.
func (l *blocked) latency(e *estimate, w turnWork) float64 {
	const perTurn, perLaunch, perBarrier = 300, 700, 60
	cycles := l.computeCycles(e, w, 1) + perBarrier*w.barriers
	if e.streams {
		return cycles + perTurn
	}
	return cycles + perLaunch
}

// score returns the time of e over that of one step at a time: on a large grid if it streams, and else on
// small ones. Launches come in pairs, so a deep kernel wastes more at the end of a short loop.
func (l *blocked) score(e *estimate) float64 {
	usual, waste := l.usualSteps(e.streams), 0.0
	for _, steps := range usual {
		waste += float64(roundUp(steps, 2*e.depth)) / float64(steps*len(usual)*e.depth)
	}
	if e.streams {
		const large = 1 << 28
		warmUp := 1 + float64(e.lead+e.trail)/128
		return waste * warmUp * e.busy / e.ownCells() / (evaluate(l.stepCycles(number(large))) * float64(l.hardware.ComputeUnits) / large)
	}
	sizes, logs := []float64{1 << 14, 1 << 16, 1 << 18, 1 << 19}, 0.0
	if len(e.axes) == 1 { // no kernel streams, so this one serves large grids too
		sizes = append(sizes, 1<<24, 1<<27)
	}
	for _, cells := range sizes {
		extent, groups := ir.Int(int(math.Pow(cells, 1/float64(len(e.axes))))), ir.Int(1)
		for a := range e.axes {
			groups = ir.Mul(groups, e.tilesAlong(a, extent))
		}
		pass := l.passCycles(e, job{groups: groups, cells: number(cells), entries: ir.Int(0)})
		logs += math.Log(min(waste*evaluate(pass)/evaluate(l.stepCycles(number(cells))), 1)) // the host never takes a slower one
	}
	return math.Exp(logs / float64(len(sizes)))
}

// usualSteps lists lengths that the loop is likely to have. On a small grid only a long one takes any time.
// On a large grid, what the parameters' defaults give counts for half.
func (l *blocked) usualSteps(large bool) []int {
	if !large {
		return []int{64, 100, 1000, 1000}
	}
	usual := []int{20, 50, 100, 1000}
	given, err := ir.Eval(l.loop.Repeat.Count(), func(e *ir.Expr) (ir.Value, error) {
		if e.Op != ir.OpVar || e.Var.Default == nil {
			return ir.Value{}, errors.ErrUnsupported
		}
		return *e.Var.Default, nil
	})
	if err == nil && 8 <= given.Int && given.Int < narrowLimit {
		usual = append(usual, slices.Repeat([]int{int(given.Int)}, len(usual))...)
	}
	return usual
}

// evaluate returns the value of a real expression of constants.
func evaluate(e *ir.Expr) float64 {
	v, _ := ir.Eval(e, nil)
	return v.Re
}

func real64(e *ir.Expr) *ir.Expr { return ir.Convert(ir.F64, e) }

func number(x float64) *ir.Expr { return ir.Const(ir.F64, ir.Value{Re: x}) }

// chunks returns into how many pieces to cut the streamed axis. Each piece costs the turns that fill the
// pipeline, and few pieces leave compute units idle at the end. The pieces fill a whole number of waves.
func (l *blocked) chunks(o *option, planes *ir.Expr) *ir.Expr {
	slots := l.hardware.ComputeUnits * o.resident
	balance := ir.Mul(real64(planes), real64(o.groups), number(0.5/float64(slots*max(o.lead+o.trail, 1))))
	waves := ir.Max(ir.Convert(ir.I64, ir.New(ir.OpSqrt, ir.F64, balance)), ir.Int(1))
	return between(ir.Div(ir.Mul(waves, ir.Int(slots)), o.groups), ir.Int(1), planes)
}

// job is the size of a launch: its work-groups, the planes that each streams through, the cells of the
// grid as a real, and the entries of its lists.
type job struct{ groups, chunk, cells, entries *ir.Expr }

// passCycles estimates the time of a launch.
func (l *blocked) passCycles(e *estimate, j job) *ir.Expr {
	each := ir.CeilDiv(j.groups, ir.Int(l.hardware.ComputeUnits))
	waves := ir.CeilDiv(each, ir.Int(e.resident))
	busy := number(e.busy)
	if !e.streams {
		busy = ir.Select(l.inCache(j.cells), number(e.cached), busy)
	}
	cycles := ir.Max(ir.Mul(real64(waves), number(e.latency)), ir.Mul(real64(each), busy))
	if e.streams {
		// The turns that fill the pipeline are slow ones, with nothing in flight yet and the code not in the cache.
		cycles = ir.Mul(real64(ir.Plus(j.chunk, 2*(e.lead+e.trail)+e.round())), cycles)
	}
	const entryLatency, entryInstructions = 80, 40
	scan := ir.Max(ir.Mul(real64(waves), number(entryLatency)), ir.Mul(real64(each), number(float64(entryInstructions*e.groupThreads())/issueThreads)))
	return ir.Add(cycles, ir.Mul(real64(j.entries), scan), number(l.launchCycles()))
}

// stepCycles estimates the time of one step on so many cells, with a launch for each sweep.
func (l *blocked) stepCycles(cells *ir.Expr) *ir.Expr {
	units, w := float64(l.hardware.ComputeUnits), l.work
	const loadEfficiency = 0.65
	arithmetic := max(w.instructions[interior]/issueThreads, w.doubles*l.slowDoubles()/doubleThreads, w.words/sharedWords/loadEfficiency)
	each := ir.Select(l.inCache(cells), number(overlap(w.bytes/cacheBytes, arithmetic)/units), number(overlap(w.bytes/memoryBytes, arithmetic)/units))
	return ir.Add(ir.Mul(cells, each), number(w.sweeps*l.launchCycles()))
}

// inCache is the condition that a grid of so many cells stays in the last cache, with its second buffers.
func (l *blocked) inCache(cells *ir.Expr) *ir.Expr {
	bytes := 0
	for _, c := range l.channels {
		if bytes += c.field.Elem.Size(); c.written {
			bytes += c.field.Elem.Size()
		}
	}
	return ir.New(ir.OpLt, ir.Bool, cells, number(0.8*float64(l.hardware.CacheBytes)/float64(bytes)))
}

// size is the number of cells in the grid, as a real.
func (s *step) size() *ir.Expr {
	cells := real64(s.axes[0].extent)
	for _, a := range s.axes[1:] {
		cells = ir.Mul(cells, real64(a.extent))
	}
	return cells
}
