package plot

import (
	"cmp"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/picture"
	"github.com/stencilc/stencilc/programs/sas"
)

// Series is a model's intensity at the points of some data. The data's I is empty if there is only the model.
type Series struct {
	Data  *sas.Data
	Model []float64
}

func (s Series) residuals() []float64 {
	residuals := make([]float64, len(s.Data.I))
	for i, y := range s.Data.I {
		if residuals[i] = y - s.Model[i]; s.Data.DI != nil {
			residuals[i] /= s.Data.DI[i]
		}
	}
	return residuals
}

func (s Series) residualsTitle() string {
	if s.Data.DI == nil {
		return "I - model"
	}
	return "(I - model) / dI"
}

// The layout, in pixels.
const (
	margin, gap                            = 70, 36
	curveWidth, curveHeight, residualsSide = 760, 440, 140
	imageSide, barWidth                    = 360, 12
	imageWidth, imageHeight                = imageSide + 2*margin + barWidth, imageSide + gap + margin
)

// PNG draws all the curves on one pair of logarithmic axes, above their residuals, and then a row of images
// for each detector.
func PNG(w io.Writer, all []Series) error {
	isDetector := func(s Series) bool { return len(s.Data.Qx) > 0 }
	curves := slices.DeleteFunc(slices.Clone(all), isDetector)
	measured := slices.ContainsFunc(all, func(s Series) bool { return s.Data.I != nil })
	var width, top int
	if len(curves) > 0 {
		width, top = curveWidth+margin+gap, gap+curveHeight+margin
		if measured {
			top += residualsSide + margin
		}
	}
	if len(curves) < len(all) {
		width = max(width, map[bool]int{false: 1, true: 3}[measured]*imageWidth+gap)
	}
	c := newCanvas(width, top+(len(all)-len(curves))*imageHeight)
	if len(curves) > 0 {
		c.curves(curves, measured)
	}
	for _, s := range all {
		if isDetector(s) {
			c.detector(s, top)
			top += imageHeight
		}
	}
	return png.Encode(w, c.RGBA)
}

func (c canvas) curves(all []Series, measured bool) {
	var qs, intensities, residuals [][]float64
	for _, s := range all {
		qs, intensities, residuals = append(qs, s.Data.Q), append(intensities, s.Data.I, s.Model), append(residuals, s.residuals())
	}
	x, box := spanning(true, 0.02, qs...), image.Rect(margin, gap, margin+curveWidth, gap+curveHeight)
	upper := c.frame(box, x, spanning(true, 0.04, intensities...), "q (1/Ang)", "I (1/cm)")
	var lower frame
	if measured {
		box = image.Rect(box.Min.X, box.Max.Y+margin, box.Max.X, box.Max.Y+margin+residualsSide)
		lower = c.frame(box, x, balanced(residuals...), "q (1/Ang)", all[0].residualsTitle())
	}
	for n, s := range all {
		hue := hues[n%len(hues)]
		for i, y := range s.Data.I {
			q := s.Data.Q[i]
			if s.Data.DI != nil {
				upper.line(q, y-s.Data.DI[i], q, y+s.Data.DI[i], 1, paler(hue))
			}
			upper.line(q, y, q, y, 5, paler(hue))
			lower.line(q, residuals[n][i], q, residuals[n][i], 4, hue)
		}
		order := make([]int, len(s.Model))
		for i := range order {
			order[i] = i
		}
		slices.SortFunc(order, func(i, j int) int { return cmp.Compare(s.Data.Q[i], s.Data.Q[j]) })
		for k, i := range order {
			before := order[max(k-1, 0)]
			upper.line(s.Data.Q[before], s.Model[before], s.Data.Q[i], s.Model[i], 2, hue)
		}
		c.text(upper.Rect.Max.X-10, upper.Rect.Min.Y+16*(n+1), right, s.Data.Name, hue)
	}
}

func (f frame) line(x0, y0, x1, y1, width float64, with color.RGBA) {
	x0, y0 = f.place(x0, y0)
	x1, y1 = f.place(x1, y1)
	f.stroke(x0, y0, x1, y1, width, with)
}

// balanced returns a scale with zero in its middle.
func balanced(lists ...[]float64) scale {
	s := spanning(false, 0.05, lists...)
	return scale{-max(-s.lo, s.hi), max(-s.lo, s.hi), false}
}

func (c canvas) detector(s Series, top int) {
	const decades = 8
	shades := spanning(true, 0, s.Data.I, s.Model)
	if shades.log {
		shades.lo = max(shades.lo, shades.hi-decades)
	}
	if s.Data.I == nil {
		c.image(image.Pt(0, top), s.Data, s.Model, shades, s.Data.Name+", I (1/cm)")
		return
	}
	c.image(image.Pt(0, top), s.Data, s.Data.I, shades, s.Data.Name+", I (1/cm)")
	c.image(image.Pt(imageWidth, top), s.Data, s.Model, shades, "model")
	c.image(image.Pt(2*imageWidth, top), s.Data, s.residuals(), balanced(s.residuals()), s.residualsTitle())
}

// image draws a value for each pixel, with a colour bar.
func (c canvas) image(at image.Point, d *sas.Data, values []float64, shades scale, title string) {
	palette := picture.Palette()
	colour := func(share float64) color.Color { return palette[int(min(max(share, 0), 1)*float64(len(palette)-2))] }
	columns, rows := across(d.Qx), across(d.Qy)
	box := image.Rect(margin, gap, margin+imageSide, gap+imageSide).Add(at)
	f := c.frame(box, spanning(false, 0.5/columns, d.Qx), spanning(false, 0.5/rows, d.Qy), "qx across, qy up (1/Ang)", title)
	for i, value := range values {
		x, y := f.place(d.Qx[i], d.Qy[i])
		dx, dy := imageSide/columns/2, imageSide/rows/2
		f.fill(image.Rect(int(x-dx), int(y-dy), int(x+dx)+1, int(y+dy)+1), colour(shades.share(value)))
	}
	bar := box.Max.X + 8
	for y := range imageSide {
		c.fill(image.Rect(bar, box.Max.Y-y-1, bar+barWidth, box.Max.Y-y), colour(float64(y)/imageSide))
	}
	for _, tick := range shades.ticks() {
		c.text(bar+barWidth+4, box.Max.Y-int(shades.share(tick)*imageSide), left, label(tick), ink)
	}
}

// across is about the number of steps along one axis of a detector, whose pixels may not be quite in line.
func across(q []float64) float64 {
	distinct, side := float64(len(slices.Compact(slices.Sorted(slices.Values(q))))), math.Sqrt(float64(len(q)))
	if distinct > 4*side {
		distinct = side
	}
	return max(distinct-1, 1)
}
