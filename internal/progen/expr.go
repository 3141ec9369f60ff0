package progen

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/lists"
)

// Forms are expressions with holes: $r is a real, $z a complex number, $x an exact real, $b a condition,
// $i an integer of the form's type, $l an i64, and $p an index. $R, $Z and $I are the arms of a choice.
// A real or complex form of operands near 1 is near 1, and amplifies their errors little.
var (
	arithmeticForms = []string{
		"0.5 * ($r + $r)", "($r - $r) / 2", "$r * $r", "0.3 * $r + 0.6 * $r", "-$r", "$r * $r - $r / 3",
		"($r + $r + $r + $r) * 0.25", "$r / (2 + abs($r))", "$b ? $R : $R", "min($r, $r)", "max($r, $r)", "blend($r, $r)",
	}
	functionForms = []string{
		"abs($r)", "bump($r)", "sqrt(1 + $r**2) - 1", "exp(-abs($r))", "expm1(-abs($r))", "log(1.5 + sin($r))", "log1p(abs($r))",
		"sin($r)", "cos($r)", "tan(sin($r) / 2)", "asin(sin($r) / 2)", "acos(cos($r) / 2) - 1", "atan($r)",
		"atan2($r, 1 + abs($r))", "atan2($x + 1/256, $x) / pi", "sinh(cos($r)) / 2", "cosh(sin($r)) - 1", "tanh($r)", "erf($r)",
		"j0($r)", "j1($r)", "j0(9 * $x)", "j1(9 * $x)", "sinc($r)", "sinc($x)", "sin($r)**3", "(1 + abs($r))**-2", "(1 + abs($r))**-0.75",
		"(1.25 + sin($r) / 4)**($l % 5 - 3)", "2**-abs($r)", "sin($x)", "$x / 4", "($l % 7) / 7", "$r * ($l % 3 - 1)", "$r * $b",
		"sin(0.37 * $p)", "weight[$l % 3]", "pair[$p % 3, $l % 3] / 8",
	}
	partForms    = []string{"re($z)", "im($z)", "abs($z) / 2"}
	complexForms = []string{
		"cplx($r, $r)", "cis($r)", "($z + $z) / 2", "0.5 * ($z - $z)", "$z * $z / 2", "$z * $r", "$r - $z / 2", "-$z", "conj($z)",
		"$z / cplx(2 + abs($r), $r)", "$z / (2 + abs($r))", "$z**2 / 2", "exp(cplx(-abs($r), $r))", "sqrt(cplx(1 + abs($r), $r)) / 2",
		"log(cplx(1 + abs($r), $r))", "sin($z / 2)", "cos($z / 2) / 2", "$b ? $Z : $Z", "$z * cplx(0, 1)", "cplx(1 + abs($r), $r)**-2",
	}
	exactForms = []string{
		"$x + $x", "$x - $x", "$x * 2", "-$x", "abs($x)", "min($x, $x)", "max($x, $x)",
		"floor(4 * $x) / 4", "ceil(4 * $x) / 4", "round(8 * $x) / 8",
	}
	integerForms = []string{
		"$i + $i", "$i - $i", "$i * $i", "$i * 3 + 1", "$i & $i", "$i | $i", "xor($i, $i)", "$i << 3", "$i >> 2", "$i << ($i % 70)",
		"$i >> ($i % 70)", "$i % 5", "$i % 8", "div($i, 3)", "div($i, 4)", "$i % ($i | 1)", "div($i, $i | 1)", "min($i, $i)", "max($i, $i)",
		"$i**2", "$i**($i % 4)", "$b ? $I : $I",
	}
	signedForms    = []string{"-$i", "abs($i)", "$i % -3", "div($i, -2)", "$i >> $i"}
	faultingForms  = []string{"div($i, $i)", "$i % $i", "$i**($i % 8 - 1)"}
	conversionArgs = []string{"$l", "$b", "$x * 37", "popcount(u64($l))", "popcount(u32($l))", "pair[$l % 3, $p % 3]"}
	conditionForms = []string{
		"$x < $x", "$x >= 0", "$x == $x", "$x > 0.25", "$x != $x", "$x <= $x", "$l % 2 == 0", "$l < $l", "$l != $l", "u64($l) > u64($l)",
		"u32($l) <= u32($l)", "i32($l) >= i32($l)", "$p > 1", "($p + $p) % 2 == 1", "$p < $p",
	}
	logicForms = []string{"$b && $b", "$b || $b", "!$b"}
)

var hole = regexp.MustCompile(`\$.`)

// fill completes one of forms, whose integers have type elem, with operands of the given depth.
func (g *general) fill(forms []string, elem string, depth int) string {
	return "(" + hole.ReplaceAllStringFunc(g.either(forms...), func(h string) (text string) {
		g.nested(func() {
			g.inArm = g.inArm || h != strings.ToLower(h)
			switch strings.ToLower(h) {
			case "$r":
				text = g.real(depth)
			case "$z":
				text = g.complex(depth)
			case "$x":
				text = g.exact(min(depth, 1))
			case "$b":
				text = g.condition(min(depth, 1))
			case "$i":
				text = g.integer(elem, depth)
			case "$l":
				text = g.integer("i64", min(depth, 1))
			default:
				text = g.place()
			}
		})
		return text
	}) + ")"
}

// valueFor spells a value that can be stored in a cell of type elem.
func (g *general) valueFor(elem string, depth int) string {
	switch kind := kindOf(elem); {
	case kind == boolKind:
		return g.condition(min(depth, 2))
	case elem == "u8":
		return "u8(" + g.integer("i64", depth) + ")"
	case kind == integerKind:
		return g.integer(elem, depth)
	case kind == complexKind:
		return g.complex(depth)
	}
	return g.real(depth)
}

func (g *general) real(depth int) string {
	if depth == 0 {
		if text, ok := g.leaf(func(elem string, _ bool) bool { return kindOf(elem) == realKind }); ok && !g.oneIn(12) {
			return text
		}
		return g.either("0.7", "(1/3)", "(-0.125)", "(pi / 4)", g.exact(0))
	}
	switch choice := g.below(20); {
	case choice < 2 && g.reductions < maxReductions:
		return g.reduction(realKind, "", depth-1)
	case choice == 19 && g.reductions == 0 && !g.inArm:
		return g.inferredSum()
	case choice == 2:
		return g.difference()
	case choice == 3:
		return g.guardedRead()
	case choice < 6 && len(g.complexes) > 0:
		return g.fill(partForms, "", depth-1)
	case choice < 10:
		return g.fill(functionForms, "", depth-1)
	}
	return g.fill(arithmeticForms, "", g.between(max(0, depth-2), depth-1))
}

func (g *general) complex(depth int) string {
	if depth == 0 {
		if text, ok := g.leaf(func(elem string, _ bool) bool { return kindOf(elem) == complexKind }); ok {
			return text
		}
		return g.fill(complexForms[:2], "", 0)
	}
	if g.reductions < maxReductions && g.oneIn(8) {
		return g.reduction(complexKind, "", depth-1)
	}
	return g.fill(complexForms, "", depth-1)
}

func (g *general) exact(depth int) string {
	if depth > 0 {
		return g.fill(exactForms, "", depth-1)
	}
	if text, ok := g.leaf(func(_ string, exact bool) bool { return exact }); ok && !g.oneIn(5) {
		return text
	}
	return fmt.Sprintf("(%s(%s %% 9 - 4) / 8)", g.reals[0], g.integer("i64", 0))
}

func (g *general) integer(elem string, depth int) string {
	if depth == 0 {
		text, ok := g.leaf(func(elem string, _ bool) bool { return kindOf(elem) == integerKind })
		if !ok || g.oneIn(4) {
			text = g.place()
		}
		return elem + "(" + text + ")"
	}
	switch choice := g.below(40); {
	case choice < 3 && g.reductions < maxReductions:
		return elem + g.reduction(integerKind, elem, depth-1)
	case choice < 9:
		return elem + g.fill(conversionArgs, "", depth-1)
	case choice < 14 && elem[0] == 'i':
		return g.fill(signedForms, elem, depth-1)
	case choice == 14 && g.oneIn(2) || g.risks():
		return g.fill(faultingForms, elem, depth-1)
	}
	return g.fill(integerForms, elem, depth-1)
}

func (g *general) condition(depth int) string {
	if text, ok := g.leaf(func(elem string, _ bool) bool { return elem == "bool" }); ok && g.oneIn(2) {
		return text
	}
	if depth > 0 && g.oneIn(2) {
		return g.fill(logicForms, "", depth-1)
	}
	return g.fill(conditionForms, "", 0)
}

// maxReductions keeps the work at one point within the cells of a plane.
const maxReductions = 2

func (g *general) reduction(of kind, elem string, depth int) (text string) {
	g.nested(func() {
		var heads, sizes []string
		for len(heads) == 0 || g.reductions < maxReductions && g.oneIn(3) {
			size := g.either(append(g.sizes(), three)...)
			if g.reductions++; size != three && len(g.indices) > 1 {
				g.reductions = maxReductions
			}
			heads, sizes = append(heads, g.declareIndex("k", size)), append(sizes, size)
		}
		over, count := " for "+list(heads)+")", "(1 + "+strings.Join(sizes, "*")+")"
		switch choice := g.below(8); {
		case of == integerKind:
			text = "(" + g.either("sum", "sum", "prod", "min", "max") + "(" + g.integer(elem, depth) + over + ")"
		case of == complexKind:
			text = "(sum(" + g.complex(depth) + over + " / " + count + ")"
		case choice < 2:
			text = g.either("min", "max") + "(" + g.real(depth) + over
		case choice == 2 && len(heads) == 1:
			text = "(prod(1 + " + g.real(depth) + " / " + count + over + " / 2)"
		default:
			text = "(sum(" + g.real(depth) + over + " / " + count + ")"
		}
	})
	return text
}

// inferredSum leaves the range of its index to a table, or to an axis with no rule.
func (g *general) inferredSum() (text string) {
	g.nested(func() {
		k := index{name: g.fresh("k"), size: three, inferred: true}
		anchor := "weight[" + k.name + "]"
		if f := pick(g.writer, g.fields...); kindOf(f.elem) == realKind && len(f.axes) > 0 {
			if at := g.below(len(f.axes)); f.axes[at].rule == "" {
				subs := lists.Map(f.axes, g.subscript)
				subs[at], k.size, k.hi = k.name, f.axes[at].size, -f.axes[at].extra
				anchor = f.at(subs)
			}
		}
		for i, x := range g.indices { // so that k is never offset by the index of a let table, which would wait for it
			g.indices[i].inferred = x.inferred || x.size == three
		}
		g.indices, g.reductions = append(g.indices, k), maxReductions
		text = fmt.Sprintf("(sum(%s * %s for %s) / (1 + %s))", anchor, g.real(g.below(2)), k.name, k.size)
	})
	return text
}

// difference differentiates along an inferred index, whose range then makes room for the reads.
func (g *general) difference() string {
	along := slices.DeleteFunc(slices.Clone(g.indices), func(x index) bool { return !x.inferred || x.size == three })
	if len(along) == 0 || g.inArm {
		return g.real(0)
	}
	var operand string
	g.nested(func() {
		g.values = nil
		operand = g.fill(arithmeticForms[:5], "", 0)
	})
	scheme := g.either("1, 2", "2, 2", "1, 4", "2, 4", "2, 8", "3, 2", "1, 2, 1/2", "1, 4, -1/2")
	return fmt.Sprintf("(fd(%s, %s, %s) / 4)", operand, pick(g.writer, along...).name, scheme)
}

// guardedRead reads past the written range of an index, under a condition that keeps it inside.
func (g *general) guardedRead() (text string) {
	at := slices.IndexFunc(g.indices, func(x index) bool { return !x.inferred && x.size != three })
	if at < 0 {
		return g.real(0)
	}
	g.nested(func() {
		x, reach := &g.indices[at], g.between(2, 3)
		cond := x.name + " >= " + strconv.Itoa(reach)
		if g.oneIn(2) {
			x.lo = reach
		} else {
			cond, x.hi = plus(x.name, reach)+" < "+x.size, reach
		}
		g.inArm = true
		text = "(" + cond + " ? " + g.real(1) + " : 0.25)"
	})
	return text
}
