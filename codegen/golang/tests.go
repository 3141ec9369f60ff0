package golang

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dave/jennifer/jen"

	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/interp"
)

const (
	testCells, benchmarkCells = 12 * 12 * 12, 1 << 22
	// sums is how many numbers stand for a field in a test.
	sums = 7
)

// sample is a call of a kernel on the data of stencilSample, in the support file for tests.
type sample struct {
	kernel
	values map[*ir.Var]ir.Value
	cells  map[*ir.Field]int
}

func newSample(k kernel, cells float64) (sample, error) {
	s := sample{k, api.Samples(k.Kernel, cells), map[*ir.Field]int{}}
	for _, param := range k.params {
		if param.Field == nil {
			continue
		}
		n, err := ir.Eval(param.Field.Cells(), func(e *ir.Expr) (ir.Value, error) { return s.values[e.Var], nil })
		if err != nil || n.Int < 0 || n.Int > 1<<28 {
			return s, fmt.Errorf("cannot make up a size for field %s of kernel %s; leave out --with-tests", param.Field.Name, k.Kernel.Name)
		}
		s.cells[param.Field] = int(n.Int)
	}
	return s, nil
}

// interpret returns each parameter's cells after the call, or the fault that ends it.
func (s sample) interpret() ([]ir.Cells, error) {
	var args []interp.Arg
	var sizes []int64
	results := make([]ir.Cells, len(s.params))
	for seed, param := range s.params {
		switch f := param.Field; {
		case param.Var.Role == ir.Size:
			sizes = append(sizes, s.values[param.Var].Int)
		case f == nil:
			args = append(args, interp.Arg{Value: s.values[param.Var]})
		default:
			results[seed] = ir.Cells{Elem: f.Elem, Bytes: make([]byte, s.cells[f]*f.Elem.Size())}
			for i := range s.cells[f] {
				pick := (i%101*37 + seed*11) % 101
				x := float64(101+pick) / 2020
				results[seed].Set(int64(i), ir.Value{Int: int64(pick % 2), Re: x, Im: x / 2})
			}
			args = append(args, interp.Arg{Cells: results[seed].Bytes})
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return results, interp.Run(ctx, s.Kernel, args, sizes)
}

// summarise returns the numbers that stencilExpect compares. They have few digits, so that every machine prints the same.
func summarise(cells ir.Cells) []jen.Code {
	totals := make([]float64, sums)
	for i := range cells.Len() {
		v := cells.Get(i)
		totals[i%sums] += float64(v.Int) + v.Re + v.Im/2
	}
	codes := make([]jen.Code, sums)
	for i, total := range totals {
		total, _ = strconv.ParseFloat(strconv.FormatFloat(total, 'g', 8, 64), 64)
		codes[i] = literal(ir.Const(ir.F64, ir.Value{Re: total})).Code
	}
	return codes
}

// setUp emits the fields of a sample, and returns the call.
func (p *printer) setUp(s sample) jen.Code {
	var args []jen.Code
	for seed, param := range s.params {
		v, value := param.Var, s.values[param.Var]
		part := func(x float64) jen.Code { return literal(ir.Const(v.Type.Part(), ir.Value{Re: x})).Code }
		switch {
		case param.Field != nil:
			args = append(args, jen.Id(p.names.Declare(v)))
			p.emit(jen.Id(p.names.Name(v)).Op(":=").Id("stencilSample").Index(jen.Id(typeNames[v.Type])).Call(jen.Lit(s.cells[param.Field]), jen.Lit(seed)))
		case v.Type.IsComplex():
			args = append(args, jen.Complex(part(value.Re), part(value.Im)))
		default:
			args = append(args, literal(ir.Const(v.Type, value)).Code)
		}
	}
	return jen.Id(s.public).Call(args...)
}

func (p *printer) tests(kernels []kernel) error {
	for _, k := range kernels {
		small, err := newSample(k, testCells)
		if err != nil {
			return err
		}
		results, err := small.interpret()
		fault, faulted := errors.AsType[*ir.Fault](err)
		if err != nil && !faulted {
			return fmt.Errorf("interpreting kernel %s for its test: %w", k.Kernel.Name, err)
		}
		p.test(small, results, fault)
		large, err := newSample(k, benchmarkCells)
		if err != nil {
			return err
		}
		p.benchmark(large)
	}
	return nil
}

// testFunction prints a test or a benchmark, whose parameter body is given.
func (p *printer) testFunction(doc, name, param, typeName string, body func(t *jen.Statement)) {
	defer p.names.Open()()
	var t string
	statements := p.capture(func() {
		t = p.names.Declare(&ir.Var{Name: param})
		body(jen.Id(t))
	})
	p.define(name+" "+doc, jen.Func().Id(name).Params(jen.Id(t).Op("*").Qual("testing", typeName)).Block(statements...))
}

func method(receiver *jen.Statement, name string, args ...jen.Code) *jen.Statement {
	return jen.Add(receiver).Dot(name).Call(args...)
}

func (p *printer) test(s sample, results []ir.Cells, fault *ir.Fault) {
	p.testFunction("compares the kernel with stencilc's interpreter, on seeded data.", "TestGenerated"+s.public, "t", "T", func(t *jen.Statement) {
		run := p.setUp(s)
		if fault != nil {
			p.emit(jen.If(jen.Add(run).Op("==").Nil()).Block(method(t, "Error", jen.Lit("got no error, want "+fault.Error()))))
			return
		}
		p.emit(jen.If(jen.Err().Op(":=").Add(run), jen.Err().Op("!=").Nil()).Block(method(t, "Fatal", jen.Err())))
		tolerance := 1e-6
		if slices.ContainsFunc(s.params, func(param api.Param) bool { return param.Var.Type.Part() == ir.F32 }) {
			tolerance = 1e-4
		}
		for i, param := range s.params {
			if param.Written {
				args := []jen.Code{t, jen.Lit(param.Field.Name), jen.Id(p.names.Name(param.Var)), jen.Lit(tolerance)}
				p.emit(jen.Id("stencilExpect").Call(append(args, summarise(results[i])...)...))
			}
		}
	})
}

func (p *printer) benchmark(s sample) {
	p.testFunction("times the kernel on seeded data, which is restored before each call.", "BenchmarkGenerated"+s.public, "b", "B", func(b *jen.Statement) {
		run := p.setUp(s)
		pass := []jen.Code{method(b, "StopTimer")}
		for _, param := range s.params {
			if param.Written {
				name := p.names.Name(param.Var)
				start := p.names.Declare(&ir.Var{Name: name + "Start"})
				p.emit(jen.Id(start).Op(":=").Append(typeOf(param.Var).Values(), jen.Id(name).Op("...")))
				pass = append(pass, jen.Copy(jen.Id(name), jen.Id(start)))
			}
		}
		i := p.names.Declare(&ir.Var{Name: "i"})
		pass = append(pass, method(b, "StartTimer"), jen.If(jen.Err().Op(":=").Add(run), jen.Err().Op("!=").Nil()).Block(method(b, "Skip", jen.Err())))
		p.emit(method(b, "ResetTimer"), jen.For(jen.Id(i).Op(":=").Lit(0), jen.Id(i).Op("<").Add(b).Dot("N"), jen.Id(i).Op("++")).Block(pass...))
	})
}
