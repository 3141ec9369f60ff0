package pages

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// AdviseHuge asks for huge pages. A kernel without them is only slower.
func AdviseHuge(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) }

// capacity is the machine's memory and swap, or the container's limit if that is lower.
func capacity() int64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	bytes := int64(info.Totalram+info.Totalswap) * int64(info.Unit)
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(path)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			bytes = min(bytes, limit)
		}
	}
	return bytes
}
