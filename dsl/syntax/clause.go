package syntax

import (
	"fmt"
	"slices"

	"github.com/alecthomas/participle/v2/lexer"
)

// clause is a statement without its block, and without comments and line ends.
type clause struct {
	tokens []lexer.Token
	// end is the brace, semicolon, line end or EOF that follows.
	end lexer.Token
	// keyed is set, once it is parsed, if the first token is a keyword.
	keyed bool
	// flaw, if set, is why the tokens need not be parsed.
	flaw *Error
}

func (c clause) opensBlock() bool { return isPunct(c.end, "{") }

// startsWith reports whether the first token is word.
func (c clause) startsWith(word string) bool { return len(c.tokens) > 0 && c.tokens[0].Value == word }

// keyword returns the keyword that c starts with. A word is not one where it can name a field or a kernel.
func (c clause) keyword(inFunc bool) string {
	word := c.tokens[0].Value
	named := len(c.tokens) > 1 && isPunct(c.tokens[1], "[", "(", ".", "=")
	if _, ok := forms[word]; ok && (!named || c.opensBlock() || inFunc && word == "return") {
		return word
	}
	return ""
}

func isBlank(t lexer.Token) bool { return t.Type == newlineToken || t.Type == commentToken }

// skipBlanks returns tokens from the first that is not a comment or a line end.
func skipBlanks(tokens []lexer.Token) []lexer.Token {
	return tokens[slices.IndexFunc(tokens, func(t lexer.Token) bool { return !isBlank(t) }):]
}

// cut returns the first clause of tokens, and the tokens from its end on.
func cut(tokens []lexer.Token) (clause, []lexer.Token) {
	var c clause
	var open []lexer.Token
	// An unclosed bracket costs only the line that it is in, which ends at lineEnd with firstLine.
	var firstLine clause
	lineEnd := 0
	for i := 0; ; i++ {
		t := tokens[i]
		endsLine := t.Type == newlineToken && len(c.tokens) > 0 && !continuesLine(c.tokens[len(c.tokens)-1])
		switch {
		case t.EOF() || isPunct(t, "{", "}", ";"):
			if len(open) > 0 {
				if lineEnd > 0 {
					c, i = firstLine, lineEnd
				}
				c.fail(open[0].Pos, "this %s is never closed", open[0].Value)
			}
			c.end = tokens[i]
			return c, tokens[i:]
		case endsLine && len(open) == 0:
			rest := tokens[i:]
			if next := skipBlanks(rest); isPunct(next[0], "{") {
				rest = next
			}
			c.end = rest[0]
			return c, rest
		case endsLine && lineEnd == 0:
			firstLine, lineEnd = c, i
		case !isBlank(t):
			open = c.add(t, open)
		}
	}
}

var closers = map[string]string{"(": ")", "[": "]"}

// add appends t to c, and returns the brackets that are open after it.
func (c *clause) add(t lexer.Token, open []lexer.Token) []lexer.Token {
	c.tokens = append(c.tokens, t)
	switch {
	case t.Type == invalidToken:
		c.fail(t.Pos, "%s", t.Value)
	case isPunct(t, "(", "["):
		return append(open, t)
	case isPunct(t, ")", "]") && len(open) == 0:
		c.fail(t.Pos, "this %s closes nothing", t.Value)
	case isPunct(t, ")", "]"):
		last := open[len(open)-1]
		if closers[last.Value] != t.Value {
			c.fail(last.Pos, "this %s meets a %s before its %s", last.Value, t.Value, closers[last.Value])
		}
		return open[:len(open)-1]
	}
	return open
}

func (c *clause) fail(pos Pos, format string, args ...any) {
	if c.flaw == nil {
		c.flaw = &Error{pos, fmt.Sprintf(format, args...)}
	}
}
