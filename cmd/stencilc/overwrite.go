package main

import (
	"path/filepath"
	"strings"

	"github.com/stencilc/stencilc/internal/arrayfile"
)

// checkKeepsInputs fails if writing one of the outputs would destroy one of the inputs. Names may be empty.
func checkKeepsInputs(inputs []string, outputs ...string) error {
	for _, output := range outputs {
		for _, input := range inputs {
			if arrayfile.Overlap(input, output) {
				return usagef("writing %s would overwrite the input %s; give the output a name of its own", output, input)
			}
		}
	}
	return nil
}

// checkPictureName fails if a picture would go to a file whose name promises something else, as when
// the value of --png is forgotten before a list of data files.
func checkPictureName(path string) error {
	if ext := filepath.Ext(path); ext != "" && !strings.EqualFold(ext, ".png") {
		return usagef("--png %s: the picture is a PNG file, so its name cannot end in %s", path, ext)
	}
	return nil
}
