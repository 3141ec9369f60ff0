package lower

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
)

// Lower emits a block of host statements.
func (b *Builder) Lower(body []ir.Stmt) { b.Scope(body, nil) }

// Scope emits body, and then calls end, if set, while body's declarations are still in scope.
func (b *Builder) Scope(body []ir.Stmt, end func(*Builder)) {
	b = b.In(b.Block) // what the block learns holds only to its end
	body = b.adjoined(body)
	for rest := body; len(rest) > 0; {
		n := b.chain(rest)
		if n == 0 {
			b.statement(rest[0])
			n, b.Facts = 1, b.Facts.After(rest[0])
		}
		rest = rest[n:]
	}
	if end != nil {
		end(b)
	}
	for _, s := range body {
		if _, declares := s.(*ir.Declare); declares {
			b.Emit(&loop.Release{})
		}
	}
}

func (b *Builder) statement(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Sweep:
		b.sweep(s)
	case *ir.Let:
		b.Emit(&loop.Define{Var: s.Var, Value: b.Value(s.Value)})
		b.check(s.Value)
		if s.Var.Type != ir.Bool && !ir.Contains(s.Value, func(e *ir.Expr) bool { return e.Op == ir.OpLoad || e.Op == ir.OpFault }) {
			b.lets[s.Var] = b.expand(s.Value)
		}
	case *ir.Declare:
		b.declare(s)
	case *ir.Repeat:
		b.loop(s)
	case *ir.If:
		branch := func(cond *ir.Expr, body []ir.Stmt) func(*Block) {
			return func(block *Block) {
				inner := b.In(block)
				inner.Facts = b.Facts.Branch(cond)
				inner.Lower(body)
			}
		}
		b.IfElse(b.Checked(s.Cond), branch(s.Cond, s.Then), branch(ir.Not(s.Cond), s.Else))
	case *ir.Call:
		b.call(s)
	case *ir.Assert:
		b.If(ir.Not(b.Checked(s.Cond)), func(b *Block) { b.Emit(&loop.Fail{Fault: s.Fault, Value: b.Value(s.Value)}) })
	case *ir.Swap:
		b.Emit(&loop.Swap{A: b.Pointer(s.A), B: b.Pointer(s.B)})
		b.Assign(s.Odd, ir.Not(s.Odd.Ref()))
	}
}

// check stops the plan here if evaluating one of exprs has reported a fault.
func (b *Builder) check(exprs ...*ir.Expr) {
	for _, e := range exprs {
		if CanFault(e) {
			b.Emit(&loop.Poll{})
			return
		}
	}
}

// Checked returns e, having stopped the plan if evaluating it reports a fault.
func (b *Builder) Checked(e *ir.Expr) *ir.Expr {
	if !CanFault(e) {
		return e
	}
	value := b.Let(nameFor(e), e)
	b.check(e)
	return value
}

func (b *Builder) declare(d *ir.Declare) {
	f := d.Field
	clearer, clears := b.target.(Clearer)
	clears = clears && !d.Scratch && f.Cells().Op != ir.OpConst
	b.Emit(&loop.Alloc{Var: b.Pointer(f), Extents: b.Values(f.Extents()...), Zero: !d.Scratch && !clears, Like: b.alike(f)})
	if clears {
		clearer.Clear(b, f)
	}
}

// alike returns the pointer of a parameter with f's type and shape, beside which f is likely to be swept.
func (b *Builder) alike(f *ir.Field) *ir.Var {
	for _, p := range b.params {
		if p.Field != nil && p.Field.Elem == f.Elem && ir.Equal(p.Field.Cells(), f.Cells()) {
			return b.Pointer(p.Field)
		}
	}
	return nil
}

func (b *Builder) sweep(s *ir.Sweep) {
	if b.hazardFree[s] {
		b.target.Sweep(b, s)
		b.check(s.Exprs()...)
		return
	}
	staged := pass.Stage(s, b.Facts)
	for s := range ir.Statements(staged) {
		if sweep, ok := s.(*ir.Sweep); ok {
			b.hazardFree[sweep] = true
		}
	}
	b.Lower(staged)
}

func (b *Builder) loop(r *ir.Repeat) {
	checks, r := splitChecks(r)
	if checks != nil {
		quiet := b.In(b.Block)
		quiet.Outermost = false
		quiet.Repeat(checks)
	}
	b.scan(r, func(b *Builder) {
		if !b.target.Loop(b, r) {
			b.Rotated(r, (*Builder).Repeat)
		}
	})
}

// Rotated gives r's fields the second buffers that they need, and calls lower with the loop that is left.
func (b *Builder) Rotated(r *ir.Repeat, lower func(*Builder, *ir.Repeat)) {
	before, rotating, after := pass.Rotate(r, b.Facts)
	b.Scope(before, func(b *Builder) {
		lower(b, rotating)
		b.Lower(after)
	})
}

// Inside returns the builder for the body of r, which emits into block.
func (b *Builder) Inside(r *ir.Repeat, block *Block) *Builder {
	inner := b.In(block)
	inner.Facts, inner.Runs, inner.Outermost = b.Facts.Loop(r), ir.Mul(b.Runs, r.Count()), false
	inner.loops++
	inner.counters = append(slices.Clip(b.counters), r.Range)
	inner.outerLoop = cmp.Or(b.outerLoop, r)
	return inner
}

// Repeat emits r as a loop on the host.
func (b *Builder) Repeat(r *ir.Repeat) {
	steps := r.Range
	steps.Lo, steps.Hi = b.Checked(r.Lo), b.Checked(r.Hi)
	poll := &loop.Poll{}
	if b.plan.Kernel.Normal { // a part of a split kernel, whose schedule is reported for its first round of steps
		b.lets[r.Index] = b.expand(r.Lo)
	}
	if b.Outermost {
		steps.Lo, steps.Hi = b.Let("first", steps.Lo), b.Let("end", steps.Hi)
		poll.Done, poll.Total = ir.Sub(r.Index.Ref(), steps.Lo), ir.Sub(steps.Hi, steps.Lo)
		if r.Down {
			poll.Done = ir.Sub(ir.Plus(steps.Hi, -1), r.Index.Ref())
		}
	}
	b.Range(steps, func(block *Block) {
		inner := b.Inside(r, block)
		inner.Emit(poll)
		var done *ir.Expr
		inner.Scope(r.Body, func(b *Builder) {
			if r.Until != nil {
				done = b.Let("done", b.Checked(r.Until))
			}
		})
		if done != nil {
			inner.If(done, func(b *Block) { b.Emit(&loop.Break{}) })
		}
	}).Down = r.Down
}

func (b *Builder) call(c *ir.Call) {
	var args []*ir.Expr
	for _, a := range c.Args {
		if a.Field != nil {
			args = append(args, b.Pointer(a.Field).Ref())
		} else {
			args = append(args, b.Checked(a.Value))
		}
	}
	if args = b.Values(append(args, c.Sizes...)...); c.Kernel.Message {
		b.Emit(&loop.Do{Expr: loop.Intrinsic(loop.Message, ir.Void, 0, args...)})
		return
	}
	b.Emit(&loop.Call{Func: b.kernel(c.Kernel), Args: args, TooDeep: ir.CallTooDeep(c.Pos, c.Kernel)})
}
