package gpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// scanCells is how many neighbouring steps of a scan a thread totals. An odd number keeps threads in different banks.
	scanCells = 7
	// longScan is the fewest steps that are worth a work-group.
	longScan = 1024
	// fewColumns is the most that are scanned if their steps lie far apart in memory.
	fewColumns = 128
)

// Scans implements [lower.Target].
func (t *Target) Scans(_ *lower.Builder, s *lower.Scan) *ir.Expr {
	if t.choices.Scanning != lower.Auto || t.plain {
		return ir.Truth(t.choices.Scanning == lower.On)
	}
	near := s.Pitch() != 0 && max(s.Pitch(), -s.Pitch()) <= 2
	return ir.All(ir.AtMost(ir.Int(longScan), s.Steps.Count()), ir.Any(ir.Truth(near), ir.AtMost(lower.Volume(s.Columns), ir.Int(fewColumns))))
}

// Scan implements [lower.Target]. A work-group takes a part of a column from tile to tile. If columns have several
// parts, a launch before totals each, so that no work-group waits for another.
func (t *Target) Scan(b *lower.Builder, s *lower.Scan) {
	g := &groupScan{Scan: s, threads: t.groupThreads()}
	tile, columns := ir.Int(scanCells*g.threads), b.Let("columns", lower.Volume(s.Columns))
	// More parts cost a second pass over the terms, so they are for a device that would be less than half full.
	wanted := ir.Div(ir.Int(t.hardware.ComputeUnits*unitThreads/g.threads), columns)
	wanted = capped(1, ir.Select(ir.Less(wanted, ir.Int(fewestParts)), ir.Int(1), wanted))
	if t.choices.Parts > 0 {
		wanted = capped(1, ir.Int(t.choices.Parts))
	}
	length := b.Let("part_length", ir.Mul(ir.CeilDiv(ir.CeilDiv(s.Steps.Count(), tile), wanted), tile))
	parts := b.Let("parts", ir.CeilDiv(s.Steps.Count(), length))
	first := func(part *ir.Expr) *ir.Expr { return ir.Add(s.Steps.Lo, ir.Mul(part, length)) }

	earlier := ir.Range{Index: &ir.Var{Name: "part", Type: ir.I64, Role: ir.Index}, Lo: ir.Int(0), Hi: ir.Plus(parts, -1)}
	partials := &ir.Field{Name: "part_total", Elem: s.Term.Type, Axes: []ir.Axis{{Extent: columns}, {Extent: parts}}}
	total := partials.At(lower.Flatten(s.Columns), earlier.Index.Ref())
	b.Emit(&loop.Alloc{Var: b.Pointer(partials), Extents: partials.Extents()})
	t.Sweep(b, &ir.Sweep{Ranges: append(slices.Clip(s.Columns), earlier), Pos: s.Pos, Stores: []ir.Store{
		{Field: partials, Subs: total.Args, Value: s.Total(first(earlier.Index.Ref()), first(ir.Plus(earlier.Index.Ref(), 1))), Pos: s.Pos},
	}})

	k := b.NewBlock()
	g.cells, g.sums = k.Array("cells", s.Term.Type, scanCells*g.threads, true), k.Array("sums", s.Term.Type, 2*g.threads, true)
	g.thread = k.Let("thread", wide(threadID()))
	part, carried := k.Let("part", wide(groupID(1))), lower.Accumulator(s.Total(nil, nil))
	if t.hardware.LacksF64 {
		carried = s.Term.Type
	}
	nest := loop.Nest{Sweep: s.Sweep(), Points: scanCells}
	eachGroup(k, 0, columns, true, func(k *lower.Block, column *ir.Expr) {
		define(k, s.Columns, pointAt(s.Columns, column))
		base := k.Variable("base", ir.Convert(carried, s.Start))
		own := k.Variable("own", s.Identity())
		k.Range(ir.Range{Index: earlier.Index, Lo: g.thread, Hi: part, Step: ir.Int(g.threads)}, func(k *lower.Block) { k.Assign(own, s.Join(own.Ref(), total)) })
		_, all := g.across(k, own.Ref())
		k.Assign(base, s.Join(base.Ref(), all))
		end := k.Let("end", ir.Min(first(ir.Plus(part, 1)), s.Steps.Hi))
		tiles := k.For("tile", first(part), end, tile, func(k *lower.Block, lo *ir.Expr) { g.tile(b, k, base, lo, end) })
		tiles.Unroll, nest.Hot = 1, tiles.Body
		barrier(k)
	})
	nest.Func = kernel(b, nameOf("scan", nest.Sweep), fmt.Sprintf("The running total at line %d.", s.Pos.Line), k, g.threads)
	b.Launch(nest.Func, [3]*ir.Expr{capped(0, columns), parts}, nil)
	b.Describe(nest)
	b.Emit(&loop.Release{})
}

// groupScan is the part of a scan that the threads of a work-group make together.
type groupScan struct {
	*lower.Scan
	threads int
	// cells holds a tile, and sums two values for each thread.
	thread, cells, sums *ir.Expr
}

// tile stores the totals of the steps from lo that are below end, and adds their terms to base. Neighbouring threads
// touch neighbouring cells of memory, and in between each has a run of its own in shared memory.
func (g *groupScan) tile(b *lower.Builder, k *lower.Block, base *ir.Var, lo, end *ir.Expr) {
	var spread, together, terms [scanCells]*ir.Expr
	for i := range scanCells {
		spread[i], together[i] = ir.Plus(g.thread, i*g.threads), ir.Plus(ir.Mul(ir.Int(scanCells), g.thread), i)
		step := ir.Add(lo, spread[i])
		terms[i] = k.Let("term", ir.Select(ir.Less(step, end), g.At(step)(g.Term), g.Identity()))
	}
	for i, term := range terms {
		k.Store(g.cells, spread[i], term)
	}
	barrier(k)
	for i := range terms {
		if terms[i] = loop.At(g.cells, together[i]); i > 0 {
			terms[i] = g.Join(terms[i-1], terms[i])
		}
		terms[i] = k.Let("total", terms[i])
	}
	before, all := g.across(k, terms[scanCells-1])
	start := k.Let("start", ir.Convert(g.Term.Type, base.Ref()))
	for i, total := range terms {
		k.Store(g.cells, together[i], g.Join(start, g.Join(before, total)))
	}
	barrier(k)
	for _, at := range spread {
		step := ir.Add(lo, at)
		k.If(ir.Less(step, end), func(k *lower.Block) {
			f := g.Cell.Field
			k.Store(b.Pointer(f).Ref(), lower.Offset(f, g.At(step).List(g.Cell.Args)), ir.Convert(f.Elem, loop.At(g.cells, at)))
		})
	}
	k.Assign(base, g.Join(base.Ref(), all))
}

// across returns the total of value over the threads before this one, and over all. A barrier must follow before the next use.
func (g *groupScan) across(k *lower.Block, value *ir.Expr) (before, all *ir.Expr) {
	half := g.threads
	behind := func(by int) *ir.Expr {
		return ir.Select(ir.AtMost(ir.Int(by), g.thread), loop.At(g.sums, ir.Plus(g.thread, half-by)), g.Identity())
	}
	for by := 1; ; by *= 2 {
		half = g.threads - half
		k.Store(g.sums, ir.Plus(g.thread, half), value)
		if barrier(k); by >= g.threads {
			return k.Let("before", behind(1)), k.Let("all", loop.At(g.sums, ir.Int(half+g.threads-1)))
		}
		value = k.Let("sum", g.Join(behind(by), value))
	}
}
