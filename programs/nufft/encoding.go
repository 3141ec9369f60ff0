package nufft

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
)

// EncodingOptions are those of a plan, and what an [Encoding] adds to it. The zero value adds nothing.
type EncodingOptions[T Complex] struct {
	Options
	Convention Convention
	// Units are the convention's if they are empty.
	Units Units
	// Sensitivities, if set, holds an image for each coil. The encoding then takes one image to the samples of
	// all the coils, and its adjoint brings those back to one.
	Sensitivities []T
	// Density, if set, has a weight for each point, by which the adjoint multiplies its samples first. See [PipeMenon].
	Density []float64
}

// settings lets an encoding embed its options without exporting them.
type settings[T Complex] = EncodingOptions[T]

// Encoding is a [Plan] as a reconstruction uses it: with the coils' sensitivities, with density weights, and in
// the convention of another library. It is safe for concurrent use, and runs one call at a time.
type Encoding[T Complex] struct {
	settings[T]
	// shape and om are as the plan has them: row-major, and in radians.
	shape          []int
	om             []float64
	pixels, points int
	plan           *Plan[T]
	// maps holds the sensitivities, with their coils first.
	maps *stencilc.Buffer[T]

	lock                          sync.Mutex
	bay                           *bay[T]
	forward, adjoint, selfAdjoint func() pipeline[T]
}

// NewEncoding is [New] for an encoding. The coordinates are in the units that the options give.
func NewEncoding[T Complex](ctx context.Context, device *stencilc.Device, shape []int, coordinates []float64, o EncodingOptions[T]) (*Encoding[T], error) {
	if err := o.checkNames(); err != nil {
		return nil, err
	}
	e := &Encoding[T]{settings: o, shape: slices.Clone(shape), om: cmp.Or(o.Units, o.Convention.Units()).ToRadians(shape, coordinates)}
	if _, err := pose[T](device, e.shape, e.om, o.Options); err != nil { // while the axes have the caller's numbers
		return nil, err
	}
	e.pixels, e.points, e.Coils = arith.Product(shape), len(e.om)/len(shape), max(o.Coils, 1)
	e.Grid, e.Width, e.Density = slices.Clone(o.Grid), slices.Clone(o.Width), slices.Clone(o.Density)
	if err := cmp.Or(e.checkSensitivities(), checkDensity(o.Density, e.points)); err != nil {
		return nil, err
	}
	if o.Convention == BART {
		for _, list := range [][]int{e.shape, e.Grid, e.Width} {
			slices.Reverse(list)
		}
		reverseRows(e.om, len(shape))
	}
	e.CoilsLast = (o.CoilsLast || o.Convention == PyNUFFT) && e.Coils > 1
	if err := e.start(ctx, device); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Encoding[T]) checkSensitivities() error {
	if e.Sensitivities != nil && len(e.Sensitivities) != e.Coils*e.pixels {
		return fmt.Errorf("the sensitivities have %d cells, but %d images of shape %v have %d", len(e.Sensitivities), e.Coils, e.shape, e.Coils*e.pixels)
	}
	return nil
}

func checkDensity(weights []float64, points int) error {
	if weights != nil && len(weights) != points {
		return fmt.Errorf("there are %d density weights for %d points", len(weights), points)
	}
	if i := slices.IndexFunc(weights, func(w float64) bool { return !(w >= 0) || math.IsInf(w, 1) }); i >= 0 {
		return fmt.Errorf("the density weight of point %d is %v; weights are finite and not negative", i, weights[i])
	}
	return nil
}

// start makes the plan, and sends the sensitivities to the device. Each pipeline is compiled when it is first used.
func (e *Encoding[T]) start(ctx context.Context, device *stencilc.Device) (err error) {
	e.bay = newBay[T](device)
	e.forward, e.adjoint, e.selfAdjoint = sync.OnceValue(e.forwardLine), sync.OnceValue(e.adjointLine), sync.OnceValue(e.selfAdjointLine)
	o := e.Options
	o.CoilsLast = false
	if e.plan, err = New[T](ctx, device, e.shape, e.om, o); err != nil {
		return err
	}
	if e.bay.own(e.plan, nil); e.Sensitivities == nil {
		return nil
	}
	e.maps = upload(&e.bay.kit, e.Sensitivities, e.Coils, e.pixels)
	if e.Sensitivities = nil; e.CoilsLast {
		turn, given := e.coilsFirst(e.bay, e.pixels), e.maps
		e.maps = allocate[T](&e.bay.kit, e.Coils, e.pixels)
		if e.bay.err == nil {
			defer given.Close()
			return e.bay.run(ctx, pipeline[T]{e.maps.Len(), turn}, given, e.maps)
		}
	}
	return e.bay.err
}

// Forward is [Plan.Forward] after the sensitivities.
func (e *Encoding[T]) Forward(ctx context.Context, image, samples []T) error {
	return onDevice(ctx, e.bay.device, image, samples, e.ForwardOn)
}

// Adjoint is [Plan.Adjoint] after the density weights, and before the sum over the sensitivities.
func (e *Encoding[T]) Adjoint(ctx context.Context, samples, image []T) error {
	return onDevice(ctx, e.bay.device, samples, image, e.AdjointOn)
}

// SelfAdjoint is [Encoding.Forward] and then [Encoding.Adjoint]. The result may be the image itself.
func (e *Encoding[T]) SelfAdjoint(ctx context.Context, image, result []T) error {
	return onDevice(ctx, e.bay.device, image, result, e.SelfAdjointOn)
}

// ForwardOn is [Encoding.Forward] for data that stays on the device.
func (e *Encoding[T]) ForwardOn(ctx context.Context, image, samples *stencilc.Buffer[T]) error {
	return e.run(ctx, e.forward, image, samples)
}

// AdjointOn is [Encoding.Adjoint] for data that stays on the device.
func (e *Encoding[T]) AdjointOn(ctx context.Context, samples, image *stencilc.Buffer[T]) error {
	return e.run(ctx, e.adjoint, samples, image)
}

// SelfAdjointOn is [Encoding.SelfAdjoint] for data that stays on the device.
func (e *Encoding[T]) SelfAdjointOn(ctx context.Context, image, result *stencilc.Buffer[T]) error {
	return e.run(ctx, e.selfAdjoint, image, result)
}

func (e *Encoding[T]) run(ctx context.Context, line func() pipeline[T], src, dst *stencilc.Buffer[T]) error {
	e.lock.Lock()
	defer e.lock.Unlock()
	return e.bay.run(ctx, line(), src, dst)
}

// Info describes the plan, with its axes in the caller's order.
func (e *Encoding[T]) Info() Info {
	info := e.plan.Info()
	if e.Convention == BART {
		for _, list := range [][]int{info.Shape, info.Grid, info.Width} {
			slices.Reverse(list)
		}
	}
	return info
}

// Close frees the encoding's kernels and memory.
func (e *Encoding[T]) Close() {
	e.lock.Lock()
	defer e.lock.Unlock()
	e.bay.close()
}

func (e *Encoding[T]) forwardLine() pipeline[T] {
	stages := append(e.toCoils(), e.planForward())
	if scale, _ := e.scales(); scale != 1 || e.offCentre() {
		stages = append(stages, e.bay.weigh(e.Coils, e.points, func(m int) complex128 { return complex(scale, 0) * e.turn(m) }))
	}
	return pipeline[T]{e.imageCells(), append(stages, e.coilsLast(e.bay, e.points)...)}
}

func (e *Encoding[T]) adjointLine() pipeline[T] {
	stages := e.coilsFirst(e.bay, e.points)
	if _, scale := e.scales(); scale != 1 || e.Density != nil {
		stages = append(stages, e.bay.weigh(e.Coils, e.points, func(m int) complex128 { return complex(scale*e.weight(m), 0) * cmplx.Conj(e.turn(m)) }))
	}
	return pipeline[T]{e.Coils * e.points, slices.Concat(stages, []stage[T]{e.planAdjoint()}, e.fromCoils())}
}

func (e *Encoding[T]) selfAdjointLine() pipeline[T] {
	if e.Density != nil {
		return pipeline[T]{e.imageCells(), slices.Concat(e.forward().stages, e.adjoint().stages)}
	}
	stages := append(e.toCoils(), stage[T]{e.Coils * e.pixels, e.plan.SelfAdjointOn})
	if forward, adjoint := e.scales(); forward*adjoint != 1 {
		stages = append(stages, e.bay.weigh(e.Coils, e.pixels, func(int) complex128 { return complex(forward*adjoint, 0) }))
	}
	return pipeline[T]{e.imageCells(), append(stages, e.fromCoils()...)}
}

func (e *Encoding[T]) planForward() stage[T] { return stage[T]{e.Coils * e.points, e.plan.ForwardOn} }
func (e *Encoding[T]) planAdjoint() stage[T] { return stage[T]{e.Coils * e.pixels, e.plan.AdjointOn} }

func (e *Encoding[T]) weight(point int) float64 {
	if e.Density == nil {
		return 1
	}
	return e.Density[point]
}

// imageCells is the size of the caller's image.
func (e *Encoding[T]) imageCells() int {
	if e.maps != nil {
		return e.pixels
	}
	return e.Coils * e.pixels
}

// toCoils takes the caller's image to the plan's, and fromCoils is its adjoint.
func (e *Encoding[T]) toCoils() []stage[T] {
	if e.maps != nil {
		return []stage[T]{e.oneToMany(e.bay, e.maps)}
	}
	return e.coilsFirst(e.bay, e.pixels)
}

func (e *Encoding[T]) fromCoils() []stage[T] {
	if e.maps != nil {
		return []stage[T]{e.manyToOne(e.bay, e.maps)}
	}
	return e.coilsLast(e.bay, e.pixels)
}

func (e *Encoding[T]) oneToMany(b *bay[T], maps *stencilc.Buffer[T]) stage[T] {
	return b.stageOf("coils.stencil", "one_to_many", stencilc.Args{"maps": maps}, []int{e.pixels}, []int{e.Coils, e.pixels})
}

func (e *Encoding[T]) manyToOne(b *bay[T], maps *stencilc.Buffer[T]) stage[T] {
	return b.stageOf("coils.stencil", "many_to_one", stencilc.Args{"maps": maps}, []int{e.Coils, e.pixels}, []int{e.pixels})
}

// coilsFirst takes an array with so many cells for each coil from the caller's order to the plan's, and coilsLast back.
func (e *Encoding[T]) coilsFirst(b *bay[T], cells int) []stage[T] {
	if !e.CoilsLast {
		return nil
	}
	return []stage[T]{b.transpose(cells, e.Coils)}
}

func (e *Encoding[T]) coilsLast(b *bay[T], cells int) []stage[T] {
	if !e.CoilsLast {
		return nil
	}
	return []stage[T]{b.transpose(e.Coils, cells)}
}
