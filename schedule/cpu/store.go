package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// storeGroup is the stores that together fill a run of cells along x, in the order of their cells: one
// for a contiguous row, two for the parts of complex numbers.
type storeGroup []ir.Store

// groupStores sorts stores into groups, or returns nil if one of them leaves gaps.
func groupStores(stores []ir.Store, x *ir.Var) []storeGroup {
	var groups []storeGroup
	left := slices.Clone(stores)
	for len(left) > 0 {
		first := left[0]
		step, ok := stride(first.Field, first.Subs, x)
		if !ok || step < 1 || step > maxComponents {
			return nil
		}
		distance := func(st ir.Store) (int64, bool) {
			d, ok := ir.Distance(lower.Offset(st.Field, st.Subs), lower.Offset(first.Field, first.Subs))
			return d, ok && st.Field == first.Field && max(d, -d) < step
		}
		var g storeGroup
		left = slices.DeleteFunc(left, func(st ir.Store) bool {
			_, near := distance(st)
			if near {
				g = append(g, st)
			}
			return near
		})
		place := func(st ir.Store) int64 {
			d, _ := distance(st)
			return d
		}
		slices.SortFunc(g, func(a, b ir.Store) int { return int(place(a) - place(b)) })
		if int64(len(g)) != step || place(g[step-1])-place(g[0]) != step-1 {
			return nil
		}
		groups = append(groups, g)
	}
	return groups
}

// offset is the place of the cell that lies some cells past the group's first.
func (g storeGroup) offset(cells int) *ir.Expr {
	return lower.Displace(lower.Offset(g[0].Field, g[0].Subs), ir.Linear{Const: int64(cells)})
}

func (g storeGroup) address(host *lower.Builder, cells int) *ir.Expr {
	return loop.Address(host.Pointer(g[0].Field).Ref(), g.offset(cells))
}

// vectors returns the group's values as they lie in memory.
func (g storeGroup) vectors(v *vectoriser) []*ir.Expr {
	parts := make([]*ir.Expr, len(g))
	for i, st := range g {
		parts[i] = v.numbers(st.Value)
	}
	parts = interleaved(parts)
	for i, part := range parts {
		parts[i] = inMemory(g[0].Field.Elem, part)
	}
	return parts
}

// storeVectors computes every group and then stores them all: whole if full holds, and past the caches
// for the groups where bypass does too; otherwise only in the lanes that v wants. The groups are those
// of count vectors in a row, one vector's after another's.
func storeVectors(v *vectoriser, groups []storeGroup, count int, full *ir.Expr, bypass []*ir.Expr) {
	var all []*ir.Expr
	for _, g := range groups {
		all = append(all, g.vectors(v)...)
	}
	all = v.block.Values(all...)
	each := func(store func(group, part int, value *ir.Expr)) {
		next := all
		for i, g := range groups {
			for part := range g {
				store(i, part, next[0])
				next = next[1:]
			}
		}
	}
	var named []*ir.Expr
	each(func(i, _ int, value *ir.Expr) {
		named = append(named, v.block.Let(groups[i][0].Field.Name+"_new", value))
	})
	all = named
	v.block.IfElse(full, func(b *lower.Block) {
		each(func(i, part int, value *ir.Expr) {
			g := groups[i]
			b.IfElse(bypass[i],
				func(b *lower.Block) { effect(b, loop.Stream, g.address(v.host, part*v.lanes), value) },
				func(b *lower.Block) { b.Store(v.host.Pointer(g[0].Field).Ref(), g.offset(part*v.lanes), value) })
		})
	}, func(b *lower.Block) {
		first, end := b.Let("first", v.first), b.Let("end", v.end)
		each(func(i, part int, value *ir.Expr) {
			g := groups[i]
			skipped := (i*count/len(groups)*len(g) + part) * v.lanes
			lo, hi := ir.Plus(ir.Mul(ir.Int(len(g)), first), -skipped), ir.Plus(ir.Mul(ir.Int(len(g)), end), -skipped)
			var wanted *ir.Expr
			if count*len(g) > 1 {
				wanted = ir.All(ir.Less(lo, ir.Int(v.lanes)), ir.Less(ir.Int(0), hi))
			}
			b.If(wanted, func(b *lower.Block) { effect(b, loop.StoreLanes, g.address(v.host, part*v.lanes), value, lo, hi) })
		})
	})
}
