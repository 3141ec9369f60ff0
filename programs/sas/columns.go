package sas

import (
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

// headings gives the spellings of each column's name, in lower case and with only letters.
var headings = map[string]string{
	"q":           "q x qmod modq scatteringvector",
	"I":           "i iq y intensity int iqxqy counts",
	"dI":          "di diq dy idev ierr ierror erri err error errors e sig sigma sigmai sigi sd std stddev uncertainty",
	"dq":          "dq dx qdev qerr qerror errq sigmaq sigq resolution",
	"qx":          "qx",
	"qy":          "qy",
	"slit_length": "dql slitlength",
	"slit_width":  "dqw slitwidth",

	"dq_parallel":      "dqparallel sigmaqparall",
	"dq_perpendicular": "dqperpendicular sigmaqperp",
}

var (
	// unitText finds a unit in brackets, or one that ends in -1.
	unitText  = regexp.MustCompile(`[(\[]\s*([^()\[\]]*(?:/|-1|⁻¹)[^()\[\]]*|a\.?u\.?)\s*[)\]]|[\s/_]+(1/\pL+|\pL+\^?-1)$`)
	nonLetter = regexp.MustCompile(`[^a-z]`)
)

// parseHeading returns the column that a heading such as "Q (1/nm)" names, if any, and its unit.
func parseHeading(heading string) (column, unit string) {
	if m := unitText.FindStringSubmatch(heading); m != nil {
		heading, unit = strings.Replace(heading, m[0], "", 1), strings.TrimSpace(m[1]+m[2])
	}
	heading, _, _ = strings.Cut(strings.ToLower(heading), "(q)") // Sig(q) is a function of q, as I(q) is
	word := nonLetter.ReplaceAllString(heading, "")
	for column, spellings := range headings {
		if slices.Contains(strings.Fields(spellings), word) {
			return column, unit
		}
	}
	return "", unit
}

// headingsOf returns the cells of r, with each that is only a unit joined to the one before it.
func headingsOf(r row) []string {
	var cells []string
	for _, cell := range r.cells {
		if len(cells) > 0 && len(r.cells) > 1 && cell != "" && unitText.FindString(cell) == cell {
			cells[len(cells)-1] += " " + cell
		} else {
			cells = append(cells, cell)
		}
	}
	return cells
}

// layoutOf returns the name and the unit of each column of a table.
func layoutOf(header []row, first row) (layout, units []string) {
	width := len(first.numbers)
	var lines strings.Builder
	for _, r := range header {
		lines.WriteString(r.text + "\n")
	}
	text := strings.ToLower(lines.String())
	switch layout, units = curveLayout, make([]string, width); {
	case strings.Contains(text, "the 6 columns") && width == 6:
		return nistLayout, units
	case strings.Contains(text, "i(qx,qy) - qz"):
		return oldDetectorLayout, units
	case regexp.MustCompile(`\bqx\b.*\bqy\b`).MatchString(text), text == detectorMark+"\n" && width <= 4:
		layout = detectorLayout
	}
	for _, r := range header[max(len(header)-2, 0):] { // names, units, or both
		cells, named := headingsOf(r), make([]string, width)
		if len(cells) != len(first.cells) {
			cells = r.cells
		}
		for i := 0; i < width && len(cells) == len(first.cells); i++ {
			var unit string
			if named[i], unit = parseHeading(cells[i]); unit != "" {
				units[i] = unit
			} else if _, ok := perAngstrom(cells[i]); ok {
				units[i] = cells[i]
			}
		}
		layout = merged(layout, named)
	}
	return layout, units
}

// merged returns the layout that headings give, if they name q. One that is not understood keeps the meaning
// of its place, provided that the others do.
func merged(usual, named []string) []string {
	moved := false
	for i, column := range named {
		if column != "" && slices.Contains(named[:i], column) {
			return usual
		}
		moved = moved || column != "" && (i >= len(usual) || column != usual[i])
	}
	if moved && (slices.Contains(named, "q") || slices.Contains(named, "qx")) {
		return named
	}
	return usual
}

// readColumns reads a table of numbers under any header.
func readColumns(name, text string) ([]*Data, error) {
	header, table, err := findTable(name, splitRows(text))
	if err != nil {
		return nil, err
	}
	width := len(table[0].numbers)
	layout, units := layoutOf(header, table[0])
	d := &Data{}
	for i, column := range layout[:min(len(layout), width)] {
		if column == "" {
			continue
		}
		if column == "dq" && units[i] == "" && slices.Contains(layout[:i], "q") {
			units[i] = units[slices.Index(layout, "q")]
		}
		factor, err := unitFactor(column, units[i])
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
	if slices.Equal(layout, oldDetectorLayout) {
		d.turnWidths()
	} else if width == 6 && d.SlitLength == nil {
		d.findSlits()
	}
	return []*Data{d}, nil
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
