package pages

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// reserve returns zeroed pages, or nil.
func reserve(bytes int64) []byte {
	address, err := windows.VirtualAlloc(0, uintptr(bytes), windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), bytes)
}

func release(mapping []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&mapping[0])), 0, windows.MEM_RELEASE)
}
