package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/programs/nufft"
)

// The values of --density that are not files.
const (
	pipeMenon = "pipe-menon"
	noDensity = "none"
)

// encodingFlags say what goes with the plain transform.
type encodingFlags struct {
	Sens    string `placeholder:"FILE" help:"The coils' sensitivities. One image then stands for all the coils'."`
	Density string `placeholder:"pipe-menon|none|FILE" help:"Weigh the samples that go into an adjoint (default: none, but pipe-menon for recon)."`
	gridFlags
	planFlags
}

// densityFile is the name of the weights, or empty if they come from no file.
func (f *encodingFlags) densityFile() string {
	if f.Density == pipeMenon || f.Density == noDensity {
		return ""
	}
	return f.Density
}

// scan is a trajectory and the arrays that go with it, checked as far as can be without a device.
type scan struct {
	*trajectory
	flags   *encodingFlags
	options nufft.Options
	// coils is the axes that count the coils in a file.
	coils                []int
	input, maps, density *array
}

// openScan reads a trajectory, and the headers of the other files. The caller closes the scan.
func openScan(points *trajectoryFlags, f *encodingFlags, input string, from side) (s *scan, err error) {
	s = &scan{flags: f}
	if s.options, err = f.options(f.gridFlags); err != nil {
		return nil, err
	}
	if s.trajectory, err = points.read(); err != nil {
		return nil, err
	}
	if err = s.open(input); err == nil {
		err = s.match(from)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *scan) open(input string) (err error) {
	if s.input, err = openArray("in", input, s.isBART()); err == nil && s.flags.Sens != "" {
		s.maps, err = openArray("sens", s.flags.Sens, s.isBART())
	}
	if name := s.flags.densityFile(); err == nil && name != "" {
		s.density, err = openArray("density", name, s.isBART())
	}
	return err
}

func (s *scan) close() {
	for _, a := range []*array{s.input, s.maps, s.density} {
		a.close()
	}
}

// match checks the shapes against each other, and counts the coils.
func (s *scan) match(from side) (err error) {
	images := s.maps
	if from == imageSide {
		images = s.input
	}
	if err := s.settleShape(images); err != nil {
		return err
	}
	if s.coils, err = s.arrangement(from).coils(s.input); err != nil {
		return err
	}
	if s.density != nil {
		if sets, err := s.arrangement(sampleSide).coils(s.density); err != nil || arith.Product(sets) != 1 {
			return fmt.Errorf("%s has shape %s, but the points of --om have shape %s", s.density.label, tuple(s.density.shape), tuple(s.points))
		}
	}
	if s.maps == nil {
		return nil
	}
	given := arith.Product(s.coils)
	switch s.coils, err = s.arrangement(imageSide).coils(s.maps); {
	case err != nil:
		return err
	case from == imageSide && given != 1:
		return fmt.Errorf("%s holds %d images, but with --sens it must hold one", s.input.label, given)
	case from == sampleSide && given != arith.Product(s.coils):
		return fmt.Errorf("%s has %d coils, but %s has %d", s.input.label, given, s.maps.label, arith.Product(s.coils))
	}
	return nil
}

// encode reads the sensitivities and the density weights, and plans.
func encode[T nufft.Complex](ctx context.Context, device *stencilc.Device, s *scan) (e *nufft.Encoding[T], err error) {
	o := nufft.EncodingOptions[T]{Options: s.options, Convention: s.Convention, Units: s.Units}
	o.Coils = arith.Product(s.coils)
	var mapsErr error
	if s.maps != nil {
		o.Sensitivities, mapsErr = readCells[T](s.maps)
	}
	switch {
	case s.density != nil:
		o.Density, err = readCells[float64](s.density)
	case s.flags.Density == pipeMenon:
		o.Density, err = nufft.PipeMenon(ctx, device, s.shape, s.radians(), 0)
	case s.flags.Density == noDensity:
		o.Density = slices.Repeat([]float64{1}, arith.Product(s.points))
	}
	if err := cmp.Or(mapsErr, err); err != nil {
		return nil, err
	}
	return nufft.NewEncoding(ctx, device, s.shape, s.coordinates, o)
}
