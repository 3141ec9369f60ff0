// Package ckernel reads Kerncraft's kernel files: declarations of arrays and scalars, followed by loops, in C.
//
// The result has C's meaning. Arithmetic stays as it was written, loops keep their order, and a loop
// becomes part of a parallel sweep only if none of its passes depends on another.
package ckernel

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// Compile translates the C kernel src, which diagnostics call name. Its errors are [dsl.Diagnostics].
//
// Arrays and scalars become parameters, in the order of their declarations. A scalar that carries a value from
// one pass to the next, such as a sum, is a field with no axes, and one that does not is no parameter at all.
// A name that is never declared is a size if an extent has it, and else an integer parameter.
func Compile(name string, src []byte) (*ir.Kernel, error) {
	c := &checker{text: syntax.Text(src), scopes: []scope{{}}, assigned: map[string]bool{}, trailing: map[*effect]bool{}}
	var k *ir.Kernel
	c.recovering(func() { k = c.file(name, c.parse(name)) })
	if c.diagnostics != nil {
		return nil, c.diagnostics
	}
	return k, nil
}

// checker turns the syntax tree into steps.
type checker struct {
	text        string
	diagnostics dsl.Diagnostics
	// lost is set once a declaration has failed, after which further errors may only be its echoes.
	lost bool

	// assigned holds the names that some statement assigns to, and trailing the statements after the last loop.
	assigned map[string]bool
	trailing map[*effect]bool

	scopes        []scope
	facts         analysis.Facts
	loopDepth     int
	sizesAdmitted bool

	params []ir.Param
	sizes  []*ir.Var
	locals []*ir.Field
}

// abandoned unwinds the checker to the end of the statement that is at fault.
type abandoned struct{}

// fail reports a mistake, and does not return.
func (c *checker) fail(pos lexer.Position, format string, args ...any) {
	if !c.lost && len(c.diagnostics) < syntax.MaxErrors {
		d := dsl.Diagnostic{Pos: position(pos), Message: fmt.Sprintf(format, args...)}
		d.Source, _, _ = strings.Cut(c.text[strings.LastIndexByte(c.text[:pos.Offset], '\n')+1:], "\n")
		c.diagnostics = append(c.diagnostics, d)
	}
	panic(abandoned{})
}

// recovering runs check, and reports whether it came to its end.
func (c *checker) recovering(check func()) (finished bool) {
	defer func() {
		if r := recover(); r != nil && r != any(abandoned{}) {
			panic(r)
		}
	}()
	check()
	return true
}

func position(p lexer.Position) ir.Pos { return ir.Pos{File: p.Filename, Line: p.Line, Col: p.Column} }

func (c *checker) file(name string, f *file) *ir.Kernel {
	noteAssigned(c.assigned, f.Body...)
	for _, s := range slices.Backward(f.Body) {
		if s.Effect == nil || !s.Effect.Target.Call {
			break
		}
		c.trailing[s.Effect] = true
	}
	steps := c.statements(f.Body)
	if c.diagnostics != nil {
		return nil
	}
	if steps == nil {
		c.fail(start(name), "the file computes nothing; a kernel is declarations followed by a loop")
	}
	k := &ir.Kernel{Name: kernelName(name), Sizes: c.sizes, Pos: position(start(name))}
	temporary := temporaries(steps, c.params, c.locals)
	c.declare(k, sweeper{temporary}.statements(steps, analysis.Facts{}), temporary)
	return k
}

// declare gives k its parameters, and a body that starts with the local fields that it needs.
func (c *checker) declare(k *ir.Kernel, body []ir.Stmt, temporary map[*ir.Field]bool) {
	used := map[*ir.Var]bool{}
	for s := range ir.Statements(body) {
		for e := range ir.Walk(ir.ExprsOf(s)...) {
			used[e.Var] = true
		}
	}
	for _, p := range c.params {
		switch v := p.Scalar; {
		case temporary[p.Field]:
			c.locals = append(c.locals, p.Field)
		case v == nil || used[v] && v.Role != ir.Size:
			k.Params = append(k.Params, p)
		case !v.Type.IsInteger(): // unused, so the caller may set it but need not
			v.Default = &ir.Value{}
			k.Params = append(k.Params, p)
		}
	}
	effects := analysis.EffectsOf(body...)
	for _, f := range c.locals {
		if effects.Touches(f) {
			k.Body = append(k.Body, &ir.Declare{Field: f})
		}
	}
	k.Body = append(k.Body, body...)
}

var notInName = regexp.MustCompile(`\W+`)

// kernelName makes an identifier of a file's name: 2d-5pt.c holds kernel_2d_5pt.
func kernelName(path string) string {
	name := notInName.ReplaceAllString(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "_")
	if name == "" || name[0] <= '9' || name[0] == '_' {
		return strings.TrimSuffix("kernel_"+strings.Trim(name, "_"), "_")
	}
	return name
}
