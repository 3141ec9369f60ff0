// Package atomicfile writes a file whole or not at all, so that a failure leaves the old one as it was.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a file being written. Nothing changes at its path until [File.Commit].
//
// A replaced file keeps its permissions, and a symbolic link keeps pointing to it. Devices, pipes and
// standard output cannot be replaced, and are written as they are.
type File struct {
	file *os.File
	path string
	// target is the name that file takes on Commit, and empty if file is written in place.
	target string
	// temporary is its name before that. It has none until Commit if it is unnamed, so that a kill leaves nothing behind.
	temporary         string
	unnamed, replaces bool
}

// WriteFile replaces the file at path by data.
func WriteFile(path string, data []byte) error { return write(path, data, 0o666) }

// WritePrivate is [WriteFile] for a file that, if it is new, only its owner may read.
func WritePrivate(path string, data []byte) error { return write(path, data, 0o600) }

func write(path string, data []byte, perm fs.FileMode) error {
	f, err := create(path, perm)
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.Commit()
}

// Create starts a file at path. The caller should defer [File.Discard].
func Create(path string) (*File, error) { return create(path, 0o666) }

func create(path string, perm fs.FileMode) (*File, error) {
	f := &File{path: path}
	if err := f.open(perm); err != nil {
		f.Discard()
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *File) open(perm fs.FileMode) error {
	old, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return f.openBeside(perm)
	}
	if err != nil {
		return err
	}
	if stdout, err := os.Stdout.Stat(); err == nil && os.SameFile(old, stdout) {
		f.file = os.Stdout
		return nil
	}
	// Opening the old file also refuses one that is write-protected, which a rename would not.
	if f.file, err = os.OpenFile(f.path, os.O_WRONLY, 0); err != nil || !old.Mode().IsRegular() {
		return err
	}
	f.file.Close()
	f.replaces = true
	if err := f.openBeside(old.Mode().Perm()); err != nil {
		return err
	}
	_ = f.file.Chmod(old.Mode().Perm()) // undoes the umask, on file systems that have permissions
	return nil
}

func (f *File) openBeside(perm fs.FileMode) (err error) {
	target := followLinks(f.path)
	dir, _ := filepath.Split(target)
	f.temporary = dir + ".stencilc-" + rand.Text()
	f.file = createUnnamed(dir+".", perm)
	if f.unnamed = f.file != nil; !f.unnamed {
		f.file, err = os.OpenFile(f.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	}
	if err == nil {
		f.target = target
	}
	return err
}

// followLinks also follows a link to a file that does not exist yet. It does not clean the path,
// which would misread a ".." after a linked folder.
func followLinks(path string) string {
	const maxLinks = 255
	for range maxLinks {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(next) {
			next = dir + next
		}
		path = next
	}
	return path
}

// pieceBytes is how much of a long write goes to the disk while the next is being copied.
const pieceBytes = 2 << 20

func (f *File) Write(p []byte) (written int, err error) {
	if len(p) <= pieceBytes || f.target == "" {
		written, err = f.file.Write(p)
		return written, f.explain(err)
	}
	start, err := f.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, f.explain(err)
	}
	reserve(f.file, start, int64(len(p)))
	for written < len(p) {
		end := (start + int64(written) + pieceBytes) / pieceBytes * pieceBytes // whole pages, so that none goes to the disk twice
		n, err := f.file.Write(p[written:min(int(end-start), len(p))])
		if written += n; err != nil {
			return written, f.explain(err)
		}
		if f.replaces {
			startSync(f.file, end-pieceBytes, pieceBytes)
		}
	}
	return written, nil
}

// Commit puts what was written in place.
func (f *File) Commit() error {
	if f.replaces {
		// Without this, a power cut could lose both the old contents and the new.
		if err := f.file.Sync(); err != nil {
			return f.explain(err)
		}
	}
	if err := f.show(); err != nil {
		return f.explain(err)
	}
	if err := f.close(); err != nil || f.target == "" {
		return f.explain(err)
	}
	return f.explain(os.Rename(f.temporary, f.target))
}

// show makes sure that the file is there under its temporary name.
func (f *File) show() error {
	if !f.unnamed {
		return nil
	}
	f.unnamed = false
	return giveName(f.file, f.temporary)
}

// Discard drops what was written, unless it has been committed.
func (f *File) Discard() {
	_ = f.close() // fails after Commit
	if f.target != "" {
		os.Remove(f.temporary)
	}
}

func (f *File) close() error {
	if f.file == os.Stdout {
		return nil
	}
	return f.file.Close()
}

// explain names the caller's path in place of the temporary file's.
func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w", f.path, err)
}

// Share returns a path at which other processes can write into the file until it is committed.
func (f *File) Share() (string, error) {
	if f.target == "" {
		return "", fmt.Errorf("cannot write %s: several processes write into it, so it must be a plain file", f.path)
	}
	if err := f.show(); err != nil {
		return "", f.explain(err)
	}
	return filepath.Abs(f.temporary)
}
