package dl

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// open never searches the current folder, where anyone's file could lie.
func open(name string) (uintptr, error) {
	flags := uintptr(windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if filepath.IsAbs(name) {
		flags |= windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
	}
	handle, err := windows.LoadLibraryEx(name, 0, flags)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return uintptr(handle), nil
}

func symbol(handle uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(handle), name)
}

// Publish does nothing: on Windows each library names those that it needs.
func (l Library) Publish() {}

// Close unloads the library, unless it was opened more often than closed.
func (l Library) Close() { _ = windows.FreeLibrary(windows.Handle(l.handle)) }

// KeepSignals does nothing: Windows has no signal handlers to lose.
func KeepSignals() (restore func()) { return func() {} }
