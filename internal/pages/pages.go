// Package pages takes memory from the system, and says no where Go's allocator would end the process.
package pages

import (
	"math"
	"sync"
	"sync/atomic"
)

// Capacity is the most memory that this process can use, or 0 if that is unknown.
var Capacity = sync.OnceValue(capacity)

// held is the size of all live mappings. The system hands out pages only when they are touched,
// and kills a process that touches too many, so the limit has to be kept here.
var held atomic.Int64

// Map returns zeroed pages outside Go's heap, or nil if there is no room.
func Map(bytes int64) (mapping []byte) {
	const small = 2 << 20 // not worth reading the limit for
	if total := held.Add(bytes); bytes < small || Capacity() == 0 || bytes <= Capacity() && total <= Capacity() {
		mapping = reserve(bytes)
	}
	if mapping == nil {
		held.Add(-bytes)
	}
	return mapping
}

// Unmap gives back what [Map] returned.
func Unmap(mapping []byte) {
	held.Add(-int64(len(mapping)))
	release(mapping)
}

// Left is the bytes that could still be mapped, at least 1, or 0 if that is unknown.
func Left() int64 { return min(max(Capacity()-held.Load(), 1), Capacity()) }

// Room reports whether Go's heap could grow by so many bytes.
func Room(bytes int64) bool {
	const arena = 64 << 20 // the heap grows in steps of this size
	mapping := Map(min(bytes, math.MaxInt64-2*arena) + 2*arena)
	if mapping != nil {
		Unmap(mapping)
	}
	return mapping != nil
}
