package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// rowThreads is how many threads of a work-group lie along the contiguous axis of a wide box.
	rowThreads = 128
	// alignment is the number of cells to which the rows of a launch are aligned.
	alignment = 32
)

// grid spreads the points of a box over threads. The three axes of a launch take the contiguous range,
// the one before it, and all the others. The host shapes the work-groups to fit, so a thin box fills them too.
type grid struct {
	box []ir.Range // the contiguous range last
	// Each thread takes cells points along the range numbered run.
	run, cells int
	threads    int

	// Along each axis of the launch: the threads needed, those in a work-group, and the work-groups.
	needed, shape, groups []*ir.Expr
}

// newGrid lays out a box that is not empty, and emits the host's part of that.
func newGrid(b *lower.Builder, box []ir.Range, cells, threads int) *grid {
	g := &grid{box: box, cells: cells, threads: threads}
	if len(box) == 0 {
		g.threads = 1
		return g
	}
	g.run = slices.IndexFunc(box, func(r ir.Range) bool {
		n, known := r.Count().Int()
		return !known || n >= int64(4*cells)
	})
	if g.run < 0 || g.run == len(box)-1 && len(box) > 1 {
		g.run, g.cells = 0, 1
	}
	for axis := range min(len(box), 3) {
		g.needed = append(g.needed, b.Setting("threads_"+"xyz"[axis:axis+1], ir.Mul(ir.Int(1), g.spans(axis)...)))
	}
	left := ir.Int(threads)
	for axis, n := range g.needed {
		share := left
		if axis == 0 && len(box) > 1 {
			share = ir.Max(ir.Int(min(rowThreads, threads)), ir.Div(left, ir.Mul(ir.Int(1), g.needed[1:]...)))
		}
		if axis < len(g.needed)-1 {
			share = ir.Min(share, n)
		}
		share = b.Setting("shape_"+"xyz"[axis:axis+1], share)
		g.shape, left = append(g.shape, share), ir.Div(left, share)
		g.groups = append(g.groups, b.Setting("groups_"+"xyz"[axis:axis+1], ir.CeilDiv(n, share)))
	}
	return g
}

// ranges returns the places in the box of the ranges that an axis of the launch takes.
func (g *grid) ranges(axis int) (first, end int) {
	end = len(g.box) - axis
	if axis == 2 {
		return 0, end
	}
	return end - 1, end
}

// origin is where the threads start along a range: at 0 if that is near, which aligns their accesses.
func (g *grid) origin(i int) *ir.Expr {
	lo, known := g.box[i].Lo.Int()
	if known && i > 0 && i == len(g.box)-1 && 0 < lo && lo < alignment && g.box[i].Hi.Op != ir.OpConst {
		return ir.Int(0)
	}
	return g.box[i].Lo
}

// spans lists the number of threads along each range that an axis of the launch takes.
func (g *grid) spans(axis int) []*ir.Expr {
	var spans []*ir.Expr
	for i, end := g.ranges(axis); i < end; i++ {
		n := ir.Sub(g.box[i].Hi, g.origin(i))
		switch {
		case len(g.box) == 1:
			n = ir.Mul(ir.CeilDiv(n, ir.Int(g.cells*g.threads)), ir.Int(g.threads))
		case i == g.run:
			n = ir.CeilDiv(n, ir.Int(g.cells))
		}
		spans = append(spans, n)
	}
	return spans
}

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
	shape := slices.Clone(g.shape)
	slices.Reverse(shape)
	local := digits(ir.U32, wide(threadID()), shape)
	slices.Reverse(local)
	for axis, e := range k.Values(local...) {
		local[axis] = k.Let("thread_"+"xyz"[axis:axis+1], e)
	}
	var along func(k *lower.Block, axis int)
	along = func(k *lower.Block, axis int) {
		if axis < 0 {
			body(k)
			return
		}
		eachGroup(k, axis, g.groups[axis], axis > 0 || boundless, func(k *lower.Block, group *ir.Expr) {
			k.If(g.place(k, axis, group, local[axis]), func(k *lower.Block) { along(k, axis-1) })
		})
	}
	last := len(g.shape) - 1
	var used *ir.Expr
	if last > 0 {
		used = ir.Less(local[last], g.shape[last])
	}
	k.If(used, func(k *lower.Block) { along(k, last) })
}

// place defines the indices that an axis of the launch takes, and returns the condition that they are in the box.
func (g *grid) place(k *lower.Block, axis int, group, thread *ir.Expr) *ir.Expr {
	first, end := g.ranges(axis)
	values := digits(ir.U64, ir.Add(ir.Mul(group, g.shape[axis]), thread), g.spans(axis))
	for i := first; i < end; i++ {
		n := values[i-first]
		switch {
		case len(g.box) == 1:
			n = ir.Add(ir.Mul(group, ir.Int(g.cells*g.threads)), thread)
		case i == g.run:
			n = ir.Mul(n, ir.Int(g.cells))
		}
		values[i-first] = ir.Add(g.origin(i), n)
	}
	define(k, g.box[first:end], values)
	r := g.box[first]
	inside := ir.Less(r.Index.Ref(), r.Hi)
	if g.origin(first) != r.Lo {
		inside = ir.All(atMost(r.Lo, r.Index.Ref()), inside)
	}
	return inside
}

// launch queues f on the grid.
func (g *grid) launch(b *lower.Builder, f *loop.Func) {
	var groups [3]*ir.Expr
	for axis, n := range g.groups {
		groups[axis] = capped(axis, n)
	}
	b.Launch(f, groups, nil)
}
