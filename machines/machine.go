// Package machines describes processors to the performance model.
//
// The file format is Kerncraft's, old and new, with further keys for what a probe measures and for GPUs.
// A value that a file leaves out, or marks INFORMATION_REQUIRED, is zero. Code that cannot do without one
// passes its address to [Machine.Require], whose error names the key.
package machines

import (
	"fmt"
	"strings"
)

// Format is the version of the keys that this package adds to Kerncraft's.
const Format = 1

// Machine is a CPU or, if GPU is set, a graphics processor.
type Machine struct {
	// Source is where the description came from, as messages name it.
	Source string `yaml:"-"`
	// Unread is set in an estimate that stands in for a remembered probe, and says what is wrong with that.
	Unread error `yaml:"-"`

	// Format is 0 in Kerncraft's files.
	Format int `yaml:"stencilc format,omitempty"`
	// Estimated marks figures that were derived from what the hardware reports, and not measured.
	Estimated bool `yaml:"estimated,omitempty"`
	// Spread tells how disturbed a probe was: for three quarters of its timings, the rounds at the two
	// quartiles differed by less than this part.
	Spread float64 `yaml:"probe spread,omitempty"`

	ModelName string `yaml:"model name,omitempty"`
	ModelType string `yaml:"model type,omitempty"`
	ISA       string `yaml:"isa,omitempty"`
	Clock     Hertz  `yaml:"clock,omitempty"`

	// A GPU is one socket whose cores are its compute units.
	Sockets          int `yaml:"sockets,omitempty"`
	CoresPerSocket   int `yaml:"cores per socket,omitempty"`
	ThreadsPerCore   int `yaml:"threads per core,omitempty"`
	DomainsPerSocket int `yaml:"NUMA domains per socket,omitempty"`
	CoresPerDomain   int `yaml:"cores per NUMA domain,omitempty"`

	Flops FlopsPerCycle `yaml:"FLOPs per cycle,omitempty"`
	// Compilers gives each compiler's flags, and Analysers those of "LLVM-MCA", "OSACA" and "IACA".
	Compilers      Tools     `yaml:"compiler,omitempty"`
	Analysers      Tools     `yaml:"in-core model,omitempty"`
	Overlapping    PortModel `yaml:"overlapping model,omitempty"`
	NonOverlapping PortModel `yaml:"non-overlapping model,omitempty"`

	Core      Core      `yaml:"core,omitempty"`
	Overheads Overheads `yaml:"overheads,omitempty"`
	Overlap   *Overlap  `yaml:"overlap,omitempty"`
	GPU       *GPU      `yaml:"gpu,omitempty"`
	Network   Network   `yaml:"network,omitempty"`

	LineSize Bytes `yaml:"cacheline size,omitempty"`
	// Levels runs from the cache nearest the core to memory.
	Levels     []*Level   `yaml:"memory hierarchy,omitempty"`
	Benchmarks Benchmarks `yaml:"benchmarks,omitempty"`

	unfilled []string // the keys that the file marks INFORMATION_REQUIRED
}

// FlopsPerCycle is the arithmetic peak of one core, in single and double precision.
type FlopsPerCycle struct {
	SP Flops `yaml:"SP,omitempty,flow"`
	DP Flops `yaml:"DP,omitempty,flow"`
}

// Flops is the peak per cycle in all, and with one kind of instruction. Kerncraft's files disagree
// on whether FMA counts an instruction's lane once or twice; a probe counts it twice.
type Flops struct {
	Total float64 `yaml:"total,omitempty"`
	Add   float64 `yaml:"ADD,omitempty"`
	Mul   float64 `yaml:"MUL,omitempty"`
	FMA   float64 `yaml:"FMA,omitempty"`
}

// Level is a cache, or memory.
type Level struct {
	Name string `yaml:"level"`
	// Cache is zero for memory.
	Cache           Cache   `yaml:"cache per group,omitempty,flow"`
	Groups          int     `yaml:"groups,omitempty"`
	CoresPerGroup   int     `yaml:"cores per group,omitempty"`
	ThreadsPerGroup float64 `yaml:"threads per group,omitempty"`
	// Effective is the working set up to which the cache was measured to serve most of a sweep.
	// It falls short of Cache.Size where other tenants share the cache.
	Effective Bytes `yaml:"effective size per group,omitempty"`

	// Upstream is the link to the level nearer the core.
	Upstream Link `yaml:"upstream throughput,omitempty"`
	Overlaps bool `yaml:"transfers overlap"`
	// LoadPenalty and StorePenalty are in cycles per line.
	LoadPenalty  float64 `yaml:"penalty cycles per cacheline load,omitempty"`
	StorePenalty float64 `yaml:"penalty cycles per cacheline store,omitempty"`
}

// Cache is the geometry and the policies of one group's cache.
type Cache struct {
	Sets     int   `yaml:"sets"`
	Ways     int   `yaml:"ways"`
	LineSize Bytes `yaml:"cl_size"`
	// Policy is LRU, FIFO, MRU or RR. A file that gives no policies has LRU, write-allocate and write-back.
	Policy        string `yaml:"replacement_policy"`
	WriteAllocate bool   `yaml:"write_allocate"`
	WriteBack     bool   `yaml:"write_back"`
	// LoadFrom, StoreTo and VictimsTo name other levels. For the first two, "" is memory.
	LoadFrom  string `yaml:"load_from,omitempty"`
	StoreTo   string `yaml:"store_to,omitempty"`
	VictimsTo string `yaml:"victims_to,omitempty"`
}

// Size is the cache's nominal capacity.
func (c *Cache) Size() Bytes { return Bytes(c.Sets) * Bytes(c.Ways) * c.LineSize }

// Link carries lines between two levels.
type Link struct {
	// Width is zero for the first level, whose time comes from the instructions, and for
	// memory, whose time comes from the measured bandwidth.
	Width BytesPerCycle
	// Duplex is "" for the first level.
	Duplex Duplex
}

// Duplex says whether a link carries loads and stores at once.
type Duplex string

// The kinds of link.
const (
	HalfDuplex Duplex = "half-duplex"
	FullDuplex Duplex = "full-duplex"
)

// Tools lists programs in order of preference.
type Tools []Tool

// Tool is a program and the flags that suit the machine.
type Tool struct{ Name, Flags string }

// Flags returns the flags for a program, or "" if it is not listed.
func (t Tools) Flags(name string) string {
	for _, tool := range t {
		if strings.EqualFold(tool.Name, name) {
			return tool.Flags
		}
	}
	return ""
}

// PortModel lists the execution ports that count towards T_OL or T_nOL.
type PortModel struct {
	Ports Ports `yaml:"ports,omitempty"`
}

// Ports maps an analyser to its names for some ports. The old format's one list serves IACA and OSACA.
type Ports map[string][]string

// Name is what to call the machine in a report.
func (m *Machine) Name() string {
	for _, name := range []string{m.ModelName, m.ModelType} {
		if name != "" {
			return name
		}
	}
	return m.Source
}

// Cores is the number of cores in all sockets.
func (m *Machine) Cores() int { return max(m.Sockets, 1) * m.CoresPerSocket }

// Caches lists the levels before memory.
func (m *Machine) Caches() []*Level { return m.Levels[:max(len(m.Levels)-1, 0)] }

// Memory is the last level, or nil if there are none.
func (m *Machine) Memory() *Level {
	if len(m.Levels) == 0 {
		return nil
	}
	return m.Levels[len(m.Levels)-1]
}

// Level returns the level of that name, or nil.
func (m *Machine) Level(name string) *Level {
	for _, l := range m.Levels {
		if l.Name == name {
			return l
		}
	}
	return nil
}

// Bandwidths returns what a benchmark kernel reached at a level with one thread to a core: two lists of
// the same length, which is not zero. Like Kerncraft's, the figures leave out write-allocate traffic.
func (m *Machine) Bandwidths(level, kernel string) (cores []int, rates []Bandwidth, err error) {
	run := m.Benchmarks.Measurements[level][1]
	key := fmt.Sprintf("benchmarks.measurements.%s.1", level)
	rates = run.Results[kernel]
	if len(run.Cores) == 0 {
		return nil, nil, m.missing(key + ".cores")
	}
	n := min(len(rates), len(run.Cores))
	for _, rate := range rates[:n] {
		if rate == 0 {
			n = 0
		}
	}
	if n == 0 {
		return nil, nil, m.missing(key + ".results." + kernel)
	}
	return run.Cores[:n], rates[:n], nil
}
