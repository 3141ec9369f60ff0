package dsl

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/internal/suggest"
	"github.com/stencilc/stencilc/ir"
)

// module is one source file.
type module struct {
	path string
	// file is nil if the source could not be parsed.
	file    *syntax.File
	scope   *scope
	funcs   map[string]*function
	kernels map[string]*kernel
	inOrder []*kernel
	// loading is set while the module's imports are being read.
	loading bool
}

// constant is a const at file level that has not been evaluated yet.
type constant struct {
	name       string
	expr       syntax.Expr
	scope      *scope
	evaluating bool
}

// load parses a file and those that it imports, and declares their names.
func (c *checker) load(name string, src []byte) *module {
	text := syntax.Text(src)
	file, errs := syntax.Parse(name, text)
	c.report.addSyntax(name, text, errs)
	m := &module{path: name, file: file, scope: universe().child(), funcs: map[string]*function{}, kernels: map[string]*kernel{}}
	m.scope.module = m
	c.modules = append(c.modules, m)
	if file == nil {
		return m
	}
	defer c.within(m.scope)()
	m.loading = true
	for _, decl := range file.Decls {
		c.declaration(m, decl)
	}
	m.loading = false
	return m
}

func (c *checker) declaration(m *module, decl syntax.Stmt) {
	switch d := decl.(type) {
	case *syntax.Import:
		c.importFile(m, d)
	case *syntax.Const:
		c.declare(d.Name, &constant{name: d.Name.Name, expr: d.Value, scope: m.scope})
	case *syntax.Func:
		if c.isNewCallee(m, d.Name) {
			m.funcs[d.Name.Name] = &function{d, m}
		}
	case *syntax.Kernel:
		if c.isNewCallee(m, d.Name) {
			k := &kernel{Kernel: &ir.Kernel{Name: d.Name.Name, Doc: d.Doc, Pos: place(d.Name.Pos)}, decl: d, scope: m.scope.child()}
			m.kernels[k.Name], m.inOrder = k, append(m.inOrder, k)
		}
	default:
		c.errorf(startOf(d), "only import, const, func and kernel may stand at file level; move this into a kernel")
	}
}

func (c *checker) isNewCallee(m *module, name syntax.Ident) bool {
	if f := m.funcs[name.Name]; f != nil {
		c.redeclared(name, place(f.Name.Pos))
	} else if k := m.kernels[name.Name]; k != nil {
		c.redeclared(name, k.Pos)
	} else {
		return true
	}
	return false
}

func (c *checker) importFile(m *module, d *syntax.Import) {
	relative := strings.Trim(d.Path, `"`)
	base := path.Base(relative)
	name := syntax.Ident{Pos: d.Start, Name: strings.TrimSuffix(base, path.Ext(base))}
	if d.Alias != nil {
		name = *d.Alias
	}
	if !syntax.IsName(name.Name) {
		c.errorf(startOf(d), "%q cannot be the prefix of the imported names; write import %s as name", name.Name, d.Path)
		return
	}
	var v value
	if imported := c.resolveImport(m, relative, startOf(d)); imported != nil {
		v = imported
	}
	c.declare(name, v)
}

// resolveImport returns the module at a path relative to m, or nil after an error.
func (c *checker) resolveImport(m *module, relative string, pos ir.Pos) *module {
	full := path.Join(path.Dir(filepath.ToSlash(m.path)), relative)
	known := slices.IndexFunc(c.modules, func(m *module) bool { return path.Clean(filepath.ToSlash(m.path)) == full })
	switch {
	case path.IsAbs(relative) || filepath.IsAbs(relative):
		c.errorf(pos, "the path %q is absolute; give it relative to this file", relative)
	case known >= 0 && c.modules[known].loading:
		var cycle []string
		for _, open := range c.modules[known:] {
			if open.loading {
				cycle = append(cycle, open.path)
			}
		}
		c.errorf(pos, "import cycle: %s imports %s; move what they share into another file", strings.Join(cycle, " imports "), full)
	case known >= 0:
		return c.modules[known]
	case len(c.modules) >= maxFiles:
		c.errorf(pos, "the program has more than %d files", maxFiles)
	default:
		src, err := c.read(full)
		if err == nil {
			return c.load(full, src)
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		c.errorf(pos, "cannot import %q: %v", full, err)
	}
	return nil
}

// owner returns the module that a name such as shapes.J belongs to, or nil, and the name's last part.
func (m *module) owner(name string) (*module, string) {
	prefix, rest, qualified := strings.Cut(name, ".")
	if !qualified {
		return m, name
	}
	if sym := m.scope.names[prefix]; sym != nil {
		if imported, ok := sym.value.(*module); ok {
			return imported.owner(rest)
		}
	}
	return nil, name
}

// constants returns the module's consts that have not been evaluated.
func (m *module) constants() map[string]*constant {
	consts := map[string]*constant{}
	for name, sym := range m.scope.names {
		if k, ok := sym.value.(*constant); ok {
			consts[name] = k
		}
	}
	return consts
}

func (c *checker) overrideConsts(main *module) {
	for _, name := range slices.Sorted(maps.Keys(c.Consts)) {
		m, base := main.owner(name)
		consts := cmp.Or(m, main).constants()
		if k := consts[base]; k != nil {
			source := "--const " + name
			e, errs := syntax.ParseExpr(source, c.Consts[name])
			c.report.addSyntax(source, c.Consts[name], errs)
			k.expr = e
		} else if c.report.failures == 0 {
			c.errorf(ir.Pos{}, "--const %s: %s has no const %s at file level%s", name, main.path, name,
				suggest.Hint(base, slices.Sorted(maps.Keys(consts))))
		}
	}
}

// force returns the value of sym, evaluating it if it is a const that has not been used yet.
func (c *checker) force(sym *symbol) value {
	k, lazy := sym.value.(*constant)
	switch {
	case !lazy:
		return sym.value
	case k.expr == nil: // its override has a syntax error
		return nil
	case k.evaluating:
		c.errorf(sym.pos, "const %s is defined in terms of itself", k.name)
		return nil
	}
	defer c.within(k.scope)()
	k.evaluating = true
	sym.value = c.constValue(k.name, k.expr)
	return sym.value
}

// constValue evaluates the right side of a const.
func (c *checker) constValue(name string, e syntax.Expr) value {
	switch v := c.eval(e).(type) {
	case nil:
		return nil
	case number:
		if v.Op == ir.OpConst {
			return v
		}
	case table:
		if _, fixed := v.entries(); fixed {
			v.Name = cmp.Or(v.Name, name)
			return v
		}
	}
	c.errorf(at(e), "the value of const %s is not known when compiling; use let for a value that is computed", name)
	return nil
}

// checkDeclarations checks all of m but the bodies of its kernels.
func (c *checker) checkDeclarations(m *module) {
	if m.file == nil {
		return
	}
	for _, decl := range m.file.Decls {
		switch d := decl.(type) {
		case *syntax.Const:
			c.force(m.scope.names[d.Name.Name])
		case *syntax.Func:
			c.checkFunc(&function{d, m})
		}
	}
	for _, k := range m.inOrder {
		c.signature(k)
	}
}
