// Package picture draws a plane of a field as a PNG image, one pixel to a cell.
package picture

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
)

// Plane is two axes of a row-major array. The first runs down the picture, and the second across.
type Plane struct {
	// First and Counts are the box that it fills: along each axis of the array, so many cells from the first.
	First, Counts   []int64
	origin          int64
	extent, strides []int64
}

// Select returns the plane that subscripts such as "8,:,:" pick, counting back from the end if they are
// negative. With no subscripts it takes the last two axes, at the middle of the others.
func Select(shape []int64, subscripts string) (Plane, error) {
	subs := strings.Split(strings.ReplaceAll(subscripts, " ", ""), ",")
	if subscripts == "" {
		subs = slices.Repeat([]string{":"}, len(shape))
		for axis := range len(shape) - 2 {
			subs[axis] = strconv.FormatInt(shape[axis]/2, 10)
		}
	}
	if len(subs) != len(shape) {
		return Plane{}, fmt.Errorf("the field has %d axes, not %d", len(shape), len(subs))
	}
	if slices.Contains(shape, 0) {
		return Plane{}, errors.New("the field is empty")
	}
	p := Plane{First: make([]int64, len(shape)), Counts: slices.Clone(shape)}
	stride := int64(1)
	for axis, sub := range slices.Backward(subs) {
		extent := shape[axis]
		if sub == ":" {
			p.extent, p.strides = slices.Insert(p.extent, 0, extent), slices.Insert(p.strides, 0, stride)
		} else if i, err := strconv.ParseInt(sub, 10, 64); err == nil && -extent <= i && i < extent {
			p.First[axis], p.Counts[axis] = (i+extent)%extent, 1
			p.origin += p.First[axis] * stride
		} else {
			return Plane{}, fmt.Errorf("subscript %q on axis %d is neither : nor in 0..%d", sub, axis, extent)
		}
		stride *= extent
	}
	if len(p.extent) != 2 {
		return Plane{}, fmt.Errorf("a picture needs 2 axes, and this has %d", len(p.extent))
	}
	return p, nil
}

// Alone is the same picture, of an array that has no other cells.
func (p Plane) Alone() Plane {
	return Plane{First: []int64{0, 0}, Counts: p.extent, extent: p.extent, strides: []int64{p.extent[1], 1}}
}

// Draw writes the plane of cells, from dark blue at its least value to yellow at its greatest.
// A complex cell shows its modulus, and one that is not finite is red.
func (p Plane) Draw(w io.Writer, cells ir.Cells) error { return p.draw(w, cells, Palette()) }

// DrawGrey is [Plane.Draw] from black to white.
func (p Plane) DrawGrey(w io.Writer, cells ir.Cells) error {
	colours := Palette()
	for i := range shades {
		colours[i] = color.Gray{Y: uint8(255 * i / (shades - 1))}
	}
	return p.draw(w, cells, colours)
}

func (p Plane) draw(w io.Writer, cells ir.Cells, colours color.Palette) error {
	height, width := int(p.extent[0]), int(p.extent[1])
	value := func(pixel int) float64 {
		cell := p.origin + int64(pixel/width)*p.strides[0] + int64(pixel%width)*p.strides[1]
		return magnitude(cells.Elem, cells.Get(cell))
	}
	least, greatest := math.Inf(1), math.Inf(-1)
	for pixel := range height * width {
		if v := value(pixel); arith.IsFinite(v) {
			least, greatest = min(least, v), max(greatest, v)
		}
	}
	picture := image.NewPaletted(image.Rect(0, 0, width, height), colours)
	for pixel := range picture.Pix {
		switch v := value(pixel); {
		case !arith.IsFinite(v):
			picture.Pix[pixel] = shades
		case greatest/2 > least/2: // halves, whose difference cannot overflow
			picture.Pix[pixel] = uint8(math.Round((v/2 - least/2) / (greatest/2 - least/2) * (shades - 1)))
		}
	}
	return png.Encode(w, picture)
}

func magnitude(t ir.Type, v ir.Value) float64 {
	switch {
	case t.IsComplex():
		return math.Hypot(v.Re, v.Im)
	case t.IsReal():
		return v.Re
	case t == ir.U64:
		return float64(uint64(v.Int))
	}
	return float64(v.Int)
}

// shades is the number of colours for finite values.
const shades = 255

// Palette climbs evenly in perceived lightness while its hue turns from violet through green to yellow,
// so that it reads the same in grey and to the colour-blind. Red comes last.
func Palette() color.Palette {
	colours := make(color.Palette, shades, shades+1)
	for i := range colours {
		t := float64(i) / (shades - 1)
		chroma := 0.09 + 0.09*t*t + 0.04*(1-t)*(1-t)*(1-t)
		colours[i] = oklch(0.25+0.68*t, chroma, (295-190*t)*math.Pi/180)
	}
	return append(colours, color.RGBA{R: 255, A: 255})
}

// oklch converts from the polar form of Björn Ottosson's Oklab colour space.
func oklch(lightness, chroma, hue float64) color.RGBA {
	a, b := chroma*math.Cos(hue), chroma*math.Sin(hue)
	cube := func(x float64) float64 { return x * x * x }
	l := cube(lightness + 0.39634*a + 0.21580*b)
	m := cube(lightness - 0.10556*a - 0.06385*b)
	s := cube(lightness - 0.08948*a - 1.29149*b)
	encode := func(linear float64) uint8 {
		return uint8(math.Round(255 * min(max(1.055*math.Pow(max(linear, 0), 1/2.4)-0.055, 0), 1)))
	}
	return color.RGBA{
		R: encode(4.07674*l - 3.30771*m + 0.23097*s),
		G: encode(-1.26844*l + 2.60976*m - 0.34132*s),
		B: encode(-0.00420*l - 0.70342*m + 1.70761*s),
		A: 255,
	}
}
