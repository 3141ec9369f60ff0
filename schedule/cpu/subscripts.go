package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// shortLimit bounds the numbers that are taken to fit 32 bits, with room to add two of them.
const shortLimit = 1 << 30

// shortening computes the subscripts that come from data in 32 bits, so that a vector holds twice as many.
// It narrows an interior to the sizes for which that is exact. Larger fields wait for memory anyway.
type shortening struct {
	interior
	host  *lower.Builder
	views map[*ir.Field]*ir.Field
	// low holds the lowest 32 bits of I64 nodes.
	low map[*ir.Expr]*ir.Expr
}

// shortened returns s with short subscripts, the interior in which that holds, and the test that takes the place
// of safe. It returns nil if no subscript comes from data.
func (n *nest) shortened(in *interior, s *ir.Sweep, safe func(*ir.Expr) bool) (*interior, *ir.Sweep, func(*ir.Expr) bool) {
	cells := slices.AppendSeq(lower.Targets(s.Stores), ir.Walk(s.PointExprs()...))
	probe := &survey{varying: lower.Varying(cells, in.x)}
	if n.plain || reduces(s) || !slices.ContainsFunc(cells, func(e *ir.Expr) bool { return ir.IsLoad(e) && probe.indirect(e) }) {
		return nil, nil, nil
	}
	h := &shortening{interior: *in, host: n.host, views: map[*ir.Field]*ir.Field{}, low: map[*ir.Expr]*ir.Expr{}}
	h.lo, h.hi = slices.Clone(in.lo), slices.Clone(in.hi)
	share, rewrite := ir.Share(), ir.Rewrite(h.node)
	short := share.Sweep(rewrite.Sweep(h.places(s)))
	reached := lower.Strict(n.unconditional(short)...)
	for _, e := range cells[len(s.Stores):] {
		if own := share(rewrite(e)); (e.Op.IsRule() || ir.IsLoad(e) && probe.indirect(e)) && safe(e) {
			reached[own] = true
			if isWidened(own) {
				reached[own.Args[0]] = true
			}
		}
	}
	h.lo, h.hi, h.guard = append(h.lo, in.lo...), append(h.hi, in.hi...), ir.All(h.guard, in.guard) // which safe may have narrowed
	return &h.interior, short, h.speculable(reached)
}

// places shortens the subscript of each store that has only one, and the guards that compare it after its checks.
func (h *shortening) places(s *ir.Sweep) *ir.Sweep {
	short := *s
	short.Stores = slices.Clone(s.Stores)
	for i, st := range s.Stores {
		if len(st.Subs) != 1 || !h.fromData(st.Subs[0]) || h.short(st.Field.Cells()) == nil {
			continue
		}
		place, guards := ir.Convert(ir.I64, ir.Convert(ir.I32, st.Subs[0])), conjuncts(st.Guard)
		for j, c := range guards {
			if c.Op.IsComparison() && c.Args[0] == st.Subs[0] && !slices.ContainsFunc(guards[j:], lower.CanFault) {
				guards[j] = c.With(place, c.Args[1])
			}
		}
		if short.Stores[i].Subs = []*ir.Expr{place}; st.Guard != nil {
			short.Stores[i].Guard = ir.All(guards...)
		}
	}
	return &short
}

func (h *shortening) fromData(e *ir.Expr) bool {
	return ir.Contains(e, func(n *ir.Expr) bool { return ir.IsLoad(n) && ir.Uses(n, h.x) })
}

// node returns e, whose operands are done, with as few I64 vectors as it can do with.
func (h *shortening) node(e *ir.Expr) *ir.Expr {
	switch {
	case !ir.Uses(e, h.x):
	case ir.IsLoad(e):
		if slices.ContainsFunc(e.Args, h.fromData) && h.short(e.Field.Cells()) != nil {
			if h.views[e.Field] == nil {
				h.views[e.Field] = flatView(h.host, e.Field)
			}
			return h.views[e.Field].At(ir.Convert(ir.I64, retyped(ir.I32, h.lowBits(lower.Offset(e.Field, e.Args))))).Named(e.Name)
		}
	case e.Op == ir.OpConvert && e.Type == ir.I32 && e.Args[0].Type == ir.I64:
		return retyped(ir.I32, h.lowBits(e.Args[0]))
	case e.Op == ir.OpConvert && e.Type == ir.F32 && e.Args[0].Type == ir.I64:
		if a := h.short(e.Args[0]); a != nil {
			return e.With(a)
		}
	case (e.Op.IsRule() || e.Op == ir.OpInside || e.Op.IsComparison()) && isWidened(e.Args[0]):
		a, b := h.short(e.Args[0]), h.short(e.Args[1])
		switch {
		case b == nil:
		case e.Op.IsRule():
			return ir.Convert(ir.I64, ir.New(e.Op, ir.I32, a, b))
		default:
			return e.With(a, b)
		}
	}
	return e
}

// short returns the I64 e as an I32, if that is exact or can be made so in the interior, and else nil.
func (h *shortening) short(e *ir.Expr) *ir.Expr {
	d, beside := ir.Distance(e, h.x.Ref())
	switch {
	case isWidened(e):
		return ir.Convert(ir.I32, e.Args[0])
	case beside && -shortLimit < d && d < shortLimit:
		h.lo, h.hi = append(h.lo, ir.Int(-shortLimit-d)), append(h.hi, ir.Int(shortLimit-d))
	case !h.assume(ir.Less(e, ir.Int(shortLimit))) || !h.assume(ir.Less(ir.Int(-shortLimit), e)):
		return nil
	}
	return retyped(ir.I32, h.lowBits(e))
}

// lowBits returns the I64 e as a U32.
func (h *shortening) lowBits(e *ir.Expr) *ir.Expr {
	switch {
	case h.low[e] != nil:
	case isWidened(e):
		h.low[e] = retyped(ir.U32, e.Args[0])
	case ir.OpNeg <= e.Op && e.Op <= ir.OpMul && ir.Uses(e, h.x):
		h.low[e] = ir.New(e.Op, ir.U32, ir.Rewriter(h.lowBits).List(e.Args)...)
	default:
		h.low[e] = ir.Convert(ir.U32, e)
	}
	return h.low[e]
}

// retyped converts between I32 and U32, without going there and back.
func retyped(t ir.Type, e *ir.Expr) *ir.Expr {
	if e.Op == ir.OpConvert && e.Args[0].Type == t && e.Type.IsInteger() && e.Type.Size() == t.Size() {
		return e.Args[0]
	}
	return ir.Convert(t, e)
}

// isWidened reports whether e only converts an I32 or a byte to I64.
func isWidened(e *ir.Expr) bool {
	return e.Op == ir.OpConvert && e.Type == ir.I64 && (e.Args[0].Type == ir.I32 || e.Args[0].Type == ir.U8)
}

// flatView returns f with its cells on one axis.
func flatView(host *lower.Builder, f *ir.Field) *ir.Field {
	return host.View(f, []ir.Axis{{Extent: f.Cells()}})
}
