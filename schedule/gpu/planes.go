package gpu

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// term is one term of a sum: a weight that is the same everywhere, times a tap or any other expression.
type term struct {
	weight *ir.Expr
	value  *ir.Expr
	tap    *tap
}

// byPlanes returns e, an expression of the last stage, with each sum that reaches sideways in several
// planes made from the sums within those planes, which become stages of their own. Threads then exchange
// each plane once rather than once for every distance, and planes with equal weights share one sum.
func (s *step) byPlanes(e *ir.Expr) *ir.Expr {
	user, done := s.stages[len(s.stages)-1], map[*ir.Expr]*ir.Expr{}
	var rewrite ir.Rewriter
	rewrite = func(e *ir.Expr) *ir.Expr {
		if done[e] != nil {
			return done[e]
		}
		planes, rest := map[int][]term{}, []term(nil)
		if e.Type.IsReal() && (e.Op == ir.OpAdd || e.Op == ir.OpSub) {
			for _, t := range s.terms(user, nil, e, ir.Number(e.Type, 1)) {
				if t.tap != nil {
					planes[t.tap.at[0]] = append(planes[t.tap.at[0]], t)
				} else {
					rest = append(rest, t)
				}
			}
		}
		if !repeatsSideways(planes) {
			done[e] = rewrite.Operands(e)
			return done[e]
		}
		sum := s.acrossPlanes(user, planes)
		for _, t := range rest {
			sum = plus(sum, weighted(t.weight, rewrite(t.value)))
		}
		done[e] = sum
		return sum
	}
	return rewrite(e)
}

// repeatsSideways reports whether some layer has taps away from the cell's own column in several planes.
func repeatsSideways(planes map[int][]term) bool {
	seen := map[*layer]int{}
	for d, terms := range planes {
		for _, t := range terms {
			if t.tap.at == (offset{d}) {
				continue
			}
			if other, ok := seen[t.tap.layer]; ok && other != d {
				return true
			}
			seen[t.tap.layer] = d
		}
	}
	return false
}

// terms appends those of e times weight. It leaves a plain difference whole, since that may be exact where
// its terms apart are not.
func (s *step) terms(user *stage, terms []term, e, weight *ir.Expr) []term {
	const most = 512 // bounds the work on a graph with much sharing
	switch {
	case len(terms) > most:
	case e.Op == ir.OpAdd:
		return s.terms(user, s.terms(user, terms, e.Args[0], weight), e.Args[1], weight)
	case e.Op == ir.OpSub && len(e.Args[0].Args)+len(e.Args[1].Args) > 0:
		return s.terms(user, s.terms(user, terms, e.Args[0], weight), e.Args[1], weighted(ir.Number(e.Type, -1), weight))
	case e.Op == ir.OpMul && s.invariant(e.Args[0]):
		return s.terms(user, terms, e.Args[1], weighted(weight, e.Args[0]))
	case e.Op == ir.OpMul && s.invariant(e.Args[1]):
		return s.terms(user, terms, e.Args[0], weighted(weight, e.Args[1]))
	}
	t := term{weight: weight, value: e}
	if i := slices.IndexFunc(user.taps, func(t tap) bool { return t.Var == e.Var }); i >= 0 {
		t.tap = new(user.taps[i])
	}
	return append(terms, t)
}

func weighted(weight, e *ir.Expr) *ir.Expr {
	switch {
	case weight.Is(1):
		return e
	case weight.Op == ir.OpConst && e.Op == ir.OpConst:
		return ir.Const(e.Type, ir.Value{Re: weight.Value.Re * e.Value.Re})
	}
	return ir.Mul(weight, e)
}

// plus returns a + b, where a may be missing.
func plus(a, b *ir.Expr) *ir.Expr {
	if a == nil {
		return b
	}
	return ir.Add(a, b)
}

// acrossPlanes adds the stages that sum each plane, and those that add the planes up as they arrive, so
// that each plane costs one running total. It returns the sum as an expression of user.
func (s *step) acrossPlanes(user *stage, planes map[int][]term) *ir.Expr {
	distances, share := slices.Sorted(maps.Keys(planes)), ir.Share()
	within, layers := s.helper(), map[*ir.Expr]*layer{}
	var total *layer
	var at offset
	for i, d := range distances {
		sum := share(withinPlane(within, planes[d], len(s.axes)-1))
		if layers[sum] == nil {
			layers[sum] = within.result("plane", sum)
		}
		switch i {
		case 0:
			total, at = layers[sum], offset{d}
		case len(distances) - 1:
			return ir.Add(user.tap(total, at), user.tap(layers[sum], offset{d}))
		default:
			running := s.helper()
			total, at = running.result("total", ir.Add(running.tap(total, at), running.tap(layers[sum], offset{d}))), offset{}
		}
	}
	return user.tap(total, at)
}

// helper adds a stage for every cell, just before the last.
func (s *step) helper() *stage {
	h := &stage{within: &ir.Var{Name: "within", Type: ir.Bool}, helper: true}
	s.stages = slices.Insert(s.stages, len(s.stages)-1, h)
	return h
}

// result makes value a new layer of s.
func (s *stage) result(name string, value *ir.Expr) *layer {
	l := &layer{name, value.Type}
	s.results, s.values[anywhere] = append(s.results, l), append(s.values[anywhere], value)
	return l
}

// withinPlane returns the sum of terms, moved into the cell's plane, as an expression of s. It adds the
// taps of one weight and column first, which neighbours along the row then share.
func withinPlane(s *stage, terms []term, last int) *ir.Expr {
	terms = slices.Clone(terms)
	slices.SortStableFunc(terms, func(a, b term) int { return slices.Compare(a.tap.at[1:], b.tap.at[1:]) })
	var sum *ir.Expr
	for len(terms) > 0 {
		weight, columns := terms[0].weight, map[int]*ir.Expr{}
		terms = slices.DeleteFunc(terms, func(t term) bool {
			if !ir.Equal(t.weight, weight) {
				return false
			}
			at := t.tap.at
			at[0] = 0
			columns[at[last]] = plus(columns[at[last]], s.tap(t.tap.layer, at))
			return true
		})
		var alike *ir.Expr
		for _, column := range slices.Sorted(maps.Keys(columns)) {
			alike = plus(alike, columns[column])
		}
		sum = plus(sum, weighted(weight, alike))
	}
	return sum
}
