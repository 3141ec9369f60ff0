package progen_test

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
)

var programs = flag.Int("programs", 50, "how many programs of each family to draw")

// A generator whose programs were refused, always faulted or changed nothing would pass every comparison.
func TestProgramsCompileAndDoWork(t *testing.T) {
	for name, family := range progen.Families() {
		t.Run(name, func(t *testing.T) {
			faulted, changed := 0, 0
			for seed := range *programs {
				source := family.Example(seed)
				k, err := progen.Compile(source)
				if err == nil {
					err = ir.Verify(k)
				}
				if err != nil {
					t.Errorf("seed %d: %v", seed, err)
					continue
				}
				if c := progen.NewCase(k, rand.New(rand.NewPCG(uint64(seed), 0)), 1000); c.Fault != nil {
					faulted++
				} else if progen.Compare(c.Want, c.Inputs) != nil {
					changed++
				}
			}
			t.Logf("of %d programs, %d faulted and %d changed a field", *programs, faulted, changed)
			if faulted == 0 && name == "general" || changed < *programs/2 {
				t.Fail()
			}
		})
	}
}

func TestShrinkKeepsOnlyWhatFails(t *testing.T) {
	source := "kernel k() {\none\nrepeat 2 {\ntwo\nbad\n}\nif c {\nthree\n} else {\nfour\n}\n}"
	got := progen.Shrink(source, func(s string) bool { return strings.HasPrefix(s, "kernel") && strings.Contains(s, "bad") })
	if want := "kernel k() {\nbad\n}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
