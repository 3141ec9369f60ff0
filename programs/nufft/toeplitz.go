package nufft

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/programs/nufft/fft"
)

// Toeplitz is a plan's forward transform, a weight for each sample, and its adjoint, all as one convolution. That is
// two Fourier transforms on a grid twice the size of the image, so its cost does not depend on the number of points.
type Toeplitz[T Complex] struct {
	kit            *kit[T]
	layout         fft.Shape
	fourier        *fft.Transform[T]
	grid, spectrum *stencilc.Buffer[T]
}

// NewToeplitz makes the convolution for the images of a plan, whose coils must come first. om is the plan's trajectory,
// and weights has one number for each point, or is nil for ones. The plan may be closed afterwards.
func NewToeplitz[T Complex](ctx context.Context, plan *Plan[T], om, weights []float64) (*Toeplitz[T], error) {
	switch err := checkDensity(weights, plan.points); {
	case err != nil:
		return nil, err
	case len(om) != plan.points*len(plan.fullShape):
		return nil, fmt.Errorf("the trajectory has %d numbers, but the plan's had %d", len(om), plan.points*len(plan.fullShape))
	case plan.CoilsLast && plan.Coils > 1:
		return nil, fmt.Errorf("a Toeplitz operator needs its %d coils first, and the plan has them last", plan.Coils)
	case weights == nil:
		weights = slices.Repeat([]float64{1}, plan.points)
	}
	k, work := &kit[T]{device: plan.bay.device}, newBay[T](plan.bay.device)
	defer work.close()
	work.prepare("recon.stencil", "shift", "assemble")
	t := &Toeplitz[T]{kit: k, layout: doubled(plan)}
	t.grid, t.spectrum = allocate[T](k, t.layout.Grid()...), allocate[T](k, t.cells()...)
	if k.err == nil {
		var err error
		t.fourier, err = fft.New[T](k.device, t.layout)
		k.own(t.fourier, err)
	}
	if k.err == nil {
		k.fail(t.findSpectrum(ctx, work, plan, om, weights))
	}
	if err := k.err; err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// doubled is the layout of a grid on which the convolution does not wrap around. It batches the coils as the plan does.
func doubled[T Complex](plan *Plan[T]) fft.Shape {
	layout := plan.layout
	layout.Axes = lists.Map(plan.shape, func(n int) fft.Axis { return fft.Axis{Modes: n, Cells: fft.Smooth(2 * n)} })
	if plan.bay.device.Target() == stencilc.C {
		for i, pitch := range fft.Pitches(layout.Grid()[1:len(layout.Axes)+1], 2*plan.realBytes()*max(layout.Lanes, 1)) {
			layout.Axes[i].Pitch = pitch
		}
	}
	return layout
}

// cells is the shape of the spectrum.
func (t *Toeplitz[T]) cells() []int {
	return inThreeAxes(lists.Map(t.layout.Axes, func(a fft.Axis) int { return a.Cells }), 1)
}

func (t *Toeplitz[T]) batch() int { return design{layout: t.layout}.batch() }

// findSpectrum transforms the kernel. Along each axis that reaches an image's extent each way, so it is made of
// 2, 4 or 8 blocks the size of the image. Each is an adjoint, and the plan takes as many at once as it has coils.
func (t *Toeplitz[T]) findSpectrum(ctx context.Context, work *bay[T], plan *Plan[T], om, weights []float64) error {
	k, dims := &work.kit, len(plan.fullShape)
	samples, blocks := allocate[T](k, plan.Coils, plan.points), allocate[T](k, plan.Coils*arith.Product(plan.shape))
	offsets := allocate[float64](k, plan.Coils, dims)
	shift := work.use("recon.stencil", "shift", stencilc.Args{
		"om": upload(k, om, plan.points, dims), "weights": upload(k, weights, plan.points), "offset": offsets, "samples": samples,
	})
	for round := range slices.Chunk(blockOffsets(plan.shape), plan.Coils) {
		table := make([]float64, plan.Coils*dims)
		for coil, offset := range round {
			for axis, place := range plan.kept {
				table[coil*dims+place] = float64(offset[axis])
			}
		}
		k.do(func() error { return offsets.Write(table) })
		k.do(func() error { return shift.run(ctx) })
		k.do(func() error { return plan.AdjointOn(ctx, samples, blocks) })
		for first := 0; first < len(round); first += t.batch() {
			k.do(func() error { return t.fourier.Forward(ctx, blocks, t.grid, first) })
			t.assemble(ctx, work, round[first:])
		}
	}
	return k.err
}

// blockOffsets lists where in the kernel each block's centre pixel lies.
func blockOffsets(shape []int) [][]int {
	offsets := make([][]int, 1<<len(shape))
	for block := range offsets {
		for axis, n := range shape {
			offsets[block] = append(offsets[block], n/2-(block>>axis&1)*n)
		}
	}
	return offsets
}

// assemble adds the blocks whose transforms are in the grid to the spectrum.
func (t *Toeplitz[T]) assemble(ctx context.Context, work *bay[T], offsets [][]int) {
	k, extents := &work.kit, t.layout.Grid()
	chunks, lanes := extents[0], extents[len(extents)-1]
	grid, err := t.grid.Reshape(slices.Concat([]int{chunks}, inThreeAxes(extents[1:len(extents)-1], 1), []int{lanes})...)
	k.own(grid, err)
	args := stencilc.Args{"grid": grid, "spectrum": t.spectrum}
	for axis, cells := range t.cells() {
		ramp := make([]T, chunks*cells*lanes)
		for block, offset := range offsets[:min(len(offsets), chunks*lanes)] {
			for cell, by := 0, inThreeAxes(offset, 0)[axis]; cell < cells; cell++ {
				turns := float64(cell*by%cells) / float64(cells)
				ramp[(block/lanes*cells+cell)*lanes+block%lanes] = T(cmplx.Rect(1/float64(cells), -2*math.Pi*turns))
			}
		}
		args["ramp"+"ZYX"[axis:axis+1]] = upload(k, ramp, chunks, cells, lanes)
	}
	add := work.use("recon.stencil", "assemble", args)
	k.do(func() error { return add.run(ctx) })
}

// ApplyOn convolves the images of all the coils in place.
func (t *Toeplitz[T]) ApplyOn(ctx context.Context, images *stencilc.Buffer[T]) error {
	return stencilc.Queue(ctx, func(ctx context.Context) error {
		err := t.kit.err
		for first := 0; first < max(t.layout.Coils, 1) && err == nil; first += t.batch() {
			err = t.fourier.Filter(ctx, images, t.spectrum, t.grid, first)
		}
		return err
	})
}

// Close frees the operator's kernels and memory.
func (t *Toeplitz[T]) Close() { t.kit.close() }
