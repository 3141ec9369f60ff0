package cpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// squares gives a worker to a sweep whose points each store a run of cells in a row of their own, as some steps of a
// recurrence along the rows do. A lane takes a point, and squares of cells are transposed on their way in and out.
// It reports whether the sweep is such.
func (n *nest) squares() bool {
	last := len(n.box) - 1
	x, s := n.box[last].Index, n.sweep
	if n.plain || n.vectorBytes == 0 || len(s.Ranges) > len(n.box) || len(s.Stores) < 2 || s.Mask != nil || len(s.Values) > 0 || !n.strided() || reduces(s) {
		return false
	}
	s = ir.Share().Sweep(s)
	reached := lower.Strict(values(s.Stores)...)
	in := newInterior(x, n.facts, s.Exprs())
	vectors := survey{x: x, gathers: true}.of(values(s.Stores), in.speculable(reached))
	size := vectors.widest()
	lanes := n.vectorBytes / size
	runs := storeRuns(s.Stores, x, lanes)
	if runs == nil || len(vectors.byLane) > 0 || !in.whole() || slices.ContainsFunc(runs, func(run []ir.Store) bool { return run[0].Field.Elem.Size() != size }) {
		return false
	}
	ahead := fetchedLines * lineBytes
	if first := slices.IndexFunc(runs, func(run []ir.Store) bool { return run[0].Field == s.Stores[0].Field }); runs[first][0].Value != s.Stores[0].Value {
		ahead = -ahead
	}
	n.best = n.worker("", fmt.Sprintf("for %d rows at a time", lanes), func(b *lower.Block) {
		b.Ranges(n.part[:last], func(b *lower.Block) {
			rows := n.part[last]
			end := b.Let(x.Name+"_end", ir.Sub(rows.Hi, ir.Mod(ir.Sub(rows.Hi, rows.Lo), ir.Int(lanes))))
			n.hot = b.Range(ir.Range{Index: x, Lo: rows.Lo, Hi: end, Step: ir.Int(lanes)}, func(b *lower.Block) {
				v := vectors.vectoriser(n.host, b, lanes)
				v.fetchBytes = ahead
				storeSquares(v, runs)
			}).Body
			b.If(ir.Less(end, rows.Hi), func(b *lower.Block) {
				n.call(b, n.general, append(n.block(n.unroll, last), ir.Range{Lo: end, Hi: rows.Hi}), nil)
			})
		})
	})
	n.lanes, n.unroll[last] = lanes, lanes
	return true
}

// fetchedLines is how far ahead the rows of squares are called in.
const fetchedLines = 4

// storeRuns sorts the stores to each field by their cells. It returns nil unless those follow each other, are
// at least as many as lanes, and lie in another row for each x.
func storeRuns(stores []ir.Store, x *ir.Var, lanes int) (runs [][]ir.Store) {
	for _, st := range stores {
		if _, near := stride(st.Field, st.Subs, x); near || st.Guard != nil || st.Accumulate {
			return nil
		}
		if i := slices.IndexFunc(runs, func(run []ir.Store) bool { return run[0].Field == st.Field }); i >= 0 {
			runs[i] = append(runs[i], st)
		} else {
			runs = append(runs, []ir.Store{st})
		}
	}
	for _, run := range runs {
		first, constant := lower.Offset(run[0].Field, run[0].Subs), true
		place := func(st ir.Store) int {
			d, ok := ir.Distance(lower.Offset(st.Field, st.Subs), first)
			constant = constant && ok
			return int(d)
		}
		slices.SortFunc(run, func(a, b ir.Store) int { return cmp.Compare(place(a), place(b)) })
		if len(run) < lanes || place(run[len(run)-1])-place(run[0]) != len(run)-1 || !constant {
			return nil
		}
	}
	return runs
}

// storeSquares computes every run and then stores them all. A last square that would be short overlaps the one before.
func storeSquares(v *vectoriser, runs [][]ir.Store) {
	var cells, rows []*ir.Expr
	for _, run := range runs {
		for first := 0; first < len(run); first += v.lanes {
			square := run[min(first, len(run)-v.lanes):][:v.lanes]
			rows = append(rows, interleaved(ir.Rewriter(v.of).List(values(square)))...)
			for lane := range v.lanes {
				cells = append(cells, lower.Shift(map[*ir.Var]int64{v.x: int64(lane)})(square[0].Field.At(square[0].Subs...)))
			}
		}
	}
	rows = v.block.Values(rows...)
	for i, cell := range cells {
		rows[i] = v.block.Let(cell.Field.Name+"_new", rows[i])
	}
	for i, cell := range cells {
		offset := lower.Offset(cell.Field, cell.Args)
		if !slices.ContainsFunc(v.loads(), func(load *ir.Expr) bool { return load.Field == cell.Field && v.siblings(load) != nil }) {
			prefetch(v.host, v.block, cell.Field, offset, v.fetchBytes)
		}
		v.block.Store(v.host.Pointer(cell.Field).Ref(), offset, rows[i])
	}
}
