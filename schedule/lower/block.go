package lower

import (
	"fmt"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Block collects the statements of one scope. Its methods take expression graphs, which may hold field
// loads, lazy arms and reductions, and emit what a plan needs to compute them. An expression that they
// return is ready for a plan, and must be used before the next store or assignment that it could see.
type Block struct {
	Stmts []loop.Stmt
	// Reducer, if set, is offered each group of reductions over the same ranges, as they were given, here
	// and in nested blocks. It returns their values, or nil to leave them to a serial loop.
	Reducer func(b *Block, group []*ir.Expr) []*ir.Expr

	parent *Block
	kept   map[*ir.Expr]*ir.Expr
	*function
}

// function is what the blocks of one function share.
type function struct {
	// root, if set, is the outermost block, where everything that depends only on sizes may go.
	root *Block
	// canon flattens loads, and makes equal nodes one.
	canon ir.Rewriter
	// written maps the canonical form of each reduction to the form in which it was given.
	written map[*ir.Expr]*ir.Expr
	// runs is set by [Block.SumInRuns].
	runs bool
	// lacksF64 says that the function is for a [Narrow] target's device.
	lacksF64 bool
}

// newFunction returns the outermost block of a function, in which flatten rewrites each node.
func newFunction(flatten func(*ir.Expr) *ir.Expr) *Block {
	f := &function{root: &Block{}, written: map[*ir.Expr]*ir.Expr{}}
	share, done := ir.Share(), map[*ir.Expr]*ir.Expr{nil: nil}
	f.canon = func(e *ir.Expr) *ir.Expr {
		c, ok := done[e]
		if !ok {
			c = share(flatten(f.canon.Operands(e)))
			done[e], done[c] = c, c
			if e.Op.IsReduction() && f.written[c] == nil {
				f.written[c] = e
			}
		}
		return c
	}
	f.root.function = f
	return f.root
}

// Nested returns an empty block inside b.
func (b *Block) Nested() *Block { return &Block{Reducer: b.Reducer, parent: b, function: b.function} }

// Emit appends finished statements.
func (b *Block) Emit(stmts ...loop.Stmt) { b.Stmts = append(b.Stmts, stmts...) }

// Comment appends a line for the reader.
func (b *Block) Comment(format string, args ...any) {
	b.Emit(&loop.Comment{Text: fmt.Sprintf(format, args...)})
}

// Value returns e, ready for a plan.
func (b *Block) Value(e *ir.Expr) *ir.Expr { return b.Values(e)[0] }

// Let computes e here and returns the variable that holds it. A constant is returned as it is, and so is
// a variable: use [Block.Variable] to copy one that will change.
func (b *Block) Let(name string, e *ir.Expr) *ir.Expr { return b.name(name, b.Value(e)) }

// name gives a finished expression a variable, unless it is trivial.
func (b *Block) name(name string, e *ir.Expr) *ir.Expr {
	if trivial(e) {
		return e
	}
	return b.define(name, e).Ref()
}

// trivial reports whether e needs no variable. A printer must see a constant shift or divisor as such, in vectors too.
func trivial(e *ir.Expr) bool {
	return e.Op == ir.OpConst || e.Op == ir.OpVar || e.Intrinsic == loop.Broadcast && e.Args[0].Op == ir.OpConst
}

// Variable returns a new variable that starts as e.
func (b *Block) Variable(name string, e *ir.Expr) *ir.Var { return b.define(name, b.Value(e)) }

func (b *Block) define(name string, e *ir.Expr) *ir.Var {
	v := &ir.Var{Name: name, Type: e.Type, Lanes: e.Lanes}
	if loop.IsPointer(e) {
		v.Role = ir.Pointer
	}
	b.Emit(&loop.Define{Var: v, Value: e})
	return v
}

// Assign changes v to e.
func (b *Block) Assign(v *ir.Var, e *ir.Expr) { b.Emit(&loop.Assign{Var: v, Value: b.Value(e)}) }

// Do evaluates e for its effect.
func (b *Block) Do(e *ir.Expr) {
	if e = b.Value(e); hasEffect(e) {
		b.Emit(&loop.Do{Expr: e})
	}
}

// Keep computes exprs here. From then on this block and those inside it reuse the results wherever an
// equal expression occurs, so nothing that they depend on may change.
func (b *Block) Keep(exprs ...*ir.Expr) {
	exprs = b.canon.List(exprs)
	for i, value := range b.Values(exprs...) {
		b.keep(exprs[i], b.name(nameFor(exprs[i]), value))
	}
}

func (b *Block) keep(e, value *ir.Expr) {
	if b.kept == nil {
		b.kept = map[*ir.Expr]*ir.Expr{}
	}
	b.kept[e] = value
}

func (b *Block) lookup(e *ir.Expr) *ir.Expr {
	for ; b != nil; b = b.parent {
		if value := b.kept[e]; value != nil {
			return value
		}
	}
	return nil
}

// If runs then under cond. A constant condition leaves no test.
func (b *Block) If(cond *ir.Expr, then func(*Block)) { b.IfElse(cond, then, func(*Block) {}) }

// IfElse runs then or otherwise. A constant condition leaves no test, and a nil one holds.
func (b *Block) IfElse(cond *ir.Expr, then, otherwise func(*Block)) {
	switch {
	case cond == nil || cond.Is(1):
		b.Emit(b.Build(then)...)
	case cond.Is(0):
		b.Emit(b.Build(otherwise)...)
	default:
		b.Emit(&loop.If{Cond: b.Value(cond), Then: b.Build(then), Else: b.Build(otherwise)})
	}
}

// Build returns the statements that fill gives a nested block, without emitting them.
func (b *Block) Build(fill func(*Block)) []loop.Stmt {
	nested := b.Nested()
	fill(nested)
	return nested.Stmts
}

// Range loops over r, and returns the loop for further settings. Bounds that read memory are read once.
func (b *Block) Range(r ir.Range, body func(*Block)) *loop.For {
	bounds := b.Values(r.Lo, r.Hi, r.Step)
	for i, name := range []string{"_end", "_step"} {
		if e := bounds[i+1]; e != nil && !cheap(e) {
			bounds[i+1] = b.name(r.Index.Name+name, e)
		}
	}
	f := &loop.For{Var: r.Index, Lo: bounds[0], Hi: bounds[1], Step: bounds[2], Body: b.Build(body)}
	b.Emit(f)
	return f
}

// cheap reports whether e may stand in a loop's test.
func cheap(e *ir.Expr) bool {
	return !ir.Contains(e, func(n *ir.Expr) bool {
		return !trivial(n) && n.Op != ir.OpAdd && n.Op != ir.OpSub && n.Op != ir.OpMul
	})
}

// Ranges nests a loop for each of ranges around body.
func (b *Block) Ranges(ranges []ir.Range, body func(*Block)) {
	if len(ranges) == 0 {
		body(b)
		return
	}
	b.Range(ranges[0], func(b *Block) { b.Ranges(ranges[1:], body) })
}

// For loops a new variable from lo to below hi. A nil step is 1.
func (b *Block) For(name string, lo, hi, step *ir.Expr, body func(b *Block, i *ir.Expr)) *loop.For {
	i := &ir.Var{Name: name, Type: lo.Type, Role: ir.Index}
	if step != nil && step.Is(1) {
		step = nil
	}
	return b.Range(ir.Range{Index: i, Lo: lo, Hi: hi, Step: step}, func(b *Block) { body(b, i.Ref()) })
}

// Array returns a pointer to n new cells: private ones, or ones that a work-group shares.
func (b *Block) Array(name string, t ir.Type, n int, shared bool) *ir.Expr {
	v := &ir.Var{Name: name, Type: t, Role: ir.Pointer}
	b.Emit(&loop.Array{Var: v, Len: n, Shared: shared})
	return v.Ref()
}

// Store writes value at pointer plus offset.
func (b *Block) Store(pointer, offset, value *ir.Expr) {
	all := b.Values(pointer, offset, value)
	b.Emit(&loop.Store{Pointer: all[0], Offset: all[1], Value: all[2]})
}

// Call calls a Host or Worker function made by [Builder.Function]. Each parameter is given its entry in
// args, or else the variable of the same identity.
func (b *Block) Call(f *loop.Func, args map[*ir.Var]*ir.Expr) {
	b.Emit(&loop.Call{Func: f, Args: b.arguments(f, args)})
}

// Launch queues a Device function, with arguments as for [Block.Call]. A nil count is 1.
func (b *Block) Launch(f *loop.Func, groups [3]*ir.Expr, args map[*ir.Var]*ir.Expr) {
	for i, n := range groups {
		if n == nil {
			groups[i] = ir.Int(1)
		}
	}
	b.Emit(&loop.Launch{Func: f, Groups: [3]*ir.Expr(b.Values(groups[:]...)), Args: b.arguments(f, args)})
}

func (b *Block) arguments(f *loop.Func, args map[*ir.Var]*ir.Expr) []*ir.Expr {
	all := make([]*ir.Expr, len(f.Params))
	for i, p := range f.Params {
		if all[i] = args[p]; all[i] == nil {
			all[i] = p.Ref()
		}
	}
	return b.Values(all...)
}
