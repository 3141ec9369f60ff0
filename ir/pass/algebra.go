package pass

import (
	"math"

	"github.com/stencilc/stencilc/ir"
)

// rearrange rewrites the real arithmetic of sweeps into fewer and cheaper operations, and makes equal
// expressions of a statement one node.
func rearrange(k *ir.Kernel, _ Options) {
	replaceEach(k, func(s ir.Stmt, _ facts) []ir.Stmt {
		s = mapExprs(s, ir.Share())
		if sweep, ok := s.(*ir.Sweep); ok {
			for _, step := range []func(*ir.Sweep) ir.Rewriter{signs, sums} {
				sweep = ir.Share().Sweep(step(sweep).Sweep(sweep))
			}
			return asStatements(trimmed(sweep))
		}
		return block(s)
	})
}

// delicateDepth is how many operations below a discontinuity are kept as written. Those that only pick an operand,
// as the min and max around a value do before it becomes a byte, do not count.
const delicateDepth = 3

// delicate returns the nodes of s that are to be computed as written, because a last digit or the sign of a
// zero would change much: floor(x / 49) and atan2(a - b, c), for instance.
func delicate(s *ir.Sweep) map[*ir.Expr]bool {
	nodes, deepest := map[*ir.Expr]bool{}, map[*ir.Expr]int{}
	var mark func(operands []*ir.Expr, depth int)
	mark = func(operands []*ir.Expr, depth int) {
		for _, e := range operands {
			if depth <= deepest[e] {
				continue
			}
			nodes[e], deepest[e] = true, depth
			if e.Op == ir.OpMin || e.Op == ir.OpMax || e.Op == ir.OpSelect {
				mark(e.Args, depth)
			} else {
				mark(e.Args, depth-1)
			}
		}
	}
	for e := range ir.Walk(s.Exprs()...) {
		switch e.Op {
		case ir.OpFloor, ir.OpCeil, ir.OpRound, ir.OpSqrt, ir.OpLog, ir.OpLog1p, ir.OpAsin, ir.OpAcos,
			ir.OpAtan2, ir.OpCopysign, ir.OpPow:
			mark(e.Args, delicateDepth)
		case ir.OpQuo:
			mark(e.Args[1:], delicateDepth)
		default:
			if !e.Type.IsReal() && len(e.Args) > 0 && e.Args[0].Type.IsReal() {
				mark(e.Args, delicateDepth)
			}
		}
	}
	return nodes
}

// signed is an expression that may stand for its own negation.
type signed struct {
	*ir.Expr
	negative bool
}

// signer pulls signs out of products and into the sums above them, so that -a * b shares the work of a * b.
type signer struct {
	kept  map[*ir.Expr]bool
	done  map[*ir.Expr]signed
	share ir.Rewriter
	built map[operation]*ir.Expr
}

type operation struct {
	op   ir.Op
	a, b *ir.Expr
}

func signs(s *ir.Sweep) ir.Rewriter {
	return (&signer{delicate(s), map[*ir.Expr]signed{}, ir.Share(), map[operation]*ir.Expr{}}).value
}

// value returns e rewritten, with its sign applied.
func (g *signer) value(e *ir.Expr) *ir.Expr {
	x := g.split(e)
	if !x.negative {
		return x.Expr
	}
	return g.share(like(e, negated(x.Expr)))
}

// negated returns -e, at no extra cost where it can.
func negated(e *ir.Expr) *ir.Expr {
	switch {
	case e.Op == ir.OpConst:
		return realConst(e.Type, -e.Value.Re)
	case e.Op == ir.OpSub:
		return sub(e.Args[1], e.Args[0])
	case (e.Op == ir.OpMul || e.Op == ir.OpQuo) && (len(e.Args[0].Args) == 0 || e.Args[0].Op == ir.OpSub):
		return binary(e.Op, negated(e.Args[0]), e.Args[1])
	}
	return neg(e)
}

func (g *signer) split(e *ir.Expr) signed {
	x, ok := g.done[e]
	if !ok {
		if x = g.compute(e); !x.negative {
			x.Expr = like(e, x.Expr)
		}
		x.Expr = g.share(x.Expr)
		g.done[e] = x
	}
	return x
}

func (g *signer) compute(e *ir.Expr) signed {
	switch {
	case !e.Type.IsReal():
	case e.Op == ir.OpConst && e.Value.Re < 0:
		return signed{realConst(e.Type, math.Abs(e.Value.Re)), true}
	case e.Op == ir.OpNeg && g.kept[e]:
	case e.Op == ir.OpNeg:
		x := g.split(e.Args[0])
		return signed{x.Expr, !x.negative}
	case g.kept[e]:
	case e.Op == ir.OpAbs || e.Op == ir.OpCos:
		return signed{e.With(g.split(e.Args[0]).Expr), false}
	case e.Op == ir.OpMul || e.Op == ir.OpQuo:
		a, b := g.split(e.Args[0]), g.split(e.Args[1])
		return signed{g.build(e.Op, a.Expr, b.Expr).Expr, a.negative != b.negative}
	case e.Op == ir.OpAdd || e.Op == ir.OpSub:
		a, b := g.split(e.Args[0]), g.split(e.Args[1])
		if b.negative = b.negative != (e.Op == ir.OpSub); a.negative == b.negative {
			return signed{g.build(ir.OpAdd, a.Expr, b.Expr).Expr, a.negative}
		}
		if a.negative {
			a, b = b, a
		}
		return g.build(ir.OpSub, a.Expr, b.Expr)
	}
	return signed{ir.Rewriter(g.value).Operands(e), false}
}

// build returns op of a and b, by way of the same operation on b and a if that has been built.
func (g *signer) build(op ir.Op, a, b *ir.Expr) signed {
	if swapped := g.built[operation{op, b, a}]; swapped != nil && op != ir.OpQuo && a != b {
		return signed{swapped, op == ir.OpSub}
	}
	e := g.share(binary(op, a, b))
	g.built[operation{op, a, b}] = e
	return signed{e, false}
}
