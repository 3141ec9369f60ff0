package split

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/link"
)

// halo is some cells of a field around those that a rank owns.
type halo struct {
	field *ir.Field
	reach []reach // along each cut
	// corners is the condition that it includes cells that lie outside the part along several cuts.
	corners *ir.Expr
}

func (s *splitter) noHalo(f *ir.Field) halo {
	return halo{f, slices.Repeat([]reach{nowhere}, len(s.Cuts)), ir.Truth(false)}
}

// sides counts the cuts along which h has cells.
func (h halo) sides() int { return len(slices.DeleteFunc(slices.Clone(h.reach), reach.isNowhere)) }

// withCorners returns h as the halo of one read.
func (h halo) withCorners() halo {
	h.corners = ir.Any(ir.Truth(h.sides() > 1), h.corners)
	return h
}

func (h halo) union(other halo) halo {
	h.reach, h.corners = slices.Clone(h.reach), ir.Any(h.corners, other.corners)
	if other.corners.Is(1) {
		h.corners = other.corners
	}
	for i, r := range other.reach {
		h.reach[i] = h.reach[i].union(r)
	}
	return h
}

// covers reports whether h is sure to include other.
func (h halo) covers(other halo) bool {
	includes := func(wide, narrow *ir.Expr) bool { return narrow.Is(0) || ir.Equal(ir.Max(wide, narrow), wide) }
	return (other.corners.Is(0) || h.corners.Is(1) || ir.Equal(h.corners, other.corners)) &&
		slices.EqualFunc(h.reach, other.reach, func(r, s reach) bool { return includes(r.below, s.below) && includes(r.above, s.above) })
}

// widened returns the halo that h becomes when a rank runs a margin of points around its own.
func (s *splitter) widened(h halo, margins []reach) halo {
	wide, grown := halo{h.field, slices.Clone(h.reach), h.corners}, false
	for i := range s.each(s.cutsOf(h.field)) {
		wide.reach[i], grown = h.reach[i].plus(margins[i]), grown || !margins[i].isNowhere()
	}
	if grown {
		return wide.withCorners()
	}
	return wide
}

// halos holds at most one halo of each field. Its methods leave it as it is.
type halos []halo

func (hs halos) of(f *ir.Field) (halo, bool) {
	if i := slices.IndexFunc(hs, func(h halo) bool { return h.field == f }); i >= 0 {
		return hs[i], true
	}
	return halo{}, false
}

func (hs halos) covers(h halo) bool {
	have, ok := hs.of(h.field)
	return h.sides() == 0 || ok && have.covers(h)
}

func (hs halos) with(more ...halo) halos {
	for _, h := range more {
		if have, ok := hs.of(h.field); ok {
			h = have.union(h)
		}
		hs = append(hs.without(h.field), h)
	}
	return hs
}

func (hs halos) without(fields ...*ir.Field) halos {
	return hs.where(func(h halo) bool { return !slices.Contains(fields, h.field) })
}

func (hs halos) where(keep func(halo) bool) halos {
	return slices.DeleteFunc(slices.Clone(hs), func(h halo) bool { return !keep(h) })
}

// swapped returns hs after two fields have exchanged their storage.
func (hs halos) swapped(swap *ir.Swap) halos {
	hs = slices.Clone(hs)
	for i, h := range hs {
		switch h.field {
		case swap.A:
			hs[i].field = swap.B
		case swap.B:
			hs[i].field = swap.A
		}
	}
	return hs
}

// hold makes room in every part for the cells of r along each cut.
func (s *splitter) hold(r []reach) {
	for i, c := range s.Cuts {
		c.halo = ir.Max(c.halo, r[i].widest())
	}
}

// hop is the transfers along one cut between parts that are a given number apart.
type hop struct {
	// to and from are the parts that the rank sends to and receives from, and out and in the cells, as subscripts.
	to, from *ir.Expr
	out, in  span
}

// post starts the transfers that fill h. For each distance in turn, every rank sends to the part that far ahead
// and receives from the one that far behind. So a halo may span several thin parts, or go round an axis.
func (s *splitter) post(out *code, h halo, idle *ir.Expr) {
	hops := make([]hop, len(s.Cuts))
	var along func(out *code, i int, moved *ir.Expr)
	along = func(out *code, i int, moved *ir.Expr) {
		if i == len(s.Cuts) {
			out.when(ir.All(ir.Less(zero, moved), ir.Any(h.corners, equal(moved, one))),
				s.transfer(link.Receive, h.field, idle, func(i int) (*ir.Expr, span) { return hops[i].from, hops[i].in }),
				s.transfer(link.Send, h.field, idle, func(i int) (*ir.Expr, span) { return hops[i].to, hops[i].out }))
			return
		}
		c := s.Cuts[i]
		if h.reach[i].isNowhere() {
			hops[i] = c.stay(h.field)
			along(out, i+1, moved)
			return
		}
		most := out.let(c.Name+"_hops", c.hops(h.field, h.reach[i].widest()))
		s.steering[out.repeat(c.Name+"_hop", ir.Sub(zero, most), ir.Plus(most, 1), func(body *code, distance *ir.Expr) {
			hops[i] = c.hop(body, h.field, h.reach[i], distance)
			along(body, i+1, ir.Add(moved, ir.Select(equal(distance, zero), zero, one)))
		})] = true
	}
	along(out, 0, zero)
}

// hops bounds how many parts away the cells of a halo of f lie.
func (c *Cut) hops(f *ir.Field, width *ir.Expr) *ir.Expr {
	width, parts := ir.Plus(width, c.shortfall(f)), c.Parts.Ref()
	all := ir.Plus(parts, -1)
	if c.wraps {
		all = ir.Mul(parts, ir.Plus(ir.CeilDiv(width, ir.Max(f.Axes[c.axis[f]].Extent, one)), 1))
	}
	return ir.Select(ir.AtMost(width, ir.Div(c.shared(), parts)), one, all)
}

// stay is the hop of no distance.
func (c *Cut) stay(f *ir.Field) hop {
	h := hop{to: c.Part.Ref(), from: c.Part.Ref()}
	if c.splits(f) {
		own := c.owned(f, c.Part.Ref())
		h.in = span{ir.Sub(own.lo, c.origin), ir.Sub(own.hi, c.origin)}
	}
	h.out = h.in
	return h
}

func (c *Cut) hop(out *code, f *ir.Field, r reach, distance *ir.Expr) hop {
	part, parts := c.Part.Ref(), c.Parts.Ref()
	h := hop{to: out.let(c.Name+"_ahead", ir.Mod(ir.Add(part, distance), parts)), from: out.let(c.Name+"_behind", ir.Mod(ir.Sub(part, distance), parts))}
	// piece is what receiver wants of sender's cells. The receiver counts them some turns further round the axis.
	piece := func(name string, sender, receiver *ir.Expr, receives bool) span {
		turns := out.let(name+"_turns", ir.Div(ir.Sub(receiver, distance), parts))
		own, shift := c.owned(f, sender), ir.Mul(turns, f.Axes[c.axis[f]].Extent)
		lo := ir.Max(own.lo, ir.Sub(ir.Sub(c.start(receiver), r.below), shift))
		hi := ir.Min(own.hi, ir.Sub(ir.Add(c.start(ir.Plus(receiver, 1)), r.above), shift))
		if !c.wraps {
			hi = ir.Select(equal(turns, zero), hi, lo)
		} else if receives {
			lo, hi = ir.Add(lo, shift), ir.Add(hi, shift)
		}
		return span{out.let(name+"_lo", ir.Sub(lo, c.origin)), out.let(name+"_hi", ir.Sub(hi, c.origin))}
	}
	h.out, h.in = piece(c.Name+"_out", part, h.to, false), piece(c.Name+"_in", h.from, part, true)
	return h
}

// transfer sends or receives a box of f, given the peer's part and the box's cells along each cut.
func (s *splitter) transfer(kind link.Kind, f *ir.Field, idle *ir.Expr, along func(cut int) (*ir.Expr, span)) ir.Stmt {
	part, last := s.part(f), 0
	box := make([]span, len(f.Axes))
	for axis, extent := range part.Extents() {
		box[axis] = span{zero, extent}
	}
	for i, c := range s.each(s.cutsOf(f)) {
		_, box[c.axis[f]] = along(i)
		last = max(last, c.axis[f])
	}
	// A run ends at the last axis that is cut, which makes it as long on both ranks.
	var levels []*ir.Expr
	var run *ir.Expr
	offset, stride, filled := zero, ir.Int(f.Elem.Size()), ir.Truth(true)
	for axis, cells := range slices.Backward(box) {
		if count := ir.Sub(cells.hi, cells.lo); axis == last {
			run = ir.Mul(count, stride)
		} else if axis < last {
			levels = slices.Insert(levels, 0, count, stride)
		}
		offset, filled = ir.Add(offset, ir.Mul(cells.lo, stride)), ir.All(filled, ir.Less(cells.lo, cells.hi))
		stride = ir.Mul(stride, part.Axes[axis].Extent)
	}
	peer := s.rank(func(i int) *ir.Expr { peer, _ := along(i); return peer })
	return &ir.If{Cond: filled, Then: code{message(kind, part, peer, idle, offset, run, levels...)}}
}

// message returns the call that posts a [link.Message].
func message(kind link.Kind, f *ir.Field, peer, idle, offset, run *ir.Expr, levels ...*ir.Expr) *ir.Call {
	call := &ir.Call{
		Kernel: &ir.Kernel{Name: [...]string{"send", "receive", "wait"}[kind], Message: true, Params: []ir.Param{{Field: &ir.Field{Name: "cells", Elem: f.Elem}}}},
		Args:   []ir.Arg{{Field: f}},
		Sizes:  append([]*ir.Expr{ir.Int(int64(kind)), peer, ir.Select(idle, one, zero), offset, run}, levels...),
	}
	names := []string{"kind", "peer", "idle", "offset", "run"}
	for range len(levels) / 2 {
		names = append(names, "count", "stride")
	}
	for _, name := range names {
		call.Kernel.Sizes = append(call.Kernel.Sizes, size(name))
	}
	return call
}

// wait completes the transfers, of which one is of the part f.
func wait(f *ir.Field) ir.Stmt { return message(link.Wait, f, zero, ir.Truth(true), zero, zero) }

// exchange fills some halos, and waits for them.
func (s *splitter) exchange(out *code, stale halos) {
	for _, h := range stale {
		s.post(out, h, ir.Truth(true))
	}
	if len(stale) > 0 {
		out.add(wait(s.part(stale[0].field)))
	}
}
