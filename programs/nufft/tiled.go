package nufft

import (
	"context"
	"maps"
	"slices"

	"github.com/stencilc/stencilc"
)

// tiled is the gridder for processors, whose kernels are in tiled.stencil.
type tiled[T Complex] struct {
	// sorted holds the samples of one batch, in the order of the tiles and with their coils last.
	sorted                           *stencilc.Buffer[T]
	sort, unsort, gather, accumulate *step[T]
}

// newTiled leaves any error in the kit.
func newTiled[T Complex](ctx context.Context, k *kit[T], p *problem) (gridder[T], design) {
	t, err := chooseTiling(p, k.device.Info())
	if k.fail(err); err != nil {
		return nil, design{}
	}
	const file = "tiled.stencil"
	d, c, points := t.design(), t.consts(), sortPoints(p, t)
	common := stencilc.Args{"powers": k.reals(t.powers(), maxAxes, t.degree()+1, maxWidth)}
	table := k.reals(points.offsets, p.points, len(p.shape))
	if t.weights != OnTheFly {
		offsets := table
		table = k.emptyReals(p.points, t.entries())
		k.once(ctx, file, "tabulate", c, stencilc.Args{"powers": common["powers"], "offsets": offsets, "table": table})
	}
	common["table"], common["cells"] = table, upload(k, points.cells, p.points, len(p.shape))
	byTile, tiles := maps.Clone(common), inThreeAxes(t.tiles(), 1)
	byTile["starts"], byTile["ends"] = upload(k, points.starts[:product(tiles)], tiles...), upload(k, points.starts[1:], tiles...)

	extents := d.layout.Grid()
	grid := operand{"grid", append(inThreeAxes(extents[1:len(extents)-1], 1), 2*t.lanes), true}
	parts := operand{"sorted", []int{p.points, 2 * t.lanes}, true}
	sorted, samples := operand{name: "sorted", shape: []int{p.points, t.lanes}}, operand{name: "samples", shape: []int{p.Coils, p.points}}
	return &tiled[T]{
		sorted:     allocate[T](k, p.points, t.lanes),
		sort:       k.step(file, "sort", c, stencilc.Args{"order": upload(k, points.order, p.points)}, samples, sorted),
		unsort:     k.step(file, "unsort", c, stencilc.Args{"rank": upload(k, points.rank, p.points)}, samples, sorted),
		gather:     k.step(file, "interpolate", c, common, grid, parts),
		accumulate: k.step(file, "spread", c, byTile, grid, parts),
	}, d
}

func (t tiling) consts() consts {
	return consts{
		"Dims": len(t.geometry), "Width": inThreeAxes(t.spans(), 1), "Tile": inThreeAxes(t.tile(), 1), "Parts": 2 * t.lanes,
		"Form": slices.Index([]Weights{OnTheFly, PerAxis, Full}, t.weights), "Degree": t.degree(),
	}
}

// powers gives the coefficients of the weights by axis, power and cell.
func (t tiling) powers() []float64 {
	terms := t.degree() + 1
	table := make([]float64, maxAxes*terms*maxWidth)
	for i, a := range t.geometry {
		for k, row := range a.powers {
			copy(table[((maxAxes-len(t.geometry)+i)*terms+k)*maxWidth:], row)
		}
	}
	return table
}

func (t *tiled[T]) interpolate(ctx context.Context, grid, samples *stencilc.Buffer[T], first int) error {
	if err := t.gather.run(ctx, grid, t.sorted); err != nil {
		return err
	}
	return t.unsort.runFrom(ctx, first, samples, t.sorted)
}

func (t *tiled[T]) spread(ctx context.Context, samples, grid *stencilc.Buffer[T], first int) error {
	if err := t.sort.runFrom(ctx, first, samples, t.sorted); err != nil {
		return err
	}
	return t.accumulate.run(ctx, grid, t.sorted)
}

func (t *tiled[T]) resample(ctx context.Context, grid *stencilc.Buffer[T]) error {
	if err := t.gather.run(ctx, grid, t.sorted); err != nil {
		return err
	}
	return t.accumulate.run(ctx, grid, t.sorted)
}
