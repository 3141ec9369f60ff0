package model_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/dsl/ckernel"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/schedule"
)

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func read(t *testing.T, path string) []byte { return must[[]byte](t)(os.ReadFile(path)) }

func machine(t *testing.T, name string) *machines.Machine {
	return must[*machines.Machine](t)(machines.Open(name))
}

// compile reads a C kernel or a stencil program, by the ending of name.
func compile(t *testing.T, name, source string) *ir.Kernel {
	if strings.HasSuffix(name, ".c") {
		return must[*ir.Kernel](t)(ckernel.Compile(name, []byte(source)))
	}
	program := must[*dsl.Program](t)(dsl.Compile(name, func(string) ([]byte, error) { return []byte(source), nil }, dsl.Options{Real: ir.F64}))
	return must[*ir.Kernel](t)(program.Kernel(""))
}

func lower(t *testing.T, k *ir.Kernel, m *machines.Machine, spec string) *loop.Plan {
	target, hardware := model.Target(m)
	return must[*loop.Plan](t)(schedule.Lower(k, schedule.Options{Target: target, Hardware: hardware, Spec: spec}))
}

// valuesOf gives k the sizes that are named.
func valuesOf(k *ir.Kernel, sizes map[string]int64) map[*ir.Var]ir.Value {
	values := map[*ir.Var]ir.Value{}
	for _, v := range k.Sizes {
		values[v] = ir.Value{Int: sizes[v.Name]}
	}
	return values
}

func predict(t *testing.T, plan *loop.Plan, o model.Options, sizes map[string]int64) *model.Prediction {
	o.Values = valuesOf(plan.Kernel, sizes)
	return must[*model.Prediction](t)(model.Predict(plan, o))
}
