package lsp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/model"
)

func (s *server) publish(call *glsp.Context, d *document) {
	list := make([]protocol.Diagnostic, len(d.mistakes))
	for i, mistake := range d.mistakes {
		list[i] = s.diagnostic(d, mistake)
	}
	call.Notify(protocol.ServerTextDocumentPublishDiagnostics, protocol.PublishDiagnosticsParams{URI: d.uri, Diagnostics: list})
}

// diagnostic places a mistake in d. One in another file goes to the call that leads there, or else to the top.
func (s *server) diagnostic(d *document, mistake dsl.Diagnostic) protocol.Diagnostic {
	result := protocol.Diagnostic{Severity: new(protocol.DiagnosticSeverityError), Source: new("stencilc"), Message: mistake.Message}
	if mistake.Pos.Line == 0 {
		return result
	}
	if mistake.Pos.File != d.path {
		result.Message = mistake.Pos.String() + ": " + mistake.Message
	}
	places := append([]ir.Pos{mistake.Pos}, mistake.Calls...)
	shown := slices.IndexFunc(places, func(p ir.Pos) bool { return p.File == d.path })
	for i, pos := range places {
		related := protocol.DiagnosticRelatedInformation{Location: s.location(pos), Message: "called from here"}
		if i == 0 {
			related.Message = "the error is here"
		}
		if i == shown {
			result.Range = related.Location.Range
		} else {
			result.RelatedInformation = append(result.RelatedInformation, related)
		}
	}
	return result
}

// format replaces the whole text. It leaves one with syntax errors alone, which the diagnostics already show.
func (s *server) format(_ *glsp.Context, p *protocol.DocumentFormattingParams) ([]protocol.TextEdit, error) {
	d, err := s.document(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	text := syntax.Text([]byte(d.text))
	if formatted, err := dsl.Format(d.path, []byte(text)); err == nil && string(formatted) != text {
		last := strings.Count(text, "\n")
		end := protocol.Position{Line: protocol.UInteger(last), Character: units([]rune(d.text[strings.LastIndexAny(d.text, "\r\n")+1:]))}
		return []protocol.TextEdit{{Range: protocol.Range{End: end}, NewText: string(formatted)}}, nil
	}
	return nil, nil
}

func (s *server) definition(_ *glsp.Context, p *protocol.DefinitionParams) (any, error) {
	d, err := s.document(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	if declared, ok := d.program.Definition(d.wordAt(p.Position)); ok {
		return s.location(declared), nil
	}
	return nil, nil
}

func (s *server) hover(_ *glsp.Context, p *protocol.HoverParams) (*protocol.Hover, error) {
	d, err := s.document(p.TextDocument.URI)
	if err != nil {
		return nil, err
	}
	statement, found := d.program.StatementAt(d.wordAt(p.Position))
	if !found {
		return nil, nil
	}
	var lines, parts []string
	for _, r := range statement.Ranges() {
		lines = append(lines, r.Text)
	}
	if lines != nil {
		parts = append(parts, "```stencil\n"+strings.Join(slices.Compact(lines), "\n")+"\n```")
	}
	if sweep, ok := statement.IR.(*ir.Sweep); ok && d.mistakes == nil {
		parts = append(parts, s.costs(statement.Kernel, sweep)...)
	}
	if parts == nil {
		return nil, nil
	}
	return &protocol.Hover{Contents: protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: strings.Join(parts, "\n\n")}}, nil
}

// costs describes what the model says of a sweep of k, in paragraphs.
func (s *server) costs(k *ir.Kernel, sweep *ir.Sweep) []string {
	summaries := model.Summarise(k, s.Machine)
	i := slices.IndexFunc(summaries, func(sum model.Summary) bool { return sum.Pos == sweep.Pos })
	if i < 0 {
		return nil
	}
	sum := summaries[i]
	parts := []string{fmt.Sprintf("Per cell: %.4g flops and %.4g bytes of memory traffic.", sum.Flops, sum.Bytes)}
	if sum.Bottleneck != "" {
		parts = append(parts, fmt.Sprintf("Bottleneck: **%s**, at about %.0f million cells a second on a large grid, one sweep at a time.", sum.Bottleneck, sum.MLUPS))
	}
	return parts
}
