package cpu

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// maxFace is more than the cells of any border that a stencil leaves.
const maxFace = 17

// nest is a hazard-free sweep with its workers. A worker computes the points of a box that is not empty,
// and hands what it cannot do to a more general one.
type nest struct {
	*target
	host  *lower.Builder
	sweep *ir.Sweep
	// box is the sweep's own, and part the one that a worker is given.
	box, part []ir.Range
	// around holds outside the sweep, and facts at a point of the box.
	around, facts analysis.Facts

	// rows is set if it has built the workers.
	rows *rows
	// general does any point, in scalar code. best is the one for drivers to call.
	general, best *loop.Func
	// streaming, if set, is a worker that stores past the caches when its parameter stream holds.
	streaming *loop.Func
	stream    *ir.Var

	// unroll is the shape of the block that best computes in one pass of its innermost loop: in rows, and
	// along the last axis in cells. hot is that loop's body.
	unroll []int
	lanes  int
	hot    []loop.Stmt
	// turns is how many more operations a vector takes to bring the cells of its lanes together.
	turns int
	// components is how many lanes one point takes.
	components int
}

// bareNest returns a nest with no workers yet.
func (t *target) bareNest(host *lower.Builder, s *ir.Sweep, facts analysis.Facts) *nest {
	n := &nest{target: t, host: host, sweep: s, box: s.Ranges[:pass.Box(s)], lanes: 1, components: 1}
	n.around, n.facts = facts, facts.With(n.box...)
	for _, r := range n.box {
		lo, hi := &ir.Var{Name: r.Index.Name + "_lo", Type: ir.I64}, &ir.Var{Name: r.Index.Name + "_hi", Type: ir.I64}
		n.part = append(n.part, ir.Range{Index: r.Index, Lo: lo.Ref(), Hi: hi.Ref()})
		n.unroll = append(n.unroll, 1)
	}
	return n
}

// newNest builds the workers for s. Only if mayStream is set does it try for a streaming one.
func (t *target) newNest(host *lower.Builder, s *ir.Sweep, facts analysis.Facts, mayStream bool) *nest {
	n := t.bareNest(host, s, facts)
	n.general = n.scalarWorker()
	n.best = n.general
	if len(n.box) == 0 || n.gridding() || n.squares() || n.thin() || n.flatten(mayStream) {
		return n
	}
	if n.rows = n.vectorRows(); n.rows != nil {
		n.rows.build(mayStream)
	} else if !n.stage() {
		n.peel()
	}
	if n.best != n.general {
		n.general.Name, n.general.Doc = n.name("edge"), n.doc("where rules or checks apply")
	}
	return n
}

// thin reports whether the sweep does little at each point, and covers only a face of its fields. It then
// takes too little of the time to be worth more than a plain loop.
func (n *nest) thin() bool {
	const loadsPerStore = 4
	roves := func(e *ir.Expr) bool {
		i := slices.IndexFunc(n.sweep.Ranges, func(r ir.Range) bool { return r.Index == e.Var })
		if i < 0 {
			return e.Op == ir.OpVar && e.Var.Role == ir.Counter
		}
		return !n.short(n.sweep.Ranges[i])
	}
	covers := func(a analysis.Access) bool {
		for axis, sub := range a.Subs {
			if a.Field.Axes[axis].Extent.Op != ir.OpConst && !ir.Contains(sub, roves) {
				return false
			}
		}
		return true
	}
	reads := analysis.Reads(n.sweep)
	return len(reads) <= loadsPerStore*len(n.sweep.Stores) && !slices.ContainsFunc(append(reads, analysis.Writes(n.sweep)...), covers) &&
		!slices.ContainsFunc(reads, func(a analysis.Access) bool { return len(a.Ranges) > 0 })
}

func (n *nest) short(r ir.Range) bool {
	return n.facts.Proves(ir.Less(ir.Sub(r.Hi, r.Lo), ir.Int(maxFace)))
}

// name names a worker after the fields that it writes.
func (n *nest) name(suffix string) string {
	name := "sweep"
	if len(n.sweep.Stores) > 0 {
		name += "_" + n.sweep.Stores[0].Field.Name
	}
	return strings.TrimSuffix(name+"_"+suffix, "_")
}

func (n *nest) doc(how string) string {
	return fmt.Sprintf("Part of the statement at line %d, %s.", n.sweep.Pos.Line, how)
}

// worker returns a function with the body that fill emits.
func (n *nest) worker(suffix, how string, fill func(*lower.Block)) *loop.Func {
	body := n.host.NewBlock()
	body.Reducer = n.reduceInVectors
	fill(body)
	var bounds []*ir.Var
	for _, e := range ir.Bounds(n.part) {
		bounds = append(bounds, e.Var)
	}
	return n.host.Function(loop.Worker, n.name(suffix), n.doc(how), body, append(bounds, n.stream)...)
}

// call runs the worker f on box. args may replace any of the variables that the sweep uses.
func (n *nest) call(b *lower.Block, f *loop.Func, box []ir.Range, args map[*ir.Var]*ir.Expr) {
	all := map[*ir.Var]*ir.Expr{}
	if n.stream != nil {
		all[n.stream] = ir.Truth(false)
	}
	maps.Copy(all, args)
	for i, r := range box {
		all[n.part[i].Lo.Var], all[n.part[i].Hi.Var] = r.Lo, r.Hi
	}
	b.Call(f, all)
}

func (n *nest) scalarWorker() *loop.Func {
	return n.worker("", "one point at a time", func(b *lower.Block) {
		if len(n.box) == 0 {
			n.point(b, n.sweep)
			n.hot = b.Stmts
			return
		}
		last := len(n.box) - 1
		b.Ranges(n.part[:last], func(b *lower.Block) { n.scalarRow(b, n.sweep, n.part[last]) })
	})
}

func (n *nest) scalarRow(b *lower.Block, s *ir.Sweep, row ir.Range) {
	b.Hoist(n.unconditional(s), row.Index)
	n.hot = b.Range(row, func(b *lower.Block) { n.point(b, s) }).Body
}

func (n *nest) point(b *lower.Block, s *ir.Sweep) {
	b.Ranges(s.Ranges[len(n.box):], func(b *lower.Block) { b.Point(s, n.host.Write) })
}

// unconditional lists the expressions that s evaluates at every point of the box.
func (n *nest) unconditional(s *ir.Sweep) []*ir.Expr {
	switch {
	case len(s.Ranges) > len(n.box):
		return ir.Bounds(s.Ranges[len(n.box):][:1])
	case s.Mask != nil:
		return []*ir.Expr{s.Mask}
	}
	all := slices.Clone(s.Values)
	for _, st := range s.Stores {
		if st.Guard != nil {
			all = append(all, st.Guard)
		} else {
			all = append(append(all, st.Subs...), st.Value)
		}
	}
	return all
}

// interior returns the interior of the rows of s, a form of the nest's sweep, and s as it is there.
func (n *nest) interior(s *ir.Sweep) (*interior, *ir.Sweep) {
	in := newInterior(n.box[len(n.box)-1].Index, n.facts, s.Exprs())
	for _, r := range n.sweep.Ranges[len(n.box):] {
		in.bound[r.Index] = r
	}
	return in, tidied(in.simplify().Sweep(s))
}

// tidied drops from s the conditions that always hold, and the values that can no longer fault.
func tidied(s *ir.Sweep) *ir.Sweep {
	s.Values = slices.DeleteFunc(s.Values, func(e *ir.Expr) bool { return !lower.CanFault(e) })
	if s.Mask != nil && s.Mask.Is(1) {
		s.Mask = nil
	}
	for i, st := range s.Stores {
		if st.Guard != nil && st.Guard.Is(1) {
			s.Stores[i].Guard = nil
		}
	}
	return s
}

// peel adds a scalar worker whose inner loop is free of rules and checks, if the sweep has any.
func (n *nest) peel() {
	in, s := n.interior(n.sweep)
	if in.whole() {
		return
	}
	last := len(n.box) - 1
	n.best = n.worker("", "one point at a time", func(b *lower.Block) {
		b.Ranges(n.part[:last], func(b *lower.Block) {
			n.withEdges(b, in, n.unroll, 1, func(b *lower.Block, row ir.Range) { n.scalarRow(b, s, row) })
		})
	})
}

// withEdges emits a block of rows of the given shape, which starts at the current outer indices: the
// interior through middle, and the rest through the general worker.
func (n *nest) withEdges(b *lower.Block, in *interior, shape []int, least int, middle func(*lower.Block, ir.Range)) {
	whole := n.part[len(n.box)-1]
	from, to := in.bounds(b, whole.Lo, whole.Hi, least)
	edge := func(lo, hi *ir.Expr) {
		box := append(n.block(shape, len(n.box)-1), ir.Range{Lo: lo, Hi: hi})
		b.If(ir.Less(lo, hi), func(b *lower.Block) { n.call(b, n.general, box, nil) })
	}
	edge(whole.Lo, from)
	b.If(ir.Less(from, to), func(b *lower.Block) { middle(b, ir.Range{Index: in.x, Lo: from, Hi: to}) })
	edge(to, whole.Hi)
}

// block lists the first axes of a box of the given shape that starts at the current indices.
func (n *nest) block(shape []int, axes int) []ir.Range {
	box := make([]ir.Range, axes)
	for i := range box {
		at := n.box[i].Index.Ref()
		box[i] = ir.Range{Lo: at, Hi: ir.Plus(at, shape[i])}
	}
	return box
}

// describe tells the model and the printed schedule about the nest.
func (n *nest) describe(host *lower.Builder, d loop.Nest) {
	d.Sweep, d.Func, d.Hot, d.Points = n.sweep, n.best, n.hot, max(arith.Product(n.unroll)/max(n.components, 1), 1)
	host.Describe(d)
	n.report(host)
}

// report adds the nest's choices to the printed schedule.
func (n *nest) report(host *lower.Builder) {
	var unroll []*ir.Expr
	for _, size := range n.unroll {
		unroll = append(unroll, ir.Int(size))
	}
	if n.lanes > 1 && len(unroll) > 0 && (!n.plain || len(n.Unroll) > 0) {
		unroll[len(unroll)-1] = ir.Div(unroll[len(unroll)-1], ir.Int(n.lanes))
		host.Choose(loop.Choice{Key: "unroll", Values: unroll})
	}
	n.record(host)
}
