package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

const indentWidth = 4

// Format returns the file's text in canonical form, if it was parsed without errors. Only white space changes,
// and needless semicolons go. Line breaks stay where they are, with at most one blank line in a row.
func (file *File) Format() string {
	f := formatter{styles: map[int]style{}}
	for _, c := range file.clauses {
		f.study(c)
	}
	for i, t := range file.tokens[:len(file.tokens)-1] {
		switch next := file.tokens[i+1]; {
		case t.Type == newlineToken:
			f.breaks++
		case isPunct(t, ";") && (isBlank(next) || next.EOF() || isPunct(next, "}", ";")):
		default:
			f.write(t)
		}
	}
	if f.out.Len() > 0 {
		f.out.WriteByte('\n')
	}
	return f.out.String()
}

// style is how a token sits among its neighbours.
type style struct {
	hugsLeft, hugsRight bool
	// continues is set if more of the clause follows.
	continues bool
	// aligns marks the parenthesis of a kernel's parameters, under which those of later lines line up.
	aligns bool
}

// bracket is one that is open.
type bracket struct {
	// indent is where the lines inside it start, and outer where its own line does.
	indent, outer int
}

type formatter struct {
	styles map[int]style // by offset
	out    strings.Builder
	// last is the previous token, and code the previous one that is not a comment.
	last, code lexer.Token
	// breaks counts the line ends since last.
	breaks int
	blocks int
	open   []bracket
	// indent is that of the current line, and column its width so far.
	indent, column int
}

// study finds the style of each token of c.
func (f *formatter) study(c clause) {
	styles := make([]style, len(c.tokens))
	roles := rolesOf(c)
	for i, t := range c.tokens {
		s, role := &styles[i], roles[i]
		switch {
		case isPunct(t, "(", "["):
			s.hugsLeft, s.hugsRight, s.aligns = role.afterOperand, true, i == 2 && c.keyed && c.startsWith("kernel")
		case isPunct(t, ")", "]", ","), isPunct(t, ":") && !role.inChoice:
			s.hugsLeft = true
		case isPunct(t, "**", "..", "."), isFraction(c.tokens, i):
			s.hugsLeft, s.hugsRight = !strings.HasSuffix(c.tokens[i-1].Value, "."), true
		case isPunct(t, "-", "+", "!"):
			s.hugsRight = !role.afterOperand
		}
	}
	tighten(c.tokens, roles, styles)
	for i, s := range styles {
		s.continues = i+1 < len(styles)
		f.styles[c.tokens[i].Pos.Offset] = s
	}
}

// role is what comes before a token in its clause.
type role struct {
	// afterOperand makes a word a keyword, since two operands never touch.
	afterOperand bool
	// inSubscript is set if the innermost bracket holds subscripts or extents, and inChoice if a ? awaits its colon.
	inSubscript, inChoice bool
}

func rolesOf(c clause) []role {
	roles := make([]role, len(c.tokens))
	subscripts, choices, afterOperand := []bool{false}, 0, c.keyed
	for i, t := range c.tokens {
		roles[i] = role{afterOperand, subscripts[len(subscripts)-1], choices > 0}
		switch {
		case isPunct(t, "(", "["):
			subscripts = append(subscripts, afterOperand && t.Value == "[")
		case isPunct(t, ")", "]"):
			subscripts = subscripts[:len(subscripts)-1]
		case isPunct(t, "?"):
			choices++
		case isPunct(t, ":") && choices > 0:
			choices--
		}
		afterOperand = t.Type != punctToken && !afterOperand || isPunct(t, ")", "]")
	}
	return roles
}

// isFraction reports whether tokens[i] is the slash of a constant such as 1/6.
func isFraction(tokens []lexer.Token, i int) bool {
	if !isPunct(tokens[i], "/") || tokens[i-1].Type != numberToken || tokens[i+1].Type != numberToken {
		return false
	}
	return (i < 2 || !isPunct(tokens[i-2], "*", "/", "%", "**")) && (i+2 == len(tokens) || !isPunct(tokens[i+2], "**"))
}

// tighten takes the spaces out of each subscript, extent and bound that is only arithmetic on names and numbers.
func tighten(tokens []lexer.Token, roles []role, styles []style) {
	start := 0
	for end := range len(tokens) + 1 {
		var after lexer.Token
		if end < len(tokens) {
			after = tokens[end]
			if after.Type != punctToken && !roles[end].afterOperand || isPunct(after, "+", "-", "*", "/", "%", "**", ".") {
				continue
			}
		}
		if 0 < start && start < end {
			before := tokens[start-1]
			closed := after.Type != punctToken || isPunct(after, ",", "]", ")")
			if closed && (isPunct(before, "..") || roles[start].inSubscript && isPunct(before, "[", ",")) ||
				isPunct(after, "..") && before.Type == identToken {
				for i := start + 1; i < end; i++ {
					styles[i].hugsLeft = true
				}
			}
		}
		start = end + 1
	}
}

func (f *formatter) write(t lexer.Token) {
	s := f.styles[t.Pos.Offset]
	if isPunct(t, "}") {
		f.blocks--
	}
	switch {
	case f.out.Len() == 0:
	case f.breaks > 0:
		f.newLine(t)
	case t.Type == commentToken:
		f.put(" ")
	case !s.hugsLeft && !f.styles[f.last.Pos.Offset].hugsRight && !isPunct(t, ";") && (f.last.Value != "{" || t.Value != "}"):
		f.put(" ")
	}
	f.put(strings.TrimRightFunc(t.Value, unicode.IsSpace))
	switch {
	case isPunct(t, "{"):
		f.blocks++
	case isPunct(t, "(", "["):
		f.open = append(f.open, bracket{indent: f.indent + indentWidth, outer: f.indent})
		if s.aligns {
			f.open[0].indent = f.column
		}
	case isPunct(t, ")", "]"):
		f.open = f.open[:len(f.open)-1]
	}
	if f.last, f.breaks = t, 0; t.Type != commentToken {
		f.code = t
	}
}

// newLine starts the line whose first token is t.
func (f *formatter) newLine(t lexer.Token) {
	f.out.WriteByte('\n')
	if f.breaks > 1 && !isPunct(f.last, "{", "(", "[") && !isPunct(t, "}", ")", "]") {
		f.out.WriteByte('\n')
	}
	f.indent = f.blocks * indentWidth
	switch code := f.styles[f.code.Pos.Offset]; {
	case isPunct(t, ")", "]"):
		f.indent = f.open[len(f.open)-1].outer
	case code.aligns: // no parameter to line up with
		f.indent += indentWidth
		f.open[0].indent = f.indent
	case len(f.open) > 0:
		f.indent = f.open[len(f.open)-1].indent
	case code.continues:
		f.indent += indentWidth
	}
	f.column = 0
	f.put(strings.Repeat(" ", min(f.indent, MaxNesting*indentWidth)))
}

func (f *formatter) put(text string) {
	f.out.WriteString(text)
	f.column += utf8.RuneCountInString(text)
}
