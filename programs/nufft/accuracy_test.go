package nufft

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/arrayfile"
	"github.com/stencilc/stencilc/internal/lists"
)

var accuracyTarget = flag.String("accuracy-target", string(stencilc.Interp), "the target for the golden cases; any but interp also tries more tolerances")

func sharedData(t *testing.T, path ...string) string {
	t.Helper()
	folder := os.Getenv("STENCILC_TESTDATA")
	if folder == "" {
		t.Skip("STENCILC_TESTDATA is not set")
	}
	return filepath.Join(append([]string{folder, "nufft"}, path...)...)
}

func loadArray[C arrayfile.Cell](t *testing.T, path string) []C {
	t.Helper()
	file, err := arrayfile.Open(path)
	must(t, err)
	defer file.Close()
	cells := make([]C, file.Cells())
	array := arrayfile.Of(cells, []int64{file.Cells()})
	must(t, file.Read(array.Type, array.Cells))
	return cells
}

func narrowed[T Complex](values []complex128) []T {
	return lists.Map(values, func(v complex128) T { return T(v) })
}

// pair is an image and samples, with their exact transforms.
type pair struct {
	shape                  []int
	om                     []float64
	x, y, forward, adjoint []complex128
}

func checkPair[T Complex](t *testing.T, device *stencilc.Device, p pair, tol float64) {
	t.Helper()
	plan, err := New[T](t.Context(), device, p.shape, p.om, Options{Tol: tol, Coils: len(p.x) / arith.Product(p.shape)})
	must(t, err)
	defer plan.Close()
	image, samples := make([]T, len(p.x)), make([]T, len(p.y))
	must(t, plan.Forward(t.Context(), narrowed[T](p.x), samples))
	must(t, plan.Adjoint(t.Context(), narrowed[T](p.y), image))
	within(t, fmt.Sprintf("%T forward", T(0)), samples, p.forward, tol)
	within(t, fmt.Sprintf("%T adjoint", T(0)), image, p.adjoint, tol)
	t.Logf("%T %g: errors are %.2f and %.2f of it", T(0), tol, distance(samples, p.forward)/tol, distance(image, p.adjoint)/tol)
}

func TestGoldenCases(t *testing.T) {
	t.Parallel()
	index, err := os.ReadFile(sharedData(t, "cases", "index.json"))
	must(t, err)
	var cases []struct {
		Name  string
		Shape []int
	}
	must(t, json.Unmarshal(index, &cases))
	device, singles, doubles := openDevice(t, stencilc.Target(*accuracyTarget)), []float64{1e-4}, []float64{1e-9}
	if device.Target() != stencilc.Interp {
		singles, doubles = []float64{1e-2, 1e-4, 1e-6}, []float64{1e-6, 1e-12}
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			path := func(name string) string { return sharedData(t, "cases", c.Name, name+".npy") }
			load := func(name string) []complex128 { return loadArray[complex128](t, path(name)) }
			p := pair{c.Shape, loadArray[float64](t, path("om")), load("x"), load("y"), load("forward"), load("adjoint")}
			for _, tol := range singles {
				checkPair[complex64](t, device, p, tol)
			}
			for _, tol := range doubles {
				if len(c.Shape) < maxAxes || device.Target() != stencilc.Interp { // which would take seconds
					checkPair[complex128](t, device, p, tol)
				}
			}
		})
	}
}

// checkSpots measures a large plan for one coil on some of its results.
func checkSpots(t *testing.T, shape []int, om []float64, x, y []complex64, tol float64) {
	t.Helper()
	k := &kit[complex64]{device: openDevice(t, stencilc.C)}
	plan, err := New[complex64](t.Context(), k.device, shape, om, Options{Tol: tol})
	must(t, err)
	forward, adjoint := newSpotChecks(k, shape, om)
	image, samples := make([]complex64, len(x)), make([]complex64, len(y))
	must(t, errors.Join(k.err, plan.Forward(t.Context(), x, samples), plan.Adjoint(t.Context(), y, image)))
	forwardError, err := forward.measure(t.Context(), upload(k, x, len(x)), samples)
	must(t, err)
	adjointError, err := adjoint.measure(t.Context(), upload(k, y, len(y)), image)
	must(t, err)
	if t.Logf("the errors are %.1e and %.1e", forwardError, adjointError); !(max(forwardError, adjointError) <= tol) {
		t.Errorf("that is above %g", tol)
	}
}

// Like samples pile up in the dense centre, and their rounding errors with them.
func TestPropellerWithAPhantomAndEqualSamples(t *testing.T) {
	t.Parallel()
	om, shape := loadArray[float64](t, sharedData(t, "propeller_om2D.npz")), []int{256, 256}
	checkSpots(t, shape, om, Phantom[complex64](shape), slices.Repeat([]complex64{1.1 + 0.3i}, len(om)/2), 1e-6)
}

func TestSinglePrecisionHoldsOnALargeImage(t *testing.T) {
	t.Parallel()
	r, shape := rand.New(rand.NewPCG(3, 3)), []int{1024, 1024}
	checkSpots(t, shape, scattered(r, 2*5000), noise[complex64](r, arith.Product(shape)), noise[complex64](r, 5000), 1e-5)
}

// The worst image is one pixel in a corner, and the worst points share one offset from the grid.
func TestTheToleranceHoldsInTheWorstPlace(t *testing.T) {
	t.Parallel()
	device := openDevice(t, stencilc.Interp)
	for _, shape := range [][]int{{40}, {12, 12}} {
		for _, tol := range []float64{1e-2, 1e-4, 1e-6} {
			for _, offset := range []float64{0, 0.01, 0.37} {
				p := pair{shape: shape, x: make([]complex128, arith.Product(shape)), y: make([]complex128, 20)}
				for i := range len(p.y) * len(shape) {
					p.om = append(p.om, 2*math.Pi*(float64(i*7)+offset)/float64(shape[0]))
				}
				p.x[0], p.y[0] = 1, 1
				p.forward, p.adjoint = exactPair(shape, p.om, p.x, p.y)
				checkPair[complex64](t, device, p, tol)
			}
		}
	}
}

func TestWindowsKeepTheirMeasuredMisfit(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for width := 1; width <= maxWidth; width++ {
		for _, band := range []float64{0, 0.2, 0.25, 0.4, 0.5} {
			w, weights := newWindow(width, band), make([]float64, width)
			for range 100 {
				u, frequency, sum := 2*r.Float64()-1, band*(2*r.Float64()-1), 0i
				w.weights(weights, u)
				for j, weight := range weights {
					sum += cmplx.Rect(weight/w.transform(frequency), math.Pi*frequency*(u-float64(2*j+1-width)))
				}
				if miss := cmplx.Abs(sum - 1); !(miss <= 1.15*w.misfit+4e-15*w.gain) {
					t.Fatalf("width %d, band %g: %.2e at offset %g and frequency %g, but %.2e was measured", width, band, miss, u, frequency, w.misfit)
				}
			}
		}
	}
}

func TestBadPlansAreExplained(t *testing.T) {
	device, om := openDevice(t, stencilc.Interp), []float64{0.1, 0.2, 0.3, 0.4}
	for want, c := range map[string]struct {
		shape []int
		om    []float64
		Options
		is error
	}{
		"point 1 of the trajectory is NaN on axis 0":  {[]int{8, 8}, []float64{0, 0, math.NaN(), 0}, Options{}, nil},
		"point 0 of the trajectory is -Inf on axis 1": {[]int{8, 1}, []float64{0, math.Inf(-1)}, Options{}, nil},
		"4 numbers are not rows of 3":                 {[]int{8, 8, 8}, om, Options{}, nil},
		"has 1 to 3 axes":                             {nil, om, Options{}, nil},
		"each extent of the shape [8 0]":              {[]int{8, 0}, om, Options{}, nil},
		"tolerance NaN is not between":                {[]int{8}, om, Options{Tol: math.NaN()}, nil},
		"use c128":                                    {[]int{8}, om, Options{Tol: 1e-8}, ErrTolerance},
		"on the grid [8]":                             {[]int{8}, om, Options{Tol: 1e-5, Grid: []int{8}}, ErrTolerance},
		"with the width [2]":                          {[]int{8}, om, Options{Tol: 1e-5, Width: []int{2}}, ErrTolerance},
		"the grid [7 7] must have from 8":             {[]int{8, 8}, om, Options{Grid: []int{7}}, nil},
		"the width [17] must be from 1 to 16":         {[]int{8}, om, Options{Width: []int{17}}, nil},
		"has 2 numbers, but the shape [8] has 1":      {[]int{8}, om, Options{Width: []int{4, 4}}, nil},
		"there are no weights":                        {[]int{8}, om, Options{Weights: "radix"}, nil},
		"cannot be -1 coils":                          {[]int{8}, om, Options{Coils: -1}, nil},
		"with the weights full":                       {[]int{8, 8}, om, Options{Weights: Full, Memory: 100}, stencilc.ErrOutOfMemory},
		"may use 0.0001 MB":                           {[]int{8, 8}, om, Options{Memory: 100}, stencilc.ErrOutOfMemory},
		"the plan may use":                            {[]int{1 << 20, 1 << 20}, om, Options{}, stencilc.ErrOutOfMemory},
	} {
		_, err := New[complex64](t.Context(), device, c.shape, c.om, c.Options)
		if err == nil || !strings.Contains(err.Error(), want) || c.is != nil && !errors.Is(err, c.is) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBadArraysAreExplained(t *testing.T) {
	ctx, cells := t.Context(), make([]complex64, 20)
	plan, err := New[complex64](ctx, openDevice(t, stencilc.Interp), []int{4}, []float64{0.1, 0.2, 0.3}, Options{Coils: 2, Tol: 1e-3})
	must(t, err)
	for want, err := range map[string]error{
		"the image must have 8 cells":   plan.Forward(ctx, cells[:4], cells[10:16]),
		"the samples must have 6 cells": plan.Adjoint(ctx, cells[:5], cells[10:18]),
		"shares memory with the image":  plan.Forward(ctx, cells[:8], cells[7:13]),
		"must not be nil":               plan.SelfAdjointOn(ctx, nil, nil),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	plan.Close()
	if err := plan.Forward(ctx, cells[:8], cells[10:16]); !errors.Is(err, stencilc.ErrClosed) {
		t.Errorf("a closed plan gives %v", err)
	}
}

func TestALimitOnMemoryShrinksTheBatch(t *testing.T) {
	device, shape, om := stencilc.DeviceInfo{Threads: 2}, []int{64, 64, 64}, Radial(3, 1000, 128)
	device.Hardware.VectorBytes = 64
	p, err := pose[complex64](openDevice(t, stencilc.Interp), shape, om, Options{Tol: 1e-4, Coils: 8})
	must(t, err)
	free, err := chooseTiling(p, device)
	must(t, err)
	p.Memory = free.bytes() / 3
	tight, err := chooseTiling(p, device)
	must(t, err)
	if tight.lanes >= free.lanes || tight.bytes() > p.Memory {
		t.Errorf("%d lanes in %d bytes became %d lanes in %d", free.lanes, free.bytes(), tight.lanes, tight.bytes())
	}
}

func TestAPlanKeepsNoMoreThanItsEstimate(t *testing.T) {
	plan, err := New[complex64](t.Context(), openDevice(t, stencilc.Interp), []int{4, 4}, Radial(2, 50, 20), Options{Tol: 1e-2, Weights: PerAxis})
	must(t, err)
	defer plan.Close()
	if held, estimate := plan.Info().Bytes, plan.gridder.(*tiled[complex64]).bytes(); held > estimate {
		t.Errorf("the plan holds %d bytes, but %d were set against its limit", held, estimate)
	}
}
