package gpu_test

import (
	"strings"
	"testing"

	"github.com/stencilc/stencilc/runtime/cuda"
	"github.com/stencilc/stencilc/runtime/driver"
)

func TestBundles(t *testing.T) {
	k, header := load(t, "testdata/bundles.stencil")
	plan := lower(t, k, h100, header("schedule"))
	source := driver.Print(plan).Source
	for access, want := range map[string]bool{
		"*(const float4 *)&z[": true, "*(const float4 *)&w[": true, "*(float4 *)&out[": true, "*(double2 *)&wide[": true,
		"*(float2 *)&z[": true, "*(const int2 *)&at[": true, "sc_atomic_add_f32x4(&sums[": true,
		"#pragma unroll 2": true, "*)&odd[": false, "*(const float4 *)&out[": false, "double total": false,
	} {
		if strings.Contains(source, access) != want {
			t.Errorf("that the kernels hold %q should be %v", access, want)
		}
	}
	_, err := cuda.Compile(plan, h100.Capability)
	skipIfMissing(t, err)
}
