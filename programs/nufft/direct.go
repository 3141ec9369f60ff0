package nufft

import (
	"context"
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
)

// spotCheck measures the error of one direction of a transform, against direct sums for a random subset of its results.
type spotCheck[T Complex] struct {
	// from has a row for each axis, with the position of each input along it. Its missing axes are rows of zeros.
	from *stencilc.Buffer[float64]
	// to is the position of a result, with the sign of the exponent.
	to              func(result int) place
	inputs, results int
	kernel          *stencilc.Kernel
}

// newSpotChecks returns the checks of the forward transform and of the adjoint.
func newSpotChecks[T Complex](k *kit[T], shape []int, om []float64) (forward, adjoint spotCheck[T]) {
	pixels, points, kernel := arith.Product(shape), len(om)/len(shape), k.compile("direct.stencil", "direct", nil)
	pixel := func(n int) (p place) {
		for axis := len(shape) - 1; axis >= 0; axis-- {
			p[axis], n = float64(n%shape[axis]-shape[axis]/2), n/shape[axis]
		}
		return p
	}
	point := func(m int) (p place) {
		copy(p[:len(shape)], om[m*len(shape):])
		return p
	}
	table := func(count int, at func(int) place, sign float64) *stencilc.Buffer[float64] {
		rows := make([]float64, maxAxes*count)
		for i := range count {
			for axis, along := range at(i) {
				rows[axis*count+i] = sign * along
			}
		}
		return upload(k, rows, maxAxes, count)
	}
	return spotCheck[T]{table(pixels, pixel, -1), point, pixels, points, kernel}, spotCheck[T]{table(points, point, 1), pixel, points, pixels, kernel}
}

// measure returns the relative L2 error of the results that a transform gave for an input.
func (s spotCheck[T]) measure(ctx context.Context, input *stencilc.Buffer[T], results []T) (float64, error) {
	const fewest, most, terms = 256, 1024, 1 << 28
	random := rand.New(rand.NewPCG(1, 1))
	picks := make([]int, min(max(terms/s.inputs, fewest), most, len(results)))
	coils, towards, sums := make([]int64, len(picks)), make([]float64, 0, maxAxes*len(picks)), make([]complex128, len(picks))
	for i := range picks {
		from, to := i*len(results)/len(picks), (i+1)*len(results)/len(picks)
		picks[i] = from + random.IntN(to-from)
		at := s.to(picks[i] % s.results)
		coils[i], towards = int64(picks[i]/s.results), append(towards, at[:]...)
	}
	cells, err := input.Reshape(input.Len()/s.inputs, s.inputs)
	if err != nil {
		return 0, err
	}
	defer cells.Close()
	err = s.kernel.Run(ctx, stencilc.Args{"cells": cells, "places": s.from, "coil": coils, "towards": towards, "sums": sums})
	var misfit, length float64
	for i, sum := range sums {
		misfit, length = math.Hypot(misfit, cmplx.Abs(complex128(results[picks[i]])-sum)), math.Hypot(length, cmplx.Abs(sum))
	}
	return misfit / length, err
}
