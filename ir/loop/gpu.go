package loop

import "github.com/stencilc/stencilc/ir"

// Intrinsics for Device functions. Numbers are I32, and an axis is the constant 0, 1 or 2.
//
// A Device function may also read and write vectors of two or four cells, at most 16 bytes, whose
// address is a multiple of their size. It builds them with [Pack] or [Broadcast] and takes them apart with [Lane],
// and [Misalignment] tells it where it can.
const (
	// LocalID(axis) numbers the threads of a work-group from 0.
	LocalID ir.Intrinsic = "local_id"
	// GroupID(axis) numbers the work-groups of a launch from 0, and GroupCount(axis) is how many it has.
	GroupID    ir.Intrinsic = "group_id"
	GroupCount ir.Intrinsic = "group_count"
	// Barrier waits for every thread of the work-group, and orders their accesses to shared arrays.
	Barrier ir.Intrinsic = "barrier"
	// FullBarrier also orders their accesses to the device's memory.
	FullBarrier ir.Intrinsic = "full_barrier"
	// FromLower(x, n) is the value that x has in the thread n places lower in the warp, and FromHigher(x, n)
	// in the thread n places higher. Where the warp has no such thread it is x. Every thread of the warp
	// must evaluate the call, so it is never an arm of a lazy operation.
	//
	// A kernel that calls either makes no atomic or volatile access. In a loop, such an access lets the threads
	// that skip the loop run ahead. For compute capability 9.0, NVIDIA's assembler (13.0 to 13.4) may then
	// gather them at the shuffle with a barrier register that the loop still uses, and the warp stays apart.
	FromLower  ir.Intrinsic = "from_lower"
	FromHigher ir.Intrinsic = "from_higher"
	// Approach(pointer) starts to load the line of a cell into the last cache. Like the two above, it is
	// only for hardware that has warps.
	Approach ir.Intrinsic = "approach"
	// Eager(x) is x, a real or a 32-bit integer, computed here and once. A compiler would otherwise branch
	// around a value that a choice may drop, or compute an invariant anew in a loop to spare its register.
	Eager ir.Intrinsic = "eager"
	// Occupy(shared, x) is the value of a shared I32 cell, once it has been set to x in one indivisible step if it was -1.
	Occupy ir.Intrinsic = "occupy"
	// StartCopy(shared, global, lanes) starts to copy a cell or a vector, of at least 4 bytes, into a shared
	// array. AwaitCopies(n) closes the batch of copies that the thread has started since the call before, and
	// waits until at most n batches are under way. On NVIDIA's GPUs they need a Capability of 80.
	StartCopy   ir.Intrinsic = "start_copy"
	AwaitCopies ir.Intrinsic = "await_copies"
)
