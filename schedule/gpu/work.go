package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/schedule/lower"
)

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
		return float64(12 * wordsOf(e.Type))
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
				if holder := t.holder(rest); rest.away != (offset{}) && !fetched[holder] {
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
