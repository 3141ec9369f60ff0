package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

// Pos is a place in a source text.
type Pos = lexer.Position

// The kinds of token.
const (
	identToken lexer.TokenType = lexer.EOF - 1 - iota
	numberToken
	stringToken
	punctToken
	newlineToken
	commentToken
	invalidToken // its Value says what is wrong
)

// punctuation lists longer spellings before their prefixes.
var punctuation = strings.Fields("** .. += -= == != <= >= << >> && || + - * / % & | ! < > = ? : , ; . ( ) [ ] { }")

// foreign explains spellings that other languages have.
var foreign = [][2]string{
	{"^", "there is no ^; write ** for a power, or xor(a, b) for exclusive or"},
	{"~", "there is no ~; write ! for a condition, or xor to flip bits"},
	{"#", "comments start with //, not with #"},
	{"/*", "comments start with // and end with their line"},
	{"*=", "there is no *=; write a[i] = a[i] * b"},
	{"/=", "there is no /=; write a[i] = a[i] / b"},
	{":=", "there is no :=; write let name = value"},
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text returns src without a byte-order mark and with Unix line ends. Positions refer to this text.
func Text(src []byte) string {
	return lineEnds.Replace(strings.TrimPrefix(string(src), "\ufeff"))
}

// scan splits text into tokens, the last of which is EOF.
func scan(name, text string) []lexer.Token {
	var tokens []lexer.Token
	pos := Pos{Filename: name, Line: 1, Column: 1}
	for {
		rest := text[pos.Offset:]
		pos.Advance(rest[:span(rest, func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })])
		if rest = text[pos.Offset:]; rest == "" {
			return append(tokens, lexer.EOFToken(pos))
		}
		kind, n, problem := nextToken(rest)
		token := lexer.Token{Type: kind, Value: rest[:n], Pos: pos}
		if kind == invalidToken {
			token.Value = problem
		}
		tokens = append(tokens, token)
		pos.Advance(rest[:n])
	}
}

// nextToken returns the kind and length of the token that starts s, and what is wrong with an invalid one.
func nextToken(s string) (kind lexer.TokenType, n int, problem string) {
	r, width := utf8.DecodeRuneInString(s)
	switch {
	case r == '\n':
		return newlineToken, 1, ""
	case strings.HasPrefix(s, "//"):
		return commentToken, span(s, func(r rune) bool { return r != '\n' }), ""
	case startsName(r):
		return identToken, span(s, continuesName), ""
	case isDigit(r), r == '.' && len(s) > 1 && isDigit(rune(s[1])):
		return numberToken, numberLength(s), ""
	case r == '"':
		n = 1 + span(s[1:], func(r rune) bool { return r != '"' && r != '\n' })
		if !strings.HasPrefix(s[n:], `"`) {
			return invalidToken, n, "this quotation mark is never closed"
		}
		return stringToken, n + 1, ""
	}
	for _, f := range foreign {
		if strings.HasPrefix(s, f[0]) {
			return invalidToken, len(f[0]), f[1]
		}
	}
	for _, p := range punctuation {
		if strings.HasPrefix(s, p) {
			return punctToken, len(p), ""
		}
	}
	return invalidToken, width, fmt.Sprintf("unexpected character %#U", r)
}

// numberLength takes in any letters that touch the number, so that 2x is one malformed token.
func numberLength(s string) int {
	n := span(s, continuesName)
	if strings.HasPrefix(s[n:], ".") && !strings.HasPrefix(s[n:], "..") {
		n += 1 + span(s[n+1:], continuesName)
	}
	exponent := strings.ContainsRune("eE", rune(s[n-1])) && !strings.ContainsAny(s[:n], "xX")
	if exponent && n < len(s) && (s[n] == '+' || s[n] == '-') {
		n += 1 + span(s[n+1:], continuesName)
	}
	return n
}

// span is the length of the prefix of s whose characters satisfy in.
func span(s string, in func(rune) bool) int { return len(s) - len(strings.TrimLeftFunc(s, in)) }

func isDigit(r rune) bool       { return '0' <= r && r <= '9' }
func startsName(r rune) bool    { return r == '_' || unicode.IsLetter(r) }
func continuesName(r rune) bool { return startsName(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// IsName reports whether s is spelled as a name.
func IsName(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return startsName(r) && span(s, continuesName) == len(s)
}

// NameAround returns where the name that touches chars[at] starts and ends. The two are equal if none does.
func NameAround(chars []rune, at int) (start, end int) {
	start, end = at, at
	for start > 0 && continuesName(chars[start-1]) {
		start--
	}
	for end < len(chars) && continuesName(chars[end]) {
		end++
	}
	return start, end
}

// isPunct reports whether t is one of the given marks.
func isPunct(t lexer.Token, marks ...string) bool {
	return t.Type == punctToken && slices.Contains(marks, t.Value)
}

// continuesLine reports whether a line that ends with t goes on.
func continuesLine(t lexer.Token) bool {
	return t.Type == punctToken && !isPunct(t, ")", "]", "{", "}", ";")
}
