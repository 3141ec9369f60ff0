package cpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// Cells whose distance is a multiple of aliasBytes crowd into a few sets of the first cache.
const aliasBytes = 1024

// batch shares the passes of r among threads, each with its own copy of the local fields. It reports whether r is a batch.
func (t *target) batch(b *lower.Builder, r *ir.Repeat) bool {
	batch := b.AnalyseBatch(r)
	if batch == nil {
		return false
	}
	b.Note(r.Pos, "the loop is a batch: threads share its passes, and keep its local fields in their caches")
	storage := map[*ir.Field]lower.Storage{}
	for _, f := range batch.Locals {
		storage[f] = storageFor(f, batch.Sweeps)
	}
	worker, work := t.passWorker(b, batch, storage)
	b.If(lower.NonEmpty(batch.Loops), func(k *lower.Block) {
		passes := k.Let("passes", lower.Volume(batch.Loops))
		threads := k.Let("threads", t.threadsFor(ir.Mul(ir.Min(passes, ir.Int(far>>30)), ir.Int(work))))
		args := map[*ir.Var]*ir.Expr{}
		for _, f := range batch.Locals {
			cells, pointer := ir.Int(storage[f].Cells()), b.Pointer(storage[f].Flat)
			copies := &ir.Var{Name: f.Name + "_copies", Type: f.Elem, Role: ir.Pointer}
			k.Emit(&loop.Alloc{Var: copies, Extents: []*ir.Expr{threads, cells}})
			args[pointer] = loop.Address(copies.Ref(), ir.Mul(intrinsic(loop.Thread), cells))
		}
		k.Emit(&loop.Parallel{Threads: threads, Body: k.Build(func(k *lower.Block) {
			own := slice(ir.Range{Lo: ir.Int(0), Hi: passes}, intrinsic(loop.Thread), intrinsic(loop.Threads))
			k.For("pass", own.Lo, own.Hi, nil, func(k *lower.Block, n *ir.Expr) {
				for _, r := range slices.Backward(batch.Loops) {
					count := ir.Sub(r.Hi, r.Lo)
					args[r.Index], n = ir.Add(r.Lo, ir.Mod(n, count)), ir.Div(n, count)
				}
				k.Call(worker, args)
			})
		})})
		for range batch.Locals {
			k.Emit(&loop.Release{})
		}
		k.Emit(&loop.Poll{})
	})
	t.record(b)
	return true
}

// passWorker returns the worker for one pass, and about how many operations that takes.
func (t *target) passWorker(b *lower.Builder, batch *lower.Batch, storage map[*ir.Field]lower.Storage) (*loop.Func, int) {
	body, work := b.NewBlock(), 0
	var nests []loop.Nest
	batch.Pass(body, func(s *ir.Sweep, passed *ir.Expr) {
		nest := loop.Nest{Sweep: s, Runs: ir.Mul(b.Runs, lower.Volume(batch.Loops)), Points: 1}
		w := t.weaveFor(b, batch, s, storage)
		body.Comment("The sweep at line %d.", s.Pos.Line)
		body.If(passed, func(k *lower.Block) { nest.Hot, nest.Points = w.emit(k) })
		nests, work = append(nests, nest), work+lower.Points(s)*len(slices.Collect(ir.Walk(values(s.Stores)...)))/w.lanes
	})
	worker := b.Function(loop.Worker, "pass", fmt.Sprintf("One pass of the batch at line %d.", batch.Pos.Line), body)
	for _, nest := range nests {
		nest.Func = worker
		b.Describe(nest)
	}
	return worker, min(work, 1<<29)
}

// storageFor lays out a local field so that its strides do not alias. If its last axis holds components, such as
// the parts of a complex number, each gets a plane of its own, so that vectors of them need no shuffles.
func storageFor(f *ir.Field, sweeps []*ir.Sweep) lower.Storage {
	axes, components := make([]int, len(f.Axes)), len(f.Axes) > 1
	for _, s := range sweeps {
		components = components && !slices.ContainsFunc(append(analysis.Writes(s), analysis.Reads(s)...), func(a analysis.Access) bool {
			return a.Field == f && a.Subs[len(axes)-1].Op != ir.OpConst
		})
	}
	for i := range axes {
		if axes[i] = i; components {
			axes[i] = (i + len(axes) - 1) % len(axes)
		}
	}
	line := lineBytes / f.Elem.Size()
	return lower.NewStorage(f, axes, func(axis, stride int) int {
		switch {
		case axis < 0:
			return arith.RoundUp(stride, line)
		case stride*f.Elem.Size()%aliasBytes == 0:
			return stride + line
		}
		return stride
	})
}
