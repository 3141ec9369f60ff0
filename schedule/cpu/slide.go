package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// window is a value that a row needs at several shifts along x. It is computed once for each vector and
// kept in registers; the shifts are cut from neighbouring vectors.
type window struct {
	value   *ir.Expr
	members []*ir.Expr
	shifts  []int // of each member from value
}

func (w *window) behind() bool { return slices.Min(w.shifts) < 0 }
func (w *window) ahead() bool  { return slices.Max(w.shifts) > 0 }

// slider finds the windows of a row.
type slider struct {
	*survey
	lanes int
	share ir.Rewriter // under which the row's nodes are already shared
	// lead is the least offset along x at which a node reads, for those that depend on x in no other way.
	lead   map[*ir.Expr]int
	shifts map[int]ir.Rewriter
	// leads holds the leads at which each shape occurs. A shape is a node moved to lead 0.
	leads map[*ir.Expr][]int
}

// findWindows returns the windows under roots. Bare loads get one only if loads is set.
func findWindows(s *survey, roots []*ir.Expr, share ir.Rewriter, lanes int, loads bool) []*window {
	f := &slider{s, lanes, share, map[*ir.Expr]int{}, map[int]ir.Rewriter{}, map[*ir.Expr][]int{}}
	for _, e := range s.vector {
		if f.measure(e) {
			f.leads[f.shape(e)] = append(f.leads[f.shape(e)], f.lead[e])
		}
	}
	recurs := func(e *ir.Expr) bool {
		leads := f.leads[f.shape(e)]
		return len(leads) > 1 && slices.Max(leads)-slices.Min(leads) <= lanes && (loads || e.Op != ir.OpLoad)
	}
	windows := f.collect(roots, recurs)
	shared := slices.DeleteFunc(slices.Clone(windows), func(w *window) bool { return len(w.members) < 2 })
	// What reads only the cells that the windows' sums read is computed along with them, and carried too.
	read := map[*ir.Expr]bool{}
	for _, w := range shared {
		for e := range ir.Walk(w.value) {
			read[e] = read[e] || w.value.Op != ir.OpLoad
		}
	}
	readsMore := map[*ir.Expr]bool{}
	for e := range ir.Walk(roots...) {
		readsMore[e] = e.Op == ir.OpLoad && f.varying[e] && !read[e] || slices.ContainsFunc(e.Operands(), func(a *ir.Expr) bool { return readsMore[a] })
	}
	return f.collect(roots, func(e *ir.Expr) bool {
		return !readsMore[e] || slices.ContainsFunc(shared, func(w *window) bool { return slices.Contains(w.members, e) })
	})
}

// measure finds the lead of e, and reports whether it has one.
func (f *slider) measure(e *ir.Expr) bool {
	if e.Op == ir.OpLoad {
		if n, _ := stride(e.Field, e.Args, f.x); n != 1 || !f.slides(e) || !ir.Uses(e.Args[len(e.Args)-1], f.x) {
			return false
		}
		offset := ir.LinearOf(e.Args[len(e.Args)-1]).Const
		f.lead[e] = int(offset)
		return max(offset, -offset) < 1<<20
	}
	var leads []int
	for _, a := range e.Args {
		lead, ok := f.lead[a]
		if f.varying[a] && !ok {
			return false
		}
		if ok {
			leads = append(leads, lead)
		}
	}
	if len(leads) == 0 || !f.slides(e) {
		return false
	}
	f.lead[e] = slices.Min(leads)
	return true
}

// slides reports whether the lanes of e are numbers that shuffles move well.
func (f *slider) slides(e *ir.Expr) bool {
	return f.small != ir.U8 && (e.Type.Size() > 1 || e.Type == ir.U8 && f.small == ir.U16)
}

func (f *slider) moved(e *ir.Expr, by int) *ir.Expr {
	if f.shifts[by] == nil {
		f.shifts[by] = lower.Shift(map[*ir.Var]int64{f.x: int64(by)})
	}
	return f.share(f.shifts[by](e))
}

func (f *slider) shape(e *ir.Expr) *ir.Expr { return f.moved(e, -f.lead[e]) }

// collect makes windows of the outermost nodes that have a lead and that wanted accepts.
func (f *slider) collect(roots []*ir.Expr, wanted func(*ir.Expr) bool) []*window {
	var windows []*window
	seen := map[*ir.Expr]bool{}
	var visit func(e *ir.Expr)
	visit = func(e *ir.Expr) {
		if seen[e] || !f.varying[e] || f.byLane[e] {
			return
		}
		seen[e] = true
		if _, ok := f.lead[e]; ok && wanted(e) {
			i := slices.IndexFunc(windows, func(w *window) bool { return w.value == f.shape(e) && f.spans(w, e) })
			if i < 0 {
				i, windows = len(windows), append(windows, &window{value: f.shape(e)})
			}
			windows[i].members = append(windows[i].members, e)
		} else if e.Op != ir.OpLoad && !ir.IsReduction(e) { // whose terms have no value outside its loop
			for _, a := range e.Args {
				visit(a)
			}
		}
	}
	for _, e := range roots {
		visit(e)
	}
	for _, w := range windows {
		for _, m := range w.members {
			w.shifts = append(w.shifts, f.lead[m])
		}
		base := min(max(0, slices.Min(w.shifts)), slices.Max(w.shifts)) // aligned with the store, if possible
		for i := range w.shifts {
			w.shifts[i] -= base
		}
		w.value = f.moved(w.value, base)
	}
	return windows
}

// spans reports whether e is within one vector of every member of w.
func (f *slider) spans(w *window, e *ir.Expr) bool {
	return !slices.ContainsFunc(w.members, func(m *ir.Expr) bool { return max(f.lead[e]-f.lead[m], f.lead[m]-f.lead[e]) > f.lanes })
}

// registers holds the windows of a row while its loop is emitted.
type registers struct {
	windows []*window
	// ahead says that the windows are computed one vector before they are needed.
	ahead        bool
	before, here []*ir.Var
	// at returns the windows' vectors at some distance from a position, computed in a block.
	at func(b *lower.Block, windows []*window, position *ir.Expr) []*ir.Expr
}

// fill loads the registers for a loop that begins at start.
func (r *registers) fill(b *lower.Block, start *ir.Expr, lanes int) {
	r.ahead = slices.ContainsFunc(r.windows, (*window).ahead)
	r.before, r.here = make([]*ir.Var, len(r.windows)), make([]*ir.Var, len(r.windows))
	behind := slices.DeleteFunc(slices.Clone(r.windows), func(w *window) bool { return !w.behind() })
	for i, value := range r.at(b, behind, ir.Plus(start, -lanes)) {
		r.before[slices.Index(r.windows, behind[i])] = b.Variable(behind[i].name("left"), value)
	}
	if r.ahead {
		for i, value := range r.at(b, r.windows, start) {
			r.here[i] = b.Variable(r.windows[i].name("mid"), value)
		}
	}
}

// open computes the windows' newest vectors and tells v where their members are. It returns the function
// that moves the registers on, at the end of the loop's body.
func (r *registers) open(v *vectoriser) (advance func()) {
	b, position, name := v.block, v.x.Ref(), "mid"
	if r.ahead {
		position, name = ir.Plus(position, v.lanes), "right"
	}
	newest := r.at(b, r.windows, position)
	for i, w := range r.windows {
		newest[i] = b.Let(w.name(name), newest[i])
		here := newest[i]
		if r.ahead {
			here = r.here[i].Ref()
		}
		for m, shift := range w.shifts {
			switch {
			case shift < 0:
				v.done[w.members[m]] = shuffle([]*ir.Expr{r.before[i].Ref(), here}, func(lane int) int { return v.lanes + lane + shift })
			case shift > 0:
				v.done[w.members[m]] = shuffle([]*ir.Expr{here, newest[i]}, func(lane int) int { return lane + shift })
			default:
				v.done[w.members[m]] = here
			}
		}
	}
	return func() {
		for i, next := range newest {
			chain := slices.DeleteFunc([]*ir.Var{r.before[i], r.here[i]}, func(v *ir.Var) bool { return v == nil })
			for j, register := range chain {
				if j+1 < len(chain) {
					b.Assign(register, chain[j+1].Ref())
				} else {
					b.Assign(register, next)
				}
			}
		}
	}
}

func (w *window) name(part string) string {
	switch {
	case w.value.Name != "":
		return w.value.Name + "_" + part
	case w.value.Op == ir.OpLoad:
		return w.value.Field.Name + "_" + part
	}
	return "sum_" + part
}
