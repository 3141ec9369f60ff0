package sas

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/internal/suggest"
)

//go:embed models lib
var builtIn embed.FS

// builtInFolder stands before the names of embedded files, where it cannot be mistaken for a user's folder.
const builtInFolder = "(sas)/"

// Builtin lists the names of the built-in models.
func Builtin() []string {
	entries, _ := builtIn.ReadDir("models") // embedded, so reading cannot fail
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".stencil")
	}
	return names
}

// ReadSource reads a model or one of its imports, for [dsl.Compile]. The library's files are found from every folder.
func ReadSource(name string) ([]byte, error) {
	base := path.Base(filepath.ToSlash(name))
	var source []byte
	var err error
	if strings.HasPrefix(filepath.ToSlash(name), builtInFolder) {
		source, err = builtIn.ReadFile("models/" + base)
	} else {
		source, err = dsl.ReadFile(name)
	}
	if library, absent := builtIn.ReadFile("lib/" + base); errors.Is(err, fs.ErrNotExist) && absent == nil {
		return library, nil
	}
	return source, err
}

// declarationPattern matches the text of a comment that declares a parameter.
const declarationPattern = `parameter\s+(\S+?)\s*=(.*)`

// IsModel reports whether source is meant as a model: it declares a parameter, and has a func that gives the scattering.
func IsModel(source []byte) bool {
	return regexp.MustCompile(`//\s*`+declarationPattern).Match(source) && regexp.MustCompile(`\bfunc\s+(`+strings.Join(mainFuncs, "|")+`)\b`).Match(source)
}

// mainFuncs are the funcs that can give the scattering.
var mainFuncs = []string{"amplitude", "intensity", "structure"}

// file is a model's .stencil file.
type file struct {
	path, doc   string
	parameters  []Parameter
	radiusModes []string
	consts      []string
	// signatures holds the names of the arguments of each func and kernel.
	signatures map[string][]string
	// main is the func that gives the scattering, and axes its arguments for q.
	main string
	axes []string
}

// override adds to all those of consts that f, which may be nil, declares. It is imported as module.
func (f *file) override(all, consts map[string]string, module string) map[string]string {
	for name, value := range consts {
		if f != nil && slices.Contains(f.consts, name) {
			all[module+"."+name] = value
		}
	}
	return all
}

func (f *file) has(name string) bool { return f.signatures[name] != nil }

func (f *file) isStructure() bool { return f.main == "structure" }

func (f *file) isOriented() bool { return len(f.axes) > 1 }

func (f *file) declares(name string) bool {
	return slices.ContainsFunc(f.parameters, func(p Parameter) bool { return p.Name == name })
}

// openFile reads the built-in model of that name, or else the file.
func openFile(name string) (*file, error) {
	f := &file{path: name, signatures: map[string][]string{}}
	if slices.Contains(Builtin(), name) {
		f.path = builtInFolder + name + ".stencil"
	}
	if err := f.makeRelative(); err != nil {
		return nil, err
	}
	if strings.ContainsAny(f.path, "\"\r\n") {
		return nil, fmt.Errorf("the path %q has a quotation mark or a line break, which an import cannot hold; rename it", f.path)
	}
	source, err := ReadSource(f.path)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, `./\`) {
		return nil, fmt.Errorf("there is no model %q%s", name, cmp.Or(suggest.Hint(name, Builtin()), "; `stencilc sas list` shows them"))
	}
	if err != nil {
		return nil, err
	}
	text := syntax.Text(source)
	tree, mistakes := syntax.Parse(f.path, text)
	if len(mistakes) > 0 {
		_, err := dsl.Format(f.path, source) // which words them
		return nil, err
	}
	f.readSignatures(tree)
	if err := f.readComments(text); err != nil {
		return nil, err
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return f, nil
}

// makeRelative gives the path the only form that an import takes.
func (f *file) makeRelative() error {
	if !filepath.IsAbs(f.path) {
		return nil
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err == nil {
		f.path, err = filepath.Rel(here, f.path)
	}
	return err
}

func (f *file) readSignatures(tree *syntax.File) {
	for _, decl := range tree.Decls {
		var name string
		var params []syntax.Ident
		switch decl := decl.(type) {
		case *syntax.Const:
			f.consts = append(f.consts, decl.Name.Name)
		case *syntax.Func:
			name, params = decl.Name.Name, decl.Params
		case *syntax.Kernel:
			name = decl.Name.Name
			for _, group := range decl.Params {
				params = append(params, group.Names...)
			}
		}
		f.signatures[name] = []string{}
		for _, p := range params {
			f.signatures[name] = append(f.signatures[name], p.Name)
		}
	}
}

// readComments finds the description, which is the first paragraph, and the declarations.
func (f *file) readComments(text string) error {
	declaration := regexp.MustCompile(`^` + declarationPattern)
	opening := true
	for n, line := range strings.Split(text, "\n") {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "//")
		comment = strings.TrimSpace(comment)
		modes, hasModes := strings.CutPrefix(comment, "radius modes:")
		m := declaration.FindStringSubmatch(comment)
		opening = opening && isComment && comment != "" && m == nil && !hasModes
		switch {
		case opening:
			f.doc = strings.TrimSpace(f.doc + " " + comment)
		case isComment && hasModes:
			f.radiusModes = commaList(modes)
		case isComment && m != nil:
			if err := f.declare(m[1], commaList(m[2])); err != nil {
				return fmt.Errorf("%s:%d:1: parameter %s: %w; the form is \"// parameter radius = 50, Ang, 0..inf, size\"", f.path, n+1, m[1], err)
			}
		}
	}
	return nil
}

func commaList(text string) []string {
	items := strings.Split(text, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

var reserved = regexp.MustCompile(`^(_.*|.*_pd(_n|_nsigma|_type)?|q|qa|qb|qc|qab|mode|state|scale|background|pi)$`)

// declare adds a parameter from its default, units, limits and kind, of which only the first is needed.
func (f *file) declare(name string, items []string) (err error) {
	if !syntax.IsName(name) || reserved.MatchString(name) || f.declares(name) {
		return errors.New("that name is taken, or is not a name")
	}
	items = append(items, "", "", "")
	p := Parameter{Name: name, Units: items[1], Kind: Kind(items[3])}
	if p.Default, err = strconv.ParseFloat(items[0], 64); err != nil {
		return fmt.Errorf("the default %q is not a number", items[0])
	}
	if p.Limits, err = ParseInterval(cmp.Or(items[2], "..")); err != nil {
		return err
	}
	if p.Kind != Plain && p.Kind != Size && p.Kind != Angle {
		return fmt.Errorf("the kind %q is neither size nor angle", p.Kind)
	}
	f.parameters = append(f.parameters, p)
	return p.check(p.Default)
}

// check finds the main func, and tests that the file has what goes with it.
func (f *file) check() error {
	mains := slices.DeleteFunc(slices.Clone(mainFuncs), func(name string) bool { return !f.has(name) })
	if len(mains) != 1 {
		return errors.New("a model needs exactly one of the funcs amplitude, intensity and structure")
	}
	f.main, f.axes = mains[0], []string{"q"}
	angles := []string(nil)
	switch arguments := f.signatures[f.main]; {
	case f.isStructure():
	case slices.Contains(arguments, "qab"):
		f.axes, angles = []string{"qab", "qc"}, []string{"phi", "theta"}
	case slices.Contains(arguments, "qc"):
		f.axes, angles = []string{"qa", "qb", "qc"}, []string{"phi", "psi", "theta"}
	}
	switch {
	case !slices.Equal(slices.Sorted(slices.Values(f.named(Angle))), angles):
		return fmt.Errorf("a model of %s needs exactly these parameters of kind angle: %v", strings.Join(f.axes, ", "), angles)
	case f.isOriented() && !f.has("diameter"):
		return errors.New("an oriented model needs the func diameter, the greatest distance within a particle")
	case f.isStructure() && (!f.declares("radius_effective") || !f.declares("volfraction") || len(f.named(Size)) > 0):
		return errors.New("a structure factor needs the parameters radius_effective and volfraction, and none of kind size")
	}
	return f.checkArguments()
}

func (f *file) checkArguments() error {
	known := slices.Concat(f.named(Plain), f.named(Size))
	for _, role := range []struct {
		name  string
		given []string
	}{
		{"amplitude", f.axes}, {"intensity", f.axes}, {"structure", []string{"q", "state"}}, {"prepare", []string{"state"}},
		{"volume", nil}, {"outer_volume", nil}, {"diameter", nil}, {"effective_radius", []string{"mode"}},
	} {
		for _, name := range f.signatures[role.name] {
			if !slices.Contains(known, name) && !slices.Contains(role.given, name) {
				return fmt.Errorf("%s takes %s, which no \"// parameter\" line declares%s", role.name, name, suggest.Hint(name, known))
			}
		}
	}
	if f.has("effective_radius") && f.radiusModes == nil {
		f.radiusModes = []string{"the model's own"}
	}
	return nil
}

// named lists the parameters of one kind.
func (f *file) named(kind Kind) []string {
	var names []string
	for _, p := range f.parameters {
		if p.Kind == kind {
			names = append(names, p.Name)
		}
	}
	return names
}
