package gpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// layout is how the points of a sweep's box are dealt out to threads.
type layout struct {
	// points holds how many a thread takes along each range.
	points []int
	// threads is the size of a work-group, and row how many of them lie along the last range of a wide box.
	threads, row int
	// registers, if not zero, is how many the compiler should use for each thread. Left alone it takes so
	// few that a thread with many loads waits for them in many small batches.
	registers int
	// approach calls the cells that a thread is the first to read into the cache, ahead of all its loads.
	approach bool
	// backsUp has a thread whose points pass the end of a range take the last ones that fit, and store only its
	// own. It has too many to take them one by one, as other threads do.
	backsUp bool
	window  *window
	// shortRules says that the host has found those to be valid.
	shortRules bool
}

// onePoint is the layout with one point for each thread.
func onePoint(ranges, threads int) layout {
	return layout{points: slices.Repeat([]int{1}, ranges), threads: threads, row: 128}
}

// layoutFor returns the layout for s, whose threads take runs if v is not nil.
func (t *Target) layoutFor(s *ir.Sweep, v *vectors, facts analysis.Facts) layout {
	l := onePoint(pass.Box(s), t.groupThreads())
	last := len(l.points) - 1
	if v != nil {
		l.points[last], l.row = v.lanes, l.row/v.lanes
	}
	open := openRanges(s)
	switch {
	case len(open) == 0 || len(l.points) < len(s.Ranges) || len(s.Values) > 0 || hasReduction(s.PointExprs()...):
	case len(t.choices.Points) > 0:
		for i, n := range t.choices.Points[:min(len(open), len(t.choices.Points))] {
			l.points[open[i]] = max(n, 1)
		}
	case !isBorder(s, facts):
		t.fill(&l, s, v, open)
	}
	return l
}

// openRanges lists the ranges along which a thread may take several points without touching cells apart from its neighbours'.
func openRanges(s *ir.Sweep) (open []int) {
	box := pass.Box(s)
	for i, r := range s.Ranges[:min(max(box-1, 1), box)] {
		if n, known := r.Count().Int(); !known || n >= 16 {
			open = append(open, i)
		}
	}
	return open
}

// A thread takes byteRows times byteColumns points of a stencil on bytes, which share their loads and addresses.
// With more columns, the second cache would be limited by the parts of lines that each store writes.
const byteRows, byteColumns = 8, 2

// isByteStencil reports whether s is short, stores one byte, and reads beside it along the row.
func isByteStencil(s *ir.Sweep) bool {
	beside := func(read analysis.Access) bool {
		return slices.ContainsFunc(read.Subs, func(sub *ir.Expr) bool {
			d, near := ir.Distance(ir.Unruled(sub), s.Ranges[len(s.Ranges)-1].Index.Ref())
			return near && d != 0
		})
	}
	nodes := len(slices.Collect(ir.Walk(s.PointExprs()...)))
	return storesBytes(s) && len(s.Stores) == 1 && nodes*byteRows*byteColumns <= 2*mostNodes && slices.ContainsFunc(analysis.Reads(s), beside)
}

// thinRow is the most points in a row that counts as thin.
const thinRow = 8

// variantLayout is a layout with the host's condition that it applies.
type variantLayout struct {
	layout
	when *ir.Expr
}

// layoutsFor returns those for s without vectors, of which the host takes the first that applies. The last always does.
func (t *Target) layoutsFor(s *ir.Sweep, facts analysis.Facts) []variantLayout {
	usual := variantLayout{t.layoutFor(s, nil, facts), ir.Truth(true)}
	if t.plain || isBorder(s, facts) {
		return []variantLayout{usual}
	}
	var better []variantLayout
	var short *ir.Expr
	w, open, last := t.windowOf(s), openRanges(s), len(s.Ranges)-1
	if w != nil || !hasReduction(s.Exprs()...) {
		short = shortRules(s, facts)
	}
	switch free := len(t.choices.Points) == 0; {
	case w != nil:
		better = w.variants(s, usual.threads)
	case free && last > 0 && mayBackUp(s) && !hasReduction(s.Exprs()...) && isByteStencil(s):
		l := onePoint(last+1, usual.threads)
		l.points[open[len(open)-1]], l.points[last], l.row, l.backsUp = byteRows, byteColumns, l.row/byteColumns, true
		better = []variantLayout{{l, nil}}
	case short != nil:
		better = []variantLayout{usual}
	case free && len(open) > 1 && usual.points[open[1]] > 1 && usual.registers <= 64:
		// A warp spans several thin rows, which should follow each other.
		l := onePoint(last+1, usual.threads)
		l.points[open[0]] = usual.points[open[0]] * usual.points[open[1]]
		better = []variantLayout{{l, ir.AtMost(s.Ranges[last].Count(), ir.Int(thinRow))}}
	}
	for i := range better {
		l := &better[i]
		l.shortRules, l.when = short != nil, ir.All(l.when, short)
		for a, n := range l.points {
			if l.backsUp && n > 1 {
				l.when = ir.All(l.when, ir.AtMost(ir.Int(n), s.Ranges[a].Count()))
			}
		}
	}
	return append(better, usual)
}

// mayBackUp reports whether a thread may take several points of s, and compute some that are not its own.
func mayBackUp(s *ir.Sweep) bool {
	return len(openRanges(s)) > 0 && pass.Box(s) == len(s.Ranges) && len(s.Values) == 0 && len(s.Stores) > 0 && isUniform(s)
}

func storesBytes(s *ir.Sweep) bool {
	return !slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Field.Elem.Size() > 1 })
}

// A thread's points have at most mostNodes nodes, as a rule.
const mostNodes = 800

// fill gives each thread enough points to keep several loads in flight and to share those of
// neighbours, but not so many that it runs out of registers.
func (t *Target) fill(l *layout, s *ir.Sweep, v *vectors, open []int) {
	const (
		mostWords, mostStores = 128, 12
		// A point that loads more words than this is bound by their latency, and one that loads fewer than few by memory.
		many, few = 16, 8
	)
	words, nodes, simple := 0, 0, s.Mask == nil
	for e := range ir.Walk(s.PointExprs()...) {
		if nodes, simple = nodes+1, simple && instructions(e) <= loadInstructions; e.Op == ir.OpLoad {
			words += wordsOf(e.Type)
		}
	}
	n := 4
	if storesBytes(s) && len(open) == 1 {
		n = 8 // bytes take more instructions than time to move
	}
	for n > 1 && (n*words > mostWords || n*nodes > mostNodes || n*len(s.Stores) > mostStores) {
		n /= 2
	}
	l.points[open[0]] = n
	if len(open) == 1 || n < 4 || !simple {
		return
	}
	manyLoads := len(analysis.Reads(s)) > many
	l.approach = t.hardware.Warp > 0 && manyLoads
	switch {
	case v == nil:
		l.points[open[0]], l.points[open[1]] = 2, 2
		if l.registers = 64; manyLoads {
			l.registers = 128
		}
	case words > few && len(s.Stores) == 1:
		l.threads, l.row, l.registers = min(cmp.Or(t.choices.Group, 128), l.threads), l.row/2, 128
	}
}

// wordsOf is the number of registers that hold a value of type t.
func wordsOf(t ir.Type) int { return (t.Size() + 3) / 4 }

// isBorder reports whether s writes only a few layers of a long axis. It then takes little time to run,
// and should take little to compile.
func isBorder(s *ir.Sweep, facts analysis.Facts) bool {
	const few = 32
	if len(s.Stores) == 0 || accumulates(s) {
		return false
	}
	st := s.Stores[0]
	for a, sub := range st.Subs {
		extent := st.Field.Axes[a].Extent
		_, fromEnd := ir.Distance(extent, sub)
		thin := slices.ContainsFunc(s.Ranges, func(r ir.Range) bool {
			return ir.Uses(sub, r.Index) && facts.Proves(ir.AtMost(r.Hi, ir.Plus(r.Lo, few)))
		})
		if extent.Op != ir.OpConst && (sub.Op == ir.OpConst || fromEnd || thin) {
			return true
		}
	}
	return false
}

// frontLoads lists the loads of s that are likely to be the first to read their cells: for each store,
// the one of each field that lies furthest ahead of it along the first axis.
func frontLoads(s *ir.Sweep) []*ir.Expr {
	var all []*ir.Expr
	for _, st := range s.Stores {
		if len(st.Subs) == 0 || !ir.All(st.Guard).Is(1) {
			continue
		}
		var front []*ir.Expr
		strict := lower.Strict(st.Value)
		for e := range ir.Walk(st.Value) {
			if e.Op != ir.OpLoad || !strict[e] || len(e.Args) != len(st.Subs) || !slices.EqualFunc(e.Args[1:], st.Subs[1:], ir.Equal) {
				continue
			}
			if i := slices.IndexFunc(front, func(f *ir.Expr) bool { return f.Field == e.Field }); i < 0 {
				front = append(front, e)
			} else if d, ok := ir.Distance(e.Args[0], front[i].Args[0]); ok && d > 0 {
				front[i] = e
			}
		}
		all = append(all, front...)
	}
	return all
}
