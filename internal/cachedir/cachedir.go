// Package cachedir locates the folder of compiled kernels, tuning results and probed machines.
package cachedir

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/stencilc/stencilc/internal/atomicfile"
)

// Path returns the path of an entry in the cache: under STENCILC_CACHE if that is set,
// else under the user's cache folder. It creates nothing, and refuses a folder that others could put files in.
func Path(folder string, names ...string) (string, error) {
	root := os.Getenv("STENCILC_CACHE")
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("there is no folder for the cache; set STENCILC_CACHE: %w", err)
		}
		root = filepath.Join(user, "stencilc")
	}
	folder = filepath.Join(root, folder)
	if isShared(folder) {
		return "", fmt.Errorf("%s belongs to another user, or others can write to it; set STENCILC_CACHE to a folder of your own", folder)
	}
	return filepath.Abs(filepath.Join(folder, filepath.Join(names...)))
}

// Write replaces the file at path in one step, so that a reader sees all of data or none of it.
// The file, and any folder that has to be made for it, is private to the user.
func Write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.WritePrivate(path, data)
}
