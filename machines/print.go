package machines

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"gopkg.in/yaml.v3"
)

// Marshal returns the text of a machine file for m, in the current [Format].
func (m *Machine) Marshal() ([]byte, error) {
	current := *m
	current.Format = Format
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&current), encoder.Close()); err != nil {
		return nil, fmt.Errorf("writing the description of %s: %w", m.Name(), err)
	}
	return text.Bytes(), nil
}

// MarshalJSON returns the keys and values of m's file.
func (m *Machine) MarshalJSON() ([]byte, error) {
	text, err := m.Marshal()
	var document yaml.Node
	if err := errors.Join(err, yaml.Unmarshal(text, &document)); err != nil {
		return nil, err
	}
	quoteKeys(&document)
	var plain any
	if err := document.Decode(&plain); err != nil {
		return nil, err
	}
	return json.Marshal(plain)
}

func quoteKeys(n *yaml.Node) {
	for i, child := range n.Content {
		if quoteKeys(child); n.Kind == yaml.MappingNode && i%2 == 0 {
			child.Tag = "!!str"
		}
	}
}

// Summary is a few lines with the figures that people look for first.
func (m *Machine) Summary() string {
	var text strings.Builder
	cores := "cores"
	if m.GPU != nil {
		cores = "compute units"
	}
	fmt.Fprintf(&text, "%s: %d %s at %v", oneLine(m.Name()), m.Cores(), cores, m.Clock)
	if peak := float64(m.Cores()) * float64(m.Clock) / 1e9; m.Flops.DP.Total > 0 {
		fmt.Fprintf(&text, ", %.0f GFLOP/s in f64 and %.0f in f32", peak*m.Flops.DP.Total, peak*m.Flops.SP.Total)
	}
	if m.Estimated {
		text.WriteString("\nThese figures are estimates. Run `stencilc machine probe` to measure them.")
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nLEVEL\tSIZE\tEFFECTIVE\tSHARED BY\tTRIAD IN GB/s (ON CORES)\n")
	for _, l := range m.Levels {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", oneLine(l.Name), roughly(l.Cache.Size()), roughly(l.Effective), l.CoresPerGroup, m.triad(l))
	}
	_ = table.Flush() // a strings.Builder does not fail
	return text.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func roughly(size Bytes) string {
	switch {
	case size == 0:
		return "-"
	case size < 1<<20:
		return fmt.Sprintf("%d KiB", size>>10)
	}
	return fmt.Sprintf("%.3g MiB", float64(size)/(1<<20))
}

// triad gives a level's bandwidth on the fewest and on the most cores.
func (m *Machine) triad(l *Level) string {
	cores, rates, err := m.Bandwidths(l.Name, "triad")
	if err != nil {
		return "-"
	}
	at := func(i int) string { return fmt.Sprintf("%.1f (%d)", float64(rates[i])/1e9, cores[i]) }
	if len(cores) == 1 {
		return at(0)
	}
	return at(0) + " to " + at(len(cores)-1)
}
