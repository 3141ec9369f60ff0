package nufft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
)

// DefaultDensityIterations is what [PipeMenon] takes for 0.
const DefaultDensityIterations = 20

// The window with which points are counted. It reaches a little past the spacing of samples that fill k-space, so
// such samples count evenly, and no further, so that it follows the peak at the centre of radial and spiral scans.
const densityOversampling, densityWidth = 2, 5

// PipeMenon returns a weight for each point that makes up for the density of the points around it, by the iteration of
// Pipe and Menon. A weight is the share of k-space that its point stands for. So where a trajectory leaves no gaps,
// the adjoint of the weighted samples of an image is close to that image. shape and om are as in [New].
func PipeMenon(ctx context.Context, device *stencilc.Device, shape []int, om []float64, iterations int) ([]float64, error) {
	if iterations < 0 {
		return nil, fmt.Errorf("there cannot be %d iterations", iterations)
	}
	grid := lists.Map(shape, func(n int) int { return densityOversampling * n })
	problem, err := pose[complex64](device, shape, om, Options{Grid: grid, Width: []int{densityWidth}})
	if err != nil {
		return nil, err
	}
	problem.squeeze()
	plan, err := newGridding[complex64](ctx, device, problem)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	k, cells := &plan.bay.kit, arith.Product(plan.grid())
	found := slices.Repeat([]complex64{1}, plan.points)
	weights, crowds, blurred := upload(k, found, plan.points), allocate[complex64](k, plan.points), allocate[complex64](k, cells)
	thin := k.step("recon.stencil", "thin", nil, stencilc.Args{"weights": weights, "crowds": crowds})
	k.fail(stencilc.Queue(ctx, func(ctx context.Context) error {
		for i := 0; i < cmp.Or(iterations, DefaultDensityIterations) && k.err == nil; i++ {
			k.do(func() error { return plan.spreadOn(ctx, weights, blurred) })
			k.do(func() error { return plan.interpolateOn(ctx, blurred, crowds) })
			k.do(func() error { return thin.run(ctx) })
		}
		return nil
	}))
	if k.err != nil {
		return nil, k.err
	}
	err = weights.Read(found)
	return lists.Map(found, func(w complex64) float64 { return float64(real(w)) / float64(cells) }), err
}
