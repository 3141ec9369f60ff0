package cpu

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// traffic is what one turn of a [weave] reads and writes.
type traffic struct {
	// varying holds the nodes that differ between lanes, and lanes the Rewriter for each lane of each copy.
	varying       map[*ir.Expr]bool
	lanes         [][]ir.Rewriter
	reads, writes *cells
	// places says which of the vectors that reads has is the value of a load in a copy.
	places map[source]int
}

type source struct {
	load *ir.Expr
	copy int
}

func newTraffic(lanes int, varying map[*ir.Expr]bool) *traffic {
	share := ir.Share()
	return &traffic{varying: varying, places: map[source]int{}, reads: &cells{lanes: lanes, share: share}, writes: &cells{lanes: lanes, share: share}}
}

// loadsUnder lists the loads that differ between lanes and that roots reach through arithmetic alone.
func (t *traffic) loadsUnder(roots []*ir.Expr) (loads []*ir.Expr) {
	seen := map[*ir.Expr]bool{}
	var visit func(exprs []*ir.Expr)
	visit = func(exprs []*ir.Expr) {
		for _, e := range exprs {
			if seen[e] || !t.varying[e] {
				continue
			}
			seen[e] = true
			if load, _ := guardedLoad(e); load != nil {
				loads = append(loads, e)
			} else if isArithmetic(e) {
				visit(e.Args)
			}
		}
	}
	visit(roots)
	return loads
}

// whole reports whether every cell is part of a whole vector in memory.
func (t *traffic) whole() bool { return !t.reads.gaps && !t.writes.gaps }

// strand is the cells of a field that lie a constant distance from base, and are touched if when holds.
type strand struct {
	field      *ir.Field
	base, when *ir.Expr
}

type cell struct {
	strand
	distance int64
}

func (c cell) offset() *ir.Expr { return lower.Displace(c.base, ir.Linear{Const: c.distance}) }

// slot is a lane of one of several vectors.
type slot struct{ vector, lane int }

// cells relates vectors of values to the vectors in memory that hold their cells.
type cells struct {
	lanes int
	share ir.Rewriter
	// wanted has the cell of each lane of each vector of values.
	wanted [][]cell
	// runs has the first cell of each vector in memory, and slots the place of each cell that is in one.
	runs  []cell
	slots map[cell]slot
	gaps  bool
}

func (c *cells) add(f *ir.Field, subs []*ir.Expr, when *ir.Expr, lanes []ir.Rewriter) {
	wanted := make([]cell, len(lanes))
	for i, lane := range lanes {
		offset := ir.LinearOf(lower.Offset(f, lane.List(subs)))
		wanted[i].distance, offset.Const = offset.Const, 0
		wanted[i].strand = strand{f, c.share(offset.Expr()), c.share(lane(when))}
	}
	c.wanted = append(c.wanted, wanted)
}

// cover finds the runs of wanted cells that fill a vector.
func (c *cells) cover() {
	var strands []strand
	distances := map[strand]map[int64]bool{}
	for _, x := range slices.Concat(c.wanted...) {
		if distances[x.strand] == nil {
			strands, distances[x.strand] = append(strands, x.strand), map[int64]bool{}
		}
		distances[x.strand][x.distance] = true
	}
	c.slots = map[cell]slot{}
	for _, s := range strands {
		for left := slices.Sorted(maps.Keys(distances[s])); len(left) > 0; {
			if len(left) < c.lanes || left[c.lanes-1] != left[0]+int64(c.lanes-1) {
				c.gaps, left = true, left[1:]
				continue
			}
			for lane, distance := range left[:c.lanes] {
				c.slots[cell{s, distance}] = slot{len(c.runs), lane}
			}
			c.runs, left = append(c.runs, cell{s, left[0]}), left[c.lanes:]
		}
	}
}

// prefetch asks for the runs of the next pass, where passes go side by side through narrow columns. A processor
// does not foresee those by itself.
func (c *cells) prefetch(host *lower.Builder, k *lower.Block, counter *ir.Var) {
	const narrowBytes = 256
	for _, first := range c.runs {
		size := int64(first.field.Elem.Size())
		step, _, _ := ir.LinearOf(first.base).Split(counter)
		if step > 0 && step*size <= narrowBytes && first.distance*size%lineBytes == 0 &&
			lower.AllHarmless(first.base) {
			ahead := lower.Displace(first.offset(), ir.Linear{Const: max(step, lineBytes/size)})
			effect(k, loop.PrefetchFar, host.Pointer(first.field).Ref(), ahead)
		}
	}
}

// load returns each vector of values, or nil for one that has a cell outside the runs.
func (c *cells) load(host *lower.Builder) []*ir.Expr {
	runs := make([]*ir.Expr, len(c.runs))
	for i, first := range c.runs {
		runs[i] = loop.VectorAt(host.Pointer(first.field).Ref(), first.offset(), c.lanes)
		runs[i] = ir.Select(ir.All(first.when), runs[i], lower.Splat(ir.Number(first.field.Elem, 0), c.lanes))
	}
	picks := make([][]slot, len(c.wanted))
	for i, wanted := range c.wanted {
		for _, x := range wanted {
			at, ok := c.slots[x]
			if !ok {
				picks[i] = nil
				break
			}
			picks[i] = append(picks[i], at)
		}
	}
	return permute(runs, picks)
}

// store computes the vectors of values, and then writes them.
func (c *cells) store(host *lower.Builder, k *lower.Block, values []*ir.Expr) {
	picks, places := make([][]slot, len(c.runs)), slices.Clone(c.runs)
	for i := range picks {
		picks[i] = make([]slot, c.lanes)
	}
	var singles []*ir.Expr
	for i, wanted := range c.wanted {
		for lane, x := range wanted {
			if at, ok := c.slots[x]; ok {
				picks[at.vector][at.lane] = slot{i, lane}
			} else {
				places, singles = append(places, x), append(singles, loop.Intrinsic(loop.Lane, x.field.Elem, 0, values[i], ir.Int(lane)))
			}
		}
	}
	all := append(permute(values, picks), singles...)
	for _, at := range places {
		all = append(all, at.offset())
	}
	all = k.Values(all...)
	for i, e := range all {
		if ir.Contains(e, func(n *ir.Expr) bool { return n.Op == ir.OpAt }) {
			all[i] = k.Let(places[i%len(places)].field.Name+"_new", e)
		}
	}
	for i, at := range places {
		k.If(at.when, func(k *lower.Block) { k.Store(host.Pointer(at.field).Ref(), all[len(places)+i], all[i]) })
	}
}

// permute returns a vector for each list of picks that is not nil, made of those lanes of vectors.
func permute(vectors []*ir.Expr, picks [][]slot) []*ir.Expr {
	results, fellows := make([]*ir.Expr, len(picks)), map[string][]int{}
	for i, p := range picks {
		if p != nil {
			key := fmt.Sprint(vectorsOf(p))
			fellows[key] = append(fellows[key], i)
		}
	}
	for _, group := range fellows {
		var shared [][]slot
		for _, i := range group {
			shared = append(shared, picks[i])
		}
		for n, result := range exchange(vectors, shared) {
			results[group[n]] = result
		}
	}
	return results
}

// vectorsOf lists the vectors that picks draw on, in order.
func vectorsOf(picks ...[]slot) (used []int) {
	for _, p := range slices.Concat(picks...) {
		used = append(used, p.vector)
	}
	slices.Sort(used)
	return slices.Compact(used)
}

// exchange is permute for results that draw on the same n vectors. Where it can, it gives each half of the results
// n/2 vectors that hold all its lanes, and so takes log n shuffles for a result instead of n.
func exchange(vectors []*ir.Expr, picks [][]slot) (results []*ir.Expr) {
	used := vectorsOf(picks...)
	if len(used) > 2 && len(used)%2 == 0 && len(picks) > 1 {
		low, lowPicks := halve(vectors, used, picks[:len(picks)/2], 0)
		high, highPicks := halve(vectors, used, picks[len(picks)/2:], 1)
		if low != nil && high != nil {
			return append(exchange(low, lowPicks), exchange(high, highPicks)...)
		}
	}
	var sources []*ir.Expr
	for _, i := range used {
		sources = append(sources, vectors[i])
	}
	for _, p := range picks {
		from := make([]int, len(p))
		for lane, at := range p {
			from[lane] = slices.Index(used, at.vector)*len(p) + at.lane
		}
		if len(used) == 1 && slices.IsSorted(from) && len(slices.Compact(slices.Clone(from))) == len(p) {
			results = append(results, sources[0])
		} else {
			results = append(results, shuffle(sources, func(lane int) int { return from[lane] }))
		}
	}
	return results
}

// halve packs the picked lanes of each pair of vectors into one, and returns those with the picks from them, or
// nil if they do not fit. The first or second of a pair, as stays says, keeps its lanes: processors have quick
// instructions for such patterns.
func halve(vectors []*ir.Expr, used []int, picks [][]slot, stays int) ([]*ir.Expr, [][]slot) {
	lanes, half, picked := len(picks[0]), len(used)/2, slices.Concat(picks...)
	packed, moved := make([]*ir.Expr, half), map[slot]slot{}
	for i := range packed {
		from := slices.Repeat([]int{-1}, lanes)
		for _, side := range []int{stays, 1 - stays} {
			for lane := range lanes {
				at, to := slot{used[i+side*half], lane}, lane
				if !slices.Contains(picked, at) {
					continue
				}
				if side != stays {
					if to = slices.Index(from, -1); to < 0 {
						return nil, nil
					}
				}
				from[to], moved[at] = side*lanes+lane, slot{i, to}
			}
		}
		packed[i] = shuffle([]*ir.Expr{vectors[used[i]], vectors[used[i+half]]}, func(lane int) int { return max(from[lane], 0) })
	}
	repicked := make([][]slot, len(picks))
	for i, p := range picks {
		for _, at := range p {
			repicked[i] = append(repicked[i], moved[at])
		}
	}
	return packed, repicked
}
