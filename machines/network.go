package machines

import "cmp"

// Network is how fast the ranks of an MPI job pass messages.
type Network struct {
	// Latency is the time of a short message between two nodes, and Bandwidth what all of a node's ranks can send together.
	Latency   Seconds   `yaml:"latency,omitempty"`
	Bandwidth Bandwidth `yaml:"bandwidth,omitempty"`
	// NodeLatency and NodeBandwidth are for two ranks of one node. The bandwidth is each rank's.
	NodeLatency   Seconds   `yaml:"latency within a node,omitempty"`
	NodeBandwidth Bandwidth `yaml:"bandwidth within a node,omitempty"`
}

// OrTypical returns n with the figures that it lacks taken from 100 Gbit/s InfiniBand, and from shared memory.
func (n Network) OrTypical() Network {
	return Network{cmp.Or(n.Latency, 2e-6), cmp.Or(n.Bandwidth, 12e9), cmp.Or(n.NodeLatency, 0.5e-6), cmp.Or(n.NodeBandwidth, 4e9)}
}
