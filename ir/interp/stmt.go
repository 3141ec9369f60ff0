package interp

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// block compiles body, followed by whatever last compiles in its scope.
func (p *procedure) block(body []ir.Stmt, last func() func()) func() {
	var steps []func()
	var locals []*array
	for _, s := range body {
		steps = append(steps, p.statement(s))
		if d, ok := s.(*ir.Declare); ok {
			locals = append(locals, p.arrays[d.Field])
		}
	}
	if last != nil {
		steps = append(steps, last())
	}
	for _, a := range locals {
		steps = append(steps, func() { a.Bytes = nil })
	}
	return sequence(steps)
}

func (p *procedure) statement(s ir.Stmt) func() {
	switch s := s.(type) {
	case *ir.Sweep:
		return p.sweep(s)
	case *ir.Let:
		v, value := p.variable(s.Var), p.scalar(s.Value)
		return func() { *v = value() }
	case *ir.Declare:
		a := p.declareArray(s.Field)
		return func() { a.allocate(s.Scratch) }
	case *ir.Repeat:
		return p.repeat(s)
	case *ir.If:
		return branch(p.scalar(s.Cond), p.block(s.Then, nil), p.block(s.Else, nil))
	case *ir.Call:
		return p.call(s)
	case *ir.Assert:
		var value []code
		if s.Value != nil {
			value = append(value, p.scalar(s.Value))
		}
		return branch(p.scalar(s.Cond), func() {}, func() { check(report(s.Fault, value...)) })
	case *ir.Swap:
		return p.swap(s)
	}
	panic(stopped{fmt.Errorf("internal error: the interpreter cannot run a %T", s)})
}

func branch(cond code, then, otherwise func()) func() {
	return func() {
		if cond().Int != 0 {
			then()
		} else {
			otherwise()
		}
	}
}

func (p *procedure) repeat(s *ir.Repeat) func() {
	passes, counter, top := spanOf(s.Range, p.scalar), p.variable(s.Index), p.scalar(ir.Plus(s.Hi, -1))
	var done bool
	body := p.block(s.Body, func() func() {
		until := p.scalar(ir.Any(s.Until))
		return func() { done = until().Int != 0 }
	})
	return func() {
		left := passes()
		if s.Down {
			left.next, left.step = top().Int, -left.step
		}
		for done = false; left.count > 0 && !done; left.count-- {
			p.step()
			counter.Int = left.next
			body()
			left.next += left.step
		}
	}
}

func (p *procedure) call(s *ir.Call) func() {
	args, sizes := make([]Arg, len(s.Args)), make([]int64, len(s.Sizes))
	var steps []func()
	for i, a := range s.Args {
		if a.Field != nil {
			array := p.arrays[a.Field]
			steps = append(steps, func() { args[i].Cells = array.Bytes })
		} else {
			value := p.scalar(a.Value)
			steps = append(steps, func() { args[i].Value = value() })
		}
	}
	for i, e := range s.Sizes {
		size := p.scalar(e)
		steps = append(steps, func() { sizes[i] = size().Int })
	}
	return sequence(append(steps, func() {
		if p.depth == ir.MaxCallDepth {
			check(ir.CallTooDeep(s.Pos, s.Kernel))
		}
		p.step()
		p.depth++
		p.run(s.Kernel, args, sizes)
		p.depth--
	}))
}

func (p *procedure) swap(s *ir.Swap) func() {
	a, b, odd := p.arrays[s.A], p.arrays[s.B], p.variable(s.Odd)
	return func() {
		if !slices.Equal(a.shape, b.shape) {
			check(fmt.Errorf("internal error: %s of shape %v is swapped with %s of shape %v", s.A.Name, a.shape, s.B.Name, b.shape))
		}
		a.Bytes, b.Bytes = b.Bytes, a.Bytes
		odd.Int ^= 1
	}
}
