package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// maxColours is the most along one index.
	maxColours = 4
	// tasksPerThread is how many tasks of one colour even out tiles that differ much in their numbers of points.
	tasksPerThread = 12
)

// coloured lowers an accumulation whose box is of tiles, each with its own list of points that add only to cells near
// it. Tiles of one colour are too far apart to meet, so threads claim them one by one, and wait between colours.
// It reports whether s is of that kind.
func (t *target) coloured(b *lower.Builder, s *ir.Sweep) bool {
	tiles := pass.Box(s)
	if tiles == len(s.Ranges) {
		return false
	}
	var periods []int
	for _, r := range s.Ranges[:tiles] {
		periods = append(periods, periodAlong(s, r.Index, b.Facts.With(s.Ranges...)))
	}
	if slices.Max(periods) == 0 {
		return false
	}
	n := t.newNest(b, s, b.Facts, false)
	b.If(lower.NonEmpty(n.box), func(block *lower.Block) { n.inColours(block, periods) })
	n.describe(b, loop.Nest{})
	b.Note(s.Pos, "tiles that are too far apart to add to the same cell run at once")
	return true
}

// periodAlong returns the least distance along index at which points are sure to hit different cells, or 0 if there is none.
func periodAlong(s *ir.Sweep, index *ir.Var, facts analysis.Facts) int {
	proves := facts.Prover()
	for period := 1; period <= maxColours; period++ {
		apart := func(st ir.Store) bool {
			for axis, sub := range st.Subs {
				if pitch := tilePitch(sub, index); pitch > 0 && staysNear(s, st.Field, axis, ir.Mul(ir.Int(pitch), index.Ref()), pitch, period, proves) {
					return true
				}
			}
			return false
		}
		if !slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return !apart(st) }) {
			return period
		}
	}
	return 0
}

// tilePitch is the multiple of index among the terms of sub.
func tilePitch(sub *ir.Expr, index *ir.Var) int64 {
	for _, term := range ir.LinearOf(sub).Terms {
		if term.Atom.Op == ir.OpVar && term.Atom.Var == index {
			return term.Coef
		}
	}
	return 0
}

// staysNear reports whether every store to f stays, along an axis, within the same period tiles around origin.
func staysNear(s *ir.Sweep, f *ir.Field, axis int, origin *ir.Expr, pitch int64, period int, proves func(*ir.Expr) bool) bool {
	for before := range int64(period) {
		strays := func(st ir.Store) bool {
			return st.Field == f && !proves(ir.Inside(ir.Plus(ir.Sub(st.Subs[axis], origin), before*pitch), ir.Int(int64(period)*pitch)))
		}
		if !slices.ContainsFunc(s.Stores, strays) {
			return true
		}
	}
	return false
}

// tileAxis is how the tiles along one index are dealt out.
type tileAxis struct {
	ir.Range
	// A task has size tiles, and there are count tasks of each of the colours.
	size, colours, count *ir.Expr
}

// inColours cuts the box along as few indices as give the threads enough tasks, since each colour passes over memory again.
func (n *nest) inColours(b *lower.Block, periods []int) {
	threads := b.Let("threads", n.threadsFor(n.work()))
	wanted := b.Let("wanted", ir.Select(ir.Less(ir.Int(1), threads), ir.Mul(ir.Int(tasksPerThread), threads), ir.Int(1)))
	axes, colours, tasks := make([]tileAxis, len(n.box)), ir.Int(1), ir.Int(1)
	for i, r := range n.box {
		name, cuts := r.Index.Name, ir.All(ir.Truth(periods[i] > 0), ir.Less(tasks, wanted))
		a := tileAxis{Range: r, size: b.Let(name+"_size", ir.Select(cuts, ir.Int(1), r.Count()))}
		a.colours = b.Let(name+"_colours", ir.Select(cuts, ir.Min(ir.Int(periods[i]), r.Count()), ir.Int(1)))
		a.count = b.Let(name+"_tasks", ir.Select(cuts, ir.CeilDiv(r.Count(), a.colours), ir.Int(1)))
		axes[i], colours, tasks = a, b.Let("colours", ir.Mul(colours, a.colours)), b.Let("tasks", ir.Mul(tasks, a.count))
	}
	claimed := &ir.Var{Name: "claimed", Type: ir.I64, Role: ir.Pointer}
	b.Emit(&loop.Alloc{Var: claimed, Extents: []*ir.Expr{colours}, Zero: true})
	b.Emit(&loop.Parallel{Threads: threads, Body: b.Build(func(b *lower.Block) {
		b.For("colour", ir.Int(0), colours, nil, func(b *lower.Block, colour *ir.Expr) {
			claimTasks(b, loop.Address(claimed.Ref(), colour), tasks, func(b *lower.Block, task *ir.Expr) {
				box := tilesOf(b, axes, colour, task)
				b.If(lower.NonEmpty(box), func(b *lower.Block) { n.call(b, n.best, box, nil) })
			})
			effect(b, loop.Rendezvous)
		})
	})})
	b.Emit(&loop.Release{})
}

// tilesOf returns the box of one task, which is empty if its colour has fewer tasks than others.
func tilesOf(b *lower.Block, axes []tileAxis, colour, task *ir.Expr) []ir.Range {
	box := make([]ir.Range, len(axes))
	for i, a := range slices.Backward(axes) {
		lo := b.Let(a.Index.Name+"_lo", ir.Add(a.Lo, ir.Mul(ir.Mod(task, a.count), a.colours), ir.Mod(colour, a.colours)))
		box[i] = ir.Range{Lo: lo, Hi: b.Let(a.Index.Name+"_hi", ir.Min(ir.Add(lo, a.size), a.Hi))}
		colour, task = ir.Div(colour, a.colours), ir.Div(task, a.count)
	}
	return box
}

// claimTasks has a thread take the next task from a shared counter, until none is left.
func claimTasks(b *lower.Block, counter, tasks *ir.Expr, run func(b *lower.Block, task *ir.Expr)) {
	b.For("claims", ir.Int(0), tasks, nil, func(b *lower.Block, _ *ir.Expr) {
		task := b.Let("task", intrinsic(loop.Claim, counter))
		b.If(atLeast(task, tasks), func(b *lower.Block) { b.Emit(&loop.Break{}) })
		run(b, task)
	})
}
