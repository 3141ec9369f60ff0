package machines

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestHostIsTheRememberedProbe(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	m := Host()
	if checkComplete(t, m); !m.Estimated {
		t.Fatal("a machine that was never probed is not marked as estimated")
	}
	m.Estimated, m.Clock = false, 1.25e9
	path, err := Remember(m)
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := Open(""); got.Estimated || got.Clock != m.Clock {
		t.Errorf("the probe was not remembered: the clock is %v", got.Clock)
	}
	if !HostGPU(GPUReport{Name: m.ModelName, Units: m.Cores()}).Estimated {
		t.Error("the CPU's probe is taken for that of an OpenCL device of the same name")
	}
	if err := os.WriteFile(path, []byte("clock: ["), 0o600); err != nil {
		t.Fatal(err)
	}
	if !Host().Estimated {
		t.Error("a corrupt probe is not passed over")
	}
}

func TestTopologyFromLinux(t *testing.T) {
	files := fstest.MapFS{"sys/devices/system/node/node0/cpulist": {Data: []byte("0-7,32-39\n")}}
	add := func(name, text string) { files[firstCPU+"/"+name] = &fstest.MapFile{Data: []byte(text + "\n")} }
	add("topology/thread_siblings_list", "0,32")
	add("topology/core_siblings_list", "0-15,32-47")
	add("cpufreq/cpuinfo_max_freq", "3100000")
	for i, cache := range [][4]string{
		{"Data", "32K", "8", "0,32"}, {"Instruction", "64K", "8", "0,32"}, {"Unified", "512K", "8", "0,32"}, {"Unified", "16384K", "16", "0-3,32-35"},
	} {
		for j, name := range []string{"type", "size", "ways_of_associativity", "shared_cpu_list"} {
			add(fmt.Sprintf("cache/index%d/%s", i, name), cache[j])
		}
	}
	r := cpuReport{threads: 64, vectorBytes: 32}
	r.askLinux(system{files})
	m := estimateCPU(r)
	checkComplete(t, m)
	got := fmt.Sprint(m.Clock, m.Sockets, m.CoresPerSocket, m.ThreadsPerCore, m.DomainsPerSocket, m.CoresPerDomain)
	for _, l := range m.Caches() {
		got += fmt.Sprintf("; %s %v, %d groups of %d", l.Name, l.Cache.Size(), l.Groups, l.CoresPerGroup)
	}
	if want := "3.1 GHz 2 16 2 2 8; L1 32 KiB, 32 groups of 1; L2 512 KiB, 32 groups of 1; L3 16 MiB, 8 groups of 4"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	checkComplete(t, estimateCPU(reportCPU(fstest.MapFS{})))
}

func TestEstimateGPU(t *testing.T) {
	checkComplete(t, EstimateGPU(GPUReport{}))
	m := EstimateGPU(GPUReport{Units: 100, Clock: 2e9, CacheBytes: 50 << 20, Memory: 1e12, Limits: GPU{Capability: "9.0"}})
	_, rates, _ := m.Bandwidths("MEM", "copy")
	if m.Flops.SP.Total != 256 || m.Flops.DP.Total != 128 || m.Level("L2").Cache.Size() != 50<<20 || rates[0] != 0.9e12 {
		t.Errorf("got %+v, a cache of %v and %v", m.Flops, m.Level("L2").Cache.Size(), rates)
	}
}

func TestBundled(t *testing.T) {
	for _, name := range Bundled() {
		m, err := Open(strings.ToUpper(name))
		if err != nil {
			t.Fatal(err)
		}
		if checkComplete(t, m); m.Estimated || len(m.Benchmarks.Curves) == 0 {
			t.Errorf("%s is not the result of a probe", name)
		}
	}
	if _, err := Open("no-such-machine"); err == nil || !strings.Contains(err.Error(), "neither a file nor a known machine") {
		t.Errorf("got %v", err)
	}
}

func TestADamagedProbeIsNamed(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	if m := Host(); m.Unread != nil {
		t.Errorf("with no probe: %v", m.Unread)
	}
	path, err := Remember(Host())
	if err == nil {
		err = os.WriteFile(path, []byte("clock: fast"), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if m := Host(); !m.Estimated || !strings.HasPrefix(fmt.Sprint(m.Unread), path+":1:8:") {
		t.Errorf("got %v", m.Unread)
	}
}
