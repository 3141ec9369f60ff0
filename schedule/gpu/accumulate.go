package gpu

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// privateBytes is the shared memory that a work-group gathers additions in, if several are to share a compute unit.
	privateBytes = 24 << 10
	// unitGatherers is how many do, and pointsGathered how many points are worth it for each of their threads.
	unitGatherers, pointsGathered = 8, 16
)

// gathering is a sweep that accumulates. Atomic additions to the device's memory are slow, and those to one line
// wait for each other. So each work-group takes a run of the points, and first adds in shared memory.
type gathering struct {
	*Target
	sweep  *ir.Sweep
	fields []*ir.Field
	points *ir.Expr
}

// privatise lowers a sweep that accumulates, and reports whether s is one. The host chooses by the fields' sizes.
func (t *Target) privatise(b *lower.Builder, s *ir.Sweep) bool {
	g := &gathering{Target: t, sweep: s}
	for _, st := range s.Stores {
		if st.Accumulate && st.Field.Elem.Size() >= 4 && !slices.Contains(g.fields, st.Field) {
			g.fields = append(g.fields, st.Field)
		}
	}
	box := s.Ranges[:pass.Box(s)]
	if len(g.fields) == 0 || len(box) == 0 || t.choices.Private == lower.Off || hasReduction(s.PointExprs()...) {
		return false
	}
	g.points = b.Let("points", lower.Volume(box))
	few, all := min(privateBytes, t.hardware.SharedBytes), t.hardware.SharedBytes
	groups := ir.Min(ir.CeilDiv(g.points, ir.Int(pointsGathered*t.groupThreads())), ir.Int(unitGatherers*t.hardware.ComputeUnits))
	large := ir.All(ir.Truth(!t.hardware.Processor), ir.Not(g.fits(few)))
	methods := []method{
		g.inCopies(nil, few, t.groupThreads(), groups),
		g.inCopies(ir.All(ir.Truth(all > few), large), all, cmp.Or(t.choices.Group, t.hardware.GroupThreads), ir.Int(t.hardware.ComputeUnits)),
		g.inLines(b, large),
	}
	if t.choices.Lines > 0 {
		methods = methods[2:]
	}
	g.choose(b, methods)
	return true
}

// method is a way to gather, in work-groups that each take chunk points.
type method struct {
	when, chunk *ir.Expr
	how         string
	threads     int
	open        func(*lower.Block, *ir.Field) private
}

// choose launches the first of methods that applies, or else adds to the fields directly.
func (g *gathering) choose(b *lower.Builder, methods []method) {
	if len(methods) == 0 {
		g.pointwise(b, g.sweep)
		return
	}
	b.IfElse(methods[0].when, func(block *lower.Block) { g.launch(b.In(block), methods[0]) }, func(block *lower.Block) { g.choose(b.In(block), methods[1:]) })
}

// room is the number of cells of f in its share of so many bytes.
func (g *gathering) room(f *ir.Field, bytes int) int {
	return (bytes / len(g.fields) &^ (vectorBytes - 1)) / f.Elem.Size()
}

// fits is the condition that a copy of each field fits in so many bytes.
func (g *gathering) fits(bytes int) *ir.Expr {
	cond := ir.Truth(true)
	for _, f := range g.fields {
		cond = ir.All(cond, ir.Less(ir.Int(0), f.Cells()), ir.AtMost(f.Cells(), ir.Int(g.room(f, bytes))))
	}
	return cond
}

// inCopies gathers in copies of the fields, if they fit in so many bytes and the additions are enough to pay for them.
func (g *gathering) inCopies(when *ir.Expr, bytes, threads int, groups *ir.Expr) method {
	when = ir.All(when, g.fits(bytes))
	for _, f := range g.fields {
		if g.choices.Private == lower.Auto {
			when = ir.All(when, ir.Less(ir.Mul(ir.Int(2), groups, f.Cells()), ir.Mul(g.points, ir.Int(len(g.sweep.Stores)))))
		}
	}
	return method{when, ir.CeilDiv(g.points, groups), "in copies of its fields", threads, func(k *lower.Block, f *ir.Field) private {
		return newCopies(k, f, g.room(f, bytes), threads)
	}}
}

// inLines gathers in the lines that each work-group comes to first, if it has many points. That serves data which is in
// some order, or has a few frequent values. Other additions go to the device's memory, and take no longer for it.
func (g *gathering) inLines(b *lower.Builder, when *ir.Expr) method {
	threads, slots := g.groupThreads(), cmp.Or(g.choices.Lines, mostLines)
	each := ir.Min(ir.Div(g.points, ir.Int(unitGatherers*g.hardware.ComputeUnits*threads)), ir.Int(pointsGathered))
	// One addition of a vector to the device's memory is quicker than one for each of its cells.
	if when = ir.All(ir.Truth(!g.newBundler(b).addsVectors(g.sweep)), when, ir.Less(ir.Int(1), each)); g.choices.Lines > 0 {
		when = nil
	}
	for _, f := range g.fields {
		slots = min(slots, g.room(f, min(privateBytes, g.hardware.SharedBytes))/(lineCells+1))
		when = ir.All(ir.Truth(slots > 0), when, ir.Less(f.Cells(), ir.Int(int64(lineCells)<<31)))
	}
	chunk := ir.Max(ir.Mul(ir.Max(each, ir.Int(2)), ir.Int(threads)), ir.CeilDiv(g.points, ir.Int(gridLimits[0])))
	return method{when, chunk, "in some lines of its fields", threads, func(k *lower.Block, f *ir.Field) private {
		return newLines(k, f, 1<<(bits.Len(uint(slots))-1), threads)
	}}
}

func (g *gathering) launch(b *lower.Builder, m method) {
	s, k, privates := g.sweep, b.NewBlock(), map[*ir.Field]private{}
	threads, chunk := m.threads, b.Let("chunk", ir.Mul(ir.CeilDiv(m.chunk, ir.Int(m.threads)), ir.Int(m.threads)))
	for _, f := range g.fields {
		privates[f] = m.open(k, f)
	}
	barrier(k)
	write := func(k *lower.Block, st ir.Store, offset, value *ir.Expr) {
		if p, ok := privates[st.Field]; ok && st.Accumulate {
			p.add(k, b.Pointer(st.Field).Ref(), offset, value)
		} else {
			writer(b)(k, st, offset, value)
		}
	}
	box, first := s.Ranges[:pass.Box(s)], ir.Mul(wide(groupID(0)), chunk)
	points := k.For("point", ir.Add(first, wide(threadID())), ir.Min(ir.Add(first, chunk), g.points), ir.Int(threads), func(k *lower.Block, point *ir.Expr) {
		define(k, box, pointAt(box, point))
		k.Ranges(s.Ranges[len(box):], func(k *lower.Block) {
			k.Keep(strictLoads(s)...) // ahead of the branches of rules and checks
			k.Point(s, write)
		})
	})
	barrier(k)
	for _, f := range g.fields {
		privates[f].flush(k, b.Pointer(f).Ref())
	}
	f := kernel(b, nameOf("gather", s), fmt.Sprintf("The sweep at line %d, which first adds up %s.", s.Pos.Line, m.how), k, threads)
	b.Launch(f, [3]*ir.Expr{ir.CeilDiv(g.points, chunk)}, nil)
	b.Describe(loop.Nest{Sweep: s, Func: f, Hot: points.Body, Points: 1})
}
