// Package cachedir locates the folder of compiled kernels, tuning results and probed machines.
package cachedir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Path returns the path of an entry in the cache: under STENCILC_CACHE if that is set,
// else under the user's cache folder. It creates nothing.
func Path(names ...string) (string, error) {
	root := os.Getenv("STENCILC_CACHE")
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("there is no folder for the cache; set STENCILC_CACHE: %w", err)
		}
		root = filepath.Join(user, "stencilc")
	}
	return filepath.Abs(filepath.Join(root, filepath.Join(names...)))
}

// Write replaces the file at path in one step, so that a reader sees all of data or none of it.
// The file, and any folder that has to be made for it, is private to the user.
func Write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
