//go:build unix

package cachedir

import (
	"os"
	"syscall"
)

// isShared reports whether dir exists, and another user can put files in it.
func isShared(dir string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(dir, &stat) == nil && (int(stat.Uid) != os.Geteuid() || stat.Mode&0o022 != 0)
}
