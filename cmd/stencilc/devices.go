package main

import (
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
)

func init() {
	register("devices", "List compilers and devices, and how to get the missing ones.", &devicesCmd{})
}

type devicesCmd struct {
	Target driver.Target `enum:"auto,c,opencl,cuda,interp" default:"auto" placeholder:"c|opencl|cuda|interp" help:"List only this target, and fail if it is missing."`
	idleFlags
}

type devicesReport struct {
	Devices []driver.Info          `json:"devices"`
	Missing []*driver.MissingError `json:"missing"`
}

func (c *devicesCmd) Run() error {
	report := devicesReport{Missing: []*driver.MissingError{}}
	for _, target := range []driver.Target{driver.CUDA, driver.C, driver.OpenCL, driver.Interp} {
		if c.Target != driver.Auto && c.Target != target {
			continue
		}
		devices, err := runtime.List(target)
		if missing, ok := errors.AsType[*driver.MissingError](err); ok && c.Target == driver.Auto {
			report.Missing = append(report.Missing, missing)
		} else if err != nil {
			return err
		}
		report.Devices = append(report.Devices, devices...)
	}
	if c.JSON {
		return printJSON(report)
	}
	return report.print()
}

func (r devicesReport) print() error {
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TARGET\tDEVICE\tNAME\tDETAILS")
	for _, d := range r.Devices {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", d.Target, d.Index, d.Name, details(d))
	}
	for _, m := range r.Missing {
		fmt.Fprintf(table, "\n%s is missing: %s;\n  %s\n", m.Target, m.Cause, m.Remedy)
	}
	return table.Flush()
}

func details(d driver.Info) string {
	h := d.Hardware
	switch d.Target {
	case driver.C:
		return fmt.Sprintf("%d threads, %d-bit vectors, %s", d.Threads, 8*h.VectorBytes, d.Compiler)
	case driver.Interp:
		return "built in"
	}
	return fmt.Sprintf("%d compute units, %.1f GiB, %s", h.ComputeUnits, float64(d.MemoryBytes)/(1<<30), d.Compiler)
}
