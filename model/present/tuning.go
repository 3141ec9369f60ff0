package present

import (
	"cmp"
	"fmt"
	"slices"
)

// Tuning is the report of a search for a schedule, or of one for each of many shapes.
type Tuning struct {
	Heading string
	// Facts are pairs of a name and a value, and Table has a header row.
	Facts, Table [][]string
	// Searches holds the attempts of each search, in order.
	Searches [][]Attempt
	// Axes names the numbers of a shape. It and the rest are empty for a single search.
	Axes, Profiles []string
	Wins           []Win
}

// Attempt is a schedule with its speed as a share of the best that its search found.
type Attempt struct {
	Name  string
	Share float64
}

// Win says which profile is fastest for a shape.
type Win struct {
	Shape   []int64
	Name    string
	Profile int
}

const (
	bestColour, restColour = 1, 2
	// maxMaps bounds the pairs of axes that get a chart.
	maxMaps = 6
)

// profileColours are for the profiles that win most. The others share restColour.
var profileColours = []int{1, 3, 4, 5, 6, 0}

// HTML is the report as one self-contained page.
func (t Tuning) HTML() ([]byte, error) {
	p := page{Heading: t.Heading, Kind: "tuning", Summary: t.Facts, Charts: append([]*chart{t.convergence()}, t.maps()...)}
	if len(t.Profiles) > 0 {
		rows := [][]string{{"profile", "shapes won", "schedule"}}
		for i, won := range t.won() {
			rows = append(rows, []string{fmt.Sprint(i + 1), fmt.Sprint(won), t.Profiles[i]})
		}
		p.Sections = append(p.Sections, section{Heading: "Profiles", Tables: [][][]string{rows}})
	}
	p.Sections = append(p.Sections, section{Heading: "Timings", Tables: [][][]string{t.Table}})
	return p.render()
}

func (t Tuning) convergence() *chart {
	longest := len(slices.MaxFunc(t.Searches, func(a, b []Attempt) int { return len(a) - len(b) }))
	c := newChart("Convergence", "Speed as a share of the best that the search found. A failure has none.",
		linearAxis("trials", float64(max(longest, 5))), linearAxis("share of the best", 1))
	mean := make([]point, longest)
	for _, attempts := range t.Searches {
		best, curve := 0.0, make([]point, longest)
		for i := range curve {
			if i < len(attempts) {
				best = max(best, attempts[i].Share)
			}
			curve[i] = point{float64(i + 1), best}
			mean[i] = point{curve[i].x, mean[i].y + best/float64(len(t.Searches))}
		}
		if len(t.Searches) > 1 {
			c.line(restColour, true, curve[:len(attempts)]...)
		}
	}
	c.line(bestColour, false, mean...)
	if len(t.Searches) > 1 {
		c.explain(bestColour, "best so far, mean over shapes")
		c.explain(restColour, "one shape")
		return c
	}
	for i, a := range t.Searches[0] {
		c.dot(restColour, point{float64(i + 1), a.Share}, a.Name)
	}
	c.explain(bestColour, "best so far")
	c.explain(restColour, "one trial")
	return c
}

func (t Tuning) won() []int {
	won := make([]int, len(t.Profiles))
	for _, w := range t.Wins {
		won[w.Profile]++
	}
	return won
}

// maps shows the winners over each pair of axes that vary or, if only one does, along that.
func (t Tuning) maps() (charts []*chart) {
	var moving []int
	axes := make([]axis, len(t.Axes))
	for a, name := range t.Axes {
		byAxis := func(v, w Win) int { return cmp.Compare(v.Shape[a], w.Shape[a]) }
		if lo, hi := slices.MinFunc(t.Wins, byAxis).Shape[a], slices.MaxFunc(t.Wins, byAxis).Shape[a]; 0 < lo && lo < hi {
			moving, axes[a] = append(moving, a), logAxis(name, float64(lo), float64(hi))
		}
	}
	for i, x := range moving {
		if len(moving) == 1 {
			charts = append(charts, t.winners(axes[x], linearAxis("profile", float64(max(len(t.Profiles), 5))), func(w Win) point {
				return point{float64(w.Shape[x]), float64(w.Profile + 1)}
			}))
		}
		for _, y := range moving[:i] {
			charts = append(charts, t.winners(axes[x], axes[y], func(w Win) point { return point{float64(w.Shape[x]), float64(w.Shape[y])} }))
		}
	}
	return charts[:min(len(charts), maxMaps)]
}

func (t Tuning) winners(x, y axis, place func(Win) point) *chart {
	x.Ticks, y.Ticks = slices.Clone(x.Ticks), slices.Clone(y.Ticks)
	c := newChart("Winners by "+y.Label+" and "+x.Label, "Each dot is a shape, in the colour of its fastest profile.", x, y)
	won, colours := t.won(), slices.Repeat([]int{restColour}, len(t.Profiles))
	for _, colour := range profileColours {
		if i := slices.Index(won, slices.Max(won)); won[i] > 0 {
			colours[i], won[i] = colour, 0
			c.explain(colour, fmt.Sprint("profile ", i+1))
		}
	}
	if slices.Max(won) > 0 {
		c.explain(restColour, "others")
	}
	for _, w := range t.Wins {
		c.dot(colours[w.Profile], place(w), fmt.Sprintf("%s: profile %d, %s", w.Name, w.Profile+1, t.Profiles[w.Profile]))
	}
	return c
}
