package gpu

import (
	"cmp"
	"math"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// The model counts the clock cycles of one compute unit. These rates are for one unit and cycle, and differ
// little between the generations of large GPUs.
const (
	memoryBytes   = 13.0 // to or from the device's memory
	cacheBytes    = 24.0 // to or from the last cache
	issueThreads  = 128.0
	doubleThreads = 64.0
	sharedWords   = 32.0 // shuffled, or moved to or from shared memory
	launchCycles  = 3000.0
	threadWords   = 255 // the most registers that a thread can have
)

// work is the arithmetic of one step for one cell.
type work struct {
	// instructions counts all of it, and doubles that on 64-bit reals.
	instructions, doubles float64
	// plainBytes is the traffic of the step as separate sweeps, and sweeps their number.
	plainBytes, sweeps float64
}

func workOf(s *step) *work {
	w := &work{}
	for _, st := range s.stages {
		w.sweeps++
		if st.local {
			continue
		}
		read := map[*layer]bool{}
		for _, t := range st.tapsOf(interior) {
			if !read[t.layer] {
				read[t.layer], w.plainBytes = true, w.plainBytes+float64(t.layer.elem.Size())
			}
		}
		for _, l := range st.results {
			w.plainBytes += float64(l.elem.Size())
		}
		for e := range ir.Walk(st.exprs(interior)...) {
			n := instructions(e)
			if w.instructions += n; e.Type == ir.F64 {
				w.doubles += n
			}
		}
	}
	return w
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
	case (e.Op == ir.OpAdd || e.Op == ir.OpSub) && (e.Args[0].Op == ir.OpMul || e.Args[1].Op == ir.OpMul):
		return 0 // it fuses with the product
	}
	return 1
}

// estimate is a tiling with what it needs and costs.
type estimate struct {
	*tiling
	registers, sharedBytes int
	// resident is how many of its work-groups a compute unit holds at once.
	resident int
	// A turn of one work-group takes busy cycles of a full compute unit, and never less than latency.
	busy, latency float64
	// score ranks the kernels of one kind, and pays says that this one beats a step at a time.
	score float64
	pays  bool
}

// estimate returns the costs of p in a shape, or nil if that is impossible.
func (t *Target) estimate(p *pipeline, s shape, w *work) *estimate {
	cells := 1
	for a := range p.axes {
		cells *= s.cells[a]
	}
	if cells > maxCells {
		return nil
	}
	e := &estimate{tiling: newTiling(p, s, t.hardware.Warp)}
	threads := e.groupThreads()
	if !e.possible() || threads > t.hardware.GroupThreads {
		return nil
	}
	words := 0
	for _, v := range p.values {
		if !e.stashed(v) {
			words += v.kept() * wordsOf(v.elem)
		}
		e.sharedBytes += e.ring(v) * cells * threads * v.elem.Size()
		if v.task.load != nil {
			words += 2 * wordsOf(v.elem)
		}
	}
	e.registers = words*cells + 40
	most := min(threadWords, cmp.Or(t.hardware.Registers, math.MaxInt)/threads)
	if e.registers > most && t.choices.Depth == 0 {
		return nil
	}
	shown := 0
	for _, slots := range e.showings(anywhere) {
		for _, s := range slots {
			shown += e.slotLanes(s.value.elem) * s.value.elem.Size() * threads
		}
	}
	if e.sharedBytes+shown*e.buffers() > t.hardware.SharedBytes && t.choices.Double == lower.Auto {
		e.double = false
	}
	if e.sharedBytes += shown * e.buffers(); e.sharedBytes > t.hardware.SharedBytes {
		return nil
	}
	e.resident = cmp.Or(t.choices.Resident, max(1, min(t.hardware.Registers/threads/e.registers, t.hardware.SharedBytes/max(e.sharedBytes, 1))))
	own := 1.0
	for a := e.first(); a <= e.last(); a++ {
		own *= float64(e.own[a])
	}
	e.busy = float64(threads*cells) * max(w.plainBytes/memoryBytes, w.instructions*float64(p.depth)*2/issueThreads)
	e.latency = 600
	e.score = e.busy / own / float64(p.depth)
	e.pays = e.score < w.plainBytes/memoryBytes
	return e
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

// blockedCycles estimates the time of the loop with an option.
func (l *blocked) blockedCycles(o *option, steps *ir.Expr) *ir.Expr {
	turns := ir.Int(1)
	if o.streams {
		turns = ir.Plus(o.chunk, o.lead+o.trail)
	}
	each := real64(ir.CeilDiv(o.groups, ir.Int(l.hardware.ComputeUnits)))
	launch := ir.Add(number(launchCycles), ir.Mul(real64(turns), ir.Max(number(o.latency), ir.Mul(each, number(o.busy)))))
	return ir.Mul(number(2), real64(ir.CeilDiv(steps, ir.Int(2*o.depth))), launch)
}

// plainCycles estimates the time of the loop with a launch for each sweep.
func (l *blocked) plainCycles(steps *ir.Expr) *ir.Expr {
	w := workOf(l.step)
	bytes := number(w.plainBytes)
	for _, a := range l.axes {
		bytes = ir.Mul(bytes, real64(a.extent))
	}
	units := float64(l.hardware.ComputeUnits)
	cached := ir.New(ir.OpLt, ir.Bool, bytes, number(float64(l.hardware.CacheBytes)/2))
	traffic := ir.Mul(bytes, ir.Select(cached, number(1/(cacheBytes*units)), number(1/(memoryBytes*units))))
	return ir.Mul(real64(steps), ir.Add(number(w.sweeps*launchCycles), traffic))
}
