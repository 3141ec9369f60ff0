package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

type facts = analysis.Facts

func clone[T any](p *T) *T {
	c := *p
	return &c
}

func block(body ...ir.Stmt) []ir.Stmt { return body }

func is[S ir.Stmt](s ir.Stmt) bool {
	_, ok := s.(S)
	return ok
}

func asStatements[S ir.Stmt](list []S) []ir.Stmt {
	var body []ir.Stmt
	for _, s := range list {
		body = append(body, s)
	}
	return body
}

// nested returns s with f applied to the blocks directly in it.
func nested(s ir.Stmt, known facts, f func([]ir.Stmt, facts) []ir.Stmt) ir.Stmt {
	switch s := s.(type) {
	case *ir.Repeat:
		s = clone(s)
		s.Body = f(s.Body, known.Loop(s))
		return s
	case *ir.If:
		s = clone(s)
		s.Then, s.Else = f(s.Then, known.Branch(s.Cond)), f(s.Else, known.Branch(ir.Not(s.Cond)))
		return s
	}
	return s
}

// replace puts what f returns in the place of each statement of type S, at any depth and innermost first.
func replace[S ir.Stmt](body []ir.Stmt, known facts, f func(S, facts) []ir.Stmt) []ir.Stmt {
	var result []ir.Stmt
	for _, s := range body {
		s = nested(s, known, func(inner []ir.Stmt, known facts) []ir.Stmt { return replace(inner, known, f) })
		replacement := block(s)
		if s, ok := s.(S); ok {
			replacement = f(s, known)
		}
		result, known = append(result, replacement...), after(known, replacement)
	}
	return result
}

func replaceEach[S ir.Stmt](k *ir.Kernel, f func(S, facts) []ir.Stmt) {
	k.Body = replace(k.Body, facts{}, f)
}

// replaceBlocks puts what f returns in the place of body and of each block in it, innermost first.
func replaceBlocks(body []ir.Stmt, known facts, f func([]ir.Stmt, facts) []ir.Stmt) []ir.Stmt {
	body, here := slices.Clone(body), known
	for i, s := range body {
		body[i] = nested(s, here, func(inner []ir.Stmt, known facts) []ir.Stmt { return replaceBlocks(inner, known, f) })
		here = here.After(s)
	}
	return f(body, known)
}

// visit calls f for each statement of body, at any depth.
func visit(body []ir.Stmt, known facts, f func(ir.Stmt, facts)) {
	replace(body, known, func(s ir.Stmt, known facts) []ir.Stmt {
		f(s, known)
		return block(s)
	})
}

func after(known facts, body []ir.Stmt) facts {
	for _, s := range body {
		known = known.After(s)
	}
	return known
}

// optional applies f to e unless that is nil.
func optional(f ir.Rewriter, e *ir.Expr) *ir.Expr {
	if e == nil {
		return nil
	}
	return f(e)
}

// mapExprs returns s with f applied to its own expressions. It leaves nested statements and extents alone.
func mapExprs(s ir.Stmt, f ir.Rewriter) ir.Stmt {
	switch s := s.(type) {
	case *ir.Sweep:
		return f.Sweep(s)
	case *ir.Let:
		return &ir.Let{Var: s.Var, Value: f(s.Value)}
	case *ir.Repeat:
		s = clone(s)
		s.Range, s.Until = f.Ranges([]ir.Range{s.Range})[0], optional(f, s.Until)
		return s
	case *ir.If:
		s = clone(s)
		s.Cond = f(s.Cond)
		return s
	case *ir.Assert:
		return &ir.Assert{Cond: f(s.Cond), Value: optional(f, s.Value), Fault: s.Fault}
	case *ir.Call:
		s = clone(s)
		s.Args, s.Sizes = slices.Clone(s.Args), f.List(s.Sizes)
		for i, a := range s.Args {
			s.Args[i].Value = optional(f, a.Value)
		}
		return s
	}
	return s
}

// fieldMap says which fields take the place of others.
type fieldMap map[*ir.Field]*ir.Field

func (m fieldMap) of(f *ir.Field) *ir.Field {
	if to, ok := m[f]; ok {
		return to
	}
	return f
}

// load is the rule that makes a load read the field that takes its field's place.
func (m fieldMap) load(e *ir.Expr) *ir.Expr {
	if to, ok := m[e.Field]; ok {
		e = clone(e)
		e.Field = to
	}
	return e
}

// targets returns s with other fields for its stores or arguments.
func (m fieldMap) targets(s ir.Stmt) ir.Stmt {
	switch s := s.(type) {
	case *ir.Sweep:
		s = withStores(s, slices.Clone(s.Stores))
		for i, st := range s.Stores {
			s.Stores[i].Field = m.of(st.Field)
		}
		return s
	case *ir.Call:
		s = clone(s)
		s.Args = slices.Clone(s.Args)
		for i, a := range s.Args {
			s.Args[i].Field = m.of(a.Field)
		}
		return s
	}
	return s
}

func withStores(s *ir.Sweep, stores []ir.Store) *ir.Sweep {
	s = clone(s)
	s.Stores = stores
	return s
}

// filter returns the elements of list that satisfy keep.
func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(x T) bool { return !keep(x) })
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(x T) bool { return !holds(x) })
}

// instantiate returns a copy of body with variables and fields of its own, in which values and fields
// take the place of others. It adds the new ones to both maps.
func instantiate(body []ir.Stmt, values map[*ir.Var]*ir.Expr, fields fieldMap) []ir.Stmt {
	for s := range ir.Statements(body) {
		if v := definedBy(s); v != nil {
			values[v] = clone(v).Ref()
		}
	}
	substitute := ir.Substitute(values)
	for s := range ir.Statements(body) {
		if d, ok := s.(*ir.Declare); ok {
			fields[d.Field] = reshaped(d.Field, substitute.List(d.Field.Extents()))
		}
	}
	rewrite := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if value, ok := values[e.Var]; ok {
			return value
		}
		return fields.load(e)
	})
	return replace(body, facts{}, func(s ir.Stmt, _ facts) []ir.Stmt {
		s = fields.targets(mapExprs(s, rewrite))
		switch s := s.(type) { // mapExprs made copies of these
		case *ir.Let:
			s.Var = values[s.Var].Var
		case *ir.Repeat:
			s.Index = values[s.Index].Var
		case *ir.Declare:
			return block(&ir.Declare{Field: fields[s.Field], Scratch: s.Scratch})
		}
		return block(s)
	})
}

// definedBy returns the variable of a let or the counter of a repeat, and otherwise nil.
func definedBy(s ir.Stmt) *ir.Var {
	switch s := s.(type) {
	case *ir.Let:
		return s.Var
	case *ir.Repeat:
		return s.Index
	}
	return nil
}

// definedIn lists the lets and counters of body, at any depth.
func definedIn(body ...ir.Stmt) []*ir.Var {
	var vars []*ir.Var
	for s := range ir.Statements(body) {
		if v := definedBy(s); v != nil {
			vars = append(vars, v)
		}
	}
	return vars
}

// reshaped returns a new field like f, with the given extents and no rules.
func reshaped(f *ir.Field, extents []*ir.Expr) *ir.Field {
	f = clone(f)
	f.Axes = make([]ir.Axis, len(extents))
	for i, extent := range extents {
		f.Axes[i].Extent = extent
	}
	return f
}

// scratch declares a field that starts with no set values.
func scratch(name string, elem ir.Type, pos ir.Pos, extents ...*ir.Expr) *ir.Declare {
	return &ir.Declare{Field: reshaped(&ir.Field{Name: name, Elem: elem, Pos: pos}, extents), Scratch: true}
}

func let(name string, value *ir.Expr) *ir.Let {
	return &ir.Let{Var: &ir.Var{Name: name, Type: value.Type, Pos: value.Pos}, Value: value}
}
