package npy

import (
	"io"

	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/ir"
)

// Write writes row-major cells of type t as an array of the given shape.
func Write(w io.Writer, t ir.Type, shape []int64, cells []byte) error {
	if _, err := w.Write(formatHeader(dtypes[t], shape)); err != nil {
		return err
	}
	_, err := w.Write(cells)
	return err
}

// Save is [Write] to the file at path, which is left as it was if anything fails.
func Save(path string, t ir.Type, shape []int64, cells []byte) error {
	f, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := Write(f, t, shape, cells); err != nil {
		return err
	}
	return f.Commit()
}
