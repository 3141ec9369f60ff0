package gpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// A run that is relayed has from shortRun to longRun cells.
	shortRun, longRun = 6, 40
	relayThreads      = 64
)

// relay gives each thread one point of a box. Where a point reads or writes a run of cells, the threads of a warp
// would each touch a line of their own. So the work-group passes such runs through shared memory, and neighbouring
// threads move neighbouring cells for whichever thread owns them.
type relay struct {
	host    *lower.Builder
	threads int
	// A thread that is not active has no point, and repeats the last one's loads.
	thread, active, groups *ir.Expr
	// top is the kernel's outermost block, which holds starts and a tile for each type.
	top    *lower.Block
	starts *ir.Expr
	tiles  map[ir.Type]*loop.Array
}

// run is cells that follow each other in memory, as loads or as the targets of stores.
type run []*ir.Expr

// relays reports whether s stores runs that are worth relaying on the device.
func (t *Target) relays(s *ir.Sweep) bool {
	const tiles = 2*relayThreads*(longRun+1)*8 + relayThreads*8
	guarded := slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Guard != nil || st.Accumulate })
	return !t.plain && (t.choices.Vector == lower.On || t.choices.Vector == lower.Auto && !t.hardware.Processor) && t.hardware.SharedBytes >= tiles &&
		s.Mask == nil && !guarded && !slices.ContainsFunc(s.Exprs(), lower.CanFault) && len(runsAmong(lower.Targets(s.Stores))) > 0
}

// storeTogether lowers a sweep whose points store many components that no vector fits, and reports whether s is one.
func (t *Target) storeTogether(b *lower.Builder, s *ir.Sweep) bool {
	uneven := func(r run) bool { return len(r)*r[0].Type.Size()%vectorBytes != 0 }
	if len(s.Ranges) == 0 || pass.Box(s) < len(s.Ranges) || !t.relays(s) || isBorder(s, b.Facts) ||
		!slices.ContainsFunc(runsAmong(lower.Targets(s.Stores)), uneven) {
		return false
	}
	k := b.NewBlock()
	y := newRelay(b, k, s.Ranges, min(relayThreads, t.groupThreads()))
	y.point(k, s)
	f := kernel(b, nameOf("sweep", s), fmt.Sprintf("The sweep at line %d, which stores through shared memory.", s.Pos.Line), k, y.threads)
	y.launch(b, f)
	b.Describe(loop.Nest{Sweep: s, Func: f, Hot: f.Body, Points: 1})
	return true
}

// newRelay starts the kernel k for a box that is not empty, and defines the box's indices in it.
func newRelay(b *lower.Builder, k *lower.Block, box []ir.Range, threads int) *relay {
	y := &relay{host: b, threads: threads, top: k, tiles: map[ir.Type]*loop.Array{}}
	points := b.Let("points", lower.Volume(box))
	y.groups, y.starts = ir.CeilDiv(points, ir.Int(threads)), k.Array("starts", ir.I64, threads, true)
	y.thread = k.Let("thread", threadID())
	point := k.Let("point", ir.Add(ir.Mul(wide(groupID(0)), ir.Int(threads)), wide(y.thread)))
	y.active = k.Let("active", ir.Less(point, points))
	define(k, box, pointAt(box, ir.Min(point, ir.Plus(points, -1))))
	return y
}

func (y *relay) launch(b *lower.Builder, f *loop.Func) { b.Launch(f, [3]*ir.Expr{y.groups}, nil) }

// point emits the point of s, which [Target.relays] accepts. Every thread of the work-group must get there.
func (y *relay) point(k *lower.Block, s *ir.Sweep) {
	s = ir.Share().Sweep(s)
	loaded := y.load(k, runsAmong(strictLoads(s)))
	cells, values := lower.Targets(s.Stores), make([]*ir.Expr, len(s.Stores))
	for i, st := range s.Stores {
		values[i] = st.Value
	}
	computed := k.Values(lower.Replace(loaded).List(values)...)
	stored := map[*ir.Expr]*ir.Expr{}
	for i, cell := range cells {
		stored[cell] = k.Let(cell.Field.Name+"_new", computed[i])
	}
	for _, r := range runsAmong(cells) {
		y.store(k, r, stored)
		cells = slices.DeleteFunc(cells, func(cell *ir.Expr) bool { return slices.Contains(r, cell) })
	}
	k.If(y.active, func(k *lower.Block) {
		for _, cell := range cells {
			k.Store(y.host.Pointer(cell.Field).Ref(), lower.Offset(cell.Field, cell.Args), stored[cell])
		}
	})
}

// load returns the values of the runs' cells. All of them are on their way before any is handed over.
func (y *relay) load(k *lower.Block, runs []run) map[*ir.Expr]*ir.Expr {
	fetched := make([][]*ir.Expr, len(runs))
	for i, r := range runs {
		y.publish(k, lower.Offset(r[0].Field, r[0].Args))
		for turn := range r {
			start, cell, _ := y.turn(r, turn)
			fetched[i] = append(fetched[i], k.Let("fetched", loop.At(y.host.Pointer(r[0].Field).Ref(), ir.Add(start, cell))))
		}
		barrier(k)
	}
	values := map[*ir.Expr]*ir.Expr{}
	for i, r := range runs {
		for turn, value := range fetched[i] {
			_, _, place := y.turn(r, turn)
			k.Store(y.tile(r), place, value)
		}
		barrier(k)
		for cell, load := range r {
			values[load] = k.Let(load.Field.Name+"_at", loop.At(y.tile(r), r.place(y.thread, i32(cell))))
		}
		barrier(k)
	}
	return values
}

func (y *relay) store(k *lower.Block, r run, values map[*ir.Expr]*ir.Expr) {
	for i, cell := range r {
		k.Store(y.tile(r), r.place(y.thread, i32(i)), values[cell])
	}
	y.publish(k, ir.Select(y.active, lower.Offset(r[0].Field, r[0].Args), ir.Int(-1)))
	for turn := range r {
		start, cell, place := y.turn(r, turn)
		start = k.Let("start", start)
		k.If(atMost(ir.Int(0), start), func(k *lower.Block) {
			k.Store(y.host.Pointer(r[0].Field).Ref(), ir.Add(start, cell), loop.At(y.tile(r), place))
		})
	}
	k.Emit(&loop.Do{Expr: loop.Intrinsic(loop.FullBarrier, ir.Void, 0)}) // the owner may read them next
}

// publish tells the other threads where this one's run starts.
func (y *relay) publish(k *lower.Block, start *ir.Expr) {
	k.Store(y.starts, y.thread, start)
	barrier(k)
}

// turn says which cell the thread moves in one turn: where its run starts, its place in that, and its place in the tile.
func (y *relay) turn(r run, turn int) (start, cell, place *ir.Expr) {
	n := ir.Add(y.thread, i32(turn*y.threads))
	owner := ir.Convert(ir.I32, ir.New(ir.OpDiv, ir.U32, ir.Convert(ir.U32, n), ir.Number(ir.U32, int64(len(r)))))
	cell = ir.Sub(n, ir.Mul(owner, i32(len(r))))
	return loop.At(y.starts, owner), wide(cell), r.place(owner, cell)
}

// pitch is odd, so that the threads' runs start in different banks.
func (r run) pitch() int { return len(r) | 1 }

func (r run) place(owner, cell *ir.Expr) *ir.Expr { return ir.Add(ir.Mul(owner, i32(r.pitch())), cell) }

// tile returns shared cells that hold every thread's run.
func (y *relay) tile(r run) *ir.Expr {
	t := r[0].Type
	if y.tiles[t] == nil {
		y.tiles[t] = &loop.Array{Var: &ir.Var{Name: "tile", Type: t, Role: ir.Pointer}, Shared: true}
		y.top.Stmts = slices.Insert(y.top.Stmts, 0, loop.Stmt(y.tiles[t]))
	}
	y.tiles[t].Len = max(y.tiles[t].Len, y.threads*r.pitch())
	return y.tiles[t].Var.Ref()
}

// runsAmong returns the runs that some of cells make up. All have the type of the first, so that one tile serves them.
func runsAmong(cells []*ir.Expr) (runs []run) {
	type placed struct {
		cell, base *ir.Expr
		distance   int64
	}
	share, all := ir.Share(), make([]placed, len(cells))
	for i, cell := range cells {
		base, distance := splitOffset(access{cell.Field, cell.Args})
		all[i] = placed{cell, share(base), distance}
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.distance, b.distance) })
	for len(all) > 0 {
		first, r := all[0], run(nil)
		all = slices.DeleteFunc(all, func(p placed) bool {
			next := p.cell.Field == first.cell.Field && p.base == first.base && p.distance == first.distance+int64(len(r)) && len(r) < longRun
			if next {
				r = append(r, p.cell)
			}
			return next
		})
		if len(r) >= shortRun && r[0].Type.Size() >= 4 && (len(runs) == 0 || r[0].Type == runs[0][0].Type) && harmless(first.base) {
			runs = append(runs, r)
		}
	}
	return runs
}

// strictLoads lists the loads that each point of s makes, unless it has a mask or guards.
func strictLoads(s *ir.Sweep) []*ir.Expr {
	strict := lower.Strict(s.PointExprs()...)
	return slices.DeleteFunc(slices.Collect(ir.Walk(s.PointExprs()...)), func(e *ir.Expr) bool { return e.Op != ir.OpLoad || !strict[e] })
}
