package dsl_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
)

func compileText(t *testing.T, src string, o dsl.Options) (*dsl.Program, error) {
	return compile(t, "a.stencil", fstest.MapFS{"a.stencil": {Data: []byte(src)}, "lib.stencil": {Data: []byte("const J = 1")}}, o)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %.500v, want one with %q", err, part)
	}
}

func TestOptions(t *testing.T) {
	const src = `import "lib.stencil"
const J = 2
const twice = 2 * J
const w = [1]
kernel k(v: real[twice]) { v[i] = w[0] * lib.J / 3 }`
	p, err := compileText(t, src, dsl.Options{Real: ir.F32, Consts: map[string]string{"J": "1", "lib.J": "J0", "w": "[2, 3]"}})
	wantError(t, err, "--const lib.J:1:1: unknown name J0")
	if p != nil {
		t.Error("a program with errors was returned")
	}
	p, err = compileText(t, src, dsl.Options{Real: ir.F32, Consts: map[string]string{"J": "1", "lib.J": "-1/2", "w": "[2, 3]"}})
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := run(t, p.Kernels[0]); got != "v = [-0.33333334 -0.33333334]\n" {
		t.Errorf("got %s", got)
	}
	for override, want := range map[[2]string]string{
		{"j", "1"}: "no const j at file level; did you mean J?", {"J", "1 2"}: "expected the end of the value", {"J", ""}: "expected an expression",
	} {
		_, err = compileText(t, src, dsl.Options{Consts: map[string]string{override[0]: override[1]}})
		wantError(t, err, want)
	}
}

func TestKernel(t *testing.T) {
	p, err := compileText(t, "// Not this.\n\n// Smooths.\n//   Twice.\nkernel smooth() {} // Nor this.\nkernel last() {}", dsl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if k, _ := p.Kernel(""); k.Name != "last" || k.Doc != "" {
		t.Errorf("the default kernel is %s, with the comment %q", k.Name, k.Doc)
	}
	if k, _ := p.Kernel("smooth"); k.Doc != "Smooths.\n  Twice." {
		t.Errorf("the comment is %q", k.Doc)
	}
	_, err = p.Kernel("smoth")
	wantError(t, err, "did you mean smooth?")
}

func TestFilesAsSaved(t *testing.T) {
	const clean = "// é\nkernel k(a: f64[N]) {\n    a[i] = 2 *\n        a[i]\n}\n"
	for _, saved := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r"),
		strings.ReplaceAll(clean, "    ", "\u00a0\t"),
		strings.TrimSpace(clean),
	} {
		if got, err := dsl.Format("a.stencil", []byte(saved)); string(got) != clean {
			t.Errorf("%q gave %q, %v", saved, got, err)
		}
	}
	for _, saved := range []string{"\xff\xfek\x00", "// \xe9\n"} {
		_, err := compileText(t, saved, dsl.Options{})
		wantError(t, err, "save it as UTF-8")
	}
}

// chain repeats a line n times, each with its number and the one before.
func chain(line string, n int) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, line+"\n", i, i-1)
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	inKernel := func(body string) string { return "kernel k(a: f64[N]) {\n" + body + "\n}" }
	for want, src := range map[string]string{
		"larger than 2 MiB":          strings.Repeat("// padding\n", 200_000),
		"expression is nested more":  inKernel("a[i] = " + strings.Repeat("-(", 200) + "1" + strings.Repeat(")", 200)),
		"blocks are nested more":     inKernel(strings.Repeat("if true {", 300) + strings.Repeat("}", 300)),
		"depend on one another":      inKernel("a[" + strings.Repeat("i + ", 30_000) + "i] = 0"),
		"each other more than 200":   "func f0(x) = x\n" + chain("func f%d(x) = f%d(x)", 210),
		"expands to more than":       "func f0(x) = x\n" + chain("func f%d(x) = f%d(f%[2]d(x))", 60),
		"1048576 operations":         "const t0 = [1]\n" + chain("const t%d = [t%d, t%[2]d]", 60),
		"more than 1000 indices":     "func f0(a) = sum(a[i] for i)\n" + chain("func f%d(a) = f%d(a) + f%[2]d(a)", 10),
		"has more than 65536":        inKernel("forall i { let g[p in 0..1000, q in 0..1000] = p; a[i] = 0 }"),
		"this number has more than ": "const c = " + strings.Repeat("9", 2000),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := compileText(t, src, dsl.Options{})
			wantError(t, err, want)
		})
	}
	_, err := dsl.Compile("a.stencil", func(string) ([]byte, error) { return []byte(`import "deeper/a.stencil"`), nil }, dsl.Options{})
	wantError(t, err, "more than 200 files")
}

func TestSharedExamples(t *testing.T) {
	root := os.Getenv("STENCILC_TESTDATA")
	if root == "" {
		t.Skip("STENCILC_TESTDATA is not set")
	}
	paths, _ := filepath.Glob(filepath.Join(root, "examples", "*.stencil"))
	if len(paths) == 0 {
		t.Fatal("no examples in", root)
	}
	for _, path := range paths {
		src, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := compileText(t, string(src), dsl.Options{}); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		if got, _ := dsl.Format(path, src); !bytes.Equal(got, src) {
			t.Errorf("formatting changed %s to:\n%s", path, got)
		}
	}
}

// FuzzCompile checks that any text gives diagnostics or valid IR, and that formatting is stable and keeps that IR.
func FuzzCompile(f *testing.F) {
	for topic := range outcomes {
		archive, _ := readArchive(f, filepath.Join("testdata", topic+".txtar"))
		for _, file := range archive.Files {
			if strings.HasSuffix(file.Name, ".stencil") {
				f.Add(string(file.Data))
			}
		}
	}
	listing := func(t *testing.T, src string) string {
		p, err := compileText(t, src, dsl.Options{})
		if list, ok := errors.AsType[dsl.Diagnostics](err); ok && len(list) > 0 && list.Error() != "" {
			return "refused"
		} else if err != nil {
			t.Fatalf("the error is no diagnostic: %v", err)
		}
		return fmt.Sprint(p.Kernels)
	}
	f.Fuzz(func(t *testing.T, src string) {
		before := listing(t, src)
		once, err := dsl.Format("a.stencil", []byte(src))
		if err != nil {
			return
		}
		if twice, err := dsl.Format("a.stencil", once); !bytes.Equal(once, twice) {
			t.Errorf("formatting gave\n%s\nand then (%v)\n%s", once, err, twice)
		}
		if after := listing(t, string(once)); after != before {
			t.Errorf("formatting changed\n%s\nto\n%s", before, after)
		}
	})
}

func BenchmarkCompile(b *testing.B) {
	src := []byte(`func laplace(u, z, y, x) = fd(u[z, y, x], z, 2, 8) + fd(u[z, y, x], y, 2, 8) + fd(u[z, y, x], x, 2, 8)
kernel k(u: f32[Z, Y, X], steps: i64) { repeat steps { u[z, y, x] = u[z, y, x] + 0.1 * laplace(u, z, y, x) } }`)
	for b.Loop() {
		if _, err := dsl.Compile("a.stencil", func(string) ([]byte, error) { return src, nil }, dsl.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
