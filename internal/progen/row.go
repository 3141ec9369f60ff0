package progen

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"

	"github.com/stencilc/stencilc/internal/lists"
)

// Rows makes programs that scale each row or column by its own reductions, as softmax and layer norms do.
func Rows() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		r := &row{writer: &writer{t: t}}
		r.program()
		return r.source()
	})
}

type row struct {
	*writer
	// shape has $ for the subscript along the row, and outer lists the other indices.
	shape, outer string
}

func (r *row) cell(name, index string) string {
	return name + "[" + strings.Replace(r.shape, "$", index, 1) + "]"
}

func (r *row) program() {
	elem := r.either("f32", "f32", "f64")
	r.shape = r.either("y, $", "y, $", "y, $", "y, $", "p, $", "$, y", "p, y, $", "y, $, p", "$")
	r.outer = strings.Trim(strings.Replace(r.shape, "$, ", "", 1), "$, ")
	grid, rows := strings.ToUpper(r.cell("", "x")), strings.ToUpper(r.outer)
	r.block(fmt.Sprintf("kernel main(a, b, c: %[1]s%s, gain: %[1]s[X], norm: %[1]s[%[3]s], n: i64)", elem, grid, rows), func() {
		switch outer, choice := strings.Split(r.outer, ", "), r.below(8); {
		case r.outer == "":
			r.body()
		case choice == 0:
			r.block("repeat "+whole(outer[0]), r.sweep(outer[1:]))
		case choice == 1:
			r.block("repeat n % 3", r.sweep(outer))
		default:
			r.sweep(outer)()
		}
	})
}

// whole declares an index over all of the size that has its letter.
func whole(index string) string { return index + " in 0.." + strings.ToUpper(index) }

func (r *row) sweep(indices []string) func() {
	if len(indices) == 0 {
		return r.body
	}
	head := "forall " + list(lists.Map(indices, whole)) + r.either("", "", "", "", " if "+indices[0]+" % 3 != 1")
	return func() { r.block(head, r.body) }
}

func (r *row) body() {
	source := r.either("$a", "$a", "$a", "3 * $a", "$a * gain[$]", "($a + $c)", "($ % 5 == n ? -4 : $a)")
	at := func(form, index string) string {
		form = strings.ReplaceAll(form, "$v", source)
		return strings.NewReplacer("$a", r.cell("a", index), "$c", r.cell("c", index), "$", index).Replace(form)
	}
	span := r.either("", "", "", "", " in 0..X", " in 1..X", " in 0..X step 2", " in 0..min(X, 1 + abs(n) * 9)")
	if r.outer != "" && r.oneIn(8) { // a causal mask
		span = " in 0..min(X, " + r.outer[:1] + " + 1)"
	}
	let := func(name, reduction, form string) {
		r.line("let %s = %s", name, strings.Replace(reduction, "$", at(form, "k")+" for k"+span, 1))
	}
	var value string
	switch r.below(6) {
	case 0, 1, 2:
		let("top", "max($)", "$v")
		let("total", r.either("sum($)", "sum($)", "0.5 + sum($)"), "exp($v - top)")
		value = r.either("exp($v - top) / total", "exp($v - top) * (1 / total)", "X * exp($v - top) / total / 8", "$v - top - log(total)", "exp($v) / total")
	case 3:
		let("mean", "sum($) / (1 + X)", "$v")
		let("total", "sum($) / (1 + X)", "($v - mean)**2")
		value = "($v - mean) / sqrt(total + 0.25)" + r.either("", " * gain[$]")
	case 4:
		let("low", "min($)", "$v")
		let("total", "max($)", "$v")
		value = "($v - low) / (1 + total - low)"
	default:
		let("total", "sum($)", r.either("abs($v)", "$v**2", "(1 + sin($v))"))
		value = r.either("$v / sqrt(1 + total)", "(1 + sin($v)) / (1 + total)", "abs($v) - total / (1 + X)")
	}
	if r.oneIn(4) {
		r.line("norm[%s] = total", r.outer)
	}
	r.line("%s %s %s", r.cell(r.either("b", "b", "a"), "x"), r.either("=", "=", "=", "+="), at(value, "x"))
}
