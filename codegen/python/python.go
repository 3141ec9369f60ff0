// Package python prints a module that calls generated C through ctypes, on NumPy arrays.
package python

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/codegen/internal/prose"
	"github.com/stencilc/stencilc/codegen/internal/scope"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
)

//go:embed support.py
var support string

// reserved holds the keywords, and the names that the module defines or takes from the built-ins.
var reserved = strings.Fields(`False None True and as assert async await break class continue def del elif else except
	finally for from global if import in is lambda nonlocal not or pass raise return try while with yield
	annotations np NDArray KernelError release abs bool complex float getattr hasattr int isinstance len list max min str tuple type
	AttributeError ImportError IndexError MemoryError OSError RuntimeError TypeError ValueError`)

// ModuleName returns name, or one like it that Python can import and that is free within a module.
func ModuleName(name string) string {
	name = scope.Word(norm.NFKC.String(name)) // as Python compares names
	switch {
	case strings.IndexFunc(name, unicode.IsLetter) != 0:
		return "v" + name
	case slices.Contains(reserved, name):
		return name + "_"
	}
	return name
}

// types holds each type's name in NumPy, in ctypes and in annotations.
var types = map[ir.Type]struct{ numpy, c, hint string }{
	ir.Bool: {"bool_", "_ctypes.c_bool", "bool"}, ir.U8: {"uint8", "_ctypes.c_uint8", "int"},
	ir.I32: {"int32", "_ctypes.c_int32", "int"}, ir.U32: {"uint32", "_ctypes.c_uint32", "int"},
	ir.I64: {"int64", "_ctypes.c_int64", "int"}, ir.U64: {"uint64", "_ctypes.c_uint64", "int"},
	ir.F32: {"float32", "_ctypes.c_float", "float"}, ir.F64: {"float64", "_ctypes.c_double", "float"},
	ir.C64: {"complex64", "_c64", "complex"}, ir.C128: {"complex128", "_c128", "complex"},
}

type printer struct {
	bytes.Buffer
	names *scope.Scope
	err   error
}

func (p *printer) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// Module returns the module for kernels, whose C is called name.c. digest tells versions of that C apart.
func Module(name string, kernels []*ir.Kernel, c cfamily.Names, digest string) ([]byte, error) {
	p := &printer{names: scope.New(ModuleName)}
	p.line("# %s\n\"\"\"Kernels that work in place on NumPy arrays.\"\"\"\n", prose.Header)
	imports, rest, _ := strings.Cut(strings.ReplaceAll(support, "\r", ""), "\n\n\n")
	p.line("%s\n\n_NAME, _DIGEST = %q, %q\n_NEW, _FREE, _ERROR = %q, %q, %q", imports, name, digest, c.New, c.Free, c.Error)
	for t := ir.Bool; t <= ir.C128; t++ {
		p.line("_%s = np.dtype(np.%s)", strings.ToUpper(t.String()), types[t].numpy)
	}
	p.line("\n\n%s", strings.TrimSpace(rest))
	for i, k := range kernels {
		p.kernel(k, c.With[i])
	}
	return p.Bytes(), p.err
}

func (p *printer) kernel(k *ir.Kernel, symbol string) {
	name, params := p.names.Global(k.Name), api.Params(k)
	defer p.names.Open()()
	cTypes, args := []string{strconv.Quote(symbol), "_ctypes.c_int", "_pointer"}, []string{"_run_" + name}
	for _, param := range params {
		arg, cType := p.names.Declare(param.Var), types[param.Var.Type].c
		if param.Field != nil {
			arg, cType = "_at_"+arg, "_pointer"
		} else if param.Var.Type.IsComplex() {
			arg = fmt.Sprintf("%s(%s.real, %[2]s.imag)", cType, arg)
		}
		cTypes, args = append(cTypes, cType), append(args, arg)
	}
	found, given := p.sizes(k, params)
	p.line("\n\n%s = _function(%s)\n\n\ndef %s(", args[0], strings.Join(cTypes, ", "), name)
	p.signature(slices.DeleteFunc(slices.Clone(params), func(param api.Param) bool {
		return param.Var.Role == ir.Size && !given[param.Var]
	}))
	p.line(") -> None:")
	p.docstring(k, params)
	for _, param := range params {
		v, arg := param.Var, p.names.Name(param.Var)
		switch f := param.Field; {
		case f != nil:
			p.line("    _at_%s = _cells(%q, %[1]s, _%[3]s, %d, %s)", arg, arg, strings.ToUpper(v.Type.String()), len(f.Axes), truth(param.Written))
			if f.Elem == ir.Bool && param.Read {
				p.line("    _check_bools(%q, %[1]s)", arg)
			}
		case v.Type.IsInteger() && (v.Role != ir.Size || given[v]):
			p.line("    %s = _integer(%[1]q, %[1]s, %s)", arg, bounds(v.Type))
		case v.Type.IsReal():
			p.line("    %s = _real(%[1]q, %[1]s)", arg)
		case v.Type.IsComplex():
			p.line("    %s = _complex(%[1]q, %[1]s)", arg)
		}
	}
	for _, line := range found {
		p.line("    %s", line)
	}
	p.checkFields(params)
	p.line("    _call(%s)", strings.Join(args, ", "))
}

func bounds(t ir.Type) string {
	if t.IsSigned() {
		return fmt.Sprintf("-(2**%d), 2**%[1]d", 8*t.Size()-1)
	}
	return fmt.Sprintf("0, 2**%d", 8*t.Size())
}

func truth(b bool) string { return map[bool]string{true: "True", false: "False"}[b] }

// signature prints the parameters. Sizes, and whatever lacks a default after one that has it, go by keyword.
func (p *printer) signature(params []api.Param) {
	defaults, keywords := false, false
	for _, param := range params {
		v := param.Var
		if !keywords && (v.Role == ir.Size || defaults && v.Default == nil) {
			keywords = true
			p.line("    *,")
		}
		switch name := p.names.Name(v); {
		case param.Field != nil:
			p.line("    %s: NDArray[np.%s],", name, types[v.Type].numpy)
		case v.Default != nil:
			defaults = true
			p.line("    %s: %s = %s,", name, types[v.Type].hint, literal(v.Type, *v.Default))
		default:
			p.line("    %s: %s,", name, types[v.Type].hint)
		}
	}
}

func literal(t ir.Type, v ir.Value) string {
	switch {
	case t == ir.Bool:
		return truth(v.Int != 0)
	case t.IsComplex():
		return fmt.Sprintf("complex(%s, %s)", literal(t.Part(), v), literal(t.Part(), ir.Value{Re: v.Im}))
	case !arith.IsFinite(v.Re):
		return fmt.Sprintf("float(%q)", v.Format(t))
	}
	return v.Format(t)
}

func (p *printer) docstring(k *ir.Kernel, params []api.Param) {
	paragraphs := []string{"Run the kernel " + k.Name + ".", k.Doc, strings.Join(api.Describe(params, p.names.Name), "\n")}
	text := strings.Join(slices.DeleteFunc(paragraphs, func(s string) bool { return s == "" }), "\n\n")
	for _, line := range prose.Lines(`"""` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + "\n" + `"""`) {
		p.line("%s", strings.TrimRight("    "+line, " "))
	}
}

// sizes returns the statements that find sizes from the arrays' shapes, and the sizes that the caller must give.
func (p *printer) sizes(k *ir.Kernel, params []api.Param) (found []string, given map[*ir.Var]bool) {
	given = map[*ir.Var]bool{}
	for open := slices.Clone(k.Sizes); len(open) > 0; {
		i := slices.IndexFunc(open, func(size *ir.Var) bool {
			value := p.solve(size, open, params)
			if value != "" {
				found = append(found, p.names.Name(size)+" = "+value)
			}
			return value != ""
		})
		if i < 0 {
			i, given[open[0]] = 0, true
		}
		open = slices.Delete(open, i, i+1)
	}
	return found, given
}

// solve returns size as an expression in an array's shape, if an extent is linear in it and has no other open size.
func (p *printer) solve(size *ir.Var, open []*ir.Var, params []api.Param) string {
	for _, param := range params {
		if param.Field == nil {
			continue
		}
		for axis, extent := range param.Field.Extents() {
			if coef, rest, ok := ir.LinearOf(extent).Split(size); ok && coef != 0 && !ir.Uses(rest.Expr(), open...) {
				shape := &ir.Expr{Op: ir.OpIntrinsic, Type: ir.I64, Intrinsic: ir.Intrinsic(fmt.Sprintf("%s.shape[%d]", p.names.Name(param.Var), axis))}
				return p.expr(ir.Div(ir.Sub(shape, rest.Expr()), ir.Int(coef)))
			}
		}
	}
	return ""
}

func (p *printer) checkFields(params []api.Param) {
	params = slices.DeleteFunc(slices.Clone(params), func(param api.Param) bool { return param.Field == nil })
	for i, param := range params {
		name, shape := p.names.Name(param.Var), strings.Join(p.list(param.Field.Extents()), ", ")
		if len(param.Field.Axes) == 1 {
			shape += ","
		}
		p.line("    if %s.shape != (%s):\n        raise _wrong_shape(%[1]q, %[1]s, %[3]q, (%[2]s))", name, shape, param.Field.Declared())
		for _, other := range params[:i] {
			if param.Written || other.Written {
				p.line("    if max(_at_%s, _at_%s) < min(_at_%[1]s + %[1]s.nbytes, _at_%[2]s + %[2]s.nbytes):\n        raise _overlap(%[1]q, %[2]q)",
					p.names.Name(other.Var), name)
			}
		}
	}
}

func (p *printer) list(exprs []*ir.Expr) []string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = p.expr(e)
	}
	return texts
}

var operators = map[ir.Op]string{ir.OpDiv: "//", ir.OpXor: "^", ir.OpAndAlso: "and", ir.OpOrElse: "or"}

// expr prints an extent, or a part of one. The operands that are not leaves get parentheses.
func (p *printer) expr(e *ir.Expr) string {
	args := p.list(e.Args)
	if e.Op == ir.OpMin || e.Op == ir.OpMax || e.Op == ir.OpAbs {
		return fmt.Sprintf("%s(%s)", e.Op, strings.Join(args, ", "))
	}
	for i, arg := range e.Args {
		if len(arg.Args) > 0 || strings.HasPrefix(args[i], "-") {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch {
	case e.Op == ir.OpConst:
		return literal(e.Type, e.Value)
	case e.Op == ir.OpVar:
		return p.names.Name(e.Var)
	case e.Op == ir.OpIntrinsic:
		return string(e.Intrinsic)
	case e.Op == ir.OpNeg:
		return "-" + args[0]
	case e.Op == ir.OpNot:
		return "not " + args[0]
	case e.Op == ir.OpSelect:
		return fmt.Sprintf("%[2]s if %[1]s else %[3]s", args[0], args[1], args[2])
	case e.Type != ir.I64 && e.Type != ir.Bool || len(args) > 0 && e.Args[0].Type.IsReal() || e.Op > ir.OpConvert:
		// Python would not wrap or round these as C does, and the two must agree on a field's size.
		p.err = fmt.Errorf("%s: a Python module cannot work out an extent from %s; give that extent a size of its own", e.Pos, e)
		return ""
	case e.Op == ir.OpConvert:
		return fmt.Sprintf("%s(%s)", types[e.Type].hint, args[0])
	}
	return args[0] + " " + cmp.Or(operators[e.Op], e.Op.String()) + " " + args[1]
}
