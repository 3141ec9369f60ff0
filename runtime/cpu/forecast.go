package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
)

// isSerial reports whether the integers among the argument slots show that plan uses one thread.
func isSerial(plan *loop.Plan, info *driver.Info, slots []uint64) bool {
	if info.Threads == 1 {
		return true
	}
	f := forecast{info: info, known: map[*ir.Var]ir.Value{}}
	for i, p := range plan.Entry.Params {
		if p.Role != ir.Pointer && !p.Type.IsReal() {
			f.known[p] = ir.Value{Int: int64(slots[i])}
		}
	}
	return f.function(plan.Entry)
}

// forecast follows a Host function as far as it can without the data.
type forecast struct {
	info  *driver.Info
	known map[*ir.Var]ir.Value
	// changing holds the variables that are assigned, and callers the functions that are being followed.
	changing map[*ir.Var]bool
	callers  []*loop.Func
}

func (f forecast) function(fn *loop.Func) (serial bool) {
	if slices.Contains(f.callers, fn) {
		return false
	}
	f.callers, f.changing = append(f.callers, fn), map[*ir.Var]bool{}
	for s := range loop.Statements(fn.Body) {
		if assign, ok := s.(*loop.Assign); ok {
			f.changing[assign.Var] = true
		}
	}
	return f.block(fn.Body)
}

func (f forecast) block(body []loop.Stmt) (serial bool) {
	return !slices.ContainsFunc(body, func(s loop.Stmt) bool { return !f.statement(s) })
}

func (f forecast) statement(s loop.Stmt) (serial bool) {
	switch s := s.(type) {
	case *loop.Define:
		if value, ok := f.value(s.Value); ok {
			f.known[s.Var] = value
		}
	case *loop.Parallel:
		threads, ok := f.value(s.Threads)
		return ok && threads.Int <= 1
	case *loop.For:
		return f.block(s.Body)
	case *loop.If:
		cond, ok := f.value(s.Cond)
		return (ok && cond.Int == 0 || f.block(s.Then)) && (ok && cond.Int != 0 || f.block(s.Else))
	case *loop.Call:
		return s.Func.Kind != loop.Host || f.call(s)
	}
	return true
}

func (f forecast) call(s *loop.Call) (serial bool) {
	callee := f
	callee.known = map[*ir.Var]ir.Value{}
	for i, arg := range s.Args {
		if value, ok := f.value(arg); ok {
			callee.known[s.Func.Params[i]] = value
		}
	}
	return callee.function(s.Func)
}

func (f forecast) value(e *ir.Expr) (ir.Value, bool) {
	value, err := ir.Eval(e, func(leaf *ir.Expr) (ir.Value, error) {
		if value, ok := f.known[leaf.Var]; ok && !f.changing[leaf.Var] {
			return value, nil
		}
		return f.info.Leaf(leaf)
	})
	return value, err == nil
}
