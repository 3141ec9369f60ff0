package progen

import (
	"fmt"
	"strconv"
	"strings"

	"pgregory.net/rapid"
)

// Images makes filters: arithmetic on bytes whose steps need few or many bits, and convolutions whose sizes
// are known only when they run.
func Images() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		m := &image{writer: &writer{t: t}}
		m.rule = m.either("", "", "clamp", m.either(rules...))
		pick(m.writer, m.bytes, m.bytes, m.convolution)()
		return m.source()
	})
}

type image struct {
	*writer
	rule string
	// channels is the last extent of the field rgb.
	channels int
}

// In these forms $ is an operand and # a number near a power of two.
var byteForms = []string{
	"$ + $", "$ + $ + $ + #", "$ - $", "$ * $", "# * $ + # * $", "# * $", "# - $", "-$", "abs($ - $)", "($ + $ + 1) >> 1", "$ >> 4", "$ >> 8", "$ << 7",
	"div($, #)", "div($ + 8, 16)", "$ % #", "min($, $)", "max($, $)", "min($, #)", "max(0, min($, 255))", "$ & #", "$ | $", "xor($, $)",
	"i64($ > $)", "i64($ == # || $ < #)", "i64(u8($))", "i64(i32($))",
}

func (m *image) bytes() {
	m.channels = pick(m.writer, 2, 3, 3, 4)
	elem := m.either("u8", "u8", "u8", "u8", "i32", "i64", "u32")
	m.line("const taps = [%s, %s, %s]", m.number(), m.either("2", "-2", "0"), m.either("1", "-1"))
	m.block(fmt.Sprintf("kernel main(a, c: u8[Y %s, X %[1]s], rgb: u8[Y, X, %d], b: %s[Y, X], total: i64[], level: u8, steps: i64)", m.rule, m.channels, elem), func() {
		value := m.byteValue(m.between(1, 3))
		switch m.below(10) {
		case 0:
			m.line("total[] = %s(%s for y in 1..Y-1, x in 1..X-1)", m.either("sum", "sum", "max"), value)
		case 1:
			m.line("repeat steps { a[y, x] = u8(%s) }", value)
		case 2:
			m.line("forall y in 1..Y-1, x in 1..X-1 { rgb[y, x, q] = u8(%s + q * rgb[y, x, q]) }", value)
		case 3:
			m.line("forall y in 1..Y-1, x in 1..X-1 if c[y, x] > level { b[y, x] %s %s(%s) }", m.either("=", "+="), elem, value)
		case 4:
			m.line("b[y, x] = %s(c[y, x] > %s ? %s : a[y, x])", elem, m.number(), value)
		default:
			m.line("b[y, x] = %s(%s)", elem, value)
		}
	})
}

func (m *image) number() string {
	return strconv.Itoa(pick(m.writer, 2, 4, 8, 16, 77, 128, 128, 256, 256, 1<<15, 1<<16) + m.between(-1, 1))
}

func (m *image) byteValue(depth int) string {
	if depth == 0 {
		near := fmt.Sprintf("%s[%s, %s]", m.either("a", "a", "c"), plus("y", m.between(-1, 1)), plus("x", m.between(-1, 1)))
		j, i := m.fresh("j"), m.fresh("i")
		return m.either(near, near, near, near, "a[y, x]", "level", fmt.Sprintf("rgb[y, x, %d]", m.below(m.channels)),
			fmt.Sprintf("sum(taps[%s] * taps[%s] * a[y+%[1]s-1, x+%[2]s-1] for %[1]s, %[2]s)", j, i),
			fmt.Sprintf("%s(a[y+%s, x+%s] for %[2]s in -1..2, %[3]s in -1..2)", m.either("sum", "min", "max"), j, i))
	}
	var text strings.Builder
	for _, c := range m.either(byteForms...) {
		switch c {
		case '$':
			text.WriteString(m.byteValue(m.between(max(0, depth-2), depth-1)))
		case '#':
			text.WriteString(m.number())
		default:
			text.WriteRune(c)
		}
	}
	return "(" + text.String() + ")"
}

func (m *image) convolution() {
	elem := m.either("f32", "f32", "f32", "f64", "f64", "c64", "i32", "u8")
	along := func(x, k, size string) string {
		return x + m.either(" + "+k, " + "+k, " + "+k+" - div("+size+", 2)", " - "+k, " + 2 * "+k, " * 2 + "+k)
	}
	grid, window, point := "Y $, X $", "V, U", "y, x"
	term, over := fmt.Sprintf("w[j, i] * a[%s, %s]", along("y", "j", "V"), along("x", "i", "U")), "j, i"
	switch m.below(8) {
	case 0, 1:
		grid, window, point, term, over = "X $", "3 * U", "x", "w[i] * a["+along("x", "i", "U")+"]", "i"
	case 2:
		window, term, over = "U", "w[i] * a["+m.either(along("y", "i", "U")+", x", "y, "+along("x", "i", "U"))+"]", "i"
	case 3:
		grid, point, term = grid+", 3", "y, x, q", strings.TrimSuffix(term, "]")+", q]"
	case 4:
		grid, window, point, over = "P, "+grid, "P, P, "+window, "o, y, x", "q, j, i"
		term = strings.NewReplacer("w[", "w[o, q, ", "a[", "a[q, ").Replace(term)
	case 5:
		term, over = "a[y + j, x + i]", "j in -V..V+1, i in -U..U+1"
	}
	reduction := "sum"
	if kindOf(elem) != complexKind && m.oneIn(8) {
		reduction = m.either("min", "max")
	}
	m.block(fmt.Sprintf("kernel main(a, b: %s[%s], w: %[1]s[%[3]s])", elem, strings.ReplaceAll(grid, "$", m.rule), window), func() {
		m.line("%s[%s] %s %s(%s(%s for %s))", m.either("b", "b", "b", "a"), point, m.either("=", "=", "=", "+="), elem, reduction, term, over)
	})
}
