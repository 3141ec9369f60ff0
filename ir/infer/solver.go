package infer

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// access is what a statement does with a cell.
type access uint8

const (
	read access = iota
	write
	accumulate
)

// subscript is one subscript of a load, a lookup, a store or a guard.
type subscript struct {
	node          *ir.Expr
	value, extent *ir.Expr
	// array names what is subscripted.
	array string
}

// index is what the solver knows of one index. It is resolved once it has bounds.
type index struct {
	ir.Range
	// depth is higher for an index that lies further in.
	depth int
	// limiting are the subscripts of the form c*index + offset that must fit their axes, and ruled those
	// that a boundary rule excuses.
	limiting, ruled []subscript
	// waits lists the other indices without written ranges on which the limiting subscripts depend.
	waits []*index
	err   *Error
}

func (x *index) pending() bool { return x.Lo == nil && x.err == nil }

type solver struct {
	roots   []*ir.Expr
	order   []*index // innermost first
	indices map[*ir.Var]*index
	free    ir.FreeVars
	// choices holds the selects whose conditions test each index.
	choices map[*ir.Var][]*ir.Expr
	rewrite ir.Rewriter
}

// newSolver studies roots, which lie within ranges. Any of them in targets stands for a store.
func newSolver(roots []*ir.Expr, ranges []ir.Range, targets map[*ir.Expr]access) *solver {
	sv := &solver{roots: roots, indices: map[*ir.Var]*index{}, free: ir.FreeVars{}, choices: map[*ir.Var][]*ir.Expr{}}
	sv.rewrite = ir.Rewrite(sv.finish)
	nodes := slices.Collect(ir.Walk(roots...))
	for _, e := range nodes {
		sv.declare(e.Ranges)
	}
	sv.declare(ranges)
	tested := map[*ir.Expr][]*ir.Var{}
	for _, e := range nodes {
		sv.noteSubscripts(e, targets[e])
		sv.noteTests(e, tested)
	}
	return sv
}

func (sv *solver) declare(ranges []ir.Range) {
	for _, r := range slices.Backward(ranges) {
		x := &index{Range: r, depth: -len(sv.order)}
		sv.order, sv.indices[r.Index] = append(sv.order, x), x
	}
}

func (sv *solver) noteSubscripts(e *ir.Expr, how access) {
	switch e.Op {
	case ir.OpLoad:
		for i, axis := range e.Field.Axes {
			excused := how == read && axis.Rule != ir.NoRule || how == accumulate && axis.Rule == ir.Periodic
			sv.note(subscript{e, e.Args[i], axis.Extent, e.Field.Name}, excused)
		}
	case ir.OpLookup:
		for i, extent := range e.Table.Shape {
			sv.note(subscript{e, e.Args[i], ir.Int(extent), e.Table.Name}, false)
		}
	case ir.OpInside:
		sv.note(subscript{e, e.Args[0], e.Args[1], e.Name}, false)
	}
}

func (sv *solver) note(s subscript, excused bool) {
	linear := ir.LinearOf(s.value)
	for _, term := range linear.Terms {
		x := sv.indices[term.Atom.Var]
		if x == nil || !x.pending() {
			continue
		}
		_, _, affine := linear.Split(x.Index)
		switch {
		case !affine:
		case excused:
			x.ruled = append(x.ruled, s)
		case !analysis.ReadsField(s.value):
			x.limiting = append(x.limiting, s)
			for _, other := range sv.behind(s.value) {
				if other != x && other.pending() && !slices.Contains(x.waits, other) {
					x.waits = append(x.waits, other)
				}
			}
		}
	}
}

// behind lists the indices that e uses and those that their bounds use, outermost first.
func (sv *solver) behind(e *ir.Expr) []*index {
	var found []*index
	for queue := []*ir.Expr{e}; len(queue) > 0; queue = queue[1:] {
		for _, v := range sv.free.Of(queue[0]) {
			if x := sv.indices[v]; x != nil && !slices.Contains(found, x) {
				found, queue = append(found, x), append(queue, ir.Bounds([]ir.Range{x.Range})...)
			}
		}
	}
	slices.SortFunc(found, func(a, b *index) int { return a.depth - b.depth })
	return found
}

// solve resolves each index, and returns the errors.
func (sv *solver) solve() []Error {
	var errs []Error
	for pending := slices.Clone(sv.order); ; {
		if pending = slices.DeleteFunc(pending, func(x *index) bool { return !x.pending() }); len(pending) == 0 {
			return errs
		}
		next := slices.IndexFunc(pending, func(x *index) bool { return !slices.ContainsFunc(x.waits, (*index).pending) })
		if next < 0 {
			next = slices.IndexFunc(pending, waitsOnItself)
		}
		x := pending[next]
		// An index that only lacks what a failed one would have given it is not at fault.
		if sv.resolve(x); x.err != nil && !slices.ContainsFunc(x.waits, func(w *index) bool { return w.err != nil }) {
			errs = append(errs, *x.err)
		}
	}
}

func waitsOnItself(x *index) bool {
	seen := map[*index]bool{}
	for queue := []*index{x}; len(queue) > 0; queue = queue[1:] {
		for _, w := range queue[0].waits {
			if w == x {
				return true
			}
			if w.pending() && !seen[w] {
				seen[w], queue = true, append(queue, w)
			}
		}
	}
	return false
}

func (x *index) fail(pos ir.Pos, format string, args ...any) {
	x.err = &Error{pos, fmt.Sprintf(format, args...)}
}

// resolve gives x its bounds or an error.
func (sv *solver) resolve(x *index) {
	lower, upper := sv.limits(x)
	if len(lower.limits) == 0 || len(upper.limits) == 0 {
		x.takeExtent()
		return
	}
	for _, s := range []side{lower, upper} {
		if sv.checkChoices(x, s); x.err != nil {
			return
		}
	}
	x.Lo, x.Hi = lower.bound(), upper.bound()
}

// takeExtent gives an index that nothing limits the extent of the axes with rules that it runs along.
func (x *index) takeExtent() {
	name := x.Index.Name
	if len(x.ruled) == 0 {
		x.fail(x.Index.Pos, "index %s has no range, since no subscript limits it; write one, as in %s in 0..N", name, name)
		return
	}
	first := x.ruled[0]
	for _, s := range x.ruled {
		if d, ok := ir.Distance(s.extent, first.extent); !ok || d != 0 {
			x.fail(x.Index.Pos, "index %s could take the extent %s of %s or the extent %s of %s; write its range, as in %s in 0..%s",
				name, first.extent, first.array, s.extent, s.array, name, first.extent)
			return
		}
	}
	x.Lo, x.Hi = ir.Int(0), first.extent
}
