package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"time"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/arrayfile"
	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/internal/picture"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/programs/nufft"
)

// reconTol is the tolerance of a reconstruction that is given none. It is well below the noise of a scan.
const reconTol = 1e-4

type nufftReconCmd struct {
	trajectoryFlags
	In          string  `placeholder:"FILE" help:"The samples of all the coils (default: those of a phantom)."`
	Out         string  `placeholder:"FILE" help:"Write the complex image."`
	PNG         string  `name:"png" placeholder:"FILE" help:"Draw its magnitude, or that of its middle slice (default: recon.png if there is no --out)."`
	Slice       string  `placeholder:"8,:,:" help:"The plane of a 3D image to draw."`
	SensOut     string  `placeholder:"FILE" help:"Write the sensitivities, which are estimated if there is no --sens."`
	Iterations  uint16  `default:"20" help:"The most steps of conjugate gradients."`
	Residual    float64 `default:"1e-4" help:"Stop when the residual has fallen to this share."`
	Lambda      float64 `placeholder:"0" help:"The weight of the image's energy against the misfit; 1 about halves the image."`
	Calibration float64 `default:"32" help:"The diameter of k-space from which sensitivities are estimated, in cycles per field of view."`
	Toeplitz    bool    `default:"true" negatable:"" help:"Take each step as one convolution, in place of gridding twice."`
	Coils       uint16  `placeholder:"8" help:"The phantom's coils."`
	Spokes      uint32  `placeholder:"N" help:"The spokes of the phantom's radial scan (default: half of what one coil would need)."`
	encodingFlags
}

type reconReport struct {
	nufftReport
	nufft.Convergence
	// Error is that of the magnitudes against the phantom, in the relative L2 norm.
	Error *float64 `json:"error,omitempty"`
	PNG   string   `json:"png,omitempty"`
}

func (c *nufftReconCmd) Validate() error {
	switch {
	case c.In != "" && c.Om == "":
		return usagef("--in needs the trajectory of its samples, --om=FILE")
	case c.In != "" && (c.Coils != 0 || c.Spokes != 0):
		return usagef("--coils and --spokes are for the phantom, so they cannot go with --in")
	case c.In == "" && (c.Sens != "" || c.Convention != "" || c.Om != ""):
		return usagef("--om, --sens and --convention need the samples, --in=FILE; with none of these, recon runs on a phantom")
	case c.Iterations == 0 || !(c.Residual > 0 && c.Calibration > 0 && c.Lambda >= 0):
		return usagef("--iterations, --residual and --calibration must be above zero, and --lambda not below")
	}
	return nil
}

func (c *nufftReconCmd) Run(ctx context.Context) error {
	if c.Tol == nil && c.Width == nil {
		c.Tol = new(reconTol)
	}
	if c.Density == pipeMenon {
		c.Density = "" // which leaves them to the reconstruction, and so spares computing them twice
	}
	if c.Out == "" {
		c.PNG = cmp.Or(c.PNG, "recon.png")
	}
	s, err := c.scan()
	if err != nil {
		return err
	}
	defer s.close()
	out, sensOut := s.outputName(c.Out), s.outputName(c.SensOut)
	kept := []string{c.Om, c.In, c.Sens, c.densityFile()}
	err = cmp.Or(checkArrayOutputs(kept, out, sensOut), checkPictureName(c.PNG), checkKeepsInputs(kept, c.PNG),
		checkAllWritable(out, c.PNG), checkAllWritable(sensOut, c.PNG))
	if err != nil {
		return err
	}
	device, err := c.openDevice()
	if err != nil {
		return err
	}
	defer device.Close()
	if c.single(s.input) {
		return reconstruct[complex64](ctx, c, device, s)
	}
	return reconstruct[complex128](ctx, c, device, s)
}

// scan opens the files, or else lays out a radial scan of the phantom, which has no input.
func (c *nufftReconCmd) scan() (s *scan, err error) {
	if c.In != "" {
		return openScan(&c.trajectoryFlags, &c.encodingFlags, c.In, sampleSide)
	}
	if c.densityFile() != "" {
		return nil, usagef("--density %s: weights from a file need the samples too, --in=FILE", c.Density)
	}
	s = &scan{flags: &c.encodingFlags, coils: []int{int(cmp.Or(c.Coils, 8))}}
	if s.options, err = c.options(c.gridFlags); err == nil {
		s.trajectory, err = c.radial(int(c.Spokes), 2)
	}
	return s, err
}

func reconstruct[T nufft.Complex](ctx context.Context, c *nufftReconCmd, device *stencilc.Device, s *scan) error {
	plane, err := c.plane(s.trajectory)
	if err != nil {
		return err
	}
	truth, input, err := acquire[T](ctx, device, s)
	if err != nil {
		return err
	}
	start := time.Now()
	e, err := encode[T](ctx, device, s)
	samples, readErr := input()
	image, roomErr := newCells[T](s.shape)
	o := nufft.ReconOptions[T]{Iterations: int(c.Iterations), Residual: c.Residual, Lambda: c.Lambda, Calibration: c.Calibration, Gridding: !c.Toeplitz}
	if err = cmp.Or(err, readErr, roomErr); err == nil && c.SensOut != "" {
		o.Maps, err = newCells[T](slices.Concat(s.shape, s.coils))
	}
	if err != nil {
		return err
	}
	planned, r := time.Now(), reconReport{PNG: c.PNG}
	if r.Convergence, err = e.Reconstruct(ctx, samples, image, o); err != nil {
		return err
	}
	if r.nufftReport = newNufftReport[T](device, e.Info(), start, planned); truth != nil {
		r.Error = new(magnitudeError(image, truth))
	}
	err = errors.Join(saveCells(s.trajectory, c.Out, image, imageSide, nil), saveCells(s.trajectory, c.SensOut, o.Maps, imageSide, s.coils),
		c.draw(plane, fileArray(s.trajectory, image, imageSide, nil)))
	if err != nil {
		return err
	}
	return c.print(r)
}

// acquire starts to read a scan's samples. If it has none, it returns the phantom and simulates them.
func acquire[T nufft.Complex](ctx context.Context, device *stencilc.Device, s *scan) (truth []T, samples func() ([]T, error), err error) {
	if s.input != nil {
		return nil, readMeanwhile[T](s.input), nil
	}
	o := nufft.EncodingOptions[T]{Options: s.options}
	o.Coils = arith.Product(s.coils)
	signals, err := newCells[T](slices.Concat(s.coils, s.points))
	if err != nil {
		return nil, nil, err
	}
	if !pages.Room(int64(min(16*float64(o.Coils+1)*float64(arith.Product(s.shape)), 1<<62))) {
		return nil, nil, fmt.Errorf("%w: the host has no room for %d coils' sensitivities of shape %s", stencilc.ErrOutOfMemory, o.Coils, tuple(s.shape))
	}
	truth, o.Sensitivities = nufft.Phantom[T](s.shape), nufft.Birdcage[T](s.shape, o.Coils)
	e, err := nufft.NewEncoding(ctx, device, s.shape, s.coordinates, o)
	if err != nil {
		return nil, nil, err
	}
	defer e.Close()
	err = e.Forward(ctx, truth, signals)
	return truth, func() ([]T, error) { return signals, err }, err
}

// magnitudeError leaves out the phase, of which estimated sensitivities take a part.
func magnitudeError[T nufft.Complex](image, truth []T) float64 {
	var misfit, length float64
	for i, v := range truth {
		want := cmplx.Abs(complex128(v))
		off := cmplx.Abs(complex128(image[i])) - want
		misfit, length = misfit+off*off, length+want*want
	}
	return math.Sqrt(misfit / length)
}

// plane is the one to draw, which by default is the middle one along the slowest axis, or along one of a single pixel.
func (c *nufftReconCmd) plane(t *trajectory) (picture.Plane, error) {
	shape, subscripts := padded(t.shape, 2), c.Slice
	if subscripts == "" && len(shape) == maxImageAxes {
		across := max(slices.Index(shape, 1), 0)
		if t.isBART() && shape[across] > 1 {
			across = maxImageAxes - 1
		}
		parts := []string{":", ":", ":"}
		parts[across] = fmt.Sprint(shape[across] / 2)
		subscripts = strings.Join(parts, ",")
	}
	plane, err := picture.Select(lists.As[int64](shape), subscripts)
	if err != nil {
		return plane, usagef("--slice %s: %w", subscripts, err)
	}
	return plane, nil
}

func (c *nufftReconCmd) draw(plane picture.Plane, image arrayfile.Array) error {
	if c.PNG == "" {
		return nil
	}
	image, err := image.InOrder(false)
	if err != nil {
		return err
	}
	var png bytes.Buffer
	if err := plane.DrawGrey(&png, ir.Cells{Elem: image.Type, Bytes: image.Cells}); err != nil {
		return err
	}
	return atomicfile.WriteFile(c.PNG, png.Bytes())
}

func (c *nufftReconCmd) print(r reconReport) error {
	if c.JSON {
		return printJSON(r)
	}
	maps := "estimated"
	if c.Sens != "" {
		maps = "from " + c.Sens
	} else if r.Coils == 1 {
		maps = "uniform"
	}
	printf("scan      %s in %s, points %d, coils %d, sensitivities %s\n", times(r.Shape), r.Type, r.Points, r.Coils, maps)
	printf("target    %s (%s)\n", r.Target, r.Device)
	printf("plan      %s\n", planText(r.Info))
	printf("solution  iterations %d, residual %.1e, in %s\n", r.Iterations, r.Residual, duration(r.PlanSeconds+r.Seconds))
	if r.Error != nil {
		printf("error     %.2f%% against the phantom\n", 100**r.Error)
	}
	if r.PNG != "" {
		printf("picture   %s\n", r.PNG)
	}
	return nil
}
