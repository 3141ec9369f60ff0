package progen

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/stencilc/stencilc/internal/lists"
)

// Products makes sums of products: matrices, batches and vectors, with their axes in any order.
func Products() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		p := &product{writer: &writer{t: t}}
		p.program()
		return p.source()
	})
}

type product struct {
	*writer
	elem   string
	params []string
}

func (p *product) program() {
	p.elem = p.either("f64", "f64", "f32", "f32", "f32", "c128", "c64", "i64")
	batch, rows := p.either("", "", "", "b"), p.either("m", "m", "m", "m", "m", "ml", "")
	columns, inner := p.either("x", "x", "x", "x", ""), p.either("k", "k", "k", "k", "kh")
	result := p.operand(batch + rows + columns)
	term := p.factor(batch+rows+inner) + " * " + p.factor(p.either(batch, batch, "")+inner+columns)
	if p.oneIn(8) {
		term += " * " + p.operand(inner)
	}
	if p.oneIn(10) && rows == "m" && columns == "x" && p.elem != "i64" {
		term = "sin(re(" + result + ")) * " + term
	}
	sum := fmt.Sprintf("sum(%s for %s)", term, p.ranges(inner, batch+rows+columns))
	statement := p.statement(result, sum, columns)
	if outer := batch + rows + columns; outer != "" && p.oneIn(4) {
		statement = fmt.Sprintf("forall %s { %s }", p.ranges(outer, ""), statement)
	}
	p.block(fmt.Sprintf("kernel multiply(%s, alpha, beta: %s)", list(p.params), p.elem), func() { p.line("%s", statement) })
}

// operand declares a field with an axis for each of the indices in letters, and reads it.
func (p *product) operand(letters string) string {
	indices := strings.Split(letters, "")
	if last := len(indices) - 1; last > 0 && p.oneIn(3) {
		other := p.below(last)
		indices[other], indices[last] = indices[last], indices[other]
	}
	f := field{name: p.fresh("a"), elem: p.elem, axes: lists.Map(indices, func(index string) axis {
		return axis{size: strings.ToUpper(index), extra: pick(p.writer, 0, 0, 0, 0, 0, 3)}
	})}
	p.params = append(p.params, f.String())
	return f.at(indices)
}

func (p *product) factor(letters string) string {
	a := p.operand(letters)
	if kindOf(p.elem) == complexKind && p.oneIn(3) {
		return "conj(" + a + ")"
	}
	return p.either(a, a, a, a, a, "abs("+a+")", "("+a+" - alpha)")
}

// ranges declares the indices in letters, some with written ranges that may end at one of the outer indices.
func (p *product) ranges(letters, outer string) string {
	return list(lists.Map(strings.Split(letters, ""), func(index string) string {
		size := strings.ToUpper(index)
		ends := slices.Concat([]string{size, size + "-1", size + " step 2"}, lists.Map(strings.Split(outer, ""), func(other string) string {
			return fmt.Sprintf("min(%s, %s+1)", size, other)
		}))
		if !p.oneIn(4) {
			return index
		}
		return fmt.Sprintf("%s in %d..%s", index, p.below(2), p.either(ends...))
	}))
}

func (p *product) statement(result, sum, columns string) string {
	switch p.below(7) {
	case 0:
		return result + " += " + sum
	case 1:
		return fmt.Sprintf("%s = alpha * %s + beta * %[1]s", result, sum)
	case 2:
		return fmt.Sprintf("%s = alpha * %s + (beta == 0 ? 0 : beta * %[1]s)", result, sum)
	case 3:
		return fmt.Sprintf("%s = abs(%s + %s)", result, sum, p.operand(columns))
	}
	return result + " = " + sum
}
