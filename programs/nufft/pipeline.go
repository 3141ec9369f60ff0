package nufft

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
)

// stage maps one buffer to another, which has so many cells.
type stage[T Complex] struct {
	cells int
	run   func(ctx context.Context, src, dst *stencilc.Buffer[T]) error
}

// pipeline is stages in a row. The first takes so many cells.
type pipeline[T Complex] struct {
	cells  int
	stages []stage[T]
}

// bay is a kit that also runs pipelines, and holds the buffers between their stages.
type bay[T Complex] struct {
	kit[T]
	links       map[link]*stencilc.Buffer[T]
	kernels     map[[2]string]pending
	transposers map[[2]int]*step[T]
}

// link names a buffer between two stages. There are two of each size, for stages that keep the size.
type link struct {
	cells  int
	second bool
}

func newBay[T Complex](device *stencilc.Device) *bay[T] {
	return &bay[T]{kit: kit[T]{device: device}, links: map[link]*stencilc.Buffer[T]{}, kernels: map[[2]string]pending{}, transposers: map[[2]int]*step[T]{}}
}

// prepare starts to compile kernels of a file, side by side, unless it has already.
func (b *bay[T]) prepare(file string, kernels ...string) {
	for _, kernel := range kernels {
		if key := [2]string{file, kernel}; b.kernels[key] == nil {
			b.kernels[key] = sync.OnceValue(b.start(file, kernel, "", nil))
		}
	}
}

// use is a step of a kernel that has no constants to set.
func (b *bay[T]) use(file, kernel string, args stencilc.Args, operands ...operand) *step[T] {
	b.prepare(file, kernel)
	return b.stepOf(b.kernels[[2]string{file, kernel}], args, operands...)
}

func (b *bay[T]) close() {
	for _, wait := range b.kernels {
		wait()
	}
	b.kit.close()
}

func (b *bay[T]) link(l link) *stencilc.Buffer[T] {
	if b.links[l] == nil {
		b.links[l] = allocate[T](&b.kit, l.cells)
	}
	return b.links[l]
}

func (b *bay[T]) run(ctx context.Context, p pipeline[T], src, dst *stencilc.Buffer[T]) error {
	if src == nil || dst == nil {
		return errors.New("the buffers must not be nil")
	}
	last := len(p.stages) - 1
	if b.err == nil && (src.Len() != p.cells || dst.Len() != p.stages[last].cells) {
		return fmt.Errorf("the input must have %d cells and the result %d, but they have %d and %d", p.cells, p.stages[last].cells, src.Len(), dst.Len())
	}
	return stencilc.Queue(ctx, func(ctx context.Context) error {
		for i, s := range p.stages {
			to := dst
			if i < last {
				to = b.link(link{s.cells, src == b.links[link{s.cells, false}]})
			}
			if b.err != nil {
				return b.err
			}
			if err := s.run(ctx, src, to); err != nil {
				return err
			}
			src = to
		}
		return b.err
	})
}

// onDevice gives use a buffer for each of two slices, and leaves its result in dst.
func onDevice[T Complex](ctx context.Context, device *stencilc.Device, src, dst []T, use func(ctx context.Context, src, dst *stencilc.Buffer[T]) error) error {
	if from, to, ok := borrowPair(device, src, dst); ok {
		defer from.Close()
		defer to.Close()
		return use(ctx, from, to)
	}
	k := &kit[T]{device: device}
	defer k.close()
	from, to := upload(k, src, len(src)), allocate[T](k, len(dst))
	if k.err != nil {
		return k.err
	}
	if err := use(ctx, from, to); err != nil {
		return err
	}
	return to.Read(dst)
}

// stageOf makes a stage of a kernel whose fields src and dst have the given shapes.
func (b *bay[T]) stageOf(file, kernel string, args stencilc.Args, src, dst []int) stage[T] {
	s := b.use(file, kernel, args, operand{name: "src", shape: src}, operand{name: "dst", shape: dst})
	return stage[T]{arith.Product(dst), func(ctx context.Context, src, dst *stencilc.Buffer[T]) error { return s.run(ctx, src, dst) }}
}

// weigh is the stage that multiplies cell i of each coil by factor(i), which it calls from several goroutines.
func (b *bay[T]) weigh(coils, cells int, factor func(i int) complex128) stage[T] {
	factors := make([]T, cells)
	inParallel(cells, func(i int) { factors[i] = T(factor(i)) })
	shape := []int{coils, cells}
	return b.stageOf("coils.stencil", "weigh", stencilc.Args{"factor": upload(&b.kit, factors, cells)}, shape, shape)
}

// transpose is the stage that transposes a matrix of the given shape.
func (b *bay[T]) transpose(rows, columns int) stage[T] {
	s := b.transposers[[2]int{rows, columns}]
	if s == nil {
		s = b.use("layout.stencil", "transpose", nil, operand{name: "a", shape: []int{rows, columns}}, operand{name: "b", shape: []int{columns, rows}})
		b.transposers[[2]int{rows, columns}] = s
	}
	return stage[T]{rows * columns, func(ctx context.Context, src, dst *stencilc.Buffer[T]) error { return s.run(ctx, src, dst) }}
}
