package runtime

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/internal/snapshot"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/internal/cache"
)

// Reader gives the text of a source file.
type Reader = func(name string) ([]byte, error)

// checkedKernel is what the cache keeps of a front end's work.
type checkedKernel struct {
	Files  []sourceFile
	Kernel *ir.Kernel
}

type sourceFile struct{ Name, Text string }

// Checked returns the kernel that check makes of the file called name, or the one that it made before if no file that
// it read has changed. Apart from those files, the kernel must depend only on settings, as they print with %#v.
func Checked(name string, read Reader, settings any, check func(Reader) (*ir.Kernel, error)) (*ir.Kernel, error) {
	text, err := read(name)
	if err != nil {
		return nil, err
	}
	// A file that is a pipe can be read only once.
	texts := map[string][]byte{name: text}
	readOnce := func(name string) (text []byte, err error) {
		if text, ok := texts[name]; ok {
			return text, nil
		}
		if text, err = read(name); err == nil {
			texts[name] = text
		}
		return text, err
	}
	if binaryIdentity() == "" {
		return check(readOnce)
	}
	entry := cache.For(".ir", text, binaryIdentity(), name, fmt.Sprintf("%#v", settings))
	if stored, ok := entry.Read(); ok {
		before := snapshot.Decode[checkedKernel](stored)
		if !slices.ContainsFunc(before.Files, func(f sourceFile) bool {
			text, err := readOnce(f.Name)
			return err != nil || string(text) != f.Text
		}) {
			return before.Kernel, nil
		}
	}
	var result checkedKernel
	if result.Kernel, err = check(readOnce); err != nil {
		return nil, err
	}
	for name, text := range texts {
		result.Files = append(result.Files, sourceFile{name, string(text)})
	}
	if stored, err := snapshot.Encode(result); err == nil {
		entry.Write(stored)
	}
	return result.Kernel, nil
}
