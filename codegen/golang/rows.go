package golang

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

const (
	// window(pointer, offset, n) is the slice of n cells from pointer plus offset.
	window ir.Intrinsic = "window"
	// view(window, offset, n) is the array of n cells from offset, for a constant n. Nothing checks that they lie in the window.
	view ir.Intrinsic = "view"
)

// farthest is how many cells apart two subscripts may be to share a window.
const farthest = 256

// hoistChecks returns body with the bounds checks of its innermost loops moved out of them. Each run of
// cells that such a loop walks along becomes a slice, which is checked once. Neighbours share one, which saves registers.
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
	step, fixed := cmp.Or(s.Step, ir.Int(1)).Int()
	return fixed && (step == 1 || !s.Down && step <= farthest) && !flow.HasEffect(s.Lo) && !flow.HasEffect(s.Hi)
}

// run is the cells of a pointer that a loop walks along: in pass i, those from start + stride*i + lo to that + hi.
type run struct {
	pointer        *ir.Var
	start          *ir.Expr
	stride, lo, hi int64
	// window has all of them, and view those of one pass.
	window, view *ir.Var
}

// rows finds the runs of cells that a loop walks along. In pass i of n, x is first + step*i.
type rows struct {
	x, first, n, i *ir.Var
	step           int64
	// varying holds the variables that change from pass to pass, and values the loop's own that are sums.
	varying flow.Set
	values  map[*ir.Var]*ir.Expr
	runs    []*run
}

func overRows(s *loop.For) loop.Stmt {
	number := func(name string) *ir.Var { return &ir.Var{Name: name, Type: ir.I64} }
	fixed, assigned := invariantsOf(s), flow.Assigned(s.Body)
	r := &rows{x: s.Var, first: number("first"), n: number("n"), i: number("i"), varying: fixed.varying, values: map[*ir.Var]*ir.Expr{}}
	r.step, _ = cmp.Or(s.Step, ir.Int(1)).Int()
	body := fixed.definitions(s.Body)
	for inner := range loop.Statements(slices.Concat(fixed.before, body)) {
		if d, ok := inner.(*loop.Define); ok && d.Var.Type == ir.I64 && d.Var.Role != ir.Pointer && !assigned[d.Var] && flow.IsArithmetic(d.Value) {
			r.values[d.Var] = ir.Substitute(r.values)(d.Value)
		}
	}
	for _, inner := range body { // only what every pass does may be checked ahead
		if store, ok := inner.(*loop.Store); ok {
			r.collect(loop.At(store.Pointer, store.Offset))
		}
		for _, e := range loop.ExprsOf(inner) {
			r.collect(e)
		}
	}
	if len(r.runs) == 0 {
		return s
	}
	passes := ir.Div(ir.Plus(ir.Sub(s.Hi, s.Lo), r.step-1), ir.Int(r.step))
	before := []loop.Stmt{&loop.Define{Var: r.first, Value: s.Lo}, &loop.Define{Var: r.n, Value: passes}}
	pass := []loop.Stmt{&loop.Define{Var: s.Var, Value: ir.Add(r.first.Ref(), ir.Mul(ir.Int(r.step), r.i.Ref()))}}
	for _, c := range r.runs {
		width, t := c.hi-c.lo+1, c.pointer.Type
		length := ir.Plus(ir.Mul(ir.Int(c.stride), r.n.Ref()), width-c.stride)
		c.window = &ir.Var{Name: c.pointer.Name + "Row", Type: t, Role: ir.Pointer}
		before = append(before, &loop.Define{Var: c.window, Value: loop.Intrinsic(window, t, 0, c.pointer.Ref(), ir.Plus(c.start, c.lo), length)})
		if c.stride > 1 || width > 1 { // or else Go's compiler sees that pass i is inside
			c.view = &ir.Var{Name: c.pointer.Name + "Near", Type: t, Role: ir.Pointer}
			pass = append(pass, &loop.Define{Var: c.view, Value: loop.Intrinsic(view, t, 0, c.window.Ref(), ir.Mul(ir.Int(c.stride), r.i.Ref()), ir.Int(width))})
		}
	}
	r.varying[r.i] = true
	body = fixed.parts(rewrite(body, ir.Rewrite(func(e *ir.Expr) *ir.Expr { return r.eager(r.through(e)) })))
	row := &loop.For{Var: r.i, Lo: ir.Int(0), Hi: r.n.Ref(), Down: s.Down, Body: append(pass, body...)}
	return &loop.If{Cond: ir.New(ir.OpLt, ir.Bool, s.Lo, s.Hi), Then: slices.Concat(fixed.before, before, []loop.Stmt{row})}
}

func (r *rows) collect(e *ir.Expr) {
	if own := r.runOf(e); own != nil {
		if shared := r.find(own, farthest); shared != nil {
			shared.lo, shared.hi = min(shared.lo, own.lo), max(shared.hi, own.hi)
		} else {
			r.runs = append(r.runs, own)
		}
	}
	for i, arg := range e.Args {
		if i == 0 || !e.Op.IsLazy() {
			r.collect(arg)
		}
	}
}

// runOf returns the cells that e reads in the whole loop, if it moves on by a few in each pass.
func (r *rows) runOf(e *ir.Expr) *run {
	if e.Op != ir.OpAt || e.Args[0].Op != ir.OpVar || r.varying[e.Args[0].Var] {
		return nil
	}
	stride, rest, ok := ir.LinearOf(ir.Substitute(r.values)(e.Args[1])).Split(r.x)
	start := ir.Linear{Terms: []ir.Term{{Coef: stride, Atom: r.first.Ref()}}}.Add(ir.Linear{Terms: rest.Terms}).Expr()
	varies := func(n *ir.Expr) bool { return r.varying[n.Var] || n.Op >= ir.OpFault }
	if !ok || stride < 1 || stride > farthest || rest.Const != int64(int32(rest.Const)) || ir.Contains(start, varies) {
		return nil
	}
	return &run{pointer: e.Args[0].Var, start: start, stride: stride * r.step, lo: rest.Const, hi: rest.Const}
}

// find returns the run that misses the cells of own by no more than slack.
func (r *rows) find(own *run, slack int64) *run {
	for _, c := range r.runs {
		if distance, ok := ir.Distance(c.start, own.start); ok && distance == 0 && c.pointer == own.pointer && c.lo-slack <= own.lo && own.hi <= c.hi+slack {
			return c
		}
	}
	return nil
}

// through returns e as a cell of a run, if one has it.
func (r *rows) through(e *ir.Expr) *ir.Expr {
	own := r.runOf(e)
	if own == nil {
		return e
	}
	switch c := r.find(own, 0); {
	case c == nil:
		return e
	case c.view == nil:
		return loop.At(c.window.Ref(), r.i.Ref())
	default:
		return loop.At(c.view.Ref(), ir.Int(own.lo-c.lo))
	}
}

// eager returns a && b as a & b, and likewise for ||, if b is cheap, safe and about data. A branch on data is often mispredicted.
func (r *rows) eager(e *ir.Expr) *ir.Expr {
	op, isLazy := map[ir.Op]ir.Op{ir.OpAndAlso: ir.OpAnd, ir.OpOrElse: ir.OpOr}[e.Op]
	isData := func(n *ir.Expr) bool { return n.Op == ir.OpAt || n.Type != ir.I64 && n.Type != ir.Bool }
	if !isLazy || ir.Contains(e.Args[1], r.dear) || !ir.Contains(e.Args[1], isData) {
		return e
	}
	return ir.New(op, ir.Bool, e.Args...)
}

func (r *rows) dear(e *ir.Expr) bool {
	if e.Op == ir.OpAt {
		return !slices.ContainsFunc(r.runs, func(c *run) bool { return e.Args[0].Op == ir.OpVar && e.Args[0].Var == cmp.Or(c.view, c.window) })
	}
	cheap := []ir.Op{ir.OpConst, ir.OpVar, ir.OpConvert, ir.OpNot, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpAnd, ir.OpOr}
	return !e.Op.IsComparison() && !slices.Contains(cheap, e.Op)
}

// rewrite applies through to the expressions of a row loop's body.
func rewrite(body []loop.Stmt, through ir.Rewriter) []loop.Stmt {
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
			body[i] = &loop.If{Cond: through(s.Cond), Then: rewrite(s.Then, through), Else: rewrite(s.Else, through)}
		case *loop.Store:
			cell := through(loop.At(s.Pointer, s.Offset))
			body[i] = &loop.Store{Pointer: cell.Args[0], Offset: cell.Args[1], Value: through(s.Value)}
		}
	}
	return body
}
