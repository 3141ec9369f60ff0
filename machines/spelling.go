package machines

import (
	"strings"

	"gopkg.in/yaml.v3"
)

// This file reads and writes the values whose form in a file differs from their form in Go.

// What Kerncraft writes in place of the width of the first and the last link.
const (
	fromInstructions = "architecture code analyzer"
	fromBenchmarks   = "full socket memory bandwidth"
)

// UnmarshalYAML implements [yaml.Unmarshaler].
func (l *Link) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.SequenceNode || len(n.Content) != 2 {
		return faultAt(n, "upstream throughput has two parts, as in [32 B/cy, half-duplex]")
	}
	width, duplex := n.Content[0], n.Content[1]
	if width.Value == fromInstructions {
		return nil
	}
	if width.Value != fromBenchmarks {
		if err := width.Decode(&l.Width); err != nil {
			return err
		}
	}
	if err := duplex.Decode(&l.Duplex); err != nil {
		return err
	}
	l.Duplex = Duplex(strings.ToLower(string(l.Duplex)))
	if l.Duplex != "" && l.Duplex != HalfDuplex && l.Duplex != FullDuplex {
		return faultAt(duplex, "a link is %s or %s, not %.40q", HalfDuplex, FullDuplex, duplex.Value)
	}
	return nil
}

// MarshalYAML implements [yaml.Marshaler].
func (l Link) MarshalYAML() (any, error) {
	switch {
	case l.Width > 0:
		return flow([]any{l.Width, l.Duplex})
	case l.Duplex != "":
		return flow([]any{fromBenchmarks, l.Duplex})
	}
	return flow([]any{fromInstructions, []string{}})
}

// UnmarshalYAML implements [yaml.Unmarshaler].
func (c *Cache) UnmarshalYAML(n *yaml.Node) error {
	type plain Cache
	*c = Cache{Policy: "LRU", WriteAllocate: true, WriteBack: true}
	return n.Decode((*plain)(c))
}

// UnmarshalYAML accepts an ordered map, which is a list of maps with one key each, and a plain map.
func (t *Tools) UnmarshalYAML(n *yaml.Node) error {
	maps := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		maps = n.Content
	}
	for _, m := range maps {
		for i := 0; m.Kind == yaml.MappingNode && i+1 < len(m.Content); i += 2 {
			tool := Tool{Name: m.Content[i].Value}
			if err := m.Content[i+1].Decode(&tool.Flags); err != nil {
				return err
			}
			*t = append(*t, tool)
		}
	}
	return nil
}

// MarshalYAML implements [yaml.Marshaler].
func (t Tools) MarshalYAML() (any, error) {
	var entries []map[string]string
	for _, tool := range t {
		entries = append(entries, map[string]string{tool.Name: tool.Flags})
	}
	var n yaml.Node
	err := n.Encode(entries)
	n.Tag = "!!omap"
	return &n, err
}

// UnmarshalYAML implements [yaml.Unmarshaler].
func (p *Ports) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.SequenceNode {
		return n.Decode((*map[string][]string)(p))
	}
	var ports []string
	err := n.Decode(&ports)
	*p = Ports{"IACA": ports, "OSACA": ports}
	return err
}

// UnmarshalYAML keeps a null as a zero, so that the rates after it keep their places.
func (r *Rates) UnmarshalYAML(n *yaml.Node) error {
	var rates []*Bandwidth
	err := n.Decode(&rates)
	*r = make(Rates, len(rates))
	for i, rate := range rates {
		if rate != nil {
			(*r)[i] = *rate
		}
	}
	return err
}

// MarshalYAML implements [yaml.Marshaler].
func (r Rates) MarshalYAML() (any, error) { return flow([]Bandwidth(r)) }

// flow returns the form of v that is written on one line.
func flow(v any) (*yaml.Node, error) {
	var n yaml.Node
	err := n.Encode(v)
	n.Style = yaml.FlowStyle
	return &n, err
}
