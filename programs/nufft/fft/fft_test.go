package fft

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stencilc/stencilc"
)

func open(t testing.TB, target stencilc.Target) *stencilc.Device {
	device, err := stencilc.Open(target)
	if missing := new(*stencilc.MissingError); errors.As(err, missing) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(device.Close)
	return device
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise[T Complex](t testing.TB, device *stencilc.Device, n int) ([]T, *stencilc.Buffer[T]) {
	cells := make([]T, n)
	random := rand.New(rand.NewPCG(uint64(n), 1))
	for i := range cells {
		cells[i] = T(complex(random.Float64()-0.5, random.Float64()-0.5))
	}
	buffer, err := stencilc.NewBuffer[T](device, n)
	must(t, err)
	must(t, buffer.Write(cells))
	return cells, buffer
}

type direction bool

const (
	forward direction = false
	adjoint direction = true
)

// direct transforms one coil by the sums that define the package.
func direct(axes []Axis, cells []complex128, way direction) []complex128 {
	outer := 1
	for _, a := range axes {
		from, to := a.Modes, a.Cells+a.Ghost
		if way == adjoint {
			from, to = to, from
		}
		roots := make([]complex128, a.Cells)
		for k := range roots {
			roots[k] = cmplx.Rect(1, -2*math.Pi*float64(k)/float64(a.Cells))
		}
		inner := len(cells) / outer / from
		next := make([]complex128, outer*to*inner)
		for j := range to {
			for i := range from {
				k, n := j, i
				if way == adjoint {
					k, n = i, j
				}
				factor := roots[k*(n+a.Cells-a.Modes/2)%a.Cells] * complex(a.Scale[n], 0)
				if way == adjoint {
					factor = cmplx.Conj(factor)
				}
				for o := range outer {
					for c := range inner {
						next[(o*to+j)*inner+c] += factor * cells[(o*from+i)*inner+c]
					}
				}
			}
		}
		cells, outer = next, outer*to
	}
	return cells
}

// coilOfGrid picks the cells and ghosts of one of the grid's coils.
func coilOfGrid[T Complex](l layout, grid []T, coil int) (cells []complex128) {
	z, y, x := l.axes[0], l.axes[1], l.axes[2]
	for i := range z.Cells + z.Ghost {
		for j := range y.Cells + y.Ghost {
			for k := range x.Cells + x.Ghost {
				cells = append(cells, complex128(grid[(((coil/l.lanes*z.Pitch+i)*y.Pitch+j)*x.Pitch+k)*l.lanes+coil%l.lanes]))
			}
		}
	}
	return cells
}

func coilOfImage[T Complex](l layout, image []T, coil int) []complex128 {
	cells := make([]complex128, len(image)/l.coils)
	if coil < l.coils {
		for i := range cells {
			cells[i] = complex128(image[coil*len(cells)+i])
		}
	}
	return cells
}

func expectClose[T Complex](t *testing.T, what string, got, want []complex128) {
	t.Helper()
	var miss, size float64
	for i := range want {
		miss, size = math.Hypot(miss, cmplx.Abs(got[i]-want[i])), math.Hypot(size, cmplx.Abs(want[i]))
	}
	if limit := map[bool]float64{true: 6e-7, false: 4e-15}[single[T]()]; !(miss <= limit*size) {
		t.Fatalf("%s is off by %.2g", what, miss/size)
	}
}

// checkShape compares each routine with the direct sums, for the last coils that the grid can hold.
func checkShape[T Complex](t *testing.T, device *stencilc.Device, s Shape, specialise bool) {
	s.Axes = slices.Clone(s.Axes)
	for i, a := range s.Axes {
		for n := range a.Modes {
			s.Axes[i].Scale = append(s.Axes[i].Scale, 1+math.Sin(float64(n+i))/2)
		}
	}
	tr, err := build[T](device, s.layout(), specialise)
	must(t, err)
	defer tr.Close()
	if specialise && tr.special == nil {
		t.Fatal("the shape has no kernels of its own")
	}
	l, held := tr.layout, tr.chunks*tr.lanes
	first := (l.coils - 1) / held * held
	x, image := noise[T](t, device, product(l.image()))
	y, grid := noise[T](t, device, product(s.Grid()))
	gotImage, gotGrid := slices.Clone(x), slices.Clone(y)

	must(t, errors.Join(tr.Forward(t.Context(), image, grid, first), grid.Read(gotGrid), grid.Write(y)))
	for c := range held {
		expectClose[T](t, fmt.Sprint("forward, coil ", c), coilOfGrid(l, gotGrid, c), direct(l.axes[:], coilOfImage(l, x, first+c), forward))
	}
	expectImage := func(what string, spectrum func(coil int) []complex128) {
		must(t, errors.Join(image.Read(gotImage), image.Write(x)))
		for c := range l.coils {
			want := coilOfImage(l, x, c)
			if c >= first {
				want = direct(l.axes[:], spectrum(c), adjoint)
			}
			expectClose[T](t, fmt.Sprint(what, ", coil ", c), coilOfImage(l, gotImage, c), want)
		}
	}
	must(t, tr.Adjoint(t.Context(), grid, image, first))
	expectImage("adjoint", func(c int) []complex128 { return coilOfGrid(l, y, c-first) })
	if slices.ContainsFunc(s.Axes, func(a Axis) bool { return a.Ghost > 0 }) {
		return
	}
	w, weights := noise[T](t, device, product(l.weights()))
	must(t, tr.Filter(t.Context(), image, weights, grid, first))
	expectImage("filter", func(c int) []complex128 {
		cells := direct(l.axes[:], coilOfImage(l, x, c), forward)
		for i := range cells {
			cells[i] *= complex128(w[i])
		}
		return cells
	})
}

var targets = []stencilc.Target{stencilc.Interp, stencilc.C, stencilc.OpenCL, stencilc.CUDA}

func TestSmallShapesMatchDirectSums(t *testing.T) {
	shapes := map[string]Shape{
		"one cell":    {Axes: []Axis{{Modes: 1, Cells: 1}}},
		"long ghosts": {Axes: []Axis{{Modes: 1, Cells: 1, Ghost: 2}, {Modes: 2, Cells: 3, Ghost: 7}}},
		"prime":       {Axes: []Axis{{Modes: 40, Cells: 67, Ghost: 3}}, Coils: 2, Chunks: 2},
		"unpadded":    {Axes: []Axis{{Modes: 7, Cells: 7}, {Modes: 12, Cells: 12, Pitch: 13}}, Coils: 3, Lanes: 3},
		"last coils":  {Axes: []Axis{{Modes: 3, Cells: 6, Ghost: 1}, {Modes: 2, Cells: 5, Pitch: 6}, {Modes: 5, Cells: 8, Ghost: 2}}, Coils: 7, Chunks: 2, Lanes: 2},
	}
	for _, target := range targets {
		t.Run(string(target), func(t *testing.T) {
			device := open(t, target)
			for name, s := range shapes {
				t.Run(name, func(t *testing.T) { checkShape[complex128](t, device, s, false) })
			}
		})
	}
}

func TestCompiledLengthsMatchDirectSums(t *testing.T) {
	shapes := map[string]Shape{
		"one coil": {Axes: []Axis{{Modes: 21, Cells: 40, Ghost: 3}, {Modes: 37, Cells: 60, Ghost: 2, Pitch: 64}}},
		"coils":    {Axes: []Axis{{Modes: 5, Cells: 6}, {Modes: 3, Cells: 6}, {Modes: 250, Cells: 448}}, Coils: 27, Chunks: 2, Lanes: 8},
		"odd":      {Axes: []Axis{{Modes: 7, Cells: 7, Ghost: 1}, {Modes: 20, Cells: 33, Ghost: 2}}, Coils: 3, Lanes: 3},
	}
	for _, target := range targets[1:] {
		t.Run(string(target), func(t *testing.T) {
			device := open(t, target)
			for name, s := range shapes {
				t.Run(name, func(t *testing.T) { checkShape[complex64](t, device, s, true) })
			}
		})
	}
}
