package golang

import (
	"go/token"
	"go/types"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stencilc/stencilc/codegen/internal/scope"
)

// ownNames are the packages that generated functions use, and their fixed variables.
var ownNames = []string{"atomic", "errors", "math", "unsafe", "ctx", "team", "err", "depth", "kept"}

// safeName returns name, or one like it that is free in generated Go.
func safeName(name string) string {
	name = scope.Word(name)
	switch {
	case token.IsKeyword(name) || types.Universe.Lookup(name) != nil || slices.Contains(ownNames, name):
		return name + "_"
	case !token.IsIdentifier(name) || name == "_" || strings.HasPrefix(name, "stencil") || strings.HasPrefix(name, "errStencil"):
		return "v" + name
	}
	return name
}

// camel joins the words of name, each with a capital: red_black gives RedBlack.
func camel(name string) string {
	var joined strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		first, size := utf8.DecodeRuneInString(word)
		joined.WriteString(string(unicode.ToUpper(first)) + word[size:])
	}
	return joined.String()
}

// exported returns the name of a kernel's function.
func exported(kernel string) string {
	if name := camel(kernel); token.IsExported(name) && name != "C" { // cgo takes that one for itself
		return name
	}
	return "X" + camel(kernel)
}
