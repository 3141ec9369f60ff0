package main

import (
	"os"

	"github.com/stencilc/stencilc/internal/atomicfile"
)

// checkReports fails unless each report that has a path can be written there without replacing one of the inputs.
func checkReports(inputs []string, reports ...string) error {
	for _, input := range inputs {
		read, err := os.Stat(input)
		if err != nil || !read.Mode().IsRegular() {
			continue
		}
		for _, report := range reports {
			if written, err := os.Stat(report); err == nil && os.SameFile(read, written) {
				return usagef("%s is an input, which the report would replace; give the report another name", report)
			}
		}
	}
	return checkAllWritable(reports...)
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
