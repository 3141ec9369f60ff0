package nufft

import (
	"context"
	"maps"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/lists"
)

const (
	tiledFile = "tiled.stencil"
	// paddedWidth is the extent of a row of coefficients, which holds the widest window with its shift.
	paddedWidth = 32
)

// tiled is the gridder for processors, whose kernels are in tiled.stencil.
type tiled[T Complex] struct {
	tiling
	kit *kit[T]
	// staged holds the samples of one batch with their coils last: in the caller's order for spreading, and sorted otherwise.
	staged *stencilc.Buffer[T]
	gather *step[T]
	// unsort has a step for each size of batch. stage is nil for a single lane, which needs no transposing.
	unsort map[int]*step[T]
	stage  *step[T]
	// scatter takes samples in the caller's order. rescatter takes sorted ones, and is nil until it is needed.
	scatter, rescatter []*step[T]
}

// newTiled leaves any error in the kit.
func newTiled[T Complex](ctx context.Context, k *kit[T], p *problem) (gridder[T], design) {
	tiling, err := chooseTiling(p, k.device.Info())
	if k.fail(err); err != nil {
		return nil, design{}
	}
	t := &tiled[T]{tiling: tiling, kit: k, staged: allocate[T](k, p.points, tiling.lanes), unsort: map[int]*step[T]{}}
	points := t.sortPoints()
	tables, rank := t.tables(ctx, points), upload(k, points.rank, t.points)
	staged := operand{"staged", []int{t.points, t.lanes, 2}, true}
	t.gather = k.step(tiledFile, "interpolate", t.consts(), tables, t.gridOperand(), staged)
	for _, coils := range slices.Compact([]int{min(t.lanes, t.Coils), (t.Coils-1)%t.lanes + 1}) {
		t.unsort[coils] = k.step(tiledFile, "unsort", consts{"Lanes": t.lanes, "Coils": coils}, stencilc.Args{"rank": rank, "first": 0},
			operand{"samples", []int{t.Coils, t.points, 2}, true}, staged)
	}
	if t.lanes > 1 {
		t.stage = k.step(tiledFile, "stage", consts{"Lanes": t.lanes}, stencilc.Args{"first": 0},
			operand{name: "samples", shape: []int{t.Coils, t.points}}, operand{name: "staged", shape: []int{t.points, t.lanes}})
	}
	t.scatter = t.spreading(points, with(tables, stencilc.Args{"order": upload(k, points.order, t.points), "first": 0}))
	return t, t.design()
}

func with(args, more stencilc.Args) stencilc.Args {
	args = maps.Clone(args)
	maps.Copy(args, more)
	return args
}

// tables returns the arguments that describe the windows.
func (t *tiled[T]) tables(ctx context.Context, points sortedPoints) stencilc.Args {
	k, dims := t.kit, len(t.shape)
	args := stencilc.Args{
		"powers": k.reals(t.powers(), maxAxes-1+t.shifts(), t.degree()+1, paddedWidth),
		"shifts": upload(k, t.alignRows(points.cells), t.points),
	}
	if t.weights == OnTheFly {
		args["table"] = k.reals(points.offsets, t.points, dims)
	} else {
		args["table"] = k.emptyReals(t.points, t.entries())
		scratch := &kit[T]{device: k.device, err: k.err}
		defer scratch.close()
		scratch.once(ctx, tiledFile, "tabulate", t.consts(), with(args, stencilc.Args{"offsets": scratch.reals(points.offsets, t.points, dims)}))
		k.fail(scratch.err)
	}
	args["cells"] = upload(k, points.cells, t.points, dims)
	return args
}

// spreading returns the step for ordinary tiles, and then the one for crowded tiles if there are any.
func (t *tiled[T]) spreading(points sortedPoints, tables stencilc.Args) []*step[T] {
	c, tiles, batches := t.findCrowds(points), inThreeAxes(t.tiles(), 1), 1
	if t.stage == nil {
		batches = t.Coils
	}
	byTile := func(kernel string, starts, ends []int32, args stencilc.Args) *step[T] {
		args["starts"], args["ends"] = upload(t.kit, starts[:len(ends)], tiles...), upload(t.kit, ends, tiles...)
		return t.kit.step(tiledFile, kernel, t.consts(), with(tables, args), t.gridOperand(), t.valuesOperand(batches))
	}
	steps := []*step[T]{byTile("spread", points.starts, c.ends, stencilc.Args{})}
	if len(c.crowds) > 0 {
		steps = append(steps, byTile("crowds", c.firsts, c.firsts[1:], stencilc.Args{"points": upload(t.kit, c.crowds, len(c.crowds)/2, 2)}))
	}
	return steps
}

func (t tiling) gridOperand() operand {
	return operand{"grid", append(inThreeAxes(t.pitches(), 1), t.lanes, 2), true}
}

func (t tiling) valuesOperand(batches int) operand {
	return operand{"values", []int{batches, t.points, t.lanes, 2}, true}
}

func (t tiling) consts() consts {
	return consts{
		"Dims": len(t.geometry), "Width": inThreeAxes(t.spans(), 1), "Tile": inThreeAxes(t.tile(), 1), "Lanes": t.lanes,
		"Form": slices.Index([]Weights{OnTheFly, PerAxis, Full}, t.weights), "Degree": t.degree(), "Shifts": t.shifts(), "Padded": paddedWidth,
	}
}

// powers gives the coefficients of the weights by set, power and cell.
func (t tiling) powers() []float64 {
	const last = maxAxes - 1
	terms := t.degree() + 1
	table := make([]float64, (last+t.shifts())*terms*paddedWidth)
	for set := maxAxes - len(t.geometry); set < last+t.shifts(); set++ {
		for k, row := range t.geometry[len(t.geometry)-maxAxes+min(set, last)].powers {
			copy(table[(set*terms+k)*paddedWidth+max(set-last, 0):], row)
		}
	}
	return table
}

func (t *tiled[T]) Interpolate(ctx context.Context, grid, samples *stencilc.Buffer[T], first int) error {
	if err := t.gather.run(ctx, grid, t.staged); err != nil {
		return err
	}
	return t.unsort[min(t.lanes, t.Coils-first)].runFrom(ctx, first, samples, t.staged)
}

func (t *tiled[T]) Spread(ctx context.Context, samples, grid *stencilc.Buffer[T], first int) error {
	if t.stage == nil {
		return runAll(ctx, t.scatter, first, grid, samples)
	}
	if err := t.stage.runFrom(ctx, first, samples, t.staged); err != nil {
		return err
	}
	return runAll(ctx, t.scatter, 0, grid, t.staged)
}

func runAll[T Complex](ctx context.Context, steps []*step[T], first int, buffers ...*stencilc.Buffer[T]) error {
	for _, s := range steps {
		if err := s.runFrom(ctx, first, buffers...); err != nil {
			return err
		}
	}
	return nil
}

func (t *tiled[T]) Resample(ctx context.Context, grid *stencilc.Buffer[T]) error {
	if t.rescatter == nil {
		t.rescatter = t.onSorted(t.scatter)
	}
	if t.kit.err != nil {
		return t.kit.err
	}
	if err := t.gather.run(ctx, grid, t.staged); err != nil {
		return err
	}
	return runAll(ctx, t.rescatter, 0, grid, t.staged)
}

// onSorted returns steps that spread one batch of samples that are already in order.
func (t *tiled[T]) onSorted(steps []*step[T]) []*step[T] {
	order := make([]int32, t.points)
	for p := range order {
		order[p] = int32(p)
	}
	args := stencilc.Args{"order": upload(t.kit, order, t.points)}
	return lists.Map(steps, func(s *step[T]) *step[T] {
		again := &step[T]{kernel: s.kernel, args: with(s.args, args), operands: []operand{t.gridOperand(), t.valuesOperand(1)}}
		t.kit.own(again, nil)
		return again
	})
}
