package lsp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/sourcegraph/jsonrpc2"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/lsp"
	"github.com/stencilc/stencilc/machines"
)

// editor is the client's end of a session.
type editor struct {
	*testing.T
	conn      *jsonrpc2.Conn
	dir       string
	published map[string][]protocol.Diagnostic
	served    chan error
}

type object = map[string]any

func start(t *testing.T) *editor {
	client, server := net.Pipe()
	e := &editor{T: t, dir: filepath.Join(t.TempDir(), "my files"), published: map[string][]protocol.Diagnostic{}, served: make(chan error, 1)}
	if err := os.Mkdir(e.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	go func() { e.served <- lsp.Serve(t.Context(), server, lsp.Options{Machine: machines.EstimateCPU()}) }()
	e.conn = jsonrpc2.NewConn(t.Context(), jsonrpc2.NewBufferedStream(client, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(func(_ context.Context, _ *jsonrpc2.Conn, r *jsonrpc2.Request) (any, error) {
			var p protocol.PublishDiagnosticsParams
			err := json.Unmarshal(*r.Params, &p)
			e.published[p.URI] = p.Diagnostics
			return nil, err
		}))
	var hello struct{ Capabilities object }
	e.call("initialize", object{"capabilities": object{}}, &hello)
	for _, feature := range []string{"hoverProvider", "definitionProvider", "documentFormattingProvider"} {
		if hello.Capabilities[feature] != true {
			t.Errorf("the server does not offer %s", feature)
		}
	}
	e.notify("initialized", object{})
	return e
}

func (e *editor) call(method string, params, result any) {
	e.Helper()
	if err := e.conn.Call(e.Context(), method, params, result); err != nil {
		e.Fatal(method, err)
	}
}

func (e *editor) notify(method string, params any) {
	e.Helper()
	if err := e.conn.Notify(e.Context(), method, params); err != nil {
		e.Fatal(method, err)
	}
}

func (e *editor) uri(name string) string {
	return (&url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(e.dir), name)}).String()
}

func (e *editor) open(name, text string) {
	e.notify("textDocument/didOpen", object{"textDocument": object{"uri": e.uri(name), "text": text}})
}

func (e *editor) at(name string, line, character int) object {
	return object{"textDocument": object{"uri": e.uri(name)}, "position": object{"line": line, "character": character}}
}

func spell(r protocol.Range) string {
	return fmt.Sprintf("%d:%d-%d:%d", r.Start.Line, r.Start.Character, r.End.Line, r.End.Character)
}

func (e *editor) wantDiagnostics(name string, want ...string) {
	e.Helper()
	// The answer to a request comes after all that was published before it.
	err := e.conn.Call(e.Context(), "unknown/method", nil, nil)
	if refusal, ok := errors.AsType[*jsonrpc2.Error](err); !ok || refusal.Code != jsonrpc2.CodeMethodNotFound {
		e.Fatalf("an unknown method gave %v", err)
	}
	var got []string
	for _, d := range e.published[e.uri(name)] {
		got = append(got, spell(d.Range)+" "+strings.TrimPrefix(d.Message, filepath.ToSlash(e.dir)))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		e.Errorf("diagnostics of %s (-want +got):\n%s", name, diff)
	}
}

func TestDiagnosticsFollowEdits(t *testing.T) {
	e := start(t)
	e.open("a.stencil", "kernel k(𝑢: f64[N], alpha: f64) {\r\n  𝑢[i] = alpah\r\n}")
	e.wantDiagnostics("a.stencil", "1:10-1:15 unknown name alpah; did you mean alpha?")

	e.open("lib.stencil", "func first(u) = u[0, 0]")
	e.notify("textDocument/didChange", object{
		"textDocument":   object{"uri": e.uri("a.stencil")},
		"contentChanges": []object{{"text": "import \"lib.stencil\"\nkernel k(a: f64[N]) { a[i] = lib.first(a) }"}},
	})
	e.wantDiagnostics("a.stencil", "1:29-1:32 /lib.stencil:1:17: a has 1 axis, but is given 2 subscripts")

	e.open("lib.stencil", "func first(u) = u[0]")
	e.wantDiagnostics("a.stencil")
}

func TestDefinition(t *testing.T) {
	e := start(t)
	if err := os.WriteFile(filepath.Join(e.dir, "lib.stencil"), []byte("\nfunc twice(x) = 2 * x"), 0o644); err != nil {
		t.Fatal(err)
	}
	e.open("a.stencil", "import \"lib.stencil\"\nkernel k(𝑢: f64[N]) {\n  𝑢[i] = lib.twice(𝑢[i]) + pi + broken\n}")
	for character, want := range map[int]string{
		16: e.uri("lib.stencil") + " 1:5-1:10",
		20: e.uri("a.stencil") + " 1:9-1:11",
		23: e.uri("a.stencil") + " 2:5-2:6",
		29: " 0:0-0:0", 999: " 0:0-0:0",
	} {
		var found protocol.Location
		e.call("textDocument/definition", e.at("a.stencil", 2, character), &found)
		if got := found.URI + " " + spell(found.Range); got != want {
			t.Errorf("at character %d: got %s, want %s", character, got, want)
		}
	}
}

func TestHover(t *testing.T) {
	e := start(t)
	e.open("a.stencil", `kernel k(a, b: f64[Y, X], steps: i64 = 3) {
    repeat steps {
        forall y, x {
            b[y, x] = 0.25 * (a[y-1, x] + a[y+1, x] + a[y, x-1] + a[y, x+1])
        }
    }
}`)
	var hover struct{ Contents protocol.MarkupContent }
	e.call("textDocument/hover", e.at("a.stencil", 3, 20), &hover)
	for _, want := range []string{"y in 1..Y-1, x in 1..X-1", "4 flops", "24 bytes", "**memory bandwidth**"} {
		if !strings.Contains(hover.Contents.Value, want) {
			t.Errorf("the hover lacks %q:\n%s", want, hover.Contents.Value)
		}
	}
	var nothing any
	if e.call("textDocument/hover", e.at("a.stencil", 1, 6), &nothing); nothing != nil {
		t.Errorf("the hover of a repeat is %v", nothing)
	}
}

func TestFormatting(t *testing.T) {
	e := start(t)
	for text, want := range map[string]string{"const a=1\r\nconst 𝑢=2": "0:0-1:10 const a = 1\nconst 𝑢 = 2\n", "const a = 1\r\n": "", "const =": ""} {
		e.open("a.stencil", text)
		var edits []protocol.TextEdit
		e.call("textDocument/formatting", object{"textDocument": object{"uri": e.uri("a.stencil")}}, &edits)
		got := ""
		for _, edit := range edits {
			got += spell(edit.Range) + " " + edit.NewText
		}
		if got != want {
			t.Errorf("formatting %q gave %q, want %q", text, got, want)
		}
	}
}

func TestExit(t *testing.T) {
	for _, orderly := range []bool{true, false} {
		e := start(t)
		if orderly {
			e.call("shutdown", nil, nil)
		}
		e.notify("exit", nil)
		if err := <-e.served; (err == nil) != orderly {
			t.Errorf("with shutdown %t, Serve returned %v", orderly, err)
		}
	}
}

func TestGrammarHasEveryBuiltin(t *testing.T) {
	text, err := os.ReadFile("../editors/vscode/syntaxes/stencil.tmLanguage.json")
	if err != nil || !json.Valid(text) {
		t.Fatalf("the grammar is not JSON: %v", err)
	}
	for _, names := range [][]string{dsl.Builtins(), dsl.Types()} {
		if want := "(" + strings.Join(names, "|") + ")"; !strings.Contains(string(text), want) {
			t.Errorf("the grammar lacks %s", want)
		}
	}
}
