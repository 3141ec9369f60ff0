package analysis

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

const (
	// maxWindow is the most values of one index of a window.
	maxWindow = 32
	// leastRun and maxRun bound the consecutive cells in one of its rows.
	leastRun, maxRun = 4, 512
)

// Window is a dense block of real cells, of a constant shape and at a place that depends on data, which each
// point of a sweep sums over, adds to or copies. Interpolation, deposition and the gathering of short rows have one.
type Window struct {
	// Ranges holds every index that moves within the block: those of sums, and those of the sweep.
	Ranges map[*ir.Var]ir.Range
	// Run lists those of the sweep that move along consecutive cells, outermost first.
	Run []ir.Range
}

// Has reports whether v moves within the window, which may be nil.
func (w *Window) Has(v *ir.Var) bool { return w != nil && w.Ranges[v].Index != nil }

// WindowOf returns the window of s, or nil if it has none. Where there are several, it has the indices of all.
func WindowOf(s *ir.Sweep) *Window {
	swept, summed := slices.Clone(s.Ranges), []ir.Range(nil)
	for _, st := range s.Stores {
		if swept = append(swept, st.Ranges...); !st.Field.Elem.IsReal() {
			return nil
		}
	}
	var loads []*ir.Expr
	for e := range ir.Walk(s.PointExprs()...) {
		switch {
		case e.Op == ir.OpSum && !slices.ContainsFunc(e.Ranges, isLong):
			summed = append(summed, e.Ranges...)
		case e.Op == ir.OpLoad && e.Type.IsReal():
			loads = append(loads, e)
		}
	}
	swept = slices.DeleteFunc(swept, isLong)
	w := &Window{Ranges: map[*ir.Var]ir.Range{}}
	for _, st := range s.Stores {
		if run := RunOf(st.Field, st.Subs, swept); st.Accumulate && isWindow(st.Subs, run, swept) {
			w.add(st.Subs, swept, run)
		}
	}
	for _, e := range loads {
		if run := RunOf(e.Field, e.Args, slices.Concat(swept, summed)); isWindow(e.Args, run, summed) {
			own := slices.DeleteFunc(run, func(r ir.Range) bool { return slices.Contains(summed, r) })
			w.add(e.Args, slices.Concat(summed, own), own)
		}
	}
	if e := copied(s); e != nil {
		if run := RunOf(e.Field, e.Args, swept); Cells(run) > 1 && Cells(run) <= maxRun && ReadsField(e.Args...) {
			w.add(e.Args, run, run)
		}
	}
	if len(w.Ranges) == 0 || ir.Uses(s.Mask, ir.Indices(w.Inner(s))...) ||
		slices.ContainsFunc(ir.Bounds(s.Ranges), func(e *ir.Expr) bool { return ir.Uses(e, ir.Indices(w.Inner(s))...) }) {
		return nil
	}
	return w
}

// copied returns the load whose value is all that s stores, apart from checks, or nil.
func copied(s *ir.Sweep) *ir.Expr {
	if len(s.Stores) != 1 || s.Stores[0].Accumulate {
		return nil
	}
	e := s.Stores[0].Value
	for e.Op == ir.OpSelect && e.Args[2].Op == ir.OpFault {
		e = e.Args[1]
	}
	if e.Op != ir.OpLoad {
		return nil
	}
	return e
}

// Inner lists the ranges of s that are in the window.
func (w *Window) Inner(s *ir.Sweep) []ir.Range {
	return slices.DeleteFunc(slices.Clone(s.Ranges), func(r ir.Range) bool { return !w.Has(r.Index) })
}

func (w *Window) add(subs []*ir.Expr, ranges, run []ir.Range) {
	for _, r := range ranges {
		if slices.ContainsFunc(subs, func(sub *ir.Expr) bool { return ir.Uses(sub, r.Index) }) {
			w.Ranges[r.Index] = r
		}
	}
	if Cells(run) > Cells(w.Run) {
		w.Run = run
	}
}

// isLong reports whether r is anything but a short run of constants.
func isLong(r ir.Range) bool {
	n, fixed := ir.Distance(r.Hi, r.Lo)
	return !fixed || r.Lo.Op != ir.OpConst || r.Step != nil || n < 1 || n > maxWindow
}

// Cells is the number of points in ranges whose bounds are constant.
func Cells(ranges []ir.Range) int {
	cells := 1
	for _, r := range ranges {
		cells *= int(r.Hi.Value.Int - r.Lo.Value.Int)
	}
	return cells
}

// isWindow reports whether run has a fit length, and one of ranges moves along an axis from a place that data gives.
func isWindow(subs []*ir.Expr, run, ranges []ir.Range) bool {
	fromData := func(e *ir.Expr) bool { return e.Op == ir.OpLoad || e.Op == ir.OpConvert && e.Args[0].Type.IsReal() }
	return Cells(run) >= leastRun && Cells(run) <= maxRun && slices.ContainsFunc(subs, func(sub *ir.Expr) bool {
		return ir.Contains(sub, fromData) && slices.ContainsFunc(ranges, func(r ir.Range) bool { return Cells([]ir.Range{r}) > 1 && follows(sub, r.Index) })
	})
}

// follows reports whether sub moves by one cell with index, where no boundary rule acts.
func follows(sub *ir.Expr, index *ir.Var) bool {
	coef, _, ok := ir.LinearOf(ir.Unruled(sub)).Split(index)
	return ok && coef == 1
}

// RunOf picks from ranges, whose bounds are constant, those whose points name consecutive cells of f, outermost first.
func RunOf(f *ir.Field, subs []*ir.Expr, ranges []ir.Range) (run []ir.Range) {
	for axis, sub := range slices.Backward(subs) {
		i := slices.IndexFunc(ranges, func(r ir.Range) bool {
			elsewhere := slices.Concat(subs[:axis], subs[axis+1:])
			return follows(sub, r.Index) && !slices.ContainsFunc(elsewhere, func(e *ir.Expr) bool { return ir.Uses(e, r.Index) })
		})
		cells := 1
		if i >= 0 {
			run, cells = slices.Insert(run, 0, ranges[i]), Cells(ranges[i:i+1])
		}
		if !f.Axes[axis].Extent.Is(int64(cells)) {
			break
		}
	}
	return run
}
