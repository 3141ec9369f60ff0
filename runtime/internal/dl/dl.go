// Package dl loads shared libraries and calls their functions, without cgo.
package dl

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"

	"github.com/ebitengine/purego"
)

// Library is a loaded shared library.
type Library struct {
	handle uintptr
	name   string
}

// Open loads the first of names that it can. Its error is that of the first name.
func Open(names ...string) (Library, error) {
	var first error
	for _, name := range names {
		handle, err := open(name)
		if err == nil {
			return Library{handle, name}, nil
		}
		if first == nil {
			first = err
		}
	}
	return Library{}, first
}

// Func is a C function whose arguments are integers and pointers.
type Func struct {
	Name    string
	Address uintptr
}

// Call calls f, which returns a C int or nothing. A pointer may be converted to uintptr in the argument list.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) int32 { return int32(f.Handle(args...)) }

// Handle is like Call, for a function that returns a pointer.
//
//go:uintptrescapes
func (f Func) Handle(args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(f.Address, args...)
	return result
}

// Func looks a function up.
func (l Library) Func(name string) (Func, error) {
	address, err := symbol(l.handle, name)
	if err != nil {
		return Func{}, fmt.Errorf("it has no function %s", name)
	}
	return Func{name, address}, nil
}

// Resolve fills in each [Func] of the struct that table points to, by the name in its `c` tag.
func (l Library) Resolve(table any) error {
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		if name, ok := field.Tag.Lookup("c"); ok {
			f, err := l.Func(name)
			if err != nil {
				return err
			}
			value.Set(reflect.ValueOf(f))
		}
	}
	return nil
}

// String returns s as a C string.
func String(s string) *byte { return &append([]byte(s), 0)[0] }

// Text returns the C string at the start of b.
func Text(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return strings.TrimSpace(string(text))
}
