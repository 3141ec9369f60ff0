package fft

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/arith"
)

const maxStages, maxRadix, maxRepeats = 4, 17, 16

// stages is how the transform of an axis is factored. See stages.stencil.
type stages struct {
	radices [maxStages]int
	// The modes lie in so many live parts of the line, from start on. Some of the parts are left of the centre.
	live, negative, start int
	// repeats is how often the ghost cells repeat the line, at least once.
	repeats int
}

func (s stages) part() int { return s.radices[1] * s.radices[2] * s.radices[3] }

// stagesFor returns the cheapest stages for an axis, if its length has any.
func stagesFor(a Axis, gpu bool) (stages, bool) {
	var best stages
	least := math.Inf(1)
	var radices [maxStages]int
	var search func(stage, left int)
	search = func(stage, left int) {
		if stage == maxStages {
			if s, fits := newStages(a, radices); left == 1 && fits && s.cost(gpu) < least {
				best, least = s, s.cost(gpu)
			}
			return
		}
		for r := min(left, maxRadix); r >= 1; r-- {
			if left%r == 0 {
				radices[stage] = r
				search(stage+1, left/r)
			}
		}
	}
	search(0, a.Cells)
	return best, !math.IsInf(least, 1) && best.repeats <= maxRepeats
}

// newStages reports whether the modes on the two sides of the centre have parts of their own.
func newStages(a Axis, radices [maxStages]int) (stages, bool) {
	s := stages{radices: radices, repeats: max(arith.CeilDiv(a.Ghost, a.Cells), 1)}
	centre, part := a.Modes/2, s.part()
	s.negative = arith.CeilDiv(centre, part)
	s.live, s.start = s.negative+arith.CeilDiv(a.Modes-centre, part), s.negative*part-centre
	return s, s.live <= radices[0]
}

// cost is about how many operations a cell takes, with its loads and stores. A CPU runs out of registers from a radix
// of 8 on, and a GPU pays for a barrier at each stage.
func (s stages) cost(gpu bool) float64 {
	traffic, spill := 5.0, 1.0
	if gpu {
		traffic, spill = 10, 0.2
	}
	total := float64(s.live) / float64(s.radices[0])
	for i, radix := range s.radices {
		if a, b := halves(radix); radix > 1 || i == 0 || i == maxStages-1 {
			total += traffic + float64(a+b) + spill*float64(max(radix-8, 0))
		}
	}
	return total
}

// halves gives the two factors that a radix is computed from, as nearly equal as they can be.
func halves(radix int) (a, b int) {
	b = int(math.Sqrt(float64(radix)))
	for radix%b != 0 {
		b--
	}
	return radix / b, b
}

// consts gives the constants of stages.stencil, for passes that take so many rows and lanes.
func (s stages) consts(rows, group int) map[string]string {
	var factors []string
	for _, r := range s.radices {
		a, b := halves(r)
		factors = append(factors, fmt.Sprintf("[%d, %d]", a, b))
	}
	return map[string]string{
		"s.Factors": "[" + strings.Join(factors, ", ") + "]", "s.Live": strconv.Itoa(s.live), "s.Negative": strconv.Itoa(s.negative),
		"s.Repeats": strconv.Itoa(s.repeats), "s.Rows": strconv.Itoa(rows), "s.Group": strconv.Itoa(group),
	}
}
