// Package lsp is the language server for .stencil files: diagnostics, formatting, definitions and hovers.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/machines"
)

// Options says how programs are checked and modelled.
type Options struct {
	Compile dsl.Options
	// Machine is the one for which hovers predict a bottleneck.
	Machine *machines.Machine
	Version string
}

// server handles one message at a time.
type server struct {
	Options
	handler protocol.Handler
	open    map[protocol.DocumentUri]*document
	// exitErr is what Serve returns.
	exitErr error
}

// Serve answers one editor over stream, until that ends, the editor says exit, or ctx ends.
func Serve(ctx context.Context, stream io.ReadWriteCloser, o Options) error {
	s := &server{Options: o, open: map[protocol.DocumentUri]*document{}}
	s.handler = protocol.Handler{
		Initialize:             s.initialize,
		Initialized:            func(*glsp.Context, *protocol.InitializedParams) error { return nil },
		Shutdown:               func(*glsp.Context) error { return nil },
		TextDocumentDidOpen:    s.didOpen,
		TextDocumentDidChange:  s.didChange,
		TextDocumentDidSave:    s.didSave,
		TextDocumentDidClose:   s.didClose,
		TextDocumentFormatting: s.format,
		TextDocumentDefinition: s.definition,
		TextDocumentHover:      s.hover,
	}
	// glsp's own server would link an HTTP stack into every command, for transports that we do not offer.
	conn := jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(stream, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(s.handle).SuppressErrClosed())
	defer conn.Close()
	select {
	case <-conn.DisconnectNotify():
		return s.exitErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: fmt.Sprint("internal error: ", cause)}
		}
	}()
	if request.Method == protocol.MethodExit {
		if s.handler.IsInitialized() {
			s.exitErr = errors.New("the editor said exit without shutdown")
		}
		return nil, conn.Close()
	}
	call := glsp.Context{Method: request.Method, Notify: func(method string, params any) {
		_ = conn.Notify(ctx, method, params) // a broken stream ends Serve
	}}
	if request.Params != nil {
		call.Params = *request.Params
	}
	result, known, wellFormed, err := s.handler.Handle(&call)
	switch {
	case !known && request.Notif:
		return nil, nil
	case !known:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "unsupported method " + request.Method}
	case !wellFormed:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: fmt.Sprint(err)}
	case err != nil:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: err.Error()}
	}
	return result, nil
}

func (s *server) initialize(*glsp.Context, *protocol.InitializeParams) (any, error) {
	capabilities := s.handler.CreateServerCapabilities()
	capabilities.TextDocumentSync.(*protocol.TextDocumentSyncOptions).Change = new(protocol.TextDocumentSyncKindFull)
	return protocol.InitializeResult{
		Capabilities: capabilities,
		ServerInfo:   &protocol.InitializeResultServerInfo{Name: "stencilc", Version: &s.Version},
	}, nil
}

func (s *server) didOpen(call *glsp.Context, p *protocol.DidOpenTextDocumentParams) error {
	s.open[p.TextDocument.URI] = &document{uri: p.TextDocument.URI, path: pathOf(p.TextDocument.URI), text: p.TextDocument.Text}
	s.checkAll(call)
	return nil
}

func (s *server) didChange(call *glsp.Context, p *protocol.DidChangeTextDocumentParams) error {
	d, err := s.document(p.TextDocument.URI)
	if err != nil {
		return err
	}
	for _, change := range p.ContentChanges {
		whole, ok := change.(protocol.TextDocumentContentChangeEventWhole)
		if !ok {
			return errors.New("this server takes only whole texts as changes")
		}
		d.text = whole.Text
	}
	s.checkAll(call)
	return nil
}

func (s *server) didSave(call *glsp.Context, _ *protocol.DidSaveTextDocumentParams) error {
	s.checkAll(call)
	return nil
}

func (s *server) didClose(call *glsp.Context, p *protocol.DidCloseTextDocumentParams) error {
	delete(s.open, p.TextDocument.URI)
	s.publish(call, &document{uri: p.TextDocument.URI})
	s.checkAll(call)
	return nil
}

func (s *server) document(uri protocol.DocumentUri) (*document, error) {
	if d := s.open[uri]; d != nil {
		return d, nil
	}
	return nil, fmt.Errorf("%s is not open", uri)
}

// checkAll checks every open document, since any may import the one that changed.
func (s *server) checkAll(call *glsp.Context) {
	for _, uri := range slices.Sorted(maps.Keys(s.open)) {
		d := s.open[uri]
		var err error
		d.program, err = dsl.Inspect(d.path, s.read, s.Compile)
		d.mistakes, _ = errors.AsType[dsl.Diagnostics](err)
		s.publish(call, d)
	}
}

// openAt returns the open document at path, or nil.
func (s *server) openAt(path string) *document {
	for _, d := range s.open {
		if d.path == path {
			return d
		}
	}
	return nil
}

// read prefers the editor's text, which may not be saved yet, to the file's.
func (s *server) read(path string) ([]byte, error) {
	if d := s.openAt(path); d != nil {
		return []byte(d.text), nil
	}
	return dsl.ReadFile(path)
}
