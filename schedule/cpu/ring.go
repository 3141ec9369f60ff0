package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// ring keeps out of memory the fields whose values are needed only within a chain. In the middle of its slab, a thread
// uses the same few rows of each in turn. Near the slab's ends, where the wedges need them later, rows are in their places.
type ring struct {
	// axes holds the fields, each with its axis along the rows of the grid.
	axes map[*ir.Field]int
	// The rows from home to below tail take turns in the mask+1 rows from home.
	home, tail, mask *ir.Var
}

func (c *chain) newRing(b *lower.Builder) *ring {
	variable := func(name string) *ir.Var { return &ir.Var{Name: "ring_" + name, Type: ir.I64} }
	r := &ring{axes: map[*ir.Field]int{}, home: variable("home"), tail: variable("tail"), mask: variable("mask")}
	passing := map[*ir.Field]bool{}
	for f := range c.Axes[0].Of {
		passing[f] = b.Passing(f, c.sources)
	}
	for _, d := range c.Buffers {
		passing[d.(*ir.Declare).Field] = true
	}
	for _, s := range c.Body {
		if swap, ok := s.(*ir.Swap); ok {
			passing[swap.A], passing[swap.B] = false, false
		}
	}
	if c.closing != nil { // it runs last, but for its totals
		totals := map[*ir.Expr]*ir.Expr{}
		for _, e := range c.totals {
			totals[e] = ir.Identity(e.Op, e.Type)
		}
		for f := range analysis.Loaded(append(lower.Replace(totals).List(c.closing.Exprs()), lower.Targets(c.closing.Stores)...)...) {
			passing[f] = false
		}
	}
	for f, a := range c.Axes[0].Of {
		// Rows of a few cells are swept as one long row, which needs them in order.
		if passing[f] && slices.ContainsFunc(f.Axes[a+1:], func(axis ir.Axis) bool { return axis.Extent.Op != ir.OpConst }) {
			r.axes[f] = a
		}
	}
	return r
}

func (r *ring) subscripts(f *ir.Field, subs []*ir.Expr) []*ir.Expr {
	a, ok := r.axes[f]
	if !ok {
		return subs
	}
	subs = slices.Clone(subs)
	row, home := subs[a], r.home.Ref()
	turn := ir.Add(home, ir.New(ir.OpAnd, ir.I64, ir.Sub(row, home), r.mask.Ref()))
	subs[a] = ir.Select(ir.All(atLeast(row, home), ir.Less(row, r.tail.Ref())), turn, row)
	return subs
}

func (r *ring) loads() ir.Rewriter {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if _, ok := r.axes[e.Field]; !ok {
			return e
		}
		return e.With(r.subscripts(e.Field, e.Args)...)
	})
}

func (r *ring) folded(e *ir.Expr) *ir.Expr { return r.loads()(e) }

func (r *ring) foldedSweep(s *ir.Sweep) *ir.Sweep {
	s = r.loads().Sweep(s)
	for i, st := range s.Stores {
		s.Stores[i].Subs = r.subscripts(st.Field, st.Subs)
	}
	return s
}

// define sets the ring for the workers that b calls.
func (r *ring) define(b *lower.Block, home, tail, mask *ir.Expr) {
	for i, value := range b.Values(home, tail, mask) {
		b.Emit(&loop.Define{Var: []*ir.Var{r.home, r.tail, r.mask}[i], Value: value})
	}
}

// unfold leaves every row in its place.
func (r *ring) unfold(b *lower.Block) { r.define(b, ir.Int(0), ir.Int(0), ir.Int(0)) }

// reach returns how far from its place a stage touches a field of the ring, and how many rows lie between the first
// and the last that stages touch at one moment, given how far each is behind.
func (r *ring) reach(stages []*lower.Stage, behind []int64) (furthest, span int64) {
	var rows []int64
	for i, s := range stages {
		for _, touch := range s.Touches {
			if _, ok := r.axes[touch.Field]; ok {
				furthest, rows = max(furthest, touch.Hi[0], -touch.Lo[0]), append(rows, touch.Lo[0]-behind[i], touch.Hi[0]-behind[i])
			}
		}
	}
	if rows == nil {
		return 0, 0
	}
	return furthest, slices.Max(rows) - slices.Min(rows)
}

// maskFor returns the least mask of low bits that is not below n.
func maskFor(b *lower.Block, n *ir.Expr) *ir.Expr {
	for shift := 1; shift < 64; shift *= 2 {
		n = b.Let("low_bits", ir.New(ir.OpOr, ir.I64, n, ir.New(ir.OpShr, ir.I64, n, ir.Int(shift))))
	}
	return n
}
