package cpu

import (
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// vectoriser turns expressions at x into vectors of their values at x, x+1 and so on. A Bool becomes a
// mask, and a U8 an I32.
type vectoriser struct {
	*survey
	host  *lower.Builder
	block *lower.Block // takes the loops over single lanes
	lanes int
	// Only the lanes from first to below end are wanted. Memory is known to exist for all.
	first, end *ir.Expr
	done       map[*ir.Expr]*ir.Expr
}

func (s *survey) vectoriser(host *lower.Builder, block *lower.Block, lanes int) *vectoriser {
	return &vectoriser{s, host, block, lanes, ir.Int(0), ir.Int(lanes), map[*ir.Expr]*ir.Expr{}}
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
		return lower.Splat(inLane(e), v.lanes)
	case v.byLane[e]:
		return v.laneByLane(e)
	case e.Op == ir.OpVar:
		return ir.New(ir.OpAdd, e.Type, lower.Splat(e, v.lanes), loop.Intrinsic(loop.Iota, e.Type, v.lanes))
	case e.Op == ir.OpLoad:
		return v.load(e)
	case e.Op == ir.OpConvert:
		return v.convert(e.Type, e.Args[0])
	case e.Op == ir.OpSelect:
		return v.choose(e.Args[0], v.of(e.Args[1]), v.of(e.Args[2]))
	}
	args := ir.Rewriter(v.of).List(e.Args)
	if e.Args[0].Type == ir.Bool {
		return logic(e.Op, args)
	}
	result := e.With(args...)
	result.Lanes = v.lanes
	switch n, _ := e.Args[len(args)-1].Int(); {
	case e.Op.IsComparison():
		result.Type = maskType(args[0].Type)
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

func maskType(t ir.Type) ir.Type {
	if t.Size() == 8 {
		return ir.I64
	}
	return ir.I32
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

func (v *vectoriser) number(t ir.Type, n int64) *ir.Expr {
	return lower.Splat(ir.Number(t, n), v.lanes)
}

// choose returns the lanes of a where the scalar expression cond holds, and those of b elsewhere.
func (v *vectoriser) choose(cond, a, b *ir.Expr) *ir.Expr {
	if v.varying[cond] {
		cond = ir.Convert(maskType(a.Type), v.of(cond))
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
	case t == ir.U8:
		return ir.New(ir.OpAnd, ir.I32, ir.Convert(ir.I32, v.of(e)), v.number(ir.I32, 255))
	}
	return ir.Convert(t, v.of(e))
}

func (v *vectoriser) nonZero(e *ir.Expr) *ir.Expr {
	return ir.New(ir.OpNe, maskType(e.Type), e, v.number(e.Type, 0))
}

// stored returns the vector for e in the form that memory holds.
func (v *vectoriser) stored(e *ir.Expr) *ir.Expr {
	if e.Type == ir.Bool {
		return ir.Convert(ir.U8, v.convert(ir.I32, e))
	}
	return ir.Convert(e.Type, v.of(e))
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

func (v *vectoriser) load(e *ir.Expr) *ir.Expr {
	pointer, offset := v.host.Pointer(e.Field).Ref(), lower.Offset(e.Field, e.Args)
	from := func(cell int) *ir.Expr {
		return loop.VectorAt(pointer, lower.Displace(offset, ir.Linear{Const: int64(cell)}), v.lanes)
	}
	step, _ := stride(e.Field, e.Args, v.x)
	n := int(step)
	switch {
	case e.Type.Size() == 1:
		bytes := from(0)
		bytes.Type = ir.U8
		if e.Type == ir.Bool {
			return v.nonZero(ir.Convert(ir.I32, bytes))
		}
		return ir.Convert(ir.I32, bytes)
	case n == 1:
		return from(0)
	case n == -1:
		return shuffle([]*ir.Expr{from(1 - v.lanes)}, func(lane int) int { return v.lanes - 1 - lane })
	}
	// Read the whole span between the first lane's cell and the last's. If the cells are components,
	// take in their siblings too, so that the loads of all components are the same.
	lo, hi := 0, n*(v.lanes-1)+1
	if c, ok := e.Args[len(e.Args)-1].Int(); ok && e.Field.Axes[len(e.Args)-1].Extent.Is(step) {
		first := slices.Clone(e.Args)
		first[len(first)-1] = ir.Int(0)
		offset, lo, hi = lower.Offset(e.Field, first), int(c), n*v.lanes
	}
	parts := make([]*ir.Expr, n)
	for i := range parts {
		parts[i] = from(min(i*v.lanes, hi-v.lanes))
	}
	return shuffle(parts, func(lane int) int {
		cell := lo + n*lane
		if cell >= (n-1)*v.lanes {
			return cell + n*v.lanes - hi
		}
		return cell
	})
}

// shuffle returns the vector whose lanes pick selects from all the lanes of vectors, numbered in order.
func shuffle(vectors []*ir.Expr, pick func(lane int) int) *ir.Expr {
	result, lanes := vectors[0], vectors[0].Lanes
	for i := min(1, len(vectors)-1); i < len(vectors); i++ {
		args := []*ir.Expr{result, vectors[i]}
		for lane := range lanes {
			switch from := pick(lane); {
			case i <= 1 && from < lanes:
				args = append(args, ir.Int(from))
			case from/lanes == i:
				args = append(args, ir.Int(lanes+from%lanes))
			default:
				args = append(args, ir.Int(lane))
			}
		}
		result = loop.Intrinsic(loop.Shuffle, result.Type, lanes, args...)
	}
	return result
}
