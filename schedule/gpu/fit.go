package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// threadRegisters is the most registers that a thread can have, less a margin for the estimate's error.
	threadRegisters = 250
	// schedulers is how many parts of a compute unit each hold their own warps and registers.
	schedulers = 4
	// unitGroups is the most work-groups that a compute unit holds.
	unitGroups = 32
	// inFlightBytes is how much a compute unit must have asked of memory to be kept busy.
	inFlightBytes = 40 << 10
	// asyncCapability is the first compute capability with asynchronous copies.
	asyncCapability = 80
)

// estimate is a tiling with what it needs and costs.
type estimate struct {
	*tiling
	// state is the registers that hold values from turn to turn, of all that a thread needs.
	state, registers int
	sharedBytes      int
	// resident is how many of its work-groups a compute unit holds at once.
	resident int
	// A turn of one work-group takes busy cycles of a full compute unit, and latency of an empty one.
	busy, latency float64
	// score is its time over that of one step at a time, on the grids that it is meant for.
	score float64
}

// estimate completes a shape for p and returns its costs, or nil if it does not fit the device.
// One that is forced may spill, and be slow to compile.
func (l *blocked) estimate(p *pipeline, s shape, forced bool) *estimate {
	cells, threads := 1, 1
	for a := range p.axes {
		cells, threads = cells*s.cells[a], threads*s.threads[a]
	}
	if cells > maxCells || threads > l.hardware.GroupThreads {
		return nil
	}
	e := &estimate{}
	for _, v := range p.values {
		if !s.stashed(v) {
			e.state += v.kept() * wordsOf(v.elem) * cells
		}
	}
	limit := l.registerLimit(threads)
	if e.state > limit && !forced {
		return nil
	}
	e.tiling = newTiling(p, s, l.hardware.Warp)
	if !e.possible() || !forced && !e.efficient(l.hardware.Warp) || !l.fitShared(e) {
		return nil
	}
	if e.registers = e.countRegisters(); e.registers > limit && !forced {
		return nil
	}
	e.resident = l.resident(e)
	if !l.price(e) && !forced {
		return nil
	}
	return e
}

// efficient reports whether the tile's threads fill their warps, and no thread's row takes more than
// one access, since two would each use only a part of what they fetch.
func (t *tiling) efficient(warp int) bool {
	wide := func(c *channel) bool { return t.streams && t.cells[t.last()]*c.field.Elem.Size() > vectorBytes }
	return t.groupThreads()%max(warp, 1) == 0 && !slices.ContainsFunc(t.channels, wide)
}

// registerLimit is the most registers that each thread of a work-group can have.
func (l *blocked) registerLimit(threads int) int {
	const unit = 8
	if l.hardware.Registers == 0 {
		return threadRegisters
	}
	return min(threadRegisters, l.hardware.Registers/arith.RoundUp(threads, schedulers*max(l.hardware.Warp, 1))/unit*unit)
}

// countRegisters estimates how many a thread needs to run without spilling: its state with room to rotate
// it, the widest stage's operands, the planes that are being loaded, and its places and masks.
func (e *estimate) countRegisters() int {
	const fixed = 26
	widest, loaded, loading, masks := 0.0, 0.0, 0.0, 0
	for _, st := range e.stages {
		words := 0.0
		for _, result := range st.results {
			words += float64(wordsOf(result.elem))
		}
		if st.helper { // its sums share their operands
			widest = max(widest, words)
			continue
		}
		widest, masks = max(widest, 1.5*words), masks+2+e.depth/3+3*len(st.tests)
		if st.list != nil {
			masks += 6
		}
	}
	for _, t := range e.loads() {
		words := float64(wordsOf(t.results[0].elem))
		if loaded += 1.5 * words; !e.copied(t.results[0]) {
			loading += words
		}
	}
	perChannel := 2
	if e.mostLanes() > 1 { // each row has two ways to be loaded and stored
		perChannel = 9
	}
	if !e.streams {
		loading *= 2
	}
	return e.state*5/4 + int((max(widest, loaded)+loading)*float64(len(e.places))) + masks + fixed + perChannel*(len(e.channels)-1)
}

// resident returns how many work-groups fit in a compute unit.
func (l *blocked) resident(e *estimate) int {
	const reserved = 1 << 10 // of shared memory, for each work-group
	n := 1
	for n < unitGroups && (n+1)*e.groupThreads() <= unitThreads && l.registerLimit((n+1)*e.groupThreads()) >= e.registers &&
		(n+1)*(e.sharedBytes+reserved) <= l.unitShared() {
		n++
	}
	return n
}

// unitShared is the shared memory of a compute unit. On NVIDIA's GPUs OpenCL gives one work-group only a part of it.
func (l *blocked) unitShared() int {
	if l.hardware.Capability >= asyncCapability {
		return max(l.hardware.SharedBytes, 99<<10)
	}
	return l.hardware.SharedBytes
}

// fitShared chooses how e loads and exchanges, as generously as shared memory allows, and reports whether any way fits.
func (l *blocked) fitShared(e *estimate) bool {
	shown, plane := l.trafficOf(e.tiling).shownBytes*e.groupThreads(), 0
	for _, c := range e.channels {
		plane += c.field.Elem.Size() * len(e.places) * e.groupThreads()
	}
	fits := func(staged int, double bool) bool {
		e.staged, e.double = staged, double
		e.sharedBytes = shown * e.buffers()
		for _, v := range e.values {
			e.sharedBytes += e.ring(v) * len(e.places) * e.groupThreads() * v.elem.Size()
		}
		return e.sharedBytes <= l.hardware.SharedBytes
	}
	// PoCL 3.1 miscompiles a turn that does not end with a barrier, though it has no race. So two buffers are for GPUs with warps.
	double := e.streams && l.hardware.Warp > 0 && l.choices.Double != lower.Off
	for staged := l.mostStaged(e, plane); staged > 0; staged-- {
		if fits(staged, double) || fits(staged, false) {
			return true
		}
	}
	if e.streams && l.hardware.Warp > 0 {
		if e.ahead = l.choices.Ahead; e.ahead == 0 && len(e.axes) == 2 && plane < 2<<10 {
			e.ahead = 4
		}
	}
	return fits(0, double) || fits(0, false)
}

// mostStaged returns how many turns ahead planes of so many bytes are worth copying.
func (l *blocked) mostStaged(e *estimate, plane int) int {
	old := l.hardware.Capability > 0 && l.hardware.Capability < asyncCapability
	switch {
	case !e.streams || old || l.choices.Ahead > 0:
		return 0
	case l.choices.Staged > 0:
		return l.choices.Staged
	case l.hardware.Capability == 0:
		return 0
	case e.depth == 1: // its work-groups are small, and so many
		return 2
	}
	const typicalThreads = 384
	groups := max(typicalThreads/e.groupThreads(), 1)
	return min(max((inFlightBytes+plane*groups-1)/(plane*groups), 2), 4)
}

// slowDoubles is how many times longer than at the full rate the device takes over 64-bit reals. Those
// made for computing have whole capabilities, up to 10.
func (l *blocked) slowDoubles() float64 {
	if c := l.hardware.Capability; c == 0 || c%10 == 0 && 60 <= c && c <= 100 {
		return 1
	}
	return 32
}
