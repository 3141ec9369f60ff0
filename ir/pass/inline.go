package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// maxInlined is the number of statements to which inlining may let a kernel grow.
const maxInlined = 400

// inlineCalls puts the bodies of callees in the place of their calls, so that later passes see through them.
func inlineCalls(k *ir.Kernel, o Options) {
	total := length(k.Body)
	replaceEach(k, func(c *ir.Call, known facts) []ir.Stmt {
		callee := slices.Collect(ir.Statements(c.Kernel.Body))
		if slices.ContainsFunc(callee, is[*ir.Call]) { // it recurses, or has reached a limit itself
			return block(c)
		}
		if total+len(callee) > maxInlined {
			o.notef(c.Pos, "%s is called, not inlined: the kernel would pass %d statements", c.Kernel.Name, maxInlined)
			return block(c)
		}
		lets, values, fields := bind(c)
		if !keepsShapes(fields, ir.Substitute(values), after(known, lets)) {
			o.notef(c.Pos, "%s is called, not inlined: it sees a field under another shape", c.Kernel.Name)
			return block(c)
		}
		total += len(callee)
		return append(lets, instantiate(c.Kernel.Body, values, fields)...)
	})
}

// length counts the statements of body, at any depth.
func length(body []ir.Stmt) int { return len(slices.Collect(ir.Statements(body))) }

// bind returns what stands for each parameter and size of c's callee, and the lets that those need.
func bind(c *ir.Call) (lets []ir.Stmt, values map[*ir.Var]*ir.Expr, fields fieldMap) {
	values, fields = map[*ir.Var]*ir.Expr{}, fieldMap{}
	pass := func(v *ir.Var, value *ir.Expr, direct bool) {
		if !direct {
			l := let(v.Name, value)
			lets, value = append(lets, l), l.Var.Ref()
		}
		values[v] = value
	}
	for i, v := range c.Kernel.Sizes {
		pass(v, c.Sizes[i], !ir.AnyNode(isImpure, c.Sizes[i]))
	}
	for i, p := range c.Kernel.Params {
		if p.Field != nil {
			fields[p.Field] = c.Args[i].Field
		} else {
			pass(p.Scalar, c.Args[i].Value, len(c.Args[i].Value.Operands()) == 0 && !isImpure(c.Args[i].Value))
		}
	}
	return lets, values, fields
}

func keepsShapes(fields fieldMap, substitute ir.Rewriter, known facts) bool {
	for param, arg := range fields {
		if !slices.EqualFunc(substitute.List(param.Extents()), arg.Extents(), func(a, b *ir.Expr) bool {
			return known.Proves(ir.Compare(ir.OpEq, a, b))
		}) {
			return false
		}
	}
	return true
}
