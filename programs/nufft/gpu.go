package nufft

import (
	"context"
	"maps"
	"slices"

	"github.com/stencilc/stencilc"
)

// binned is the gridder for GPUs, whose kernels are in gpu.stencil.
//
// To interpolate, a thread takes one point of one or two coils. To spread, the points of a bin are summed in registers,
// and only those sums are added to the grid with atomic additions.
type binned[T Complex] struct {
	// sorted holds the samples of one batch, in the order of the bins and with their lanes last.
	sorted                           *stencilc.Buffer[T]
	sort, unsort, gather, accumulate *step[T]
	// crowd is nil unless some bins are crowded.
	crowd *step[T]
}

const binnedFile = "gpu.stencil"

// newBinned leaves any error in the kit.
func newBinned[T Complex](ctx context.Context, k *kit[T], p *problem) (gridder[T], design) {
	b, err := chooseBinning(p, k.device.Info())
	if k.fail(err); err != nil {
		return nil, design{}
	}
	// The kernels share out their own sums.
	k.schedule = "team=1,parts=1,private=off"
	defer func() { k.schedule = "" }()

	d, dims, points := b.design(), len(p.shape), b.sortPoints()
	cells, offsets := upload(k, points.cells, p.points, dims), k.reals(points.offsets, p.points, dims)
	forward, adjoint := b.consts(b.forwardWeights()), b.consts(b.weights)
	reading := stencilc.Args{"cells": cells, "table": offsets, "threads": b.threads()}
	adding := maps.Clone(reading)
	if b.weights != OnTheFly {
		adding["table"] = k.emptyReals(p.points, b.entries())
		k.once(ctx, binnedFile, "tabulate", adjoint, stencilc.Args{"offsets": offsets, "cells": cells, "table": adding["table"]})
	}
	if b.forwardWeights() != OnTheFly {
		reading = adding
	}

	extents := d.layout.Grid()
	grid := operand{name: "grid", shape: slices.Concat(extents[:1], inThreeAxes(extents[1:dims+1], 1), extents[dims+1:])}
	sorted := operand{name: "sorted", shape: []int{b.chunks, p.points, b.lanes}}
	samples := operand{name: "samples", shape: []int{p.Coils, p.points}}
	lanes := consts{"Lanes": b.lanes, "Pair": b.pair()}
	ordinary, crowded := b.runs(points)
	g := &binned[T]{
		sorted:     allocate[T](k, sorted.shape...),
		sort:       k.step(binnedFile, "sort", lanes, stencilc.Args{"order": upload(k, points.order, p.points), "threads": b.threads()}, samples, sorted),
		unsort:     k.step(binnedFile, "unsort", lanes, stencilc.Args{"rank": upload(k, points.rank, p.points)}, samples, sorted),
		gather:     k.step(binnedFile, "interpolate", forward, reading, grid, sorted),
		accumulate: k.step(binnedFile, "spread", adjoint, withRuns(k, adding, ordinary, dims), grid, sorted),
	}
	if len(crowded.crowds) > 0 {
		args := withRuns(k, adding, crowded, dims)
		args["crowds"] = upload(k, crowded.crowds, len(crowded.crowds))
		g.crowd = k.step(binnedFile, "crowd", adjoint, args, grid, sorted)
	}
	return g, d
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
		table[axis] = listOf(make([]int, slices.Max(b.widths())), func(int) []float64 { return make([]float64, b.degree()+1) })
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

func (g *binned[T]) interpolate(ctx context.Context, grid, samples *stencilc.Buffer[T], first int) error {
	if err := g.gather.run(ctx, grid, g.sorted); err != nil {
		return err
	}
	return g.unsort.runFrom(ctx, first, samples, g.sorted)
}

func (g *binned[T]) spread(ctx context.Context, samples, grid *stencilc.Buffer[T], first int) error {
	if err := g.sort.runFrom(ctx, first, samples, g.sorted); err != nil {
		return err
	}
	return g.spreadSorted(ctx, grid)
}

func (g *binned[T]) resample(ctx context.Context, grid *stencilc.Buffer[T]) error {
	if err := g.gather.run(ctx, grid, g.sorted); err != nil {
		return err
	}
	return g.spreadSorted(ctx, grid)
}

func (g *binned[T]) spreadSorted(ctx context.Context, grid *stencilc.Buffer[T]) error {
	if err := g.accumulate.run(ctx, grid, g.sorted); err != nil || g.crowd == nil {
		return err
	}
	return g.crowd.run(ctx, grid, g.sorted)
}
