package nufft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/programs/nufft/internal/precision"
)

// Type3 transforms strengths at scattered sources x to scattered targets s:
//
//	f[k] = sum_j c[j] exp(+i s[k] . x[j])
//
// It moves both sets to the origin, spreads the sources onto a grid, and takes that to the targets with a [Plan].
// So its cost grows with the product of the two sets' widths on each axis, and not with their distance from the origin.
// It is safe for concurrent use, and runs one transform at a time.
type Type3[T Complex] struct {
	lock sync.Mutex
	bay  *bay[T]
	line pipeline[T]
	info Info
}

// DefaultType3Tol is the tolerance of a [Type3] in c64 that is given none. Its two steps round twice, so 1e-6 takes much larger grids.
const DefaultType3Tol = 1e-5

// finenesses are the cells that the sources' grid may have for each cycle of the furthest target. A finer grid
// magnifies rounding less, and is taken only for that.
var finenesses = []float64{4, 6}

// span is the range of a set of points along an axis.
type span struct{ centre, radius float64 }

// type3Axis is an axis of the two sets, and of the grid between them.
type type3Axis struct {
	sources, targets span
	cells            int
	fineness         float64
}

// NewType3 plans a transform. sources and targets have a row of dims numbers for each point, and dims is 1, 2 or 3.
// Strengths and results are laid out as a plan's samples are. The options cannot have a Grid or a Width.
func NewType3[T Complex](ctx context.Context, device *stencilc.Device, dims int, sources, targets []float64, o Options) (*Type3[T], error) {
	if len(o.Grid)+len(o.Width) > 0 {
		return nil, errors.New("a transform of type 3 chooses its own grids and widths from the tolerance")
	}
	if precision.Single[T]() {
		o.Tol = cmp.Or(o.Tol, DefaultType3Tol)
	}
	if err := cmp.Or(checkScattered("source", dims, sources), checkScattered("target", dims, targets)); err != nil {
		return nil, err
	}
	problem, err := pose[T](device, slices.Repeat([]int{1}, dims), nil, o)
	if err != nil {
		return nil, err
	}
	p := &type3Problem{problem: problem, sources: sources, targets: targets}
	if err := cmp.Or(p.chooseWindow(), p.chooseGrid()); err != nil {
		return nil, err
	}
	t := &Type3[T]{bay: newBay[T](device)}
	if err := t.start(ctx, p); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func checkScattered(name string, dims int, points []float64) error {
	switch {
	case dims < 1 || dims > maxAxes:
		return fmt.Errorf("points have 1 to %d coordinates, not %d", maxAxes, dims)
	case len(points)%dims != 0:
		return fmt.Errorf("the %ss' %d numbers are not rows of %d", name, len(points), dims)
	}
	const limit = 1e150 // keeps products finite
	if i := slices.IndexFunc(points, func(x float64) bool { return !(math.Abs(x) <= limit) }); i >= 0 {
		return fmt.Errorf("%s %d is %v on axis %d; coordinates are finite, and at most %g in size", name, i/dims, points[i], i%dims, limit)
	}
	return nil
}

// type3Problem has the checked options in a problem with no points.
type type3Problem struct {
	*problem
	sources, targets []float64
	window           *window
	fineness         float64
	axes             []type3Axis
}

func spanOf(points []float64, dims, axis int) span {
	if len(points) == 0 {
		return span{}
	}
	least, most := points[axis], points[axis]
	for i := axis; i < len(points); i += dims {
		least, most = min(least, points[i]), max(most, points[i])
	}
	centre := (least + most) / 2
	return span{centre, max(most-centre, centre-least)}
}

// share is the error that each of the two steps may have. As for a plan, few numbers
// get a margin, as far as the precision leaves room for one.
func (p *type3Problem) share() float64 {
	const least = 10 // roundoffs, which a step can keep to
	fewest := min(len(p.sources), len(p.targets)) / len(p.shape)
	return min(max(p.Tol/2/(1+2/math.Sqrt(float64(max(fewest, 1)))), least*p.roundoff()), p.Tol/2)
}

// chooseWindow finds the coarsest grid for the sources, and the narrowest window on it, that are accurate enough.
func (p *type3Problem) chooseWindow() error {
	for _, p.fineness = range finenesses {
		for width := 2; width <= maxWidth; width++ {
			if p.window = newWindow(width, 1/p.fineness); p.errorOf(slices.Repeat(geometry{{window: p.window}}, len(p.shape))) <= p.share() {
				return nil
			}
		}
	}
	return p.beyond()
}

func (p *type3Problem) beyond() error {
	if p.single {
		return fmt.Errorf("%w: a transform of type 3 cannot keep to %g in c64; use c128", ErrTolerance, p.Tol)
	}
	return fmt.Errorf("%w: a transform of type 3 cannot keep to %g in c128", ErrTolerance, p.Tol)
}

// chooseGrid sizes the sources' grid, so that no window wraps around it.
func (p *type3Problem) chooseGrid() error {
	dims := len(p.shape)
	var extents []float64
	cells, phase := 1.0, 0.0
	for axis := range dims {
		a := type3Axis{sources: spanOf(p.sources, dims, axis), targets: spanOf(p.targets, dims, axis), fineness: p.fineness}
		reach := a.sources.radius * a.targets.radius
		extent := p.fineness * math.Ceil(reach/math.Pi+float64(p.window.width+2)/p.fineness)
		a.cells = int(min(extent, maxCells))
		p.axes, extents, cells, phase = append(p.axes, a), append(extents, extent), cells*extent, math.Hypot(phase, reach)
	}
	// Each coil has a plain copy of the grid. A batch has another, and one that is oversampled.
	bytes := cells * float64(2*p.realBytes()) * (float64(p.Coils) + 1 + math.Pow(oversamplings[1], float64(dims)))
	if bytes > float64(p.Memory) || slices.Max(extents) > maxCells/maxOversampling {
		return fmt.Errorf("%w: the grid would have %.3g cells and take at least %.3g GB, and %.3g GB may be used. Along each axis it has "+
			"the width of the sources times that of the targets, over pi; check their units, or split a set into narrower parts",
			stencilc.ErrOutOfMemory, extents, bytes/1e9, float64(p.Memory)/1e9)
	}
	if floor := 0x1p-52 * phase; floor > p.Tol {
		return fmt.Errorf("%w: %g was asked for, but phases that spread over %.3g radians are rounded by %.1e", ErrTolerance, p.Tol, phase, 1.05*floor)
	}
	return nil
}

// frequency is that of a target's coordinate on the sources' grid, in cycles per cell.
func (a type3Axis) frequency(s float64) float64 {
	if a.targets.radius == 0 {
		return 0
	}
	return (s - a.targets.centre) / a.targets.radius / a.fineness
}

// place is that of a source's coordinate on its grid, in radians around the grid.
func (a type3Axis) place(x float64) float64 {
	return math.Pi + (x-a.sources.centre)*a.targets.radius*a.fineness/float64(a.cells)
}

// mapped applies f to each coordinate of a set.
func (p *type3Problem) mapped(points []float64, f func(a type3Axis, coordinate float64) float64) []float64 {
	result := make([]float64, len(points))
	inParallel(len(points), func(i int) { result[i] = f(p.axes[i%len(p.axes)], points[i]) })
	return result
}

// before and after are the factors of a source and a target. With primes for the moved points and a bar for a
// centre, s x = s' x' + (s_bar x) + (s x_bar - s_bar x_bar).
func (p *type3Problem) before(source int) complex128 {
	factor := complex(1, 0)
	for axis, a := range p.axes {
		factor *= cisOfProduct(a.targets.centre, p.sources[source*len(p.axes)+axis])
	}
	return factor
}

func (p *type3Problem) after() func(target int) complex128 {
	common := complex(1, 0)
	for _, a := range p.axes {
		common *= cisOfProduct(-a.targets.centre, a.sources.centre)
	}
	return func(target int) complex128 {
		factor, taper := common, 1.0
		for axis, a := range p.axes {
			s := p.targets[target*len(p.axes)+axis]
			factor, taper = factor*cisOfProduct(s, a.sources.centre), taper*p.window.transform(a.frequency(s))
		}
		return factor * complex(1/taper, 0)
	}
}

// cisOfProduct is exp(i a b), with no rounding of the product, which for sets far from the origin would be all of the error.
func cisOfProduct(a, b float64) complex128 {
	angle := float64(a * b)
	rest := math.FMA(a, b, -angle)
	if math.Abs(rest) < 1e-9 {
		return cmplx.Rect(1, angle) * complex(1, rest)
	}
	return cmplx.Rect(1, angle) * cmplx.Rect(1, rest)
}

func (t *Type3[T]) start(ctx context.Context, p *type3Problem) error {
	b, dims, grid := t.bay, len(p.axes), lists.Map(p.axes, func(a type3Axis) int { return a.cells })
	o := p.Options
	o.CoilsLast, o.Tol = false, p.share()
	inner, err := New[T](ctx, b.device, grid, p.mapped(p.targets, func(a type3Axis, s float64) float64 { return -2 * math.Pi * a.frequency(s) }), o)
	if b.own(inner, err); errors.Is(err, ErrTolerance) {
		return p.beyond()
	} else if err != nil {
		return err
	}
	o.Tol, o.Grid, o.Width = 0, grid, []int{p.window.width}
	problem, err := pose[T](b.device, lists.Map(grid, func(cells int) int { return 2 * cells / int(p.fineness) }), p.mapped(p.sources, type3Axis.place), o)
	if err != nil {
		return err
	}
	outer, err := newGridding[T](ctx, b.device, problem)
	if b.own(outer, err); err != nil {
		return err
	}
	sources, targets := len(p.sources)/dims, len(p.targets)/dims
	t.line = pipeline[T]{p.Coils * sources, []stage[T]{
		b.weigh(p.Coils, sources, p.before),
		{p.Coils * arith.Product(grid), outer.spreadOn},
		{p.Coils * targets, inner.ForwardOn},
		b.weigh(p.Coils, targets, p.after()),
	}}
	if p.CoilsLast {
		t.line.stages = slices.Concat([]stage[T]{b.transpose(sources, p.Coils)}, t.line.stages, []stage[T]{b.transpose(p.Coils, targets)})
	}
	t.info = inner.Info()
	t.info.Error, t.info.Bytes = t.info.Error+outer.errorOf(outer.geometry), t.info.Bytes+outer.bay.bytes+b.bytes
	return b.err
}

// Transform computes the results at the targets from the strengths of the sources.
func (t *Type3[T]) Transform(ctx context.Context, strengths, results []T) error {
	return onDevice(ctx, t.bay.device, strengths, results, t.TransformOn)
}

// TransformOn is [Type3.Transform] for data that stays on the device.
func (t *Type3[T]) TransformOn(ctx context.Context, strengths, results *stencilc.Buffer[T]) error {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.bay.run(ctx, t.line, strengths, results)
}

// Info describes the plan from the sources' grid, which is its Shape, to the targets. Its Error and Bytes are for both steps.
func (t *Type3[T]) Info() Info { return t.info }

// Close frees the transform's kernels and memory.
func (t *Type3[T]) Close() {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.bay.close()
}
