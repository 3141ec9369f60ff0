package ir

import (
	"iter"
	"slices"
)

// Operands lists what e is computed from: its arguments, then the bounds and steps of its ranges.
func (e *Expr) Operands() []*Expr {
	if len(e.Ranges) == 0 {
		return e.Args
	}
	return append(slices.Clip(e.Args), Bounds(e.Ranges)...)
}

// Bounds lists the bounds and steps of ranges.
func Bounds(ranges []Range) []*Expr {
	var all []*Expr
	for _, r := range ranges {
		all = append(all, r.Lo, r.Hi, r.Step)
	}
	return present(all...)
}

func present(exprs ...*Expr) []*Expr {
	return slices.DeleteFunc(exprs, func(e *Expr) bool { return e == nil })
}

// Walk yields each node under roots once, operands first. Nil roots are skipped.
func Walk(roots ...*Expr) iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) {
		seen := map[*Expr]bool{}
		var visit func(e *Expr) bool
		visit = func(e *Expr) bool {
			if e == nil || seen[e] {
				return true
			}
			seen[e] = true
			for _, a := range e.Operands() {
				if !visit(a) {
					return false
				}
			}
			return yield(e)
		}
		for _, e := range roots {
			if !visit(e) {
				return
			}
		}
	}
}

// Contains reports whether any node under e satisfies match.
func Contains(e *Expr, match func(*Expr) bool) bool {
	// Most expressions are small trees, for which remembering the nodes costs more than it saves.
	budget := 64
	var search func(e *Expr) bool
	search = func(e *Expr) bool {
		budget--
		return budget < 0 || match(e) || slices.ContainsFunc(e.Operands(), search)
	}
	if found := e != nil && search(e); budget >= 0 {
		return found
	}
	return AnyNode(match, e)
}

// IsFault reports whether the node e is a fault.
func IsFault(e *Expr) bool { return e.Op == OpFault }

// IsLoad reports whether the node e reads a field.
func IsLoad(e *Expr) bool { return e.Op == OpLoad }

// IsReduction reports whether the node e binds indices.
func IsReduction(e *Expr) bool { return e.Op.IsReduction() }

// IsIndex reports whether the node e is an index.
func IsIndex(e *Expr) bool { return e.Op == OpVar && e.Var.Role == Index }

// AnyNode reports whether any node under roots satisfies match.
func AnyNode(match func(*Expr) bool, roots ...*Expr) bool {
	for e := range Walk(roots...) {
		if match(e) {
			return true
		}
	}
	return false
}

// Uses reports whether e reads any of vars.
func Uses(e *Expr, vars ...*Var) bool {
	return Contains(e, func(n *Expr) bool { return n.Op == OpVar && slices.Contains(vars, n.Var) })
}

// Indices lists the indices of ranges.
func Indices(ranges []Range) []*Var {
	indices := make([]*Var, len(ranges))
	for i, r := range ranges {
		indices[i] = r.Index
	}
	return indices
}

// Rewriter maps an expression to another, and nil to nil.
type Rewriter func(*Expr) *Expr

// Rewrite returns a Rewriter that rebuilds a graph from its leaves up, passing each node once through
// rule after its operands have been rewritten. What was shared stays shared, across calls too.
func Rewrite(rule func(*Expr) *Expr) Rewriter {
	done := map[*Expr]*Expr{nil: nil}
	var rewrite Rewriter
	rewrite = func(e *Expr) *Expr {
		result, ok := done[e]
		if !ok {
			result = rule(rewrite.Operands(e))
			done[e] = result
		}
		return result
	}
	return rewrite
}

// Substitute returns a Rewriter that replaces variables by values.
func Substitute(values map[*Var]*Expr) Rewriter {
	return Rewrite(func(e *Expr) *Expr {
		if value, ok := values[e.Var]; ok {
			return value
		}
		return e
	})
}

// Operands returns e with f applied to its operands: e itself if none changes.
func (f Rewriter) Operands(e *Expr) *Expr {
	var few [4]*Expr
	args := few[:0]
	for _, a := range e.Args {
		args = append(args, f(a))
	}
	ranges := f.Ranges(e.Ranges)
	if slices.Equal(args, e.Args) && slices.Equal(ranges, e.Ranges) {
		return e
	}
	changed := e.With(slices.Clone(args)...)
	changed.Ranges = ranges
	return changed
}

// List applies f to each of exprs.
func (f Rewriter) List(exprs []*Expr) []*Expr {
	exprs = slices.Clone(exprs)
	for i, e := range exprs {
		exprs[i] = f(e)
	}
	return exprs
}

// Ranges applies f to the bounds and steps of ranges.
func (f Rewriter) Ranges(ranges []Range) []Range {
	ranges = slices.Clone(ranges)
	for i, r := range ranges {
		ranges[i].Lo, ranges[i].Hi = f(r.Lo), f(r.Hi)
		if r.Step != nil {
			ranges[i].Step = f(r.Step)
		}
	}
	return ranges
}

// Sweep returns a copy of s with f applied to its expressions.
func (f Rewriter) Sweep(s *Sweep) *Sweep {
	optional := func(e *Expr) *Expr {
		if e == nil {
			return nil
		}
		return f(e)
	}
	c := *s
	c.Ranges, c.Mask, c.Values, c.Stores = f.Ranges(s.Ranges), optional(s.Mask), f.List(s.Values), slices.Clone(s.Stores)
	for i, st := range c.Stores {
		st.Ranges, st.Subs, st.Value = f.Ranges(st.Ranges), f.List(st.Subs), f(st.Value)
		st.Guard = optional(st.Guard)
		c.Stores[i] = st
	}
	return &c
}

// Exprs lists the roots of every expression in s.
func (s *Sweep) Exprs() []*Expr { return append(Bounds(s.Ranges), s.PointExprs()...) }

// PointExprs lists the roots of the expressions that s evaluates at each point.
func (s *Sweep) PointExprs() []*Expr {
	all := append([]*Expr{s.Mask}, s.Values...)
	for _, st := range s.Stores {
		all = slices.Concat(all, Bounds(st.Ranges), []*Expr{st.Guard}, st.Subs, []*Expr{st.Value})
	}
	return present(all...)
}

// Statements yields each statement of body and those nested in it, in source order. It does not follow calls.
func Statements(body []Stmt) iter.Seq[Stmt] {
	return func(yield func(Stmt) bool) {
		for _, s := range body {
			if !yield(s) {
				return
			}
			var nested []Stmt
			switch s := s.(type) {
			case *Repeat:
				nested = s.Body
			case *If:
				nested = slices.Concat(s.Then, s.Else)
			}
			for inner := range Statements(nested) {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

// ExprsOf lists the roots of the expressions in s itself, leaving out those of nested statements.
func ExprsOf(s Stmt) []*Expr {
	switch s := s.(type) {
	case *Sweep:
		return s.Exprs()
	case *Let:
		return []*Expr{s.Value}
	case *Declare:
		return s.Field.Extents()
	case *Repeat:
		return present(s.Lo, s.Hi, s.Step, s.Until)
	case *If:
		return []*Expr{s.Cond}
	case *Assert:
		return present(s.Cond, s.Value)
	case *Call:
		all := slices.Clone(s.Sizes)
		for _, a := range s.Args {
			all = append(all, a.Value)
		}
		return present(all...)
	}
	return nil
}
