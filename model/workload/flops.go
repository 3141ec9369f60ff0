package workload

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// Flops maps an operator or a function to how often it is applied to real or complex numbers.
type Flops map[string]float64

// Total is the number of operations of all kinds.
func (f Flops) Total() float64 {
	total := 0.0
	for _, n := range f {
		total += n
	}
	return total
}

// Flops counts the arithmetic of one iteration of s, with nothing folded or fused. A value that is named
// counts once, and a reduction over a short constant range counts as if it were written out.
func (s *Sweep) Flops() Flops {
	flops := Flops{}
	perPoint := 1.0
	for _, ranges := range s.shape.inner {
		perPoint *= s.longest(ranges)
	}
	add := func(op ir.Op, t ir.Type, count float64) {
		if op == ir.OpNeg {
			op = ir.OpSub
		}
		if t.Part().IsReal() && count > 0 {
			flops[op.String()] += count / perPoint
		}
	}
	for _, st := range s.Stores {
		// Adding a negated value is one subtraction, which the walk below counts.
		if st.Accumulate && st.Value.Op != ir.OpNeg {
			add(ir.OpAdd, st.Field.Elem, s.copies(ir.Indices(st.Ranges)))
		}
	}
	for e := range ir.Walk(s.PointExprs()...) {
		switch {
		case e.Op.IsReduction():
			terms := s.copies(ir.Indices(e.Ranges))
			if !slices.ContainsFunc(e.Ranges, func(r ir.Range) bool { return s.shape.unrolled[r.Index].Index == nil }) {
				terms--
			}
			add(e.Op.Combiner(), e.Type, terms*s.copies(s.shape.uses(e)))
		case isArithmetic(e.Op):
			add(e.Op, e.Args[0].Type, s.copies(s.shape.uses(e)))
		}
	}
	return flops
}

func isArithmetic(op ir.Op) bool {
	moves := op == ir.OpCplx || op == ir.OpRe || op == ir.OpIm
	return ir.OpNeg <= op && op <= ir.OpGe || ir.OpAbs <= op && op <= ir.OpCis && !moves
}

// copies is how many values, within one point, those of vars take that belong to reductions and stores.
func (s *Sweep) copies(vars []*ir.Var) float64 {
	copies := 1.0
	for _, v := range vars {
		if span, ok := s.spans[v]; ok && !slices.Contains(ir.Indices(s.shape.outer), v) {
			copies *= span.count
		}
	}
	return copies
}

func (s *Sweep) longest(ranges []ir.Range) float64 {
	count := 1.0
	for _, r := range ranges {
		count = max(count, s.spans[r.Index].count)
	}
	return count
}

// Copies reports whether s only moves cells.
func (s *Sweep) Copies() bool {
	return !slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Accumulate || st.Value.Op != ir.OpLoad })
}

// InPlace reports whether s reads a field that it writes.
func (s *Sweep) InPlace() bool {
	read := analysis.EffectsOf(s.Sweep).Read
	return slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Accumulate || read[st.Field] })
}
