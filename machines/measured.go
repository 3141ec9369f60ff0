package machines

// Core is how fast one core, or one compute unit of a GPU, runs instructions.
type Core struct {
	// VectorBytes is the width of the vectors that the costs refer to. On a GPU they refer to a warp.
	VectorBytes     int `yaml:"vector bytes,omitempty"`
	VectorRegisters int `yaml:"vector registers,omitempty"`
	// IssueWidth is the most instructions of all kinds that start in one cycle.
	IssueWidth float64 `yaml:"issue width,omitempty"`
	// Cycles is the time from one operation on a vector to the next independent one, and Latency to the
	// next dependent one. Both are by type ("f32", "f64", "i64") and then by operation: one of the
	// constants below, or a function's name in the language, such as "sqrt" or "exp".
	Cycles  Costs `yaml:"cycles per vector,omitempty"`
	Latency Costs `yaml:"latency,omitempty"`
}

// Costs is cycles by type and operation.
type Costs map[string]map[string]float64

// Set records the cost of an operation.
func (c *Costs) Set(typ, op string, cycles float64) {
	if *c == nil {
		*c = Costs{}
	}
	if (*c)[typ] == nil {
		(*c)[typ] = map[string]float64{}
	}
	(*c)[typ][op] = cycles
}

// Operations in [Costs], besides the functions of the language.
const (
	OpAdd        = "add"
	OpMul        = "mul"
	OpFMA        = "fma"
	OpAddFMA     = "add+fma" // one of each, which takes less than their sum if they have separate pipes
	OpDivide     = "divide"
	OpLoad       = "load"
	OpSplitLoad  = "split load" // a load that is not aligned to its size
	OpStore      = "store"
	OpSplitStore = "split store"
	OpShuffle    = "shuffle"
)

// Overheads are the costs that do not grow with the number of points.
type Overheads struct {
	// Call is the time of a call that does nothing. On a GPU it includes one launch and the wait for it.
	Call Seconds `yaml:"call,omitempty"`
	// Sweep is what each sweep of a loop adds: on a CPU with one thread, or on a GPU as one launch in a stream.
	Sweep Seconds `yaml:"sweep,omitempty"`
	// Row is what each row of a sweep adds on a CPU.
	Row Seconds `yaml:"row,omitempty"`
	// Fork is what starting and joining threads adds to a call, and Barrier what keeping them
	// in step adds to each sweep, by their number.
	Fork    map[int]Seconds `yaml:"fork,omitempty,flow"`
	Barrier map[int]Seconds `yaml:"barrier,omitempty,flow"`
	// Exchange is what it costs a thread to read a line that another wrote in the sweep before, and to write one that another read.
	Exchange Seconds `yaml:"shared line,omitempty"`
	// Group is the time from one GPU work-group to the next, over the whole device, if they do nothing.
	Group Seconds `yaml:"work-group,omitempty"`
}

// Overlap says how a CPU's costs combine in a stencil. No timing shows one of these figures alone,
// so a probe fits them together.
type Overlap struct {
	// Crowding is how many times its size a stencil takes of a shared cache, where a stream takes its size.
	Crowding ByCores `yaml:"crowding,flow"`
	// Loads and Transfers scale those terms.
	Loads     float64 `yaml:"loads"`
	Transfers float64 `yaml:"transfers"`
	// Near, Far and Memory are the parts of the transfers that hold up loads: those from the second
	// cache, from further ones and from memory. Arithmetic is the part of the last two that holds up arithmetic.
	Near       float64 `yaml:"near transfers after loads"`
	Far        float64 `yaml:"far transfers after loads"`
	Memory     ByCores `yaml:"memory after loads,flow"`
	Arithmetic float64 `yaml:"transfers after arithmetic"`
	// While lines come from memory, loads take WaitingLoads times their time more, and each line
	// from a cache WaitingLine cycles more, since they share the core's queues.
	WaitingLoads float64 `yaml:"waiting loads"`
	WaitingLine  float64 `yaml:"waiting line"`
	// SplitStore is the further cycles of a store across two lines that the first cache does not hold.
	SplitStore float64 `yaml:"split store miss"`
	// Power blends what goes on side by side: 1 gives the sum, and a high one the longest.
	Power float64 `yaml:"power"`
	// Blocked is the further time of a block in time, as a part of the rest: its tiles wait for each other, and are
	// too small for prefetchers.
	Blocked float64 `yaml:"blocked in time"`
	// These scale the [Overheads], and the time of the instructions between two rows.
	Row             float64 `yaml:"row"`
	RowInstructions float64 `yaml:"row instructions"`
	Barrier         float64 `yaml:"barrier"`
	Exchange        float64 `yaml:"shared line"`
}

// ByCores is a figure that depends on how many cores are busy.
type ByCores struct {
	One float64 `yaml:"one core"`
	All float64 `yaml:"all cores"`
}

// GPU holds the limits that decide occupancy, for each compute unit unless they say otherwise.
// The machine's levels are L1, L2 and MEM.
type GPU struct {
	// API is "cuda" or "opencl".
	API string `yaml:"api,omitempty"`
	// Capability is CUDA's compute capability, such as "9.0".
	Capability  string `yaml:"compute capability,omitempty"`
	Warp        int    `yaml:"warp size,omitempty"`
	Threads     int    `yaml:"threads per unit,omitempty"`
	Groups      int    `yaml:"work-groups per unit,omitempty"`
	Registers   int    `yaml:"registers per unit,omitempty"`
	SharedBytes Bytes  `yaml:"shared memory per unit,omitempty"`
	// GroupThreads and GroupSharedBytes are the limits of one work-group.
	GroupThreads     int   `yaml:"threads per work-group,omitempty"`
	GroupSharedBytes Bytes `yaml:"shared memory per work-group,omitempty"`
	// SectorSize is the least that moves between two levels.
	SectorSize Bytes `yaml:"sector size,omitempty"`
	// L1Width and SharedWidth are what a unit's threads can read.
	L1Width     BytesPerCycle `yaml:"L1 throughput,omitempty"`
	SharedWidth BytesPerCycle `yaml:"shared memory throughput,omitempty"`
}

// Benchmarks holds the bandwidth of streaming kernels.
type Benchmarks struct {
	Kernels map[string]Benchmark `yaml:"kernels,omitempty"`
	// Measurements is by level, and then by threads per core. See [Machine.Bandwidths].
	Measurements map[string]map[int]Measurement `yaml:"measurements,omitempty"`
	// Curves is bandwidth against working set, for a few numbers of cores in rising order.
	Curves []Curve `yaml:"curves,omitempty"`
}

// Benchmark describes one iteration of a streaming kernel. A stream that is read and written counts in all three.
type Benchmark struct {
	Flops     int     `yaml:"FLOPs per iteration"`
	Read      Streams `yaml:"read streams,flow"`
	ReadWrite Streams `yaml:"read+write streams,flow"`
	Write     Streams `yaml:"write streams,flow"`
}

// Streams is a number of arrays, and the bytes that one iteration touches in them together.
type Streams struct {
	Bytes Bytes `yaml:"bytes"`
	Count int   `yaml:"streams"`
}

// NewBenchmark describes a kernel on doubles that reads some arrays, writes others, and updates the rest in place.
func NewBenchmark(reads, writes, updates, flops int) Benchmark {
	streams := func(n int) Streams { return Streams{Bytes(8 * n), n} }
	return Benchmark{flops, streams(reads + updates), streams(updates), streams(writes + updates)}
}

// Measurement gives each kernel's bandwidth at each number of cores.
type Measurement struct {
	Cores   []int            `yaml:"cores,flow"`
	Results map[string]Rates `yaml:"results"`
}

// Curve gives each kernel's bandwidth, counted as in a [Measurement], at each size of all its arrays together.
// The cost of a call is taken out; that of each sweep (see [Overheads]) is not.
type Curve struct {
	Cores   int              `yaml:"cores"`
	Sizes   []Bytes          `yaml:"working set,flow"`
	Results map[string]Rates `yaml:"results"`
}

// Rates is a row of bandwidths.
type Rates []Bandwidth
