package sas

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// The layouts of files, with "" for a column that is not used.
var (
	curveLayout    = []string{"q", "I", "dI", "dq"}
	nistLayout     = []string{"", "I", "dI", "dq", "q"} // the fifth is the mean q that the detector saw
	detectorLayout = []string{"qx", "qy", "I", "dI", "", "dq_parallel", "dq_perpendicular"}
	// oldDetectorLayout has no dI, and its widths lie along x and y until they are turned.
	oldDetectorLayout = []string{"qx", "qy", "I", "", "dq_parallel", "dq_perpendicular"}
)

// measured gives the column whose unit a width or an error has, unless it names its own.
var measured = map[string]string{"dI": "I", "dq": "q", "slit_length": "q", "slit_width": "q", "dq_parallel": "qx", "dq_perpendicular": "qx"}

var (
	angleHeading = regexp.MustCompile(`(?i)^(2|two)[-_ ]?(th(eta)?|θ)($|[^a-z])`)
	// qInNanometres matches a heading whose unit must be refused if it is not understood.
	qInNanometres = regexp.MustCompile(`^[qQ]([^a-zA-Z].*)?nm`)
	perNanometre  = regexp.MustCompile(`(?i)1 ?/ ?nm\b|nm[\^*{($ ]*(-1|⁻¹)`)
)

// headingReach is how many lines above a table its headings may stand.
const headingReach = 20

// layout says what each column of a table holds, and in which unit.
type layout struct {
	columns, units []string
	// source is the row that gave the columns another order, if one did.
	source row
	// named says that a heading gave the place of q.
	named bool
	// doubts has the headings that are not understood, in their places.
	doubts []string
}

// layoutOf reads a table's header. Its errors start with the name and the line.
func layoutOf(name string, header, table []row) (*layout, error) {
	width := len(table[0].numbers)
	var lines strings.Builder
	for _, r := range header {
		lines.WriteString(r.text + "\n")
	}
	l := &layout{columns: curveLayout, units: make([]string, width)}
	switch text := strings.ToLower(lines.String()); {
	case strings.Contains(text, "the 6 columns") && width == 6:
		l.columns = nistLayout
		return l, nil
	case strings.Contains(text, "i(qx,qy) - qz"):
		l.columns = oldDetectorLayout
		return l, nil
	case regexp.MustCompile(`\bqx\b.*\bqy\b.*\b(i|intensity)\b`).MatchString(text), text == detectorMark+"\n" && width <= 4:
		l.columns, l.named = detectorLayout, true
	}
	near := header[max(len(header)-headingReach, 0):]
	for i, r := range near {
		cells := headingsOver(r, table)
		// The last two lines may hold names, units, or both. Further up, only a full row of names counts.
		if i < len(near)-2 && (len(cells) < width || slices.Contains(columnsOf(cells[:width]), "")) {
			continue
		}
		if err := l.follow(r, cells[:min(len(cells), width)]); err != nil {
			return nil, fmt.Errorf("%s:%d:1: %w", name, r.line, err)
		}
	}
	if !slices.Contains(l.columns, "I") {
		return nil, fmt.Errorf("%s:%d:1: %.40q does not say which column is I; head them q, I, dI and dq, or remove the line if it is a title", name, l.source.line, l.source.text)
	}
	if !l.named && width > 2 && isNumbered(table) {
		return nil, fmt.Errorf("%s:%d:1: the first column holds whole numbers, as if it counted the rows; head the columns q, I, dI and dq", name, table[0].line)
	}
	if i := slices.IndexFunc(header, func(r row) bool { return perNanometre.MatchString(typeset.Replace(r.text)) }); i >= 0 && l.unit("q")+l.unit("qx") == "" {
		return nil, fmt.Errorf("%s:%d:1: this line speaks of 1/nm, but no heading gives the unit of q; put a line such as \"q(1/nm) I dI\" or \"q(1/A) I dI\" above the numbers", name, header[i].line)
	}
	return l, nil
}

// follow takes the order and the units that a row of headings gives. One that is not understood keeps the meaning
// of its place, provided that the others do.
func (l *layout) follow(r row, cells []string) error {
	named := columnsOf(cells)
	if err := checkHeadings(cells, named); err != nil {
		return err
	}
	moved := false
	for i, column := range named {
		if slices.Contains(named[:i], column) {
			named[i] = ""
		}
		moved = moved || named[i] != "" && (i >= len(l.columns) || column != l.columns[i])
	}
	if moved && namesQ(named) {
		l.columns, l.source = named, r
	}
	if namesQ(named) || slices.Index(named, "I") == 1 {
		l.named, l.doubts = l.named || namesQ(named), make([]string, len(cells))
		for i, cell := range cells {
			if named[i] == "" {
				l.doubts[i] = cell
			}
		}
	}
	l.takeUnits(cells, named)
	return nil
}

// takeUnits notes the units of a row of headings, or of a row of units. It passes over those that a title mentions.
func (l *layout) takeUnits(cells, named []string) {
	first := cmp.Or(cells...)
	_, leading := parseHeading(first)
	unitsOnly, headed := isUnit(first), namesQ(named) || isInverseLength(leading)
	for i, cell := range cells {
		switch _, unit := parseHeading(cell); {
		case unit != "" && (named[i] != "" || unitsOnly || headed && isInverseLength(unit)):
			l.units[i] = unit
		case unitsOnly && isInverseLength(cell), qInNanometres.MatchString(cell):
			l.units[i] = cell
		}
	}
}

// unit returns that of the named column, or "" if it has none or is absent.
func (l *layout) unit(column string) string {
	i := slices.Index(l.columns, column)
	switch {
	case i < 0 || i >= len(l.units):
		return ""
	case l.units[i] == "" && measured[column] != "":
		return l.unit(measured[column])
	}
	return l.units[i]
}

// checkHeadings fails if columns would be mistaken for those whose place they have.
func checkHeadings(cells, named []string) error {
	for i, column := range named {
		// I(q)_fit names I as well, so only headings such as I_1 and I_2 mean two curves.
		if first := slices.Index(named, column); first < i && (column == "q" || column == "I" && letters(cells[first]) == letters(cells[i])) {
			return fmt.Errorf("columns %d and %d are both headed as %s; keep one curve in a file", first+1, i+1, column)
		}
	}
	if len(cells) > 1 && !slices.Contains(named, "q") && angleHeading.MatchString(cells[0]) {
		return fmt.Errorf("the column %q holds angles; convert them to q = 4 pi sin(theta) / wavelength", cells[0])
	}
	return nil
}

// readColumns reads a table of numbers under any header.
func readColumns(name, text string) ([]*Data, error) {
	header, table, err := findTable(name, splitRows(text))
	if err != nil {
		return nil, err
	}
	width := len(table[0].numbers)
	l, err := layoutOf(name, header, table)
	if err != nil {
		return nil, err
	}
	if err := checkOneCurve(name, table, slices.Index(l.columns, "q")); err != nil {
		return nil, err
	}
	d := &Data{}
	for i, column := range l.columns[:min(len(l.columns), width)] {
		if column == "" {
			continue
		}
		if i < len(l.doubts) && l.doubts[i] != "" && measured[column] != "" {
			d.Guesses = append(d.Guesses, fmt.Sprintf("column %d, headed %.40q, is taken as %s; if it is something else, remove it", i+1, l.doubts[i], column))
		}
		factor, err := unitFactor(column, l.unit(column))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, r := range table {
			d.add(column, factor*r.numbers[i])
		}
	}
	if d.I == nil || d.Len() != len(d.I) {
		return nil, fmt.Errorf("%s: the header does not say which columns are q and I; name them q, I, dI and dq, or qx, qy, I and dI", name)
	}
	if slices.Equal(l.columns, oldDetectorLayout) {
		d.turnWidths()
	} else if width == 6 && d.SlitLength == nil {
		d.findSlits()
	}
	return []*Data{d}, nil
}

// checkOneCurve fails if the column q starts over after a blank line or a remark. A detector has no such column.
func checkOneCurve(name string, table []row, q int) error {
	for i := 2; q >= 0 && i < len(table); i++ {
		first, before, r := table[0].numbers[q], table[i-1], table[i]
		if r.line > before.line+1 && r.numbers[q] == first && before.numbers[q] != first {
			return fmt.Errorf("%s:%d:1: q starts over, as in a second table; give each data set a file of its own", name, r.line)
		}
	}
	return nil
}

// turnWidths makes the widths along x and y into those along and across each pixel's q.
func (d *Data) turnWidths() {
	for i, y := range d.DQPerpendicular {
		x := d.DQParallel[i]
		sin, cos := math.Sincos(math.Atan2(d.Qy[i], d.Qx[i]))
		d.DQParallel[i], d.DQPerpendicular[i] = math.Hypot(x*cos, y*sin), math.Hypot(x*sin, y*cos)
	}
}

// findSlits follows NIST's custom, by which a negative dq is the length of a slit.
func (d *Data) findSlits() {
	for i, dq := range d.DQ {
		d.DQ[i], d.SlitLength = max(dq, 0), append(d.SlitLength, max(-dq, 0))
	}
}
