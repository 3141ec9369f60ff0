package cfamily

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/prose"
)

const (
	lineWidth = 120
	indent    = "    "
)

// writer collects indented lines.
type writer struct {
	text  bytes.Buffer
	depth int
}

// raw writes a line as it is.
func (w *writer) raw(line string) {
	if line != "" {
		w.text.WriteString(strings.Repeat(indent, w.depth))
	}
	w.text.WriteString(line + "\n")
}

// line writes a statement, over several lines if it is long.
func (w *writer) line(format string, args ...any) {
	rest, lead := fmt.Sprintf(format, args...), ""
	for {
		room := max(lineWidth-len(indent)*w.depth-len(lead), lineWidth/2)
		cut := bestBreak(rest, room)
		if cut < 0 {
			break
		}
		w.raw(lead + rest[:cut])
		rest, lead = rest[cut+1:], indent+indent
	}
	w.raw(lead + rest)
}

// breakCosts ranks the tokens after which a line may end: the looser they bind, the better.
var breakCosts = map[string]int{";": 0, ",": 0, "?": 1, ":": 1, "||": 1, "&&": 2, "|": 2, "+": 3, "-": 3, "*": 4, "/": 4, "=": 9}

// bestBreak returns the place of the space at which to end a line of at most room bytes, or -1 if s fits.
func bestBreak(s string, room int) int {
	if len(s) <= room {
		return -1
	}
	best, bestCost, nesting, word := -1, 0, 0, 0
	for i := 0; i < len(s) && (i <= room || best < 0); i++ {
		switch s[i] {
		case '(', '[', '{':
			nesting++
		case ')', ']', '}':
			nesting--
		case ',', ';':
			word = i
		case ' ':
			cost, ok := breakCosts[s[word:i]]
			cost += 5 * nesting
			if ok && i > room/4 && (best < 0 || cost <= bestCost) {
				best, bestCost = i, cost
			}
			word = i + 1
		}
	}
	return best
}

// open writes a line that starts a block.
func (w *writer) open(format string, args ...any) {
	w.line(format+" {", args...)
	w.depth++
}

func (w *writer) close() {
	w.depth--
	w.raw("}")
}

// comment writes text so that nothing in it can end the comment or extend it to the next line.
func (w *writer) comment(text string) {
	for _, line := range prose.Lines(text) {
		line = strings.ReplaceAll(line, "??", "? ?") // ??/ is a backslash
		if strings.HasSuffix(line, `\`) {
			line += " //"
		}
		w.raw(strings.TrimRight("// "+line, " "))
	}
}

// quote returns a string literal of ASCII characters that holds s.
func quote(s string) string {
	var literal strings.Builder
	for i, b := range []byte(s) {
		switch {
		case b == '\n':
			literal.WriteString(`\n`)
		case b == '"' || b == '\\' || b == '?' && i > 0 && s[i-1] == '?':
			literal.Write([]byte{'\\', b})
		case b < ' ' || b > '~':
			fmt.Fprintf(&literal, `\%03o`, b)
		default:
			literal.WriteByte(b)
		}
	}
	return `"` + literal.String() + `"`
}
