package gpu

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// bundler makes one access of those that a point makes to neighbouring cells, such as the parts of a complex
// number. It takes only vectors that start at a multiple of their length, whatever the sizes and indices are.
type bundler struct {
	*Target
	host *lower.Builder
	// fields lists those that have bundles, and lanes holds the length of each one's longest.
	fields []*ir.Field
	lanes  map[*ir.Field]int
}

// seat is the place of an access in its bundle. An access that has none has no lanes.
type seat struct{ lane, lanes int }

// vector identifies the cells of a bundle: they follow base plus first.
type vector struct {
	field *ir.Field
	base  *ir.Expr
	first int64
}

// access is a load or a store of the cell at subs.
type access struct {
	field *ir.Field
	subs  []*ir.Expr
}

func (t *Target) newBundler(host *lower.Builder) *bundler {
	return &bundler{Target: t, host: host, lanes: map[*ir.Field]int{}}
}

// point emits one point of s, as [lower.Block.Point] does.
func (u *bundler) point(k *lower.Block, s *ir.Sweep) {
	s = u.loads(s)
	k.Point(s, u.writer(s.Stores))
}

// skipZeros returns a Writer that leaves out the additions of zero. A sum has cost more than the test, and is often empty.
func skipZeros(write lower.Writer) lower.Writer {
	return func(k *lower.Block, st ir.Store, offset, value *ir.Expr) {
		var matters *ir.Expr
		cells := []*ir.Expr{value}
		if value.Intrinsic == loop.Pack {
			cells = slices.Clone(value.Args)
		}
		for i, cell := range cells {
			cells[i] = k.Let("addend", cell)
			matters = ir.Any(matters, nonzero(cells[i]))
		}
		k.If(matters, func(k *lower.Block) { write(k, st, offset, pack(cells)) })
	}
}

// find returns the seat and the vector of each access. A bundle uses at least so many quarters of its vector.
func (u *bundler) find(accesses []access, quarters int) ([]seat, []vector) {
	seats, vectors := make([]seat, len(accesses)), make([]vector, len(accesses))
	if u.choices.Vector == lower.Off {
		return seats, vectors
	}
	share := ir.Share()
	for _, lanes := range []int{4, 2} {
		members, used := map[vector][]int{}, map[vector]uint{}
		var order []vector
		for i, a := range accesses {
			if size := a.field.Elem.Size(); seats[i].lanes > 0 || size < 4 || lanes*size > vectorBytes || factor(a.field.Cells()) < lanes {
				continue
			}
			base, distance := splitOffset(a)
			if factor(base) < lanes {
				continue
			}
			seats[i].lane = int(distance) & (lanes - 1)
			v := vector{a.field, share(base), distance - int64(seats[i].lane)}
			if members[v] == nil {
				order = append(order, v)
			}
			members[v], used[v] = append(members[v], i), used[v]|1<<seats[i].lane
		}
		for _, v := range order {
			if 4*bits.OnesCount(used[v]) < quarters*lanes {
				continue
			}
			for _, i := range members[v] {
				seats[i].lanes, vectors[i] = lanes, v
			}
			if u.lanes[v.field] == 0 {
				u.fields = append(u.fields, v.field)
			}
			u.lanes[v.field] = max(u.lanes[v.field], lanes)
		}
	}
	return seats, vectors
}

// splitOffset returns the offset of a's cell as a part that varies and a constant.
func splitOffset(a access) (*ir.Expr, int64) {
	l := ir.LinearOf(lower.Offset(a.field, a.subs))
	distance := l.Const
	l.Const = 0
	return l.Expr(), distance
}

// factor returns the greatest of 1, 2 and 4 that is sure to divide e.
func factor(e *ir.Expr) int {
	const most = 4
	l := ir.LinearOf(e)
	common := 1 << bits.TrailingZeros64(uint64(l.Const|most))
	for _, term := range l.Terms {
		n := 1 << bits.TrailingZeros64(uint64(term.Coef|most))
		if n < common && term.Atom.Op == ir.OpMul && len(ir.LinearOf(term.Atom).Terms) == 1 {
			n *= factor(term.Atom.Args[0]) * factor(term.Atom.Args[1])
		}
		common = min(common, n)
	}
	return common
}

// loads returns s with its bundles of loads read as vectors.
func (u *bundler) loads(s *ir.Sweep) *ir.Sweep {
	var accesses []access
	places := map[*ir.Expr]int{}
	for e := range ir.Walk(s.PointExprs()...) {
		if e.Op == ir.OpLoad {
			places[e], accesses = len(accesses), append(accesses, access{e.Field, e.Args})
		}
	}
	seats, _ := u.find(accesses, 3)
	if !slices.ContainsFunc(seats, func(at seat) bool { return at.lanes > 0 }) {
		return s
	}
	done := map[*ir.Expr]*ir.Expr{nil: nil}
	var rewrite ir.Rewriter
	rewrite = func(e *ir.Expr) *ir.Expr {
		result, ok := done[e]
		if !ok {
			result = rewrite.Operands(e)
			if i, isLoad := places[e]; isLoad && seats[i].lanes > 0 {
				result = u.read(result, seats[i])
			}
			done[e] = result
		}
		return result
	}
	return rewrite.Sweep(s)
}

// read returns a load as a lane of its vector.
func (u *bundler) read(load *ir.Expr, at seat) *ir.Expr {
	base, distance := splitOffset(access{load.Field, load.Args})
	offset := lower.Displace(base, ir.Linear{Const: distance - int64(at.lane)})
	cells := loop.VectorAt(u.host.Pointer(load.Field).Ref(), offset, at.lanes).Named(load.Field.Name + "_cells")
	return loop.Intrinsic(loop.Lane, load.Type, 0, cells, ir.Int(at.lane))
}

// findStores is [bundler.find] for stores, which have no bundles unless each may be part of one.
func (u *bundler) findStores(stores []ir.Store) ([]seat, []vector) {
	var accesses []access
	for _, st := range stores {
		if !ir.All(st.Guard).Is(1) || st.Accumulate && st.Field.Elem != ir.F32 {
			return make([]seat, len(stores)), make([]vector, len(stores))
		}
		accesses = append(accesses, access{st.Field, st.Subs})
	}
	return u.find(accesses, 4)
}

// addsVectors reports whether the device makes some of the accumulations of s together.
func (u *bundler) addsVectors(s *ir.Sweep) bool {
	seats, _ := u.findStores(s.Stores)
	return u.hardware.Capability >= 90 && slices.ContainsFunc(seats, func(at seat) bool { return at.lanes > 0 })
}

// writer returns the Writer for stores, which must be given each of them in turn. It holds a bundle's values
// back until it has them all.
func (u *bundler) writer(stores []ir.Store) lower.Writer {
	single := writer(u.host)
	if !slices.ContainsFunc(stores, func(st ir.Store) bool { return !st.Accumulate || !hasReduction(st.Value) }) {
		single = skipZeros(single)
	}
	seats, vectors := u.findStores(stores)
	counts, held, next := map[vector]int{}, map[vector][]*ir.Expr{}, 0
	for _, v := range vectors {
		counts[v]++
	}
	return func(k *lower.Block, st ir.Store, offset, value *ir.Expr) {
		at, v := seats[next], vectors[next]
		if next++; counts[v] != at.lanes { // it has no bundle, or adds to one cell twice
			single(k, st, offset, value)
			return
		}
		if held[v] == nil {
			held[v] = make([]*ir.Expr, at.lanes)
		}
		if held[v][at.lane] = value; !slices.Contains(held[v], nil) {
			single(k, st, ir.Plus(offset, -at.lane), pack(held[v]))
		}
	}
}

// requireAlignment emits the host's test that each field with bundles starts at a whole vector. Only a
// caller of generated CUDA code can pass one that does not.
func (u *bundler) requireAlignment() {
	if u.kind != loop.CUDA {
		return
	}
	for _, f := range u.fields {
		fault := &ir.Fault{Pos: f.Pos, Message: fmt.Sprintf("field %s must start at a multiple of %d bytes", f.Name, u.lanes[f]*f.Elem.Size())}
		u.host.If(nonzero(misalignment(u.host.Pointer(f).Ref(), u.lanes[f])), func(k *lower.Block) { k.Emit(&loop.Fail{Fault: fault}) })
	}
}
