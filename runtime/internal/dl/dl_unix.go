//go:build unix

package dl

import (
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

func open(name string) (uintptr, error) {
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func symbol(handle uintptr, name string) (uintptr, error) { return purego.Dlsym(handle, name) }

// Publish shows the symbols of the library, and of those that it needs, to all that are loaded later. It then stays loaded.
func (l Library) Publish() { _, _ = purego.Dlopen(l.name, purego.RTLD_NOW|purego.RTLD_GLOBAL) }

// Close unloads the library, unless it was opened more often than closed.
func (l Library) Close() { _ = purego.Dlclose(l.handle) }

// handlers holds the signal handlers as the first of the overlapping calls of [KeepSignals] found them.
var handlers struct {
	sync.Mutex
	keepers int
	saved   [32][32]uint64 // for each standard signal, room for any system's struct sigaction
}

// KeepSignals notes the process's signal handlers, and returns a function that puts them back, to be called once.
// LLVM and PoCL install handlers of their own, which crash when they run on a goroutine's stack.
func KeepSignals() (restore func()) {
	sigaction, err := Library{handle: purego.RTLD_DEFAULT}.Func("sigaction")
	if err != nil {
		return func() {}
	}
	handlers.Lock()
	defer handlers.Unlock()
	for signal := 1; signal < len(handlers.saved) && handlers.keepers == 0; signal++ {
		sigaction.Call(uintptr(signal), 0, uintptr(unsafe.Pointer(&handlers.saved[signal])))
	}
	handlers.keepers++
	return func() {
		handlers.Lock()
		defer handlers.Unlock()
		handlers.keepers--
		for signal := 1; signal < len(handlers.saved); signal++ {
			sigaction.Call(uintptr(signal), uintptr(unsafe.Pointer(&handlers.saved[signal])), 0)
		}
	}
}
