package cuda

import (
	"sync/atomic"
	"unsafe"
)

// Pin implements [driver.Pinner].
func (d *device) Pin(bytes int) (cells []byte, free func()) {
	var start *byte
	if d.do(func() error { return d.call(d.MemHostAlloc, uintptr(unsafe.Pointer(&start)), uintptr(bytes), 0) }) != nil {
		return nil, nil
	}
	return unsafe.Slice(start, bytes), func() {
		d.wait()
		d.destroy(d.MemFreeHost, uintptr(unsafe.Pointer(start)))
	}
}

// page is pinned memory for what a short call waits for.
type page struct {
	// cells takes a short copy, which ends 2 µs sooner there than in Go's memory.
	cells [16]byte
	bell  atomic.Int32
}

// pinPage reports whether the device has its page. Without one it is only slower. The caller holds the context.
func (d *device) pinPage() bool {
	if d.page == nil && d.call(d.MemHostAlloc, uintptr(unsafe.Pointer(&d.page)), unsafe.Sizeof(page{}), hostAllocDeviceMap) == nil {
		d.page.bell.Store(0)
		d.MemHostAddress.Call(uintptr(unsafe.Pointer(&d.pageAddress)), uintptr(unsafe.Pointer(d.page)), 0)
	}
	return d.pageAddress != 0
}

// Bell implements [executor.Ringer].
func (d *device) Bell() (cell *atomic.Int32, address uint64) {
	_ = d.do(func() error {
		if d.pinPage() {
			cell, address = &d.page.bell, d.pageAddress+uint64(unsafe.Offsetof(d.page.bell))
		}
		return nil
	})
	return cell, address
}

// readFew is [memory.Read] for bytes that fit in the page.
func (m *memory) readFew(offset int64, dst []byte) error {
	return m.do(func() error {
		to := dst
		if m.pinPage() {
			to = m.page.cells[:len(dst)]
			defer copy(dst, to)
		}
		if err := m.call(m.MemcpyDtoHAsync, uintptr(unsafe.Pointer(&to[0])), m.address+uintptr(offset), uintptr(len(to)), m.stream); err != nil {
			return err
		}
		return m.call(m.StreamSynchronize, m.stream)
	})
}
