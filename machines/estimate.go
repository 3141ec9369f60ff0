package machines

import (
	"cmp"
	"fmt"
	"runtime"
)

// streamKernels are the benchmark kernels that every machine file has, under Kerncraft's names.
func streamKernels() map[string]Benchmark {
	return map[string]Benchmark{
		"load":   NewBenchmark(1, 0, 0, 0),
		"copy":   NewBenchmark(1, 1, 0, 0),
		"update": NewBenchmark(0, 0, 1, 0),
		"triad":  NewBenchmark(3, 1, 0, 2),
	}
}

// Traffic is the bytes that an iteration moves through a write-allocate cache, per byte that a [Measurement] counts.
func (b Benchmark) Traffic() float64 {
	return float64(b.Read.Bytes+2*b.Write.Bytes-b.ReadWrite.Bytes) / float64(b.Read.Bytes+b.Write.Bytes)
}

// Figures that hardware does not report, as they are on typical processors of recent years.
const (
	typicalClock        Hertz     = 3e9
	typicalCoreMemory   Bandwidth = 20e9 // what one core can draw
	typicalSocketMemory Bandwidth = 45e9 // what a socket of a few cores can
	typicalMemoryShare  Bandwidth = 5e9  // what a larger socket has for each core
	typicalGPUClock     Hertz     = 1.5e9
)

func estimateCPU(r cpuReport) *Machine {
	cores := max(r.threads/r.threadsPerCore, 1)
	m := &Machine{
		Source: "the estimate for this CPU", Format: Format, Estimated: true,
		ModelName: r.name, ModelType: r.model, Clock: cmp.Or(r.clock, typicalClock),
		ISA:     cmp.Or(map[string]string{"amd64": "x86", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH),
		Sockets: r.sockets, CoresPerSocket: max(cores/r.sockets, 1), ThreadsPerCore: r.threadsPerCore,
		DomainsPerSocket: max(r.domains/r.sockets, 1), CoresPerDomain: max(cores/r.domains, 1),
		Analysers: Tools{{"LLVM-MCA", "-mcpu=native"}},
		Core:      Core{VectorBytes: r.vectorBytes, VectorRegisters: r.vectorRegisters},
		Overheads: Overheads{Call: 200e-9},
		LineSize:  r.caches[0].line,
	}
	m.Flops = FlopsPerCycle{SP: twoPipes(r.vectorBytes/4, r.fma), DP: twoPipes(r.vectorBytes/8, r.fma)}
	for i, c := range r.caches {
		sharing := min(max(c.threads/r.threadsPerCore, 1), cores)
		level := m.addCache(c.size, c.ways, sharing)
		if i > 0 {
			level.Upstream = Link{BytesPerCycle(max(r.vectorBytes, 32) >> (i - 1)), HalfDuplex}
		}
	}
	if len(m.Levels) == 3 && r.victimL3 {
		m.Levels[1].Cache.VictimsTo, m.Levels[2].Cache.WriteAllocate = "L3", false
	}
	m.addMemory()

	perCore := func(width BytesPerCycle) Bandwidth { return Bandwidth(width) * Bandwidth(m.Clock) }
	socket := max(typicalSocketMemory, typicalMemoryShare*Bandwidth(m.CoresPerSocket))
	for _, level := range m.Caches() {
		m.assume(level.Name, upTo(cores), func(n int) Bandwidth {
			return Bandwidth(n) * perCore(cmp.Or(level.Upstream.Width*0.75, BytesPerCycle(2*r.vectorBytes)))
		})
	}
	m.assume("MEM", upTo(cores), func(n int) Bandwidth {
		return min(Bandwidth(n)*typicalCoreMemory, Bandwidth((n-1)/m.CoresPerSocket+1)*socket)
	})
	return m
}

// twoPipes is the peak of a core that starts two vector operations in a cycle.
func twoPipes(lanes int, fma bool) Flops {
	n := float64(lanes)
	if !fma {
		return Flops{Total: 2 * n, Add: n, Mul: n}
	}
	return Flops{Total: 4 * n, Add: 2 * n, Mul: 2 * n, FMA: 4 * n}
}

func upTo(n int) []int {
	counts := make([]int, n)
	for i := range counts {
		counts[i] = i + 1
	}
	return counts
}

// addCache puts a write-back cache behind those that m has.
func (m *Machine) addCache(size Bytes, ways, cores int) *Level {
	level := &Level{
		Name:          fmt.Sprintf("L%d", len(m.Levels)+1),
		Cache:         Cache{Sets: max(int(size/m.LineSize)/ways, 1), Ways: ways, LineSize: m.LineSize, Policy: "LRU", WriteAllocate: true, WriteBack: true},
		Groups:        max(m.Cores()/cores, 1),
		CoresPerGroup: cores, ThreadsPerGroup: float64(cores * m.ThreadsPerCore),
	}
	if before := m.Memory(); before != nil {
		before.Cache.LoadFrom, before.Cache.StoreTo = level.Name, level.Name
	}
	m.Levels = append(m.Levels, level)
	return level
}

func (m *Machine) addMemory() {
	m.Levels = append(m.Levels, &Level{Name: "MEM", CoresPerGroup: m.CoresPerSocket, Upstream: Link{Duplex: HalfDuplex}})
}

// assume fills in a level's measurements from the traffic that it is thought to carry on n cores.
func (m *Machine) assume(level string, cores []int, traffic func(n int) Bandwidth) {
	if m.Benchmarks.Kernels == nil {
		m.Benchmarks = Benchmarks{Kernels: streamKernels(), Measurements: map[string]map[int]Measurement{}}
	}
	results := map[string]Rates{}
	for name, kernel := range m.Benchmarks.Kernels {
		for _, n := range cores {
			rate := traffic(n)
			if m.GPU == nil && level != m.Levels[0].Name {
				rate /= Bandwidth(kernel.Traffic())
			}
			results[name] = append(results[name], rate)
		}
	}
	m.Benchmarks.Measurements[level] = map[int]Measurement{1: {cores, results}}
}

// GPUReport is what a device's driver says about it. Whatever the driver does not say is zero.
type GPUReport struct {
	Name  string
	Units int
	Clock Hertz
	// CacheBytes is the size of the last cache, and Memory the peak bandwidth of the device's memory.
	CacheBytes Bytes
	Memory     Bandwidth
	Limits     GPU
}

// fullRateDoubles holds the compute capabilities whose doubles run at half the rate of their singles.
// Most other devices have a thirty-second or less.
var fullRateDoubles = map[string]bool{"6.0": true, "7.0": true, "8.0": true, "9.0": true, "10.0": true}

// EstimateGPU describes a device at once, from what its driver reports.
func EstimateGPU(r GPUReport) *Machine {
	g := r.Limits
	g.Warp, g.Threads, g.Groups = cmp.Or(g.Warp, 32), cmp.Or(g.Threads, 2048), cmp.Or(g.Groups, 32)
	g.Registers, g.SharedBytes = cmp.Or(g.Registers, 1<<16), cmp.Or(g.SharedBytes, g.GroupSharedBytes, 48<<10)
	g.SectorSize, g.L1Width, g.SharedWidth = cmp.Or(g.SectorSize, 32), cmp.Or(g.L1Width, 128), cmp.Or(g.SharedWidth, 128)
	units := max(r.Units, 1)
	m := &Machine{
		Source: "the estimate for " + r.Name, Format: Format, Estimated: true,
		ModelName: r.Name, ModelType: g.API + " device", Clock: cmp.Or(r.Clock, typicalGPUClock),
		Sockets: 1, CoresPerSocket: units, ThreadsPerCore: 1, DomainsPerSocket: 1, CoresPerDomain: units,
		GPU: &g, LineSize: 128,
		Overheads: Overheads{Call: 8e-6, Sweep: 2.5e-6, Group: 1e-9},
	}
	singles := 64
	if g.Capability != "" && g.Capability != "6.0" && g.Capability != "7.0" && g.Capability != "7.5" && g.Capability != "8.0" {
		singles = 128
	}
	doubles := singles / 32
	if fullRateDoubles[g.Capability] {
		doubles = singles / 2
	}
	m.Flops = FlopsPerCycle{SP: twoPipes(singles/2, true), DP: twoPipes(doubles/2, true)}

	const l2Width = 24 // bytes per cycle and unit
	m.addCache(g.SharedBytes, 4, 1).Overlaps = true
	l2 := m.addCache(cmp.Or(r.CacheBytes, 4<<20), 16, units)
	l2.Upstream, l2.Overlaps = Link{l2Width, HalfDuplex}, true
	m.addMemory()
	m.Memory().Overlaps = true

	cycles := Bandwidth(units) * Bandwidth(m.Clock)
	for level, rate := range map[string]Bandwidth{
		"L1": cycles * Bandwidth(g.L1Width), "L2": cycles * l2Width, "MEM": cmp.Or(0.9*r.Memory, 8*cycles),
	} {
		m.assume(level, []int{units}, func(int) Bandwidth { return rate })
	}
	return m
}
