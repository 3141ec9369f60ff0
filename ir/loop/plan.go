// Package loop is the imperative form of a scheduled kernel: loop nests, and the host code that runs them.
//
// Every decision has been made by the time a [Plan] exists. A printer or an executor only spells it out.
//
// Expressions are [ir.Expr] trees, in which what is worth computing once already has a [Define]. They hold
// no complex type, no reduction, no OpLoad, and none of OpCplx, OpRe, OpIm, OpConj and OpCis. Divisors are
// not zero, integer exponents are not negative, and signed arithmetic does not overflow. An OpLookup has one
// subscript, the row-major offset. Memory is read with OpAt through variables whose role is [ir.Pointer];
// offsets count cells and are I64, or I32 where the plan has shown that to be enough.
package loop

import "github.com/stencilc/stencilc/ir"

// Target is the kind of code that a plan is for.
type Target uint8

// The targets. A plan for Go is a plan for C without vectors.
const (
	C Target = iota
	CUDA
	OpenCL
	Go
)

func (t Target) String() string { return [...]string{"c", "cuda", "opencl", "go"}[t] }

// IsGPU reports whether nests for t are launched on a device.
func (t Target) IsGPU() bool { return t == CUDA || t == OpenCL }

// Plan is a kernel, ready to print or to run.
type Plan struct {
	Target Target
	// Kernel is the kernel as the front end made it, which gives the plan's public signature.
	Kernel *ir.Kernel
	// Entry takes Kernel's parameters in order and then its sizes. A field is a pointer to its cells.
	// A complex field is a pointer to reals, two to a cell, and a complex scalar is two real parameters.
	Entry *Func
	// Funcs holds every function, Entry last. Callees come first, except where they recurse.
	Funcs []*Func
	// Faults holds every fault that the plan can report. Code reports one by its place here, counted from 1.
	Faults []*ir.Fault
	// Nests describes the loop nests for the performance model.
	Nests []*Nest
	// Dials holds the arguments for any parameters that Entry has after the sizes: numbers of the schedule.
	Dials []int64
	// Choices is the schedule that the plan follows.
	Choices []Choice
	// Price, if set, is the target's own estimate of the time of its blocked loop, as a share of that of sweeps.
	// It is an F64, and may use what a Choice may.
	Price *ir.Expr
	// Notes explains the schedule: what was done to each loop, or why it could not be.
	Notes []Note
}

// Func is a function of a plan. None returns a value.
type Func struct {
	Name, Doc string
	Kind      FuncKind
	// Params never point to the same cells unless the function only reads them.
	Params []*ir.Var
	Body   []Stmt
	// Group is the shape of a Device function's work-groups, x first. No element is zero.
	Group [3]int
	// Resident, if not zero, is how many work-groups should fit on a compute unit at once.
	Resident int
	// Pipelined marks a Device function that carries many values across the barriers of several steps.
	Pipelined bool
	// Greedy says that a compiler which is not told so takes far too many registers for that.
	Greedy bool
}

// FuncKind says where a function runs.
type FuncKind uint8

// The kinds of function.
const (
	// Host functions allocate, launch and stop. On a GPU target their pointers address the device's
	// memory, and an OpAt waits for earlier launches and copies one cell back.
	Host FuncKind = iota
	// Worker functions compute part of a sweep on the calling CPU thread.
	Worker
	// Device functions are GPU kernels.
	Device
)

// Choice is one setting of a schedule: a word, or numbers that may depend on Entry's parameters
// and on [ThreadLimit].
type Choice struct {
	Key    string
	Word   string
	Values []*ir.Expr
	// When, if set, is the condition under which the setting has any effect.
	When *ir.Expr
}

// Note is one line of a schedule's explanation.
type Note struct {
	Pos  ir.Pos
	Text string
}

// Nest tells the performance model how one sweep is carried out. Its expressions may use Entry's
// parameters, [ThreadLimit], and the lets and counters around the sweep.
type Nest struct {
	// Sweep is what the nest computes, after the passes. Second buffers appear as fields of their own.
	Sweep *ir.Sweep
	Func  *Func
	// Runs is how many times one run of its Host function runs the sweep, if no loop ends early and every
	// branch is taken.
	Runs *ir.Expr
	// Counters are the ranges of the loops around the sweep in its kernel, outermost first.
	Counters []ir.Range
	// Guard, if set, picks those of the runs that are made, where no branch of the host code does.
	Guard *ir.Expr
	// Hot is the body of the innermost loop on the usual path, or of a GPU thread.
	// One run of it on one thread updates Points points.
	Hot    []Stmt
	Points int
	// Block, if set, is the extent of those points along each of the sweep's ranges.
	Block []int
	// Tile is the extent of a tile along each of the sweep's ranges, and then along those of its sums. It is nil if the sweep is not tiled.
	Tile []*ir.Expr
	// Halo, if set, is the cells beside its tile, along each of the sweep's ranges, that a work-group computes too.
	Halo []int
	// Depth is how many steps of the enclosing loop share one pass over memory. It is nil for one.
	Depth *ir.Expr
	// Pass is set for sweeps that go through their grid together.
	Pass *Pass
	// Streams says whether the stores bypass the caches. It is nil if they never do.
	Streams *ir.Expr
}

// Pass is one pass over memory that several nests share, in the order of [Plan.Nests]: each finds in a cache what
// those before it have touched.
type Pass struct {
	// When says whether they do. It is nil if they always do.
	When *ir.Expr
	// Passing holds the fields that never leave that cache.
	Passing []*ir.Field
}
