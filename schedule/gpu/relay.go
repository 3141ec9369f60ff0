package gpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// A run that is relayed has from shortRun to longRun cells.
	shortRun, longRun = 6, 40
	// A work-group has relayThreads threads, and at most relayBytes of shared memory.
	relayThreads, relayBytes = 64, 44 << 10
)

// relay gives each thread one point of a box. Where a point reads or writes a run of cells, the threads of a warp
// would each touch a line of their own. So the work-group passes such runs through shared memory, and neighbouring
// threads move neighbouring cells for whichever thread owns them.
type relay struct {
	host *lower.Builder
	// Of the work-group's threads, only the first owners have points. The others help to move their runs.
	threads, owners int
	// ahead, if set, gives the distance from a load to a cell that should be called into the cache with it.
	ahead func(load *ir.Expr) *ir.Expr
	// A thread that is not active has no point, and repeats the last one's loads.
	thread, active, groups *ir.Expr
	// top is the kernel's outermost block, which holds the trays, and room the bytes that are left for more.
	top  *lower.Block
	room int
}

// run is cells that follow each other in memory, as loads or as the targets of stores.
type run []*ir.Expr

// relays reports whether s stores runs that are worth relaying on the device.
func (t *Target) relays(s *ir.Sweep) bool {
	return t.relaysCells() && isUniform(s) && len(runsAmong(lower.Targets(s.Stores))) > 0
}

// relaysCells reports whether threads should pass cells to each other so that neighbouring ones touch neighbouring cells.
func (t *Target) relaysCells() bool {
	return !t.plain && (t.choices.Vector == lower.On || t.choices.Vector == lower.Auto && !t.hardware.Processor)
}

// storeTogether lowers a sweep whose points store many components that no vector fits, and reports whether s is one.
func (t *Target) storeTogether(b *lower.Builder, s *ir.Sweep) bool {
	uneven := func(r run) bool { return len(r)*r[0].Type.Size()%vectorBytes != 0 }
	if len(s.Ranges) == 0 || pass.Box(s) < len(s.Ranges) || !t.relays(s) || isBorder(s, b.Facts) ||
		!slices.ContainsFunc(runsAmong(lower.Targets(s.Stores)), uneven) {
		return false
	}
	k := b.NewBlock()
	threads := min(relayThreads, t.groupThreads())
	y := t.newRelay(b, k, s.Ranges, threads, threads)
	y.point(k, s)
	f := kernel(b, nameOf("sweep", s), fmt.Sprintf("The sweep at line %d, which stores through shared memory.", s.Pos.Line), k, y.threads)
	y.launch(b, f)
	b.Describe(loop.Nest{Sweep: s, Func: f, Hot: f.Body, Points: 1})
	return true
}

// newRelay starts the kernel k for a box that is not empty, and defines the box's indices in it.
func (t *Target) newRelay(b *lower.Builder, k *lower.Block, box []ir.Range, threads, owners int) *relay {
	y := &relay{host: b, threads: threads, owners: owners, top: k, room: min(t.hardware.SharedBytes, relayBytes)}
	points := b.Let("points", lower.Volume(box))
	y.groups = ir.CeilDiv(points, ir.Int(owners))
	y.thread = k.Let("thread", threadID())
	point := k.Let("point", ir.Add(ir.Mul(wide(groupID(0)), ir.Int(owners)), wide(y.thread)))
	y.active = k.Let("active", ir.All(y.owns(), ir.Less(point, points)))
	define(k, box, pointAt(box, ir.Min(point, ir.Plus(points, -1))))
	return y
}

// owns is the condition that the thread is among the owners.
func (y *relay) owns() *ir.Expr {
	return ir.Any(ir.Truth(y.owners == y.threads), ir.Less(y.thread, i32(y.owners)))
}

func (y *relay) launch(b *lower.Builder, f *loop.Func) { b.Launch(f, [3]*ir.Expr{y.groups}, nil) }

// point emits the point of s, which [Target.relays] accepts. Every thread of the work-group must get there.
func (y *relay) point(k *lower.Block, s *ir.Sweep) {
	s = ir.Share().Sweep(s)
	cells, loads := lower.Targets(s.Stores), strictLoads(s)
	out := y.open(k, runsAmong(cells), y.active)
	in := y.open(k, runsAmong(loads), nil)
	barrier(k)
	relayed := map[*ir.Expr]*ir.Expr{}
	for _, t := range slices.Concat(in, out) {
		for i, cell := range t.run {
			relayed[cell] = loop.At(t.cells, t.place(y.thread, i32(i)))
		}
	}
	if len(in) > 0 {
		k.Keep(slices.DeleteFunc(loads, func(load *ir.Expr) bool { return relayed[load] != nil })...) // on their way meanwhile
		y.load(k, in)
	}
	k.If(y.active, func(k *lower.Block) {
		values := make([]*ir.Expr, len(s.Stores))
		for i, st := range s.Stores {
			values[i] = st.Value
		}
		values = k.Values(lower.Replace(maps.Clone(relayed)).List(values)...)
		for i, cell := range cells {
			values[i] = k.Let(cell.Field.Name+"_new", values[i])
		}
		for i, cell := range cells {
			if at := relayed[cell]; at != nil {
				k.Store(at.Args[0], at.Args[1], values[i])
			} else {
				k.Store(y.host.Pointer(cell.Field).Ref(), lower.Offset(cell.Field, cell.Args), values[i])
			}
		}
	})
	barrier(k)
	y.store(k, out)
}

// tray is shared memory with each owner's cells of a run, and the offset at which they start in the field.
type tray struct {
	run
	field, cells, starts *ir.Expr
}

// open gives trays to as many of runs as there is room for. An owner's start is -1 unless wanted is nil or holds.
func (y *relay) open(k *lower.Block, runs []run, wanted *ir.Expr) (trays []tray) {
	for _, r := range runs {
		bytes := y.owners*(r.pitch()*r[0].Type.Size()+8) + 2*vectorBytes
		if bytes > y.room {
			continue
		}
		f := r[0].Field
		t := tray{r, y.host.Pointer(f).Ref(), y.top.Array(f.Name+"_tray", f.Elem, y.owners*r.pitch(), true), y.top.Array("starts", ir.I64, y.owners, true)}
		k.If(y.owns(), func(k *lower.Block) {
			k.Store(t.starts, y.thread, ir.Select(ir.All(wanted), lower.Offset(f, r[0].Args), ir.Int(-1)))
		})
		trays, y.room = append(trays, t), y.room-bytes
	}
	return trays
}

// load fills trays. All their cells are on their way before any is put down.
func (y *relay) load(k *lower.Block, trays []tray) {
	fetched := make([][]*ir.Expr, len(trays))
	for i, t := range trays {
		for _, m := range y.moves(t) {
			offset := k.Let("cell", ir.Add(m.start, m.cell))
			if fetched[i] = append(fetched[i], k.Let("fetched", loop.At(t.field, offset))); y.ahead != nil {
				approach(k, t.field, ir.Add(offset, y.ahead(t.run[0])))
			}
		}
	}
	for i, t := range trays {
		for turn, m := range y.moves(t) {
			k.If(m.made, func(k *lower.Block) { k.Store(t.cells, m.place, fetched[i][turn]) })
		}
	}
	barrier(k)
}

func (y *relay) store(k *lower.Block, trays []tray) {
	for _, t := range trays {
		for _, m := range y.moves(t) {
			start, value := k.Let("start", m.start), k.Let("moved", loop.At(t.cells, m.place))
			k.If(ir.All(m.made, ir.AtMost(ir.Int(0), start)), func(k *lower.Block) { k.Store(t.field, ir.Add(start, m.cell), value) })
		}
	}
	fullBarrier(k) // the owner may read them next
}

// move is a cell that a thread moves: where its run starts, its place in that, and its place in the tray. A move
// that is not made names the last cell of all.
type move struct{ made, start, cell, place *ir.Expr }

// moves lists those that the thread makes for the owners' runs.
func (y *relay) moves(t tray) (all []move) {
	r := t.run
	cells := y.owners * len(r)
	for first := 0; first < cells; first += y.threads {
		n, made := ir.Add(y.thread, i32(first)), ir.Truth(true)
		if first+y.threads > cells {
			n, made = ir.New(ir.OpMin, ir.I32, n, i32(cells-1)), ir.Less(n, i32(cells))
		}
		owner := ir.Convert(ir.I32, ir.New(ir.OpDiv, ir.U32, ir.Convert(ir.U32, n), ir.Number(ir.U32, int64(len(r)))))
		cell := ir.Sub(n, ir.Mul(owner, i32(len(r))))
		all = append(all, move{made, loop.At(t.starts, owner), wide(cell), r.place(owner, cell)})
	}
	return all
}

// pitch is odd, so that the threads' runs start in different banks.
func (r run) pitch() int { return len(r) | 1 }

func (r run) place(owner, cell *ir.Expr) *ir.Expr { return ir.Add(ir.Mul(owner, i32(r.pitch())), cell) }

// runsAmong returns the runs that some of cells make up.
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
		if len(r) >= shortRun && r[0].Type.Size() >= 4 && lower.AllHarmless(first.base) {
			runs = append(runs, r)
		}
	}
	return runs
}

// strictLoads lists the loads that each point of s makes, whatever its mask and its guards are.
func strictLoads(s *ir.Sweep) []*ir.Expr {
	roots := slices.Clone(s.Values)
	for _, st := range s.Stores {
		if roots = append(roots, st.Guard); st.Guard == nil {
			roots = append(append(roots, st.Value), st.Subs...)
		}
	}
	if s.Mask != nil {
		roots = []*ir.Expr{s.Mask}
	}
	return slices.DeleteFunc(strictNodes(roots), func(e *ir.Expr) bool { return e.Op != ir.OpLoad })
}
