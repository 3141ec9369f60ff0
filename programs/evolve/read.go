package evolve

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/arrayfile"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/internal/sheet"
	"github.com/stencilc/stencilc/ir"
)

// ReadTable reads a CSV file, or a matrix in a .npy or .npz file. One column holds the outputs, and the others hold
// the input bits in order. That column is given by its heading or its number from 1. If output is empty, it is
// the one that a heading marks as such, or else the last.
func ReadTable(path string, modulus int, output string) (*Table, error) {
	if err := within("the modulus", modulus, 2, MaxModulus); err != nil {
		return nil, err
	}
	read := readCSV
	if strings.EqualFold(filepath.Ext(path), ".npy") || arrayfile.NamesContainer(path) {
		read = readArray
	}
	g, err := read(path)
	if err != nil {
		return nil, err
	}
	if g.rows < 2 || len(g.columns) < 2 {
		return nil, fmt.Errorf("%s needs at least two rows of numbers, each with input bits and an output in columns of their own", path)
	}
	column, err := g.outputColumn(output)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	t := &Table{modulus, make([]Row, g.rows), g.legend(column)}
	for i := range t.Rows {
		if t.Rows[i], err = g.row(i, column, modulus); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// grid is the numbers of a file.
type grid struct {
	rows int
	// columns holds the places of the columns of numbers. The others hold remarks.
	columns []int
	// headings, if there are any, has one for each place.
	headings []string
	number   func(row, column int) (float64, error)
	// place names a row, as an error starts.
	place func(row int) string
}

func (g *grid) row(i, output, modulus int) (Row, error) {
	r := Row{X: make([]uint8, 0, len(g.columns)-1)}
	for _, column := range g.columns {
		switch x, err := g.number(i, column); {
		case err != nil:
			return r, fmt.Errorf("%w%s", err, g.under(column))
		case column != output && x != 0 && x != 1:
			return r, fmt.Errorf("%s: column %d holds %g, but an input must be 0 or 1", g.place(i), column+1, x)
		case column != output:
			r.X = append(r.X, uint8(x))
		case x < 0 || x >= float64(modulus) || x != math.Trunc(x):
			return r, fmt.Errorf("%s: column %d holds %g, but with modulus %d an output must be a whole number from 0 to %d",
				g.place(i), column+1, x, modulus, modulus-1)
		default:
			r.Z = uint8(x)
		}
	}
	return r, nil
}

// under ends an error about a cell with its heading.
func (g *grid) under(column int) string {
	if g.headings == nil {
		return ""
	}
	return fmt.Sprintf(`; if %.40q is no input or output, head it "remarks"`, g.headings[column])
}

func (g *grid) legend(output int) string {
	if g.headings == nil {
		return fmt.Sprintf("the output is column %d, and x0 to x%d are the others", output+1, len(g.columns)-2)
	}
	var inputs []string
	for _, column := range g.columns {
		if column != output {
			inputs = append(inputs, g.headings[column])
		}
	}
	return fmt.Sprintf("the output is %q, and x0 to x%d are %q", g.headings[output], len(inputs)-1, inputs)
}

// headed returns the columns whose heading matches.
func (g *grid) headed(matches func(string) bool) []int {
	return slices.DeleteFunc(slices.Clone(g.columns), func(column int) bool { return g.headings == nil || !matches(g.headings[column]) })
}

func (g *grid) outputColumn(output string) (int, error) {
	if output == "" {
		return g.likelyOutput(), nil
	}
	if found := g.headed(func(h string) bool { return strings.EqualFold(h, output) }); len(found) > 0 {
		return found[0], nil
	}
	if n, err := strconv.Atoi(output); err == nil && slices.Contains(g.columns, n-1) {
		return n - 1, nil
	}
	return 0, fmt.Errorf("the output column %q is neither a heading nor a number from 1 to %d", output, slices.Max(g.columns)+1)
}

func headsOutputs(heading string) bool {
	return slices.Contains([]string{"out", "output", "target", "label"}, strings.ToLower(heading))
}

// likelyOutput finds a heading such as "output", or the only one that is not numbered as in "x0", or the last column.
func (g *grid) likelyOutput() int {
	if found := g.headed(headsOutputs); len(found) > 0 {
		return found[0]
	}
	if found := g.headed(regexp.MustCompile(`(^|\D)$`).MatchString); len(found) == 1 && g.headings[found[0]] != "" {
		return found[0]
	}
	return slices.Max(g.columns)
}

func readArray(path string) (*grid, error) {
	f, err := arrayfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if len(f.Shape) != 2 {
		return nil, fmt.Errorf("%s has the shape %s, but a table has rows and columns", path, npy.FormatShape(f.Shape))
	}
	if f.Type().IsComplex() {
		return nil, fmt.Errorf("%s holds complex numbers, but a table has bits and whole numbers", path)
	}
	if err := pages.Need(8*f.Cells(), "reading "+path); err != nil {
		return nil, err
	}
	cells := make([]float64, f.Cells())
	if err := f.Read(ir.F64, arrayfile.Of(cells, nil).Cells); err != nil {
		return nil, err
	}
	g, width := &grid{rows: int(f.Shape[0])}, int(min(f.Shape[1], f.Cells()))
	for column := range width {
		g.columns = append(g.columns, column)
	}
	g.number = func(row, column int) (float64, error) { return cells[row*width+column], nil }
	g.place = func(row int) string { return fmt.Sprintf("%s: row %d", path, row+1) }
	return g, nil
}

// readCSV reads the rows from the first that is mostly numbers. The line above it may hold headings, also as a comment.
func readCSV(path string) (*grid, error) {
	rows, err := sheet.Read(path)
	if !slices.ContainsFunc(rows, func(r sheet.Row) bool { return len(r.Cells) > 1 && isData(r) }) {
		for i, r := range rows { // as numpy.savetxt writes them
			rows[i].Cells = strings.Fields(strings.Join(r.Cells, " "))
			rows[i].Comment = strings.Fields(strings.Join(r.Comment, " "))
		}
	}
	top := slices.IndexFunc(rows, isData)
	if top < 0 {
		return &grid{}, err
	}
	g, width := &grid{}, len(rows[top].Cells)
	if top > 0 && len(rows[top-1].Cells) >= width {
		g.headings, width = rows[top-1].Cells, len(rows[top-1].Cells)
	} else if comment := rows[top].Comment; len(comment) == width {
		g.headings = comment
	}
	rows = slices.DeleteFunc(rows[top:], func(r sheet.Row) bool { return slices.Equal(r.Cells, g.headings) })
	used := 0
	for column := range width {
		if !g.holdsRemarks(rows, column) && !g.countsRows(rows, column) {
			g.columns, used = append(g.columns, column), column+1
		}
	}
	for _, r := range rows {
		if len(r.Cells) < used || len(r.Cells) > width {
			return nil, fmt.Errorf("%s: this row has %d columns, but the table starts with %d", r.Place, len(r.Cells), width)
		}
	}
	g.rows = len(rows)
	g.number = func(row, column int) (float64, error) { return cellNumber(rows[row], column) }
	g.place = func(row int) string { return rows[row].Place }
	return g, nil
}

// holdsRemarks reports whether a column is headed as remarks, or has text, gaps and no number. One that is
// full of text may be outputs in words, which must not be dropped unseen.
func (g *grid) holdsRemarks(rows []sheet.Row, column int) bool {
	isNumber := func(r sheet.Row) bool { _, err := cellNumber(r, column); return err == nil }
	filled := slices.DeleteFunc(slices.Clone(rows), func(r sheet.Row) bool { return r.Cell(column) == "" })
	if g.headings != nil && (sheet.HeadsRemarks(g.headings[column]) || headsOutputs(g.headings[column])) {
		return sheet.HeadsRemarks(g.headings[column])
	}
	return 0 < len(filled) && len(filled) < len(rows) && !slices.ContainsFunc(filled, isNumber)
}

// countsRows reports whether a column is the index of pandas or R: the first, with no heading, and no cell twice.
func (g *grid) countsRows(rows []sheet.Row, column int) bool {
	if column > 0 || g.headings == nil || g.headings[0] != "" {
		return false
	}
	cells := lists.Map(rows, func(r sheet.Row) string { return r.Cell(0) })
	slices.Sort(cells)
	return len(slices.Compact(cells)) == len(rows)
}

func cellNumber(r sheet.Row, column int) (float64, error) {
	switch strings.ToLower(r.Cell(column)) {
	case "false":
		return 0, nil
	case "true":
		return 1, nil
	}
	return r.Number(column)
}

// isData reports whether at least half of r's cells are bits. A row with a mistake in it is then not taken for a title.
func isData(r sheet.Row) bool {
	bits := 0
	for column := range r.Cells {
		if x, err := cellNumber(r, column); err == nil && (x == 0 || x == 1) {
			bits++
		}
	}
	return 2*bits >= len(r.Cells)
}
