// Package progen makes random programs and inputs, for tests that hold one way of running a kernel against another.
//
// The programs are built so that every right answer is close to every other. Real fields stay near 1 in size,
// functions stay inside their domains, and whatever jumps (a comparison, floor, a conversion to an integer)
// sees only values that no target rounds. Some programs fault on some inputs.
package progen

import (
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/ir"
)

// Families lists the generators by name.
func Families() map[string]*rapid.Generator[string] {
	return map[string]*rapid.Generator[string]{
		"general": General(), "solver": Solvers(), "product": Products(), "flow": Flows(), "irregular": Irregulars(), "fixed": Fixed(),
		"scan": Scans(), "row": Rows(), "relax": Relaxations(), "bin": Bins(), "image": Images(),
	}
}

var sizeName = regexp.MustCompile(`\b[A-Z]\b`)

// Fixed makes programs of the other families with numbers for some of their sizes, which a compiler can
// unroll and fold.
func Fixed() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		w := &writer{t: t}
		source := pick(w, General, General, Solvers, Products, Flows, Scans, Rows, Images)().Draw(t, "program")
		numbers, room := map[string]string{}, 600
		return sizeName.ReplaceAllStringFunc(source, func(size string) string {
			if numbers[size] == "" {
				numbers[size] = size
				if n := pick(w, 1, 2, 3, 4, 5, 6, 8, 9, 16, 17, 33); n <= room && !w.oneIn(4) {
					numbers[size], room = strconv.Itoa(n), room/n
				}
			}
			return numbers[size]
		})
	}).Filter(func(source string) bool {
		_, err := Compile(source) // refuses a constant subscript that is outside a constant extent
		return err == nil
	})
}

// writer makes choices and collects source text, one statement to a line.
type writer struct {
	t      *rapid.T
	lines  []string
	indent int
	names  int
}

var coin = rapid.Bool()

// below picks from 0..n evenly. The integers of rapid crowd towards zero, which would starve most features.
func (w *writer) below(n int) int {
	for {
		picked := 0
		for range bits.Len(uint(n - 1)) {
			if picked *= 2; coin.Draw(w.t, "") {
				picked++
			}
		}
		if picked < n {
			return picked
		}
	}
}

// between picks from lo to hi, both included.
func (w *writer) between(lo, hi int) int { return lo + w.below(hi-lo+1) }

func (w *writer) oneIn(n int) bool { return w.below(n) == n-1 }

func pick[T any](w *writer, options ...T) T { return options[w.below(len(options))] }

func (w *writer) either(options ...string) string { return pick(w, options...) }

func (w *writer) fresh(prefix string) string {
	w.names++
	return prefix + strconv.Itoa(w.names+1) // past 1, because j0 and j1 are functions
}

func (w *writer) line(format string, args ...any) {
	w.lines = append(w.lines, strings.Repeat("    ", w.indent)+fmt.Sprintf(format, args...))
}

// block writes head and the lines of body in braces.
func (w *writer) block(head string, body func()) {
	w.line("%s {", head)
	w.indent++
	body()
	w.indent--
	w.line("}")
}

// otherwise gives the block just written an else.
func (w *writer) otherwise(body func()) {
	w.lines = w.lines[:len(w.lines)-1]
	w.block("} else", body)
}

// extend adds text to the last line.
func (w *writer) extend(text string) { w.lines[len(w.lines)-1] += text }

func (w *writer) source() string { return strings.Join(w.lines, "\n") + "\n" }

// plus spells text + n.
func plus(text string, n int) string {
	if n == 0 {
		return text
	}
	return fmt.Sprintf("%s%+d", text, n)
}

func list(items []string) string { return strings.Join(items, ", ") }

// axis has size+extra cells, where size is a name or a number.
type axis struct {
	size  string
	extra int
	rule  string
}

func (a axis) extent() string { return plus(a.size, a.extra) }

var rules = []string{"periodic", "clamp", "mirror", "zero"}

type field struct {
	name, elem string
	axes       []axis
	// exact marks a real field that is never written, and so holds only the short fractions of [Sample].
	exact bool
}

func (f field) String() string {
	axes := lists.Map(f.axes, func(a axis) string { return strings.TrimSpace(a.extent() + " " + a.rule) })
	return fmt.Sprintf("%s: %s[%s]", f.name, f.elem, list(axes))
}

func (f field) at(subs []string) string { return f.name + "[" + list(subs) + "]" }

// libraryMark divides a program from the text of the one file that it may import.
const libraryMark = "// lib.stencil:"

// Compile gives the last kernel of a program.
func Compile(source string) (*ir.Kernel, error) {
	main, library, _ := strings.Cut(source, libraryMark)
	files := fstest.MapFS{"case.stencil": {Data: []byte(main)}, "lib.stencil": {Data: []byte(library)}}
	program, err := dsl.Compile("case.stencil", files.ReadFile, dsl.Options{})
	if err != nil {
		return nil, err
	}
	return program.Kernel("")
}
