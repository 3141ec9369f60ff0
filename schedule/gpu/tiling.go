package gpu

import (
	"iter"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
)

// vectorBytes is the widest access that one thread can make.
const vectorBytes = 16

// maxCells is the most cells that a thread may hold of each value: a 32-bit mask has a bit for each.
const maxCells = 32

// shape is the choices that make a kernel of a pipeline.
type shape struct {
	// A work-group has threads along each axis, and each of them holds cells. Both are 1 along a streamed axis.
	threads, cells offset
	// peel gives the kernel an interior variant.
	peel bool
	// unroll is how many turns are written out together in each variant, which saves moving values between registers.
	unroll [2]int
	// A plane is loaded into registers one turn early, or if staged is not zero copied into shared memory so many
	// turns early. If ahead is not zero, it is called into the cache so many turns early.
	staged, ahead int
	// stash keeps the values that are seldom read in shared memory rather than in registers.
	stash bool
	// double gives the exchange between threads two buffers in turn, which saves a barrier.
	double bool
}

// tiling is a pipeline laid out on the threads of a work-group. Tiles overlap by their halos, whose
// cells each of them computes for itself.
type tiling struct {
	*pipeline
	shape
	// shuffles says that neighbours along the last axis are in one warp, and come by [loop.FromLower].
	shuffles bool
	// below and above are the halo, widened to whole vectors, and own is the extent of the rest.
	below, above, own offset
	// places lists a thread's cells in row-major order.
	places []offset
}

// slot is a run of cells along the last axis that each thread shows the others through shared memory.
type slot struct {
	value *value
	age   int
	cell  offset
}

func newTiling(p *pipeline, s shape, warp int) *tiling {
	t := &tiling{pipeline: p, shape: s, below: p.halo[0], above: p.halo[1], places: []offset{{}}}
	last := t.last()
	t.shuffles = warp > 0 && warp%s.threads[last] == 0 && t.groupThreads()%warp == 0 && !p.addsAtomically()
	for _, c := range p.channels {
		n := t.lanes(c)
		t.below[last], t.above[last] = arith.RoundUp(t.below[last], n), arith.RoundUp(t.above[last], n)
	}
	for a := p.first(); a <= last; a++ {
		t.own[a] = t.extent(a) - t.below[a] - t.above[a]
		var places []offset
		for _, place := range t.places {
			for place[a] = 0; place[a] < s.cells[a]; place[a]++ {
				places = append(places, place)
			}
		}
		t.places = places
	}
	return t
}

func (t *tiling) last() int { return len(t.axes) - 1 }

// extent is the number of cells along an axis of a tile, with its halo.
func (t *tiling) extent(a int) int { return t.threads[a] * t.cells[a] }

// groupThreads is the number of threads in a work-group.
func (t *tiling) groupThreads() int { return t.pitch(-1) }

// pitch is the difference between the numbers of threads that are neighbours along an axis.
func (t *tiling) pitch(axis int) int {
	n := 1
	for _, threads := range t.threads[axis+1 : len(t.axes)] {
		n *= threads
	}
	return n
}

// round is how many turns in a row take the same variant.
func (t *tiling) round() int { return max(t.unroll[anywhere], t.unroll[interior]) }

// possible reports whether a tile has cells of its own.
func (t *tiling) possible() bool {
	for a := t.first(); a <= t.last(); a++ {
		if t.own[a] < max(t.fewest[a], 1) {
			return false
		}
	}
	return true
}

// tilesAlong returns how many tiles cover an extent along an axis.
func (t *tiling) tilesAlong(a int, extent *ir.Expr) *ir.Expr {
	if t.axes[a].period == nil {
		extent = ir.Plus(extent, -t.above[a])
	}
	return ir.Max(ir.CeilDiv(extent, ir.Int(t.own[a])), ir.Int(1))
}

// cellNumber returns a cell's place among places.
func (t *tiling) cellNumber(cell offset) int {
	n := 0
	for a := range t.axes {
		n = n*t.cells[a] + cell[a]
	}
	return n
}

// vector is how many of a thread's cells of type elem one access can take.
func (t *tiling) vector(elem ir.Type) int {
	n := 1
	for elem.Size() >= 4 && 2*n*elem.Size() <= vectorBytes && t.cells[t.last()]%(2*n) == 0 {
		n *= 2
	}
	return n
}

// lanes is how many cells of c one access to an aligned row takes.
func (t *tiling) lanes(c *channel) int {
	if c.along[t.last()] != len(c.subs)-1 {
		return 1
	}
	return t.vector(c.field.Elem)
}

// mostLanes is the widest access to any channel.
func (t *tiling) mostLanes() int {
	lanes := 1
	for _, c := range t.channels {
		lanes = max(lanes, t.lanes(c))
	}
	return lanes
}

// slotLanes is the number of cells in a slot. Without shuffles most slots show just the end of a row.
func (t *tiling) slotLanes(elem ir.Type) int {
	if !t.shuffles {
		return 1
	}
	return t.vector(elem)
}

// seldomRead reports whether v is kept for long, and read in few of those turns.
func (v *value) seldomRead() bool {
	readOnly := v.task.load != nil && !v.task.load.written
	return v.kept() > 1 && (readOnly || v.kept() >= 2*len(v.ages))
}

// stashed reports whether v waits in shared memory between turns.
func (s *shape) stashed(v *value) bool { return s.stash && v.seldomRead() }

// copied reports whether v is loaded by way of shared memory.
func (t *tiling) copied(v *value) bool {
	return t.staged > 0 && v.task.load != nil && v.elem.Size() >= 4
}

// ring is how many planes of v lie in shared memory: those on their way, the newest, and those that are stashed.
func (t *tiling) ring(v *value) int {
	n := 0
	if t.copied(v) {
		n = t.staged + 1
	}
	if t.stashed(v) {
		n = max(n, 1) + v.kept()
	}
	return n
}

// source is where a thread finds a value that it reads: in a cell of the thread so far away.
type source struct {
	slot
	away offset
}

// locate returns the source of what a cell reads.
func (t *tiling) locate(r read, cell offset) source {
	s := source{slot: slot{value: r.value, age: r.age}}
	for a := t.first(); a <= t.last(); a++ {
		n := cell[a] + r.at[a]
		s.cell[a] = (n%t.cells[a] + t.cells[a]) % t.cells[a]
		s.away[a] = (n - s.cell[a]) / t.cells[a]
	}
	return s
}

// route splits the way to a source: along is what a shuffle covers, and what is left goes through shared memory.
func (t *tiling) route(s source) (rest source, along int) {
	if t.shuffles {
		along, s.away[t.last()] = s.away[t.last()], 0
	}
	return s, along
}

// holder returns the source of the slot that holds s.
func (t *tiling) holder(s source) source {
	s.cell[t.last()] -= s.cell[t.last()] % t.slotLanes(s.value.elem)
	return s
}

// sources yields the source of each read of a variant of a task, for each of a thread's cells.
func (t *tiling) sources(task *task, v variant) iter.Seq[source] {
	return func(yield func(source) bool) {
		for _, r := range task.reads[v] {
			for _, cell := range t.places {
				if !yield(t.locate(r, cell)) {
					return
				}
			}
		}
	}
}

// slotsOf lists the slots of other threads that a variant of a task reads.
func (t *tiling) slotsOf(task *task, v variant) []slot {
	var slots []slot
	for s := range t.sources(task, v) {
		if rest, _ := t.route(s); rest.away != (offset{}) {
			if h := t.holder(rest); !slices.Contains(slots, h.slot) {
				slots = append(slots, h.slot)
			}
		}
	}
	return slots
}

// showings returns the slots that the threads show each other ahead of each task, with a barrier. They
// show as many at once as they can, which is all but those that the same turn has yet to compute.
func (t *tiling) showings(v variant) [][]slot {
	showings := make([][]slot, len(t.tasks))
	var points []int // the tasks that have a barrier before them
	shown := map[slot]bool{}
	for i, task := range t.tasks {
		for _, s := range t.slotsOf(task, v) {
			if shown[s] {
				continue
			}
			ready := 0
			if s.age == 0 {
				ready = slices.Index(t.tasks, s.value.task) + 1
			}
			n, _ := slices.BinarySearch(points, ready)
			if n == len(points) {
				points = append(points, i)
			}
			showings[points[n]], shown[s] = append(showings[points[n]], s), true
		}
	}
	return showings
}
