package cpu

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// thinSlab is the fewest rows that share a grid evenly enough among threads.
	thinSlab = 6
	// blockPlanes is the depth of a block whose planes must be cut into tiles to fit the second cache.
	blockPlanes = 8
)

// trapezoids runs a chain in one pass over its rows, which are the places along the grid's first axis.
//
// Each thread takes a slab from top to bottom in blocks of rows, with each stage a little behind the one before.
// Each stage also keeps that much further from the slab's ends. After one meeting the threads fill in the wedges
// that this leaves between their slabs. Blocks and wedges of large planes run in tiles, which lean likewise.
type trapezoids struct {
	*timeLoop
	threads *ir.Expr
	// size is the length of a block along each axis that is cut.
	size []*ir.Expr
	// possible says that the slabs are thick enough, and pays that the rows in use at a time stay in a cache.
	possible, pays *ir.Expr
}

func (l *timeLoop) planTrapezoids(b *lower.Builder, threads *ir.Expr) *trapezoids {
	z := &trapezoids{timeLoop: l, threads: threads}
	for _, g := range l.cut {
		within := slices.DeleteFunc(links(l.TimeLoop, l.rotation, g), func(k link) bool { return k.steps > 0 })
		l.skews = append(l.skews, skewFor(within, len(l.Stages), g == 0))
	}
	lean, rows := slices.Max(l.skews[0].stage), ir.Max(l.extent(0), ir.Int(1))
	row := b.Setting("row_bytes", ir.Max(ir.Div(l.rowwiseBytes(), rows), ir.Int(1)))
	block := multipleOf(ir.Div(percent(cache(2), 20), row), l.unit(0))
	z.pays = ir.Less(ir.Plus(block, lean), ir.Div(farBytes(), row))
	if len(l.cut) > 1 {
		width := ir.Max(l.extent(1), ir.Int(1))
		whole := b.Setting("whole_planes", ir.Less(ir.Plus(block, lean), ir.Div(percent(cache(2), 70), row)))
		fit := ir.Div(percent(cache(2), 50), ir.Mul(ir.Int(blockPlanes+lean), ir.CeilDiv(row, width)))
		z.size = append(z.size, l.blockAlong(b, 1, ir.Select(whole, width, multipleOf(ir.Max(fit, ir.Int(blockPlanes)), l.unit(1)))))
		block, z.pays = ir.Select(whole, block, ir.Int(blockPlanes)), ir.Truth(true)
	}
	z.size = slices.Insert(z.size, 0, l.blockAlong(b, 0, block))
	b.Choose(loop.Choice{Key: "rows", Values: z.size})
	slab, alone := b.Setting("slab", ir.Div(l.extent(0), threads)), ir.Compare(ir.OpEq, threads, ir.Int(1))
	z.possible = ir.Any(atLeast(slab, ir.Int(2*lean)), ir.All(alone, ir.Truth(l.Axes[0].Period == nil)))
	z.pays = ir.All(ir.Any(alone, atLeast(slab, ir.Int(thinSlab))), z.pays)
	return z
}

func (l *timeLoop) blockAlong(b *lower.Builder, g int, size *ir.Expr) *ir.Expr {
	if g < len(l.Rows) && l.Rows[g] > 0 {
		return ir.Int(l.Rows[g])
	}
	return b.Setting("block_"+l.axisName(g), size)
}

// unit is the longest block along g that a stage computes at once.
func (l *timeLoop) unit(g int) int {
	unit := 1
	for _, s := range l.Stages {
		if p := s.Places[g]; p.Kind == lower.Swept {
			unit = max(unit, l.nests[s.Sweep].unroll[p.Range]*int(p.Stride))
		}
	}
	return unit
}

// rowwiseBytes is the size of the fields that the stages move through from row to row.
func (l *timeLoop) rowwiseBytes() *ir.Expr {
	bytes, counted := ir.Int(0), map[*ir.Field]bool{}
	for _, s := range l.Stages {
		for _, a := range slices.Concat(analysis.Reads(s.Sweep), analysis.Writes(s.Sweep)) {
			moves := func(sub *ir.Expr) bool { return ir.Uses(sub, s.Sweep.Ranges[s.Places[0].Range].Index) }
			if !counted[a.Field] && s.Places[0].Kind == lower.Swept && slices.ContainsFunc(a.Subs, moves) {
				bytes, counted[a.Field] = ir.Add(bytes, ir.Mul(ir.Int(a.Field.Elem.Size()), a.Field.Cells())), true
			}
		}
	}
	return bytes
}

// rowsOf visits the rows that a stage is to run now, given how far it is behind the first.
type rowsOf func(b *lower.Block, behind int64, visit func(b *lower.Block, lo, hi *ir.Expr))

// run emits the chain. args has any further arguments of the stages' workers.
func (z *trapezoids) run(host *lower.Builder, ring *ring, args map[*ir.Var]*ir.Expr) {
	host.Comment("Each thread takes a slab through all the sweeps, a few rows at a time.")
	period, block := z.Axes[0].Period, z.size[0]
	reach, span := ring.reach(z.Stages, z.skews[0].stage)
	mask, margin := maskFor(host.Block, ir.Plus(block, span-1)), reach+slices.Max(z.skews[0].stage)
	host.Emit(&loop.Parallel{Threads: z.threads, Body: host.Build(func(b *lower.Block) {
		thread, threads := intrinsic(loop.Thread), intrinsic(loop.Threads)
		slab := slice(ir.Range{Lo: ir.Int(0), Hi: z.extent(0)}, thread, threads)
		top, bottom := b.Let("top", slab.Lo), b.Let("bottom", slab.Hi)
		ring.define(b, ir.Plus(top, margin), ir.Plus(bottom, -margin), mask)
		// Where a slab has no neighbour it takes all that lies beyond it.
		first := b.Let("first", ir.All(ir.Truth(period == nil), ir.Compare(ir.OpEq, thread, ir.Int(0))))
		last := b.Let("last", ir.All(ir.Truth(period == nil), ir.Compare(ir.OpEq, ir.Plus(thread, 1), threads)))
		b.For("row", top, ir.Max(bottom, ir.Plus(top, 1)), block, func(b *lower.Block, row *ir.Expr) {
			next := ir.Add(row, block)
			z.stages(host, b, args, func(b *lower.Block, behind int64, visit func(b *lower.Block, lo, hi *ir.Expr)) {
				lo := ir.Max(ir.Select(ir.Less(top, row), ir.Plus(row, -behind), ir.Int(-far)), ir.Select(first, ir.Int(-far), ir.Plus(top, behind)))
				visit(b, lo, ir.Select(ir.Less(next, bottom), ir.Plus(next, -behind), ir.Select(last, ir.Int(far), ir.Plus(bottom, -behind))))
			})
		})
		if z.skews[0].none() {
			return
		}
		effect(b, loop.Rendezvous)
		b.If(ir.Not(first), func(b *lower.Block) {
			z.stages(host, b, args, func(b *lower.Block, behind int64, visit func(b *lower.Block, lo, hi *ir.Expr)) {
				wedge := func(b *lower.Block, seam *ir.Expr) { visit(b, ir.Plus(seam, -behind), ir.Plus(seam, behind)) }
				switch {
				case behind == 0:
				case period == nil:
					wedge(b, top)
				default: // the first wedge lies at both ends of the axis
					b.For("seam", top, ir.Plus(period, 1), period, wedge)
				}
			})
		})
	})})
}

// stages runs each stage on some rows, tile by tile.
func (z *trapezoids) stages(host *lower.Builder, b *lower.Block, args map[*ir.Var]*ir.Expr, rows rowsOf) {
	inTile := func(b *lower.Block, across func(stage int) []ir.Range) {
		own := z.pointers(host, b)
		maps.Copy(own, args)
		z.step(host, b, ir.Int(0), own, func(b *lower.Block, stage int) {
			rows(b, z.skews[0].stage[stage], func(b *lower.Block, lo, hi *ir.Expr) {
				region := append([]ir.Range{{Lo: b.Let("from", lo), Hi: b.Let("to", hi)}}, across(stage)...)
				z.within(b, stage, z.nests[z.Stages[stage].Sweep].box, region, own)
			})
		})
	}
	if len(z.cut) == 1 {
		inTile(b, func(int) []ir.Range { return nil })
		return
	}
	width := ir.Max(z.extent(1), ir.Int(1))
	b.For("tile", ir.Int(0), width, z.size[1], func(b *lower.Block, tile *ir.Expr) {
		next := ir.Add(tile, z.size[1])
		lo, hi := b.Let("left", ir.Select(ir.Less(ir.Int(0), tile), tile, ir.Int(-far))), b.Let("right", ir.Select(ir.Less(next, width), next, ir.Int(far)))
		inTile(b, func(stage int) []ir.Range {
			return []ir.Range{{Lo: ir.Plus(lo, -z.skews[1].stage[stage]), Hi: ir.Plus(hi, -z.skews[1].stage[stage])}}
		})
	})
}

// tile returns the extent of a block along each range of a stage's box, which is whole unless blocked holds.
func (z *trapezoids) tile(s *lower.Stage, box []ir.Range, blocked *ir.Expr) []*ir.Expr {
	sizes := make([]*ir.Expr, len(box))
	for g, size := range z.size {
		if p := s.Places[g]; p.Kind == lower.Swept {
			sizes[p.Range] = ir.Select(blocked, ir.Min(size, box[p.Range].Count()), box[p.Range].Count())
		}
	}
	return wholeWhereOpen(sizes, box)
}
