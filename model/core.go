package model

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/workload"
)

// InCore is the time that a sweep would take if all its data were in the first cache, in cycles.
type InCore struct {
	// Overlapping (T_OL) is the part that can go on during transfers between caches.
	// NonOverlapping (T_nOL) is the time of the loads, which on many processors cannot.
	Overlapping, NonOverlapping float64
	// Busiest is what limits Overlapping.
	Busiest Unit
}

// Unit is a part of a core that can limit a loop.
type Unit string

// The units.
const (
	Arithmetic Unit = "arithmetic"
	Divider    Unit = "division and square roots"
	Functions  Unit = "mathematical functions"
	Loads      Unit = "loads"
	Stores     Unit = "stores"
	Issue      Unit = "instruction issue"
	Latency    Unit = "a chain of dependent operations"
)

// Target is the kind of plan that a machine runs, and Hardware what shapes that plan's code.
func Target(m *machines.Machine) (loop.Target, loop.Hardware) {
	if g := m.GPU; g != nil {
		hardware := loop.Hardware{
			ComputeUnits: m.Cores(), GroupThreads: g.GroupThreads, SharedBytes: int(g.GroupSharedBytes),
			Warp: g.Warp, Registers: g.Registers,
		}
		hardware.Capability, _ = strconv.Atoi(strings.ReplaceAll(g.Capability, ".", ""))
		if caches := m.Caches(); len(caches) > 0 {
			hardware.CacheBytes = int64(caches[len(caches)-1].Cache.Size())
		}
		if g.API == loop.OpenCL.String() {
			return loop.OpenCL, hardware
		}
		return loop.CUDA, hardware
	}
	bytes, registers := cmp.Or(m.Core.VectorBytes, vectorBytes(m)), 16
	if bytes == 64 || m.ISA == "aarch64" {
		registers = 32
	}
	return loop.C, loop.Hardware{VectorBytes: bytes, VectorRegisters: cmp.Or(m.Core.VectorRegisters, registers)}
}

// vectorBytes reads the width of a machine's vectors from the flags that its file gives for its tools.
func vectorBytes(m *machines.Machine) int {
	flags := ""
	for _, tool := range slices.Concat(m.Compilers, m.Analysers) {
		flags += strings.ToLower(tool.Flags) + " "
	}
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(flags, w) })
	}
	if match := regexp.MustCompile(`sve-vector-bits=(128|256|512)\b`).FindStringSubmatch(flags); match != nil {
		bits, _ := strconv.Atoi(match[1]) // the pattern admits only numbers
		return bits / 8
	}
	switch {
	case m.ISA == "aarch64":
		return 16
	case mentions("avx512", "cascadelake", "icelake", "rapids", "znver4", "znver5", "x86-64-v4"):
		return 64
	case mentions("avx", "znver", "bridge", "haswell", "broadwell", "skylake", "x86-64-v3") || m.Flops.DP.Total >= 8:
		return 32
	}
	return 16
}

// core prices a CPU's instructions. Where a machine file has no measured costs, they follow
// from its peak flops and from the bandwidth of its first cache.
type core struct {
	m           *machines.Machine
	vectorBytes float64
	// loadWidth is the bytes that the core loads in a cycle.
	loadWidth float64
}

// Costs, in cycles, that are typical of recent processors.
const (
	fastestPort     = 0.5 // two instructions of a kind start in one cycle
	typicalIssue    = 4
	typicalLatency  = 4
	dividePerByte   = 0.25
	typicalFunction = 25 // for one value, or for a vector if the function has that form
)

func newCore(m *machines.Machine) *core {
	_, hardware := Target(m)
	c := &core{m: m, vectorBytes: float64(hardware.VectorBytes)}
	c.loadWidth = c.vectorBytes / fastestPort
	if _, rates, err := m.Bandwidths(m.Levels[0].Name, "load"); err == nil {
		// A benchmark falls short of a port's width, which is a power of two, and turbo may lift it a little above.
		c.loadWidth = min(c.loadWidth, math.Exp2(math.Ceil(math.Log2(float64(rates[0])/float64(m.Clock)/1.2))))
	}
	return c
}

func (c *core) flops(t ir.Type) machines.Flops {
	if t.Size() == 4 {
		return c.m.Flops.SP
	}
	return c.m.Flops.DP
}

// fuses reports whether the core has fused multiply-adds.
func (c *core) fuses(t ir.Type) bool {
	f := c.flops(t)
	return f.FMA > 0 || f.Add == 0 || f.Total > f.Add+f.Mul
}

// measured is the cost of an operation on a whole vector, or 0. Integers move as the reals of their size do.
func (c *core) measured(t ir.Type, op string) float64 {
	like := ir.F64
	if t.Size() <= 4 {
		like = ir.F32
	}
	costs := c.m.Core.Cycles
	return cmp.Or(costs[t.String()][op], costs[like.String()][op], costs[ir.F64.String()][op])
}

// cost is the cycles from one instruction to the next independent one of its kind.
func (c *core) cost(i workload.Instruction) float64 {
	part := i.Bytes() / c.vectorBytes
	whole := func(op string, otherwise float64) float64 {
		return cmp.Or(c.measured(i.Type, op), otherwise) * max(part, 1)
	}
	perCycle := func(flops float64) float64 {
		if flops == 0 {
			return fastestPort
		}
		return c.vectorBytes / float64(max(i.Type.Size(), 4)) / flops
	}
	load := max(min(i.Bytes(), c.vectorBytes)/c.loadWidth, fastestPort)
	switch f := c.flops(i.Type); i.Op {
	case machines.OpAdd:
		return whole(i.Op, perCycle(f.Add))
	case machines.OpMul:
		return whole(i.Op, perCycle(f.Mul))
	case machines.OpFMA:
		return whole(i.Op, perCycle(f.Total/2))
	case machines.OpAddFMA:
		if !c.fuses(i.Type) {
			return whole(i.Op, 2*perCycle(f.Total))
		}
		return whole(i.Op, 4*perCycle(f.Total))
	case machines.OpLoad, machines.OpSplitLoad:
		return whole(i.Op, load)
	case machines.OpStore, machines.OpSplitStore:
		return whole(i.Op, 2*load)
	case machines.OpShuffle:
		return whole(i.Op, 1)
	case machines.OpDivide, ir.OpSqrt.String():
		return whole(i.Op, dividePerByte*c.vectorBytes) * min(max(part, 0.5), 1)
	}
	if cycles := c.measured(i.Type, i.Op); cycles > 0 && i.Lanes > 1 {
		return cycles * part
	}
	if slices.ContainsFunc(loop.VectorFunctions, func(op ir.Op) bool { return op.String() == i.Op }) {
		return typicalFunction * max(part, 1)
	}
	return typicalFunction * float64(i.Lanes)
}

// price finds the busiest unit of the core, over so many iterations of mix.
func (c *core) price(mix workload.Mix, iterations float64) InCore {
	busy := map[Unit]float64{}
	var adders, multipliers float64
	executed := c.executed(mix)
	for _, i := range workload.Sorted(executed) {
		count := executed[i] * iterations
		busy[Issue] += count / cmp.Or(c.m.Core.IssueWidth, typicalIssue)
		anyPipe := count * c.cost(workload.Instruction{Op: machines.OpAddFMA, Type: i.Type, Lanes: i.Lanes}) / 2
		switch i.Op {
		case workload.Branch, workload.Rule:
		case workload.Simple:
			if i.Lanes > 1 || i.Type.IsReal() {
				busy[Arithmetic] += anyPipe
			}
		case machines.OpLoad, machines.OpSplitLoad:
			busy[Loads] += count * c.cost(i)
		case machines.OpStore, machines.OpSplitStore:
			busy[Stores] += count * c.cost(i)
		case machines.OpAdd:
			adders += count * c.cost(i)
			busy[Arithmetic] += anyPipe
		case machines.OpMul, machines.OpFMA:
			multipliers += count * c.cost(i)
			busy[Arithmetic] += anyPipe
		case machines.OpShuffle:
			busy[Arithmetic] += max(anyPipe, count*c.cost(i)/2)
		case machines.OpDivide, ir.OpSqrt.String():
			busy[Divider] += count * c.cost(i)
		default:
			busy[Functions] += count * c.cost(i)
		}
	}
	busy[Arithmetic] = max(busy[Arithmetic], adders, multipliers)
	if busy[Functions] > 0 {
		busy[Functions] += busy[Arithmetic] // they run on the same pipes
	}
	busy[Latency] = mix.Chain * iterations * cmp.Or(c.m.Core.Latency[ir.F64.String()][machines.OpAdd], typicalLatency)

	result := InCore{NonOverlapping: busy[Loads]}
	delete(busy, Loads)
	result.Busiest, result.Overlapping = largest(busy)
	return result
}

// executed is mix as this core runs it.
func (c *core) executed(mix workload.Mix) map[workload.Instruction]float64 {
	counts := map[workload.Instruction]float64{}
	for _, i := range workload.Sorted(mix.Counts) {
		count := mix.Counts[i]
		if i.Op == machines.OpFMA && !c.fuses(i.Type) {
			i.Op = machines.OpMul
			counts[i] += count
			i.Op = machines.OpAdd
		}
		counts[i] += count
	}
	return counts
}

// largest returns the greatest of some values, and of equal ones that with the first key.
func largest[K cmp.Ordered](values map[K]float64) (key K, value float64) {
	for i, k := range sortedKeys(values) {
		if i == 0 || values[k] > value {
			key, value = k, values[k]
		}
	}
	return key, value
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
