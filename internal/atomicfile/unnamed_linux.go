package atomicfile

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const descriptors = "/proc/self/fd/"

// createUnnamed makes a file in dir that vanishes with the process, however that ends, until it is given a name.
// It returns nil where the file system cannot do that.
func createUnnamed(dir string, perm fs.FileMode) *os.File {
	if _, err := os.Stat(descriptors); err != nil {
		return nil
	}
	file, _ := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, perm)
	return file
}

// giveName links a file from createUnnamed at a path that is free.
func giveName(file *os.File, path string) error {
	return unix.Linkat(unix.AT_FDCWD, descriptors+strconv.Itoa(int(file.Fd())), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}
