package gpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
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

const (
	// maxRegisters, maxSlab and maxSlices bound the size of a product's code.
	maxRegisters, maxSlab, maxSlices = 32, 128, 32
	// fewestSide is the fewest rows, columns and terms that are worth tiles, and fewestProducts likewise.
	fewestSide, fewestProducts = 8, 1 << 21
	// partTerms is the fewest terms that are worth a part of their own.
	partTerms = 128
	// chainTerms is how many F32 terms a register may always add up. Where the result is large, the parts
	// of longer sums would outgrow the operands, so it may also take chainPerSide for each row or column.
	chainTerms, chainPerSide = 512, 4
	// joinThreads is the work-group that joins the parts. Its teams are large, so each thread waits for few loads.
	joinThreads = 512
	// spareRegisters is what a thread needs besides its sums.
	spareRegisters = 80
	// mostResident is the most work-groups in a compute unit that help. If the result has a tile for only one
	// in fewTiles of the units, joining the parts takes so long that fewResident are better.
	mostResident, fewTiles, fewResident = 4, 4, 2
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

// The model's profiles, for ever smaller products and for results that are only a few columns wide.
var (
	hugeProfile   = profile{items: [2]int{16, 16}, registers: [2]int{8, 16}, slab: 16, buffers: 3}
	largeProfile  = profile{items: [2]int{8, 16}, registers: [2]int{8, 8}, slab: 16, buffers: 3}
	mediumProfile = profile{items: [2]int{8, 16}, registers: [2]int{8, 4}, slab: 16, buffers: 3}
	smallProfile  = profile{items: [2]int{8, 16}, registers: [2]int{4, 4}, slab: 16, buffers: 3}
	narrowProfile = profile{items: [2]int{32, 2}, registers: [2]int{4, 8}, slab: 16, buffers: 3, upright: [2]bool{true, true}}
)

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

func (p profile) padded(cells int) int { return roundUp(cells, p.width) + p.width }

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

// product lowers a contraction. A work-group takes a tile of the result and a part of the terms.
type product struct {
	*Target
	*lower.Contraction
}

// contract lowers s if it is a contraction, and reports whether it is. Small ones stay ordinary sweeps.
func (t *Target) contract(b *lower.Builder, s *ir.Sweep) bool {
	c := lower.FindContraction(s)
	if c != nil && t.choices.Contract == lower.Off {
		b.Choose(loop.Choice{Key: "contract", Word: lower.Off.String()})
	}
	if c == nil || t.choices.Contract == lower.Off || t.plain && t.choices.Contract == lower.Auto {
		return false
	}
	p := product{t, c}
	pays := p.pays()
	if pays.Is(0) {
		return false
	}
	b.Note(s.Pos, "this sum is a product of matrices, computed in tiles unless it is small")
	b.IfElse(pays, func(block *lower.Block) { p.lower(b.In(block), pays) }, func(block *lower.Block) { t.sweep(b.In(block), s) })
	return true
}

// pays is the condition under which the product is large enough for tiles. Their runs must fit in any case.
func (p product) pays() *ir.Expr {
	m, n, k := p.Rows.Count(), p.Columns.Count(), p.Terms.Hi
	profiles, which := p.candidates()
	var fits []*ir.Expr
	for _, f := range profiles {
		fits = append(fits, ir.All(atMost(ir.Int(f.runAlong(0)), m), atMost(ir.Int(f.runAlong(1)), n)))
	}
	possible := ir.All(lower.Pick(which, fits), ir.Less(ir.Int(0), k))
	if p.choices.Contract == lower.On {
		return possible
	}
	side, enough := ir.Int(mediumProfile.extent(0)), ir.Int(fewestProducts)
	return ir.All(possible, atMost(ir.Int(fewestSide), ir.Min(m, n, k)),
		atMost(ir.Mul(side, ir.Int(fewestSide)), ir.Mul(ir.Min(m, side), ir.Min(n, side))),
		atMost(enough, ir.Mul(ir.Min(lower.Volume(p.Source.Ranges), enough), ir.Min(k, enough))))
}

// adapt returns one of the model's profiles with the schedule's choices, cut down to what the device has.
func (p product) adapt(f profile) profile {
	c, size := p.choices, p.Type().Size()
	for side := range 2 {
		f.items[side], f.registers[side] = cmp.Or(pairAt(c.Items, side), f.items[side]), cmp.Or(pairAt(c.Registers, side), f.registers[side])
		f.fetch[side] = cmp.Or(fetch(pairAt(c.Fetch, side)), f.fetch[side], fetchLocal)
	}
	f.slab, f.load, f.buffers = cmp.Or(c.Slab, f.slab), c.Load, cmp.Or(c.Buffers, f.buffers)
	f.width = min(cmp.Or(c.Width&-c.Width, vectorBytes), vectorBytes/size)
	copies := p.hardware.Capability >= asyncCapability && c.Direct != lower.Off || c.Direct == lower.On
	f.direct = copies && f.buffers > 1 && f.fetch == [2]fetch{fetchLocal, fetchLocal} && p.isCopy(p.Left, p.Rows) && p.isCopy(p.Right, p.Columns)
	if !f.direct {
		f.buffers = min(f.buffers, 2)
	}
	for side, along := range []ir.Range{p.Rows, p.Columns} {
		f.downTerms[side] = p.runsDownTerms([]*ir.Expr{p.Left, p.Right}[side], along, f.direct)
		f.upright[side] = f.downTerms[side] && f.fetch[side] == fetchLocal && (c.Upright == lower.On || c.Upright == lower.Auto && f.upright[side] && f.direct)
	}
	if f.slices = cmp.Or(c.Slices, f.slices, 1); !f.shares() {
		f.slices = 1
	}
	for f.threads() > p.hardware.GroupThreads {
		f.halve(&f.slices)
	}
	for f.sharedCells()*size > p.hardware.SharedBytes {
		f.halve(&f.slices, &f.slab)
	}
	return f
}

// halve halves the first of some of p's numbers that is over 1, or else the longer side of its slices.
func (p *profile) halve(numbers ...*int) {
	numbers = append(numbers, &p.items[slices.Index(p.items[:], slices.Max(p.items[:]))])
	*numbers[slices.IndexFunc(numbers, func(n *int) bool { return *n > 1 })] /= 2
}

// runsDownTerms reports whether the memory of an operand, which varies along a range, runs along the terms instead.
func (p product) runsDownTerms(e *ir.Expr, along ir.Range, isCopy bool) bool {
	if isCopy {
		return !runsAlong(e.Field, e.Args, along.Index, 2)
	}
	reads := analysis.Reads(&ir.Sweep{Values: []*ir.Expr{e}})
	return contiguity(reads, p.Terms.Index) > contiguity(reads, along.Index)
}

// isCopy reports whether an operand, which varies along a range, is just a matrix in memory.
func (p product) isCopy(e *ir.Expr, along ir.Range) bool {
	const pair = 2
	return follows(e, p.Terms.Index) && (runsAlong(e.Field, e.Args, along.Index, pair) || runsAlong(e.Field, e.Args, p.Terms.Index, pair))
}

// pairAt returns the number for the rows or the columns from a list that is aligned with the columns.
func pairAt(list []int, side int) int {
	if i := side + len(list) - 2; i >= 0 {
		return list[i]
	}
	return 0
}

// tiles lists how many tiles lie along the batch's ranges, the rows and the columns.
func (p product) tiles(f profile) []*ir.Expr {
	return append(counts(p.Batch), ir.CeilDiv(p.Rows.Count(), ir.Int(f.extent(0))), ir.CeilDiv(p.Columns.Count(), ir.Int(f.extent(1))))
}

func (p product) groups(f profile) *ir.Expr { return ir.Mul(ir.Int(1), p.tiles(f)...) }

// resident is how many work-groups a compute unit has registers for, or 0 if that is unknown.
func (p product) resident(f profile) int {
	registers := f.registers[0]*f.registers[1]*wordsOf(p.Type()) + spareRegisters
	fitting := p.hardware.SharedBytes / max(f.sharedCells()*p.Type().Size(), 1)
	return cmp.Or(p.choices.Resident, min(p.hardware.Registers/(registers*f.threads()), unitThreads/f.threads(), fitting, mostResident))
}

// parts is the number of parts into which the terms are cut: enough to fill the device, and to keep F32 sums accurate.
func (p product) parts(f profile) *ir.Expr {
	k, units, resident := p.Terms.Hi, p.hardware.ComputeUnits, max(p.resident(f), 1)
	places := ir.Select(ir.Less(p.groups(f), ir.Int(units/fewTiles)), ir.Int(units*min(resident, fewResident)), ir.Int(units*resident))
	parts := between(ir.Div(places, p.groups(f)), ir.Int(1), ir.Div(k, ir.Int(partTerms)))
	if p.choices.Split > 0 {
		parts = ir.Int(p.choices.Split)
	}
	if p.Type() == ir.F32 {
		chain := ir.Max(ir.Mul(ir.Int(chainPerSide), ir.Min(p.Rows.Count(), p.Columns.Count())), ir.Int(chainTerms))
		parts = ir.Max(parts, ir.CeilDiv(k, ir.Mul(chain, ir.Int(f.slices))))
	}
	return capped(1, parts)
}

// candidates returns the distinct profiles, and the number of the one that suits the sizes.
func (p product) candidates() (profiles []profile, which *ir.Expr) {
	if p.hardware.Processor {
		return []profile{p.adapt(processorProfile(p.Type()))}, ir.Int(0)
	}
	number := func(f profile) *ir.Expr {
		if f = p.adapt(f); !slices.Contains(profiles, f) {
			profiles = append(profiles, f)
		}
		return ir.Int(slices.Index(profiles, f))
	}
	which = number(smallProfile)
	prefer := func(f profile, when *ir.Expr) {
		if n := number(f); !ir.Equal(n, which) {
			which = ir.Select(when, n, which)
		}
	}
	prefer(mediumProfile, p.fills(mediumProfile, 1))
	prefer(largeProfile, p.fills(largeProfile, fewResident))
	if p.Type() == ir.F32 && p.adapt(hugeProfile).direct {
		prefer(hugeProfile, ir.All(p.fills(hugeProfile, 1), p.fillsEachWave(hugeProfile)))
	}
	prefer(narrowProfile, atMost(p.Columns.Count(), ir.Int(2*narrowProfile.extent(1))))
	return profiles, which
}

// fills is the condition that the product holds whole tiles of f, and enough of them and of terms to give
// each compute unit so many work-groups.
func (p product) fills(f profile, each int) *ir.Expr {
	k, places := p.Terms.Hi, ir.Int(each*p.hardware.ComputeUnits)
	return ir.All(atMost(ir.Int(f.extent(0)), p.Rows.Count()), atMost(ir.Int(f.extent(1)), p.Columns.Count()), atMost(ir.Int(f.extent(1)), k),
		atMost(places, ir.Mul(ir.Min(p.groups(f), places), ir.CeilDiv(k, ir.Int(partTerms)))))
}

// fillsEachWave is the condition that compute units which take one tile at a time are idle for at most a tenth of the time.
func (p product) fillsEachWave(f profile) *ir.Expr {
	const tenths = 10
	places := lower.RoundUp(p.groups(f), ir.Int(p.hardware.ComputeUnits))
	return atMost(ir.Mul(ir.Int(tenths), ir.Sub(places, p.groups(f))), places)
}

func (p product) lower(b *lower.Builder, when *ir.Expr) {
	profiles, which := p.candidates()
	which = b.Setting("profile", which)
	chosen := func(value func(profile) *ir.Expr) *ir.Expr {
		values := make([]*ir.Expr, len(profiles))
		for i, f := range profiles {
			values[i] = value(f)
		}
		return lower.Pick(which, values)
	}
	partials := p.InParts(b, b.Setting("wanted", chosen(p.parts)), chosen(func(f profile) *ir.Expr { return ir.Int(f.depth()) }))
	b.Emit(&loop.Alloc{Var: b.Pointer(partials.Field), Extents: b.Values(partials.Extents()...)})
	for i, f := range profiles {
		b.If(ir.Compare(ir.OpEq, which, ir.Int(i)), func(block *lower.Block) { p.launch(b.In(block), f, partials) })
	}
	b.If(partials.Used, func(block *lower.Block) {
		joiner := *p.Target
		if joiner.choices.Parts = 1; p.hardware.Warp > 0 {
			joiner.choices.Group = cmp.Or(p.choices.Group, joinThreads)
		}
		joiner.Sweep(b.In(block), partials.Join())
	})
	b.Emit(&loop.Release{})
	p.report(b, when, chosen, partials.Parts.Hi)
}

// report adds the product's choices to the printed schedule. chosen gives a value of the profile that runs.
func (p product) report(b *lower.Builder, when *ir.Expr, chosen func(func(profile) *ir.Expr) *ir.Expr, parts *ir.Expr) {
	word := func(key string, s lower.Switch) {
		if s != lower.Auto {
			b.Choose(loop.Choice{Key: key, Word: s.String()})
		}
	}
	numbers := func(key string, values ...*ir.Expr) { b.Choose(loop.Choice{Key: key, Values: values, When: when}) }
	of := func(value func(profile) int) *ir.Expr {
		return chosen(func(f profile) *ir.Expr { return ir.Int(value(f)) })
	}
	pair := func(key string, value func(f profile, side int) int) {
		numbers(key, of(func(f profile) int { return value(f, 0) }), of(func(f profile) int { return value(f, 1) }))
	}
	word("contract", p.choices.Contract)
	pair("items", func(f profile, side int) int { return f.items[side] })
	pair("registers", func(f profile, side int) int { return f.registers[side] })
	numbers("slab", of(func(f profile) int { return f.slab }))
	numbers("slices", of(func(f profile) int { return f.slices }))
	numbers("width", of(func(f profile) int { return f.width }))
	pair("fetch", func(f profile, side int) int { return int(f.fetch[side]) })
	numbers("buffers", of(func(f profile) int { return f.buffers }))
	numbers("upright", chosen(func(f profile) *ir.Expr { return ir.Convert(ir.I64, ir.Truth(f.upright != [2]bool{})) }))
	numbers("split", ir.Select(when, parts, ir.Int(1)))
	word("direct", p.choices.Direct)
	for i, n := range []int{p.choices.Load, p.choices.Resident, p.choices.Unroll} {
		if n > 0 {
			numbers([]string{"load", "resident", "unroll"}[i], ir.Int(n))
		}
	}
}

func (p product) launch(b *lower.Builder, f profile, partials *lower.Partials) {
	m := &multiplier{product: p, profile: f, host: b, partials: partials}
	doc := fmt.Sprintf("The product at line %d, in tiles of %d by %d.", p.Source.Pos.Line, f.extent(0), f.extent(1))
	fn := kernel(b, nameOf("product", p.Source), doc, m.body(), f.threads())
	fn.Resident = p.resident(f)
	b.Launch(fn, [3]*ir.Expr{p.groups(f), partials.Parts.Hi}, nil)
	b.Describe(p.Nest(fn, m.hot, f.registers, ir.Int(f.extent(0)), ir.Int(f.extent(1))))
}
