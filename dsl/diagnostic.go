package dsl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
)

// Diagnostic is one mistake in a program.
type Diagnostic struct {
	// Pos is zero for a mistake in the options.
	Pos     ir.Pos
	Message string
	// Source is the line that Pos is in.
	Source string
	// Calls are the places, innermost first, through which the func that holds Pos was inlined.
	Calls []ir.Pos
}

// Diagnostics are all the mistakes that were found, by file and line.
type Diagnostics []Diagnostic

// Error is the full report, with a caret under each place.
func (list Diagnostics) Error() string {
	reports := make([]string, len(list))
	for i, d := range list {
		reports[i] = d.String()
	}
	return strings.Join(reports, "\n")
}

func (d Diagnostic) String() string {
	if d.Pos.Line == 0 {
		return d.Message
	}
	report := fmt.Sprintf("%s: %s\n%s", d.Pos, d.Message, excerpt(d.Source, d.Pos.Col))
	for _, call := range d.Calls {
		report += "\n    called from " + call.String()
	}
	return report
}

// excerptReach is how many characters are shown on either side of a caret.
const excerptReach = 100

// excerpt returns line with a caret below column col.
func excerpt(line string, col int) string {
	chars := []rune(line)
	at := min(col-1, len(chars))
	before, after := string(chars[max(0, at-excerptReach):at]), string(chars[at:min(len(chars), at+excerptReach)])
	printable := func(r rune) rune {
		if r != '\t' && !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}
	blank := func(r rune) rune {
		if r != '\t' {
			return ' '
		}
		return r
	}
	return "    " + strings.Map(printable, before+after) + "\n    " + strings.Map(blank, before) + "^"
}

func place(p syntax.Pos) ir.Pos { return ir.Pos{File: p.Filename, Line: p.Line, Col: p.Column} }

// report collects diagnostics.
type report struct {
	list  Diagnostics
	texts map[string]string // by file
	// failures counts the errors that were met, those not listed included.
	failures int
}

// add lists d, unless its place has one already.
func (r *report) add(d Diagnostic) {
	r.failures++
	if len(r.list) >= syntax.MaxErrors || d.Pos.Line > 0 && slices.ContainsFunc(r.list, func(e Diagnostic) bool { return e.Pos == d.Pos }) {
		return
	}
	if lines := strings.Split(r.texts[d.Pos.File], "\n"); 0 < d.Pos.Line && d.Pos.Line <= len(lines) {
		d.Source = lines[d.Pos.Line-1]
	}
	r.list = append(r.list, d)
}

// addSyntax notes the text of a file, and the errors of its parser.
func (r *report) addSyntax(name, text string, errs []syntax.Error) {
	if r.texts == nil {
		r.texts = map[string]string{}
	}
	r.texts[name] = text
	for _, e := range errs {
		r.add(Diagnostic{Pos: place(e.Pos), Message: e.Message})
	}
}

func (r *report) err() error {
	if len(r.list) == 0 {
		return nil
	}
	slices.SortStableFunc(r.list, func(a, b Diagnostic) int { return comparePos(a.Pos, b.Pos) })
	return r.list
}

func comparePos(a, b ir.Pos) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Col, b.Col))
}

// count spells n things.
func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
