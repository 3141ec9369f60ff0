package fft

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	maxStages = 4
	// maxRadix is the largest composite radix, and maxPrime the largest prime one. The data of more would not stay in registers.
	maxRadix, maxPrime = 16, 17
)

// stages is how the transform of an axis is factored. See stages.stencil.
type stages struct {
	radices [maxStages]int
	// The modes lie in so many live parts of the line, from start on. Some of the parts are left of the centre.
	live, negative, start int
	// cost is about how many operations a cell takes.
	cost float64
}

func (s stages) part() int { return s.radices[1] * s.radices[2] * s.radices[3] }

// stagesFor returns the cheapest stages for an axis, if its length has any.
func stagesFor(a Axis) (stages, bool) {
	best := stages{cost: math.Inf(1)}
	var radices [maxStages]int
	var search func(stage, left int)
	search = func(stage, left int) {
		if stage == maxStages {
			if s, fits := newStages(a, radices); left == 1 && fits && s.cost < best.cost {
				best = s
			}
			return
		}
		for r := min(left, maxPrime); r >= 1; r-- {
			if left%r == 0 {
				radices[stage] = r
				search(stage+1, left/r)
			}
		}
	}
	search(0, a.Cells)
	return best, !math.IsInf(best.cost, 1) && a.Ghost <= a.Cells
}

// newStages reports whether the modes on the two sides of the centre have parts of their own.
func newStages(a Axis, radices [maxStages]int) (stages, bool) {
	s := stages{radices: radices}
	centre, part := a.Modes/2, s.part()
	s.negative = ceilDiv(centre, part)
	s.live, s.start = s.negative+ceilDiv(a.Modes-centre, part), s.negative*part-centre
	for i, r := range radices {
		if r > 1 || i == 0 || i == maxStages-1 {
			s.cost += stageCost(r)
		}
	}
	s.cost += float64(s.live) / float64(radices[0])
	return s, s.live <= radices[0]
}

// stageCost is about how many operations a stage takes for each cell, with its loads, stores and spills.
func stageCost(radix int) float64 {
	const traffic, spill = 10, 0.25
	a, b := split(radix)
	return traffic + float64(a+b) + spill*float64(max(radix-10, 0))
}

// split gives the two factors that a radix is computed from, as nearly equal as they can be.
func split(radix int) (a, b int) {
	for b = int(math.Sqrt(float64(radix))); radix%b != 0; b-- {
	}
	return radix / b, b
}

// consts gives the constants of stages.stencil, for passes that take so many rows and lanes.
func (s stages) consts(rows, group int) map[string]string {
	var factors []string
	for _, r := range s.radices {
		a, b := split(r)
		factors = append(factors, fmt.Sprintf("[%d, %d]", a, b))
	}
	return map[string]string{
		"s.Factors": "[" + strings.Join(factors, ", ") + "]", "s.Live": strconv.Itoa(s.live), "s.Negative": strconv.Itoa(s.negative),
		"s.Rows": strconv.Itoa(rows), "s.Group": strconv.Itoa(group),
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
