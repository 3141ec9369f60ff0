package ckernel

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
)

func cases(t testing.TB, name string) []txtar.File {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	return archive.Files
}

func compile(t testing.TB, name string, src []byte) *ir.Kernel {
	t.Helper()
	k, err := Compile(name, src)
	if err == nil {
		err = ir.Verify(k)
	}
	if err != nil {
		t.Fatal(err)
	}
	return k
}

// outline is a kernel without its expressions.
func outline(k *ir.Kernel) string {
	var names []string
	for _, p := range k.Params {
		names = append(names, p.Name())
	}
	names = append(names, "|")
	for _, size := range k.Sizes {
		names = append(names, size.Name)
	}
	return fmt.Sprintf("(%s) %s", strings.Join(names, " "), outlineOf(k.Body))
}

func outlineOf(body []ir.Stmt) string {
	var words []string
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Declare:
			words = append(words, "var", s.Field.Name)
		case *ir.Assert:
			words = append(words, "assert")
		case *ir.If:
			words = append(words, "if {"+outlineOf(s.Then)+"}")
		case *ir.Repeat:
			words = append(words, "repeat", s.Index.Name, "{"+outlineOf(s.Body)+"}")
		case *ir.Sweep:
			words = append(words, "sweep")
			for _, r := range s.Ranges {
				words = append(words, r.Index.Name)
			}
			var stores []string
			for _, st := range s.Stores {
				stores = append(stores, st.Field.Name+map[bool]string{false: "=", true: "+="}[st.Accumulate])
			}
			words = append(words, "{"+strings.Join(stores, " ")+"}")
		}
	}
	return strings.Join(words, " ")
}

func TestLoopsBecomeSweepsOnlyIfIndependent(t *testing.T) {
	for _, c := range cases(t, "kernels") {
		t.Run(c.Name, func(t *testing.T) {
			want, _, _ := strings.Cut(strings.TrimPrefix(string(c.Data), "// "), "\n")
			asSavedOnWindows := "\ufeff" + strings.ReplaceAll(string(c.Data), "\n", "\r\n")
			for _, src := range []string{string(c.Data), asSavedOnWindows} {
				if got := outline(compile(t, c.Name, []byte(src))); got != want {
					t.Errorf("got  %s\nwant %s", got, want)
				}
			}
		})
	}
}

func TestDeclaredSizesAndTrailingSwap(t *testing.T) {
	k := compile(t, "dir/2d-5pt.c", []byte("int N; double a[N], b[N], unused; for (int i = 0; i < N; i++) b[i] = a[i]; swap(a, b);"))
	if got, want := k.Name+outline(k), "kernel_2d_5pt(a b unused | N) sweep i {b=}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if k.Params[2].Scalar.Default == nil {
		t.Error("a scalar that is never used needs a value")
	}
}

func TestArithmeticStaysAsWritten(t *testing.T) {
	k := compile(t, "k.c", []byte(`double a[N], b[N], t;
		for (int i = 0; i < N; i++) { t = 2.0 * 3.0 * a[i]; b[i] = t * t + (a[i] + 1) / (a[i] + 1) - 0.0; }`))
	counts := map[string]int{}
	for e := range ir.Walk(k.Body[0].(*ir.Sweep).PointExprs()...) {
		if e.Type == ir.F64 && ir.OpNeg <= e.Op && e.Op <= ir.OpQuo {
			counts[e.Op.String()]++
		}
	}
	if got, want := fmt.Sprint(counts), "map[*:3 +:3 -:1 /:1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDiagnostics(t *testing.T) {
	expectation := regexp.MustCompile(`// (\d+): (.*)`)
	for _, c := range cases(t, "errors") {
		t.Run(c.Name, func(t *testing.T) {
			_, err := Compile(c.Name, c.Data)
			got, _ := errors.AsType[dsl.Diagnostics](err)
			for i, line := range strings.Split(string(c.Data), "\n") {
				want := expectation.FindStringSubmatch(line)
				if want == nil {
					continue
				}
				if len(got) == 0 {
					t.Fatalf("line %d was accepted", i+1)
				}
				place := fmt.Sprintf("%s:%d:%s", c.Name, i+1, want[1])
				if d := got[0]; d.Pos.String() != place || !strings.Contains(d.Message, want[2]) || d.Source != line {
					t.Errorf("want %s: %s, got\n%s", place, want[2], d)
				}
				got = got[1:]
			}
			if len(got) > 0 {
				t.Errorf("unexpected:\n%v", got)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	for want, body := range map[string]string{
		"nested more than 200": "s = " + strings.Repeat("(", 5000),
		"or operators":         "s = " + strings.Repeat("-(int)", 5000) + "1;",
		"nested more than 16":  strings.Repeat("for (int i = 0; i < N; i++) ", 17) + "s++;",
		"loops and conditions": "s = " + strings.Repeat("s ? 1 : ", 5000) + "1;",
		"at most 256 KiB":      strings.Repeat("s++;", 100_000),
		"not UTF-8":            "s\x00=\x001",
	} {
		if _, err := Compile("k.c", []byte("double s;\n"+body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %.200v", want, err)
		}
	}
}

func TestReferenceKernels(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("STENCILC_TESTDATA"), "model", "kernels", "*.c"))
	if len(paths) == 0 {
		t.Skip("STENCILC_TESTDATA does not hold the reference kernels")
	}
	for _, path := range paths {
		src, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		k := compile(t, path, src)
		if s, ok := k.Body[0].(*ir.Sweep); !ok || len(k.Body) != 1 || len(s.Ranges) != len(s.Stores[0].Subs) {
			t.Errorf("%s is not one sweep over all axes: %s", path, outline(k))
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range append(cases(f, "kernels"), cases(f, "errors")...) {
		f.Add(c.Data)
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		k, err := Compile("k.c", src)
		if list, ok := errors.AsType[dsl.Diagnostics](err); ok && list.Error() != "" {
			return
		}
		if err := ir.Verify(k); err != nil {
			t.Fatal(err)
		}
	})
}
