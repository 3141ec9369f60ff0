// Package fft transforms images to oversampled Fourier grids and back, on any device.
//
// Along each axis, an image of N modes and its grid of K cells are related by
//
//	forward  grid[k]  = sum_n image[n] scale[n] exp(-2 pi i k (n - c) / K)      c = floor(N/2)
//	adjoint  image[n] = sum_k grid[k]  scale[n] exp(+2 pi i k (n - c) / K)
//
// where k also runs over the ghost cells. The axes are transformed one after the other, in place in the grid, and
// a line that holds only padding, or only results that are dropped, is never touched.
package fft

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"sync"

	"github.com/stencilc/stencilc"
)

//go:embed *.stencil
var sources embed.FS

// Complex is the type of a cell.
type Complex interface{ ~complex64 | ~complex128 }

// Transform is the pair of transforms for one shape. It is safe for concurrent use, and runs one call at a time.
type Transform[T Complex] struct {
	layout
	tables  *tables
	kernels map[program]*stencilc.Kernel

	lock                     sync.Mutex
	forward, adjoint, filter routine[T]
}

type direction bool

const (
	forward direction = false
	adjoint direction = true
)

// program names a kernel.
type program struct{ file, kernel string }

// pass is a kernel with its constant arguments, and the shapes under which it takes the caller's buffers.
// One that takes the image also takes the number of the first coil.
type pass struct {
	program
	args                 stencilc.Args
	image, grid, weights []int
}

// New compiles the transforms for a shape.
func New[T Complex](device *stencilc.Device, s Shape) (*Transform[T], error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	t := &Transform[T]{layout: s.layout(), tables: &tables{device: device}, kernels: map[program]*stencilc.Kernel{}}
	t.forward.passes, t.adjoint.passes = t.passes(forward), t.passes(adjoint)
	if err := t.compile(slices.Concat(t.forward.passes, t.adjoint.passes)); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// passes lists the steps of one direction. Forward, the last axis comes first.
func (t *Transform[T]) passes(way direction) []pass {
	passes := []pass{t.copyPass(way)}
	for axis := maxAxes - 1; axis >= 0; axis-- {
		if t.axes[axis].Pitch > 1 {
			passes = append(passes, t.generalPass(axis, way))
		}
	}
	if way == adjoint {
		slices.Reverse(passes)
	}
	return passes
}

func (t *Transform[T]) compile(passes []pass) error {
	for _, p := range passes {
		if t.kernels[p.program] != nil {
			continue
		}
		kernel, err := t.tables.device.Compile(sources, p.file, stencilc.Options{Kernel: p.kernel, Single: single[T]()})
		if err != nil {
			return err
		}
		t.kernels[p.program] = kernel
	}
	return t.tables.err
}

// Forward fills the grid from the coils of the image that start at first. Lanes beyond the last coil become zero.
// The two buffers may have any shapes with the right numbers of cells.
func (t *Transform[T]) Forward(ctx context.Context, image, grid *stencilc.Buffer[T], first int) error {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.run(ctx, &t.forward, operands[T]{image: image, grid: grid}, first)
}

// Adjoint overwrites the coils of the image that start at first. Afterwards the grid may hold anything.
func (t *Transform[T]) Adjoint(ctx context.Context, grid, image *stencilc.Buffer[T], first int) error {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.run(ctx, &t.adjoint, operands[T]{image: image, grid: grid}, first)
}

// Filter is Forward, a product with a weight for each cell, and Adjoint. The shape must have no ghost cells.
func (t *Transform[T]) Filter(ctx context.Context, image, weights, grid *stencilc.Buffer[T], first int) error {
	t.lock.Lock()
	defer t.lock.Unlock()
	if i := slices.IndexFunc(t.axes[:], func(a Axis) bool { return a.Ghost > 0 }); i >= 0 {
		return fmt.Errorf("a grid with %d ghost cells on an axis cannot be filtered", t.axes[i].Ghost)
	}
	if t.filter.passes == nil {
		passes := slices.Concat(t.forward.passes, []pass{t.weighPass()}, t.adjoint.passes)
		if err := t.compile(passes); err != nil {
			return err
		}
		t.filter.passes = passes
	}
	return t.run(ctx, &t.filter, operands[T]{image, grid, weights}, first)
}

// Close frees the transform's kernels and tables.
func (t *Transform[T]) Close() {
	for _, r := range []*routine[T]{&t.forward, &t.adjoint, &t.filter} {
		r.unbind()
	}
	for _, kernel := range t.kernels {
		kernel.Close()
	}
	for _, buffer := range t.tables.buffers {
		buffer.Close()
	}
}
