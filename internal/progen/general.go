package progen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/stencilc/stencilc/internal/lists"
)

// General makes programs that mix every type, operator, function and statement of the language.
func General() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		g := &general{writer: &writer{t: t}}
		g.program()
		if g.oneIn(4) {
			return withLibrary(g.source())
		}
		return g.source()
	}).Filter(func(source string) bool {
		_, err := Compile(source)
		return err == nil || !constantFault.MatchString(err.Error())
	})
}

// constantFault matches the refusal of an operation that faults on operands that happen to be constants.
var constantFault = regexp.MustCompile(`integer division by zero|negative power`)

var libraryName = regexp.MustCompile(`\b(weight|shift|pair|blend|bump|helper\d+)\b`)

// withLibrary moves all but the main kernel to a file that it imports.
func withLibrary(source string) string {
	at := strings.Index(source, "kernel main")
	return "import \"lib.stencil\"\n" + libraryName.ReplaceAllString(source[at:], "lib.$1") + libraryMark + "\n" + source[:at]
}

// kind is a class of types that can stand for each other.
type kind uint8

const (
	realKind kind = iota
	complexKind
	integerKind
	boolKind
)

func kindOf(elem string) kind {
	switch elem[0] {
	case 'f', 'r':
		return realKind
	case 'c':
		return complexKind
	case 'b':
		return boolKind
	}
	return integerKind
}

// three is the size of the tables, and of the axes that have components.
const three = "3"

type general struct {
	*writer
	scope
	// reals, complexes and others are the types that this program uses.
	reals, complexes, others []string
	helpers                  []helper
	// reckless programs often leave their fields or divide by zero, so that a check that is lost or moved shows.
	reckless bool
}

// scope is what an expression may use. Saving and restoring a copy ends a block.
type scope struct {
	fields  []field
	values  []value
	indices []index
	// reductions is how many reduction indices are in scope.
	reductions int
	// inArm forbids the subscripts that would limit an inferred index, which the language refuses under a ?:.
	inArm bool
}

// value is a scalar, a let, or, if table is set, a let with one subscript below three.
type value struct {
	name, elem string
	table      bool
	// small marks an integer parameter or counter.
	small bool
}

// index stays within lo..size-hi. If it is inferred, its subscripts narrow it further.
type index struct {
	name, size string
	lo, hi     int
	inferred   bool
}

// helper is a kernel that a later one calls with the fields of the same names, and a depth of recursion.
type helper struct {
	name   string
	fields []field
	flat   bool
}

func (h helper) arguments() []string {
	return lists.Map(h.fields, func(f field) string { return f.name })
}

func (g *general) nested(body func()) {
	saved := g.scope
	g.fields, g.values, g.indices = slices.Clone(g.fields), slices.Clone(g.values), slices.Clone(g.indices)
	body()
	g.scope = saved
}

const preamble = `const weight = [1/4, 0.5, -1/3]
const shift = [-1, 0, 1]
const pair = [[1, -2, 0], [3, 5, -1], [0, 2, 7]]
func blend(p, q) = 0.75 * p - q / 4
func bump(p) { let s = p * p; return s / (1 + s) }`

func (g *general) program() {
	g.lines = strings.Split(preamble, "\n")
	g.chooseTypes()
	g.reckless = g.oneIn(4)
	sizes := []string{"W", "Z", "Y", "X"}[pick(g.writer, 3, 3, 2, 2, 2, 1, 1, 0):]
	var fields []field
	for i := range g.between(3, 7) {
		fields = append(fields, g.field(sizes, i < 2))
	}
	for g.oneIn(4) && len(g.helpers) < 2 {
		g.helper(fields)
	}
	scalars := []value{{name: "alpha", elem: g.either(g.reals...)}, {name: "n", elem: g.either("i64", "i64", "i32"), small: true}}
	if len(g.complexes) > 0 {
		scalars = append(scalars, value{name: "zeta", elem: g.either(g.complexes...)})
	}
	g.kernel("main", fields, scalars, func() { g.statements(g.between(2, 5), 2) })
}

// risks says whether to write something that may fault.
func (g *general) risks() bool { return g.oneIn(100) || g.reckless && g.oneIn(10) }

func (g *general) chooseTypes() {
	precision := g.below(5)
	g.reals = [][]string{{"f64"}, {"f64", "real"}, {"f32"}, {"f32"}, {"f32", "f64"}}[precision]
	if g.oneIn(4) {
		g.complexes = [][]string{{"c128"}, {"c128", "complex"}, {"c64"}, {"c64"}, {"c64", "c128"}}[precision]
	}
	if !g.oneIn(3) {
		g.others = []string{"i64", "i32", "i32", "u8", "u32", "u64", "bool"}
	}
}

// field makes a field on all the sizes in order if whole is set, and otherwise on any of them.
func (g *general) field(sizes []string, whole bool) field {
	f := field{name: g.fresh("a"), elem: g.either(pick(g.writer, slices.DeleteFunc(
		[][]string{g.reals, g.reals, g.complexes, g.others}, func(types []string) bool { return types == nil })...)...)}
	f.exact = !whole && kindOf(f.elem) == realKind && g.oneIn(2)
	sizes = slices.Clone(sizes)
	if !whole && g.oneIn(2) {
		sizes = slices.DeleteFunc(sizes, func(string) bool { return g.oneIn(2) })
	}
	if !whole && len(sizes) < 4 && g.oneIn(5) {
		sizes = slices.Insert(sizes, pick(g.writer, 0, len(sizes)), three)
	}
	if last := len(sizes) - 1; !whole && last > 0 && g.oneIn(8) {
		sizes[0], sizes[last] = sizes[last], sizes[0]
	}
	for _, size := range sizes {
		a := axis{size: size}
		if size != three && g.oneIn(8) {
			a.extra = 1
		}
		f.axes = append(f.axes, a)
	}
	return g.withRules(f)
}

func (g *general) withRules(f field) field {
	f.axes = slices.Clone(f.axes)
	ruled := g.oneIn(2)
	for i := range f.axes {
		if f.axes[i].rule = ""; ruled && !g.oneIn(4) {
			f.axes[i].rule = g.either(rules...)
		}
	}
	return f
}

func (g *general) kernel(name string, fields []field, scalars []value, body func()) {
	params := slices.Concat(lists.Map(fields, field.String), lists.Map(scalars, func(v value) string { return v.name + ": " + v.elem }))
	g.scope = scope{fields: fields, values: scalars}
	g.block(fmt.Sprintf("kernel %s(%s)", name, list(params)), body)
}

// helper writes a kernel on some of fields under other rules, or on one of them as a flat array.
func (g *general) helper(fields []field) {
	h := helper{name: g.fresh("helper"), fields: fields[:g.between(1, len(fields))], flat: g.oneIn(3)}
	if h.flat {
		h.fields = fields[:1]
	}
	params := slices.Clone(h.fields)
	if h.flat {
		params[0].axes = []axis{{size: "X"}}
	}
	g.kernel(h.name, lists.Map(params, g.withRules), []value{{name: "depth", elem: "i64", small: true}}, func() {
		if h.flat {
			g.reductions = maxReductions // the axis is too long to sum over at every point
		}
		known := g.helpers
		g.helpers = nil
		g.statements(g.between(1, 2), 1)
		g.helpers = known
		if g.oneIn(2) {
			g.line("if depth > 0 { %s(%s, depth - 1) }", h.name, list(h.arguments()))
		}
	})
	g.helpers = append(g.helpers, h)
}

// sizes lists the size names in scope.
func (g *general) sizes() []string {
	var sizes []string
	for _, f := range g.fields {
		for _, a := range f.axes {
			if a.size != three && !slices.Contains(sizes, a.size) {
				sizes = append(sizes, a.size)
			}
		}
	}
	return sizes
}

func (g *general) fieldsWhere(keep func(field) bool) []field {
	return slices.DeleteFunc(slices.Clone(g.fields), func(f field) bool { return !keep(f) })
}
