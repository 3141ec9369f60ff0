package lower

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// joining makes one range of two, through views of the fields in which two axes are one.
type joining struct {
	host *Builder
	// inner covers a whole axis, and joined takes the place of both.
	outer, inner, joined ir.Range
	neighbours           bool
	views                map[joinedAxes]*ir.Field
}

type joinedAxes struct {
	field *ir.Field
	outer int
}

// JoinLastRanges returns s with its last two ranges as one, or nil unless they serve only to name cells that
// follow each other in memory. With neighbours, s may also read at constant distances along the first of the two.
func (b *Builder) JoinLastRanges(s *ir.Sweep, neighbours bool) *ir.Sweep {
	n := len(s.Ranges)
	if n < 2 || !s.Ranges[n-1].Lo.Is(0) {
		return nil
	}
	j := &joining{host: b, outer: s.Ranges[n-2], inner: s.Ranges[n-1], neighbours: neighbours, views: map[joinedAxes]*ir.Field{}}
	index := &ir.Var{Name: j.outer.Index.Name, Type: ir.I64, Role: ir.Index}
	j.joined = ir.Range{Index: index, Lo: ir.Mul(j.outer.Lo, j.inner.Hi), Hi: ir.Mul(j.outer.Hi, j.inner.Hi)}
	flat := ir.Rewrite(j.cell).Sweep(s)
	flat.Ranges = append(flat.Ranges[:n-2], j.joined)
	for i, st := range flat.Stores {
		cell := j.cell(st.Field.At(st.Subs...))
		flat.Stores[i].Field, flat.Stores[i].Subs = cell.Field, cell.Args
	}
	if len(j.views) == 0 || !j.complete(flat) {
		return nil
	}
	return flat
}

// complete reports whether s has no use of the old indices, and sees each field in one way.
func (j *joining) complete(s *ir.Sweep) bool {
	seen := map[*ir.Var]*ir.Field{}
	for e := range ir.Walk(append(s.Exprs(), Targets(s.Stores)...)...) {
		if e.Var == j.outer.Index || e.Var == j.inner.Index {
			return false
		}
		if e.Field != nil {
			pointer := j.host.Pointer(e.Field)
			if seen[pointer] = cmp.Or(seen[pointer], e.Field); seen[pointer] != e.Field {
				return false
			}
		}
	}
	return true
}

// JoinTerms returns s with one range in the place of several in each reduction that reads whole rows in order.
func (b *Builder) JoinTerms(s *ir.Sweep) *ir.Sweep {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if len(e.Ranges) < 2 || !ofSizes(e.Ranges) {
			return e
		}
		return b.JoinRows(e)
	}).Sweep(s)
}

// JoinRows is [Builder.JoinTerms] for one reduction, whose outer bounds may be any variables.
func (b *Builder) JoinRows(e *ir.Expr) *ir.Expr {
	for len(e.Ranges) > 1 && ofSizes(e.Ranges[len(e.Ranges)-1:]) {
		flat := b.JoinLastRanges(&ir.Sweep{Ranges: e.Ranges, Values: e.Args}, false)
		if flat == nil {
			break
		}
		e = e.With(flat.Values...)
		e.Ranges = flat.Ranges
	}
	return e
}

func ofSizes(ranges []ir.Range) bool {
	return !slices.ContainsFunc(ir.Bounds(ranges), func(bound *ir.Expr) bool { return !dependsOnly(bound, ir.Size) })
}

// cell returns a load through its field's view, if it runs along both ranges.
func (j *joining) cell(e *ir.Expr) *ir.Expr {
	axis := slices.IndexFunc(e.Args, func(sub *ir.Expr) bool { return sub.Op == ir.OpVar && sub.Var == j.inner.Index }) - 1
	if e.Op != ir.OpLoad || axis < 0 || !ir.Equal(e.Field.Axes[axis+1].Extent, j.inner.Hi) {
		return e
	}
	width, extent, sub := j.inner.Hi, e.Field.Axes[axis].Extent, e.Args[axis]
	d, beside := ir.Distance(ir.Unruled(sub), j.outer.Index.Ref())
	wraps := sub.Op == ir.OpWrap && width.Op == ir.OpConst && ir.Equal(sub.Args[1], extent)
	if !beside || d != 0 && !j.neighbours || sub.Op.IsRule() && !wraps {
		return e
	}
	key := joinedAxes{e.Field, axis}
	if j.views[key] == nil {
		j.views[key] = j.host.View(e.Field, slices.Replace(slices.Clone(e.Field.Axes), axis, axis+2, ir.Axis{Extent: ir.Mul(extent, width)}))
	}
	if sub = ir.Add(j.joined.Index.Ref(), ir.Mul(ir.Int(d), width)); wraps {
		sub = ir.New(ir.OpWrap, ir.I64, sub, j.views[key].Axes[axis].Extent)
	}
	return j.views[key].At(slices.Replace(slices.Clone(e.Args), axis, axis+2, sub)...).Named(e.Name)
}
