// Package golang prints kernels as Go functions that import only the standard library. With cgo they call
// generated C, and without it they run a plan of their own in pure Go.
package golang

import (
	"bytes"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/codegen/internal/flow"
	"github.com/stencilc/stencilc/codegen/internal/prose"
	"github.com/stencilc/stencilc/codegen/internal/scope"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// WithCgo is the build constraint of the files that call C, and of that C.
const WithCgo = "cgo && !purego"

//go:embed support
var support embed.FS

// Unit is the kernels of one source file.
type Unit struct {
	Package string
	// Name starts the names of the files, and is the stem of the C header's.
	Name string
	// Plans holds each kernel's plan for [loop.Go], and C the names of their functions in C.
	Plans []*loop.Plan
	C     cfamily.Names
	// Tests adds a test and a benchmark for each kernel.
	Tests bool
}

// kernel is a kernel with the names of its functions.
type kernel struct {
	*loop.Plan
	params []api.Param
	// public checks the arguments and calls run, of which there is one with cgo and one without.
	public, run string
}

// Print adds the unit's Go files to files.
func (u Unit) Print(files map[string][]byte) error {
	names, prefix := scope.New(safeName), "sc"+camel(strings.TrimSuffix(u.Name, "_stencil"))
	var kernels []kernel
	for _, plan := range u.Plans {
		public := names.Global(exported(plan.Kernel.Name))
		kernels = append(kernels, kernel{plan, api.Params(plan.Kernel), public, names.Global(prefix + "Run" + public)})
	}
	keeper := names.Global(prefix + "Workspaces")
	printers := map[string]*printer{}
	open := func(ending, constraint string) *printer {
		file := jen.NewFile(u.Package)
		if constraint != "" {
			constraint = "\n\n//go:build " + constraint
		}
		file.HeaderComment("// " + prose.Header + constraint)
		printers[ending] = &printer{file: file, names: names, prefix: prefix, funcs: map[*loop.Func]string{}, tables: map[*ir.Table]string{}}
		return printers[ending]
	}
	public, withC, pure := open(".go", ""), open("_cgo.go", WithCgo), open("_pure.go", "!cgo || purego")
	withC.importC(u, keeper)
	pure.file.Var().Id(keeper).Op("=").Id("stencilKeeper").Index(jen.Op("*").Id("stencilContext")).Values(jen.Id("open").Op(":").Id("stencilOpen"))
	for i, k := range kernels {
		public.public(k)
		withC.callC(k, keeper, u.C.With[i], u.C.Error)
		pure.plan(k.Plan)
		pure.callPlan(k, keeper)
	}
	u.addSupport(files, "stencilc_support.go")
	if u.Tests {
		u.addSupport(files, "stencilc_support_test.go")
		if err := open("_test.go", "").tests(kernels); err != nil {
			return err
		}
	}
	for ending, p := range printers {
		var text bytes.Buffer
		if err := p.file.Render(&text); err != nil {
			return fmt.Errorf("internal error: %.500w", err)
		}
		files[u.Name+ending] = text.Bytes()
	}
	return nil
}

func (u Unit) addSupport(files map[string][]byte, name string) {
	text, _ := support.ReadFile("support/" + name + ".txt") // embedded, so reading cannot fail
	files[name] = []byte(strings.NewReplacer("\r", "", "$OUT_OF_MEMORY", cfamily.ErrOutOfMemory.Error(),
		"package support", "// "+prose.Header+"\n\npackage "+u.Package).Replace(string(text)))
}

func (k kernel) vars() []*ir.Var {
	vars := make([]*ir.Var, len(k.params))
	for i, param := range k.params {
		vars[i] = param.Var
	}
	return vars
}

// public prints the kernel's own function, and the one that checks its arguments.
func (p *printer) public(k kernel) {
	check := p.names.Global(p.prefix + "Check" + k.public)
	end := p.names.Open()
	var params, args []jen.Code
	for _, v := range k.vars() {
		name := p.names.Declare(v)
		if v.Role == ir.Size {
			params, args = append(params, jen.Id(name).Int()), append(args, jen.Int64().Call(jen.Id(name)))
		} else {
			params, args = append(params, jen.Id(name).Add(typeOf(v))), append(args, jen.Id(name))
		}
	}
	doc := fmt.Sprintf("%s runs the kernel %s.\n\n", k.public, k.Kernel.Name)
	if k.Kernel.Doc != "" {
		doc += strings.ReplaceAll(k.Kernel.Doc, "+build", "+ build") + "\n\n" // which would be a build constraint
	}
	doc += "Fields are row-major, and one that is written must not overlap another."
	doc = strings.Join(slices.Insert(api.Describe(k.params, p.names.Name), 0, doc), "\n  - ")
	p.define(doc, jen.Func().Id(k.public).Params(params...).Error().Block(
		try(jen.Id(check).Call(args...)),
		jen.Return(jen.Id(k.run).Call(args...)),
	))
	end()

	defer p.names.Open()()
	params = p.declare(k.vars())
	p.define("", jen.Func().Id(check).Params(params...).Error().Block(p.capture(func() { p.checks(k) })...))
}

func (p *printer) checks(k kernel) {
	body := api.Checks(k.Kernel).Entry.Body
	p.signs = flow.NewSigns(body)
	p.statements(body)
	fields := slices.DeleteFunc(slices.Clone(k.params), func(param api.Param) bool { return param.Field == nil })
	for i, f := range fields {
		name := jen.Lit(fmt.Sprintf("field %s of kernel %s", f.Field.Name, k.Kernel.Name))
		cells := p.expr(f.Var.Ref())
		args := slices.Insert(p.list(f.Field.Extents()), 0, code{Code: name}, call(word("len"), cells))
		p.emit(try(call(word("stencilLength"), args...).Code))
		for _, other := range fields[:i] {
			if f.Written || other.Written {
				message := fmt.Sprintf("fields %s and %s of kernel %s overlap, and the kernel writes one of them", other.Field.Name, f.Field.Name, k.Kernel.Name)
				p.emit(jen.If(call(word("stencilOverlap"), p.expr(other.Var.Ref()), cells).Code).Block(
					jen.Return(jen.Qual("errors", "New").Call(jen.Lit(message)))))
			}
		}
	}
	p.emit(jen.Return(jen.Nil()))
}

// borrow returns the statements that hold a workspace until the function returns.
func borrow(keeper string) []jen.Code {
	return []jen.Code{jen.Id("kept").Op(":=").Id(keeper).Dot("get").Call(), jen.Defer().Id(keeper).Dot("put").Call(jen.Id("kept"))}
}

var workspace = jen.Id("kept.workspace")

func (p *printer) callPlan(k kernel, keeper string) {
	defer p.names.Open()()
	params, args := p.declare(k.vars()), []jen.Code{workspace}
	if p.nested {
		args = append(args, jen.Lit(0))
	}
	for _, v := range k.vars() {
		switch name := jen.Id(p.names.Name(v)); {
		case !v.Type.IsComplex():
			args = append(args, name)
		case v.Role == ir.Pointer:
			args = append(args, jen.Id("stencilParts").Index(jen.Id(typeNames[v.Type.Part()])).Call(name))
		default:
			args = append(args, jen.Real(name), jen.Imag(name))
		}
	}
	result := jen.Return(jen.Add(workspace).Dot("end").Call(jen.Id(p.funcs[k.Entry]).Call(args...)))
	p.define("", jen.Func().Id(k.run).Params(params...).Error().Block(append(borrow(keeper), result)...))
}

func inC(name string) *jen.Statement { return jen.Qual("C", name) }

func (p *printer) importC(u Unit, keeper string) {
	p.file.CgoPreamble(fmt.Sprintf("#cgo CFLAGS: -O2\n#cgo LDFLAGS: -lm -pthread\n#include \"%s.h\"", u.Name))
	handle := jen.Op("*").Add(inC(u.C.Workspace))
	p.file.Var().Id(keeper).Op("=").Id("stencilKeeper").Index(handle).Values(jen.Dict{
		jen.Id("open"): jen.Func().Params(jen.Id("threads").Int()).Add(handle).Block(
			jen.Return(inC(u.C.New).Call(inC("int").Call(jen.Id("threads"))))),
		jen.Id("free"): jen.Func().Params(jen.Id("w").Add(handle)).Block(inC(u.C.Free).Call(jen.Id("w"))),
	})
}

func (p *printer) callC(k kernel, keeper, function, describe string) {
	defer p.names.Open()()
	p.names.Declare(&ir.Var{Name: "C"}) // so that no parameter hides the package
	params, args := p.declare(k.vars()), []jen.Code{workspace}
	for _, v := range k.vars() {
		name, typeName := jen.Id(p.names.Name(v)), inC(cfamily.PublicType(v.Type))
		if v.Role == ir.Pointer {
			name = jen.Qual("unsafe", "Pointer").Call(jen.Qual("unsafe", "SliceData").Call(name))
			typeName = jen.Parens(jen.Op("*").Add(typeName))
		}
		args = append(args, jen.Line().Add(typeName).Call(name))
	}
	p.define("", jen.Func().Id(k.run).Params(params...).Error().Block(append(borrow(keeper),
		jen.If(jen.Add(workspace).Op("==").Nil()).Block(jen.Return(jen.Id("errStencilMemory"))),
		jen.If(inC(function).Call(args...).Op("!=").Lit(0)).Block(
			jen.Return(jen.Qual("errors", "New").Call(inC("GoString").Call(inC(describe).Call(workspace))))),
		jen.Return(jen.Nil()),
	)...))
}
