//go:build unix

package pages

import "golang.org/x/sys/unix"

// reserve returns zeroed pages, or nil.
func reserve(bytes int64) []byte {
	mapping, _ := unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return mapping
}

func release(mapping []byte) { _ = unix.Munmap(mapping) }
