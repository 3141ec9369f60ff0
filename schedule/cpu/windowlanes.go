package cpu

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// maxWindowVectors is the most vectors that the unrolled loops over a window may handle.
	maxWindowVectors = 200
	// worthATable is the fewest operations for which a weight is computed for all values of its index at once.
	worthATable = 3
	// maxTables bounds the stack that such weights take.
	maxTables = 8
)

// windowLanes computes the values of one point over its window. The indices of a run lie in the lanes of vectors, and
// the others are loops. Each value is computed in the outermost loop that it varies in.
type windowLanes struct {
	*nest
	*analysis.Window
	// width is the lanes of a whole vector.
	width  int
	free   ir.FreeVars
	scopes []*scope
	// strip is nil in the loop that prepares the points. corners names the offsets that come from there.
	strip   *strip
	corners map[*ir.Expr]*ir.Expr
	// unrolled is the vectors that the latest loop handles, or more than the limit if it is not unrolled.
	unrolled int
}

// scope is the point's own block, or the body of a loop in it.
type scope struct {
	block  *lower.Block
	index  *ir.Var
	values map[valueKey][]*ir.Expr
	tables map[*ir.Expr]*table
}

type valueKey struct {
	e   *ir.Expr
	run *run
}

// table holds the values of an expression for the whole range of one index.
type table struct {
	*run
	vectors []*ir.Expr
	// cells points to the values of a weight, which are in memory.
	cells *ir.Expr
}

func (n *nest) newWindowLanes(w *analysis.Window, s *ir.Sweep) *windowLanes {
	size := 4
	for e := range ir.Walk(s.PointExprs()...) {
		if e.Type == ir.F64 && ir.Contains(e, func(part *ir.Expr) bool { return w.Has(part.Var) }) {
			size = 8
		}
	}
	return &windowLanes{nest: n, Window: w, width: n.vectorBytes / size, free: ir.FreeVars{}}
}

func (v *windowLanes) newRun(ranges []ir.Range) *run { return cut(ranges, v.width) }

func (v *windowLanes) enter(b *lower.Block, index *ir.Var) {
	v.scopes = append(v.scopes, &scope{b, index, map[valueKey][]*ir.Expr{}, map[*ir.Expr]*table{}})
}

func (v *windowLanes) block() *lower.Block { return v.scopes[len(v.scopes)-1].block }

// loops emits a nest whose innermost body handles so many vectors, and unrolls as much of it as is small.
func (v *windowLanes) loops(ranges []ir.Range, vectors int, body func()) {
	if len(ranges) == 0 {
		v.unrolled = vectors
		body()
		return
	}
	f := v.block().Range(ranges[0], func(b *lower.Block) {
		v.enter(b, ranges[0].Index)
		v.loops(ranges[1:], vectors, body)
		v.scopes = v.scopes[:len(v.scopes)-1]
	})
	trips := analysis.Cells(ranges[:1])
	if f.Unroll, v.unrolled = trips, min(v.unrolled*trips, maxWindowVectors+1); v.unrolled > maxWindowVectors {
		f.Unroll = 1
	}
}

// home runs compute in the outermost scope that has the loop indices of e, apart from one that may be nil.
func (v *windowLanes) home(e *ir.Expr, apart *ir.Var, compute func(s *scope, hoisted bool)) {
	all, depth := v.scopes, len(v.scopes)
	for depth > 1 && (all[depth-1].index == apart || !slices.Contains(v.free.Of(e), all[depth-1].index)) {
		depth--
	}
	v.scopes = all[:depth:depth]
	compute(all[depth-1], depth < len(all))
	v.scopes = all
}

func (v *windowLanes) named(name string, values []*ir.Expr) []*ir.Expr {
	values = v.block().Values(values...)
	for i, value := range values {
		values[i] = v.block().Let(name, value)
	}
	return values
}

// indices lists those of the window that e uses.
func (v *windowLanes) indices(e *ir.Expr) []*ir.Var {
	return slices.DeleteFunc(slices.Clone(v.free.Of(e)), func(index *ir.Var) bool { return !v.Has(index) })
}

// onePoint is the run of a value that is the same in every lane.
var onePoint = cut(nil, 1)

// vectors returns the values of e over a run, a vector for each of its segments.
func (v *windowLanes) vectors(e *ir.Expr, r *run) (values []*ir.Expr) {
	v.home(e, nil, func(s *scope, hoisted bool) {
		key := valueKey{e, r}
		if s.values[key] == nil {
			if s.values[key] = v.compute(e, r); hoisted {
				s.values[key] = v.named(cmp.Or(e.Name, "weight"), s.values[key])
			}
		}
		values = s.values[key]
	})
	return values
}

func (v *windowLanes) compute(e *ir.Expr, r *run) []*ir.Expr {
	indices := v.indices(e)
	inLanes := slices.DeleteFunc(slices.Clone(indices), func(index *ir.Var) bool { return !r.has(index) })
	switch {
	case len(inLanes) == 0 && r != onePoint:
		value := v.vectors(e, onePoint)[0]
		return r.each(func(p segment) *ir.Expr { return lower.Splat(value, p.lanes()) })
	case len(inLanes) == 1 && (len(r.ranges) > 1 && (len(indices) == 1 || e.Op == ir.OpLoad) || v.isWeight(e)):
		return r.each(func(p segment) *ir.Expr { return v.repeated(e, inLanes[0], r, p) })
	case len(inLanes) == 0 && v.isWeight(e):
		return []*ir.Expr{loop.At(v.table(e, indices[0]).cells, ir.Sub(indices[0].Ref(), v.Ranges[indices[0]].Lo))}
	}
	return v.direct(e, r)
}

func (r *run) each(value func(segment) *ir.Expr) []*ir.Expr {
	values := make([]*ir.Expr, len(r.segments))
	for i, p := range r.segments {
		values[i] = value(p)
	}
	return values
}

// direct carries out e's own operation on vectors if it can, and else in each lane.
func (v *windowLanes) direct(e *ir.Expr, r *run) []*ir.Expr {
	switch {
	case isWindowSum(v.Window, e) && e.Type.IsReal():
		return v.sum(e, r)
	case e.Op == ir.OpLoad:
		return r.each(func(p segment) *ir.Expr { return v.load(e, r, p) })
	case !isLanewise(e):
		return v.laneByLane(e, r)
	}
	var args [][]*ir.Expr
	for _, a := range e.Args {
		args = append(args, v.vectors(a, r))
	}
	values := make([]*ir.Expr, len(r.segments))
	for i, p := range r.segments {
		values[i] = e.With()
		for _, a := range args {
			values[i].Args, values[i].Lanes = append(values[i].Args, a[i]), p.lanes()
		}
	}
	return values
}

// laneByLane computes e in each lane, from the vectors of the sums that it is sure to need.
func (v *windowLanes) laneByLane(e *ir.Expr, r *run) []*ir.Expr {
	sums, values := map[*ir.Expr][]*ir.Expr{}, make([]*ir.Expr, len(r.segments))
	for _, sum := range sureSums(v.Window, e) {
		sums[sum] = v.named("sum", v.vectors(sum, r))
	}
	for i, p := range r.segments {
		values[i] = r.packed(p, func(point int) *ir.Expr {
			lanes := map[*ir.Expr]*ir.Expr{}
			for sum, vectors := range sums {
				lanes[sum] = lanesOf(vectors[i], point-p.first, 1)
			}
			return r.at(point)(lower.Replace(lanes)(e))
		})
	}
	return values
}

// isLanewise reports whether e is arithmetic on reals.
func isLanewise(e *ir.Expr) bool {
	return len(e.Args) > 0 && lower.Harmless(e) && e.Type.IsReal() &&
		!slices.ContainsFunc(e.Args, func(a *ir.Expr) bool { return !a.Type.IsReal() })
}

func (r *run) packed(p segment, scalar func(point int) *ir.Expr) *ir.Expr {
	lanes := make([]*ir.Expr, p.count)
	for i := range lanes {
		lanes[i] = scalar(p.first + i)
	}
	if p.count == 1 {
		return lanes[0]
	}
	return loop.Intrinsic(loop.Pack, lanes[0].Type, p.count, lanes...)
}

func (v *windowLanes) load(e *ir.Expr, r *run, p segment) *ir.Expr {
	if !r.consecutive(e.Field, e.Args, p) {
		low, high := p.halves()
		return joined(v.load(e, r, low), v.load(e, r, high))
	}
	return loop.VectorAt(v.host.Pointer(e.Field).Ref(), v.offset(e.Field, r.at(p.first).List(e.Args)), p.lanes())
}

// sum takes its last index into the lanes if that continues the rows that it reads, and adds the lanes up afterwards.
func (v *windowLanes) sum(e *ir.Expr, r *run) []*ir.Expr {
	ranges, last := e.Ranges, len(e.Ranges)-1
	longer := v.newRun(slices.Concat(ranges[last:], r.ranges))
	continues := func(n *ir.Expr) bool {
		return n.Op == ir.OpLoad && slices.Equal(analysis.RunOf(n.Field, n.Args, longer.ranges), longer.ranges)
	}
	if isPowerOfTwo(analysis.Cells(r.ranges)) && len(longer.segments) <= v.registers-2 && ir.Contains(e.Args[0], continues) {
		return r.foldInto(v.total(e.Args[0], ranges[:last], longer))
	}
	return v.total(e.Args[0], ranges, r)
}

func (v *windowLanes) total(term *ir.Expr, ranges []ir.Range, r *run) []*ir.Expr {
	if len(ranges) == 0 {
		return v.vectors(term, r)
	}
	totals := r.totals(v.block(), term.Type)
	v.loops(ranges, len(totals), func() { v.addTo(totals, term, r) })
	return totals
}

// totals returns a new accumulator for each segment. Adding to minus zero changes nothing, so the C compiler drops the first addition.
func (r *run) totals(b *lower.Block, t ir.Type) []*ir.Expr {
	start := ir.New(ir.OpNeg, t, ir.Number(t, 0))
	return r.each(func(p segment) *ir.Expr { return b.Variable("total", lower.Splat(start, p.lanes())).Ref() })
}

func (v *windowLanes) addTo(totals []*ir.Expr, term *ir.Expr, r *run) {
	for i, value := range v.block().Values(v.vectors(term, r)...) {
		v.block().Assign(totals[i].Var, ir.New(ir.OpAdd, term.Type, totals[i], value))
	}
}

// isWeight reports whether e uses one index of the window, and does enough for each of its values to be worth computing ahead.
func (v *windowLanes) isWeight(e *ir.Expr) bool {
	if v.strip == nil || !isLanewise(e) || len(v.indices(e)) != 1 || len(v.strip.tables) >= maxTables && v.strip.tables[e] == nil {
		return false
	}
	operations := 0
	for n := range ir.Walk(e) {
		switch {
		case n.Op.IsReduction():
			return false
		case isLanewise(n) && len(v.indices(n)) > 0:
			operations++
		}
	}
	return operations >= worthATable
}

// repeated returns one segment of the values of e, which varies with only one index of the run.
func (v *windowLanes) repeated(e *ir.Expr, index *ir.Var, r *run, p segment) *ir.Expr {
	places := make([]int, p.count)
	for lane := range places {
		places[lane] = r.place(index, p.first+lane)
	}
	scalar := func(point int) *ir.Expr {
		if v.isWeight(e) {
			return loop.At(v.table(e, index).cells, ir.Int(r.place(index, point)))
		}
		return r.at(point)(e)
	}
	lo, hi := slices.Min(places), slices.Max(places)
	if lo == hi {
		return lower.Splat(scalar(p.first), p.lanes())
	}
	t := v.table(e, index)
	i := slices.IndexFunc(t.segments, func(source segment) bool { return source.first <= lo && hi < source.first+source.count })
	if i < 0 {
		return r.packed(p, scalar)
	}
	for lane := range places {
		places[lane] -= t.segments[i].first
	}
	return pick(t.vectors[i], places)
}

func (v *windowLanes) table(e *ir.Expr, index *ir.Var) (t *table) {
	if v.isWeight(e) {
		return v.strip.tabulate(v, e, index)
	}
	v.home(e, index, func(s *scope, _ bool) {
		if t = s.tables[e]; t != nil {
			return
		}
		t = v.newTable(e, index)
		// The index may be that of an open loop, which must not draw the table's parts into itself.
		v.scopes = slices.DeleteFunc(slices.Clone(v.scopes), func(s *scope) bool { return s.index == index })
		s.tables[e], t.vectors = t, v.named(cmp.Or(e.Name, "weights"), v.direct(e, t.run))
	})
	return t
}

func (v *windowLanes) newTable(e *ir.Expr, index *ir.Var) *table {
	return &table{run: v.newRun([]ir.Range{v.padded(e, v.Ranges[index])})}
}

// padded lengthens r to whole vectors, if e may be evaluated for the further values.
func (v *windowLanes) padded(e *ir.Expr, r ir.Range) ir.Range {
	count := analysis.Cells([]ir.Range{r})
	whole := min(1<<bits.Len(uint(count-1)), v.width)
	long := ir.Range{Index: r.Index, Lo: r.Lo, Hi: ir.Plus(r.Lo, arith.RoundUp(count, whole))}
	proves := v.facts.With(long).Prover()
	for n := range ir.Walk(e) {
		if !slices.Contains(v.free.Of(n), r.Index) || lower.Harmless(n) {
			continue
		}
		if n.Op != ir.OpLoad {
			return r
		}
		for axis, sub := range n.Args {
			if ir.Uses(sub, r.Index) && !proves(ir.Inside(sub, n.Field.Axes[axis].Extent)) {
				return r
			}
		}
	}
	return long
}
