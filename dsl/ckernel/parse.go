package ckernel

import (
	"errors"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/stencilc/stencilc/dsl/syntax"
)

// Limits on a kernel file, which bound the parser's recursion and the time of the dependence tests.
const (
	maxSourceBytes = 256 << 10
	maxBranches    = 1000 // for, if and ?: together
	maxLoopDepth   = 16
)

func start(name string) lexer.Position { return lexer.Position{Filename: name, Line: 1, Column: 1} }

func (c *checker) parse(name string) *file {
	switch {
	case len(c.text) > maxSourceBytes:
		c.fail(start(name), "a C kernel has at most %d KiB", maxSourceBytes>>10)
	case strings.ContainsRune(c.text, 0):
		c.fail(start(name), "the file is not UTF-8 text; save it as UTF-8")
	}
	all, err := parser().Lex(name, strings.NewReader(c.text))
	var f *file
	if err == nil {
		c.screen(all)
		f, err = parser().ParseString(name, c.text)
	}
	if unexpected, ok := errors.AsType[*participle.UnexpectedTokenError](err); ok {
		c.explain(unexpected)
	} else if other, ok := errors.AsType[participle.Error](err); ok {
		c.fail(other.Position(), "%s", other.Message())
	}
	return f
}

// screen refuses input that is too deeply nested to parse.
func (c *checker) screen(all []lexer.Token) {
	kinds := parser().Lexer().Symbols()
	depth, branches, sinceOperand := 0, 0, 0
	for _, t := range all {
		switch t.Value {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		case "for", "if", "?":
			branches++
		}
		if t.Type == kinds["Name"] || t.Type == kinds["Number"] || t.Value == ";" {
			sinceOperand = 0
		} else if t.Type != kinds["Space"] {
			sinceOperand++
		}
		switch {
		case depth > syntax.MaxNesting || sinceOperand > 2*syntax.MaxNesting:
			c.fail(t.Pos, "brackets or operators are nested more than %d deep", syntax.MaxNesting)
		case branches > maxBranches:
			c.fail(t.Pos, "a C kernel has at most %d loops and conditions", maxBranches)
		}
	}
}

// hints says what to do about the parts of C that a kernel cannot use.
var hints = map[string]string{
	"/*":       "this comment is never closed",
	"#":        "the only directives are #pragma, #include and #define of a number",
	"*":        "a kernel has no pointers; declare an array, as in double a[N];",
	"while":    "write a for loop with a counter",
	"do":       "write a for loop with a counter",
	"break":    "a loop runs to its limit; use if",
	"continue": "use if",
	"switch":   "use if",
	"void":     "a kernel file holds only declarations and loops, with no function around them",
	"return":   "a kernel file holds only declarations and loops, with no function around them",
}

func (c *checker) explain(e *participle.UnexpectedTokenError) {
	t := e.Unexpected
	found := "did not expect " + t.Value + " here"
	if t.EOF() {
		found = "the file ends too soon"
	}
	if hint, ok := hints[t.Value]; ok {
		c.fail(t.Pos, "%s; %s", found, hint)
	}
	// The parser lists what may follow in its own notation, of which only a leading token means anything to a user.
	if _, rest, ok := strings.Cut(e.Message(), `(expected "`); ok {
		wanted, _, _ := strings.Cut(rest, `"`)
		c.fail(t.Pos, "%s; is a %s missing?", found, wanted)
	}
	c.fail(t.Pos, "%s", found)
}
