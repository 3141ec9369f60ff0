package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/programs/nufft"
)

func init() {
	register("nufft", "Non-uniform Fourier transforms of many coils, and MRI reconstruction.", &nufftCmd{})
}

type nufftCmd struct {
	Forward     nufftForwardCmd     `cmd:"" help:"Take images to samples."`
	Adjoint     nufftAdjointCmd     `cmd:"" help:"Take samples to images, by the adjoint of forward."`
	Selfadjoint nufftSelfAdjointCmd `cmd:"" aliases:"self-adjoint" help:"Apply forward and then adjoint."`
	Type3       nufftType3Cmd       `cmd:"" name:"type3" help:"Take strengths at scattered sources to scattered targets."`
	Density     nufftDensityCmd     `cmd:"" help:"Compute a trajectory's Pipe-Menon density weights."`
	Recon       nufftReconCmd       `cmd:"" help:"Reconstruct an image from k-space by CG-SENSE; with no files, that of a phantom."`
	Bench       nufftBenchCmd       `cmd:"" help:"Time the transforms for several numbers of coils, and measure their errors."`
}

// planFlags say how to transform.
type planFlags struct {
	Tol     *float64      `placeholder:"1e-6" help:"The relative L2 error to stay within."`
	Weights nufft.Weights `enum:"auto,fly,axis,full" default:"auto" placeholder:"auto|fly|axis|full" help:"Keep no weights, those of each axis, or all of a window's (default: the fastest that fits)."`
	Memory  float64       `placeholder:"GB" help:"The most memory for a plan's grid and tables (default: three quarters of the device's)."`
	Real    string        `enum:"f32,f64," default:"" placeholder:"f32|f64" help:"The precision (default: that of the input, else f32)."`
	deviceFlags
	jsonFlag
}

// gridFlags give the accuracy as PyNUFFT does.
type gridFlags struct {
	Grid  []int `placeholder:"K" help:"The oversampled grid, PyNUFFT's Kd: one number, or one for each axis."`
	Width []int `placeholder:"J" help:"The cells in a window, PyNUFFT's Jd. With no --tol, it sets the accuracy."`
}

func (f *planFlags) options(g gridFlags) (nufft.Options, error) {
	o := nufft.Options{Grid: g.Grid, Width: g.Width, Weights: f.Weights, Memory: int64(min(math.Ceil(f.Memory*1e9), 1<<62))}
	if !(f.Memory >= 0) {
		return o, usagef("--memory %v: expected a size in GB", f.Memory)
	}
	if f.Tol != nil {
		if o.Tol = *f.Tol; !(o.Tol > 0 && o.Tol < 1) {
			return o, usagef("--tol %v: the tolerance must lie between 0 and 1", o.Tol)
		}
	}
	return o, nil
}

// single reports whether to compute in c64. As in NumPy, that is so for an input that fits it.
func (f *planFlags) single(input *array) bool {
	return f.Real == "f32" || f.Real == "" && (input == nil || input.Check(ir.C64) == nil)
}

// nufftReport is what a command that transforms prints under --json.
type nufftReport struct {
	Target stencilc.Target `json:"target"`
	Device string          `json:"device"`
	Type   string          `json:"type"`
	nufft.Info
	// PlanSeconds and Seconds include any compiling, and Seconds the copies to and from the device.
	PlanSeconds float64 `json:"plan_seconds"`
	Seconds     float64 `json:"seconds"`
}

func newNufftReport[T nufft.Complex](device *stencilc.Device, info nufft.Info, start, planned time.Time) nufftReport {
	return nufftReport{device.Target(), device.Name(), cellType[T]().String(), info, planned.Sub(start).Seconds(), time.Since(planned).Seconds()}
}

func planText(info nufft.Info) string {
	return fmt.Sprintf("grid %s, width %s, weights %s", times(info.Grid), times(info.Width), info.Weights)
}

func times(shape []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", "x")
}

// transformFlags are those of forward, adjoint and selfadjoint.
type transformFlags struct {
	trajectoryFlags
	In  string `required:"" placeholder:"FILE" help:"The input: .npy, .npz, .npz:KEY or BART's .cfl. Coils come first, or are absent."`
	Out string `required:"" placeholder:"FILE" help:"The result, in any of those formats."`
	encodingFlags
}

type (
	nufftForwardCmd     struct{ transformFlags }
	nufftAdjointCmd     struct{ transformFlags }
	nufftSelfAdjointCmd struct{ transformFlags }
)

func (c *nufftForwardCmd) Run(ctx context.Context) error     { return c.run(ctx, imageSide, sampleSide) }
func (c *nufftAdjointCmd) Run(ctx context.Context) error     { return c.run(ctx, sampleSide, imageSide) }
func (c *nufftSelfAdjointCmd) Run(ctx context.Context) error { return c.run(ctx, imageSide, imageSide) }

func (f *transformFlags) run(ctx context.Context, from, to side) error {
	if f.Om == "" {
		return usagef("missing flags: --om=FILE")
	}
	if f.Density != "" && to == sampleSide {
		return usagef("--density weighs the samples that go into an adjoint, so forward has no use for it")
	}
	s, err := openScan(&f.trajectoryFlags, &f.encodingFlags, f.In, from)
	if err != nil {
		return err
	}
	defer s.close()
	kept := []string{f.Om, f.Sens, f.densityFile()}
	if from != to { // an image may be replaced by the next
		kept = append(kept, f.In)
	}
	if err := checkArrayOutputs(kept, s.outputName(f.Out)); err != nil {
		return err
	}
	if f.single(s.input) {
		return transform[complex64](ctx, f, s, from, to)
	}
	return transform[complex128](ctx, f, s, from, to)
}

func transform[T nufft.Complex](ctx context.Context, f *transformFlags, s *scan, from, to side) error {
	device, err := f.openDevice()
	if err != nil {
		return err
	}
	defer device.Close()
	input, start := readMeanwhile[T](s.input), time.Now()
	e, err := encode[T](ctx, device, s)
	src, readErr := input()
	if err = cmp.Or(err, readErr); err != nil {
		return err
	}
	planned, apply, coils := time.Now(), e.SelfAdjoint, s.coils
	if to == sampleSide {
		apply = e.Forward
	} else if from == sampleSide {
		apply = e.Adjoint
	}
	if to == imageSide && s.maps != nil {
		coils = nil
	}
	dst, err := newCells[T](slices.Concat(s.core(to), coils))
	if err != nil {
		return err
	}
	if err := apply(ctx, src, dst); err != nil {
		return err
	}
	report := newNufftReport[T](device, e.Info(), start, planned)
	if err := saveCells(s.trajectory, f.Out, dst, to, coils); err != nil || !f.JSON {
		return err
	}
	return printJSON(report)
}

type nufftDensityCmd struct {
	trajectoryFlags
	Out        string `required:"" placeholder:"FILE" help:"The weights, one for each point."`
	Iterations uint16 `default:"20" help:"The number of iterations."`
	deviceFlags
	jsonFlag
}

func (c *nufftDensityCmd) Run(ctx context.Context) error {
	if c.Om == "" || c.Iterations == 0 {
		return usagef("density needs --om=FILE, and at least one iteration")
	}
	t, err := c.read()
	if err != nil {
		return err
	}
	if err := cmp.Or(t.settleShape(nil), checkArrayOutputs([]string{c.Om}, t.outputName(c.Out))); err != nil {
		return err
	}
	device, err := c.openDevice()
	if err != nil {
		return err
	}
	defer device.Close()
	start := time.Now()
	weights, err := nufft.PipeMenon(ctx, device, t.shape, t.radians(), int(c.Iterations))
	if err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	if err := saveCells(t, c.Out, weights, sampleSide, nil); err != nil || !c.JSON {
		return err
	}
	return printJSON(map[string]any{"points": len(weights), "seconds": seconds})
}
