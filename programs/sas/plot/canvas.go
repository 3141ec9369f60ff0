// Package plot draws scattering curves and detector images as PNG pictures.
package plot

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"strconv"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

var (
	ink  = color.RGBA{30, 30, 30, 255}
	grid = color.RGBA{228, 228, 228, 255}
	// hues tell data sets apart, also to the colour-blind.
	hues = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}}
)

// paler mixes c with white.
func paler(c color.RGBA) color.RGBA { return color.RGBA{c.R/2 + 127, c.G/2 + 127, c.B/2 + 127, 255} }

// canvas is a picture, or a part of one outside which nothing is drawn.
type canvas struct{ *image.RGBA }

func newCanvas(width, height int) canvas {
	c := canvas{image.NewRGBA(image.Rect(0, 0, width, height))}
	c.fill(c.Rect, color.White)
	return c
}

func (c canvas) fill(r image.Rectangle, with color.Color) {
	draw.Draw(c, r, image.NewUniform(with), image.Point{}, draw.Src)
}

// stroke draws a smooth line with round ends.
func (c canvas) stroke(x0, y0, x1, y1, width float64, with color.RGBA) {
	reach, dx, dy := width/2+1, x1-x0, y1-y0
	box := image.Rect(int(min(x0, x1)-reach), int(min(y0, y1)-reach), int(max(x0, x1)+reach+1), int(max(y0, y1)+reach+1))
	mask := image.NewAlpha(box.Intersect(c.Rect))
	for i := range mask.Pix {
		x, y := float64(mask.Rect.Min.X+i%mask.Stride)-x0, float64(mask.Rect.Min.Y+i/mask.Stride)-y0
		along := min(max((x*dx+y*dy)/max(dx*dx+dy*dy, 1e-9), 0), 1)
		mask.Pix[i] = uint8(255 * min(max(width/2+0.5-math.Hypot(x-along*dx, y-along*dy), 0), 1))
	}
	draw.DrawMask(c, mask.Rect, image.NewUniform(with), image.Point{}, mask, mask.Rect.Min, draw.Over)
}

// The shares of a text that lie to the left of its place.
const left, centre, right = 0, 0.5, 1

func (c canvas) text(x, y int, align float64, text string, with color.Color) {
	pen := font.Drawer{Dst: c, Src: image.NewUniform(with), Face: basicfont.Face7x13}
	pen.Dot = fixed.P(x-int(align*float64(pen.MeasureString(text).Round())), y+4)
	pen.DrawString(text)
}

// scale maps values to 0..1. Its ends are logarithms if log is set.
type scale struct {
	lo, hi float64
	log    bool
}

// spanning returns a scale that holds all the values that it can, with a margin as a share of its length.
func spanning(log bool, margin float64, lists ...[]float64) scale {
	s := scale{math.Inf(1), math.Inf(-1), log}
	for _, list := range lists {
		for _, x := range list {
			if x = s.raw(x); !math.IsInf(x, 0) {
				s.lo, s.hi = min(s.lo, x), max(s.hi, x)
			}
		}
	}
	switch {
	case s.lo > s.hi && log:
		return spanning(false, margin, lists...)
	case s.lo > s.hi:
		return scale{0, 1, false}
	case s.hi-s.lo <= 1e-9*math.Abs(s.hi):
		margin = max(math.Abs(s.hi)/10, 0.5)
	default:
		margin *= s.hi - s.lo
	}
	return scale{s.lo - margin, s.hi + margin, log}
}

func (s scale) raw(x float64) float64 {
	if s.log {
		return math.Log10(max(x, 0))
	}
	return x
}

// share is where x lies. Whatever is far outside the scale lies a little outside.
func (s scale) share(x float64) float64 { return min(max((s.raw(x)-s.lo)/(s.hi-s.lo), -1), 2) }

// ticks returns a few round values within the scale.
func (s scale) ticks() []float64 {
	lo, hi, decades := s.lo, s.hi, s.log && s.hi-s.lo >= 1.5
	if s.log && !decades {
		lo, hi = math.Pow(10, lo), math.Pow(10, hi)
	}
	step := math.Pow(10, math.Floor(math.Log10((hi-lo)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (hi-lo)/step > 7 {
			step *= factor
		}
	}
	if decades {
		step = max(step, 1)
	}
	var ticks []float64
	for n := math.Ceil(lo / step); n*step <= hi; n++ {
		if decades {
			ticks = append(ticks, math.Pow(10, n*step))
		} else {
			ticks = append(ticks, n*step+0) // never -0
		}
	}
	return ticks
}

func label(x float64) string { return strconv.FormatFloat(x, 'g', 4, 64) }

// frame is a pair of axes. Its canvas is the area within them.
type frame struct {
	canvas
	x, y scale
}

func (f frame) place(x, y float64) (px, py float64) {
	r := f.Rect
	return float64(r.Min.X) + f.x.share(x)*float64(r.Dx()-1), float64(r.Max.Y-1) - f.y.share(y)*float64(r.Dy()-1)
}

// frame draws axes around r, with the title of y above them.
func (c canvas) frame(r image.Rectangle, x, y scale, xTitle, yTitle string) frame {
	c.fill(r.Inset(-1), ink)
	c.fill(r, color.White)
	f := frame{canvas{c.SubImage(r).(*image.RGBA)}, x, y}
	for _, tick := range x.ticks() {
		px, _ := f.place(tick, 0)
		f.fill(image.Rect(int(px), r.Min.Y, int(px)+1, r.Max.Y), grid)
		c.text(int(px), r.Max.Y+12, centre, label(tick), ink)
	}
	for _, tick := range y.ticks() {
		_, py := f.place(0, tick)
		f.fill(image.Rect(r.Min.X, int(py), r.Max.X, int(py)+1), grid)
		c.text(r.Min.X-6, int(py), right, label(tick), ink)
	}
	c.text((r.Min.X+r.Max.X)/2, r.Max.Y+30, centre, xTitle, ink)
	c.text(r.Min.X, r.Min.Y-12, left, yTitle, ink)
	return f
}
