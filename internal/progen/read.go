package progen

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/internal/lists"
)

// read spells a read of f, which is nearly always inside it.
func (g *general) read(f field) string { return f.at(lists.Map(f.axes, g.subscript)) }

func (g *general) indicesAlong(size string) []index {
	return slices.DeleteFunc(slices.Clone(g.indices), func(x index) bool { return x.size != size })
}

func (g *general) subscript(a axis) string {
	along := g.indicesAlong(a.size)
	switch {
	case a.size != three && !g.inArm && g.risks():
		return g.either(g.scalar(), "div("+a.size+", 2) + "+g.scalar()+" % 3", a.size+" - 3", g.unchecked(along))
	case len(along) == 0 && (len(g.indices) == 0 || g.oneIn(2)):
		return g.fixedPlace(a)
	case len(along) == 0:
		return g.confined(pick(g.writer, g.indices...).name, a)
	case g.oneIn(20):
		return g.dataSubscript(a)
	}
	x := along[len(along)-1]
	if g.oneIn(4) {
		x = pick(g.writer, along...)
	}
	switch {
	case a.size == three && (!x.inferred || !g.inArm):
		return x.name
	case a.rule == "" && x.inferred && g.inArm:
		return g.confined(plus(x.name, g.between(-1, 1)), a)
	case a.rule != "" || x.inferred:
		return g.anyOffset(x, a)
	}
	lo, hi := -x.lo, x.hi+a.extra
	if g.risks() {
		return plus(x.name, pick(g.writer, lo-1, hi+1))
	}
	if lo > hi {
		return g.confined(x.name, a)
	}
	return plus(x.name, g.between(lo, hi))
}

// scalar is a small integer that is the same at every point, and may be negative.
func (g *general) scalar() string {
	for _, v := range slices.Backward(g.values) {
		if v.small && g.oneIn(2) {
			return v.name
		}
	}
	return g.either(g.sizes()...) + " % 5"
}

// unchecked is a subscript that limits no index, and is outside its axis at the ends of some ranges.
func (g *general) unchecked(along []index) string {
	if len(along) == 0 {
		return "3"
	}
	return fmt.Sprintf(g.either("max(%s, 1) - 1", "min(%s + 1, 9)", "div(%s, 2) * 2 + 1", "xor(%s, 1)", "abs(%s - 2)"), pick(g.writer, along...).name)
}

// anyOffset spells a subscript that the axis's rule, or the inference of x, keeps from faulting.
func (g *general) anyOffset(x index, a axis) string {
	components := slices.DeleteFunc(g.indicesAlong(three), func(q index) bool { return q.inferred })
	switch choice := g.below(24); {
	case choice == 0:
		return plus("2*"+x.name, g.between(-1, 1))
	case choice == 1:
		return a.size + "-1-" + x.name
	case choice == 2 && a.rule != "":
		return plus(x.name, g.between(-20, 20))
	case choice == 3:
		return x.name + " + " + g.either(g.either(g.sizes()...)+" % 3", g.scalar())
	case choice < 12 && len(components) > 0:
		return x.name + fmt.Sprintf(g.either(" + %s", " - shift[%s]"), pick(g.writer, components...).name)
	}
	return plus(x.name, pick(g.writer, 0, 0, 0, 0, -1, -1, 1, 1, -2, 2))
}

// dataSubscript depends on an integer field if there is one, which it reads at plain places.
func (g *general) dataSubscript(a axis) string {
	data := g.fieldsWhere(func(f field) bool { return kindOf(f.elem) >= integerKind })
	if len(data) == 0 {
		return g.confined(g.place()+" * 7", a)
	}
	var sub string
	g.nested(func() {
		f := pick(g.writer, data...)
		g.fields = g.fieldsWhere(func(other field) bool { return kindOf(other.elem) < integerKind })
		g.fields = append(g.fields, field{name: f.name, elem: "f64", axes: f.axes})
		sub = "i64(" + g.read(f) + ")"
	})
	if a.rule != "" && g.oneIn(2) || g.risks() {
		return sub
	}
	return g.confined(sub, a)
}

// confined brings any integer onto a, by a subscript that limits no index.
func (g *general) confined(text string, a axis) string {
	if g.oneIn(3) {
		return fmt.Sprintf("max(0, min(%s, %s))", text, plus(a.size, a.extra-1))
	}
	return fmt.Sprintf("(%s) %% (%s)", text, a.extent())
}

// place is an index, or a size if there is none.
func (g *general) place() string {
	if len(g.indices) > 0 && !g.oneIn(8) {
		return pick(g.writer, g.indices...).name
	}
	return g.either(append(g.sizes(), "i64(5)")...)
}

// leaf reads a field or a value whose type suits, if there is one.
func (g *general) leaf(suits func(elem string, exact bool) bool) (string, bool) {
	fields := g.fieldsWhere(func(f field) bool { return suits(f.elem, f.exact) })
	values := slices.DeleteFunc(slices.Clone(g.values), func(v value) bool { return !suits(v.elem, false) })
	switch {
	case len(values) > 0 && (len(fields) == 0 || g.oneIn(3)):
		v := pick(g.writer, append(values, values[len(values)-1])...)
		if v.table {
			return v.name + "[" + g.subscript(axis{size: three}) + "]", true
		}
		return v.name, true
	case len(fields) > 0:
		return g.read(pick(g.writer, fields...)), true
	}
	return "", false
}
