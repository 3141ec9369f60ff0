package gpu

import (
	"errors"
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// The model counts the clock cycles of one compute unit. Its rates are for one unit and cycle on an H100,
// and only their ratios matter. The other constants were fitted to the times of about a hundred tilings there.
const (
	memoryBytes   = 11.3 // to or from the device's memory
	cacheBytes    = 20.0 // to or from the last cache
	issueThreads  = 128.0
	doubleThreads = 64.0
	sharedWords   = 32.0 // shuffled, or moved to or from shared memory

	// haloMisses is the share of a halo that a neighbouring tile has not just brought into the cache.
	haloMisses = 0.16
	// rowBytes is what the ends of a tile's row waste of their cache lines.
	rowBytes = 106.0

	// replayCycles is the time that the device takes for the shortest launch.
	replayCycles = 3500
	// sweepLatency is the part of the shortest launch that its threads spend waiting for their loads.
	sweepLatency = 1200
	// loadInstructions is what a load takes, with its address.
	loadInstructions = 4
	// maxInstructions bounds a kernel's size, and with that the time to compile it.
	maxInstructions = 3500
	// worthwhile is the highest score for which a kernel is compiled at all.
	worthwhile = 0.94
)

// launchCycles is the least time that a launch takes. OpenCL cannot replay them as a graph, so the host
// sets their pace, while the device works on those before.
func (t *Target) launchCycles() float64 {
	if t.kind == loop.OpenCL {
		return 12000
	}
	return replayCycles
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
	if e.streams && e.staged == 0 {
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
	all := threads * float64(resident) * min(float64(len(e.places))/3, 1) // so do a thread's own cells
	efficiency := min(1.63*all/(all+330), 1.1)
	pipeEfficiency := min(1.63*efficiency, 0.95)
	cycles := threads * overlap(w.instructions/issueThreads/efficiency, max(doubles/doubleThreads, w.words/sharedWords)/pipeEfficiency)
	// A long chain of steps waits on itself, and a long turn on the instruction cache.
	return cycles * (1 + max(float64(e.depth)-8, 0)/32 + max(w.instructions-1000, 0)/1600)
}

// overlap returns the time of two things that go on at once, but not perfectly.
func overlap(a, b float64) float64 { return math.Cbrt(a*a*a + b*b*b) }

// price chooses the variants of e and their unrolling, and works out its time. It reports whether the kernel is
// small enough to compile quickly.
func (l *blocked) price(e *estimate) bool {
	works := [2]turnWork{anywhere: l.turnWork(e, anywhere), interior: l.turnWork(e, interior)}
	// The share of a large grid's time that its edge decides.
	edge := [maxAxes]float64{0, 0.05, 0.5, 0.5}[len(e.axes)-1]
	least, compute, small := math.Inf(1), 0.0, false
	for _, form := range l.forms(e) {
		size, cycles, w, shares := 0.0, 0.0, works, []float64{anywhere: 1}
		if form.peel {
			shares = []float64{anywhere: edge, interior: 1 - edge}
		}
		for v, share := range shares {
			w[v].instructions += e.moves(form.unroll[v])
			size, cycles = size+w[v].instructions*float64(form.unroll[v]), cycles+share*l.computeCycles(e, w[v], e.resident)
		}
		// Of two forms that are nearly as quick, the smaller wins.
		cost, fits := cycles*e.testing(form.peel)*(1+0.02*size/maxInstructions), size <= maxInstructions
		if fits && !small || fits == small && cost < least {
			e.peel, e.unroll, e.latency = form.peel, form.unroll, l.latency(e, w[anywhere])
			least, compute, small = cost, cycles, fits
		}
	}
	// On rows, a turn that waits for memory gains nothing from fewer moves, and the longer code is slower to fetch.
	if len(e.axes) == 2 && l.choices.Unroll == 0 && compute < e.memoryCycles() {
		e.unroll = [2]int{1, 1}
	}
	e.busy = e.turnCycles(e.memoryCycles(), compute) * e.testing(e.peel)
	e.score = l.score(e)
	return small
}

// testing is the factor by which a streaming kernel slows down if it has no interior variant: beyond their
// instructions, the tests hold up its loads.
func (e *estimate) testing(peel bool) float64 {
	if e.streams && !peel {
		return 1.15
	}
	return 1
}

// turnCycles returns the time of a turn that spends so long on memory and on instructions.
func (e *estimate) turnCycles(memory, compute float64) float64 {
	// Half of all grids have rows that are not aligned, so that each vector takes several partial accesses.
	lanes := e.mostLanes()
	memory, compute = memory*(1.04+0.03*float64(lanes-1)), compute*(1+0.057*float64(lanes-1))
	if !e.streams { // its loads, arithmetic and stores overlap only with those of other work-groups
		return 1.23 * max(memory, compute)
	}
	return (3*max(memory, compute) + overlap(memory, compute)) / 4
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
	const perTurn, perLaunch, perBarrier = 130, 570, 20
	cycles := l.computeCycles(e, w, 1) + perBarrier*w.barriers
	if e.streams {
		return cycles + perTurn
	}
	if len(e.places) < 4 { // with so few cells, a thread waits for each of its results
		cycles = max(cycles, 4*w.instructions+7*l.work.doubles*float64(len(e.places)*e.depth))
	}
	return cycles + perLaunch
}

// score returns the time of e over that of one step at a time: on a large grid if it streams, and else on
// small ones. Launches come in pairs, so a deep kernel wastes more at the end of a short loop.
func (l *blocked) score(e *estimate) float64 {
	usual, waste := l.usualSteps(e.streams), 0.0
	for _, steps := range usual {
		waste += float64(arith.RoundUp(steps, 2*e.depth)) / float64(steps*len(usual)*e.depth)
	}
	if e.streams {
		const large = 1 << 28
		warmUp := 1 + float64(e.lead+e.trail)/128
		return waste * warmUp * e.busy / e.ownCells() / (evaluate(l.stepCycles(number(large))) * float64(l.hardware.ComputeUnits) / large)
	}
	sizes, logs := []float64{1e4, 2e4, 4e4, 8e4, 16e4, 32e4, 64e4}, 0.0
	if len(e.axes) == 1 { // no kernel streams, so this one serves large grids too
		sizes = append(sizes, 1e7, 1e8, 1e9)
	}
	for _, cells := range sizes {
		// Whole numbers of tiles would favour the shape that happens to fit these sizes.
		each := 1 / float64(l.hardware.ComputeUnits)
		for a := range e.axes {
			each *= math.Pow(cells, 1/float64(len(e.axes)))/float64(e.own[a]) + 0.25
		}
		pass := max(l.launchCycles(), replayCycles+max(e.latency, (each+0.5)*e.busy)) - sweepLatency
		logs += math.Log(min(waste*pass/evaluate(l.stepCycles(number(cells))), 1)) // the host never takes a slower one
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
	return ir.Between(ir.Div(ir.Mul(waves, ir.Int(slots)), o.groups), ir.Int(1), planes)
}

// passCycles estimates the time of one launch of an option.
func (l *blocked) passCycles(o *option) *ir.Expr {
	e := o.estimate
	each := ir.CeilDiv(o.groups, ir.Int(l.hardware.ComputeUnits))
	waves := ir.CeilDiv(each, ir.Int(e.resident))
	cycles := ir.Max(ir.Mul(real64(waves), number(e.latency)), ir.Mul(real64(each), number(e.busy)))
	if e.streams {
		// The turns that fill the pipeline are slow ones, with nothing in flight yet and the code not in the cache.
		cycles = ir.Mul(real64(ir.Plus(o.chunk, 7*(e.lead+e.trail)/4+e.round())), cycles)
	}
	const entryLatency, entryInstructions = 80, 40
	scan := ir.Max(ir.Mul(real64(waves), number(entryLatency)), ir.Mul(real64(each), number(float64(entryInstructions*e.groupThreads())/issueThreads)))
	cycles = ir.Add(cycles, ir.Mul(real64(l.entries()), scan), number(replayCycles-sweepLatency))
	return ir.Max(cycles, number(l.launchCycles()-sweepLatency))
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
