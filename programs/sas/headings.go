package sas

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

const (
	qWords     = "q|x|qmod|modq|scatteringvector"
	iWords     = "i|iq|y|intensity|int|iqxqy|counts"
	errorWords = "err|errors?|sig|sigma|sd|std|stddev|uncertainty"
	// anyError stands for the error of whichever column comes before it.
	anyError = "error"
)

// spellings matches the names of each column, as [letters] leaves them.
var spellings = map[string]*regexp.Regexp{
	"q":           whole(qWords),
	"I":           whole(iWords),
	"dq":          whole(errorOf(qWords) + "|resolution"),
	"dI":          whole(errorOf(iWords)),
	anyError:      whole(errorWords + "|e"),
	"qx":          whole("qx"),
	"qy":          whole("qy"),
	"slit_length": whole("dql|slitlength"),
	"slit_width":  whole("dqw|slitwidth"),

	"dq_parallel":      whole("dqparallel|sigmaqparall"),
	"dq_perpendicular": whole("dqperpendicular|sigmaqperp"),
}

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile("^(" + pattern + ")$") }

func errorOf(words string) string {
	return "(d|delta|" + errorWords + ")(" + words + ")|(" + words + ")(dev|" + errorWords + ")"
}

var (
	// unitText finds a unit in brackets, or one that ends in -1.
	unitText  = regexp.MustCompile(`[(\[]\s*([^()\[\]]*(?:/|-1|⁻¹)[^()\[\]]*|a\.?u\.?)\s*[)\]]|[\s/_]+(1/\pL+|\pL+\^?-1)$`)
	nonLetter = regexp.MustCompile(`[^a-z]`)
	symbols   = strings.NewReplacer("δ", "delta", "∆", "delta", "σ", "sigma", "±", "err")
	// typeset respells the minus signs and brackets of word processors, and the superscript of Origin's exports.
	typeset = strings.NewReplacer("−", "-", "–", "-", "（", "(", "）", ")", "［", "[", "］", "]", `\+(-1)`, "^-1")
	lead    = regexp.MustCompile(`(?i)^[#%!\s]*(columns:\s*)?`)
	versus  = regexp.MustCompile(`(?i)\s(vs\.?|versus)\s`)
	gap     = regexp.MustCompile(`\s{2,}`)
)

func letters(heading string) string {
	return nonLetter.ReplaceAllString(symbols.Replace(strings.ToLower(heading)), "")
}

// parseHeading returns the column that a heading such as "Q (1/nm)" names, if any, and its unit.
func parseHeading(heading string) (column, unit string) {
	if m := unitText.FindStringSubmatch(heading); m != nil {
		heading, unit = strings.Replace(heading, m[0], "", 1), strings.TrimSpace(m[1]+m[2])
	}
	function, rest, _ := strings.Cut(strings.ToLower(heading), "(q)") // Sig(q) is a function of q, as I(q) is
	for _, word := range []string{letters(function + rest), letters(function)} {
		for column, spelling := range spellings {
			if spelling.MatchString(word) {
				return column, unit
			}
		}
	}
	return "", unit
}

// columnsOf returns the column that each of a row of headings names, if any.
func columnsOf(cells []string) []string {
	named := make([]string, len(cells))
	for i, cell := range cells {
		if named[i], _ = parseHeading(cell); named[i] == anyError && i > 0 && named[i-1] == "q" {
			named[i] = "dq"
		} else if named[i] == anyError {
			named[i] = "dI"
		}
	}
	return named
}

func namesQ(named []string) bool { return slices.Contains(named, "q") || slices.Contains(named, "qx") }

func isInverseLength(text string) bool {
	_, ok := perAngstrom(text)
	return ok
}

func isBracketedUnit(cell string) bool { return cell != "" && unitText.FindString(cell) == cell }

func isUnit(cell string) bool { return isBracketedUnit(cell) || isInverseLength(cell) }

// joinUnits joins each cell that is only a unit to the heading before it.
func joinUnits(cells []string) (joined []string) {
	for _, cell := range cells {
		last := len(joined) - 1
		if last >= 0 && (cell == "/" || isBracketedUnit(cell) && !isUnit(joined[last]) || isInverseLength(cell) && columnsOf(joined[last:])[0] != "") {
			joined[last] += " " + cell
		} else {
			joined = append(joined, cell)
		}
	}
	return joined
}

// headingsOver returns the cells of r that stand over a table's columns, from the first on. It returns none if r seems to be a title.
func headingsOver(r row, table []row) []string {
	text, first := typeset.Replace(lead.ReplaceAllString(r.text, "")), table[0]
	plain, spaced := splitCells(text), !strings.ContainsAny(text, separators)
	if len(plain) == 0 || versus.MatchString(text) {
		return nil
	}
	cells, count := joinUnits(plain), len(first.cells)
	switch aligned, tabbed := gap.Split(text, -1), strings.Split(first.text, "\t"); {
	case spaced && len(aligned) == count:
		return aligned
	case len(cells) == count:
		return cells
	case len(plain) == count:
		return plain
	case !namesQ(columnsOf(cells)) && !isUnit(cells[0]):
		return nil
	case len(cells) < count && r.indent > first.indent && !r.comment:
		return append(make([]string, r.indent-first.indent), cells...)
	case len(cells) == count-1 && isNumbered(table): // R gives the numbers of the rows no cell at all
		return slices.Insert(cells, 0, "")
	case count < len(tabbed) && len(tabbed) <= len(cells): // a row's cells leave out the empty ones between tabs
		var filled []string
		for i, cell := range tabbed {
			if strings.TrimSpace(cell) != "" {
				filled = append(filled, cells[i])
			}
		}
		return filled
	case len(cells) > count && spaced: // headings of several words shift those after them
		for i, column := range columnsOf(cells) {
			if i == len(curveLayout) || column != curveLayout[i] {
				return cells[:i]
			}
		}
	}
	return cells
}

// isNumbered reports whether the first column holds only whole numbers.
func isNumbered(table []row) bool {
	return !slices.ContainsFunc(table, func(r row) bool { return r.numbers[0] != math.Trunc(r.numbers[0]) })
}
