package nufft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
)

// space is a kind of array, which has so many cells for each coil.
type space struct {
	name  string
	cells int
}

func (p *Plan[T]) images() space  { return space{"image", arith.Product(p.shape)} }
func (p *Plan[T]) samples() space { return space{"samples", p.points} }
func (p *Plan[T]) grids() space   { return space{"grid", arith.Product(p.grid())} }

// operation maps one space to another.
type operation[T Complex] struct {
	from, to space
	// batch does so for the coils from first on, in arrays that have their coils first.
	batch func(ctx context.Context, src, dst *stencilc.Buffer[T], first int) error
}

func (p *Plan[T]) check(s space, cells int) error {
	if cells != p.Coils*s.cells {
		return fmt.Errorf("the %s must have %d cells, which is %d for each of %d coils, but there are %d; the plan is for the shape %v and %d points",
			s.name, p.Coils*s.cells, s.cells, p.Coils, cells, p.fullShape, p.points)
	}
	return nil
}

// stage returns the buffer that holds a copy of a slice.
func (p *Plan[T]) stage(s space) *stencilc.Buffer[T] {
	if p.staged[s] == nil {
		p.staged[s] = allocate[T](&p.bay.kit, p.Coils*s.cells)
	}
	return p.staged[s]
}

func (p *Plan[T]) onSlices(ctx context.Context, op operation[T], src, dst []T) error {
	p.lock.Lock()
	defer p.lock.Unlock()
	if err := cmp.Or(p.bay.err, p.check(op.from, len(src)), p.check(op.to, len(dst))); err != nil {
		return err
	}
	if from, to, ok := borrowPair(p.bay.device, src, dst); ok {
		defer from.Close()
		defer to.Close()
		return p.apply(ctx, op, from, to)
	}
	from, to := p.stage(op.from), p.stage(op.to)
	if p.bay.err != nil {
		return p.bay.err
	}
	if err := from.Write(src); err != nil {
		return err
	}
	if err := p.apply(ctx, op, from, to); err != nil {
		return err
	}
	return to.Read(dst)
}

func (p *Plan[T]) onBuffers(ctx context.Context, op operation[T], src, dst *stencilc.Buffer[T]) error {
	p.lock.Lock()
	defer p.lock.Unlock()
	if src == nil || dst == nil {
		return fmt.Errorf("the buffers for the %s and the %s must not be nil", op.from.name, op.to.name)
	}
	if err := cmp.Or(p.bay.err, p.check(op.from, src.Len()), p.check(op.to, dst.Len())); err != nil {
		return err
	}
	return p.apply(ctx, op, src, dst)
}

// apply runs op on arrays in the caller's order of coils, and waits for the device once.
func (p *Plan[T]) apply(ctx context.Context, op operation[T], src, dst *stencilc.Buffer[T]) error {
	if src.Overlaps(dst) && (src != dst || op.from != op.to) {
		return fmt.Errorf("the result shares memory with the %s", op.from.name)
	}
	stages := []stage[T]{{dst.Len(), func(ctx context.Context, src, dst *stencilc.Buffer[T]) (err error) {
		for first := 0; first < p.Coils && err == nil; first += p.batch() {
			err = op.batch(ctx, src, dst, first)
		}
		return err
	}}}
	if p.CoilsLast && p.Coils > 1 {
		stages = []stage[T]{p.bay.transpose(op.from.cells, p.Coils), stages[0], p.bay.transpose(p.Coils, op.to.cells)}
	}
	return p.bay.run(ctx, pipeline[T]{src.Len(), stages}, src, dst)
}

// interpolateOn applies the windows alone, with no Fourier transform and no scaling, to a row-major grid
// for each coil. Cell k of K on an axis lies at 2 pi k / K radians.
func (p *Plan[T]) interpolateOn(ctx context.Context, grid, samples *stencilc.Buffer[T]) error {
	batch := func(ctx context.Context, grid, samples *stencilc.Buffer[T], first int) error {
		if err := p.repack(ctx, &p.pack, "pack", grid, first); err != nil {
			return err
		}
		return p.gridder.Interpolate(ctx, p.cells, samples, first)
	}
	return p.onBuffers(ctx, operation[T]{p.grids(), p.samples(), batch}, grid, samples)
}

// spreadOn is the adjoint of interpolateOn.
func (p *Plan[T]) spreadOn(ctx context.Context, samples, grid *stencilc.Buffer[T]) error {
	batch := func(ctx context.Context, samples, grid *stencilc.Buffer[T], first int) error {
		if err := p.gridder.Spread(ctx, samples, p.cells, first); err != nil {
			return err
		}
		return p.repack(ctx, &p.unpack, "unpack", grid, first)
	}
	return p.onBuffers(ctx, operation[T]{p.samples(), p.grids(), batch}, samples, grid)
}

// repack runs a kernel that moves a batch between plain grids and the plan's own. It compiles it the first time.
func (p *Plan[T]) repack(ctx context.Context, s **step[T], kernel string, plain *stencilc.Buffer[T], first int) error {
	if *s == nil {
		extents, args := p.layout.Grid(), stencilc.Args{"first": 0}
		last := len(extents) - 1
		used := make([]int, len(p.geometry))
		for i, a := range p.layout.Axes {
			used[i] = a.Cells + a.Ghost
		}
		for i, n := range inThreeAxes(used, 1) {
			args[[]string{"depth", "height", "width"}[i]] = n
		}
		*s = p.bay.step("layout.stencil", kernel, nil, args,
			operand{name: "plain", shape: append([]int{p.Coils}, inThreeAxes(p.grid(), 1)...)},
			operand{name: "grid", shape: slices.Concat(extents[:1], inThreeAxes(extents[1:last], 1), extents[last:])})
	}
	if p.bay.err != nil {
		return p.bay.err
	}
	return (*s).runFrom(ctx, first, plain, p.cells)
}

// inThreeAxes puts filler before a list for fewer axes, since the kernels are written for three.
func inThreeAxes(list []int, filler int) []int {
	return append(slices.Repeat([]int{filler}, maxAxes-len(list)), list...)
}
