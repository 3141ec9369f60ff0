// Package host is the memory of the devices that run on this process's own CPU.
package host

import (
	"sync/atomic"
	"unsafe"

	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/internal/parallel"
	"github.com/stencilc/stencilc/runtime/driver"
)

const (
	page     = 4 << 10
	hugePage = 2 << 20
	// Successive allocations start stagger bytes further into a huge page, so that cells with the same
	// subscripts fall into different sets of every cache.
	stagger = 9*page + 768
	places  = 16
)

var allocations atomic.Int64

// Memory is a [driver.Memory] that Go can address.
type Memory struct {
	Bytes   []byte
	mapping []byte
}

// Alloc returns zeroed memory outside Go's heap, aligned for any vector and on huge pages if it is large.
func Alloc(bytes int64) (driver.Memory, error) {
	alignment := int64(page)
	if bytes >= hugePage {
		alignment = hugePage
	}
	offset := allocations.Add(1) % places * stagger % alignment
	mapping := pages.Map(bytes + offset + 2*alignment)
	if mapping == nil {
		return nil, driver.OutOfMemory(bytes, "the host")
	}
	start := -int64(uintptr(unsafe.Pointer(&mapping[0])))&(alignment-1) + offset
	if alignment == hugePage {
		pages.AdviseHuge(mapping)
	}
	return &Memory{mapping[start : start+bytes : start+bytes], mapping}, nil
}

// Write implements [driver.Memory].
func (m *Memory) Write(offset int64, src []byte) error {
	parallelCopy(m.Bytes[offset:], src)
	return nil
}

// Read implements [driver.Memory].
func (m *Memory) Read(offset int64, dst []byte) error {
	parallelCopy(dst, m.Bytes[offset:][:len(dst)])
	return nil
}

// Copy implements [driver.Memory].
func (m *Memory) Copy(offset int64, src driver.Memory, bytes int64) error {
	return m.Write(offset, src.(*Memory).Bytes[:bytes])
}

// Free releases memory that came from [Alloc].
func (m *Memory) Free() {
	if m.mapping != nil {
		pages.Unmap(m.mapping)
	}
	*m = Memory{}
}

// parallelCopy shares a large copy, and with it the page faults, among the cores.
func parallelCopy(dst, src []byte) {
	if len(src) < 2*hugePage { // before the closure, which is allocated
		copy(dst, src)
		return
	}
	_ = parallel.Shares(len(src), hugePage, func(lo, hi int) error {
		copy(dst[lo:], src[lo:hi])
		return nil
	})
}
