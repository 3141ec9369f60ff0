package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
)

// fetch is how the threads of a product get the values of an operand.
type fetch int

const (
	// fetchLocal has the work-group copy them to shared memory.
	fetchLocal fetch = 1 + iota
	// fetchStrided has each thread read its own from memory, and neighbouring threads take neighbouring runs.
	fetchStrided
	// fetchContiguous does too, but each thread takes one long run.
	fetchContiguous
)

// profile is the shape of a product's kernel. Pairs are for the rows and for the columns.
type profile struct {
	// A work-group has slices of items threads, each with registers sums. Each slice takes slab terms of
	// its own at a time, and their sums are pooled at the end.
	items, registers [2]int
	slab, slices     int
	// width is the most cells in one access.
	width int
	fetch [2]fetch
	// load, if set, is how many threads lie along memory when they copy a slab.
	load int
	// buffers is the number of slabs in shared memory. More than two need direct copies, which pass
	// through no register.
	buffers int
	direct  bool
	// downTerms says that an operand's memory runs along the terms, and upright that it stays so in shared
	// memory. Then it is copied in vectors, but the threads must hold several of its terms at once.
	downTerms, upright [2]bool
}

// hugeProfile is the fastest where it has the registers, which takes F32 and direct copies.
var hugeProfile = profile{items: [2]int{16, 16}, registers: [2]int{8, 16}, slab: 16, buffers: 3}

// usualProfiles are the model's others: for ever smaller results, and for those that are only a few columns wide.
var usualProfiles = []profile{
	{items: [2]int{8, 16}, registers: [2]int{8, 8}, slab: 16, buffers: 3},
	{items: [2]int{8, 16}, registers: [2]int{8, 8}, slab: 16, slices: 2, buffers: 3},
	{items: [2]int{8, 16}, registers: [2]int{4, 4}, slab: 16, buffers: 3},
	{items: [2]int{4, 16}, registers: [2]int{8, 4}, slab: 8, slices: 4, buffers: 3},
	{items: [2]int{4, 4}, registers: [2]int{4, 4}, slab: 8, slices: 16, buffers: 3, upright: [2]bool{true, true}},
	{items: [2]int{32, 2}, registers: [2]int{4, 8}, slab: 16, buffers: 3, upright: [2]bool{true, true}},
}

// processorProfile is for a CPU, whose compiler makes vectors of a thread's columns. Barriers would cost it much.
func processorProfile(t ir.Type) profile {
	const rowBytes = 64
	return profile{items: [2]int{32, 1}, registers: [2]int{6, rowBytes / t.Size()}, slab: 16, fetch: [2]fetch{fetchContiguous, fetchContiguous}, buffers: 1}
}

func (p profile) sliceThreads() int { return p.items[0] * p.items[1] }

func (p profile) threads() int { return p.slices * p.sliceThreads() }

// depth is the number of terms that a work-group takes at a time.
func (p profile) depth() int { return p.slices * p.slab }

// termsHeld is how many terms of an operand a thread reads at once, and bite the greater of the two.
func (p profile) termsHeld(side int) int {
	if p.upright[side] {
		return p.runOf(p.slab)
	}
	return 1
}

func (p profile) bite() int { return max(p.termsHeld(0), p.termsHeld(1)) }

// extent is the number of rows or of columns in a work-group's tile.
func (p profile) extent(side int) int { return p.items[side] * p.registers[side] }

// pitch is the distance between an operand's lines in shared memory. The padding spreads them over the banks.
func (p profile) pitch(side int) int {
	if p.upright[side] {
		return p.padded(p.depth())
	}
	return p.padded(p.extent(side))
}

func (p profile) padded(cells int) int { return arith.RoundUp(cells, p.width) + p.width }

// slabCells is the shared memory that one slab of an operand takes, and bufferCells that of both.
func (p profile) slabCells(side int) int {
	switch {
	case p.fetch[side] != fetchLocal:
		return 0
	case p.upright[side]:
		return p.extent(side) * p.pitch(side)
	}
	return p.depth() * p.pitch(side)
}

func (p profile) bufferCells() int { return p.slabCells(0) + p.slabCells(1) }

// sharedCells is all the shared memory. When the slabs are done with, the slices pool their sums there.
func (p profile) sharedCells() int {
	if p.slices == 1 {
		return p.buffers * p.bufferCells()
	}
	return max(p.buffers*p.bufferCells(), p.slices*p.extent(0)*p.poolPitch())
}

// poolPitch is the distance between the rows of pooled sums.
func (p profile) poolPitch() int { return p.padded(p.extent(1)) }

// runOf is the longest vector, of at most width cells, that divides n.
func (p profile) runOf(n int) int { return min(p.width, n&-n) }

// runAlong is the length of a thread's runs of rows or of columns.
func (p profile) runAlong(side int) int {
	if p.fetch[side] == fetchLocal || p.fetch[side] == fetchStrided {
		return p.runOf(p.registers[side])
	}
	return p.registers[side]
}

// shares reports whether anything goes through shared memory.
func (p profile) shares() bool { return p.bufferCells() > 0 }

// halve halves the first of some of p's numbers that is over 1, or else the longer side of its slices.
func (p *profile) halve(numbers ...*int) {
	numbers = append(numbers, &p.items[slices.Index(p.items[:], slices.Max(p.items[:]))])
	*numbers[slices.IndexFunc(numbers, func(n *int) bool { return *n > 1 })] /= 2
}
