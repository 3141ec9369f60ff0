package golang

import (
	"slices"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// window(pointer, offset, n) is the slice of n cells from pointer plus offset.
const window ir.Intrinsic = "window"

// hoistChecks returns body with the bounds checks of its innermost loops moved out of them. Each run of
// cells that such a loop walks along becomes a slice as long as the loop, which Go's compiler can see.
func hoistChecks(body []loop.Stmt) []loop.Stmt {
	body = slices.Clone(body)
	for i, s := range body {
		body[i] = flow.MapBlocks(s, hoistChecks)
		if s, ok := s.(*loop.For); ok && isRowLoop(s) {
			body[i] = overRows(s)
		}
	}
	return body
}

func isRowLoop(s *loop.For) bool {
	for inner := range loop.Statements(s.Body) {
		switch inner.(type) {
		case *loop.Comment, *loop.Define, *loop.Assign, *loop.Store, *loop.Do, *loop.If:
		default:
			return false
		}
	}
	return !s.Down && (s.Step == nil || s.Step.Is(1)) && !flow.HasEffect(s.Lo) && !flow.HasEffect(s.Hi)
}

// rows finds the runs of cells that a loop walks along.
type rows struct {
	x, first, n, i *ir.Var
	// varying holds the variables that the loop defines or assigns, and values those that are sums.
	varying flow.Set
	values  map[*ir.Var]*ir.Expr
	windows []*loop.Define
}

func overRows(s *loop.For) loop.Stmt {
	number := func(name string) *ir.Var { return &ir.Var{Name: name, Type: ir.I64} }
	r := &rows{x: s.Var, first: number("first"), n: number("n"), i: number("i"), varying: flow.Assigned(s.Body), values: map[*ir.Var]*ir.Expr{}}
	for inner := range loop.Statements(s.Body) {
		if d, ok := inner.(*loop.Define); ok {
			if d.Var.Type == ir.I64 && d.Var.Role != ir.Pointer && !r.varying[d.Var] && flow.IsArithmetic(d.Value) {
				r.values[d.Var] = ir.Substitute(r.values)(d.Value)
			}
			r.varying[d.Var] = true
		}
	}
	for _, inner := range s.Body { // only what every pass does may be checked ahead
		if store, ok := inner.(*loop.Store); ok {
			r.collect(loop.At(store.Pointer, store.Offset))
		}
		for _, e := range loop.ExprsOf(inner) {
			r.collect(e)
		}
	}
	if len(r.windows) == 0 {
		return s
	}
	var then []loop.Stmt
	for _, w := range r.windows {
		then = append(then, w)
	}
	x := &loop.Define{Var: s.Var, Value: ir.Add(r.first.Ref(), r.i.Ref())}
	then = append(then, &loop.For{Var: r.i, Lo: ir.Int(0), Hi: r.n.Ref(), Body: slices.Insert(r.rewrite(s.Body), 0, loop.Stmt(x))})
	return &loop.If{Cond: ir.New(ir.OpLt, ir.Bool, s.Lo, s.Hi), Then: slices.Insert[[]loop.Stmt, loop.Stmt](then, 0,
		&loop.Define{Var: r.first, Value: s.Lo}, &loop.Define{Var: r.n, Value: ir.Sub(s.Hi, s.Lo)})}
}

func (r *rows) collect(e *ir.Expr) {
	if value := r.windowOf(e); value != nil && r.find(value) == nil {
		v := &ir.Var{Name: e.Args[0].Var.Name + "Row", Type: e.Type, Role: ir.Pointer}
		r.windows = append(r.windows, &loop.Define{Var: v, Value: value})
	}
	for i, arg := range e.Args {
		if i == 0 || !e.Op.IsLazy() {
			r.collect(arg)
		}
	}
}

// windowOf returns the cells that e reads in the whole loop, if it reads the next one in each pass.
func (r *rows) windowOf(e *ir.Expr) *ir.Expr {
	if e.Op != ir.OpAt || e.Args[0].Op != ir.OpVar || r.varying[e.Args[0].Var] {
		return nil
	}
	stride, rest, ok := ir.LinearOf(ir.Substitute(r.values)(e.Args[1])).Split(r.x)
	start := ir.Add(r.first.Ref(), rest.Expr())
	varies := func(n *ir.Expr) bool { return r.varying[n.Var] || n.Op >= ir.OpFault }
	if !ok || stride != 1 || ir.Contains(start, varies) {
		return nil
	}
	return loop.Intrinsic(window, e.Type, 0, e.Args[0], start, r.n.Ref())
}

func (r *rows) find(value *ir.Expr) *ir.Var {
	for _, w := range r.windows {
		if ir.Equal(w.Value, value) {
			return w.Var
		}
	}
	return nil
}

func (r *rows) rewrite(body []loop.Stmt) []loop.Stmt {
	through := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if row := r.find(r.windowOf(e)); row != nil {
			return loop.At(row.Ref(), r.i.Ref())
		}
		return e
	})
	body = slices.Clone(body)
	for i, s := range body {
		switch s := s.(type) {
		case *loop.Define:
			body[i] = &loop.Define{Var: s.Var, Value: through(s.Value)}
		case *loop.Assign:
			body[i] = &loop.Assign{Var: s.Var, Value: through(s.Value)}
		case *loop.Do:
			body[i] = &loop.Do{Expr: through(s.Expr)}
		case *loop.If:
			body[i] = &loop.If{Cond: through(s.Cond), Then: r.rewrite(s.Then), Else: r.rewrite(s.Else)}
		case *loop.Store:
			cell := through(loop.At(s.Pointer, s.Offset))
			body[i] = &loop.Store{Pointer: cell.Args[0], Offset: cell.Args[1], Value: through(s.Value)}
		}
	}
	return body
}
