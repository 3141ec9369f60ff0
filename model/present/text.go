package present

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
)

// Text is the report for a terminal.
func (m *Model) Text() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s\n\n", m.title(sizeText(m.prediction)))
	table(&b, "", m.summary())
	for i, s := range m.Sweeps {
		fmt.Fprintf(&b, "\n%s\n", m.heading(s))
		rows := s.facts()
		if i > 0 {
			rows = append(rows, []string{"Bottleneck", s.Bottleneck})
		}
		for _, part := range append([][][]string{rows}, s.tables()...) {
			b.WriteString("\n")
			table(&b, "  ", part)
		}
	}
	if len(m.Scaling) > 1 {
		b.WriteString("\n")
		table(&b, "", m.scaling())
	}
	m.Ranks.print(&b)
	return b.Bytes()
}

// Text is the report for a terminal.
func (c *Comparison) Text() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s\n\n", c.title(""))
	table(&b, "", c.table())
	fmt.Fprintf(&b, "\n%s\n", c.errorText())
	return b.Bytes()
}

func table(b *bytes.Buffer, indent string, rows [][]string) {
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, indent+strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	w.Flush()
}

func (s Setup) title(sizes string) string {
	parts := []string{s.Kernel, sizes, "schedule " + s.Schedule, count(float64(s.Cores), "core")}
	if s.Target != "c" {
		parts[3] = s.Target
	}
	title := strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), ", ") + " on " + s.Machine
	if s.Estimated {
		title += " (estimated: `stencilc machine probe` measures it)"
	}
	return title
}

// sizeText spells the sizes of p, and any of its scalars.
func sizeText(p *model.Prediction, scalars ...*ir.Var) string {
	var parts []string
	for _, size := range slices.Concat(p.Plan.Kernel.Sizes, scalars) {
		parts = append(parts, fmt.Sprintf("%s=%d", size.Name, p.Values[size].Int))
	}
	return strings.Join(parts, " ")
}

func (m *Model) summary() [][]string {
	rows := [][]string{
		{"Predicted", fmt.Sprintf("%s MLUP/s, %s a call", number(m.MLUPS), machines.Seconds(rounded(m.Seconds, 3)))},
		{"Roofline", fmt.Sprintf("%s MLUP/s, set by %s", number(m.Roofline.MLUPS), m.Roofline.Bottleneck)},
		{"Bottleneck", m.Bottleneck},
	}
	for i, advice := range m.Advice {
		rows = append(rows, []string{"", advice})
		if i == 0 {
			rows[len(rows)-1][0] = "What helps"
		}
	}
	return rows
}

func (m *Model) heading(s Sweep) string {
	return fmt.Sprintf("Sweep at %s: %s, %.0f%% of the time", s.Position, count(s.Runs, "run"), 100*s.Seconds/m.Seconds)
}

func (s Sweep) facts() [][]string {
	var flops []string
	for _, op := range slices.Sorted(maps.Keys(s.Flops)) {
		flops = append(flops, number(s.Flops[op])+" "+op)
	}
	legend := "{T_OL || T_nOL"
	for _, l := range s.Levels {
		legend += " | " + l.Name
	}
	rows := [][]string{
		{"Flops", cmp.Or(strings.Join(flops, ", "), "none") + " in an iteration"},
		{"ECM", fmt.Sprintf("%s} = %s cycles", legend, s.ECM.Notation)},
		{"", fmt.Sprintf("%.1f cycles in all for %s; T_OL is set by %s", s.ECM.Total, count(s.PerLine, "iteration"), s.ECM.Busiest)},
	}
	if own := s.ECM.Own; own != nil {
		rows = append(rows, []string{"", fmt.Sprintf("stencilc's own analysis gives {%.1f || %.1f}", own[0], own[1])})
	}
	if s.ECM.Penalty > 0 {
		rows = append(rows, []string{"Penalty", fmt.Sprintf("%.1f cycles for the lines of memory", s.ECM.Penalty)})
	}
	if s.ECM.Saturation > 0 {
		rows = append(rows, []string{"Saturation", "memory bandwidth is used up by " + count(float64(s.ECM.Saturation), "core")})
	}
	if l := s.Launch; l != nil {
		rows = append(rows,
			[]string{"Launch", fmt.Sprintf("%s of %d threads, in %s", count(l.Groups, "work-group"), l.Threads, count(l.Waves, "wave"))},
			[]string{"Occupancy", fmt.Sprintf("%.0f%%, limited by %s; about %d registers for a thread", 100*l.Occupancy, l.Limit, l.Registers)})
		if l.SharedBytes > 0 {
			rows = append(rows, []string{"Shared memory", fmt.Sprintf("%s for a work-group; %.1f cycles of T_nOL", size(float64(l.SharedBytes)), l.Shared)})
		}
	}
	if share := s.Overhead / s.Seconds; share >= 0.01 {
		rows = append(rows, []string{"Overhead", fmt.Sprintf("%.0f%% of the time goes on starting, not on points", 100*share)})
	}
	return rows
}

// traffic tabulates each level's lines and its roofline.
func (a Analysis) traffic() [][]string {
	rows := [][]string{{"Level", "Lines in", "Lines out", "Cycles", "Bandwidth", "Roofline"}}
	for _, l := range a.Levels {
		rows = append(rows, []string{l.Name, fmt.Sprintf("%.2f", l.Loads), fmt.Sprintf("%.2f", l.Stores), fmt.Sprintf("%.1f", l.Cycles), "", ""})
	}
	for _, c := range a.Roofline.Ceilings {
		i := slices.IndexFunc(rows, func(row []string) bool { return row[0] == c.Level })
		if i < 0 {
			i, rows = 1, slices.Insert(rows, 1, []string{c.Level, "", "", fmt.Sprintf("%.1f", a.ECM.NonOverlapping), "", ""})
		}
		rows[i][4], rows[i][5] = fmt.Sprintf("%s GB/s (%s)", number(c.Bandwidth), c.Benchmark), number(c.MLUPS)+" MLUP/s"
	}
	return rows
}

// tables returns the traffic, and the layer conditions if there are any.
func (a Analysis) tables() [][][]string {
	if len(a.Conditions) == 0 {
		return [][][]string{a.traffic()}
	}
	return [][][]string{a.traffic(), a.conditions()}
}

// conditions tabulates the layer conditions, with a column for each cache.
func (a Analysis) conditions() [][]string {
	rows := [][]string{{"Layer condition", "Needs"}}
	for i, c := range a.Conditions {
		if i == 0 || c.Along != a.Conditions[i-1].Along {
			rows = append(rows, []string{c.name(), size(c.Need)})
		}
		if len(rows) == 2 {
			rows[0] = append(rows[0], fmt.Sprintf("%s (%s)", c.Level, size(c.Capacity)))
		}
		cell := map[bool]string{true: "holds", false: "broken"}[c.Holds]
		if c.largest != "" {
			cell += map[bool]string{true: " up to ", false: " above "}[c.Holds] + c.largest
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], cell)
	}
	return rows
}

func (c Condition) name() string {
	if c.Along == "" {
		return "all the data"
	}
	return "reuse along " + c.Along
}

func (m *Model) scaling() [][]string {
	rows := [][]string{{"Cores"}, {"MLUP/s"}}
	for _, c := range m.Scaling {
		rows[0], rows[1] = append(rows[0], strconv.Itoa(c.Cores)), append(rows[1], number(c.MLUPS))
	}
	return rows
}

func (c *Comparison) table() [][]string {
	rows := [][]string{{"Sizes", "Predicted", "Measured", "Error", "ECM", "Bottleneck"}}
	for _, r := range c.Rows {
		rows = append(rows, []string{
			sizeText(r.prediction, c.scalars()...), number(r.Predicted), number(r.Measured), fmt.Sprintf("%+.1f%%", 100*r.Error), r.ECM, r.Bottleneck,
		})
	}
	return rows
}

func (c *Comparison) errorText() string {
	return fmt.Sprintf("Speeds are in MLUP/s. The median error is %.1f%%, and the 90th percentile %.1f%%.", 100*c.Median, 100*c.Ninetieth) + c.drift()
}

// number spells x with three significant digits, or as a whole number if it has more than that before the point.
func number(x float64) string {
	if x >= 1000 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(rounded(x, 3), 'f', -1, 64)
}

func count(n float64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func size(bytes float64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for bytes >= 1024 && len(units) > 1 {
		bytes, units = bytes/1024, units[1:]
	}
	return number(bytes) + " " + units[0]
}
