package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// maxOverhang is the most cells past a row's end whose lanes are patched.
const maxOverhang = 8

// ends keeps the ends of a row in its vector loop where boundary rules act there. The loop reads past them
// as if there were no rule, and in its first and last vectors it replaces the lanes that lie outside.
type ends struct {
	row   ir.Range
	rules map[*ir.Field]*overhang
	// bare holds the loads that have lost their rules.
	bare map[*ir.Expr]bool
}

// overhang is how many cells a row reads before and after one axis of a field.
type overhang struct {
	axis int
	// extent is where the rule ends the axis, which in a padded field is before its end.
	extent *ir.Expr
	// rule gives the subscript of such a cell. OpInside stands for the rule that they are zero.
	rule          ir.Op
	before, after int
}

// withoutRules returns s without the rules that its last range meets, as far as patches can stand in for them.
func withoutRules(s *ir.Sweep, row ir.Range) (*ir.Sweep, *ends) {
	en := &ends{row, map[*ir.Field]*overhang{}, map[*ir.Expr]bool{}}
	done := map[*ir.Expr]*ir.Expr{nil: nil}
	var rewrite ir.Rewriter
	rewrite = func(e *ir.Expr) *ir.Expr {
		if _, ok := done[e]; !ok {
			done[e] = rewrite.Operands(en.unruled(e))
		}
		return done[e]
	}
	if s = rewrite.Sweep(s); len(en.rules) == 0 {
		return nil, nil
	}
	for e := range ir.Walk(s.PointExprs()...) {
		if en.wouldSpoil(e) {
			return nil, nil
		}
	}
	return s, en
}

// wouldSpoil reports whether e is a load that needs the very cells which another's patches replace.
func (en *ends) wouldSpoil(e *ir.Expr) bool {
	o := en.rules[e.Field]
	if o == nil || en.bare[e] || en.axisOf(e) != o.axis || ir.Equal(o.extent, e.Field.Axes[o.axis].Extent) {
		return false
	}
	_, after, ok := en.beyond(e.Args[o.axis], o.extent)
	return ok && after > 0
}

// unruled returns e without its rule along the row, if it is a load that has one.
func (en *ends) unruled(e *ir.Expr) *ir.Expr {
	load := e
	if e.Op == ir.OpSelect && e.Args[2].Is(0) {
		load = e.Args[1]
	}
	axis := en.axisOf(load)
	if axis < 0 || !load.Args[axis].Op.IsRule() {
		return e
	}
	ruled := load.Args[axis]
	rule, bare := ruled.Op, load.With(slices.Clone(load.Args)...)
	bare.Args[axis], en.bare[bare] = ruled.Args[0], true
	if load != e {
		all := conjuncts(e.Args[0])
		others := slices.DeleteFunc(slices.Clone(all), func(c *ir.Expr) bool { return ir.Equal(c, ir.Inside(ruled.Args[0], ruled.Args[1])) })
		if len(others) == len(all) {
			return e
		}
		rule, bare = ir.OpInside, ir.Select(ir.All(others...), bare, e.Args[2])
	}
	before, after, ok := en.beyond(ruled, ruled.Args[1])
	o := en.rules[load.Field]
	if !ok || max(before, after) > maxOverhang || o != nil && (o.axis != axis || o.rule != rule || !ir.Equal(o.extent, ruled.Args[1])) {
		return e
	}
	if o == nil {
		o = &overhang{axis: axis, extent: ruled.Args[1], rule: rule}
	}
	o.before, o.after, en.rules[load.Field] = max(o.before, before), max(o.after, after), o
	return bare
}

// axisOf returns the one axis of a load along which the row moves, or -1.
func (en *ends) axisOf(load *ir.Expr) int {
	moves := func(sub *ir.Expr) bool { return ir.Uses(sub, en.row.Index) }
	axis := slices.IndexFunc(load.Args, moves)
	if load.Op != ir.OpLoad || axis < 0 || slices.ContainsFunc(load.Args[axis+1:], moves) {
		return -1
	}
	return axis
}

// beyond returns how far before and after an axis the row takes a subscript, if that is constant.
func (en *ends) beyond(sub, extent *ir.Expr) (before, after int, ok bool) {
	d, beside := ir.Distance(ir.Unruled(sub), en.row.Index.Ref())
	lo, starts := en.row.Lo.Int()
	hi, stops := ir.Distance(en.row.Hi, extent)
	near := func(n int64) bool { return -1<<20 < n && n < 1<<20 }
	return int(-lo - d), int(hi + d), beside && starts && stops && near(d) && near(lo) && near(hi)
}

// patched returns the vector of a load, given the cells that lie there in memory.
func (en *ends) patched(v *vectoriser, load, cells *ir.Expr) *ir.Expr {
	if en == nil || en.rules[load.Field] == nil || en.axisOf(load) != en.rules[load.Field].axis {
		return cells
	}
	o := en.rules[load.Field]
	before, after, ok := en.beyond(load.Args[o.axis], o.extent)
	if !ok || load.Args[o.axis].Op.IsRule() {
		return cells
	}
	sub, extent := load.Args[o.axis], o.extent
	patch := func(cells, touches, first *ir.Expr, count int) *ir.Expr {
		if count <= 0 {
			return cells
		}
		mask, mended := loop.MaskType(cells.Type), cells
		for i := range count {
			outside := ir.Plus(first, i)
			lane := lower.Splat(ir.Convert(mask, ir.Sub(outside, sub)), v.lanes)
			here := ir.New(ir.OpEq, mask, loop.Intrinsic(loop.Iota, mask, v.lanes), lane)
			mended = ir.New(ir.OpSelect, cells.Type, here, v.splat(cells.Type, o.cell(load, outside)), mended)
		}
		return ir.New(ir.OpSelect, cells.Type, touches, mended, cells)
	}
	before, after = min(o.before, before+v.behind), min(o.after, after+v.ahead)
	cells = patch(cells, ir.Less(sub, ir.Int(0)), ir.Int(-before), before)
	return patch(cells, ir.Less(extent, ir.Plus(sub, v.lanes)), extent, after)
}

// cell returns what load gives at a subscript outside the axis.
func (o *overhang) cell(load, outside *ir.Expr) *ir.Expr {
	extent, subs := o.extent, slices.Clone(load.Args)
	switch before := outside.Op == ir.OpConst && outside.Value.Int < 0; {
	case o.rule == ir.OpInside:
		return ir.Number(load.Type, 0)
	case o.rule == ir.OpClamp && before, o.rule == ir.OpWrap && ir.Equal(outside, extent):
		subs[o.axis] = ir.Int(0)
	case o.rule == ir.OpClamp, o.rule == ir.OpWrap && outside.Is(-1):
		subs[o.axis] = ir.Plus(extent, -1)
	default:
		subs[o.axis] = ir.New(o.rule, ir.I64, outside, extent)
	}
	return load.Field.At(subs...)
}
