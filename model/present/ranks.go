package present

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/cluster"
)

// Ranks is how a call scales over MPI ranks.
type Ranks struct {
	// Ranks is the most that were asked for, and MLUPS the speed on those at the call's own sizes.
	Ranks   int     `json:"ranks"`
	MLUPS   float64 `json:"predicted_mlups"`
	Network Network `json:"network"`
	// Strong keeps the sizes, and Weak gives each rank a grid of those sizes.
	Strong []RankRow `json:"strong"`
	Weak   []RankRow `json:"weak"`
}

// Network is the figures that messages are priced with, in seconds and in bytes per second.
type Network struct {
	Latency       float64 `json:"latency"`
	Bandwidth     float64 `json:"bandwidth"`
	NodeLatency   float64 `json:"node_latency"`
	NodeBandwidth float64 `json:"node_bandwidth"`
	// Assumed says that the machine file lacks some of them, and typical ones stand in.
	Assumed bool `json:"assumed"`
}

// RankRow is a call on some number of ranks.
type RankRow struct {
	Ranks int `json:"ranks"`
	Nodes int `json:"nodes"`
	// BeyondOneNode marks a prediction that rests on the network, and that a run on one machine cannot check.
	BeyondOneNode bool             `json:"beyond_one_node"`
	Sizes         map[string]int64 `json:"sizes"`
	Split         string           `json:"split"`
	Seconds       float64          `json:"seconds"`
	MLUPS         float64          `json:"predicted_mlups"`
	// Efficiency is the speed of each rank, relative to one rank alone.
	Efficiency float64 `json:"efficiency"`
	// Waiting is the part of Seconds that goes on messages. The rest is for one rank in the middle of the grid.
	Waiting   float64 `json:"message_seconds"`
	Messages  float64 `json:"messages"`
	SentBytes float64 `json:"sent_bytes"`
	HeldBytes float64 `json:"held_bytes"`

	sizes string
}

// AddRanks adds the scaling over ranks to the report.
func (m *Model) AddRanks(s cluster.Scaling) {
	given, k := m.prediction.Machine.Network, m.prediction.Plan.Kernel
	n := given.OrTypical()
	m.Ranks = &Ranks{
		Network: Network{float64(n.Latency), float64(n.Bandwidth), float64(n.NodeLatency), float64(n.NodeBandwidth), n != given},
		Strong:  rankRows(k, s.Strong), Weak: rankRows(k, s.Weak),
	}
	last := m.Ranks.Strong[len(s.Strong)-1]
	m.Ranks.Ranks, m.Ranks.MLUPS = last.Ranks, last.MLUPS
}

func rankRows(k *ir.Kernel, points []cluster.Point) (rows []RankRow) {
	for _, p := range points {
		sent := p.Traffic()
		row := RankRow{
			Ranks: p.Ranks, Nodes: p.Nodes, BeyondOneNode: p.Nodes > 1, Sizes: map[string]int64{}, Split: p.String(),
			Seconds: p.Seconds, MLUPS: p.Updates / p.Seconds / 1e6, Efficiency: 1,
			Waiting: p.Seconds - p.Computing, Messages: sent.Messages, SentBytes: sent.Bytes, HeldBytes: p.Held,
		}
		var sizes []string
		for _, size := range k.Sizes {
			row.Sizes[size.Name] = p.Values[size].Int
			sizes = append(sizes, strconv.FormatInt(p.Values[size].Int, 10))
		}
		if row.sizes = strings.Join(sizes, "x"); len(rows) > 0 {
			row.Efficiency = row.MLUPS / float64(row.Ranks) / rows[0].MLUPS
		}
		rows = append(rows, row)
	}
	return rows
}

// sections is a table for each kind of scaling. It is empty if r is nil.
func (r *Ranks) sections() []section {
	if r == nil {
		return nil
	}
	n := r.Network
	network := fmt.Sprintf("%s and %s between nodes; %s and %s within one",
		machines.Seconds(n.Latency), machines.Bandwidth(n.Bandwidth), machines.Seconds(n.NodeLatency), machines.Bandwidth(n.NodeBandwidth))
	if n.Assumed {
		network += " (assumed where the machine file's \"network\" gives none)"
	}
	return []section{
		{"Strong scaling: the same grid on more ranks", [][]string{{"Network", network}}, [][][]string{rankTable(r.Strong)}},
		{"Weak scaling: a grid of that size for each rank", nil, [][][]string{rankTable(r.Weak)}},
	}
}

func rankTable(rows []RankRow) [][]string {
	cells := [][]string{{"Ranks", "Nodes", "Sizes", "Split", "MLUP/s", "Efficiency", "In messages", "A rank holds", "Basis"}}
	for _, r := range rows {
		basis := "model of one node"
		if r.BeyondOneNode {
			basis = "prediction beyond one node"
		}
		cells = append(cells, []string{
			strconv.Itoa(r.Ranks), strconv.Itoa(r.Nodes), r.sizes, r.Split, number(r.MLUPS),
			fmt.Sprintf("%.0f%%", 100*r.Efficiency), fmt.Sprintf("%.0f%%", 100*r.Waiting/r.Seconds), size(r.HeldBytes), basis,
		})
	}
	return cells
}

func (r *Ranks) print(b *bytes.Buffer) {
	for _, s := range r.sections() {
		fmt.Fprintf(b, "\n%s\n\n", s.Heading)
		if table(b, "  ", s.Tables[0]); s.Facts != nil {
			b.WriteString("\n")
			table(b, "  ", s.Facts)
		}
	}
}

// charts draws each kind of scaling. It is empty if r is nil.
func (r *Ranks) charts() []*chart {
	if r == nil {
		return nil
	}
	return []*chart{
		rankChart("Strong scaling", "The grid keeps its size.", r.Strong),
		rankChart("Weak scaling", "The grid grows with the ranks.", r.Weak),
	}
}

func rankChart(title, caption string, rows []RankRow) *chart {
	const ideal = 2 // the page's grey
	first, last := rows[0], rows[len(rows)-1]
	perfect := first.MLUPS * float64(last.Ranks)
	slowest, fastest := first.MLUPS, perfect
	for _, r := range rows {
		slowest, fastest = min(slowest, r.MLUPS), max(fastest, r.MLUPS)
	}
	c := newChart(title, caption+" The dashed part is a prediction beyond one node.", logAxis("ranks", 1, float64(last.Ranks)), logAxis("MLUP/s", slowest, fastest))
	c.line(ideal, false, point{1, first.MLUPS}, point{float64(last.Ranks), perfect})
	for i, r := range rows {
		at := point{float64(r.Ranks), r.MLUPS}
		if before := rows[max(i-1, 0)]; i > 0 {
			if c.line(predicted, r.BeyondOneNode, point{float64(before.Ranks), before.MLUPS}, at); r.BeyondOneNode && !before.BeyondOneNode {
				c.mark(float64(before.Ranks), "one node")
			}
		}
		c.dot(predicted, at, fmt.Sprintf("%s, %s: %s MLUP/s", count(at.x, "rank"), r.Split, number(r.MLUPS)))
	}
	c.explain(predicted, "predicted")
	c.explain(ideal, "ideal")
	return c
}
