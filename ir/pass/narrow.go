package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// narrowIntegers computes in I32 the I64 values of stores that are made of small data, such as bytes.
// A vector holds twice as many of them, and a GPU adds them in one instruction.
func narrowIntegers(k *ir.Kernel, _ Options) {
	sizes := newSizer(k)
	replaceEach(k, func(s *ir.Sweep, _ facts) []ir.Stmt {
		n := newNarrower(sizes)
		s = withStores(s, slices.Clone(s.Stores))
		for i, st := range s.Stores {
			s.Stores[i].Value = n.rewrite(st.Value)
		}
		return block(s)
	})
}

// SmallTerm returns the I64 term of a sum as an I32, if so many such terms are sure to add up to one, or else nil.
func SmallTerm(e *ir.Expr, terms int) *ir.Expr {
	n := newNarrower(newSizer(&ir.Kernel{}))
	if n.magnitude(e)*float64(terms) >= capacity(ir.I32) {
		return nil
	}
	return n.narrowed(e)
}

func newNarrower(sizes sizer) *narrower {
	n := &narrower{sizer: sizes, narrow: map[*ir.Expr]*ir.Expr{}, loads: containing(ir.IsLoad)}
	n.rewrite = rewriting(n.widened)
	return n
}

type narrower struct {
	sizer
	rewrite ir.Rewriter
	// narrow holds the I32 form of each I64 node, or nil if it has none.
	narrow map[*ir.Expr]*ir.Expr
	loads  func(*ir.Expr) bool
}

// widened returns e, of its own type, with narrow arithmetic inside it.
func (n *narrower) widened(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
	if !n.loads(e) || ir.IsLoad(e) || ir.IsFault(e) || ir.IsReduction(e) || e.Op == ir.OpLookup || e.Op == ir.OpInside {
		return e
	}
	if e.Op.IsComparison() || e.Op == ir.OpConvert {
		if args := ir.Rewriter(n.narrowed).List(e.Args); args[0] != nil && args[len(args)-1] != nil {
			if e.Op == ir.OpConvert {
				return like(e, ir.Convert(e.Type, args[0]))
			}
			return e.With(args...)
		}
	} else if narrow := n.narrowed(e); narrow != nil {
		return ir.Convert(ir.I64, narrow)
	}
	return rewrite.Operands(e)
}

func (n *narrower) narrowed(e *ir.Expr) *ir.Expr {
	result, ok := n.narrow[e]
	if !ok && e.Type == ir.I64 && n.fits(e, ir.I32) {
		if result = n.inI32(e); result != nil {
			result = like(e, result)
		}
		n.narrow[e] = result
	}
	return result
}

func (n *narrower) inI32(e *ir.Expr) *ir.Expr {
	var args []*ir.Expr
	switch e.Op {
	case ir.OpConst:
		return ir.Const(ir.I32, e.Value)
	case ir.OpConvert:
		return ir.Convert(ir.I32, n.rewrite(e.Args[0]))
	case ir.OpSelect:
		args = []*ir.Expr{n.rewrite(e.Args[0])}
	case ir.OpNeg, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpMod, ir.OpShr, ir.OpAbs, ir.OpMin, ir.OpMax,
		ir.OpAnd, ir.OpOr, ir.OpXor:
	default:
		return nil
	}
	for _, a := range e.Args[len(args):] {
		if args = append(args, n.narrowed(a)); args[len(args)-1] == nil {
			return nil
		}
	}
	return ir.New(e.Op, ir.I32, args...)
}
