package lsp

import (
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf16"

	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
)

// document is a file as the editor has it, with the result of its last check.
type document struct {
	uri        protocol.DocumentUri
	path, text string
	program    *dsl.Program
	mistakes   dsl.Diagnostics
}

// pathOf returns the path of a file's URI, with slashes. Any other URI, such as that of a new buffer, stands for itself.
func pathOf(uri protocol.DocumentUri) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return uri
	}
	if drive := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(drive) != "" {
		return path.Clean(drive)
	}
	return path.Clean(u.Path)
}

func (s *server) uriOf(file string) protocol.DocumentUri {
	if d := s.openAt(file); d != nil {
		return d.uri
	}
	return (&url.URL{Scheme: "file", Path: path.Join("/", file)}).String()
}

// The compiler counts lines and characters from 1. The protocol counts from 0, and in UTF-16 units.

// lineOf returns the characters of a line of text, counted from 0.
func lineOf(text []byte, line int) []rune {
	lines := strings.Split(syntax.Text(text), "\n")
	return []rune(lines[max(0, min(line, len(lines)-1))])
}

func units(chars []rune) protocol.UInteger { return protocol.UInteger(len(utf16.Encode(chars))) }

// wordAt returns the start of the name that touches p, or p's own place if none does.
func (d *document) wordAt(p protocol.Position) ir.Pos {
	chars := lineOf([]byte(d.text), int(p.Line))
	encoded := utf16.Encode(chars)
	start, _ := syntax.NameAround(chars, len(utf16.Decode(encoded[:min(int(p.Character), len(encoded))])))
	return ir.Pos{File: d.path, Line: int(p.Line) + 1, Col: start + 1}
}

// location covers the name, or else the one character, that starts at pos.
func (s *server) location(pos ir.Pos) protocol.Location {
	text, _ := s.read(pos.File) // a file that has gone has no columns
	chars := lineOf(text, pos.Line-1)
	start := min(pos.Col-1, len(chars))
	_, end := syntax.NameAround(chars, start)
	end = min(max(end, start+1), len(chars))
	line := protocol.UInteger(pos.Line - 1)
	return protocol.Location{URI: s.uriOf(pos.File), Range: protocol.Range{
		Start: protocol.Position{Line: line, Character: units(chars[:start])},
		End:   protocol.Position{Line: line, Character: units(chars[:end])},
	}}
}
