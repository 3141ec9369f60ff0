// Package executor walks the Host functions of a GPU plan, and hands their launches to a back end in batches.
package executor

import (
	"iter"
	"sync/atomic"

	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
)

// Memory is the memory of a GPU.
type Memory interface {
	driver.Memory
	// Handle is what a kernel takes as its argument.
	Handle() uint64
}

// Ringer is a device whose kernels can set a cell of the host's memory at a fault. Looking there takes no
// time, while a copy of the fault word takes longer than a short call.
type Ringer interface {
	// Bell returns the cell, which is zero until the first fault on the device, and its address for kernels.
	// It is nil if there is none.
	Bell() (cell *atomic.Int32, address uint64)
}

// Queue runs the kernels of one plan, in order with each other and with the methods of its device's [Memory].
// It is safe for concurrent use.
type Queue interface {
	// Submit starts a batch, which the caller may then change.
	Submit(Batch) error
	// Throttle waits for what had been submitted at the previous Throttle.
	Throttle() error
	// Finish waits for everything.
	Finish() error
	Close()
}

// Batch is a run of commands. Equal batches do the same work, so a back end may replay one that it has seen.
type Batch []uint64

// Command is a launch, or the zeroing of memory.
type Command struct {
	// Kernel is a place in the Kernels of a [driver.Code], or [Zero].
	Kernel int
	Groups [3]uint64
	// Args hold each argument in their low bytes. They are part of the batch.
	Args []uint64
}

// Zero is the Kernel of a command whose Args are the handle of some memory, and how many bytes of it to zero.
const Zero = -1

// headerWords is the length of a command before its arguments: their number, the kernel, and the groups.
const headerWords = 5

// Commands yields the commands of b.
func (b Batch) Commands() iter.Seq[Command] {
	return func(yield func(Command) bool) {
		for rest := b; len(rest) > 0; {
			end := headerWords + rest[0]
			if !yield(Command{int(rest[1]), [3]uint64(rest[2:headerWords]), rest[headerWords:end]}) {
				return
			}
			rest = rest[end:]
		}
	}
}

type program struct {
	plan    *loop.Plan
	device  driver.Device
	queue   Queue
	kernels []driver.Kernel
	entry   *function
}

// New returns code as a program, which takes over queue. The memory of device implements [Memory].
func New(code *driver.Code, device driver.Device, queue Queue) (driver.Program, error) {
	p := &program{plan: code.Plan, device: device, queue: queue, kernels: code.Kernels}
	t := translator{program: p, functions: map[*loop.Func]*function{}}
	if p.entry = t.function(code.Plan.Entry); t.err != nil {
		queue.Close()
		return nil, t.err
	}
	return p, nil
}

func (p *program) Close() { p.queue.Close() }
