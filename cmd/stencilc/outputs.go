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

// output is a file to be made from the cells of a field: a picture if it has a plane, and otherwise an array.
type output struct {
	field *ir.Field
	path  string
	shape []int64
	plane *picture.Plane
}

func (o output) write(w io.Writer, cells []byte) error {
	if o.plane != nil {
		return o.plane.Draw(w, ir.Cells{Elem: o.field.Elem, Bytes: cells})
	}
	return npy.Write(w, o.field.Elem, o.shape, cells)
}

// outputs lists the files to write. If check is set, it finds what would stop that now, before a long run.
func (f *outputFlags) outputs(k *ir.Kernel, layout *runtime.Layout, check bool) ([]output, error) {
	var all []output
	taken := map[string]bool{}
	for i, arg := range slices.Concat(f.Out, f.PNG) {
		flag, plan, checkName := "out", arrayOutput, checkNPYName
		if i >= len(f.Out) {
			flag, plan, checkName = "png", pictureOutput, checkPictureName
		}
		name, path, err := assignment(flag, arg)
		if err != nil {
			return nil, err
		}
		if err := checkName(path); err != nil {
			return nil, err
		}
		o, err := plan(k, layout, name)
		if err != nil {
			return nil, err
		}
		if check {
			if err := checkWritable(path, taken); err != nil {
				return nil, err
			}
		}
		o.path = path
		all = append(all, o)
	}
	return all, nil
}

func arrayOutput(k *ir.Kernel, layout *runtime.Layout, name string) (output, error) {
	f, err := field(k, "out", name)
	return output{field: f, shape: layout.Extents[f]}, err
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
	return output{field: f, plane: &plane}, nil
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

// save writes all the outputs before it puts any in place. view lends it the cells of the one with a given number.
func save(ctx context.Context, outputs []output, view func(number int, use func(cells []byte) error) error) error {
	var files []*atomicfile.File
	for i, o := range outputs {
		file, err := atomicfile.Create(o.path)
		if err != nil {
			return err
		}
		defer file.Discard()
		defer context.AfterFunc(ctx, file.Discard)()
		err = view(i, func(cells []byte) error { return o.write(file, cells) })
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
