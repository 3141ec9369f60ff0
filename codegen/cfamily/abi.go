// Package cfamily prints plans as C, CUDA and OpenCL.
//
// [Library] and [Kernels] print what the runtime compiles, and this file says how it calls them.
// A [Program] is printed as files for users. Printers only mention helpers by name: each source then
// gets those that it needs from the files in the folder support.
package cfamily

import (
	"context"
	"errors"
	"math"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// The functions that a [Library] exports.
const (
	// RunSymbol is func(*Context, args *uint64) Status. It runs the plan, with one 8-byte slot in args
	// for each parameter of its Entry: a field's address, or what [Slots] gives for a scalar or a size.
	RunSymbol = "stencilc_run"
	// FreeSymbol is func(*Context). It frees the workspace, after which the context can be used again.
	FreeSymbol = "stencilc_free"
)

// Context mirrors the C struct that holds the state of a call. It serves one call at a time.
type Context struct {
	// Threads is the most threads that the plan may use, at least 1.
	Threads int64
	// CacheBytes answers [loop.CacheBytes] for levels 1 to 3.
	CacheBytes [3]int64
	// Cancelled, when set atomically, stops the plan at its next poll. Only the caller clears it.
	Cancelled int64
	// Done and Total are the progress of the outermost loop, and may be read atomically during a call.
	Done, Total int64
	// Fault is the first fault of the latest call.
	Fault FaultWord
	// Workspace starts as zero, and then belongs to the library, which keeps its allocations there.
	Workspace uintptr
	// Limit, if not zero, is the most bytes that the workspace may grow to. The library keeps its size in Reserved.
	Limit, Reserved uint64
	// Message is the C function func(*Context, cells *byte, words *int64, count int64) Status, which
	// carries out each [loop.Message].
	Message uintptr
}

// FaultWord records the first fault: its place in the plan's Faults, counted from 1, and its value.
type FaultWord struct{ ID, Value int64 }

// Err returns the fault that w records, or nil.
func (w FaultWord) Err(plan *loop.Plan) error {
	if w.ID == 0 {
		return nil
	}
	return plan.Faults[w.ID-1].With(w.Value)
}

// Status is how a call ended.
type Status int32

// The statuses.
const (
	OK Status = iota
	Faulted
	Cancelled
	OutOfMemory
)

// ErrOutOfMemory is the error of a plan whose workspace cannot be allocated.
var ErrOutOfMemory = errors.New("there is not enough memory for the kernel's local fields and second buffers")

// Err returns the error of a call of plan that ended with status.
func (c *Context) Err(plan *loop.Plan, status Status) error {
	return [...]error{
		Faulted: c.Fault.Err(plan), Cancelled: context.Canceled, OutOfMemory: ErrOutOfMemory,
	}[status]
}

// Slots returns the argument slots of a scalar: an integer or Bool as an int64, a real of either width
// as a float64, and a complex value as two of those.
func Slots(t ir.Type, v ir.Value) []uint64 {
	switch {
	case t.IsComplex():
		return []uint64{math.Float64bits(v.Re), math.Float64bits(v.Im)}
	case t.IsReal():
		return []uint64{math.Float64bits(v.Re)}
	}
	return []uint64{uint64(v.Int)}
}

// Module is the source of a plan's Device functions. It includes no header.
type Module struct {
	Source  []byte
	Kernels map[*loop.Func]Kernel
}

// Kernel says how to launch a Device function. It takes the function's parameters in order: a pointer
// as a buffer, and a scalar in the bytes of its type, which for Bool is one.
type Kernel struct {
	// Name is the function's unmangled name: in Source, a file that holds it alone, or if that is empty in the module's.
	Name, Source string
	// Faults says that one more argument follows: a buffer that holds a [FaultWord], zero until a fault,
	// and for CUDA then 8 bytes that are zero or the address of an I32 which the kernel sets to 1 at a fault.
	Faults bool
	// Tables lists the last arguments: a buffer for each table that OpenCL's constant memory has no room for.
	Tables []*ir.Table
	// SharedBytes is the dynamic shared memory of a CUDA launch. If it is not zero it is above 48 KB, so
	// the function's CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES must be raised to it first.
	SharedBytes int
}
