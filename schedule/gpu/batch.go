package gpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// batchThreads is the most threads that a pass gets unless the schedule says otherwise.
const batchThreads = 512

// batch launches a work-group for each pass of r, with the local fields in shared memory. It reports whether
// r is a batch that fits.
func (t *Target) batch(b *lower.Builder, r *ir.Repeat) bool {
	batch := b.AnalyseBatch(r)
	if batch == nil || len(batch.Sweeps) == 0 {
		return false
	}
	g := &batchGroup{Batch: batch, bundler: t.newBundler(b), storage: map[*ir.Field]lower.Storage{}}
	bytes := 0
	for _, f := range batch.Locals {
		g.storage[f] = g.storageFor(f)
		bytes += g.storage[f].Cells() * f.Elem.Size()
	}
	if bytes > t.hardware.SharedBytes {
		b.Note(r.Pos, "the passes of the loop run one by one: its local fields take %d bytes, and a work-group has %d", bytes, t.hardware.SharedBytes)
		return false
	}
	b.Note(r.Pos, "the loop is a batch: each pass is a work-group, with the local fields in shared memory")
	g.threads = min(cmp.Or(t.choices.Group, g.idealThreads()), t.hardware.GroupThreads)
	b.If(lower.NonEmpty(batch.Loops), func(k *lower.Block) { g.launch(b.In(k)) })
	return true
}

// batchGroup is the work-group of one pass.
type batchGroup struct {
	*lower.Batch
	bundler *bundler
	storage map[*ir.Field]lower.Storage
	threads int
}

// idealThreads gives a thread to each point of the sweep that stores the most at one, which needs the most registers.
func (g *batchGroup) idealThreads() int {
	widest := slices.MaxFunc(g.Sweeps, func(a, b *ir.Sweep) int { return len(a.Stores) - len(b.Stores) })
	points := max(lower.Points(widest), 1)
	turns := arith.CeilDiv(points, batchThreads)
	return (points + turns*alignment - 1) / (turns * alignment) * alignment
}

func (g *batchGroup) launch(b *lower.Builder) {
	passes := b.Let("passes", lower.Volume(g.Loops))
	b.For("first", ir.Int(0), passes, ir.Int(gridLimits[0]), func(host *lower.Block, first *ir.Expr) {
		b, k := b.In(host), b.NewBlock()
		for _, f := range g.Locals {
			k.Emit(&loop.Array{Var: b.Pointer(g.storage[f].Flat), Len: g.storage[f].Cells(), Shared: true})
		}
		define(k, g.Loops, pointAt(g.Loops, ir.Add(first, wide(groupID(0)))))
		nests := g.emit(k)
		f := kernel(b, "pass", fmt.Sprintf("One pass of the batch at line %d.", g.Pos.Line), k, g.threads)
		g.bundler.host = b
		g.bundler.fields = slices.DeleteFunc(g.bundler.fields, func(field *ir.Field) bool { return !slices.Contains(f.Params, b.Pointer(field)) })
		g.bundler.requireAlignment()
		b.Launch(f, [3]*ir.Expr{capped(0, ir.Sub(passes, first))}, nil)
		for _, nest := range nests {
			nest.Func, nest.Runs = f, ir.Mul(b.Runs, lower.Volume(g.Loops))
			b.Describe(nest)
		}
	})
	if g.CanFault() {
		b.Emit(&loop.Poll{})
	}
}

// emit emits a pass, with a barrier wherever a sweep must wait for those before it.
func (g *batchGroup) emit(k *lower.Block) (nests []loop.Nest) {
	var unordered, unorderedLocally []ir.Stmt
	g.Pass(k, func(s *ir.Sweep, passed *ir.Expr) {
		switch {
		case conflict(unordered, s, func(f *ir.Field) bool { return !g.isLocal(f) }):
			fullBarrier(k)
			unordered, unorderedLocally = nil, nil
		case conflict(unorderedLocally, s, g.isLocal):
			barrier(k)
			unorderedLocally = nil
		}
		unordered, unorderedLocally = append(unordered, s), append(unorderedLocally, s)
		k.Comment("The sweep at line %d.", s.Pos.Line)
		k.If(passed, func(k *lower.Block) { nests = append(nests, loop.Nest{Sweep: s, Hot: g.sweep(k, s), Points: 1}) })
	})
	return nests
}

func (g *batchGroup) isLocal(f *ir.Field) bool { return slices.Contains(g.Locals, f) }

// conflict reports whether s and the earlier statements both touch one of some fields, and either writes it.
func conflict(earlier []ir.Stmt, s *ir.Sweep, among func(*ir.Field) bool) bool {
	a, b := analysis.EffectsOf(earlier...), analysis.EffectsOf(s)
	for f := range analysis.EffectsOf(append(slices.Clip(earlier), s)...).Written {
		if among(f) && a.Touches(f) && b.Touches(f) {
			return true
		}
	}
	return false
}

// order sorts the ranges of s so that neighbouring threads touch neighbouring cells, above all in the device's memory.
func (g *batchGroup) order(s *ir.Sweep) []ir.Range {
	ranges, _ := lower.Along(s, func(f *ir.Field) bool { return !g.isLocal(f) && covers(s, f) })
	return ranges
}

// covers reports whether some access of s to f uses every index.
func covers(s *ir.Sweep, f *ir.Field) bool {
	return slices.ContainsFunc(append(analysis.Writes(s), analysis.Reads(s)...), func(a analysis.Access) bool {
		return a.Field == f && !slices.ContainsFunc(s.Ranges, func(r ir.Range) bool {
			return !slices.ContainsFunc(a.Subs, func(sub *ir.Expr) bool { return ir.Uses(sub, r.Index) })
		})
	})
}

// sweep deals out the points of s to the threads, and returns the statements for one. Where a thread's turns are few
// and short they are unrolled, so that all their loads are under way at once.
func (g *batchGroup) sweep(k *lower.Block, s *ir.Sweep) (hot []loop.Stmt) {
	const mostStores = 32
	ranges, threads := g.order(s), ir.Int(g.threads)
	points := k.Let("points", lower.Volume(ranges))
	turns, unroll := ir.CeilDiv(points, threads), 1
	if most := arith.CeilDiv(lower.Points(s), g.threads); most*len(s.Stores) <= mostStores {
		turns, unroll = ir.Int(most), max(most, 1)
	}
	flat := ir.Rewrite(wholeChoices).Sweep(g.bundler.loads(lower.Stored(s, g.storage)))
	k.For("turn", ir.Int(0), turns, nil, func(k *lower.Block, turn *ir.Expr) {
		n := k.Let("point", ir.Add(ir.Mul(turn, threads), wide(threadID())))
		var inside *ir.Expr
		if !ir.Equal(points, ir.Mul(turns, threads)) {
			inside = ir.Less(n, points)
		}
		k.If(inside, func(k *lower.Block) {
			values := digits(ir.U32, n, counts(ranges))
			for i, r := range ranges {
				values[i] = nth(r, values[i])
			}
			define(k, ranges, values)
			k.Point(flat, g.bundler.writer(flat.Stores))
			hot = k.Stmts
		})
	}).Unroll = unroll
	return hot
}

// wholeChoices makes a choice between a lane of a bundle and zero one between whole vectors, which the other lanes share.
func wholeChoices(e *ir.Expr) *ir.Expr {
	if e.Op != ir.OpSelect || e.Args[1].Intrinsic != loop.Lane || !e.Args[2].Is(0) {
		return e
	}
	lane := e.Args[1]
	cells := lane.Args[0].Named("")
	return lane.With(ir.Select(e.Args[0], cells, lower.Splat(e.Args[2], cells.Lanes)), lane.Args[1])
}
