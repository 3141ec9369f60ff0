// Package cpu lowers sweeps and time loops for processors.
//
// Each sweep becomes a worker that computes any box of its points on one thread, in vectors where it can.
// Drivers then decide who calls it for which box: a slice for each thread and cache tiles for a single
// sweep, and skewed tiles that run many steps at once for a time loop.
package cpu

import (
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// Choices is a schedule for a CPU. The model decides whatever is zero. A list has one number for each
// axis, and is aligned with the last.
type Choices struct {
	// Vector is the width of a vector in bytes, or 1 for scalar code.
	Vector int `key:"vector"`
	// Unroll is the shape of the block of rows that one pass along the last axis computes. Its last
	// number counts vectors.
	Unroll []int `key:"unroll"`
	// Slide keeps values in registers from one vector to the next, and shifts them instead of computing them again.
	Slide lower.Switch `key:"slide"`
	// Stream stores past the caches.
	Stream lower.Switch `key:"stream"`
	// Depth is how many steps of a time loop share one pass over memory.
	Depth int `key:"depth"`
	// Tile is the shape of a cache tile.
	Tile []int `key:"tile"`
	// Band is how many tiles abreast a thread takes through the grid when blocking in time.
	Band int `key:"band"`
	// Pad runs a time loop on copies of its fields whose rows are whole vectors.
	Pad lower.Switch `key:"pad"`
	// Flush has time loops round subnormal results to zero.
	Flush lower.Switch `key:"flush"`
	// Grain is the least work that is shared among threads, in scalar operations.
	Grain int `key:"grain"`
	// Scanning computes the steps of a running total side by side.
	Scanning lower.Switch `key:"scan"`
	// Chaining takes sweeps that follow each other through the grid together.
	Chaining lower.Switch `key:"chain"`
	// Rows is the block that they take at a time, along the grid's first axes.
	Rows []int `key:"rows"`

	// Contract computes a sum of products as a product of matrices. The choices below are for those.
	Contract lower.Switch `key:"contract"`
	// Registers is the rows and the vectors of the tile of sums that stays in registers.
	Registers []int `key:"registers"`
	// Block is the rows, columns and terms that share one packing of the right operand.
	Block []int `key:"block"`
	// Pack copies the left operand too.
	Pack lower.Switch `key:"pack"`
	// Split is the number of parts into which the terms are cut.
	Split int `key:"split"`
}

// maxUnroll bounds the vectors in one block, and with that the size of the code.
const maxUnroll = 64

// Random returns choices for tests, with tiles small enough for tiny grids to cross them.
func Random(r *rand.Rand) Choices {
	pick := func(values ...int) int { return values[r.IntN(len(values))] }
	return Choices{
		Vector: pick(0, 0, 1, 16, 32),
		Unroll: []int{pick(0, 1, 2, 3), pick(0, 1, 2, 3), pick(0, 1, 2)},
		Slide:  lower.Switch(r.IntN(3)), Stream: lower.Switch(r.IntN(3)), Pad: lower.Switch(r.IntN(3)), Flush: lower.Switch(2 * r.IntN(2)),
		Depth: pick(0, 1, 2, 3, 4, 5, 8),
		Tile:  []int{pick(1, 2, 3, 5), pick(1, 2, 4, 7), pick(1, 3, 8, 21, 64)},
		Band:  pick(0, 1, 2, 3), Grain: pick(0, 1, 1, 1),
		Contract: lower.Switch(pick(0, 1, 1, 1, 2)), Registers: []int{pick(0, 1, 2, 5), pick(0, 1, 2, 3)},
		Block: []int{pick(0, 1, 7), pick(0, 1, 20), pick(0, 1, 17)}, Pack: lower.Switch(r.IntN(3)), Split: pick(0, 0, 2, 3),
		Scanning: lower.Switch(pick(0, 1, 1, 2)), Chaining: lower.Switch(pick(0, 1, 1, 2)), Rows: []int{pick(0, 1, 2, 3, 5), pick(0, 1, 4, 7)},
	}
}

type target struct {
	Choices
	plain bool
	// vectorBytes is zero for scalar code.
	vectorBytes, registers int
	// resident lists fields that stay in the cache. To fetch them ahead would only take lines from other threads.
	resident []*ir.Field
}

// New returns the target for a processor. A plain one makes one sweep for each statement and step, with no tiles.
func New(hw loop.Hardware, c Choices, plain bool) (lower.Target, error) {
	t := &target{Choices: c, plain: plain, vectorBytes: hw.VectorBytes, registers: max(hw.VectorRegisters, 16)}
	switch {
	case c.Vector == 1 || hw.VectorBytes == 0:
		t.vectorBytes = 0
	case c.Vector != 0 && (c.Vector < 16 || c.Vector > 64 || bits.OnesCount(uint(c.Vector)) != 1):
		return nil, errors.New("schedule: vector takes a width in bytes: 16, 32 or 64, or 1 for scalar code")
	case c.Vector != 0:
		t.vectorBytes = min(c.Vector, hw.VectorBytes)
	}
	if len(c.Registers) > 2 || along(c.Registers, 0, 2) > maxTileRows || along(c.Registers, 1, 2) > maxTileVectors {
		return nil, fmt.Errorf("schedule: registers takes at most %d rows by %d vectors, as in 6x4", maxTileRows, maxTileVectors)
	}
	vectors := 1
	for _, n := range c.Unroll {
		if vectors *= min(max(n, 1), maxUnroll+1); vectors > maxUnroll {
			return nil, errors.New("schedule: unroll asks for more than 64 vectors at once")
		}
	}
	return t, nil
}

// along returns a list's number for one of n axes, or zero if it has none.
func along(list []int, axis, n int) int {
	if i := axis + len(list) - n; i >= 0 {
		return list[i]
	}
	return 0
}

// given returns a choice as an expression, or the model's value if it is open.
func given(choice, model *ir.Expr) *ir.Expr { return ir.Select(isGiven(choice), choice, model) }

func isGiven(choice *ir.Expr) *ir.Expr { return ir.Less(ir.Int(0), choice) }

// tileAlong returns the schedule's tile along one of n axes, which is zero if it is open.
func (t *target) tileAlong(b *lower.Builder, axis, n int) *ir.Expr {
	return b.Dial(fmt.Sprint("given_tile", n-axis), along(t.Tile, axis, n))
}

// record adds the choices that were given and that no nest reports to the plan's schedule.
func (t *target) record(b *lower.Builder) {
	word := func(key string, s lower.Switch) {
		if s != lower.Auto {
			b.Choose(loop.Choice{Key: key, Word: s.String()})
		}
	}
	number := func(key string, n int) {
		if n > 0 {
			b.Choose(loop.Choice{Key: key, Values: []*ir.Expr{ir.Int(n)}})
		}
	}
	number("vector", t.Vector)
	word("contract", t.Contract)
	word("slide", t.Slide)
	word("stream", t.Stream)
	word("pad", t.Pad)
	word("flush", t.Flush)
	word("scan", t.Scanning)
	word("chain", t.Chaining)
	number("grain", t.Grain)
}

func intrinsic(name ir.Intrinsic, args ...*ir.Expr) *ir.Expr {
	return loop.Intrinsic(name, ir.I64, 0, args...)
}

func effect(b *lower.Block, name ir.Intrinsic, args ...*ir.Expr) {
	b.Emit(&loop.Do{Expr: loop.Intrinsic(name, ir.Void, 0, b.Values(args...)...)})
}

func atLeast(a, b *ir.Expr) *ir.Expr { return ir.Compare(ir.OpGe, a, b) }

// conjuncts lists the conditions that c joins with &&.
func conjuncts(c *ir.Expr) []*ir.Expr {
	switch {
	case c == nil:
		return nil
	case c.Op == ir.OpAndAlso:
		return slices.Concat(conjuncts(c.Args[0]), conjuncts(c.Args[1]))
	}
	return []*ir.Expr{c}
}
