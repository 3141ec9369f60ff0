package runtime

import (
	"testing"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
)

func TestTheCacheKnowsWhatIsOverwritten(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	d, err := Open(Options{Target: driver.C})
	if err != nil {
		t.Skip(err)
	}
	defer d.Close()
	const text = "kernel main(a, b, c: f32[N]) { b[i] = a[i]; c[i] = a[i-1] }"
	checks := 0
	source := Source{
		Name: "main.stencil", Read: func(string) ([]byte, error) { return []byte(text), nil },
		Check: func(Reader) (*ir.Kernel, error) { checks++; return progen.Compile(text) },
	}
	for _, cache := range []string{"cold", "warm"} {
		k, err := d.CompileSource(source, CompileOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range k.Plan.Kernel.Params {
			if got := k.overwritten()[p.Field]; got != (p.Name() == "b") {
				t.Errorf("with a %s cache, %s is overwritten: %v", cache, p.Name(), got)
			}
		}
	}
	if checks != 1 {
		t.Errorf("the front end ran %d times", checks)
	}
}
