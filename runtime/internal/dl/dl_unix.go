//go:build unix

package dl

import (
	"unsafe"

	"github.com/ebitengine/purego"
)

func open(name string) (uintptr, error) {
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func symbol(handle uintptr, name string) (uintptr, error) { return purego.Dlsym(handle, name) }

// Close unloads the library, unless it was opened more often than closed.
func (l Library) Close() { _ = purego.Dlclose(l.handle) }

// KeepSignals notes the process's signal handlers, and returns a function that puts them back.
// LLVM and PoCL install handlers of their own, which crash when they run on a goroutine's stack.
func KeepSignals() (restore func()) {
	sigaction, err := Library{purego.RTLD_DEFAULT}.Func("sigaction")
	if err != nil {
		return func() {}
	}
	const standardSignals = 32
	saved := new([standardSignals][32]uint64) // room for any system's struct sigaction
	for signal := uintptr(1); signal < standardSignals; signal++ {
		sigaction.Call(signal, 0, uintptr(unsafe.Pointer(&saved[signal])))
	}
	return func() {
		for signal := uintptr(1); signal < standardSignals; signal++ {
			sigaction.Call(signal, uintptr(unsafe.Pointer(&saved[signal])), 0)
		}
	}
}
