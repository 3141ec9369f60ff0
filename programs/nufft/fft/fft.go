// Package fft transforms images to oversampled Fourier grids and back, on any device.
//
// Along each axis, an image of N modes and its grid of K cells are related by
//
//	forward  grid[k]  = sum_n image[n] scale[n] exp(-2 pi i k (n - c) / K)      c = floor(N/2)
//	adjoint  image[n] = sum_k grid[k]  scale[n] exp(+2 pi i k (n - c) / K)
//
// where k also runs over the ghost cells. The axes are transformed one after the other, in place in the grid, and
// a line that holds only padding, or only results that are dropped, is never touched.
//
// A large grid gets one pass for each axis, from kernels that are compiled for its length (special.go), and a long
// line is taken as a matrix (split.go). Kernels for any length serve the rest (general.go).
package fft

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/parallel"
	"github.com/stencilc/stencilc/programs/nufft/internal/precision"
)

//go:embed *.stencil
var sources embed.FS

// fixedSchedule keeps the sweeps that only move cells, since they are what turns rows into lanes.
const fixedSchedule = "fuse=off"

// Complex is the type of a cell.
type Complex = precision.Complex

// Transform is the pair of transforms for one shape. It is safe for concurrent use, and runs one call at a time.
type Transform[T Complex] struct {
	layout
	// special is set if each axis takes one pass.
	special *special
	tables  *tables
	kernels map[string]*stencilc.Kernel

	lock                     sync.Mutex
	forward, adjoint, filter routine[T]
}

// New compiles the transforms for a shape.
func New[T Complex](device *stencilc.Device, s Shape) (*Transform[T], error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if err := s.fits(device.Info().MemoryBytes, precision.CellBytes[T]()); err != nil {
		return nil, err
	}
	l := s.layout()
	return build[T](device, l, device.Target() != stencilc.Interp && l.isLarge())
}

// build returns the transforms, with kernels for their own lengths if those are wanted and can be had.
func build[T Complex](device *stencilc.Device, l layout, specialise bool) (*Transform[T], error) {
	t := &Transform[T]{layout: l, tables: &tables{device: device}, kernels: map[string]*stencilc.Kernel{}}
	for _, s := range t.steps(specialise) {
		t.forward.passes = append(t.forward.passes, s.towards(false)...)
		t.adjoint.passes = append(s.towards(true), t.adjoint.passes...)
	}
	if err := t.compile(t.forward.passes); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// steps lists those of the forward transform.
func (t *Transform[T]) steps(specialise bool) []step {
	if !specialise {
		return t.generalSteps()
	}
	if wide, tall := t.split(); wide != nil {
		return t.splitSteps(wide, tall)
	}
	if t.special = specialFor(t.layout, t.tables.device.Info(), precision.CellBytes[T]()); t.special == nil {
		return t.generalSteps()
	}
	return t.specialSteps()
}

// compile compiles the kernels of passes, all at once, unless that has been done.
func (t *Transform[T]) compile(passes []pass) error {
	wanted := map[string]program{}
	for _, p := range passes {
		if t.kernels[p.key()] == nil {
			wanted[p.key()] = p.program
		}
	}
	keys := slices.Sorted(maps.Keys(wanted))
	kernels := make([]*stencilc.Kernel, len(keys))
	err := parallel.Each(len(keys), func(i int) (err error) {
		p := wanted[keys[i]]
		kernels[i], err = t.tables.device.Compile(sources, p.file, stencilc.Options{Kernel: p.kernel, Consts: p.consts, Single: precision.Single[T](), Schedule: fixedSchedule})
		return err
	})
	for i, kernel := range kernels {
		if kernel != nil {
			t.kernels[keys[i]] = kernel
		}
	}
	return cmp.Or(t.tables.err, err)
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
		passes := t.filterPasses()
		if err := t.compile(passes); err != nil {
			return err
		}
		t.filter.passes = passes
	}
	return t.run(ctx, &t.filter, operands[T]{image, grid, weights}, first)
}

func (t *Transform[T]) filterPasses() []pass {
	there, back := t.forward.passes, t.adjoint.passes
	if t.special == nil || len(there) == 1 {
		return slices.Concat(there, []pass{t.weighPass()}, back)
	}
	first := slices.IndexFunc(t.axes[:], func(a Axis) bool { return !a.trivial() })
	return slices.Concat(there[:len(there)-1], []pass{t.filterPass(first)}, back[1:])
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
