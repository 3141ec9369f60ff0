package loop

import "github.com/stencilc/stencilc/ir"

// Stmt is one of the statement types below. A variable lives to the end of the block that defines it.
type Stmt interface{ stmt() }

// Comment is a line for the reader.
type Comment struct{ Text string }

// Define makes a variable, which may be a pointer or a vector.
type Define struct {
	Var   *ir.Var
	Value *ir.Expr
}

// Assign changes a variable.
type Assign struct {
	Var   *ir.Var
	Value *ir.Expr
}

// Array makes Var point to Len cells with no set value: private ones, or ones that a work-group shares.
type Array struct {
	Var    *ir.Var
	Len    int
	Shared bool
}

// Store writes Value, a scalar or a vector, at Pointer plus Offset.
type Store struct {
	Pointer, Offset, Value *ir.Expr
	// Atomic adds Value to the cell in one indivisible step instead. Only Device functions use it.
	// A vector is of F32, and each of its lanes is such a step.
	Atomic bool
}

// Do evaluates an expression for its effect: an intrinsic or a fault.
type Do struct{ Expr *ir.Expr }

// For runs Body with Var at Lo, Lo+Step and so on, below Hi. A nil Step is 1; any other is positive.
// Nothing in Body changes Var or the bounds.
type For struct {
	Var          *ir.Var
	Lo, Hi, Step *ir.Expr
	// Down starts at Hi-1 and steps towards Lo.
	Down bool
	// Unroll, if not zero, asks the target's compiler for that many copies of Body.
	Unroll int
	Body   []Stmt
}

// If runs one of two blocks.
type If struct {
	Cond       *ir.Expr
	Then, Else []Stmt
}

// Break leaves the innermost For.
type Break struct{}

// Return leaves a Worker or Device function.
type Return struct{}

// Call runs a Host or Worker function. If a Host function stops the plan, its caller stops too.
type Call struct {
	Func *Func
	Args []*ir.Expr
	// TooDeep is the fault of calling a Host function from [ir.MaxCallDepth] calls down.
	TooDeep *ir.Fault
}

// Swap exchanges two pointer variables.
type Swap struct{ A, B *ir.Var }

// The statements below appear only in Host functions, and outside any Parallel.

// Alloc makes Var point to cells of the plan's workspace, or stops the plan if there is no room.
// Allocations are released in the opposite order. The workspace keeps the memory for later allocations
// and later calls, so the pair is cheap in a loop.
type Alloc struct {
	Var *ir.Var
	// Extents are not negative. Their product, which may overflow, is the number of cells.
	Extents []*ir.Expr
	Zero    bool
	// Like, if set, is a pointer whose place within a cache line the CPU gives the new cells too.
	Like *ir.Var
}

// Release gives back the latest allocation that is still held.
type Release struct{}

// Parallel runs Body on at most Threads CPU threads, and waits for all of them. Body reads the variables
// around it and changes only its own. With one thread it costs no more than Body itself.
type Parallel struct {
	Threads *ir.Expr
	Body    []Stmt
}

// Launch queues a Device function on a grid of work-groups, x first. It does nothing if a count is not
// positive. The plan keeps the first count below 2^31 and the others below 2^16. Pointer arguments are variables.
type Launch struct {
	Func   *Func
	Groups [3]*ir.Expr
	Args   []*ir.Expr
}

// Message is the intrinsic for a call of a kernel that is marked Message, and takes a pointer and the call's sizes.
// It stands alone in a Do, and stops the plan if it fails.
const Message ir.Intrinsic = "message"

// Fail stops the plan with a fault. Value, if set, is the fault's I64 value.
type Fail struct {
	Fault *ir.Fault
	Value *ir.Expr
}

// Poll stops the plan if the caller has cancelled it or a nest has reported a fault. On a GPU it need
// not wait for the device: the plan always looks for faults before it returns, and the first one wins.
type Poll struct {
	// Done and Total, if set, give the progress of an outermost loop.
	Done, Total *ir.Expr
}

func (*Comment) stmt()  {}
func (*Define) stmt()   {}
func (*Assign) stmt()   {}
func (*Array) stmt()    {}
func (*Store) stmt()    {}
func (*Do) stmt()       {}
func (*For) stmt()      {}
func (*If) stmt()       {}
func (*Break) stmt()    {}
func (*Return) stmt()   {}
func (*Call) stmt()     {}
func (*Swap) stmt()     {}
func (*Alloc) stmt()    {}
func (*Release) stmt()  {}
func (*Parallel) stmt() {}
func (*Launch) stmt()   {}
func (*Fail) stmt()     {}
func (*Poll) stmt()     {}
