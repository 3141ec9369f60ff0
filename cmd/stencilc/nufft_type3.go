package main

import (
	"cmp"
	"context"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/arrayfile"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/programs/nufft"
)

type nufftType3Cmd struct {
	Sources string `required:"" placeholder:"FILE" help:"The sources x, of shape (points, axes)."`
	Targets string `required:"" placeholder:"FILE" help:"The targets s, likewise."`
	In      string `required:"" placeholder:"FILE" help:"The sources' strengths c. Coils come first, or are absent."`
	Out     string `required:"" placeholder:"FILE" help:"The results: f[k] = sum of c[j] exp(+i s[k] . x[j])."`
	Minus   bool   `help:"Take the exponent's sign as minus."`
	planFlags
}

// pointSet is scattered points, and how values at them are stored.
type pointSet struct {
	coordinates []float64
	dims        int
	arrangement
}

// readPoints reads points that should have so many coordinates, unless that is 0.
func readPoints(flag, name string, dims int) (pointSet, error) {
	set := pointSet{arrangement: arrangement{what: "values for --" + flag}}
	a, err := openArray(flag, name, false)
	if err != nil {
		return set, err
	}
	defer a.close()
	if set.core, set.dims, err = framePoints(a, dims); err == nil {
		set.coordinates, err = readCells[float64](a)
	}
	return set, err
}

func (c *nufftType3Cmd) Run(ctx context.Context) error {
	sources, err := readPoints("sources", c.Sources, 0)
	if err != nil {
		return err
	}
	targets, err := readPoints("targets", c.Targets, sources.dims)
	if err != nil {
		return err
	}
	if c.Minus {
		floats.Scale(-1, targets.coordinates)
	}
	input, err := openArray("in", c.In, false)
	if err != nil {
		return err
	}
	defer input.close()
	if c.single(input) {
		return type3[complex64](ctx, c, sources, targets, input)
	}
	return type3[complex128](ctx, c, sources, targets, input)
}

func type3[T nufft.Complex](ctx context.Context, c *nufftType3Cmd, sources, targets pointSet, input *array) error {
	o, optionsErr := c.options(gridFlags{})
	coils, err := sources.coils(input)
	if err := cmp.Or(optionsErr, err, checkArrayOutputs([]string{c.Sources, c.Targets, c.In}, c.Out)); err != nil {
		return err
	}
	device, err := c.openDevice()
	if err != nil {
		return err
	}
	defer device.Close()
	o.Coils = arith.Product(coils)
	read, start := readMeanwhile[T](input), time.Now()
	plan, err := nufft.NewType3[T](ctx, device, sources.dims, sources.coordinates, targets.coordinates, o)
	strengths, readErr := read()
	results, roomErr := newCells[T](targets.whole(coils))
	if err := cmp.Or(err, readErr, roomErr); err != nil {
		return err
	}
	planned := time.Now()
	if err := plan.Transform(ctx, strengths, results); err != nil {
		return err
	}
	report := newNufftReport[T](device, plan.Info(), start, planned)
	if err := arrayfile.Of(results, lists.As[int64](targets.whole(coils))).Save(c.Out); err != nil || !c.JSON {
		return err
	}
	return printJSON(report)
}
