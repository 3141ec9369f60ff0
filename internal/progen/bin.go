package progen

import (
	"fmt"

	"pgregory.net/rapid"
)

// Bins makes programs in which data pick cells: histograms, deposits on small grids, and interpolation.
func Bins() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		b := &bin{writer: &writer{t: t}}
		b.real = b.either("f32", "f64")
		pick(b.writer, b.histogram, b.histogram, b.deposit, b.lookup, b.warp)()
		return b.source()
	})
}

type bin struct {
	*writer
	real string
}

// keyed draws a field of keys on a grid, and a small table. It gives their declarations, the grid's indices, and the table's cell at a key.
func (b *bin) keyed(elem string) (params, indices, cell string) {
	indices = b.either("x", "x", "y, x")
	sizes := map[string]string{"x": "X", "y, x": "Y, X"}[indices]
	extent, rule := b.either("256", "256", "16", "3", "1000", "U + 1", "37 * U + 1"), b.either("", "", "", "periodic")
	keys := b.either(b.real, b.real, "u8", "u8", "i32", "i64", "u32")
	key := "key[" + indices + "]"
	if keys == b.real {
		key = b.either("i32", "i64") + "(" + b.either("("+key+" + 1) * 63/128", "abs("+key+") * 63/64", key+" * "+key+" / 2") + " * (" + extent + "))"
	}
	if fits := keys == b.real || rule != "" || keys == "u8" && extent == "256"; !fits && !b.oneIn(12) || b.oneIn(4) {
		key = fmt.Sprintf(b.either("i64(%s) %% (%s)", "max(0, min(i64(%s), %s - 1))", "min(max(i64(%s), 0), %s - 1)"), key, extent)
	}
	table, cell := extent+" "+rule, key
	switch b.below(8) {
	case 0:
		table, cell = "3, "+table, "x % 3, "+key
	case 1:
		table, cell = table+", 2", key+", i64(w["+indices+"] > 0)"
	case 2:
		if indices != "x" {
			table, cell = "Y, "+table, "y, "+key
		}
	}
	return fmt.Sprintf("key: %s[%s], w: %s[%[2]s], v: %[4]s[%[2]s], table, other: %[4]s[%[5]s], n: i64", keys, sizes, b.real, elem, table), indices, "[" + cell + "]"
}

func (b *bin) mask(indices string) string {
	return b.either("", "", "", " if w["+indices+"] > -0.5", " if x % 3 != n")
}

func (b *bin) histogram() {
	elem := b.either("i32", "i32", "i64", "u32", "u64", "u8", b.real, b.real, "c128")
	params, indices, cell := b.keyed(elem)
	sweep := func() {
		b.block("forall "+indices+b.mask(indices), func() {
			b.line("table%s %s %s", cell, b.either("+=", "+=", "+=", "-="), b.either("1", "1", "v["+indices+"]", elem+"(n)"))
			if b.oneIn(4) {
				b.line("%s%s += v[%s]", b.either("table", "other"), cell, indices)
			}
		})
	}
	b.block("kernel main("+params+")", func() {
		if b.oneIn(6) {
			b.block("repeat n % 4", sweep)
		} else {
			sweep()
		}
	})
}

func (b *bin) lookup() {
	elem := b.either(b.real, b.real, "u8", "i32", "i64", "c64")
	params, indices, cell := b.keyed(elem)
	b.block("kernel main("+params+")", func() {
		value := b.either("table"+cell, "table"+cell, elem+"(table"+cell+" - other"+cell+")", "w["+indices+"] > 0 ? table"+cell+" : 0")
		b.line("forall %s%s { v[%[1]s] %[3]s %s }", indices, b.mask(indices), b.either("=", "=", "+="), value)
	})
}

// deposit shares each particle among the cells around it.
func (b *bin) deposit() {
	rows, columns := b.either("U + 1", "8", "33"), b.either("V + 1", "16", "5 * V + 2")
	rule := b.either(" periodic", " periodic", " + 2")
	b.block(fmt.Sprintf("kernel main(place: %[1]s[X, 2], charge: %[1]s[X], rho: %[1]s[%[2]s%[4]s, %[3]s%[4]s])", b.real, rows, columns, rule), func() {
		b.block("forall p, j in 0..2, i in 0..2"+b.either("", "", " if charge[p] > 0"), func() {
			b.line("let y = (place[p, 0] + 1) / 2 * (%s)", rows)
			b.line("let x = (place[p, 1] + 1) / 2 * (%s)", columns)
			b.line("rho[%[1]s(y) + j, %[1]s(x) + i] += charge[p] * abs(1 - j - (y - floor(y))) * abs(1 - i - (x - floor(x)))", b.either("i32", "i64"))
		})
	})
}

// warp interpolates an image at places that may lie far outside it.
func (b *bin) warp() {
	rule, elem := b.either("clamp", "clamp", "", b.either(rules...)), b.either(b.real, b.real, b.real, "u8")
	read := func(j, i string) string {
		if rule == "" {
			j, i = "max(0, min("+j+", Y - 1))", "min(max("+i+", 0), X - 1)"
		}
		return b.real + "(image[" + j + ", " + i + "])"
	}
	b.block(fmt.Sprintf("kernel main(image: %s[Y %s, X %[2]s], dy, dx, moved: %s[Y, X])", elem, rule, b.real), func() {
		b.block("forall y, x"+b.either("", "", "", " if dx[y, x] < 0.5"), func() {
			reach, integer := b.either("2", "8", "40", "1024"), b.either("i32", "i32", "i64")
			b.line("let v = y + %s * dy[y, x]", reach)
			b.line("let u = x + %s * dx[y, x]", reach)
			b.line("let j = %s(%s(v))", integer, b.either("floor", "floor", "round"))
			b.line("let i = %s(floor(u))", integer)
			b.line("let upper = %s + (u - i) * (%s - %[1]s)", read("j", "i"), read("j", "i+1"))
			b.line("let lower = %s + (u - i) * (%s - %[1]s)", read("j+1", "i"), read("j+1", b.either("i+1", "i+1", "i-2")))
			b.line("moved[y, x] = %s", b.either("upper + (v - j) * (lower - upper)", "upper + (v - j) * (lower - upper)", "upper", read("j", "i"), read("y", "i")))
		})
	})
}
