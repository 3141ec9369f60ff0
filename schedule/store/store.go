// Package store remembers the schedules that tuning has found.
//
// There is a file for each kernel and site, under a folder named after the kernel. So a kernel that was
// never tuned costs one failed look at the disk.
package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/gofrs/flock"

	"github.com/stencilc/stencilc/internal/cachedir"
	"github.com/stencilc/stencilc/ir"
)

// Site is where a kernel was timed.
type Site struct {
	Target  string `json:"target"`
	Device  string `json:"device"`
	Threads int    `json:"threads,omitempty"`
	// VectorBytes tells apart the CPUs that a virtual machine gives one name.
	VectorBytes int    `json:"vector_bytes,omitempty"`
	Compiler    string `json:"compiler"`
	Revision    string `json:"compiler_revision,omitempty"`
}

func (s Site) String() string {
	if s.Threads > 1 {
		return fmt.Sprintf("%s (%s, %d threads, %s)", s.Target, s.Device, s.Threads, s.Compiler)
	}
	return fmt.Sprintf("%s (%s, %s)", s.Target, s.Device, s.Compiler)
}

// Key says what a record is about.
type Key struct {
	Kernel string `json:"kernel"`
	// Digest follows what the kernel computes, and not its file's name, layout or comments.
	Digest string `json:"digest"`
	// Precision lists the types of its fields.
	Precision string `json:"precision"`
	Site
}

// KeyOf returns the key of k at a site.
func KeyOf(k *ir.Kernel, site Site) Key {
	var types []string
	for _, p := range k.Params {
		if p.Field != nil && !slices.Contains(types, p.Field.Elem.String()) {
			types = append(types, p.Field.Elem.String())
		}
	}
	return Key{k.Name, Digest(k.String()), strings.Join(types, " "), site}
}

// Digest is a short name for some values.
func Digest(values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", values))
	return fmt.Sprintf("%x", sum[:10])
}

func folder(names ...string) (string, error) {
	return cachedir.Path(fmt.Sprint("tuned-v", Version), names...)
}

// Path returns the name of a file that belongs to the key.
func (k Key) Path(suffix string) (string, error) {
	return folder(folderOf(k.Kernel), Digest(k)+suffix)
}

// Forget removes every file that belongs to the key.
func (k Key) Forget() error {
	prefix, err := k.Path("")
	files, _ := os.ReadDir(filepath.Dir(prefix))
	for _, file := range files {
		if strings.HasPrefix(file.Name(), filepath.Base(prefix)) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(filepath.Dir(prefix), file.Name())))
		}
	}
	return err
}

func folderOf(kernel string) string { return fmt.Sprintf("kernel-%.50s", kernel) }

// Has reports whether a kernel of k's name has been tuned anywhere.
func Has(k *ir.Kernel) bool {
	path, _ := folder(folderOf(k.Name))
	_, err := os.Stat(path)
	return err == nil
}

// Find returns the record of k at a site. It is nil if there is none that can be read.
func Find(k *ir.Kernel, site Site) *Record {
	if !Has(k) {
		return nil
	}
	key := KeyOf(k, site)
	path, _ := key.Path(".json")
	if r, err := read(path); err == nil && r.Key == key {
		return r
	}
	return nil
}

// FileName is that of the key's record in a folder that a program brings along. It leaves out the compiler.
func (k Key) FileName() string {
	words := strings.FieldsFunc(fmt.Sprint(k.Kernel, " ", k.Precision, " ", k.Target, " ", k.Device), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	})
	if k.Threads > 0 {
		words = append(words, fmt.Sprintf("%dx%d", k.Threads, 8*k.VectorBytes))
	}
	return strings.ToLower(strings.Join(words, "-")) + ".json"
}

// Shipped returns the record of k at a site from such a folder, which may be nil. It is nil if there is none.
func Shipped(folder fs.FS, k *ir.Kernel, site Site) *Record {
	if folder == nil {
		return nil
	}
	text, _ := fs.ReadFile(folder, KeyOf(k, site).FileName())
	if r, err := Parse(text); err == nil && slices.Equal(r.Axes, Axes(k)) {
		return r
	}
	return nil
}

func read(path string) (*Record, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// NewRecord returns a record that holds nothing.
func NewRecord(k *ir.Kernel, site Site) *Record {
	return &Record{Version: Version, Key: KeyOf(k, site), Axes: Axes(k)}
}

// Update has change edit the record of k at a site, while no other process may. A file that cannot be
// read is set aside under another name.
func Update(k *ir.Kernel, site Site, change func(*Record)) error {
	fresh := NewRecord(k, site)
	path, err := fresh.Path(".json")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	r, err := read(path)
	if err != nil || r.Key != fresh.Key || !slices.Equal(r.Axes, fresh.Axes) {
		if err := os.Rename(path, path+".damaged"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		r = fresh
	}
	change(r)
	text, err := r.Marshal()
	if err != nil {
		return err
	}
	return cachedir.Write(path, text)
}

// All returns every record, and an error for each file that cannot be read.
func All() (records []*Record, problems []error) {
	root, err := folder()
	if err != nil {
		return nil, []error{err}
	}
	names, _ := fs.Glob(os.DirFS(root), "*/*.json")
	for _, name := range names {
		if r, err := read(filepath.Join(root, name)); err == nil {
			records = append(records, r)
		} else {
			problems = append(problems, err)
		}
	}
	return records, problems
}
