package flow

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Callee returns the function that s calls or launches and its arguments, or nil.
func Callee(s loop.Stmt) (*loop.Func, []*ir.Expr) {
	switch s := s.(type) {
	case *loop.Call:
		return s.Func, s.Args
	case *loop.Launch:
		return s.Func, s.Args
	}
	return nil, nil
}

// Funcs lists the functions that the plan's entry reaches, in the plan's order.
func Funcs(plan *loop.Plan) []*loop.Func {
	reached := map[*loop.Func]bool{nil: true}
	var visit func(f *loop.Func)
	visit = func(f *loop.Func) {
		reached[f] = true
		for s := range loop.Statements(f.Body) {
			if callee, _ := Callee(s); !reached[callee] {
				visit(callee)
			}
		}
	}
	visit(plan.Entry)
	return slices.DeleteFunc(slices.Clone(plan.Funcs), func(f *loop.Func) bool { return !reached[f] })
}

// Nested reports whether body calls a Host function. If an entry does, its plan counts the depth of calls.
func Nested(body []loop.Stmt) bool {
	for s := range loop.Statements(body) {
		if call, ok := s.(*loop.Call); ok && call.Func.Kind == loop.Host {
			return true
		}
	}
	return false
}

// Evaluates reports whether body, or a Worker that it calls, holds an expression that satisfies match.
func Evaluates(body []loop.Stmt, match func(*ir.Expr) bool) bool {
	for e := range loop.Exprs(body) {
		if match(e) {
			return true
		}
	}
	for s := range loop.Statements(body) {
		if call, ok := s.(*loop.Call); ok && call.Func.Kind == loop.Worker && Evaluates(call.Func.Body, match) {
			return true
		}
	}
	return false
}

// NeedsContext reports whether body reports a fault or asks about the machine.
func NeedsContext(body []loop.Stmt) bool {
	return Evaluates(body, func(e *ir.Expr) bool {
		return e.Op == ir.OpFault || e.Intrinsic == loop.ThreadLimit || e.Intrinsic == loop.CacheBytes
	})
}

// Roots lists the variables from which the address e may be computed. It is empty if e is no address.
func Roots(e *ir.Expr) []*ir.Var {
	switch {
	case !loop.IsPointer(e):
		return nil
	case e.Op == ir.OpAddress:
		return Roots(e.Args[0])
	case e.Op == ir.OpSelect:
		return append(Roots(e.Args[1]), Roots(e.Args[2])...)
	}
	return []*ir.Var{e.Var}
}

// Written returns the pointers through which the plan may change a cell, at once or by way of another pointer.
func Written(plan *loop.Plan) Set {
	sources := map[*ir.Var][]*ir.Var{}
	flows := func(to *ir.Var, from *ir.Expr) { sources[to] = append(sources[to], Roots(from)...) }
	var pending []*ir.Var
	for _, f := range plan.Funcs {
		for s := range loop.Statements(f.Body) {
			switch s := s.(type) {
			case *loop.Define:
				flows(s.Var, s.Value)
			case *loop.Assign:
				flows(s.Var, s.Value)
			case *loop.Swap:
				flows(s.A, s.B.Ref())
				flows(s.B, s.A.Ref())
			case *loop.Store:
				pending = append(pending, Roots(s.Pointer)...)
			case *loop.Array, *loop.Alloc:
				pending = append(pending, loop.Defined(s))
			}
			callee, args := Callee(s)
			for i, a := range args {
				flows(callee.Params[i], a)
			}
		}
		for e := range loop.Exprs(f.Body) {
			switch e.Intrinsic {
			case loop.Claim, loop.Publish, loop.StoreLanes, loop.Stream, loop.Message:
				pending = append(pending, Roots(e.Args[0])...)
			}
		}
	}
	written := Set{}
	for i := 0; i < len(pending); i++ {
		if v := pending[i]; !written[v] {
			written[v] = true
			pending = append(pending, sources[v]...)
		}
	}
	return written
}
