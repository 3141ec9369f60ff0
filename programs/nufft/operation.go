package nufft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc"
)

// space is a kind of array, which has so many cells for each coil.
type space struct {
	name  string
	cells int
}

func (p *Plan[T]) images() space  { return space{"image", product(p.shape)} }
func (p *Plan[T]) samples() space { return space{"samples", p.points} }
func (p *Plan[T]) grids() space   { return space{"grid", product(p.grid())} }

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

// spares holds a buffer for each space that has needed one.
type spares[T Complex] map[space]*stencilc.Buffer[T]

func (p *Plan[T]) spare(among *spares[T], s space) *stencilc.Buffer[T] {
	if *among == nil {
		*among = spares[T]{}
	}
	if (*among)[s] == nil {
		(*among)[s] = allocate[T](p.kit, p.Coils*s.cells)
	}
	return (*among)[s]
}

func (p *Plan[T]) onSlices(ctx context.Context, op operation[T], src, dst []T) error {
	p.lock.Lock()
	defer p.lock.Unlock()
	if err := cmp.Or(p.kit.err, p.check(op.from, len(src)), p.check(op.to, len(dst))); err != nil {
		return err
	}
	if from, to, ok := borrowPair(p.kit.device, src, dst); ok {
		defer from.Close()
		defer to.Close()
		return p.apply(ctx, op, from, to)
	}
	from, to := p.spare(&p.staged, op.from), p.spare(&p.staged, op.to)
	if p.kit.err != nil {
		return p.kit.err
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
	if err := cmp.Or(p.kit.err, p.check(op.from, src.Len()), p.check(op.to, dst.Len())); err != nil {
		return err
	}
	return p.apply(ctx, op, src, dst)
}

// apply runs op, and waits for the device once.
func (p *Plan[T]) apply(ctx context.Context, op operation[T], src, dst *stencilc.Buffer[T]) error {
	if src.Overlaps(dst) && (src != dst || op.from != op.to) {
		return fmt.Errorf("the result shares memory with the %s", op.from.name)
	}
	return stencilc.Queue(ctx, func(ctx context.Context) error { return p.inOrder(ctx, op, src, dst) })
}

// inOrder runs op on arrays in the caller's order of coils.
func (p *Plan[T]) inOrder(ctx context.Context, op operation[T], src, dst *stencilc.Buffer[T]) error {
	if !p.CoilsLast || p.Coils == 1 {
		return p.inBatches(ctx, op, src, dst)
	}
	from, to := p.spare(&p.turned, op.from), p.spare(&p.turned, op.to)
	before, after := p.transposer(op.from.cells, p.Coils), p.transposer(p.Coils, op.to.cells)
	if p.kit.err != nil {
		return p.kit.err
	}
	if err := before.run(ctx, src, from); err != nil {
		return err
	}
	if err := p.inBatches(ctx, op, from, to); err != nil {
		return err
	}
	return after.run(ctx, to, dst)
}

func (p *Plan[T]) inBatches(ctx context.Context, op operation[T], src, dst *stencilc.Buffer[T]) error {
	for first := 0; first < p.Coils; first += p.batch() {
		if err := op.batch(ctx, src, dst, first); err != nil {
			return err
		}
	}
	return nil
}

// transposition is the shape of a matrix that is to be transposed.
type transposition struct{ rows, columns int }

func (p *Plan[T]) transposer(rows, columns int) *step[T] {
	key := transposition{rows, columns}
	if p.transposers[key] == nil {
		p.transposers[key] = p.kit.step("layout.stencil", "transpose", nil, nil,
			operand{name: "a", shape: []int{rows, columns}}, operand{name: "b", shape: []int{columns, rows}})
	}
	return p.transposers[key]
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
		*s = p.kit.step("layout.stencil", kernel, nil, args,
			operand{name: "plain", shape: append([]int{p.Coils}, inThreeAxes(p.grid(), 1)...)},
			operand{name: "grid", shape: slices.Concat(extents[:1], inThreeAxes(extents[1:last], 1), extents[last:])})
	}
	if p.kit.err != nil {
		return p.kit.err
	}
	return (*s).runFrom(ctx, first, plain, p.cells)
}

// inThreeAxes puts filler before a list for fewer axes, since the kernels are written for three.
func inThreeAxes(list []int, filler int) []int {
	return append(slices.Repeat([]int{filler}, maxAxes-len(list)), list...)
}
