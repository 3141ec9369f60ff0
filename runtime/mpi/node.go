package mpi

import (
	"math/big"
	"os"
	goruntime "runtime"

	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/cpu"
	"github.com/stencilc/stencilc/runtime/driver"
)

// Node is the ranks that share this one's machine.
type Node struct {
	// Rank is this one's number among the Size that do, and Count the number of machines in the job.
	Rank, Size, Count int
	// Cores is how many the launcher lets this rank use, and sharers how many ranks may use any of those.
	Cores, sharers int
}

// Node finds the ranks on this machine.
func (w *World) Node() (Node, error) {
	type seat struct {
		Host  string
		Cores *big.Int
	}
	host, _ := os.Hostname() // machines without names count as one
	own := seat{host, affinity()}
	seats, err := Gather(w, own)
	n, hosts := Node{Cores: goruntime.NumCPU()}, map[string]bool{}
	for rank, s := range seats {
		if hosts[s.Host] = true; s.Host != host {
			continue
		}
		if n.Size++; rank < w.Rank {
			n.Rank++
		}
		if new(big.Int).And(s.Cores, own.Cores).Sign() != 0 {
			n.sharers++
		}
	}
	n.Count = len(hosts)
	return n, err
}

// Open opens this rank's device. Ranks divide the memory and the cores that they share, and take a node's GPUs in turn from
// the one that o names. No rank gets more threads than the cores that it is bound to, where they would only wait for each other.
func (n Node) Open(o runtime.Options) (*runtime.Device, error) {
	pages.Divide(n.Size)
	if o.Threads == 0 {
		o.Threads = cpu.Describe().Threads
		if os.Getenv("OMP_NUM_THREADS") == "" {
			o.Threads = max(o.Threads/n.sharers, 1)
		}
	}
	o.Threads = min(o.Threads, n.Cores)
	target := o.Target
	if target == driver.Auto {
		target = driver.CUDA
	}
	if target == driver.CUDA || target == driver.OpenCL {
		if gpus, err := runtime.List(target); err == nil && o.Index < len(gpus) {
			o.Index = (o.Index + n.Rank) % len(gpus)
		}
	}
	return runtime.Open(o)
}
