// Package docs holds the test of the manual. The word after a block's opening fence says what the test does with it:
//
//	sh            runs it, in a folder that the page's blocks share
//	bash          nothing: it installs, benchmarks, or needs other projects' files
//	stencil       checks that it compiles and is formatted
//	go            finds it in an example that go test runs
//	any and FILE  saves it under that name first
//
// The script testdata/PAGE.sh, if there is one, makes the files that a page takes for granted.
package docs

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var verbatim = flag.Bool("verbatim", false, "do not shorten searches and measurements; this can take an hour, so set -timeout")

var (
	fenced = regexp.MustCompile("(?ms)^```(\\w*) ?(\\S*)\n(.*?)^```$")
	linked = regexp.MustCompile(`\]\(([^):# ]*)(?:#([^)]*))?\)`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern) // the patterns are valid
		paths = append(paths, found...)
	}
	return paths
}

func pages() []string { return glob("../README.md", "../CHANGELOG.md", "*.md") }

func TestCommandsAndProgramsRun(t *testing.T) {
	if err := exec.Command("bash", "-c", "command -v cc make").Run(); err != nil {
		t.Skip("needs bash, make and a C compiler")
	}
	tools, root := t.TempDir(), must(filepath.Abs(".."))
	if out, err := exec.Command("go", "build", "-o", tools, "../cmd/stencilc").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	prelude := `. "$ROOT/docs/testdata/prelude.sh"` + "\n"
	if !*verbatim {
		prelude += `. "$ROOT/docs/testdata/haste.sh"` + "\n"
	}
	for _, page := range pages() {
		name := strings.TrimSuffix(filepath.Base(page), ".md")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			shell := func(script string) {
				t.Helper()
				command := exec.CommandContext(t.Context(), "bash", "-ec", prelude+script)
				command.Dir = folder
				command.Env = append(os.Environ(), "ROOT="+root, "TOOLS="+tools, "STENCILC_CACHE="+filepath.Join(folder, ".cache"))
				if out, err := command.CombinedOutput(); command.ProcessState.ExitCode() == skipStatus {
					t.Skipf("%s", out)
				} else if err != nil {
					t.Fatalf("%s: %v\n%s", script, err, out)
				}
			}
			shell(`ln -s "$ROOT/examples" .; for f in "$ROOT"/docs/testdata/` + name + `.sh; do [[ ! -f $f ]] || . "$f"; done`)
			for _, block := range fenced.FindAllStringSubmatch(read(t, page), -1) {
				language, file, text := block[1], block[2], block[3]
				if language == "stencil" {
					file = cmp.Or(file, "shown.stencil")
				}
				if file != "" {
					must(0, os.WriteFile(filepath.Join(folder, file), []byte(text), 0o666))
				}
				switch language {
				case "stencil":
					shell("stencilc check " + file + "; stencilc fmt " + file + " | diff " + file + " -")
				case "sh":
					shell(text)
				}
			}
		})
	}
}

// skipStatus is that of a script whose tools are missing.
const skipStatus = 77

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestGoIsFromExamples(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var examples string
	for _, path := range glob("../example_test.go", "../programs/*/example_test.go", "../examples/*/*.go") {
		examples += words(read(t, path))
	}
	for _, page := range pages() {
		for _, block := range fenced.FindAllStringSubmatch(read(t, page), -1) {
			if block[1] == "go" && block[2] == "" && !strings.Contains(examples, words(block[3])) {
				t.Errorf("%s shows Go that no example has:\n%s", page, block[3])
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	for _, page := range pages() {
		for _, link := range linked.FindAllStringSubmatch(fenced.ReplaceAllString(read(t, page), ""), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			_, err := os.Stat(target)
			found := err == nil && link[2] == ""
			if err == nil && !found {
				for _, h := range heading.FindAllStringSubmatch(read(t, target), -1) {
					found = found || link[2] == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
				}
			}
			if !found {
				t.Errorf("%s links to %s, which is not there", page, link[0][1:])
			}
		}
	}
}
