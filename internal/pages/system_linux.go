package pages

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// AdviseHuge asks for huge pages. A kernel without them is only slower.
func AdviseHuge(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) }

func capacity() int64 { return capacityOf(os.DirFS("/")) }

func usage() (resident, available int64) { return usageOf(os.DirFS("/")) }

// capacityOf is the machine's memory and swap, or the limit of a container or batch job if that is lower.
func capacityOf(root fs.FS) int64 {
	bytes := kibibytes(root, "proc/meminfo", "MemTotal", "SwapTotal")
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(line, ":")
		name, limits := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		// The limit of each group above holds too. A container sees its own as the top one.
		for group = path.Join("/", group, "below"); limits && group != "/"; {
			group = path.Dir(group)
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controller, group, name))
			if limit := bytes; scan(string(text), &limit) {
				bytes = min(bytes, limit)
			}
		}
	}
	return bytes
}

// usageOf returns the memory that this process has touched, and how much more the machine has to give.
func usageOf(root fs.FS) (resident, available int64) {
	return kibibytes(root, "proc/self/status", "RssAnon", "VmSwap"), kibibytes(root, "proc/meminfo", "MemAvailable", "SwapFree")
}

// kibibytes adds up, in bytes, some lines such as "MemTotal:  16 kB".
func kibibytes(root fs.FS, name string, keys ...string) (total int64) {
	text, _ := fs.ReadFile(root, name)
	for _, key := range keys {
		_, rest, _ := strings.Cut(string(text), key+":")
		if n := int64(0); scan(rest, &n) {
			total += n << 10
		}
	}
	return total
}

func scan(text string, n *int64) bool {
	_, err := fmt.Sscan(text, n)
	return err == nil
}

// Peak is the most bytes that this process has had resident.
func Peak() int64 { return kibibytes(os.DirFS("/"), "proc/self/status", "VmHWM") }
