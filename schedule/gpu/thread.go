package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// gridLimits holds the most work-groups that a launch may have along each axis.
var gridLimits = [3]int64{1<<31 - 1, 1<<16 - 1, 1<<16 - 1}

func i32(n int) *ir.Expr { return ir.Number(ir.I32, int64(n)) }

func wide(e *ir.Expr) *ir.Expr { return ir.Convert(ir.I64, e) }

func threadID() *ir.Expr { return loop.Intrinsic(loop.LocalID, ir.I32, 0, ir.Int(0)) }

func groupID(axis int) *ir.Expr { return loop.Intrinsic(loop.GroupID, ir.I32, 0, ir.Int(axis)) }

func groupCount(axis int) *ir.Expr { return loop.Intrinsic(loop.GroupCount, ir.I32, 0, ir.Int(axis)) }

func barrier(k *lower.Block) { k.Emit(&loop.Do{Expr: loop.Intrinsic(loop.Barrier, ir.Void, 0)}) }

// fullBarrier is a barrier that also orders accesses to the device's memory.
func fullBarrier(k *lower.Block) { k.Do(loop.Intrinsic(loop.FullBarrier, ir.Void, 0)) }

// approach starts to load the line of a cell into the last cache.
func approach(k *lower.Block, pointer, offset *ir.Expr) {
	k.Do(loop.Intrinsic(loop.Approach, ir.Void, 0, loop.Address(pointer, offset)))
}

// divide returns the quotient and remainder of two I64 values that are not negative, computed in the
// unsigned type t: a GPU has no instruction for it, and the narrower and simpler the division the shorter.
func divide(t ir.Type, a, b *ir.Expr) (quotient, remainder *ir.Expr) {
	if b.Is(1) {
		return a, ir.Int(0)
	}
	quotient = wide(ir.New(ir.OpDiv, t, ir.Convert(t, a), ir.Convert(t, b)))
	return quotient, ir.Sub(a, ir.Mul(quotient, b))
}

// digits splits n into one digit for each of counts, the last the fastest. The first takes all that is left.
func digits(t ir.Type, n *ir.Expr, counts []*ir.Expr) []*ir.Expr {
	all := make([]*ir.Expr, len(counts))
	for i := len(counts) - 1; i > 0; i-- {
		n, all[i] = divide(t, n, counts[i])
	}
	if len(all) > 0 {
		all[0] = n
	}
	return all
}

func counts(ranges []ir.Range) []*ir.Expr {
	all := make([]*ir.Expr, len(ranges))
	for i, r := range ranges {
		all[i] = r.Count()
	}
	return all
}

// pointAt returns the values of the indices of a box at its nth point, in row-major order.
func pointAt(box []ir.Range, n *ir.Expr) []*ir.Expr {
	values := digits(ir.U64, n, counts(box))
	for i, r := range box {
		values[i] = nth(r, values[i])
	}
	return values
}

// nth returns the value that r's index has after n steps.
func nth(r ir.Range, n *ir.Expr) *ir.Expr {
	if r.Step != nil {
		n = ir.Mul(n, r.Step)
	}
	return ir.Add(r.Lo, n)
}

// define gives the indices of box their values.
func define(k *lower.Block, box []ir.Range, values []*ir.Expr) {
	for i, value := range k.Values(values...) {
		k.Emit(&loop.Define{Var: box[i].Index, Value: value})
	}
}

// eachGroup runs body for the work-groups from 0 to count along an axis of the grid. If more may be
// needed than a launch can have, each work-group stands for several.
func eachGroup(k *lower.Block, axis int, count *ir.Expr, mayExceed bool, body func(*lower.Block, *ir.Expr)) {
	if !mayExceed {
		body(k, wide(groupID(axis)))
		return
	}
	k.For("group_"+direction(axis), wide(groupID(axis)), count, wide(groupCount(axis)), body).Unroll = 1
}

// capped returns count, or as many work-groups as a launch can have along an axis.
func capped(axis int, count *ir.Expr) *ir.Expr { return ir.Min(count, ir.Int(gridLimits[axis])) }

// kernel makes a Device function of body, for work-groups of so many threads.
func kernel(b *lower.Builder, name, doc string, body *lower.Block, threads int) *loop.Func {
	f := b.Function(loop.Device, name, doc, body)
	f.Group = [3]int{threads, 1, 1}
	return f
}

// nameOf names the kernel of a sweep after what it does to the first field that it writes.
func nameOf(verb string, s *ir.Sweep) string {
	if len(s.Stores) == 0 {
		return verb
	}
	return verb + "_" + s.Stores[0].Field.Name
}

func accumulates(s *ir.Sweep) bool {
	return slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Accumulate })
}

// isUniform reports whether each point of s makes all its stores, to cells of its own, and cannot fault.
func isUniform(s *ir.Sweep) bool {
	uneven := func(st ir.Store) bool { return st.Guard != nil || st.Accumulate }
	return s.Mask == nil && !slices.ContainsFunc(s.Stores, uneven) && !slices.ContainsFunc(s.Exprs(), lower.CanFault)
}

// writer returns the Writer for cells in the device's memory.
func writer(b *lower.Builder) lower.Writer {
	return func(k *lower.Block, st ir.Store, offset, value *ir.Expr) {
		k.Emit(&loop.Store{Pointer: b.Pointer(st.Field).Ref(), Offset: offset, Value: value, Atomic: st.Accumulate})
	}
}
