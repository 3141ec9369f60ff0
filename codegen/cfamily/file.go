package cfamily

import (
	"iter"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/prose"
	"github.com/stencilc/stencilc/codegen/internal/scope"
)

// file is a source file in the making. Printers only mention helpers; source finds and adds them.
type file struct {
	*dialect
	writer
	names *scope.Scope
	// needed lists helpers that the text does not mention, and generated holds those of no support file.
	needed    []string
	generated map[string]string
}

func newFile(d *dialect) *file {
	return &file{dialect: d, names: scope.New(safeName), generated: map[string]string{}}
}

func (f *file) need(helper string) { f.needed = append(f.needed, helper) }

// lookup returns the text that defines name, if it is a helper.
func (f *file) lookup(name string) (string, bool) {
	if text, ok := f.generated[name]; ok {
		return text, true
	}
	return f.definition(name)
}

// source returns the whole file.
func (f *file) source() []byte {
	text := strings.TrimSpace(f.text.String()) + "\n"
	parts := []string{"// " + prose.Header + "\n"}
	for _, definition := range f.helpers(text) {
		parts = append(parts, definition)
	}
	return []byte(strings.Join(append(parts, text), "\n"))
}

// helpers yields the name and the definition of each helper that text needs, after those that it needs itself.
func (f *file) helpers(text string) iter.Seq2[string, string] {
	var names, definitions []string
	seen := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		if definition, ok := f.lookup(name); ok && !seen[definition+"\n"] {
			seen[definition+"\n"] = true // one section may define several names
			for mentioned := range identifiers(definition) {
				add(mentioned)
			}
			names, definitions = append(names, name), append(definitions, definition)
		}
	}
	add(".")
	for _, name := range f.needed {
		add(name)
	}
	for name := range identifiers(text) {
		add(name)
	}
	return func(yield func(string, string) bool) {
		for i, name := range names {
			if !yield(name, definitions[i]) {
				return
			}
		}
	}
}

// identifiers yields the words of text, outside comments and strings that take a whole line.
func identifiers(text string) iter.Seq[string] {
	apart := func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	}
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "//") || strings.HasPrefix(line, `"`) {
				continue
			}
			for word := range strings.FieldsFuncSeq(line, apart) {
				if !yield(word) {
					return
				}
			}
		}
	}
}
