// Package cache keeps compiled code on disk.
//
// An entry is a file named by its key, and a file with the checksum of both. Each is written atomically,
// and an entry whose checksum is wrong does not exist. So a crash, a full disk or a race between processes
// costs a compilation and nothing more. The same goes for a folder that cannot be used.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stencilc/stencilc/internal/cachedir"
)

const (
	// folder carries the version of the layout.
	folder = "kernels-v1"
	// maxFiles is the number of files past which the older half is removed.
	maxFiles = 8192
)

// Entry is the place of one compiled program.
type Entry struct {
	// Path is where the code is. It is empty if there is no usable cache.
	Path string
}

// For returns the entry for source, compiled as the rest of the key says.
func For(extension string, source []byte, key ...string) Entry {
	dir, err := cachedir.Path(folder)
	if err == nil && os.MkdirAll(dir, 0o700) == nil {
		_, err = cachedir.Path(folder) // again, since another user may have been first to make it
	}
	if err != nil {
		return Entry{}
	}
	sum := sha256.Sum256(append(fmt.Appendf(nil, "%q\n", key), source...))
	return Entry{filepath.Join(dir, hex.EncodeToString(sum[:20])+extension)}
}

// Read returns the entry's code, if it is there and whole.
func (e Entry) Read() ([]byte, bool) {
	code, err := os.ReadFile(e.Path)
	if err != nil {
		return nil, false
	}
	sum, err := os.ReadFile(e.sumPath())
	return code, err == nil && bytes.Equal(sum, e.checksum(code))
}

// Write stores code, and reports whether it could.
func (e Entry) Write(code []byte) bool {
	if e.Path == "" {
		return false
	}
	trim(filepath.Dir(e.Path), maxFiles)
	return cachedir.Write(e.Path, code) == nil && cachedir.Write(e.sumPath(), e.checksum(code)) == nil
}

func (e Entry) sumPath() string { return e.Path + ".sum" }

func (e Entry) checksum(code []byte) []byte {
	return fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(code), filepath.Base(e.Path))
}

// trim removes the older half of the files in dir if there are more than limit.
func trim(dir string, limit int) {
	files, _ := os.ReadDir(dir)
	if len(files) <= limit {
		return
	}
	written := map[string]time.Time{}
	for _, f := range files {
		if info, err := f.Info(); err == nil {
			written[f.Name()] = info.ModTime()
		}
	}
	slices.SortFunc(files, func(a, b os.DirEntry) int { return written[a.Name()].Compare(written[b.Name()]) })
	for _, f := range files[:len(files)/2] {
		_ = os.Remove(filepath.Join(dir, f.Name())) // another process may be first
	}
}
