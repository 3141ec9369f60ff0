package sas

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/input"
	"github.com/stencilc/stencilc/internal/pages"
)

// Data is one measured curve or detector image.
type Data struct {
	// Name is the file's path, with :N if it holds several sets.
	Name, Title string
	Points
	// I is in 1/cm. DI, its standard deviation, is empty if the file has none.
	I, DI []float64
	// Dropped counts the rows that were left out, for a q of zero or a value that is not a finite number.
	Dropped int
	// Guesses has a warning for each column that was read by its place, under a heading that is not understood.
	Guesses []string
}

// allColumns lists every list of d, in the order in which files have them.
func (d *Data) allColumns() []Column {
	return slices.Concat(d.coordinates(), []Column{{"I", &d.I}, {"dI", &d.DI}}, d.widths())
}

// add appends x to the named column, if d has one of that name.
func (d *Data) add(column string, x float64) {
	for _, c := range d.allColumns() {
		if c.Name == column {
			*c.Values = append(*c.Values, x)
		}
	}
}

// Columns lists those that d has values for.
func (d *Data) Columns() []Column {
	return slices.DeleteFunc(d.allColumns(), func(c Column) bool { return len(*c.Values) == 0 })
}

// Where returns the rows of d for which keep holds.
func (d *Data) Where(keep func(row int) bool) *Data {
	var rows []int
	for i := range d.Len() {
		if keep(i) {
			rows = append(rows, i)
		}
	}
	return d.pick(rows)
}

func (d *Data) pick(rows []int) *Data {
	picked := *d
	for _, c := range picked.Columns() {
		values := make([]float64, len(rows))
		for i, row := range rows {
			values[i] = (*c.Values)[row]
		}
		*c.Values = values
	}
	return &picked
}

// Magnitude is the length of the q of a row.
func (d *Data) Magnitude(row int) float64 {
	return math.Hypot(at(d.Q, row)+at(d.Qx, row), at(d.Qy, row))
}

// maxDataBytes is the limit on a file. A detector of a million pixels takes under half of it.
const maxDataBytes = 256 << 20

// Read reads the data sets in a file of columns, a NIST 1D or 2D file, or canSAS XML. A name such as
// data.xml:1 picks the second set. Curves are sorted by q.
func Read(name string) ([]*Data, error) {
	path, index := name, -1
	if m := regexp.MustCompile(`^(.+):(\d{1,9})$`).FindStringSubmatch(name); m != nil {
		if _, err := os.Stat(name); err != nil {
			path = m[1]
			index, _ = strconv.Atoi(m[2]) // nine digits always fit
		}
	}
	content, err := input.ReadFile(path, maxDataBytes)
	if err != nil {
		return nil, err
	}
	sets, err := Parse(path, content)
	switch {
	case err != nil || index < 0:
		return sets, err
	case index >= len(sets):
		return nil, fmt.Errorf("%s has no data set %d: it has %d, counted from 0", path, index, len(sets))
	}
	return sets[index : index+1], nil
}

// Parse is [Read] for the content of the named file.
func Parse(name string, content []byte) ([]*Data, error) {
	if bytes.HasPrefix(content, []byte("\x89HDF")) {
		return nil, fmt.Errorf("%s is an HDF5 file; export it as canSAS XML or as columns of text", name)
	}
	const perLine, perByte = 800, 10 // of memory, at the worst moment of reading
	lines := max(bytes.Count(content, []byte("\n")), bytes.Count(content, []byte("\r")))
	if err := pages.Need(int64(perLine*lines+perByte*len(content)), "reading "+name); err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	if err != nil || strings.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%s is not text in UTF-8, or in UTF-16 with a byte-order mark", name)
	}
	read := readColumns
	if regexp.MustCompile(`^\s*<(\?xml|!--|(\w+:)?SASroot)`).MatchString(text) {
		read = readCanSAS
	}
	sets, err := read(name, text)
	for i := 0; err == nil && i < len(sets); i++ {
		if sets[i].Name = name; len(sets) > 1 {
			sets[i].Name += ":" + strconv.Itoa(i)
		}
		if err = sets[i].tidy(); err != nil {
			err = fmt.Errorf("%s: %w", sets[i].Name, err)
		}
	}
	return sets, err
}

// tidy drops the rows and columns that say nothing, and sorts a curve.
func (d *Data) tidy() error {
	optional := append(d.widths(), Column{"dI", &d.DI})
	for _, c := range optional {
		if !slices.ContainsFunc(*c.Values, arith.IsFinite) {
			*c.Values = nil
		}
	}
	var rows []int
	columns := d.Columns()
	for i := range d.Len() {
		if d.Magnitude(i) != 0 && !slices.ContainsFunc(columns, func(c Column) bool { return !arith.IsFinite((*c.Values)[i]) }) {
			rows = append(rows, i)
		}
	}
	if len(rows) == 0 {
		return errors.New("no row has a q other than zero and finite numbers in all its columns")
	}
	slices.SortStableFunc(rows, func(i, j int) int { return cmp.Compare(at(d.Q, i), at(d.Q, j)) })
	d.Dropped += d.Len() - len(rows)
	*d = *d.pick(rows)
	for _, c := range optional {
		if !slices.ContainsFunc(*c.Values, nonZero) {
			*c.Values = nil
		}
	}
	if at(d.Q, 0) < 0 {
		return fmt.Errorf("q is %v in one row, but cannot be negative; a detector's file needs a header that names Qx, Qy and I", d.Q[0])
	}
	return d.check()
}

// inAngstroms maps the spellings of a length to its size in Ang.
var inAngstroms = map[string]float64{
	"a": 1, "å": 1, "ang": 1, "angstrom": 1, "angstroms": 1, "ångström": 1,
	"nm": 10, "um": 1e4, "µm": 1e4, "μm": 1e4, "mm": 1e7, "cm": 1e8, "m": 1e10,
}

var inverseLength = regexp.MustCompile(`^(?:1?/(\pL+)|(\pL+)(?:\^|\*\*)?[{(]?(?:-1|⁻¹)[})]?)$`)

// perAngstrom returns the size in 1/Ang of a unit such as 1/nm or cm^-1.
func perAngstrom(unit string) (float64, bool) {
	m := inverseLength.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(unit, " ", "")))
	if m == nil {
		return 0, false
	}
	length, ok := inAngstroms[m[1]+m[2]]
	return 1 / length, ok
}

// unitFactor returns what takes a column from the given unit to ours. An intensity may be in arbitrary units.
func unitFactor(column, unit string) (float64, error) {
	size, known := perAngstrom(unit)
	switch intensity := column == "I" || column == "dI"; {
	case unit == "" || intensity && !known:
		return 1, nil
	case strings.ContainsRune(unit, utf8.RuneError):
		return 0, fmt.Errorf("the unit of %s, %q, has a letter that is not in UTF-8; save the file as UTF-8, or write 1/A", column, unit)
	case !known:
		return 0, fmt.Errorf("%s is in %q, which is not an inverse length such as 1/A or 1/nm", column, unit)
	case intensity:
		return size / (1 / inAngstroms["cm"]), nil
	}
	return size, nil
}
