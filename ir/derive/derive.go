// Package derive differentiates kernels in forward mode.
//
// The derived kernel computes all that the original does, and beside each real or complex value its
// derivative in each direction. It is ordinary IR, so every schedule and target applies to it.
package derive

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/internal/suggest"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// Name is the name of the field that holds the derivative of the field of with respect to the parameter wrt.
func Name(of, wrt string) string { return "d" + of + "_d" + wrt }

// Forward returns a kernel that also differentiates k with respect to each of the named parameters.
//
// For each of those, and each real or complex field that k writes, it has one more parameter, called as [Name]
// says. Like the field itself, that is updated from what it holds at the start: zeros, unless the field's first
// values depend on the parameter. Where x is a field, the derivatives are along the direction given in dx_dx.
//
// Conditions, integers and subscripts count as constant, and loops run as often as they do in k.
func Forward(k *ir.Kernel, wrt ...string) (*ir.Kernel, error) {
	k = pass.FactorSums(k) // first, since the product rule would hide the factors
	written := analysis.EffectsOf(k.Body...).Written
	active := make([][]bool, len(wrt))
	seeds := make([]*ir.Var, len(wrt))
	for n, name := range wrt {
		place, err := lookup(k, name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(wrt[:n], name) {
			return nil, fmt.Errorf("the derivative with respect to %s is asked for twice", name)
		}
		seeds[n] = k.Params[place].Scalar
		for i, p := range k.Params {
			active[n] = append(active[n], p.Field != nil && continuous(p.Field.Elem) && (i == place || written[p.Field]))
		}
	}
	d := &deriver{wrt: wrt, made: map[variant]*ir.Kernel{}}
	derived := d.kernel(k, active, seeds)
	for i, p := range derived.Params {
		if slices.ContainsFunc(derived.Params[:i], func(q ir.Param) bool { return q.Name() == p.Name() }) {
			return nil, fmt.Errorf("kernel %s needs the name %s for a derivative; rename the parameter that it clashes with", k.Name, p.Name())
		}
	}
	return derived, nil
}

func lookup(k *ir.Kernel, name string) (place int, err error) {
	var names []string
	for i, p := range k.Params {
		switch names = append(names, p.Name()); {
		case p.Name() != name:
		case p.Field != nil && continuous(p.Field.Elem) || p.Scalar != nil && p.Scalar.Type.IsReal():
			return i, nil
		default:
			return 0, fmt.Errorf("cannot differentiate with respect to %s, which is neither a real scalar nor a real or complex field", name)
		}
	}
	return 0, fmt.Errorf("kernel %s has no parameter %s to differentiate by%s", k.Name, name, suggest.Hint(name, names))
}

func continuous(t ir.Type) bool { return t.Part().IsReal() }

// variant is a kernel with a choice of the parameters that have derivatives.
type variant struct {
	kernel *ir.Kernel
	active string
}

type deriver struct {
	wrt  []string
	made map[variant]*ir.Kernel
}

// kernel returns k with one more parameter for each that is active in each direction, in that order.
// In an entry point, seeds holds the scalars whose derivative is 1.
func (d *deriver) kernel(k *ir.Kernel, active [][]bool, seeds []*ir.Var) *ir.Kernel {
	key := variant{k, fmt.Sprint(active, seeds != nil)}
	if made := d.made[key]; made != nil {
		return made
	}
	derived := *k
	derived.Params = slices.Clone(k.Params)
	d.made[key] = &derived
	b := body{deriver: d}
	for n, name := range d.wrt {
		t := newTangents(name)
		if seeds != nil && seeds[n] != nil {
			t.vars[seeds[n]] = ir.Number(seeds[n].Type, 1)
		}
		for i, p := range k.Params {
			switch {
			case !active[n][i]:
			case p.Field != nil:
				derived.Params = append(derived.Params, ir.Param{Field: t.addField(p.Field)})
			default:
				derived.Params = append(derived.Params, ir.Param{Scalar: t.addVar(p.Scalar)})
			}
		}
		t.spread(k.Body)
		b.directions = append(b.directions, t)
	}
	derived.Body = b.block(k.Body)
	return &derived
}

// body derives the statements of one kernel.
type body struct {
	*deriver
	directions []*tangents
}

func (b body) block(stmts []ir.Stmt) []ir.Stmt {
	var result []ir.Stmt
	for _, s := range stmts {
		result = append(result, b.statement(s)...)
	}
	return result
}

func (b body) statement(s ir.Stmt) []ir.Stmt {
	result := []ir.Stmt{s}
	switch s := s.(type) {
	case *ir.Sweep:
		result[0] = b.sweep(s)
	case *ir.Call:
		result[0] = b.call(s)
	case *ir.Repeat:
		derived := *s
		derived.Body = b.block(s.Body)
		result[0] = &derived
	case *ir.If:
		result[0] = &ir.If{Cond: s.Cond, Then: b.block(s.Then), Else: b.block(s.Else), Pos: s.Pos}
	case *ir.Let:
		for _, t := range b.directions {
			if v := t.vars[s.Var]; v != nil {
				result = append(result, &ir.Let{Var: v.Var, Value: t.orZero(s.Value)})
			}
		}
	case *ir.Declare:
		for _, t := range b.directions {
			if f := t.fields[s.Field]; f != nil {
				result = append(result, &ir.Declare{Field: f, Scratch: s.Scratch})
			}
		}
	}
	return result
}

// sweep stores the derivatives in the same sweep, so that they too see the cells as they were before it.
func (b body) sweep(s *ir.Sweep) *ir.Sweep {
	derived := *s
	derived.Stores = slices.Clone(s.Stores)
	for _, t := range b.directions {
		for _, st := range s.Stores {
			if f := t.fields[st.Field]; f != nil && (!st.Accumulate || t.of(st.Value) != nil) {
				st.Field, st.Value = f, t.orZero(st.Value)
				derived.Stores = append(derived.Stores, st)
			}
		}
	}
	return &derived
}

func (b body) call(c *ir.Call) *ir.Call {
	derived := *c
	derived.Args = slices.Clone(c.Args)
	active := make([][]bool, len(b.directions))
	for n, t := range b.directions {
		for _, a := range c.Args {
			tangent := t.argument(a)
			if active[n] = append(active[n], tangent != ir.Arg{}); tangent != (ir.Arg{}) {
				derived.Args = append(derived.Args, tangent)
			}
		}
	}
	if len(derived.Args) > len(c.Args) {
		derived.Kernel = b.kernel(c.Kernel, active, nil)
	}
	return &derived
}
