package docs

import (
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestImportsPointDownTheTable(t *testing.T) {
	const module = "github.com/stencilc/stencilc"
	_, table, _ := strings.Cut(read(t, "architecture.md"), "## Packages")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string]int{}
	for row, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(table, -1) {
		for _, folder := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell, -1) {
			rows[path.Join(module, folder[1])] = row
		}
	}
	rowOf := func(pkg string) int {
		for rows[pkg] == 0 {
			if pkg = path.Dir(pkg); pkg == module {
				t.Fatal("a folder is missing from the table")
			}
		}
		return rows[pkg]
	}
	list := must(exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"/...").Output())
	for line := range strings.Lines(string(list)) {
		packages := strings.Fields(line)
		for _, imported := range packages[1:] {
			if strings.HasPrefix(imported, module) && rowOf(imported) < rowOf(packages[0]) {
				t.Errorf("%s imports %s, which is above it", packages[0], imported)
			}
		}
	}
}
