package nufft

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
)

// binned is the gridder for GPUs, whose kernels are in gpu.stencil.
//
// To interpolate, a thread takes one point of one or two coils. To spread, the points of a bin are summed in registers,
// and only those sums are added to the grid with atomic additions.
type binned[T Complex] struct {
	// sorted holds the samples of one batch, in the order of the bins and with their lanes last.
	sorted                                  *stencilc.Buffer[T]
	sort, unsort, gather, clear, accumulate *step[T]
	// crowd is nil unless some bins are crowded.
	crowd *step[T]
}

var _ gridder[complex64] = (*binned[complex64])(nil)

// newBinned leaves any error in the kit.
func newBinned[T Complex](ctx context.Context, k *kit[T], p *problem) (gridder[T], design) {
	b, err := chooseBinning(p)
	if k.fail(err); err != nil {
		return nil, design{}
	}
	return buildBinned(ctx, k, b), b.design()
}

// buildBinned sorts the points while the kernels compile.
func buildBinned[T Complex](ctx context.Context, k *kit[T], b binning) *binned[T] {
	start := func(kernel, settings string, group int, c consts) pending {
		// The kernels share out their own sums, and add to no small field.
		schedule := fmt.Sprintf("%sgroup=%d,team=1,parts=1,private=off", settings, min(group, k.device.Info().Hardware.GroupThreads))
		return k.start("gpu.stencil", kernel, schedule, c)
	}
	lanes, adjoint, terms := consts{"Lanes": b.lanes, "Pair": b.pair()}, b.consts(b.weights), ""
	if b.weights == PerAxis { // the other forms leave no registers to load ahead into
		terms = "terms=4,"
	}
	gather, accumulate := start("interpolate", "", 128, b.consts(b.forwardWeights())), start("spread", terms, b.spreadGroup(), adjoint)
	sort, unsort, zero := start("sort", "", 256, lanes), start("unsort", "", 256, lanes), start("clear", "", 256, nil)
	var tabulate pending
	if b.weights != OnTheFly {
		tabulate = start("tabulate", "", 256, adjoint)
	}

	dims, points := len(b.shape), b.sortPoints()
	ordinary, crowded := b.runs(points)
	cells, offsets := upload(k, points.cells, b.points, dims), k.reals(points.offsets, b.points, dims)
	reading := stencilc.Args{"cells": cells, "table": offsets}
	adding := maps.Clone(reading)
	if tabulate != nil {
		adding["table"] = k.emptyReals(b.points, b.entries())
		if kernel := tabulate(); k.err == nil {
			k.fail(kernel.Run(ctx, stencilc.Args{"offsets": offsets, "cells": cells, "table": adding["table"]}))
		}
	}
	if b.forwardWeights() != OnTheFly {
		reading = adding
	}

	grid := operand{name: "grid", shape: slices.Concat([]int{b.chunks}, inThreeAxes(b.pitches(), 1), []int{b.lanes})}
	sorted := operand{name: "sorted", shape: []int{b.chunks, b.points, b.lanes}}
	samples := operand{name: "samples", shape: []int{b.Coils, b.points}}
	g := &binned[T]{
		sorted:     allocate[T](k, sorted.shape...),
		sort:       k.stepOf(sort, stencilc.Args{"order": upload(k, points.order, b.points)}, samples, sorted),
		unsort:     k.stepOf(unsort, stencilc.Args{"rank": upload(k, points.rank, b.points)}, samples, sorted),
		gather:     k.stepOf(gather, reading, grid, sorted),
		clear:      k.stepOf(zero, nil, operand{name: "grid", shape: []int{arith.Product(grid.shape)}}),
		accumulate: k.stepOf(accumulate, withRuns(k, adding, ordinary, dims), grid, sorted),
	}
	if len(crowded.crowds) > 0 {
		args := withRuns(k, adding, crowded, dims)
		args["crowds"] = upload(k, crowded.crowds, len(crowded.crowds))
		g.crowd = k.stepOf(start("crowd", terms, b.spreadGroup(), adjoint), args, grid, sorted)
	}
	return g
}

// withRuns returns args with the tables of runs.
func withRuns[T Complex](k *kit[T], args stencilc.Args, r runs, dims int) stencilc.Args {
	args = maps.Clone(args)
	args["runs"], args["corners"] = upload(k, r.bounds, len(r.bounds)/2, 2), upload(k, r.corners, len(r.corners)/dims, dims)
	return args
}

func (b binning) consts(form Weights) consts {
	return consts{
		"Dims": len(b.geometry), "Lanes": b.lanes, "Pair": b.pair(), "Planes": b.planes(), "Run": runPoints,
		"Width": inThreeAxes(b.widths(), 1), "Bin": inThreeAxes(b.bin, 1), "Powers": b.powers(),
		"Form": slices.Index([]Weights{OnTheFly, PerAxis, Full}, form),
	}
}

// powers gives the coefficients of the weights by axis, cell and power. As constants they take no loads.
func (b binning) powers() [][][]float64 {
	table := make([][][]float64, maxAxes)
	for axis := range table {
		table[axis] = lists.Map(make([]int, slices.Max(b.widths())), func(int) []float64 { return make([]float64, b.degree()+1) })
	}
	for i, a := range b.geometry {
		for k, row := range a.powers {
			for j, coefficient := range row {
				table[maxAxes-len(b.geometry)+i][j][k] = coefficient
			}
		}
	}
	return table
}

func (g *binned[T]) Interpolate(ctx context.Context, grid, samples *stencilc.Buffer[T], first int) error {
	if err := g.gather.run(ctx, grid, g.sorted); err != nil {
		return err
	}
	return g.unsort.runFrom(ctx, first, samples, g.sorted)
}

func (g *binned[T]) Spread(ctx context.Context, samples, grid *stencilc.Buffer[T], first int) error {
	if err := g.sort.runFrom(ctx, first, samples, g.sorted); err != nil {
		return err
	}
	return g.spreadSorted(ctx, grid)
}

func (g *binned[T]) Resample(ctx context.Context, grid *stencilc.Buffer[T]) error {
	if err := g.gather.run(ctx, grid, g.sorted); err != nil {
		return err
	}
	return g.spreadSorted(ctx, grid)
}

func (g *binned[T]) spreadSorted(ctx context.Context, grid *stencilc.Buffer[T]) error {
	if err := g.clear.run(ctx, grid); err != nil {
		return err
	}
	if err := g.accumulate.run(ctx, grid, g.sorted); err != nil || g.crowd == nil {
		return err
	}
	return g.crowd.run(ctx, grid, g.sorted)
}
