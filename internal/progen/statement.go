package progen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/lists"
)

// statements writes n statements, with blocks nested up to depth deep.
func (g *general) statements(n, depth int) {
	for range n {
		switch choice := g.below(16); {
		case choice < 5:
			g.nested(g.assignment)
		case choice < 8:
			g.nested(g.forall)
		case choice < 10:
			g.nested(g.accumulation)
		case choice == 10:
			g.let(false)
		case choice == 11:
			g.local()
		case choice == 12 && len(g.helpers) > 0:
			g.call()
		case depth == 0:
			g.nested(g.assignment)
		case choice < 15:
			g.nested(func() { g.repeat(depth - 1) })
		default:
			g.choice(depth - 1)
		}
	}
	if len(g.helpers) > 0 && depth == 2 {
		g.call()
	}
}

func (g *general) target() field {
	return pick(g.writer, g.fieldsWhere(func(f field) bool { return !f.exact })...)
}

// assignment writes a sweep whose indices are inferred. It walks along any counter that is in scope.
func (g *general) assignment() { g.store(g.target(), nil) }

// store writes a plain store to f that uses every one of the block's indices.
func (g *general) store(f field, block []index) {
	subs := make([]string, len(f.axes))
	for i, a := range f.axes {
		along := func(x index) bool { return x.size == a.size }
		if at := slices.IndexFunc(block, along); at >= 0 {
			subs[i] = block[at].name
		} else if at := slices.IndexFunc(g.indices, along); at >= 0 && a.size != three {
			subs[i] = g.indices[at].name
		} else {
			subs[i] = g.ownSubscript(a)
		}
	}
	g.line("%s = %s", f.at(subs), g.valueFor(f.elem, g.between(1, 3)))
}

// ownSubscript is a fixed place on a, or declares an index.
func (g *general) ownSubscript(a axis) string {
	if g.oneIn(10) {
		return g.fixedPlace(a)
	}
	x := index{name: g.fresh("i"), size: a.size, hi: -a.extra, inferred: true}
	sub := x.name
	if a.size != three && g.oneIn(6) {
		x.lo = -1
		sub = g.either(x.name+"+1", "2*"+x.name, "2*"+x.name+"+1", a.size+"-1-"+x.name)
	} else if a.size != three && g.oneIn(30) {
		x.lo, x.hi = -10, -10
		sub = x.name + " + " + g.scalar()
	}
	g.indices = append(g.indices, x)
	return sub
}

func (g *general) fixedPlace(a axis) string {
	if a.size == three {
		return strconv.Itoa(g.below(3))
	}
	return g.either("0", plus(a.size, a.extra-1), "div("+a.size+", 2)")
}

// declareIndex declares an index along size with a written range, and returns its declaration.
func (g *general) declareIndex(prefix, size string) string {
	x := index{name: g.fresh(prefix), size: size}
	if size == three {
		g.indices = append(g.indices, x)
		return x.name + " in 0..3"
	}
	x.lo, x.hi = g.below(3), g.below(3)
	lo, hi := strconv.Itoa(x.lo), plus(size, -x.hi)
	switch g.below(10) {
	case 0, 1:
		if len(g.indices) > 0 {
			outer := pick(g.writer, g.indices...).name
			lo, hi = g.either(lo, fmt.Sprintf("max(%s, %s)", lo, outer)), g.either(hi, fmt.Sprintf("min(%s, %s+1)", hi, outer))
		}
	case 3:
		lo, hi = g.either(lo, "max("+lo+", "+g.scalar()+")"), g.either(hi, "min("+hi+", 3 * ("+g.scalar()+"))")
	case 4:
		if g.risks() {
			lo = g.scalar()
		}
	case 2:
		g.nested(func() {
			g.inArm = true
			lo, hi = fmt.Sprintf("(%s + %s %% 3)", lo, g.integer("i64", 0)), fmt.Sprintf("(%s - %s %% 4)", hi, g.integer("i64", 0))
		})
	}
	g.indices = append(g.indices, x)
	return x.name + " in " + lo + ".." + hi + g.either("", "", "", "", "", "", " step 2", " step 3", "", " step 1 + ("+g.scalar()+") % 3")
}

func (g *general) forall() {
	first := g.target()
	var heads []string
	outer := len(g.indices)
	inferred := g.oneIn(2)
	for _, a := range first.axes {
		switch {
		case a.size == three || slices.ContainsFunc(g.indices, func(x index) bool { return x.size == a.size }):
		case inferred != g.oneIn(8):
			heads = append(heads, g.fresh("i"))
			g.indices = append(g.indices, index{name: heads[len(heads)-1], size: a.size, hi: -a.extra, inferred: true})
		default:
			heads = append(heads, g.declareIndex("i", a.size))
		}
	}
	if len(heads) == 0 {
		g.store(first, nil)
		return
	}
	block := slices.Clone(g.indices[outer:])
	head := "forall " + list(heads)
	if g.oneIn(3) {
		head += " if " + g.condition(1)
	}
	g.block(head, func() { g.forallBody(first, block) })
}

func (g *general) forallBody(first field, block []index) {
	for range g.below(4) {
		g.let(true)
	}
	for f, more := first, true; more; {
		if f.name != first.name && (!spans(f, block) || g.oneIn(6)) {
			g.nested(func() { g.accumulate(f) })
		} else {
			g.nested(func() { g.store(f, block) })
		}
		g.fields = g.fieldsWhere(func(other field) bool { return other.name != f.name })
		left := g.fieldsWhere(func(f field) bool { return !f.exact && (spans(f, block) || kindOf(f.elem) != boolKind) })
		if more = len(left) > 0 && g.oneIn(2); more {
			f = pick(g.writer, left...)
			more = kindOf(f.elem) != boolKind
		}
	}
}

// spans reports whether f has an axis for each of indices.
func spans(f field, indices []index) bool {
	return !slices.ContainsFunc(indices, func(x index) bool {
		return !slices.ContainsFunc(f.axes, func(a axis) bool { return a.size == x.size })
	})
}

func (g *general) accumulation() {
	f := g.target()
	if kindOf(f.elem) == boolKind {
		g.store(f, nil)
		return
	}
	var heads []string
	for _, a := range pick(g.writer, g.fields...).axes {
		if !slices.ContainsFunc(g.indices, func(x index) bool { return x.size == a.size }) {
			heads = append(heads, g.declareIndex("i", a.size))
		}
	}
	if len(heads) == 0 {
		g.accumulate(f)
		return
	}
	g.block("forall "+list(heads), func() { g.accumulate(f) })
}

// accumulate adds to cells of f, reals so thinly that the cells stay small however many points hit them.
func (g *general) accumulate(f field) {
	subs := lists.Map(f.axes, func(a axis) string {
		if a.rule != "periodic" {
			a.rule = ""
		}
		if g.oneIn(3) {
			return g.dataSubscript(a)
		}
		return g.subscript(a)
	})
	term := g.valueFor(f.elem, g.between(0, 2))
	if kindOf(f.elem) <= complexKind {
		term = fmt.Sprintf("%s / sqrt(1 + %s)", term, strings.Join(append(lists.Map(g.indices, func(x index) string { return x.size }), "1"), "*"))
	}
	g.line("%s += %s", f.at(subs), term)
}

func (g *general) let(inSweep bool) {
	v := value{name: g.fresh("v"), elem: g.either(slices.Concat(g.reals, g.reals, g.complexes, []string{"i64"})...)}
	if v.table = inSweep && kindOf(v.elem) == realKind && g.oneIn(3); v.table {
		g.nested(func() {
			q := g.fresh("q")
			g.indices = append(g.indices, index{name: q, size: three})
			g.line("let %s[%s] = weight[%[2]s] + %s", v.name, q, g.valueFor(v.elem, 1))
		})
	} else {
		g.line("let %s = %s", v.name, g.valueFor(v.elem, g.between(1, 2)))
	}
	g.values = append(g.values, v)
}

// local declares a field, and usually fills it and uses it at once, as programs do with temporaries.
func (g *general) local() {
	f := g.field(g.sizes(), true)
	g.line("var %s", f)
	g.fields = append(slices.Clip(g.fields), f)
	if !g.oneIn(4) {
		g.nested(func() { g.store(f, nil) })
		g.nested(func() {
			g.fields = append(g.fields[:1], f)
			g.store(g.fields[0], nil)
		})
	}
}

func (g *general) call() {
	h := pick(g.writer, g.helpers...)
	args := h.arguments()
	if h.flat {
		cells := lists.Map(h.fields[0].axes, func(a axis) string { return "(" + a.extent() + ")" })
		args[0] = fmt.Sprintf("reshape(%s, %s)", args[0], strings.Join(cells, "*"))
	}
	g.line("%s(%s, %s)", h.name, list(args), g.either("0", "1", "n % 3"))
}

// repeat writes a few time steps, or a recurrence along an axis.
func (g *general) repeat(depth int) {
	t := g.fresh("t")
	if len(g.indices) == 0 && g.oneIn(2) {
		x := index{name: t, size: g.either(g.sizes()...), lo: g.below(2), hi: g.below(2)}
		g.indices = append(g.indices, x)
		g.block(fmt.Sprintf("repeat %s in %d..%s%s", t, x.lo, plus(x.size, -x.hi), g.either("", "", " step -1", " step 2")), func() {
			g.fields = g.fieldsWhere(func(f field) bool { return f.exact || spans(f, g.indices) })
			for range g.between(1, 2) {
				g.nested(pick(g.writer, g.assignment, g.assignment, g.forall))
			}
		})
		return
	}
	head := g.either("0..2", "0..3", "1..4 step -1", "-2..5 step 3", "0..("+g.integer("i64", 0)+" % 4)")
	g.values = append(g.values, value{name: t, elem: "i64", small: true})
	g.block("repeat "+t+" in "+head, func() { g.statements(g.between(1, 3), depth) })
	if g.oneIn(4) {
		g.extend(" until " + g.condition(1))
	}
}

func (g *general) choice(depth int) {
	branch := func() { g.nested(func() { g.statements(g.between(1, 2), depth) }) }
	g.block("if "+g.condition(1), branch)
	if g.oneIn(2) {
		g.otherwise(branch)
	}
}
