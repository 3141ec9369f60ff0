package probe

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
)

// operation is a step of a chain: y is the chain's value so far and x a number just below 1.
// No step overflows or underflows, however often it is applied.
type operation struct{ name, step string }

// instructions take a cycle or less, and functions many.
var (
	instructions = []operation{
		{machines.OpAdd, "y + x"},
		{machines.OpMul, "y * x"},
		{machines.OpFMA, "y * x + x"},
		{machines.OpAddFMA, "(y * x + x) + x"},
	}
	functions = []operation{
		{machines.OpDivide, "0.3 / (y + x)"},
		{ir.OpSqrt.String(), "sqrt(y + x)"},
		{ir.OpExp.String(), "exp(-y)"},
		{ir.OpLog.String(), "log(y + 2)"},
		{ir.OpSin.String(), "sin(y + x)"},
		{ir.OpTanh.String(), "tanh(y + x)"},
		{ir.OpPow.String(), "x ** y"},
	}
	reals = []ir.Type{ir.F32, ir.F64}
)

// chain is a kernel of arithmetic.stencil, with the number of steps in it for each unit of its size.
type chain struct {
	kernel, choices string
	steps           float64
	// bytes is the size of each array along its last axis.
	bytes int64
}

// arithmetic plans the cost of each operation, and from those the peak flops. Costs are for one vector
// of the given number of lanes, on one of the given number of cores that run together.
func (p *plan) arithmetic(forInstructions, forFunctions chain, lanes func(ir.Type) int, cores int) {
	p.activity = "instructions"
	cost := func(t ir.Type, op operation, c chain) {
		code := program{file: "arithmetic", kernel: c.kernel, step: op.step, real: t, choices: c.choices}
		perCell := p.slope(trial{program: code, threads: min(p.threads, 1), n: c.bytes / int64(t.Size())})
		p.then(func() { p.m.Core.Cycles.Set(t.String(), op.name, p.cycles(perCell()/c.steps*float64(lanes(t)*cores))) })
	}
	for _, t := range reals {
		for _, op := range instructions {
			cost(t, op, forInstructions)
		}
		for _, op := range functions {
			cost(t, op, forFunctions)
		}
	}
	p.then(func() {
		p.m.Flops = machines.FlopsPerCycle{
			SP: peak(p.m.Core.Cycles[ir.F32.String()], float64(lanes(ir.F32))),
			DP: peak(p.m.Core.Cycles[ir.F64.String()], float64(lanes(ir.F64))),
		}
	})
}

func peak(cycles map[string]float64, lanes float64) machines.Flops {
	rate := func(op string, flops float64) float64 { return rounded(flops * lanes / cycles[op]) }
	f := machines.Flops{Add: rate(machines.OpAdd, 1), Mul: rate(machines.OpMul, 1), FMA: rate(machines.OpFMA, 2)}
	f.Total = max(f.FMA, rate(machines.OpAddFMA, 3))
	return f
}
