package derive

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// tangents holds the derivatives in one direction, within one kernel. What it lacks is constant.
type tangents struct {
	wrt    string
	fields map[*ir.Field]*ir.Field
	vars   map[*ir.Var]*ir.Expr
	exprs  map[*ir.Expr]*ir.Expr
}

func newTangents(wrt string) *tangents {
	return &tangents{wrt, map[*ir.Field]*ir.Field{}, map[*ir.Var]*ir.Expr{}, map[*ir.Expr]*ir.Expr{}}
}

func (t *tangents) addField(f *ir.Field) *ir.Field {
	if t.fields[f] == nil && continuous(f.Elem) {
		tangent := *f
		tangent.Name = Name(f.Name, t.wrt)
		t.fields[f] = &tangent
		clear(t.exprs)
	}
	return t.fields[f]
}

func (t *tangents) addVar(v *ir.Var) *ir.Var {
	if t.vars[v] == nil {
		t.vars[v] = (&ir.Var{Name: Name(v.Name, t.wrt), Type: v.Type, Role: v.Role, Pos: v.Pos}).Ref()
		clear(t.exprs)
	}
	return t.vars[v].Var
}

// spread gives a derivative to each let and field of body that one can reach.
func (t *tangents) spread(body []ir.Stmt) {
	for known := -1; known != len(t.fields)+len(t.vars); {
		known = len(t.fields) + len(t.vars)
		for s := range ir.Statements(body) {
			t.reach(s)
		}
	}
}

func (t *tangents) reach(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Let:
		if t.of(s.Value) != nil {
			t.addVar(s.Var)
		}
	case *ir.Sweep:
		for _, st := range s.Stores {
			if t.of(st.Value) != nil {
				t.addField(st.Field)
			}
		}
	case *ir.Call:
		if slices.ContainsFunc(s.Args, func(a ir.Arg) bool { return t.argument(a) != ir.Arg{} }) {
			for f := range analysis.EffectsOf(s).Written {
				t.addField(f)
			}
		}
	}
}

// argument returns the derivative of a, which is empty if a is constant.
func (t *tangents) argument(a ir.Arg) ir.Arg {
	if a.Field != nil {
		return ir.Arg{Field: t.fields[a.Field]}
	}
	return ir.Arg{Value: t.of(a.Value)}
}

// of returns the derivative of e, or nil if e is constant.
func (t *tangents) of(e *ir.Expr) *ir.Expr {
	d, ok := t.exprs[e]
	if !ok {
		if continuous(e.Type) {
			d = t.compute(e)
		}
		t.exprs[e] = d
	}
	return d
}

func (t *tangents) orZero(e *ir.Expr) *ir.Expr { return orZero(t.of(e), e.Type) }

func (t *tangents) compute(e *ir.Expr) *ir.Expr {
	switch {
	case e.Op == ir.OpVar:
		return t.vars[e.Var]
	case e.Op == ir.OpLoad && t.fields[e.Field] != nil:
		load := *e
		load.Field, load.Name = t.fields[e.Field], ""
		return &load
	}
	d := make([]*ir.Expr, len(e.Args))
	for i, a := range e.Args {
		d[i] = t.of(a)
	}
	if !slices.ContainsFunc(d, func(x *ir.Expr) bool { return x != nil }) {
		return nil
	}
	return chain(e, d)
}
