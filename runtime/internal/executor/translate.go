package executor

import (
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
)

// A launch takes the GPU a microsecond or two, and the walk must keep ahead of it. So Host functions
// are translated once into closures, in which each variable is a place in a frame.

type (
	// step runs a statement, and reports whether the next one should run. If not, the machine
	// has an error or else the innermost loop ends.
	step   func(*machine) bool
	number func(*machine) ir.Value
	// operand evaluates a number or a pointer.
	operand func(*machine) slot
)

// slot is the value of a variable.
type slot struct {
	ir.Value
	memory Memory
}

// function is a Host function. Its frame starts with its parameters.
type function struct {
	slots int
	body  step
}

type translator struct {
	*program
	functions map[*loop.Func]*function
	// places and numbers belong to the function at hand.
	places  map[*ir.Var]int
	numbers map[*ir.Expr]number
	err     error
}

func (t *translator) unsupported(what any) {
	t.err = fmt.Errorf("internal error: the host side of a GPU plan holds %v", what)
}

func (t *translator) function(f *loop.Func) *function {
	if done, ok := t.functions[f]; ok {
		return done
	}
	result := &function{}
	t.functions[f] = result
	places, numbers := t.places, t.numbers
	t.places, t.numbers = map[*ir.Var]int{}, map[*ir.Expr]number{}
	for _, p := range f.Params {
		t.place(p)
	}
	result.body = t.block(f.Body)
	result.slots = len(t.places)
	t.places, t.numbers = places, numbers
	return result
}

func (t *translator) place(v *ir.Var) int {
	if _, ok := t.places[v]; !ok {
		t.places[v] = len(t.places)
	}
	return t.places[v]
}

func (t *translator) block(body []loop.Stmt) step {
	var steps []step
	for _, s := range body {
		if _, comment := s.(*loop.Comment); !comment {
			steps = append(steps, t.statement(s))
		}
	}
	return func(m *machine) bool {
		for _, run := range steps {
			if !run(m) || m.err != nil {
				return false
			}
		}
		return true
	}
}

func (t *translator) statement(s loop.Stmt) step {
	switch s := s.(type) {
	case *loop.Define:
		return t.assign(s.Var, s.Value)
	case *loop.Assign:
		return t.assign(s.Var, s.Value)
	case *loop.Do:
		if s.Expr.Intrinsic == loop.Message {
			return t.message(s.Expr)
		}
		value := t.number(s.Expr)
		return func(m *machine) bool { value(m); return true }
	case *loop.For:
		return t.loop(s)
	case *loop.If:
		return choose(t.number(s.Cond), t.block(s.Then), t.block(s.Else))
	case *loop.Break:
		return func(*machine) bool { return false }
	case *loop.Call:
		callee, args := t.function(s.Func), lists.Map(s.Args, t.operand)
		return func(m *machine) bool { return m.call(callee, args, s.TooDeep) }
	case *loop.Swap:
		a, b := t.place(s.A), t.place(s.B)
		return func(m *machine) bool { m.frame[a], m.frame[b] = m.frame[b], m.frame[a]; return true }
	case *loop.Alloc:
		place, extents := t.place(s.Var), lists.Map(s.Extents, t.number)
		return func(m *machine) bool { m.frame[place].memory = m.alloc(s, extents); return true }
	case *loop.Release:
		return func(m *machine) bool { m.held--; return true }
	case *loop.Launch:
		return t.launch(s)
	case *loop.Fail:
		value := t.optional(s.Value, 0)
		return func(m *machine) bool { return m.check(s.Fault.With(value(m).Int)) }
	case *loop.Poll:
		done, total := t.optional(s.Done, 0), t.optional(s.Total, 0)
		return func(m *machine) bool {
			if s.Total != nil {
				m.Report(done(m).Int, total(m).Int)
			}
			return m.check(m.ctx.Err())
		}
	}
	t.unsupported(fmt.Sprintf("a %T", s))
	return nil
}

func (t *translator) assign(v *ir.Var, e *ir.Expr) step {
	place, value := t.place(v), t.operand(e)
	return func(m *machine) bool { m.frame[place] = value(m); return true }
}

func (t *translator) loop(s *loop.For) step {
	place, body := t.place(s.Var), t.block(s.Body)
	low, high, stride := t.number(s.Lo), t.number(s.Hi), t.optional(s.Step, 1)
	return func(m *machine) bool {
		lo, hi, by := low(m).Int, high(m).Int, stride(m).Int
		if lo >= hi || m.err != nil {
			return true
		}
		passes, at := uint64(hi-lo-1)/uint64(by)+1, lo
		if s.Down {
			at, by = hi-1, -by
		}
		for range passes {
			if m.frame[place].Int = at; !body(m) {
				break
			}
			at += by
		}
		return true
	}
}

func (t *translator) launch(s *loop.Launch) step {
	l := &launch{
		kernel: slices.IndexFunc(t.kernels, func(k driver.Kernel) bool { return k.Func == s.Func }),
		groups: [3]number(lists.Map(s.Groups[:], func(e *ir.Expr) number { return t.optional(e, 1) })),
		args:   lists.Map(s.Args, t.word),
	}
	return func(m *machine) bool { m.launch(l); return true }
}

// word evaluates e to the bytes of a kernel's argument.
func (t *translator) word(e *ir.Expr) func(*machine) uint64 {
	value := t.operand(e)
	switch {
	case loop.IsPointer(e):
		return func(m *machine) uint64 { return value(m).memory.Handle() }
	case e.Type == ir.F32:
		return func(m *machine) uint64 { return uint64(math.Float32bits(float32(value(m).Re))) }
	case e.Type == ir.F64:
		return func(m *machine) uint64 { return math.Float64bits(value(m).Re) }
	}
	return func(m *machine) uint64 { return uint64(value(m).Int) }
}

func (t *translator) operand(e *ir.Expr) operand {
	switch {
	case e.Op == ir.OpVar:
		place := t.place(e.Var)
		return func(m *machine) slot { return m.frame[place] }
	case e.Op == ir.OpSelect && loop.IsPointer(e):
		return choose(t.number(e.Args[0]), t.operand(e.Args[1]), t.operand(e.Args[2]))
	}
	value := t.number(e)
	return func(m *machine) slot { return slot{Value: value(m)} }
}

func (t *translator) optional(e *ir.Expr, otherwise int64) number {
	if e == nil {
		return constant(ir.Value{Int: otherwise})
	}
	return t.number(e)
}

func (t *translator) number(e *ir.Expr) number {
	if t.numbers[e] == nil {
		t.numbers[e] = t.translate(e)
	}
	return t.numbers[e]
}

func (t *translator) translate(e *ir.Expr) number {
	switch e.Op {
	case ir.OpConst:
		return constant(e.Value)
	case ir.OpVar:
		place := t.place(e.Var)
		return func(m *machine) ir.Value { return m.frame[place].Value }
	case ir.OpAt:
		pointer, offset := t.operand(e.Args[0]), t.number(e.Args[1])
		return func(m *machine) ir.Value { return m.readBack(pointer(m).memory, offset(m).Int, e.Type) }
	case ir.OpIntrinsic:
		value, err := t.device.Info().Leaf(e)
		if err != nil {
			t.unsupported(e)
		}
		return constant(value)
	}
	return t.operation(e, lists.Map(e.Args, t.number))
}

func (t *translator) operation(e *ir.Expr, args []number) number {
	switch e.Op {
	case ir.OpSelect:
		return choose(args[0], args[1], args[2])
	case ir.OpAndAlso:
		return choose(args[0], args[1], constant(ir.Value{}))
	case ir.OpOrElse:
		return choose(args[0], constant(ir.Value{Int: 1}), args[1])
	case ir.OpFault:
		value := append(args, constant(ir.Value{}))[0]
		return func(m *machine) ir.Value { m.check(e.Fault.With(value(m).Int)); return ir.Value{} }
	case ir.OpLookup:
		return func(m *machine) ir.Value {
			value, err := ir.Apply(e, []ir.Value{args[0](m)})
			m.check(err)
			return value
		}
	}
	apply, check := ir.FunctionOf(e), ir.CheckOf(e)
	switch {
	case apply == nil || e.Op == ir.OpAddress:
		t.unsupported(e)
		return nil
	case len(args) == 1:
		return func(m *machine) ir.Value { a := args[0](m); return apply(a, a) }
	}
	return func(m *machine) ir.Value {
		a, b := args[0](m), args[1](m)
		if check != nil && !m.check(check(b)) { // a fault has left a zero here
			return ir.Value{}
		}
		return apply(a, b)
	}
}

func constant(v ir.Value) number { return func(*machine) ir.Value { return v } }

func choose[T any, F ~func(*machine) T](cond number, then, otherwise F) F {
	return func(m *machine) T {
		if cond(m).Int != 0 {
			return then(m)
		}
		return otherwise(m)
	}
}
