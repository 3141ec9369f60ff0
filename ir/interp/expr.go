package interp

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// code computes an expression.
type code func() ir.Value

// level is the scope of one index or, outermost, of one run of a statement.
type level struct {
	index *ir.Var
	value ir.Value
	// tick counts the values that the index has had, or the runs of the statement.
	tick uint64
	// codes holds the nodes whose innermost index is this one.
	codes map[*ir.Expr]code
}

// begin starts to compile a statement that evaluates roots. Each run of it must advance the level's tick.
func (p *procedure) begin(roots ...*ir.Expr) *level {
	p.uses, p.levels = map[*ir.Expr]int{}, nil
	for _, e := range roots {
		p.uses[e]++
	}
	for e := range ir.Walk(roots...) {
		for _, a := range e.Operands() {
			p.uses[a]++
		}
	}
	return p.open(nil)
}

func (p *procedure) open(index *ir.Var) *level {
	l := &level{index: index, codes: map[*ir.Expr]code{}}
	p.levels = append(p.levels, l)
	return l
}

// close ends the scopes of the last n indices.
func (p *procedure) close(n int) { p.levels = p.levels[:len(p.levels)-n] }

func (p *procedure) innermost() *level { return p.levels[len(p.levels)-1] }

// levelOf is the innermost level that binds one of vars, or else the statement's.
func (p *procedure) levelOf(vars ...*ir.Var) *level {
	for _, l := range slices.Backward(p.levels) {
		if slices.Contains(vars, l.index) {
			return l
		}
	}
	return p.levels[0]
}

// place is where the value of v lives.
func (p *procedure) place(v *ir.Var) *ir.Value {
	if l := p.levelOf(v); l.index == v {
		return &l.value
	}
	return p.variable(v)
}

// scalar compiles an expression that stands outside any sweep.
func (p *procedure) scalar(e *ir.Expr) code {
	run := p.begin(e)
	value := p.point(e)
	return func() ir.Value {
		run.tick++
		return value()
	}
}

// point compiles an expression that is wanted once for each value of the innermost index.
func (p *procedure) point(e *ir.Expr) code { return p.operand(e, p.innermost()) }

// operand compiles an expression that is wanted once in each tick of level at. If it is wanted
// more often than it can change, it remembers its value.
func (p *procedure) operand(e *ir.Expr, at *level) code {
	switch e.Op {
	case ir.OpConst:
		v := e.Value
		return func() ir.Value { return v }
	case ir.OpVar:
		v := p.place(e.Var)
		return func() ir.Value { return *v }
	}
	own := p.levelOf(p.free.Of(e)...)
	if own.codes[e] == nil {
		own.codes[e] = p.operation(e, own)
		if p.uses[e] > 1 || own != at {
			own.codes[e] = remembered(own.codes[e], own)
		}
	}
	return own.codes[e]
}

func remembered(compute code, l *level) code {
	var value ir.Value
	var tick uint64
	return func() ir.Value {
		if tick != l.tick {
			value, tick = compute(), l.tick
		}
		return value
	}
}

func (p *procedure) operation(e *ir.Expr, at *level) code {
	switch {
	case e.Op == ir.OpLoad:
		return p.load(e, at)
	case e.Op.IsReduction():
		return p.reduction(e)
	}
	args := make([]code, len(e.Args))
	for i, a := range e.Args {
		args[i] = p.operand(a, at)
	}
	switch {
	case e.Op.IsLazy():
		return choice(e.Op, args)
	case e.Op == ir.OpLookup:
		return lookup(e, args)
	case e.Op == ir.OpFault:
		return func() ir.Value { panic(stopped{report(e.Fault, args...)}) }
	}
	return function(e, args)
}

// report fills in a fault's value, if it has one.
func report(f *ir.Fault, value ...code) error {
	if len(value) == 0 {
		return f
	}
	return f.With(value[0]().Int)
}

func (p *procedure) load(e *ir.Expr, at *level) code {
	a := p.arrays[e.Field]
	address := p.address(a, e.Args, reading, e.Pos, at)
	return func() ir.Value {
		if offset := address(); offset >= 0 {
			return a.Get(offset)
		}
		return ir.Value{}
	}
}

func choice(op ir.Op, args []code) code {
	cond, then, otherwise := args[0], args[1], args[len(args)-1]
	switch op {
	case ir.OpAndAlso:
		otherwise = func() ir.Value { return ir.Value{} }
	case ir.OpOrElse:
		then = func() ir.Value { return ir.Value{Int: 1} }
	}
	return func() ir.Value {
		if cond().Int != 0 {
			return then()
		}
		return otherwise()
	}
}

func lookup(e *ir.Expr, args []code) code {
	subs := make([]ir.Value, len(args))
	return func() ir.Value {
		for i, sub := range args {
			subs[i] = sub()
		}
		v, err := ir.Apply(e, subs)
		check(err)
		return v
	}
}

func function(e *ir.Expr, args []code) code {
	f := ir.FunctionOf(e)
	if f == nil {
		check(fmt.Errorf("internal error: the interpreter cannot compute %s", e))
	}
	a, b := args[0], args[len(args)-1]
	if len(args) == 1 {
		return func() ir.Value { return f(a(), ir.Value{}) }
	}
	if allowed := ir.CheckOf(e); allowed != nil {
		return func() ir.Value {
			x, y := a(), b()
			check(allowed(y))
			return f(x, y)
		}
	}
	return func() ir.Value { return f(a(), b()) }
}
