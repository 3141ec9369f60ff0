// Package input reads the whole of a user's file, and refuses one that is too large before it fills the memory.
package input

import (
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ReadFile is [os.ReadFile] for a file or a pipe that may hold up to limit bytes, a whole number of mebibytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("the file is larger than %d MiB, the limit for its kind", limit>>20)}
	}
	return data, err
}
