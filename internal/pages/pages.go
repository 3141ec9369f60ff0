// Package pages takes memory from the system, and says no where Go's allocator would end the process.
package pages

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
)

// Capacity is the most memory that this process can use, or 0 if that is unknown.
var Capacity = sync.OnceValue(capacity)

// held is the size of all live mappings. The system hands out pages only when they are touched,
// and kills a process that touches too many, so the limit has to be kept here.
var held atomic.Int64

// peers is how many processes like this one share the machine, or 0.
var peers atomic.Int64

// Divide keeps this process to its part of the memory, when n of them are about to allocate alike.
// None would see the pages that the others have mapped and not yet touched.
func Divide(n int) {
	peers.Store(int64(n))
	Refresh()
}

// budget is the most that this process could use when it last looked, given what the others had, or 0 before that.
var budget atomic.Int64

// fits looks at the memory afresh, and reports whether bytes more fit beside those that are mapped or touched.
func fits(bytes, mapped int64) bool {
	resident, available := usage()
	most := Capacity() / max(peers.Load(), 1)
	if available > 0 {
		most = min(most, resident+available)
	}
	budget.Store(most)
	return most == 0 || bytes <= most-max(mapped, resident)
}

// Map returns zeroed pages outside Go's heap, or nil if there is no room.
func Map(bytes int64) (mapping []byte) {
	const small, step = 2 << 20, 64 << 20 // a look is worth its time once in a step
	total := held.Add(bytes)
	if before := total - bytes; bytes < small || bytes < step && before/step == total/step || fits(bytes, before) {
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
// It goes by the latest look, and so is quick.
func Left() int64 {
	if budget.Load() == 0 && Capacity() > 0 {
		Refresh()
	}
	most := min(budget.Load(), Capacity())
	return min(max(most-held.Load(), 1), most)
}

// Refresh has [Left] take in what other processes have taken or freed.
func Refresh() { fits(0, 0) }

// Room reports whether Go's heap could grow by so many bytes.
func Room(bytes int64) bool {
	const arena = 64 << 20 // the heap grows in steps of this size
	mapping := Map(min(bytes, math.MaxInt64-2*arena) + 2*arena)
	if mapping != nil {
		Unmap(mapping)
	}
	return mapping != nil
}

// Need is [Room] as an error, in which what names the thing that takes the bytes. It lets a few megabytes pass unseen.
func Need(bytes int64, what string) error {
	if bytes < 16<<20 || Room(bytes) {
		return nil
	}
	return fmt.Errorf("out of memory: no room for the %.3g GiB that %s would take", float64(bytes)/(1<<30), what)
}
