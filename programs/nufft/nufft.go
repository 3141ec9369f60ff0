// Package nufft computes non-uniform fast Fourier transforms of many coils that share one trajectory:
//
//	forward  y[m] = sum_n x[n] exp(-i om[m] . (n - c))      c = floor(N/2) on each axis
//	adjoint  x[n] = sum_m y[m] exp(+i om[m] . (n - c))
//
// A [Plan] takes the image to an oversampled grid with a Fourier transform, and interpolates each sample from the
// window of cells around it. Several coils lie side by side in each cell, so that they share a window's weights.
package nufft

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/nufft/fft"
)

// Complex is the type of pixels and samples, and with that the precision of a plan.
type Complex = fft.Complex

// Plan transforms images of one shape to the samples of one trajectory, and back.
//
// Images and samples are row-major, with their coils first unless [Options.CoilsLast] is set. A buffer may have any shape
// with the right number of cells. A plan is safe for concurrent use, and runs one transform at a time.
type Plan[T Complex] struct {
	*problem
	design
	bay     *bay[T]
	gridder gridder[T]
	// cells is the grid, which holds one batch of coils.
	cells   *stencilc.Buffer[T]
	fourier *fft.Transform[T]

	lock sync.Mutex
	// staged holds copies of slices on a device with memory of its own.
	staged       map[space]*stencilc.Buffer[T]
	pack, unpack *step[T]
}

// gridder is the part of a plan that depends on the kind of device: it orders the points, and keeps their weights.
// Its methods take the grid, and the caller's samples, of which they use one batch of coils from first on.
type gridder[T Complex] interface {
	// Interpolate overwrites the samples.
	Interpolate(ctx context.Context, grid, samples *stencilc.Buffer[T], first int) error
	// Spread is the adjoint of Interpolate, and overwrites the grid.
	Spread(ctx context.Context, samples, grid *stencilc.Buffer[T], first int) error
	// Resample is Interpolate and then Spread, with samples of its own.
	Resample(ctx context.Context, grid *stencilc.Buffer[T]) error
}

// design is how a gridder has chosen to solve a problem.
type design struct {
	geometry
	weights Weights
	// layout is that of the grid.
	layout fft.Shape
}

func (d design) batch() int { return max(d.layout.Chunks, 1) * max(d.layout.Lanes, 1) }

// New plans the transforms of images with one to three axes. om holds the position of each sample in radians
// per pixel, as a row with a number for each axis. The plan does not keep it.
func New[T Complex](ctx context.Context, device *stencilc.Device, shape []int, om []float64, o Options) (*Plan[T], error) {
	problem, err := pose[T](device, shape, om, o)
	if err != nil {
		return nil, err
	}
	problem.squeeze()
	for axis, cells := range problem.Grid {
		problem.Grid[axis] = fft.Fast(cells)
	}
	p, err := newGridding[T](ctx, device, problem)
	if err != nil {
		return nil, err
	}
	if p.fourier, err = fft.New[T](device, p.layout); err != nil {
		p.Close()
		return nil, err
	}
	p.bay.own(p.fourier, nil)
	return p, nil
}

// newGridding returns a plan that lacks its Fourier transform, and so can only spread and interpolate.
func newGridding[T Complex](ctx context.Context, device *stencilc.Device, problem *problem) (*Plan[T], error) {
	p := &Plan[T]{problem: problem, bay: newBay[T](device), staged: map[space]*stencilc.Buffer[T]{}}
	newGridder := newTiled[T]
	if target := device.Target(); target == stencilc.CUDA || target == stencilc.OpenCL {
		newGridder = newBinned[T]
	}
	p.gridder, p.design = newGridder(ctx, &p.bay.kit, problem)
	p.cells = allocate[T](&p.bay.kit, p.layout.Grid()...)
	if problem.om = nil; p.bay.err != nil {
		defer p.Close() // which replaces the error
		return nil, p.bay.err
	}
	return p, nil
}

// Forward computes the samples of an image.
func (p *Plan[T]) Forward(ctx context.Context, image, samples []T) error {
	return p.onSlices(ctx, p.forwardOp(), image, samples)
}

// Adjoint computes the adjoint of [Plan.Forward], which is not its inverse.
func (p *Plan[T]) Adjoint(ctx context.Context, samples, image []T) error {
	return p.onSlices(ctx, p.adjointOp(), samples, image)
}

// SelfAdjoint is [Plan.Forward] and then [Plan.Adjoint]. The result may be the image itself.
func (p *Plan[T]) SelfAdjoint(ctx context.Context, image, result []T) error {
	return p.onSlices(ctx, p.selfAdjointOp(), image, result)
}

// ForwardOn is [Plan.Forward] for data that stays on the device.
func (p *Plan[T]) ForwardOn(ctx context.Context, image, samples *stencilc.Buffer[T]) error {
	return p.onBuffers(ctx, p.forwardOp(), image, samples)
}

// AdjointOn is [Plan.Adjoint] for data that stays on the device.
func (p *Plan[T]) AdjointOn(ctx context.Context, samples, image *stencilc.Buffer[T]) error {
	return p.onBuffers(ctx, p.adjointOp(), samples, image)
}

// SelfAdjointOn is [Plan.SelfAdjoint] for data that stays on the device.
func (p *Plan[T]) SelfAdjointOn(ctx context.Context, image, result *stencilc.Buffer[T]) error {
	return p.onBuffers(ctx, p.selfAdjointOp(), image, result)
}

func (p *Plan[T]) forwardOp() operation[T] {
	return operation[T]{p.images(), p.samples(), func(ctx context.Context, image, samples *stencilc.Buffer[T], first int) error {
		if err := p.fourier.Forward(ctx, image, p.cells, first); err != nil {
			return err
		}
		return p.gridder.Interpolate(ctx, p.cells, samples, first)
	}}
}

func (p *Plan[T]) adjointOp() operation[T] {
	return operation[T]{p.samples(), p.images(), func(ctx context.Context, samples, image *stencilc.Buffer[T], first int) error {
		if err := p.gridder.Spread(ctx, samples, p.cells, first); err != nil {
			return err
		}
		return p.fourier.Adjoint(ctx, p.cells, image, first)
	}}
}

func (p *Plan[T]) selfAdjointOp() operation[T] {
	return operation[T]{p.images(), p.images(), func(ctx context.Context, image, result *stencilc.Buffer[T], first int) error {
		if err := p.fourier.Forward(ctx, image, p.cells, first); err != nil {
			return err
		}
		if err := p.gridder.Resample(ctx, p.cells); err != nil {
			return err
		}
		return p.fourier.Adjoint(ctx, p.cells, result, first)
	}}
}

// Info is what a plan is for, and what it has chosen.
type Info struct {
	Shape  []int `json:"shape"`
	Points int   `json:"points"`
	Coils  int   `json:"coils"`
	// Grid, Width and Weights are as in [Options].
	Grid    []int   `json:"grid"`
	Width   []int   `json:"width"`
	Weights Weights `json:"weights"`
	// Batch is how many coils are transformed together.
	Batch int `json:"batch"`
	// Error is the relative error to expect where the image's energy lies in the worst place.
	Error float64 `json:"error_bound"`
	// Bytes is the size of the plan's grid, tables and working arrays.
	Bytes int64 `json:"bytes"`
}

// Info describes the plan.
func (p *Plan[T]) Info() Info {
	p.lock.Lock()
	defer p.lock.Unlock()
	info := Info{
		Shape: slices.Clone(p.fullShape), Points: p.points, Coils: p.Coils,
		Weights: p.weights, Batch: p.batch(), Error: p.errorOf(p.geometry), Bytes: p.bay.bytes,
		Grid: slices.Repeat([]int{1}, len(p.fullShape)), Width: slices.Repeat([]int{1}, len(p.fullShape)),
	}
	for i, a := range p.geometry {
		info.Grid[p.kept[i]], info.Width[p.kept[i]] = a.cells, a.width
	}
	return info
}

// Close frees the plan's kernels and memory.
func (p *Plan[T]) Close() {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.bay.close()
}

// ErrTolerance is wrapped by the error of asking for more accuracy than the precision, grid or width can give.
var ErrTolerance = errors.New("the tolerance is out of reach")

func outOfMemory(what string, bytes, limit int64) error {
	const mb = 1e6
	return fmt.Errorf("%w: %s takes %.6g MB, and the plan may use %.6g MB", stencilc.ErrOutOfMemory, what, float64(bytes)/mb, float64(limit)/mb)
}
