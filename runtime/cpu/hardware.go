package cpu

import (
	"cmp"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
)

// Describe reports this machine's processor, whether or not there is a compiler for it.
func Describe() driver.Info {
	return driver.Info{
		Target:      driver.C,
		Name:        cmp.Or(cpuid.CPU.BrandName, runtime.GOARCH+" processor"),
		Threads:     defaultThreads(),
		MemoryBytes: pages.Capacity(),
		Caches:      caches(),
		Hardware:    vectors(),
	}
}

// identity tells apart the processors for which native code differs.
func identity() string {
	c := &cpuid.CPU
	return fmt.Sprint(runtime.GOOS, runtime.GOARCH, c.BrandName, c.Family, c.Model, c.FeatureSet())
}

func vectors() loop.Hardware {
	switch {
	case runtime.GOARCH != "amd64":
		return loop.Hardware{VectorBytes: 16, VectorRegisters: 32}
	case cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL):
		return loop.Hardware{VectorBytes: 64, VectorRegisters: 32}
	case cpuid.CPU.Supports(cpuid.AVX):
		return loop.Hardware{VectorBytes: 32, VectorRegisters: 16}
	}
	return loop.Hardware{VectorBytes: 16, VectorRegisters: 16}
}

// defaultThreads follows OMP_NUM_THREADS, or else GOMAXPROCS, which knows the affinity mask and the cgroup's quota.
func defaultThreads() int {
	outermost, _, _ := strings.Cut(os.Getenv("OMP_NUM_THREADS"), ",")
	if n, err := strconv.Atoi(strings.TrimSpace(outermost)); err == nil && n > 0 {
		return n
	}
	return min(runtime.GOMAXPROCS(0), runtime.NumCPU())
}

// caches asks Linux, or else the processor, and assumes modest sizes where neither knows.
func caches() [3]int64 {
	reported := cpuid.CPU.Cache
	sizes := [3]int64{int64(reported.L1D), int64(reported.L2), int64(reported.L3 / max(cpuid.CPU.PhysicalCores, 1))}
	for index := 0; ; index++ {
		read := func(name string) string {
			text, _ := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, name))
			return strings.TrimSpace(string(text))
		}
		level, err := strconv.Atoi(read("level"))
		if err != nil {
			break
		}
		kibibytes, err := strconv.ParseInt(strings.TrimSuffix(read("size"), "K"), 10, 64)
		if err != nil || level < 1 || level > len(sizes) || read("type") == "Instruction" {
			continue
		}
		sizes[level-1] = kibibytes << 10
		if level == len(sizes) {
			sizes[level-1] /= int64(max(countMask(read("shared_cpu_map")), 1))
		}
	}
	for i, modest := range [...]int64{32 << 10, 512 << 10, 1 << 20} {
		if sizes[i] <= 0 {
			sizes[i] = modest
		}
	}
	return sizes
}

// countMask counts the processors in a mask such as "00ff,0000ffff".
func countMask(mask string) (count int) {
	for word := range strings.SplitSeq(mask, ",") {
		n, _ := strconv.ParseUint(word, 16, 64)
		count += bits.OnesCount64(n)
	}
	return count
}
