package runtime

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/snapshot"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule"
)

// A new kind of statement, or a field that a snapshot cannot hold, would otherwise only make runs slower.
func TestPlansComeBackFromTheCache(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("STENCILC_CACHE", cache)
	hardware := loop.Hardware{VectorBytes: 32, VectorRegisters: 16, ComputeUnits: 4, GroupThreads: 1024, SharedBytes: 48 << 10, Warp: 32}
	stored := 0
	for _, name := range []string{"poisson", "spread", "gemm", "jacobi2d"} {
		for _, variant := range []struct {
			target loop.Target
			spec   string
		}{{loop.C, ""}, {loop.C, "plain"}, {loop.CUDA, ""}} {
			var codes [][]byte
			for range 2 {
				program, err := dsl.Compile("../examples/"+name+".stencil", os.ReadFile, dsl.Options{})
				if err != nil {
					t.Fatal(err)
				}
				k, _ := program.Kernel("")
				code, err := briefCode(k, schedule.Options{Target: variant.target, Hardware: hardware, Spec: variant.spec})
				if err != nil || code.Plan.Kernel != k {
					t.Fatalf("%s %v: error %v, or another kernel", name, variant, err)
				}
				code.Plan.Kernel = nil
				bytes, _ := snapshot.Encode(code)
				codes = append(codes, bytes)
			}
			stored++
			if entries, _ := filepath.Glob(filepath.Join(cache, "*", "*.plan")); len(entries) != stored || !slices.Equal(codes[0], codes[1]) {
				t.Fatalf("%s %v: %d entries, want %d; or the stored plan differs", name, variant, len(entries), stored)
			}
		}
	}
}
