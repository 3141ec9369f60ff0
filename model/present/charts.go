package present

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/model"
)

// The page's colours. Levels take those from firstLevel on.
const (
	predicted = iota
	measured
	bound
	firstLevel
	levelColours = 4
)

func levelColour(p *model.Prediction, name string) int {
	for i, l := range p.Machine.Levels {
		if l.Name == name {
			return firstLevel + (i+levelColours-len(p.Machine.Levels)%levelColours)%levelColours
		}
	}
	return bound
}

// rooflineChart draws each level's ceiling, and the sweep at its intensity for that level. Work is counted in
// flops, or in iterations if there are none.
func rooflineChart(p *model.Prediction) *chart {
	s := p.Sweeps[0]
	if len(s.Roofline.Ceilings) == 0 {
		return nil
	}
	work, unit, peak := s.Flops.Total(), "flop", s.Roofline.Peak/1e9
	if work == 0 {
		work, unit, peak = 1, "iteration", 0
	}
	if peak == 0 {
		peak = math.Inf(1)
	}
	reached := work * s.Iterations() / s.Seconds / 1e9
	least, most, slowest, fastest := math.Inf(1), 0.0, math.Inf(1), 0.0
	for _, c := range s.Roofline.Ceilings {
		least, most = min(least, work/c.Bytes/4), max(most, work/c.Bytes*4)
		slowest, fastest = min(slowest, c.Bandwidth/1e9), max(fastest, c.Bandwidth/1e9)
	}
	if !math.IsInf(peak, 1) {
		least, most = min(least, peak/fastest/2), max(most, 2*peak/slowest)
	}
	c := newChart("Roofline", "Each line is a level's ceiling. Its dot is the predicted speed, at the intensity that the sweep has for that level.",
		logAxis(unit+"s per byte", least, most), logAxis("billion "+unit+"s per second", min(least*slowest, reached), max(min(most*fastest, peak), reached)))
	for _, ceiling := range s.Roofline.Ceilings {
		colour, bandwidth := levelColour(p, ceiling.Level), ceiling.Bandwidth/1e9
		ridge := min(peak/bandwidth, most)
		c.line(colour, false, point{least, least * bandwidth}, point{ridge, ridge * bandwidth})
		c.dot(colour, point{work / ceiling.Bytes, reached}, fmt.Sprintf("%s: %s bytes in an iteration", ceiling.Level, number(ceiling.Bytes)))
		c.explain(colour, fmt.Sprintf("%s, %s GB/s", ceiling.Level, number(bandwidth)))
	}
	if !math.IsInf(peak, 1) {
		c.line(bound, false, point{peak / fastest, peak}, point{most, peak})
		c.explain(bound, fmt.Sprintf("peak, %s GFLOP/s", number(peak)))
	}
	return c
}

// ecmChart draws the terms of some sweeps: T_OL beside a stack of the others.
func ecmChart(p *model.Prediction, label string, names []string, sweeps []*model.Sweep) *chart {
	tallest := 0.0
	for _, s := range sweeps {
		stack := s.NonOverlapping
		for _, t := range s.Transfers {
			stack += t.Cycles
		}
		tallest = max(tallest, stack, s.Total)
	}
	c := newChart("ECM", "T_OL stands beside the stack of loads and transfers. The dashes are the total: less where terms overlap, more where loads wait for memory.",
		categoryAxis(label, names), linearAxis("cycles per cache line of results", tallest))
	for i, s := range sweeps {
		x, half := float64(i)+0.5, min(0.42, 0.12*float64(len(sweeps)))
		c.bar(bound, point{x - half, 0}, point{x - half/3, s.Overlapping}, fmt.Sprintf("T_OL: %.1f", s.Overlapping))
		y := 0.0
		stack := func(level, name string, cycles float64) {
			c.bar(levelColour(p, level), point{x - half/3, y}, point{x + half, y + cycles}, fmt.Sprintf("%s: %.1f", name, cycles))
			if y += cycles; i == 0 {
				c.explain(levelColour(p, level), name)
			}
		}
		stack(p.Machine.Levels[0].Name, "T_nOL", s.NonOverlapping)
		for _, t := range s.Transfers {
			stack(t.Level, t.Level, t.Cycles)
		}
		c.line(predicted, true, point{x - half, s.Total}, point{x + half, s.Total})
	}
	c.Legend = slices.Concat([]key{{bound, "T_OL"}}, c.Legend, []key{{predicted, "total"}})
	return c
}

// scalingChart returns nil for a GPU.
func scalingChart(p *model.Prediction) (*chart, error) {
	scaling, err := scalingOf(p, drawnCores)
	if len(scaling) == 0 {
		return nil, err
	}
	var points []point
	fastest, last := 0.0, scaling[len(scaling)-1]
	x := axis{Label: "cores", lo: 0.5, hi: float64(last.Cores) + 0.5}
	for _, s := range scaling {
		points, fastest = append(points, point{float64(s.Cores), s.MLUPS}), max(fastest, s.MLUPS)
		x.Ticks = append(x.Ticks, mark{float64(s.Cores), strconv.Itoa(s.Cores)})
	}
	c := newChart("Core scaling", "Cores share the last cache and the memory's bandwidth.", x, linearAxis("MLUP/s", fastest))
	c.line(predicted, false, points...)
	for _, at := range points {
		c.dot(predicted, at, fmt.Sprintf("%s: %s MLUP/s", count(at.x, "core"), number(at.y)))
	}
	if n := p.Sweeps[0].Saturation; n > 0 {
		c.mark(float64(n), "memory saturates")
	}
	c.explain(predicted, "predicted")
	return c, nil
}

// series is predictions in order of size.
type series []*model.Prediction

// moving lists the sizes that change along s.
func (s series) moving() []*ir.Var {
	first, last := s[0], s[len(s)-1]
	vars := slices.Clone(first.Plan.Kernel.Sizes)
	for _, p := range first.Plan.Kernel.Params {
		if p.Scalar != nil && p.Scalar.Type.IsInteger() {
			vars = append(vars, p.Scalar)
		}
	}
	return slices.DeleteFunc(vars, func(v *ir.Var) bool { return first.Values[v] == last.Values[v] })
}

// label names the sizes that change along s exactly as the first of them does.
func (s series) label() string {
	var names []string
	for _, v := range s.moving() {
		if !slices.ContainsFunc(s, func(p *model.Prediction) bool { return p.Values[v] != p.Values[s.moving()[0]] }) {
			names = append(names, v.Name)
		}
	}
	return strings.Join(names, ", ")
}

// x is the place of p along s: the first size that changes.
func (s series) x(p *model.Prediction) float64 {
	if moving := s.moving(); len(moving) > 0 {
		return float64(p.Values[moving[0]].Int)
	}
	return 1
}

// sizeChart draws the prediction along s, any measured rows, and the places where layer conditions break.
func sizeChart(s series, rows []Row) *chart {
	if len(s.moving()) == 0 {
		return nil
	}
	var points []point
	fastest := 0.0
	for _, p := range s {
		points, fastest = append(points, point{s.x(p), p.MLUPS()}), max(fastest, p.MLUPS())
	}
	for _, r := range rows {
		fastest = max(fastest, r.Measured)
	}
	first, last := points[0].x, points[len(points)-1].x
	c := newChart("Speed over sizes", "An upright line marks where a layer condition breaks in a cache.",
		logAxis(s.label(), max(min(first, last), 1), max(first, last)), linearAxis("MLUP/s", fastest))
	c.line(predicted, false, points...)
	c.explain(predicted, "predicted")
	for _, r := range rows {
		c.dot(measured, point{s.x(r.prediction), r.Measured}, fmt.Sprintf("%s: %s MLUP/s", sizeText(r.prediction), number(r.Measured)))
	}
	if len(rows) > 0 {
		c.explain(measured, "measured")
	}
	s.markBreaks(c)
	return c
}

// markBreaks finds each condition that holds at one size and not at the next, and marks where its need,
// taken as a power of the size between the two, meets the cache's capacity.
func (s series) markBreaks(c *chart) {
	var before []model.Condition
	for i, p := range s {
		conditions := p.Conditions(p.Sweeps[0])
		for _, now := range conditions {
			j := slices.IndexFunc(before, func(b model.Condition) bool { return b.Along == now.Along })
			for k, limit := range now.Caches {
				if j < 0 || before[j].Caches[k].Holds == limit.Holds {
					continue
				}
				from, to := before[j].Need/before[j].Caches[k].Capacity, now.Need/limit.Capacity
				x := s.x(s[i-1]) * math.Pow(s.x(p)/s.x(s[i-1]), math.Log(from)/math.Log(from/to))
				c.mark(x, limit.Level+": "+Condition{Along: now.Along}.name())
			}
		}
		before = conditions
	}
}
