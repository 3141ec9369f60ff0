// Package dsl turns .stencil source into kernels of the IR, and formats it.
//
// The checker evaluates each expression to a graph of IR nodes, inlining funcs as it goes. After an error it
// carries on with an invalid value, about which nothing more is reported.
package dsl

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/internal/input"
	"github.com/stencilc/stencilc/internal/suggest"
	"github.com/stencilc/stencilc/ir"
)

// Options are the choices made when compiling.
type Options struct {
	// Real is the width of the types real and complex: F32, or by default F64.
	Real ir.Type
	// Consts overrides constants at file level, each with the text of an expression. The name of one in an
	// imported file has that file's prefix, as in shapes.J.
	Consts map[string]string
}

// Program is a checked source file.
type Program struct {
	// Kernels are the file's own, in order. Those of its imports are reached through calls.
	Kernels []*ir.Kernel

	main *module
	// references maps each use of a name to its declaration.
	references map[ir.Pos]ir.Pos
	statements []Statement
}

// ReadFile reads a source file from disk, for [Compile]. It refuses one that is far too large to be one.
func ReadFile(path string) ([]byte, error) { return input.ReadFile(path, 2*syntax.MaxSourceBytes) }

// Compile checks the file called name. It calls read for that file and for each import, whose path it joins
// to the folder of the importing file. Mistakes in the program are returned as [Diagnostics].
func Compile(name string, read func(path string) ([]byte, error), o Options) (*Program, error) {
	p, err := Inspect(name, read, o)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Inspect is [Compile] for editors. Beside [Diagnostics] it returns what it could understand of the program,
// whose kernels must then not be run.
func Inspect(name string, read func(path string) ([]byte, error), o Options) (*Program, error) {
	if o.Real = cmp.Or(o.Real, ir.F64); !o.Real.IsReal() {
		return nil, fmt.Errorf("real must be f32 or f64, not %s", o.Real)
	}
	src, err := read(name)
	if err != nil {
		return nil, err
	}
	c := newChecker(read, o)
	p := c.program(name, src)
	return p, c.report.err()
}

// Format returns src in canonical form. Syntax errors are returned as [Diagnostics], in a file called name.
func Format(name string, src []byte) ([]byte, error) {
	text := syntax.Text(src)
	file, errs := syntax.Parse(name, text)
	var r report
	if r.addSyntax(name, text, errs); len(errs) > 0 {
		return nil, r.err()
	}
	return []byte(file.Format()), nil
}

// Kernel returns the kernel with the given name, or the file's last for "".
func (p *Program) Kernel(name string) (*ir.Kernel, error) {
	if name == "" && len(p.Kernels) > 0 {
		return p.Kernels[len(p.Kernels)-1], nil
	}
	if m, base := p.main.owner(name); m != nil && m.kernels[base] != nil {
		return m.kernels[base].Kernel, nil
	}
	if len(p.Kernels) == 0 {
		return nil, fmt.Errorf("%s has no kernel; declare one as kernel name(a: f64[N]) { … }", p.main.path)
	}
	names := make([]string, len(p.Kernels))
	for i, k := range p.Kernels {
		names[i] = k.Name
	}
	return nil, fmt.Errorf("%s has no kernel %s%s", p.main.path, name,
		cmp.Or(suggest.Hint(name, names), "; it has "+strings.Join(names, ", ")))
}
