package codegen_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/codegen"
	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
)

var downstream = flag.Bool("downstream", false, "run TestDownstreamModule, which builds stencilc from scratch")

// TestGoFunctions runs testdata/functions_test.go on generated functions, along with their own tests.
func TestGoFunctions(t *testing.T) {
	need(t, "go", "gcc")
	t.Parallel()
	folder := t.TempDir()
	for name, source := range map[string]string{
		"_gather_linux": "kernel gather_cells(to: f32[N - 1], from: f32[N], at: i64[N - 1]) { to[i] = from[at[i]] }",
		"heat":          fixed["steps"],
	} {
		k, err := progen.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		files, err := codegen.Unit{Name: name, Kernels: []*ir.Kernel{k}}.Go("kernels", true)
		save(t, folder, files, err)
	}
	tests, err := os.ReadFile("testdata/functions_test.go")
	save(t, folder, codegen.Files{"functions_test.go": tests, "go.mod": []byte("module kernels\n\ngo 1.21\n")}, err)
	for _, cgo := range []string{"CGO_ENABLED=0", "CGO_ENABLED=1"} {
		run(t, folder, []string{cgo, "CGO_CFLAGS=-march=native"}, "go", "test", "-vet=all", "-bench=Heat", "-benchtime=1x")
	}
}

// TestDownstreamModule follows docs/generate.md in a copy of examples/ripples, with stencilc behind a git URL.
func TestDownstreamModule(t *testing.T) {
	if !*downstream {
		t.Skip("needs -downstream")
	}
	need(t, "go", "git", "gcc")
	repository, module, scratch := t.TempDir(), t.TempDir(), t.TempDir()
	downloads := filepath.Join(strings.TrimSpace(string(run(t, ".", nil, "go", "env", "GOMODCACHE"))), "cache", "download")
	env := []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/stencilc/stencilc",
		"GOPRIVATE=github.com/stencilc", "GOPROXY=file://" + downloads, "GOSUMDB=off", // other modules come from this machine's cache
		"GOMODCACHE=" + filepath.Join(scratch, "modules"), "GOFLAGS=-modcacherw -buildvcs=false", "GOBIN=" + scratch,
	}
	shell := func(folder, script string) {
		t.Helper()
		run(t, folder, env, "sh", "-ec", "exec 2>&1; "+script, "sh", repository, module, scratch)
	}
	shell("..", `git ls-files -z | xargs -0 tar -c | tar -xC "$1"; cp examples/ripples/main.go examples/*.stencil examples/ripples/*.stencil "$2"`)
	shell(repository, "git init -qb main; git add .; git -c user.name=test -c user.email=test@example.com commit -qm test")
	shell(module, "go mod init example.com/ripples; go get -tool github.com/stencilc/stencilc/cmd/stencilc@main")
	var pictures [][]byte
	for _, cgo := range []string{"1", "0"} {
		shell(module, "export CGO_ENABLED="+cgo+"; go generate; go vet; go test; go run . -steps 3; go tool stencilc gen ripples.stencil --target go --with-tests --check")
		picture, err := os.ReadFile(filepath.Join(module, "ripples.png"))
		if err != nil {
			t.Fatal(err)
		}
		pictures = append(pictures, picture)
	}
	if !bytes.Equal(pictures[0], pictures[1]) {
		t.Error("the pictures with and without cgo differ")
	}
	shell(module, `CGO_ENABLED=0 go install github.com/stencilc/stencilc/cmd/stencilc; rm -rf "$1" "$3/modules"
		export STENCILC_CACHE="$3/cache"; "$3/stencilc" check *.stencil; "$3/stencilc" run grayscott.stencil --size Y,X=32 --out v=v.npy; test -s v.npy`)
}
