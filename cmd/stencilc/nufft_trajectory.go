package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/arrayfile"
	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/programs/nufft"
)

const maxImageAxes = 3

// trajectoryFlags give the points, the image's shape, and how arrays are laid out.
type trajectoryFlags struct {
	Om         string           `placeholder:"FILE" help:"The trajectory, of shape (points, axes), in radians per pixel unless the convention differs."`
	Shape      []int            `placeholder:"N" help:"The image's shape, such as 256,256 (default: what the files imply)."`
	Convention nufft.Convention `enum:"native,pynufft,sigpy,bart," default:"" placeholder:"native|pynufft|sigpy|bart" help:"Take that library's units, centre, scaling and order of axes (default: bart if --om is a .cfl file, else native)."`
	Units      nufft.Units      `enum:"radians,cycles,fov," default:"" placeholder:"radians|cycles|fov" help:"The trajectory is in radians or cycles per pixel, or cycles per field of view (default: as the convention)."`
}

// trajectory is the points of a scan, with the shape of its image.
type trajectory struct {
	trajectoryFlags
	// coordinates has a row of dims numbers for each point, and points is the shape in which samples are stored.
	coordinates []float64
	dims        int
	points      []int
	// shape has dims extents once it is settled.
	shape []int
}

func (f *trajectoryFlags) checkShape() error {
	if len(f.Shape) > maxImageAxes || slices.ContainsFunc(f.Shape, func(n int) bool { return n < 1 }) {
		return usagef("--shape %s: expected one to three extents from 1 up, such as 256,256", times(f.Shape))
	}
	return nil
}

func (f *trajectoryFlags) read() (*trajectory, error) {
	if err := f.checkShape(); err != nil {
		return nil, err
	}
	t := &trajectory{trajectoryFlags: *f, shape: f.Shape}
	if t.Convention == "" && arrayfile.IsBART(f.Om) {
		t.Convention = nufft.BART
	}
	a, err := openArray("om", f.Om, t.isBART())
	if err != nil {
		return nil, err
	}
	defer a.close()
	if t.isBART() {
		err = t.frameBART(a)
	} else {
		t.points, t.dims, err = framePoints(a, len(f.Shape))
	}
	if err != nil {
		return nil, err
	}
	if t.coordinates, err = readCells[float64](a); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(t.coordinates, func(x float64) bool { return !arith.IsFinite(x) }); i >= 0 {
		return nil, fmt.Errorf("%s: point %d is %v on axis %d; coordinates must be finite", a.label, i/t.dims, t.coordinates[i], i%t.dims)
	}
	return t, nil
}

func (t *trajectory) isBART() bool { return t.Convention == nufft.BART }

// framePoints splits the shape of a table of points, which should have so many coordinates, unless that is 0.
func framePoints(a *array, want int) (points []int, dims int, err error) {
	fits := func(n int) bool { return n == want || want == 0 && 1 <= n && n <= maxImageAxes }
	last, columns := len(a.shape)-1, fmt.Sprint(want)
	if want == 0 {
		columns = "1, 2 or 3"
	}
	switch {
	case last == 0 && fits(1):
		return a.shape, 1, nil
	case last > 0 && fits(a.shape[last]):
		return a.shape[:last], a.shape[last], nil
	case last > 0 && fits(a.shape[0]):
		return nil, 0, fmt.Errorf("%s has shape %s, which looks transposed: it must be (points, %d), with a row for each point", a.label, tuple(a.shape), a.shape[0])
	}
	return nil, 0, fmt.Errorf("%s has shape %s, but must be (points, %s), with a column for each axis", a.label, tuple(a.shape), columns)
}

func (t *trajectory) frameBART(a *array) error {
	shape := padded(a.shape, 3)
	if shape[0] != 3 || arith.Product(shape[3:]) != 1 {
		return fmt.Errorf("%s has shape %s, but a trajectory of BART's is (3, samples, spokes), here with no further axes", a.label, tuple(a.shape))
	}
	t.points, t.dims = []int{1, shape[1], shape[2]}, 3
	return nil
}

// reach is the largest coordinate along each axis, without its sign.
func (t *trajectory) reach() []float64 {
	reach := make([]float64, t.dims)
	for point := range slices.Chunk(t.coordinates, t.dims) {
		for axis, x := range point {
			reach[axis] = max(reach[axis], math.Abs(x))
		}
	}
	return reach
}

func (t *trajectory) units() nufft.Units { return cmp.Or(t.Units, t.Convention.Units()) }

func (t *trajectory) radians() []float64 { return t.units().ToRadians(t.shape, t.coordinates) }

// settleShape takes the image's shape from the flag, else from an array of images, else from the coordinates.
func (t *trajectory) settleShape(images *array) error {
	reach := t.reach()
	switch {
	case t.shape != nil:
	case images != nil && t.isBART():
		t.shape = padded(images.shape, t.dims)[:t.dims]
	case images != nil && len(images.shape) < t.dims:
		return fmt.Errorf("%s has shape %s, but the points of --om have %d axes", images.label, tuple(images.shape), t.dims)
	case images != nil && t.Convention == nufft.PyNUFFT:
		t.shape = images.shape[:t.dims]
	case images != nil:
		t.shape = images.shape[len(images.shape)-t.dims:]
	case t.units() == nufft.FOV:
		for _, r := range reach {
			t.shape = append(t.shape, max(2*int(math.Ceil(min(r, 1<<30)-1e-3)), 1))
		}
	default:
		return usagef("give the image's shape, as in --shape %s", "256,256,256"[:4*t.dims-1])
	}
	if slices.Contains(t.shape, 0) {
		return fmt.Errorf("%s has shape %s, and so no pixels", images.label, tuple(images.shape))
	}
	if t.isBART() {
		if err := t.dropFlatAxes(reach); err != nil {
			return err
		}
	}
	return t.checkUnits(reach)
}

// dropFlatAxes leaves out the last of BART's three coordinates, where the image has one pixel.
func (t *trajectory) dropFlatAxes(reach []float64) error {
	t.shape = padded(t.shape, t.dims)
	for axis, n := range t.shape {
		if n == 1 && reach[axis] != 0 {
			return fmt.Errorf("--om %s reaches %g in row %d, but the shape %s has one pixel along that axis", t.Om, reach[axis], axis, tuple(t.shape))
		}
	}
	for len(t.shape) > max(len(t.Shape), 1) && t.shape[len(t.shape)-1] == 1 {
		t.shape = t.shape[:len(t.shape)-1]
	}
	kept := t.coordinates[:0]
	for point := range slices.Chunk(t.coordinates, t.dims) {
		kept = append(kept, point[:len(t.shape)]...)
	}
	t.coordinates, t.dims = kept, len(t.shape)
	return nil
}

// checkUnits looks for coordinates that would fill k-space if they were in other units. It refuses them if
// they lie further out than any library takes them, and otherwise warns. --units says that they are meant.
func (t *trajectory) checkUnits(reach []float64) error {
	if t.Units != "" {
		return nil
	}
	filled := func(u nufft.Units) (share float64) {
		for axis, n := range t.shape {
			if n > 1 {
				share = max(share, reach[axis]/u.Edge(n))
			}
		}
		return share
	}
	const furthest, little = 3.01, 0.4
	own := filled(t.units())
	if little < own && own < furthest {
		return nil
	}
	names := map[nufft.Units]string{nufft.Radians: "radians per pixel", nufft.Cycles: "cycles per pixel", nufft.FOV: "cycles per field of view"}
	found := fmt.Sprintf("--om %s reaches %.4g, which in %s is %.3g times the edge of k-space", t.Om, slices.Max(reach), names[t.units()], own)
	for _, u := range []nufft.Units{nufft.Radians, nufft.FOV, nufft.Cycles} {
		if share := filled(u); share < 0.85 || share > 1.01 {
			continue
		}
		doubt := fmt.Errorf("%s; it looks like %s. If so, give --units %s, and if not, --units %s", found, names[u], u, t.units())
		if own >= furthest {
			return doubt
		}
		notice("warning: %v", doubt)
		return nil
	}
	if own >= furthest {
		notice("warning: %s, and wraps around; if that is meant, give --units %s", found, t.units())
	}
	return nil
}

// radial lays out a radial scan, of 256 by 256 pixels unless the flags give a shape. With no number of spokes,
// it takes those that fill k-space, divided by sparsity.
func (f *trajectoryFlags) radial(spokes, sparsity int) (*trajectory, error) {
	if err := f.checkShape(); err != nil {
		return nil, err
	}
	t := &trajectory{shape: f.Shape}
	if t.shape == nil {
		t.shape = []int{256, 256}
	}
	t.dims = len(t.shape)
	longest := float64(slices.Max(t.shape))
	count := cmp.Or(float64(spokes), math.Ceil(math.Pi/2*math.Pow(longest, float64(t.dims-1))/float64(sparsity)))
	if bytes := 8 * float64(t.dims) * count * 2 * longest; !pages.Room(int64(min(3*bytes, 1<<62))) {
		return nil, fmt.Errorf("%w: a radial scan of shape %s has %.3g GB of coordinates", stencilc.ErrOutOfMemory, tuple(t.shape), bytes/1e9)
	}
	t.points = []int{int(count), 2 * int(longest)}
	t.coordinates = nufft.Radial(t.dims, t.points[0], t.points[1])
	return t, nil
}
