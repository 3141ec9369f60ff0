// Package sheet reads tables of numbers from CSV files, as programs and spreadsheets save them.
package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/pages"
)

// Row is a line that is not blank. Its cells have no space around them, and the last is not empty.
type Row struct {
	Cells []string
	// Place is the file and the line, as an error starts with them.
	Place string
	// Comment has, for the first row, the cells of a comment on the line above, where numpy.savetxt puts headings.
	Comment []string
	// decimalComma says that commas do not separate the cells.
	decimalComma bool
}

// Read returns the rows of a file whose cells are separated by commas, semicolons, tabs or bars.
// Lines that start with # are left out.
func Read(path string) ([]Row, error) {
	const limit = 256 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit))
	if err != nil {
		return nil, err
	}
	if len(text) == limit {
		return nil, fmt.Errorf("%s is larger than %d MB", path, limit>>20)
	}
	const perByte = 32 // of memory, if each cell is one digit
	if err := pages.Need(perByte*int64(len(text)), "reading "+path); err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	// A spreadsheet's error value is a cell, not the start of a comment.
	text = regexp.MustCompile(`(?m)^#(N/A|[A-Z/0]+[!?])`).ReplaceAll(text, []byte(" $0"))
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = slices.MaxFunc([]rune(",;\t|"), func(a, b rune) int { return bytes.Count(text, []byte{byte(a)}) - bytes.Count(text, []byte{byte(b)}) })
	reader.Comment, reader.FieldsPerRecord, reader.LazyQuotes = '#', -1, true
	var rows []Row
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if cells = trim(cells); len(cells) > 0 {
			line, _ := reader.FieldPos(0)
			row := Row{Cells: cells, Place: fmt.Sprintf("%s:%d", path, line), decimalComma: reader.Comma != ','}
			if rows == nil && line > 1 {
				above := bytes.TrimLeft(bytes.SplitN(text, []byte("\n"), line)[line-2], "#")
				row.Comment = trim(strings.Split(string(above), string(reader.Comma)))
			}
			rows = append(rows, row)
		}
	}
}

func trim(cells []string) []string {
	used := 0
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
			used = i + 1
		}
	}
	return cells[:used]
}

// HeadsRemarks reports whether a heading says that its column is for people to read.
func HeadsRemarks(heading string) bool {
	return slices.Contains([]string{"remark", "note", "comment", "description"}, strings.TrimSuffix(strings.ToLower(heading), "s"))
}

// Cell returns the text in a column, which is empty past the row's end.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Number returns the finite number in a column.
func (r Row) Number(column int) (float64, error) {
	text := r.Cell(column)
	if r.decimalComma {
		text = strings.Replace(text, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || !arith.IsFinite(x) {
		return 0, fmt.Errorf("%s: column %d holds %.40q, which is not a number", r.Place, column+1, r.Cell(column))
	}
	return x, nil
}
