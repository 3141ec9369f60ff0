package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// copiesShare is how many additions there must be for each cell of the threads' copies of an accumulation's targets.
const copiesShare = 2

// sink is a field to which a sweep adds, with the run of its cells that a worker may change.
type sink struct {
	field      *ir.Field
	first, end *ir.Var
}

// accumulate lowers a sweep whose points may hit the same cells, with no atomic operation. If the targets
// are small, each thread adds its slice of the points to a copy of its own, or the first to the target. If not, each thread visits all
// points and adds only to its slice of the cells. It reports whether s has points to share.
func (t *target) accumulate(b *lower.Builder, s *ir.Sweep) bool {
	if pass.Box(s) == 0 {
		return false
	}
	if t.coloured(b, s) {
		return true
	}
	if apartAlongFirst(s) {
		n := t.newNest(b, s, b.Facts, false)
		b.If(lower.NonEmpty(n.box), func(block *lower.Block) {
			n.inParallel(b.In(block), ir.Int(0), func(b *lower.Block, box []ir.Range) { n.call(b, n.best, box, nil) })
		})
		n.describe(b, loop.Nest{})
		return true
	}
	owned, sinks := ownCells(s)
	n := t.newNest(b, owned, b.Facts, false)
	cells := ir.Int(0)
	for _, sink := range sinks {
		cells = ir.Add(cells, sink.field.Cells())
	}
	b.If(lower.NonEmpty(n.box), func(block *lower.Block) {
		threads := block.Let("threads", t.threadsBeside(b, n.work()))
		small := ir.All(ir.Less(ir.Int(1), threads), ir.Less(ir.Mul(ir.Int(copiesShare), threads, cells), ir.Mul(ir.Int(len(s.Stores)), lower.Volume(n.box))))
		owners := threads
		if n.best != n.general && analysis.WindowOf(s) != nil { // the windows of others' cells would be visited in scalar code
			owners = ir.Int(1)
		}
		block.IfElse(small,
			func(block *lower.Block) { n.intoCopies(b.In(block), sinks, threads) },
			func(block *lower.Block) { n.byOwners(block, sinks, owners) })
	})
	n.sweep = s
	n.describe(b, loop.Nest{})
	return true
}

// apartAlongFirst reports whether points with different values of the first index hit different cells.
func apartAlongFirst(s *ir.Sweep) bool {
	index := s.Ranges[0].Index.Ref()
	for _, st := range s.Stores {
		first := s.Stores[slices.IndexFunc(s.Stores, func(other ir.Store) bool { return other.Field == st.Field })]
		axis := slices.IndexFunc(first.Subs, func(sub *ir.Expr) bool {
			_, ok := ir.Distance(sub, index)
			return ok
		})
		if axis < 0 || !ir.Equal(st.Subs[axis], first.Subs[axis]) {
			return false
		}
	}
	return true
}

// ownCells returns s with each store limited to a run of its field's cells.
func ownCells(s *ir.Sweep) (*ir.Sweep, []sink) {
	owned := *s
	owned.Stores = slices.Clone(s.Stores)
	var sinks []sink
	for i, st := range s.Stores {
		at := slices.IndexFunc(sinks, func(s sink) bool { return s.field == st.Field })
		if at < 0 {
			bound := func(name string) *ir.Var { return &ir.Var{Name: st.Field.Name + name, Type: ir.I64} }
			at, sinks = len(sinks), append(sinks, sink{st.Field, bound("_first"), bound("_end")})
		}
		cell := lower.Offset(st.Field, st.Subs)
		owned.Stores[i].Guard = ir.All(st.Guard, atLeast(cell, sinks[at].first.Ref()), ir.Less(cell, sinks[at].end.Ref()))
	}
	return &owned, sinks
}

func (s sink) all() ir.Range { return ir.Range{Lo: ir.Int(0), Hi: s.field.Cells()} }

func (n *nest) byOwners(b *lower.Block, sinks []sink, threads *ir.Expr) {
	b.Emit(&loop.Parallel{Threads: threads, Body: b.Build(func(b *lower.Block) {
		args := map[*ir.Var]*ir.Expr{}
		for _, s := range sinks {
			own := slice(s.all(), intrinsic(loop.Thread), intrinsic(loop.Threads))
			args[s.first], args[s.end] = own.Lo, own.Hi
		}
		n.call(b, n.best, n.box, args)
	})})
}

func (n *nest) intoCopies(host *lower.Builder, sinks []sink, threads *ir.Expr) {
	const line = 32 // cells, which keep the copies of different threads in different cache lines
	copies, pitches := make([]*ir.Var, len(sinks)), make([]*ir.Expr, len(sinks))
	for i, s := range sinks {
		copies[i] = &ir.Var{Name: s.field.Name + "_copies", Type: s.field.Elem, Role: ir.Pointer}
		pitches[i] = host.Let("pitch", ir.Plus(s.field.Cells(), line))
		host.Emit(&loop.Alloc{Var: copies[i], Extents: []*ir.Expr{ir.Plus(threads, -1), pitches[i]}})
	}
	thread, team := intrinsic(loop.Thread), intrinsic(loop.Threads)
	host.Emit(&loop.Parallel{Threads: threads, Body: host.Build(func(b *lower.Block) {
		args := map[*ir.Var]*ir.Expr{}
		for i, s := range sinks {
			target := b.Variable(s.field.Name+"_own", host.Pointer(s.field).Ref())
			b.If(ir.Less(ir.Int(0), thread), func(b *lower.Block) {
				b.Assign(target, loop.Address(copies[i].Ref(), ir.Mul(ir.Plus(thread, -1), pitches[i])))
				b.For("cell", ir.Int(0), s.field.Cells(), nil, func(b *lower.Block, cell *ir.Expr) {
					b.Store(target.Ref(), cell, ir.Number(s.field.Elem, 0))
				})
			})
			args[host.Pointer(s.field)] = target.Ref()
			args[s.first], args[s.end] = ir.Int(0), s.field.Cells()
		}
		box := slices.Clone(n.box)
		box[0] = slice(box[0], thread, team)
		b.If(lower.NonEmpty(box[:1]), func(b *lower.Block) { n.call(b, n.best, box, args) })
		effect(b, loop.Rendezvous)
		for i, s := range sinks {
			own := slice(s.all(), thread, team)
			b.For("copy", ir.Int(0), ir.Plus(team, -1), nil, func(b *lower.Block, c *ir.Expr) {
				b.For("cell", own.Lo, own.Hi, nil, func(b *lower.Block, cell *ir.Expr) {
					value := loop.At(copies[i].Ref(), ir.Add(ir.Mul(c, pitches[i]), cell))
					host.Write(b, ir.Store{Field: s.field, Accumulate: true}, cell, value)
				})
			})
		}
	})})
	for range sinks {
		host.Emit(&loop.Release{})
	}
}
