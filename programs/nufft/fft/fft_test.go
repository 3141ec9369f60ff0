package fft

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/programs/nufft/internal/precision"
	"github.com/stencilc/stencilc/schedule"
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
	if limit := map[bool]float64{true: 6e-7, false: 4e-15}[precision.Single[T]()]; !(miss <= limit*size) {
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
	if specialise && tr.forward.passes[0].file == "general.stencil" {
		t.Fatal("the shape has no kernels of its own")
	}
	l, held := tr.layout, tr.chunks*tr.lanes
	first := (l.coils - 1) / held * held
	x, image := noise[T](t, device, arith.Product(l.image()))
	y, grid := noise[T](t, device, arith.Product(s.Grid()))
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
	w, weights := noise[T](t, device, arith.Product(l.weights()))
	must(t, tr.Filter(t.Context(), image, weights, grid, first))
	expectImage("filter", func(c int) []complex128 {
		cells := direct(l.axes[:], coilOfImage(l, x, c), forward)
		for i := range cells {
			cells[i] *= complex128(w[i])
		}
		return cells
	})
}

func onTargets(t *testing.T, targets []stencilc.Target, test func(*testing.T, *stencilc.Device)) {
	for _, target := range targets {
		t.Run(string(target), func(t *testing.T) { test(t, open(t, target)) })
	}
}

func TestAnyLengthMatchesDirectSums(t *testing.T) {
	shapes := map[string]Shape{
		"one cell":    {Axes: []Axis{{Modes: 1, Cells: 1}}},
		"long ghosts": {Axes: []Axis{{Modes: 1, Cells: 1, Ghost: 2}, {Modes: 2, Cells: 3, Ghost: 7}}},
		"prime":       {Axes: []Axis{{Modes: 40, Cells: 67, Ghost: 3}}, Coils: 2, Chunks: 2},
		"unpadded":    {Axes: []Axis{{Modes: 7, Cells: 7}, {Modes: 12, Cells: 12, Pitch: 13}}, Coils: 3, Lanes: 3},
		"last coils":  {Axes: []Axis{{Modes: 3, Cells: 6, Ghost: 1}, {Modes: 2, Cells: 5, Pitch: 6}, {Modes: 5, Cells: 8, Ghost: 2}}, Coils: 7, Chunks: 2, Lanes: 2},
	}
	onTargets(t, []stencilc.Target{stencilc.Interp, stencilc.C, stencilc.CUDA}, func(t *testing.T, device *stencilc.Device) {
		for name, s := range shapes {
			t.Run(name, func(t *testing.T) { checkShape[complex128](t, device, s, false) })
		}
	})
}

func TestCompiledLengthsMatchDirectSums(t *testing.T) {
	coils := Shape{Axes: []Axis{{Modes: 3, Cells: 6}, {Modes: 3, Cells: 6}, {Modes: 23, Cells: 40}}, Coils: 27, Chunks: 2, Lanes: 8}
	single := Shape{Axes: []Axis{{Modes: 21, Cells: 28, Ghost: 31}, {Modes: 37, Cells: 60, Ghost: 2, Pitch: 64}}}
	long := Shape{Axes: []Axis{{Modes: 301, Cells: 9000, Ghost: 3}}, Coils: 3, Lanes: 2}
	onTargets(t, []stencilc.Target{stencilc.C, stencilc.CUDA}, func(t *testing.T, device *stencilc.Device) {
		checkShape[complex128](t, device, coils, true)
		checkShape[complex64](t, device, single, true)
		checkShape[complex64](t, device, long, true)
	})
	onTargets(t, []stencilc.Target{stencilc.OpenCL}, func(t *testing.T, device *stencilc.Device) {
		checkShape[complex64](t, device, Shape{Axes: []Axis{{Modes: 5, Cells: 6, Ghost: 13}, {Modes: 11, Cells: 20, Ghost: 2}}, Coils: 3, Lanes: 3}, true)
	})
}

var (
	shapeCount = flag.Int("shapes", 0, "how many random shapes to check, each with kernels of its own")
	firstSeed  = flag.Uint64("seed", 1, "the seed of the first of them")
)

func randomShape(r *rand.Rand) Shape {
	s := Shape{Coils: 1 + r.IntN(20), Chunks: 1 + r.IntN(2), Lanes: []int{1, 1, 2, 3, 4, 8, 16}[r.IntN(7)]}
	axes := 1 + r.IntN(maxAxes)
	for len(s.Axes) < axes {
		a := Axis{Cells: 1 + r.IntN([]int{12000, 300, 36}[axes-1]), Ghost: r.IntN(2) * r.IntN(16)}
		a.Modes, a.Pitch = 1+r.IntN(min(a.Cells, 500)), (a.Cells+a.Ghost+r.IntN(3)+15)&^(15*r.IntN(2))
		if _, ok := stagesFor(a, false); ok {
			s.Axes = append(s.Axes, a)
		}
	}
	return s
}

func TestRandomShapes(t *testing.T) {
	if *shapeCount == 0 {
		t.Skip("give -shapes, and perhaps -seed and -target")
	}
	device := open(t, stencilc.Target(*target))
	for seed := *firstSeed; seed < *firstSeed+uint64(*shapeCount); seed++ {
		s, check := randomShape(rand.New(rand.NewPCG(seed, 0))), checkShape[complex64]
		if seed%2 == 0 {
			check = checkShape[complex128]
		}
		t.Run(fmt.Sprint(seed, s), func(t *testing.T) { check(t, device, s, true) })
	}
}

// A pass that is not a batch is still right, but dozens of times slower.
func TestLargestRadicesStayInBatches(t *testing.T) {
	program, err := dsl.Compile("columns.stencil", sources.ReadFile, dsl.Options{Consts: stages{radices: [maxStages]int{16, 1, 1, maxRadix}, live: 16, repeats: 1}.consts(1, 8)})
	must(t, err)
	plan, err := schedule.Lower(program.Kernels[0], schedule.Options{Hardware: loop.Hardware{VectorBytes: 64}, Spec: fixedSchedule})
	must(t, err)
	for _, nest := range plan.Nests {
		if nest.Func.Name != "pass" || nest.Points != 8 {
			t.Errorf("the sweep at %v is in %s, with %d points at a time; the notes are %v", nest.Sweep.Pos, nest.Func.Name, nest.Points, plan.Notes)
		}
	}
}

func TestSmooth(t *testing.T) {
	for n, want := range map[int]int{0: 2, 1: 2, 3: 4, 13: 16, 25: 30, 257: 270, 1025: 1080, 1 << 40: 1 << 40} {
		if got := Smooth(n); got != want {
			t.Errorf("Smooth(%d) is %d, not %d", n, got, want)
		}
	}
}

func TestMistakesAreErrors(t *testing.T) {
	device := open(t, stencilc.Interp)
	expect := func(err error, text string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("want an error with %q, got %v", text, err)
		}
	}
	for text, s := range map[string]Shape{
		"1 to 3 axes":     {},
		"a cell for each": {Axes: []Axis{{Modes: 5, Cells: 4}}},
		"pitch of 5":      {Axes: []Axis{{Modes: 2, Cells: 4, Ghost: 2, Pitch: 5}}},
		"1 factors":       {Axes: []Axis{{Modes: 2, Cells: 4, Scale: []float64{1}}}},
		"negative":        {Axes: []Axis{{Modes: 2, Cells: 4}}, Lanes: -1},
		"out of memory":   {Axes: []Axis{{Modes: 2, Cells: 1 << 50}}},
	} {
		_, err := New[complex64](device, s)
		expect(err, text)
	}
	tr, err := New[complex64](device, Shape{Axes: []Axis{{Modes: 2, Cells: 4, Ghost: 1}}})
	must(t, err)
	_, image := noise[complex64](t, device, 2)
	_, grid := noise[complex64](t, device, 5)
	expect(tr.Forward(t.Context(), image, grid, 1), "no coil 1")
	expect(tr.Forward(t.Context(), grid, grid, 0), "image: a buffer of shape")
	expect(tr.Adjoint(t.Context(), nil, image, 0), "no buffer for the grid")
	expect(tr.Filter(t.Context(), image, grid, grid, 0), "ghost cells")
}
