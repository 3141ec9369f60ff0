package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// maxStride is the greatest distance between the cells of neighbouring lanes that shuffles bridge for a load.
	maxStride = 8
	// maxComponents is the same for stores, which together fill the gaps.
	maxComponents = 32
)

// survey says how the nodes of some expressions behave along the index x.
type survey struct {
	x *ir.Var
	// gathers says that a vector may be packed from cells that lie anywhere.
	gathers bool
	// ends, if set, holds the boundary rules that the loads have been relieved of.
	ends *ends
	// small, if set, is the type of all lanes.
	small ir.Type
	// profiles holds the fields whose ends every row comes close to, and that a vector must not stray out of.
	profiles map[*ir.Field]bool

	varying map[*ir.Expr]bool
	// byLane holds the nodes that have no vector form, and are computed one lane at a time.
	byLane map[*ir.Expr]bool
	// vector lists the other nodes that need a vector, operands first.
	vector []*ir.Expr
	// packed holds the loads among them whose cells lie far apart.
	packed map[*ir.Expr]bool
}

// newSurvey examines roots, each of which may be evaluated anywhere in the row. safe tells the same of others.
func newSurvey(x *ir.Var, roots []*ir.Expr, safe func(*ir.Expr) bool) *survey {
	return survey{x: x}.of(roots, safe)
}

// of is newSurvey with the settings of s.
func (s survey) of(roots []*ir.Expr, safe func(*ir.Expr) bool) *survey {
	s.varying, s.byLane, s.packed, s.vector = lower.Varying(roots, s.x), map[*ir.Expr]bool{}, map[*ir.Expr]bool{}, nil
	stuck := map[*ir.Expr]bool{}
	for e := range ir.Walk(roots...) {
		stuck[e] = s.varying[e] && s.lacksVector(e, safe, stuck)
	}
	seen := map[*ir.Expr]bool{}
	var visit func(e *ir.Expr)
	visit = func(e *ir.Expr) {
		if seen[e] || !s.varying[e] {
			return
		}
		if seen[e] = true; stuck[e] {
			s.byLane[e] = true
			return
		}
		if s.scattered(e) {
			s.packed[e] = true
		}
		for _, a := range s.operands(e) {
			visit(a)
		}
		s.vector = append(s.vector, e)
	}
	for _, e := range roots {
		visit(e)
	}
	return &s
}

// operands lists the nodes from whose vectors that of e is computed.
func (s *survey) operands(e *ir.Expr) []*ir.Expr {
	switch {
	case isShortIndex(e):
		return nil
	case !ir.IsLoad(e):
		return e.Args
	case s.indirect(e):
		return subscripts(e)
	}
	return nil
}

// isShortIndex reports whether e is the lowest bits of a variable.
func isShortIndex(e *ir.Expr) bool {
	return e.Op == ir.OpConvert && e.Type == ir.U32 && e.Args[0].Op == ir.OpVar && e.Args[0].Type == ir.I64
}

func (s *survey) lacksVector(e *ir.Expr, safe func(*ir.Expr) bool, stuck map[*ir.Expr]bool) bool {
	switch {
	case e.Op == ir.OpLoad:
		return s.scattered(e) && (!s.gathers || ir.Contains(e, func(n *ir.Expr) bool { return stuck[n] }))
	case e.Op.IsLazy():
		return slices.ContainsFunc(e.Args[1:], func(a *ir.Expr) bool { return !safe(a) })
	case e.Op.IsReduction():
		return e.Type.Size() == 1 || slices.ContainsFunc(ir.Bounds(e.Ranges), func(a *ir.Expr) bool { return s.varying[a] }) ||
			ir.Contains(e.Args[0], func(n *ir.Expr) bool { return stuck[n] || s.scattered(n) })
	case e.Op == ir.OpInside || e.Op.IsRule():
		return !s.gathers
	}
	return !lower.Harmless(e)
}

// scattered reports whether e is a load whose lanes' cells lie too far apart for shuffles.
func (s *survey) scattered(e *ir.Expr) bool {
	if e.Op != ir.OpLoad || !s.varying[e] {
		return false
	}
	n, ok := stride(e.Field, e.Args, s.x)
	return !ok || n == 0 || n < -1 || n > maxStride
}

// indirect reports whether the subscripts of a load come from data that varies along the row.
func (s *survey) indirect(load *ir.Expr) bool {
	return ir.Contains(load, func(n *ir.Expr) bool { return n != load && n.Op == ir.OpLoad && s.varying[n] })
}

// stride is the distance between the cells of f that subs name at x and at x+1, if that is constant.
func stride(f *ir.Field, subs []*ir.Expr, x *ir.Var) (int64, bool) {
	total := int64(0)
	for axis, sub := range subs {
		coef, _, ok := ir.LinearOf(sub).Split(x)
		step, constant := lower.Stride(f, axis).Int()
		if !ok || coef != 0 && !constant {
			return 0, false
		}
		total += coef * step
	}
	return total, true
}

// pays reports whether vectors save more than the trips through memory for single lanes cost.
func (s *survey) pays() bool {
	for e := range s.byLane {
		if ir.Contains(e, func(n *ir.Expr) bool { return n.Op.IsReduction() && s.varying[n] }) {
			return false
		}
	}
	return len(s.byLane) == 0 || len(s.vector) >= 3*len(s.byLane)+2
}

// widest is the size of the widest type that the vectors hold.
func (s *survey) widest() int {
	size := 4
	for _, e := range s.vector {
		size = max(size, e.Type.Size())
		for _, a := range s.operands(e) {
			size = max(size, a.Type.Size())
		}
	}
	for e := range s.byLane {
		size = max(size, e.Type.Size())
	}
	return size
}

// loads lists the loads that become vectors.
func (s *survey) loads() []*ir.Expr {
	return slices.DeleteFunc(slices.Clone(s.vector), func(e *ir.Expr) bool { return e.Op != ir.OpLoad })
}

func (s *survey) reduces() bool {
	return slices.ContainsFunc(s.vector, ir.IsReduction)
}

// including returns a survey that also covers the values of windows, which need no single lanes.
func (s *survey) including(windows []*window) *survey {
	roots := make([]*ir.Expr, len(windows))
	for i, w := range windows {
		roots[i] = w.value
	}
	return &survey{x: s.x, ends: s.ends, small: s.small, profiles: s.profiles, varying: lower.Varying(roots, s.x)}
}
