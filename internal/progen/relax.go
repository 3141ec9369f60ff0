package progen

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/stencilc/stencilc/internal/lists"
)

// Relaxations makes iterative solvers that stop on a residual: Jacobi, coloured sweeps, and cycles over coarser grids.
func Relaxations() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		r := &relaxation{writer: &writer{t: t}}
		r.program()
		return r.source()
	})
}

type relaxation struct {
	*writer
	elem, rule string
	indices    []string
	// diagonal stencils read cells of their own colour.
	diagonal bool
}

// each spells form for every axis, with $ for its index and # for its size.
func (r *relaxation) each(form string) []string {
	return lists.Map(r.indices, func(x string) string { return strings.NewReplacer("$", x, "#", strings.ToUpper(x)).Replace(form) })
}

func (r *relaxation) cell(name, form string) string { return field{name: name}.at(r.each(form)) }

func (r *relaxation) grid(names, extent string) string {
	return names + ": " + r.cell(r.elem, strings.TrimSpace(extent+" "+r.rule))
}

func (r *relaxation) program() {
	r.elem, r.rule = r.either("f64", "f64", "f32"), r.either("", "", "zero", "zero", r.either(rules...))
	r.indices, r.diagonal = []string{"z", "y", "x"}[pick(r.writer, 2, 1, 1, 1, 1, 0):], r.oneIn(6)
	fields := r.grid("u, f", "#")
	r.block("kernel smooth("+fields+")", r.smooth)
	r.block("kernel cycle("+fields+")", r.cycle)
	r.block(fmt.Sprintf("kernel main(%s, residual, passes: %[2]s[], history: %[2]s[steps + 1], steps: i64, tol: %[2]s)", fields, r.elem), r.iterate)
}

// defect spells the residual at a point.
func (r *relaxation) defect() string {
	var terms []string
	for i := range r.indices {
		for _, offset := range []int{-1, 1} {
			subs := slices.Clone(r.indices)
			if subs[i] = plus(subs[i], offset); r.diagonal && i > 0 {
				subs[0] = plus(subs[0], offset)
			}
			terms = append(terms, "u["+list(subs)+"]")
		}
	}
	return fmt.Sprintf("(%s / 4 + (%s) / %d - %s)", r.cell("f", "$"), strings.Join(terms, " + "), len(terms), r.cell("u", "$"))
}

func (r *relaxation) smooth() {
	update := fmt.Sprintf("%s = %[1]s + %s * %s", r.cell("u", "$"), r.either("0.8", "1", "1.125"), r.defect())
	head := "forall " + list(r.each(r.either("$", "$", "$", "$ in 1..#-1")))
	parity := "(" + strings.Join(r.indices, " + ") + r.either("", "", " + 1") + ")"
	masked := func(mask string) { r.line("%s if %s { %s }", head, mask, update) }
	switch r.below(8) {
	case 0:
		r.line("%s", update)
	case 1:
		r.block("repeat "+r.either("2", "3"), func() { r.line("%s", update) })
	case 2:
		masked(parity + " % 2 == 0")
		masked(parity + r.either(" % 2 == 1", " % 2 != 0", " % 2 == 0"))
	case 3:
		r.block("repeat colour in 0..3", func() { masked(parity + " % 3 == colour") })
	case 4:
		r.block("repeat half in 0..4", func() { masked("(" + parity + " + half) % 2 == 0") })
	default:
		r.block("repeat colour in 0..2"+r.either("", "", " step -1"), func() {
			masked(r.either(parity+" % 2", parity+" % 2", "("+parity+" & 1)", "x % 2") + " == colour")
		})
	}
}

func (r *relaxation) cycle() {
	if !r.oneIn(5) {
		r.line("smooth(u, f)")
	}
	r.block("if "+strings.Join(r.each("# > "+r.either("3", "4", "8")), " && "), func() {
		vertices := r.oneIn(3)
		r.line("var %s", r.grid("r", "#"))
		r.line("var %s", r.grid("coarse, error", r.either("div(# + 1, 2)", "div(# + 1, 2)", "div(#, 2) + 1")))
		r.line("%s = %s", r.cell("r", "$"), r.defect())
		switch {
		case vertices:
			r.line("%s = sum(%s * %s for %s) / 2", r.cell("coarse", "$"), strings.Join(r.each("(1 - abs(d$) / 2)"), " * "), r.cell("r", "2*$+d$"), list(r.each("d$ in -1..2")))
		case r.oneIn(4):
			r.line("forall %s { %s += %s / 2 }", list(r.each("$ in 0..#")), r.cell("coarse", "div($, 2)"), r.cell("r", "$"))
		default:
			r.line("%s = sum(%s for %s) / 2", r.cell("coarse", "$"), r.cell("r", "2*$+d$"), list(r.each("d$ in 0..2")))
		}
		r.line("%s(error, coarse)", r.either("cycle", "cycle", "smooth"))
		r.prolong(vertices)
	})
	if !r.oneIn(5) {
		r.line("smooth(u, f)")
	}
}

func (r *relaxation) prolong(vertices bool) {
	u, correction := r.cell("u", "$"), r.cell("error", r.either("div($, 2)", "div($, 2)", "$ >> 1"))
	switch {
	case r.oneIn(4):
		r.line("forall %s { %s += %s / 2 }", list(slices.Concat(r.each("$ in 0..div(#, 2)"), r.each("d$ in 0..2"))), r.cell("u", "2*$+d$"), r.cell("error", "$"))
	case vertices:
		r.line("forall %s { %s = %[2]s + (%s + %s) / 4 }", list(r.each("$ in 1..#-1")), u, correction, r.cell("error", "div($ + 1, 2)"))
	default:
		r.line("%s = %[1]s + %s / 2", u, correction)
	}
}

func (r *relaxation) iterate() {
	over := " for " + list(r.indices) + ")"
	norm := r.either("max(abs($)"+over, "max(abs($)"+over, "sqrt(sum($**2"+over+" / (1 + "+strings.Join(r.each("#"), "*")+"))")
	residual := strings.Replace(norm, "$", r.defect(), 1)
	stop := "residual[]"
	r.block("repeat t in 0..steps", func() {
		parts := []func(){pick(r.writer, r.smooth, r.smooth, func() { r.line("smooth(u, f)") }, func() { r.line("cycle(u, f)") }, func() { r.line("cycle(u, f)") })}
		parts = slices.Insert(parts, pick(r.writer, 1, 1, 1, 0), func() {
			switch r.below(8) {
			case 0:
				r.line("if t %% 3 == 0 { residual[] = %s }", residual)
			case 1:
				stop = "history[t]"
				r.line("history[t] = %s", residual)
			case 2:
				stop = residual
			default:
				r.line("residual[] = %s", residual)
			}
		})
		if r.oneIn(3) {
			parts = slices.Insert(parts, r.below(3), func() { r.line("%s", r.either("passes[] += 1", "passes[] = t", "history[t + 1] = residual[]")) })
		}
		for _, part := range parts {
			part()
		}
	})
	if !r.oneIn(8) { // at a level that no short fraction meets, so that rounding seldom decides
		r.extend(" until " + stop + " < 0.0123 + 0.371 * tol**2")
	}
}
