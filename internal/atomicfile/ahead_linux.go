package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// Both of these are hints. If they fail, the write or the sync that follows finds any real trouble.

// reserve finds room on the disk for some bytes of file at once, which is quicker than page by page.
func reserve(file *os.File, offset, bytes int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, bytes)
}

// startSync sends some bytes of file on their way to the disk, and does not wait for them.
func startSync(file *os.File, offset, bytes int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, bytes, unix.SYNC_FILE_RANGE_WRITE)
}
