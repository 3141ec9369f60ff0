package main

import (
	"cmp"
	"errors"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/programs/sas"
)

func init() { register("check", "Report the mistakes in programs.", &checkCmd{}) }

type checkCmd struct {
	Files  []string `arg:"" name:"file" help:".stencil files, or C kernels in Kerncraft's form."`
	Ranges bool     `help:"Print the range of every index."`
	commonFlags
}

// remark is a message about a place in a file.
type remark struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

func remarkAt(pos ir.Pos, path, message string) remark {
	return remark{cmp.Or(pos.File, path), pos.Line, pos.Col, message}
}

type checkReport struct {
	Errors []remark `json:"errors"`
	Ranges []remark `json:"ranges,omitempty"`
}

func (c *checkCmd) Run() error {
	report := checkReport{Errors: []remark{}}
	var failures []error
	for _, path := range c.Files {
		err := c.check(path, &report)
		if _, ok := errors.AsType[usageError](err); ok {
			return err
		}
		if err != nil {
			failures = append(failures, err)
			report.add(path, err)
		}
	}
	if c.JSON {
		failures = append(failures, printJSON(report))
	}
	return errors.Join(failures...)
}

func (c *checkCmd) check(path string, report *checkReport) error {
	program, err := c.programOrModel(path)
	if err != nil {
		return err
	}
	if c.Kernel != "" {
		k, err := program.Kernel(c.Kernel)
		if err != nil {
			return err
		}
		program.Kernels = []*ir.Kernel{k}
	}
	for _, k := range program.Kernels {
		if c.Dump {
			c.dumper()("source", k.String())
		}
	}
	if !c.Ranges {
		return nil
	}
	for _, r := range dsl.Ranges(program) {
		if report.Ranges = append(report.Ranges, remarkAt(r.Pos, path, r.Text)); !c.JSON {
			printf("%v\n", r)
		}
	}
	return nil
}

// programOrModel is program, but it also checks the declarations of a scattering model, and finds its library.
func (c *checkCmd) programOrModel(path string) (*dsl.Program, error) {
	source, err := dsl.ReadFile(path)
	if err != nil {
		return nil, err
	}
	isModel := sas.IsModel(source)
	program, err := c.programFrom(path, func(name string) ([]byte, error) {
		switch {
		case name == path:
			return source, nil // a pipe can be read only once
		case isModel:
			return sas.ReadSource(name)
		}
		return dsl.ReadFile(name)
	})
	if err == nil && isModel {
		_, err = sas.Load(path)
	}
	return program, err
}

func (r *checkReport) add(path string, err error) {
	diagnostics, ok := errors.AsType[dsl.Diagnostics](err)
	if !ok {
		diagnostics = dsl.Diagnostics{{Message: err.Error()}}
	}
	for _, d := range diagnostics {
		r.Errors = append(r.Errors, remarkAt(d.Pos, path, d.Message))
	}
}
