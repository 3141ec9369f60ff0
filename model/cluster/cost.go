package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir/split"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
)

// Job is where a call runs.
type Job struct {
	// Machine describes each node, or each rank's GPU.
	Machine      *machines.Machine
	Ranks, Nodes int
	// Threads is the number of CPU threads of each rank.
	Threads int
	// Blocks says that the schedule blocks loops in time.
	Blocks bool
}

const (
	// typicalCoreMemory is the bandwidth of a core whose machine file gives none.
	typicalCoreMemory = 10e9
	// runSeconds is what each run of cells adds to packing a message.
	runSeconds = 100e-9
	// Runs of fewer than longRun bytes are packed and unpacked. For the shortest that about doubles their cost.
	longRun = 16 << 10
	// A GPU's halos pass through the host: at stagingBandwidth, after stagingSeconds for each run.
	stagingBandwidth, stagingSeconds = 10e9, 10e-6
)

// Cost is what the busiest rank does in one call.
type Cost struct {
	split.Load
	// Compute is a quick estimate of its time on cells. Local and Network are the time of its messages within
	// its node and to others.
	Compute, Local, Network float64
}

// Seconds is the time of the call, if the rank's sweeps take compute. Only the network works beside them.
func (c Cost) Seconds(compute float64) float64 {
	if c.Overlaps {
		return max(compute, c.Network) + c.Local
	}
	return compute + c.Local + c.Network
}

// Traffic is all that the rank sends.
func (c Cost) Traffic() (all split.Traffic) {
	for _, peer := range slices.Sorted(maps.Keys(c.Sent)) {
		sent := c.Sent[peer]
		all = split.Traffic{Messages: all.Messages + sent.Messages, Runs: all.Runs + sent.Runs, Bytes: all.Bytes + sent.Bytes}
	}
	return all
}

func (j Job) perNode() int { return arith.CeilDiv(j.Ranks, j.Nodes) }

// price returns the cost of a rank's load. Ranks fill the nodes in order, so the further apart the numbers
// of two ranks are, the more such pairs lie on different nodes.
func (j Job) price(load split.Load, rank int64) Cost {
	c, network, perNode := Cost{Load: load, Compute: j.compute(load)}, j.Machine.Network.OrTypical(), float64(j.perNode())
	nearby := float64(network.NodeBandwidth)
	if j.Machine.GPU == nil { // the ranks of a node all copy at once, and each byte is read, fetched for writing and written
		nearby = min(nearby, j.memoryBandwidth(j.perNode())/perNode/3)
	}
	for _, peer := range slices.Sorted(maps.Keys(load.Sent)) {
		sent, away := load.Sent[peer], 0.0
		if j.Nodes > 1 {
			away = min(float64(max(peer-rank, rank-peer))/perNode, 1)
		}
		c.Network += away * perNode * sent.Bytes / float64(network.Bandwidth)
		c.Local += sent.Messages*float64(network.NodeLatency) + sent.Runs*runSeconds + (1-away)*sent.Bytes/nearby
		if j.Machine.GPU != nil {
			c.Local += 2 * (sent.Runs*stagingSeconds + sent.Bytes/stagingBandwidth)
		} else if sent.Runs > sent.Messages {
			c.Local += sent.Bytes / nearby * max(1-sent.Bytes/sent.Runs/longRun, 0)
		}
	}
	if j.Nodes > 1 {
		c.Network += load.Waits * float64(network.Latency)
	}
	c.Local += load.Waits * float64(j.Machine.Overheads.Call+network.NodeLatency)
	return c
}

// compute is the time of a load's sweeps, as one vector from the first cache in each cycle plus the passes over memory.
// That is coarse, but it has the two terms that deep halos trade against each other.
func (j Job) compute(load split.Load) float64 {
	m, traffic := j.Machine, load.Streamed
	if j.Blocks {
		traffic = load.Blocked
	}
	_, hardware := model.Target(m)
	cores, width, sharers := max(j.Threads, 1), hardware.VectorBytes, j.perNode()
	if m.GPU != nil {
		cores, width, sharers = m.Cores(), int(m.GPU.L1Width), 1
	}
	if caches := m.Caches(); len(caches) > 0 { // of which the last serves a small grid several times as fast
		traffic *= min(max(load.Held*float64(sharers)/float64(max(caches[len(caches)-1].Cache.Size(), 1)), 0.25), 1)
	}
	peak := float64(cores*cmp.Or(width, 16)) * float64(cmp.Or(m.Clock, 2e9))
	// Every cell that is held must be read or cleared once, whatever the sweeps do.
	return load.Accessed/peak + (traffic+load.Held/4)*float64(sharers)/j.memoryBandwidth(cores*sharers)
}

// memoryBandwidth is what so many cores of a node reach together, counting the lines that a copy fetches for writing.
func (j Job) memoryBandwidth(cores int) float64 {
	traffic := 1.5
	if j.Machine.GPU != nil {
		traffic = 1
	}
	if memory := j.Machine.Memory(); memory != nil {
		if counts, rates, err := j.Machine.Bandwidths(memory.Name, "copy"); err == nil {
			i, _ := slices.BinarySearch(counts, cores)
			// The figures cover one socket, or the cores that a launcher has bound this rank to. More bring more, if not in step.
			more := max(float64(cores)/float64(max(counts[len(counts)-1], 1)), 1)
			return float64(rates[min(i, len(rates)-1)]) * traffic * max(min(more, float64(max(j.Machine.Sockets, 2))), more/4)
		}
	}
	return float64(cores) * typicalCoreMemory
}
