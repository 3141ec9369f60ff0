package cpu

import (
	"cmp"
	"math/bits"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// vectoriser turns expressions at x into vectors of their values at x, x+1 and so on. A Bool becomes a
// mask, and a U8 an I32 unless the survey has found smaller lanes.
type vectoriser struct {
	*survey
	host  *lower.Builder
	block *lower.Block // takes the loops over single lanes
	lanes int
	// Only the lanes from first to below end are wanted. Memory is known to exist for all.
	first, end *ir.Expr
	// The vectors also serve for positions up to behind cells before x, and ahead cells after it.
	behind, ahead int
	done          map[*ir.Expr]*ir.Expr
	spans         spans
	// fetchBytes is how far ahead the rows of a square are called in.
	fetchBytes int
	// staged holds the offsets of the gathers for which an earlier loop has stored them.
	staged map[*ir.Expr]*ir.Expr
}

func (s *survey) vectoriser(host *lower.Builder, block *lower.Block, lanes int) *vectoriser {
	return &vectoriser{survey: s, host: host, block: block, lanes: lanes, first: ir.Int(0), end: ir.Int(lanes), done: map[*ir.Expr]*ir.Expr{}, spans: spans{}, fetchBytes: 2 * lineBytes}
}

func (v *vectoriser) of(e *ir.Expr) *ir.Expr {
	if v.done[e] == nil {
		result := v.build(e)
		if e.Name != "" && v.varying[e] {
			result = result.Named(e.Name)
		}
		v.done[e] = result
	}
	return v.done[e]
}

func (v *vectoriser) build(e *ir.Expr) *ir.Expr {
	switch {
	case !v.varying[e]:
		return v.splat(cmp.Or(v.small, inLane(e).Type), e)
	case v.byLane[e]:
		return v.laneByLane(e)
	case e.Op == ir.OpVar || isShortIndex(e):
		return ir.New(ir.OpAdd, e.Type, lower.Splat(e, v.lanes), loop.Intrinsic(loop.Iota, e.Type, v.lanes))
	case e.Op == ir.OpLoad:
		return v.load(e)
	case v.small != ir.Void:
		return v.inBytes(e)
	case e.Op == ir.OpConvert:
		return v.convert(e.Type, e.Args[0])
	case e.Op == ir.OpSelect:
		return v.choose(e.Args[0], v.of(e.Args[1]), v.of(e.Args[2]))
	}
	args := ir.Rewriter(v.of).List(e.Args)
	if e.Args[0].Type == ir.Bool {
		return logic(e.Op, args)
	}
	switch t := args[0].Type; e.Op {
	case ir.OpInside: // one comparison tests both ends
		unsigned := map[ir.Type]ir.Type{ir.I32: ir.U32, ir.I64: ir.U64}[t]
		return ir.New(ir.OpLt, t, ir.Convert(unsigned, args[0]), ir.Convert(unsigned, ir.New(ir.OpMax, t, args[1], v.number(t, 0))))
	case ir.OpClamp:
		return ir.New(ir.OpMax, t, ir.New(ir.OpMin, t, args[0], ir.Sub(args[1], v.number(t, 1))), v.number(t, 0))
	}
	result := e.With(args...)
	result.Lanes = v.lanes
	switch n, _ := e.Args[len(args)-1].Int(); {
	case e.Op.IsComparison():
		result.Type = loop.MaskType(args[0].Type)
	case e.Type == ir.U8:
		result.Type = ir.I32
	case e.Op == ir.OpMod && bits.OnesCount64(uint64(n)) == 1:
		return ir.New(ir.OpAnd, e.Type, args[0], v.number(e.Type, n-1))
	}
	return result
}

// logic applies op to masks.
func logic(op ir.Op, args []*ir.Expr) *ir.Expr {
	t := args[0].Type
	if len(args) == 1 {
		return ir.New(op, t, args...)
	}
	a, b := args[0], ir.Convert(t, args[1])
	switch op {
	case ir.OpAndAlso, ir.OpAnd, ir.OpMin:
		return ir.New(ir.OpAnd, t, a, b)
	case ir.OpOrElse, ir.OpOr, ir.OpMax:
		return ir.New(ir.OpOr, t, a, b)
	case ir.OpXor:
		return ir.New(op, t, a, b)
	}
	return ir.New(op, t, b, a) // true is -1, so the order is reversed
}

// inLane returns the scalar e as a lane holds it.
func inLane(e *ir.Expr) *ir.Expr {
	switch e.Type {
	case ir.Bool:
		return ir.Select(e, ir.Number(ir.I32, -1), ir.Number(ir.I32, 0))
	case ir.U8:
		return ir.Convert(ir.I32, e)
	}
	return e
}

// splat returns the scalar e in lanes of type t.
func (v *vectoriser) splat(t ir.Type, e *ir.Expr) *ir.Expr {
	return lower.Splat(ir.Convert(t, inLane(e)), v.lanes)
}

func (v *vectoriser) number(t ir.Type, n int64) *ir.Expr {
	return lower.Splat(ir.Number(t, n), v.lanes)
}

// choose returns the lanes of a where the scalar expression cond holds, and those of b elsewhere.
func (v *vectoriser) choose(cond, a, b *ir.Expr) *ir.Expr {
	if v.varying[cond] {
		cond = ir.Convert(loop.MaskType(a.Type), v.of(cond))
	}
	return ir.New(ir.OpSelect, a.Type, cond, a, ir.Convert(a.Type, b))
}

func (v *vectoriser) convert(t ir.Type, e *ir.Expr) *ir.Expr {
	switch {
	case e.Type == ir.Bool && t != ir.Bool:
		t = inLane(ir.Number(t, 0)).Type
		return v.choose(e, v.number(t, 1), v.number(t, 0))
	case t == ir.Bool:
		return v.nonZero(v.of(e))
	case e.Type.IsReal() && (t == ir.U8 || t == ir.U32):
		whole := ir.Convert(ir.I32, e)
		v.done[whole] = ir.Convert(ir.I32, v.of(e))
		return v.convert(t, whole)
	case t == ir.U8:
		return ir.New(ir.OpAnd, ir.I32, ir.Convert(ir.I32, v.of(e)), v.number(ir.I32, 255))
	}
	return ir.Convert(t, v.of(e))
}

func (v *vectoriser) nonZero(e *ir.Expr) *ir.Expr {
	return ir.New(ir.OpNe, loop.MaskType(e.Type), e, v.number(e.Type, 0))
}

// stored returns the vector for e in the form that memory holds.
func (v *vectoriser) stored(e *ir.Expr) *ir.Expr { return inMemory(e.Type, v.numbers(e)) }

// numbers is [vectoriser.of], but with ones and zeros in the place of a mask.
func (v *vectoriser) numbers(e *ir.Expr) *ir.Expr {
	all := v.of(e)
	if t := cmp.Or(v.small, ir.I32); e.Type == ir.Bool {
		return ir.New(ir.OpAnd, t, ir.Convert(t, all), v.number(t, 1))
	}
	return all
}

// inMemory returns a vector of numbers as a field of type t holds them.
func inMemory(t ir.Type, numbers *ir.Expr) *ir.Expr {
	if t == ir.Bool {
		t = ir.U8
	}
	return ir.Convert(t, numbers)
}

func (v *vectoriser) laneByLane(e *ir.Expr) *ir.Expr {
	t := inLane(e).Type
	cells := v.block.Array("lanes", t, v.lanes, false)
	if !v.first.Is(0) || !v.end.Is(int64(v.lanes)) {
		v.block.Store(cells, ir.Int(0), v.number(t, 0))
	}
	v.block.For("lane", ir.Max(v.first, ir.Int(0)), ir.Min(v.end, ir.Int(v.lanes)), nil, func(b *lower.Block, lane *ir.Expr) {
		b.Store(cells, lane, ir.Substitute(map[*ir.Var]*ir.Expr{v.x: ir.Add(v.x.Ref(), lane)})(inLane(e)))
	})
	return loop.VectorAt(cells, ir.Int(0), v.lanes)
}
