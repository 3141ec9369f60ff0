package search

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/sheet"
)

// The columns of a recording that follow its parameters.
const (
	TimeColumn   = "time_ms"
	StatusColumn = "status"
)

var statuses = []string{"", "ok", "compile", "runtime", "timeout", "correctness", "constraints"}

// Recording is a space whose points have been timed already. A combination that has no row is forbidden.
type Recording struct {
	Space
	// Names holds the name of each parameter, and Words the text of each of its values.
	Names []string
	Words [][]string
	Rows  map[Point]Outcome
	// Remarks holds the headings of the columns that were left out.
	Remarks []string
}

// Outcome is how a point fared. Seconds is infinite unless Status is "ok".
type Outcome struct {
	Seconds float64
	Status  string
}

// ReadRecording reads a CSV file with a column for each parameter, then time_ms, and perhaps status.
func ReadRecording(path string) (*Recording, error) {
	rows, err := sheet.Read(path)
	if err != nil {
		return nil, err
	}
	column := func(row sheet.Row, name string) int {
		return slices.IndexFunc(row.Cells, func(cell string) bool { return strings.EqualFold(cell, name) })
	}
	top := slices.IndexFunc(rows, func(row sheet.Row) bool { return column(row, TimeColumn) >= 0 })
	if top < 0 {
		return nil, fmt.Errorf("%s has no column %s; a recorded space has a header, a column for each parameter, and then %[2]s and %s", path, TimeColumn, StatusColumn)
	}
	header := rows[top]
	rows = slices.DeleteFunc(rows[top+1:], func(row sheet.Row) bool { return slices.Equal(row.Cells, header.Cells) })
	r, points := &Recording{Rows: map[Point]Outcome{}}, make([][]byte, len(rows))
	timeAt, statusAt := column(header, TimeColumn), column(header, StatusColumn)
	var columns []int
	for at, name := range header.Cells {
		if at != timeAt && at != statusAt && name != "" {
			columns = append(columns, at)
		}
	}
	for _, at := range r.withoutRemarks(columns, timeAt, header, rows) {
		if err := r.addParam(header.Cells[at], at, rows, points); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	for i, row := range rows {
		if len(row.Cells) > len(header.Cells) || statusAt > timeAt && len(row.Cells) < timeAt {
			return nil, fmt.Errorf("%s: the row has %d cells, but the header has %d", row.Place, len(row.Cells), len(header.Cells))
		}
		if err := r.addRow(Point(points[i]), row, timeAt, statusAt); err != nil {
			return nil, err
		}
	}
	if len(r.Params) == 0 || math.IsInf(r.Optimum(), 1) {
		return nil, fmt.Errorf("%s has no row with both parameters and a time", path)
	}
	r.Points = slices.Sorted(maps.Keys(r.Rows))
	r.Allows = func(p Point) bool { return r.Rows[p].Status != "" }
	return r, nil
}

// withoutRemarks returns the columns that are parameters. Remarks are known by their heading, or else as text
// after the time that is not needed to tell the rows apart.
func (r *Recording) withoutRemarks(columns []int, timeAt int, header sheet.Row, rows []sheet.Row) []int {
	kept := slices.DeleteFunc(slices.Clone(columns), func(at int) bool { return sheet.HeadsRemarks(header.Cells[at]) })
	for _, at := range slices.Backward(kept) {
		others := slices.DeleteFunc(slices.Clone(kept), func(other int) bool { return other == at })
		isText := func(row sheet.Row) bool { _, err := row.Number(at); return err != nil }
		if kept[0] < timeAt && timeAt < at && slices.ContainsFunc(rows, isText) && distinct(rows, others) == distinct(rows, kept) {
			kept = others
		}
	}
	for _, at := range columns {
		if !slices.Contains(kept, at) {
			r.Remarks = append(r.Remarks, header.Cells[at])
		}
	}
	return kept
}

// distinct counts the rows that differ in some columns.
func distinct(rows []sheet.Row, columns []int) int {
	seen := map[string]bool{}
	for _, row := range rows {
		var key []byte
		for _, at := range columns {
			key = strconv.AppendQuote(key, row.Cell(at))
		}
		seen[string(key)] = true
	}
	return len(seen)
}

// addParam makes a parameter of a column, and extends the point of each row.
func (r *Recording) addParam(name string, column int, rows []sheet.Row, points [][]byte) error {
	var param Param
	numbers, texts := map[string]float64{}, make([]string, len(rows))
	for i, row := range rows {
		x, err := row.Number(column)
		if texts[i] = strconv.FormatFloat(x, 'f', -1, 64); err != nil {
			texts[i], param.Unordered = row.Cell(column), true
		}
		numbers[texts[i]] = x
	}
	if len(numbers) > MaxValues {
		return fmt.Errorf("column %s has %d different values, and a parameter may have at most %d", name, len(numbers), MaxValues)
	}
	words := slices.SortedFunc(maps.Keys(numbers), func(a, b string) int { return cmp.Or(cmp.Compare(numbers[a], numbers[b]), cmp.Compare(a, b)) })
	for _, word := range words {
		param.Values = append(param.Values, numbers[word])
	}
	for i, text := range texts {
		points[i] = append(points[i], byte(slices.Index(words, text)))
	}
	r.Params, r.Names, r.Words = append(r.Params, param), append(r.Names, name), append(r.Words, words)
	return nil
}

// addRow records a row's outcome. Of rows that repeat a point, the fastest stands.
func (r *Recording) addRow(p Point, row sheet.Row, timeAt, statusAt int) error {
	outcome := Outcome{math.Inf(1), strings.ToLower(row.Cell(statusAt))}
	if _, err := row.Number(timeAt); err == nil && !slices.Contains(statuses, outcome.Status) {
		return fmt.Errorf("%s: the row has a time, but its status is %.40q; expected one of%s", row.Place, outcome.Status, strings.Join(statuses, " "))
	}
	if outcome.Status == "ok" || outcome.Status == "" && row.Cell(timeAt) != "" {
		milliseconds, err := row.Number(timeAt)
		if err != nil {
			return err
		}
		if milliseconds <= 0 {
			return fmt.Errorf("%s: %s is %v, but a time is positive", row.Place, TimeColumn, milliseconds)
		}
		outcome = Outcome{milliseconds / 1000, "ok"}
	}
	outcome.Status = cmp.Or(outcome.Status, "runtime")
	if earlier, ok := r.Rows[p]; !ok || outcome.Seconds < earlier.Seconds {
		r.Rows[p] = outcome
	}
	return nil
}

// Optimum is the least time of any row.
func (r *Recording) Optimum() float64 {
	least := math.Inf(1)
	for _, outcome := range r.Rows {
		least = min(least, outcome.Seconds)
	}
	return least
}

// Spell writes a point as name=value settings joined by commas.
func (r *Recording) Spell(p Point) string {
	settings := make([]string, len(r.Names))
	for i, name := range r.Names {
		settings[i] = name + "=" + r.Words[i][p[i]]
	}
	return strings.Join(settings, ",")
}

// Replay searches the recording, and yields each point that it evaluates.
func (r *Recording) Replay(seed uint64) func(yield func(Point, Outcome) bool) {
	return func(yield func(Point, Outcome) bool) {
		s := New(&r.Space, seed)
		for next := s.Next(1); next != nil && yield(next[0], r.Rows[next[0]]); next = s.Next(1) {
			s.Observe(next[0], r.Rows[next[0]].Seconds)
		}
	}
}
