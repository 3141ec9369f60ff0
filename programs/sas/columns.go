package sas

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/internal/lists"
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
	"dI":          "di diq dy idev ierr iqerr ierror erri err error errors e sig sigma sigmai sigi sd std stddev uncertainty",
	"dq":          "dq dx qdev qerr qerror errq sigmaq sigq resolution",
	"qx":          "qx",
	"qy":          "qy",
	"slit_length": "dql slitlength",
	"slit_width":  "dqw slitwidth",

	"dq_parallel":      "dqparallel sigmaqparall",
	"dq_perpendicular": "dqperpendicular sigmaqperp",
}

// measured gives the column whose unit a width or an error has, unless it names its own.
var measured = map[string]string{"dI": "I", "dq": "q", "slit_length": "q", "slit_width": "q", "dq_parallel": "qx", "dq_perpendicular": "qx"}

var (
	// unitText finds a unit in brackets, or one that ends in -1.
	unitText     = regexp.MustCompile(`[(\[]\s*([^()\[\]]*(?:/|-1|⁻¹)[^()\[\]]*|a\.?u\.?)\s*[)\]]|[\s/_]+(1/\pL+|\pL+\^?-1)$`)
	nonLetter    = regexp.MustCompile(`[^a-z]`)
	angleHeading = regexp.MustCompile(`(?i)^(2|two)[-_ ]?(th(eta)?|θ)($|[^a-z])`)
	// qInNanometres matches a heading whose unit must be refused if it is not understood.
	qInNanometres = regexp.MustCompile(`^[qQ][^a-zA-Z].*nm`)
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

// typeset respells the minus signs and brackets of word processors, and the superscript of Origin's exports.
var typeset = strings.NewReplacer("−", "-", "–", "-", "（", "(", "）", ")", "［", "[", "］", "]", `\+(-1)`, "^-1")

func namesColumn(heading string) bool {
	column, _ := parseHeading(heading)
	return column != ""
}

func isUnit(cell string) bool {
	_, ok := perAngstrom(cell)
	return ok
}

// joinUnits joins each cell that is only a unit to the heading before it.
func joinUnits(cells []string) (joined []string) {
	for _, cell := range cells {
		last := len(joined) - 1
		if last >= 0 && (cell == "/" || cell != "" && unitText.FindString(cell) == cell || isUnit(cell) && namesColumn(joined[last])) {
			joined[last] += " " + cell
		} else {
			joined = append(joined, cell)
		}
	}
	return joined
}

// headingsOver returns the cells of r that stand over a table's columns, from the first on. It returns none if r seems to be a title.
func headingsOver(r row, table []row) []string {
	plain, first := lists.Map(r.cells, typeset.Replace), table[0]
	cells, count := joinUnits(plain), len(first.cells)
	switch tabbed := strings.Split(first.text, "\t"); {
	case len(cells) == count:
		return cells
	case len(plain) == count:
		return plain
	case !slices.ContainsFunc(cells, namesQ) && slices.ContainsFunc(plain, func(cell string) bool { return !isUnit(cell) }):
		return nil
	case len(cells) == count-1 && isNumbered(table): // pandas and R give the numbers of the rows no heading
		return slices.Insert(cells, 0, "")
	case count < len(tabbed) && len(tabbed) <= len(cells): // a row's cells leave out the empty ones between tabs
		var filled []string
		for i, cell := range tabbed {
			if strings.TrimSpace(cell) != "" {
				filled = append(filled, cells[i])
			}
		}
		return filled
	case len(cells) > count && !strings.ContainsAny(r.text, ",;|\t"): // headings of several words shift those after them
		for i, cell := range cells {
			if column, _ := parseHeading(cell); i == len(curveLayout) || column != curveLayout[i] {
				return cells[:i]
			}
		}
	}
	return cells
}

func namesQ(heading string) bool {
	column, _ := parseHeading(heading)
	return column == "q" || column == "qx"
}

// isNumbered reports whether the first column holds only whole numbers.
func isNumbered(table []row) bool {
	return !slices.ContainsFunc(table, func(r row) bool { return r.numbers[0] != math.Trunc(r.numbers[0]) })
}

// layoutOf returns the name and the unit of each column of a table.
func layoutOf(header, table []row) (layout, units []string, err error) {
	width := len(table[0].numbers)
	var lines strings.Builder
	for _, r := range header {
		lines.WriteString(r.text + "\n")
	}
	text := strings.ToLower(lines.String())
	switch layout, units = curveLayout, make([]string, width); {
	case strings.Contains(text, "the 6 columns") && width == 6:
		return nistLayout, units, nil
	case strings.Contains(text, "i(qx,qy) - qz"):
		return oldDetectorLayout, units, nil
	case regexp.MustCompile(`\bqx\b.*\bqy\b`).MatchString(text), text == detectorMark+"\n" && width <= 4:
		layout = detectorLayout
	}
	for _, r := range header[max(len(header)-2, 0):] { // names, units, or both
		cells, named := headingsOver(r, table), make([]string, width)
		cells = cells[:min(len(cells), width)]
		for i, cell := range cells {
			var unit string
			if named[i], unit = parseHeading(cell); unit != "" {
				units[i] = unit
			} else if isUnit(cell) || qInNanometres.MatchString(cell) {
				units[i] = cell
			}
		}
		if err := checkHeadings(cells, named); err != nil {
			return nil, nil, err
		}
		layout = merged(layout, named)
	}
	return layout, units, nil
}

// checkHeadings fails if columns would be mistaken for those whose place they have.
func checkHeadings(cells, named []string) error {
	letters := lists.Map(cells, func(cell string) string { return nonLetter.ReplaceAllString(strings.ToLower(cell), "") })
	for i, column := range named {
		// I(q)_err names I as well, so only headings such as I_1 and I_2 mean two curves.
		if first := slices.Index(named, column); first < i && (column == "q" || column == "I" && letters[first] == letters[i]) {
			return fmt.Errorf("columns %d and %d are both headed as %s; keep one curve in a file", first+1, i+1, column)
		}
	}
	if len(cells) > 1 && !slices.Contains(named, "q") && angleHeading.MatchString(cells[0]) {
		return fmt.Errorf("the column %q holds angles; convert them to q = 4 pi sin(theta) / wavelength", cells[0])
	}
	return nil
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
	layout, units, err := layoutOf(header, table)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	d := &Data{}
	for i, column := range layout[:min(len(layout), width)] {
		if column == "" {
			continue
		}
		if of := slices.Index(layout, measured[column]); units[i] == "" && measured[column] != "" && 0 <= of && of < width {
			units[i] = units[of]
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
