//go:build unix

package cache

import (
	"os"
	"syscall"
)

// isPrivate reports whether only this user can put files in dir.
func isPrivate(dir string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Mode&0o022 == 0
}
