package present

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/machines"
)

// Batching is the report of how much faster operations get when they take many coils at once.
type Batching struct {
	Heading string
	// Facts are pairs of a name and a value, and Plans is a table with a header row.
	Facts, Plans [][]string
	// Forms names the ways to take many coils. The first is the loop to which the others are compared.
	Forms, Operations []string
	Timings           []BatchTiming
}

// BatchTiming is how one of the forms did for a number of coils.
type BatchTiming struct {
	Form, Coils int
	// Seconds has an entry for each operation, unless Skipped says why there are none.
	Seconds []float64
	Skipped string
	// Difference is the most that a coil's result differs from that of the coil alone.
	Difference float64
}

// acceleration is the loop's time for an operation over that of t, or 0 if either was skipped.
func (r Batching) acceleration(t BatchTiming, operation int) float64 {
	loop := slices.IndexFunc(r.Timings, func(u BatchTiming) bool { return u.Form == 0 && u.Coils == t.Coils && u.Seconds != nil })
	if loop < 0 || t.Seconds == nil {
		return 0
	}
	return r.Timings[loop].Seconds[operation] / t.Seconds[operation]
}

// comparison returns the table of the timings, and a pair for each that was skipped.
func (r Batching) comparison() (rows, skipped [][]string) {
	header := []string{"coils", "form"}
	for _, name := range r.Operations {
		header = append(header, strings.ToLower(name))
	}
	rows = [][]string{append(header, "worst coil against one")}
	for _, t := range r.Timings {
		if t.Seconds == nil {
			skipped = append(skipped, []string{"Skipped", fmt.Sprintf("%s, %s: %s", count(float64(t.Coils), "coil"), r.Forms[t.Form], t.Skipped)})
			continue
		}
		row := []string{fmt.Sprint(t.Coils), r.Forms[t.Form]}
		for i, seconds := range t.Seconds {
			cell := machines.Seconds(rounded(seconds, 3)).String()
			if faster := r.acceleration(t, i); t.Form > 0 && faster > 0 {
				cell += fmt.Sprintf(" (%.2f×)", faster)
			}
			row = append(row, cell)
		}
		rows = append(rows, append(row, fmt.Sprintf("%.1e", t.Difference)))
	}
	return rows, skipped
}

// Text is the report for a terminal.
func (r Batching) Text() []byte {
	var b bytes.Buffer
	rows, skipped := r.comparison()
	table(&b, "", slices.Concat(r.Facts, skipped))
	b.WriteString("\n")
	if table(&b, "", r.Plans); len(r.Timings) > 0 {
		b.WriteString("\n")
		table(&b, "", rows)
	}
	return b.Bytes()
}

// HTML is the report as one self-contained page.
func (r Batching) HTML() ([]byte, error) {
	rows, skipped := r.comparison()
	p := page{Heading: r.Heading, Kind: "batching", Summary: slices.Concat(r.Facts, skipped), Sections: []section{
		{Heading: "The default plans", Tables: [][][]string{r.Plans}}, {Heading: "Each form, with its acceleration", Tables: [][][]string{rows}},
	}}
	for i, name := range r.Operations {
		p.Charts = append(p.Charts, r.chart(name, "The time of the loop over that of each form.", "acceleration",
			func(t BatchTiming) float64 { return r.acceleration(t, i) }))
	}
	p.Charts = append(p.Charts, r.chart("Time for each coil", "The first two operations together, over the number of coils.", "ms",
		func(t BatchTiming) float64 { return 1000 * (t.Seconds[0] + t.Seconds[1]) / float64(t.Coils) }))
	return p.render()
}

// chart draws a value against the coils, with a line for each form. It leaves out zeros.
func (r Batching) chart(title, caption, label string, value func(BatchTiming) float64) *chart {
	timings := slices.DeleteFunc(slices.Clone(r.Timings), func(t BatchTiming) bool { return t.Seconds == nil || value(t) == 0 })
	if len(timings) == 0 {
		return nil
	}
	slices.SortStableFunc(timings, func(a, b BatchTiming) int { return a.Coils - b.Coils })
	var counts []int
	highest := 0.0
	for _, t := range timings {
		counts, highest = append(counts, t.Coils), max(highest, value(t))
	}
	x := logAxis("coils", float64(counts[0]), float64(counts[len(counts)-1]))
	x.Ticks = nil
	for _, n := range slices.Compact(counts) {
		x.Ticks = append(x.Ticks, mark{float64(n), fmt.Sprint(n)})
	}
	c := newChart(title, caption, x, linearAxis(label, highest))
	for form, name := range r.Forms {
		colour := restColour
		if form > 0 {
			colour = profileColours[(form-1)%len(profileColours)]
		}
		var curve []point
		for _, t := range timings {
			if t.Form == form {
				curve = append(curve, point{float64(t.Coils), value(t)})
				c.dot(colour, curve[len(curve)-1], fmt.Sprintf("%s, %s: %s", name, count(float64(t.Coils), "coil"), number(value(t))))
			}
		}
		if len(curve) > 0 {
			c.line(colour, form == 0, curve...)
			c.explain(colour, name)
		}
	}
	return c
}
