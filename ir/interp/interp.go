// Package interp is the reference interpreter: what it computes is what a kernel means.
//
// It runs the front end's IR and the passes' alike, on one thread. A kernel is first turned into closures,
// in which a node is computed when it is first needed and kept until an index that it uses moves on.
package interp

import (
	"context"
	"fmt"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/link"
)

// Arg is a field's row-major cells, or a scalar's value.
type Arg struct {
	Cells []byte
	Value ir.Value
}

// Run runs k with one Arg for each parameter and one extent for each of k.Sizes. It returns an [*ir.Fault]
// for a fault, and ctx's error if that ends first. After either, the written fields hold unfinished results.
func Run(ctx context.Context, k *ir.Kernel, args []Arg, sizes []int64) (err error) {
	if len(args) != len(k.Params) || len(sizes) != len(k.Sizes) {
		return fmt.Errorf("kernel %s takes %d arguments and %d sizes, not %d and %d", k.Name, len(k.Params), len(k.Sizes), len(args), len(sizes))
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case stopped:
			err = r.err
		default:
			panic(r)
		}
	}()
	m := &machine{ctx: ctx, idle: map[*ir.Kernel][]*procedure{}}
	check(ctx.Err())
	m.run(k, args, sizes)
	return nil
}

// stopped carries an error from any depth of closures up to Run.
type stopped struct{ err error }

func check(err error) {
	if err != nil {
		panic(stopped{err})
	}
}

// machine is the state of one Run.
type machine struct {
	ctx context.Context
	// idle holds compiled kernels that are not running. Each has its own variables, so recursion takes another.
	idle  map[*ir.Kernel][]*procedure
	depth int
	steps uint
}

// step is called on each pass of every loop.
func (m *machine) step() {
	const stepsPerPoll = 1 << 12
	if m.steps++; m.steps%stepsPerPoll == 0 {
		check(m.ctx.Err())
	}
}

func (m *machine) run(k *ir.Kernel, args []Arg, sizes []int64) {
	if k.Message {
		check(link.Post(m.ctx, link.Parse(sizes), args[0].Cells))
		return
	}
	var p *procedure
	if idle := m.idle[k]; len(idle) > 0 {
		p, m.idle[k] = idle[len(idle)-1], idle[:len(idle)-1]
	} else {
		p = compile(m, k)
	}
	p.enter(args, sizes)
	p.body()
	m.idle[k] = append(m.idle[k], p)
}

// procedure is a compiled kernel together with its variables.
type procedure struct {
	*machine
	kernel *ir.Kernel
	body   func()
	vars   map[*ir.Var]*ir.Value
	arrays map[*ir.Field]*array

	// The rest is used while compiling.
	free ir.FreeVars
	// uses counts the uses of each node in the current statement, and levels lists its open scopes.
	uses   map[*ir.Expr]int
	levels []*level
}

func compile(m *machine, k *ir.Kernel) *procedure {
	p := &procedure{machine: m, kernel: k, vars: map[*ir.Var]*ir.Value{}, arrays: map[*ir.Field]*array{}, free: ir.FreeVars{}}
	for _, param := range k.Params {
		if param.Field != nil {
			p.declareArray(param.Field)
		}
	}
	p.body = p.block(k.Body, nil)
	return p
}

func (p *procedure) enter(args []Arg, sizes []int64) {
	for i, size := range p.kernel.Sizes {
		p.variable(size).Int = sizes[i]
	}
	for i, param := range p.kernel.Params {
		if param.Scalar != nil {
			*p.variable(param.Scalar) = args[i].Value.Fit(param.Scalar.Type)
		}
	}
	for i, param := range p.kernel.Params {
		if param.Field != nil {
			p.arrays[param.Field].bind(args[i].Cells)
		}
	}
}

// variable is where the value of a size, scalar, let or counter lives.
func (p *procedure) variable(v *ir.Var) *ir.Value {
	if p.vars[v] == nil {
		p.vars[v] = new(ir.Value)
	}
	return p.vars[v]
}
