package gpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// alignment is the number of cells to which the rows of a launch are aligned.
	alignment = 32
	// bandPoints is how many points of a box are passed before a launch moves on to the next planes.
	bandPoints = 1 << 20
)

// grid spreads the points of a box over threads. Its directions x, y and z are the box's last range, the
// one before, and all the others together. The host shapes the work-groups to fit, so a thin box fills them too.
//
// A box with all three is launched in bands along y, each through every plane, so that the planes
// that neighbours share are still in the cache.
type grid struct {
	box []ir.Range
	layout

	// Along each direction: the threads in a work-group, and the work-groups.
	shape, groups []*ir.Expr
	// reciprocals let a thread divide by the shape with a product and a shift.
	reciprocals []*ir.Expr
	// band is the number of work-groups along y in a band, and launched the number along each axis of the launch.
	band     *ir.Expr
	launched []*ir.Expr
	// firsts holds the number of a launch's first work-group, along the axes that may need several launches.
	firsts [3]*ir.Var
}

// reciprocalBits is enough for exact quotients of numbers up to the 1024 threads of a work-group.
const reciprocalBits = 20

// newGrid lays out a box that is not empty, and emits the host's part of that.
func (t *Target) newGrid(b *lower.Builder, box []ir.Range, l layout) *grid {
	g := &grid{box: box, layout: l}
	if len(box) == 0 {
		g.threads = 1
		return g
	}
	var needed []*ir.Expr
	for d := range min(len(box), 3) {
		needed = append(needed, b.Setting("threads_"+direction(d), ir.Mul(ir.Int(1), g.spans(d)...)))
	}
	left := ir.Int(g.threads)
	for d, n := range needed {
		share := left
		if d == 0 && len(box) > 1 {
			share = ir.Max(ir.Int(min(g.row, g.threads)), ir.Div(left, ir.Mul(ir.Int(1), needed[1:]...)))
		}
		if d < len(needed)-1 {
			share = b.Setting("shape_"+direction(d), ir.Min(share, n))
			g.reciprocals = append(g.reciprocals, b.Let("per_shape_"+direction(d), ir.Convert(ir.I32, ir.Plus(ir.Div(ir.Int(1<<reciprocalBits), share), 1))))
		} else {
			share = b.Setting("shape_"+direction(d), share)
		}
		g.shape, left = append(g.shape, share), ir.Div(left, share)
		g.groups = append(g.groups, b.Setting("groups_"+direction(d), ir.CeilDiv(n, share)))
	}
	if g.launched = g.groups; len(needed) == 3 {
		bands := ir.Min(ir.CeilDiv(ir.Mul(needed[0], needed[1], ir.Int(g.pointsEach())), ir.Int(cmp.Or(t.choices.Band, bandPoints))), g.groups[1])
		g.band = b.Setting("band", ir.CeilDiv(g.groups[1], bands))
		g.launched = []*ir.Expr{g.groups[0], b.Let("band_groups", ir.Mul(g.band, g.groups[2])), b.Let("bands", ir.CeilDiv(g.groups[1], g.band))}
	}
	return g
}

func direction(d int) string { return "xyz"[d : d+1] }

// ranges returns the places in the box of a direction's ranges.
func (g *grid) ranges(d int) (first, end int) {
	end = len(g.box) - d
	if d == 2 {
		return 0, end
	}
	return end - 1, end
}

// origin is where the threads start along a range: at 0 if that is near, which aligns their accesses.
func (g *grid) origin(i int) *ir.Expr {
	lo, known := g.box[i].Lo.Int()
	if known && !g.backsUp && i > 0 && i == len(g.box)-1 && 0 < lo && lo < alignment && g.box[i].Hi.Op != ir.OpConst {
		return ir.Int(0)
	}
	return g.box[i].Lo
}

// spans lists the number of threads along each of a direction's ranges.
func (g *grid) spans(d int) []*ir.Expr {
	var spans []*ir.Expr
	for i, end := g.ranges(d); i < end; i++ {
		n := ir.CeilDiv(ir.Sub(g.box[i].Hi, g.origin(i)), ir.Int(g.points[i]*g.pace()))
		spans = append(spans, ir.Mul(n, ir.Int(g.pace())))
	}
	return spans
}

// pointsEach is the number of points that a thread takes.
func (g *grid) pointsEach() int {
	n := 1
	for _, along := range g.points {
		n *= along
	}
	return n
}

// tile returns how many points a work-group covers along each of a sweep's ranges, which start with the box.
func (g *grid) tile(ranges []ir.Range) []*ir.Expr {
	tile := slices.Repeat([]*ir.Expr{ir.Int(1)}, len(ranges))
	for i, n := range g.points {
		tile[i] = ir.Int(n)
		if d := len(g.box) - 1 - i; d < len(g.shape) {
			tile[i] = ir.Mul(tile[i], g.shape[d])
		}
	}
	return tile
}

// end is the value of an index just after a thread's last point.
func (g *grid) end(i int) *ir.Expr { return ir.Plus(g.box[i].Index.Ref(), (g.points[i]-1)*g.pace()+1) }

// pace is the distance between the points of one thread. In a box of one range they lie a work-group
// apart, so that neighbouring threads still touch neighbouring cells.
func (g *grid) pace() int {
	if len(g.box) == 1 {
		return g.threads
	}
	return 1
}

// each runs body in each thread that has points, with the indices of its first. A boundless box is one
// whose size no field limits.
func (g *grid) each(k *lower.Block, boundless bool, body func(*lower.Block)) {
	if len(g.box) == 0 {
		body(k)
		return
	}
	local, used := g.placeInGroup(k)
	groups := make([]*ir.Expr, len(g.launched))
	for axis := range groups {
		if groups[axis] = wide(groupID(axis)); axis > 0 || boundless {
			g.firsts[axis] = &ir.Var{Name: "first_" + direction(axis), Type: ir.I64, Role: ir.Index}
			groups[axis] = ir.Add(g.firsts[axis].Ref(), groups[axis])
		}
		groups[axis] = k.Let("group_"+direction(axis), groups[axis])
	}
	if g.band != nil {
		width := ir.U32
		if boundless {
			width = ir.U64
		}
		z, y := divide(width, groups[1], g.band)
		groups[1], groups[2] = ir.Add(ir.Mul(groups[2], g.band), y).Named("group_y"), z
		k.Keep(groups[1:]...)
	}
	inside := used
	for d := len(groups) - 1; d >= 0; d-- {
		inside = ir.All(inside, g.place(k, d, groups[d], local[d]))
	}
	k.If(inside, body)
}

// placeInGroup returns the thread's place along each direction, and the condition that the shape has that place.
func (g *grid) placeInGroup(k *lower.Block) (local []*ir.Expr, used *ir.Expr) {
	rest := k.Let("thread", wide(threadID()))
	for d, reciprocal := range g.reciprocals {
		quotient := k.Let("row", wide(ir.New(ir.OpShr, ir.I32, ir.Mul(ir.Convert(ir.I32, rest), reciprocal), i32(reciprocalBits))))
		local, rest = append(local, k.Let("thread_"+direction(d), ir.Sub(rest, ir.Mul(quotient, g.shape[d])))), quotient
		used = ir.Less(rest, g.shape[d+1])
	}
	return append(local, rest), used
}

// place defines the indices of a direction's ranges, and returns the condition that they are in the box.
func (g *grid) place(k *lower.Block, d int, group, thread *ir.Expr) *ir.Expr {
	first, end := g.ranges(d)
	values := digits(ir.U64, ir.Add(ir.Mul(group, g.shape[d]), thread), g.spans(d))
	for i, n := range values {
		if len(g.box) == 1 {
			n = ir.Add(ir.Mul(group, ir.Int(g.points[0]*g.threads)), thread)
		} else {
			n = ir.Mul(n, ir.Int(g.points[first+i]))
		}
		values[i] = ir.Add(g.origin(first+i), n)
	}
	define(k, g.box[first:end], values)
	r := g.box[first]
	inside := ir.Less(r.Index.Ref(), r.Hi)
	if g.origin(first) != r.Lo {
		inside = ir.All(ir.Less(r.Lo, g.end(first)), inside)
	}
	return inside
}

// launch queues f on the grid, in several parts if it has more work-groups than a launch may. A loop in the
// kernel would do too, but the compiler spends registers on all that it can move out of one.
func (g *grid) launch(b *lower.Builder, f *loop.Func) {
	var groups [3]*ir.Expr
	var along func(k *lower.Block, axis int)
	along = func(k *lower.Block, axis int) {
		switch {
		case axis < 0:
			k.Launch(f, groups, nil)
		case g.firsts[axis] == nil:
			groups[axis] = g.launched[axis]
			along(k, axis-1)
		default:
			groups[axis] = capped(axis, ir.Sub(g.launched[axis], g.firsts[axis].Ref()))
			k.Range(ir.Range{Index: g.firsts[axis], Lo: ir.Int(0), Hi: g.launched[axis], Step: ir.Int(gridLimits[axis])}, func(k *lower.Block) { along(k, axis-1) })
		}
	}
	along(b.Block, len(g.launched)-1)
}
