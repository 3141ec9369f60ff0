package loop

import "github.com/stencilc/stencilc/ir"

// Intrinsics for CPU threads. Numbers are I64.
const (
	// ThreadLimit is the most threads that the caller allows.
	ThreadLimit ir.Intrinsic = "thread_limit"
	// CacheBytes(level) is the size of a core's level 1 or 2 data cache, or of its share of the last level (3).
	CacheBytes ir.Intrinsic = "cache_bytes"
	// Thread numbers the threads of a Parallel from 0, and Threads is how many it has.
	Thread  ir.Intrinsic = "thread"
	Threads ir.Intrinsic = "threads"
	// Rendezvous waits for every thread of the Parallel.
	Rendezvous ir.Intrinsic = "rendezvous"
	// Claim(pointer) adds one to a shared counter and gives the value before.
	Claim ir.Intrinsic = "claim"
	// Publish(pointer, n) sets a shared counter, after all that the thread has written.
	Publish ir.Intrinsic = "publish"
	// Await(pointer, n) waits until a shared counter has reached n.
	Await ir.Intrinsic = "await"
	// FlushTiny(on) makes the thread round subnormal results to zero if the Bool on holds, and gives
	// the mode before, which RestoreTiny(mode) puts back.
	FlushTiny   ir.Intrinsic = "flush_tiny"
	RestoreTiny ir.Intrinsic = "restore_tiny"
)

// Intrinsics for CPU vectors, which have a power of two of lanes of any type but Bool.
//
// The arguments of an ordinary operation are all vectors if one is. A vector comparison gives a mask:
// a vector of the [MaskType] of what it compares, with all bits set in the lanes where it holds.
// Masks are combined with OpAnd, OpOr and OpNot, and resized with OpConvert. A vector OpSelect takes a
// mask as wide as its arms, or a scalar Bool. Every operation but OpLookup, OpInside, OpClamp, OpFault,
// OpAndAlso and OpOrElse may be applied to vectors, but lanes of one or two bytes take no functions beyond OpMax.
const (
	// Broadcast(x) has the scalar x in every lane.
	Broadcast ir.Intrinsic = "broadcast"
	// Iota has its own number in each lane.
	Iota ir.Intrinsic = "iota"
	// Pack(x0, x1, …) has one scalar in each lane.
	Pack ir.Intrinsic = "pack"
	// PackRuns(p0, p1, …) has as many consecutive cells from each pointer as fill it.
	PackRuns ir.Intrinsic = "pack_runs"
	// AnyLane(mask) is the Bool that some lane of a mask is set.
	AnyLane ir.Intrinsic = "any"
	// Lane(v, i) is one lane of v.
	Lane ir.Intrinsic = "lane"
	// Shuffle(a, b, i0, i1, …) picks lanes of a followed by b, by constant numbers.
	Shuffle ir.Intrinsic = "shuffle"
	// Misalignment(pointer, lanes) is how many cells pointer lies past a multiple of a vector's size.
	Misalignment ir.Intrinsic = "misalignment"
	// StoreLanes(pointer, v, lo, hi) stores the lanes of v whose numbers are in lo..hi, and touches no other
	// cell. The range may reach past either end of the vector, but it holds at least one lane.
	StoreLanes ir.Intrinsic = "store_lanes"
	// LoadLanes(pointer, lo, hi) likewise loads the lanes in lo..hi, which may be none, and has zeros in the others.
	LoadLanes ir.Intrinsic = "load_lanes"
	// Stream(pointer, v) stores v at an aligned address, past the caches where the processor can.
	// Drain orders such stores before later ones.
	Stream ir.Intrinsic = "stream"
	Drain  ir.Intrinsic = "drain"
	// Prefetch(pointer, offset) starts to load the line of a cell, which need not exist. PrefetchFar brings it
	// only as far as the second cache.
	Prefetch    ir.Intrinsic = "prefetch"
	PrefetchFar ir.Intrinsic = "prefetch_far"
)

// MaskType is the type of the lanes of a mask for vectors of t, which are as wide.
func MaskType(t ir.Type) ir.Type {
	return map[int]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.I32, 8: ir.I64}[t.Size()]
}

// VectorFunctions lists the functions that printed C computes in whole vectors, as it does ** in F32.
// It computes any other lane by lane.
var VectorFunctions = []ir.Op{
	ir.OpExp, ir.OpExpm1, ir.OpLog, ir.OpLog1p, ir.OpTanh, ir.OpSin, ir.OpCos, ir.OpSinc, ir.OpJ0, ir.OpJ1,
	ir.OpAsin, ir.OpAcos, ir.OpAtan, ir.OpAtan2, ir.OpHypot,
}
