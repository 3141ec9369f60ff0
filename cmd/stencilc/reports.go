package main

import (
	"cmp"

	"github.com/stencilc/stencilc/internal/atomicfile"
)

// checkReports fails unless each report that has a path can be written there without replacing one of the inputs.
func checkReports(inputs []string, reports ...string) error {
	return cmp.Or(checkKeepsInputs(inputs, reports...), checkAllWritable(reports...))
}

func writeIfNamed(path string, content func() ([]byte, error)) error {
	if path == "" {
		return nil
	}
	data, err := content()
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(path, data)
}
