package split

import (
	"fmt"
	"math"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/link"
)

// jointly returns a statement of the first step that changes f, and that the second step replaces by body.
func (s *splitter) jointly(f *ir.Field, body ...ir.Stmt) ir.Stmt {
	stand := wait(f).(*ir.Call)
	s.joint[stand] = body
	return stand
}

// everyCell returns the sweep that gives each cell of f a value.
func everyCell(f *ir.Field, value func(subs ...*ir.Expr) *ir.Expr) *ir.Sweep {
	sweep := &ir.Sweep{Pos: f.Pos}
	var subs []*ir.Expr
	for axis, extent := range f.Extents() {
		index := &ir.Var{Name: fmt.Sprint("i", axis), Type: ir.I64, Role: ir.Index}
		sweep.Ranges, subs = append(sweep.Ranges, ir.Range{Index: index, Lo: zero, Hi: extent}), append(subs, index.Ref())
	}
	sweep.Stores = []ir.Store{{Field: f, Subs: subs, Value: value(subs...), Pos: f.Pos}}
	return sweep
}

// neutral is the value that changes no bit of another under the reduction op. For a real sum that is minus zero.
func neutral(op ir.Op, t ir.Type) *ir.Expr {
	if op == ir.OpSum && t.IsReal() {
		return ir.Const(t, ir.Value{Re: math.Copysign(0, -1)})
	}
	return ir.Identity(op, t)
}

func cleared(part *ir.Field, op ir.Op) *ir.Sweep {
	return everyCell(part, func(...*ir.Expr) *ir.Expr { return neutral(op, part.Elem) })
}

// clear readies f for a reduction to which some ranks add nothing.
func (s *splitter) clear(f *ir.Field, op ir.Op) ir.Stmt { return s.jointly(f, cleared(s.part(f), op)) }

// keepOnFirst clears f on all ranks but the first along cuts, so that a sum over those counts it once.
func (s *splitter) keepOnFirst(f *ir.Field, cuts cutSet) ir.Stmt {
	later := ir.Truth(false)
	for _, c := range s.each(cuts) {
		later = ir.Any(later, ir.Less(zero, c.Part.Ref()))
	}
	return s.jointly(f, &ir.If{Cond: later, Then: code{cleared(s.part(f), ir.OpSum)}})
}

// reduce joins the copies of f along cuts, which do not split it, and gives each rank the result.
func (s *splitter) reduce(f *ir.Field, op ir.Op, cuts cutSet) ir.Stmt {
	var calls code
	rank := s.rank(func(i int) *ir.Expr { return s.Cuts[i].Part.Ref() })
	for i, c := range s.each(cuts) {
		how := reducer{op, f.Elem}
		if s.reducers[how] == nil {
			s.reducers[how] = s.butterfly(how)
		}
		calls.add(&ir.Call{
			Kernel: s.reducers[how], Args: []ir.Arg{{Field: s.part(f)}}, Pos: f.Pos,
			Sizes: []*ir.Expr{s.part(f).Cells(), c.Parts.Ref(), c.Part.Ref(), s.stride(i), rank},
		})
	}
	return s.jointly(f, calls...)
}

// reducer is a reduction of cells of one type.
type reducer struct {
	op   ir.Op
	elem ir.Type
}

// join returns a and b joined, with integers wrapping as the language has them.
func (r reducer) join(a, b *ir.Expr) *ir.Expr {
	t := r.elem
	if wraps := r.op == ir.OpSum || r.op == ir.OpProduct; !t.IsReal() && (wraps || !t.IsSigned()) {
		t = ir.U64
	}
	return ir.Convert(r.elem, ir.New(r.op.Combiner(), t, ir.Convert(t, a), ir.Convert(t, b)))
}

// butterfly returns the kernel that reduces cells over the parts of a cut, by recursive doubling. Two partners
// join the same two values, so every rank gets the same bits, and a NaN is passed on as it is on one rank.
// The parts past the last power of two hand in their cells before the first round, and get the result after the last.
func (s *splitter) butterfly(r reducer) *ir.Kernel {
	n, parts, part, stride, rank := size("n"), size("parts"), size("part"), size("stride"), size("rank")
	cells := &ir.Field{Name: "cells", Elem: r.elem, Axes: []ir.Axis{{Extent: n.Ref()}}}
	other := &ir.Field{Name: "other", Elem: r.elem, Axes: cells.Axes}
	body := code{&ir.Declare{Field: other, Scratch: true}}
	ones := parts.Ref()
	for shift := 1; shift < 32; shift *= 2 {
		ones = body.let("ones", ir.New(ir.OpOr, ir.I64, ones, ir.New(ir.OpShr, ir.I64, ones, ir.Int(shift))))
	}
	rounds := body.let("rounds", ir.Plus(ir.New(ir.OpPopcount, ir.I64, ones), -1))
	spare := body.let("spare", ir.AtMost(ir.New(ir.OpShl, ir.I64, one, rounds), part.Ref()))
	s.steering[body.repeat("round", ir.Int(-1), ir.Plus(rounds, 1), func(body *code, round *ir.Expr) {
		first, last := ir.Less(round, zero), equal(round, rounds)
		partner := body.let("partner", ir.New(ir.OpXor, ir.I64, part.Ref(), ir.New(ir.OpShl, ir.I64, one, ir.Select(first, rounds, round))))
		peer, bytes := ir.Add(rank.Ref(), ir.Mul(ir.Sub(partner, part.Ref()), stride.Ref())), ir.Mul(n.Ref(), ir.Int(r.elem.Size()))
		present := ir.All(ir.Less(partner, parts.Ref()), ir.Less(zero, n.Ref()))
		receives := body.let("receives", ir.All(present, ir.Select(spare, last, ir.Not(last))))
		body.when(receives, message(link.Receive, other, peer, ir.Truth(true), zero, bytes))
		body.when(ir.All(present, ir.Select(spare, first, ir.Not(first))), message(link.Send, cells, peer, ir.Truth(true), zero, bytes))
		body.add(wait(other))
		body.when(receives, everyCell(cells, func(subs ...*ir.Expr) *ir.Expr {
			return ir.Select(last, other.At(subs...), r.join(cells.At(subs...), other.At(subs...)))
		}))
	})] = true
	return &ir.Kernel{
		Name: fmt.Sprint(r.op, "_", r.elem, "_over_ranks"), Normal: true,
		Params: []ir.Param{{Field: cells}}, Sizes: []*ir.Var{n, parts, part, stride, rank}, Body: body,
	}
}
