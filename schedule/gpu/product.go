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

const (
	// maxRegisters, maxSlab and maxSlices bound the size of a product's code.
	maxRegisters, maxSlab, maxSlices = 32, 128, 32
	// fewestSide is the fewest rows, columns and terms that are worth tiles, and the others likewise.
	fewestSide, fewestCells, fewestProducts = 8, 256, 1 << 21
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
	var runs [2]int
	for _, f := range p.candidates() {
		runs = [2]int{max(runs[0], f.runAlong(0)), max(runs[1], f.runAlong(1))}
	}
	possible := ir.All(ir.AtMost(ir.Int(runs[0]), m), ir.AtMost(ir.Int(runs[1]), n), ir.Less(ir.Int(0), k))
	if p.choices.Contract == lower.On {
		return possible
	}
	side, enough := ir.Int(fewestCells/fewestSide), ir.Int(fewestProducts)
	return ir.All(possible, ir.AtMost(ir.Int(fewestSide), ir.Min(m, n, k)),
		ir.AtMost(ir.Int(fewestCells), ir.Mul(ir.Min(m, side), ir.Min(n, side))),
		ir.AtMost(enough, ir.Mul(ir.Min(lower.Volume(p.Source.Ranges), enough), ir.Min(k, enough))))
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
func (p product) parts(f profile, groups *ir.Expr) *ir.Expr {
	k, units, resident := p.Terms.Hi, p.hardware.ComputeUnits, max(p.resident(f), 1)
	places := ir.Select(ir.Less(groups, ir.Int(units/fewTiles)), ir.Int(units*min(resident, fewResident)), ir.Int(units*resident))
	parts := ir.Between(ir.Div(places, ir.Max(groups, ir.Int(1))), ir.Int(1), ir.Div(k, ir.Int(partTerms)))
	if p.choices.Split > 0 {
		parts = ir.Int(p.choices.Split)
	}
	if p.Type() == ir.F32 {
		chain := ir.Max(ir.Mul(ir.Int(chainPerSide), ir.Min(p.Rows.Count(), p.Columns.Count())), ir.Int(chainTerms))
		parts = ir.Max(parts, ir.CeilDiv(k, ir.Mul(chain, ir.Int(f.slices))))
	}
	return capped(1, parts)
}

// candidates returns the distinct profiles.
func (p product) candidates() (profiles []profile) {
	if p.hardware.Processor {
		return []profile{p.adapt(processorProfile(p.Type()))}
	}
	all := usualProfiles
	if p.Type() == ir.F32 && p.adapt(hugeProfile).direct {
		all = append([]profile{hugeProfile}, all...)
	}
	for _, f := range all {
		if f = p.adapt(f); !slices.Contains(profiles, f) {
			profiles = append(profiles, f)
		}
	}
	return profiles
}

// Picoseconds that a compute unit takes, fitted to 33 profiles on 90 shapes on an H100. Only their ratios matter.
const (
	// For each term of a tile: a multiplication, a value that a thread reads, and a cell that is copied.
	multiplyTime, readTime, copyTime = 1.9, 5.5, 60
	// stallTime is for each multiplication of one thread, and is shared by the work-groups that are resident.
	stallTime = 340
	// sumTime is for each of a work-group's sums at the end.
	sumTime = 123
	// The whole device takes joinTime to join parts, and partialTime for each of their sums.
	joinTime, partialTime = 2.4e6, 2.6
)

// time estimates how long the busiest compute unit works on so many tiles and parts.
func (p product) time(f profile, groups, parts *ir.Expr) *ir.Expr {
	times := func(picoseconds float64, count *ir.Expr) *ir.Expr { return ir.Mul(number(picoseconds), count) }
	cells, sums := float64(f.extent(0)*f.extent(1)), float64(f.registers[0]*f.registers[1])
	perTerm := cells*(multiplyTime+readTime*float64(f.registers[0]+f.registers[1])/sums) + copyTime*float64(f.extent(0)+f.extent(1))
	terms := real64(lower.RoundUp(ir.CeilDiv(p.Terms.Hi, parts), ir.Int(f.depth())))
	load := ir.CeilDiv(ir.Mul(groups, parts), ir.Int(p.hardware.ComputeUnits))
	rounds := ir.CeilDiv(load, ir.Int(max(p.resident(f), 1)))
	join := times(joinTime, real64(ir.Min(ir.Plus(parts, -1), ir.Int(1))))
	join = ir.Add(join, times(partialTime*cells, real64(ir.Select(ir.Less(ir.Int(1), parts), ir.Mul(groups, parts), ir.Int(0)))))
	return ir.Add(join, times(perTerm, ir.Mul(real64(load), terms)), times(sumTime*cells*float64(f.slices), real64(load)),
		times(stallTime*sums/float64(f.slices), ir.Mul(real64(rounds), terms)))
}

// choose emits the host's choice among profiles. It returns the number of the quickest, and its parts.
func (p product) choose(b *lower.Builder, profiles []profile) (which, parts *ir.Expr) {
	var least *ir.Expr
	for i, f := range profiles {
		groups := b.Setting("groups", p.groups(f))
		own := b.Setting("wanted", p.parts(f, groups))
		if len(profiles) == 1 {
			return ir.Int(0), own
		}
		time := b.Setting("time", p.time(f, groups, own))
		if i == 0 {
			least, which, parts = time, ir.Int(0), own
			continue
		}
		better := ir.Less(time, least)
		which, parts = b.Setting("profile", ir.Select(better, ir.Int(i), which)), b.Setting("wanted", ir.Select(better, own, parts))
		least = b.Setting("least", ir.Select(better, time, least))
	}
	return which, parts
}

func (p product) lower(b *lower.Builder, when *ir.Expr) {
	profiles := p.candidates()
	which, parts := p.choose(b, profiles)
	chosen := func(value func(profile) *ir.Expr) *ir.Expr {
		values := make([]*ir.Expr, len(profiles))
		for i, f := range profiles {
			values[i] = value(f)
		}
		return lower.Pick(which, values)
	}
	partials := p.InParts(b, parts, chosen(func(f profile) *ir.Expr { return ir.Int(f.depth()) }))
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
