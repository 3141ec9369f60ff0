package schedule

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/cpu"
	"github.com/stencilc/stencilc/schedule/gpu"
)

// A setting that is never drawn is never held against the interpreter.
func TestRandomDrawsEverySetting(t *testing.T) {
	for target, choices := range map[loop.Target]any{loop.C: cpu.Choices{}, loop.CUDA: gpu.Choices{}} {
		drawn, rng := map[string]bool{}, rand.New(rand.NewPCG(1, 2))
		for range 200 {
			for setting := range strings.SplitSeq(Random(target, rng), ",") {
				key, _, _ := strings.Cut(setting, "=")
				drawn[key] = true
			}
		}
		for _, group := range []any{common{}, choices} {
			for field := range reflect.TypeOf(group).Fields() {
				if key := field.Tag.Get("key"); !drawn[key] {
					t.Errorf("%s: %s is never drawn", target, key)
				}
			}
		}
	}
}
