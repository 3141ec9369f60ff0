package cfamily

import (
	"iter"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/prose"
	"github.com/stencilc/stencilc/codegen/internal/scope"
	"github.com/stencilc/stencilc/ir"
)

// file is a source file in the making. Printers only mention helpers; source finds and adds them.
type file struct {
	*dialect
	writer
	names *scope.Scope
	// faults lists the faults that the code reports by their place, counted from 1.
	faults *[]*ir.Fault
	// needed lists helpers that the text does not mention, and generated holds those of no support file.
	needed    []string
	generated map[string]string
	// constantBytes is the size of the tables that are in OpenCL's constant memory.
	constantBytes int
}

func newFile(d *dialect, faults []*ir.Fault) *file {
	return &file{dialect: d, names: scope.New(safeName), faults: new(slices.Clip(faults)), generated: map[string]string{}}
}

// part returns an empty file that shares the names and faults of f.
func (f *file) part(d *dialect) *file {
	return &file{dialect: d, names: f.names, faults: f.faults, generated: f.generated}
}

func (f *file) need(helper string) { f.needed = append(f.needed, helper) }

// lookup returns the text that defines name, if it is a helper.
func (f *file) lookup(name string) (string, bool) {
	if text, ok := f.generated[name]; ok {
		return text, true
	}
	return f.definition(name)
}

const generatedMark = "// " + prose.Header + "\n\n"

// source returns the whole file.
func (f *file) source() []byte {
	start, rest := f.complete()
	return []byte(generatedMark + start + rest)
}

// complete returns what every source of the dialect starts with, and the text after the helpers that it needs.
func (f *file) complete() (start, rest string) {
	if first, ok := f.definition("."); ok {
		start = first + "\n"
	}
	var text strings.Builder
	for _, h := range f.helpers() {
		text.WriteString(h.text + "\n")
	}
	return start, text.String() + strings.TrimSpace(f.text.String()) + "\n"
}

type helper struct{ name, text string }

// helpers lists the helpers that the text needs, each after those that it needs itself.
func (f *file) helpers() []helper {
	var helpers []helper
	seen, defined := map[string]bool{}, map[string]bool{} // one section may define several names
	var add func(name string)
	add = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		if text, ok := f.lookup(name); ok && !defined[text] {
			defined[text] = true
			for mentioned := range identifiers(text) {
				add(mentioned)
			}
			helpers = append(helpers, helper{name, text})
		}
	}
	for _, name := range slices.AppendSeq(slices.Clip(f.needed), identifiers(f.text.String())) {
		add(name)
	}
	return helpers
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
