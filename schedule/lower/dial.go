package lower

import "github.com/stencilc/stencilc/ir"

// dials are the numbers of a schedule that a plan takes as arguments.
type dials struct {
	params []*ir.Var
	values []int64
}

// Dial returns a number of the schedule that only host code reads. Where the plan is to have dials it is a
// parameter, so that schedules which differ in nothing else share their compiled code. One name has one number.
func (b *Builder) Dial(name string, n int) *ir.Expr {
	if b.dials == nil {
		return ir.Int(n)
	}
	for _, param := range b.dials.params {
		if param.Name == name {
			return param.Ref()
		}
	}
	param := &ir.Var{Name: name, Type: ir.I64, Role: ir.Size}
	b.dials.params, b.dials.values = append(b.dials.params, param), append(b.dials.values, int64(n))
	return param.Ref()
}

// hasCalls reports whether k needs Host functions besides Entry, which dials do not reach.
func hasCalls(k *ir.Kernel) bool {
	for s := range ir.Statements(k.Body) {
		if _, ok := s.(*ir.Call); ok {
			return true
		}
	}
	return false
}
