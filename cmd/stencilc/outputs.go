package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/internal/picture"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

type outputFlags struct {
	Out []string `sep:"none" placeholder:"FIELD=FILE" help:"Write a field to a .npy file."`
	PNG []string `name:"png" sep:"none" placeholder:"FIELD=FILE" help:"Draw a field, or a plane of it such as u[8,:,:], to a PNG file."`
}

// output is a file to be made from the cells of a field.
type output struct {
	field, path string
	write       func(w io.Writer, cells []byte) error
}

// outputs lists the files to write. It finds what would stop that now, before a long run.
func (f *outputFlags) outputs(k *ir.Kernel, layout *runtime.Layout) ([]output, error) {
	var all []output
	taken := map[string]bool{}
	for i, arg := range slices.Concat(f.Out, f.PNG) {
		flag, plan := "out", arrayOutput
		if i >= len(f.Out) {
			flag, plan = "png", pictureOutput
		}
		name, path, err := assignment(flag, arg)
		if err != nil {
			return nil, err
		}
		o, err := plan(k, layout, name)
		if err != nil {
			return nil, err
		}
		if err := checkWritable(path, taken); err != nil {
			return nil, err
		}
		o.path = path
		all = append(all, o)
	}
	return all, nil
}

func arrayOutput(k *ir.Kernel, layout *runtime.Layout, name string) (output, error) {
	f, err := field(k, "out", name)
	return output{field: name, write: func(w io.Writer, cells []byte) error {
		return npy.Write(w, f.Elem, layout.Extents[f], cells)
	}}, err
}

func pictureOutput(k *ir.Kernel, layout *runtime.Layout, selection string) (output, error) {
	name, subscripts, _ := strings.Cut(strings.TrimSuffix(selection, "]"), "[")
	f, err := field(k, "png", name)
	if err != nil {
		return output{}, err
	}
	plane, err := picture.Select(layout.Extents[f], subscripts)
	if err != nil {
		return output{}, fmt.Errorf("--png %s: %w", selection, err)
	}
	return output{field: name, write: func(w io.Writer, cells []byte) error {
		return plane.Draw(w, ir.Cells{Elem: f.Elem, Bytes: cells})
	}}, nil
}

// checkAllWritable is checkWritable for each of the paths that is not empty.
func checkAllWritable(paths ...string) error {
	taken := map[string]bool{}
	for _, path := range paths {
		if path == "" {
			continue
		}
		if err := checkWritable(path, taken); err != nil {
			return err
		}
	}
	return nil
}

// checkWritable fails if path cannot be written or is already taken. It leaves pipes and devices alone.
func checkWritable(path string, taken map[string]bool) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil
	}
	absolute, _ := filepath.Abs(path)
	if taken[absolute] {
		return usagef("two outputs go to %s", path)
	}
	taken[absolute] = true
	file, err := atomicfile.Create(path)
	if err == nil {
		file.Discard()
	}
	return err
}

// save writes all the outputs before it puts any in place.
func save(ctx context.Context, outputs []output, call *runtime.Call) error {
	var files []*atomicfile.File
	for _, o := range outputs {
		file, err := atomicfile.Create(o.path)
		if err != nil {
			return err
		}
		defer file.Discard()
		defer context.AfterFunc(ctx, file.Discard)()
		err = call.Buffer(o.field).View(func(cells []byte) error { return o.write(file, cells) })
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		files = append(files, file)
	}
	for _, file := range files {
		if err := file.Commit(); err != nil {
			return err
		}
	}
	return nil
}
