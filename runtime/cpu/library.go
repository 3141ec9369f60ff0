package cpu

import "github.com/stencilc/stencilc/runtime/internal/dl"

// Load builds C with a compiler of the caller's choice, through the cache, and loads it.
func Load(path string, source []byte) (dl.Library, error) {
	boundSpinning(defaultThreads()) // the library may bring in OpenMP
	command := []string{path}
	return (&compiler{command, identify(command)}).load(source)
}
