package main

import (
	"path/filepath"
	"regexp"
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

// otherFormat matches the names of files that hold neither a .npy array nor any other that stencilc writes.
var otherFormat = regexp.MustCompile(`(?i)\.(png|jpe?g|tiff?|csv|tsv|txt|json|xml|ya?ml|stencil|xlsx|mat|h5|hdf5|nc|nii|vt[ik])$`)

// checkArrayName fails if an array would go to a file whose name promises something else, and which may hold that now.
func checkArrayName(path string) error {
	if otherFormat.MatchString(path) {
		return usagef("an array cannot be written as %s, so %s would not be what its name says; give a .npy file", filepath.Ext(path), path)
	}
	return nil
}

// checkNPYName is checkArrayName for a command that writes no archives and none of BART's files.
func checkNPYName(path string) error {
	if arrayfile.NamesContainer(path) {
		return usagef("this command writes only .npy files, and not %s", path)
	}
	return checkArrayName(path)
}
