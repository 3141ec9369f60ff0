package cuda

import "unsafe"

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
