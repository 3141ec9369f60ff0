package progen

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/stencilc/stencilc/internal/lists"
)

// Scans makes recurrences along one axis: prefix sums, running extremes, filters, and near misses of those
// that must stay in order.
func Scans() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		s := &scan{writer: &writer{t: t}}
		s.program()
		return s.source()
	})
}

type scan struct {
	*writer
	elem string
	axes []axis
	// along is the place of X, along which the loops run, among the axes.
	along int
}

func (s *scan) program() {
	s.elem = s.either("f64", "f64", "f32", "f32", "i64", "i32", "u32", "u64", "u8", "c128", "c64")
	rows := pick(s.writer, nil, nil, nil, []string{"P"}, []string{"2"}, []string{three}, []string{"Y"}, []string{"Y"}, []string{"Y"}, []string{"P", "Y"})
	s.along = pick(s.writer, len(rows), len(rows), len(rows), s.below(len(rows)+1))
	s.axes = lists.Map(slices.Insert(rows, s.along, "X"), func(size string) axis { return axis{size: size} })
	s.axes[s.along].rule = s.either("", "", "", "", "zero", s.either(rules...))
	fields := field{name: "a, b, c, d", elem: s.elem, axes: s.axes}
	s.block(fmt.Sprintf("kernel main(%s, last: %s[], n: i64)", fields, s.elem), func() {
		for range pick(s.writer, 1, 1, 1, 2) {
			switch choice := s.below(8); {
			case choice == 0:
				s.block("repeat n % 3", s.loop)
			case choice < 4 && len(rows) > 0 && kindOf(s.elem) != integerKind:
				s.tridiagonal()
			default:
				s.loop()
			}
		}
	})
}

// cell spells the cell of a field at the given place along X.
func (s *scan) cell(name, place string) string {
	subs := []string{"j", "k"}[:len(s.axes)-1]
	return field{name: name}.at(slices.Insert(subs, s.along, place))
}

func (s *scan) loop() {
	back, reach := s.oneIn(4), pick(s.writer, 1, 1, 1, 1, 1, 1, 2)
	head, here, before, first := fmt.Sprintf("%d..X", reach), "x", plus("x", -reach), "0"
	switch {
	case back:
		head, before, first = fmt.Sprintf("0..X-%d step -1", reach), plus("x", reach), "X-1"
	case s.oneIn(6):
		head, here, before = fmt.Sprintf("0..X-%d", reach), plus("x", reach), "x"
	case s.axes[s.along].rule != "" && s.oneIn(2):
		head = "0..X"
	case s.oneIn(4):
		head = s.either("2..X-3", "2..X step 2", "2 + n % 5..X", "2..min(X, 40 * n)", "1..X+n%2")
	}
	if s.oneIn(2) {
		s.line("if X > 0 { %s = %s }", s.cell("b", first), s.either(s.cell("a", first), "0", "1"))
	}
	update := func(name string) {
		term := s.term(s.either(here, here, here, before))
		if s.oneIn(3) {
			term = s.cell(name, here)
		}
		if s.oneIn(10) && kindOf(s.elem) != integerKind {
			s.line("%s += %s", s.cell(name, here), s.either("", "-", "0.5 * ")+s.cell(name, before))
		} else {
			s.line("%s = %s", s.cell(name, here), s.stored(s.combined(s.cell(name, before), term, s.cell("d", here))))
		}
	}
	s.block("repeat x in "+head, func() {
		switch update("b"); s.below(10) {
		case 0, 1:
			update("c")
		case 2:
			s.line("%s = %s", s.cell("c", here), s.stored(s.cell("b", s.either(here, before))+" - "+s.cell("a", here)))
		case 3:
			s.line("%s = %s", s.cell("a", s.either(here, before)), s.cell("d", here))
		}
	})
	if s.oneIn(12) {
		s.extend(" until x == 9 * n")
	}
	if s.oneIn(5) {
		s.line("last[] = %s", s.stored(fmt.Sprintf("sum(%s for %s)", s.cell("b", "x"), list(append([]string{"j", "k"}[:len(s.axes)-1], "x")))))
	}
}

// tridiagonal solves a system in each row, with a sweep forth that carries two values and a sweep back.
func (s *scan) tridiagonal() {
	factor, rows := s.either("c", s.fresh("t")), list([]string{"j", "k"}[:len(s.axes)-1])
	if factor != "c" {
		s.line("var %s", field{name: factor, elem: s.elem, axes: s.axes})
	}
	s.block("repeat x in "+s.either("1..X", "1..X", "2..X-1"), func() {
		s.block("forall "+rows+s.either("", "", "", " if j % 5 != n"), func() {
			s.line("let pivot = 1 / (3 + abs(%s) - %s / 2)", s.cell("d", "x"), s.cell(factor, "x-1"))
			s.line("%s = pivot / 2", s.cell(factor, "x"))
			s.line("%s = (%s + %s / 2) * pivot", s.cell("a", "x"), s.cell("a", "x"), s.cell("a", "x-1"))
		})
	})
	s.line("repeat x in 0..X-1 step -1 { %s = %[1]s + %s * %s }", s.cell("a", "x"), s.cell(factor, "x"), s.cell("a", "x+1"))
}

func (s *scan) stored(value string) string { return s.elem + "(" + value + ")" }

// term is what a step brings in.
func (s *scan) term(place string) string {
	a := s.cell("a", place)
	return s.either(a, a, a, a+" * "+s.cell("d", place), "2 * "+a, "("+a+" + "+s.stored("x % 3 - 1")+")", "(x % 2 == 0 ? "+a+" : 0)", s.stored("n"))
}

// combined spells the next value of a recurrence. factor is a cell that the loop does not write.
func (s *scan) combined(previous, term, factor string) string {
	forms := []string{"$p + $t", "$p + $t", "$t + $p", "$p - $t", "$t - $p", "$p + $t + $f", "$p"}
	if kindOf(s.elem) != complexKind {
		forms = append(forms, "min($p, $t)", "max($p, $t)", "max($t, $p)", "min(max($p, $t), $f)", "max($p + $t, 0)")
	}
	if kindOf(s.elem) == integerKind {
		forms = append(forms, "xor($p, $t)", "$p | $t", "$p & $t", "$p * ($t | 1)", "31 * $p + $t", "$f > 3 ? $t : $p + $t")
	} else {
		forms = append(forms, "0.75 * $p + $t", "$f * $p / 2 + $t", "$p + 0.25 * ($t - $p)")
	}
	return strings.NewReplacer("$p", previous, "$t", term, "$f", factor).Replace(s.either(forms...))
}
