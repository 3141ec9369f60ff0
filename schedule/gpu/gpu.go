// Package gpu lowers sweeps and time loops to kernels, which are the same for CUDA and OpenCL.
//
// A sweep becomes one launch with a thread for every few points (sweep.go), unless threads can share its
// reductions (reduce.go), its accumulations (accumulate.go) or its loads (transpose.go, relay.go). A loop whose columns are independent
// becomes one launch (recurrence.go), and so does a batch (batch.go). A sum of products is computed in tiles (product.go) of one of some shapes
// (profile.go), by a kernel (multiply.go) that brings in its operands (operand.go, deal.go) and stores its sums (totals.go).
//
// Any other loop is blocked in time if it can be. Its body is restated as a step that each cell can
// compute by itself (restate.go), several steps are chained into a pipeline (pipeline.go), and that is
// laid out on a work-group (tiling.go) in the shape that costs least (search.go, fit.go, cost.go). The
// kernel is emitted by tile.go and turn.go, and the host's part by block.go. Sweeps that follow each other
// outside such a loop can be the one step of such a kernel (stretch.go, twins.go).
//
// Sizes are known only when a plan runs, so wherever the best kernel depends on them the plan has
// several, and its host code chooses.
package gpu

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// Choices is a GPU's part of a schedule. A zero leaves the choice to the model.
type Choices struct {
	// Group is the number of threads in a work-group of a sweep, and Points how many points each takes
	// along the sweep's first ranges. Band is how many points of its first planes a launch passes before the next.
	Group  int   `key:"group"`
	Points []int `key:"points"`
	Band   int   `key:"band"`
	// Vector gives each thread a run of points along the contiguous axis, where the rows allow it.
	Vector lower.Switch `key:"vector"`
	// Team is how many threads of a work-group share a reduction, and Parts how many work-groups do.
	Team  int `key:"team"`
	Parts int `key:"parts"`
	// Terms is how many terms of a sum a thread loads together.
	Terms int `key:"terms"`
	// Private gathers accumulations in shared memory. Lines has it hold so many lines of each field, whatever their size.
	Private lower.Switch `key:"private"`
	Lines   int          `key:"lines"`
	// Scanning computes the steps of a running total side by side.
	Scanning lower.Switch `key:"scan"`
	// Chaining gives one team a row for several sweeps, and makes a stretch of them one launch.
	Chaining lower.Switch `key:"chain"`

	// Depth is the number of steps in one launch. 1 turns time blocking off, and more turns it on at every size.
	Depth int `key:"depth"`
	// Stream moves a tile along the grid's first axis, through Chunk planes. Otherwise tiles are boxes.
	Stream lower.Switch `key:"stream"`
	Chunk  int          `key:"chunk"`
	// Threads is the shape of a tile's work-group, and Cells the block that each thread holds. Both
	// are for the grid's last axes.
	Threads []int `key:"threads"`
	Cells   []int `key:"cells"`
	// The others are as in [shape]. Ahead rules out Staged.
	Peel   lower.Switch `key:"peel"`
	Unroll int          `key:"unroll"`
	Staged int          `key:"staged"`
	Ahead  int          `key:"ahead"`
	Stash  lower.Switch `key:"stash"`
	Double lower.Switch `key:"double"`

	// Contract computes a sum of products as a product of matrices, with its terms cut into Split parts.
	// The others are as in [profile].
	Contract  lower.Switch `key:"contract"`
	Split     int          `key:"split"`
	Items     []int        `key:"items"`
	Registers []int        `key:"registers"`
	Slab      int          `key:"slab"`
	Slices    int          `key:"slices"`
	Upright   lower.Switch `key:"upright"`
	Width     int          `key:"width"`
	Fetch     []int        `key:"fetch"`
	Load      int          `key:"load"`
	Buffers   int          `key:"buffers"`
	Direct    lower.Switch `key:"direct"`
	// Resident is how many of its work-groups a compute unit should hold.
	Resident int `key:"resident"`
}

// Random returns choices for tests, with tiles small enough for tiny grids to cross them.
func Random(r *rand.Rand) Choices {
	either := func() lower.Switch { return lower.Switch(r.IntN(3)) }
	among := func(options ...int) int { return options[r.IntN(len(options))] }
	return Choices{
		Group: among(0, 3, 8, 32), Points: []int{r.IntN(4), r.IntN(3)}, Band: among(0, 50, 400), Vector: either(),
		Team: r.IntN(6), Parts: r.IntN(4), Terms: among(0, 0, 3), Private: either(), Lines: among(0, 0, 1, 4),
		Depth: among(1, 2, 2, 2, 3, 4), Stream: either(), Chunk: among(0, 1, 3, 7, 40),
		Threads: []int{4, among(4, 5, 8), among(4, 7, 8, 8, 32)}, Cells: []int{2, among(1, 2, 3), among(1, 2, 2, 3, 4)},
		Peel: either(), Unroll: 1 + r.IntN(2), Staged: r.IntN(4), Ahead: among(0, 0, 3), Stash: either(), Double: either(),
		Contract: lower.Switch(among(0, 1, 1, 1, 2)), Split: among(0, 1, 2, 3), Items: []int{among(1, 3, 4), among(2, 5, 8)},
		Registers: []int{among(1, 2, 3, 4), among(1, 2, 4, 6)}, Slab: among(1, 3, 4, 8), Width: among(0, 1, 2),
		Fetch: []int{r.IntN(4), r.IntN(4)}, Load: r.IntN(4), Buffers: r.IntN(5), Direct: either(), Resident: among(0, 0, 1, 2),
		Slices: among(0, 1, 2, 3), Upright: either(), Scanning: lower.Switch(among(0, 1, 1, 2)), Chaining: either(),
	}
}

// check returns an error for a choice that is out of range.
func (c Choices) check(hardware loop.Hardware) error {
	for _, setting := range []struct {
		key    string
		values []int
		most   int
	}{
		{"group", []int{c.Group}, hardware.GroupThreads},
		{"points", c.Points, 16},
		{"terms", []int{c.Terms}, 16},
		{"chunk", []int{c.Chunk}, narrowLimit},
		{"depth", []int{c.Depth}, 64},
		{"threads", c.Threads, hardware.GroupThreads},
		{"cells", c.Cells, maxCells},
		{"unroll", []int{c.Unroll}, 16},
		{"staged", []int{c.Staged}, 16},
		{"ahead", []int{c.Ahead}, 64},
		{"items", c.Items, hardware.GroupThreads},
		{"registers", c.Registers, maxRegisters},
		{"slab", []int{c.Slab}, maxSlab},
		{"slices", []int{c.Slices}, maxSlices},
		{"width", []int{c.Width}, vectorBytes / 4},
		{"fetch", c.Fetch, int(fetchContiguous)},
		{"resident", []int{c.Resident}, 16},
		{"buffers", []int{c.Buffers}, 8},
	} {
		if slices.ContainsFunc(setting.values, func(n int) bool { return n > setting.most }) {
			return fmt.Errorf("schedule: %s can be at most %d on this device", setting.key, setting.most)
		}
	}
	return nil
}

// Target is the [lower.Target] for GPUs.
type Target struct {
	kind     loop.Target
	hardware loop.Hardware
	choices  Choices
	plain    bool
	// stretches holds each that has been found, by its loops, and searched the statements that have been searched for one.
	stretches map[*ir.Repeat]*stretch
	searched  map[ir.Stmt]bool
	searches  int
}

// New returns the target for a device. What hardware leaves unknown is taken to be as on any GPU.
// If plain is set, a loop is blocked only if choices gives a depth.
func New(kind loop.Target, hardware loop.Hardware, choices Choices, plain bool) (*Target, error) {
	hardware.ComputeUnits = cmp.Or(hardware.ComputeUnits, 64)
	hardware.GroupThreads = min(cmp.Or(hardware.GroupThreads, 256), 1024)
	hardware.SharedBytes = cmp.Or(hardware.SharedBytes, 32<<10)
	return &Target{
		kind: kind, hardware: hardware, choices: choices, plain: plain,
		stretches: map[*ir.Repeat]*stretch{}, searched: map[ir.Stmt]bool{},
	}, choices.check(hardware)
}

// LacksF64 implements [lower.Narrow].
func (t *Target) LacksF64() bool { return t.hardware.LacksF64 }

// Loop implements [lower.Target].
func (t *Target) Loop(b *lower.Builder, r *ir.Repeat) bool {
	if s := t.stretches[r]; s != nil {
		if r == s.once { // any other is one of its statements, at a size where blocking does not pay
			s.emit(b)
		}
		return r == s.once
	}
	return !t.plain && t.batch(b, r) || t.recur(b, r) || t.block(b, r) || t.twinLoop(b, r)
}

// groupThreads is the number of threads in a work-group of a sweep.
func (t *Target) groupThreads() int {
	return min(cmp.Or(t.choices.Group, 256), t.hardware.GroupThreads)
}
