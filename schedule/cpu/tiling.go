package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// maxDepth is a depth at which memory no longer matters. maxFreeDepth is for tiles that need no skew,
	// and only bounds the wait for a cancellation.
	maxDepth, maxFreeDepth = 64, 4096
	// shortRow and longRow, in cache lines, are the rows of a tile in the first and in the second cache. The
	// ends of a row cost about as much as two lines.
	shortRow, longRow = 32, 128
	// stridedRows is how many rows a recurrence along the last axis advances together.
	stridedRows = 8
	// fewPoints is how many updates a tile must make for each look at a scattered point.
	fewPoints = 16
	// deepPass is how many steps repay moving a grid from one core's cache to another's.
	deepPass = 24
	// nearBytes is as much of a last cache as is much faster than memory. Larger ones are far away, or shared with other machines.
	nearBytes = 48 << 20
	// workPerByte is the work, for each byte of the grid, beyond which a step does not wait for memory.
	workPerByte = 2
)

// tiling is how a time loop is blocked.
//
// The model behind it is a pair of layer conditions. A tile with its border must stay in a near cache from
// one step to the next, and what a band of tiles touches over all the steps of a pass must stay in a far
// one from one row of tiles to the next. Memory then moves each cell 1/depth + skew/width times a step,
// which is least for a band about twice as wide as a pass is deep. The plan solves these conditions when
// it runs, from the sizes and the caches.
type tiling struct {
	// blocked is the condition under which the loop runs in tiles.
	blocked *ir.Expr
	// work is that of one step, and depth the steps of one pass.
	work, depth *ir.Expr
	// size is a tile's length along each axis that is cut.
	size []*ir.Expr
	// A band runs along one axis, and is band tiles wide across another. Either axis may be -1, for none.
	along, across int
	band          *ir.Expr
}

// tiler works out a tiling.
type tiler struct {
	*timeLoop
	*tiling
	b       *lower.Builder
	main    *nest
	threads *ir.Expr
	// cached says that the threads' second caches hold the whole grid.
	cached *ir.Expr
	// near says that a tile fits the first cache.
	near *ir.Expr
}

func percent(e *ir.Expr, n int) *ir.Expr { return ir.Mul(ir.Div(e, ir.Int(100)), ir.Int(n)) }

func squareRoot(e *ir.Expr) *ir.Expr {
	return ir.Convert(ir.I64, ir.New(ir.OpSqrt, ir.F64, ir.Convert(ir.F64, e)))
}

// evenly returns the length of equal parts of total that are at most about size long.
func evenly(total, size *ir.Expr) *ir.Expr {
	total = ir.Max(total, ir.Int(1))
	return ir.CeilDiv(total, ir.CeilDiv(total, size))
}

// planTiles defines the loop's tiling.
func (l *timeLoop) planTiles(b *lower.Builder, work *ir.Expr) *tiling {
	t := &tiler{timeLoop: l, b: b, main: l.nests[l.Main.Sweep], near: ir.Truth(len(l.cut) == 1)}
	t.tiling = &tiling{work: work, size: make([]*ir.Expr, len(l.Axes)), along: l.cut[0], across: -1, band: ir.Int(1)}
	b.Comment("Tiles and bands are as large as the caches allow.")
	t.threads = b.Setting("threads", intrinsic(loop.ThreadLimit))
	bytes := b.Setting("bytes", ir.Mul(t.cell, l.cells()))
	t.cached = b.Setting("cached", ir.Less(bytes, ir.Mul(t.threads, percent(cache(2), 120))))
	if len(l.cut) == 1 {
		t.line()
	} else {
		t.bands()
	}
	t.blocked = b.Setting("blocked", t.asked(bytes))
	t.report()
	return t.tiling
}

// set defines the tile's length along g, unless the schedule gives it.
func (t *tiler) set(g int, size *ir.Expr) {
	t.size[g] = t.b.Setting("tile_"+t.axisName(g), given(t.tileAlong(t.b, g, len(t.Axes)), size))
}

// slope is how far a tile moves along g with each step.
func (t *tiler) slope(g int) int { return int(t.skews[g].perStep) }

// turns is how many times over the tiles lean along g: twice if it is periodic.
func (l *timeLoop) turns(g int) int {
	if l.Axes[g].Period != nil {
		return 2
	}
	return 1
}

// lean is how far the tiles of some steps reach past the grid along axis g.
func (l *timeLoop) lean(g int, steps *ir.Expr) *ir.Expr {
	return ir.Mul(ir.Int(l.turns(g)), l.skews[g].total(steps))
}

// lineCells is how many cells of the main stage's first field fill a cache line.
func (t *tiler) lineCells() int {
	if stores := t.main.sweep.Stores; len(stores) > 0 {
		return 64 / stores[0].Field.Elem.Size()
	}
	return 8
}

// unit is the length along g of the block that the main stage computes at once.
func (t *tiler) unit(g int) int { return t.main.unroll[g] }

// section is the bytes of a tile across all but the given axes, with those that have no size yet taken whole.
func (t *tiler) section(except ...int) *ir.Expr {
	bytes := t.cell
	for g := range t.Axes {
		switch {
		case slices.Contains(except, g):
		case t.size[g] != nil:
			bytes = ir.Mul(bytes, ir.Min(t.size[g], ir.Max(t.extent(g), ir.Int(1))))
		default:
			bytes = ir.Mul(bytes, ir.Max(t.extent(g), ir.Int(1)))
		}
	}
	return t.b.Setting("section", bytes)
}

// setDepth defines passes of equal depth, at most most, whose number is a multiple of groups.
func (t *tiler) setDepth(most, groups *ir.Expr) {
	depth := evenly(ir.CeilDiv(t.steps, groups), ir.Max(most, ir.Int(1)))
	t.depth = t.b.Setting("depth", ir.Select(isGiven(t.givenDepth()), ir.Between(t.steps, ir.Int(1), t.givenDepth()), depth))
}

func (t *tiler) givenDepth() *ir.Expr { return t.b.Dial("given_depth", t.Depth) }
func (t *tiler) givenBand() *ir.Expr  { return t.b.Dial("given_band", t.Band) }

// line tiles a grid that can be cut along one axis only.
func (t *tiler) line() {
	g := t.along
	section := t.section(g)
	size := ir.Max(ir.Div(percent(cache(1), 70), section), ir.Int(max(2*t.slope(g), t.unit(g))))
	if g == len(t.Axes)-1 && t.main.strided() {
		size = ir.Int(max(stridedRows, t.unit(g)))
	}
	if !t.skews[g].none() {
		// Threads follow each other through the grid, each on a pass of its own.
		t.set(g, multipleOf(size, t.unit(g)))
		fit := ir.Div(farBytes(), ir.Mul(section, ir.Int(max(t.slope(g), 1))))
		t.setDepth(ir.Min(fit, ir.Int(maxDepth)), t.threads)
		return
	}
	t.along = -1
	length := ir.Max(t.extent(g), ir.Int(1))
	t.set(g, multipleOf(ir.Min(size, ir.Plus(ir.CeilDiv(length, t.threads), t.unit(g)-1)), t.unit(g)))
	t.freeBands(g)
}

// freeBands lays bands across an axis along which no tile depends on another.
func (t *tiler) freeBands(g int) {
	t.across = g
	t.setDepth(ir.Int(maxFreeDepth), ir.Int(1))
	t.band = t.b.Setting("band", given(t.givenBand(), ir.CeilDiv(ir.Max(t.extent(g), ir.Int(1)), ir.Mul(t.size[g], ir.Int(evenSlices), t.threads))))
}

// farBytes is what one thread can count on keeping in the last cache, which others use too.
func farBytes() *ir.Expr { return ir.Add(percent(cache(3), 33), percent(cache(2), 60)) }

// bands tiles a grid that can be cut along two axes or more.
func (t *tiler) bands() {
	t.across = t.cut[1]
	a, c, last := t.along, t.across, len(t.Axes)-1
	// The further axes stay whole while some dozens of such sections fit the second cache.
	inner := t.cell
	for _, g := range slices.Backward(t.cut[2:]) {
		least := max(4*t.slope(g), t.unit(g))
		if g == last {
			least = longRow * t.lineCells()
		}
		t.set(g, evenly(t.extent(g), ir.Max(ir.Div(cache(2), ir.Mul(ir.Int(32), inner)), ir.Int(least))))
		inner = ir.Mul(inner, t.size[g])
	}
	section := t.section(a, c)
	var length, width *ir.Expr
	if c == last {
		length, width = t.flatTile(section)
	} else {
		length, width = t.solidTile(section)
	}
	// A band has many rows of tiles for each thread, since each starts a row after its neighbour.
	length = ir.Min(length, ir.Max(ir.Div(t.extent(a), ir.Mul(ir.Int(4), t.threads)), ir.Int(max(2*t.slope(a), 1))))
	if t.skews[a].none() && t.main.stepAxis() != 0 { // a recurrence through planes needs long runs of each
		length = ir.Int(t.unit(a))
	}
	t.set(a, multipleOf(length, t.unit(a)))
	width = t.b.Setting("width", given(t.tileAlong(t.b, c, len(t.Axes)), width))
	extent := ir.Max(t.extent(c), ir.Int(1))
	if len(t.cut) == 2 && t.skews[a].none() && t.skews[c].none() {
		// No tile waits for another, so threads share the first axis, however short the second is.
		t.set(c, multipleOf(ir.Plus(evenly(extent, width), t.unit(c)-1), t.unit(c)))
		t.along = c
		t.freeBands(a)
		return
	}
	cells := t.b.Setting("far_cells", ir.Div(farBytes(), section))
	abreast := t.abreast()
	if slope := max(t.slope(a), t.slope(c)); slope == 0 {
		t.setDepth(ir.Int(maxFreeDepth), ir.Int(1))
	} else {
		// Threads that get no band of their own follow the others, a pass behind.
		ranks := t.b.Setting("ranks", ir.CeilDiv(t.threads, abreast))
		lean := ir.Min(squareRoot(ir.Div(cells, ir.Int(2))), ir.Sub(ir.Div(cells, ir.Min(width, extent)), t.size[a]))
		lean = ir.Select(ir.Less(ir.Int(1), ranks), ir.Min(lean, ir.Div(t.extent(a), ir.Mul(ir.Int(4*t.turns(a)), ranks))), lean)
		held := ir.Min(ir.Div(percent(cache(2), 44), ir.Mul(section, extent)), ir.Div(ir.Mul(ir.Int(2), t.extent(a)), ir.Plus(ranks, 1)))
		t.setDepth(ir.Min(ir.Div(ir.Select(t.cached, held, lean), ir.Int(slope)), ir.Int(maxDepth)), ranks)
	}
	span := t.b.Setting("span", ir.Add(extent, t.lean(c, t.depth)))
	fit := ir.Max(ir.Div(cells, ir.Add(t.size[a], t.skews[a].total(t.depth))), ir.Int(max(4*t.slope(c), t.unit(c))))
	wide := t.b.Setting("band_width", ir.CeilDiv(span, ir.Mul(ir.CeilDiv(span, ir.Mul(fit, abreast)), abreast)))
	t.band = t.b.Setting("band", given(t.givenBand(), ir.Max(ir.Div(ir.Add(wide, ir.Div(width, ir.Int(2))), width), ir.Int(1))))
	even := multipleOf(ir.Plus(ir.CeilDiv(wide, t.band), t.unit(c)-1), t.unit(c))
	t.set(c, ir.Select(isGiven(t.givenBand()), width, ir.Select(ir.All(atLeast(width, extent), atLeast(wide, extent)), extent, even)))
}

// abreast is the fewest bands in one pass. Threads share the cache lines at the edges of
// their bands, so no band is thin, and a cached grid has only one.
func (t *tiler) abreast() *ir.Expr {
	c := t.across
	thinnest := max(8*t.slope(c), t.unit(c))
	if c == len(t.Axes)-1 && !t.main.strided() {
		thinnest = 2 * shortRow * t.lineCells()
	}
	// Thinner bands are still better than shallow passes, where there are too few steps for all to follow.
	wanted := ir.Min(ir.Div(ir.Mul(t.threads, ir.Int(deepPass*2/3)), ir.Max(t.steps, ir.Int(1))), ir.Div(t.extent(c), ir.Int(max(thinnest/4, t.unit(c)))))
	bands := ir.Between(ir.Max(ir.Div(t.extent(c), ir.Int(thinnest)), wanted), ir.Int(1), t.threads)
	if !t.skews[t.along].none() {
		bands = ir.Select(t.cached, ir.Int(1), bands)
	}
	return t.b.Setting("abreast", bands)
}

// flatTile shapes a tile whose width runs along the rows: for the first cache if some rows fit there, and
// else for the second.
func (t *tiler) flatTile(section *ir.Expr) (length, width *ir.Expr) {
	a, c := t.along, t.across
	if t.main.strided() {
		return ir.Int(t.unit(a)), ir.Int(max(stridedRows, t.unit(c)))
	}
	rows := func(bytes, width *ir.Expr) *ir.Expr {
		return ir.Plus(ir.Div(bytes, ir.Mul(section, ir.Min(width, ir.Max(t.extent(c), ir.Int(1))))), -2*t.slope(a))
	}
	short, long, least := ir.Int(shortRow*t.lineCells()), ir.Int(longRow*t.lineCells()), ir.Int(max(2*t.slope(a), t.unit(a)))
	few := t.b.Setting("near_rows", rows(percent(cache(1), 85), short))
	near := t.b.Setting("near", atLeast(few, least))
	t.near = near
	return ir.Select(near, few, ir.Max(rows(percent(cache(2), 70), long), least)), ir.Select(near, short, long)
}

// solidTile shapes a tile of whole rows for the second cache: a square, or a few whole planes if they are small.
func (t *tiler) solidTile(section *ir.Expr) (length, width *ir.Expr) {
	a, c := t.along, t.across
	rows := t.b.Setting("near_rows", ir.Div(percent(cache(2), 70), section))
	side := func(g int) *ir.Expr {
		return ir.Max(ir.Plus(squareRoot(rows), -2*t.slope(g)), ir.Int(max(4*t.slope(g), t.unit(g))))
	}
	if t.skews[a].none() {
		return ir.Int(1), ir.Max(ir.Div(rows, ir.Int(t.unit(a))), side(c))
	}
	extent := ir.Max(t.extent(c), ir.Int(1))
	planes := t.b.Setting("whole_planes", ir.Less(ir.Mul(extent, ir.Int(2*(t.unit(a)+2*t.slope(a)))), rows))
	return ir.Select(planes, ir.Int(t.unit(a)), side(a)), ir.Select(planes, extent, side(c))
}

// following is the condition that every thread has a pass of its own, behind the one before.
func (t *tiler) following() *ir.Expr {
	g := t.along
	inFlight := ir.Plus(ir.Div(t.extent(g), ir.Add(t.size[g], t.lean(g, t.depth))), 1)
	return atLeast(ir.Min(inFlight, ir.CeilDiv(t.steps, t.depth)), t.threads)
}

// asked is the condition under which the schedule wants tiles or, if it gives no depth, the model does.
func (t *tiler) asked(bytes *ir.Expr) *ir.Expr {
	decides := isGiven(t.givenDepth())
	wanted := ir.Any(ir.Less(ir.Int(1), t.givenDepth()), isGiven(t.b.Dial("given_tiles", len(t.Tile))))
	if decides.Is(1) {
		return wanted
	}
	return ir.Select(decides, wanted, t.worthwhile(bytes))
}

// worthwhile is the condition under which tiles beat slabs.
func (t *tiler) worthwhile(bytes *ir.Expr) *ir.Expr {
	pays := ir.Less(ir.Mul(t.threads, cache(1)), bytes)
	if g := t.along; g >= 0 && !t.skews[g].none() {
		// Slabs that the caches hold stay with their cores, while tiles move from one to the next with each
		// pass, unless there is only one. That must buy the first cache, or move no more than the edges of slabs would.
		short := ir.All(t.cached, ir.Less(ir.Mul(ir.Int(2), t.extent(g)), ir.Mul(ir.Int(7), t.skews[g].total(ir.Plus(t.depth, 1)))))
		busy := ir.Any(ir.Not(t.cached), t.following())
		deep := ir.Any(ir.All(t.near, atLeast(t.depth, ir.Int(deepPass))), ir.All(short, atLeast(t.depth, ir.Int(deepPass/3))))
		alone := ir.All(ir.Compare(ir.OpEq, t.threads, ir.Int(1)), atLeast(t.depth, ir.Int(4)), ir.Any(t.near, ir.Not(t.cached)))
		gains := ir.All(pays, ir.Any(alone, ir.All(busy, deep)))
		pays = ir.Any(ir.Less(ir.Add(ir.Min(lastCache(), ir.Int(nearBytes)), ir.Mul(t.threads, percent(cache(2), 120))), bytes), gains)
	} else if t.main.strided() {
		pays = ir.Truth(true)
	}
	pays = ir.All(pays, ir.Any(ir.Truth(t.main.strided()), ir.Less(t.work, ir.Mul(ir.Int(workPerByte), bytes))))
	tileCells := ir.Div(t.section(), t.cell)
	for _, s := range t.Stages {
		if t.scattered(s) {
			points := lower.Volume(s.Sweep.Ranges[:pass.Box(s.Sweep)])
			if t.Varies(points) {
				t.b.Note(s.Sweep.Pos, "the loop is not blocked in time: the number of scattered points changes from step to step")
				return ir.Truth(false)
			}
			updates := tileCells
			if t.staysPut(s) {
				updates = ir.Mul(tileCells, t.depth)
			}
			t.b.Note(s.Sweep.Pos, "the loop is blocked only while a tile makes %d updates for each look at one of these scattered points", fewPoints)
			pays = ir.All(pays, ir.Less(ir.Mul(ir.Int(fewPoints), points), updates))
		}
	}
	return pays
}

// report adds the tiling to the printed schedule.
func (t *tiler) report() {
	sizes := make([]*ir.Expr, len(t.Axes))
	var slopes []int
	for g, size := range t.size {
		if sizes[g] = ir.Int(0); size != nil {
			sizes[g], slopes = size, append(slopes, t.slope(g))
		}
	}
	t.b.Choose(loop.Choice{Key: "depth", Values: []*ir.Expr{ir.Select(t.blocked, t.depth, ir.Int(1))}})
	t.b.Choose(loop.Choice{Key: "tile", Values: sizes, When: t.blocked})
	t.b.Choose(loop.Choice{Key: "band", Values: []*ir.Expr{t.band}, When: t.blocked})
	t.b.Note(t.Repeat.Pos, "the loop is blocked in time where the grid outgrows the caches: its tiles lean %v cells a step", slopes)
}

// of returns the tile along each range of a stage's box.
func (t *tiling) of(s *lower.Stage, box []ir.Range) []*ir.Expr {
	sizes := make([]*ir.Expr, pass.Box(s.Sweep))
	for g, size := range t.size {
		if p := s.Places[g]; size != nil && p.Kind == lower.Swept {
			sizes[p.Range] = ir.Select(t.blocked, ir.Min(size, box[p.Range].Count()), box[p.Range].Count())
		}
	}
	return wholeWhereOpen(sizes, box)
}
