package nufft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
)

// The defaults of [ReconOptions].
const (
	DefaultIterations  = 20
	DefaultResidual    = 1e-4
	DefaultCalibration = 32
)

// roughDensity is the iterations of [PipeMenon] for a reconstruction. More cost more than the steps that they save.
const roughDensity = 8

// ReconOptions are the choices of [Encoding.Reconstruct]. The zero value is ready to use.
type ReconOptions[T Complex] struct {
	// Iterations is the most steps of conjugate gradients to take. They end sooner when the residual of the normal
	// equations has fallen to the share Residual of its first size.
	Iterations int
	Residual   float64
	// Lambda weighs the image's energy against the misfit. With sensitivities of unit length, 1 halves the image.
	Lambda float64
	// Calibration is the diameter of the middle of k-space from which sensitivities are estimated, in cycles per field of view.
	Calibration float64
	// Gridding has each step interpolate and spread the samples, in place of a [Toeplitz] convolution.
	// That takes less memory, and less time if the points are few.
	Gridding bool
	// Maps, if set, receives the sensitivities that were used.
	Maps []T
	// Progress, if set, is called after each step.
	Progress func(Convergence)
}

// Convergence says how far conjugate gradients have come.
type Convergence struct {
	Iterations int `json:"iterations"`
	// Residual is that of the normal equations, as a share of its first size.
	Residual float64 `json:"residual"`
}

// Reconstruct finds the one image x that best explains the samples y of all the coils, by conjugate-gradient SENSE.
// With A the forward transform, S the sensitivities, and w the density weights scaled to add up to one, it minimises
//
//	sum w |A S x - y|^2 + Lambda sum |x|^2
//
// where A and y are without the convention's scaling. An encoding with no density weights takes those of [PipeMenon].
// One with no sensitivities estimates them from the samples; the image is then shaded by their root sum of squares.
func (e *Encoding[T]) Reconstruct(ctx context.Context, samples, image []T, o ReconOptions[T]) (reached Convergence, err error) {
	err = onDevice(ctx, e.bay.device, samples, image, func(ctx context.Context, samples, image *stencilc.Buffer[T]) (err error) {
		reached, err = e.ReconstructOn(ctx, samples, image, o)
		return err
	})
	return reached, err
}

// ReconstructOn is [Encoding.Reconstruct] for data that stays on the device.
func (e *Encoding[T]) ReconstructOn(ctx context.Context, samples, image *stencilc.Buffer[T], o ReconOptions[T]) (Convergence, error) {
	e.lock.Lock()
	defer e.lock.Unlock()
	r := &reconstruction[T]{Encoding: e, options: o, work: newBay[T](e.bay.device), samples: samples}
	defer r.work.close()
	if err := cmp.Or(e.bay.err, r.check(image)); err != nil {
		return Convergence{}, err
	}
	r.work.prepare("coils.stencil", "weigh", "one_to_many", "many_to_one")
	r.work.prepare("recon.stencil", "start", "advance")
	if r.estimates() {
		r.work.prepare("coils.stencil", "normalise")
	}
	if err := r.findWeights(ctx); err != nil {
		return Convergence{}, err
	}
	maps := r.findMaps(ctx)
	target := allocate[T](&r.work.kit, e.pixels)
	adjoint := r.gather(func(m int) float64 { return r.weights[m] }, e.manyToOne(r.work, maps))
	r.work.do(func() error { return r.work.run(ctx, adjoint, samples, target) })
	if o.Maps != nil {
		r.work.do(func() error { return r.readMaps(ctx, maps) })
	}
	return r.solve(ctx, r.normal(ctx, maps), target, image)
}

// reconstruction is one call of Reconstruct. Its kernels and buffers are in work, which also holds its first error.
type reconstruction[T Complex] struct {
	*Encoding[T]
	options ReconOptions[T]
	work    *bay[T]
	samples *stencilc.Buffer[T]
	// weights are those of the fit, and even those of PipeMenon, if they were needed.
	weights, even []float64
}

func (r *reconstruction[T]) check(image *stencilc.Buffer[T]) error {
	switch o := r.options; {
	case r.samples == nil || image == nil || r.samples.Len() != r.Coils*r.points || image.Len() != r.pixels:
		return fmt.Errorf("a reconstruction takes %d samples for each of %d coils, and gives one image of %d pixels", r.points, r.Coils, r.pixels)
	case o.Maps != nil && len(o.Maps) != r.Coils*r.pixels:
		return fmt.Errorf("the sensitivities take %d cells, not %d", r.Coils*r.pixels, len(o.Maps))
	case o.Iterations < 0 || !(min(o.Residual, o.Lambda, o.Calibration) >= 0) || math.IsInf(o.Lambda, 1):
		return errors.New("the iterations, residual, lambda and calibration must be finite and not negative")
	case r.points == 0 || r.Density != nil && floats.Sum(r.Density) == 0:
		return errors.New("there are no samples with a weight above zero to reconstruct from")
	}
	return nil
}

func (r *reconstruction[T]) estimates() bool { return r.maps == nil && r.Coils > 1 }

func (r *reconstruction[T]) findWeights(ctx context.Context) (err error) {
	if r.Density == nil || r.estimates() {
		if r.even, err = PipeMenon(ctx, r.work.device, r.shape, r.om, roughDensity); err != nil {
			return err
		}
	}
	if r.weights = slices.Clone(r.Density); r.weights == nil {
		r.weights = slices.Clone(r.even)
	}
	floats.Scale(1/floats.Sum(r.weights), r.weights)
	return nil
}

// gather is the pipeline that weighs the caller's samples, takes their adjoint, and ends with last.
func (r *reconstruction[T]) gather(weight func(point int) float64, last stage[T]) pipeline[T] {
	scale, _ := r.scales()
	weigh := r.work.weigh(r.Coils, r.points, func(m int) complex128 { return complex(weight(m)/scale, 0) * cmplx.Conj(r.turn(m)) })
	return pipeline[T]{r.Coils * r.points, append(r.coilsFirst(r.work, r.points), weigh, r.planAdjoint(), last)}
}

// findMaps returns the sensitivities. It estimates them as each coil's share of an image that is made of the middle of
// k-space alone. Anatomy is common to the coils, and so drops out. A single coil sees everything alike.
func (r *reconstruction[T]) findMaps(ctx context.Context) *stencilc.Buffer[T] {
	if r.maps != nil {
		return r.maps
	}
	if !r.estimates() {
		return upload(&r.work.kit, slices.Repeat([]T{1}, r.pixels), 1, r.pixels)
	}
	var seen atomic.Bool
	diameter := cmp.Or(r.options.Calibration, DefaultCalibration)
	taper := func(m int) float64 {
		squares := 0.0
		for axis, n := range r.shape {
			turns := r.om[m*len(r.shape)+axis] / (2 * math.Pi)
			cycles := (turns - math.RoundToEven(turns)) * float64(n)
			squares += cycles * cycles
		}
		if 4*squares >= diameter*diameter {
			return 0
		}
		cos := math.Cos(math.Pi * math.Sqrt(squares) / diameter)
		seen.Store(true)
		return r.even[m] * cos * cos
	}
	shape := []int{r.Coils, r.pixels}
	line, maps := r.gather(taper, r.work.stageOf("coils.stencil", "normalise", nil, shape, shape)), allocate[T](&r.work.kit, shape...)
	if !seen.Load() {
		r.work.fail(fmt.Errorf("no point lies within %g cycles per field of view of the centre of k-space, so the sensitivities cannot be estimated and must be given", diameter/2))
	}
	r.work.do(func() error { return r.work.run(ctx, line, r.samples, maps) })
	return maps
}

func (r *reconstruction[T]) readMaps(ctx context.Context, maps *stencilc.Buffer[T]) error {
	if turn := r.coilsLast(r.work, r.pixels); turn != nil {
		turned := allocate[T](&r.work.kit, maps.Len())
		r.work.do(func() error { return r.work.run(ctx, pipeline[T]{maps.Len(), turn}, maps, turned) })
		maps = turned
	}
	r.work.do(func() error { return maps.Read(r.options.Maps) })
	return r.work.err
}

// normal is the operator of the normal equations.
func (r *reconstruction[T]) normal(ctx context.Context, maps *stencilc.Buffer[T]) pipeline[T] {
	expand, combine := r.oneToMany(r.work, maps), r.manyToOne(r.work, maps)
	if r.options.Gridding || r.work.err != nil {
		weigh := r.work.weigh(r.Coils, r.points, func(m int) complex128 { return complex(r.weights[m], 0) })
		return pipeline[T]{r.pixels, []stage[T]{expand, r.planForward(), weigh, r.planAdjoint(), combine}}
	}
	toeplitz, err := NewToeplitz(ctx, r.plan, r.om, r.weights)
	if errors.Is(err, stencilc.ErrOutOfMemory) {
		err = fmt.Errorf("%w; a reconstruction that grids in each step (--no-toeplitz) takes less", err)
	}
	r.work.own(toeplitz, err)
	convolve := stage[T]{expand.cells, func(ctx context.Context, image, images *stencilc.Buffer[T]) error {
		if err := expand.run(ctx, image, images); err != nil {
			return err
		}
		return toeplitz.ApplyOn(ctx, images)
	}}
	return pipeline[T]{r.pixels, []stage[T]{convolve, combine}}
}

// solve runs conjugate gradients from zero. All that leaves the device in a step is the size of the residual.
func (r *reconstruction[T]) solve(ctx context.Context, normal pipeline[T], target, image *stencilc.Buffer[T]) (reached Convergence, err error) {
	k, o := &r.work.kit, r.options
	residual, direction, response := allocate[T](k, r.pixels), allocate[T](k, r.pixels), allocate[T](k, r.pixels)
	peak, squares, x := k.emptyReals(), allocate[float64](k), operand{name: "x", shape: []int{r.pixels}}
	start := r.work.use("recon.stencil", "start", stencilc.Args{"b": target, "r": residual, "p": direction, "peak": peak, "squares": squares}, x)
	advance := r.work.use("recon.stencil", "advance", stencilc.Args{"q": response, "r": residual, "p": direction, "peak": peak, "squares": squares, "lambda": o.Lambda}, x)
	length := func() float64 {
		var sum [1]float64
		k.do(func() error { return squares.Read(sum[:]) })
		if !arith.IsFinite(sum[0]) {
			k.fail(errors.New("the samples or the sensitivities hold a NaN, an infinity, or numbers too large for their precision"))
		}
		return math.Sqrt(sum[0])
	}
	k.do(func() error { return start.run(ctx, image) })
	first := length()
	if first > 0 {
		reached.Residual = 1
	}
	for k.err == nil && reached.Iterations < cmp.Or(o.Iterations, DefaultIterations) && reached.Residual > cmp.Or(o.Residual, DefaultResidual) {
		k.do(func() error { return r.work.run(ctx, normal, direction, response) })
		k.do(func() error { return advance.run(ctx, image) })
		if reached = (Convergence{reached.Iterations + 1, length() / first}); k.err == nil && o.Progress != nil {
			o.Progress(reached)
		}
	}
	return reached, k.err
}
