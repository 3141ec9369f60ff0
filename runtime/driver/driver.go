// Package driver is the interface between package runtime and its back ends.
package driver

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
)

// Device is something that runs kernels. Its methods are safe for concurrent use.
type Device interface {
	Info() *Info
	// Alloc returns memory that holds zeros.
	Alloc(bytes int64) (Memory, error)
	// Load makes code ready to run. The interpreter reads only the plan's Kernel.
	Load(code *Code) (Program, error)
	// Close releases the device, whose memory and programs must have been released before.
	Close()
}

// Pinner is a [Device] that copies faster to and from memory of the host's that it has allocated itself.
type Pinner interface {
	// Pin returns such memory, or nil if there is none.
	Pin(bytes int) (cells []byte, free func())
}

// Timekeeper is a [Device] with a clock of its own.
type Timekeeper interface {
	Stopwatch() (Stopwatch, error)
}

// Stopwatch times a device's part in a call, which leaves out the host's launching and waiting.
type Stopwatch interface {
	// Time empties the device's cache, and times the one call that run makes. Nothing else uses the device meanwhile.
	Time(run func() error) (time.Duration, error)
	Close()
}

// Info describes a device.
type Info struct {
	Target Target `json:"target"`
	// Index is the device's number among those of its target.
	Index int    `json:"device"`
	Name  string `json:"name"`
	// Compiler names what turns source into code for the device.
	Compiler string `json:"compiler,omitempty"`
	// Revision tells apart the compilers that have had one name, if that leaves out the version.
	Revision string `json:"-"`
	// Threads is the most CPU threads that a call uses. It is 0 on a GPU.
	Threads int `json:"threads,omitempty"`
	// MemoryBytes is the size of the device's memory, or 0 if that is unknown.
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
	// Caches holds the sizes of a CPU core's level 1 and 2 data caches, and of its share of the last level.
	Caches   [3]int64      `json:"cache_bytes,omitzero"`
	Hardware loop.Hardware `json:"-"`
	// Report is what the performance model needs to know of a GPU.
	Report machines.GPUReport `json:"-"`
}

// Summary returns the part of a GPU's report that the other fields give.
func (i *Info) Summary() machines.GPUReport {
	h := i.Hardware
	return machines.GPUReport{Name: i.Name, Units: h.ComputeUnits, CacheBytes: machines.Bytes(h.CacheBytes), Limits: machines.GPU{
		API: string(i.Target), Warp: h.Warp, Registers: h.Registers,
		GroupThreads: h.GroupThreads, GroupSharedBytes: machines.Bytes(h.SharedBytes),
	}}
}

// Leaf gives the value of an intrinsic that describes the device.
func (i *Info) Leaf(e *ir.Expr) (ir.Value, error) {
	switch e.Intrinsic {
	case loop.ThreadLimit:
		return ir.Value{Int: int64(max(i.Threads, 1))}, nil
	case loop.Misalignment: // buffers are aligned
		return ir.Value{}, nil
	case loop.CacheBytes:
		if level, ok := e.Args[0].Int(); ok {
			return ir.Value{Int: i.Caches[level-1]}, nil
		}
	}
	return ir.Value{}, ErrUnknown
}

// Target names a back end.
type Target string

// The targets. Auto stands for the first of CUDA, C and Interp that the machine has.
const (
	Auto   Target = "auto"
	C      Target = "c"
	CUDA   Target = "cuda"
	OpenCL Target = "opencl"
	Interp Target = "interp"
)

// Memory is a run of bytes on a device. Callers keep offsets and lengths inside it.
// A method's work is complete when it returns.
type Memory interface {
	Write(offset int64, src []byte) error
	Read(offset int64, dst []byte) error
	// Copy fills bytes from offset with the start of src, which is on the same device.
	// The two runs do not overlap.
	Copy(offset int64, src Memory, bytes int64) error
	Free()
}

// Program is a loaded plan.
type Program interface {
	// Bind prepares calls on args, which hold the kernel's parameters and then its sizes.
	// The caller may change the values of scalars between runs.
	Bind(args []Arg) (Call, error)
	Close()
}

// Arg is a field's memory, or the value of a scalar or a size.
type Arg struct {
	Memory Memory
	Value  ir.Value
}

// Call is a program with its arguments and its workspace. One goroutine uses it at a time.
type Call interface {
	// Run runs the kernel and waits for it, unless it can [Postpone] that.
	Run(ctx context.Context) error
	// Progress may be called while another goroutine is in Run. Its total is 0 while that is unknown.
	Progress() (done, total int64)
	Close()
}

// Meter counts the passes of an outermost loop, for a [Call] to embed.
type Meter struct{ done, total atomic.Int64 }

// Report records progress.
func (m *Meter) Report(done, total int64) {
	m.done.Store(done)
	m.total.Store(total)
}

// Progress returns what was last reported.
func (m *Meter) Progress() (done, total int64) { return m.done.Load(), m.total.Load() }

// EntryArgs yields the argument of each parameter of the plan's Entry, which takes a complex scalar as two reals.
func EntryArgs(plan *loop.Plan, args []Arg) iter.Seq2[*ir.Var, Arg] {
	return func(yield func(*ir.Var, Arg) bool) {
		params, entry := plan.Kernel.Params, plan.Entry.Params
		for i, arg := range args {
			if i < len(params) && params[i].Scalar != nil && params[i].Scalar.Type.IsComplex() {
				if !yield(entry[0], Arg{Value: ir.Value{Re: arg.Value.Re}}) {
					return
				}
				entry, arg = entry[1:], Arg{Value: ir.Value{Re: arg.Value.Im}}
			}
			if !yield(entry[0], arg) {
				return
			}
			entry = entry[1:]
		}
	}
}

// Bytes is the size of an array, unless that is beyond any memory. No extent is negative.
func Bytes(t ir.Type, shape []int64) (bytes int64, fits bool) {
	const limit = 1 << 56
	if slices.Contains(shape, 0) {
		return 0, true
	}
	bytes = int64(t.Size())
	for _, extent := range shape {
		if extent > limit/bytes {
			return 0, false
		}
		bytes *= extent
	}
	return bytes, true
}
