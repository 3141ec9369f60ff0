package gemm_test

import (
	"io/fs"
	"testing"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/programs/gemm"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
)

// A chooser that cannot be used is passed over in silence, so nothing else would notice one that has gone stale.
func TestShippedProfilesAreFoundAndCompile(t *testing.T) {
	k, err := gemm.Source(gemm.Layout{}, ir.F32)
	names, _ := fs.Glob(gemm.Profiles(), "*.json")
	if err != nil || len(names) == 0 {
		t.Fatalf("got %v and %d files", err, len(names))
	}
	for _, name := range names {
		text, _ := fs.ReadFile(gemm.Profiles(), name)
		r, err := store.Parse(text)
		if err != nil || store.Shipped(gemm.Profiles(), k, r.Site) == nil {
			t.Fatalf("%s is not found for its own device: %v", name, err)
		}
		o := schedule.Options{Target: loop.C, Hardware: loop.Hardware{VectorBytes: r.VectorBytes, VectorRegisters: 32}}
		if r.Target == "cuda" {
			o = schedule.Options{Target: loop.CUDA, Hardware: loop.Hardware{GroupThreads: 1024, SharedBytes: 227 << 10, Capability: 90}}
		}
		for _, o.Spec = range r.Chooser.Profiles {
			if _, err := schedule.Lower(k, o); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		if r.VectorBytes /= 2; r.VectorBytes > 0 && store.Shipped(gemm.Profiles(), k, r.Site) != nil {
			t.Errorf("%s is taken for a processor with narrower vectors", name)
		}
	}
}
