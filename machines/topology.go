package machines

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// cpuReport is what a CPU and the system say about it. Its counts cover the CPUs that this process may use.
type cpuReport struct {
	name, model                  string
	clock                        Hertz
	threads, threadsPerCore      int
	sockets, domains             int
	vectorBytes, vectorRegisters int
	fma                          bool
	// victimL3 marks a last cache that holds only what the one before it has dropped.
	victimL3 bool
	caches   []cacheReport
}

type cacheReport struct {
	size, line Bytes
	ways       int
	threads    int // how many share it
}

// reportCPU asks the CPU, and then Linux, which knows more, through the file system root.
func reportCPU(root fs.FS) cpuReport {
	cpu := &cpuid.CPU
	r := cpuReport{
		name:    cmp.Or(strings.TrimSpace(cpu.BrandName), runtime.GOARCH+" CPU"),
		model:   fmt.Sprintf("%s family %d model %d", cpu.VendorID, cpu.Family, cpu.Model),
		clock:   Hertz(max(cpu.Hz, cpu.BoostFreq)),
		threads: runtime.NumCPU(), threadsPerCore: max(cpu.ThreadsPerCore, 1), sockets: 1, domains: 1,
		vectorBytes: 16, vectorRegisters: 16,
		fma:      cpu.Has(cpuid.FMA3) || runtime.GOARCH != "amd64",
		victimL3: cpu.VendorID == cpuid.AMD || cpu.Has(cpuid.AVX512F),
	}
	switch {
	case cpu.Has(cpuid.AVX512F):
		r.vectorBytes, r.vectorRegisters = 64, 32
	case cpu.Has(cpuid.AVX):
		r.vectorBytes = 32
	case runtime.GOARCH != "amd64":
		r.vectorRegisters = 32
	}
	r.askLinux(system{root})
	if r.caches == nil {
		line := Bytes(cmp.Or(cpu.CacheLine, 64))
		r.caches = []cacheReport{
			{max(Bytes(cpu.Cache.L1D), 32<<10), line, 8, r.threadsPerCore},
			{max(Bytes(cpu.Cache.L2), 256<<10), line, 8, r.threadsPerCore},
		}
		if cpu.Cache.L3 > 0 {
			r.caches = append(r.caches, cacheReport{Bytes(cpu.Cache.L3), line, 16, r.threads})
		}
	}
	return r
}

const firstCPU = "sys/devices/system/cpu/cpu0"

var cpuinfoClock = regexp.MustCompile(`(?m)^cpu MHz\s*: (\d+)`)

func (r *cpuReport) askLinux(s system) {
	r.threadsPerCore = cmp.Or(s.count(firstCPU, "topology/thread_siblings_list"), r.threadsPerCore)
	if perSocket := s.count(firstCPU, "topology/core_siblings_list"); perSocket > 0 {
		r.sockets = max(r.threads/perSocket, 1)
	}
	if perDomain := s.count("sys/devices/system/node/node0", "cpulist"); perDomain > 0 {
		r.domains = max(r.threads/perDomain, 1)
	}
	r.clock = cmp.Or(Hertz(s.number(firstCPU, "cpufreq/cpuinfo_max_freq"))*1e3, r.clock)
	if r.clock == 0 {
		if m := cpuinfoClock.FindStringSubmatch(s.text("proc", "cpuinfo")); m != nil {
			r.clock = Hertz(leadingNumber(m[1])) * 1e6
		}
	}
	dirs, _ := fs.Glob(s, firstCPU+"/cache/index*") // the pattern is well formed
	for _, dir := range dirs {
		c := cacheReport{
			size:    Bytes(s.number(dir, "size")) << 10,
			line:    Bytes(cmp.Or(s.number(dir, "coherency_line_size"), 64)),
			ways:    cmp.Or(s.number(dir, "ways_of_associativity"), 16),
			threads: s.count(dir, "shared_cpu_list"),
		}
		if c.size > 0 && s.text(dir, "type") != "Instruction" {
			r.caches = append(r.caches, c)
		}
	}
}

// system reads the small files in which Linux describes the hardware. One that is absent reads as "" or 0.
type system struct{ fs.FS }

func (s system) text(dir, name string) string {
	text, _ := fs.ReadFile(s, path.Join(dir, name))
	return strings.TrimSpace(string(text))
}

func (s system) number(dir, name string) int { return leadingNumber(s.text(dir, name)) }

// count is the number of CPUs in a list such as "0-3,8".
func (s system) count(dir, name string) int {
	n := 0
	for span := range strings.FieldsFuncSeq(s.text(dir, name), func(r rune) bool { return r == ',' }) {
		first, last, _ := strings.Cut(span, "-")
		n += leadingNumber(cmp.Or(last, first)) - leadingNumber(first) + 1
	}
	return n
}

func leadingNumber(text string) int {
	n, _ := strconv.Atoi(strings.TrimSuffix(text, "K"))
	return n
}
