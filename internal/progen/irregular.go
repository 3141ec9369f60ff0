package progen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"
)

// Irregulars makes programs whose ranges or places come from data: windows that points gather from or add to,
// lists of points by tile, sparse rows, and loops whose passes work in fields of their own.
func Irregulars() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		p := &irregular{writer: &writer{t: t}}
		p.elem = p.either("f64", "f32", "f32", "c64", "c128")
		pick(p.writer, p.gather, p.gather, p.scatter, p.scatter, p.tiles, p.tiles, p.rows, p.passes, p.passes)()
		return p.source()
	})
}

type irregular struct {
	*writer
	elem string
	// grid is the field with the windows, and point the subscripts of a point's cell in the field v.
	grid  field
	point string
	// within declares the indices of a window, and weight is that of the cell at which they are.
	within []string
	weight string
}

// window draws a grid and a window on it, and opens the kernel. corner spells where the window starts along an axis.
func (p *irregular) window(corner func(size string) string, params string, body func(cell string)) {
	sizes, parts := pick(p.writer, []string{"X"}, []string{"Y", "X"}, []string{"Y", "X"}, []string{"Z", "Y", "X"}), pick(p.writer, 0, 0, 1, 2, 4, 8)
	p.grid, p.point = field{name: "g", elem: p.elem}, "p"
	var subs, weights, places []string
	for _, size := range sizes {
		k, width := p.fresh("k"), pick(p.writer, 1, 2, 3, 4, 4, 6, 8, 9)
		width = min(width, 14/len(sizes))
		a := axis{size: size, extra: pick(p.writer, width-1, width-1, width+12, 0), rule: p.either("", "", "periodic")}
		if a.extra == 0 && !p.oneIn(8) { // else a window may leave the grid
			a.rule = "periodic"
		}
		p.grid.axes, p.within = append(p.grid.axes, a), append(p.within, fmt.Sprintf("%s in 0..%d", k, width))
		subs, places = append(subs, corner(size)+" + "+k), append(places, positionPrefix+size)
		weights = append(weights, p.either("w[p, "+k+"]", "w[p, "+k+"]", "(w[p, 0] + "+k+" / 8)", "cos(w[p, 1] * "+k+")"))
	}
	values := field{name: "v", elem: p.elem, axes: []axis{{size: "M"}}}
	if parts > 0 {
		last := axis{size: strconv.Itoa(parts)}
		p.grid.axes, values.axes, subs, p.point = append(p.grid.axes, last), append(values.axes, last), append(subs, "l"), "p, l"
	}
	p.weight = strings.Join(weights, " * ")
	part := map[string]string{"f32": "f32", "c64": "f32", "f64": "f64", "c128": "f64"}[p.elem]
	p.block(fmt.Sprintf("kernel main(%s, %s, w: %s[M, 9], %s: %s[M]%s, on: bool)",
		p.grid, values, part, list(places), p.either("i32", "i32", "i64", "u32"), params), func() { body(p.grid.at(subs)) })
}

func atPoint(size string) string { return "i64(" + positionPrefix + size + "[p])" }

// points declares the indices of v.
func (p *irregular) points(first string) string {
	if p.point == "p" {
		return first
	}
	return first + ", l in 0.." + p.grid.axes[len(p.grid.axes)-1].size
}

func (p *irregular) mask() string { return p.either("", "", "", " if on", " if w[p, 8] > 0") }

func (p *irregular) gather() {
	p.window(atPoint, "", func(cell string) {
		sum := fmt.Sprintf("sum(%s * %s for %s)", p.weight, cell, list(p.within))
		if len(p.within) > 1 && p.oneIn(2) {
			sum = fmt.Sprintf("sum(sum(%s * %s for %s) for %s)", p.weight, cell, list(p.within[1:]), p.within[0])
		}
		if p.oneIn(3) {
			sum = strings.ReplaceAll(p.either("w[p, 7] > 0 ? $ : 0", "on ? v[@] : 2 * $", "w[p, 7] > 0 ? $ : -$", "abs($) < 1000 ? $ : 0"), "$", sum)
			sum = strings.ReplaceAll(sum, "@", p.point)
		}
		p.line("forall %s%s { v[%s] %s %s }", p.points("p in 0..M"), p.mask(), p.point, p.either("=", "=", "+=", "-="), sum)
	})
}

func (p *irregular) scatter() {
	p.window(atPoint, "", func(cell string) { p.deposit("p in 0..M", cell) })
}

func (p *irregular) deposit(points, cell string) {
	p.line("forall %s%s { %s %s %s * v[%s] }", p.points(list(slices.Concat([]string{points}, p.within))), p.mask(),
		cell, p.either("+=", "+=", "-="), p.weight, p.point)
}

// tiles gives each tile along X a list of points, which add to cells near it.
func (p *irregular) tiles() {
	tile := pick(p.writer, 2, 4, 8)
	corner := func(size string) string {
		if size != "X" {
			return atPoint(size)
		}
		return fmt.Sprintf("u * %d + (%s & %d)", tile, atPoint(size), tile-1)
	}
	p.window(corner, ", atM_1, atM_2: i32[X]", func(cell string) {
		p.deposit(fmt.Sprintf("u in 0..div(X, %d), p in atM_1[u]..min(atM_2[u], atM_1[u] + 5)", tile), cell)
	})
}

// rows multiplies by a sparse matrix or its transpose.
func (p *irregular) rows() {
	entries := "j in atM_1[y]..atM_2[y]" + p.either("", "", " + 1", " step 2", " step 1 + i64(n % 3)")
	p.block(fmt.Sprintf("kernel main(a: %[1]s[M], u: %[1]s[X], v: %[1]s[Y], atX: i32[M], atM_1, atM_2: %s[Y], n: u64)", p.elem, p.either("i32", "i64")), func() {
		if p.oneIn(2) {
			p.line("forall y in 0..Y { v[y] %s sum(a[j] * u[atX[j]] for %s) }", p.either("=", "-="), entries)
		} else {
			p.line("forall y in 0..Y, %s { u[atX[j]] += a[j] * v[y] }", entries)
		}
	})
}

// passes takes each row through some small local fields. Sometimes a pass reads the row of another.
func (p *irregular) passes() {
	n := pick(p.writer, 2, 4, 6, 16, 40)
	rule := p.either("", "periodic", "zero", "clamp")
	p.block(fmt.Sprintf("kernel main(a, b: %s[Y, 2, %d])", p.elem, n), func() {
		p.block("repeat y in "+p.either("0..Y", "0..Y", "1..Y", "0..Y step -1"), func() {
			from := p.either("a[y, $]", "a[y, $]", "b[y, $]", "b[max(y - 1, 0), $]")
			for range p.between(1, 3) {
				local, read := p.fresh("t"), func(subs string) string { return strings.Replace(from, "$", subs, 1) }
				p.line("var %s: %s[2, %d %s]", local, p.elem, n, rule)
				p.line("%s[c, x] %s %s", local, p.either("=", "=", "+="), p.either(
					"("+read("0, x")+" + (1 - 2 * c) * "+read("1, x")+") / 2 + 0 * "+read("c, x"),
					"("+read("c, x-1")+" - "+read("1-c, x")+") / 2",
					read(fmt.Sprintf("c, %d - x", n-1)),
					"sum("+read("c, j")+" * cos(j * x) for j) / "+strconv.Itoa(n)))
				from = local + "[$]"
			}
			p.line("b[y, c, x] %s %s", p.either("=", "=", "+="), strings.Replace(from, "$", "c, x", 1))
		})
	})
}
