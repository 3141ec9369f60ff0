package analysis

import (
	"math/rand/v2"
	"testing"

	"github.com/stencilc/stencilc/ir"
)

// dice draws expressions of N, s, i and j, which are then evaluated at every small value of those.
type dice struct{ *rand.Rand }

func (d dice) expr(depth int, leaves ...*ir.Expr) *ir.Expr {
	if depth == 0 || d.IntN(4) == 0 {
		if d.IntN(3) == 0 {
			return ir.Int(d.IntN(5) - 1)
		}
		return leaves[d.IntN(len(leaves))]
	}
	a, b := d.expr(depth-1, leaves...), d.expr(depth-1, leaves...)
	ops := []ir.Op{ir.OpAdd, ir.OpAdd, ir.OpSub, ir.OpSub, ir.OpMul, ir.OpMin, ir.OpMax, ir.OpDiv, ir.OpMod, ir.OpAnd, ir.OpXor, ir.OpClamp}
	op := ops[d.IntN(len(ops))]
	if op == ir.OpDiv || op == ir.OpMod || op == ir.OpClamp {
		b = []*ir.Expr{two, ir.Int(3), ir.Plus(n, 1)}[d.IntN(3)]
	}
	return ir.New(op, ir.I64, a, b)
}

func (d dice) cond() *ir.Expr {
	return ir.New(ir.OpEq+ir.Op(d.IntN(6)), ir.Bool, d.expr(2, n, s, i, j), d.expr(1, n, s, i, j))
}

// domain draws ranges for i and j, and sometimes a mask.
func (d dice) domain() (ranges, *ir.Expr) {
	r := ranges{span(i, d.expr(1, zero, s), d.expr(1, n, n, s)), span(j, d.expr(1, zero, i), d.expr(1, n, i))}
	if d.IntN(4) == 0 {
		r[1] = everyOther(r[1])
	}
	if d.IntN(2) == 0 {
		return r, ir.Truth(true)
	}
	return r, d.cond()
}

type point struct{ n, s, i, j int64 }

func (p point) eval(e *ir.Expr) int64 {
	v, _ := ir.Eval(e, func(leaf *ir.Expr) (ir.Value, error) {
		return ir.Value{Int: map[*ir.Var]int64{n.Var: p.n, s.Var: p.s, i.Var: p.i, j.Var: p.j}[leaf.Var]}, nil
	})
	return v.Int
}

// grids lists the points of r at which mask holds, for each small N and s.
func grids(r ranges, mask *ir.Expr) (all [][]point) {
	for sample := range int64(20) {
		var grid []point
		p, step := point{n: sample / 4, s: sample%4 - 1}, int64(1)
		if r[1].Step != nil {
			step = p.eval(r[1].Step)
		}
		for p.i = p.eval(r[0].Lo); p.i < p.eval(r[0].Hi); p.i++ {
			for p.j = p.eval(r[1].Lo); p.j < p.eval(r[1].Hi); p.j += step {
				if p.eval(mask) == 1 {
					grid = append(grid, p)
				}
			}
		}
		all = append(all, grid)
	}
	return all
}

const rounds = 1000

func TestWhatIsProvedHolds(t *testing.T) {
	d, proved := dice{rand.New(rand.NewPCG(1, 2))}, 0
	for range rounds {
		r, mask := d.domain()
		goal := d.cond()
		if !(Facts{}).With(r...).Assume(mask).Proves(goal) {
			continue
		}
		proved++
		for _, grid := range grids(r, mask) {
			for _, p := range grid {
				if p.eval(goal) == 0 {
					t.Fatalf("%v is false at %+v, with %v and %v", goal, p, ir.Bounds(r), mask)
				}
			}
		}
	}
	if proved < rounds/5 {
		t.Errorf("only %d of %d goals were proved", proved, rounds)
	}
}

func TestOverlapIsNeverUnderstated(t *testing.T) {
	d, f := dice{rand.New(rand.NewPCG(3, 4))}, field(n, n)
	var found [AnyPoints + 1]int
	for range rounds {
		r, mask := d.domain()
		a := Access{Field: f, Subs: subs{d.expr(2, i, i, j, s), d.expr(2, j, j, i, n)}, When: mask}
		b := a
		if d.IntN(2) == 0 {
			b.Subs = subs{ir.Add(a.Subs[0], d.expr(0, zero, n)), ir.Add(a.Subs[1], d.expr(0, zero, s))}
		}
		overlap := Facts{}.Overlap(r, a, b)
		if found[overlap]++; overlap == AnyPoints {
			continue
		}
		for _, grid := range grids(r, mask) {
			touched := map[[2]int64][]point{}
			for _, p := range grid {
				cell := [2]int64{p.eval(a.Subs[0]), p.eval(a.Subs[1])}
				touched[cell] = append(touched[cell], p)
			}
			for _, q := range grid {
				for _, p := range touched[[2]int64{q.eval(b.Subs[0]), q.eval(b.Subs[1])}] {
					if overlap == Never || p != q {
						t.Fatalf("%v at %+v meets %v at %+v, with %v and %v", a.Subs, p, b.Subs, q, ir.Bounds(r), mask)
					}
				}
			}
		}
	}
	if min(found[Never], found[SamePoint]) < rounds/100 {
		t.Errorf("the overlaps found are %v", found)
	}
}
