package lower

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Describe records a nest for the performance model.
func (b *Builder) Describe(n loop.Nest) {
	if n.Runs == nil {
		n.Runs = b.Runs
	}
	n.Runs, n.Depth, n.Streams = b.expand(n.Runs), b.expand(n.Depth), b.expand(n.Streams)
	n.Tile, n.Sweep = ir.Rewriter(b.expand).List(n.Tile), ir.Rewriter(b.expand).Sweep(n.Sweep)
	for _, r := range b.counters {
		n.Counters = append(n.Counters, ir.Range{Index: r.Index, Lo: b.expand(r.Lo), Hi: b.expand(r.Hi), Step: b.expand(r.Step)})
	}
	if n.Pass != nil {
		n.Pass.When = b.expand(n.Pass.When)
	}
	b.plan.Nests = append(b.plan.Nests, &n)
}

// EachNest starts a nest for each sweep of a loop that the host code does not step through, in order. The nest
// has its Sweep and its Guard, in terms of the counters, and comes with a builder for its place.
func (b *Builder) EachNest(r *ir.Repeat, describe func(*Builder, loop.Nest)) {
	lets := map[*ir.Var]*ir.Expr{}
	var walk func(b *Builder, body []ir.Stmt, guard *ir.Expr)
	walk = func(b *Builder, body []ir.Stmt, guard *ir.Expr) {
		for _, s := range body {
			switch plain := ir.Substitute(lets); s := s.(type) {
			case *ir.Let:
				lets[s.Var] = plain(s.Value)
			case *ir.Sweep:
				describe(b, loop.Nest{Sweep: plain.Sweep(s), Guard: b.expand(guard)})
			case *ir.Repeat:
				steps := *s
				steps.Lo, steps.Hi = plain(s.Lo), plain(s.Hi)
				walk(b.Inside(&steps, b.Block), s.Body, guard)
			case *ir.If:
				cond := plain(s.Cond)
				walk(b, s.Then, ir.All(guard, cond))
				walk(b, s.Else, ir.All(guard, ir.Not(cond)))
			}
		}
	}
	walk(b, []ir.Stmt{r}, ir.Truth(true))
}
