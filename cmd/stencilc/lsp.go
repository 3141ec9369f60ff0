package main

import (
	"context"
	"io"
	"os"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/lsp"
	"github.com/stencilc/stencilc/machines"
)

func init() { register("lsp", "Serve an editor over the Language Server Protocol.", &lspCmd{}) }

type lspCmd struct {
	Real    string `enum:"f32,f64" default:"f64" placeholder:"f32|f64" help:"The width of the types real and complex (default: f64)."`
	Machine string `placeholder:"M.yml" help:"The machine for which hovers predict (default: this one)."`
	Stdio   bool   `hidden:"" help:"Ignored: some editors pass it, and there is no other transport."`
}

func (c *lspCmd) Run(ctx context.Context) error {
	machine, err := machines.Open(c.Machine)
	if err != nil {
		return err
	}
	stdio := struct {
		io.ReadCloser
		io.Writer
	}{os.Stdin, os.Stdout}
	source := sourceFlags{Real: c.Real}
	return lsp.Serve(ctx, stdio, lsp.Options{Compile: dsl.Options{Real: source.realType()}, Machine: machine, Version: version()})
}
