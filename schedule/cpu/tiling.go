package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// tiling is how a time loop is blocked. The plan works it out from the sizes and the caches when it runs.
type tiling struct {
	// blocked is the condition under which the loop runs in tiles.
	blocked *ir.Expr
	// work is that of one step, depth the steps of one pass, and leastPasses how many passes keep all threads busy.
	work, depth, leastPasses *ir.Expr
	// size is a tile's length along each axis that is cut.
	size []*ir.Expr
	// A band runs along one axis, and is band tiles wide across another. Either axis may be -1, for none.
	along, across int
	band          *ir.Expr
}

// planTiles defines the loop's tiling.
func (l *timeLoop) planTiles(b *lower.Builder, work *ir.Expr) *tiling {
	t := &tiling{work: work, size: make([]*ir.Expr, len(l.Axes)), along: l.cut[0], across: -1, leastPasses: ir.Int(1)}
	threads := intrinsic(loop.ThreadLimit)
	switch {
	case len(l.cut) > 1:
		t.across = l.cut[1]
	case l.skews[t.along].none():
		t.along, t.across = -1, t.along
	default:
		t.leastPasses = threads
	}
	main := l.nests[l.Main.Sweep]
	var sweeps []*ir.Sweep
	for _, s := range l.Stages {
		if !slices.ContainsFunc(l.cut, func(g int) bool { return s.Places[g].Kind != lower.Swept }) {
			sweeps = append(sweeps, s.Sweep)
		}
	}
	bytes := ir.Int(footprintOf(main.box, sweeps...).bytes)
	_ = bytes
	for _, g := range l.cut {
		t.size[g] = b.Setting("tile_"+l.axisName(g), given(along(l.Tile, g, len(l.Axes)), ir.Int([]int{1024, 8, 8, 1, 1, 1, 1, 1}[len(l.Axes)-1-g])))
	}
	t.depth = b.Setting("depth", ir.Max(ir.Min(given(l.Depth, ir.Int(16)), l.steps), ir.Int(1)))
	t.band = b.Setting("band", given(l.Band, ir.Int(2)))
	t.blocked = b.Setting("blocked", ir.Less(ir.Mul(threads, cache(2)), ir.Mul(bytes, l.cells())))
	if l.Depth > 0 {
		t.blocked = ir.Truth(l.Depth > 1 || len(l.Tile) > 0)
	}
	return t
}

// of returns the tile along each range of a stage's box.
func (t *tiling) of(s *lower.Stage, box []ir.Range) []*ir.Expr {
	sizes := make([]*ir.Expr, pass.Box(s.Sweep))
	for g, size := range t.size {
		if p := s.Places[g]; size != nil && p.Kind == lower.Swept {
			sizes[p.Range] = ir.Select(t.blocked, size, box[p.Range].Count())
		}
	}
	return wholeWhereOpen(sizes, box)
}
