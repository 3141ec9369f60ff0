package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// splitComplex replaces each complex value by its two parts.
func splitComplex(k *ir.Kernel, _ Options) {
	c := &splitter{
		fields: fieldMap{}, vars: map[*ir.Var]parts{}, tables: map[*ir.Table][2]*ir.Table{},
		reals: map[*ir.Expr]*ir.Expr{}, pairs: map[*ir.Expr]parts{},
		involved: containing(func(e *ir.Expr) bool { return e.Type.IsComplex() }), faults: containing(ir.IsFault),
	}
	var params []ir.Param
	for _, p := range k.Params {
		switch {
		case p.Field != nil:
			params = append(params, ir.Param{Field: c.field(p.Field)})
		case p.Scalar.Type.IsComplex():
			z := c.variable(p.Scalar)
			params = append(params, ir.Param{Scalar: z.re.Var}, ir.Param{Scalar: z.im.Var})
		default:
			params = append(params, p)
		}
	}
	k.Params = params
	replaceEach(k, c.statement)
}

type splitter struct {
	fields           fieldMap
	vars             map[*ir.Var]parts
	tables           map[*ir.Table][2]*ir.Table
	reals            map[*ir.Expr]*ir.Expr
	pairs            map[*ir.Expr]parts
	involved, faults func(*ir.Expr) bool
}

func (c *splitter) field(f *ir.Field) *ir.Field {
	if f.Elem.IsComplex() {
		c.fields[f] = reshaped(f, append(f.Extents(), ir.Int(2)))
		c.fields[f].Elem = f.Elem.Part()
	}
	return c.fields.of(f)
}

func (c *splitter) variable(v *ir.Var) parts {
	part := func(suffix string, value func(ir.Value) float64) *ir.Expr {
		p := &ir.Var{Name: v.Name + suffix, Type: v.Type.Part(), Role: v.Role, Pos: v.Pos}
		if v.Default != nil {
			p.Default = &ir.Value{Re: value(*v.Default)}
		}
		return p.Ref()
	}
	c.vars[v] = parts{part("_re", realPart), part("_im", imaginaryPart)}
	return c.vars[v]
}

func realPart(v ir.Value) float64 { return v.Re }

func imaginaryPart(v ir.Value) float64 { return v.Im }

func (c *splitter) statement(s ir.Stmt, _ facts) []ir.Stmt {
	switch s := s.(type) {
	case *ir.Declare:
		return block(&ir.Declare{Field: c.field(s.Field), Scratch: s.Scratch})
	case *ir.Let:
		if s.Var.Type.IsComplex() {
			value, v := c.split(s.Value), c.variable(s.Var)
			return block(&ir.Let{Var: v.re.Var, Value: value.re}, &ir.Let{Var: v.im.Var, Value: value.im})
		}
	case *ir.Call:
		call := clone(s)
		call.Args = nil
		for _, a := range s.Args {
			if a.Field != nil {
				call.Args = append(call.Args, ir.Arg{Field: c.fields.of(a.Field)})
				continue
			}
			for _, part := range c.list(a.Value) {
				call.Args = append(call.Args, ir.Arg{Value: part})
			}
		}
		return block(mapExprs(call, c.real))
	case *ir.Sweep:
		return block(c.sweep(s))
	}
	return block(mapExprs(s, c.real))
}

func (c *splitter) sweep(s *ir.Sweep) *ir.Sweep {
	result := withStores(s, nil)
	result.Values = nil
	for _, e := range s.Values {
		result.Values = append(result.Values, c.list(e)...)
	}
	for _, st := range s.Stores {
		for i, value := range c.list(st.Value) {
			part := st
			if part.Value = value; st.Field.Elem.IsComplex() {
				part.Field, part.Subs = c.fields[st.Field], append(slices.Clip(st.Subs), ir.Int(i))
			}
			result.Stores = append(result.Stores, part)
		}
	}
	return ir.Rewriter(c.real).Sweep(result)
}

// list returns the parts of a complex e, and any other e alone.
func (c *splitter) list(e *ir.Expr) []*ir.Expr {
	if !e.Type.IsComplex() {
		return []*ir.Expr{e}
	}
	z := c.split(e)
	return []*ir.Expr{z.re, z.im}
}

// real rewrites e, whose own type is not complex.
func (c *splitter) real(e *ir.Expr) *ir.Expr {
	if !c.involved(e) {
		return e
	}
	if c.reals[e] == nil {
		if len(e.Args) > 0 && e.Args[0].Type.IsComplex() {
			c.reals[e] = like(e, c.ofComplex(e, c.split(e.Args[0])))
		} else {
			c.reals[e] = ir.Rewriter(c.real).Operands(e)
		}
	}
	return c.reals[e]
}

// ofComplex returns the result of e, which is not complex, from its first argument z.
func (c *splitter) ofComplex(e *ir.Expr, z parts) *ir.Expr {
	switch e.Op {
	case ir.OpAbs:
		return z.abs()
	case ir.OpEq:
		return z.equals(c.split(e.Args[1]))
	case ir.OpNe:
		return ir.Not(z.equals(c.split(e.Args[1])))
	case ir.OpIm:
		z.re, z.im = z.im, z.re
	}
	if e.Type == ir.Bool {
		return ir.Not(z.equals(z.constant(0)))
	}
	if c.faults(z.im) {
		z.re = sequence(z.im, z.re)
	}
	return ir.Convert(e.Type, z.re)
}

func (c *splitter) split(e *ir.Expr) parts {
	z, ok := c.pairs[e]
	if !ok {
		if z = c.compute(e); e.Name != "" {
			z = parts{like(e.Named(e.Name+"_re"), z.re), like(e.Named(e.Name+"_im"), z.im)}
		}
		c.pairs[e] = z
	}
	return z
}

func (c *splitter) compute(e *ir.Expr) parts {
	t := e.Type.Part()
	var args []*ir.Expr // those that are not complex
	var z []parts
	for _, a := range e.Args {
		if a.Type.IsComplex() {
			z = append(z, c.split(a))
		} else {
			args = append(args, c.real(a))
		}
	}
	switch e.Op {
	case ir.OpConst:
		return parts{realConst(t, e.Value.Re), realConst(t, e.Value.Im)}
	case ir.OpVar:
		return c.vars[e.Var]
	case ir.OpLoad:
		f := c.fields[e.Field]
		return parts{f.At(append(slices.Clip(args), ir.Int(0))...), f.At(append(args, ir.Int(1))...)}
	case ir.OpLookup:
		tables := c.table(e.Table)
		return parts{&ir.Expr{Op: e.Op, Type: t, Table: tables[0], Args: args}, &ir.Expr{Op: e.Op, Type: t, Table: tables[1], Args: args}}
	case ir.OpFault:
		fault := e.With(args...)
		fault.Type = t
		return parts{fault, fault}
	case ir.OpSelect:
		return choose(args[0], z[0], z[1])
	case ir.OpCplx:
		return parts{args[0], args[1]}
	case ir.OpCis:
		return cis(args[0])
	case ir.OpConvert:
		if len(z) == 0 {
			return parts{ir.Convert(t, args[0]), zeroOf(t)}
		}
		return z[0].as(t)
	case ir.OpSum, ir.OpProduct:
		return z[0].reduce(e.Op, ir.Rewriter(c.real).Ranges(e.Ranges))
	case ir.OpPow:
		return c.power(e, z, args)
	}
	return complexFunction(e.Op, z[0], z[len(z)-1])
}

func (c *splitter) power(e *ir.Expr, z []parts, args []*ir.Expr) parts {
	t := e.Type.Part()
	switch n, fixed := exponent(e); {
	case fixed && 1 <= n && n <= 2*maxPower:
		return power(z[0], n, parts.times)
	case fixed && -2*maxPower <= n && n <= -1:
		return z[0].constant(1).over(power(z[0], -n, parts.times))
	case len(args) > 0:
		z = append(z, parts{ir.Convert(ir.F64, args[0]), zeroOf(ir.F64)})
	}
	return z[0].as(ir.F64).pow(z[1].as(ir.F64)).as(t)
}

func (c *splitter) table(t *ir.Table) [2]*ir.Table {
	part := func(suffix string, of func(ir.Value) float64) *ir.Table {
		p := &ir.Table{Name: t.Name + suffix, Elem: t.Elem.Part(), Shape: t.Shape}
		for _, v := range t.Values {
			p.Values = append(p.Values, ir.Value{Re: of(v)})
		}
		return p
	}
	if _, ok := c.tables[t]; !ok {
		c.tables[t] = [2]*ir.Table{part("_re", realPart), part("_im", imaginaryPart)}
	}
	return c.tables[t]
}
