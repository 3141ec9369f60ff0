package present

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/model"
)

// CSV is a header and one row.
func (m *Model) CSV() []byte {
	header, row := csvRow(m.prediction, m.Bottleneck)
	return writeCSV([][]string{header, row})
}

// CSV is a header and a row for each set of sizes.
func (c *Comparison) CSV() []byte {
	var records [][]string
	for _, r := range c.Rows {
		header, row := csvRow(r.prediction, r.Bottleneck, c.scalars()...)
		if records == nil {
			records = append(records, append(header, "measured_mlups", "error"))
		}
		records = append(records, append(row, csvNumber(r.Measured), csvNumber(r.Error)))
	}
	return writeCSV(records)
}

// csvRow gives the sizes, the main sweep's terms and the speed. The only names that come from a file are in the
// header, where a size's is an identifier and a level's follows "T_", so no cell can be taken for a formula.
func csvRow(p *model.Prediction, bottleneck string, scalars ...*ir.Var) (header, row []string) {
	add := func(name, value string) { header, row = append(header, name), append(row, value) }
	for _, size := range slices.Concat(p.Plan.Kernel.Sizes, scalars) {
		add(size.Name, strconv.FormatInt(p.Values[size].Int, 10))
	}
	main := p.Sweeps[0]
	add("cores", strconv.Itoa(main.Threads))
	add("T_OL", csvNumber(main.Overlapping))
	add("T_nOL", csvNumber(main.NonOverlapping))
	for _, t := range main.Transfers {
		add("T_"+t.Level, csvNumber(t.Cycles))
	}
	add("T_total", csvNumber(main.Total))
	add("bottleneck", bottleneck)
	add("roofline_mlups", csvNumber(p.RooflineMLUPS()))
	add("predicted_mlups", csvNumber(p.MLUPS()))
	return header, row
}

func csvNumber(x float64) string { return strconv.FormatFloat(rounded(x, 6), 'f', -1, 64) }

func writeCSV(records [][]string) []byte {
	var b bytes.Buffer
	_ = csv.NewWriter(&b).WriteAll(records) // a buffer takes every write
	return b.Bytes()
}
