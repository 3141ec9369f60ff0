package sas

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/stencilc/stencilc/internal/arith"
)

// row is a line of a text file that is not blank.
type row struct {
	line  int
	text  string
	cells []string
	// numbers is nil unless the line holds two or more numbers, and after them at most remarks.
	numbers []float64
	comment bool
	// indent counts the empty cells that start the line, which are not among cells.
	indent int
}

const separators = ",;|\t"

var (
	notFinite     = regexp.MustCompile(`(?i)^([-+]?(1\.#(ind|inf|qnan|snan)\d*|nan(\(ind\))?)|n/?a|#(n/a|div/0!|value!|num!|ref!|name\?)|null|none|-+|)$`)
	decimalCommas = regexp.MustCompile(`^[-+]?\d+(,\d+([eE][-+]?\d+)?)?(\s+[-+]?\d+(,\d+)?([eE][-+]?\d+)?)+$`)
	respell       = strings.NewReplacer(",", ".", "−", "-", "D", "e", "d", "e")
	thousands     = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)
)

// parseNumber reads a number with a decimal point or comma. A mark for a missing value gives NaN.
func parseNumber(text string) (float64, bool) {
	if x, err := strconv.ParseFloat(respell.Replace(text), 64); err == nil {
		return x, true
	}
	return math.NaN(), notFinite.MatchString(text)
}

// splitCells splits a line at semicolons, bars or tabs, else at commas unless they are decimal, else at spaces.
func splitCells(line string) []string {
	separator := ','
	if i := strings.IndexAny(line, ";|\t"); i >= 0 {
		separator = rune(line[i])
	} else if !strings.Contains(line, ",") || decimalCommas.MatchString(line) {
		return strings.Fields(strings.ReplaceAll(line, `"`, ""))
	}
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, true, true
	record, _ := reader.Read() // with lazy quotes, any one line is a record
	var cells []string
	for _, cell := range record {
		if words := strings.Fields(cell); separator == '\t' && len(words) > 1 && startsWithNumber(words) {
			cells = append(cells, words...)
		} else {
			cells = append(cells, strings.TrimSpace(cell))
		}
	}
	return cells
}

func startsWithNumber(cells []string) bool {
	x, _ := parseNumber(cells[0])
	return arith.IsFinite(x)
}

func splitRows(text string) []row {
	var rows []row
	blank := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(separators+"\x1a", r) }
	for n, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		r := row{line: n + 1, text: strings.TrimFunc(line, blank), indent: len(line) - len(strings.TrimLeft(line, separators))}
		r.text, _, _ = strings.Cut(r.text, " # ")
		if r.cells = splitCells(r.text); strings.IndexAny(r.text, "#%!") == 0 && !notFinite.MatchString(r.cells[0]) {
			r.comment, r.cells = true, splitCells(strings.TrimLeft(r.text, "#%! \t"))
		} else {
			r.numbers = leadingNumbers(r.cells)
		}
		if slices.ContainsFunc(r.cells, func(cell string) bool { return strings.Trim(cell, "-=:") != "" }) {
			rows = append(rows, r)
		}
	}
	return rows
}

// leadingNumbers returns the numbers that cells start with, if there are several and the other cells are remarks.
func leadingNumbers(cells []string) []float64 {
	var numbers []float64
	for i, cell := range cells {
		x, ok := parseNumber(cell)
		switch {
		case ok && len(numbers) == i:
			numbers = append(numbers, x)
		case ok || unicode.IsDigit([]rune(cell)[0]):
			return nil
		}
	}
	if len(numbers) < 2 {
		return nil
	}
	return numbers
}

// resemblesData reports whether r starts with a fraction, as a row of data does and most headers do not.
func (r row) resemblesData() bool {
	x, _ := parseNumber(r.cells[0])
	return !r.comment && arith.IsFinite(x) && x != math.Trunc(x)
}

// spoilsFirstCell reports whether r would be a row of the given width but for its first cell.
func (r row) spoilsFirstCell(width int) bool {
	if r.indent > 0 && len(r.cells) == width-1 {
		return startsWithNumber(r.cells)
	}
	rest := leadingNumbers(append([]string{"0"}, r.cells[1:]...))
	return !r.comment && r.numbers == nil && len(rest) == width && (width > 2 || strings.ContainsFunc(r.cells[0], unicode.IsDigit))
}

// detectorMark starts the last line of the header of a NIST 2D file, in lower case.
const detectorMark = "ascii data"

func (r row) endsHeader() bool { return strings.HasPrefix(strings.ToLower(r.text), detectorMark) }

// findTable returns the longest run of numeric rows of one width, and the lines of text above it. It fails
// rather than leave out anything that may be data.
func findTable(name string, rows []row) (header, table []row, err error) {
	var from, to int
	for start, end := 0, 0; start < len(rows); start = max(end, start+1) {
		var run []row
		for end = start; end < len(rows) && rows[start].numbers != nil; end++ {
			if len(rows[end].numbers) == len(rows[start].numbers) {
				run = append(run, rows[end])
			} else if !rows[end].comment {
				break
			}
		}
		if len(run) >= len(table) && run != nil {
			table, from, to = run, start, end
		}
	}
	if table == nil {
		return nil, nil, fmt.Errorf("%s has no rows of two or more numbers; its columns should be q, I, dI and dq", name)
	}
	width := len(table[0].numbers)
	marked := slices.IndexFunc(rows[:from], row.endsHeader) // NIST's header has rows of numbers too
	for i, r := range rows[:from] {
		if i > marked && r.resemblesData() && (len(r.numbers) == width || i == from-1) {
			return nil, nil, breakAt(name, rows[i+slices.IndexFunc(rows[i:], func(r row) bool { return len(r.numbers) != width && !r.comment })], width)
		}
	}
	if lone := slices.DeleteFunc(slices.Clone(rows[to:]), func(r row) bool { return len(r.cells) > 1 || !startsWithNumber(r.cells) }); len(lone) > len(table) {
		return nil, nil, fmt.Errorf("%s:%d:1: most rows hold one number, as in a raw detector image; the columns should be q, I, dI and dq", name, lone[0].line)
	}
	if from > 0 && rows[from-1].spoilsFirstCell(width) {
		return nil, nil, breakAt(name, rows[from-1], width)
	}
	if slices.ContainsFunc(rows[to:], row.resemblesData) || to < len(rows) && rows[to].spoilsFirstCell(width) {
		return nil, nil, breakAt(name, rows[to], width)
	}
	return slices.DeleteFunc(rows[:from], func(r row) bool { return r.numbers != nil }), table, checkCommas(name, table)
}

func breakAt(name string, r row, width int) error {
	if r.numbers != nil {
		return fmt.Errorf("%s:%d:1: this row has %d columns, but the others have %d", name, r.line, len(r.numbers), width)
	}
	for _, cell := range r.cells {
		if _, ok := parseNumber(cell); !ok && len(r.cells) == width {
			return fmt.Errorf("%s:%d:1: %q is not a number; write plain numbers, with no units or thousands separators", name, r.line, cell)
		}
	}
	return fmt.Errorf("%s:%d:1: %.40q interrupts the rows of numbers; mend it, or give each data set a file of its own", name, r.line, r.text)
}

// checkCommas fails if a comma within a number may not be a decimal one.
func checkCommas(name string, table []row) error {
	var doubtful, mixed error
	points := false
	for _, r := range table {
		for _, cell := range r.cells[:len(r.numbers)] {
			switch points = points || strings.Contains(cell, "."); {
			case !strings.Contains(cell, ","):
			case mixed == nil && !thousands.MatchString(cell):
				mixed = fmt.Errorf("%s:%d:1: %q has a decimal comma, but other numbers have points; write all numbers alike", name, r.line, cell)
			case doubtful == nil:
				doubtful = fmt.Errorf("%s:%d:1: the comma in %q may be decimal or may separate thousands; write all numbers alike, with decimal points", name, r.line, cell)
			}
		}
	}
	if mixed != nil && !points {
		return nil
	}
	return cmp.Or(mixed, doubtful)
}
