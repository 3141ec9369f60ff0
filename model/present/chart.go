package present

import (
	"fmt"
	"math"
	"strings"
)

// The size of a chart and of the margins around its plot, in the units of its SVG.
const (
	chartWidth, chartHeight = 560, 340
	left, right             = 62, chartWidth - 14
	top, bottom             = 14, chartHeight - 44
)

// chart is a picture whose coordinates are ready for the page's template to spell out.
type chart struct {
	Title, Caption string
	X, Y           axis
	Lines          []line
	Dots           []dot
	Bars           []bar
	Marks          []mark
	Legend         []key
}

// key explains one of the page's colours.
type key struct {
	Colour int
	Text   string
}

type line struct {
	Colour int
	Points string
	Dashed bool
}

type dot struct {
	Colour       int
	X, Y, Radius float64
	Tip          string
}

type bar struct {
	Colour              int
	X, Y, Width, Height float64
	Tip                 string
}

// mark is a labelled place along an axis.
type mark struct {
	At   float64
	Text string
}

// axis maps values from lo to hi onto the coordinates from start to end.
type axis struct {
	Label      string
	Ticks      []mark
	lo, hi     float64
	start, end float64
	log        bool
}

// newChart returns a chart with the given axes, placed in its plot.
func newChart(title, caption string, x, y axis) *chart {
	x.start, x.end, y.start, y.end = left, right, bottom, top
	for _, a := range []*axis{&x, &y} {
		for i, tick := range a.Ticks {
			a.Ticks[i].At = a.at(tick.At)
		}
	}
	return &chart{Title: title, Caption: caption, X: x, Y: y}
}

// linearAxis runs from zero to a round number above hi.
func linearAxis(label string, hi float64) axis {
	hi = max(hi, 1e-9)
	step := math.Pow(10, math.Floor(math.Log10(hi/5)))
	for _, factor := range []float64{2, 2.5, 2} {
		if hi/step > 6 {
			step *= factor
		}
	}
	a := axis{Label: label, hi: math.Ceil(hi*1.02/step) * step}
	for i := 0.0; i*step < a.hi+step/2; i++ {
		a.Ticks = append(a.Ticks, mark{i * step, number(i * step)})
	}
	return a
}

// logAxis covers lo to hi, which are positive, with a little room at each end.
func logAxis(label string, lo, hi float64) axis {
	a := axis{Label: label, lo: lo / 1.15, hi: hi * 1.15, log: true}
	multiples := []float64{1, 2, 5}
	if hi/lo > 1000 {
		multiples = multiples[:1]
	}
	for power := math.Floor(math.Log10(a.lo)); power <= math.Log10(a.hi); power++ {
		for _, m := range multiples {
			if tick := m * math.Pow(10, power); a.lo <= tick && tick <= a.hi {
				a.Ticks = append(a.Ticks, mark{tick, number(tick)})
			}
		}
	}
	return a
}

// categoryAxis gives each name a slot of width one, the first from zero.
func categoryAxis(label string, names []string) axis {
	a := axis{Label: label, hi: float64(len(names))}
	for i, name := range names {
		a.Ticks = append(a.Ticks, mark{float64(i) + 0.5, name})
	}
	return a
}

func (a axis) at(value float64) float64 {
	share := (value - a.lo) / (a.hi - a.lo)
	if a.log {
		share = math.Log(max(value, a.lo)/a.lo) / math.Log(a.hi/a.lo) // a size may be zero
	}
	return math.Round(10*(a.start+share*(a.end-a.start))) / 10
}

// point is a place in a chart, in the units of its axes.
type point struct{ x, y float64 }

func (c *chart) line(colour int, dashed bool, points ...point) {
	var path strings.Builder
	for _, p := range points {
		fmt.Fprintf(&path, "%g,%g ", c.X.at(p.x), c.Y.at(p.y))
	}
	c.Lines = append(c.Lines, line{colour, path.String(), dashed})
}

// dot draws a dot. Any that it would hide grow into rings around it.
func (c *chart) dot(colour int, p point, tip string) {
	const radius, ring = 4.5, 3
	d := dot{colour, c.X.at(p.x), c.Y.at(p.y), radius, tip}
	for i, under := range c.Dots {
		if math.Hypot(under.X-d.X, under.Y-d.Y) < ring {
			c.Dots[i].Radius += ring
		}
	}
	c.Dots = append(c.Dots, d)
}

func (c *chart) bar(colour int, from, to point, tip string) {
	x, y := c.X.at(from.x), c.Y.at(to.y)
	c.Bars = append(c.Bars, bar{colour, x, y, c.X.at(to.x) - x, c.Y.at(from.y) - y, tip})
}

// mark draws an upright line at x, if the chart covers that. One that would hide another's label joins it.
func (c *chart) mark(x float64, text string) {
	const room = 11
	if x < c.X.lo || x > c.X.hi {
		return
	}
	for i, m := range c.Marks {
		if math.Abs(m.At-c.X.at(x)) < room {
			c.Marks[i].Text += "; " + text
			return
		}
	}
	c.Marks = append(c.Marks, mark{c.X.at(x), text})
}

func (c *chart) explain(colour int, text string) { c.Legend = append(c.Legend, key{colour, text}) }
